//! Runs xegen's code and IGC's for each intrinsic on the same input, and compares their values and their messages.
//! `docs/intrinsics.md` has the method.

mod hints;
mod observe;
mod variants;

use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;
use strum::VariantArray;
use xegen::Options;
use xegen::internals::Example;
use xegen::internals::harness::{Module, build_with_igc};
use xegen::internals::ir::Scalar;
use xegen::internals::tables::{Feature, Intrinsic, Platform};

use hints::{Hints, fits};
use observe::{Numbers, input, observe};
use variants::{Maker, Variant};

/// Without it IGC reaches buffers through surfaces, which a trace does not execute.
const STATELESS: &str = "-cl-intel-greater-than-4GB-buffer-required";

#[derive(Default)]
struct Tally {
    /// Kernels that have done the same with both compilers.
    same: usize,
    /// Those that differ as a hint says.
    explained: usize,
    /// IGC does not compile them, or its code faults or does nothing.
    unobserved: usize,
    differences: Vec<String>,
}

/// The module that has each variant's kernel, which is `k` and its index.
fn build_theirs(variants: &[Variant], first: usize, platform: Platform, built: &mut Vec<(usize, Module)>) {
    if variants.is_empty() {
        return;
    }
    let kernel = |(index, variant): (usize, &Variant)| {
        let (text, start) = (&variant.example.text, variant.example.text.find("\ndefine").unwrap());
        text[start..text.find("\ndeclare").unwrap()].replace("@example", &format!("@k{}", first + index))
    };
    let text = &variants[0].example.text;
    let (head, tail) = (&text[..text.find("\ndefine").unwrap()], &text[text.find("\ndeclare").unwrap()..]);
    let file = tempfile::Builder::new().suffix(".ll").tempfile().unwrap();
    std::fs::write(&file, format!("{head}{}{tail}", variants.iter().enumerate().map(kernel).join(""))).unwrap();
    match build_with_igc(file.path(), STATELESS, &Options::new(platform), false) {
        Ok(module) => built.push((first, module)),
        Err(why) if why.contains("cannot run") => panic!("{why}"),
        Err(_) if variants.len() == 1 => {}
        // It crashes on many types and constants that its own front ends never write.
        Err(_) => {
            let half = if first == 0 { 1 } else { variants.len() / 2 };
            build_theirs(&variants[..half], first, platform, built);
            if !built.is_empty() || variants.iter().any(|it| it.label.contains(" = ")) {
                build_theirs(&variants[half..], first + half, platform, built);
            }
        }
    }
}

/// Whether anything was compared.
fn compare(maker: &Maker, variant: Variant, theirs: &mut Module, kernel: &str) -> Result<bool, String> {
    let Variant { label, example, mut ours } = variant;
    let result = Example::operands(maker.intrinsic, label.splitn(3, ' ').last().unwrap()).pop().unwrap().1.scalar;
    let result = if result == Scalar::Void { Scalar::I32 } else { result };
    let binary = maker.platform.has(Feature::OwnFinalizer).then(|| ours.zebin());
    let mut ours = Module::of(ours);
    (ours.traces, theirs.traces) = (true, true);
    let mut is_observed = false;
    for numbers in [Numbers::Tame, Numbers::Wild].into_iter().take(if maker.hints.has("tame") { 1 } else { 2 }) {
        let input = input(&example.parts, numbers, label.bytes().map(u64::from).sum());
        let expected = match observe(theirs, kernel, &input) {
            Ok(expected) => expected,
            Err(why) => {
                let (name, why) = (maker.intrinsic.signature().name, why.lines().next().unwrap());
                println!("IGC's code for {name} stops on {label}: {why}");
                continue;
            }
        };
        let context = |why: String| format!("with {numbers:?} numbers, {why}");
        let actual = observe(&mut ours, "example", &input).map_err(context)?;
        actual.compare_messages(&expected, !label.contains("partly")).map_err(context)?;
        is_observed |= expected.shows_something(&input);
        if maker.hints.has("opaque") {
            continue;
        }
        actual.compare_values(&expected, &example.parts, result).map_err(context)?;
        if let Some(binary) = binary.clone().filter(|_| !actual.has_made_up_answers()) {
            let mut native = Module::of_binary(binary.map_err(|error| error.to_string())?, maker.platform)?;
            let values = observe(&mut native, "example", &input);
            let same = values.and_then(|it| it.compare_values(&expected, &example.parts, result));
            same.map_err(|why| context(format!("in machine code, {why}")))?;
        }
    }
    Ok(is_observed)
}

