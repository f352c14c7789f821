//! Reads `hints.txt`, whose head says what its lines mean.

use std::sync::LazyLock;

use xegen::internals::fits;

static TEXT: LazyLock<String> =
    LazyLock::new(|| std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peer/hints.txt")).unwrap());

/// Each section's patterns, and its lines.
pub fn sections() -> impl Iterator<Item = (std::str::SplitWhitespace<'static>, std::str::Lines<'static>)> {
    let sections = TEXT.split("\n[").skip(1).map(|section| section.split_once(']').unwrap());
    sections.map(|(patterns, lines)| (patterns.split_whitespace(), lines.lines()))
}

/// The lines for one intrinsic.
pub struct Hints(Vec<&'static str>);

impl Hints {
    pub fn of(name: &str) -> Self {
        let own = sections().filter(|(patterns, _)| patterns.clone().any(|pattern| fits(pattern, name)));
        Self(own.flat_map(|(_, lines)| lines).collect())
    }

    /// What follows the word in each line that starts with it.
    pub fn all(&self, word: &str) -> impl Iterator<Item = &'static str> {
        self.0.iter().filter_map(move |line| {
            let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
            (first == word).then_some(rest)
        })
    }

    pub fn has(&self, word: &str) -> bool {
        self.all(word).next().is_some()
    }

    pub fn values(&self, operand: &str) -> Option<Vec<String>> {
        let list = self.all("values").find_map(|line| line.strip_prefix(operand)?.strip_prefix(':'))?;
        let range = |word: &str| {
            let (first, last) = word.split_once("..").unwrap_or((word, word));
            first.parse::<i64>().unwrap()..=last.parse().unwrap()
        };
        Some(list.split_whitespace().flat_map(range).map(|value| value.to_string()).collect())
    }

    /// Whether a line that starts with the word has conditions that the text meets.
    pub fn covers(&self, word: &str, text: &str) -> bool {
        let conditions = self.all(word).map(|line| line.split_once(" because ").expect(line).0);
        conditions.into_iter().any(|pattern| regex_lite::Regex::new(pattern).unwrap().is_match(text))
    }
}
