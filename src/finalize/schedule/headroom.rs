//! The bytes that are free at each position of a window, if the instructions that are left go in their own order.

use std::ops::Range;

/// Counting so many bytes as one, any register file fits 16 bits, of which a processor compares many at once.
const UNIT: i32 = 2;
/// The bytes of the flags that the limits leave for gaps.
pub(in crate::finalize) const SPARE_FLAG_BYTES: i32 = 2;
const FLAGS: usize = 1;

/// For the general registers and for the flags.
pub(super) struct Headroom<const POSITIONS: usize> {
    free: [[i16; POSITIONS]; 2],
    /// No position has less.
    least: [i16; 2],
    /// The bytes that are free before the next instruction.
    now: [i32; 2],
}

fn units(bytes: i32) -> i16 {
    bytes.div_euclid(UNIT).clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

fn least(free: &[i16]) -> i16 {
    free.iter().copied().fold(i16::MAX, i16::min)
}

impl<const POSITIONS: usize> Headroom<POSITIONS> {
    /// The first instruction brings so many more bytes into use.
    pub fn new(pressure: &[[i32; 2]], first: [i32; 2], limits: [i32; 2]) -> Self {
        let now = [0, 1].map(|file| limits[file] - pressure[0][file] + first[file]);
        let mut room = Self { free: [[0; POSITIONS]; 2], least: [0; 2], now };
        for (file, free) in room.free.iter_mut().enumerate() {
            free.iter_mut().zip(pressure).for_each(|(free, used)| *free = units(limits[file] - used[file]));
            room.least[file] = least(&free[..pressure.len()]);
        }
        room
    }

    /// Whether an instruction that passes these positions leaves the bytes that are `kept` free. It brings `new` bytes
    /// into use, of which the `lasting` ones outlast it.
    pub fn has(&self, passed: Range<usize>, new: [i32; 2], lasting: [i32; 2], kept: [i32; 2]) -> bool {
        (0..2).all(|file| {
            let lasts_in = |free: i16| lasting[file] + kept[file] <= UNIT * i32::from(free);
            match (new[file], lasting[file]) {
                (0, _) => true,
                // A comparison into a register needs a flag for a moment. That leaves no gap, and is no worse here
                // than in its own place.
                (new, 0) if file == FLAGS => {
                    self.now[file] - new >= (UNIT * i32::from(self.free[file][passed.end])).min(-SPARE_FLAG_BYTES)
                }
                (new, 0) => new + kept[file] <= self.now[file],
                (new, _) => {
                    new + kept[file] <= self.now[file]
                        && (lasts_in(self.least[file]) || lasts_in(least(&self.free[file][passed.clone()])))
                }
            }
        })
    }

    pub fn take(&mut self, passed: Range<usize>, bytes: [i32; 2]) {
        for file in (0..2).filter(|&file| bytes[file] != 0) {
            self.now[file] -= bytes[file];
            let (free, change) = (&mut self.free[file][passed.clone()], units(-bytes[file]));
            free.iter_mut().for_each(|it| *it = it.saturating_add(change));
            if change < 0 {
                self.least[file] = self.least[file].min(least(free));
            }
        }
    }
}
