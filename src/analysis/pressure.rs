//! The registers that live values take at each time.

use std::ops::Range;

/// Bytes of registers: some for each lane, and some once for the thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Demand {
    pub per_lane: i64,
    pub uniform: i64,
}

impl Demand {
    pub fn bytes(self, simd: u32) -> u64 {
        (self.per_lane * i64::from(simd) + self.uniform) as u64
    }
}

#[derive(Default)]
pub(crate) struct Pressure {
    demands: Vec<Demand>,
    /// The times that may be the peak at some width.
    summits: Vec<u32>,
}

impl Pressure {
    /// From the time that each value holds its registers, up to `end`.
    pub fn of(end: u32, values: impl Iterator<Item = (Range<u32>, Demand)>) -> Self {
        let mut demands = vec![Demand::default(); end as usize + 1];
        for (range, demand) in values.filter(|(range, _)| !range.is_empty()) {
            for (time, sign) in [(range.start, 1), (range.end, -1)] {
                demands[time as usize].per_lane += sign * demand.per_lane;
                demands[time as usize].uniform += sign * demand.uniform;
            }
        }
        let (mut total, mut highest, mut summits) = (Demand::default(), Demand::default(), vec![0]);
        for (time, demand) in demands.iter_mut().enumerate() {
            total = Demand { per_lane: total.per_lane + demand.per_lane, uniform: total.uniform + demand.uniform };
            *demand = total;
            if total.per_lane > highest.per_lane || total.uniform > highest.uniform {
                summits.push(time as u32);
                highest = if total.per_lane >= highest.per_lane { total } else { highest };
            }
        }
        Self { demands, summits }
    }

    pub fn at(&self, time: u32) -> Demand {
        self.demands[time as usize]
    }

    /// The most bytes at this width, and the first time that they are needed.
    pub fn peak(&self, simd: u32) -> (u64, u32) {
        let demands = self.summits.iter().rev().map(|&time| (self.at(time).bytes(simd), time));
        demands.max_by_key(|&(bytes, _)| bytes).unwrap_or_default()
    }
}
