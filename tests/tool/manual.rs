//! The manual's examples, run as they are written.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use regex_lite::Regex;

use crate::assembler::Kernel;
use crate::support::xegen_on;
use crate::{ROOT, XEGEN, command, folder_with, outcome, run};

/// What needs a GPU, a download or the corpus.
const OUT_OF_REACH: [&str; 3] = ["--gpu", "--fetch", "generated_tests"];

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(name)).unwrap()
}

/// The first block of code that opens with `fence`, and the rest of the page.
fn block<'a>(text: &'a str, fence: &str) -> (&'a str, &'a str) {
    text.split_once(&format!("{fence}\n")).unwrap().1.split_once("```\n").unwrap()
}

/// The command lines in blocks, and those in the running text that name a platform. A synopsis is left out.
fn commands(text: &str) -> Vec<&str> {
    let synopsis = Regex::new(r"\[|\.\.\.| [A-Z_]{3,}( |$)").unwrap();
    let inline = Regex::new("`xegen ([^`]* -p [^`]*)`").unwrap();
    let mut found: Vec<_> = inline.captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect();
    let mut is_fenced = false;
    for line in text.lines() {
        is_fenced ^= line.starts_with("```");
        found.extend(line.strip_prefix(if is_fenced { "xegen " } else { "    xegen " }));
    }
    found.iter_mut().for_each(|line| *line = line.split(" #").next().unwrap());
    found.retain(|line| !synopsis.is_match(line) && !OUT_OF_REACH.iter().any(|word| line.contains(word)));
    found
}

#[test]
fn every_command_line_works() {
    let (saxpy, shaders) = (page("examples/saxpy.cl"), page("docs/shaders.md"));
    let sources = ["k.cl", "a.cl", "b.cl", "saxpy.cl"].map(|name| (name, &*saxpy));
    let folder = folder_with(&[&sources[..], &[("shade.ll", block(&shaders, "```llvm").0)]].concat());
    let folder = folder.path();
    ["examples", "tests"].iter().for_each(|name| symlink(Path::new(ROOT).join(name), folder.join(name)).unwrap());
    fs::write(folder.join("k.visaasm"), run(folder, XEGEN, "compile k.cl -p bmg")).unwrap();
    let constants = Kernel {
        annotations: "Decorate %length 1 0; Decorate %factor 1 1; Decorate %flag 1 2",
        globals: "SpecConstant %int %length 3; SpecConstant %float %factor 0; SpecConstantFalse %bool %flag",
        results: &["%length"],
        ..Kernel::default()
    };
    fs::write(folder.join("k.spv"), constants.assemble()).unwrap();
    fs::write(folder.join("values.txt"), "0: 64\n").unwrap();
    let zeros = "--arg a=0 --arg x=zeros:float:1024 --arg y=zeros:float:1024";
    run(folder, XEGEN, &format!("run k.cl -p bmg --global 1 {zeros} --save x=x.npy"));

    let pages = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    // That guide changes the definitions, so it has a test of its own.
    let pages = pages.filter(|path| path.is_file() && !path.ends_with("adding-hardware.md"));
    let mut count = 0;
    for path in pages.chain([Path::new(ROOT).join("README.md")]) {
        for line in commands(&fs::read_to_string(&path).unwrap()) {
            // A smaller picture shows as much.
            let result = outcome(&mut command(folder, XEGEN, &line.replace("640,480", "64,48")));
            assert_eq!(result.status, 0, "{}: xegen {line}\n{}{}", path.display(), result.out, result.messages);
            count += 1;
        }
    }
    assert!(count >= 18, "{count}");
}

#[test]
fn the_sample_test_fails_as_shown() {
    let text = page("docs/simulator.md");
    let (test, rest) = block(&text, "```c");
    assert_eq!(xegen_on("twice.cl", test, "test twice.cl -p bmg").out, block(rest, "```").0);
}

#[test]
fn each_listed_build_option_is_taken_or_refused_by_name() {
    let text = page("docs/build-options.md");
    let (taken, refused) = text.split_once("## Refused").unwrap();
    let option = Regex::new("`(-[^-` ][^` ]*)`").unwrap();
    let add = |word: &str| {
        let word = word.replace("=N", if word.contains("thread") { "=8" } else { "=128" });
        xegen::Options::new("bmg".parse().unwrap()).add_build_options([word]).map_err(|error| error.to_string())
    };
    let listed = |part: &str| {
        let rows = part.lines().filter(|line| line.starts_with('|'));
        rows.flat_map(|row| option.captures_iter(row)).map(|found| found[1].to_owned()).collect::<Vec<_>>()
    };
    let (taken, refused) = (listed(taken), listed(refused));
    assert!(taken.len() > 60 && refused.len() > 30);
    taken.iter().for_each(|word| add(word).unwrap());
    refused
        .iter()
        .for_each(|word| assert!(add(word).unwrap_err().contains(&format!("`{word}` is not supported")), "{word}"));
}
