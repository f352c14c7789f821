//! `--finalizer xegen`. The tests of values in the other suites run its code too.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use xegen::internals::native::{Code, Instruction, OperandPlace, Zebin};
use xegen::internals::tables::Feature;
use xegen::{Finalizer, Input, Options, Platform};

use crate::round_trip::{self, Tally};
use crate::simulate::{failures, folder_with};
use crate::{ROOT, intel, said, xegen};

fn platforms() -> Vec<Platform> {
    intel::platforms().into_iter().filter(|it| it.has(Feature::OwnFinalizer)).collect()
}

fn binary(input: &Input, platform: Platform, finalizer: Finalizer) -> Result<Vec<u8>, xegen::Error> {
    let mut options = Options::new(platform);
    options.finalizer = finalizer;
    options.add_build_options(["-cl-std=CL3.0", "-w", "-DINTEL=1"])?;
    xegen::compile(input, &options)?.zebin()
}

/// The tests under some folders fail as they do on vISA, at each width, with few registers, and from IGC's vISA.
fn passes_as_on_visa(folders: &str, with_igc: &[Platform]) {
    for platform in platforms() {
        let igc = with_igc.contains(&platform).then(|| "--compiler igc".to_owned());
        for variant in platform.simd_widths().iter().map(|lanes| format!("--simd {lanes}")).chain(igc) {
            // The code with checks is never finalized, so it would only repeat what `tests/simulator.rs` runs.
            let arguments = format!("{folders} -w --no-checks -p {platform} {variant}");
            let expected = failures(&arguments);
            for limit in ["", " --register-limit 40"] {
                let actual = failures(&format!("{arguments} --native --finalizer xegen{limit}"));
                println!("{platform} {variant}{limit}: {}", actual.last().unwrap());
                assert_eq!(actual, expected, "{platform} {variant}{limit}");
            }
        }
    }
}

#[test]
fn the_cases_pass() {
    passes_as_on_visa("tests/cases", &["bmg".parse().unwrap()]);
}

#[test]
#[ignore = "it runs all of piglit many times"]
fn all_of_piglit_passes() {
    let piglit = intel::folder_of("corpus").join("piglit");
    passes_as_on_visa(&format!("{0}/tests/cl/program/execute {0}/generated_tests", piglit.display()), &platforms());
}

/// `ocloc validate` takes every register to have 32 bytes, and so faults the local ids of SIMD16 where one has 64.
const LOCAL_IDS: &str = "For simd=16 expected : 32 or 64 or 96. Got : ";

#[test]
fn ocloc_faults_the_local_ids_of_its_own_binary() {
    let folder = folder_with(
        "kernel __attribute__((intel_reqd_sub_group_size(16))) void k(global int *p) { p[get_local_id(0)] = get_local_id(2); }",
    );
    let platform = "bmg".parse().unwrap();
    let binary = intel::compile(&folder.path().join("k.cl"), platform).unwrap();
    assert!(intel::complaints(&binary, platform)[0].contains(LOCAL_IDS));
}

/// `ocloc validate` takes each binary, and `iga64` disassembles it with no warning and assembles its listing to the same bytes.
/// More than so many of the sources compile.
fn intels_tools_take(sources: &[PathBuf], more_than: usize) {
    for platform in platforms() {
        let one = |source: &PathBuf| match binary(&Input::file(source), platform, Finalizer::Xegen) {
            Ok(binary) => {
                let (name, complaints) = (source.to_string_lossy(), intel::complaints(&binary, platform));
                let mut tally = round_trip::check(&name, &binary, platform);
                let is_excused = |it: &&String| platform.grf_bytes() == 64 && it.contains(LOCAL_IDS);
                tally.faults.extend(complaints.iter().filter(|it| !is_excused(it)).map(|it| format!("{name}: {it}")));
                Some(tally)
            }
            Err(error) => (error.message.contains("finalizer") || error.message.contains("machine code"))
                .then(|| panic!("{error}")),
        };
        let tally = sources.par_iter().filter_map(one).reduce(Tally::default, Tally::join);
        tally.assert_clean(platform.name());
        assert!(tally.binaries > more_than);
    }
}

#[test]
fn intels_tools_take_its_binaries() {
    intels_tools_take(&round_trip::sample(), 4);
}

