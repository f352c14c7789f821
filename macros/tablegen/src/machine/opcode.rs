//! Checks opcodes and messages.

use super::enumeration::type_union;
use super::expression::{Scope, Sort};
use super::grammar::{Node, Rule};
use super::model::{
    Effects, Field, FieldKind, MODIFIERS, Machine, Notation, OPERAND_KINDS, Opcode, Operand, PROPERTIES, TypeMap,
    Types, define, find, position,
};
use super::{shared, template};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::Name;

/// The room in an instruction.
const FIELD_BYTES: usize = 16;

pub(super) fn check(
    machine: &mut Machine,
    opcodes: &[Node],
    extensions: &[Node],
    lists: &[Node],
    diagnostics: &mut Diagnostics,
) {
    shared::check_names("clause list", lists, diagnostics);
    for node in opcodes {
        diagnostics.take(opcode(machine, node, lists).and_then(|opcode| define(&mut machine.opcodes, opcode)));
    }
    if diagnostics.is_empty() {
        for node in extensions {
            diagnostics.take(extend(machine, node));
        }
    }
}

fn extend(machine: &mut Machine, node: &Node) -> Result<(), Diagnostic> {
    let index = find(&machine.opcodes, &node.child(0).name())?;
    for clause in node.child(1).children() {
        let types = type_map(machine, &clause, &machine.opcodes[index].operands)?;
        machine.opcodes[index].type_maps.push(types);
    }
    Ok(())
}

fn words(what: &str, names: Vec<Name>, known: &[&str]) -> Result<Vec<String>, Diagnostic> {
    let word = |name: Name| match known.contains(&name.text.as_str()) {
        true => Ok(name.text),
        false => Err(Diagnostic::unknown(what, &name, known.iter().copied())),
    };
    names.into_iter().map(word).collect()
}

fn opcode(machine: &Machine, node: &Node, lists: &[Node]) -> Result<Opcode, Diagnostic> {
    let clauses = shared::gather("clause list", &node.child(2), lists)?;
    let of = |rule| clauses.iter().filter(move |clause| clause.rule() == rule);
    let names = |rule| of(rule).flat_map(Node::names).collect::<Vec<_>>();

    let mut operands = operands(&node.child(1))?;
    let mut fields: Vec<Field> = Vec::new();
    for clause in of(Rule::field) {
        let offset = fields.last().map_or(0, |last| last.offset + last.kind.bytes());
        let field = field(machine, clause, offset)?;
        if let Some(index) = position(&operands, &field.name.text) {
            return Err(Diagnostic::duplicate("name", &field.name, operands[index].name.span));
        }
        define(&mut fields, field)?;
    }

    let scope = Scope { machine, operands: &operands, fields: &fields, extension: None };
    let mut requirements = Vec::new();
    for clause in of(Rule::require) {
        let (condition, text) = scope.stated(&clause.child(0), Sort::Boolean)?;
        requirements.push((condition, clause.get(Rule::string).map_or(text, |reason| reason.string())));
    }
    let mut adaptations = Vec::new();
    for clause in of(Rule::adapt) {
        let field = find(&fields, &clause.child(0).name())?;
        let FieldKind::Enum(values) = fields[field].kind else {
            return Err(clause.child(0).error("only a field whose type is an enum can be adapted"));
        };
        let value = find(&machine.enums[values].variants, &clause.child(1).name())?;
        adaptations.push((field, value as i64, scope.stated(&clause.child(2), Sort::Boolean)?));
    }
    let mut sizes = Vec::new();
    for clause in of(Rule::size) {
        let size = scope.stated(&clause.child(1), Sort::Number)?;
        for name in clause.names() {
            sizes.push((find(&operands, &name)?, size.clone()));
        }
    }
    for (operand, size) in sizes {
        operands[operand].size = Some(size);
    }

    let mut lanes = Vec::new();
    for size in of(Rule::lanes).flat_map(|clause| clause.child(0).children()) {
        match size.number()? {
            count @ (1 | 2 | 4 | 8 | 16 | 32) => lanes.push(count),
            _ => return Err(size.error("an execution size is 1, 2, 4, 8, 16 or 32")),
        }
    }
    let mut opcode = Opcode {
        name: node.child(0).name(),
        docs: node.item.docs.clone(),
        is_message: node.item.keyword == "message",
        needs: names(Rule::needs).iter().map(|name| find(&machine.features, name)).collect::<Result<_, _>>()?,
        allows: words("modifier", names(Rule::allows), MODIFIERS)?,
        properties: words("property", names(Rule::is), PROPERTIES)?,
        commutes: names(Rule::commutes).iter().map(|name| find(&operands, name)).collect::<Result<_, _>>()?,
        type_maps: of(Rule::types).map(|clause| type_map(machine, clause, &operands)).collect::<Result<_, _>>()?,
        lanes,
        requirements,
        adaptations,
        operands,
        fields,
        text: String::new(),
        syntax: Vec::new(),
        roles: Vec::new(),
        behaviour: None,
        effects: Effects::default(),
    };
    let text = of(Rule::text).next_back();
    opcode.text = match text {
        Some(clause) => clause.children().map(|part| part.string()).collect::<Vec<_>>().join(" "),
        None => template::usual(&opcode),
    };
    let span = text.map_or(opcode.name.span, |clause| clause.name().span);
    opcode.syntax = template::parse(&opcode, span)?;
    Ok(opcode)
}

