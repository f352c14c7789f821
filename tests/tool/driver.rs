//! `xegen test --gpu` without a GPU. Intel's driver loads, links and launches our binaries in its capture mode, which
//! writes the commands to a file and computes nothing. Oclgrind checks the values that the host passes and reads back.

use std::path::Path;

use crate::{Outcome, ROOT, XEGEN, command, folder_with, outcome, run};

const TEST: &str = r#"/*!
[config]
kernel_name: k
dimensions: 2
global_size: 2 1 0
global_offset: 0 5 0
local_size: 2 1 0
[test]
arg_out: 0 buffer float[2] 41 32
arg_in: 1 buffer int[2] 10 20
arg_in: 2 short2 3 4
arg_in: 3 buffer int[2] NULL
arg_in: 4 image float4 1 2 3 4 5 6 7 8 image_type 2d image_width 2 image_height 1 \
    image_channel_order RGBA image_channel_data_type FLOAT
arg_in: 5 sampler normalized_coords 0 addressing_mode CLAMP_TO_EDGE filter_mode NEAREST
arg_out: 6 image float4 5 6 7 8 5 6 7 8 image_type 2d image_width 2 image_height 1 \
    image_channel_order RGBA image_channel_data_type FLOAT
arg_in: 7 buffer int[1] NULL
!*/
kernel void k(global float *out, constant int *in, short2 s, local int *part, read_only image2d_t image, sampler_t how,
              write_only image2d_t copy, global int *none) {
    int i = get_global_id(0);
    float4 texel = read_imagef(image, how, (int2)(i + 1, 0));
    part[i] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = part[1 - i] + s.x * s.y + get_global_id(1) + texel.x + i - (none == 0);
    write_imagef(copy, (int2)(i, 0), texel);
}"#;

/// Needs each kind of relocation, and has the name and the arguments that the example host wants.
const LINKED: &str = r#"
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
constant int primes[] = {2, 3, 5, 7};
constant int *constant views[] = {primes, primes + 2};
global int counter = 4, *global where = &counter;
int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
int negate(int n) { return -n; }
kernel void saxpy(float a, global int *p, global float *y) {
    int own[300];
    own[p[1]] = views[*p][1] + ++*where;
    int (*volatile chosen)(int) = *p ? fibonacci : negate;
    printf("%d %s\n", chosen(own[p[2]]), "items");
}
kernel void takes_nothing(void) {}"#;

/// The devices that the capture mode of Debian 12's driver can launch on.
const DEVICES: [&str; 2] = ["tgllp", "dg2"];

fn under_intels_driver(folder: &Path, device: &str, program: impl AsRef<Path>, line: &str) -> Outcome {
    let mut command = command(folder, program, line);
    command.env("OCL_ICD_VENDORS", "intel.icd").env("NEOReadDebugKeys", "1").env("ProductFamilyOverride", device);
    command.envs(
        (device == "dg2")
            .then_some([("HardwareInfoOverride", "2x4x16"), ("UseBindlessMode", "1")])
            .into_iter()
            .flatten(),
    );
    outcome(command.env("SetCommandStreamReceiver", "1").env("UseAubStream", "0"))
}

#[test]
fn intels_driver_takes_each_kind_of_argument() {
    let folder = folder_with(&[("test.cl", TEST)]);
    let test = |device, platform| {
        under_intels_driver(folder.path(), device, XEGEN, &format!("test --gpu test.cl -p {platform}"))
    };
    // It crashes when it is given a bindless image, which is what dg2 has.
    let Outcome { out, messages, .. } = test("tgllp", "tgllp");
    assert!(out.contains("index 0: expected 41.0 (0x42240000), actual 0.0"), "{out}{messages}");
    assert!(test("dg2", "bmg").out.contains("no GPU takes the binary for bmg"));
}

#[test]
fn intels_driver_links_a_program_from_an_archive() {
    let folder = folder_with(&[("k.cl", LINKED)]);
    let folder = folder.path();
    run(folder, "clang-22", &format!("'{ROOT}/examples/host/run_saxpy.c' -lOpenCL -o host"));
    run(folder, XEGEN, &format!("ocloc -file k.cl -options -cl-std=CL2.0 -device {}", DEVICES.join(",")));
    // This driver is older than these two kinds of argument, so they take the names of others that are as long.
    let mut archive = std::fs::read(folder.join("k.ar")).unwrap();
    for (new, old) in [("const_base", "local_size"), ("global_base", "global_size")] {
        for at in memchr::memmem::find_iter(&archive, new).collect::<Vec<_>>() {
            archive[at..][..old.len()].copy_from_slice(old.as_bytes());
        }
    }
    std::fs::write(folder.join("k.ar"), archive).unwrap();
    for device in DEVICES {
        let Outcome { out, messages, .. } = under_intels_driver(folder, device, folder.join("host"), "k.ar");
        assert!(out.contains("of 4096 elements are right"), "{device}: {out}{messages}");
    }
}

#[test]
fn arguments_and_results_pass_through_opencl() {
    let folder = folder_with(&[("right.cl", TEST), ("wrong.cl", &TEST.replace("41 32", "41 33"))]);
    run(folder.path(), "clang-22", &format!("-shared -fPIC '{ROOT}/tests/tool/from_source.c' -lOpenCL -o cl.so"));
    let mut test = command(folder.path(), XEGEN, "test --gpu -p bmg right.cl wrong.cl");
    test.env("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so");
    let printed = outcome(test.env("OPENCL_DYLIB_PATH", folder.path().join("cl.so")).env("SOURCE", TEST)).out;
    assert!(
        printed.contains("expected 33.0 (0x42040000), actual 32.0") && printed.contains("1 passed, 1 failed"),
        "{printed}"
    );

    let mut without = command(folder.path(), XEGEN, "test --gpu -p bmg right.cl");
    assert!(outcome(without.env("OCL_ICD_VENDORS", folder.path())).out.contains("OpenCL finds no GPU"));
}
