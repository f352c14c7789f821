//! Passes over loads and stores, in the order that they run.

pub(super) mod arrays;
pub(super) mod atomic_loops;
pub(super) mod bundles;
pub(super) mod final_fence;
pub(super) mod interleave;
pub(crate) mod locks;
pub(super) mod merge;
pub(super) mod offsets;
mod origins;
pub(super) mod private;
mod rebase;
pub(super) mod split;
pub(super) mod surfaces;
pub(super) mod uniform_atomics;

pub(super) use origins::Origins;

use crate::ir::{Appender, Build, Flags, Function, Op, Scalar, Type, Value};

/// The type of the data that a load or a store moves.
fn data_type(function: &Function, access: Value) -> Option<Type> {
    match function[access].op {
        Op::Load => Some(function[access].ty),
        Op::Store => Some(function[function.operand(access, 1)].ty),
        _ => None,
    }
}

/// A load of `ty`, or a store of `data`, in the same memory as `model`.
fn access_like(out: &mut Appender, model: Value, address: Value, ty: Type, data: Option<Value>, align: u32) -> Value {
    let access = match data {
        Some(data) => out.make(Op::Store, Type::VOID, &[address, data]),
        None => out.make(Op::Load, ty, &[address]),
    };
    let model = out.function[model];
    let node = &mut out.function[access];
    (node.flags, node.immediate, node.align_log2) = (model.flags, model.immediate, align.ilog2() as u8);
    access
}

pub(super) fn is_local(function: &Function, access: Value) -> bool {
    function[function.operand(access, 0)].ty == Type::I32 && !function[access].flags.contains(Flags::SURFACE)
}

fn elements(out: &mut Appender, vector: Value) -> Vec<Value> {
    let ty = out.function[vector].ty;
    let element = |index: u16| {
        let index = out.literal(Type::I32, index.into());
        out.make(Op::Extract, ty.element(), &[vector, index])
    };
    if ty.is_vector() { (0..ty.count).map(element).collect() } else { vec![vector] }
}

fn bitcast(out: &mut Appender, value: Value, scalar: Scalar) -> Value {
    if out.function[value].ty.scalar == scalar { value } else { out.make(Op::Bitcast, scalar.into(), &[value]) }
}
