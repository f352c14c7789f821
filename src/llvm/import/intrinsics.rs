//! LLVM's own intrinsics.

use super::refusal::{Step, refuse};
use super::state::Importer;
use super::types::{Parts, is_plain, low_mask, mantissa_bits};
use crate::ir::{Flags, Op, Scalar, Terminator, Type, Value};
use crate::llvm::api::Val;
use crate::tables::LlvmIntrinsic;

impl Importer<'_, '_> {
    pub(super) fn llvm_intrinsic(&mut self, source: Val, intrinsic: LlvmIntrinsic) -> Step {
        use LlvmIntrinsic::*;
        let operand_type = source.operand(0).ty();
        let bits = operand_type.element_bits();
        let on_floats =
            matches!(intrinsic, FloatToInt(_) | Scaled(..) | Propagating(_) | Round | Power | Ldexp | Class);
        if on_floats && !operand_type.is_float() {
            return refuse(format!("`{}`", source.callee().name()));
        } else if bits > 64 && !matches!(intrinsic, Nothing | Identity | Zero | Extremum(_)) {
            return self.wide_intrinsic(source, intrinsic, bits);
        }
        match intrinsic {
            Nothing => Ok(()),
            Identity if source.ty() == operand_type => self.alias(source, source.operand(0)),
            Identity => {
                let ty = self.typing.scalar(source.ty())?;
                self.elementwise(source, 1, |this, x| this.resize(x[0], ty, false))
            }
            WithLanes => {
                self.needed_lanes = source.arguments().nth(1).and_then(Val::as_int).map(|lanes| lanes as u32);
                self.alias(source, source.operand(0))
            }
            Zero => self.define_zeros(source),
            Operation(op) => self.float_arithmetic(source, op, op.signature().parameters.len() as u32),
            Extremum(op) => self.integer_binary(source, op, Flags::empty()),
            BitCount(op) => self.elementwise(source, 1, |this, x| this.count_bits(op, x[0], bits)),
            Funnel(op) => self.elementwise(source, 3, |this, x| this.funnel(op, x, bits)),
            Saturating(op) => self.elementwise(source, 2, |this, x| this.saturating(op, x[0], x[1], bits)),
            Overflow(op, signed) => self.with_overflow(source, op, signed, bits),
            ThreeWay(_) | SaturatingShift(_) => self.wide_intrinsic(source, intrinsic, bits),
            Reduction(op) => self.reduce(source, op, bits),
            FloatToInt(signed) if source.ty().element_bits() > 64 => self.float_to_wide(source, signed),
            FloatToInt(signed) => {
                self.elementwise(source, 1, |this, x| this.float_to_int(x[0], source.ty().element_bits(), signed))
            }
            Scaled(op, factor) => self.elementwise(source, 1, |this, x| {
                let (ty, factor) = (this.ty(x[0]), this.float_constant(this.ty(x[0]), factor));
                let inner = if op == Op::Log2 { this.emit(op, ty, x) } else { x[0] };
                let product = this.apply(Op::Fmul, inner, factor);
                if op == Op::Exp2 { this.emit(op, ty, &[product]) } else { product }
            }),
            Propagating(op) => self.elementwise(source, 2, |this, x| {
                let (unordered, nan, ordinary) =
                    (this.test(Op::Funo, x[0], x[1]), this.apply(Op::Fadd, x[0], x[1]), this.apply(op, x[0], x[1]));
                this.select(unordered, nan, ordinary)
            }),
            Round => self.elementwise(source, 1, |this, x| this.round(x[0])),
            Power => self.elementwise(source, 2, |this, x| {
                let logarithm = this.emit(Op::Log2, this.ty(x[0]), &x[..1]);
                let product = this.apply(Op::Fmul, logarithm, x[1]);
                this.emit(Op::Exp2, this.ty(product), &[product])
            }),
            Ldexp => self.elementwise(source, 2, |this, x| this.ldexp(x[0], x[1])),
            Class => {
                self.elementwise(source, 1, |this, x| this.in_class(x[0], source.operand(1).as_int().unwrap_or(0)))
            }
            PointerMask => self.elementwise(source, 2, |this, x| {
                let mask = this.resize(x[1], this.ty(x[0]), true);
                this.apply(Op::And, x[0], mask)
            }),
            HostAddress => {
                self.check_printable(source.operand(0))?;
                self.elementwise(source, 1, |this, x| this.host_address(x[0]))
            }
            PointsTo(private) => self.points_to(source, private),
            Copy(may_overlap) => self.memory_copy(source, may_overlap),
            Fill => self.memory_set(source),
            StackSave => self.save_stack(source),
            StackRestore => self.restore_stack(source),
            Trap => {
                if self.function.kernel.is_some() {
                    self.finish(Terminator::ret(&[]));
                    self.block = self.function.add_block();
                }
                Ok(())
            }
        }
    }

