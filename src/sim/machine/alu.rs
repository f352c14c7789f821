//! Arithmetic instructions: their values, and which bits of those depend on never-written registers.

use std::cmp::Ordering;

use rustc_apfloat::Round;

use super::code::{Arithmetic, Class, Function, Lanes, Modifier, Relation, Scalar, each_lane, predefined};
use super::float::{Format, Mode};
use super::math::MathError;
use super::registers::{Shadowed, Vector, smear};
use crate::tables::Approximation;

/// Room for the operands of one instruction.
#[derive(Default)]
pub(crate) struct Operands {
    pub sources: [Vector; 4],
    result: Vector,
    second: Vector,
}

/// The lanes that the execution mask enables, those whose predicate holds, and those whose predicate is unknown.
#[derive(Clone, Copy)]
pub(crate) struct Enables {
    pub mask: u32,
    pub predicate: u32,
    pub unknown: u32,
}

pub(crate) fn execute(
    instruction: &Arithmetic,
    lanes: Lanes,
    enables: Enables,
    registers: &mut Shadowed,
    operands: &mut Operands,
    math_error: MathError,
) -> Result<(), String> {
    let selects = instruction.function == Function::Sel;
    let active = if selects { enables.mask } else { enables.mask & (enables.predicate | enables.unknown) };
    if active == 0 {
        return Ok(());
    }
    // Lanes above the last active one need no work.
    let lanes = Lanes { count: (32 - active.leading_zeros()) as u8, ..lanes };
    let count = usize::from(lanes.count);
    let mut undefined = 0;
    for (source, vector) in instruction.sources.iter().zip(&mut operands.sources) {
        registers.read(source, lanes, active, vector)?;
        undefined |= vector.undefined[..count].iter().fold(0, |all, lane| all | lane);
    }
    let mode = Mode(registers.get(predefined::CR0 as usize, 4).0 as u32);
    let mut unit = Unit { instruction, count, active, predicate: enables.predicate, mode, math_error, operands };
    if instruction.sources[0].ty.format().is_some() || instruction.result.ty.format().is_some() {
        unit.float()?;
    } else {
        unit.integer()?;
    }
    if undefined == 0 {
        unit.operands.result.undefined[..count].fill(0);
    } else {
        unit.propagate();
    }
    for lane in each_lane(enables.unknown & active) {
        operands.result.undefined[lane] = u64::MAX;
    }
    registers.write(&instruction.result, lanes, active, &operands.result)?;
    if let Some(second) = &instruction.second_result {
        for lane in 0..count {
            let known = operands.result.undefined[lane] == 0;
            let carries = matches!(instruction.function, Function::Addc | Function::Subb);
            operands.second.undefined[lane] = if known {
                0
            } else if carries {
                1
            } else {
                u64::MAX
            };
        }
        registers.write(second, lanes, active, &operands.second)?;
    }
    Ok(())
}

struct Unit<'a> {
    instruction: &'a Arithmetic,
    count: usize,
    active: u32,
    predicate: u32,
    mode: Mode,
    math_error: MathError,
    operands: &'a mut Operands,
}

