//! Named lists of clauses, which a body takes in by `with`.

use super::grammar::{Node, Rule};
use crate::diagnostic::{Diagnostic, Diagnostics};

const MOST_LISTS: usize = 64;

pub(super) fn check_names(what: &str, lists: &[Node], diagnostics: &mut Diagnostics) {
    for (index, node) in lists.iter().enumerate() {
        let name = node.child(0).name();
        if let Some(first) = lists[..index].iter().map(|other| other.child(0).name()).find(|n| n.text == name.text) {
            diagnostics.push(Diagnostic::duplicate(what, &name, first.span));
        }
    }
}

/// The clauses of a body, with those that it takes in.
pub(super) fn gather<'a>(what: &str, body: &Node<'a>, lists: &[Node<'a>]) -> Result<Vec<Node<'a>>, Diagnostic> {
    gather_unused(what, body, lists, &mut Vec::new())
}

fn gather_unused<'a>(
    what: &str,
    body: &Node<'a>,
    lists: &[Node<'a>],
    used: &mut Vec<usize>,
) -> Result<Vec<Node<'a>>, Diagnostic> {
    let mut clauses = Vec::new();
    for clause in body.children() {
        if clause.rule() != Rule::with {
            clauses.push(clause);
            continue;
        }
        for name in clause.names() {
            let mut known = lists.iter().map(|node| node.child(0).pair.as_str());
            let index = known.clone().position(|known| known == name.text);
            let index = index.ok_or_else(|| Diagnostic::unknown(what, &name, &mut known))?;
            if used.contains(&index) {
                return Err(Diagnostic::new(name.span, format!("`{}` is taken in twice", name.text)));
            }
            if used.len() == MOST_LISTS {
                return Err(Diagnostic::new(name.span, format!("a definition takes in at most {MOST_LISTS} lists")));
            }
            used.push(index);
            clauses.extend(gather_unused(what, &lists[index].child(1), lists, used)?);
        }
    }
    Ok(clauses)
}
