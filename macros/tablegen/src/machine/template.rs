//! The `text` of an opcode, from which it is both printed and parsed.

use super::model::{FieldKind, Opcode, Piece, position};
use crate::diagnostic::Diagnostic;
use crate::source::{Name, Span};

/// The text of an opcode that states none: its name, its fields after dots, the execution size, its operands.
pub(super) fn usual(opcode: &Opcode) -> String {
    let mut text = opcode.name.text.clone();
    for field in &opcode.fields {
        let dot = if matches!(field.kind, FieldKind::Flag(_)) { "" } else { "." };
        text += &format!("{dot}{{{}}}", field.name.text);
    }
    if opcode.allows.iter().any(|modifier| modifier == "saturate") {
        text += "{sat}";
    }
    text += " {exec}";
    for operand in &opcode.operands {
        text += &format!(" {{{}}}", operand.name.text);
    }
    text
}

pub(super) fn parse(opcode: &Opcode, span: Span) -> Result<Vec<Piece>, Diagnostic> {
    let error = |message: &str| Diagnostic::new(span, message);
    let mut pieces = Vec::new();
    let mut group_start = None;
    let mut seen = Vec::new();
    let mut rest = opcode.text.as_str();
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix("{?") {
            if group_start.replace(pieces.len()).is_some() {
                return Err(error("optional parts do not nest"));
            }
            rest = after;
        } else if let Some(after) = rest.strip_prefix("?}") {
            let group = pieces.split_off(group_start.take().ok_or_else(|| error("`?}` closes nothing"))?);
            pieces.push(Piece::Optional(group));
            rest = after;
        } else if let Some(after) = rest.strip_prefix('{') {
            let (word, after) = after.split_once('}').ok_or_else(|| error("`{` is not closed"))?;
            if seen.contains(&word) {
                return Err(error(&format!("the text shows `{word}` twice")));
            }
            seen.push(word);
            pieces.push(placeholder(opcode, word, span)?);
            rest = after;
        } else {
            let end = [rest.find('{'), rest.find("?}")].into_iter().flatten().min().unwrap_or(rest.len());
            pieces.push(Piece::Text(rest[..end].to_owned()));
            rest = &rest[end..];
        }
    }
    if group_start.is_some() {
        return Err(error("`{?` is not closed"));
    }
    match names(opcode).find(|name| !seen.contains(name)) {
        Some(missing) => Err(error(&format!("the text leaves out `{missing}`"))),
        None => Ok(pieces),
    }
}

fn names(opcode: &Opcode) -> impl Iterator<Item = &str> {
    let saturate = opcode.allows.iter().any(|modifier| modifier == "saturate").then_some("sat");
    let fields = opcode.fields.iter().map(|field| field.name.text.as_str());
    fields.chain(opcode.operands.iter().map(|operand| operand.name.text.as_str())).chain(saturate)
}

fn placeholder(opcode: &Opcode, word: &str, span: Span) -> Result<Piece, Diagnostic> {
    match (word, position(&opcode.fields, word), position(&opcode.operands, word)) {
        ("exec", ..) => Ok(Piece::Exec),
        ("sat", ..) => Ok(Piece::Saturate),
        (_, Some(field), _) => Ok(Piece::Field(field)),
        (_, _, Some(operand)) => Ok(Piece::Operand(operand)),
        _ => Err(Diagnostic::unknown("field or operand", &Name { text: word.to_owned(), span }, names(opcode))),
    }
}
