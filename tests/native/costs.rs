//! What `--counts` and `explain` say of each line, and the cycles that the layout of code and arguments saves.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::pressure::each;
use crate::simulate::folder_with;
use crate::{ROOT, said, xegen};

const SOURCE: &str = "kernel void k(global float4 *in, global float *out) {
    local float shared[64];
    float4 v = in[get_global_id(0)];
    shared[get_local_id(0)] = v.x * v.y + v.z * v.w;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = native_sin(shared[63 - get_local_id(0)]);
}";
const LAUNCH: &str = "-p bmg --global 128 --local 64 --arg in=zeros:float4:128 --arg out=zeros:float:128";

fn counted(folder: &Path, launch: &str) -> Value {
    let (status, messages) = said(folder, &format!("run ./k.cl --counts counts.json {launch}"));
    assert_eq!(status, 0, "{messages}");
    serde_json::from_slice(&fs::read(folder.join("counts.json")).unwrap()).unwrap()
}

/// Over the entries that `picks` by their line and their kind.
fn sum(counts: &Value, key: &str, picks: impl Fn(u64, &str) -> bool) -> u64 {
    let lines = counts["lines"].as_array().unwrap().iter();
    let picked = lines.filter(|it| picks(it["line"].as_u64().unwrap(), it["kind"].as_str().unwrap()));
    picked.map(|it| it[key].as_u64().unwrap()).sum()
}

/// The cells of the row of `explain`'s table that ends with some text.
fn cells<'a>(text: &'a str, end: &str) -> Vec<&'a str> {
    let row = text.lines().find(|line| line.contains(end) && line.starts_with("   ") && !line.contains(" bytes  "));
    row.unwrap_or_else(|| panic!("no `{end}` in {text}")).split_whitespace().collect()
}

#[test]
fn each_line_has_its_bytes_and_the_cycles_that_it_keeps_others_waiting() {
    let folder = folder_with(SOURCE);
    for level in ["", " --native"] {
        let counts = counted(folder.path(), &format!("{LAUNCH}{level}"));
        for (line, kind, bytes) in
            [(3, "global_load", 16), (4, "local_store", 4), (6, "local_load", 4), (6, "global_store", 4)]
        {
            assert_eq!(sum(&counts, "bytes", |at, own| (at, own) == (line, kind)), 128 * bytes, "{kind}{level}");
        }
        assert!(sum(&counts, "instructions", |at, kind| (at, kind) == (5, "barrier")) > 0);
        assert_eq!(sum(&counts, "instructions", |_, _| true), counts["instructions"]);
        assert_eq!(sum(&counts, "cycles", |_, _| true), counts["cycles"].as_u64().unwrap_or(0));
    }
    let counts = counted(folder.path(), &format!("{LAUNCH} --native"));
    let loading = sum(&counts, "cycles", |at, kind| (at, kind) == (3, "global_load"));
    assert!(loading > 150 * counts["threads"].as_u64().unwrap(), "{counts}");
    assert_eq!(sum(&counts, "instructions", |at, kind| (at, kind) == (6, "math")), counts["threads"]);

    let text = xegen(folder.path(), "explain k.cl -p bmg --counts counts.json").1;
    assert_eq!(cells(&text, "global_load")[1..3], ["2048", &loading.to_string()]);
    assert!(cells(&text, "k.cl:3  float4").contains(&"2048"), "{text}");
    assert!(text.contains("math.sin") && text.contains("no spills"), "{text}");
    assert!(!text.contains("extract(") && xegen(folder.path(), "explain k.cl -p bmg --all").1.contains("extract("));
}

#[test]
fn counts_of_something_else_are_refused() {
    let folder = folder_with(SOURCE);
    counted(folder.path(), &format!("{LAUNCH} --simd 16"));
    fs::write(folder.path().join("other.cl"), "kernel void other() {}").unwrap();
    for (line, words) in [
        ("k.cl --counts counts.json", "are of SIMD16, and it is now SIMD32"),
        ("other.cl --counts counts.json", "has no launch of a kernel of other.cl"),
        ("k.cl --counts other.cl", "other.cl is not as `--counts` writes it"),
    ] {
        let (status, message) = xegen(folder.path(), &format!("explain -p bmg {line}"));
        assert!(status == 1 && message.contains(words), "{message}");
    }
}

#[test]
fn a_spill_shows_in_the_counts_of_visa_and_at_its_line() {
    let source = format!(
        "kernel void k(global float *p, int n) {{ p += get_global_id(0); {}
            for (int y = 0; y < n; y++) {{ {} }}
            {} }}",
        each(150, |at| format!("float v{at} = p[16 * {at}];")),
        each(150, |at| format!("v{at} = v{at} * v{} + 1;", (at + 7) % 150)),
        each(150, |at| format!("p[16 * {at}] = v{at};"))
    );
    let (folder, launch) = (folder_with(&source), "-p bmg --global 16 --arg p=zeros:float:4096 --arg n=4");
    let spilled = counted(folder.path(), launch)["spill_bytes"].as_u64().unwrap();
    let native = counted(folder.path(), &format!("{launch} --native"));
    assert!(spilled > 0 && native["spill_bytes"] == spilled);
    let text = xegen(folder.path(), "explain k.cl -p bmg").1;
    assert!(text.contains(&format!("it spills {spilled} bytes")), "{text}");
    let [spills, fills] = [1, 2].map(|column| cells(&text, "k.cl:2  for")[column].parse::<u64>().unwrap());
    assert_eq!(sum(&native, "instructions", |at, kind| (at, kind) == (2, "spill")), 4 * (spills + fills));
}

#[test]
fn the_first_load_does_not_wait_for_arguments_that_only_later_code_needs() {
    let source = "kernel void k(long a, long b, long c, long d, global long *p) {
        p += get_global_id(0); *p = (*p + a ^ b) - c ^ d; }";
    let launch = "-p bmg --native --global 32 --arg a=1 --arg b=2 --arg c=3 --arg d=4 --arg p=zeros:long:32";
    let counts = counted(folder_with(source).path(), launch);
    // Two loads in a row take this long.
    assert!(counts["cycles"].as_u64().unwrap() < 400, "{counts}");
}

#[test]
fn the_loop_of_a_matrix_product_writes_only_the_coordinates_that_change() {
    let listing = xegen(Path::new(ROOT), "compile examples/gemm.cl -p bmg -cl-std=CL3.0 --emit asm").1;
    let body = listing.split("\nL").find(|block| block.contains("dpas")).unwrap();
    assert_eq!(body.matches(" mov ").count(), 3, "{body}");
}
