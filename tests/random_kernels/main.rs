//! Random kernels give the same results on the simulator as on the CPU.
//!
//! `XEGEN_RANDOM_KERNELS` sets how many run, and `XEGEN_RANDOM_SEED` the first seed. Each batch takes the next pair of
//! a platform and a SIMD width. A kernel that fails is left under `target/tmp` as a test of its own.

#[path = "../rules/cpu.rs"]
mod cpu;
mod expression;
mod generate;
#[path = "../intrinsic_values/levels.rs"]
mod levels;

use std::fmt::Write;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use generate::{INPUT_WORDS, OUTPUT_WORDS};

/// Each work-group ends in a partly filled thread at every SIMD width.
const GROUP_SIZE: usize = 37;
const WORK_ITEMS: usize = 2 * GROUP_SIZE;
const LARGEST_BATCH: u64 = 50;

fn xegen() -> Command {
    Command::new(env!("CARGO_BIN_EXE_xegen"))
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

fn targets() -> Vec<(String, u64)> {
    let platforms = xegen().args(["platforms", "--json"]).output().unwrap().stdout;
    let platforms: Vec<serde_json::Value> = serde_json::from_slice(&platforms).unwrap();
    let widths = |platform: serde_json::Value| {
        let name = platform["name"].as_str().unwrap().to_owned();
        platform["simd"].as_array().unwrap().clone().into_iter().map(move |simd| (name.clone(), simd.as_u64().unwrap()))
    };
    let wanted = std::env::var("XEGEN_RANDOM_ONLY").unwrap_or_default();
    let has_level =
        |(platform, _): &(String, u64)| levels::levels(platform).iter().any(|it| it.join(" ").contains(&wanted));
    let named = std::env::var("XEGEN_RANDOM_PLATFORMS").ok();
    let is_named =
        |(platform, _): &(String, u64)| named.as_ref().is_none_or(|it| it.split(' ').any(|name| name == platform));
    platforms.into_iter().flat_map(widths).filter(is_named).filter(has_level).collect()
}

struct Case {
    seed: u64,
    function: String,
    input: Vec<u64>,
    expected: Vec<u64>,
}

fn input(seed: u64) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut half = || match random.u8(..8) {
        0 => random.choice([0, 1, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 0x8000_7fff]).unwrap(),
        _ => u64::from(random.u32(..)),
    };
    (0..INPUT_WORDS).map(|_| half() << 32 | half()).collect()
}

/// Generates the kernels, and runs them unoptimized on the CPU.
fn cases(seeds: Range<u64>) -> Vec<Case> {
    let functions: Vec<_> = seeds.clone().map(generate::function).collect();
    let library = cpu::load(&functions.concat());
    let case = |(seed, function)| {
        let (input, mut expected) = (input(seed), vec![0; WORK_ITEMS * OUTPUT_WORDS]);
        for (id, out) in (0..).zip(expected.chunks_mut(OUTPUT_WORDS)) {
            // SAFETY: the generator gives the function this signature, and keeps its accesses within both arrays.
            unsafe {
                let body = library.get::<unsafe extern "C" fn(*const u64, *mut u64, u32)>(format!("body{seed}"));
                body.unwrap()(input.as_ptr(), out.as_mut_ptr(), id);
            }
        }
        Case { seed, function, input, expected }
    };
    seeds.zip(functions).map(case).collect()
}

/// Writes `NAME.ll` and `NAME.program_test`.
fn write_test(cases: &[Case], folder: &Path, name: &str) {
    let mut module =
        "target triple = \"spir64-unknown-unknown\"\ndeclare spir_func i64 @_Z13get_global_idj(i32)\n".to_owned();
    let mut test = format!(
        "[config]\nprogram_binary_file: {name}.ll\nglobal_size: {WORK_ITEMS} 0 0\nlocal_size: {GROUP_SIZE} 0 0\n"
    );
    let buffer = |words: &[u64]| {
        words.iter().fold(format!("buffer ulong[{}]", words.len()), |text, word| text + " " + &word.to_string())
    };
    for Case { seed, function, input, expected } in cases {
        module += &function.replace("define void", "define internal void");
        writeln!(
            module,
            "define spir_kernel void @kernel{seed}(ptr addrspace(1) %in, ptr addrspace(1) %all) {{
  %wide = call spir_func i64 @_Z13get_global_idj(i32 0)
  %id = trunc i64 %wide to i32
  %out = getelementptr [{OUTPUT_WORDS} x i64], ptr addrspace(1) %all, i64 %wide
  call void @body{seed}(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %id)
  ret void
}}"
        )
        .unwrap();
        writeln!(test, "[test]\nname: seed {seed}\nkernel_name: kernel{seed}").unwrap();
        writeln!(test, "arg_in: 0 {}\narg_out: 1 {}", buffer(input), buffer(expected)).unwrap();
    }
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join(format!("{name}.ll")), module).unwrap();
    fs::write(folder.join(format!("{name}.program_test")), test).unwrap();
}

