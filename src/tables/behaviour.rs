//! What each message does, and which of its operands and fields serves for what.

use super::opcode::{Form, Formula, Opcode};
use super::platform::Platform;

#[allow(unused_imports, unused_parens, unused_variables, clippy::all)]
mod generated {
    use super::*;
    use crate::tables::opcode::{power_of_two, round_up};
    use crate::tables::platform::Feature;

    include!(concat!(env!("OUT_DIR"), "/behaviours.rs"));
}

pub(crate) use generated::*;

/// What the definitions say of one opcode.
pub(crate) struct Statement {
    /// Each role of an operand, with that operand's index.
    pub operands: &'static [(Role, usize)],
    pub fields: &'static [(Role, usize)],
    pub behaviour: Option<Behaviour>,
}

pub(crate) struct Behaviour {
    pub kind: Kind,
    /// The roles of the operands that a variadic one stands for, each there if its condition holds.
    pub rest: &'static [(Option<Role>, Option<Formula<bool>>)],
    /// The error is an enum's value for which no `values` gives a word.
    pub settings: fn(Form, Platform) -> Result<Settings, &'static str>,
    /// The source of each setting.
    pub texts: &'static [&'static str],
}

impl Opcode {
    #[inline]
    pub(crate) fn statement(self) -> &'static Statement {
        &STATEMENTS[self as usize]
    }

    pub(crate) fn behaviour(self) -> Option<&'static Behaviour> {
        self.statement().behaviour.as_ref()
    }

    /// The index of the operand with this role, unless it is one of [`Behaviour::rest`].
    #[inline]
    pub(crate) fn operand_for(self, role: Role) -> Option<usize> {
        self.statement().operands.iter().find(|(other, _)| *other == role).map(|&(_, index)| index)
    }

    #[inline]
    pub(crate) fn field_for(self, role: Role) -> Option<usize> {
        self.statement().fields.iter().find(|(other, _)| *other == role).map(|&(_, index)| index)
    }
}

/// What is wrong with the matrix of a 2D block message, as far as its width and its pitch in bytes are known.
pub(crate) fn broken_matrix_rule(width: Option<i64>, pitch: Option<i64>) -> Option<String> {
    Some(match (width, pitch) {
        (Some(width), _) if !(64..=1 << 24).contains(&width) || width % 4 != 0 => {
            format!("is {width} bytes wide; the hardware needs a multiple of 4 from 64 to 2^24")
        }
        (_, Some(pitch)) if !(64..=1 << 24).contains(&pitch) || pitch % 16 != 0 => {
            format!("has a pitch of {pitch} bytes; the hardware needs a multiple of 16 from 64 to 2^24")
        }
        (Some(width), Some(pitch)) if pitch < width => {
            format!("has a pitch of {pitch} bytes, less than its width of {width}")
        }
        _ => return None,
    })
}
