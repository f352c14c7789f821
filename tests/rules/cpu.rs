//! LLVM IR as code for this machine.

use std::process::Command;

use libloading::Library;

/// Compiles a module without optimization. Its code stays for the rest of the process.
pub fn load(module: &str) -> &'static Library {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("cpu.ll"), module).unwrap();
    let words = "-O0 -shared -fPIC -Wno-override-module cpu.ll -lm -o cpu.so".split(' ');
    let output = Command::new("clang-22").args(words).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    // SAFETY: nothing in it runs when it is loaded.
    Box::leak(Box::new(unsafe { Library::new(folder.path().join("cpu.so")) }.unwrap()))
}
