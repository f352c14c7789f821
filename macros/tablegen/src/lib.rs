//! xegen's definition language: parser, checker and generators.
//!
//! [`Sources`] are split into items, families are expanded, each kind of item is parsed and checked by the module
//! that owns it, and the checked model becomes Rust.

mod builtin;
mod diagnostic;
mod item;
mod machine;
mod node;
mod selection;
mod source;

use std::path::Path;

use diagnostic::Diagnostics;
pub use source::Sources;

/// A generated file: its name in `OUT_DIR`, and its text.
pub type Generated = (&'static str, String);

/// Checks the definitions and generates code from them.
///
/// # Errors
/// Every mistake found, rendered with its file, line and column.
pub fn compile(sources: &Sources) -> Result<Vec<Generated>, String> {
    let mut diagnostics = Diagnostics::default();
    let items =
        item::split(sources, &[machine::KEYWORDS, selection::KEYWORDS, builtin::KEYWORDS].concat(), &mut diagnostics);
    diagnostics.finish(sources)?;
    let machine = machine::check(&items, &mut diagnostics);
    diagnostics.finish(sources)?;
    let selection = selection::check(&items, &machine, &mut diagnostics);
    diagnostics.finish(sources)?;
    let builtins = builtin::compile(&items, &selection, &mut diagnostics);
    diagnostics.finish(sources)?;
    let mut files = selection::generate(&selection, &machine, sources);
    files.push(("machine.rs", format(machine::generate(&machine))));
    files.push(("builtins.rs", format(builtins)));
    Ok(files)
}

/// The body of a build script: compiles the `.def` files under `folders` into `OUT_DIR`, or exits with the errors.
pub fn build(folders: &[&str]) {
    for folder in folders {
        println!("cargo::rerun-if-changed={folder}");
    }
    if let Err(message) = write_generated(folders) {
        eprintln!("{message}");
        std::process::exit(1);
    }
}

fn write_generated(folders: &[&str]) -> Result<(), String> {
    let out = std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?;
    let mut sources = Sources::default();
    for folder in folders {
        sources.add_folder(Path::new(folder))?;
    }
    for (name, text) in compile(&sources)? {
        std::fs::write(Path::new(&out).join(name), text).map_err(|error| format!("{name}: {error}"))?;
    }
    Ok(())
}

fn format(code: proc_macro2::TokenStream) -> String {
    prettyplease::unparse(&syn::parse2(code).expect("generators emit valid Rust"))
}
