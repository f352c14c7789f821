//! The right side of a `rule`: vISA instructions for one lane, and calls of Rust emitters.

use super::grammar::{Node, Rule, integer};
use super::operand::{Cast, Operand, Scope, Source, Temporary, Value};
use super::pattern::{Binding, find_binding};
use super::platforms::{Platforms, platforms_with};
use super::signature::{Declarations, Kind, length};
use super::types::{Instance, VOID};
use crate::diagnostic::Diagnostic;
use crate::machine::model::{FieldKind, Machine, Opcode, find, position};
use crate::source::{Name, Span};

/// Of something that a rule emits: the platforms that have it, its description and its place.
pub(super) type Need = (Platforms, String, Option<Span>);

const ROUNDINGS: &[&str] = &["rte", "rtp", "rtn", "rtz"];

pub(super) struct Sequence {
    pub temporaries: Vec<Temporary>,
    pub statements: Vec<Statement>,
}

pub(super) enum Statement {
    Instruction(Box<Instruction>),
    Emitter { signature: usize, arguments: Vec<Argument>, span: Span },
}

pub(super) enum Argument {
    Binding(usize),
    Number(i128),
}

pub(super) struct Instruction {
    pub opcode: usize,
    pub span: Span,
    pub guard: Option<Operand>,
    pub lanes: Lanes,
    pub rounding: Option<Name>,
    pub saturate: bool,
    pub fields: Vec<(usize, FieldValue)>,
    pub operands: Vec<Operand>,
    writes_result: bool,
}

pub(super) enum Lanes {
    /// Those of the destination.
    Derived,
    /// Those too, where flags alone would be taken whole.
    Masked,
    Unmasked,
    Thread(u8),
    /// A whole-thread instruction whose width is a parameter of the platform.
    ThreadOf(usize),
}

pub(super) enum FieldValue {
    /// A number, or the index of a variant.
    Fixed(i64),
    Constant(usize),
    /// The variant whose index a constant gives, of so many.
    Variant(usize, usize),
    /// The variant, among those of this enum, whose mask is the result's elements that are read.
    Used(usize),
    /// What a constant stands for, by pairs of a constant and a value.
    LookedUp(usize, Vec<(u32, i64)>),
}

pub(super) fn check(
    rule: &Node,
    declarations: &Declarations,
    machine: &Machine,
    operation: usize,
    bindings: &[Binding],
) -> Result<Sequence, Diagnostic> {
    let mut scope = Scope { machine, bindings, temporaries: Vec::new() };
    let mut statements = Vec::new();
    for node in rule.children() {
        match node.rule() {
            Rule::temporary => {
                let is_uniform = node.get(Rule::shared).is_some();
                let [name, ty] = [0, 1].map(|index| node.child(usize::from(is_uniform) + index).name());
                let ty = if ty.text == "flag" { None } else { Some(find(machine.types(), &ty)?) };
                scope.declare(Temporary { name, ty, length: length(&node)?.unwrap_or(1), is_uniform })?;
            }
            Rule::instruction => statements.push(statement(&node, declarations, &scope)?),
            _ => {}
        }
    }
    let writes_result = |statement: &Statement| match statement {
        Statement::Instruction(instruction) => instruction.writes_result,
        Statement::Emitter { .. } => true,
    };
    if declarations.signatures[operation].result.scalars != VOID && !statements.iter().any(writes_result) {
        return Err(rule.child(0).error("this rule never writes `result`"));
    }
    Ok(Sequence { temporaries: scope.temporaries, statements })
}

fn statement(node: &Node, declarations: &Declarations, scope: &Scope) -> Result<Statement, Diagnostic> {
    let mut words = node.all(Rule::name).map(|word| word.name());
    let name = words.next().expect("an instruction has a name");
    if let Some(signature) = declarations.position(&name.text, &[Kind::Emitter]) {
        let argument = |operand: Node| match operand.get(Rule::integer) {
            Some(number) => integer(&number).map(Argument::Number),
            None => find_binding(scope.bindings, &operand.name()).map(Argument::Binding),
        };
        let arguments = node.all(Rule::operand).map(argument).collect::<Result<Vec<_>, _>>()?;
        declarations.signatures[signature].expect_arity(arguments.len(), name.span)?;
        return Ok(Statement::Emitter { signature, arguments, span: name.span });
    }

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
        let is_storage = operand.casts.iter().any(|cast| matches!(cast, Cast::Storage));
        if matches!(operand.source, Source::Binding(_) | Source::Literal(_)) && !is_storage {
            return Err(Diagnostic::new(operand.span, "only `result` and temporaries can be written"));
        }
        writes_result |= matches!(operand.source, Source::Result);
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
    let (lanes, saturate, span) = (lanes(node, scope.machine)?, !saturates.is_empty(), name.span);
    let instruction =
        Instruction { opcode: index, span, guard, lanes, rounding, saturate, fields, operands, writes_result };
    Ok(Statement::Instruction(Box::new(instruction)))
}

