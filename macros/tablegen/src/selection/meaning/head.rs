//! The left side of a meaning: whose it is, how it takes each operand, and at which types it holds.

use std::collections::BTreeSet;

use super::model::{MOST_INPUTS, MOST_OUTPUTS, Output, Subject, View};
use crate::diagnostic::Diagnostic;
use crate::machine::model::{Field, FieldKind, Literal, Machine, Opcode, PredicateUse, find, position};
use crate::selection::grammar::{Node, Rule};
use crate::selection::signature::{Declarations, Effect, Kind};
use crate::selection::types::{FLOATS, INTEGERS};
use crate::source::Name;

/// Stands before the name of a meaning that only machine code has.
const FREE: &str = "native";

pub(super) struct Head {
    pub subject: Subject,
    pub settings: Vec<(usize, u32)>,
    /// With each one's place among the types of a typing.
    pub inputs: Vec<(Name, View, usize)>,
    pub outputs: Vec<(Name, Output)>,
    /// For each operand, either integer or floating-point types.
    pub typings: BTreeSet<Vec<u32>>,
    /// The types that are floats.
    pub floats: u32,
    /// The places of the outputs in a typing.
    pub output_places: Vec<usize>,
}

/// One of the operands, as the head writes it.
struct Written {
    name: Name,
    is_output: bool,
    view: Option<Name>,
}

fn view(word: Option<&Name>) -> Result<View, Diagnostic> {
    match word {
        None => Ok(View::Typed),
        Some(word) if word.text == "u" => Ok(View::Unsigned),
        Some(word) if word.text == "s" => Ok(View::Signed),
        Some(word) => Err(Diagnostic::unknown("view", word, ["u", "s"])),
    }
}

impl Head {
    pub fn check(
        node: &Node,
        declarations: &Declarations,
        machine: &Machine,
        free: &mut Vec<(String, Vec<bool>)>,
    ) -> Result<Self, Diagnostic> {
        let read = |operand: Node| {
            let mut names = operand.all(Rule::name).map(|name| name.name());
            let name = names.next().expect("an operand has a name");
            Written { name, view: names.next(), is_output: operand.get(Rule::out).is_some() }
        };
        let written: Vec<_> = node.all(Rule::viewed).map(read).collect();
        if written.len() > MOST_INPUTS + MOST_OUTPUTS {
            return Err(node.child(0).error(format!("a meaning takes at most {MOST_INPUTS} operands and fields")));
        }
        let head = match written.iter().any(|operand| operand.is_output) {
            true if node.child(0).string() == FREE && position(&machine.opcodes, FREE).is_none() => {
                Self::of_machine_code(node, &written, machine, free)?
            }
            true => Self::of_opcode(node, written, machine)?,
            false => Self::of_operation(node, written, declarations, machine)?,
        };
        if head.outputs.len() > MOST_OUTPUTS {
            return Err(node.child(0).error(format!("a meaning has at most {MOST_OUTPUTS} outputs")));
        }
        if head.typings.is_empty() {
            return Err(node.get(Rule::bounds).unwrap_or(node.child(0)).error("it has no such types"));
        }
        Ok(head)
    }

    fn new(subject: Subject, floats: u32, written: &[Written]) -> Result<Self, Diagnostic> {
        let (settings, inputs, outputs, typings, output_places) = Default::default();
        let mut head = Self { subject, settings, inputs, outputs, typings, floats, output_places };
        for (place, Written { name, is_output, view: word }) in written.iter().enumerate() {
            if !is_output {
                head.inputs.push((name.clone(), view(word.as_ref())?, place));
                continue;
            }
            head.output_places.push(place);
            head.outputs.push((name.clone(), Output::Operand(view(word.as_ref())?)));
        }
        Ok(head)
    }