#[test]
#[ignore = "it compiles all of darktable and piglit for each platform"]
fn intels_tools_take_its_binaries_of_the_corpus() {
    let sources = round_trip::corpus();
    intels_tools_take(&sources, sources.len() / 2);
}

/// The unit of each message but the prolog's, and its descriptor. Only LSC's payloads must be cut alike.
fn messages(binary: &[u8], platform: Platform) -> BTreeSet<String> {
    let kernels = Zebin::read(binary).unwrap().code().unwrap();
    let all = kernels.into_iter().flat_map(|(_, bytes)| Code::decode(bytes, platform).unwrap().instructions);
    let sends = all.map(|it| it.instruction).filter(|it| it.descriptor != 0);
    let own = sends.filter(|it| it.extended_descriptor >> 24 != 0xff && it.descriptor & 0x7c0ff != 0x40fd);
    // Only a prolog loads a block from a base, and each finalizer lays out its own.
    let own = own.filter(|it| !(it.has_base && it.descriptor & 0x43f == 0x400 && it.descriptor & 0xc000 != 0xc000));
    // Where there is a scalar register, Intel's finalizer joins the two payloads.
    let is_cut = |it: &Instruction| {
        matches!(&*it.unit.to_string(), "ugm" | "slm")
            && it.descriptor % 64 != 31
            && !platform.has(Feature::VariableGrf)
    };
    // Bits 6 and 21 of a wide descriptor only ask a cache for more.
    let mask = |it: &Instruction| {
        if it.first_length > 0 {
            !0x20_0040
        } else if is_cut(it) {
            u64::MAX
        } else {
            0xe1f7_ffff
        }
    };
    own.map(|it| format!("{} {:#x}", it.unit, it.descriptor & mask(&it))).collect()
}

/// The simulator ignores some bits of a descriptor, and models not every message. What is refused is named in the manual.
#[test]
fn the_examples_of_intrinsics_send_what_intels_finalizer_sends() {
    let (folder, page) = (Path::new(ROOT), fs::read_to_string(format!("{ROOT}/docs/finalizer.md")).unwrap());
    let listed: Vec<serde_json::Value> = serde_json::from_str(&xegen(folder, "intrinsics --json").1).unwrap();
    let names = listed.iter().filter(|it| !it["lowering"].is_null()).map(|it| it["name"].as_str().unwrap());
    let step = if std::env::var_os("ALL_PLATFORMS").is_some() { 1 } else { 14 };
    let fault = |input: &Input, platform: Platform, is_compared: bool| match binary(input, platform, Finalizer::Xegen) {
        Ok(ours) if is_compared => {
            let [ours, theirs] =
                [ours, binary(input, platform, Finalizer::Intel).ok()?].map(|it| messages(&it, platform));
            let [more, fewer] = [ours.difference(&theirs), theirs.difference(&ours)].map(Vec::from_iter);
            // It waits for each fence, has one before each end, and keeps an end that nothing reaches.
            let usual = ["ugm 0x10641f", "dc0 0x11e000", "dc0 0x11e0fe", "dc0 0x1c0fe", "ts 0x10"];
            (!more.iter().chain(&fewer).all(|it| usual.contains(&it.as_str())))
                .then(|| format!("{platform}: {more:?} for {fewer:?}"))
        }
        Ok(_) => None,
        Err(xegen::Error { message, .. }) => {
            let is_named = message.split('`').nth(3).is_some_and(|opcode| page.contains(&format!("`{opcode}`")));
            (message.contains("finalizer") && !is_named || message.contains("machine code")).then_some(message)
        }
    };
    let faults = |(index, name): (usize, &str)| {
        let input = Input::memory("k.ll", xegen(folder, &format!("intrinsics --example {name}")).1);
        let each = (index..).zip(platforms()).filter(|(at, _)| step == 1 || at % 7 == 0);
        each.filter_map(|(at, it)| Some(format!("{name}: {}", fault(&input, it, at % step == 0)?))).collect::<Vec<_>>()
    };
    let faults: Vec<_> = names.collect::<Vec<_>>().into_par_iter().enumerate().flat_map(faults).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn it_needs_no_other_finalizer_and_gives_the_same_bytes_on_any_threads() {
    let folder = folder_with(&fs::read_to_string(format!("{ROOT}/tests/native/rare.cl")).unwrap());
    let binaries = ["1", "4"].map(|jobs| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xegen"));
        command
            .args("compile k.cl -cl-std=CL3.0 -p bmg --finalizer xegen --emit zebin -o k.bin -j".split(' '))
            .arg(jobs);
        command.env("XEGEN_OCLOC", "/nonexistent").env("RAYON_NUM_THREADS", jobs).current_dir(&folder);
        assert!(command.status().unwrap().success());
        fs::read(folder.path().join("k.bin")).unwrap()
    });
    assert!(binaries[0] == binaries[1]);
    xegen(folder.path(), "ocloc -q -file k.cl -device bmg -options -cl-std=CL3.0 --finalizer xegen -o same.bin");
    assert!(fs::read(folder.path().join("same.bin")).unwrap() == binaries[0]);
    assert_eq!(intel::complaints(&binaries[0], "bmg".parse().unwrap()), [""; 0]);
}

