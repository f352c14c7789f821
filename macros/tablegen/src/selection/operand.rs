//! The operands of the instructions that a rule emits.

use super::grammar::{Node, Number, Rule, integer};
use super::pattern::{Binding, find_binding};
use super::types::{FLAG, Instance, describe};
use crate::diagnostic::Diagnostic;
use crate::machine::model::{Machine, find, position};
use crate::source::{Name, Span};

/// The vISA type that an IR type has unless a rule says otherwise.
const NATURAL: &[(&str, &str)] =
    &[("i8", "b"), ("i16", "w"), ("i32", "d"), ("i64", "q"), ("f16", "hf"), ("f32", "f"), ("f64", "df")];
const PREDEFINED: &[&str] = &["r0", "sr0", "cr0", "ce0", "dbg0", "msg0", "tsc", "hw_id", "slm"];

#[derive(Clone)]
pub(super) struct Temporary {
    pub name: Name,
    /// `None` for a flag.
    pub ty: Option<usize>,
    pub length: u16,
    pub is_uniform: bool,
}

pub(super) struct Operand {
    pub source: Source,
    pub modifier: Option<char>,
    pub element: Option<u16>,
    pub casts: Vec<Cast>,
    pub span: Span,
}

pub(super) enum Source {
    Null,
    Result,
    Binding(usize),
    Temporary(usize),
    Predefined(String),
    Literal(Number),
    /// Four bits of each of these constants, the first highest.
    Nibbles(Vec<usize>),
}

#[derive(Clone, Copy)]
pub(super) enum Cast {
    /// The same bytes, or the lowest of them, as this type.
    Type(usize),
    Unsigned,
    /// With a copy for each lane, even where the value is uniform.
    Each,
    /// As the first live lane has it.
    First,
    /// The bytes of all lanes and elements, as one run of dwords.
    Dwords,
    /// The dwords that a handle stands for.
    Storage,
    /// A uniform vector's elements, one for each lane of a whole-thread instruction.
    Run,
    /// Those elements again and again, over all lanes.
    Repeated,
    /// The registers from so many bytes on, perhaps times a constant.
    At(i64, Option<usize>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    Untyped,
    Flag,
    Typed(usize),
}

pub(super) struct Scope<'a> {
    pub machine: &'a Machine,
    pub bindings: &'a [Binding],
    pub temporaries: Vec<Temporary>,
}

