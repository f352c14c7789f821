#[path = "build/runtime.rs"]
mod runtime;
#[allow(dead_code)]
#[path = "src/llvm/signature.rs"]
mod signature;

fn main() {
    xegen_tablegen::build(&["isa-defs", "intrinsics-defs"]);
    if let Err(error) = runtime::build().and_then(|()| runtime::check_calls()) {
        eprintln!("cannot build the run-time library: {error}");
        std::process::exit(1);
    }
}