fn try_intrinsic(intrinsic: Intrinsic, platform: Platform, is_thorough: bool) -> Tally {
    let (name, mut tally) = (intrinsic.signature().name, Tally::default());
    let maker = Maker { intrinsic, platform, hints: &Hints::of(name) };
    for group in if is_thorough { maker.variants() } else { vec![maker.sample()] } {
        let mut built = Vec::new();
        build_theirs(&group, 0, platform, &mut built);
        for (index, variant) in group.into_iter().enumerate() {
            let (kernel, label) = (format!("k{index}"), variant.label.clone());
            let Some((_, theirs)) = built.iter_mut().find(|(_, module)| module.texts.contains_key(&kernel)) else {
                tally.unobserved += 1;
                continue;
            };
            let texts =
                [&variant.example.text, variant.ours.visa("example").unwrap(), &theirs.texts[&kernel]].join("\n");
            match compare(&maker, variant, theirs, &kernel).map_err(|why| format!("{label}: {why}")) {
                Ok(true) => tally.same += 1,
                Ok(false) => tally.unobserved += 1,
                Err(why) if maker.hints.covers("differs", &why) => tally.explained += 1,
                Err(why) => {
                    let kept = format!("{name}-{platform}-{}.txt", tally.differences.len());
                    std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(&kept), texts).unwrap();
                    tally.differences.push(format!("{kept}: {why}"));
                }
            }
        }
    }
    let Tally { same, explained, unobserved, differences } = &tally;
    if same + explained + unobserved + differences.len() > 0 {
        let counts =
            format!("{same} same, {} differ, {explained} explained, {unobserved} unobserved", differences.len());
        println!("{name} on {platform}: {counts}{}", differences.iter().map(|it| format!("\n{it}")).join(""));
    }
    tally
}

/// `XEGEN_RENEW=1` writes the file instead.
fn check_evidence(observed: Vec<&str>) {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/intrinsics-defs/observed.txt");
    let text = format!("# Written by `XEGEN_RENEW=1 cargo test --test peer`.\n{}\n", observed.join("\n"));
    if std::env::var_os("XEGEN_RENEW").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap().replace('\r', ""), text, "XEGEN_RENEW=1 renews {path}");
}

#[test]
fn intrinsics_do_what_they_do_with_igc() {
    let setting = |name: &str, usual: &str| std::env::var(name).unwrap_or_else(|_| usual.into());
    let platforms: Vec<Platform> = setting("XEGEN_PLATFORMS", "bmg").split(' ').map(|it| it.parse().unwrap()).collect();
    let wanted = setting("XEGEN_INTRINSICS", "*");
    let is_wanted = |it: &&Intrinsic| wanted.split(' ').any(|pattern| fits(pattern, it.signature().name));
    let jobs = Intrinsic::VARIANTS.iter().filter(is_wanted).cartesian_product(&platforms).collect_vec();
    let is_thorough = std::env::var_os("XEGEN_ALL_VARIANTS").is_some();
    let tallies: Vec<_> =
        jobs.par_iter().with_max_len(1).map(|&(&it, &platform)| try_intrinsic(it, platform, is_thorough)).collect();
    let differences = tallies.iter().flat_map(|tally| &tally.differences).count();
    assert!(differences == 0, "{differences} kernels differ; they are in {}", env!("CARGO_TARGET_TMPDIR"));
    if !is_thorough && ["XEGEN_PLATFORMS", "XEGEN_INTRINSICS"].iter().all(|name| std::env::var_os(name).is_none()) {
        let observed = jobs.iter().zip(&tallies).filter(|(_, tally)| tally.same > 0);
        check_evidence(observed.map(|((intrinsic, _), _)| intrinsic.signature().name).sorted().collect());
    }
}
