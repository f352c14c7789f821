//! Which buffer or private slot each address points into. It needs addresses as imported: the pointer first in a sum.

use crate::ir::{Flags, Function, Id, IdMap, Input, Op, Terminator, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// Nothing has reached this parameter yet.
    Open,
    /// The value of an argument's input or of a slot.
    Base(Value),
    Unknown,
}

pub(in crate::passes) struct Origins(IdMap<Value, Origin>);

impl Origin {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Open, origin) | (origin, Self::Open) => origin,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

impl Origins {
    pub fn of(function: &Function) -> Self {
        let start = |value: Value| match function[value].op {
            Op::Slot => Origin::Base(value),
            Op::Input if buffer_index(function, value).is_some() => Origin::Base(value),
            Op::Parameter if function[value].ty == Type::I64 => Origin::Open,
            _ => Origin::Unknown,
        };
        let mut origins: IdMap<Value, Origin> = function.nodes.ids().map(start).collect();
        for &parameter in &function[function.entry()].parameters {
            origins[parameter] = Origin::Unknown;
        }
        let mut is_stale = true;
        while std::mem::take(&mut is_stale) {
            for block in function.blocks.ids() {
                for &value in &function[block].body {
                    match (function[value].op, function.operands(value)) {
                        (Op::Add, &[pointer, offset]) if !matches!(origins[offset], Origin::Base(_)) => {
                            origins[value] = origins[pointer]
                        }
                        (Op::Select, &[_, a, b]) => origins[value] = origins[a].meet(origins[b]),
                        _ => origins[value] = Origin::Unknown,
                    }
                }
                for edge in &function[block].terminator.edges {
                    for (&parameter, &argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
                        let met = origins[parameter].meet(origins[argument]);
                        is_stale |= std::mem::replace(&mut origins[parameter], met) != met
                            && edge.target.index() <= block.index();
                    }
                }
            }
        }
        Self(origins)
    }

    /// Calls `visit` with the base of each address that goes where its origin is lost, or is put to any use but a load or a
    /// store that may be changed.
    pub fn each_escape(&self, function: &Function, mut visit: impl FnMut(Value)) {
        for block in function.blocks.values() {
            let Terminator { operands, edges, .. } = &block.terminator;
            let passed = edges.iter().flat_map(|edge| edge.arguments.iter().zip(&function[edge.target].parameters));
            let lost = passed.filter(|&(&argument, &parameter)| self.base(argument) != self.base(parameter));
            lost.map(|it| it.0).chain(operands).filter_map(|&it| self.base(it)).for_each(&mut visit);
            for &user in &block.body {
                let node = &function[user];
                let is_plain = matches!(node.op, Op::Load | Op::Store) && !node.flags.contains(Flags::VOLATILE);
                let others = function.operands(user).iter().skip(is_plain.into()).filter_map(|&it| self.base(it));
                others.filter(|&base| self.base(user) != Some(base)).for_each(&mut visit);
            }
        }
    }

    /// The input or the slot that `address` was computed from.
    pub fn base(&self, address: Value) -> Option<Value> {
        if let Some(&Origin::Base(base)) = self.0.get(address) { Some(base) } else { None }
    }
}

/// The index of the kernel's argument, if `input` is a pointer to a buffer.
pub(super) fn buffer_index(function: &Function, input: Value) -> Option<u32> {
    let node = &function[input];
    let &Input::Argument { index, .. } =
        function.inputs.get(node.immediate as usize).filter(|_| node.op == Op::Input)?
    else {
        return None;
    };
    let is_buffer = function.kernel.as_ref()?.arguments[index as usize].kind.is_buffer();
    (is_buffer && node.ty == Type::I64).then_some(index)
}
