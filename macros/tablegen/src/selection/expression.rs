//! The right side of a `rewrite` or an `expand`: other operations of the IR.

use super::grammar::{Node, Number, Rule};
use super::pattern::{Binding, annotate, expect_length, find_binding, flag_names};
use super::signature::{Declarations, Kind};
use super::types::{Class, INTEGERS, Inference, Instance, Scalars, bits, describe, holding, members};
use crate::diagnostic::Diagnostic;
use crate::machine::model::{Machine, RawMessage, position};
use crate::source::{Name, Span};

const APPLIED: &[Kind] = &[Kind::Operation, Kind::Intrinsic, Kind::Helper];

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
    raw_messages: &'a [RawMessage],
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
    machine: &Machine,
    matched: &Inference,
    bindings: &[Binding],
    instances: &[Instance],
) -> Result<Replacement, Diagnostic> {
    let terms = (0..bindings.len()).map(Term::Binding).collect();
    let mut checker = Checker {
        declarations,
        raw_messages: &machine.raw_messages,
        inference: matched.clone(),
        names: bindings.to_vec(),
        terms,
        steps: vec![],
    };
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

fn arguments<'n>(node: &Node<'n>) -> Vec<Node<'n>> {
    node.children().filter(|child| matches!(child.rule(), Rule::application | Rule::literal | Rule::name)).collect()
}

impl<'a> Checker<'a> {
    fn value(&mut self, node: &Node) -> Result<(Term, Class, Option<u16>), Diagnostic> {
        let (make, class, length) = match node.rule() {
            Rule::name => {
                return match (find_binding(&self.names, &node.name()), self.raw_message(&node.name())) {
                    (Err(_), Some(message)) => {
                        let class = self.dword();
                        Ok((self.number(message.function, class, node.span()), class, Some(1)))
                    }
                    (index, _) => index.map(|at| (self.terms[at], self.names[at].class, self.names[at].length)),
                };
            }
            Rule::literal => {
                let number = Number::of(&node.child(0))?;
                let class = self.inference.fresh(holding(number));
                if let Some(union) = node.get(Rule::union) {
                    self.inference.restrict(class, self.declarations.union(&union)?, node.span())?;
                }
                (Make::Literal(number), class, Some(1))
            }
            _ => match node.get(Rule::callee).and_then(|callee| self.raw_message(&callee.name())) {
                Some(message) => return self.descriptor(message, node),
                None => self.application(node)?,
            },
        };
        self.steps.push((make, class, length, node.span()));
        Ok((Term::Step(self.steps.len() - 1), class, length))
    }

    /// An operation of the same name comes first.
    fn raw_message(&self, name: &Name) -> Option<&'a RawMessage> {
        let is_free = self.declarations.position(&name.text, APPLIED).is_none();
        position(self.raw_messages, &name.text).filter(|_| is_free).map(|index| &self.raw_messages[index])
    }

    fn dword(&mut self) -> Class {
        self.inference.fresh(members(INTEGERS).filter(|&scalar| bits(scalar) == u32::BITS).sum())
    }

    fn number(&mut self, value: u32, class: Class, span: Span) -> Term {
        self.steps.push((Make::Literal(Number::Integer(value.into())), class, Some(1), span));
        Term::Step(self.steps.len() - 1)
    }

    /// The message's fixed bits, with the arguments in its first fields.
    fn descriptor(&mut self, message: &RawMessage, node: &Node) -> Result<(Term, Class, Option<u16>), Diagnostic> {
        let (class, span, arguments) = (self.dword(), node.span(), arguments(node));
        if let Some(extra) = arguments.get(message.fields.len()) {
            return Err(extra.error(format!("`{}` has {} fields", message.name.text, message.fields.len())));
        }
        let apply = |this: &mut Self, name: &str, operands: [Term; 2]| {
            let signature = this.declarations.find("operation", &Name { text: name.into(), span }, APPLIED)?;
            this.steps.push((
                Make::Apply { signature, flags: vec![], operands: operands.into() },
                class,
                Some(1),
                span,
            ));
            Ok::<_, Diagnostic>(Term::Step(this.steps.len() - 1))
        };
        let mut descriptor = self.number(message.fixed, class, span);
        for (argument, (_, field)) in arguments.iter().zip(&message.fields) {
            let (value, own, length) = self.value(argument)?;
            self.inference.unify(own, class, argument.span())?;
            expect_length(length, Some(1), argument.span())?;
            let [mask, low] =
                [u32::MAX >> (u32::BITS as usize - field.len()), field.start].map(|it| self.number(it, class, span));
            let cut = apply(self, "and", [value, mask])?;
            let placed = if field.start == 0 { cut } else { apply(self, "shl", [cut, low])? };
            descriptor = apply(self, "or", [placed, descriptor])?;
        }
        Ok((descriptor, class, Some(1)))
    }

    fn application(&mut self, node: &Node) -> Result<(Make, Class, Option<u16>), Diagnostic> {
        let name = node.get(Rule::callee).expect("an application has a name").name();
        let index = self.declarations.find("operation", &name, APPLIED)?;
        let signature = &self.declarations.signatures[index];
        let arguments = arguments(node);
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
