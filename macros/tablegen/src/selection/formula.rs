//! The numbers that a rule works out while it emits.

use std::iter::Peekable;

use super::grammar::{Node, Rule, integer};
use super::scope::{Named, Scope};
use super::terms::Formula;
use crate::diagnostic::Diagnostic;
use crate::machine::model::{LiteralKind, RawMessage, position};

/// From the weakest on.
const OPERATORS: &[&[&str]] = &[
    &["or"],
    &["and"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["|"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
/// With how many numbers each takes.
const FUNCTIONS: &[(&str, usize)] = &[("min", 2), ("max", 2), ("ones", 1), ("trailing_zeros", 1)];
const MEASURES: &[&str] = &["count", "bytes", "is_uniform", "is_true"];

impl Scope<'_> {
    pub fn formula(&self, node: &Node) -> Result<Formula, Diagnostic> {
        match node.get(Rule::choice) {
            Some(choice) => Ok(Formula::Apply("if", self.formulas(&choice)?)),
            None => self.operation(&mut node.children().peekable(), 0),
        }
    }

    pub fn formulas(&self, parent: &Node) -> Result<Vec<Formula>, Diagnostic> {
        parent.all(Rule::formula).map(|it| self.formula(&it)).collect()
    }

    fn operation<'n>(
        &self,
        parts: &mut Peekable<impl Iterator<Item = Node<'n>>>,
        level: usize,
    ) -> Result<Formula, Diagnostic> {
        let Some(operators) = OPERATORS.get(level) else { return self.term(&parts.next().expect("a term follows")) };
        let mut left = self.operation(parts, level + 1)?;
        while let Some(operator) = parts.peek().and_then(|next| operators.iter().find(|it| **it == next.pair.as_str()))
        {
            parts.next();
            left = Formula::of(operator, left, self.operation(parts, level + 1)?);
        }
        Ok(left)
    }

    fn term(&self, node: &Node) -> Result<Formula, Diagnostic> {
        let first = node.child(0);
        match first.rule() {
            Rule::not => Ok(Formula::of("==", self.term(&node.child(1))?, Formula::Number(0))),
            Rule::integer => Ok(Formula::Number(integer(&first)? as i64)),
            Rule::called => self.call(&first.child(0), node),
            Rule::name => self.named_number(
                &first,
                node.all(Rule::element).map(|it| self.formula(&it.child(0))).collect::<Result<_, _>>()?,
            ),
            _ => self.formula(&first),
        }
    }

    pub fn named_number(&self, node: &Node, indices: Vec<Formula>) -> Result<Formula, Diagnostic> {
        let (name, machine) = (node.name(), self.machine);
        if let Some(parameter) = position(&machine.parameters, &name.text).filter(|_| self.get(&name.text).is_none()) {
            let levels = [LiteralKind::Number, LiteralKind::List, LiteralKind::Table];
            return match levels.get(indices.len()) == Some(&machine.parameters[parameter].kind) {
                true => Ok(Formula::Parameter(parameter, indices)),
                false => Err(node.error("type mismatch: this is no number")),
            };
        }
        Ok(match (self.get(&name.text), name.text.as_str()) {
            _ if !indices.is_empty() => return Err(node.error("type mismatch: only a parameter has an index here")),
            (Some(Named::Number(formula)), _) => formula,
            (None, "lanes") => Formula::Lanes,
            (None, "chunk") => Formula::Chunk,
            (None, text) if let Some(feature) = position(&machine.features, text) => Formula::Feature(feature),
            (None, text) if let Some(raw) = position(&machine.raw_messages, text) => {
                Formula::Number(machine.raw_messages[raw].function.into())
            }
            _ => Formula::Constant(self.constant(&name)?),
        })
    }

    fn call(&self, callee: &Node, node: &Node) -> Result<Formula, Diagnostic> {
        let name = callee.name();
        if let Some(&measure) = MEASURES.iter().find(|it| **it == name.text) {
            let subject = node.get(Rule::formula).ok_or_else(|| node.error("expected a value"))?.name();
            let subject = crate::source::Name { text: subject.text.trim().to_owned(), ..subject };
            let list = position(&self.machine.parameters, &subject.text).filter(|&it| {
                measure == "count" && matches!(self.machine.parameters[it].kind, LiteralKind::List | LiteralKind::Table)
            });
            return match list.map_or_else(|| self.find(&subject), |it| Ok(Named::Number(Formula::Length(it))))? {
                Named::Value(source) => Ok(Formula::Measure(measure, source)),
                Named::Number(length @ Formula::Length(_)) => Ok(length),
                Named::Number(_) => Err(node.error("type mismatch: expected a value")),
            };
        }
        let arguments = self.formulas(node)?;
        if let Some(raw) = position(&self.machine.raw_messages, &name.text) {
            return descriptor(&self.machine.raw_messages[raw], arguments, node);
        }
        match FUNCTIONS.iter().find(|it| it.0 == name.text) {
            Some(&(function, count)) if count == arguments.len() => Ok(Formula::Apply(function, arguments)),
            Some((function, count)) => Err(node.error(format!("`{function}` takes {count} numbers"))),
            None => Err(Diagnostic::unknown(
                "function",
                &name,
                FUNCTIONS.iter().map(|it| it.0).chain(MEASURES.iter().copied()),
            )),
        }
    }
}

/// The message's fixed bits, with the arguments in its first fields.
fn descriptor(message: &RawMessage, arguments: Vec<Formula>, node: &Node) -> Result<Formula, Diagnostic> {
    if arguments.len() > message.fields.len() {
        return Err(node.error(format!("`{}` has {} fields", message.name.text, message.fields.len())));
    }
    let placed = arguments.into_iter().zip(&message.fields).map(|(value, (_, bits))| {
        let cut = Formula::of("&", value, Formula::Number((1 << bits.len()) - 1));
        Formula::of("<<", cut, Formula::Number(bits.start.into()))
    });
    Ok(placed.fold(Formula::Number(message.fixed.into()), |all, field| Formula::of("|", all, field)))
}
