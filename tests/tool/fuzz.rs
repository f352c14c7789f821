//! Damaged input is compiled or refused, and never ends in a panic or a crash.

use std::fs;
use std::path::Path;

use fastrand::Rng;

use crate::damage::{damaged, generator, rounds};
use crate::{ROOT, XEGEN, command, folder_with, outcome, run};

/// Has the kinds of things that a reader must know: types, constants, control flow, calls, images and builtins.
const SOURCE: &str = r#"
typedef struct { short a; float4 b[2]; } Pair;
constant int table[3] = {1, 2, 3};
int step(int x, private Pair *p) { switch (x) { case 1: return p->a; case 7: return -x; } return table[x % 3]; }
kernel void k(global float4 *out, local int *shared, Pair pair, read_only image2d_t image, sampler_t how) {
    int i = get_global_id(0);
    for (int n = 0; n < i; n++) shared[n] = step(n, &pair) << 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(shared, i);
    out[i] = i > 3 ? fmax(pair.b[1].wzyx, (float)shared[1]) : read_imagef(image, how, (int2)(i, 1));
}"#;

const HEADER: &str = "[config]
require_device_extensions: cl_none_such
program_source_file: none.cl
kernel_name: k
device_regex: .*(Intel|x{2})
clc_version_min: 12
build_options: -DA=\"1 2\"
[test]
dimensions: 2
global_size: 2 4 0
local_size: NULL
arg_in: 0 buffer short3[2] repeat 1 \\
 -2 0x7f 010
arg_in: 1 half2 0x1.8p-3 -inf
arg_in: 2 sampler normalized_coords 1 addressing_mode REPEAT filter_mode LINEAR
arg_in: 3 image uchar4 random image_type 2d image_width 2 image_height 1 image_channel_order RGBA \
image_channel_data_type UNORM_INT8
arg_out: 4 buffer double[2] 1e-310 nan tolerance 2 ulp
arg_out: 5 buffer ulong[1] 18446744073709551615 tolerance 1
";

/// Keeps the input that a failure needs, and says where.
fn keep(name: &str, bytes: &[u8]) -> String {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&path, bytes).unwrap();
    path.display().to_string()
}

/// Gives a command many damaged files at once. Returns what it printed for the first batch.
fn in_batches(line: &str, extension: &str, seed: &str, batches: u64) -> String {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), generator());
    let names: Vec<_> = (0..250).map(|index| format!("{index}.{extension}")).collect();
    let printed = (0..rounds(batches)).map(|_| {
        names.iter().for_each(|name| fs::write(folder.path().join(name), damaged(seed, &mut rng)).unwrap());
        let attempt = |names: &[String]| outcome(command(folder.path(), XEGEN, line).args(names));
        let all = attempt(&names);
        if !matches!(all.status, 0 | 1) {
            let culprit = names.chunks(1).find(|name| !matches!(attempt(name).status, 0 | 1)).unwrap();
            panic!("{}: {}", keep(&culprit[0], &fs::read(folder.path().join(&culprit[0])).unwrap()), all.messages);
        }
        all.out
    });
    printed.reduce(|first, _| first).unwrap()
}

#[test]
fn visa() {
    let folder = folder_with(&[("k.cl", SOURCE)]);
    for (source, platform) in [("k.cl".to_owned(), "tgllp"), (format!("{ROOT}/examples/gemm.cl"), "bmg")] {
        let text = run(folder.path(), XEGEN, &format!("compile '{source}' -g -p {platform}"));
        assert!(in_batches(&format!("verify -p {platform}"), "visaasm", &text, 1).lines().count() > 50);
    }
}

#[test]
fn test_headers() {
    let printed = in_batches("test -p bmg", "program_test", HEADER, 4);
    assert!(printed.contains("needs cl_none_such") && printed.contains("FAIL"), "{printed}");
}

/// Runs one process for each input, since a crash in LLVM ends it.
fn compile_each(extension: &str, quick: u64, mut input: impl FnMut(&mut Rng) -> Vec<u8>) {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), generator());
    let (mut refused, mut faults) = (0, Vec::new());
    for round in 0..rounds(quick) {
        let bytes = input(&mut rng);
        fs::write(folder.path().join(format!("k.{extension}")), &bytes).unwrap();
        let result = outcome(&mut command(
            folder.path(),
            "timeout",
            &format!("120 '{XEGEN}' compile k.{extension} -p bmg -j 1"),
        ));
        refused += u32::from(result.status == 1);
        if !matches!(result.status, 0 | 1) || result.messages.contains("xegen made invalid") {
            faults.push(format!("{}: {}", keep(&format!("{round}.{extension}"), &bytes), result.messages));
        }
    }
    assert!(faults.is_empty() && refused > 0, "{refused} were refused\n{}", faults.join("\n"));
}

fn translated(clang: &str) -> Vec<u8> {
    let folder = folder_with(&[("k.cl", SOURCE)]);
    run(folder.path(), "clang-22", &format!("-c k.cl -o out {clang}"));
    fs::read(folder.path().join("out")).unwrap()
}

#[test]
fn spirv() {
    let whole = translated("-target spirv64 -O1");
    let words: Vec<u32> = whole.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let starts: Vec<_> = std::iter::successors(Some(5), |&at| Some(at + (words.get(at)? >> 16) as usize)).collect();
    compile_each("spv", 40, |rng| {
        let (mut damaged, mut instruction) = (words.clone(), || starts[rng.usize(..starts.len() - 1)]);
        let (start, other) = (instruction(), instruction());
        let (at, like) = (start + rng.usize(..(words[start] >> 16) as usize), rng.usize(..words.len()));
        match rng.u8(..6) {
            0 => damaged[start] = words[start] & !0xffff | words[other] & 0xffff,
            1 => drop(damaged.drain(start..start + (words[start] >> 16) as usize)),
            2 => damaged[at] = [0, 1, 3, 64, 1 << 16, 1 << 31, u32::MAX][rng.usize(..7)],
            3 => damaged[at] = words[like],
            // The header's fourth word is the bound on ids.
            _ => damaged[at] = rng.u32(..words[3]),
        }
        damaged.into_iter().flat_map(u32::to_le_bytes).collect()
    });
}

#[test]
fn bitcode() {
    let whole = translated("-target spir64 -emit-llvm -O1");
    compile_each("bc", 20, |rng| {
        let mut damaged = whole.clone();
        damaged[rng.usize(..whole.len())] ^= 1 << rng.u8(..8);
        damaged
    });
}

#[test]
fn llvm_text() {
    let whole = String::from_utf8(translated("-target spir64 -emit-llvm -O1 -S")).unwrap();
    compile_each("ll", 20, |rng| damaged(&whole, rng).into_bytes());
}
