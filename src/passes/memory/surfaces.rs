//! Reaches a buffer argument through its surface, with 32-bit offsets, on platforms where 64-bit sums are dear.
//!
//! The driver launches a kernel on a larger buffer all the same, so this needs the user's word that there is none.

use super::Origins;
use super::origins::buffer_index;
use super::rebase::rebased;
use crate::ir::{Flags, Function, ImplicitArg, Input, Kernel, Node, Op, Type};
use crate::options::Options;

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
            out.function.operands_mut(access)[0] = rebased(out, address, base, start);
            out.function[access].flags |= Flags::SURFACE;
            out.function[access].immediate = index.into();
        }
        out.body.push(access);
    });
}

fn binding(function: &Function, index: u32, options: &Options) -> Option<u32> {
    function.kernel.as_ref()?.buffer_binding(index, options.is_bindless())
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
