//! The tokens that an instruction waits for and sets.

use crate::tables::native::{Encoding, Instruction};
use crate::tables::{NativeFunction, OperandPlace, Pipe, TokenUse};

/// A bit for each token.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tokens {
    /// Their holders have finished when it starts.
    pub finished: u32,
    /// Their holders have read their sources.
    pub read: u32,
    pub set: u32,
}

impl Tokens {
    pub fn of(it: &Instruction, pipe: Pipe, encoding: &Encoding) -> Self {
        let own = |is_meant: bool| u32::from(is_meant) << it.token;
        let listed =
            if it.operands[1].place == OperandPlace::Immediate { it.operands[1].bits as u32 } else { u32::MAX };
        let all = |function| if it.function == function { listed } else { 0 };
        // Where doubles go to the math unit, the bits that would wait for a token set it.
        let is_misread = pipe == Pipe::Math && encoding.depth(pipe).is_none() && it.distance > 0;
        Self {
            // To set a token is to wait for its last holder.
            finished: own(matches!(it.token_use, TokenUse::Set | TokenUse::Result)) | all(NativeFunction::AllWrites),
            read: own(it.token_use == TokenUse::Sources) | all(NativeFunction::AllReads),
            set: own(it.token_use == TokenUse::Set || it.token_use == TokenUse::Result && is_misread),
        }
    }
}
