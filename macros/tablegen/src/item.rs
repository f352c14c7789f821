//! Splits files into items and stamps out families.
//!
//! `for x in [a, b]` or `for (x, y) in [(a, b), ...]`, outside any bracket of an item, repeats the item for each row.
//! `{x}` is replaced anywhere, names, strings and docs included; the bare word `x` outside strings. Several `for`
//! clauses multiply. A value in parentheses loses them, so that it can hold commas or nothing.

use std::ops::Range;

use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::Pair;
use pest::{Parser, RuleType};

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::{Name, Sources, Span};

const MOST_MEMBERS: usize = 4096;
const MOST_NESTING: usize = 64;

#[derive(pest_derive::Parser)]
#[grammar = "item.pest"]
struct Outline;

/// One definition, or one member of a family.
pub(crate) struct Item {
    pub keyword: String,
    /// The `///` lines above it, joined by newlines.
    pub docs: String,
    /// From the keyword on, with the family's values in place and its `for` clauses gone.
    pub text: String,
    /// The keyword's place, which the members of a family share.
    pub origin: Span,
    /// Where each run of `text` starts, there and in the file.
    runs: Vec<(usize, Range<usize>)>,
}

impl Item {
    /// Parses the item's text with the grammar of its kind. `rule` must match it whole, from `SOI` to `EOI`.
    pub fn parse<P: Parser<R>, R: RuleType>(&self, rule: R) -> Result<Pair<'_, R>, Diagnostic> {
        match P::parse(rule, &self.text) {
            Ok(mut pairs) => Ok(pairs.next().expect("the rule yields a pair")),
            Err(error) => Err(syntax_error(&error, |at| self.locate(at, at))),
        }
    }

    pub fn span<R: RuleType>(&self, pair: &Pair<R>) -> Span {
        let start = pair.as_span().start();
        self.locate(start, start + pair.as_str().trim_end().len())
    }

    pub fn name<R: RuleType>(&self, pair: &Pair<R>) -> Name {
        Name { text: pair.as_str().trim_end().to_owned(), span: self.span(pair) }
    }

    fn locate(&self, start: usize, end: usize) -> Span {
        let (at, source) = &self.runs[self.runs.partition_point(|(at, _)| *at <= start) - 1];
        let first = (source.start + start - at).min(source.end);
        // A range that is pieced together is shown up to the end of its first run.
        Span { file: self.origin.file, start: first, end: (first + end - start).min(source.end) }
    }

    fn append(&mut self, file: &str, range: Range<usize>) {
        match self.runs.last_mut() {
            Some((_, last)) if last.end == range.start => last.end = range.end,
            _ => self.runs.push((self.text.len(), range.clone())),
        }
        self.text.push_str(&file[range]);
    }
}

fn syntax_error<R: RuleType>(error: &pest::error::Error<R>, locate: impl Fn(usize) -> Span) -> Diagnostic {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let message = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => {
            let expected: Vec<_> = positives.iter().map(|rule| format!("{rule:?}").replace('_', " ")).collect();
            format!("syntax error: expected {}", expected.join(", ").replace("EOI", "the end of the definition"))
        }
        ErrorVariant::CustomError { message } => message.clone(),
    };
    Diagnostic::new(locate(at), message)
}

/// The items of every file, in order. One that starts with none of `keywords` is a mistake.
pub(crate) fn split(sources: &Sources, keywords: &[&str], diagnostics: &mut Diagnostics) -> Vec<Item> {
    let mut items = Vec::new();
    for (index, file) in sources.files.iter().enumerate() {
        let outline = check_brackets(index, &file.text).and_then(|()| {
            Outline::parse(Rule::file, &file.text)
                .map_err(|error| syntax_error(&error, |at| Span { file: index, start: at, end: at }))
        });
        let pairs = diagnostics.take(outline).into_iter().flatten().flat_map(Pair::into_inner);
        for pair in pairs.filter(|pair| pair.as_rule() == Rule::item) {
            items.extend(diagnostics.take(expand(index, &file.text, pair, keywords)).into_iter().flatten());
        }
    }
    items
}

