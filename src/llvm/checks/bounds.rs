//! Checks each access to a variable against its size, and each subscript against its dimension.

use super::marker;
use super::origins::Origins;
use super::variables::Variables;
use crate::clues::{Bound, Cell, Checks, Extent, MOST_CELLS};
use crate::llvm::api::{Builder, IntTest, Module, Opcode, Shape, Ty, Val};

/// The functions must be inlined, and their pointers be values.
pub(in crate::llvm) fn check_bounds(module: &Module, variables: &Variables, checks: &mut Checks) {
    let (variables, long) = (variables.all(module), module.int(64));
    let mut origins = Origins::of(module, variables.keys().copied());
    let instructions: Vec<_> = module.definitions().into_iter().flat_map(Val::instructions).collect();
    for (access, (pointer, bytes)) in instructions.iter().flat_map(|&it| reaches(module, it).map(move |to| (it, to))) {
        let Some(variable) = origins.variable(pointer) else { continue };
        let (build, (name, extent)) = (Builder::before(module, access), &variables[&variable]);
        let mut report_if = |fails: Val, value, bound| {
            if fails.as_int() != Some(0) && checks.bounds.len() < MOST_CELLS {
                marker::report_if(&build, fails, Cell::Overrun(checks.bounds.len()), value);
                checks.bounds.push(bound);
            }
        };
        let (subscripts, start) = subscripts(pointer);
        for &(index, length, _) in subscripts.iter().rev() {
            let index = build.resize_int(index, long, true);
            let fails = build.compare(IntTest::LLVMIntUGE, index, long.int(length));
            report_if(fails, index, Bound::Index { name: name.clone(), length });
        }
        let stride = |&(_, _, element): &(Val, u64, Ty)| module.layout().stride(element);
        let is_whole = |it| matches!(*extent, Extent::Bytes(size) if stride(it).saturating_mul(it.1) <= size);
        if start == variable
            && subscripts.first().is_some_and(|it| bytes <= stride(it))
            && subscripts.last().is_some_and(is_whole)
        {
            continue;
        }
        let size = match *extent {
            Extent::Bytes(size) => long.int(size),
            Extent::OfArgument(index) => build.resize_int(marker::read(&build, Cell::LocalBytes(index)), long, false),
        };
        let (offset, last) = (origins.offset(pointer, access), build.binary(Opcode::LLVMSub, size, long.int(bytes)));
        let is_before = build.compare(IntTest::LLVMIntSLT, offset, long.zero());
        let fails = build.binary(Opcode::LLVMOr, is_before, build.compare(IntTest::LLVMIntSGT, offset, last));
        report_if(fails, offset, Bound::Offset { name: name.clone(), bytes, extent: *extent });
    }
}

/// Each pointer that an instruction accesses, with the bytes there.
fn reaches(module: &Module, instruction: Val) -> impl Iterator<Item = (Val, u64)> {
    let bytes = |ty: Ty| match ty.shape() {
        Shape::Vector(_, lanes) if ty.element_bits() > 0 => u64::from(ty.element_bits() * lanes).div_ceil(8),
        _ => module.layout().stride(ty),
    };
    let callee = instruction.called_function().filter(|it| it.is_declaration()).map_or("", Val::name);
    let (operands, bytes) = match instruction.opcode() {
        Some(Opcode::LLVMLoad) => (0..1, bytes(instruction.ty())),
        Some(Opcode::LLVMStore) => (1..2, bytes(instruction.operand(0).ty())),
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => (0..1, bytes(instruction.operand(1).ty())),
        _ if ["llvm.memcpy", "llvm.memmove", "llvm.memset"].iter().any(|it| callee.starts_with(it)) => {
            (0..2, instruction.operand(2).as_int().unwrap_or(0))
        }
        _ if callee.contains("atomic") && instruction.argument_count() > 0 => (0..1, bytes(instruction.ty())),
        _ => (0..0, 0),
    };
    operands.filter(move |_| bytes > 0).map(move |index| (instruction.operand(index), bytes))
}

/// The subscripts that end in a pointer, from the last: each with its dimension and its element. And what they start from.
fn subscripts(mut pointer: Val) -> (Vec<(Val, u64, Ty)>, Val) {
    let mut all: Vec<(Val, u64, Ty)> = Vec::new();
    while pointer.opcode() == Some(Opcode::LLVMGetElementPtr)
        && let [start, first, index] = pointer.operands().collect::<Vec<_>>()[..]
        && let (Some(0), Shape::Array(element, length @ 1..)) = (first.as_int(), pointer.indexed_type().shape())
        && all.last().is_none_or(|&(_, length, inner)| inner.array(length) == element)
    {
        all.push((index, length, element));
        pointer = start;
    }
    (all, pointer)
}
