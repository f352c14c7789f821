//! One vISA instruction of a rule.

use super::grammar::{Node, Rule, integer};
use super::operand::Value;
use super::platforms::{Platforms, platforms_with};
use super::scope::Scope;
use super::terms::{Cast, Formula, Operand, Source};
use super::types::Instance;
use crate::diagnostic::Diagnostic;
use crate::machine::model::{FieldKind, Machine, Opcode, find, position};
use crate::source::{Name, Span};

/// Of something that a rule emits: the platforms that have it, its description and its place.
pub(super) type Need = (Platforms, String, Option<Span>);

const ROUNDINGS: &[&str] = &["rte", "rtp", "rtn", "rtz"];

pub(super) struct Instruction {
    pub opcode: usize,
    pub span: Span,
    pub guard: Option<Operand>,
    pub lanes: Lanes,
    pub rounding: Option<Name>,
    pub saturate: bool,
    pub fields: Vec<(usize, FieldValue)>,
    pub operands: Vec<Operand>,
    pub writes_result: bool,
}

pub(super) enum Lanes {
    /// Those of the destination.
    Derived,
    /// Those too, where flags alone would be taken whole.
    Masked,
    Unmasked,
    Thread(Formula),
    /// From a lane on so many, and whether those that are off count.
    Part(Formula, Formula, bool),
}

pub(super) enum FieldValue {
    /// A number, or the index of a variant.
    Fixed(i64),
    Formula(Formula),
    /// The variant whose index a constant gives, of so many.
    Variant(usize, usize),
    /// The variant, among those of this enum, whose mask is the result's elements that are read.
    Used(usize),
    /// What a constant stands for, by pairs of a constant and a value.
    LookedUp(usize, Vec<(u32, i64)>),
}

/// Of an operand that is written.
pub(super) fn is_result(operand: &Operand) -> Result<bool, Diagnostic> {
    let is_storage = operand.casts.iter().any(|cast| matches!(cast, Cast::Storage | Cast::Registers));
    if matches!(operand.source, Source::Binding(_) | Source::Literal(_) | Source::Formula(_)) && !is_storage {
        return Err(Diagnostic::new(operand.span, "only `result` and temporaries can be written"));
    }
    Ok(matches!(operand.source, Source::Result))
}

pub(super) fn check(node: &Node, scope: &Scope) -> Result<Instruction, Diagnostic> {
    let mut words = node.all(Rule::name).map(|word| word.name());
    let name = words.next().expect("an instruction has a name");
    let index = find(&scope.machine.opcodes, &name)?;
    let opcode = &scope.machine.opcodes[index];
    let operands = node.all(Rule::operand).map(|operand| scope.operand(&operand)).collect::<Result<Vec<_>, _>>()?;
    let least = opcode.operands.iter().filter(|operand| !operand.optional).count();
    let is_variadic = opcode.operands.last().is_some_and(|last| last.variadic);
    if operands.len() < least || operands.len() > opcode.operands.len() && !is_variadic {
        let message = format!("`{}` takes {} operands, not {}", name.text, opcode.operands.len(), operands.len());
        return Err(Diagnostic::new(name.span, message).label(opcode.name.span, "declared here"));
    }
    let mut writes_result = false;
    for (operand, _) in operands.iter().zip(&opcode.operands).filter(|(_, declared)| declared.is_output) {
        writes_result |= is_result(operand)?;
    }

    let (saturates, suffixes): (Vec<_>, Vec<_>) = words.partition(|word| word.text == "sat");
    let mut fields = suffixes.iter().map(|word| suffix(scope.machine, opcode, word)).collect::<Result<Vec<_>, _>>()?;
    for named in node.all(Rule::field) {
        fields.push(field(&named, opcode, scope)?);
    }
    let guard = node.get(Rule::guard).map(|guard| scope.operand(&guard.child(0))).transpose()?;
    let negates = operands.iter().any(|operand| operand.modifier == Some('-'));
    let inverts = operands.iter().any(|operand| operand.modifier == Some('~'));
    let uses =
        [("predicate", guard.is_some()), ("saturate", !saturates.is_empty()), ("negate", negates), ("invert", inverts)];
    if let Some((what, _)) = uses.iter().find(|(what, used)| *used && !opcode.allows.iter().any(|it| it == what)) {
        return Err(Diagnostic::new(name.span, format!("`{}` does not allow `{what}`", name.text)));
    }
    let rounding = node.get(Rule::rounding).map(|rounding| rounding.child(0).name());
    if let Some(mode) = rounding.as_ref().filter(|mode| !ROUNDINGS.contains(&mode.text.as_str())) {
        return Err(Diagnostic::unknown("rounding mode", mode, ROUNDINGS.iter().copied()));
    }
    let (lanes, saturate, span) = (lanes(node, scope)?, !saturates.is_empty(), name.span);
    Ok(Instruction { opcode: index, span, guard, lanes, rounding, saturate, fields, operands, writes_result })
}

pub(super) fn lanes(node: &Node, scope: &Scope) -> Result<Lanes, Diagnostic> {
    let Some(lanes) = node.get(Rule::lanes) else { return Ok(Lanes::Derived) };
    let (is_unmasked, last) = (lanes.get(Rule::unmasked).is_some(), lanes.children().last().expect("it says which"));
    match (last.rule(), &scope.formulas(&last)?[..]) {
        (Rule::masked, _) => Ok(Lanes::Masked),
        (Rule::unmasked, _) => Ok(Lanes::Unmasked),
        (_, [.., Formula::Number(size)]) if ![1, 2, 4, 8, 16, 32].contains(size) => {
            Err(last.error("an execution size is a power of two up to 32"))
        }
        (_, [first, size]) => Ok(Lanes::Part(first.clone(), size.clone(), is_unmasked)),
        (_, size) => Ok(Lanes::Thread(size.first().cloned().unwrap_or(Formula::Number(1)))),
    }
}

