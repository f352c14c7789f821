//! xegen's definition language: parser, checker and generators.
//!
//! [`Sources`] are split into items, families are expanded, each kind of item is parsed and checked by the module
//! that owns it, and the checked model becomes Rust.

mod builtin;
mod diagnostic;
mod item;
mod machine;
mod native;
mod node;
mod output;
mod selection;
mod source;

use std::path::Path;

use diagnostic::Diagnostics;
use item::Item;
use machine::model::Machine;
pub use output::Generated;
use output::format;
use selection::Selection;
pub use source::Sources;

/// Checks the definitions and generates code from them.
///
/// # Errors
/// Every mistake found, rendered with its file, line and column.
pub fn compile(sources: &Sources) -> Result<Vec<Generated>, String> {
    let mut diagnostics = Diagnostics::default();
    let (items, machine, selection) = check(sources, &mut diagnostics)?;
    let builtins = builtin::compile(&items, &machine, &selection, &mut diagnostics);
    diagnostics.finish(sources)?;
    let native = native::compile(&items, &machine, selection.free_meanings(), &mut diagnostics);
    diagnostics.finish(sources)?;
    let mut files = selection::generate(&selection, &machine, sources);
    files.extend(machine::generate(&machine).map(|(name, code)| (name, format(code))));
    files.push(("library_calls.txt", builtins.library_calls(sources)));
    files.push(("builtins.rs", format(builtins.code)));
    if let Some(([encodings, lowerings], page)) = native {
        files.extend([("native.rs", format(encodings)), ("lowerings.rs", format(lowerings)), ("native.md", page)]);
    }
    Ok(files)
}

/// Each rule's pattern at each of its typings, from which tests make kernels.
///
/// # Errors
/// As [`compile`].
pub fn rule_samples(sources: &Sources) -> Result<serde_json::Value, String> {
    let (_, machine, selection) = check(sources, &mut Diagnostics::default())?;
    Ok(selection::samples(&selection, machine.platforms.iter().filter(|it| !it.is_mere_device).count()))
}

fn split(sources: &Sources, diagnostics: &mut Diagnostics) -> Result<Vec<Item>, String> {
    let items = item::split(
        sources,
        &[machine::KEYWORDS, selection::KEYWORDS, &builtin::keywords(), &native::keywords()].concat(),
        diagnostics,
    );
    diagnostics.finish(sources).map(|()| items)
}

fn check(sources: &Sources, diagnostics: &mut Diagnostics) -> Result<(Vec<Item>, Machine, Selection), String> {
    let items = split(sources, diagnostics)?;
    let mut machine = machine::check(&items, diagnostics);
    machine.raw_messages = native::raw::check(&items, diagnostics);
    diagnostics.finish(sources)?;
    let selection = selection::check(&items, &machine, diagnostics);
    diagnostics.finish(sources)?;
    Ok((items, machine, selection))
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
    if let Some(table) = builtin::empty_table(&split(&sources, &mut Diagnostics::default())?) {
        return Err(format!(
            "error: no definition is a row of `{table}`, so files that come with xegen are missing\n\
             help: put your own files over those of this version, and keep the rest"
        ));
    }
    for (name, text) in compile(&sources)? {
        std::fs::write(Path::new(&out).join(name), text).map_err(|error| format!("{name}: {error}"))?;
    }
    Ok(())
}
