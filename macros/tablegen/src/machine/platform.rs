//! Checks features, parameters and platforms.

use std::collections::BTreeSet;

use super::grammar::{Node, Rule};
use super::model::{Feature, LiteralKind, Machine, Parameter, Platform, define, find, position};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::Name;

/// A set of either is the bits of a `u128`.
const MOST_FEATURES: usize = 128;
pub(super) const MOST_PLATFORMS: usize = 128;
const PARAMETER_KINDS: [(&str, LiteralKind); 4] = [
    ("number", LiteralKind::Number),
    ("text", LiteralKind::Text),
    ("list", LiteralKind::List),
    ("table", LiteralKind::Table),
];

pub(super) fn declare(machine: &mut Machine, features: &[Node], parameters: &[Node], diagnostics: &mut Diagnostics) {
    for node in features {
        let feature =
            Feature { name: node.child(0).name(), docs: node.item.docs.clone(), needs: Vec::new(), is_given: false };
        diagnostics.take(define(&mut machine.features, feature));
    }
    if let Some(node) = features.get(MOST_FEATURES) {
        diagnostics.push(node.child(0).error(format!("there can be at most {MOST_FEATURES} features")));
    }
    for node in features {
        let needs = node.names().iter().filter_map(|name| diagnostics.take(find(&machine.features, name))).collect();
        if let Some(index) = position(&machine.features, &node.child(0).name().text) {
            machine.features[index].needs = needs;
        }
    }
    for node in parameters {
        diagnostics.take(parameter(node).and_then(|parameter| define(&mut machine.parameters, parameter)));
    }
}

fn parameter(node: &Node) -> Result<Parameter, Diagnostic> {
    let (name, kind) = (node.child(0).name(), node.child(1).name());
    if ["name", "aliases", "has", "all", "features", "index", "info", "from_name", "lanes"].contains(&&*name.text) {
        return Err(Diagnostic::new(name.span, format!("`{}` is reserved", name.text)));
    }
    match PARAMETER_KINDS.iter().find(|(word, _)| *word == kind.text) {
        Some(&(_, kind)) => {
            let default = node.children().nth(2).filter(|value| value.rule() != Rule::EOI);
            let default = default.map(|value| value.literal(kind)).transpose()?;
            Ok(Parameter { name, docs: node.item.docs.clone(), kind, default })
        }
        None => Err(Diagnostic::unknown("parameter type", &kind, PARAMETER_KINDS.map(|(word, _)| word))),
    }
}

pub(super) fn check(machine: &mut Machine, nodes: &[Node], diagnostics: &mut Diagnostics) {
    if let Some(node) = nodes.get(MOST_PLATFORMS) {
        return diagnostics.push(node.child(0).error(format!("there can be at most {MOST_PLATFORMS} platforms")));
    }
    let parent = |node: &Node| node.get(Rule::parent).map(|parent| parent.child(0).name());
    let given = nodes.iter().flat_map(|node| node.all(Rule::has)).flat_map(|clause| clause.names());
    for index in given.filter_map(|name| position(&machine.features, &name.text)).collect::<Vec<_>>() {
        machine.features[index].is_given = true;
    }
    let mut waiting: Vec<_> = nodes.iter().collect();
    loop {
        let is_ready =
            |node: &&Node| parent(node).is_none_or(|name| position(&machine.platforms, &name.text).is_some());
        let (ready, rest): (Vec<_>, Vec<_>) = waiting.into_iter().partition(is_ready);
        waiting = rest;
        if ready.is_empty() {
            break;
        }
        for node in ready {
            let parent = parent(node).and_then(|name| position(&machine.platforms, &name.text));
            let platform = platform(machine, node, node.child(0).name(), parent);
            if diagnostics.take(platform.and_then(|platform| define(&mut machine.platforms, platform))).is_none() {
                return;
            }
        }
    }
    let names: Vec<_> = nodes.iter().map(|node| node.child(0).name().text).collect();
    let parents: Vec<_> = waiting.into_iter().filter_map(parent).collect();
    if let Some(unknown) = parents.iter().find(|parent| !names.contains(&parent.text)) {
        diagnostics.push(Diagnostic::unknown("platform", unknown, names.iter().map(String::as_str)));
    } else if let Some(parent) = parents.first() {
        diagnostics.push(Diagnostic::new(parent.span, "platforms inherit from each other in a circle"));
    }
}

