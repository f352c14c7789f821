//! The instructions of a kernel.

use super::decode::{COMPACT_BYTES, FULL_BYTES, decode_at, offsets};
use super::print;
use crate::tables::native::{Instruction, NativeOpcode};
use crate::tables::{OperandPlace, Platform};

#[derive(Clone)]
pub struct Placed {
    /// In bytes from the start of the code.
    pub offset: usize,
    pub is_compacted: bool,
    pub instruction: Instruction,
}

impl Placed {
    pub fn end(&self) -> usize {
        self.offset + if self.is_compacted { COMPACT_BYTES } else { FULL_BYTES }
    }
}

#[derive(Clone)]
pub struct Code {
    pub platform: Platform,
    pub instructions: Vec<Placed>,
}

/// Whether it is a matrix product that only makes the unit drop its sources (IGC, `createADummyDpasRSWAInst`). The
/// next one has the same result, and is too close behind to read this one's.
pub(crate) fn is_dummy(own: &Instruction, next: Option<&Instruction>) -> bool {
    let is_alike = |it: &Instruction| (it.opcode, it.rows, it.operands[0]) == (own.opcode, own.rows, own.operands[0]);
    own.atomic && own.rows > 0 && own.operands[1].place == OperandPlace::Architecture && next.is_some_and(is_alike)
}

impl Code {
    /// The zeros that pad the code are left out.
    ///
    /// # Errors
    /// At the first bytes that are no instruction of the platform.
    pub fn decode(bytes: &[u8], platform: Platform) -> Result<Self, String> {
        let placed = |offset: usize| {
            let mut instruction = Instruction::blank(NativeOpcode::Nop);
            let is_compacted = decode_at(bytes, offset, platform, &mut instruction)?;
            Ok(Placed { offset, is_compacted, instruction })
        };
        let instructions = offsets(bytes, platform)?.into_iter().map(placed).collect::<Result<_, String>>()?;
        Ok(Self { platform, instructions })
    }

    /// The instruction that starts at a byte.
    pub fn index_of(&self, offset: usize) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |it| it.offset).ok()
    }

    /// One instruction as text, with the targets of a branch as distances.
    pub fn text_of(&self, at: usize) -> String {
        let Placed { instruction, is_compacted, .. } = &self.instructions[at];
        let line = print::line(instruction, *is_compacted, self.platform, &mut |distance, _| distance.to_string());
        line.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// In the syntax of Intel's assembler, with a label at each target of a branch: `prefix` and its offset.
    ///
    /// # Errors
    /// If the platform cannot encode an instruction.
    pub fn listing(&self, prefix: &str) -> Result<String, String> {
        let starts: Vec<_> = [0].into_iter().chain(self.instructions.iter().map(Placed::end)).collect();
        let (mut lines, mut is_target) = (Vec::new(), vec![false; starts.len()]);
        for Placed { offset, is_compacted, instruction } in &self.instructions {
            let mut label = |distance: i64, is_relative: bool| {
                let target = distance + if is_relative { *offset as i64 } else { 0 };
                match usize::try_from(target).ok().and_then(|target| starts.binary_search(&target).ok()) {
                    Some(at) => {
                        is_target[at] = true;
                        format!("{prefix}{target}")
                    }
                    None => distance.to_string(),
                }
            };
            lines.push(print::line(instruction, *is_compacted, self.platform, &mut label)? + "\n");
        }
        lines.push(String::new());
        let labelled = |((line, start), is_target)| if is_target { format!("{prefix}{start}:\n{line}") } else { line };
        Ok(lines.into_iter().zip(starts).zip(is_target).map(labelled).collect())
    }
}
