//! `igc-named-barriers-resolution`: named barriers in hardware, or else in local memory.

use rustc_hash::FxHashMap;

use crate::error::{Error, ErrorKind, Result};
use crate::llvm::api::{Builder, Module, Opcode, Val};
use crate::llvm::igc;
use crate::llvm::names::space;
use crate::llvm::signature::readable;
use crate::tables::{Feature, Intrinsic, Platform};

const SOFTWARE_BARRIERS: u32 = 8;
/// The run-time library defines these under IGC's names.
const SOFTWARE_INIT: &str = "__builtin_spirv_OpNamedBarrierInitialize_i32_p3__namedBarrier_p3i32";
const SOFTWARE_SYNC: &str = "__builtin_spirv_OpMemoryNamedBarrierWrapperOCL_p3__namedBarrier";

const LOCAL_FENCE: u64 = 1;
const GLOBAL_FENCE: u64 = 2;
/// `memory_scope_device` and `memory_scope_all_svm_devices`.
const WIDE_SCOPES: [u64; 2] = [2, 3];

fn declarations(module: &Module, name: &str) -> Vec<Val> {
    let is_named =
        |function: &Val| function.name().contains(name) && readable(function.name()).starts_with(&format!("{name}("));
    module.functions().into_iter().filter(|function| function.is_declaration()).filter(is_named).collect()
}

pub(in crate::llvm) fn uses_named_barriers(module: &Module) -> bool {
    !declarations(module, "named_barrier_init").is_empty()
}

pub(in crate::llvm) fn resolve_named_barriers(module: &Module, platform: Platform) -> Result<()> {
    let (init, sync) = (declarations(module, "named_barrier_init"), declarations(module, "work_group_named_barrier"));
    let calls_of = |callees: &[Val], fits: &dyn Fn(Val) -> bool| -> Vec<Val> {
        let instructions = module.definitions().into_iter().flat_map(Val::instructions);
        instructions
            .filter(|&call| call.called_function().is_some_and(|callee| callees.contains(&callee)) && fits(call))
            .collect()
    };
    let word = module.int(32);
    let inits = calls_of(&init, &|call| call.arguments().map(Val::ty).eq([word]) && call.ty().space().is_some());
    let syncs = calls_of(&sync, &|call| {
        call.argument_count() > 1
            && call.operand(0).ty().space().is_some()
            && call.arguments().skip(1).all(|flag| flag.ty() == word)
    });
    let in_hardware = platform.has(Feature::NamedBarriers);
    // The work-group's own barrier takes the hardware's first.
    let most = if in_hardware {
        platform.named_barrier_counts().last().map_or(0, |count| count - 1)
    } else {
        SOFTWARE_BARRIERS
    };
    let numbers = number(&inits, most, platform)?;
    if in_hardware {
        syncs.into_iter().for_each(|call| sync_in_hardware(module, call, &numbers, platform));
        inits.iter().for_each(|call| init_in_hardware(module, *call, numbers[call]));
        if let Some(&count) = numbers.values().max() {
            igc::set(module, &["NBarrierCnt"], word.int(count.into()).into());
        }
    } else if !inits.is_empty() {
        inits.iter().for_each(|call| init_in_software(module, *call, numbers[call]));
        for call in syncs {
            let name = SOFTWARE_SYNC.to_owned() + &"_i32".repeat(call.argument_count() as usize - 1);
            Builder::before(module, call).call_named(&name, module.void(), &call.arguments().collect::<Vec<_>>());
            call.erase();
        }
        // A thread that spins must not hold back the thread that it is fused with.
        if platform.has(Feature::FusedEu) {
            igc::set_option(module, "DisableEUFusion", true);
        }
    }
    init.into_iter().chain(sync).filter(|function| !function.is_used()).for_each(Val::delete_function);
    Ok(())
}

