//! Reaches a buffer argument through its surface, with 32-bit offsets, on platforms where 64-bit sums are dear.
//!
//! The driver launches a kernel on a larger buffer all the same, so this needs the user's word that there is none.

use xegen_macros::build;

use super::Origins;
use super::origins::buffer_index;
use crate::ir::{Appender, Flags, Function, ImplicitArg, Input, Kernel, Node, Op, Type, Value};
use crate::options::Options;

/// How far into an address its 64-bit operations are made again in 32 bits. The rest is cut short afterwards.
pub(super) const DEPTH: u32 = 6;

/// Gives such accesses an offset for an address, the flag `SURFACE`, and the argument's index as their immediate.
pub(in crate::passes) fn narrow(function: &mut Function, origins: &Origins, options: &Options) {
    function.rebuild_around(Node::is_access, |out, access| {
        let function = &*out.function;
        let address = function.operand(access, 0);
        if let Some((base, index)) = origins.base(address).and_then(|base| Some((base, buffer_index(function, base)?)))
            && binding(function, index, options).is_none_or(|binding| binding < Kernel::MOST_BINDINGS)
        {
            // A surface may start before its buffer.
            let start =
                out.function.input(Input::Implicit { kind: ImplicitArg::BufferOffset, index, component: 0 }, Type::I32);
            out.function.operands_mut(access)[0] = offset(out, address, base, start, DEPTH);
            out.function[access].flags |= Flags::SURFACE;
            out.function[access].immediate = index.into();
        }
        out.body.push(access);
    });
}

fn binding(function: &Function, index: u32, options: &Options) -> Option<u32> {
    function.kernel.as_ref()?.buffer_binding(index, options.is_bindless())
}

/// The low bits of an address, with `start` in place of its base.
pub(super) fn offset(out: &mut Appender, address: Value, base: Value, start: Value, depth: u32) -> Value {
    match (out.function[address].op, out.function.operands(address)) {
        _ if address == base => start,
        (Op::Add, &[pointer, step]) if depth > 0 => {
            let (pointer, step) = (offset(out, pointer, base, start, depth - 1), low(out, step, depth - 1));
            build!(out, add(pointer, step))
        }
        _ => build!(out, add(low::<I32>(address), sub(start, low::<I32>(base)))),
    }
}

fn low(out: &mut Appender, value: Value, depth: u32) -> Value {
    let op = out.function[value].op;
    match (op, out.function.operands(value)) {
        (Op::Sext | Op::Zext, &[narrow]) if out.function[narrow].ty == Type::I32 => narrow,
        (Op::Add | Op::Sub | Op::Mul | Op::Shl, &[a, b])
            if depth > 0 && (op != Op::Shl || out.function.constant_bits(b).is_some_and(|count| count < 32)) =>
        {
            let operands = [a, b].map(|operand| low(out, operand, depth - 1));
            crate::ir::Build::make(out, op, Type::I32, &operands)
        }
        _ => match out.function.constant_bits(value) {
            Some(bits) => out.function.constant(Type::I32, bits),
            None => build!(out, low::<I32>(value)),
        },
    }
}

/// Makes the surface of each narrowed access an operand.
pub(in crate::passes) fn bind(function: &mut Function, options: &Options) {
    for access in function.instructions().filter(|&it| function[it].flags.contains(Flags::SURFACE)).collect::<Vec<_>>()
    {
        let index = function[access].immediate as u32;
        let surface = match binding(function, index, options) {
            Some(binding) => function.constant(Type::I32, binding.into()),
            None => {
                function.input(Input::Implicit { kind: ImplicitArg::BufferSurface, index, component: 0 }, Type::I32)
            }
        };
        let op = if function[access].op == Op::Load { Op::LoadBuffer } else { Op::StoreBuffer };
        function.redefine(access, op, &[&[surface], function.operands(access)].concat());
    }
}
