//! Decodes a message of machine code when it is sent.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use crate::native::Words;
use crate::sim::machine::code::{Decoded, LateSend, Staging};
use crate::sim::machine::running::Running;
use crate::sim::machine::trouble::{Trouble, never_written};
use crate::tables::descriptor::{FIRST_OF_HEADER, SCALARS};

/// A kernel that computes its descriptors can make any number of them.
const MOST_KEPT: usize = 1 << 16;

impl Running<'_> {
    /// Also copies its payload to where the operation reads it.
    pub fn decode_send(&mut self, send: &LateSend) -> Result<Arc<Decoded>, Trouble> {
        let (step, registers, known) = (self.thread.current, &mut self.thread.registers, &mut *self.sends);
        if known.decoded.len() > MOST_KEPT {
            *known = Default::default();
        }
        let mut words = Words::default();
        words.values[..2].copy_from_slice(&send.constants);
        for ((word, bytes), at) in [(0, 4), (2, 4), (SCALARS[0], 8), (SCALARS[1], 8)].into_iter().zip(send.registers) {
            match at.map(|at| registers.get(at as usize, bytes)) {
                Some((value, 0)) => words.values[word] = value,
                Some(_) => return Err(never_written("a message's descriptor", 1)),
                None => {}
            }
        }
        let Staging { to, runs, file, header_bits } =
            *match known.payloads.entry((step, words.values[0], words.values[2])) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(send.decoder.payload(&words)?),
            };
        let ([(first, length), (second, more)], grf) = (runs, self.device.program.grf_bytes);
        match file {
            None => {
                registers.copy_within(to as usize, first as usize, length as usize);
                registers.copy_within((to + length) as usize, second as usize, more as usize);
            }
            Some((start, size)) => {
                for index in 0..length {
                    let from = match registers.get((first + index) as usize, 1) {
                        (number, 0) if (number as u32) < size / grf => start + number as u32 * grf,
                        (number, 0) => return Err(format!("the payload has r{number}, which the kernel lacks").into()),
                        _ => return Err(never_written("the list of a payload's registers", 1)),
                    };
                    registers.copy_within((to + index * grf) as usize, from as usize, grf as usize);
                }
            }
        }
        for (dword, mask) in header_bits.into_iter().enumerate().filter(|&(_, mask)| mask != 0) {
            let (value, undefined) = registers.get(to as usize + 4 * dword, 4);
            words.values[FIRST_OF_HEADER + dword] = value & !undefined & u64::from(mask);
            words.undefined[FIRST_OF_HEADER + dword] = undefined & u64::from(mask);
        }
        Ok(match known.decoded.entry((step, words)) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => entry.insert(Arc::new(send.decoder.decode(&words)?)).clone(),
        })
    }
}
