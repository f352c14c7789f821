//! `--emit zebin` writes what Intel's driver decodes, and describes each kernel as IGC does.

use std::collections::BTreeSet;
use std::fs;

use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};
use serde_norway::Value;

use crate::{XEGEN, folder_with, ocloc, run};

const SOURCE: &str = r#"
constant int primes[] = {2, 3, 5, 7};
constant int *constant views[] = {primes, primes + 2};
global int counter = 4;

kernel void tables(global int *out, int which) { out[get_global_id(0)] = views[which][get_local_id(0) & 1] + counter++; }

__attribute__((reqd_work_group_size(64, 2, 1))) kernel void shares(global float *x, local float *part, float4 scale) {
    local float total;
    part[get_local_id(0)] = x[get_global_id(0)] * scale.y;
    total = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = part[get_local_id(0) ^ 1] + total;
}

#define EIGHT(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7)
#define LOAD(n) float8 v##n = x[i + n];
#define STORE(n) x[i + 2 * n] = v##n;
__attribute__((intel_reqd_sub_group_size(32))) kernel void spills(volatile global float8 *x) {
    size_t i = get_global_id(0) * 64;
    EIGHT(LOAD, 1) EIGHT(LOAD, 2) EIGHT(LOAD, 3) EIGHT(STORE, 3) EIGHT(STORE, 2) EIGHT(STORE, 1)
}
"#;

fn section<'a>(file: &ElfFile64<'a>, name: &str) -> &'a [u8] {
    file.section_by_name(name).expect(name).data().unwrap()
}

fn kernel(file: &ElfFile64, name: &str) -> Value {
    let info: Value = serde_norway::from_slice(section(file, ".ze_info")).unwrap();
    info["kernels"].as_sequence().unwrap().iter().find(|kernel| kernel["name"] == name).unwrap().clone()
}

/// Each as its place, its type, its symbol and its addend.
fn relocations(file: &ElfFile64, name: &str) -> Vec<(usize, u32, String, i64)> {
    let describe = |(offset, relocation): (u64, object::Relocation)| {
        let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
            (relocation.target(), relocation.flags())
        else {
            panic!()
        };
        (offset as usize, r_type, file.symbol_by_index(symbol).unwrap().name().unwrap().to_owned(), relocation.addend())
    };
    file.section_by_name(name).unwrap().relocations().map(describe).collect()
}

#[test]
fn binaries_decode_and_agree_with_igc() {
    let ocloc = ocloc();
    for (platform, finalizer) in
        ["tgllp", "dg2", "bmg", "arl-h"].into_iter().flat_map(|it| [(it, "intel"), (it, "xegen")])
    {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        fs::write(folder.join("k.cl"), SOURCE).unwrap();
        run(
            folder,
            XEGEN,
            &format!("compile k.cl -cl-std=CL3.0 -p {platform} --finalizer {finalizer} --emit zebin -o ours.bin"),
        );
        let said = run(folder, &ocloc, "validate -file ours.bin");
        assert!(
            said.contains("Binary is VALID") && said.contains("contains 3 kernels") && !said.contains("arning"),
            "{said}"
        );
        run(folder, &ocloc, "disasm -file ours.bin -dump parts");
        run(
            folder,
            &ocloc,
            &format!(
                "compile -q -file k.cl -options -cl-std=CL3.0 -device {platform} -output_no_suffix -output theirs"
            ),
        );
        let bytes = ["ours.bin", "theirs.bin"].map(|name| fs::read(folder.join(name)).unwrap());
        let [ours, theirs] = [0, 1].map(|side| ElfFile64::parse(&*bytes[side]).unwrap());

        let notes = |file| section(file, ".note.intelgt.compat");
        for note in [&notes(&ours)[..24], notes(&ours).last_chunk::<24>().unwrap()] {
            assert!(notes(&theirs).windows(24).any(|other| other == note), "{platform}: {note:x?}");
        }
        let [our_shares, their_shares] = [&ours, &theirs].map(|file| kernel(file, "shares"));
        for key in ["barrier_count", "grf_count", "eu_thread_count", "inline_data_payload_size"] {
            assert_eq!(our_shares["execution_env"][key], their_shares["execution_env"][key], "{platform}: {key}");
        }
        let spills = kernel(&ours, "spills");
        let (spilled, scratch) =
            (spills["execution_env"]["spill_size"].as_u64(), &spills["per_thread_memory_buffers"][0]);
        assert!(spilled > Some(0) && scratch["type"] == "scratch" && scratch["size"].as_u64() >= spilled, "{spills:?}");

        // Where IGC patches its prolog, so do we, and in an instruction of the same opcode with a zero immediate.
        let patched = |file: &ElfFile64| -> BTreeSet<_> {
            let code = section(file, ".text.shares");
            let describe =
                |(at, kind, symbol, _): (usize, _, _, _)| (kind, symbol, code[at - 12], code[at..at + 4].to_vec());
            relocations(file, ".text.shares").into_iter().map(describe).collect()
        };
        assert_eq!(patched(&ours), patched(&theirs), "{platform}");
        let skips =
            |kernel: &Value| kernel["execution_env"]["offset_to_skip_per_thread_data_load"].as_u64().map(|it| it % 16);
        assert_eq!(skips(&our_shares), skips(&their_shares), "{platform}");

        let constants = section(&ours, ".data.const");
        let pointee = |(_, kind, symbol, addend): (_, u32, String, i64)| (kind, symbol, constants[addend as usize]);
        let pointers: Vec<_> = relocations(&ours, ".data.const").into_iter().map(pointee).collect();
        assert_eq!(pointers, [2, 5].map(|prime| (1, ".data.const".to_owned(), prime)));
        assert_eq!(section(&ours, ".data.global")[..4], 4u32.to_le_bytes());
    }
}

/// These messages are rewritten between the emitter and the finalizer.
#[test]
fn a_kernel_with_media_blocks_has_its_entry_after_the_prolog() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.ll"), run(folder.path(), XEGEN, "intrinsics --example MediaBlockRead")).unwrap();
    run(folder.path(), XEGEN, "compile k.ll -p bmg --finalizer intel --emit zebin -o k.bin");
    let bytes = fs::read(folder.path().join("k.bin")).unwrap();
    let file = ElfFile64::parse(&*bytes).unwrap();
    let skipped = kernel(&file, "example")["execution_env"]["offset_to_skip_per_thread_data_load"].as_u64().unwrap();
    assert!(skipped > 0 && file.symbol_by_name("_entry").unwrap().address() > skipped);
}

#[test]
fn functions_of_the_library_share_their_tables() {
    let table_bytes = |sum: &str| {
        let folder = folder_with(&[("k.cl", &format!("kernel void k(global double *x) {{ x[0] = {sum}; }}"))]);
        run(folder.path(), XEGEN, "compile k.cl -p bmg --emit zebin -o k.bin");
        let binary = fs::read(folder.path().join("k.bin")).unwrap();
        section(&ElfFile64::parse(&*binary).unwrap(), ".data.const").len()
    };
    assert_eq!(table_bytes("log(x[1]) + log2(x[2]) + log10(x[3])"), table_bytes("log(x[1])"));
}
