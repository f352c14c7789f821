//! The tables of names. A row says which of its table's forms a name stands for.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use rspirv::spirv::{BuiltIn, Capability, ExecutionMode};

use super::form::{self, Form};
use super::grammar::{self, Node, Rule, number};
use super::spirv::{Call, Instruction};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::item::Item;
use crate::machine::model::{Machine, find};
use crate::selection::Selection;
use crate::source::Name;

/// What the names of a table are.
#[derive(Clone, Copy)]
enum Key {
    Word,
    /// A word that may start or end with `*`. Of those that match, the longest counts.
    Pattern,
    /// A word with a number, which another may have too.
    Numbered,
    /// A word that a platform may need a feature for.
    Offered,
    Intrinsic,
    /// An instruction of SPIR-V's core or of `OpenCL.std`.
    Instruction {
        is_extended: bool,
    },
    /// A value of the named one of SPIR-V's enums.
    Enumerant(&'static str, fn(&str) -> Option<u32>),
}

pub(super) struct Table {
    pub keyword: &'static str,
    key: Key,
}

pub(super) const TABLES: &[Table] = &[
    Table { keyword: "llvm_intrinsic", key: Key::Word },
    Table { keyword: "llvm_math", key: Key::Word },
    Table { keyword: "genisa_import", key: Key::Intrinsic },
    Table { keyword: "igc_parameter", key: Key::Numbered },
    Table { keyword: "igc_precision", key: Key::Word },
    Table { keyword: "opencl_extension", key: Key::Offered },
    Table { keyword: "opencl_macro", key: Key::Word },
    Table { keyword: "opencl_image", key: Key::Word },
    Table { keyword: "opencl_family", key: Key::Pattern },
    Table { keyword: "opencl_symbol", key: Key::Pattern },
    Table { keyword: "spirv_instruction", key: Key::Instruction { is_extended: false } },
    Table { keyword: "spirv_opencl", key: Key::Instruction { is_extended: true } },
    Table { keyword: "spirv_set", key: Key::Pattern },
    Table { keyword: "spirv_extension", key: Key::Word },
    Table {
        keyword: "spirv_capability",
        key: Key::Enumerant("capability", |it| Some(it.parse::<Capability>().ok()? as u32)),
    },
    Table {
        keyword: "spirv_variable",
        key: Key::Enumerant("built-in variable", |it| Some(it.parse::<BuiltIn>().ok()? as u32)),
    },
    Table {
        keyword: "spirv_mode",
        key: Key::Enumerant("execution mode", |it| Some(it.parse::<ExecutionMode>().ok()? as u32)),
    },
];

enum Meaning {
    Form(TokenStream),
    /// The rows of one instruction, which differ in their operands.
    Calls(Vec<Call>),
}

pub(super) struct Row {
    name: Name,
    key: TokenStream,
    /// Its number, or the feature that it needs.
    detail: TokenStream,
    meaning: Meaning,
}

impl Row {
    pub fn matches(&self, name: &str) -> bool {
        let (pattern, word) = (&self.name.text, self.name.text.trim_matches('*'));
        match (pattern.starts_with('*'), pattern.ends_with('*')) {
            (true, true) => name.contains(word),
            (true, false) => name.ends_with(word),
            (false, true) => name.starts_with(word),
            (false, false) => name == word,
        }
    }
}

#[derive(Default)]
pub(super) struct Rows {
    forms: Vec<Form>,
    pub rows: Vec<Row>,
    /// The builtins that they name.
    pub callees: Vec<Name>,
}

impl Rows {
    fn declare(&mut self, form: Form) -> Result<(), Diagnostic> {
        match self.forms.iter().find(|other| form::variant(&other.name) == form::variant(&form.name)) {
            Some(first) => return Err(Diagnostic::duplicate("form", &form.name, first.name.span)),
            None => self.forms.push(form),
        }
        Ok(())
    }

    fn add(&mut self, row: Row) -> Result<(), Diagnostic> {
        let key = row.key.to_string();
        let Some(first) = self.rows.iter_mut().find(|other| other.key.to_string() == key) else {
            self.rows.push(row);
            return Ok(());
        };
        match (&mut first.meaning, row.meaning) {
            (Meaning::Calls(calls), Meaning::Calls(new)) if !calls.iter().any(|call| call.overlaps(&new[0])) => {
                calls.extend(new);
                Ok(())
            }
            _ => Err(Diagnostic::duplicate("the row for", &row.name, first.name.span)),
        }
    }
}

impl Table {
    pub fn check(
        &self,
        items: &[Item],
        machine: &Machine,
        selection: &Selection,
        diagnostics: &mut Diagnostics,
    ) -> Rows {
        let mut rows = Rows::default();
        for item in items.iter().filter(|item| item.keyword == "form") {
            let declared = grammar::parse(item, Rule::form).and_then(|node| match node.child(0).name() {
                table if table.text == self.keyword => rows.declare(Form::check(&node)?),
                table if TABLES.iter().any(|other| other.keyword == table.text) => Ok(()),
                table => Err(Diagnostic::unknown("table", &table, TABLES.iter().map(|table| table.keyword))),
            });
            diagnostics.take(declared);
        }
        for item in items.iter().filter(|item| item.keyword == self.keyword) {
            let row = grammar::parse(item, Rule::row).and_then(|node| self.row(&node, machine, selection, &mut rows));
            diagnostics.take(row.and_then(|row| rows.add(row)));
        }
        rows
    }

