//! One checked rule of any kind.

use std::collections::BTreeMap;

use super::candidate::{Candidate, Test, orders};
use super::expression::{self, Make, Replacement};
use super::grammar::{Node, Rule, integer};
use super::instruction::Need;
use super::pattern::{Binding, Form, Pattern, PatternChecker, find_binding};
use super::platforms::{Platforms, platform_names, platforms_with};
use super::sequence::{self, Sequence};
use super::signature::{Declarations, Kind};
use super::types::{Inference, Instance, describe, union};
use crate::diagnostic::Diagnostic;
use crate::machine::model::{Machine, find};
use crate::source::Span;

/// When a rule is tried. Each phase sees what the earlier ones left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Rewrite,
    Expand,
    Select,
}

pub(super) enum Body {
    Replacement(Replacement),
    Sequence(Sequence),
    Unsupported(String),
}

/// A predicate of the pattern's values, and the answer that it must give.
pub(super) struct Condition {
    pub signature: usize,
    pub bindings: Vec<usize>,
    pub holds: bool,
}

pub(super) struct Lowering {
    pub span: Span,
    /// The rule's text up to its `=>`.
    pub head: String,
    pub phase: Phase,
    pub priority: i128,
    pub pattern: Pattern,
    /// The signature of the pattern's root.
    pub operation: usize,
    pub bindings: Vec<Binding>,
    pub conditions: Vec<Condition>,
    pub inference: Inference,
    /// Each typing of the pattern, with the platforms where the rule applies to it.
    pub instances: Vec<(Instance, Platforms)>,
    pub body: Body,
    pub candidates: Vec<Candidate>,
}

impl Lowering {
    pub fn check(
        node: &Node,
        declarations: &Declarations,
        sequences: &[Node],
        machine: &Machine,
    ) -> Result<Self, Diagnostic> {
        let span = node.child(0).span();
        let mut checker = PatternChecker { declarations, inference: Inference::default(), bindings: Vec::new() };
        let pattern = checker.root(&node.child(0))?;
        let PatternChecker { mut inference, bindings, .. } = checker;
        let Form::Operation { signature: operation, .. } = pattern.form else { unreachable!("the root is checked") };
        let typings = inference.instances(span)?;

        let mut stated = platforms_with(machine, &declarations.signatures[operation].needs);
        let mut names_features = false;
        let mut conditions = Vec::new();
        for condition in node.all(Rule::condition) {
            let holds = condition.get(Rule::not).is_none();
            let name = condition.child(usize::from(!holds)).name();
            if let Some(arguments) = condition.get(Rule::names) {
                let signature = declarations.find("predicate", &name, &[Kind::Predicate])?;
                declarations.signatures[signature].expect_arity(arguments.children().count(), name.span)?;
                let bindings = arguments.children().map(|argument| find_binding(&bindings, &argument.name()));
                conditions.push(Condition { signature, bindings: bindings.collect::<Result<_, _>>()?, holds });
            } else {
                let having = platforms_with(machine, &[find(&machine.features, &name)?]);
                stated &= if holds { having } else { !having };
                names_features |= holds;
            }
        }

        let (phase, body) = match node.item.keyword.as_str() {
            "rule" => (
                Phase::Select,
                Body::Sequence(sequence::check(node, (declarations, sequences), machine, operation, &bindings)?),
            ),
            "unsupported" => (Phase::Select, Body::Unsupported(node.get(Rule::string).expect("a reason").string())),
            keyword => {
                let replacement = expression::check(node, declarations, machine, &inference, &bindings, &typings)?;
                (if keyword == "expand" { Phase::Expand } else { Phase::Rewrite }, Body::Replacement(replacement))
            }
        };

        // A rule applies wherever what it emits exists. One that names features answers for all that have them.
        let mut instances = Vec::new();
        let mut first_lack = None;
        for instance in typings {
            let wanted = stated & declarations.platforms_for(instance.iter().fold(0, |all, scalar| all | scalar));
            let mut platforms = wanted;
            for (having, what, span) in body.needs(declarations, machine, &bindings, &instance)? {
                if wanted & !having != 0 {
                    let lacking = platform_names(machine, wanted & !having);
                    let message = format!("this rule emits {what}, which {lacking} cannot run");
                    first_lack.get_or_insert(Diagnostic::new(span.unwrap_or(node.child(0).span()), message));
                }
                platforms &= having;
            }
            instances.push((instance, platforms));
        }
        instances.retain(|&(_, platforms)| platforms != 0);
        if let Some(lack) = first_lack.filter(|_| names_features || instances.is_empty()) {
            return Err(lack);
        }
        // A rule for a lack that no platform has yet is kept for the next platform; contradictory conditions are not.
        if instances.is_empty() && contradicts_itself(node) {
            return Err(Diagnostic::new(span, "this rule can never fire: its conditions exclude each other"));
        }

        let priority = node.get(Rule::priority).map_or(Ok(0), |priority| integer(&priority.child(0)))?;
        let head =
            node.item.text.split("=>").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        let mut rule = Self {
            span,
            head,
            phase,
            priority,
            pattern,
            operation,
            bindings,
            conditions,
            inference,
            instances,
            body,
            candidates: Vec::new(),
        };
        rule.candidates = candidates(&rule, declarations);
        Ok(rule)
    }

