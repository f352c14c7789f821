//! Division by a constant as a multiplication (Granlund and Montgomery, 1994).

use xegen_macros::build;

use super::Rewriter;
use crate::analysis::known_bits;
use crate::ir::Value;

impl Rewriter<'_> {
    pub(super) fn divide_unsigned(&mut self, _matched: Value, x: Value, divisor: Value) -> Value {
        let (d, width) = (self.function[divisor].immediate, self.function[x].ty.scalar.bits());
        if d <= 1 {
            return x;
        }
        if d >> (width - 1) == 1 {
            let ty = self.function[x].ty;
            return build!(self, zext::<ty>(uge::<I1>(x, divisor)));
        }
        let ceiling = (d - 1).ilog2() + 1;
        let significant = known_bits::significant(self.function, x);
        if let Some((factor, shift)) = (0..ceiling).find_map(|shift| exact_factor(d, width, significant, shift)) {
            return build!(self, lshr(umulh(x, { factor }), { shift }));
        }
        // The factor has one bit too many, which adding `x` back supplies.
        let factor = ((1u128 << (width + ceiling)) / u128::from(d) + 1) as u64;
        let product = build!(self, umulh(x, { factor }));
        build!(self, lshr(add(lshr(sub(x, product), 1), product), { u64::from(ceiling - 1) }))
    }

    pub(super) fn divide_signed(&mut self, _matched: Value, x: Value, divisor: Value) -> Value {
        let scalar = self.function[x].ty.scalar;
        let (d, width) = (scalar.signed(self.function[divisor].immediate), scalar.bits());
        let (size, top) = (d.unsigned_abs(), u64::from(width - 1));
        let quotient = if size <= 1 {
            x
        } else if size.is_power_of_two() {
            let shift = u64::from(size.ilog2());
            build!(self, ashr(add(x, lshr(ashr(x, { top }), { top + 1 - shift })), { shift }))
        } else {
            let found = (0..=size.ilog2()).find_map(|shift| exact_factor(size, width, width - 1, shift));
            let (factor, shift) = found.expect("the largest shift always has a factor");
            let mut product = build!(self, smulh(x, { factor }));
            if factor >> top == 1 {
                product = build!(self, add(product, x));
            }
            build!(self, add(ashr(product, { shift }), lshr(x, { top })))
        };
        if d < 0 { build!(self, sub(0, quotient)) } else { quotient }
    }
}

/// `2^(width + shift) / d` rounded up, and the shift, if that divides every number of `significant` bits exactly.
fn exact_factor(d: u64, width: u32, significant: u32, shift: u32) -> Option<(u64, u64)> {
    let scale = 1u128 << (width + shift);
    let factor = scale.div_ceil(d.into());
    let excess = factor * u128::from(d) - scale;
    (factor >> width == 0 && excess << significant < scale).then_some((factor as u64, shift.into()))
}
