//! Turns a function's terms into terms of the variables that the finalizer is to watch.

use gimli::*;
use rustc_hash::FxHashMap;

use super::builder::Arg;
use super::emitter::Emitter;
use super::plan::Choice;
use crate::debug::{Registers, Term};
use crate::ir::{Element, Op};
use crate::tables::Opcode;
use crate::visa::{Modifier, VarId, Watch};

/// A value that no register holds is computed from its operands, through so many operations.
const DEPTH: u32 = 5;

struct Resolver<'a, 'e> {
    emitter: &'a Emitter<'e>,
    watches: &'a mut Vec<Watch>,
    known: FxHashMap<Element, Option<Registers>>,
}

impl Emitter<'_> {
    /// After the whole function has been emitted.
    pub(super) fn watch_terms(&mut self) -> Vec<Option<Term<Registers>>> {
        let mut watches = std::mem::take(&mut self.code.watches);
        let mut resolver = Resolver { emitter: self, watches: &mut watches, known: FxHashMap::default() };
        let resolve = |term: &Option<Term<Element>>| term.as_ref()?.expand(&mut |&leaf| resolver.term(leaf, DEPTH));
        let terms = self.function.terms.iter().map(resolve).collect();
        self.code.watches = watches;
        terms
    }
}

impl Resolver<'_, '_> {
    fn term(&mut self, element: Element, depth: u32) -> Option<Term<Registers>> {
        if !self.known.contains_key(&element) {
            let registers = self.watch(element);
            self.known.insert(element, registers);
        }
        self.known[&element].clone().map(Term::Leaf).or_else(|| self.computed(element, depth))
    }

    fn watch(&mut self, Element { value, index, is_anchor }: Element) -> Option<Registers> {
        let Emitter { function, plan, context, .. } = self.emitter;
        let node = &function[value];
        let (arg, position) = match function.input_of(value) {
            Some(input) if context.inputs.contains_key(&input) => {
                (context.input(self.emitter, input, super::builder::natural_type(node.ty.scalar)), 0)
            }
            _ if plan.choice(value) == Choice::View => return None,
            _ => self.emitter.finished(value)?,
        };
        let held = plan.packed_elements(function, value).unwrap_or(u32::MAX);
        let index = match held.checked_shr(index.into()).filter(|_| held != u32::MAX) {
            Some(rest) => (rest & 1 == 1).then(|| held.count_ones() - rest.count_ones())? as u16,
            None => index,
        };
        let Arg::Register(reg) = arg.element(index) else { return None };
        let is_parameter = node.op == Op::Parameter;
        // A block without instructions has no address of its own.
        let is_passed = || self.emitter.code.instructions.get(position).is_none_or(|it| it.opcode == Opcode::Label);
        if reg.modifier != Modifier::None || reg.ty.bytes() != node.ty.scalar.bytes() || is_parameter && is_passed() {
            return None;
        }
        let (bytes, pitch, first) = (reg.ty.bytes(), u32::from(reg.stride) * reg.ty.bytes(), self.watches.len());
        let (runs, lanes) =
            if pitch == 0 { (1, 1) } else { (self.emitter.chunks().count(), self.emitter.chunk.into()) };
        self.watches.extend((0..runs as u32).map(|run| Watch {
            var: VarId(reg.var.0 + run),
            offset: reg.offset,
            bytes,
            pitch,
            lanes,
            position,
            is_parameter,
            is_anchor,
        }));
        Some(Registers { watches: first..self.watches.len(), bytes, pitch })
    }

    fn computed(&mut self, Element { value, index, is_anchor }: Element, depth: u32) -> Option<Term<Registers>> {
        let function = self.emitter.function;
        let (node, operands) = (&function[value], function.operands(value));
        let constant = |place: usize| function.constant_bits(operands[place]);
        let bits = |place: usize| function[operands[place]].ty.scalar.bits();
        let mut element = |place: usize, index: u16, cost: u32| {
            self.term(Element { value: *operands.get(place)?, index, is_anchor }, depth.checked_sub(cost)?)
        };
        match node.op {
            Op::Constant => return Some(Term::Constant(node.immediate)),
            Op::LaneId => return Some(Term::Lane),
            Op::SimdWidth => return Some(Term::Width),
            Op::Build => return element(index.into(), 0, 0),
            Op::Extract => {
                let index = constant(1).filter(|&it| it < function[operands[0]].ty.count.into())?;
                return element(0, index as u16, 0);
            }
            _ if node.ty.is_vector() => return None,
            _ => {}
        }
        let mut operand = |place: usize| element(place, 0, 1);
        let sign = 1u64.checked_shl(node.ty.scalar.bits().checked_sub(1)?)?;
        let operator = match node.op {
            Op::Bitcast | Op::Trunc | Op::Low | Op::Widen => return operand(0),
            Op::Zext | Op::Sext => return Some(operand(0)?.extended(bits(0), node.op == Op::Sext)),
            Op::High => return Some(operand(0)?.with(DW_OP_shr, u32::BITS.into())),
            Op::Part => return Some(operand(0)?.with(DW_OP_shr, constant(1)? * u64::from(node.ty.scalar.bits()))),
            Op::Join => {
                let high = operand(1)?.with(DW_OP_shl, bits(0).into());
                return Some(operand(0)?.extended(bits(0), false).apply(DW_OP_or, high));
            }
            Op::Not => return Some(operand(0)?.with(DW_OP_xor, u64::MAX)),
            Op::Fneg => return Some(operand(0)?.with(DW_OP_xor, sign)),
            Op::Fabs => return Some(operand(0)?.with(DW_OP_and, sign - 1)),
            Op::Shl | Op::Lshr | Op::Ashr => {
                let count = constant(1).filter(|&it| it < bits(0).into())?;
                return Some(match node.op {
                    Op::Shl => operand(0)?.with(DW_OP_shl, count),
                    Op::Lshr => operand(0)?.extended(bits(0), false).with(DW_OP_shr, count),
                    _ => operand(0)?.extended(bits(0), true).with(DW_OP_shra, count),
                });
            }
            Op::UmulWide | Op::SmulWide | Op::Ieq | Op::Ine => {
                let [left, right] = [0, 1].map(|it| Some(operand(it)?.extended(bits(it), node.op == Op::SmulWide)));
                let operator = [(Op::Ieq, DW_OP_eq), (Op::Ine, DW_OP_ne)].into_iter().find(|it| it.0 == node.op);
                return Some(left?.apply(operator.map_or(DW_OP_mul, |it| it.1), right?));
            }
            Op::Add => DW_OP_plus,
            Op::Sub => DW_OP_minus,
            Op::Mul => DW_OP_mul,
            Op::And => DW_OP_and,
            Op::Or => DW_OP_or,
            Op::Xor => DW_OP_xor,
            _ => return None,
        };
        Some(operand(0)?.apply(operator, operand(1)?))
    }
}
