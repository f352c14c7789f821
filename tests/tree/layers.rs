//! Imports run one way: between the folders of a crate, and between the files of each.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::ROOT;
use crate::imports::{self, Imports};

const STAGES: [&str; 6] = ["llvm", "passes", "emit", "finalize", "binary", "sim"];
/// These put the stages to work. All else is the ground that the stages share.
const ABOVE: [&str; 6] = ["driver", "harness", "simulator", "reference", "cli", "internals"];
/// The part of the ground that belongs to the compiler, and that its judge must do without.
const COMPILER: [&str; 3] = ["ir", "analysis", "options"];

/// For each circle, its folder and the imports that form it. A subfolder counts as one member.
fn circles(imports: &Imports) -> Vec<(String, String)> {
    let mut folders: BTreeMap<_, DiGraphMap<&str, String>> = BTreeMap::new();
    for ((from, to), name) in imports {
        let depth = from.iter().zip(to).take_while(|(a, b)| a == b).count();
        let [first, second] = [from, to].map(|file| file.get(depth).map_or("mod", String::as_str));
        let line = format!("    {} uses `{name}` of {}\n", from.join("/"), to.join("/"));
        let graph = folders.entry(from[..depth].join("/")).or_default();
        let earlier = graph.remove_edge(first, second).unwrap_or_default();
        graph.add_edge(first, second, earlier + &line);
    }
    let mut found = Vec::new();
    for (folder, graph) in &folders {
        for members in tarjan_scc(graph).into_iter().filter(|members| members.len() > 1) {
            let inside = graph.all_edges().filter(|(from, to, _)| members.contains(from) && members.contains(to));
            found.push((folder.clone(), inside.map(|(_, _, lines)| lines.as_str()).collect()));
        }
    }
    found
}

fn trespasses(imports: &Imports) -> Vec<String> {
    let is_allowed = |from: &str, to: &str| match from {
        _ if from == to || ABOVE.contains(&from) => true,
        "tables" => false,
        "sim" if COMPILER.contains(&to) => false,
        _ => !STAGES.contains(&to) && !ABOVE.contains(&to),
    };
    let wrong =
        imports.iter().filter(|((from, to), _)| from.first().zip(to.first()).is_some_and(|(a, b)| !is_allowed(a, b)));
    wrong.map(|((from, to), name)| format!("{} uses `{name}` of {}", from.join("/"), to.join("/"))).collect()
}

#[test]
fn imports_run_one_way() {
    let mut faults = Vec::new();
    for (root, file) in [("src", "lib"), ("macros/src", "lib"), ("macros/tablegen/src", "lib"), ("opencl", "main")] {
        let imports = imports::of(&Path::new(ROOT).join(root).join(file).with_extension("rs"));
        assert!(!imports.is_empty());
        for (folder, lines) in circles(&imports) {
            faults.push(format!("a circle in {root}/{folder}:\n{lines}"));
        }
        faults.extend(if root == "src" { trespasses(&imports) } else { Vec::new() });
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

fn imports_of(files: &[(&str, &str)]) -> Imports {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    imports::of(&folder.path().join("lib.rs"))
}

#[test]
fn a_circle_is_found_however_it_is_spelled() {
    let folders_with_circles = |parent: &str, second: &str, other: &str| {
        let imports = imports_of(&[
            ("lib.rs", "mod a; mod other;"),
            ("a/mod.rs", &format!("mod first; mod second; pub use first::*; pub use second::Second; {parent}")),
            ("a/first.rs", "use super::{Second, Shared}; pub fn first() {}"),
            ("a/second.rs", &format!("pub struct Second; {second}")),
            ("other.rs", &format!("pub struct Other; {other}")),
        ]);
        circles(&imports).into_iter().map(|(folder, _)| folder).collect::<Vec<_>>()
    };
    assert!(folders_with_circles("pub struct Shared;", "fn f() { x.first() }", "use crate::a::first;").is_empty());
    assert!(folders_with_circles("fn run() { first() }", "", "").is_empty());
    assert_eq!(folders_with_circles("pub struct Shared; fn run() { first() }", "", ""), ["a"]);
    for second in [
        "use super::first::first as renamed;",
        "fn f() { crate::a::first() }",
        "fn f() { println!(\"{:?}\", super::first()) }",
        "fn f() { use super::{first}; }",
        "use super::*; fn f() { first() }",
        "use crate::a::{self}; fn f() { a::first() }",
    ] {
        assert_eq!(folders_with_circles("", second, ""), ["a"], "{second}");
    }
    assert_eq!(folders_with_circles("", "use crate::other::Other;", "use crate::a::first;"), [""]);
}

#[test]
fn a_trespass_is_found() {
    for (from, to, count) in [
        ("emit", "passes", 1),
        ("visa", "emit", 1),
        ("binary", "driver", 1),
        ("sim", "ir", 1),
        ("tables", "visa", 1),
        ("emit", "ir", 0),
        ("driver", "emit", 0),
    ] {
        let imports = imports_of(&[
            ("lib.rs", &format!("mod {from}; mod {to};")),
            (&format!("{from}.rs"), &format!("use crate::{to}::Thing;")),
            (&format!("{to}.rs"), "pub struct Thing;"),
        ]);
        assert_eq!(trespasses(&imports).len(), count, "{from} uses {to}");
    }
}