#[test]
fn the_definition_names_the_default() {
    let folder = folder_with("kernel void k(global int *p) { *p = 1; }");
    for (platform, default) in
        [("tgllp", "xegen"), ("mtl", "xegen"), ("pvc", "intel"), ("bmg", "xegen"), ("ptl", "xegen")]
    {
        let [implied, named] = [String::new(), format!(" --finalizer {default}")]
            .map(|choice| xegen(folder.path(), &format!("compile k.cl -p {platform} --emit asm{choice}")));
        assert!(implied.0 == 0 && implied == named, "{platform}");
    }
}

#[test]
fn a_listing_names_each_kernel() {
    let folder = folder_with("kernel void one(global int *p) { *p = 1; } kernel void two(global int *p) { *p = 2; }");
    let listing = xegen(folder.path(), "compile k.cl -p bmg --finalizer xegen --emit asm").1;
    assert_eq!(Vec::from_iter(listing.lines().filter_map(|it| it.strip_prefix("//.kernel "))), ["one", "two"]);
}

#[test]
fn a_refusal_names_the_construct_the_place_and_the_platform() {
    let folder = folder_with("kernel void k(global float *x) { x[get_global_id(0)] *= 2; }");
    let folder = folder.path();
    let (status, message) = said(folder, "compile k.cl -p skl --finalizer xegen --emit asm");
    assert!(status == 1 && message.contains("`k` on skl") && message.contains("--finalizer intel"), "{message}");

    let text = xegen(folder, "compile k.cl -p bmg").1;
    let line = text.lines().position(|line| line.contains("lsc_store")).unwrap();
    let changed = text
        .lines()
        .enumerate()
        .map(|(at, it)| if at == line { "    fccall (M1, 1) later\n".into() } else { format!("{it}\n") });
    fs::write(folder.join("k.visaasm"), changed.collect::<String>()).unwrap();
    let (status, message) = said(folder, "finalize k.visaasm -p bmg --finalizer xegen");
    assert!(
        status == 1 && message.contains(&format!("on bmg: `fccall` at line {} of the vISA", line + 1)),
        "{message}"
    );
}

#[test]
fn the_example_of_the_setup_needs_no_other_finalizer() {
    let (folder, script) = (folder_with(""), fs::read_to_string(format!("{ROOT}/tools/setup")).unwrap());
    fs::create_dir(folder.path().join("target")).unwrap();
    std::os::unix::fs::symlink(format!("{ROOT}/examples"), folder.path().join("examples")).unwrap();
    let lines: Vec<_> = script.lines().filter_map(|line| line.strip_prefix("  xegen ")).collect();
    assert!(lines.len() == 2 && lines[1].starts_with("run target/saxpy.bin"));
    for line in lines {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xegen"));
        command.args(line.split(' ')).env("XEGEN_OCLOC", "/nonexistent").current_dir(&folder);
        assert!(command.status().unwrap().success(), "{line}");
    }
}

