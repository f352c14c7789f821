//! The templates of `text` and `option`.

use proc_macro2::TokenStream;
use quote::quote;

use super::fields::Fields;
use super::grammar::Node;
use crate::diagnostic::Diagnostic;
use crate::machine::generate::camel_word;
use crate::source::Name;

const NUMBER_VIEWS: [&str; 3] = ["hex", "label", "address"];
const OPERAND_VIEWS: [&str; 4] = ["register", "element", "value", "negation"];

/// A slice of `Piece`.
pub(super) fn check(node: &Node, fields: &Fields) -> Result<TokenStream, Diagnostic> {
    let text = node.string();
    let mut pieces = Vec::new();
    for (index, part) in text.split("{?").enumerate() {
        let (optional, rest) = match part.split_once("?}") {
            Some(halves) if index > 0 => halves,
            None if index == 0 => ("", part),
            _ => return Err(node.error("each `{?` needs its `?}`, and they do not nest")),
        };
        let optional = plain(optional, node, fields)?;
        pieces.extend((index > 0).then(|| quote!(Piece::Optional(&[#(#optional),*]))));
        pieces.extend(plain(rest, node, fields)?);
    }
    Ok(quote!(&[#(#pieces),*]))
}

fn plain(text: &str, node: &Node, fields: &Fields) -> Result<Vec<TokenStream>, Diagnostic> {
    let mut pieces = Vec::new();
    for (index, part) in text.split('{').enumerate() {
        let literal = match part.split_once('}') {
            Some((inside, rest)) if index > 0 => {
                placeholder(inside, node, fields).map(|it| pieces.push(it)).map(|()| rest)?
            }
            None if index == 0 => part,
            _ => return Err(node.error("each `{` needs its `}`")),
        };
        pieces.extend((!literal.is_empty()).then(|| quote!(Piece::Literal(#literal))));
    }
    Ok(pieces)
}

fn placeholder(inside: &str, node: &Node, fields: &Fields) -> Result<TokenStream, Diagnostic> {
    let name = |text: &str| Name { text: text.into(), span: node.span() };
    match inside.split_once(':') {
        None if inside == "mnemonic" => Ok(quote!(Piece::Mnemonic)),
        None => fields.find(&name(inside)).map(|(slot, _)| quote!(Piece::Field(#slot, NumberView::Plain))),
        Some((path, view)) if NUMBER_VIEWS.contains(&view) => {
            let ((slot, _), view) = (fields.find(&name(path))?, camel_word(view));
            Ok(quote!(Piece::Field(#slot, NumberView::#view)))
        }
        Some((operand, view)) if OPERAND_VIEWS.contains(&view) => {
            let (operand, view) = (Fields::find_operand(&name(operand))?, camel_word(view));
            Ok(quote!(Piece::Operand(#operand, OperandView::#view)))
        }
        Some((_, view)) => Err(Diagnostic::unknown("view", &name(view), NUMBER_VIEWS.into_iter().chain(OPERAND_VIEWS))),
    }
}
