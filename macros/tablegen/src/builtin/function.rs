//! `builtin`: an OpenCL function that is one LLVM intrinsic, GenISA intrinsic or operation of the IR.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::form::variant;
use super::grammar::{self, Node, Rule, number};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::item::Item;
use crate::selection::{Kind, Selection};
use crate::source::Name;

/// Each class of parameter, with a bit for each kind of type that it holds.
const CLASSES: [(&str, u8); 7] =
    [("signed", 1), ("unsigned", 2), ("int", 3), ("f32", 4), ("float", 12), ("number", 15), ("pointer", 16)];
const TRAITS: [&str; 3] = ["whole", "relaxed", "native"];

struct Builtin {
    name: Name,
    kinds: Vec<u8>,
    code: TokenStream,
}

/// Checks the definitions. Gives their table, sorted by name, and their names.
pub(super) fn compile(
    items: &[Item],
    selection: &Selection,
    diagnostics: &mut Diagnostics,
) -> (TokenStream, Vec<String>) {
    let items = items.iter().filter(|item| item.keyword == "builtin");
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
    let (code, names): (Vec<_>, _) = builtins.into_iter().map(|builtin| (builtin.code, builtin.name.text)).unzip();
    (quote!(pub(crate) static BUILTINS: &[Builtin] = &[#(#code),*];), names)
}

fn parse(item: &Item, selection: &Selection) -> Result<Builtin, Diagnostic> {
    let definition = grammar::parse(item, Rule::definition)?;
    let [name, parameters, target, operation, operands, traits] = std::array::from_fn(|n| definition.child(n));
    let (mut names, mut classes, mut kinds) = (Vec::new(), Vec::new(), Vec::new());
    for parameter in parameters.children() {
        let class = parameter.child(1).name();
        let found = CLASSES.iter().find(|known| known.0 == class.text);
        let (class, kind) = found.ok_or_else(|| Diagnostic::unknown("class", &class, CLASSES.map(|known| known.0)))?;
        names.push(parameter.child(0).pair.as_str());
        classes.push(format_ident!("{}", class.to_upper_camel_case()));
        kinds.push(*kind);
    }
    let operand = |operand: Node| {
        if operand.rule() == Rule::constant {
            let [bits, value] = [0, 1].map(|n| number(&operand.child(n)));
            return Ok(quote!(BuiltinOperand::Constant { bits: #bits, value: #value }));
        }
        let index = names.iter().position(|&name| name == operand.pair.as_str());
        let index = index.ok_or_else(|| Diagnostic::unknown("parameter", &operand.name(), names.iter().copied()))?;
        Ok(quote!(BuiltinOperand::Parameter(#index)))
    };
    let operands = operands.children().map(operand).collect::<Result<Vec<_>, Diagnostic>>()?;
    let target = checked_target(target.pair.as_str(), &operation.name(), operands.len(), selection)?;
    if let Some(unknown) = traits.children().find(|word| !TRAITS.contains(&word.pair.as_str())) {
        return Err(Diagnostic::unknown("trait", &unknown.name(), TRAITS));
    }
    let [whole, relaxed, native] = TRAITS.map(|known| traits.children().any(|word| word.pair.as_str() == known));
    let text = name.pair.as_str();
    let code = quote!(Builtin {
        name: #text, parameters: &[#(BuiltinClass::#classes),*], target: BuiltinTarget::#target,
        operands: &[#(#operands),*], whole: #whole, relaxed: #relaxed, native: #native
    });
    Ok(Builtin { name: name.name(), kinds, code })
}

fn checked_target(
    target: &str,
    name: &Name,
    operands: usize,
    selection: &Selection,
) -> Result<TokenStream, Diagnostic> {
    let text = &name.text;
    let kind = match target {
        "llvm" => return Ok(quote!(Llvm(#text))),
        "intrinsic" => Kind::Intrinsic,
        _ => Kind::Operation,
    };
    let declarations = &selection.declarations;
    let count = declarations.signatures[declarations.find(target, name, &[kind])?].parameters.len();
    if count != operands {
        return Err(Diagnostic::new(name.span, format!("`{text}` takes {count} operands")));
    }
    let variant = variant(name);
    Ok(if kind == Kind::Intrinsic { quote!(Intrinsic(Intrinsic::#variant)) } else { quote!(Operation(Op::#variant)) })
}
