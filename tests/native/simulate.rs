//! `xegen test --native`, and `xegen run` on a binary.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use tempfile::TempDir;
use xegen::internals::native::{Code, Instruction, NativeFunction, NativeOpcode, Zebin, encode};

use crate::{ROOT, intel, said, xegen};

pub fn folder_with(source: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), source).unwrap();
    folder
}

/// With xegen's `k.bin` beside the source.
fn compiled(source: &str, options: &str) -> TempDir {
    let folder = folder_with(source);
    assert_eq!(
        xegen(folder.path(), &format!("compile k.cl {options} --finalizer intel --emit zebin -o k.bin")),
        (0, String::new())
    );
    folder
}

/// Changes the instructions of `k.bin` in place, and gives how many.
pub fn patch(folder: &Path, mut change: impl FnMut(&mut Instruction)) -> usize {
    let original = fs::read(folder.join("k.bin")).unwrap();
    let (binary, mut patched, mut count) = (Zebin::read(&original).unwrap(), original.clone(), 0);
    for (_, bytes) in binary.code().unwrap() {
        let (start, platform) = (bytes.as_ptr().addr() - original.as_ptr().addr(), binary.platform().unwrap());
        for placed in Code::decode(bytes, platform).unwrap().instructions {
            let mut changed = placed.instruction.clone();
            change(&mut changed);
            if let Some(bits) =
                encode(&changed, placed.is_compacted, platform).ok().filter(|_| changed != placed.instruction)
            {
                patched[start + placed.offset..start + placed.end()].copy_from_slice(&bits);
                count += 1;
            }
        }
    }
    fs::write(folder.join("k.bin"), patched).unwrap();
    count
}

/// What `out` holds after a run, or the messages.
fn run(folder: &Path, line: &str) -> Result<Vec<u32>, String> {
    match xegen(folder, &format!("run {line} --save out=out.npy --counts counts.json")) {
        (0, _) => Ok(npyz::NpyFile::new(fs::File::open(folder.join("out.npy")).unwrap()).unwrap().into_vec().unwrap()),
        (_, said) => Err(said),
    }
}

fn counted(folder: &Path, key: &str) -> u64 {
    serde_json::from_slice::<serde_json::Value>(&fs::read(folder.join("counts.json")).unwrap()).unwrap()[key]
        .as_u64()
        .unwrap()
}

pub fn failures(arguments: &str) -> Vec<String> {
    let said = said(Path::new(ROOT), &format!("test {arguments}")).1;
    assert!(said.contains(" passed, "), "{said}");
    said.lines().filter(|line| line.starts_with("FAIL") || line.contains(" passed, ")).map(str::to_owned).collect()
}

#[test]
fn the_cases_pass_on_every_platform() {
    for platform in intel::platforms() {
        let (status, said) =
            said(Path::new(ROOT), &format!("test --native --finalizer intel tests/cases -p {platform}"));
        assert_eq!(status, 0, "{platform}: {said}");
    }
}

#[test]
fn intels_code_passes_the_cases_that_its_visa_passes() {
    for platform in ["tgllp", "dg2", "bmg"] {
        let arguments = format!("tests/cases --compiler igc -p {platform}");
        assert_eq!(failures(&format!("{arguments} --native --finalizer intel")), failures(&arguments), "{platform}");
    }
}

