//! The body of the reference page of meanings.

use super::model::{Meanings, Source, Subject};
use super::primitive::{PRIMITIVES, Primitive, Takes};
use crate::selection::signature::{Declarations, Kind};

pub(in crate::selection) fn page(meanings: &Meanings, declarations: &Declarations) -> String {
    let of_kind = |wanted: Option<Kind>| {
        let kind = |subject| {
            if let Subject::Operation(index) = subject { Some(declarations.signatures[index].kind) } else { None }
        };
        let mut stated: Vec<_> = meanings.stated.iter().filter(|meaning| kind(meaning.subject) == wanted).collect();
        stated.sort_by_key(|meaning| meaning.span);
        listing(stated.into_iter().map(|meaning| &meaning.source))
    };
    let primitives: String = PRIMITIVES.iter().map(row).collect();
    format!(
        "## Primitives\n\n`T` is `integer` or `real`.\n\n| Primitive | Rounds | Value |\n|---|---|---|\n{primitives}\n\
         ## Functions\n\n{}\n## Opcodes\n\n{}\n## Operations\n\n{}\n## Intrinsics\n\n{}",
        listing(meanings.functions.iter()),
        of_kind(None),
        of_kind(Some(Kind::Operation)),
        of_kind(Some(Kind::Intrinsic)),
    )
}

fn row(primitive: &Primitive) -> String {
    let sort = |takes: Takes| match takes {
        Takes::Only(sort) => sort.name(),
        Takes::Alike => "T",
        Takes::Bound => "approximation",
    };
    let operands: Vec<_> = primitive.operands.iter().map(|(name, takes)| format!("{name}: {}", sort(*takes))).collect();
    let (Primitive { name, docs, .. }, rounds) = (primitive, if primitive.rounds { "yes" } else { "" });
    format!("| `{name}({}) -> {}` | {rounds} | {docs} |\n", operands.join(", "), sort(primitive.result))
}

/// The members of a family share their docs, which then stand once.
fn listing<'a>(sources: impl Iterator<Item = &'a Source>) -> String {
    let (mut text, mut last_docs) = (String::new(), "");
    for source in sources {
        if source.docs != last_docs {
            text.extend(source.docs.lines().map(|line| format!("/// {line}\n")));
        }
        text += &format!("{}\n", source.text);
        last_docs = &source.docs;
    }
    format!("```\n{text}```\n")
}
