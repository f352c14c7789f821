//! `builtin`: an OpenCL function that is one LLVM intrinsic, GenISA intrinsic or operation of the IR.

use heck::ToUpperCamelCase;
use pest::iterators::Pair;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::item::Item;
use crate::selection::{Kind, Selection};
use crate::source::Name;

pub(crate) const KEYWORDS: &[&str] = &["builtin"];

/// Each class of parameter, with a bit for each kind of type that it holds.
const CLASSES: [(&str, u8); 7] =
    [("signed", 1), ("unsigned", 2), ("int", 3), ("f32", 4), ("float", 12), ("number", 15), ("pointer", 16)];
const TRAITS: [&str; 3] = ["whole", "relaxed", "native"];

#[derive(pest_derive::Parser)]
#[grammar = "builtin/builtin.pest"]
struct Grammar;

struct Builtin {
    name: Name,
    kinds: Vec<u8>,
    code: TokenStream,
}

/// Checks the definitions and generates their table, sorted by name.
pub(crate) fn compile(items: &[Item], selection: &Selection, diagnostics: &mut Diagnostics) -> TokenStream {
    let items = items.iter().filter(|item| KEYWORDS.contains(&item.keyword.as_str()));
    let mut builtins: Vec<Builtin> = items.filter_map(|item| diagnostics.take(parse(item, selection))).collect();
    builtins.sort_by(|a, b| a.name.text.cmp(&b.name.text));
    for overloads in builtins.chunk_by(|a, b| a.name.text == b.name.text) {
        for (position, later) in overloads.iter().enumerate() {
            let overlaps = |earlier: &&Builtin| {
                earlier.kinds.len() == later.kinds.len()
                    && earlier.kinds.iter().zip(&later.kinds).all(|(a, b)| a & b != 0)
            };
            if let Some(earlier) = overloads[..position].iter().find(overlaps) {
                diagnostics.push(Diagnostic::duplicate("builtin", &later.name, earlier.name.span));
            }
        }
    }
    let code = builtins.iter().map(|builtin| &builtin.code);
    quote!(pub(crate) static BUILTINS: &[Builtin] = &[#(#code),*];)
}

fn children<const N: usize>(pair: Pair<'_, Rule>) -> [Pair<'_, Rule>; N] {
    let mut children = pair.into_inner();
    std::array::from_fn(|_| children.next().expect("the grammar yields this many children"))
}

fn parse(item: &Item, selection: &Selection) -> Result<Builtin, Diagnostic> {
    let [name, parameters, target, operation, operands, traits] = children(item.parse::<Grammar, _>(Rule::definition)?);
    let (mut names, mut classes, mut kinds) = (Vec::new(), Vec::new(), Vec::new());
    for [parameter, class] in parameters.into_inner().map(children) {
        let found = CLASSES.iter().find(|known| known.0 == class.as_str());
        let (class, kind) =
            found.ok_or_else(|| Diagnostic::unknown("class", &item.name(&class), CLASSES.map(|known| known.0)))?;
        names.push(parameter.as_str());
        classes.push(format_ident!("{}", class.to_upper_camel_case()));
        kinds.push(*kind);
    }
    let operand = |operand: Pair<Rule>| {
        if operand.as_rule() == Rule::constant {
            let [bits, value] =
                children(operand).map(|number| number.as_str().parse::<u32>().expect("at most nine digits"));
            return Ok(quote!(BuiltinOperand::Constant { bits: #bits, value: #value }));
        }
        let index = names.iter().position(|&name| name == operand.as_str());
        let index =
            index.ok_or_else(|| Diagnostic::unknown("parameter", &item.name(&operand), names.iter().copied()))?;
        Ok(quote!(BuiltinOperand::Parameter(#index)))
    };
    let operands = operands.into_inner().map(operand).collect::<Result<Vec<_>, Diagnostic>>()?;
    let (target, operation) = (target.as_str(), item.name(&operation));
    let kind = if target == "intrinsic" { Kind::Intrinsic } else { Kind::Operation };
    let declarations = &selection.declarations;
    match declarations.position(&operation.text, &[kind]).map(|found| declarations.signatures[found].parameters.len()) {
        _ if target == "llvm" => {}
        None => return Err(Diagnostic::unknown(target, &operation, [])),
        Some(count) if count != operands.len() => {
            return Err(Diagnostic::new(operation.span, format!("`{}` takes {count} operands", operation.text)));
        }
        Some(_) => {}
    }
    let traits: Vec<_> = traits.into_inner().collect();
    if let Some(unknown) = traits.iter().find(|word| !TRAITS.contains(&word.as_str())) {
        return Err(Diagnostic::unknown("trait", &item.name(unknown), TRAITS));
    }
    let [whole, relaxed, native] = TRAITS.map(|known| traits.iter().any(|word| word.as_str() == known));
    let (text, operation, target) = (name.as_str(), operation.text, format_ident!("{}", target.to_upper_camel_case()));
    let code = quote!(Builtin {
        name: #text, parameters: &[#(BuiltinClass::#classes),*], target: BuiltinTarget::#target, operation: #operation,
        operands: &[#(#operands),*], whole: #whole, relaxed: #relaxed, native: #native
    });
    Ok(Builtin { name: item.name(&name), kinds, code })
}