#[test]
fn faults_name_the_instruction() {
    let cases = [
        ("out[i + 1] = i;", "out-of-bounds access: lane"),
        (
            "*(global uint2 *)((global char *)out + 2) = 1; atomic_inc((global uint *)((global char *)out + i));",
            "misaligned",
        ),
        ("local uint t[64]; t[i] = i; out[i] = t[63 - i];", "race on local memory"),
        ("local uint t[64]; t[i] = i; if (i < 32) barrier(CLK_LOCAL_MEM_FENCE); out[i] = t[i];", "reach"),
        ("local uint t[64]; t[i] = i; if (i != 5) barrier(CLK_LOCAL_MEM_FENCE); out[i] = t[i];", "lane 5 is off"),
        ("uint t[500]; t[out[0] + 1] = 1; out[i] = t[i];", "never-written register reaches a store"),
        ("while (((volatile global uint *)out)[i] == 0);", "still running after 20000 steps"),
    ];
    cases.par_iter().for_each(|(body, words)| {
        let folder = folder_with(&format!("kernel void k(global uint *out) {{ int i = get_global_id(0); {body} }}"));
        for platform in
            ["tgllp --finalizer intel", "tgllp --finalizer xegen", "bmg --finalizer intel", "bmg --finalizer xegen"]
        {
            let line = format!(
                "k.cl --native -p {platform} --simd 16 --global 64 --local 64 --max-steps 20000 --arg out=zeros:uint:64"
            );
            // The checks would name the variable first.
            let line = line + if words.contains("never-written") { " --no-checks" } else { "" };
            let said = run(folder.path(), &line).unwrap_err();
            assert!(
                said.contains(words) && said.contains("(code byte ") && said.contains(" | "),
                "{platform}: {body}\n{said}"
            );
        }
    });
}

const FILL: &str = "constant uint table[] = {5, 6, 7}; kernel void k(global uint *out, uint a, ulong4 pad, uint b) {
    out[get_global_id(0)] = table[get_local_id(0) % 3] * a + b + 100 * get_local_id(0); }";

#[test]
fn a_finished_binary_runs_with_each_kind_of_payload() {
    for platform in intel::platforms() {
        let folder = compiled(FILL, &format!("-p {platform}"));
        for local in [64, 21] {
            let line = format!(
                "k.bin --global 1344 --local {local} --arg out=zeros:uint:1344 --arg a=2 --arg pad=0,0,0,0 --arg b=9"
            );
            let expected = (0..1344).map(|id| id % local).map(|id| (5 + id % 3) * 2 + 9 + 100 * id);
            assert_eq!(run(folder.path(), &line), Ok(expected.collect()), "{platform}");
            assert!(counted(folder.path(), "cycles") > counted(folder.path(), "instructions"));
        }
    }
}

#[test]
fn a_binary_takes_no_options_of_a_compiler_and_a_damaged_one_is_refused() {
    let folder = compiled(FILL, "-p bmg");
    let (folder, launch) =
        (folder.path(), "--global 8 --max-steps 9999 --arg out=zeros:uint:8 --arg a=2 --arg pad=0,0,0,0 --arg b=9");
    for (line, words) in
        [("k.bin --simd 16", "already compiled"), ("k.cl", "needs --platform"), ("k.bin -p tgllp", "at byte")]
    {
        assert!(run(folder, &format!("{line} {launch}")).unwrap_err().contains(words), "{line}");
    }
    let (binary, mut random) = (fs::read(folder.join("k.bin")).unwrap(), fastrand::Rng::with_seed(2));
    for round in 0..150 {
        let mut damaged = binary.clone();
        let end = if round % 2 == 0 { 600 } else { binary.len() };
        (0..2).for_each(|_| damaged[random.usize(64..end)] ^= 1 << random.u8(..8));
        fs::write(folder.join("damaged.bin"), damaged).unwrap();
        for line in [format!("run damaged.bin {launch}"), "verify damaged.bin".into()] {
            let (status, said) = xegen(folder, &line);
            assert!(status <= 2 && !said.contains("internal error") && !said.contains("panicked"), "{line}: {said}");
        }
    }
}

