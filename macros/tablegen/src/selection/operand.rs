//! The operands of the instructions that a rule emits.

use super::grammar::{Node, Number, Rule};
use super::scope::{Named, Scope};
use super::terms::{Cast, Formula, Operand, Source, Typing};
use super::types::{FLAG, Instance, describe};
use crate::diagnostic::Diagnostic;
use crate::machine::model::{find, position};

/// The vISA type that an IR type has unless a rule says otherwise.
const NATURAL: &[(&str, &str)] =
    &[("i8", "b"), ("i16", "w"), ("i32", "d"), ("i64", "q"), ("f16", "hf"), ("f32", "f"), ("f64", "df")];
/// The numbers that a thread keeps for its functions.
pub(super) const KEPT: &str = "kept";
const PREDEFINED: &[&str] = &["r0", "sr0", "cr0", "ce0", "dbg0", "msg0", "tsc", "hw_id", "slm", KEPT];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    Untyped,
    Flag,
    Typed(usize),
}

impl Scope<'_> {
    /// `node` is a type's name, or `like(x)`.
    pub fn typing(&self, node: &Node) -> Result<Typing, Diagnostic> {
        match node.rule() {
            Rule::like => self.operand(&node.child(0)).map(Typing::Like),
            _ if node.name().text == "flag" => Ok(Typing::Flag),
            _ => find(self.machine.types(), &node.name()).map(Typing::Fixed),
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
                Source::Nibbles(core.child(0).children().map(|it| self.constant(&it.name())).collect::<Result<_, _>>()?)
            }
            (Rule::formula, _) => Source::Formula(self.formula(&core)?.into()),
            (Rule::name, "null") => Source::Null,
            (Rule::name, text) => match (self.find(&name), position(&self.machine.raw_messages, text)) {
                (Err(_), Some(raw)) => Source::Literal(Number::Integer(self.machine.raw_messages[raw].fixed.into())),
                (Ok(Named::Number(formula)), _) => Source::Formula(formula.into()),
                (Ok(Named::Value(source)), _) => source,
                (Err(unknown), None) => return Err(unknown),
            },
            _ => Source::Literal(Number::of(&core)?),
        };
        let casts = node.all(Rule::cast).map(|cast| self.cast(&cast.child(0))).collect::<Result<Vec<_>, _>>()?;
        if matches!(source, Source::Literal(_) | Source::Formula(_)) && !matches!(casts.first(), Some(Cast::Type(_))) {
            return Err(node.error("a number needs a type, as in `1:ud`"));
        }
        let element = node.get(Rule::element).map(|element| self.formula(&element.child(0))).transpose()?;
        Ok(Operand { source, modifier, element, casts, span: node.span() })
    }

    fn cast(&self, node: &Node) -> Result<Cast, Diagnostic> {
        let word = node.get(Rule::called).map_or_else(|| node.name(), |called| called.child(0).name());
        Ok(match (node.rule(), word.text.as_str(), &self.formulas(node)?[..]) {
            (Rule::window, _, [byte, count]) => {
                Cast::From(byte.clone(), self.typing(&node.child(1))?.into(), count.clone())
            }
            (Rule::piece, _, [index]) => Cast::Piece(find(self.machine.types(), &node.child(0).name())?, index.clone()),
            (_, "at", [byte]) => Cast::At(byte.clone()),
            (_, "lane", [lane]) => Cast::Lane(lane.clone()),
            (_, "region", [a, b, c]) => Cast::Region([a, b, c].map(Formula::clone)),
            (Rule::placed, ..) => return Err(node.error("expected `at(BYTE)`, `lane(LANE)` or `region(V, W, H)`")),
            (_, "slots", _) => Cast::Region([1, 1, 0].map(Formula::Number)),
            (_, "run", _) => Cast::Run,
            (_, "repeated", _) => Cast::Repeated,
            (_, "u", _) => Cast::Unsigned,
            (_, "abs", _) => Cast::Absolute,
            (_, "each", _) => Cast::Each,
            (_, "first", _) => Cast::First,
            (_, "storage", _) => Cast::Storage,
            (_, "dwords", _) => Cast::Dwords,
            (_, "registers", _) => Cast::Registers,
            (_, "block", _) => Cast::Block,
            (_, "room", _) => Cast::Room,
            _ => Cast::Type(find(self.machine.types(), &word)?),
        })
    }

    fn typed(&self, typing: &Typing, instance: &Instance) -> Result<Value, Diagnostic> {
        match typing {
            Typing::Flag => Ok(Value::Flag),
            &Typing::Fixed(ty) => Ok(Value::Typed(ty)),
            Typing::Like(operand) => self.value(operand, instance),
        }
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
            Source::Null | Source::Literal(_) | Source::Formula(_) => Value::Untyped,
            Source::Result => natural(instance[0]),
            Source::Binding(index) => natural(instance[self.bindings[*index].class]),
            Source::Temporary(index) => self.typed(&self.temporaries[*index], instance)?,
            Source::Predefined(name) if name == KEPT => named("q"),
            Source::Predefined(_) => named("ud"),
            Source::Nibbles(_) => named("uw"),
        };
        for cast in &operand.casts {
            let bytes = |ty: usize| types[ty].values.first().and_then(|bytes| bytes.number());
            value = match (cast, value) {
                (Cast::Each | Cast::First | Cast::Run | Cast::Repeated | Cast::At(_), _) => value,
                (Cast::Absolute | Cast::Block | Cast::Room | Cast::Lane(_) | Cast::Region(_), Value::Typed(_)) => value,
                (Cast::From(_, typing, _), Value::Typed(_)) => self.typed(typing, instance)?,
                (Cast::Dwords | Cast::Storage | Cast::Registers, Value::Typed(_)) => named("ud"),
                (&Cast::Type(to), Value::Untyped) => Value::Typed(to),
                (&Cast::Type(to) | &Cast::Piece(to, _), Value::Typed(from)) if bytes(to) <= bytes(from) => {
                    Value::Typed(to)
                }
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
