//! The loads and stores by which checked code reaches the simulator.

use crate::clues::{Bound, Cell, Extent};
use crate::sim::machine::running::Running;
use crate::sim::machine::trouble::{Trouble, out_of_bounds};

const STRAY: &str = "out-of-bounds access to an address that is in no buffer";

impl Running<'_> {
    fn local_bytes(&self, argument: usize) -> u64 {
        let local = self.device.locals.iter().find(|it| it.argument == Some(argument));
        local.map_or(0, |it| it.bytes.end - it.bytes.start)
    }

    pub(super) fn read_cell(&mut self, cell: Cell) -> Result<(u64, u64), Trouble> {
        match cell {
            Cell::Unset(variable) if self.device.unset.as_ref().is_some_and(|it| !it.contains(&variable)) => Ok((0, 0)),
            Cell::Unset(variable) => {
                self.thread.unset.insert(variable);
                Ok((0, u32::MAX.into()))
            }
            Cell::LocalBytes(argument) => Ok((self.local_bytes(argument), 0)),
            Cell::Overrun(_) => Err(STRAY.into()),
        }
    }

    pub(super) fn write_cell(&mut self, cell: Cell, value: i32, lane: usize) -> Result<(), Trouble> {
        let (Cell::Overrun(index), Some(checks)) = (cell, self.device.checks) else { return Err(STRAY.into()) };
        // What a thread does as a whole, it does for each lane that is on.
        let is_whole = self.device.program.steps[self.thread.current].lanes.no_mask;
        let lane = if is_whole { self.thread.mask.trailing_zeros() as usize } else { lane };
        let trouble = match checks.bounds.get(index).ok_or(STRAY)? {
            Bound::Index { name, length } => {
                let reason = format!("lane {lane} uses index {value} of {name}, where the length is {length}");
                Trouble::in_lane(lane, format!("out-of-bounds access: {reason}"))
            }
            &Bound::Offset { ref name, bytes, extent } => {
                let limit = match extent {
                    Extent::Bytes(limit) => limit,
                    Extent::OfArgument(argument) => self.local_bytes(argument),
                };
                out_of_bounds(lane, bytes, value as u64, limit, name)
            }
        };
        self.complain(Trouble { is_checked: true, ..trouble })
    }
}
