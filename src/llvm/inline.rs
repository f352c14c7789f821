//! Decides which functions are inlined.

use rustc_hash::{FxHashMap, FxHashSet};

use super::api::{Linkage, Module, Opcode, Shape, Val};
use super::igc;
use super::names::{KERNEL_BODY, SAMPLER_INITIALIZER, space};
use crate::tables::{Mark, Op, Supplier};

/// A function of more instructions than this, its own callees included, is not copied into several callers. This
/// bounds the growth of a program whose every level calls the next one twice.
const LARGEST_COPIED: u64 = 20_000;

pub(super) fn is_address_taken(function: Val) -> bool {
    function
        .users()
        .any(|user| user.called_function() != Some(function) || user.arguments().any(|argument| argument == function))
}

/// Whether a function is the other one, or may lead to a call of it.
pub(super) fn reaches(caller: Val, callee: Val) -> bool {
    let (mut pending, mut seen) = (vec![callee], FxHashSet::default());
    while let Some(function) = pending.pop() {
        if function == caller || is_address_taken(function) {
            return true;
        }
        pending.extend(
            function.calls().into_iter().map(|call| call.block().function()).filter(|&outer| seen.insert(outer)),
        );
    }
    false
}

/// Images, samplers and the inputs and outputs of pixels are bound to a kernel, so code that names one must end up there.
fn uses_resources(function: Val, known: &FxHashSet<Val>) -> bool {
    let binds = |callee: Val| {
        known.contains(&callee)
            || callee.name() == SAMPLER_INITIALIZER
            || callee.name().starts_with("llvm.xegen.handle")
            || igc::intrinsic_of(callee).is_some_and(|it| {
                let is_input = it.implicit_argument().is_some_and(|(kind, _)| kind.supplier() == Supplier::Pixel);
                is_input || Op::Intrinsic(it).is(Mark::Pixel)
            })
    };
    function.parameters().any(|parameter| parameter.ty().shape() == Shape::Handle)
        || function.instructions().filter_map(Val::called_function).any(binds)
}

/// Marks the program's own functions `noinline`, before the builtins join them. One that synchronizes is left out,
/// since both ends of a critical section must be in one function.
pub(super) fn keep_calls(module: &Module) {
    let synchronizing = synchronizing_functions(module);
    for function in module.definitions().into_iter().filter(|it| !synchronizing.contains(it)) {
        if !function.is_kernel() && !function.has_attribute("alwaysinline") {
            function.add_attribute("noinline", 0);
        }
    }
}

/// Those that may take or release a lock, or name a barrier.
pub(super) fn synchronizing_functions(module: &Module) -> FxHashSet<Val> {
    let mut synchronizing = FxHashSet::default();
    for (function, _) in callees_first(module) {
        let is_builtin = |callee: Val| {
            callee.is_declaration() && ["atom", "named_barrier"].iter().any(|word| callee.name().contains(word))
        };
        let synchronizes = |instruction: Val| match instruction.opcode() {
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => true,
            Some(Opcode::LLVMStore) => instruction.is_atomic() || instruction.is_volatile(),
            _ => instruction.called_function().is_some_and(|it| is_builtin(it) || synchronizing.contains(&it)),
        };
        if function.instructions().any(synchronizes) {
            synchronizing.insert(function);
        }
    }
    synchronizing
}

/// Marks every function for inlining that is not recursive, too large, or marked `noinline`.
pub(super) fn mark(module: &Module) {
    let (mut sizes, mut with_resources) = (FxHashMap::default(), FxHashSet::default());
    for (function, is_recursive) in callees_first(module) {
        function.use_spir_convention();
        ["optnone", "alwaysinline", "target-features", "target-cpu"]
            .into_iter()
            .for_each(|name| function.remove_attribute(name));
        if function.is_kernel() {
            function.set_linkage(Linkage::LLVMExternalLinkage);
            continue;
        }
        function.set_linkage(Linkage::LLVMInternalLinkage);
        let cost = |instruction: Val| {
            instruction.called_function().and_then(|callee| sizes.get(&callee)).copied().unwrap_or(1)
        };
        let size = function.instructions().map(cost).fold(0, u64::saturating_add);
        let is_declined = function.has_attribute("noinline") && !function.name().starts_with(KERNEL_BODY)
            || size > LARGEST_COPIED && function.users().nth(1).is_some();
        if uses_resources(function, &with_resources) {
            with_resources.insert(function);
        }
        if is_recursive || is_declined && !with_resources.contains(&function) {
            function.add_attribute("noinline", 0);
        } else {
            function.remove_attribute("noinline");
            function.add_attribute("alwaysinline", 0);
            function.calls().into_iter().for_each(|call| call.remove_call_attribute("noinline"));
            sizes.insert(function, size);
        }
    }
    for variable in module
        .variables()
        .into_iter()
        .filter(|variable| !variable.is_declaration() && !variable.name().starts_with("llvm."))
    {
        let is_kept = is_exported(variable);
        variable.set_linkage(if is_kept { Linkage::LLVMExternalLinkage } else { Linkage::LLVMInternalLinkage });
    }
}

/// Every definition after those that it calls. Each cycle of calls has a function that is flagged as recursive.
pub(super) fn callees_first(module: &Module) -> Vec<(Val, bool)> {
    #[derive(PartialEq)]
    enum State {
        Open,
        Recursive,
        Done,
    }
    let callees = |function: Val| {
        function.instructions().filter_map(Val::called_function).filter(|callee| !callee.is_declaration())
    };
    let (mut states, mut order) = (FxHashMap::default(), Vec::new());
    for root in module.definitions() {
        if states.contains_key(&root) {
            continue;
        }
        states.insert(root, State::Open);
        let mut stack = vec![(root, callees(root))];
        while let Some((function, left)) = stack.last_mut() {
            match left.next().map(|callee| (callee, states.get(&callee))) {
                Some((callee, None)) => {
                    states.insert(callee, State::Open);
                    stack.push((callee, callees(callee)));
                }
                Some((callee, Some(State::Open))) => drop(states.insert(callee, State::Recursive)),
                Some(_) => {}
                None => {
                    order.push((*function, states.insert(*function, State::Done) == Some(State::Recursive)));
                    stack.pop();
                }
            }
        }
    }
    order
}

pub(super) fn is_exported(variable: Val) -> bool {
    variable.ty().space() == Some(space::GLOBAL)
        && !variable.is_declaration()
        && !variable.name().starts_with("llvm.")
        && !matches!(variable.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
}
