//! The left side of a rule: a typed tree of operations.

use super::grammar::{Node, Number, Rule, integer};
use super::signature::{Declarations, Effect, Kind};
use super::types::{Class, INTEGERS, Inference, holding};
use crate::diagnostic::Diagnostic;
use crate::source::{Name, Span};

/// The flags of an IR node, which a pattern can demand and a replacement can set.
pub(super) const FLAGS: &[&str] =
    &["nsw", "nuw", "exact", "contract", "relaxed", "native", "nnan", "nsz", "volatile", "invariant", "private"];

#[derive(Clone)]
pub(super) struct Pattern {
    pub form: Form,
    pub class: Class,
    /// The index of the name that it binds.
    pub binding: Option<usize>,
}

#[derive(Clone)]
pub(super) enum Form {
    Any,
    /// With the inclusive bounds of its signed value.
    Constant(Option<(i128, i128)>),
    Literal(Number),
    Operation {
        signature: usize,
        flags: Vec<String>,
        once: bool,
        operands: Vec<Pattern>,
    },
}

#[derive(Clone)]
pub(super) struct Binding {
    pub name: Name,
    pub class: Class,
    pub length: Option<u16>,
    pub is_constant: bool,
}

pub(super) struct PatternChecker<'a> {
    pub declarations: &'a Declarations,
    pub inference: Inference,
    pub bindings: Vec<Binding>,
}

/// Where a pattern stands: the type and length wanted there, and whether only a constant can be.
#[derive(Clone, Copy)]
struct Position {
    class: Class,
    length: Option<u16>,
    is_constant: bool,
    is_root: bool,
}

impl PatternChecker<'_> {
    pub fn root(&mut self, node: &Node) -> Result<Pattern, Diagnostic> {
        if node.get(Rule::operation).is_none() {
            return Err(node.error("a rule starts with an operation"));
        }
        let class = self.inference.fresh(!0 >> 7);
        self.pattern(node, Position { class, length: None, is_constant: false, is_root: true })
    }

    fn pattern(&mut self, node: &Node, mut position: Position) -> Result<Pattern, Diagnostic> {
        let inner = node.children().last().expect("a pattern has a form");
        let mut name = node.get(Rule::name).map(|name| name.name());
        let form = match inner.rule() {
            Rule::operation => self.operation(&inner, position)?,
            Rule::leaf => {
                name = inner.get(Rule::name).map(|name| name.name());
                self.leaf(&inner, position)?
            }
            _ => {
                let number = Number::of(&inner)?;
                self.inference.restrict(position.class, holding(number), inner.span())?;
                Form::Literal(number)
            }
        };
        position.is_constant |= matches!(form, Form::Constant(_) | Form::Literal(_));
        let binding = name.filter(|name| name.text != "_").map(|name| self.bind(name, position)).transpose()?;
        Ok(Pattern { form, class: position.class, binding })
    }

    fn leaf(&mut self, node: &Node, position: Position) -> Result<Form, Diagnostic> {
        if let Some(union) = node.get(Rule::union) {
            self.inference.restrict(position.class, self.declarations.union(&union)?, union.span())?;
        }
        let Some(range) = node.get(Rule::range) else {
            return Ok(if node.get(Rule::constant).is_some() { Form::Constant(None) } else { Form::Any });
        };
        self.inference.restrict(position.class, INTEGERS, range.span())?;
        let (low, high) = (integer(&range.child(0))?, integer(&range.child(1))?);
        if low > high {
            return Err(range.error("this rule can never fire: the range is empty"));
        }
        Ok(Form::Constant(Some((low, high))))
    }

    fn operation(&mut self, node: &Node, position: Position) -> Result<Form, Diagnostic> {
        let name = node.get(Rule::callee).expect("an operation has a name").name();
        let index = self.declarations.find("operation", &name, &[Kind::Operation, Kind::Intrinsic])?;
        let signature = &self.declarations.signatures[index];
        if !position.is_root && (signature.effect != Some(Effect::Pure) || signature.has("convergent")) {
            let message =
                format!("`{}` touches memory or other lanes, so it cannot be folded into its user", name.text);
            return Err(Diagnostic::new(name.span, message));
        }
        let declared = node.get(Rule::declared);
        let count = if declared.is_some() { signature.parameters.len() } else { node.all(Rule::pattern).count() };
        let application = signature.apply(&mut self.inference, count, name.span)?;
        annotate(node, self.declarations, &mut self.inference, application.result)?;
        self.inference.unify(application.result, position.class, name.span)?;

        let mut patterns = node.all(Rule::pattern);
        let mut operands = Vec::new();
        for (place, &(class, length)) in application.operands.iter().enumerate() {
            let parameter = &signature.parameters[place.min(signature.parameters.len() - 1)];
            let position = Position { class, length, is_constant: parameter.is_constant, is_root: false };
            operands.push(match patterns.next() {
                Some(pattern) => self.pattern(&pattern, position)?,
                None => {
                    let binding = self.bind(Name { span: name.span, ..parameter.name.clone() }, position)?;
                    Pattern { form: Form::Any, class, binding: Some(binding) }
                }
            });
        }
        let (once, flags): (Vec<_>, Vec<_>) = node.all(Rule::qualifier).partition(|word| word.name().text == "once");
        Ok(Form::Operation { signature: index, flags: flag_names(&flags)?, once: !once.is_empty(), operands })
    }

    /// A name that stands twice asks for the same value.
    fn bind(&mut self, name: Name, position: Position) -> Result<usize, Diagnostic> {
        if let Some(index) = self.bindings.iter().position(|binding| binding.name.text == name.text) {
            self.inference.unify(position.class, self.bindings[index].class, name.span)?;
            return Ok(index);
        }
        let Position { class, length, is_constant, .. } = position;
        self.bindings.push(Binding { name, class, length, is_constant });
        Ok(self.bindings.len() - 1)
    }
}

/// Applies the `<type>` of `node`, if it has one.
pub(super) fn annotate(
    node: &Node,
    known: &Declarations,
    inference: &mut Inference,
    class: Class,
) -> Result<(), Diagnostic> {
    let Some(annotation) = node.get(Rule::annotation) else { return Ok(()) };
    inference.restrict(class, known.union(&annotation.child(0))?, annotation.span())
}

pub(super) fn flag_names(words: &[Node]) -> Result<Vec<String>, Diagnostic> {
    let check = |name: Name| match FLAGS.contains(&name.text.as_str()) {
        true => Ok(name.text),
        false => Err(Diagnostic::unknown("flag", &name, FLAGS.iter().copied())),
    };
    words.iter().map(|word| check(word.name())).collect()
}

pub(super) fn find_binding(bindings: &[Binding], name: &Name) -> Result<usize, Diagnostic> {
    let known = || bindings.iter().map(|binding| binding.name.text.as_str());
    known().position(|other| other == name.text).ok_or_else(|| Diagnostic::unknown("value", name, known()))
}

pub(super) fn expect_length(found: Option<u16>, expected: Option<u16>, span: Span) -> Result<(), Diagnostic> {
    match (found, expected) {
        (Some(found), Some(expected)) if found != expected => {
            Err(Diagnostic::new(span, format!("type mismatch: expected {expected} elements, found {found}")))
        }
        _ => Ok(()),
    }
}
