//! `encoding`: a parent plus differences, and the platforms that have each.

use super::bits::{Bits, COMPACT_BITS};
use super::grammar::{Node, Rule};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::machine::model::{Machine, find};
use crate::source::Name;

pub(super) struct Encoding<'a> {
    pub name: Name,
    pub node: Node<'a>,
    pub opcode: Bits,
    pub compacted: Bits,
    /// Its own definitions and those that it inherits, each with its name.
    members: Vec<(Name, Node<'a>)>,
}

impl<'a> Encoding<'a> {
    pub fn all(&self, kind: Rule) -> impl Iterator<Item = &(Name, Node<'a>)> {
        self.members.iter().filter(move |(_, node)| node.rule() == kind)
    }

    pub fn get(&self, kind: Rule, name: &str) -> Option<&Node<'a>> {
        self.all(kind).find(|(own, _)| own.text == name).map(|(_, node)| node)
    }

    pub fn find(&self, kind: Rule, name: &Name) -> Result<&Node<'a>, Diagnostic> {
        self.get(kind, &name.text).ok_or_else(|| {
            let known = self.all(kind).map(|(name, _)| name.text.as_str());
            Diagnostic::unknown(&format!("{kind:?}"), name, known).label(self.name.span, "in this encoding")
        })
    }

    fn new(node: &Node<'a>, parent: Option<&Self>, nodes: &[Node<'a>]) -> Result<Self, Diagnostic> {
        let name = node.child(0).name();
        let setting = |rule, inherited: Option<&Bits>| match node.get(rule) {
            Some(stated) => Bits::check(&stated.child(0), COMPACT_BITS),
            None => inherited.cloned().ok_or_else(|| Diagnostic::new(name.span, format!("it needs `{rule:?} = BITS`"))),
        };
        let opcode = setting(Rule::opcode, parent.map(|it| &it.opcode))?;
        let compacted = setting(Rule::compacted, parent.map(|it| &it.compacted))?;
        let mut members = parent.map(|it| it.members.clone()).unwrap_or_default();
        for dropped in node.all(Rule::without).flat_map(|clause| clause.children()).map(|it| it.name()) {
            let is_dropped = |(name, node): &(Name, Node)| {
                name.text == dropped.text
                    && matches!(
                        node.rule(),
                        Rule::native | Rule::register | Rule::restriction | Rule::precaution | Rule::descriptor
                    )
            };
            let at = members.iter().position(is_dropped);
            let message = || {
                format!("the encoding inherits no instruction, register, restriction or descriptor `{}`", dropped.text)
            };
            members.remove(at.ok_or_else(|| Diagnostic::new(dropped.span, message()))?);
        }
        for member in nodes.iter().filter(|it| owner(it).is_some_and(|owner| owner.text == name.text)) {
            let own = member.child(1).name();
            match members.iter_mut().find(|(other, node)| other.text == own.text && node.rule() == member.rule()) {
                Some((first, node)) if node.child(0).name().text == name.text => {
                    return Err(Diagnostic::duplicate(&member.item.keyword, &own, first.span));
                }
                Some(inherited) => *inherited = (own, member.clone()),
                None => members.push((own, member.clone())),
            }
        }
        Ok(Self { name: name.starting_with_letter()?, node: node.clone(), opcode, compacted, members })
    }
}

/// The encoding that a definition belongs to.
pub(super) fn owner(node: &Node) -> Option<Name> {
    (!matches!(node.rule(), Rule::bitfield | Rule::encoding)).then(|| node.child(0).name())
}

/// Parents come before their children.
pub(super) fn check<'a>(nodes: &[Node<'a>], diagnostics: &mut Diagnostics) -> Vec<Encoding<'a>> {
    let mut waiting: Vec<_> = nodes.iter().filter(|node| node.rule() == Rule::encoding).collect();
    let names: Vec<_> = waiting.iter().map(|node| node.child(0).name()).collect();
    let parent = |node: &Node| node.get(Rule::parent).map(|parent| parent.name());
    for (at, name) in names.iter().enumerate() {
        if let Some(first) = names[..at].iter().find(|other| other.text == name.text) {
            diagnostics.push(Diagnostic::duplicate("encoding", name, first.span));
        }
    }
    for used in nodes.iter().filter_map(|node| owner(node).or_else(|| parent(node))) {
        if !names.iter().any(|name| name.text == used.text) {
            diagnostics.push(Diagnostic::unknown("encoding", &used, names.iter().map(|name| name.text.as_str())));
        }
    }
    let mut encodings: Vec<Encoding> = Vec::new();
    while diagnostics.is_empty() && !waiting.is_empty() {
        let made = |name: Name| encodings.iter().find(|it| it.name.text == name.text);
        let Some(at) = waiting.iter().position(|node| parent(node).is_none_or(|name| made(name).is_some())) else {
            diagnostics.push(waiting[0].child(1).error("encodings inherit from each other in a circle"));
            break;
        };
        let node = waiting.remove(at);
        let encoding = Encoding::new(node, parent(node).and_then(made), nodes);
        encodings.extend(diagnostics.take(encoding));
    }
    encodings
}

/// For each platform, the encoding that names it or its nearest ancestor.
pub(super) fn of_platforms(encodings: &[Encoding], machine: &Machine) -> Result<Vec<Option<usize>>, Diagnostic> {
    let mut stated = vec![None; machine.platforms.len()];
    for (index, encoding) in encodings.iter().enumerate() {
        for (rule, choice) in [(Rule::platforms, Some(index)), (Rule::except, None)] {
            for name in encoding.node.all(rule).flat_map(|clause| clause.children()).map(|it| it.name()) {
                if let Some((_, first)) = stated[find(&machine.platforms, &name)?].replace((choice, name.span)) {
                    return Err(Diagnostic::duplicate("the encoding of", &name, first));
                }
            }
        }
    }
    let mut chosen: Vec<Option<usize>> = Vec::new();
    for (platform, stated) in machine.platforms.iter().zip(stated) {
        chosen.push(stated.map_or_else(|| chosen[platform.parent?], |(choice, _)| choice));
    }
    Ok(chosen)
}
