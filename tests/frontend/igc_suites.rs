//! xegen on IGC's own test inputs, and on the IR that IGC gives its emitter for the corpus. docs/igc.md has the commands.
//!
//! What a test expects is read from its `CHECK` lines. `XEGEN_IGC_SOURCE` names a checkout of IGC.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use crate::support::xegen_on;

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let paths: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.into_iter().flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// The name and the text of each test in one of IGC's folders.
fn tests_of(folder: &str) -> Vec<(String, String)> {
    let checkout = std::env::var_os("XEGEN_IGC_SOURCE").expect("XEGEN_IGC_SOURCE names a checkout of IGC");
    let files = files_under(&Path::new(&checkout).join("IGC/Compiler/tests").join(folder));
    let read = |path: PathBuf| Some((path.file_name()?.to_str()?.to_owned(), fs::read_to_string(&path).ok()?));
    let tests: Vec<_> = files.into_iter().filter_map(read).filter(|(name, _)| name.ends_with(".ll")).collect();
    assert!(!tests.is_empty(), "{folder} has no tests");
    tests
}

/// Each directive's kind, such as `CHECK-NOT`, and its pattern.
fn checks(test: &str) -> impl Iterator<Item = (&str, &str)> {
    let directives = test.lines().filter_map(|line| line.strip_prefix(';')?.trim().split_once(':'));
    directives.filter(|(kind, _)| kind.starts_with("CHECK")).map(|(kind, pattern)| (kind, pattern.trim()))
}

fn opt(test: &str, pass: &str) -> String {
    xegen_on("m.ll", test, &format!("opt m.ll -p dg2 --passes {pass}")).succeeded()
}

/// The instructions and the symbols in some IR, in order. With opaque pointers, casts and constant offsets are gone.
fn outline<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    const OPCODES: &[&str] = &["alloca", "load", "store", "call", "fmul", "fadd", "extractelement", "ret"];
    let words = lines.flat_map(|line| line.split([' ', '(', ')', ',']));
    let words: Vec<_> = words.filter(|word| word.starts_with('@') || OPCODES.contains(word)).collect();
    // IGC takes the barrier's address in an instruction of its own, before the call.
    words.into_iter().filter(|word| *word != "@NamedBarrierArray").collect()
}

#[test]
#[ignore = "needs IGC's source"]
fn the_passes_rewrite_as_igc_expects() {
    for (folder, pass) in [
        ("BreakdownIntrinsic", "breakdown-intrinsics"),
        ("NamedBarriersResolution", "igc-named-barriers-resolution"),
        ("RayTracingIntrinsicResolution", "raytracing-intrinsic-resolution"),
    ] {
        for (name, test) in tests_of(folder) {
            let output = opt(&test, pass);
            let code = output.lines().filter(|line| line.starts_with("define") || line.starts_with("  "));
            let expected = outline(checks(&test).map(|(_, pattern)| pattern));
            assert_eq!(outline(code), expected, "{folder}/{name}");
            assert_eq!(output.contains("@NamedBarrierArray"), test.contains("@NamedBarrierArray"), "{folder}/{name}");
        }
    }
}

#[test]
#[ignore = "needs IGC's source"]
fn the_dpas_scan_decides_as_igc_expects() {
    for (name, test) in tests_of("DpasScan") {
        let (output, (_, decision)) = (opt(&test, "igc-dpas-scan"), checks(&test).next().unwrap());
        assert!(output.contains(decision) && output.matches("DisableEUFusion").count() == 1, "{name}:\n{output}");
    }
}

/// A metadata node's text, with the nodes that it refers to written out and the types of functions left off.
fn expanded(node: &str, lines: &[&str]) -> String {
    let text = lines.iter().find_map(|line| line.strip_prefix(node)?.strip_prefix(" = !{")).unwrap();
    let item = |item: &str| match item.strip_prefix('!').is_some_and(|number| number.parse::<u32>().is_ok()) {
        true => expanded(item, lines),
        false => item.rsplit(' ').next().unwrap().to_owned(),
    };
    format!("({})", text.trim_end_matches('}').split(", ").map(item).collect::<Vec<_>>().join(" "))
}

#[test]
#[ignore = "needs IGC's source"]
fn ray_tracing_arguments_are_listed_as_igc_expects() {
    for (name, test) in tests_of("RayTracingIntrinsicAnalysis") {
        let output = opt(&test, "raytracing-intrinsic-analysis");
        let (lines, expected): (Vec<_>, Vec<_>) = (output.lines().collect(), checks(&test).map(|it| it.1).collect());
        assert_eq!(expanded("!igc.functions", &lines), expanded("!igc.functions", &expected), "{name}");
    }
}

