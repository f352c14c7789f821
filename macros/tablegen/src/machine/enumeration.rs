//! Checks enums, type sets and lookups.

use super::grammar::{Node, Rule};
use super::model::{Enumeration, LiteralKind, Lookup, Machine, Types, Typeset, Variant, define, find};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::Name;

pub(super) fn check(
    machine: &mut Machine,
    enums: &[Node],
    extensions: &[Node],
    typesets: &[Node],
    diagnostics: &mut Diagnostics,
) {
    for node in enums {
        let more = extensions.iter().filter(|it| it.child(0).string() == node.child(0).string());
        diagnostics.take(enumeration(node, more).and_then(|enumeration| define(&mut machine.enums, enumeration)));
    }
    for node in extensions.iter().filter(|it| enums.iter().all(|own| own.child(0).string() != it.child(0).string())) {
        diagnostics.take(find(&machine.enums, &node.child(0).name()));
    }
    if !diagnostics.is_empty() {
        return;
    }
    for node in typesets {
        let typeset = type_union(machine, &node.child(1)).map(|types| Typeset { name: node.child(0).name(), types });
        diagnostics.take(typeset.and_then(|typeset| define(&mut machine.typesets, typeset)));
    }
}

pub(super) fn check_lookups(machine: &mut Machine, nodes: &[Node], diagnostics: &mut Diagnostics) {
    let lookup = |node: &Node| {
        let mut entries: Vec<(u32, Name)> = Vec::new();
        for entry in node.all(Rule::entry) {
            let key = entry.child(0).number()?;
            if let Some((_, first)) = entries.iter().find(|(other, _)| *other == key) {
                return Err(Diagnostic::duplicate("the entry", &entry.child(0).name(), first.span));
            }
            entries.push((key, entry.child(1).name()));
        }
        Ok(Lookup { name: node.child(0).name(), entries })
    };
    for node in nodes {
        diagnostics.take(lookup(node).and_then(|lookup| define(&mut machine.lookups, lookup)));
    }
}

pub(super) fn type_union(machine: &Machine, node: &Node) -> Result<Types, Diagnostic> {
    node.children().try_fold(0, |types, name| Ok(types | machine.type_set(&name.name())?))
}

fn enumeration<'a>(
    node: &'a Node<'a>,
    extensions: impl Iterator<Item = &'a Node<'a>>,
) -> Result<Enumeration, Diagnostic> {
    let name = node.child(0).name();
    let attribute_names = node.names();
    let mut kinds = Vec::new();
    let mut variants: Vec<Variant> = Vec::new();
    for variant in [node].into_iter().chain(extensions).flat_map(|it| it.all(Rule::variant)) {
        let word = variant.get(Rule::name).expect("a variant has a name");
        let is_literal = |child: &Node| !matches!(child.rule(), Rule::doc | Rule::name | Rule::spellings);
        let literals: Vec<_> = variant.children().filter(is_literal).collect();
        if literals.len() != attribute_names.len() {
            return Err(word.error(format!("expected {} values, found {}", attribute_names.len(), literals.len())));
        }
        if variants.is_empty() {
            let kind =
                |node: &Node| if node.rule() == Rule::boolean { LiteralKind::Boolean } else { LiteralKind::Number };
            kinds = literals.iter().map(kind).collect();
        }
        let values = literals.iter().zip(&kinds).map(|(value, kind)| value.literal(*kind)).collect::<Result<_, _>>()?;
        let spellings = match variant.get(Rule::spellings) {
            Some(spellings) => spellings.children().map(|text| text.string()).collect(),
            None => vec![word.string()],
        };
        if let Some(other) = variants.iter().find(|other| other.spellings.iter().any(|text| spellings.contains(text))) {
            return Err(Diagnostic::duplicate("the spelling of", &word.name(), other.name.span));
        }
        let docs: Vec<_> = variant.all(Rule::doc).map(|line| line.pair.as_str()[3..].trim().to_owned()).collect();
        define(&mut variants, Variant { name: word.name(), docs: docs.join("\n"), spellings, values })?;
    }
    let most = if name.text == "type" { Types::BITS as usize } else { 256 };
    if let Some(extra) = variants.get(most) {
        return Err(Diagnostic::new(extra.name.span, format!("`{}` can have at most {most} values", name.text)));
    }
    let attributes = attribute_names.into_iter().zip(kinds).collect();
    Ok(Enumeration { name, docs: node.item.docs.clone(), attributes, variants })
}
