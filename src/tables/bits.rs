//! Where a number lies in an instruction or a descriptor.

/// The runs of bits that hold a number, the lowest first. Each has its first bit, or none for zeros, and its length.
#[derive(Clone, Copy)]
pub(crate) struct Bits(pub(super) &'static [(Option<u8>, u8)]);

#[inline(always)]
fn ones(count: u8) -> u128 {
    (1 << count) - 1
}

// A layout's are constants, and then each of these is a few shifts.
impl Bits {
    #[inline(always)]
    pub fn width(self) -> u32 {
        self.0.iter().map(|&(_, length)| u32::from(length)).sum()
    }

    #[inline(always)]
    pub fn mask(self) -> u128 {
        self.place(u64::MAX)
    }

    #[inline(always)]
    pub fn read(self, instruction: u128) -> u64 {
        let run = |start: Option<u8>, length| start.map_or(0, |start| instruction >> start & ones(length));
        let mut number = 0;
        for &(start, length) in self.0.iter().rev() {
            number = number << length | run(start, length);
        }
        number as u64
    }

    /// With copies of its highest bit above it.
    #[inline(always)]
    pub fn read_signed(self, instruction: u128) -> i64 {
        let unused = 64 - self.width();
        (self.read(instruction) << unused) as i64 >> unused
    }

    /// As much of the number as fits, in these bits.
    #[inline(always)]
    pub fn place(self, number: u64) -> u128 {
        let (mut rest, mut placed) = (u128::from(number), 0);
        for &(start, length) in self.0 {
            placed |= start.map_or(0, |start| (rest & ones(length)) << start);
            rest >>= length;
        }
        placed
    }
}