impl Scope<'_> {
    pub fn declare(&mut self, temporary: Temporary) -> Result<(), Diagnostic> {
        let mut names = self.bindings.iter().map(|it| &it.name).chain(self.temporaries.iter().map(|it| &it.name));
        if let Some(first) = names.find(|name| name.text == temporary.name.text) {
            return Err(Diagnostic::duplicate("value", &temporary.name, first.span));
        }
        self.temporaries.push(temporary);
        Ok(())
    }

    fn constant(&self, name: &Node) -> Result<usize, Diagnostic> {
        match find_binding(self.bindings, &name.name())? {
            index if self.bindings[index].is_constant => Ok(index),
            _ => Err(name.error("type mismatch: expected a constant")),
        }
    }

    pub fn operand(&self, node: &Node) -> Result<Operand, Diagnostic> {
        let modifier = node.get(Rule::modifier).and_then(|modifier| modifier.pair.as_str().chars().next());
        let core = node.child(usize::from(modifier.is_some()));
        let name = core.name();
        let source = match (core.rule(), name.text.as_str()) {
            (Rule::predefined, text) if PREDEFINED.contains(&&text[1..]) => Source::Predefined(text[1..].to_owned()),
            (Rule::predefined, _) => return Err(Diagnostic::unknown("register", &name, PREDEFINED.iter().copied())),
            (Rule::nibbles, _) => {
                Source::Nibbles(core.child(0).children().map(|name| self.constant(&name)).collect::<Result<_, _>>()?)
            }
            (Rule::name, "null") => Source::Null,
            (Rule::name, "result") => Source::Result,
            (Rule::name, text) => match self.temporaries.iter().position(|it| it.name.text == text) {
                Some(index) => Source::Temporary(index),
                None => match (find_binding(self.bindings, &name), position(&self.machine.raw_messages, text)) {
                    (Err(_), Some(raw)) => {
                        Source::Literal(Number::Integer(self.machine.raw_messages[raw].fixed.into()))
                    }
                    (binding, _) => Source::Binding(binding?),
                },
            },
            _ => Source::Literal(Number::of(&core)?),
        };
        let cast = |cast: Node| match cast.child(0).name() {
            _ if cast.child(0).rule() == Rule::window => {
                let factor = cast.child(0).get(Rule::name).map(|name| self.constant(&name)).transpose()?;
                Ok(Cast::At(integer(&cast.child(0).child(0))? as i64, factor))
            }
            word if word.text == "run" => Ok(Cast::Run),
            word if word.text == "repeated" => Ok(Cast::Repeated),
            word if word.text == "u" => Ok(Cast::Unsigned),
            word if word.text == "each" => Ok(Cast::Each),
            word if word.text == "first" => Ok(Cast::First),
            word if word.text == "storage" => Ok(Cast::Storage),
            word if word.text == "dwords" => Ok(Cast::Dwords),
            word => find(self.machine.types(), &word).map(Cast::Type),
        };
        let casts = node.all(Rule::cast).map(cast).collect::<Result<Vec<_>, _>>()?;
        if matches!(source, Source::Literal(_)) && !matches!(casts.first(), Some(Cast::Type(_))) {
            return Err(node.error("a number needs a type, as in `1:ud`"));
        }
        let element = node.get(Rule::element).map(|element| integer(&element.child(0))).transpose()?;
        Ok(Operand { source, modifier, element: element.map(|index| index as u16), casts, span: node.span() })
    }

    /// What `operand` is at one typing of the pattern.
    pub fn value(&self, operand: &Operand, instance: &Instance) -> Result<Value, Diagnostic> {
        let types = self.machine.types();
        let named = |name: &str| position(types, name).map_or(Value::Untyped, Value::Typed);
        let natural = |scalar| match NATURAL.iter().find(|(ir, _)| *ir == describe(scalar)) {
            _ if scalar == FLAG => Value::Flag,
            found => found.map_or(Value::Untyped, |(_, ty)| named(ty)),
        };
        let mut value = match &operand.source {
            Source::Null | Source::Literal(_) => Value::Untyped,
            Source::Result => natural(instance[0]),
            Source::Binding(index) => natural(instance[self.bindings[*index].class]),
            Source::Temporary(index) => self.temporaries[*index].ty.map_or(Value::Flag, Value::Typed),
            Source::Predefined(_) => named("ud"),
            Source::Nibbles(_) => named("uw"),
        };
        for cast in &operand.casts {
            let bytes = |ty: usize| types[ty].values.first().and_then(|bytes| bytes.number());
            value = match (*cast, value) {
                (Cast::Each | Cast::First | Cast::Run | Cast::Repeated | Cast::At(..), _) => value,
                (Cast::Dwords | Cast::Storage, Value::Typed(_)) => named("ud"),
                (Cast::Type(to), Value::Untyped) => Value::Typed(to),
                (Cast::Type(to), Value::Typed(from)) if bytes(to) <= bytes(from) => Value::Typed(to),
                (Cast::Unsigned, Value::Typed(from)) if ["b", "w", "d", "q"].contains(&&*types[from].name.text) => {
                    named(&format!("u{}", types[from].name.text))
                }
                _ => {
                    return Err(Diagnostic::new(operand.span, "type mismatch: this value cannot be read as that type"));
                }
            };
        }
        if operand.modifier.is_some_and(|modifier| (modifier == '!') != (value == Value::Flag)) {
            return Err(Diagnostic::new(operand.span, "type mismatch: `!` is for predicates, `-` and `~` for numbers"));
        }
        Ok(value)
    }
}
