//! The reference pages, as Markdown.

use std::fmt::Write;

use strum::{EnumMessage, VariantArray};

use crate::tables::behaviour::{Behaviour, GLOSSARY};
use crate::tables::effects::{PredicateUse, Target};
use crate::tables::{
    Allow, Feature, FieldInfo, Formula, Notation, Opcode, OperandInfo, OperandKind, PARAMETERS, Platform, Type, TypeMap,
};

const PREFACE: &str = "`xegen reference -o docs/reference` writes this page from `isa-defs/`.";

const NOTATION: &str = "[Meanings](../meanings.md) explains the notation.";
const MACHINE_CODE: &str = "[Machine code](../machine-code.md) explains the notation.";

/// Each page's file name and text.
pub(crate) fn pages() -> [(&'static str, String); 7] {
    [
        ("platforms.md", platforms()),
        ("opcodes.md", opcodes("Opcodes", false)),
        ("messages.md", opcodes("Messages", true)),
        ("meanings.md", format!("# Meanings\n\n{PREFACE} {NOTATION}\n\n{}", crate::meaning::REFERENCE)),
        ("behaviours.md", glossary()),
        ("native.md", format!("# Machine code\n\n{PREFACE} {MACHINE_CODE}\n\n{}", crate::tables::native::REFERENCE)),
        ("intrinsics.md", super::evidence::page()),
    ]
}

fn join<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn table(first: &str, rows: impl Iterator<Item = (String, Vec<String>, &'static str)>) -> String {
    let mut text = format!("| {first} | {} | Meaning |\n", join(Platform::all(), " | "));
    text += &"|---".repeat(Platform::all().count() + 2);
    text += "|\n";
    for (name, cells, docs) in rows {
        _ = writeln!(text, "| `{name}` | {} | {} |", cells.join(" | "), join(docs.split_whitespace(), " "));
    }
    text
}

fn platforms() -> String {
    let list = Platform::all().map(|platform| format!("- `{platform}`: {}\n", platform.info().docs));
    let parameters = PARAMETERS.iter().map(|parameter| {
        let cells = Platform::all().map(|platform| (parameter.value)(platform).to_string().replace('"', ""));
        (parameter.name.to_owned(), cells.collect(), parameter.docs)
    });
    let features = Feature::VARIANTS.iter().map(|feature| {
        let cells = Platform::all().map(|platform| if platform.has(*feature) { "yes" } else { "" }.to_owned());
        (feature.to_string(), cells.collect(), feature.get_documentation().unwrap_or_default())
    });
    let devices = Platform::devices().into_iter().map(|it| {
        let differs = |feature: &&Feature| it.has(**feature) != it.owner().has(**feature);
        let word = |feature: &Feature| format!("{} `{feature}`", if it.has(*feature) { "has" } else { "without" });
        let (names, early) = (join(it.device_names(), ", "), if it.is_early() { "early" } else { "" });
        let differences = join(Feature::VARIANTS.iter().filter(differs).map(word), ", ");
        format!("| {} | `{}` | {names} | {early} | {differences} |\n", it.version(), it.owner())
    });
    let devices = format!(
        "| IP version | Platform | Names | Stepping | Differences |\n|---|---|---|---|---|\n{}",
        join(devices, "")
    );
    let (list, features, parameters) = (join(list, ""), table("Feature", features), table("Parameter", parameters));
    format!(
        "# Platforms\n\n{PREFACE}\n\n{list}\n## Devices\n\n{devices}\n## Features\n\n{features}\n## Parameters\n\n{parameters}"
    )
}

fn opcodes(title: &str, messages: bool) -> String {
    let mut page =
        format!("# {title}\n\n{PREFACE} [The definition language](../definitions.md) explains the notation.\n");
    for &opcode in Opcode::VARIANTS.iter().filter(|opcode| opcode.info().is_message == messages) {
        let info = opcode.info();
        _ = write!(page, "\n## {}\n\n{}\n\n    {}\n\n", info.name, info.docs, info.text);
        let allowed =
            Allow::VARIANTS.iter().filter(|what| opcode.allows(**what)).map(|what| format!("{what:?}").to_lowercase());
        let facts = [
            ("Needs", join(info.needs.iter().map(|feature| format!("`{feature}`")), ", ")),
            ("Execution sizes", join(info.lanes, ", ")),
            ("Commutes", join(info.commutes.iter().map(|at| format!("`{}`", info.operands[*at].name)), ", ")),
            ("Allows", join(allowed, ", ")),
        ];
        let facts =
            facts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("{label}: {text}"));
        let lines = facts
            .chain(info.operands.iter().filter(|operand| messages || operand.size.is_some()).map(operand))
            .chain(info.fields.iter().map(field))
            .chain(info.type_maps.iter().map(|map| type_map(info.operands, map)))
            .chain(info.requirements.iter().map(|requirement| format!("Rule: {}", requirement.text)))
            .chain(effects(opcode))
            .chain(opcode.behaviour().into_iter().flat_map(|it| behaviour(opcode, it)));
        page.extend(lines.map(|line| format!("- {line}\n")));
        page.truncate(page.trim_end().len() + 1);
    }
    page
}

fn glossary() -> String {
    let mut page = format!(
        "# The words of behaviours and effects\n\n{PREFACE} [The definition language](../definitions.md#behaviours) \
         explains their use. In a kind's lists, `?` marks what may be left out and `|` parts alternatives.\n"
    );
    for (title, terms) in GLOSSARY {
        _ = write!(page, "\n## {title}\n\n");
        page.extend(terms.iter().map(|(word, docs)| format!("- `{word}`: {docs}\n")));
    }
    page
}

fn condition(condition: &Option<Formula<bool>>) -> String {
    condition.as_ref().map(|condition| format!(" if `{}`", condition.text)).unwrap_or_default()
}

fn effects(opcode: Opcode) -> impl Iterator<Item = String> {
    let (effects, name) = (opcode.effects(), move |at: usize| opcode.info().operands[at].name);
    let predicate = match effects.predicate {
        PredicateUse::Masks => None,
        PredicateUse::Chooses => Some("Its predicate chooses, and masks nothing".to_owned()),
        PredicateUse::Written => Some("Writes its predicate".to_owned()),
    };
    let halves = effects.halves.map(|at| format!("Writes `{}` in halves", name(at)));
    let sizes = effects.sizes.iter().map(move |(at, size)| format!("Moves `{}` bytes of `{}`", size.text, name(*at)));
    let usages = effects.usages.iter().map(move |usage| {
        let target = match usage.target {
            Target::Operand(at) => name(at),
            Target::State(state) => state.into(),
        };
        let size = usage.size.as_ref().map(|size| format!("`{}` bytes of ", size.text)).unwrap_or_default();
        format!("{} {size}`{target}`{}", usage.verb, condition(&usage.condition))
    });
    predicate.into_iter().chain(halves).chain(sizes).chain(usages)
}

fn behaviour(opcode: Opcode, behaviour: &Behaviour) -> impl Iterator<Item = String> {
    let (info, statement) = (opcode.info(), opcode.statement());
    let operands = statement.operands.iter().map(|&(role, at)| (role, info.operands[at].name));
    let fields = statement.fields.iter().map(|&(role, at)| (role, info.fields[at].name));
    let roles = operands.chain(fields).map(|(role, name)| match <&str>::from(role) == name {
        true => format!("`{role}`"),
        false => format!("`{role} = {name}`"),
    });
    let rest =
        behaviour.rest.iter().map(|(role, when)| format!("`{}`{}", role.map_or("_", Into::into), condition(when)));
    let parts = [
        ("Behaviour", format!("[`{}`](behaviours.md#kinds)", behaviour.kind)),
        ("Roles", join(roles, ", ")),
        ("The remaining operands", join(rest, ", ")),
        ("Settings", join(behaviour.texts.iter().map(|text| format!("`{text}`")), "; ")),
    ];
    parts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("{label}: {text}"))
}