impl Unit<'_> {
    #[inline]
    fn map(&mut self, lane_value: impl Fn(u64, u64, u64) -> u64) {
        let [a, b, c, _] = &self.operands.sources;
        for (lane, result) in self.operands.result.value[..self.count].iter_mut().enumerate() {
            *result = lane_value(a.value[lane], b.value[lane], c.value[lane]);
        }
    }

    fn map_second(&mut self, lane_value: impl Fn(u64, u64, u64) -> u64) {
        let [a, b, c, _] = &self.operands.sources;
        for (lane, result) in self.operands.second.value[..self.count].iter_mut().enumerate() {
            *result = lane_value(a.value[lane], b.value[lane], c.value[lane]);
        }
    }

    fn source_type(&self, index: usize) -> Scalar {
        self.instruction.sources.get(index).map_or(Scalar::unsigned(8), |source| source.ty)
    }

    /// The type that gives an extended lane its value. Negation makes it signed, and `abs` unsigned.
    fn value_type(&self, index: usize) -> Scalar {
        let ty = self.source_type(index);
        match self.instruction.sources.get(index).map(|source| source.modifier) {
            Some(Modifier { negate: true, .. }) => Scalar { class: Class::Signed, ..ty },
            Some(Modifier { absolute: true, .. }) => Scalar { class: Class::Unsigned, ..ty },
            _ => ty,
        }
    }

    /// Computes without overflow, then saturates or truncates.
    #[inline]
    fn map_exact(&mut self, lane_value: impl Fn(i128, i128, i128) -> i128) {
        let [a_type, b_type, c_type] = [0, 1, 2].map(|index| self.value_type(index));
        let (saturate, ty) = (self.instruction.saturate, self.instruction.result.ty);
        self.map(|a, b, c| {
            let exact = lane_value(a_type.integer(a), b_type.integer(b), c_type.integer(c));
            if saturate { ty.clamp(exact) } else { exact as u64 }
        });
    }

    fn shift_mask(&self) -> u64 {
        if self.instruction.result.ty.bytes == 8 || self.source_type(0).bytes == 8 { 63 } else { 31 }
    }

    /// Moves the chosen source of each lane into the first.
    fn select(&mut self) {
        let [a, b, ..] = &mut self.operands.sources;
        for lane in each_lane(self.active & !self.predicate) {
            (a.value[lane], a.undefined[lane]) = (b.value[lane], b.undefined[lane]);
        }
    }

    fn integer(&mut self) -> Result<(), String> {
        use Function::*;
        let (source, result) = (self.source_type(0), self.instruction.result.ty);
        let shift = self.shift_mask();
        let plain = !self.instruction.saturate;
        match self.instruction.function {
            Mov if plain => self.map(|a, _, _| a),
            Add if plain => self.map(|a, b, _| a.wrapping_add(b)),
            Add3 if plain => self.map(|a, b, c| a.wrapping_add(b).wrapping_add(c)),
            Mul if plain => self.map(|a, b, _| a.wrapping_mul(b)),
            Mad if plain => self.map(|a, b, c| a.wrapping_mul(b).wrapping_add(c)),
            Shl if plain => self.map(|a, b, _| a << (b & shift)),
            Mov => self.map_exact(|a, _, _| a),
            Add => self.map_exact(|a, b, _| a + b),
            Add3 => self.map_exact(|a, b, c| a + b + c),
            Mul => self.map_exact(|a, b, _| a.saturating_mul(b)),
            Mad => self.map_exact(|a, b, c| a.saturating_mul(b).saturating_add(c)),
            Shl => self.map_exact(|a, b, _| a << (b as u64 & shift)),
            Sel => {
                self.select();
                self.map_exact(|a, _, _| a);
            }
            Avg => self.map_exact(|a, b, _| (a + b + 1) >> 1),
            Mulh => self.map_exact(|a, b, _| a.wrapping_mul(b) >> source.bits().max(32)),
            Div => self.map_exact(|a, b, _| a.checked_div(b).unwrap_or(-1)),
            Mod => self.map_exact(|a, b, _| a.checked_rem(b).unwrap_or(-1)),
            Min => self.map_exact(|a, b, _| a.min(b)),
            Max => self.map_exact(|a, b, _| a.max(b)),
            Cmp(relation) => self.map_exact(|a, b, _| -i128::from(relation.holds(Some(a.cmp(&b))))),
            Addc => {
                self.map(|a, b, _| a.wrapping_add(b));
                self.map_second(|a, b, _| (a as u32).overflowing_add(b as u32).1.into());
            }
            Subb => {
                self.map(|a, b, _| a.wrapping_sub(b));
                self.map_second(|a, b, _| ((a as u32) < b as u32).into());
            }
            Madw => {
                self.map(|a, b, c| a.wrapping_mul(b).wrapping_add(c));
                self.map_second(|a, b, c| a.wrapping_mul(b).wrapping_add(c) >> 32);
            }
            AddrAdd => self.map(|a, b, _| a & !0xffff | a.wrapping_add(b) & 0xffff),
            And => self.map(|a, b, _| a & b),
            Or => self.map(|a, b, _| a | b),
            Xor => self.map(|a, b, _| a ^ b),
            Not => self.map(|a, _, _| !a),
            Bfn(table) => self.map(|a, b, c| boolean_function(table, a, b, c)),
            Shr if plain => self.map(|a, b, _| shift_right(source, a, b & shift)),
            Shr => self.map(|a, b, _| result.clamp(shift_right(source, a, b & shift).into())),
            Asr if plain => self.map(|a, b, _| shift_arithmetic(source, a, b & shift)),
            Asr => self.map(|a, b, _| result.clamp((shift_arithmetic(source, a, b & shift) as i64).into())),
            Rol => self.map(|a, b, _| rotate_left(source, a, b)),
            Ror => self.map(|a, b, _| rotate_left(source, a, b.wrapping_neg())),
            Bfe => self.map(|width, offset, value| extract_field(result, width, offset, value)),
            Bfi => {
                let [width, offset, field, base] = &self.operands.sources;
                for (l, result) in self.operands.result.value[..self.count].iter_mut().enumerate() {
                    *result = insert_field(width.value[l], offset.value[l], field.value[l], base.value[l]);
                }
            }
            Bfrev => self.map(|a, _, _| (a as u32).reverse_bits().into()),
            Cbit => self.map(|a, _, _| (a & source.mask()).count_ones().into()),
            Lzd => self.map(|a, _, _| (a as u32).leading_zeros().into()),
            Fbl => self.map(|a, _, _| if a as u32 == 0 { u64::MAX } else { a.trailing_zeros().into() }),
            Fbh => self.map(|a, _, _| {
                let bits = if source.class == Class::Signed && (a as i32) < 0 { !a as u32 } else { a as u32 };
                if bits == 0 { u64::MAX } else { bits.leading_zeros().into() }
            }),
            Dp4a => {
                let byte = |ty: Scalar, word: i128, index: u32| {
                    let byte = (word >> (8 * index)) as u8;
                    if ty.class == Class::Signed { i128::from(byte as i8) } else { i128::from(byte) }
                };
                let (left, right) = (self.source_type(1), self.source_type(2));
                self.map_exact(|sum, b, c| sum + (0..4).map(|i| byte(left, b, i) * byte(right, c, i)).sum::<i128>());
            }
            _ => return Err("the operation is not defined on integers".into()),
        }
        Ok(())
    }

    /// Runs `lane_bits` on the sources as doubles, with denormals flushed as the mode says.
    #[inline]
    fn map_float(&mut self, lane_bits: impl Fn(f64, f64, f64) -> u64) {
        let mut inputs = [[0.0; 32]; 3];
        for ((source, vector), input) in self.instruction.sources.iter().zip(&self.operands.sources).zip(&mut inputs) {
            let pairs = input[..self.count].iter_mut().zip(&vector.value);
            match source.ty.format().map(|format| (format, self.mode.keeps_denormals(format))) {
                Some((Format::Single, true)) => pairs.for_each(|(x, &bits)| *x = Format::Single.widen(bits)),
                Some((format, true)) => pairs.for_each(|(x, &bits)| *x = format.widen(bits)),
                Some((format, false)) => pairs.for_each(|(x, &bits)| *x = format.widen(format.flush(bits))),
                None => pairs.for_each(|(x, &bits)| *x = source.ty.integer(bits) as f64),
            }
        }
        for lane in each_lane(self.active) {
            self.operands.result.value[lane] = lane_bits(inputs[0][lane], inputs[1][lane], inputs[2][lane]);
        }
    }

    fn approximate(&mut self, kind: Approximation, format: Format, function: impl Fn(f64) -> f64) {
        let error = self.math_error;
        self.map_float(|a, _, _| error.apply(kind, format, a, function(a)));
    }

    /// Gives the nearest value.
    fn map_math(&mut self, format: Format, function: impl Fn(f64, f64) -> f64) {
        self.map_float(|a, b, _| format.narrow(function(a, b), Round::NearestTiesToEven));
    }

    fn float(&mut self) -> Result<(), String> {
        use Function::*;
        let Arithmetic { function, saturate, ref result, ref sources, .. } = *self.instruction;
        let (source, mode, round) = (self.source_type(0), self.mode, self.mode.rounding());
        let error = self.math_error;
        let is_copy = !saturate && sources.iter().all(|source| source.ty == result.ty);
        let format = match (function, result.ty.format()) {
            (Cmp(relation), _) => {
                self.map_float(|a, b, _| if relation.holds(a.partial_cmp(&b)) { u64::MAX } else { 0 });
                return Ok(());
            }
            (Mov | Sel, _) if is_copy => {
                if function == Sel {
                    self.select();
                }
                self.map(|a, _, _| a);
                return Ok(());
            }
            (Fcvt | Srnd, _) => return self.convert_small_float(),
            (Mov, None) => {
                self.map_float(|a, _, _| result.ty.clamp(mode.to_integral(a) as i128));
                return Ok(());
            }
            (_, None) => return Err("a floating-point operation needs a floating-point destination".into()),
            (_, Some(format)) => format,
        };
        if function != Mov && sources.iter().any(|source| source.ty.format().is_none()) {
            return Err("only mov converts between integers and floating point".into());
        }
        // A double holds the exact product of two singles, and rounding their sum twice is harmless.
        let single = format == Format::Single
            && round == Round::NearestTiesToEven
            && sources.iter().all(|source| source.ty.bytes <= 4);
        let to_single = |value: f64| u64::from((value as f32).to_bits());
        match function {
            Add if single => self.map_float(|a, b, _| to_single(a + b)),
            Mul if single => self.map_float(|a, b, _| to_single(a * b)),
            Mov if source.format().is_none() => {
                let ty = self.value_type(0);
                self.map(|a, _, _| format.of_integer(ty.integer(a), round));
            }
            Mov => self.map_float(|a, _, _| format.narrow(a, round)),
            Sel => {
                self.map_float(|_, b, _| format.narrow(b, round));
                let otherwise = self.operands.result.value;
                self.map_float(|a, _, _| format.narrow(a, round));
                self.select();
                each_lane(self.active & !self.predicate).for_each(|l| self.operands.result.value[l] = otherwise[l]);
            }
            Add => self.map_float(|a, b, _| format.fused(a, 1.0, b, round)),
            Mul => self.map_float(|a, b, _| format.product(a, b, round)),
            Mad => self.map_float(|a, b, c| format.fused(a, b, c, round)),
            Lrp => self.map_math_3(format, |t, a, b| a * t + b * (1.0 - t)),
            Div => self.map_float(|a, b, _| {
                let reciprocal = error.apply(Approximation::Inv, format, b, 1.0 / b);
                let reciprocal = if mode.keeps_denormals(format) { reciprocal } else { format.flush(reciprocal) };
                // The finalizer expands a division of doubles into the exact sequence.
                if format == Format::Double {
                    (a / b).to_bits()
                } else {
                    format.product(a, format.widen(reciprocal), round)
                }
            }),
            Divm => self.map_float(|a, b, _| format.quotient(a, b, round)),
            Sqrtm => self.map_float(|a, _, _| format.square_root(a, round)),
            Min => {
                self.map_math(format, |a, b| if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_lt() { a } else { b })
            }
            Max => {
                self.map_math(format, |a, b| if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_gt() { a } else { b })
            }
            Frc => self.map_float(|a, _, _| format.fused(a.floor(), -1.0, a, round)),
            Rndd => self.map_math(format, |a, _| a.floor()),
            Rndu => self.map_math(format, |a, _| a.ceil()),
            Rnde => self.map_math(format, |a, _| a.round_ties_even()),
            Rndz => self.map_math(format, |a, _| a.trunc()),
            Invm => self.map_math(format, |a, b| a / b),
            Rsqtm => self.map_math(format, |a, _| 1.0 / a.sqrt()),
            Inv => self.approximate(Approximation::Inv, format, f64::recip),
            Sqrt => self.approximate(Approximation::Sqrt, format, f64::sqrt),
            Rsqrt => self.approximate(Approximation::Rsqrt, format, |a| 1.0 / a.sqrt()),
            Exp => self.approximate(Approximation::Exp, format, f64::exp2),
            Log => self.approximate(Approximation::Log, format, f64::log2),
            Sin => self.approximate(Approximation::Sin, format, f64::sin),
            Cos => self.approximate(Approximation::Sin, format, f64::cos),
            Pow if error == MathError::Least => self.map_math(format, |a, b| a.abs().powf(b)),
            // It has no bound of its own, and gets those of its two steps.
            Pow => self.map_float(|a, b, _| {
                let power =
                    b * Format::Single.widen(error.apply(Approximation::Log, Format::Single, a, a.abs().log2()));
                error.apply(
                    Approximation::Exp,
                    format,
                    power,
                    if power.is_nan() { a.abs().powf(b) } else { power.exp2() },
                )
            }),
            _ => return Err("the operation is not defined on floating point".into()),
        }
        self.finish_float(format);
        Ok(())
    }

    fn map_math_3(&mut self, format: Format, function: impl Fn(f64, f64, f64) -> f64) {
        let round = self.mode.rounding();
        self.map_float(|a, b, c| format.narrow(function(a, b, c), round));
    }

    fn finish_float(&mut self, format: Format) {
        let results = &mut self.operands.result.value[..self.count];
        if !self.mode.keeps_denormals(format) {
            results.iter_mut().for_each(|bits| *bits = format.flush(*bits));
        }
        if self.instruction.saturate {
            for bits in results.iter_mut() {
                let value = format.widen(*bits);
                *bits = format.narrow(if value > 0.0 { value.min(1.0) } else { 0.0 }, Round::NearestTiesToEven);
            }
        }
        if self.instruction.second_result.is_some() {
            for (bits, early_out) in results.iter().zip(&mut self.operands.second.value) {
                let value = format.widen(*bits);
                *early_out = (value == 0.0 || !value.is_finite()).into();
            }
        }
    }

    /// `fcvt` and `srnd`. BF8 is the upper byte of a half, and TF32 the upper 19 bits of a single.
    fn convert_small_float(&mut self) -> Result<(), String> {
        let (source, result) = (self.source_type(0), self.instruction.result.ty);
        let drop_bits = |format: Format, bits: u64, dropped: u32, increment: u64| match format.widen(bits) {
            value if value.is_nan() => (bits | (format.sign() - 1)) >> dropped,
            value if value.is_infinite() => bits >> dropped,
            _ => (bits + increment) >> dropped,
        };
        let to_even = |format, bits: u64, dropped: u32| {
            drop_bits(format, bits, dropped, (1 << (dropped - 1)) - 1 + (bits >> dropped & 1))
        };
        match (self.instruction.function, source.format(), result.bytes) {
            (Function::Fcvt, Some(Format::Half), 1) => self.map(|a, _, _| to_even(Format::Half, a, 8)),
            (Function::Fcvt, Some(Format::Single), 4) => self.map(|a, _, _| to_even(Format::Single, a, 13) << 13),
            (Function::Fcvt, None, 2) if source.bytes == 1 => self.map(|a, _, _| a << 8),
            (Function::Fcvt, None, 4) => self.map(|a, _, _| a),
            (Function::Srnd, Some(Format::Half), 1) => self.map(|a, b, _| drop_bits(Format::Half, a, 8, b & 0xff)),
            (Function::Srnd, Some(Format::Single), 2) => self.map(|a, b, _| {
                let noisy = drop_bits(Format::Single, a, 0, b & 0x1fff);
                Format::Half.narrow(Format::Single.widen(noisy), Round::TowardZero)
            }),
            _ => return Err("the conversion has no such pair of types".into()),
        }
        Ok(())
    }

    /// Works out which result bits are unknown. Bit operations are exact, so masking garbage away is legal.
    fn propagate(&mut self) {
        use Function::*;
        let Arithmetic { function, saturate, ref result, ref sources, .. } = *self.instruction;
        let (source, shift) = (self.source_type(0), self.shift_mask());
        let is_copy = matches!(function, Mov | Sel) && sources.iter().all(|source| source.ty == result.ty);
        let bitwise = !saturate && (is_copy || source.format().is_none() && result.ty.format().is_none());
        let used = if function == Sel { 1 } else { sources.len() };
        for lane in 0..self.count {
            let [a, b, c, _] = self.operands.sources.each_ref().map(|vector| vector.value[lane]);
            let [ua, ub, uc, ud] =
                std::array::from_fn(|i| if i < used { self.operands.sources[i].undefined[lane] } else { 0 });
            let any = ua | ub | uc | ud;
            self.operands.result.undefined[lane] = match function {
                _ if any == 0 => 0,
                _ if !bitwise => u64::MAX,
                Mov | Sel | Not | Xor => any,
                And => any & (a | ua) & (b | ub),
                Or => any & (!a | ua) & (!b | ub),
                Bfn(table) => {
                    let flip = |flips: bool, bits: u64| if flips { bits } else { 0 };
                    let with = |i: u8| {
                        boolean_function(
                            table,
                            a ^ flip(i & 1 != 0, ua),
                            b ^ flip(i & 2 != 0, ub),
                            c ^ flip(i & 4 != 0, uc),
                        )
                    };
                    (1..8).fold(0, |differing, i| differing | (with(i) ^ with(0)))
                }
                Mul if a | ua == 0 || b | ub == 0 => 0,
                Add | Add3 | Addc | Subb | Mul | Mad | Madw => smear(any),
                AddrAdd => ua & !0xffff | smear(any) & 0xffff,
                Shl if ub & shift == 0 => ua << (b & shift),
                Shr if ub & shift == 0 => shift_right(source, ua, b & shift),
                Asr if ub & shift == 0 => shift_arithmetic(source, ua, b & shift),
                Rol if ub == 0 => rotate_left(source, ua, b),
                Ror if ub == 0 => rotate_left(source, ua, b.wrapping_neg()),
                Bfe if ua | ub == 0 => extract_field(result.ty, a, b, uc),
                Bfi if ua | ub == 0 => insert_field(a, b, uc, ud),
                Fbl if (a & !ua).trailing_zeros() < ua.trailing_zeros() => 0,
                Cmp(Relation::Eq | Relation::Ne) if (a ^ b) & !any != 0 => 0,
                // Comparing a register with itself is how code reads the execution mask.
                Cmp(_) if self.instruction.compares_with_itself() => 0,
                _ => u64::MAX,
            };
        }
    }
}

