//! Compares every key of our `.ze_info` with IGC's. A difference must be of a kind that cannot change a result.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use object::elf::FileHeader64;
use object::read::elf::NoteIterator;
use object::{LittleEndian, Object, ObjectSection};
use rayon::prelude::*;
use serde_norway::Value;
use xegen::internals::tables::{Feature, Platform};

use crate::{ROOT, XEGEN, folder_with, ocloc, run};

/// Each value of a kernel by its path, such as `payload_arguments/0 arg_bypointer stateless/size`.
type Keys = BTreeMap<String, String>;

fn flatten(path: String, value: &Value, keys: &mut Keys) {
    let text = |value: &Value| serde_json::to_string(value).unwrap().replace('"', "");
    match value {
        Value::Mapping(fields) => {
            fields.iter().for_each(|(key, it)| flatten(format!("{path}/{}", text(key)), it, keys))
        }
        Value::Sequence(entries) if entries.iter().any(Value::is_mapping) => {
            for entry in entries {
                let identity = ["arg_index", "index", "arg_type", "addrmode", "type", "source_offset"];
                let identity: Vec<_> = identity.iter().filter_map(|key| entry.get(key)).map(text).collect();
                flatten(format!("{path}/{}", identity.join(" ")), entry, keys);
            }
        }
        _ => _ = keys.insert(path[1..].to_owned(), text(value)),
    }
}

fn kernels(binary: &Path) -> BTreeMap<String, Keys> {
    let bytes = std::fs::read(binary).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let info: Value = serde_norway::from_slice(file.section_by_name(".ze_info").unwrap().data().unwrap()).unwrap();
    let mut kernels = BTreeMap::new();
    for kernel in ["kernels", "kernels_misc_info"].iter().filter_map(|key| info[key].as_sequence()).flatten() {
        flatten(String::new(), kernel, kernels.entry(kernel["name"].as_str().unwrap().to_owned()).or_default());
    }
    // It holds IGC's table of symbols, and no code.
    kernels.remove("Intel_Symbol_Table_Void_Program");
    kernels
}

/// Why the two may differ at `path`, if they may.
fn excuse(path: &str, ours: &Keys, theirs: &Keys) -> Option<&'static str> {
    let parts: Vec<_> = path.split('/').collect();
    let (list, key, entry) = (parts[0], parts[parts.len() - 1], parts.get(1).copied().unwrap_or_default());
    let (our, their) = (ours.get(path).map(String::as_str), theirs.get(path).map(String::as_str));
    let number = |text: Option<&str>| text.and_then(|text| text.parse::<u32>().ok()).unwrap_or(0);
    let in_both = |key: &str| [ours, theirs].iter().all(|keys| keys.contains_key(&format!("{list}/{entry}/{key}")));
    let is_explicit = entry.contains("arg_by");
    let simd = |keys: &Keys| keys["execution_env/simd_size"].clone();
    Some(match (list, key) {
        ("payload_arguments", "offset") => "each compiler lays out its own payload",
        ("payload_arguments", _) if !in_both("arg_type") && !is_explicit => {
            "each asks for the values that its code reads"
        }
        ("payload_arguments", _) if !in_both("arg_type") => "each splits values and reaches buffers in its own way",
        ("payload_arguments", "size") if !is_explicit && number(our) < number(their) => "xegen omits unread axes",
        ("payload_arguments", "size") if entry.ends_with("slm") => "the driver writes a local offset of either size",
        ("payload_arguments", "access_type") if is_buffer(path, ours) => "a buffer's is a hint",
        ("payload_arguments", "sampler_index") | ("inline_samplers", "sampler_index") => {
            "each numbers its own samplers"
        }
        ("binding_table_indices", _) => "each fills its own binding table",
        ("payload_arguments", "bti_value") if our.is_none() => "each fills its own binding table",
        ("per_thread_memory_buffers", _) | ("execution_env", "private_size" | "spill_size") => {
            "each has its own private memory and spills"
        }
        ("execution_env", "simd_size") if !theirs.contains_key("user_attributes/intel_reqd_sub_group_size") => {
            "each chooses its own width"
        }
        ("per_thread_payload_arguments", _) if simd(ours) != simd(theirs) => "each chooses its own width",
        ("per_thread_payload_arguments", _) if our.is_none() || their.is_none() => {
            "each omits local ids that it has no use for"
        }
        ("per_thread_payload_arguments", "size") if number(our) > number(their) && takes_only_images(ours) => {
            "xegen makes room for all three ids of a tile"
        }
        ("execution_env", "offset_to_skip_per_thread_data_load") => "each has its own prolog",
        ("execution_env", "has_no_stateless_write" | "indirect_stateless_count" | "disable_mid_thread_preemption")
            if our.is_none() =>
        {
            "IGC gives the driver a hint for speed"
        }
        ("execution_env", "has_4gb_buffers" | "required_sub_group_size")
        | ("user_attributes", "intel_reqd_workgroup_walk_order")
            if their.is_none() =>
        {
            "xegen demands more"
        }
        _ => return None,
    })
}

fn takes_only_images(keys: &Keys) -> bool {
    let has = |space: &str| keys.iter().any(|(path, value)| path.ends_with("/addrspace") && value == space);
    has("image") && !has("global") && !has("constant")
}