    fn float_constant(&mut self, ty: Type, value: f64) -> Value {
        let bits = match ty.scalar {
            Scalar::F16 => half::f16::from_f64(value).to_bits().into(),
            Scalar::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        self.constant(ty, bits)
    }

    pub(super) fn count_bits(&mut self, op: Op, value: Value, bits: u32) -> Value {
        let mut value = self.promote(value, bits, op == Op::Abs);
        let ty = self.ty(value);
        let unused = u64::from(ty.scalar.bits() - bits);
        if unused > 0 && op == Op::Cttz {
            value = self.apply_constant(Op::Or, value, 1 << bits);
        }
        let mut result = self.emit(op, ty, &[value]);
        if unused > 0 && matches!(op, Op::Ctlz | Op::Bswap | Op::Bitreverse) {
            result = self.apply_constant(if op == Op::Ctlz { Op::Sub } else { Op::Lshr }, result, unused);
        }
        self.wrap(result, bits, false)
    }

    fn funnel(&mut self, op: Op, operands: &[Value], bits: u32) -> Value {
        if is_plain(bits) {
            return self.emit(op, self.ty(operands[0]), operands);
        }
        let [high, low, count] = [0, 1, 2].map(|n| self.promote(operands[n], bits, false));
        let (count, width) =
            (self.apply_constant(Op::Urem, count, bits.into()), self.constant(self.ty(high), bits.into()));
        let rest = self.apply(Op::Sub, width, count);
        let (up, down) = if op == Op::Fshl { (count, rest) } else { (rest, count) };
        let (high, low) = (self.apply(Op::Shl, high, up), self.apply(Op::Lshr, low, down));
        let both = self.apply(Op::Or, high, low);
        self.wrap(both, bits, false)
    }

    fn saturating(&mut self, op: Op, a: Value, b: Value, bits: u32) -> Value {
        if is_plain(bits) {
            return self.apply(op, a, b);
        }
        let signed = matches!(op, Op::SaddSat | Op::SsubSat);
        let (a, b) = (self.promote(a, bits, signed), self.promote(b, bits, signed));
        let exact = self.apply(op, a, b);
        self.saturate(exact, bits, signed)
    }

    fn with_overflow(&mut self, source: Val, op: Op, signed: bool, bits: u32) -> Step {
        let (mut results, mut overflows) = (Parts::new(), Parts::new());
        for (a, b) in self.parts(source.operand(0))?.into_iter().zip(self.parts(source.operand(1))?) {
            let (a, b) = (self.promote(a, bits, signed), self.promote(b, bits, signed));
            let (ty, result) = (self.ty(a), self.apply(op, a, b));
            let mut overflow = match (op, signed) {
                (Op::Add, false) => self.test(Op::Ult, result, a),
                (Op::Sub, false) => self.test(Op::Ult, a, b),
                (Op::Mul, _) => {
                    let high = self.apply(if signed { Op::Smulh } else { Op::Umulh }, a, b);
                    let sign = self.apply_constant(Op::Ashr, result, u64::from(ty.scalar.bits()) - 1);
                    if signed { self.test(Op::Ine, high, sign) } else { self.test_constant(Op::Ine, high, 0) }
                }
                _ => {
                    let fell = self.test(if op == Op::Add { Op::Slt } else { Op::Sgt }, result, a);
                    let negative = self.test_constant(Op::Slt, b, 0);
                    self.apply(Op::Xor, fell, negative)
                }
            };
            let wrapped = self.wrap(result, bits, false);
            if !is_plain(bits) {
                let back = self.promote(wrapped, bits, signed);
                let changed = self.test(Op::Ine, back, result);
                overflow = self.apply(Op::Or, overflow, changed);
            }
            results.push(wrapped);
            overflows.push(overflow);
        }
        results.extend(overflows);
        self.define(source, &results);
        Ok(())
    }

    fn reduce(&mut self, source: Val, op: Op, bits: u32) -> Step {
        let mut items = Parts::new();
        for argument in source.arguments() {
            items.extend(self.parts(argument)?);
        }
        let is_direct = is_plain(bits) || matches!(op, Op::And | Op::Or | Op::Xor);
        if !is_direct {
            items.iter_mut().for_each(|item| *item = self.promote(*item, bits, matches!(op, Op::Smin | Op::Smax)));
        }
        let total = items[1..].iter().fold(items[0], |total, &item| self.apply(op, total, item));
        let total = if is_direct { total } else { self.wrap(total, bits, false) };
        self.define(source, &[total]);
        Ok(())
    }

    /// Halves round away from zero: add the largest number below a half, and truncate.
    fn round(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let half = self.float_constant(ty, 0.5);
        let almost_half = self.constant(ty, self.function[half].immediate - 1);
        let step = self.apply(Op::Copysign, almost_half, value);
        let moved = self.apply(Op::Fadd, value, step);
        self.emit(Op::Ftrunc, ty, &[moved])
    }

    /// Scales by three powers of two. The largest step comes last, so only it can round.
    pub(super) fn ldexp(&mut self, value: Value, exponent: Value) -> Value {
        let ty = self.ty(value);
        let (mantissa, bias) = (u64::from(mantissa_bits(ty)), low_mask(ty.scalar.bits() - mantissa_bits(ty) - 2));
        let wide = self.resize(exponent, if self.ty(exponent) == Type::I64 { Type::I64 } else { Type::I32 }, true);
        let mut left = self.saturate(wide, 16, true);
        let steps = [(); 3].map(|()| {
            let at_most = self.apply_constant(Op::Smin, left, bias);
            let step = self.apply_constant(Op::Smax, at_most, 1u64.wrapping_sub(bias));
            left = self.apply(Op::Sub, left, step);
            step
        });
        steps.into_iter().rev().fold(value, |value, step| {
            let biased = self.apply_constant(Op::Add, step, bias);
            let sized = self.resize(biased, Scalar::int(ty.scalar.bits()).into(), false);
            let bits = self.apply_constant(Op::Shl, sized, mantissa);
            let factor = self.reinterpret(bits, ty);
            self.apply(Op::Fmul, value, factor)
        })
    }

    /// `classes` has LLVM's ten bits: two kinds of NaN, then from minus to plus infinity.
    fn in_class(&mut self, value: Value, classes: u64) -> Value {
        let ty = self.ty(value);
        let (sign, normal) = (1u64 << (ty.scalar.bits() - 1), 1u64 << mantissa_bits(ty));
        let infinity = sign - normal;
        let quiet = infinity + normal / 2;
        // Each class is a range of magnitudes: where it starts, and its bits for a positive and a negative number.
        let ranges = [(0, 6, 5), (1, 7, 4), (normal, 8, 3), (infinity, 9, 2), (infinity + 1, 0, 0), (quiet, 1, 1)];
        let bits = self.as_bits(value);
        let magnitude = self.apply_constant(Op::And, bits, sign - 1);
        let wanted =
            |(_, positive, negative): (u64, u64, u64)| (classes >> positive & 1 == 1, classes >> negative & 1 == 1);
        let (mut result, mut position) = (self.constant(Type::I1, 0), 0);
        for run in ranges.chunk_by(|&a, &b| wanted(a) == wanted(b)) {
            position += run.len();
            let (start, end) = (run[0].0, ranges.get(position).map_or(sign, |next| next.0));
            let (tested, first) = match wanted(run[0]) {
                (false, false) => continue,
                (true, true) => (magnitude, start),
                (true, false) => (bits, start),
                (false, true) => (bits, start | sign),
            };
            let distance = self.apply_constant(Op::Sub, tested, first);
            let inside = self.test_constant(Op::Ult, distance, end - start);
            result = self.apply(Op::Or, result, inside);
        }
        result
    }
}
