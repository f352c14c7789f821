//! Estimates the cycles of a thread that has its EU to itself.

use super::code::{Timing, each_lane};

const PIPES: usize = u16::BITS as usize;
/// More than the longest distance.
const REMEMBERED: usize = 8;

/// Each member holds cycles, counted from the thread's start.
#[derive(Default)]
pub(crate) struct Clock {
    /// When the next instruction can start.
    pub now: u64,
    free: [u64; PIPES],
    /// When each pipe's last instructions finish, the latest first.
    finished: [[u64; REMEMBERED]; PIPES],
    tokens: TokenTimes,
    registers: [u64; u16::BITS as usize],
}

/// By token: when its result is there, and when its sources have been read.
#[derive(Clone, Copy, Default)]
pub(crate) struct TokenTimes {
    results: [u64; 32],
    sources: [u64; 32],
}

impl TokenTimes {
    /// The token that an instruction waits for the longest, and until when.
    #[inline]
    pub fn last_awaited(&self, it: &Timing) -> Option<(usize, u64)> {
        let results = each_lane(it.tokens.finished).map(|token| (token, self.results[token]));
        results.chain(each_lane(it.tokens.read).map(|token| (token, self.sources[token]))).max_by_key(|it| it.1)
    }
}

impl Clock {
    pub fn token_times(&self) -> TokenTimes {
        self.tokens
    }

    /// After a branch that is taken.
    pub fn jump(&mut self, it: &Timing) {
        self.now += u64::from(it.latency);
    }

    pub fn issue(&mut self, it: &Timing) {
        let (pipe, mut start) = (usize::from(it.pipe), self.now);
        let mut wait = |cycle: u64| start = start.max(cycle);
        wait(self.free[pipe]);
        each_lane(it.awaited_pipes.into()).for_each(|other| wait(self.finished[other][usize::from(it.distance) - 1]));
        self.tokens.last_awaited(it).into_iter().for_each(|(_, cycle)| wait(cycle));
        each_lane(it.reads.into()).for_each(|register| wait(self.registers[register]));

        let end = start + u64::from(it.latency);
        (self.now, self.free[pipe]) = (start + 1, start + u64::from(it.occupancy));
        // A later instruction of a pipe never finishes before an earlier one.
        let finished = &mut self.finished[pipe];
        finished.copy_within(..REMEMBERED - 1, 1);
        finished[0] = finished[1].max(end);
        for token in each_lane(it.tokens.set) {
            (self.tokens.results[token], self.tokens.sources[token]) = (end, start + u64::from(it.reading_cycles));
        }
        each_lane(it.writes.into()).for_each(|register| self.registers[register] = end);
    }
}