#[test]
fn a_spill_that_is_lost_is_never_written() {
    let source =
        "kernel void k(global uint *out) { volatile global uint *at = out + get_global_id(0); uint v[150], sum = 0, x = *at;
        _Pragma(\"unroll\") for (int i = 0; i < 150; i++) v[i] = x = rotate(x + i, x);
        _Pragma(\"unroll\") for (int i = 150; i--;) sum = rotate(sum, v[i]) + v[i];
        *at = sum; }";
    let values = (0..150).scan(0u32, |x, i| {
        *x = x.wrapping_add(i).rotate_left(*x);
        Some(*x)
    });
    let sum =
        values.collect::<Vec<_>>().into_iter().rfold(0u32, |sum, value| sum.rotate_left(value).wrapping_add(value));
    for platform in ["dg2", "bmg"] {
        let (folder, line) =
            (compiled(source, &format!("-p {platform} --simd 32")), "k.bin --global 32 --arg out=zeros:uint:32");
        assert_eq!(run(folder.path(), line), Ok(vec![sum; 32]), "{platform}");
        let lose = |it: &mut Instruction| {
            // A store to the scratch surface, or the data port's own message for spills.
            if it.descriptor & 0x6000_003f == 0x4000_0004 || it.descriptor >> 17 == 0x107 {
                *it = Instruction { lanes: 1, ..Instruction::blank(NativeOpcode::Sync) };
                it.function = NativeFunction::Nop;
            }
        };
        assert!(patch(folder.path(), lose) > 0);
        assert!(run(folder.path(), line).unwrap_err().contains("never-written"), "{platform}");
    }
}

/// Each of two threads stores 7 at its own number, without a mask, where only the second has lanes.
#[test]
fn a_fused_thread_runs_unmasked_instructions_where_the_hardware_does() {
    let folder = folder_with(
        "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global uint *out) { out[get_local_id(0)] = 1; }",
    );
    let (folder, platform) = (folder.path(), "tgllp".parse().unwrap());
    let carrier = intel::compile(&folder.join("k.cl"), platform).unwrap();
    let start = Zebin::read(&carrier).unwrap().code().unwrap()[0].1.as_ptr().addr() - carrier.as_ptr().addr();
    let nested = "(~f0.0) goto (16|M0) ELSE ELSE; goto (16|M0) ELSE END; ELSE:; join (16|M0) END";
    for (branches, offset, expected) in
        [("(f0.0) goto (16|M0) END END", 0, [0, 7]), ("(f0.0) goto (16|M0) END END", 16, [7, 7]), (nested, 0, [7, 7])]
    {
        let text = format!(
            "(W) shl (1|M0) r6.0<1>:ud r0.8<0;1,0>:ub 2:w; (W) mov (1|M0) r7.0<1>:ud 7:uw; \
             cmp (16|M0) (lt)f0.0 null<1>:w r1.0<16;16,1>:uw 0x10:uw; {branches}; \
             (W) send.dc0 (1|M{offset}) null r6 r7 0x40 0x2030800; END:; join (16|M0) LAST; LAST:; \
             (W) send.ts (1|M0) null r0 null 0x0 0x2000010 {{EOT}}; "
        );
        let (mut binary, code) = (carrier.clone(), intel::assemble(&text.replace("; ", "\n"), platform).unwrap());
        let length = Zebin::read(&carrier).unwrap().code().unwrap()[0].1.len();
        binary[start..start + length].fill(0);
        binary[start..start + code.len()].copy_from_slice(&code);
        fs::write(folder.join("k.bin"), binary).unwrap();
        assert_eq!(run(folder, "k.bin --global 32 --local 32 --arg out=zeros:uint:2"), Ok(expected.into()), "{text}");
    }
}

/// Where messages shared one binding of a constant, Intel's finalizer left all but one without a descriptor.
#[test]
fn each_message_to_a_bound_image_has_its_descriptor() {
    let source = "kernel void k(read_only image2d_t in, write_only image2d_t out) {
        int2 at = (int2)(get_global_id(0), get_global_id(1)); write_imagef(out, at, read_imagef(in, at)); }";
    for simd in [8, 16, 32] {
        assert_eq!(
            said(compiled(source, &format!("-p tgllp --simd {simd}")).path(), "verify k.bin"),
            (0, String::new())
        );
    }
}

