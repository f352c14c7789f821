#[path = "build/runtime.rs"]
mod runtime;
#[allow(dead_code)]
#[path = "src/llvm/builtins/signature.rs"]
mod signature;

fn main() {
    xegen_tablegen::build(&["isa-defs", "intrinsics-defs"]);
    if let Err(error) = runtime::build() {
        eprintln!("cannot build the run-time library: {error}");
        std::process::exit(1);
    }
}
