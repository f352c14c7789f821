//! `form`: one thing that a name in a table may stand for, with the typed values that a row gives it.

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::grammar::{Node, Rule};
use crate::diagnostic::Diagnostic;
use crate::selection::{Kind, Selection};
use crate::source::Name;

const TYPES: [&str; 8] = ["operation", "intrinsic", "implicit", "builtin", "number", "real", "flag", "word"];
/// The importer applies an operation to at most so many operands.
const MOST_OPERANDS: usize = 3;

pub(super) struct Form {
    pub name: Name,
    docs: String,
    /// For each, one of `TYPES`, or else the words that it may be.
    fields: Vec<Vec<String>>,
}

/// The name of an enum's variant.
pub(super) fn variant(name: &Name) -> Ident {
    let camel = name.text.to_upper_camel_case();
    format_ident!("{}{camel}", if camel.starts_with(|first: char| first.is_ascii_digit()) { "N" } else { "" })
}

impl Form {
    pub fn check(node: &Node) -> Result<Self, Diagnostic> {
        let field = |field: Node| match &field.children().skip(1).map(|word| word.name()).collect::<Vec<_>>()[..] {
            [only] if !TYPES.contains(&&*only.text) => Err(Diagnostic::unknown("type", only, TYPES)),
            words => Ok(words.iter().map(|word| word.text.clone()).collect()),
        };
        let fields = node.all(Rule::field).map(field).collect::<Result<_, _>>()?;
        let name = node.child(1).name();
        if name.text.contains('.') || name.text == "builtin" {
            return Err(Diagnostic::new(name.span, format!("`{}` cannot be a name", name.text)));
        }
        Ok(Self { name: name.starting_with_letter()?, docs: node.item.docs.clone(), fields })
    }

    pub fn declaration(&self) -> TokenStream {
        let types = self.fields.iter().map(|words| match type_of(words) {
            "operation" => quote!(Op),
            "intrinsic" => quote!(Intrinsic),
            "implicit" => quote!(ImplicitArg),
            "number" => quote!(u32),
            "real" => quote!(f64),
            "flag" => quote!(bool),
            _ => quote!(&'static str),
        });
        let (docs, tuple) = (&self.docs, self.tuple(types.collect()));
        quote!(#[doc = #docs] #tuple)
    }

    /// The variant that a row's `use_of_form` makes. The builtins that it names go to `callees`.
    pub fn apply(
        &self,
        node: &Node,
        selection: &Selection,
        callees: &mut Vec<Name>,
    ) -> Result<TokenStream, Diagnostic> {
        let values: Vec<Name> = node.all(Rule::value).map(|value| value.name()).collect();
        if values.len() != self.fields.len() {
            return Err(node.error(format!("`{}` takes {} values", self.name.text, self.fields.len())));
        }
        let typed = || self.fields.iter().zip(&values);
        callees.extend(typed().filter(|(words, _)| type_of(words) == "builtin").map(|(_, name)| name.clone()));
        Ok(self.tuple(typed().map(|(words, name)| value(words, name, selection)).collect::<Result<_, _>>()?))
    }

    fn tuple(&self, members: Vec<TokenStream>) -> TokenStream {
        let variant = variant(&self.name);
        if members.is_empty() { quote!(#variant) } else { quote!(#variant(#(#members),*)) }
    }
}

fn type_of(words: &[String]) -> &str {
    if let [only] = words { only } else { "choice" }
}

fn value(words: &[String], name: &Name, selection: &Selection) -> Result<TokenStream, Diagnostic> {
    let (text, declarations) = (name.text.as_str(), &selection.declarations);
    let expected = |what: &str| Diagnostic::new(name.span, format!("expected {what}"));
    Ok(match type_of(words) {
        "operation" => {
            let signature = &declarations.signatures[declarations.find("operation", name, &[Kind::Operation])?];
            let mut shapes = signature.parameters.iter().map(|parameter| (parameter.shape, parameter.is_constant));
            let result = signature.result;
            let is_alike = shapes.all(|(shape, is_constant)| {
                (shape.scalars, shape.variable, shape.length) == (result.scalars, result.variable, Some(1))
                    && !is_constant
            });
            if !is_alike || !(1..=MOST_OPERANDS).contains(&signature.parameters.len()) {
                return Err(expected(&format!("an operation on 1 to {MOST_OPERANDS} scalars of its result's type")));
            }
            let variant = variant(name);
            quote!(Op::#variant)
        }
        "intrinsic" => intrinsic(name, selection)?,
        "implicit" => {
            let known = || declarations.implicits.iter().map(|implicit| implicit.name.text.as_str());
            known()
                .find(|&known| known == text)
                .ok_or_else(|| Diagnostic::unknown("implicit argument", name, known()))?;
            let variant = variant(name);
            quote!(ImplicitArg::#variant)
        }
        "number" => {
            let number = text.strip_prefix("0x").map_or(text.parse(), |digits| u32::from_str_radix(digits, 16));
            number.map_err(|_| expected("a whole number"))?.to_token_stream()
        }
        "real" => {
            text.parse::<f64>().ok().filter(|real| real.is_finite()).ok_or(expected("a number"))?.to_token_stream()
        }
        "flag" => text.parse::<bool>().map_err(|_| expected("`true` or `false`"))?.to_token_stream(),
        "choice" if !words.contains(&name.text) => return Err(expected(&format!("one of {}", words.join(", ")))),
        _ => quote!(#text),
    })
}

pub(super) fn intrinsic(name: &Name, selection: &Selection) -> Result<TokenStream, Diagnostic> {
    selection.declarations.find("intrinsic", name, &[Kind::Intrinsic])?;
    let variant = variant(name);
    Ok(quote!(Intrinsic::#variant))
}
