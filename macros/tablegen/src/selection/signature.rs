//! Declarations: type sets, implicit arguments, operations, intrinsics, and the Rust functions that rules may call.

use std::collections::HashMap;

use super::grammar::{Node, Rule, integer};
use super::platforms::{Platforms, platforms_with};
use super::types::{Class, Inference, SCALARS, Scalars, Sizing, VOID};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::machine::model::{Machine, find};
use crate::machine::vocabulary::{find_role, role_named};
use crate::source::{Name, Span};

/// Words that an operation or an intrinsic may carry, for passes to ask about.
pub(crate) const MARKS: &[&str] = &[
    "convergent",
    "structural",
    "approximate",
    "systolic",
    "elementwise",
    "imported",
    "marker",
    "barrier",
    "atomic",
    "indexed",
    "pixel",
    "internal",
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Operation,
    Intrinsic,
    Predicate,
    Helper,
    Emitter,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effect {
    Pure,
    Reads,
    Writes,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Uniformity {
    Always,
    Never,
    AllOperands,
    AnyOf(Vec<usize>),
}

/// A scalar type or a type variable, and a number of elements: `None` for any.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub scalars: Scalars,
    pub variable: Option<usize>,
    pub length: Option<u16>,
}

pub(crate) struct Parameter {
    pub name: Name,
    pub shape: Shape,
    pub is_constant: bool,
    pub is_variadic: bool,
    /// One of the vocabulary's. Unless it is stated, that of its name.
    pub role: Option<usize>,
}

pub(crate) struct Signature {
    pub name: Name,
    pub docs: String,
    pub kind: Kind,
    pub parameters: Vec<Parameter>,
    pub result: Shape,
    pub effect: Option<Effect>,
    pub uniformity: Option<Uniformity>,
    pub commutes: bool,
    pub sizing: Option<Sizing>,
    pub marks: Vec<String>,
    /// What `xegen intrinsics --example` needs to know beyond the signature.
    pub example: String,
    /// Its name in LLVM IR, where no other intrinsic is defined by that.
    pub named: Option<String>,
    /// Features.
    pub needs: Vec<usize>,
    /// The implicit argument that it reads, and from which component.
    pub implicit: Option<(usize, u32)>,
}

pub(crate) struct Implicit {
    pub name: Name,
    pub docs: String,
    pub shape: Shape,
    /// A variant of `Spread`.
    pub spread: &'static str,
    pub describes_argument: bool,
    /// A variant of `Supplier`.
    pub supplier: &'static str,
}

#[derive(Default)]
pub(crate) struct Declarations {
    sets: Vec<(Name, Scalars)>,
    /// Types that only some platforms compute with.
    limits: Vec<(Scalars, Platforms)>,
    pub implicits: Vec<Implicit>,
    pub signatures: Vec<Signature>,
    by_name: HashMap<String, usize>,
}

impl Declarations {
    pub(super) fn check(nodes: &[Node], machine: &Machine, diagnostics: &mut Diagnostics) -> Self {
        let mut this = Self::default();
        let scalars = SCALARS.iter().enumerate();
        this.sets
            .extend(scalars.map(|(index, (name, _))| (Name { text: (*name).into(), ..Name::default() }, 1 << index)));
        for node in nodes {
            diagnostics.take(this.declare(node, machine));
        }
        this
    }

    fn declare(&mut self, node: &Node, machine: &Machine) -> Result<(), Diagnostic> {
        let name = node.child(0).name();
        match node.rule() {
            Rule::types => {
                if let Some((first, _)) = self.sets.iter().find(|(other, _)| other.text == name.text) {
                    return Err(Diagnostic::duplicate("type", &name, first.span));
                }
                self.sets.push((name, self.union(&node.child(1))?));
            }
            Rule::requirement => {
                self.limits.push((self.set(&name)?, platforms_with(machine, &features(node, machine)?)))
            }
            Rule::implicit => {
                let name = name.starting_with_letter()?;
                if let Some(first) = self.implicits.iter().find(|other| other.name.text == name.text) {
                    return Err(Diagnostic::duplicate("implicit argument", &name, first.name.span));
                }
                let shape = self.shape(&node.child(1), &[])?;
                if shape.scalars.count_ones() != 1 || shape.length.is_none() {
                    return Err(node.child(1).error("an implicit argument has one type and one length"));
                }
                let spread = match node.child(2).pair.as_str() {
                    "uniform" => "Launch",
                    "uniform per group" => "Group",
                    "uniform per thread" => "Thread",
                    _ => "Lane",
                };
                let describes_argument = node.get(Rule::describes).is_some();
                let supplier = match node.get(Rule::supplier).map(|supplier| supplier.pair.as_str()) {
                    Some("from application") => "Application",
                    Some("from pixel") => "Pixel",
                    Some(_) => "Ray",
                    None => "Driver",
                };
                self.implicits.push(Implicit {
                    name,
                    docs: node.item.docs.clone(),
                    shape,
                    spread,
                    describes_argument,
                    supplier,
                });
            }
            Rule::roles => {
                let index = self.find("operation", &name, &[Kind::Operation, Kind::Intrinsic])?;
                node.all(Rule::role).try_for_each(|entry| self.signatures[index].give_role(&entry))?;
            }
            _ => {
                let signature = self.signature(node, machine)?;
                if let Some(first) = self.by_name.insert(signature.name.text.clone(), self.signatures.len()) {
                    self.by_name.insert(signature.name.text.clone(), first);
                    return Err(Diagnostic::duplicate(&name.text, &signature.name, self.signatures[first].name.span));
                }
                self.signatures.push(signature);
            }
        }
        Ok(())
    }

    fn set(&self, name: &Name) -> Result<Scalars, Diagnostic> {
        let found = self.sets.iter().find(|(other, _)| other.text == name.text).map(|&(_, set)| set);
        found.ok_or_else(|| Diagnostic::unknown("type", name, self.sets.iter().map(|(name, _)| name.text.as_str())))
    }

    pub(super) fn union(&self, node: &Node) -> Result<Scalars, Diagnostic> {
        node.children().try_fold(0, |all, member| Ok(all | self.set(&member.name())?))
    }

    /// The platforms that compute with all of `scalars`.
    pub(super) fn platforms_for(&self, scalars: Scalars) -> Platforms {
        self.limits.iter().filter(|(set, _)| set & scalars != 0).fold(!0, |all, (_, platforms)| all & platforms)
    }

    /// The index of the declaration called `name`, which must be of one of `kinds`.
    pub fn find(&self, what: &str, name: &Name, kinds: &[Kind]) -> Result<usize, Diagnostic> {
        self.position(&name.text, kinds).ok_or_else(|| {
            let known = self.signatures.iter().filter(|signature| kinds.contains(&signature.kind));
            Diagnostic::unknown(what, name, known.map(|signature| signature.name.text.as_str()))
        })
    }

    pub fn position(&self, name: &str, kinds: &[Kind]) -> Option<usize> {
        self.by_name.get(name).copied().filter(|&index| kinds.contains(&self.signatures[index].kind))
    }

    fn shape(&self, node: &Node, variables: &[(String, Scalars)]) -> Result<Shape, Diagnostic> {
        let variable = variables.iter().position(|(name, _)| *name == node.child(0).name().text);
        let scalars = variable.map_or_else(|| self.union(&node.child(0)), |index| Ok(variables[index].1))?;
        Ok(Shape { scalars, variable, length: length(node)? })
    }

    fn signature(&self, node: &Node, machine: &Machine) -> Result<Signature, Diagnostic> {
        let bounds = node.all(Rule::bounds).flat_map(|bounds| bounds.children());
        let variables = bounds.map(|bound| Ok((bound.child(0).name().text, self.union(&bound.child(1))?)));
        let variables = variables.collect::<Result<Vec<_>, Diagnostic>>()?;
        let mut parameters: Vec<Parameter> = Vec::new();
        for parameter in node.all(Rule::parameter) {
            let first = usize::from(parameter.get(Rule::constant).is_some());
            let name = parameter.child(first).name().spellable()?;
            if let Some(other) = parameters.iter().find(|other| other.name.text == name.text) {
                return Err(Diagnostic::duplicate("operand", &name, other.name.span));
            }
            let shape = self.shape(&parameter.child(first + 1), &variables)?;
            let is_variadic = parameter.get(Rule::variadic).is_some();
            parameters.push(Parameter {
                role: role_named(&name.text),
                name,
                shape,
                is_constant: first == 1,
                is_variadic,
            });
        }
        let result = node.get(Rule::result).map(|result| self.shape(&result.child(0), &variables)).transpose()?;
        let mut signature = Signature {
            // Some of IGC's intrinsics start with a digit.
            name: match node.item.keyword.as_str() {
                "operation" | "intrinsic" => node.child(1).name().spellable()?,
                _ => node.child(1).name().starting_with_letter()?,
            },
            docs: node.item.docs.clone(),
            kind: match node.item.keyword.as_str() {
                "operation" => Kind::Operation,
                "intrinsic" => Kind::Intrinsic,
                "predicate" => Kind::Predicate,
                "helper" => Kind::Helper,
                _ => Kind::Emitter,
            },
            parameters,
            result: result.unwrap_or(Shape { scalars: VOID, variable: None, length: Some(1) }),
            effect: None,
            uniformity: None,
            commutes: false,
            sizing: None,
            marks: Vec::new(),
            example: String::new(),
            named: None,
            needs: Vec::new(),
            implicit: None,
        };
        for clause in node.all(Rule::clauses).flat_map(|clauses| clauses.children()) {
            self.clause(&mut signature, &clause, machine)?;
        }
        if signature.is_node() && (signature.effect.is_none() || signature.uniformity.is_none()) {
            let message = format!("`{}` must state its effect and its uniformity", signature.name.text);
            return Err(Diagnostic::new(signature.name.span, message).help(
                "write `pure`, `reads memory` or `writes memory`, and `uniform`, `varying` or `uniform if ...`",
            ));
        }
        Ok(signature)
    }

    fn clause(&self, signature: &mut Signature, clause: &Node, machine: &Machine) -> Result<(), Diagnostic> {
        let text = clause.name().text;
        match (clause.rule(), text.as_str()) {
            (Rule::effect, "pure") => signature.effect = Some(Effect::Pure),
            (Rule::effect, "reads memory") => signature.effect = Some(Effect::Reads),
            (Rule::effect, _) => signature.effect = Some(Effect::Writes),
            (Rule::uniform_if, _) if clause.child(0).name().text == "operands" => {
                signature.uniformity = Some(Uniformity::AllOperands);
            }
            (Rule::uniform_if, _) => {
                let operands = clause.children().map(|operand| signature.position(&operand.name()));
                signature.uniformity = Some(Uniformity::AnyOf(operands.collect::<Result<_, _>>()?));
            }
            (Rule::commutes, _) => {
                let operands = clause.child(0).children().map(|operand| signature.position(&operand.name()));
                if operands.collect::<Result<Vec<_>, _>>()? != [0, 1] {
                    return Err(clause.error("only the first two operands can commute"));
                }
                signature.commutes = true;
            }
            (Rule::named, _) => signature.named = Some(clause.child(0).string()),
            (Rule::example, _) => signature.example = clause.child(0).string(),
            (Rule::needs, _) => signature.needs.extend(features(clause, machine)?),
            (Rule::reads, _) => {
                let name = clause.child(0).name();
                let known = || self.implicits.iter().map(|implicit| implicit.name.text.as_str());
                let index = known().position(|other| other == name.text);
                let index = index.ok_or_else(|| Diagnostic::unknown("implicit argument", &name, known()))?;
                let first = clause.get(Rule::integer).map_or(Ok(0), |first| integer(&first))?;
                signature.implicit = Some((index, first as u32));
            }
            (_, "uniform") => signature.uniformity = Some(Uniformity::Always),
            (_, "varying") => signature.uniformity = Some(Uniformity::Never),
            (_, "narrows") => signature.sizing = Some(Sizing::Narrows),
            (_, "widens") => signature.sizing = Some(Sizing::Widens),
            (_, "doubles") => signature.sizing = Some(Sizing::Doubles),
            (_, "reinterprets") => signature.sizing = Some(Sizing::Reinterprets),
            (_, mark) if MARKS.contains(&mark) => signature.marks.push(text),
            _ => return Err(Diagnostic::unknown("property", &clause.name(), MARKS.iter().copied())),
        }
        Ok(())
    }
}

/// The `length` child of `node`: 1 without one, `None` for any.
pub(super) fn length(node: &Node) -> Result<Option<u16>, Diagnostic> {
    let Some(length) = node.get(Rule::length) else { return Ok(Some(1)) };
    let count = |count: Node| {
        u16::try_from(integer(&count)?).ok().filter(|&count| count > 0).ok_or_else(|| count.error("expected a length"))
    };
    length.get(Rule::integer).map(count).transpose()
}

fn features(node: &Node, machine: &Machine) -> Result<Vec<usize>, Diagnostic> {
    node.all(Rule::names).flat_map(|names| names.children()).map(|name| find(&machine.features, &name.name())).collect()
}

/// The types of one use of a signature.
pub(super) struct Application {
    pub operands: Vec<(Class, Option<u16>)>,
    pub result: Class,
}

impl Signature {
    pub fn is_node(&self) -> bool {
        matches!(self.kind, Kind::Operation | Kind::Intrinsic)
    }

    pub fn has(&self, mark: &str) -> bool {
        self.marks.iter().any(|other| other == mark)
    }

    fn position(&self, name: &Name) -> Result<usize, Diagnostic> {
        let known = || self.parameters.iter().map(|parameter| parameter.name.text.as_str());
        known().position(|other| other == name.text).ok_or_else(|| Diagnostic::unknown("operand", name, known()))
    }

    fn give_role(&mut self, entry: &Node) -> Result<(), Diagnostic> {
        let role = Some(find_role(&entry.child(0).name())?);
        let holder = self.position(&entry.children().last().expect("a role has a name").name())?;
        self.parameters.iter_mut().filter(|other| other.role == role).for_each(|other| other.role = None);
        self.parameters[holder].role = role;
        Ok(())
    }

    pub(super) fn expect_arity(&self, count: usize, span: Span) -> Result<(), Diagnostic> {
        let declared = self.parameters.len();
        if count == declared || count > declared && self.parameters.last().is_some_and(|last| last.is_variadic) {
            return Ok(());
        }
        let message = format!("`{}` takes {declared} operands, not {count}", self.name.text);
        Err(Diagnostic::new(span, message).label(self.name.span, "declared here"))
    }

    /// Fresh classes for a use with `count` operands.
    pub(super) fn apply(&self, inference: &mut Inference, count: usize, span: Span) -> Result<Application, Diagnostic> {
        self.expect_arity(count, span)?;
        let mut variables = HashMap::new();
        let mut class = |shape: Shape| match shape.variable {
            Some(variable) => *variables.entry(variable).or_insert_with(|| inference.fresh(shape.scalars)),
            None => inference.fresh(shape.scalars),
        };
        let result = class(self.result);
        let shapes = (0..count).map(|index| self.parameters[index.min(self.parameters.len() - 1)].shape);
        let operands: Vec<_> = shapes.map(|shape| (class(shape), shape.length)).collect();
        if let (Some(sizing), Some(&(first, _))) = (self.sizing, operands.first()) {
            inference.conversions.push((sizing, first, result, span));
        }
        Ok(Application { operands, result })
    }
}
