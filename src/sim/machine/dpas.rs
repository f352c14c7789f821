//! The systolic matrix multiplication.

use rustc_apfloat::Round;

use super::code::{Dpas, Lanes, Precision, each_lane};
use super::registers::Shadowed;
use crate::meaning::Format;

impl Precision {
    /// The element that starts at a bit of the registers, and whether any of it is unknown. Integers are exact.
    fn element(self, registers: &Shadowed, bit: u32) -> (f64, bool) {
        let (word, undefined) = registers.get(bit as usize / 8, 4);
        let field = |word: u64| word >> (bit % 8) & ((1 << self.bits()) - 1);
        let value = match self {
            Self::Integer { signed: false, .. } => field(word) as f64,
            Self::Integer { bits, .. } => ((field(word) << (64 - bits)) as i64 >> (64 - bits)) as f64,
            Self::Float(format) => format.widen(field(word)),
            Self::Tf32 => Format::Single.widen(word & !0x1fff),
            Self::Bf8 => Format::Half.widen(field(word) << 8),
            // Four bits of exponent and three of fraction: a half that is 256 times too small.
            Self::Hf8 if field(word) & 0x7f == 0x7f => f64::NAN,
            Self::Hf8 => Format::Half.widen((field(word) & 0x80) << 8 | (field(word) & 0x7f) << 7) * 256.0,
            Self::E2m1 => Format::Half.widen((field(word) & 8) << 12 | (field(word) & 7) << 9) * 16384.0,
        };
        (value, field(undefined) != 0)
    }
}

/// The power of two at a byte of the registers, and whether it is unknown.
fn scale(registers: &Shadowed, byte: u32) -> (f64, bool) {
    let (exponent, undefined) = registers.get(byte as usize, 1);
    (if exponent == 0xff { f64::NAN } else { 2f64.powi(exponent as i32 - 127) }, undefined != 0)
}

impl Dpas {
    /// Adds a thread's share of `a` to `whole`, which may still be empty.
    pub fn share(
        &self,
        [first, second]: [u32; 2],
        thread: usize,
        registers: &Shadowed,
        mut whole: Shadowed,
    ) -> Shadowed {
        if whole.size() == 0 {
            whole.reset((first + second) as usize, true);
        }
        let (at, size) = if thread.is_multiple_of(2) { (0, first) } else { (first, second) };
        whole.copy(at as usize, registers, self.a.0 as usize, size as usize);
        whole
    }

    /// `shared` holds `a` in place of the registers.
    pub fn execute(&self, registers: &mut Shadowed, shared: Option<&Shadowed>, lanes: Lanes, active: u32) {
        let a = shared.map_or((&*registers, self.a.0), |whole| (whole, 0));
        let columns = u32::from(lanes.count);
        // The result may overlap the sources.
        let mut results = Vec::with_capacity((self.rows * columns) as usize);
        for row in 0..self.rows {
            for column in each_lane(active) {
                results.push((row * columns + column as u32, self.dot(registers, a, row, column as u32, columns)));
            }
        }
        let (offset, ty) = self.result;
        for (index, (sum, unknown)) in results {
            let bits =
                ty.element().format().map_or(sum as i64 as u64, |format| format.narrow(sum, Round::NearestTiesToEven));
            let size = u32::from(ty.bytes);
            registers.set((offset + index * size) as usize, size, bits, if unknown { u64::MAX } else { 0 });
        }
    }

    fn dot(
        &self,
        registers: &Shadowed,
        (holder, a): (&Shadowed, u32),
        row: u32,
        column: u32,
        columns: u32,
    ) -> (f64, bool) {
        let (mut sum, mut unknown) = self.accumulator.map_or((0.0, false), |(offset, ty)| {
            let size = u32::from(ty.bytes);
            let (bits, undefined) = registers.get((offset + (row * columns + column) * size) as usize, size);
            (ty.element().format().map_or(bits as f64, |format| format.widen(bits)), undefined != 0)
        });
        let (products, (_, a_precision), (b, b_precision)) = (self.products_per_step(), self.a, self.b);
        let length = self.depth * products;
        for k in 0..length {
            // A is row-major. Each column of B runs down one dword of successive registers.
            let (left, left_unknown) = a_precision.element(holder, a * 8 + (row * length + k) * a_precision.bits());
            let down = k * b_precision.bits();
            let (right, right_unknown) =
                b_precision.element(registers, b * 8 + (down / 32 * columns + column) * 32 + down % 32);
            let block = k / Self::SCALED_BLOCK * Self::SCALED_BLOCK;
            let [(down, down_unknown), (across, across_unknown)] = [(self.scales[0], row), (self.scales[1], column)]
                .map(|(start, index)| start.map_or((1.0, false), |start| scale(registers, start + block + index)));
            sum += left * right * down * across;
            unknown |= left_unknown | right_unknown | down_unknown | across_unknown;
            if (k + 1) % products == 0 && self.result.1.element().format().is_some() {
                sum = f64::from(sum as f32);
            }
        }
        (sum, unknown)
    }
}
