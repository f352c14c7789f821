//! Emits one function by its plan, and knows where each of its values is.

use std::ops::{Deref, DerefMut};

use super::builder::{Arg, Builder, natural_type};
use super::context::Context;
use super::fault::Fault;
use super::plan::{Choice, Classes, Home, Plan};
use crate::ir::{Function, IdMap, Location, Op, Type, Value};
use crate::tables::{FiredRules, Mark};
use crate::visa;

#[allow(unused_variables, unused_imports, unused_parens, clippy::all)]
mod generated {
    use super::Emitter;
    use crate::emit::builder::{Arg, Issue, Lanes, Rounding};
    use crate::ir::Value;
    use crate::tables::descriptor::RawMessage;
    use crate::tables::{Feature, Opcode, Type};
    use crate::visa::{Exec, VarId};

    include!(concat!(env!("OUT_DIR"), "/sequences.rs"));
}

pub(super) struct Emitter<'a> {
    builder: &'a mut Builder,
    pub context: &'a Context,
    pub function: &'a Function,
    pub plan: &'a Plan,
    pub classes: Classes,
    args: IdMap<Value, Arg>,
    /// If the function has terms: how many instructions there were once each value was made, counted from 1.
    made: IdMap<Value, u32>,
    /// The value being emitted.
    pub current: Value,
}

impl Deref for Emitter<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.builder
    }
}

impl DerefMut for Emitter<'_> {
    fn deref_mut(&mut self) -> &mut Builder {
        self.builder
    }
}

impl<'a> Emitter<'a> {
    pub fn new(builder: &'a mut Builder, context: &'a Context, function: &'a Function, plan: &'a Plan) -> Self {
        let args = IdMap::filled(function.nodes.len(), Arg::Null);
        let roomy = u64::from(builder.platform.grf_count() * builder.platform.grf_bytes()) * 3 / 4;
        let classes = Classes::of(function, plan, |time| plan.pressure.at(time).bytes(builder.simd.into()) > roomy);
        let made = IdMap::filled(if function.terms.is_empty() { 0 } else { function.nodes.len() }, 0);
        Self { builder, context, function, plan, classes, args, made, current: Value::default() }
    }

    pub fn locate(&mut self, location: Location) {
        self.location =
            visa::Location { file: visa::SymbolId(location.file.into()), line: location.line, point: location.point };
    }

    #[inline]
    pub fn note_made(&mut self, values: &[Value]) {
        if !self.function.terms.is_empty() {
            values.iter().for_each(|&value| self.made[value] = self.builder.code.instructions.len() as u32 + 1);
        }
    }

    /// Where an emitted value is, and from which instruction on.
    pub fn finished(&self, value: Value) -> Option<(Arg, usize)> {
        Some((self.args[value], self.made.get(value)?.checked_sub(1)? as usize))
    }

    pub fn emit(&mut self, value: Value, fired: &mut FiredRules) -> Result<(), Fault> {
        let choice = self.plan.choice(value);
        if choice == Choice::Skip {
            return Ok(());
        }
        self.current = value;
        self.origin = crate::ir::Id::index(value) as u32 + 1;
        self.locate(self.function[value].location);
        match choice {
            Choice::Skip => {}
            Choice::View => self.args[value] = self.view(value),
            Choice::Structural => self.structural(value),
            Choice::Rule { index, .. } => {
                fired.insert(index.into());
                generated::emit(self, index.into(), self.plan.reads(self.function, value));
            }
        }
        self.note_made(&[value]);
        self.failure.clone().map_or(Ok(()), |reason| Err(Fault::unsupported(self.function, value, reason)))
    }

    /// Where `value` is. Gives it a variable the first time.
    #[inline]
    pub fn arg(&mut self, value: Value) -> Arg {
        if matches!(self.args[value], Arg::Null) { self.place(value) } else { self.args[value] }
    }

    #[inline(never)]
    fn place(&mut self, value: Value) -> Arg {
        let node = &self.function[value];
        let ty = natural_type(node.ty.scalar);
        self.args[value] = match node.op {
            Op::Constant if node.ty == Type::I1 => return self.constant_flag(node.immediate != 0),
            Op::Constant => Arg::immediate(node.immediate, ty),
            Op::Input => self.context.input(self.builder, self.function.inputs[node.immediate as usize], ty),
            _ => match self.classes.home(value) {
                Home::Shared(leader) if leader != value => self.arg(leader).part(ty, 0),
                Home::Inside(whole, index) => self.piece_of(whole, index).part(ty, 0),
                Home::Before => self.temporary(ty, 2, false).element(0),
                Home::After(first) => self.arg(first).element(1),
                Home::Own | Home::Shared(_) => {
                    let (stored, is_uniform) = (self.plan.stored_type(self.function, value), self.is_uniform(value));
                    if stored == Type::I1 {
                        self.flag(is_uniform)
                    } else {
                        self.temporary(ty, stored.count, is_uniform)
                    }
                }
            },
        };
        self.args[value]
    }

