#[path = "build/prototypes.rs"]
mod prototypes;
#[path = "build/runtime.rs"]
mod runtime;
#[allow(dead_code)]
#[path = "src/llvm/signature.rs"]
mod signature;
#[path = "build/tool.rs"]
mod tool;

fn main() {
    let exports = concat!("-Wl,--version-script=", env!("CARGO_MANIFEST_DIR"), "/opencl/exports.map");
    // Its code is compiled as a program's, whose symbols nothing replaces. Its threads outlive a `dlclose`.
    for argument in ["-shared", "-Wl,-Bsymbolic", "-Wl,-z,nodelete", "-Wl,-z,pack-relative-relocs", exports] {
        println!("cargo::rustc-link-arg-bin=libxegen_opencl={argument}");
    }
    // At an address of the loader's choice, LLVM's tables take longer to relocate than a small kernel to compile.
    println!("cargo::rustc-link-arg-bin=xegen=-no-pie");
    xegen_tablegen::build(&["isa-defs", "intrinsics-defs"]);
    if let Err(error) = runtime::build().and_then(|()| runtime::check_calls()) {
        eprintln!("cannot build the run-time library: {error}");
        std::process::exit(1);
    }
}
