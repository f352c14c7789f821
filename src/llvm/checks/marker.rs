//! The calls that stand for checks while LLVM optimizes, and what they become.

use crate::clues::Cell;
use crate::llvm::api::{Builder, Module, Opcode, Val};
use crate::llvm::names::space;

const READ: &str = "xegen.read_cell";
const REPORT: &str = "xegen.report_if";
/// `__report_if(fails, cell, value)`, of `runtime/checks.cl`.
const LIBRARY_REPORT: &str = "_Z11__report_ifimi";
/// Values of LLVM's attribute `memory`.
const NO_MEMORY: u64 = 0;
const INACCESSIBLE_MEMORY: u64 = 0b1100;

/// The dword in a cell. LLVM drops it if nothing uses it.
pub(super) fn read(build: &Builder, cell: Cell) -> Val {
    let call = build.call_named(READ, build.module.int(32), &[build.module.int(64).int(cell.address())]);
    call.callee().add_attribute("memory", NO_MEMORY);
    ["nounwind", "willreturn", "speculatable"].into_iter().for_each(|name| call.callee().add_attribute(name, 0));
    call
}

/// LLVM must take it that the call may not return, so it concludes nothing from the access that follows.
pub(super) fn report_if(build: &Builder, fails: Val, cell: Cell, value: Val) {
    let module = build.module;
    let arguments = [fails, module.int(64).int(cell.address()), build.resize_int(value, module.int(32), true)];
    let callee = build.call_named(REPORT, module.void(), &arguments).callee();
    callee.add_attribute("memory", INACCESSIBLE_MEMORY);
    callee.add_attribute("nounwind", 0);
}

/// Says whether any check is left that can fail. The builtins must then be resolved again.
pub(in crate::llvm) fn lower_markers(module: &Module) -> bool {
    let (calls, mut is_any_left) = (|name| module.function(name).map(Val::calls).unwrap_or_default(), false);
    for call in calls(REPORT) {
        if call.operand(0).as_int() != Some(0) {
            let build = Builder::before(module, call);
            let fails = build.resize_int(call.operand(0), module.int(32), false);
            build.call_named(LIBRARY_REPORT, module.void(), &[fails, call.operand(1), call.operand(2)]);
            is_any_left = true;
        }
        call.erase();
    }
    for call in calls(READ) {
        if call.is_used() {
            let build = Builder::before(module, call);
            let cell = build.cast(Opcode::LLVMIntToPtr, call.operand(0), module.pointer(space::GLOBAL));
            call.replace_uses(build.load(call.ty(), cell, 4));
            is_any_left = true;
        }
        call.erase();
    }
    is_any_left
}