/// Points at the bracket that is wrong, which a parser only notices much later, and bounds the parsers' recursion.
fn check_brackets(file: usize, text: &str) -> Result<(), Diagnostic> {
    let span = |start| Span { file, start, end: start + 1 };
    let mut open = Vec::new();
    let mut skip_to = 0;
    for (at, byte) in text.bytes().enumerate() {
        let line_end = || text[at..].find('\n').map_or(text.len(), |length| at + length);
        match byte {
            _ if at < skip_to => {}
            b'/' if text[at..].starts_with("//") => skip_to = line_end(),
            b'"' => match text[at + 1..line_end()].find('"') {
                Some(length) => skip_to = at + length + 2,
                None => return Err(Diagnostic::new(span(at), "this string is not closed")),
            },
            b'(' | b'[' | b'{' if open.len() == MOST_NESTING => {
                return Err(Diagnostic::new(span(at), format!("brackets nest more than {MOST_NESTING} deep")));
            }
            b'(' => open.push((at, b')')),
            b'[' => open.push((at, b']')),
            b'{' => open.push((at, b'}')),
            b')' | b']' | b'}' => match open.pop() {
                Some((_, closer)) if closer == byte => {}
                Some((start, _)) => {
                    return Err(Diagnostic::new(span(at), "mismatched bracket").label(span(start), "opened here"));
                }
                None => return Err(Diagnostic::new(span(at), "this bracket closes nothing")),
            },
            _ => {}
        }
    }
    open.pop().map_or(Ok(()), |(at, _)| Err(Diagnostic::new(span(at), "this bracket is not closed")))
}

type Bindings<'a> = Vec<(&'a str, Range<usize>)>;

fn range(pair: &Pair<Rule>) -> Range<usize> {
    let start = pair.as_span().start();
    start..start + pair.as_str().trim_end().len()
}

fn expand(file: usize, text: &str, item: Pair<Rule>, keywords: &[&str]) -> Result<Vec<Item>, Diagnostic> {
    let span = |pair: &Pair<Rule>| Span { file, start: range(pair).start, end: range(pair).end };
    let mut parts: Vec<_> = item.into_inner().collect();
    let body = parts.pop().expect("an item has a body");
    let docs: Vec<_> = parts.iter().map(|line| line.as_str()[3..].trim()).collect();
    let tokens: Vec<_> = body.clone().into_inner().collect();
    let keyword = Name { text: tokens[0].as_str().to_owned(), span: span(&tokens[0]) };
    if !keywords.contains(&keyword.text.as_str()) {
        return Err(Diagnostic::unknown("kind of definition", &keyword, keywords.iter().copied()));
    }

    let mut members: Vec<Bindings> = vec![Vec::new()];
    for family in tokens.iter().filter(|token| token.as_rule() == Rule::family) {
        let mut rows = family.clone().into_inner();
        let variables: Vec<_> = rows.next().expect("variables").into_inner().map(|word| word.as_str()).collect();
        if members.len() * rows.len() > MOST_MEMBERS {
            return Err(Diagnostic::new(span(family), format!("a family has at most {MOST_MEMBERS} members")));
        }
        if let Some(row) = rows.clone().find(|row| row.clone().into_inner().len() != variables.len()) {
            return Err(Diagnostic::new(span(&row), format!("expected a value for each of {}", variables.join(", "))));
        }
        let mut product = Vec::new();
        for member in &members {
            for row in rows.clone() {
                let values = row.into_inner().map(|value| range(&value));
                product.push(member.iter().cloned().chain(variables.iter().copied().zip(values)).collect());
            }
        }
        members = product;
    }

    let stamp = |bindings: Bindings| {
        let mut docs = docs.join("\n");
        for (variable, value) in &bindings {
            docs = docs.replace(&format!("{{{variable}}}"), text[value.clone()].trim_matches('"'));
        }
        let (keyword, origin) = (keyword.text.clone(), keyword.span);
        let mut item = Item { keyword, docs, text: String::new(), origin, runs: Vec::new() };
        let mut copied = origin.start;
        for token in &tokens[1..] {
            let variable = token.as_str().trim_matches(['{', '}']);
            let value = match bindings.iter().find(|(name, _)| *name == variable) {
                _ if token.as_rule() == Rule::family => None,
                Some((_, value)) if token.as_rule() == Rule::placeholder => Some(unquoted(text, value.clone())),
                Some((_, value)) => Some(value.clone()),
                None => continue,
            };
            item.append(text, copied..range(token).start);
            if let Some(value) = value {
                item.append(text, value);
            }
            copied = range(token).end;
        }
        item.append(text, copied..range(&body).end.max(copied));
        item
    };
    Ok(members.into_iter().map(stamp).collect())
}

fn unquoted(text: &str, value: Range<usize>) -> Range<usize> {
    let quoted = value.len() > 1 && text[value.clone()].starts_with('"') && text[value.clone()].ends_with('"');
    if quoted { value.start + 1..value.end - 1 } else { value }
}
