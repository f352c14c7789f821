//! `xegen ocloc` beside the real one.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::{XEGEN, folder_with, ocloc, run};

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
    for line in [
        "compile -file my_k.cl -device acm-g10 -options '-DVALUE=1 -w' -options_name -gen_file -cpp_file -out_dir a/b",
        "-file k.txt -device 20.1.0 -options -DVALUE=1 -output k.out -output_no_suffix -64 -exclude_ir -q",
        "-file k.ir -spirv_input -device bmg -options -cl-intel-256-GRF-per-thread -o k.zebin -out_dir d -qq",
        "-file my_k.cl -device dg2,bmg -device_options dg2 -DVALUE=1 -device_options bmg -DVALUE=2",
    ] {
        let (ours, theirs) = (effects(XEGEN.into(), &format!("ocloc {line}")), effects(ocloc(), line));
        assert_eq!(ours.0, theirs.0, "{line}");
        assert_eq!(ours.1.keys().collect::<Vec<_>>(), theirs.1.keys().collect::<Vec<_>>(), "{line}");
        for ((path, ours), theirs) in ours.1.iter().zip(theirs.1.values()) {
            assert_eq!(ours[..4], theirs[..4], "{path:?}");
            let [ours, theirs] = [ours, theirs].map(|bytes| String::from_utf8_lossy(bytes));
            for words in ["size_t MyKBinarySize_dg2 =", "uint32_t MyKBinary_dg2[", "64.dg2/", "64.bmg/", " 256\n"] {
                assert_eq!(ours.contains(words), theirs.contains(words), "`{words}` in {path:?}");
            }
        }
    }
}
