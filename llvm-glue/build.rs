//! Compiles the C++, and links the parts of clang and LLVM that xegen uses.

use std::env;
use std::path::Path;
use std::process::Command;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Each is before those that it needs.
const CLANG_PARTS: &str = "CodeGen Frontend Options Parse Serialization Sema APINotes Edit AnalysisLifetimeSafety Analysis ASTMatchers AST Lex Basic Support";
/// Only what is used of each is linked. The tests use inkwell's `Module`, which refers to the execution engine.
const LLVM_PARTS: &str =
    "ipo target executionengine irreader linker bitwriter coverage option frontenddriver frontendhlsl frontendopenmp";
/// LLVM's containers and arenas get their memory through these, and `src/memory.cpp` sees each request.
const ALLOCATORS: [(&str, &str); 4] = [
    ("malloc", "xegen_malloc"),
    ("calloc", "xegen_calloc"),
    ("realloc", "xegen_realloc"),
    ("_ZnwmSt11align_val_tRKSt9nothrow_t", "xegen_new_aligned"),
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=src");
    let [headers, libraries] = ["--includedir", "--libdir"].map(llvm_config);
    let (headers, libraries, out) = (headers?, libraries?, env::var("OUT_DIR")?);
    if !Path::new(&headers).join("clang").is_dir() {
        return Err("clang's headers are missing; `tools/setup` installs them, from libclang-22-dev".into());
    }
    println!("cargo::rustc-env=CLANG_RESOURCES={libraries}/clang/22");
    cc::Build::new()
        .cpp(true)
        .cpp_link_stdlib(None)
        .compiler("clang++-22")
        .std("c++17")
        .opt_level(1)
        .debug(false)
        .define("NDEBUG", None)
        .flags(["-isystem", &headers, "-fno-exceptions"])
        .files(["src/clang.cpp", "src/passes.cpp", "src/declarations.cpp", "src/library.cpp", "src/memory.cpp"])
        .compile("xegen_llvm_glue");

    let mut copy = Command::new("llvm-objcopy-22");
    copy.args(ALLOCATORS.map(|(old, new)| format!("--redefine-sym={old}={new}")));
    run(copy.arg(format!("{libraries}/libLLVMSupport.a")).arg(format!("{out}/libWatchedSupport.a")))?;

    println!("cargo::rustc-link-search=native={libraries}");
    let llvm = llvm_config(&format!("--link-static --libs {LLVM_PARTS}"))?.replace("LLVMSupport", "WatchedSupport");
    let clang = CLANG_PARTS.split(' ').map(|part| format!("clang{part}"));
    for library in clang.chain(llvm.split(' ').map(|word| word.trim_start_matches("-l").into())) {
        println!("cargo::rustc-link-lib=static:-bundle={library}");
    }
    // As shared libraries, these would slow each start of the program. Named as such, they come last, after any
    // allocator that replaces `new`.
    for library in ["stdc++", "z", "zstd"] {
        println!("cargo::rustc-link-lib=dylib:+verbatim=lib{library}.a");
    }
    Ok(())
}

fn llvm_config(words: &str) -> Result<String> {
    run(Command::new("llvm-config-22").args(words.split(' ')))
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
