//! xegen as a step of a build.

use std::fs;
use std::process::Command;

use crate::support::xegen_in;

const XEGEN: &str = env!("CARGO_BIN_EXE_xegen");
const KERNEL: &str = "kernel void k(global int *p) { *p = VALUE; }";

fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn several_inputs_are_written_together_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("a.cl", KERNEL), ("b.cl", KERNEL), ("c.cl", "broken")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    xegen_in(folder.path(), "compile a.cl b.cl c.cl -DVALUE=1 -p bmg -o out").failed_with(1, &["c.cl"]);
    assert!(!folder.path().join("out/a/k.visaasm").exists());
    xegen_in(folder.path(), "compile a.cl ./a.cl -p bmg -o out").failed_with(2, &["the same output"]);
    xegen_in(folder.path(), "compile a.cl b.cl -DVALUE=1 -p bmg -o out").succeeded();

    let source = fs::File::open(folder.path().join("a.cl")).unwrap();
    let piped = stdout(Command::new(XEGEN).args(["compile", "-", "-DVALUE=1", "-p", "bmg"]).stdin(source));
    assert_eq!(fs::read_to_string(folder.path().join("out/b/k.visaasm")).unwrap(), piped);
}

#[test]
fn the_ocloc_command_line_gives_the_same_binary() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), KERNEL).unwrap();
    let words = [
        "ocloc",
        "compile",
        "-file",
        "k.cl",
        "-device",
        "acm-g10",
        "-options",
        "-w -D \"VALUE=3 + 4\"",
        "-out_dir",
        "d",
    ];
    assert_eq!(stdout(Command::new(XEGEN).args(words).current_dir(&folder)), "Build succeeded.\n");
    xegen_in(folder.path(), "compile k.cl -DVALUE=7 -p dg2 --emit zebin -o k.bin").succeeded();
    assert!(fs::read(folder.path().join("d/k_dg2.bin")).unwrap() == fs::read(folder.path().join("k.bin")).unwrap());
    assert!(xegen_in(folder.path(), "completions bash").succeeded().contains("--emit"));
}

#[test]
fn ninja_rebuilds_a_kernel_when_its_header_changes() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("CMakeLists.txt", include_str!("../../examples/CMakeLists.txt"));
    write("saxpy.cl", include_str!("../../examples/saxpy.cl"));
    write("reduce.cl", &format!("#include \"value.h\"\n{KERNEL}"));
    write("value.h", "#define VALUE 1");
    stdout(
        Command::new("cmake").args(["-G", "Ninja", "-B", "build", &format!("-DXEGEN={XEGEN}")]).current_dir(&folder),
    );
    let build = || stdout(Command::new("ninja").args(["-C", "build"]).current_dir(&folder));
    assert!(build().contains("saxpy.bin"));
    assert!(build().contains("no work to do"));
    write("value.h", "#define VALUE 2");
    let rebuilt = build();
    assert!(rebuilt.contains("reduce.bin") && !rebuilt.contains("saxpy.bin"), "{rebuilt}");
}
