//! The right side of a `rewrite` or an `expand`: other operations of the IR.

use super::grammar::{Node, Number, Rule};
use super::pattern::{Binding, annotate, expect_length, find_binding, flag_names};
use super::signature::{Declarations, Kind};
use super::types::{Class, Inference, Instance, Scalars, describe, holding};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// Values in the order that they are made. The last replaces the matched one.
pub(super) struct Replacement {
    pub steps: Vec<Step>,
    pub result: Term,
}

#[derive(Clone, Copy)]
pub(super) enum Term {
    Binding(usize),
    Step(usize),
}

pub(super) struct Step {
    pub make: Make,
    pub ty: Typing,
    /// `None` for the length of the matched value.
    pub length: Option<u16>,
}

pub(super) enum Make {
    Literal(Number),
    Apply { signature: usize, flags: Vec<String>, operands: Vec<Term> },
}

#[derive(Clone, Copy)]
pub(super) enum Typing {
    Fixed(Scalars),
    /// That of a class of the pattern.
    Like(Class),
}

struct Checker<'a> {
    declarations: &'a Declarations,
    inference: Inference,
    /// The pattern's names, then those of `let`.
    names: Vec<Binding>,
    terms: Vec<Term>,
    steps: Vec<(Make, Class, Option<u16>, Span)>,
}

/// Class 0 of `matched` is the matched value's.
pub(super) fn check(
    rule: &Node,
    declarations: &Declarations,
    matched: &Inference,
    bindings: &[Binding],
    instances: &[Instance],
) -> Result<Replacement, Diagnostic> {
    let terms = (0..bindings.len()).map(Term::Binding).collect();
    let mut checker =
        Checker { declarations, inference: matched.clone(), names: bindings.to_vec(), terms, steps: vec![] };
    for definition in rule.all(Rule::definition) {
        let name = definition.child(0).name();
        if let Some(first) = checker.names.iter().find(|other| other.name.text == name.text) {
            return Err(Diagnostic::duplicate("value", &name, first.name.span));
        }
        let (term, class, length) = checker.value(&definition.child(1))?;
        checker.names.push(Binding { name, class, length, is_constant: false });
        checker.terms.push(term);
    }
    let last = rule.children().filter(|child| child.rule() != Rule::EOI).last().expect("a rewrite has a value");
    let (result, class, _) = checker.value(&last)?;
    checker.inference.unify(class, 0, last.span())?;

    let Checker { inference, steps, .. } = checker;
    let typing = |class, span| match inference.root(class) {
        _ if inference.domain(class).count_ones() == 1 => Ok(Typing::Fixed(inference.domain(class))),
        root if root < matched.len() => Ok(Typing::Like(root)),
        _ => {
            Err(Diagnostic::new(span, "cannot tell the type of this").help("write it as in `zext<i32>(x)` or `1:i32`"))
        }
    };
    for instance in instances {
        let scalar = |class, span| match typing(class, span)? {
            Typing::Fixed(scalar) => Ok(scalar),
            Typing::Like(root) => Ok::<_, Diagnostic>(instance[root]),
        };
        for (class, &own) in instance.iter().enumerate() {
            if own & inference.domain(class) == 0 || scalar(class, last.span())? != own {
                return Err(last.error(format!("type mismatch: the pattern also matches {}", describe(own))));
            }
        }
        for &(sizing, from, to, span) in &inference.conversions {
            let (from, to) = (scalar(from, span)?, scalar(to, span)?);
            if !sizing.allows(from, to) {
                let message = format!("type mismatch: this cannot make {} from {}", describe(to), describe(from));
                return Err(Diagnostic::new(span, message));
            }
        }
    }
    let steps =
        steps.into_iter().map(|(make, class, length, span)| Ok(Step { make, ty: typing(class, span)?, length }));
    Ok(Replacement { steps: steps.collect::<Result<_, Diagnostic>>()?, result })
}

impl Checker<'_> {
    fn value(&mut self, node: &Node) -> Result<(Term, Class, Option<u16>), Diagnostic> {
        let (make, class, length) = match node.rule() {
            Rule::name => {
                let index = find_binding(&self.names, &node.name())?;
                return Ok((self.terms[index], self.names[index].class, self.names[index].length));
            }
            Rule::literal => {
                let number = Number::of(&node.child(0))?;
                let class = self.inference.fresh(holding(number));
                if let Some(union) = node.get(Rule::union) {
                    self.inference.restrict(class, self.declarations.union(&union)?, node.span())?;
                }
                (Make::Literal(number), class, Some(1))
            }
            _ => self.application(node)?,
        };
        self.steps.push((make, class, length, node.span()));
        Ok((Term::Step(self.steps.len() - 1), class, length))
    }

    fn application(&mut self, node: &Node) -> Result<(Make, Class, Option<u16>), Diagnostic> {
        let name = node.get(Rule::callee).expect("an application has a name").name();
        let index = self.declarations.find("operation", &name, &[Kind::Operation, Kind::Intrinsic, Kind::Helper])?;
        let signature = &self.declarations.signatures[index];
        let is_value = |child: &Node| matches!(child.rule(), Rule::application | Rule::literal | Rule::name);
        let arguments: Vec<_> = node.children().filter(is_value).collect();
        let application = signature.apply(&mut self.inference, arguments.len(), name.span)?;
        annotate(node, self.declarations, &mut self.inference, application.result)?;
        let mut operands = Vec::new();
        for (argument, &(expected, expected_length)) in arguments.iter().zip(&application.operands) {
            let (term, class, length) = self.value(argument)?;
            self.inference.unify(class, expected, argument.span())?;
            expect_length(length, expected_length, argument.span())?;
            operands.push(term);
        }
        // A vector made of any number of operands has an element for each.
        let is_variadic = signature.parameters.last().is_some_and(|last| last.is_variadic);
        let length = signature.result.length.or(is_variadic.then_some(operands.len() as u16));
        let flags = flag_names(&node.all(Rule::qualifier).collect::<Vec<_>>())?;
        Ok((Make::Apply { signature: index, flags, operands }, application.result, length))
    }
}