/// What `xegen test` says, if it fails.
fn failure(cases: &[Case], folder: &Path, name: &str, (platform, simd): &(String, u64)) -> Option<String> {
    write_test(cases, folder, name);
    let test = folder.join(format!("{name}.program_test"));
    let mut levels: Vec<_> = levels::levels(platform).into_iter().map(<[_]>::to_vec).collect();
    let own = levels.last().filter(|it| it.contains(&"xegen"));
    levels.extend(own.map(|it| [&it[..], &["--register-limit", "36"]].concat()));
    let wanted = std::env::var("XEGEN_RANDOM_ONLY").unwrap_or_default();
    for native in levels.iter().filter(|it| it.join(" ").contains(&wanted)) {
        let arguments = ["-p", platform, "--simd", &simd.to_string()];
        let output = xegen().arg("test").args(native).arg(&test).args(arguments).output().unwrap();
        if output.stdout != b"1 passed, 0 failed, 0 skipped\n" {
            let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            return Some(format!("{} {}: {said}", arguments.join(" "), native.join(" ")));
        }
    }
    [test.with_extension("ll"), test].into_iter().try_for_each(fs::remove_file).unwrap();
    None
}

/// Halves a failing batch until the failing kernels stand alone.
fn isolate(cases: &[Case], folder: &Path, target: &(String, u64), failures: &mut Vec<u64>) {
    if let [case] = cases {
        if let Some(message) = failure(cases, folder, &format!("seed{}", case.seed), target) {
            eprintln!("{message}");
            failures.push(case.seed);
        }
    } else if let Some(message) = failure(cases, folder, &format!("batch{}", cases[0].seed), target) {
        let before = failures.len();
        cases.chunks(cases.len().div_ceil(2)).for_each(|half| isolate(half, folder, target, failures));
        assert!(failures.len() > before, "kernels fail only together: {message}");
    }
}

#[test]
fn random_kernels_match_the_cpu() {
    let (first, count) = (setting("XEGEN_RANDOM_SEED", 0), setting("XEGEN_RANDOM_KERNELS", 102));
    let (targets, folder) = (targets(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("random_kernels"));
    let batch = count.div_ceil(targets.len() as u64).clamp(1, LARGEST_BATCH);
    let mut failures = Vec::new();
    for (start, target) in (first..first + count).step_by(batch as usize).zip(targets.iter().cycle()) {
        isolate(&cases(start..(start + batch).min(first + count)), &folder, target, &mut failures);
    }
    assert!(
        failures.is_empty(),
        "{} of {count} kernels fail; seeds {failures:?} are in {}",
        failures.len(),
        folder.display()
    );
}

/// In each of these, the copies along one edge of a branch overwrite what those along the other edge read.
#[test]
fn both_edges_of_a_branch_copy_at_once() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("edge_copies");
    let cases: Vec<_> = [1317, 2450, 3556].into_iter().flat_map(|seed| cases(seed..seed + 1)).collect();
    assert_eq!(failure(&cases, &folder, "edge_copies", &("bmg".into(), 16)), None);
}

/// Some lanes leave a loop with a spilled value, while the others call a subroutine that spills.
#[test]
fn a_subroutine_keeps_the_spills_of_lanes_that_wait() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("waiting_lanes");
    assert_eq!(failure(&cases(80054..80055), &folder, "waiting_lanes", &("tgllp".into(), 16)), None);
}
