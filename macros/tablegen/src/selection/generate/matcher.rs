//! Compiles the candidates of one phase into a decision tree. Neighbours that make the same test share it.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::machine::generate::snake;
use crate::selection::candidate::{Candidate, Path, Test};
use crate::selection::grammar::Number;
use crate::selection::model::Selection;
use crate::selection::rule::{Lowering, Phase};
use crate::selection::tokens::{flags, op};

struct Row<'a> {
    index: usize,
    candidate: &'a Candidate,
    tests: Vec<&'a Test>,
}

struct Tree<'a, F> {
    selection: &'a Selection,
    action: F,
}

pub(super) fn value(path: &Path) -> Ident {
    format_ident!("v{}", path.iter().map(|index| format!("_{index}")).collect::<String>())
}

/// Statements over a `Matcher` named `cx` and a value `v` that run `action` for the first rule that matches.
pub(super) fn tree(
    selection: &Selection,
    phase: Phase,
    action: impl Fn(usize, &Candidate) -> TokenStream,
) -> TokenStream {
    let rules = selection.rules.iter().enumerate().filter(|(_, rule)| rule.phase == phase);
    let rows = rules.flat_map(|(index, rule)| {
        rule.candidates.iter().map(move |candidate| Row { index, candidate, tests: candidate.tests.iter().collect() })
    });
    Tree { selection, action }.rows(rows.collect())
}

impl<F: Fn(usize, &Candidate) -> TokenStream> Tree<'_, F> {
    fn rows(&self, mut rows: Vec<Row>) -> TokenStream {
        let mut code = TokenStream::new();
        while let Some(first) = rows.first() {
            let test = first.tests.first().copied();
            let shares = |other: &&Test| match (test, other) {
                (Some(Test::Operation(path, _)), Test::Operation(other, _)) => path == other,
                _ => test == Some(*other),
            };
            let count = rows.iter().take_while(|row| row.tests.iter().any(shares)).count();
            let mut run: Vec<_> = rows.drain(..count.max(1)).collect();
            let Some(test) = test else {
                code.extend(self.leaf(&run[0]));
                continue;
            };
            let taken = run.iter_mut().map(|row| row.tests.remove(row.tests.iter().position(shares).unwrap_or(0)));
            let taken: Vec<_> = taken.collect();
            code.extend(match test {
                Test::Operation(path, _) => self.switch(path, taken.into_iter().zip(run)),
                _ => {
                    let (condition, body) = (self.condition(test), self.rows(run));
                    quote!(if #condition { #body })
                }
            });
        }
        code
    }

    fn switch<'a>(&self, path: &Path, rows: impl Iterator<Item = (&'a Test, Row<'a>)>) -> TokenStream {
        let mut arms: std::collections::BTreeMap<usize, Vec<Row>> = Default::default();
        for (test, row) in rows {
            if let Test::Operation(_, signature) = test {
                arms.entry(*signature).or_default().push(row);
            }
        }
        let subject = value(path);
        let arms = arms.into_iter().map(|(signature, rows)| {
            let signature = &self.selection.declarations.signatures[signature];
            let operands = (0..signature.parameters.len()).map(|index| value(&[&path[..], &[index]].concat()));
            let (op, body) = (op(signature), self.rows(rows));
            quote!(#op => if let &[#(#operands,)* ..] = cx.function().operands(#subject) { #body })
        });
        let op = if path.is_empty() { quote!(cx.function()[v].op) } else { quote!(cx.visible_op(#subject)) };
        quote!(match #op { #(#arms,)* _ => {} })
    }

    fn condition(&self, test: &Test) -> TokenStream {
        let call = |method: &str, path, arguments: TokenStream| {
            let (method, subject) = (format_ident!("{method}"), value(path));
            quote!(cx.#method(#subject, #arguments))
        };
        let clamp = |bound: i128| bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        match test {
            Test::Once(path) => call("is_used_once", path, quote!()),
            Test::Flag(path, flag) => call("has_flags", path, flags(std::slice::from_ref(flag))),
            Test::Constant(path) => call("is_constant", path, quote!()),
            Test::Range(path, low, high) => {
                let (low, high) = (clamp(*low), clamp(*high));
                call("is_within", path, quote!(#low, #high))
            }
            Test::Literal(path, Number::Integer(number)) => {
                let bits = *number as u64;
                call("is_integer", path, quote!(#bits))
            }
            Test::Literal(path, Number::Float(bits)) => call("is_float", path, quote!(f64::from_bits(#bits))),
            Test::Same(a, b) => {
                let (a, b) = (value(a), value(b));
                quote!(#a == #b)
            }
            Test::Predicate(signature, paths, holds) => {
                let method = snake(&self.selection.declarations.signatures[*signature].name);
                let (arguments, not) = (paths.iter().map(value), (!holds).then(|| quote!(!)));
                quote!(#not cx.#method(#(#arguments),*))
            }
            Test::Operation(..) => unreachable!("operations are switched on"),
        }
    }

    /// Types and platforms are tested last: they are what tells the candidates of one rule apart.
    fn leaf(&self, row: &Row) -> TokenStream {
        let (rule, candidate): (&Lowering, _) = (&self.selection.rules[row.index], row.candidate);
        let mut tested = Vec::new();
        let types = candidate.classes.iter().filter_map(|(path, class)| {
            let class = rule.inference.root(*class);
            let is_new = !tested.contains(&class);
            tested.push(class);
            let (subject, types) = (value(path), candidate.types[class]);
            is_new.then(|| quote!(cx.has_type(#subject, #types)))
        });
        let (platforms, action) = (candidate.platforms, (self.action)(row.index, candidate));
        quote!(if #(#types &&)* cx.platform().is_among(#platforms) { #action })
    }
}
