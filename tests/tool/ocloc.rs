//! `xegen ocloc` beside the real one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use rayon::prelude::*;

use crate::{XEGEN, command, folder_with, ocloc, outcome, run};

const SOURCE: &str = "kernel void k(global int *p) { *p = VALUE; }";

/// What a command printed last, and the files that are there afterwards.
fn effects(program: PathBuf, line: &str) -> (String, BTreeMap<PathBuf, Vec<u8>>) {
    let folder = folder_with(&[("my_k.cl", SOURCE), ("k.txt", SOURCE)]);
    run(folder.path(), "clang-22", "-c -target spirv64 -DVALUE=1 my_k.cl -o k.ir");
    let said = run(folder.path(), program, line);
    let paths = walkdir::WalkDir::new(&folder).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| (path.strip_prefix(&folder).unwrap().to_owned(), fs::read(&path).unwrap());
    (said.lines().last().unwrap_or_default().to_owned(), paths.filter(|path| path.is_file()).map(read).collect())
}

#[test]
fn the_same_files_are_written() {
    // The names of an archive's members, and the large register file.
    let mark = regex_lite::Regex::new(r"64\.[a-z0-9.]+/ |grf_count: +256").unwrap();
    for line in [
        "compile -file my_k.cl -device acm-g10 -options '-DVALUE=1 -w' -options_name -gen_file -cpp_file -out_dir a/b",
        "-file k.txt -device 20.1.0 -options -DVALUE=1 -output k.out -output_no_suffix -64 -exclude_ir -q",
        "-file k.ir -spirv_input -device bmg -options -cl-intel-256-GRF-per-thread -o k.zebin -out_dir d -qq",
        "-file my_k.cl -device dg2,bmg -device_options dg2 -DVALUE=1 -device_options bmg -DVALUE=2",
        "-file k.ir -spirv_input -device acm-g11,tgl,30.1.0,mtl,mtl,83902464 -options '-ze-opt-level=2 -ze-opt-disable'",
        "-file k.ir -spirv_input -device xe2-hpg -stateful_address_mode bindful -output k",
        "-file k.ir -spirv_input -device xe3p",
        "-file k.ir -spirv_input -device rkl:dg1",
        "-file k.ir -spirv_input -device 30.4.4:",
        "-file k.ir -spirv_input -device 0x674c",
        "-file k.ir -spirv_input -device arl-h,pvc-vg,wcl,nvl-p",
        "-file k.ir -spirv_input -device dg2 -revision_id 4",
        "-file k.ir -spirv_input -device pvc -revision_id 0x2f -internal_options -cl-intel-no-prera-scheduling",
        "-file k.txt -device dg2 -options -DVALUE=1 -spv_only -cache_dir c -heapless_mode disable -force_stos_opt",
        "ids ACM-G11",
        "ids bmg",
        "query OCL_DRIVER_VERSION",
        "query CL_DEVICE_OPENCL_C_ALL_VERSIONS -device bmg",
    ] {
        let (ours, theirs) = (effects(XEGEN.into(), &format!("ocloc {line}")), effects(ocloc(), line));
        assert_eq!(ours.0, theirs.0, "{line}");
        assert_eq!(ours.1.keys().collect::<Vec<_>>(), theirs.1.keys().collect::<Vec<_>>(), "{line}");
        for ((path, ours), theirs) in ours.1.iter().zip(theirs.1.values()) {
            assert_eq!(ours[..4], theirs[..4], "{path:?}");
            let [ours, theirs] = [ours, theirs].map(|bytes| String::from_utf8_lossy(bytes));
            for words in ["size_t MyKBinarySize_dg2 =", "uint32_t MyKBinary_dg2["] {
                assert_eq!(ours.contains(words), theirs.contains(words), "`{words}` in {path:?}");
            }
            let marks = |text: &str| mark.find_iter(text).map(|it| it.as_str().replace(' ', "")).collect::<Vec<_>>();
            assert_eq!(marks(&ours), marks(&theirs), "{line}");
        }
    }
}

/// What the real `ocloc` says of the devices that it builds for.
#[derive(serde::Deserialize)]
pub struct Devices {
    pub device_ip_versions: Vec<u32>,
    ip_to_dev_rev_id: Vec<PciId>,
    acronym: BTreeMap<String, u32>,
    family_groups: BTreeMap<String, Vec<u32>>,
    release_groups: BTreeMap<String, Vec<u32>>,
}

#[derive(serde::Deserialize)]
struct PciId {
    ip: u32,
    device_id: u32,
}

pub fn devices() -> Devices {
    let folder = folder_with(&[]);
    run(folder.path(), ocloc(), "query SUPPORTED_DEVICES");
    let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let all: BTreeMap<String, Devices> = serde_norway::from_slice(&fs::read(file).unwrap()).unwrap();
    all.into_values().next().unwrap()
}

