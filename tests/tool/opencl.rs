//! The OpenCL platform and the layer, as the programs of `tests/opencl` and real applications see them.

use std::path::Path;

use rayon::prelude::*;

use crate::assembler::Kernel;
use crate::{Outcome, ROOT, XEGEN, command, folder_with, outcome, run};

const MODES: [&str; 4] = ["-p bmg", "-p dg2", "-p bmg --native", "-p dg2 --native --no-checks"];

/// A folder with the program `host`.
fn built(name: &str) -> tempfile::TempDir {
    let folder = folder_with(&[]);
    run(folder.path(), "clang-22", &format!("'{ROOT}/tests/opencl/{name}.c' -lOpenCL -o host"));
    folder
}

#[track_caller]
fn exec(folder: &Path, options: &str, case: &str) -> Outcome {
    let result = outcome(&mut command(folder, XEGEN, &format!("exec {options} -- ./host {case}")));
    assert_eq!(result.status, 0, "{case} with {options}: {}", result.messages);
    result
}

#[test]
fn memory_holds_what_the_host_and_kernels_write() {
    let folder = built("memory");
    [&MODES[..], &["-p nvlp", "-p dg2 --compiler igc", "-p bmg --compiler igc --native"]].concat().par_iter().for_each(
        |mode| {
            for case in ["rectangles", "aliases", "mapping", "images"] {
                assert_eq!(exec(folder.path(), mode, case).messages, "");
            }
            assert!(exec(folder.path(), mode, "shared").messages.contains("which is in no buffer"));
        },
    );
}

#[test]
fn commands_keep_their_order_and_bad_calls_get_codes() {
    let folder = built("commands");
    ["events", "threads", "bad_calls"]
        .iter()
        .for_each(|case| assert_eq!(exec(folder.path(), "-p bmg", case).messages, ""));
    for mode in MODES {
        let told = exec(folder.path(), mode, "fault").messages;
        let words = ["error: kernel `k`: ", ".cl:2: out-of-bounds", "argument 0 (`x`)", "global id 40,0,0", "+= 3;"];
        assert!(words.iter().all(|it| told.matches(it).count() == 2), "{mode}: {told}");
    }
    let told = exec(folder.path(), "-p bmg", "unfenced").messages;
    assert!(told.contains("warning: kernel `k`") && told.contains("no barrier that fences global memory"), "{told}");
    let told = exec(folder.path(), "-p bmg --keep-going --counts counts --save-programs saved", "going_on").messages;
    assert_eq!(told.matches("warning: kernel `k`").count(), 1, "{told}");
    let name = told.split(": ").find_map(|it| it.strip_suffix(":2")).unwrap();
    let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(read(&format!("saved/{name}")).starts_with("kernel void k("));
    assert_eq!(read("counts").lines().filter(|line| line.contains(name)).count(), 2);
}

#[test]
fn programs_are_made_in_each_way_by_the_platform_and_by_the_layer() {
    let folder = built("programs");
    let folder = folder.path();
    let constant = Kernel {
        annotations: "Decorate %length 1 0",
        globals: "SpecConstant %int %length 3",
        results: &["%length"],
        ..Kernel::default()
    };
    std::fs::write(folder.join("k.spv"), constant.assemble()).unwrap();
    std::fs::write(folder.join("k.cl"), "kernel void k(global int *x) { *x = 7; }").unwrap();
    run(folder, XEGEN, "compile k.cl -p bmg --emit zebin -o k.bin");
    let layer = format!("'{XEGEN}' exec --gpu");
    let driver = format!("env NO_VALUES=1 timeout 120 '{ROOT}/tools/current-driver' bmg ./host");
    ["source", "refusals", "linking", "spirv", "zebin", "printing"].par_iter().for_each(|&case| {
        let saved = format!("saved-{case}");
        let under_driver = run(folder, XEGEN, &format!("exec --gpu --save-programs {saved} -- {driver} {case}"));
        assert_eq!(folder.join(saved).read_dir().unwrap().count() > 0, case != "zebin");
        assert_eq!(under_driver.contains("undeclared identifier 'missing'"), case == "refusals");
        for options in ["-p bmg".into(), "-p bmg --native".into(), format!("-p bmg -- {layer}")] {
            let printed = exec(folder, &options, case).out;
            match case {
                "refusals" => assert!(printed.ends_with(".cl:2:10: error: use of undeclared identifier 'missing'\n")),
                "printing" => assert_eq!(printed, "before, in 1,2, after"),
                _ => assert_eq!(printed, ""),
            }
        }
    });
    run(folder, XEGEN, "exec -p bmg --compiler igc -- env HOME=/nowhere XDG_CACHE_HOME=/nowhere ./host source");
    let other = outcome(&mut command(folder, XEGEN, "exec -p dg2 -- ./host zebin"));
    assert_eq!(other.status, 1);
}

#[test]
fn exec_ends_as_its_program_does() {
    let folder = folder_with(&[]);
    let exec = |line: &str| outcome(&mut command(folder.path(), XEGEN, &format!("exec {line}")));
    let result = exec("-p bmg sh -c 'echo \"$0\"; exit 42' -cl-word");
    assert_eq!((result.status, result.out.as_str()), (42, "-cl-word\n"));
    assert_eq!(exec("-p bmg -- sh -c 'kill $$'").status, -1);
    exec("-p bmg -- ./nothing").failed_with(1, &["cannot run ./nothing"]);
    exec("-p nothing -- true").failed_with(2, &["unknown platform `nothing`"]);
    exec("-p bmg --simd 8 -- true").failed_with(2, &["no SIMD8"]);
}

#[test]
fn a_part_of_the_applications_passes() {
    for line in
        ["clinfo -p dg2", "piglit -p bmg --only 'buffer$|image|set-kernel'", "clblast -p dg2 --native --only ^xdot$"]
    {
        outcome(command(Path::new(ROOT), format!("{ROOT}/tools/applications"), line).env("XEGEN", XEGEN)).succeeded();
    }
}