#[test]
#[ignore = "needs IGC's source"]
fn uniformity_is_what_igc_expects() {
    for (name, test) in tests_of("WIAnalysis") {
        let output = opt(&test, "print-uniformity");
        let (mut function, mut decided) = (output.as_str(), 0);
        for (kind, pattern) in checks(&test) {
            if let Some((_, wanted)) = pattern.split_once("function: ") {
                function = output.split("; function @").find(|text| text.lines().next() == Some(wanted)).unwrap();
                continue;
            } else if let Some((_, kernel)) = pattern.split_once("}}kernel ") {
                assert_eq!(
                    output.contains(&format!("WaveBroadcast in @{kernel} ")),
                    kind == "CHECK",
                    "{name}: {pattern}"
                );
            } else {
                let instruction = pattern.split_once(" = ").unwrap().1.replace("i32*", "ptr");
                let line = function.lines().find(|line| line.ends_with(&instruction)).unwrap();
                assert_eq!(line.contains(" uniform("), pattern.starts_with("U:"), "{name}: {line}");
            }
            decided += 1;
        }
        assert!(decided > 0, "{name} expects nothing that this test reads");
    }
}

fn finalizes(module: &[u8], arguments: &str) -> Result<(), String> {
    let outcome = xegen_on("m.ll", module, &format!("compile m.ll -w --finalizer intel --emit asm -o out {arguments}"));
    if outcome.status == 0 { Ok(()) } else { Err(outcome.messages) }
}

#[test]
#[ignore = "needs IGC's source"]
fn the_inputs_of_igcs_emitter_tests_finalize() {
    let mut tests = tests_of("");
    tests.retain(|(_, test)| test.contains("-igc-emit-visa"));
    let failure = |(name, test): &(String, String)| {
        let commands = test.replace("\\\n; RUN:", " ");
        let arguments = |command: &str| {
            let after = |flag| command.split_once(flag).and_then(|(_, rest)| rest.split_whitespace().next());
            let simd = after("-simd-mode").map(|lanes| format!("--simd {lanes}")).unwrap_or_default();
            format!("-p {} {simd}", after("-platform").unwrap())
        };
        let runs: BTreeSet<_> =
            commands.lines().filter(|line| line.contains("-igc-emit-visa")).map(arguments).collect();
        runs.iter().find_map(|run| finalizes(test.as_bytes(), run).err()).map(|message| (name.clone(), message))
    };
    let failures: Vec<_> = tests.par_iter().filter_map(failure).collect();
    failures.iter().for_each(|(name, message)| println!("{name}: {message}"));
    println!("{} of {} finalize", tests.len() - failures.len(), tests.len());
    let page = include_str!("../../docs/igc.md");
    failures
        .iter()
        .for_each(|(name, _)| assert!(page.contains(&format!("`{name}`")), "docs/igc.md has no cause for {name}"));
    assert!(failures.len() * 10 <= tests.len());
}

fn tool(name: &str) -> PathBuf {
    let output = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tools").join(name)).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// `XEGEN_PLATFORM` chooses another platform than `bmg`.
#[test]
#[ignore = "takes ten minutes"]
fn igcs_dumps_of_the_corpus_finalize() {
    let (corpus, ocloc) = (tool("corpus"), tool("current-igc").join("ocloc"));
    let platform = std::env::var("XEGEN_PLATFORM").unwrap_or("bmg".into());
    let listed = fs::read_to_string(corpus.join("programs.tsv")).unwrap();
    let listed =
        listed.lines().filter_map(|line| line.split_once('\t')).map(|(path, options)| (corpus.join(path), options));
    let piglit =
        ["tests/cl/program/execute", "generated_tests"].map(|folder| files_under(&corpus.join("piglit").join(folder)));
    let piglit = piglit.into_iter().flatten().filter(|path| path.extension().is_some_and(|it| it == "cl"));
    let programs: std::collections::BTreeMap<_, _> = piglit.map(|path| (path, "")).chain(listed).collect();
    let compile = |(path, options): (&PathBuf, &&str)| {
        let work = tempfile::tempdir().unwrap();
        let mut command = Command::new(&ocloc);
        command.args(["compile", "-q", "-device", &platform, "-options", options, "-file"]).arg(path);
        command.envs([("IGC_ShaderDumpEnable", "1"), ("IGC_ShaderDumpRegexFilter", "codegen")]).current_dir(&corpus);
        command.env("IGC_DumpToCustomDir", work.path()).arg("-out_dir").arg(work.path()).output().unwrap();
        let dumps = files_under(work.path()).into_iter().filter(|file| file.to_string_lossy().ends_with("_codegen.ll"));
        let dump = fs::read(dumps.min_by_key(|file| file.as_os_str().len())?).unwrap();
        Some(
            finalizes(&dump, &format!("-p {platform}"))
                .inspect_err(|error| println!("{}: {error}", path.display()))
                .is_ok(),
        )
    };
    let results: Vec<_> = programs.par_iter().filter_map(compile).collect();
    let accepted = results.iter().filter(|is_accepted| **is_accepted).count();
    println!("IGC dumps {} of {} programs, and {accepted} finalize", results.len(), programs.len());
    assert!(results.len() * 10 >= programs.len() * 9 && accepted * 100 >= results.len() * 95);
}
