//! The rewriter's matchers, and a function for each replacement.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::matcher::{tree, value};
use crate::machine::generate::snake;
use crate::selection::candidate::Candidate;
use crate::selection::expression::{Make, Replacement, Step, Term, Typing};
use crate::selection::grammar::Number;
use crate::selection::model::Selection;
use crate::selection::rule::{Body, Lowering, Phase};
use crate::selection::signature::Kind;
use crate::selection::tokens::{flags, op, scalar};

pub(super) fn generate(selection: &Selection) -> TokenStream {
    let action = |index: usize, candidate: &Candidate| {
        let (rule, function) = (&selection.rules[index], format_ident!("replace_{index}"));
        let bindings = candidate.bindings.values().map(value);
        let types = borrowed_classes(rule).into_iter().map(|class| {
            let place = candidate.classes.iter().find(|(_, other)| rule.inference.root(*other) == class);
            let subject = value(&place.expect("every class has a path").0);
            quote!(cx.function()[#subject].ty.scalar)
        });
        quote!(return Some((#index, #function(cx, v, #(#bindings,)* #(#types),*)));)
    };
    let (rewrite, expand) = (tree(selection, Phase::Rewrite, action), tree(selection, Phase::Expand, action));
    let functions = selection.rules.iter().enumerate().filter_map(|(index, rule)| match &rule.body {
        Body::Replacement(replacement) => Some(function(selection, index, rule, replacement)),
        _ => None,
    });
    quote! {
        /// The rule that matched `v`, and the value that replaces it.
        pub(super) fn rewrite(cx: &mut Rewriter, v: Value) -> Option<(usize, Value)> { #rewrite None }
        pub(super) fn expand(cx: &mut Rewriter, v: Value) -> Option<(usize, Value)> { #expand None }
        #(#functions)*
    }
}

/// The classes of the pattern that lend their type to something in the replacement.
fn borrowed_classes(rule: &Lowering) -> Vec<usize> {
    let Body::Replacement(replacement) = &rule.body else { return Vec::new() };
    let classes = replacement.steps.iter().filter_map(|step| match step.ty {
        Typing::Like(class) => Some(class),
        Typing::Fixed(_) => None,
    });
    classes.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn term(term: Term) -> Ident {
    match term {
        Term::Binding(index) => format_ident!("b{index}"),
        Term::Step(index) => format_ident!("s{index}"),
    }
}

fn function(selection: &Selection, index: usize, rule: &Lowering, replacement: &Replacement) -> TokenStream {
    let name = format_ident!("replace_{index}");
    let bindings = (0..rule.bindings.len()).map(|index| term(Term::Binding(index)));
    let types = borrowed_classes(rule).into_iter().map(|class| format_ident!("t{class}"));
    let names = (0..replacement.steps.len()).map(|index| term(Term::Step(index)));
    let steps = replacement.steps.iter().map(|it| step(selection, it));
    let result = term(replacement.result);
    quote! {
        fn #name(cx: &mut Rewriter, v: Value, #(#bindings: Value,)* #(#types: Scalar),*) -> Value {
            #(let #names = #steps;)*
            #result
        }
    }
}

fn step(selection: &Selection, step: &Step) -> TokenStream {
    let scalar = match step.ty {
        Typing::Fixed(fixed) => scalar(fixed),
        Typing::Like(class) => quote::ToTokens::into_token_stream(format_ident!("t{class}")),
    };
    match &step.make {
        Make::Literal(Number::Integer(number)) => {
            let bits = *number as u64;
            quote!(cx.integer(#scalar, #bits))
        }
        Make::Literal(Number::Float(bits)) => quote!(cx.float(#scalar, f64::from_bits(#bits))),
        Make::Apply { signature, flags: names, operands } => {
            let (signature, operands) =
                (&selection.declarations.signatures[*signature], operands.iter().copied().map(term));
            if signature.kind == Kind::Helper {
                let helper = snake(&signature.name);
                return quote!(cx.#helper(v, #(#operands),*));
            }
            let length = step.length.map_or(quote!(cx.function()[v].ty.count), |length| quote!(#length));
            let (op, flags) = (op(signature), flags(names));
            quote!(cx.make_with(#op, Type::vector(#scalar, #length), #flags, &[#(#operands),*]))
        }
    }
}
