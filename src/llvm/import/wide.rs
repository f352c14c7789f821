//! Integers of more than 64 bits, as 64-bit limbs with the lowest first.

use smallvec::smallvec;

use super::refusal::{Step, refuse};
use super::state::Importer;
use super::types::{Parts, top_bits};
use crate::ir::{Edge, Op, Terminator, Type, Value};

impl Importer<'_, '_> {
    pub(super) fn wide_binary(&mut self, op: Op, a: &[Value], b: &[Value], bits: u32) -> Step<Parts> {
        let mut result = match op {
            Op::Add | Op::Sub => self.carry_chain(op, a, b),
            Op::And | Op::Or | Op::Xor => a.iter().zip(b).map(|(&a, &b)| self.apply(op, a, b)).collect(),
            Op::Mul => self.wide_multiply(a, b),
            Op::Shl | Op::Lshr | Op::Ashr => self.wide_shift(op, a, b[0], bits),
            Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem => self.wide_divide(op, a, b, bits),
            Op::Umin | Op::Umax | Op::Smin | Op::Smax => {
                let below =
                    self.wide_compare(if matches!(op, Op::Umin | Op::Umax) { Op::Ult } else { Op::Slt }, a, b, bits);
                if matches!(op, Op::Umin | Op::Smin) {
                    self.select_all(below, a, b)
                } else {
                    self.select_all(below, b, a)
                }
            }
            _ => return refuse(format!("{op:?} of {bits}-bit integers")),
        };
        let top = result.len() - 1;
        result[top] = self.keep_low(result[top], top_bits(bits));
        Ok(result)
    }

    pub(super) fn select_all(&mut self, condition: Value, a: &[Value], b: &[Value]) -> Parts {
        a.iter().zip(b).map(|(&a, &b)| self.select(condition, a, b)).collect()
    }

    /// Adds or subtracts.
    fn carry_chain(&mut self, op: Op, a: &[Value], b: &[Value]) -> Parts {
        let wrapped = if op == Op::Add { Op::Ult } else { Op::Ugt };
        let mut carry = self.constant(Type::I64, 0);
        let limb = |(&a, &b): (&Value, &Value)| {
            let partial = self.apply(op, a, b);
            let result = self.apply(op, partial, carry);
            let (first, second) = (self.test(wrapped, partial, a), self.test(wrapped, result, partial));
            let either = self.apply(Op::Or, first, second);
            carry = self.resize(either, Type::I64, false);
            result
        };
        a.iter().zip(b).map(limb).collect()
    }

    fn wide_multiply(&mut self, a: &[Value], b: &[Value]) -> Parts {
        let zero = self.constant(Type::I64, 0);
        let mut total: Parts = smallvec![zero; a.len()];
        for (position, &factor) in b.iter().enumerate() {
            for (op, start) in [(Op::Mul, position), (Op::Umulh, position + 1)] {
                let row: Parts = a[..a.len() - start].iter().map(|&limb| self.apply(op, limb, factor)).collect();
                let sum = self.carry_chain(Op::Add, &total[start..], &row);
                total[start..].copy_from_slice(&sum);
            }
        }
        total
    }

    fn wide_shift(&mut self, op: Op, a: &[Value], count: Value, bits: u32) -> Parts {
        let mut limbs = Parts::from_slice(a);
        let top = a.len() - 1;
        limbs[top] = self.promote(a[top], top_bits(bits), op == Op::Ashr);
        let fill =
            if op == Op::Ashr { self.apply_constant(Op::Ashr, limbs[top], 63) } else { self.constant(Type::I64, 0) };
        // In this order, limbs always move towards the front.
        if op == Op::Shl {
            limbs.reverse();
        }
        let moved =
            |limbs: &Parts, by: usize| (0..=top).map(|n| *limbs.get(n + by).unwrap_or(&fill)).collect::<Parts>();
        let known = self.function.constant_bits(count);
        match known {
            Some(count) => limbs = moved(&limbs, (count / 64) as usize),
            None => {
                for by in (0..).map(|power| 1 << power).take_while(|&by| by <= top) {
                    let bit = self.apply_constant(Op::And, count, by as u64 * 64);
                    let set = self.test_constant(Op::Ine, bit, 0);
                    limbs = self.select_all(set, &moved(&limbs, by), &limbs);
                }
            }
        }
        if known.is_none_or(|count| count % 64 != 0) {
            let funnel = |(&own, next): (&Value, Value)| match op {
                Op::Shl => self.emit(Op::Fshl, Type::I64, &[own, next, count]),
                _ => self.emit(Op::Fshr, Type::I64, &[next, own, count]),
            };
            limbs = limbs.iter().zip(moved(&limbs, 1)).map(funnel).collect();
        }
        if op == Op::Shl {
            limbs.reverse();
        }
        limbs
    }

