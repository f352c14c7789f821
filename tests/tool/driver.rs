//! Unedited binaries under today's driver, which loads, links and launches them with no GPU and computes nothing.
//! Oclgrind checks the values that `xegen test --gpu` passes and reads back.

use object::{Object, ObjectSection};
use rayon::prelude::*;
use xegen::zeinfo::{MemoryKind, ZeInfo};

use crate::host::{Host, under_driver};
use crate::{Outcome, ROOT, XEGEN, command, folder_with, outcome, run};

const PLATFORMS: [&str; 7] = ["tgllp", "dg2", "mtl", "pvc", "lnl", "bmg", "ptl"];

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

fn ze_info(binary: &std::path::Path) -> ZeInfo {
    let bytes = std::fs::read(binary).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    ZeInfo::parse(std::str::from_utf8(file.section_by_name(".ze_info").unwrap().data().unwrap()).unwrap()).unwrap()
}

fn launch_each_feature(host: &Host, platform: &str, finalizer: &str) {
    let folder = folder_with(&[("k.cl", include_str!("../driver/features.cl"))]);
    let (folder, largest) = (folder.path(), if platform == "tgllp" { 512 } else { 1024 });
    // Where images are always bindless, OpenCL keeps no binary that has one.
    let images = if ["pvc", "nvlp"].contains(&platform) { "" } else { "-DHAS_IMAGES" };
    let debug = if ["mtl", "lnl"].contains(&platform) { "-g" } else { "" };
    run(
        folder,
        XEGEN,
        &format!(
            "compile k.cl -p {platform} -cl-std=CL2.0 {images} -DLARGEST={largest} --finalizer {finalizer} {debug} --emit zebin -o k.bin"
        ),
    );
    let info = ze_info(&folder.join("k.bin"));
    assert!(info.kernel("spills").unwrap().execution_env.spill_size > 0, "{platform}");

    let line = "48,1,1 24,1,1 0,0,0";
    let launches = [
        format!("buffers - {line} v00002040 b192 b192 l96"),
        "images - 24,8,1 12,4,1 0,0,0 i24 s i24".into(),
        format!("calls - {line} b192"),
        format!("prints - {line} b4"),
        format!("data only_for_the_host {line} b192"),
        format!("spills counter {line} b65536"),
        format!("crowded - {largest},1,1 {largest},1,1 0,0,0 b65536"),
        format!("takes_nothing - {line}"),
    ];
    for launch in launches.iter().filter(|launch| !launch.starts_with("images") || !images.is_empty()) {
        let [opencl, level_zero] = ["opencl", "level-zero"]
            .map(|interface| host.launch(platform, folder, &format!("{interface} k.bin {launch}"), None));
        assert_eq!(opencl["kept"], "1", "{platform}: the driver has compiled the program again");
        let bytes = match launch.split(' ').nth(1) {
            Some("counter") => Some("4"),
            Some("only_for_the_host") => Some("24"),
            _ => None,
        };
        assert_eq!([&opencl, &level_zero].map(|said| said.get("variable_bytes").map(String::as_str)), [bytes; 2]);
        if launch.starts_with("buffers") {
            let attributes = &opencl["attributes"];
            assert!(attributes.contains("work_group_size_hint(8,2,1) vec_type_hint(float4)"), "{attributes}");
        }
    }
}

#[test]
fn the_driver_keeps_links_and_launches_our_binaries() {
    let host = Host::build();
    for finalizer in ["intel", "xegen"] {
        let platforms = PLATFORMS.par_iter().chain(&["arl", "nvlp"]);
        platforms.for_each(|platform| launch_each_feature(&host, platform, finalizer));
    }
}

/// The driver says how large a group each number of registers allows, and xegen must refuse or widen to suit.
#[test]
fn a_required_work_group_can_be_launched_with_any_registers() {
    let source = include_str!("../driver/features.cl");
    let (host, folder) = (Host::build(), folder_with(&[("k.cl", source)]));
    let compile = "compile k.cl -cl-std=CL2.0 --kernel crowded --emit zebin -o k.bin";
    for target in ["bmg --grf auto", "bmg --grf 256", "dg2 --grf auto", "ptl --grf auto"] {
        run(folder.path(), XEGEN, &format!("{compile} -DLARGEST=1024 -p {target}"));
        let said = host.launch(&target[..3], folder.path(), "opencl k.bin crowded - 1024,1,1 1024,1,1 0,0,0 b64", None);
        assert_eq!(said["largest_group"], "1024", "{target}");
    }
    for platform in ["dg2", "pvc", "ptl"] {
        let options = format!("{compile} -p {platform} --grf 256 --simd 16");
        outcome(&mut command(folder.path(), XEGEN, &format!("{options} -DLARGEST=513")))
            .failed_with(1, &["SIMD16 with 256 registers allows 512"]);
    }
    std::fs::write(folder.path().join("k.cl"), "kernel void free(global int *p) { *p = 1; }").unwrap();
    for platform in ["dg2", "pvc", "bmg", "ptl"] {
        run(folder.path(), XEGEN, &format!("compile k.cl -p {platform} --grf 256 --simd 16 --emit zebin -o k.bin"));
        let said = host.launch(platform, folder.path(), "opencl k.bin free - 1,1,1 1,1,1 0,0,0 b64", None);
        assert_eq!(said["largest_group"], "512", "{platform}");
    }
}

