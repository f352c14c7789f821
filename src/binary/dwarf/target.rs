//! What an address in debug information counts from.

use gimli::write::Address;

use crate::zeinfo::Segment;

const SEGMENTS: [Segment; 2] = [Segment::Constant, Segment::Global];

#[derive(Clone, Copy, PartialEq)]
pub(in crate::binary) enum Target {
    Data(Segment),
    /// The code of the kernel with this index.
    Kernel(usize),
}

impl Target {
    pub(super) fn at(self, offset: u64) -> Address {
        let symbol = match self {
            Self::Data(segment) => SEGMENTS.iter().position(|&it| it == segment).unwrap_or(0),
            Self::Kernel(index) => SEGMENTS.len() + index,
        };
        Address::Symbol { symbol, addend: offset as i64 }
    }

    pub(super) fn of(symbol: usize) -> Self {
        SEGMENTS.get(symbol).map_or_else(|| Self::Kernel(symbol - SEGMENTS.len()), |&it| Self::Data(it))
    }
}