    fn wide_divide(&mut self, op: Op, a: &[Value], b: &[Value], bits: u32) -> Parts {
        if matches!(op, Op::Udiv | Op::Urem) {
            let (quotient, remainder) = self.long_division(a, b);
            return if op == Op::Udiv { quotient } else { remainder };
        }
        let [a_negative, b_negative] = [a, b].map(|limbs| self.is_negative(limbs, bits));
        let (a, b) = (self.negate_if(a_negative, a, bits), self.negate_if(b_negative, b, bits));
        let (quotient, remainder) = self.long_division(&a, &b);
        let differ = self.apply(Op::Xor, a_negative, b_negative);
        if op == Op::Sdiv {
            self.negate_if(differ, &quotient, bits)
        } else {
            self.negate_if(a_negative, &remainder, bits)
        }
    }

    pub(super) fn is_negative(&mut self, limbs: &[Value], bits: u32) -> Value {
        let sign = self.apply_constant(Op::And, limbs[limbs.len() - 1], 1 << (top_bits(bits) - 1));
        self.test_constant(Op::Ine, sign, 0)
    }

    pub(super) fn negate_if(&mut self, condition: Value, limbs: &[Value], bits: u32) -> Parts {
        let zeros: Parts = smallvec![self.constant(Type::I64, 0); limbs.len()];
        let (mut negated, top) = (self.carry_chain(Op::Sub, &zeros, limbs), limbs.len() - 1);
        negated[top] = self.keep_low(negated[top], top_bits(bits));
        self.select_all(condition, &negated, limbs)
    }

    /// A loop that finds one bit a trip. The dividend shifts up into the remainder and the quotient fills in behind.
    fn long_division(&mut self, a: &[Value], b: &[Value]) -> (Parts, Parts) {
        let (count, bits) = (a.len(), a.len() as u32 * 64);
        let [inside, after] = std::array::from_fn(|_| self.function.add_block());
        let mut start = Parts::from_slice(a);
        start.resize(2 * count, self.constant(Type::I64, 0));
        start.push(self.constant(Type::I64, bits.into()));
        self.jump(inside, &start);
        self.block = inside;
        let state = self.add_parameters(inside, &vec![Type::I64; start.len()]);
        let (pair, left) = (&state[..2 * count], state[2 * count]);
        let mut next = self.carry_chain(Op::Add, pair, pair);
        let fits = self.wide_compare(Op::Uge, &next[count..], b, bits);
        let reduced = self.carry_chain(Op::Sub, &next[count..], b);
        let remainder = self.select_all(fits, &reduced, &next[count..]);
        next[count..].copy_from_slice(&remainder);
        let bit = self.resize(fits, Type::I64, false);
        next[0] = self.apply(Op::Or, next[0], bit);
        next.push(self.apply_constant(Op::Sub, left, 1));
        let more = self.test_constant(Op::Ine, left, 1);
        self.finish(Terminator::branch(more, Edge { target: inside, arguments: next.to_vec() }, after));
        self.block = after;
        (Parts::from_slice(&next[..count]), remainder)
    }

    pub(super) fn wide_compare(&mut self, op: Op, a: &[Value], b: &[Value], bits: u32) -> Value {
        let unsigned = match op {
            Op::Slt => Op::Ult,
            Op::Sle => Op::Ule,
            Op::Sgt => Op::Ugt,
            Op::Sge => Op::Uge,
            other => other,
        };
        let mut result = self.test(unsigned, a[0], b[0]);
        for n in 1..a.len() {
            let (op, width) = if n + 1 == a.len() { (op, top_bits(bits)) } else { (unsigned, 64) };
            let (equal, decided) = (self.test(Op::Ieq, a[n], b[n]), self.compare_narrow(op, a[n], b[n], width));
            result = self.select(equal, result, decided);
        }
        result
    }
}