/// Numbers the barriers from 1: first those of functions, which any kernel may call, then each kernel's own.
fn number(inits: &[Val], most: u32, platform: Platform) -> Result<FxHashMap<Val, u32>> {
    let (own, shared): (Vec<Val>, Vec<Val>) = inits.iter().partition(|call| call.block().function().is_kernel());
    let by_kernel = own.chunk_by(|a, b| a.block().function() == b.block().function());
    let numbered: Vec<(Val, u32)> = (shared.iter().copied().zip(1..))
        .chain(by_kernel.flat_map(|calls| calls.iter().copied().zip(shared.len() as u32 + 1..)))
        .collect();
    match numbered.iter().find(|(_, number)| *number > most) {
        Some((call, _)) => {
            let message = format!(
                "too many named barriers in `{}`: {platform} has at most {most}",
                call.block().function().name()
            );
            Err(Error::new(ErrorKind::Unsupported, message).at(call.place()))
        }
        None => Ok(numbered.into_iter().collect()),
    }
}

/// The handle holds the barrier's id in its low byte and its count in the next.
fn init_in_hardware(module: &Module, call: Val, id: u32) {
    if call.is_used() {
        let build = Builder::before(module, call);
        let handle =
            build.binary(Opcode::LLVMOr, build.binary(Opcode::LLVMShl, call.operand(0), build.i32(8)), build.i32(id));
        call.replace_uses(build.cast(Opcode::LLVMIntToPtr, handle, call.ty()));
    }
    call.erase();
}

/// The value of a handle, looking through a variable that is written once.
fn origin(handle: Val) -> Val {
    let variable = Some(handle).filter(|load| load.opcode() == Some(Opcode::LLVMLoad)).map(|load| load.operand(0));
    let Some(variable) = variable.filter(|variable| variable.opcode() == Some(Opcode::LLVMAlloca)) else {
        return handle;
    };
    match variable.users().filter(|user| user.opcode() != Some(Opcode::LLVMLoad)).collect::<Vec<_>>()[..] {
        [store] if store.opcode() == Some(Opcode::LLVMStore) && store.operand(1) == variable => store.operand(0),
        _ => handle,
    }
}

fn sync_in_hardware(module: &Module, call: Val, numbers: &FxHashMap<Val, u32>, platform: Platform) {
    let (build, init) = (Builder::before(module, call), origin(call.operand(0)));
    let (id, count) = match numbers.get(&init).filter(|_| init.operand(0).is_constant()) {
        Some(&id) => (build.i32(id), init.operand(0)),
        None => {
            let handle = build.cast(Opcode::LLVMPtrToInt, call.operand(0), module.int(32));
            (handle, build.binary(Opcode::LLVMLShr, handle, build.i32(8)))
        }
    };
    let [id, count] = [id, count].map(|number| build.resize_int(number, module.int(8), false));
    let flags = call.operand(1).as_int().unwrap_or(LOCAL_FENCE | GLOBAL_FENCE);
    let scope = call.arguments().nth(2);
    let is_wide = scope.is_some_and(|scope| scope.as_int().is_none_or(|scope| WIDE_SCOPES.contains(&scope)));
    for flag in [LOCAL_FENCE, GLOBAL_FENCE].into_iter().filter(|flag| flags & flag != 0) {
        let flushes = is_wide && flag == GLOBAL_FENCE;
        igc::call_fence(&build, flag == GLOBAL_FENCE, flushes, flushes && !platform.has(Feature::WriteThroughL1));
    }
    let produces_and_consumes = module.int(16).zero();
    igc::call_intrinsic(
        &build,
        Intrinsic::ThreadgroupnamedbarriersSignal,
        module.void(),
        &[id, produces_and_consumes, count, count],
    );
    igc::call_intrinsic(&build, Intrinsic::ThreadgroupnamedbarriersWait, module.void(), &[id]);
    call.erase();
}

fn init_in_software(module: &Module, call: Val, number: u32) {
    let (build, barrier) = (Builder::before(module, call), module.int(32).array(3));
    let array = module.variable("NamedBarrierArray", barrier.array(SOFTWARE_BARRIERS.into()), space::LOCAL, 4);
    let id = module.variable("NamedBarrierID", module.int(32), space::LOCAL, 4);
    let own = build.offset(barrier, array, build.i32(number - 1));
    call.replace_uses(build.call_named(SOFTWARE_INIT, call.ty(), &[call.operand(0), own, id]));
    call.erase();
}
