//! Intel's code decodes, encodes back to the same bytes, and is listed so that Intel's assembler gives them too.
//! It breaks no rule of the checks.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use xegen::internals::native::{Code, Zebin, encode};
use xegen::{Input, Options, Platform};

use crate::{ROOT, intel, xegen};

#[derive(Default)]
pub struct Tally {
    pub binaries: usize,
    pub instructions: usize,
    pub compacted: usize,
    pub faults: Vec<String>,
}

impl Tally {
    pub fn join(mut self, other: Self) -> Self {
        self.binaries += other.binaries;
        self.instructions += other.instructions;
        self.compacted += other.compacted;
        self.faults.extend(other.faults);
        self
    }

    pub fn assert_clean(&self, what: &str) {
        let Self { binaries, instructions, compacted, faults } = self;
        println!("{what}: {binaries} binaries, {instructions} instructions, {compacted} compacted");
        assert!(faults.is_empty(), "{what}: {} faults\n{}", faults.len(), faults[..faults.len().min(12)].join("\n"));
    }
}

fn check_code(bytes: &[u8], platform: Platform, registers: u32) -> Result<Code, String> {
    let code = Code::decode(bytes, platform)?;
    if let Some(finding) = code.verify(registers)?.first() {
        return Err(format!("{finding:?}: {}", code.text_of(finding.at)));
    }
    let listing = code.listing("L")?;
    let assembled = intel::assemble(&listing, platform)?;
    for (placed, line) in code.instructions.iter().zip(listing.lines().filter(|line| !line.ends_with(':'))) {
        let (place, encoded) =
            (placed.offset..placed.end(), encode(&placed.instruction, placed.is_compacted, platform)?);
        for (who, made) in [("the encoder", Some(&encoded[..])), ("the assembler", assembled.get(place.clone()))] {
            if made != Some(&bytes[place.clone()]) {
                let [made, original] = [made.unwrap_or_default(), &bytes[place.clone()]].map(hex::encode);
                return Err(format!("at byte {}, {who} gives {made} for {original}: {line}", placed.offset));
            }
        }
    }
    Ok(code)
}

pub fn check(name: &str, binary: &[u8], platform: Platform) -> Tally {
    let (binary, mut tally) = (Zebin::read(binary).unwrap(), Tally { binaries: 1, ..Tally::default() });
    assert_eq!(binary.platform(), Some(platform), "{name}");
    let info = binary.info().unwrap();
    for (kernel, bytes) in binary.code().unwrap() {
        match check_code(bytes, platform, info.kernel(kernel).map_or(256, |it| it.execution_env.grf_count)) {
            Ok(Code { instructions, .. }) => {
                tally.instructions += instructions.len();
                tally.compacted += instructions.iter().filter(|it| it.is_compacted).count();
            }
            Err(why) => tally.faults.push(format!("{name}, `{kernel}`: {why}")),
        }
    }
    tally
}

pub fn sources_under(folder: &Path) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "cl")).collect()
}

fn check_sources(sources: &[PathBuf], platform: Platform) {
    let one = |source: &PathBuf| Some(check(&source.to_string_lossy(), &intel::compile(source, platform)?, platform));
    let tally = sources.par_iter().filter_map(one).reduce(Tally::default, Tally::join);
    tally.assert_clean(platform.name());
    assert!(2 * tally.binaries > sources.len() && tally.compacted > 0 && tally.instructions > tally.compacted);
}

pub fn sample() -> Vec<PathBuf> {
    let names = [
        "examples/attention.cl",
        "examples/blur.cl",
        "examples/histogram.cl",
        "tests/cases/int64-carries-and-addresses.cl",
        "tests/cases/private-array-mixed-strides.cl",
        "tests/cases/recursive-frames-keep-alignment.cl",
        "tests/native/rare.cl",
    ];
    names.map(|name| Path::new(ROOT).join(name)).into()
}

pub fn corpus() -> Vec<PathBuf> {
    let folders = [intel::folder_of("corpus"), Path::new(ROOT).join("examples"), Path::new(ROOT).join("tests/cases")];
    folders.iter().flat_map(|folder| sources_under(folder)).collect()
}

#[test]
fn intels_code_comes_back_as_it_was() {
    intel::platforms().into_iter().for_each(|platform| check_sources(&sample(), platform));
}

#[test]
#[ignore = "it compiles all of darktable and piglit for each platform"]
fn intels_code_for_the_corpus_comes_back_as_it_was() {
    intel::platforms().into_iter().for_each(|platform| check_sources(&corpus(), platform));
}

/// These reach the messages and instructions that no OpenCL C does.
#[test]
fn the_code_of_the_intrinsics_examples_comes_back_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let listed: Vec<serde_json::Value> = serde_json::from_str(&xegen(folder.path(), "intrinsics --json").1).unwrap();
    let lowered = listed.iter().filter(|it| !it["lowering"].is_null()).map(|it| it["name"].as_str().unwrap());
    let step = if std::env::var_os("ALL_PLATFORMS").is_some() { 1 } else { 14 };
    let names: Vec<_> = lowered.collect();
    for (start, platform) in intel::platforms().into_iter().enumerate() {
        let one = |&name: &&str| {
            let source = xegen(folder.path(), &format!("intrinsics --example {name}")).1;
            let mut options = Options::new(platform);
            options.finalizer = xegen::Finalizer::Intel;
            let mut program = xegen::compile(&Input::memory("k.ll", source), &options).ok()?;
            Some(check(name, &program.zebin().ok()?, platform))
        };
        let chosen = names.par_iter().skip(2 * start % step).step_by(step);
        let tally = chosen.filter_map(one).reduce(Tally::default, Tally::join);
        tally.assert_clean(platform.name());
        assert!(tally.binaries > 8);
    }
}
