//! Checks devices: the products and steppings of a platform, each with an IP version of its own.

use super::grammar::{Node, Rule};
use super::model::{Device, Literal, Machine, find};
use super::platform::{MOST_PLATFORMS, platform};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::Name;

/// The first bit and the width of each part of an IP version.
const VERSION_PARTS: [(u32, u32); 3] = [(22, 10), (14, 8), (0, 6)];

pub(super) fn check(machine: &mut Machine, nodes: &[Node], diagnostics: &mut Diagnostics) {
    let mut seen: Vec<(String, Name)> = Vec::new();
    for node in nodes {
        let own = [Rule::version, Rule::string].map(|rule| node.all(rule)).into_iter().flatten();
        for word in own.chain(node.all(Rule::pci).flat_map(|ids| ids.children())) {
            let key = word.string().to_lowercase().replace(['-', '_'], "");
            match seen.iter().find(|(other, _)| *other == key) {
                Some((_, first)) => diagnostics.push(Diagnostic::duplicate("device", &word.name(), first.span)),
                None => seen.push((key, word.name())),
            }
        }
        diagnostics.take(add(machine, node));
    }
}

fn version(node: &Node) -> Result<u32, Diagnostic> {
    node.children().zip(VERSION_PARTS).try_fold(0, |version, (part, (first, width))| match part.number()? {
        number if number >> width == 0 => Ok(version | number << first),
        _ => Err(part.error(format!("this part of an IP version has {width} bits"))),
    })
}

fn add(machine: &mut Machine, node: &Node) -> Result<(), Diagnostic> {
    let parent = find(&machine.platforms, &node.get(Rule::parent).expect("it has a platform").child(0).name())?;
    let parameter = find(&machine.parameters, &Name { text: "ip_version".into(), span: node.child(0).span() })?;
    let version = Literal::Number(version(&node.child(0))?);
    let pci_ids = node.all(Rule::pci).flat_map(|ids| ids.children()).map(|id| id.number()).collect::<Result<_, _>>()?;
    let names: Vec<_> = node.all(Rule::string).map(|name| name.string()).collect();
    let mut own = platform(machine, node, Name { text: names[0].clone(), span: node.child(1).span() }, Some(parent))?;
    own.values[parameter] = version;
    own.device = Some(Device { names, pci_ids, is_early: node.get(Rule::early).is_some() });
    let (count, parent) = (machine.platforms.len(), &mut machine.platforms[parent]);
    if own.values[parameter] == parent.values[parameter] {
        if (&own.values, &own.features) != (&parent.values, &parent.features) {
            return Err(node.child(0).error("this is the version of the platform itself, so it can differ in nothing"));
        }
        parent.device = own.device;
    } else if count == MOST_PLATFORMS {
        return Err(node.child(0).error(format!("there can be at most {MOST_PLATFORMS} platforms and devices")));
    } else {
        own.is_mere_device = true;
        machine.platforms.push(own);
    }
    Ok(())
}