fn operand(operand: &OperandInfo) -> String {
    let kinds = join(OperandKind::VARIANTS.iter().filter(|kind| operand.takes(**kind)), " or ");
    let size = operand.size.as_ref().map(|size| format!(", `{}` bytes", size.text)).unwrap_or_default();
    format!("`{}`: {kinds}{}{size}", operand.name, if operand.is_output { ", written" } else { "" })
}

fn field(field: &FieldInfo) -> String {
    let values = match field.notation {
        Notation::Words(words) => {
            let legal =
                words.iter().zip(0..).filter(|(_, index)| field.choices.is_empty() || field.choices.contains(index));
            join(legal.map(|(texts, _)| if texts[0].is_empty() { "nothing" } else { texts[0] }), ", ")
        }
        Notation::Flag(text) => format!("`{text}` or nothing"),
        _ if field.choices.is_empty() => format!("a number of {} bits", 8 * field.bytes),
        _ => join(field.choices, ", "),
    };
    format!("`{}`: {values}", field.name)
}

fn type_map(operands: &[OperandInfo], map: &TypeMap) -> String {
    let mut groups: Vec<(u32, Vec<&str>)> = Vec::new();
    for (operand, &types) in operands.iter().zip(map.types) {
        match groups.iter_mut().find(|(other, _)| *other == types) {
            Some((_, names)) => names.push(operand.name),
            None => groups.push((types, vec![operand.name])),
        }
    }
    let describe = |(types, names): &(u32, Vec<&str>)| {
        let types = join(Type::ALL.iter().filter(|ty| types >> **ty as u32 & 1 != 0), " ");
        if groups.len() == 1 { format!("`{types}`") } else { format!("`{types}` for {}", names.join(", ")) }
    };
    let needs: String = map.needs.iter().map(|feature| format!(", with `{feature}`")).collect();
    let emulated = if map.emulated { " (or emulated by the finalizer)" } else { "" };
    format!("Types: {}{needs}{emulated}", join(groups.iter().map(describe), "; "))
}