    fn of_operation(
        node: &Node,
        mut written: Vec<Written>,
        declarations: &Declarations,
        machine: &Machine,
    ) -> Result<Self, Diagnostic> {
        let name = node.child(0).name();
        let index = declarations.find("operation", &name, &[Kind::Operation, Kind::Intrinsic]);
        let index = index.map_err(|error| match position(&machine.opcodes, &name.text) {
            Some(_) => error.help("an opcode's meaning marks its results with `out`"),
            None => error,
        })?;
        let signature = &declarations.signatures[index];
        signature.expect_arity(written.len(), name.span)?;
        let shapes: Vec<_> =
            [signature.result].into_iter().chain(signature.parameters.iter().map(|it| it.shape)).collect();
        let is_lanewise = signature.effect == Some(Effect::Pure)
            && !signature.has("convergent")
            && signature.parameters.iter().all(|parameter| !parameter.is_variadic)
            && shapes.iter().all(|shape| shape.length.is_none_or(|length| length == 1));
        if !is_lanewise || written.is_empty() {
            return Err(Diagnostic::new(name.span, "only a pure function of one lane's scalars has a meaning"));
        }
        if let Some(setting) = node.get(Rule::name) {
            return Err(setting.error("only an opcode has fields"));
        }
        let word = node.get(Rule::yields).map(|yields| yields.child(0).name());
        view(word.as_ref())?;
        written.insert(0, Written { name: Name { text: "result".into(), ..name }, is_output: true, view: word });

        let mut head = Self::new(Subject::Operation(index), FLOATS.into(), &written)?;
        let bounds = bounds(node, &written, |union| declarations.union(union).map(u32::from))?;
        let scalars: Vec<_> = shapes.iter().map(|shape| u32::from(shape.scalars & (INTEGERS | FLOATS))).collect();
        head.add_typings(&scalars, &bounds);
        let is_float = |types: &u32| types & u32::from(FLOATS) != 0;
        head.typings.retain(|typing| {
            let classes = || shapes.iter().zip(typing).filter_map(|(it, types)| Some((it.variable?, is_float(types))));
            classes().all(|(variable, class)| !classes().any(|other| other == (variable, !class)))
        });
        Ok(head)
    }

    fn of_opcode(node: &Node, written: Vec<Written>, machine: &Machine) -> Result<Self, Diagnostic> {
        let name = node.child(0).name();
        let index = find(&machine.opcodes, &name)?;
        let opcode = &machine.opcodes[index];
        if opcode.is_message || opcode.operands.iter().any(|operand| operand.optional || operand.variadic) {
            return Err(Diagnostic::new(name.span, "only an opcode with fixed operands has a meaning"));
        }
        if let Some(yields) = node.get(Rule::yields) {
            return Err(yields.error("an opcode's result takes its view in place, as in `out dst:u`"));
        }
        let declared = opcode.operands.iter().map(|operand| operand.is_output);
        if !declared.eq(written.iter().map(|operand| operand.is_output)) {
            let message = format!("these are not the operands of `{}`, with `out` where it has it", name.text);
            return Err(Diagnostic::new(name.span, message).label(opcode.name.span, "declared here"));
        }

        let mut head = Self::new(Subject::Opcode(index), float_types(machine), &written)?;
        if let Some(at) = head.output_places.iter().position(|&place| opcode.effects.halves == Some(place)) {
            head.outputs.insert(at + 1, (head.outputs[at].0.clone(), Output::HighHalf));
        }
        if opcode.effects.predicate == PredicateUse::Written {
            head.outputs.push((Name { text: "predicate".into(), span: name.span }, Output::Predicate));
        }
        for word in node.all(Rule::name) {
            head.settings.push(setting(opcode, &word.name(), machine)?);
        }
        let union = |union: &Node| union.children().try_fold(0, |all, it| Ok(all | machine.type_set(&it.name())?));
        let bounds = bounds(node, &written, union)?;
        let integers = !head.floats;
        for map in &opcode.type_maps {
            // A predicate or a name has no type, and counts as an integer.
            let is_typed = |kinds: &[String]| kinds.iter().any(|kind| kind == "vector" || kind == "scalar");
            let operands = opcode.operands.iter().zip(&map.types);
            let types = operands.map(|(operand, types)| if is_typed(&operand.kinds) { *types } else { integers });
            head.add_typings(&types.collect::<Vec<_>>(), &bounds);
        }
        if opcode.type_maps.is_empty() {
            head.add_untyped(&bounds);
        }
        Ok(head)
    }

