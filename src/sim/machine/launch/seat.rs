//! Where on the device a thread runs, which decides its part of the private memory.

use crate::tables::{Feature, Platform};

/// The threads of a platform whose hardware numbers them itself.
const NUMBERED_THREADS: u32 = 1024;

pub(super) struct Seat {
    /// Among all the threads that the device can hold.
    pub number: u32,
    pub sr0: u32,
    pub msg0: u32,
}

impl Seat {
    /// Any seat of the largest device, so that a mistake in any field of the number leads to another's memory.
    pub fn of(platform: Platform, group: [u32; 3], thread: usize) -> Self {
        let seed = group.into_iter().fold(thread as u64, |seed, id| seed << 16 ^ u64::from(id));
        let mut random = fastrand::Rng::with_seed(seed);
        let tables = [platform.thread_id_sr0_fields(), platform.thread_id_msg0_fields()];
        let fields = || {
            (0..2).flat_map(|at| tables[at].iter().filter_map(move |&row| Some((at, <[u32; 3]>::try_from(row).ok()?))))
        };
        let numbered = fields().next().is_none().then(|| random.u32(1..NUMBERED_THREADS));
        // The bits that name a place and are no part of the number may be anything.
        let mut words = [random.u32(..) & places(platform), 0];
        for (register, [first, width, weight]) in fields() {
            let heavier = fields().map(|(_, [.., other])| other).filter(|&other| other > weight).min();
            let value = random.u32(..heavier.map_or(1 << width, |heavier| heavier / weight).max(1));
            words[register] = words[register] & !(((1 << width) - 1) << first) | value << first;
        }
        if platform.has(Feature::FusedEu) {
            let bit = platform.second_thread_bit();
            words[0] = words[0] & !(1 << bit) | (thread as u32 & 1) << bit;
        }
        let term = |(register, [first, width, weight]): (usize, [u32; 3])| {
            (words[register] >> first & ((1 << width) - 1)) * weight
        };
        Self { number: numbered.unwrap_or_else(|| fields().map(term).sum()), sr0: words[0], msg0: words[1] }
    }
}

fn places(platform: Platform) -> u32 {
    platform.place_masks().iter().fold(0, |all, mask| all | mask)
}
