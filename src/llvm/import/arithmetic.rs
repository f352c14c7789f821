//! Arithmetic, comparisons and selects, an element at a time.

use super::refusal::{Step, refuse};
use super::state::Importer;
use super::types::{Parts, flag_if, is_plain};
use crate::ir::{Flags, Op, Type, Value};
use crate::llvm::api::{FastMath, FloatTest, IntTest, Opcode, Shape, Val};

/// Whether an operation reads its operands as signed numbers.
fn is_signed(op: Op) -> bool {
    matches!(op, Op::Sdiv | Op::Srem | Op::Ashr | Op::Smin | Op::Smax | Op::Slt | Op::Sle | Op::Sgt | Op::Sge)
}

impl Importer<'_, '_> {
    pub(super) fn integer_arithmetic(&mut self, source: Val, opcode: Opcode) -> Step {
        if opcode == Opcode::LLVMOr && !self.is_bindless && self.context.handles.marks_heap(source) {
            return self.alias(source, source.operand(0));
        }
        let wrapping = || flag_if(source.no_signed_wrap(), Flags::NSW) | flag_if(source.no_unsigned_wrap(), Flags::NUW);
        let exact = || flag_if(source.is_exact(), Flags::EXACT);
        let (op, promises): (Op, &dyn Fn() -> Flags) = match opcode {
            Opcode::LLVMAdd => (Op::Add, &wrapping),
            Opcode::LLVMSub => (Op::Sub, &wrapping),
            Opcode::LLVMMul => (Op::Mul, &wrapping),
            Opcode::LLVMShl => (Op::Shl, &wrapping),
            Opcode::LLVMUDiv => (Op::Udiv, &exact),
            Opcode::LLVMSDiv => (Op::Sdiv, &exact),
            Opcode::LLVMLShr => (Op::Lshr, &exact),
            Opcode::LLVMAShr => (Op::Ashr, &exact),
            Opcode::LLVMURem => (Op::Urem, &Flags::empty),
            Opcode::LLVMSRem => (Op::Srem, &Flags::empty),
            Opcode::LLVMAnd => (Op::And, &Flags::empty),
            Opcode::LLVMXor => (Op::Xor, &Flags::empty),
            // LLVM turns `2 * i + 1` into this. As a sum, its constant can move into an address.
            _ if source.is_disjoint() && source.operand(1).as_int().is_some() && source.ty().element_bits() >= 32 => {
                (Op::Add, &|| Flags::NSW | Flags::NUW)
            }
            _ => (Op::Or, &|| flag_if(source.is_disjoint(), Flags::NSW | Flags::NUW)),
        };
        let flags = if source.is_constant() { Flags::empty() } else { promises() };
        self.integer_binary(source, op, flags)
    }

    /// Applies `op` to the first two operands of an instruction or a call.
    pub(super) fn integer_binary(&mut self, source: Val, op: Op, flags: Flags) -> Step {
        let bits = source.ty().element_bits();
        if is_plain(bits)
            && let (Some(a), Some(b)) = (self.known_scalar(source.operand(0)), self.known_scalar(source.operand(1)))
        {
            let result = self.flagged(op, self.ty(a), &[a, b], flags);
            self.define(source, &[result]);
            return Ok(());
        }
        let (a, b) = (self.parts(source.operand(0))?, self.parts(source.operand(1))?);
        let mut parts = Parts::new();
        if is_plain(bits) || matches!(op, Op::And | Op::Or | Op::Xor) {
            parts.extend(a.iter().zip(&b).map(|(&a, &b)| self.flagged(op, self.ty(a), &[a, b], flags)));
        } else if bits < 64 {
            for (&a, &b) in a.iter().zip(&b) {
                let a = self.promote(a, bits, is_signed(op));
                let b = self.promote(b, bits, is_signed(op) && op != Op::Ashr);
                let result = self.apply(op, a, b);
                parts.push(self.wrap(result, bits, false));
            }
        } else {
            let limbs = bits.div_ceil(64) as usize;
            for (a, b) in a.chunks(limbs).zip(b.chunks(limbs)) {
                parts.extend(self.wide_binary(op, a, b, bits)?);
            }
        }
        self.define(source, &parts);
        Ok(())
    }

    pub(super) fn float_flags(&self, source: Val, op: Op) -> Flags {
        let math = source.fast_math();
        let mut flags = flag_if(math.contains(FastMath::CONTRACT), Flags::CONTRACT)
            | flag_if(math.contains(FastMath::NO_NANS), Flags::NNAN)
            | flag_if(math.contains(FastMath::NO_SIGNED_ZEROS), Flags::NSZ);
        if matches!(op, Op::Fdiv | Op::Sqrt) && source.ty().element_bits() < 64 {
            let native = self.context.from_igc || math.contains(FastMath::RECIPROCAL);
            let relaxed =
                native || math.contains(FastMath::APPROXIMATE) || source.metadata(self.context.accuracy_kind).is_some();
            flags |= flag_if(native, Flags::NATIVE) | flag_if(relaxed, Flags::RELAXED);
        }
        flags
    }