    pub fn platforms(&self) -> Platforms {
        self.instances.iter().fold(0, |all, (_, platforms)| all | platforms)
    }

    pub fn result_types(&self) -> String {
        describe(union(self.instances.iter().map(|(instance, _)| instance)).first().copied().unwrap_or(0))
    }

    /// The declarations that the rule calls.
    pub fn callees(&self) -> Vec<usize> {
        let mut callees: Vec<_> = self.conditions.iter().map(|condition| condition.signature).collect();
        match &self.body {
            Body::Replacement(replacement) => {
                callees.extend(replacement.steps.iter().filter_map(|step| match step.make {
                    Make::Apply { signature, .. } => Some(signature),
                    Make::Literal(_) => None,
                }))
            }
            Body::Sequence(sequence) => callees.extend(sequence.emitters()),
            Body::Unsupported(_) => {}
        }
        callees
    }
}

fn contradicts_itself(node: &Node) -> bool {
    let texts: Vec<_> = node.all(Rule::condition).map(|condition| condition.name().text).collect();
    texts.iter().any(|text| texts.contains(&format!("not {text}")))
}

impl Body {
    fn needs(
        &self,
        declarations: &Declarations,
        machine: &Machine,
        bindings: &[Binding],
        instance: &Instance,
    ) -> Result<Vec<Need>, Diagnostic> {
        match self {
            Self::Sequence(sequence) => sequence.needs(declarations, machine, bindings, instance),
            Self::Unsupported(_) => Ok(Vec::new()),
            Self::Replacement(replacement) => {
                let applied = replacement.steps.iter().filter_map(|step| match step.make {
                    Make::Apply { signature, .. } => Some(&declarations.signatures[signature]),
                    Make::Literal(_) => None,
                });
                let limited = applied.filter(|signature| !signature.needs.is_empty());
                Ok(limited
                    .map(|it| (platforms_with(machine, &it.needs), format!("`{}`", it.name.text), None))
                    .collect())
            }
        }
    }
}

fn candidates(rule: &Lowering, declarations: &Declarations) -> Vec<Candidate> {
    let mut shapes: Vec<Candidate> = Vec::new();
    for pattern in orders(&rule.pattern, declarations) {
        let mut shape = Candidate::default();
        shape.flatten(&pattern, &mut Vec::new());
        for condition in &rule.conditions {
            let paths = condition.bindings.iter().map(|binding| shape.bindings[binding].clone()).collect();
            shape.tests.push(Test::Predicate(condition.signature, paths, condition.holds));
        }
        if !shapes.iter().any(|other| other.implies(&shape) && shape.implies(other)) {
            shapes.push(shape);
        }
    }
    let groups = type_groups(rule);
    let with = |shape: &Candidate, (types, platforms): &(Instance, _)| Candidate {
        types: types.clone(),
        platforms: *platforms,
        ..shape.clone()
    };
    shapes.iter().flat_map(|shape| groups.iter().map(|group| with(shape, group))).collect()
}

/// Merges the instances that have the same platforms, where a set of types for each class describes just them.
fn type_groups(rule: &Lowering) -> Vec<(Instance, Platforms)> {
    let mut by_platforms: BTreeMap<Platforms, Vec<&Instance>> = BTreeMap::new();
    for (instance, platforms) in &rule.instances {
        by_platforms.entry(*platforms).or_default().push(instance);
    }
    let mut groups = Vec::new();
    for (platforms, instances) in by_platforms {
        let merged = union(instances.iter().copied());
        let mut narrowed = rule.inference.clone();
        let exact = merged.iter().enumerate().all(|(class, &set)| narrowed.restrict(class, set, rule.span).is_ok())
            && narrowed.instances(rule.span).is_ok_and(|all| all.len() == instances.len());
        if exact {
            groups.push((merged, platforms));
        } else {
            groups.extend(instances.into_iter().map(|instance| (instance.clone(), platforms)));
        }
    }
    groups
}
