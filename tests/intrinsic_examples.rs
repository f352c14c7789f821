//! Each lowered intrinsic's example compiles, holds the operation's instructions, and
//! Intel's finalizer accepts it, on the platforms that it claims.
//!
//! The first and the last of those are tried. `ALL_PLATFORMS=1` tries every one.

use std::collections::BTreeMap;
use std::process::Command;

use rayon::prelude::*;
use serde::Deserialize;
use xegen::{Input, Options};

#[derive(Deserialize)]
struct Intrinsic {
    name: String,
    platforms: Vec<String>,
    instructions: Vec<String>,
}

fn xegen(arguments: &[&str]) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_xegen")).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// The vISA for each platform, or why there is none.
fn compile(intrinsic: &Intrinsic) -> Vec<(&str, Result<String, String>)> {
    let name = &intrinsic.name;
    let source = xegen(&["intrinsics", "--example", name]).unwrap().replace("@example", &format!("@uses_{name}"));
    let (last, tries_all) = (intrinsic.platforms.len() - 1, std::env::var_os("ALL_PLATFORMS").is_some());
    let platforms = intrinsic.platforms.iter().enumerate().filter(|(index, _)| tries_all || [0, last].contains(index));
    let compile = |platform: &str| {
        let program =
            xegen::compile(&Input::memory("example.ll", source.clone()), &Options::new(platform.parse().unwrap()));
        let program = program.map_err(|error| format!("{name} on {platform}: {error}"))?;
        let (visa, wanted) = (program.visa(&format!("uses_{name}")).unwrap().to_owned(), &intrinsic.instructions);
        let holds = |text: &String| visa.lines().any(|line| line.starts_with(' ') && line.contains(text));
        if wanted.is_empty() || wanted.iter().any(holds) {
            Ok(visa)
        } else {
            Err(format!("{name} on {platform} has none of {wanted:?}"))
        }
    };
    platforms.map(|(_, platform)| (platform.as_str(), compile(platform))).collect()
}

#[test]
fn examples_compile_and_finalize() {
    let mut intrinsics: Vec<Intrinsic> = serde_json::from_str(&xegen(&["intrinsics", "--json"]).unwrap()).unwrap();
    intrinsics.retain(|intrinsic| !intrinsic.platforms.is_empty());
    assert!(intrinsics.len() > 250);

    let folder = tempfile::tempdir().unwrap();
    let (mut files, mut failures) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (index, (platform, visa)) in
        intrinsics.par_iter().flat_map_iter(compile).collect::<Vec<_>>().into_iter().enumerate()
    {
        let path = folder.path().join(format!("{index}.visaasm")).to_string_lossy().into_owned();
        match visa {
            Ok(text) => {
                std::fs::write(&path, text).unwrap();
                files.entry(platform).or_default().push(path);
            }
            Err(message) => failures.push(message),
        }
    }
    for (platform, paths) in files {
        let arguments: Vec<_> = ["finalize", "--finalizer", "intel", "-p", platform]
            .into_iter()
            .chain(paths.iter().map(String::as_str))
            .collect();
        failures.extend(xegen(&arguments).err());
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
