//! Looks up numbers of four bits in a table that the lanes hold between them.

use super::code::{Lanes, Operand, each_lane};
use super::running::Running;

const ENTRIES: usize = 16;

impl Running<'_> {
    pub fn look_up(
        &mut self,
        [result, table, indices]: &[Operand; 3],
        lanes: Lanes,
        active: u32,
    ) -> Result<(), String> {
        if usize::from(lanes.count) < ENTRIES {
            return Err(format!("a table needs {ENTRIES} lanes"));
        }
        let (registers, [entries, keys, found, ..]) = (&mut self.thread.registers, &mut self.operands.sources);
        registers.read(table, lanes, lanes.all(), entries)?;
        registers.read(indices, lanes, active, keys)?;
        let parts = 2 * u32::from(indices.ty.bytes);
        for lane in each_lane(active) {
            (found.value[lane], found.undefined[lane]) = (0, 0);
            for part in 0..parts {
                let [key, unknown] = [keys.value[lane], keys.undefined[lane]].map(|bits| bits >> (4 * part) & 0xf);
                let (entry, mask) =
                    (lane / ENTRIES * ENTRIES + key as usize, ((1 << (32 / parts)) - 1) << (32 / parts * part));
                found.value[lane] |= entries.value[entry] & mask;
                found.undefined[lane] |= if unknown == 0 { entries.undefined[entry] & mask } else { mask };
            }
        }
        registers.write(result, lanes, active, found)
    }
}
