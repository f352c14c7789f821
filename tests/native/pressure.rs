//! Kernels that fit their registers only if xegen's finalizer sees where their values live.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::simulate::folder_with;
use crate::{said, xegen};

/// Gives the figures of a kernel `k(global uint *out, ...)`, whose 64 results are those of its vISA.
fn figures(source: &str, options: &str, arguments: &str) -> Value {
    let folder = folder_with(source);
    let (folder, options) = (folder.path(), format!("k.cl {options} -w"));
    let results = ["", " --native --finalizer xegen"].map(|kind| {
        let line = format!("run {options}{kind} --global 64 --arg out=zeros:uint:64{arguments} --save out=out.npy");
        assert_eq!(said(folder, &line), (0, String::new()));
        fs::read(folder.join("out.npy")).unwrap()
    });
    assert!(results[0] == results[1]);
    reported(folder, &options)
}

/// The figures of the first kernel of what `xegen compile` is given.
pub fn reported(folder: &Path, arguments: &str) -> Value {
    xegen(folder, &format!("compile {arguments} --finalizer xegen --emit zebin -o k.bin --report k.json"));
    serde_json::from_slice::<Value>(&fs::read(folder.join("k.json")).unwrap()).unwrap()["kernels"][0]["native"].take()
}

pub fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[test]
fn what_lives_across_different_calls_shares_registers() {
    let round = |_| {
        let (made, used) = (
            each(16, |at| format!("uint v{at} = rotate(x, {at}u) * (x + {at});")),
            each(16, |at| format!("x = x * x + v{at};")),
        );
        format!("{{ {made} x = mixed(x); {used} }}")
    };
    let source = format!(
        "__attribute__((noinline)) uint mixed(uint x) {{ while (x % 5 != 0) x = x / 2 + x % 3 * 5 / 11; return x + 3; }}
        kernel void k(global uint *out) {{ uint x = get_global_id(0); {} out[get_global_id(0)] = x; }}",
        each(6, round)
    );
    assert_eq!(figures(&source, "-p dg2 --simd 16", "")["spill_bytes"], 0);
}

/// Each uniform load has a payload of which only the address is written, and on `tgllp` a guard.
#[test]
fn uniform_loads_do_not_live_around_their_loop() {
    let table = each(64, |at| format!("{},", 2 * at * at + 1));
    let loads = each(140, |at| format!("x = x * table[(i * {} + {at}) * n % 64] + x / 8 + {at};", 2 * at + 1));
    let source = format!(
        "constant uint table[64] = {{ {table} }};
        kernel void k(global uint *out, uint n) {{
            uint x = get_global_id(0);
            if (x != 5) for (uint i = 0; i < n; i++) if (x % 3 != 1) {{ {loads} }}
            out[get_global_id(0)] = x; }}"
    );
    assert_eq!(figures(&source, "-p tgllp --simd 16", " --arg n=3")["spill_bytes"], 0);
}

#[test]
fn a_double_constant_is_loaded_once_in_a_block() {
    let count = |steps: usize| {
        let source = format!(
            "kernel void k(global uint *out) {{ double x = get_global_id(0), y = x; {} out[get_global_id(0)] = x + y; }}",
            each(steps, |_| "x = fma(x, 0.3, y); y = fma(y, 0.3, x);".into())
        );
        figures(&source, "-p pvc --simd 16", "")["instructions"].as_u64().unwrap()
    };
    // Two products a step, and room for a few waits.
    assert!(count(20) - count(4) <= 16 * 2 + 8);
}

/// A message takes a register for a uniform address, which lives from before the loop.
#[test]
fn uniform_addresses_share_registers_where_those_are_short() {
    let stores =
        each(140, |at| format!("x = x * x + i; sums[n * n * {} % 4096] = sub_group_broadcast(x, 0);", 2 * at + 1));
    let source = format!(
        "kernel void k(global uint *out, global uint *sums, uint n) {{
            uint x = get_global_id(0);
            sums += 4096 * get_sub_group_id();
            for (uint i = 0; i < n; i++) {{ {stores} }}
            out[get_global_id(0)] = x; }}"
    );
    assert_eq!(figures(&source, "-p pvc --simd 16", " --arg sums=zeros:uint:16384 --arg n=3")["spill_bytes"], 0);
}

/// Its matrices take eight registers each, and leave wide gaps.
#[test]
fn the_scheduler_causes_no_spill() {
    let folder = folder_with(&fs::read_to_string(format!("{}/examples/attention.cl", crate::ROOT)).unwrap());
    for platform in ["pvc", "bmg"] {
        let line = format!("compile k.cl -cl-std=CL3.0 -p {platform} --finalizer xegen --emit zebin -o k.bin");
        assert_eq!(said(folder.path(), &line), (0, String::new()));
    }
}

#[test]
fn a_spilled_value_is_loaded_once_for_uses_that_are_near() {
    let sends = |uses: usize| {
        let source = format!(
            "kernel void k(global uint *out, uint n) {{ uint x = get_global_id(0); {}
                for (uint i = 0; i < n; i++) {{ {} }}
                out[get_global_id(0)] = x; }}",
            each(40, |at| format!("uint v{at} = rotate(x * n, {at}u) * (x + {at});")),
            each(40, |at| each(uses, |_| format!("x = x * x + v{at} ^ i;")))
        );
        let figures = figures(&source, "-p dg2 --simd 32", " --arg n=3");
        assert_ne!(figures["spill_bytes"], 0);
        figures["sends"].as_u64().unwrap()
    };
    let [once, often] = [1, 4].map(sends);
    assert!(often < once + once / 4, "{once} {often}");
}
