//! Where an instruction sends the thread and its lanes.

use crate::tables::OperandPlace;
use crate::tables::native::{Form, Instruction, Mark};

/// Its targets count instructions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Branch {
    /// Of the whole thread, without a target to an address in a register.
    Jump(Option<usize>),
    /// The lanes that take it, or with `inverted` the others, are off until `until`. If none is left on, the thread
    /// goes on at `skip`.
    Park {
        until: usize,
        skip: usize,
        inverted: bool,
    },
    /// The lanes that take it go back, and the others wait after it.
    Loop(usize),
    /// If no lane is on, even with those that waited here, the thread goes on at `skip`.
    Rejoin {
        skip: usize,
    },
    Call(Option<usize>),
    Return,
}

impl Branch {
    /// Of the instruction at a byte. `index_of` finds the one that starts at another, and the error is for a lack of it.
    #[inline]
    pub fn of(
        it: &Instruction,
        form: &Form,
        offset: usize,
        index_of: impl Fn(usize) -> Option<usize>,
    ) -> Result<Option<Self>, String> {
        let target = |distance: i32| {
            let found = offset.checked_add_signed(distance as isize).and_then(&index_of);
            found.ok_or_else(|| format!("no instruction starts at its target, {distance} bytes on"))
        };
        let is_direct = it.operands[1].place == OperandPlace::Absent;
        let park = |until, inverted| target(it.jump).map(|skip| Self::Park { until, skip, inverted });
        Ok(Some(match form {
            _ if form.is(Mark::Jumps) => Self::Jump(is_direct.then(|| target(it.jump)).transpose()?),
            _ if form.is(Mark::Parks) && it.destination <= 0 => Self::Loop(target(it.destination)?),
            _ if form.is(Mark::Parks) => park(target(it.destination)?, false)?,
            _ if form.is(Mark::ParksPast) => park(target(it.destination)? + 1, false)?,
            _ if form.is(Mark::ParksOthers) => park(target(it.jump)?, true)?,
            _ if form.is(Mark::Loops) => Self::Loop(target(it.jump)?),
            _ if form.is(Mark::Rejoins) => Self::Rejoin { skip: target(it.jump)? },
            // A distance of zero is still to be relocated.
            _ if form.is(Mark::Calls) => {
                let is_known = it.jump != 0 && !form.is(Mark::Absolute);
                Self::Call(is_known.then(|| target(it.jump)).transpose()?)
            }
            _ if form.is(Mark::Returns) => Self::Return,
            _ => return Ok(None),
        }))
    }
}