    pub(super) fn float_arithmetic(&mut self, source: Val, op: Op, arity: u32) -> Step {
        let flags = self.float_flags(source, op);
        let is_bfloat = source.ty().element().shape() == Shape::BFloat;
        self.elementwise(source, arity, |this, operands| {
            if !is_bfloat {
                return this.flagged(op, this.ty(operands[0]), operands, flags);
            }
            let wide: Parts = operands.iter().map(|&operand| this.widen_bfloat(operand)).collect();
            let result = this.flagged(op, Type::F32, &wide, flags);
            this.narrow_to_bfloat(result)
        })
    }

    /// Defines each part of `source` from the like parts of its first `arity` operands.
    pub(super) fn elementwise(
        &mut self,
        source: Val,
        arity: u32,
        mut each: impl FnMut(&mut Self, &[Value]) -> Value,
    ) -> Step {
        let mut like = [Value::default(); 3];
        let mut scalars = like.iter_mut().zip(0..arity);
        if scalars.all(|(own, index)| self.known_scalar(source.operand(index)).map(|only| *own = only).is_some()) {
            let result = each(self, &like[..arity as usize]);
            self.define(source, &[result]);
            return Ok(());
        }
        self.each_part(source, arity, &mut each)
    }

    fn each_part(&mut self, source: Val, arity: u32, each: &mut dyn FnMut(&mut Self, &[Value]) -> Value) -> Step {
        let mut operands: [Parts; 3] = Default::default();
        for index in 0..arity {
            operands[index as usize] = self.parts(source.operand(index))?;
        }
        let operands = &operands[..arity as usize];
        let count = operands.iter().map(Parts::len).max().unwrap_or(0);
        if operands.iter().any(|parts| parts.is_empty() || count % parts.len() != 0) {
            return refuse(format!("`{source}`"));
        }
        let (mut parts, mut like) = (Parts::new(), [Value::default(); 3]);
        for n in 0..count {
            for (own, all) in like.iter_mut().zip(operands) {
                *own = all[if all.len() == count { n } else { n * all.len() / count }];
            }
            parts.push(each(self, &like[..operands.len()]));
        }
        self.define(source, &parts);
        Ok(())
    }

    pub(super) fn choose(&mut self, source: Val) -> Step {
        self.elementwise(source, 3, |this, operands| this.emit(Op::Select, this.ty(operands[1]), operands))
    }

    pub(super) fn compare_integers(&mut self, source: Val) -> Step {
        let op = match source.int_test() {
            IntTest::LLVMIntEQ => Op::Ieq,
            IntTest::LLVMIntNE => Op::Ine,
            IntTest::LLVMIntUGT => Op::Ugt,
            IntTest::LLVMIntUGE => Op::Uge,
            IntTest::LLVMIntULT => Op::Ult,
            IntTest::LLVMIntULE => Op::Ule,
            IntTest::LLVMIntSGT => Op::Sgt,
            IntTest::LLVMIntSGE => Op::Sge,
            IntTest::LLVMIntSLT => Op::Slt,
            IntTest::LLVMIntSLE => Op::Sle,
        };
        let bits = source.operand(0).ty().element_bits();
        if bits <= 64 {
            return self.elementwise(source, 2, |this, operands| match bits {
                0 => this.emit(op, Type::I1, operands),
                _ => this.compare_narrow(op, operands[0], operands[1], bits),
            });
        }
        let (a, b) = (self.parts(source.operand(0))?, self.parts(source.operand(1))?);
        let limbs = bits.div_ceil(64) as usize;
        let parts: Parts =
            a.chunks(limbs).zip(b.chunks(limbs)).map(|(a, b)| self.wide_compare(op, a, b, bits)).collect();
        self.define(source, &parts);
        Ok(())
    }

    pub(super) fn compare_narrow(&mut self, op: Op, a: Value, b: Value, bits: u32) -> Value {
        let (a, b) = (self.promote(a, bits, is_signed(op)), self.promote(b, bits, is_signed(op)));
        self.test(op, a, b)
    }

    pub(super) fn compare_floats(&mut self, source: Val) -> Step {
        use FloatTest::*;
        let op = match source.float_test() {
            always @ (LLVMRealPredicateFalse | LLVMRealPredicateTrue) => {
                return self.elementwise(source, 1, |this, _| {
                    this.constant(Type::I1, (always == LLVMRealPredicateTrue).into())
                });
            }
            LLVMRealOEQ => Op::Foeq,
            LLVMRealOGT => Op::Fogt,
            LLVMRealOGE => Op::Foge,
            LLVMRealOLT => Op::Folt,
            LLVMRealOLE => Op::Fole,
            LLVMRealONE => Op::Fone,
            LLVMRealORD => Op::Ford,
            LLVMRealUNO => Op::Funo,
            LLVMRealUEQ => Op::Fueq,
            LLVMRealUGT => Op::Fugt,
            LLVMRealUGE => Op::Fuge,
            LLVMRealULT => Op::Fult,
            LLVMRealULE => Op::Fule,
            LLVMRealUNE => Op::Fune,
        };
        let flags = self.float_flags(source, op);
        self.elementwise(source, 2, |this, operands| {
            let operands = [operands[0], operands[1]].map(|operand| this.widen_bfloat(operand));
            this.flagged(op, Type::I1, &operands, flags)
        })
    }
}
