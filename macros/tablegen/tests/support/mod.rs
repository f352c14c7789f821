//! Compiles new definitions on top of a base.

use xegen_tablegen::{Sources, compile};

/// The generated code, or the checker's message.
pub fn outcome(base: &str, text: &str) -> Result<String, String> {
    let mut sources = Sources::default();
    sources.add("base.def", base);
    sources.add("new.def", text);
    compile(&sources).map(|files| files.into_iter().map(|(_, code)| code).collect())
}

/// `marked` has a `^` before the place that must be blamed.
pub fn assert_blamed(base: &str, marked: &str, words: &str) {
    let (before, _) = marked.split_once('^').unwrap();
    let place = format!("new.def:{}:{}\n", before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
    let message = outcome(base, &marked.replace('^', "")).expect_err(marked);
    assert!(message.contains(words) && message.contains(&place), "{marked}: expected `{words}` at {place}{message}");
}