    /// Where the value being emitted goes: nowhere, if it is the old value of memory and nothing reads it.
    pub fn result(&mut self) -> Arg {
        let is_dropped = !self.plan.is_read(self.current) && self.function[self.current].op.is(Mark::Atomic);
        if is_dropped { Arg::Null } else { self.arg(self.current) }
    }

    /// Makes `arg`, which nothing else will write, the result. That takes no copy unless the result has a set place.
    pub fn define(&mut self, arg: Arg) {
        let value = self.current;
        if matches!(self.classes.home(value), Home::Own) && arg.is_uniform() == self.is_uniform(value) {
            self.args[value] = arg;
        } else {
            let result = self.result();
            self.copy(result, arg);
        }
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.plan.uniformity.is_uniform(value)
    }

    pub fn is_result_uniform(&self) -> bool {
        self.is_uniform(self.current)
    }

    pub fn used_elements(&mut self) -> u32 {
        let used = self.plan.packed_elements(self.function, self.current).unwrap_or(0);
        if used > 0b11111 {
            self.fail("only its four channels and their feedback can be read");
        }
        used
    }

    pub fn nibbles(&self, constants: &[Value]) -> Arg {
        let bits = constants.iter().fold(0, |bits, &constant| bits << 4 | self.function[constant].immediate & 15);
        Arg::immediate(bits, crate::tables::Type::Uw)
    }

    /// A constant as a number. `true` is 1.
    pub fn signed(&self, constant: Value) -> i64 {
        let node = &self.function[constant];
        if node.ty == Type::I1 { node.immediate as i64 } else { node.ty.scalar.signed(node.immediate) }
    }

    /// A constant that picks one of `count` forms of a message.
    pub fn variant(&mut self, constant: Value, count: usize) -> i64 {
        let index = self.function[constant].immediate;
        if index >= count as u64 {
            self.fail(format!("an operand that picks one of {count} forms is {index}"));
        }
        index.min(count as u64 - 1) as i64
    }

    /// What a constant means, by the entries of a `lookup`.
    pub fn look_up(&mut self, constant: Value, entries: &[(u32, i64)]) -> i64 {
        let key = self.function[constant].immediate;
        entries.iter().find(|(known, _)| u64::from(*known) == key).map(|(_, value)| *value).unwrap_or_else(|| {
            let known: Vec<_> = entries.iter().map(|(known, _)| known).collect();
            self.fail(format!("an operand that must be one of {known:?} is {key}"));
            entries[0].1
        })
    }

    fn piece_of(&mut self, whole: Value, index: u16) -> Arg {
        let (arg, node) = (self.arg(whole), &self.function[whole]);
        let half = natural_type(self.function[self.function.operand(whole, 0)].ty.scalar);
        if node.op == Op::Join { arg.part(half, index.into()) } else { arg.element(index) }
    }

    fn view(&mut self, value: Value) -> Arg {
        let (function, operands) = (self.function, self.function.operands(value));
        let (source, ty) = (self.arg(operands[0]), natural_type(function[value].ty.scalar));
        match function[value].op {
            Op::Fneg => source.negated(),
            Op::Fabs => source.absolute(),
            Op::Xor => source.inverted(),
            Op::Build => source.elements(0, function[value].ty.count),
            Op::Part => source.part(ty, function[operands[1]].immediate as u32),
            Op::Extract => self.constant_element(operands[0], operands[1]),
            _ => source.part(ty, 0),
        }
    }

    /// An index past the end gives the last element.
    pub fn constant_element(&mut self, vector: Value, index: Value) -> Arg {
        let index = self.function[index].immediate.min(u64::from(self.function[vector].ty.count) - 1) as u16;
        let packed = self.plan.packed_elements(self.function, vector);
        self.arg(vector).element(packed.map_or(index, |mask| (mask & !(!0 << index)).count_ones() as u16))
    }

    fn structural(&mut self, value: Value) {
        let operands = self.function.operands(value);
        match self.function[value].op {
            Op::Build | Op::Join => {
                for (index, &operand) in operands.iter().enumerate() {
                    let (target, source) = (self.piece_of(value, index as u16), self.arg(operand));
                    self.copy(target, source);
                }
            }
            Op::Extract => self.extract(operands[0], operands[1]),
            Op::Insert => self.insert(operands[0], operands[1], operands[2]),
            Op::Undefined => self.undefined(),
            Op::Assembly => self.assembly(value),
            Op::AssemblyOutput => self.assembly_output(value),
            Op::Call => self.call(value),
            Op::Result => self.call_result(value),
            _ => {
                let (target, source) = (self.result(), self.arg(operands[0]));
                self.copy(target, source);
            }
        }
    }
}