impl Arithmetic {
    fn compares_with_itself(&self) -> bool {
        matches!(&self.sources[..], [a, b] if a == b)
    }
}

impl Relation {
    #[inline]
    fn holds(self, order: Option<Ordering>) -> bool {
        let Some(order) = order else { return self == Self::Ne };
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Lt => order.is_lt(),
            Self::Le => order.is_le(),
            Self::Gt => order.is_gt(),
            Self::Ge => order.is_ge(),
        }
    }
}

fn boolean_function(table: u8, a: u64, b: u64, c: u64) -> u64 {
    let literal = |row: u8, bit: u8, value: u64| if row & bit == 0 { !value } else { value };
    let term = |row: u8| literal(row, 1, a) & literal(row, 2, b) & literal(row, 4, c);
    (0..8).filter(|row| table >> row & 1 == 1).fold(0, |result, row| result | term(row))
}

fn shift_right(ty: Scalar, value: u64, amount: u64) -> u64 {
    (value & ty.mask()) >> amount
}

fn shift_arithmetic(ty: Scalar, value: u64, amount: u64) -> u64 {
    let unused = 64 - ty.bits();
    ((value << unused) as i64 >> unused >> amount) as u64
}

fn rotate_left(ty: Scalar, value: u64, amount: u64) -> u64 {
    let (value, last) = (value & ty.mask(), u64::from(ty.bits() - 1));
    (value << (amount & last) | value >> (amount.wrapping_neg() & last)) & ty.mask()
}

fn extract_field(result: Scalar, width: u64, offset: u64, value: u64) -> u64 {
    let (width, offset) = (width as u32 & 31, offset as u32 & 31);
    let end = (width + offset).min(32);
    match result.class {
        _ if width == 0 => 0,
        Class::Signed => i64::from((value as i32) << (32 - end) >> (32 - end + offset)) as u64,
        _ => ((value as u32) << (32 - end) >> (32 - end + offset)).into(),
    }
}

fn insert_field(width: u64, offset: u64, field: u64, base: u64) -> u64 {
    let mask = ((1 << (width & 31)) - 1) << (offset & 31);
    field << (offset & 31) & mask | base & !mask
}
