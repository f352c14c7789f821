#[path = "build/runtime.rs"]
mod runtime;
#[allow(dead_code)]
#[path = "src/llvm/signature.rs"]
mod signature;

fn main() {
    let exports = concat!("-Wl,--version-script=", env!("CARGO_MANIFEST_DIR"), "/opencl/exports.map");
    // Its code is compiled as a program's, whose symbols nothing replaces. Its threads outlive a `dlclose`.
    for argument in ["-shared", "-Wl,-Bsymbolic", "-Wl,-z,nodelete", exports] {
        println!("cargo::rustc-link-arg-bin=libxegen_opencl={argument}");
    }
    xegen_tablegen::build(&["isa-defs", "intrinsics-defs"]);
    if let Err(error) = runtime::build().and_then(|()| runtime::check_calls()) {
        eprintln!("cannot build the run-time library: {error}");
        std::process::exit(1);
    }
}
