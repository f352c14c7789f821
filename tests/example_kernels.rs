//! The kernels in `examples/` give, through `xegen run`, what NumPy gives.

use std::process::Command;

fn check(options: &[&str]) {
    // Debian's Python has the NumPy that `tools/setup --tests` installs.
    let output = Command::new("/usr/bin/python3")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tools/check-examples"))
        .args(["--xegen", env!("CARGO_BIN_EXE_xegen")])
        .args(options)
        .output()
        .unwrap();
    let [out, messages] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && out.matches("ok  ").count() == 14, "{out}{messages}");
}

#[test]
fn the_examples_agree_with_numpy() {
    check(&[]);
}

#[test]
fn so_does_their_machine_code() {
    check(&["--native", "--finalizer", "intel"]);
    check(&["--native", "--finalizer", "xegen"]);
}