/// The value of a field that is a number.
pub(super) fn number(node: &Node, scope: &Scope) -> Result<Formula, Diagnostic> {
    match node.rule() {
        Rule::integer => Ok(Formula::Number(integer(node)? as i64)),
        Rule::formula => scope.formula(node),
        _ => scope.named_number(node, Vec::new()),
    }
}

/// The field that `.word` sets: a flag of that name, or the first enum with such a value.
fn suffix(machine: &Machine, opcode: &Opcode, word: &Name) -> Result<(usize, FieldValue), Diagnostic> {
    let setting = opcode.fields.iter().enumerate().find_map(|(index, field)| match field.kind {
        FieldKind::Flag(_) if field.name.text == word.text => Some((index, 1)),
        FieldKind::Enum(kind) => position(&machine.enums[kind].variants, &word.text).map(|variant| (index, variant)),
        _ => None,
    });
    let (index, value) =
        setting.ok_or_else(|| Diagnostic::unknown(&format!("form of `{}`:", opcode.name.text), word, []))?;
    Ok((index, FieldValue::Fixed(value as i64)))
}

fn field(node: &Node, opcode: &Opcode, scope: &Scope) -> Result<(usize, FieldValue), Diagnostic> {
    let index = find(&opcode.fields, &node.child(0).name())?;
    let (field, value) = (&opcode.fields[index], node.child(1));
    let word = value.name();
    let enumeration =
        if let FieldKind::Enum(kind) = field.kind { Some((kind, &scope.machine.enums[kind])) } else { None };
    let value = match enumeration {
        _ if value.rule() == Rule::looked_up => {
            let lookup = &scope.machine.lookups[find(&scope.machine.lookups, &value.child(0).name())?];
            let meaning = |word: &Name| match enumeration {
                Some((_, enumeration)) => find(&enumeration.variants, word).map(|variant| variant as i64),
                None => word.text.parse().map_err(|_| Diagnostic::new(word.span, "type mismatch: expected a number")),
            };
            let entries = lookup.entries.iter().map(|(key, word)| Ok((*key, meaning(word)?)));
            FieldValue::LookedUp(scope.constant(&value.child(1).name())?, entries.collect::<Result<_, Diagnostic>>()?)
        }
        Some((kind, it))
            if word.text == "used" && it.attributes.first().is_some_and(|(name, _)| name.text == "mask") =>
        {
            FieldValue::Used(kind)
        }
        Some((_, enumeration)) => match scope.constant(&word) {
            Ok(binding) => FieldValue::Variant(binding, enumeration.variants.len()),
            Err(_) => FieldValue::Fixed(find(&enumeration.variants, &word)? as i64),
        },
        None if value.rule() == Rule::integer => FieldValue::Fixed(integer(&value)? as i64),
        None => FieldValue::Formula(number(&value, scope)?),
    };
    if matches!(value, FieldValue::Fixed(number) if !field.choices.is_empty() && !field.choices.contains(&(number as u32)))
    {
        return Err(node.error(format!("`{}` cannot have this value", field.name.text)));
    }
    Ok((index, value))
}

impl Instruction {
    pub fn needs(&self, scope: &Scope, instance: &Instance) -> Result<Need, Diagnostic> {
        let (machine, opcode) = (scope.machine, &scope.machine.opcodes[self.opcode]);
        if let Some(guard) = self.guard.as_ref().filter(|guard| scope.value(guard, instance).ok() != Some(Value::Flag))
        {
            return Err(Diagnostic::new(guard.span, "type mismatch: a predicate is an `i1` or a `flag`"));
        }
        let mut types = Vec::new();
        for (index, operand) in self.operands.iter().enumerate() {
            let declared = &opcode.operands[index.min(opcode.operands.len() - 1)];
            let takes_flag = declared.kinds.iter().any(|kind| kind == "predicate");
            let fits = match scope.value(operand, instance)? {
                Value::Flag => takes_flag,
                Value::Typed(ty) => {
                    types.push((index, ty));
                    !takes_flag || declared.kinds.len() > 1
                }
                Value::Untyped => true,
            };
            if !fits {
                let message =
                    format!("type mismatch: `{}` must be a {}", declared.name.text, declared.kinds.join(" or "));
                return Err(Diagnostic::new(operand.span, message));
            }
        }

        let names: Vec<_> = types.iter().map(|&(_, ty)| machine.types()[ty].name.text.as_str()).collect();
        let what = format!("`{}` of {}", opcode.name.text, names.join(", "));
        let mut platforms = platforms_with(machine, &opcode.needs);
        if !opcode.type_maps.is_empty() {
            let admits = |set: Option<&u32>, ty| set.is_none_or(|set| set >> ty & 1 == 1);
            let maps =
                opcode.type_maps.iter().filter(|map| types.iter().all(|&(at, ty)| admits(map.types.get(at), ty)));
            let having = maps.map(|map| platforms_with(machine, &map.needs)).reduce(|a, b| a | b);
            platforms &=
                having.ok_or_else(|| Diagnostic::new(self.span, format!("type mismatch: there is no {what}")))?;
        }
        Ok((platforms, what, Some(self.span)))
    }
}
