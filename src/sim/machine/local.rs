//! A work-group's local memory, and the detection of races on it.
//!
//! Each thread has a vector clock that barriers advance. Two accesses race when neither's clock covers the other.

use super::registers::Shadowed;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
    Atomic,
}

/// An earlier access to a byte. Time 0 precedes everything.
#[derive(Clone, Copy, Default)]
struct Stamp {
    time: u32,
    step: u32,
    thread: u16,
    atomic: bool,
}

#[derive(Clone, Copy, Default)]
struct History {
    write: Stamp,
    /// The latest reads of two threads: whichever thread writes next, one of them is another's.
    reads: [Stamp; 2],
}

#[derive(Default)]
pub(crate) struct LocalMemory {
    pub data: Shadowed,
    history: Vec<History>,
}

/// The thread that makes an access.
#[derive(Clone, Copy)]
pub(crate) struct Accessor<'a> {
    pub thread: usize,
    pub clock: &'a [u32],
    pub step: usize,
}

/// The earlier access that one races with.
pub(crate) struct Race {
    pub byte: usize,
    pub thread: u16,
    pub step: usize,
    pub verb: &'static str,
}

impl LocalMemory {
    /// A group of one thread has no races, and keeps no history.
    pub fn reset(&mut self, size: usize, threads: usize) {
        self.data.reset(size, false);
        self.history.clear();
        self.history.resize(if threads > 1 { size } else { 0 }, History::default());
    }

    /// Records an access. `value` is what a write is about to store: writing what is there already harms no writer.
    pub fn record(&mut self, who: Accessor, kind: Use, at: usize, size: usize, value: u64) -> Result<(), Race> {
        let atomic = kind == Use::Atomic;
        let stamp = Stamp { time: who.clock[who.thread], step: who.step as u32, thread: who.thread as u16, atomic };
        let concurrent = |earlier: Stamp| earlier.time > who.clock[usize::from(earlier.thread)];
        let Some(histories) = self.history.get_mut(at..at + size) else { return Ok(()) };
        for (index, history) in histories.iter_mut().enumerate() {
            let race = |earlier: Stamp, verb| Race {
                byte: at + index,
                thread: earlier.thread,
                step: earlier.step as usize,
                verb,
            };
            let unchanged = kind == Use::Write && self.data.bytes[at + index] == value.to_le_bytes()[index];
            if concurrent(history.write) && !(atomic && history.write.atomic) && !unchanged {
                return Err(race(history.write, "wrote"));
            }
            if kind == Use::Read {
                if history.reads[0].thread != stamp.thread {
                    history.reads[1] = history.reads[0];
                }
                history.reads[0] = stamp;
            } else if let Some(&read) = history.reads.iter().find(|read| concurrent(**read)) {
                return Err(race(read, "read"));
            } else {
                history.write = stamp;
            }
        }
        Ok(())
    }
}