    fn row(&self, node: &Node, machine: &Machine, selection: &Selection, rows: &mut Rows) -> Result<Row, Diagnostic> {
        let name = node.child(1).name();
        let is_allowed = |part: &Node| match part.rule() {
            Rule::key => matches!(self.key, Key::Pattern) || !name.text.contains('*'),
            Rule::numbering => matches!(self.key, Key::Numbered),
            Rule::needs => matches!(self.key, Key::Offered),
            Rule::call => matches!(self.key, Key::Instruction { .. }),
            Rule::patterns => node.get(Rule::call).is_some(),
            _ => true,
        };
        if let Some(part) = node.children().find(|part| !is_allowed(part)) {
            return Err(part.error(format!("this row of `{}` cannot have this", self.keyword)));
        }

        let (mut key, mut detail, mut call) = (name.text.to_token_stream(), quote!(()), None);
        match self.key {
            Key::Word | Key::Pattern => {}
            Key::Numbered => {
                let numbering =
                    node.get(Rule::numbering).ok_or_else(|| node.child(1).error("expected `= NUMBER` after this"))?;
                detail = number(&numbering.child(0)).to_token_stream();
            }
            Key::Offered => {
                detail = quote!(None);
                if let Some(feature) = node.get(Rule::needs).map(|needs| needs.child(0).name()) {
                    let variant = find(&machine.features, &feature).map(|_| form::variant(&feature))?;
                    detail = quote!(Some(Feature::#variant));
                }
            }
            Key::Intrinsic => key = form::intrinsic(&name, selection)?,
            Key::Instruction { is_extended } => {
                let instruction = Instruction::find(&name, is_extended)?;
                call = node.get(Rule::call).map(|call| instruction.call(node, &call)).transpose()?;
                key = instruction.opcode.to_token_stream();
            }
            Key::Enumerant(what, value) => {
                key = value(&name.text).ok_or_else(|| Diagnostic::unknown(what, &name, []))?.to_token_stream();
            }
        }

        let meaning = match call {
            Some(call) => {
                rows.callees.push(call.callee.clone());
                Meaning::Calls(vec![call])
            }
            None => {
                let used = node.get(Rule::use_of_form).expect("a row has a call or a form");
                let (wanted, known) = (used.child(0).name(), rows.forms.iter().map(|form| form.name.text.as_str()));
                let form = rows.forms.iter().find(|form| form.name.text == wanted.text);
                let form = form.ok_or_else(|| Diagnostic::unknown("form", &wanted, known))?;
                Meaning::Form(form.apply(&used, selection, &mut rows.callees)?)
            }
        };
        Ok(Row { name, key, detail, meaning })
    }

    /// An enum of the forms, with `of` to look a name up. Plain words are also listed in `ROWS`, with their details.
    pub fn generate(&self, rows: &Rows) -> TokenStream {
        let (name, forms) =
            (format_ident!("{}", self.keyword.to_upper_camel_case()), rows.forms.iter().map(Form::declaration));
        let calls = matches!(self.key, Key::Instruction { .. }).then(|| quote!(Builtin(&'static [SpirvCall]),));
        let meaning = |row: &Row| match &row.meaning {
            Meaning::Form(form) => quote!(Self::#form),
            Meaning::Calls(calls) => {
                let calls = calls.iter().map(|call| &call.code);
                quote!(Self::Builtin(&[#(#calls),*]))
            }
        };
        let mut by_length: Vec<&Row> = rows.rows.iter().collect();
        by_length.sort_by_key(|row| (std::cmp::Reverse(row.name.text.trim_matches('*').len()), row.name.text.len()));
        let arms = by_length.into_iter().map(|row| {
            let (key, word, meaning) = (&row.key, row.name.text.trim_matches('*'), meaning(row));
            match (row.name.text.starts_with('*'), row.name.text.ends_with('*')) {
                (true, true) => quote!(_ if key.contains(#word) => Some(#meaning)),
                (true, false) => quote!(_ if key.ends_with(#word) => Some(#meaning)),
                (false, true) => quote!(_ if key.starts_with(#word) => Some(#meaning)),
                (false, false) => quote!(#key => Some(#meaning)),
            }
        });
        let (key, detail) = match self.key {
            Key::Word | Key::Pattern => (quote!(&str), quote!(())),
            Key::Numbered => (quote!(&str), quote!(u32)),
            Key::Offered => (quote!(&str), quote!(Option<Feature>)),
            Key::Intrinsic => (quote!(Intrinsic), quote!(())),
            Key::Instruction { .. } | Key::Enumerant(..) => (quote!(u32), quote!(())),
        };
        let listed = rows.rows.iter().map(|row| {
            let (Row { key, detail, .. }, meaning) = (row, meaning(row));
            quote!((#key, #detail, #meaning))
        });
        let listing = matches!(self.key, Key::Word | Key::Numbered | Key::Offered)
            .then(|| quote!(pub const ROWS: &[(&str, #detail, Self)] = &[#(#listed),*];));
        quote! {
            #[derive(Clone, Copy, PartialEq)]
            pub(crate) enum #name { #calls #(#forms),* }

            impl #name {
                #listing

                pub fn of(key: #key) -> Option<Self> {
                    match key { #(#arms,)* _ => None }
                }
            }
        }
    }
}
