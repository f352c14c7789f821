//! The fences that IGC's `emitMemoryFence`, `emitTypedMemoryFence` and `emitSystemMemoryFence` send.

use itertools::Itertools;
use xegen::internals::tables::{FenceAction, FenceScope, FenceUnit};

use crate::launch::Launch;

/// Each message's opcode, and then its fields in the order of their names, but for flags that are off.
#[track_caller]
fn sent(platform: &str, call: &str) -> String {
    let kernel = Launch::of(&format!(
        "G void __genisa_typedmemoryfence(bool), __genisa_globalSync(void), __genisa_systemmemoryfence(bool);
        kernel void k(global int *unused) {{ __genisa_{call}; }}"
    ));
    let describe = |message: &xegen::internals::sim::Message| match message.opcode {
        "lsc_fence" => format!("{:?}", ["unit", "action", "scope"].map(|name| message.fields[name])),
        opcode => [opcode].into_iter().chain(message.fields.iter().filter(|it| *it.1 != 0).map(|it| *it.0)).join("."),
    };
    kernel.trace(platform).iter().map(describe).join(" ")
}

fn lsc(unit: FenceUnit, action: FenceAction, scope: FenceScope) -> String {
    format!("{:?}", [unit as i64, action as i64, scope as i64])
}

#[test]
fn images_are_fenced_and_the_sampler_flushed() {
    let evict = lsc(FenceUnit::Tgm, FenceAction::Evict, FenceScope::Tile);
    for (platform, flag, fence) in [
        ("dg2", false, &*evict),
        ("tgllp", false, "fence_global.commit"),
        ("tgllp", true, "fence_global.commit.l1_cache"),
        ("skl", true, "fence_global.commit.read_write_cache"),
    ] {
        assert_eq!(
            sent(platform, &format!("typedmemoryfence({flag})")),
            format!("{fence} sampler_cache_flush"),
            "{platform}"
        );
    }
    for (flag, action) in [(false, FenceAction::None), (true, FenceAction::Invalidate)] {
        assert_eq!(sent("pvc", &format!("typedmemoryfence({flag})")), lsc(FenceUnit::Tgm, action, FenceScope::Gpu));
    }
}

#[test]
fn global_memory_is_fenced_for_the_device() {
    assert_eq!(sent("dg2", "globalSync()"), lsc(FenceUnit::Ugm, FenceAction::None, FenceScope::Tile));
    assert_eq!(sent("pvc", "globalSync()"), lsc(FenceUnit::Ugm, FenceAction::None, FenceScope::Gpu));
    assert_eq!(sent("tgllp", "globalSync()"), "fence_global.commit");
}
