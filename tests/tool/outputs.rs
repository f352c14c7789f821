//! No output costs the user a file.

use std::fs;
use std::os::unix::fs::symlink;

use crate::{XEGEN, command, folder_with, outcome, run};

const TEST: &str = "/*!\n[config]\n[test]\nkernel_name: k\narg_in: 1 buffer int[1] 0\narg_out: 0 buffer int[1] 4\n!*/
#include \"k.d\"
kernel void k(global int *p, global int *q) { *p += FOUR; }";

#[test]
fn an_output_that_names_an_input_is_refused() {
    let indirect = "[config]\nprogram_source_file: k.cl\n";
    let folder = folder_with(&[("k.cl", TEST), ("k.d", "#define FOUR 4\n"), ("t.program_test", indirect)]);
    let path = |name: &str| folder.path().join(name);
    symlink("k.cl", path("soft")).unwrap();
    fs::hard_link(path("k.cl"), path("hard")).unwrap();
    fs::write(path("k.asm"), run(folder.path(), XEGEN, "compile k.cl -p bmg")).unwrap();
    let launch = "run k.cl -p bmg --global 1";
    run(
        folder.path(),
        XEGEN,
        &format!("{launch} --arg p=zeros:int:1 --arg q=zeros:int:1 --save p=p.npy --save q=q.npy"),
    );
    let contents = || {
        let paths = walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter().map(|it| it.unwrap().into_path());
        paths.filter_map(|path| Some((fs::read(&path).ok()?, path))).collect::<Vec<_>>()
    };
    let (before, launch) = (contents(), format!("{launch} --arg p=p.npy --arg q=q.npy"));
    for line in [
        "compile k.cl -p bmg --emit llvm -o k.cl",
        "compile k.cl -p bmg --emit llvm -o soft",
        "compile k.cl -p bmg --emit llvm -o hard",
        "compile k.cl -p bmg --emit llvm -o new/../k.cl",
        "compile k.cl -p bmg --emit llvm -o k.ll -MD",
        "compile k.cl -p bmg -o out --report k.cl",
        "compile - -p bmg --emit llvm -o k.cl",
        "explain k.cl -p bmg --html k.d",
        "opt k.cl -p bmg --passes breakdown-intrinsics -o k.d",
        "finalize k.asm -p bmg -o .",
        "ocloc -file k.cl -device bmg -o k.d",
        "ocloc -file k.cl -device bmg,dg2 -output k.cl",
        "test k.cl -p bmg --counts k.d",
        "test t.program_test -p bmg --counts k.cl",
        &format!("{launch} --save p=q.npy"),
        &format!("{launch} --counts p.npy"),
        &format!("{launch} --messages k.cl"),
    ] {
        let mut xegen = command(folder.path(), XEGEN, line);
        outcome(xegen.stdin(fs::File::open(path("k.cl")).unwrap())).failed_with(2, &["would overwrite the input"]);
        assert!(contents() == before, "{line}");
    }
    let twice = "compile k.cl -p bmg --emit llvm -o same --report ./same";
    outcome(&mut command(folder.path(), XEGEN, twice)).failed_with(2, &["two outputs"]);

    run(folder.path(), XEGEN, &format!("{launch} --save p=p.npy"));
    assert!(fs::read(path("p.npy")).unwrap().ends_with(&8i32.to_le_bytes()));
}

#[test]
fn an_open_file_is_added_to() {
    let folder = folder_with(&[("k.cl", TEST), ("k.d", "#define FOUR 4\n")]);
    let test = format!("'{XEGEN}' test k.cl -p bmg --counts");
    for script in [
        format!("(echo first; {test} /dev/stdout) >log"),
        format!("(echo first >&2; {test} /dev/stderr; echo 1 passed >&2) 2>log"),
        format!("echo first >log; {test} /dev/fd/3 3>>log; echo 1 passed >>log"),
        format!("echo first >log; {test} log >>log"),
    ] {
        outcome(command(folder.path(), "sh", "-c").arg(&script)).succeeded();
        let log = fs::read_to_string(folder.path().join("log")).unwrap();
        let starts: Vec<_> = log.lines().map(|line| &line[..5]).collect();
        assert_eq!(starts, ["first", "{\"fil", "1 pas"], "{script}");
    }
}