/// Each call moves the finalizer's stack pointer by its frame, which the listing shows.
#[test]
fn scratch_memory_holds_the_deepest_recursion_that_the_check_allows() {
    let source = "int deep(int n) { volatile int own = n; return n ? deep(n - 1) + own : 0; }
        kernel void k(global int *out) { *out = deep(*out); }";
    let folder = folder_with(&[("k.cl", source)]);
    for (platform, unit, stack) in [("tgllp", 16, 4096), ("dg2", 1, 4096), ("bmg", 1, 4096), ("bmg", 1, 65536)] {
        let options = format!("k.cl -p {platform} {}", if stack == 4096 { "" } else { "-cl-xegen-stack-size=65536" });
        let listing = run(folder.path(), XEGEN, &format!("compile {options} --finalizer intel --emit asm"));
        let step = listing.lines().find(|line| line.contains("vISA_SP +=")).unwrap().split_once("0x").unwrap().1;
        let frame = unit * u32::from_str_radix(step.split_once(':').unwrap().0, 16).unwrap();
        let said = outcome(&mut command(
            folder.path(),
            XEGEN,
            &format!("compile {options} --finalizer intel --emit zebin -o k.bin"),
        ))
        .messages;
        let stated =
            said.split_once("at a depth of ").map(|(_, rest)| rest.split(' ').next().unwrap().parse().unwrap());
        assert_eq!(stated.is_some(), stack > 4096, "{said}");

        let buffers = ze_info(&folder.path().join("k.bin")).kernels.remove(0).per_thread_memory_buffers;
        let scratch = buffers.iter().find(|buffer| buffer.kind == MemoryKind::Scratch).unwrap().size;
        let depth = stated.unwrap_or(stack / 16);
        assert!(
            depth >= 256 && (depth + 1) * frame < scratch && scratch <= 256 << 10,
            "{platform}: {depth} {frame} {scratch}"
        );
    }
}

#[test]
fn level_zero_takes_a_bindless_binary() {
    let (host, folder) = (Host::build(), folder_with(&[("k.cl", include_str!("../driver/features.cl"))]));
    for platform in ["dg2", "bmg"] {
        let options = "-cl-std=CL2.0 -DHAS_IMAGES -DLARGEST=1 --kernel images -cl-intel-use-bindless-mode";
        run(folder.path(), XEGEN, &format!("compile k.cl -p {platform} {options} --emit zebin -o k.bin"));
        let arguments = ze_info(&folder.path().join("k.bin")).kernels.remove(0).payload_arguments;
        let samplers: Vec<_> = arguments.iter().filter(|it| it.size > 0).filter_map(|it| it.sampler_index).collect();
        assert_eq!(samplers, [1, 0], "{platform}");
        host.launch(platform, folder.path(), "level-zero k.bin images - 24,8,1 12,4,1 0,0,0 i24 s i24", None);
    }
}

#[test]
fn the_gpu_option_passes_each_kind_of_argument_to_the_driver() {
    let folder = folder_with(&[("test.cl", TEST)]);
    let test = |device, options: &str| {
        outcome(
            under_driver(device, XEGEN)
                .args(["test", "--gpu", "test.cl"])
                .args(options.split(' '))
                .current_dir(&folder),
        )
    };
    for (device, options) in [("tgllp", "-p tgllp"), ("mtl", "-p mtl -cl-xegen-buffers-below-4GB"), ("lnl", "-p lnl")] {
        let Outcome { out, messages, .. } = test(device, options);
        assert!(out.contains("index 0: expected 41.0 (0x42240000), actual 0.0"), "{device}: {out}{messages}");
    }
    assert!(test("mtl", "-p bmg").out.contains("no GPU takes the binary for bmg"));
}

#[test]
fn the_example_host_takes_its_program_from_an_archive() {
    let folder = folder_with(&[]);
    let folder = folder.path();
    run(folder, "clang-22", &format!("'{ROOT}/examples/host/run_saxpy.c' -lOpenCL -o host"));
    run(folder, XEGEN, &format!("ocloc -file '{ROOT}/examples/saxpy.cl' -device {}", PLATFORMS.join(",")));
    for device in PLATFORMS {
        let Outcome { out, messages, .. } =
            outcome(under_driver(device, folder.join("host")).arg("saxpy.ar").current_dir(folder));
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
