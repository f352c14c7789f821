//! The front end's half of the language: OpenCL's builtins, and tables of the names in LLVM IR, SPIR-V and OpenCL C.

mod form;
mod function;
mod grammar;
mod spirv;
mod table;

use proc_macro2::TokenStream;

use crate::diagnostic::Diagnostics;
use crate::item::Item;
use crate::machine::model::Machine;
use crate::selection::Selection;
use crate::source::{Name, Sources};

pub(crate) fn keywords() -> Vec<&'static str> {
    ["builtin", "form"].into_iter().chain(table::TABLES.iter().map(|table| table.keyword)).collect()
}

/// The first table that has no row, though the front end reads it.
pub(crate) fn empty_table(items: &[Item]) -> Option<&'static str> {
    table::TABLES.iter().map(|table| table.keyword).find(|&keyword| !items.iter().any(|item| item.keyword == keyword))
}

pub(crate) struct Builtins {
    pub code: TokenStream,
    /// The builtins that rows call and no definition answers. The run-time library must have them.
    left_to_library: Vec<Name>,
}

impl Builtins {
    /// A line for each, with its name, a space, and where a row names it.
    pub fn library_calls(&self, sources: &Sources) -> String {
        let line = |name: &Name| {
            let (path, line) = sources.locate(name.span);
            let before = sources.files[name.span.file].text[..name.span.start].rsplit('\n').next().unwrap_or_default();
            format!("{} {path}:{line}:{}\n", name.text, before.chars().count() + 1)
        };
        self.left_to_library.iter().map(line).collect()
    }
}

pub(crate) fn compile(
    items: &[Item],
    machine: &Machine,
    selection: &Selection,
    diagnostics: &mut Diagnostics,
) -> Builtins {
    let (mut code, defined) = function::compile(items, selection, diagnostics);
    let (mut callees, mut families) = (Vec::new(), Vec::new());
    for table in table::TABLES {
        let rows = table.check(items, machine, selection, diagnostics);
        code.extend(table.generate(&rows));
        callees.extend(rows.callees);
        if table.keyword == "opencl_family" {
            families = rows.rows;
        }
    }
    callees.retain(|name| !defined.contains(&name.text) && !families.iter().any(|family| family.matches(&name.text)));
    Builtins { code, left_to_library: callees }
}