pub(super) fn platform(
    machine: &Machine,
    node: &Node,
    name: Name,
    parent_index: Option<usize>,
) -> Result<Platform, Diagnostic> {
    let parent = parent_index.map(|index| &machine.platforms[index]);
    let mut values = match parent {
        Some(parent) => parent.values.iter().cloned().map(Some).collect(),
        None => machine.parameters.iter().map(|parameter| parameter.default.clone()).collect::<Vec<_>>(),
    };
    let mut set = vec![None; values.len()];
    for setting in node.all(Rule::setting) {
        let name = setting.child(0).name();
        let index = find(&machine.parameters, &name)?;
        if let Some(first) = set[index].replace(name.span) {
            return Err(Diagnostic::duplicate("parameter", &name, first));
        }
        values[index] = Some(setting.child(1).literal(machine.parameters[index].kind)?);
    }
    let values = values.into_iter().zip(&machine.parameters).map(|(value, parameter)| {
        let message = || format!("platform `{}` gives no value for `{}`", name.text, parameter.name.text);
        value.ok_or_else(|| Diagnostic::new(name.span, message()).label(parameter.name.span, "declared here"))
    });
    let values = values.collect::<Result<_, _>>()?;

    let aliases: Vec<_> = node.all(Rule::aliases).flat_map(|aliases| aliases.children()).collect();
    for word in aliases.iter().cloned().chain([node.child(0)]) {
        let is_taken = |other: &&Platform| {
            other.aliases.iter().chain([&other.name.text]).any(|taken| taken.eq_ignore_ascii_case(&word.string()))
        };
        if let Some(other) = machine.platforms.iter().find(is_taken) {
            return Err(Diagnostic::duplicate("platform", &word.name(), other.name.span));
        }
    }
    let aliases = aliases.iter().map(Node::string).collect();
    let features = features(machine, node, parent.map(|parent| parent.features.clone()).unwrap_or_default())?;
    Ok(Platform {
        name,
        docs: node.item.docs.clone(),
        aliases,
        parent: parent_index,
        features,
        values,
        device: None,
        is_mere_device: false,
    })
}

fn features(machine: &Machine, node: &Node, mut features: BTreeSet<usize>) -> Result<BTreeSet<usize>, Diagnostic> {
    for name in node.all(Rule::without).flat_map(|clause| clause.names()) {
        let feature = find(&machine.features, &name)?;
        // The platforms of an older release, put over ours, know nothing of the newer features.
        if !features.remove(&feature) && machine.features[feature].is_given {
            return Err(Diagnostic::new(name.span, format!("the platform does not inherit `{}`", name.text)));
        }
    }
    let added: Vec<_> = node.all(Rule::has).flat_map(|clause| clause.names()).collect();
    for name in &added {
        features.insert(find(&machine.features, name)?);
    }
    let unmet = |features: &BTreeSet<usize>| {
        let missing = |&feature: &usize| machine.features[feature].needs.iter().find(|need| !features.contains(need));
        features.iter().find_map(|feature| Some((*feature, *missing(feature)?)))
    };
    while let Some((feature, need)) = unmet(&features) {
        if let Some(name) = added.iter().find(|name| name.text == machine.features[feature].name.text) {
            let need = &machine.features[need].name.text;
            return Err(Diagnostic::new(
                name.span,
                format!("`{}` needs `{need}`, which the platform lacks", name.text),
            ));
        }
        features.remove(&feature);
    }
    Ok(features)
}