#[test]
fn each_name_has_the_versions_that_ocloc_gives_it() {
    let (folder, theirs) = (folder_with(&[]), devices());
    let ours: serde_json::Value = serde_json::from_str(&run(folder.path(), XEGEN, "platforms --json")).unwrap();
    let devices = ours.as_array().unwrap().iter().flat_map(|platform| platform["devices"].as_array().unwrap());
    let names = devices.flat_map(|device| device["names"].as_array().unwrap()).map(|name| name.as_str().unwrap());
    let known = theirs.acronym.keys().chain(theirs.family_groups.keys()).chain(theirs.release_groups.keys());
    // It has no names for the reserved versions.
    let names: BTreeSet<_> =
        names.filter(|&name| name != "skl" && !name.ends_with("-reserved")).chain(known.map(String::as_str)).collect();
    assert!(names.len() > 80);
    names.par_iter().for_each(|name| {
        let line = format!("ids {name}");
        assert_eq!(run(folder.path(), XEGEN, &format!("ocloc {line}")), run(folder.path(), ocloc(), &line), "{name}");
    });
}

#[test]
fn each_version_and_pci_id_names_a_device() {
    let theirs = devices();
    let version = |name: String| name.parse::<xegen::Platform>().expect(&name).ip_version();
    for &ip in &theirs.device_ip_versions {
        assert_eq!(version(ip.to_string()), ip);
        assert_eq!(version(format!("{}.{}.{}", ip >> 22, ip >> 14 & 0xff, ip & 0x3f)), ip);
    }
    // The steppings of a product share their ids.
    for &PciId { device_id, .. } in &theirs.ip_to_dev_rev_id {
        let ours = version(format!("{device_id:#x}"));
        assert_eq!(version(format!("0X{device_id:X}")), ours);
        assert!(theirs.ip_to_dev_rev_id.iter().any(|it| (it.device_id, it.ip) == (device_id, ours)), "{device_id:#x}");
    }
}

#[test]
fn the_extensions_that_are_listed_are_defined() {
    let folder = folder_with(&[]);
    let listed =
        |devices: &str| run(folder.path(), XEGEN, &format!("ocloc query CL_DEVICE_EXTENSIONS -device {devices}"));
    assert!(!listed("bmg,dg2").contains("cl_khr_fp64") && listed("bmg").contains("cl_khr_fp64"));
    let names = fs::read_to_string(folder.path().join("CL_DEVICE_EXTENSIONS")).unwrap();
    let checks: String = names.split(' ').map(|name| format!("#ifndef {name}\n#error {name}\n#endif\n")).collect();
    fs::write(folder.path().join("k.cl"), checks).unwrap();
    run(folder.path(), XEGEN, "compile k.cl -p bmg");
}

#[test]
fn what_xegen_lacks_is_refused_by_name() {
    let folder = folder_with(&[("k.cl", SOURCE)]);
    for (flags, word) in [
        ("-32", "`-32`"),
        ("-llvm_text", "`-llvm_text`"),
        ("-heapless_mode enable", "heapless_mode"),
        ("-options -vc-codegen", "`-vc-codegen` is not supported"),
        ("-options -ze-opt-level=7", "`7` is not a value of `-ze-opt-level`"),
        ("-options -Wp,-MD,k.cl", "unknown build option"),
        ("-stateful_address_mode bindful -internal_options -cl-intel-use-bindless-mode", "contradicts"),
    ] {
        let line = format!("ocloc -file k.cl -device dg2 {flags}");
        outcome(&mut command(folder.path(), XEGEN, &line)).failed_with(2, &[word]);
    }
}

/// Intel's front end writes the `.spv` file, and knows few of these.
#[test]
fn source_builds_with_any_option_that_xegen_takes() {
    let source = "#include \"h.h\"\n#ifdef GONE\n#error\n#endif\n\
        typedef int check[SUM == 3 && sizeof TEXT == 5 ? 1 : -1]; kernel void k(global double *p) { *p += SUM; }";
    let folder = folder_with(&[("k.cl", source)]);
    fs::create_dir(folder.path().join("a b")).unwrap();
    fs::write(folder.path().join("a b/h.h"), "").unwrap();
    let options = r#"-I 'a b' -D 'SUM=1 + 2' '-DTEXT="x y\n"' -DGONE -UGONE -Wall -ze-opt-level=2 -cl-fp64-gen-emu
        -ze-fp32-correctly-rounded-divide-sqrt -cl-intel-use-bindless-mode -cl-xegen-stack-size=4096"#;
    outcome(command(folder.path(), XEGEN, "ocloc -file k.cl -device dg2 -options").arg(options)).succeeded();
    assert!(["k_dg2.bin", "k_dg2.spv"].iter().all(|name| folder.path().join(name).exists()));
}
