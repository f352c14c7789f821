//! Moving bits between integers of any widths.

use super::state::Importer;
use super::types::{Parts, is_plain, low_mask};
use crate::ir::{Op, Scalar, Type, Value};

/// An integer value and how many of its low bits count. The others are zero.
pub(super) type Piece = (Value, u32);

impl Importer<'_, '_> {
    pub(super) fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let from = self.ty(value);
        if let Some(bits) = self.function.constant_bits(value) {
            return self.constant(ty, if signed { from.scalar.signed(bits) as u64 } else { bits });
        }
        match from.scalar.bits().cmp(&ty.scalar.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.emit(Op::Trunc, ty, &[value]),
            std::cmp::Ordering::Less => self.emit(if signed { Op::Sext } else { Op::Zext }, ty, &[value]),
        }
    }

    /// An integer of `bits` bits as the same number in a type that has arithmetic.
    pub(super) fn promote(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        let ty = self.ty(value);
        let unused = u64::from(ty.scalar.bits() - bits);
        if ty == Type::I1 {
            self.resize(value, Type::I16, signed)
        } else if signed && unused > 0 {
            let raised = self.apply_constant(Op::Shl, value, unused);
            self.apply_constant(Op::Ashr, raised, unused)
        } else {
            value
        }
    }

    /// Clears all but the low `bits` bits.
    pub(super) fn keep_low(&mut self, value: Value, bits: u32) -> Value {
        if bits < self.ty(value).scalar.bits() { self.apply_constant(Op::And, value, low_mask(bits)) } else { value }
    }

    /// The integer of `bits` bits that `value` wraps to, or extends to.
    pub(super) fn wrap(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        let sized = self.resize(value, Scalar::int(bits).into(), signed);
        self.keep_low(sized, bits)
    }

    pub(super) fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.emit(Op::Bitcast, ty, &[value]) }
    }

    pub(super) fn as_bits(&mut self, value: Value) -> Value {
        self.reinterpret(value, Scalar::int(self.ty(value).scalar.bits()).into())
    }

    /// Lays `pieces` end to end, lowest first, and cuts them into values of the given types and widths.
    /// Bits past the end are zero.
    pub(super) fn repack(&mut self, pieces: &[Piece], wanted: impl Iterator<Item = (Type, u32)>) -> Parts {
        let (mut next, mut used) = (0, 0);
        let mut cut = |this: &mut Self, (ty, bits): (Type, u32)| {
            let int = Scalar::int(ty.scalar.bits()).into();
            let width = pieces.get(next).map_or(0, |piece| piece.1);
            let is_whole = |&(value, held): &Piece| held == width && this.ty(value).scalar.bits() == held;
            let run = (is_plain(width) && is_plain(bits) && bits == ty.scalar.bits())
                .then(|| pieces.get(next..next + bits.div_ceil(width) as usize))
                .flatten()
                .filter(|run| used % bits == 0 && run.iter().all(is_whole));
            let value = match run {
                Some(run) if bits >= width => {
                    next += run.len();
                    this.join(run)
                }
                Some(run) => {
                    let (whole, index) = (this.as_bits(run[0].0), this.constant(Type::I32, (used / bits).into()));
                    used = (used + bits) % width;
                    next += usize::from(used == 0);
                    this.emit(Op::Part, int, &[whole, index])
                }
                None => this.shift_together(pieces, (&mut next, &mut used), int, bits),
            };
            this.reinterpret(value, ty)
        };
        wanted.map(|want| cut(self, want)).collect()
    }

    fn join(&mut self, run: &[Piece]) -> Value {
        if let [(only, _)] = run {
            return *only;
        }
        let (low, high) = run.split_at(run.len() / 2);
        let halves = [low, high].map(|half| {
            let joined = self.join(half);
            self.as_bits(joined)
        });
        self.emit(Op::Join, Scalar::int(run[0].1 * run.len() as u32).into(), &halves)
    }

    fn shift_together(&mut self, pieces: &[Piece], (next, used): (&mut usize, &mut u32), ty: Type, bits: u32) -> Value {
        let (mut result, mut filled) = (None, 0);
        while let Some(&(piece, width)) = pieces.get(*next).filter(|_| filled < bits) {
            let mut value = self.as_bits(piece);
            if *used > 0 {
                value = self.apply_constant(Op::Lshr, value, (*used).into());
            }
            value = self.resize(value, ty, false);
            if filled > 0 {
                value = self.apply_constant(Op::Shl, value, filled.into());
            }
            result = Some(result.map_or(value, |lower| self.apply(Op::Or, lower, value)));
            let taken = (width - *used).min(bits - filled);
            filled += taken;
            *used = (*used + taken) % width;
            *next += usize::from(*used == 0);
        }
        let result = result.unwrap_or_else(|| self.constant(ty, 0));
        self.keep_low(result, bits)
    }
}