    /// Operands that `where` leaves open are integers.
    fn of_machine_code(
        node: &Node,
        written: &[Written],
        machine: &Machine,
        free: &mut Vec<(String, Vec<bool>)>,
    ) -> Result<Self, Diagnostic> {
        let name = node.get(Rule::name).ok_or_else(|| node.child(0).error(format!("expected `{FREE}.NAME`")))?;
        let signature = (name.string(), written.iter().map(|operand| operand.is_output).collect());
        let index = free.iter().take_while(|(other, _)| *other != signature.0).count();
        match free.get(index) {
            Some(first) if *first != signature => {
                return Err(name.error("another meaning of this name has other operands"));
            }
            Some(_) => {}
            None => free.push(signature),
        }
        let mut head = Self::new(Subject::Free(index), float_types(machine), written)?;
        let union = |union: &Node| union.children().try_fold(0, |all, it| Ok(all | machine.type_set(&it.name())?));
        head.add_untyped(&bounds(node, written, union)?);
        Ok(head)
    }

    fn add_untyped(&mut self, bounds: &[u32]) {
        let types: Vec<_> = bounds.iter().map(|&bound| if bound == u32::MAX { !self.floats } else { bound }).collect();
        self.add_typings(&types, bounds);
    }

    /// Adds each way in which operands of these `types` can be integers and floats. Only `bounds` narrows it further,
    /// because Intel's compiler mixes sizes more freely than the definitions let ours.
    fn add_typings(&mut self, types: &[u32], bounds: &[u32]) {
        for floats in 0..1u32 << types.len() {
            let class = |place: usize| if floats >> place & 1 == 1 { self.floats } else { !self.floats };
            let typing: Vec<_> = bounds.iter().enumerate().map(|(place, bound)| bound & class(place)).collect();
            if typing.iter().zip(types).all(|(narrowed, types)| narrowed & types != 0) {
                self.typings.insert(typing);
            }
        }
    }
}

/// The vISA types whose attribute `is_float` holds.
fn float_types(machine: &Machine) -> u32 {
    let Some(types) = position(&machine.enums, "type").map(|index| &machine.enums[index]) else { return 0 };
    let Some(attribute) = types.attributes.iter().position(|(name, _)| name.text == "is_float") else { return 0 };
    types
        .variants
        .iter()
        .zip(0..)
        .map(|(ty, bit)| u32::from(ty.values[attribute] == Literal::Boolean(true)) << bit)
        .sum()
}

/// The types that `where` leaves to each operand.
fn bounds(
    node: &Node,
    written: &[Written],
    union: impl Fn(&Node) -> Result<u32, Diagnostic>,
) -> Result<Vec<u32>, Diagnostic> {
    let mut types = vec![u32::MAX; written.len()];
    for bound in node.all(Rule::bounds).flat_map(|bounds| bounds.children()) {
        let (name, known) = (bound.child(0).name(), written.iter().map(|operand| operand.name.text.as_str()));
        let place = known.clone().position(|other| other == name.text);
        types[place.ok_or_else(|| Diagnostic::unknown("operand", &name, known))?] &= union(&bound.child(1))?;
    }
    Ok(types)
}

/// The field and the value that a word after a dot stands for.
fn setting(opcode: &Opcode, word: &Name, machine: &Machine) -> Result<(usize, u32), Diagnostic> {
    let value = |(index, field): (usize, &Field)| match field.kind {
        FieldKind::Enum(values) => Some((index, position(&machine.enums[values].variants, &word.text)? as u32)),
        FieldKind::Flag(_) => (field.name.text == word.text).then_some((index, 1)),
        FieldKind::Number { .. } => None,
    };
    let unknown = || Diagnostic::new(word.span, format!("no field of `{}` can be `{}`", opcode.name.text, word.text));
    opcode.fields.iter().enumerate().find_map(value).ok_or_else(unknown)
}
