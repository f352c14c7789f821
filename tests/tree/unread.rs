//! Each feature, parameter and predicate that xegen defines changes what it does.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use heck::ToUpperCamelCase;
use regex_lite::Regex;

use crate::ROOT;

/// The text of the files under some folders, without tests.
fn text_of(folders: &[&str], extension: &str) -> String {
    let entries = folders.iter().flat_map(|folder| walkdir::WalkDir::new(Path::new(ROOT).join(folder)));
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == extension) && !path.ends_with("tests.rs"));
    paths
        .map(|path| {
            fs::read_to_string(path).unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned() + "\n"
        })
        .collect()
}

fn without_comments(text: &str) -> String {
    Regex::new("//.*").unwrap().replace_all(text, "").into_owned()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// `library` is the OpenCL C of the run-time library.
fn unread(definitions: &str, rust: &str, library: &str) -> Vec<String> {
    let [definitions, rust, library] = [definitions, rust, library].map(without_comments);
    let definitions = Regex::new(r#""[^"]*""#).unwrap().replace_all(&definitions, "");
    let (mut declared, mut read) = (Vec::new(), BTreeSet::from_iter(words(&library)));
    let starts: Vec<_> = Regex::new("(?m)^[a-z]").unwrap().find_iter(&definitions).map(|it| it.start()).collect();
    for (&start, end) in starts.iter().zip(starts.iter().copied().skip(1).chain([definitions.len()])) {
        let mut item = words(&definitions[start..end]);
        // To give a platform a feature is not to read it, and neither is another feature's need of it.
        match item.next().unwrap() {
            kind @ ("feature" | "parameter" | "predicate") => declared.push((kind, item.next().unwrap())),
            "platform" => {}
            _ => read.extend(item),
        }
    }
    let is_read_by_rust = |kind, name: &str| match kind {
        "feature" => words(&rust.replace("Feature::", "Feature_"))
            .any(|it| it == format!("Feature_{}", name.to_upper_camel_case())),
        "parameter" => rust.contains(&format!(".{name}()")) || rust.contains(&format!("Platform::{name}")),
        _ => false,
    };
    declared.retain(|&(kind, name)| !read.contains(name) && !is_read_by_rust(kind, name));
    declared.into_iter().map(|(kind, name)| format!("{kind} {name}")).collect()
}

#[test]
fn all_that_we_define_is_read() {
    let library = text_of(&["runtime"], "cl") + &text_of(&["runtime"], "h");
    let library: String =
        Regex::new(r"__has_(\w+)").unwrap().captures_iter(&library).map(|it| it[1].to_owned() + " ").collect();
    let definitions = text_of(&["isa-defs", "intrinsics-defs"], "def");
    assert_eq!(unread(&definitions, &text_of(&["src"], "rs"), &library), [""; 0]);
}

#[test]
fn what_only_platforms_and_comments_name_is_found() {
    let definitions = "feature idle\nfeature in_rule needs idle\nfeature in_rust\nfeature in_library\n\
        parameter spare: number\nparameter bytes: number\npredicate odd(x: int)\n\
        platform one {\n    has idle; spare = 1\n}\n/// Not idle.\nunsupported add(_, _) if in_rule because \"it is odd\"\n";
    let rust = "platform.has(Feature::InRust) || platform.bytes() > spare; Feature::IdleToo; // Feature::Idle";
    assert_eq!(unread(definitions, rust, "in_library"), ["feature idle", "parameter spare", "predicate odd"]);
}
