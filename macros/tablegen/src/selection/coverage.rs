//! What the rules leave out: an operation with no lowering on some platform, and Rust functions that none calls.

use super::candidate::Test;
use super::grammar::Node;
use super::model::Selection;
use super::platforms::{platform_names, platforms_with};
use super::rule::{Body, Lowering};
use super::signature::{Kind, Signature};
use super::types::{Inference, describe};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::machine::model::Machine;

pub(super) fn check(selection: &Selection, machine: &Machine, diagnostics: &mut Diagnostics) {
    let called: Vec<_> = selection.rules.iter().flat_map(|rule| rule.callees()).collect();
    for (index, signature) in selection.declarations.signatures.iter().enumerate() {
        if signature.kind == Kind::Operation && !signature.has("structural") {
            diagnostics.take(expect_lowerings(selection, machine, index, signature));
        } else if matches!(signature.kind, Kind::Helper | Kind::Emitter) && !called.contains(&index) {
            diagnostics.push(Diagnostic::new(signature.name.span, format!("no rule uses `{}`", signature.name.text)));
        }
    }
}

/// A sequence is checked only where it is called.
pub(super) fn check_sequences(selection: &Selection, sequences: &[Node], diagnostics: &mut Diagnostics) {
    let names: Vec<_> = sequences.iter().map(|it| it.child(0).name()).collect();
    for (index, name) in names.iter().enumerate() {
        let calls = |rule: &Lowering| matches!(&rule.body, Body::Sequence(it) if it.called.contains(&name.text));
        if let Some(first) = names[..index].iter().find(|it| it.text == name.text) {
            diagnostics.push(Diagnostic::duplicate("sequence", name, first.span));
        } else if !selection.rules.iter().any(calls) {
            diagnostics.push(Diagnostic::new(name.span, format!("no rule uses `{}`", name.text)));
        }
    }
}

fn expect_lowerings(
    selection: &Selection,
    machine: &Machine,
    index: usize,
    signature: &Signature,
) -> Result<(), Diagnostic> {
    let span = signature.name.span;
    let mut inference = Inference::default();
    let application = signature.apply(&mut inference, signature.parameters.len(), span)?;
    let rules = selection.rules.iter().filter(|rule| rule.operation == index);
    let candidates = rules.flat_map(|rule| &rule.candidates);
    let unconditional: Vec<_> = candidates.filter(|it| matches!(it.tests[..], [Test::Operation(..)])).collect();
    for instance in inference.instances(span)? {
        let operands = application.operands.iter().map(|&(class, _)| instance[class]);
        let paths = operands.clone().enumerate().map(|(place, scalar)| (vec![place], scalar));
        let typed: Vec<_> = paths.chain([(Vec::new(), instance[application.result])]).collect();
        let mut left = platforms_with(machine, &signature.needs)
            & selection.declarations.platforms_for(instance.iter().fold(0, |all, scalar| all | scalar));
        for candidate in &unconditional {
            if typed.iter().all(|(path, scalar)| candidate.types_at(path).is_none_or(|types| types & scalar != 0)) {
                left &= !candidate.platforms;
            }
        }
        if left != 0 {
            let (name, result) = (&signature.name.text, describe(instance[application.result]));
            let operands = operands.map(describe).collect::<Vec<_>>().join(", ");
            let message =
                format!("`{name}({operands}) -> {result}` has no lowering on {}", platform_names(machine, left));
            return Err(Diagnostic::new(span, message).help("add a `rule`, an `expand` or an `unsupported` for it"));
        }
    }
    Ok(())
}