/// Two sources in one bundle, or three in one bank, take a cycle more.
#[test]
fn sources_keep_out_of_each_others_banks() {
    let steps: String = (0..48)
        .map(|at| {
            format!("v[{}] = fma(v[{}], v[{}], v[{}]);", at % 12, (5 * at + 1) % 12, (7 * at + 2) % 12, (at + 5) % 12)
        })
        .collect();
    let source = format!(
        "kernel void k(global float *p) {{ float v[12]; p += get_global_id(0);
            for (int i = 0; i < 12; i++) v[i] = p[64 * i];
            {steps}
            for (int i = 0; i < 12; i++) p[64 * i] = v[i]; }}"
    );
    let platform: Platform = "bmg".parse().unwrap();
    let mut options = Options::new(platform);
    (options.simd, options.finalizer) = (Some(16), Finalizer::Xegen);
    let binary = xegen::compile(&Input::memory("k.cl", source), &options).unwrap().zebin().unwrap();
    let code = Code::decode(Zebin::read(&binary).unwrap().code().unwrap()[0].1, platform).unwrap();
    let is_general = |it: &Instruction| {
        it.sources().filter(|it| it.place == OperandPlace::General && it.region()[0] > 0).count() == 3
    };
    let triples = code.instructions.iter().map(|it| &it.instruction).filter(|it| is_general(it));
    let triples: Vec<_> = triples.map(|it| [1, 2, 3].map(|at| it.operands[at].number)).collect();
    let conflicts =
        triples.iter().filter(|&&[a, b, c]| a != b && b != c && a != c && a % 2 == b % 2 && b % 2 == c % 2).count();
    // By chance, a quarter would.
    assert!(triples.len() >= 20 && conflicts * 10 <= triples.len(), "{conflicts} of {triples:?}");
}

/// Uniform results share registers, and `tgllp` cannot write one of three sources at each of their dwords.
#[test]
fn intels_assembler_takes_uniform_ternary_results() {
    let sums: String =
        (0..24).map(|at| format!("p[{at}] *= fma(a, fma(b, a, {at}.5f), fma(b, b, a + {at}));")).collect();
    let folder = folder_with(&format!(
        "kernel void k(global float *p, float a, float b) {{ p += 32 * get_global_id(0); {sums} }}"
    ));
    intels_tools_take(&[folder.path().join("k.cl")], 0);
}

#[test]
fn intels_finalizer_takes_a_large_private_array_with_many_registers() {
    let line =
        "test tests/cases/private-array-as-large-as-the-registers.cl -p bmg --grf 256 --native --finalizer intel";
    assert_eq!(said(Path::new(ROOT), line), (0, "1 passed, 0 failed, 0 skipped\n".to_owned()));
}

/// Intel's finalizer would lose a payload in the frames of calls.
#[test]
fn a_thread_can_have_512_registers() {
    let test = |case: &str, finalizer: &str| {
        said(Path::new(ROOT), &format!("test tests/cases/{case} -w -p cri --grf 512 --native --finalizer {finalizer}"))
            .1
    };
    let (calls, array) = ("recursive-frames-keep-alignment.cl", "private-array-as-large-as-the-registers.cl");
    for (case, finalizer) in [(calls, "xegen"), (array, "xegen"), (array, "intel")] {
        let text = test(case, finalizer);
        assert!(text.ends_with("1 passed, 0 failed, 0 skipped\n"), "{case} {finalizer}: {text}");
    }
    assert!(test(calls, "intel").contains("try `--finalizer xegen`"));
}

#[test]
fn a_sample_with_feedback_sends_its_second_surface() {
    let example = xegen(Path::new(ROOT), "intrinsics --example sampleptr").1;
    let paired = example
        .replace("ptr addrspace(393468) undef", "ptr addrspace(393468) inttoptr (i32 54016 to ptr addrspace(393468))");
    assert_ne!(paired, example);
    let folder = tempfile::tempdir().unwrap();
    // It is the fifth dword of the header.
    let sent = regex_lite::Regex::new(r"send.smpl \S+ +r\d+ +(r\d+)").unwrap();
    for (source, has_feedback) in [(example, false), (paired, true)] {
        fs::write(folder.path().join("k.ll"), source).unwrap();
        for finalizer in ["intel", "xegen"] {
            let (status, listing) =
                xegen(folder.path(), &format!("compile k.ll -p bmg --emit asm --finalizer {finalizer}"));
            let header = &sent.captures(&listing).expect(&listing)[1];
            let sets = |line: &str| line.contains(&format!(" {header}.4<1>:ud")) && !line.contains(" 0x0:ud");
            assert!(status == 0 && listing.lines().any(sets) == has_feedback, "{listing}");
        }
    }
}