#[test]
fn the_steps_of_exact_division_and_roots_round_correctly() {
    let source = "kernel void k(global uint *out, global uint *in) { int i = 4 * get_global_id(0);
        double a = ((global double *)(in + i))[0], b = ((global double *)(in + i))[1];
        float x = as_float(in[i + 1]), y = as_float(in[i + 3]);
        vstore4(as_uint4((double2)(a / b, sqrt(a))), 0, out + 2 * i);
        vstore2(as_uint2((float2)(x / y, sqrt(x))), 0, out + 2 * i + 4); }";
    let (folder, mut random) = (folder_with(source), fastrand::Rng::with_seed(3));
    let highs =
        [0, 1, 0x000f_ffff, 0x0010_0000, 0x3ff0_0000, 0x3fff_ffff, 0x7fef_ffff, 0x7ff0_0000, 0x7f80_0000, 0x8000_0000];
    let mut word = |is_high| {
        if random.bool() {
            random.u32(..)
        } else if is_high {
            highs[random.usize(..highs.len())]
        } else {
            random.u32(..4).wrapping_sub(2)
        }
    };
    let input: Vec<u32> = (0..4096).map(|index| word(index % 2 == 1)).collect();
    npyz::to_file_1d(folder.path().join("in.npy"), input.iter().copied()).unwrap();
    for target in [
        "pvc --finalizer intel",
        "pvc --finalizer xegen",
        "bmg --finalizer intel",
        "bmg --finalizer xegen",
        "bmg --compiler igc",
    ] {
        let line = "k.cl --native --options=-cl-fp32-correctly-rounded-divide-sqrt --global 1024 --arg in=in.npy --arg out=zeros:uint:8192";
        let output = run(folder.path(), &format!("{line} -p {target}")).unwrap();
        let double = |words: &[u32]| f64::from_bits(u64::from(words[1]) << 32 | u64::from(words[0]));
        for (given, got) in input.chunks(4).zip(output.chunks(8)) {
            let ((a, b), [x, y]) = ((double(given), double(&given[2..])), [given[1], given[3]].map(f32::from_bits));
            let expected = [a / b, a.sqrt(), (x / y).into(), x.sqrt().into()];
            let actual = [double(got), double(&got[2..]), f32::from_bits(got[4]).into(), f32::from_bits(got[5]).into()];
            assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "{target}: {given:x?}");
        }
    }
}

#[test]
#[ignore = "it compiles all of piglit with both compilers for each platform"]
fn piglit_passes_as_on_visa() {
    let piglit = intel::folder_of("corpus").join("piglit");
    for platform in intel::platforms() {
        for compiler in ["igc", "xegen"] {
            let arguments = format!(
                "{0}/tests/cl/program/execute {0}/generated_tests --compiler {compiler} -p {platform}",
                piglit.display()
            );
            let native = failures(&format!("{arguments} --native --finalizer intel"));
            println!("{platform}, {compiler}: {}", native.last().unwrap());
            assert_eq!(native, failures(&arguments), "{platform}, {compiler}");
        }
    }
}

/// Machine code joins two conditions by a comparison that the first one predicates.
#[test]
fn a_known_condition_decides_over_a_never_written_one() {
    let folder = folder_with(
        "kernel void k(global int *out, global int *in, int lane, int other) {
            volatile int held[2];
            int i = get_global_id(0);
            if (i > 0) held[in[1]] = 1;
            int before = held[in[3]];
            out[i] = (before != in[0]) | (i == lane);
            out[32 + i] = (before != in[2]) & (i != other);
        }",
    );
    let run = |lane, other| {
        let values = format!("--arg out=zeros:int:64 --arg in=zeros:int:4 --arg lane={lane} --arg other={other}");
        xegen(folder.path(), &format!("run k.cl -p bmg --native --global 32 --local 32 {values}"))
    };
    assert_eq!(run(0, 0), (0, String::new()));
    for (_, said) in [run(1, 0), run(0, 1)] {
        assert!(said.contains("a never-written register reaches a store in lane 0"), "{said}");
    }
}
