//! Readies the source's variables for a debugger.

use crate::llvm::api::{Builder, Module, Opcode, Shape, Ty, Val};
use crate::llvm::inline::synchronizing_functions;

/// LLVM must take it that this does anything with its operand.
const HOLD: &str = "xegen.hold_variable";

/// Clang says of each variable that it lies in private memory, and LLVM loses one that it splits for that.
pub(in crate::llvm) fn simplify_declarations(module: &Module) {
    for instruction in module.definitions().into_iter().flat_map(Val::instructions) {
        for record in module.records(instruction).filter(|it| it.is_declaration()).collect::<Vec<_>>() {
            let is_private = record.expression() == ["DW_OP_constu", "0", "DW_OP_swap", "DW_OP_xderef"];
            if let Some(address) = record.value(0).filter(|_| is_private && record.site().is_some()) {
                module.redeclare(record, address, instruction);
            }
        }
    }
}

/// Keeps variables in memory until [`release_variables`]. The backend must see through those of a function that
/// synchronizes, to find its locks and its named barriers.
pub(in crate::llvm) fn hold_variables(module: &Module) {
    let synchronizing = synchronizing_functions(module);
    for function in module.definitions().into_iter().filter(|it| !synchronizing.contains(it)) {
        for instruction in function.instructions().collect::<Vec<_>>() {
            let declared = module.records(instruction).filter(|it| it.is_declaration()).filter_map(|it| it.value(0));
            for variable in declared.filter(|&it| can_stay(it)).collect::<Vec<_>>() {
                Builder::before(module, instruction).call_named(HOLD, module.void(), &[variable]);
            }
        }
    }
}

pub(in crate::llvm) fn release_variables(module: &Module) {
    module.function(HOLD).map(Val::calls).unwrap_or_default().into_iter().for_each(Val::erase);
}

/// An image, a sampler or a pointer from a builtin may stand for something that no memory can hold.
fn can_stay(variable: Val) -> bool {
    let gets_handle = |user: Val| {
        let stored = (user.opcode() == Some(Opcode::LLVMStore)).then(|| user.operand(0));
        let pointer = stored.filter(|it| it.ty().space().is_some());
        pointer.and_then(Val::called_function).is_some_and(Val::is_declaration)
    };
    variable.opcode() == Some(Opcode::LLVMAlloca)
        && variable.ty().space() == Some(0)
        && !has_handle(variable.allocated_type())
        && !variable.users().any(gets_handle)
}

fn has_handle(ty: Ty) -> bool {
    match ty.shape() {
        Shape::Struct => (0..ty.field_count()).any(|index| has_handle(ty.field(index))),
        Shape::Array(element, _) => has_handle(element),
        shape => shape == Shape::Handle,
    }
}
