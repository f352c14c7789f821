//! Makes a thread wait for its writes to local memory before it ends, or they could land in the next work-group's.

use xegen_macros::build;

use super::is_local;
use crate::analysis::Predecessors;
use crate::ir::{Appender, Function, IdMap, Intrinsic, Op, Value};
use crate::tables::{Feature, Mark, Platform};

/// The number of local memory among the units of `LSCFence`.
const LOCAL_UNIT: u64 = 3;

/// The function has one return, last. One that is called fences for itself.
pub(in crate::passes) fn add(function: &mut Function, platform: Platform) {
    // There the finalizer fences.
    if !platform.has(Feature::Lsc) || platform.has(Feature::WaFenceBeforeEnd) {
        return;
    }
    if !function.instructions().any(|value| writes(function, value)) {
        return;
    }
    let Some(last) = function.blocks.ids().next_back() else { return };
    let (predecessors, mut is_seen) = (Predecessors::of(function), IdMap::filled(function.blocks.len(), false));
    let mut waiting = vec![last];
    while let Some(block) = waiting.pop() {
        match function[block].body.iter().rev().find(|&&value| writes(function, value) || fences(function, value)) {
            Some(&value) if writes(function, value) => {
                let (mut body, location) = (Vec::new(), function[last].terminator.location);
                let out = &mut Appender { function, body: &mut body, location };
                build!(out, local_fence::<VOID>());
                return function[last].body.extend(body);
            }
            Some(_) => {}
            None => {
                waiting.extend(predecessors[block].iter().filter(|&&it| !std::mem::replace(&mut is_seen[it], true)))
            }
        }
    }
}

fn writes(function: &Function, value: Value) -> bool {
    use Intrinsic::{HdCuncompressedwrite, LscStore, LscStoreBlock, LscStoreCmask, SimdBlockWrite};
    let op = function[value].op;
    let stores = matches!(
        op,
        Op::Store | Op::Intrinsic(LscStore | LscStoreCmask | LscStoreBlock | SimdBlockWrite | HdCuncompressedwrite)
    );
    (stores || op.is(Mark::Atomic)) && is_local(function, value)
}

fn fences(function: &Function, value: Value) -> bool {
    let operand = |index| function.constant_bits(function.operand(value, index));
    match function[value].op {
        Op::LocalFence => true,
        // Its operand `is_global`.
        Op::Intrinsic(Intrinsic::Memoryfence) => operand(5) == Some(0),
        Op::Intrinsic(Intrinsic::LscFence) => operand(0) == Some(LOCAL_UNIT),
        _ => false,
    }
}