fn operands(list: &Node) -> Result<Vec<Operand>, Diagnostic> {
    let mut operands: Vec<Operand> = Vec::new();
    for node in list.children() {
        let kinds = match node.get(Rule::kinds) {
            Some(kinds) => words("kind of operand", kinds.children().map(|kind| kind.name()).collect(), OPERAND_KINDS)?,
            None => vec!["vector".to_owned()],
        };
        if operands.last().is_some_and(|last| last.variadic) {
            return Err(node.error("no operand can follow one with `...`"));
        }
        let operand = Operand {
            name: node.get(Rule::name).expect("an operand has a name").name(),
            is_output: node.get(Rule::out).is_some(),
            optional: node.get(Rule::optional).is_some(),
            variadic: node.get(Rule::variadic).is_some(),
            size: None,
            kinds,
        };
        define(&mut operands, operand)?;
    }
    Ok(operands)
}

fn field(machine: &Machine, node: &Node, offset: usize) -> Result<Field, Diagnostic> {
    let kind = node.child(1);
    let notation = match node.get(Rule::notation).map(|notation| notation.pair.as_str()) {
        None => Notation::Decimal,
        Some("hex") => Notation::Hex,
        Some(_) => Notation::Signed,
    };
    let kind = match (kind.pair.as_str(), node.get(Rule::string)) {
        ("flag", Some(text)) if !text.string().is_empty() => FieldKind::Flag(text.string()),
        ("flag", _) => return Err(kind.error("a flag needs its text, as in `flag \".sat\"`")),
        (_, Some(text)) => return Err(text.error("only a flag has a text")),
        ("bits8", _) => FieldKind::Number { bytes: 1, notation },
        ("bits16", _) => FieldKind::Number { bytes: 2, notation },
        ("bits32", _) => FieldKind::Number { bytes: 4, notation },
        _ => FieldKind::Enum(find(&machine.enums, &kind.name())?),
    };
    if offset + kind.bytes() > FIELD_BYTES {
        return Err(node.error(format!("the fields of an opcode can take at most {FIELD_BYTES} bytes")));
    }
    let value = |node: Node| match &kind {
        FieldKind::Enum(index) => find(&machine.enums[*index].variants, &node.name()).map(|index| index as u32),
        FieldKind::Flag(_) => Err(node.error("a flag is either set or not, and starts unset")),
        FieldKind::Number { bytes, .. } => match node.number()? {
            number if u64::from(number) >> (8 * bytes) == 0 => Ok(number),
            _ => Err(node.error("this number does not fit the field")),
        },
    };
    let choices = node.all(Rule::choices).flat_map(|choices| choices.children());
    let choices: Vec<_> = choices.map(value).collect::<Result<_, _>>()?;
    let default = node.get(Rule::default).map(|default| value(default.child(0))).transpose()?;
    let default = default.or(choices.first().copied()).unwrap_or(0);
    if !choices.is_empty() && !choices.contains(&default) {
        return Err(node.error("the default is not among the field's values"));
    }
    Ok(Field { name: node.child(0).name(), kind, default, choices, offset })
}

fn type_map(machine: &Machine, node: &Node, operands: &[Operand]) -> Result<TypeMap, Diagnostic> {
    let mut named = vec![None; operands.len()];
    let mut others = Types::MAX;
    for typing in node.all(Rule::typing) {
        let types = type_union(machine, &typing.get(Rule::type_union).expect("a typing has types"))?;
        match typing.get(Rule::name) {
            Some(operand) => named[find(operands, &operand.name())?] = Some(types),
            None => others = types,
        }
    }
    Ok(TypeMap {
        types: named.into_iter().map(|types| types.unwrap_or(others)).collect(),
        needs: node.names().iter().map(|name| find(&machine.features, name)).collect::<Result<_, _>>()?,
        emulated: node.get(Rule::emulated).is_some(),
    })
}