fn is_buffer(path: &str, keys: &Keys) -> bool {
    keys.get(&path.replace("access_type", "addrspace")).is_some_and(|space| space != "image")
}

/// Counts the keys that are equal and each kind of excused difference, and lists the other differences. The
/// source lies in the first folder, and the binaries go to the second.
fn compare(
    [folder, out]: [&Path; 2],
    file: &str,
    options: &str,
    platform: &str,
    tally: &mut BTreeMap<&str, u32>,
) -> Vec<String> {
    let target: Platform = platform.parse().unwrap();
    let [ours, theirs] =
        [(XEGEN.into(), "ocloc", "ours.bin"), (ocloc(), "", "theirs.bin")].map(|(program, word, name)| {
            let binary = out.join(name);
            // The OpenCL driver keeps only such binaries of IGC's.
            let has_tables = !target.has(Feature::AddressedStates);
            let mode = if word.is_empty() && has_tables { "-stateful_address_mode bindful" } else { word };
            run(
                folder,
                program,
                &format!("{mode} -q -file {file} -options '{options}' -device {platform} -o {binary:?}"),
            );
            kernels(&binary)
        });
    assert!(ours.keys().eq(theirs.keys()), "{file}");
    let mut faults = Vec::new();
    for ((name, ours), theirs) in ours.iter().zip(theirs.values()) {
        *tally.entry("kernels").or_default() += 1;
        for path in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
            let (our, their) = (ours.get(path), theirs.get(path));
            let is_free = target.has(Feature::VariableGrf)
                && (path.ends_with("/grf_count") || path.ends_with("/eu_thread_count"));
            let excuse =
                if is_free { Some("each takes the registers that its code needs") } else { excuse(path, ours, theirs) };
            match if our == their { Some("equal") } else { excuse } {
                Some(kind) => *tally.entry(kind).or_default() += 1,
                None => faults.push(format!("{platform} {name} {path}: ours {our:?}, IGC's {their:?}")),
            }
        }
    }
    faults
}

#[test]
fn every_kind_of_argument_is_described_as_igc_does() {
    let folder = folder_with(&[("k.cl", include_str!("arguments.cl"))]);
    let compare = |platform| compare([folder.path(); 2], "k.cl", "-cl-std=CL3.0", platform, &mut BTreeMap::new());
    let faults = ["tgllp", "dg2", "bmg", "dg1", "arl-h", "wcl", "nvl-s", "nvl-p"].map(compare).concat();
    assert!(faults.is_empty(), "{faults:#?}");
}

/// The notes that name a device: its product, its core and its IP version, and the stepping in the target's metadata.
fn device_notes(binary: &Path) -> BTreeMap<u32, u32> {
    let bytes = std::fs::read(binary).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let section = file.section_by_name(".note.intelgt.compat").unwrap();
    let mut notes = NoteIterator::<FileHeader64<LittleEndian>>::new(LittleEndian, 4, section.data().unwrap()).unwrap();
    let notes = std::iter::from_fn(|| notes.next().unwrap()).map(|it| (it.n_type(LittleEndian), it.desc()));
    // Bits 21 to 23 of the metadata name the compiler.
    let value =
        |kind, bytes: &[u8]| u32::from_le_bytes(bytes.try_into().unwrap()) & if kind == 3 { !(7 << 21) } else { !0 };
    notes.filter(|(kind, _)| [1, 2, 3, 6].contains(kind)).map(|(kind, bytes)| (kind, value(kind, bytes))).collect()
}

#[test]
fn every_device_gets_a_binary_that_agrees_with_oclocs() {
    let source = "kernel void k(global int *p, int n) {
        local int l[64]; l[get_local_id(0)] = n; barrier(CLK_LOCAL_MEM_FENCE); p[get_global_id(0)] = l[n]; }";
    let versions = crate::ocloc::devices().device_ip_versions;
    assert!(versions.len() >= 47);
    versions.par_iter().for_each(|version| {
        let folder = folder_with(&[("k.cl", source)]);
        let faults = compare([folder.path(); 2], "k.cl", "", &version.to_string(), &mut BTreeMap::new());
        assert!(faults.is_empty(), "{faults:#?}");
        let [ours, theirs] = ["ours.bin", "theirs.bin"].map(|name| device_notes(&folder.path().join(name)));
        assert!(ours.len() == 4 && ours == theirs, "{version:#x}: {ours:x?} {theirs:x?}");
        let said = run(folder.path(), ocloc(), "validate -file ours.bin");
        assert!(said.contains("Binary is VALID") && !said.contains("arning"), "{version:#x}: {said}");
    });
}

#[test]
#[ignore = "takes minutes"]
fn the_corpus_is_described_as_igc_does() {
    let corpus = run(Path::new(ROOT), format!("{ROOT}/tools/corpus"), "");
    let (corpus, mut faults) = (Path::new(corpus.trim_end()), Vec::new());
    let out = folder_with(&[]);
    let programs = std::fs::read_to_string(corpus.join("programs.tsv")).unwrap();
    for platform in ["bmg", "dg2"] {
        let mut tally = BTreeMap::new();
        for (file, options) in programs.lines().map(|line| line.split_once('\t').unwrap()) {
            faults.extend(compare([corpus, out.path()], file, options, platform, &mut tally));
        }
        println!("{platform}: {tally:#?}");
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