fn lanes(node: &Node, machine: &Machine) -> Result<Lanes, Diagnostic> {
    let Some(lanes) = node.get(Rule::lanes) else { return Ok(Lanes::Derived) };
    if lanes.get(Rule::masked).is_some() {
        return Ok(Lanes::Masked);
    }
    let Some(thread) = lanes.get(Rule::thread) else { return Ok(Lanes::Unmasked) };
    match thread.children().next() {
        None => Ok(Lanes::Thread(1)),
        Some(width) if width.rule() == Rule::name => find(&machine.parameters, &width.name()).map(Lanes::ThreadOf),
        Some(width) => match integer(&width)? {
            size @ (1 | 2 | 4 | 8 | 16 | 32) => Ok(Lanes::Thread(size as u8)),
            _ => Err(width.error("an execution size is a power of two up to 32")),
        },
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
    let constant = |word: &Name| match find_binding(scope.bindings, word)? {
        binding if scope.bindings[binding].is_constant => Ok(binding),
        _ => Err(value.error(format!("type mismatch: a field needs a constant, as in `const {}`", word.text))),
    };
    let value = match enumeration {
        _ if value.rule() == Rule::looked_up => {
            let lookup = &scope.machine.lookups[find(&scope.machine.lookups, &value.child(0).name())?];
            let meaning = |word: &Name| match enumeration {
                Some((_, enumeration)) => find(&enumeration.variants, word).map(|variant| variant as i64),
                None => word.text.parse().map_err(|_| Diagnostic::new(word.span, "type mismatch: expected a number")),
            };
            let entries = lookup.entries.iter().map(|(key, word)| Ok((*key, meaning(word)?)));
            FieldValue::LookedUp(constant(&value.child(1).name())?, entries.collect::<Result<_, Diagnostic>>()?)
        }
        Some((kind, it))
            if word.text == "used" && it.attributes.first().is_some_and(|(name, _)| name.text == "mask") =>
        {
            FieldValue::Used(kind)
        }
        Some((_, enumeration)) => {
            match scope.bindings.iter().position(|it| it.is_constant && it.name.text == word.text) {
                Some(binding) => FieldValue::Variant(binding, enumeration.variants.len()),
                None => FieldValue::Fixed(find(&enumeration.variants, &word)? as i64),
            }
        }
        None if value.rule() == Rule::integer => FieldValue::Fixed(integer(&value)? as i64),
        None => match (constant(&word), position(&scope.machine.raw_messages, &word.text)) {
            (Err(_), Some(raw)) => FieldValue::Fixed(scope.machine.raw_messages[raw].function.into()),
            (binding, _) => FieldValue::Constant(binding?),
        },
    };
    if matches!(value, FieldValue::Fixed(number) if !field.choices.is_empty() && !field.choices.contains(&(number as u32)))
    {
        return Err(node.error(format!("`{}` cannot have this value", field.name.text)));
    }
    Ok((index, value))
}

impl Sequence {
    fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.statements.iter().filter_map(|statement| match statement {
            Statement::Instruction(instruction) => Some(&**instruction),
            Statement::Emitter { .. } => None,
        })
    }

    pub fn emitters(&self) -> impl Iterator<Item = usize> {
        self.statements.iter().filter_map(|statement| match statement {
            Statement::Emitter { signature, .. } => Some(*signature),
            Statement::Instruction(_) => None,
        })
    }

    /// Whether the result may be written while an operand is still to be read.
    pub fn writes_early(&self) -> bool {
        let before_last = self.statements.len().saturating_sub(1);
        self.emitters().next().is_some() || self.instructions().take(before_last).any(|it| it.writes_result)
    }

    pub fn packs_used(&self) -> bool {
        self.instructions().flat_map(|it| &it.fields).any(|(_, value)| matches!(value, FieldValue::Used(_)))
    }

    /// Checks the operands' types at one typing of the pattern, and tells where each statement can run.
    pub fn needs(
        &self,
        declarations: &Declarations,
        machine: &Machine,
        bindings: &[Binding],
        instance: &Instance,
    ) -> Result<Vec<Need>, Diagnostic> {
        let scope = Scope { machine, bindings, temporaries: self.temporaries.clone() };
        let need = |statement: &Statement| match statement {
            Statement::Instruction(instruction) => instruction.needs(&scope, instance),
            Statement::Emitter { signature, span, .. } => {
                let signature = &declarations.signatures[*signature];
                Ok((platforms_with(machine, &signature.needs), format!("`{}`", signature.name.text), Some(*span)))
            }
        };
        self.statements.iter().map(need).collect()
    }
}

impl Instruction {
    fn needs(&self, scope: &Scope, instance: &Instance) -> Result<Need, Diagnostic> {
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
