//! Runs xegen's code and IGC's for each intrinsic on the same input, and compares their values and their messages.
//! `docs/intrinsics.md` has the method.

#[allow(dead_code)]
#[path = "../intrinsic_values/evidence.rs"]
mod evidence;
mod hints;
mod observe;
mod variants;

use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;
use strum::VariantArray;
use xegen::Options;
use xegen::internals::harness::{Module, build_with_igc};
use xegen::internals::ir::Scalar;
use xegen::internals::tables::{Feature, Intrinsic, Platform};
use xegen::internals::{Example, fits};

use hints::Hints;
use observe::{ITEMS, Numbers, input, observe};
use variants::{Maker, Variant};

/// Without it IGC names a surface for each buffer, where xegen names none.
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

impl Tally {
    fn tried(&self) -> usize {
        self.same + self.explained + self.unobserved + self.differences.len()
    }
}

/// The module that has each variant's kernel, which is `k` and its index.
fn build_theirs(variants: &[Variant], first: usize, platform: Platform, built: &mut Vec<Module>) {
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
    match build_with_igc(file.path(), STATELESS, &Options::new(platform)) {
        Ok(module) => built.push(module),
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
    evidence::note_rules(maker.intrinsic.signature().name, &ours);
    let binary = maker.platform.has(Feature::OwnFinalizer).then(|| ours.zebin());
    let mut ours = Module::of(ours);
    (ours.traces, theirs.traces) = (true, true);
    let mut is_observed = false;
    for numbers in [Numbers::Tame, Numbers::Wild].into_iter().take(if maker.hints.has("tame") { 1 } else { 2 }) {
        let input = input(&example.parts, numbers, label.bytes().map(u64::from).sum());
        let expected = match observe(theirs, kernel, &input, ITEMS) {
            Ok(expected) => expected,
            Err(why) => {
                let (name, why) = (maker.intrinsic.signature().name, why.lines().next().unwrap());
                println!("IGC's code for {name} stops on {label}: {why}");
                continue;
            }
        };
        let context = |why: String| format!("with {numbers:?} numbers, {why}");
        let actual = observe(&mut ours, "example", &input, ITEMS).map_err(context)?;
        actual.compare_messages(&expected, !label.contains("partly"), maker.platform).map_err(context)?;
        is_observed |= expected.shows_something(&input);
        if maker.hints.has("opaque") {
            continue;
        }
        actual.compare_values(&expected, &example.parts, result).map_err(context)?;
        if let Some(binary) = binary.clone().filter(|_| !actual.has_made_up_answers()) {
            let mut native = Module::of_binary(binary.map_err(|error| error.to_string())?, maker.platform)?;
            // Fused threads wait for each other at a branch, so they run in another order than those of vISA.
            let is_alone = maker.hints.has("unordered") && maker.platform.has(Feature::FusedEu);
            let items = if is_alone { native.info.kernels[0].execution_env.simd_size.into() } else { ITEMS };
            let expected = if is_alone { observe(theirs, kernel, &input, items)? } else { expected };
            let values = observe(&mut native, "example", &input, items);
            let same = values.and_then(|it| it.compare_values(&expected, &example.parts, result));
            same.map_err(|why| context(format!("in machine code, {why}")))?;
        }
    }
    Ok(is_observed)
}

fn try_intrinsic(intrinsic: Intrinsic, platform: Platform, is_thorough: bool) -> Tally {
    let (name, mut tally) = (intrinsic.signature().name, Tally::default());
    let maker = Maker { intrinsic, platform, hints: &Hints::of(name) };
    for group in if is_thorough { maker.variants() } else { maker.sample() } {
        let mut built = Vec::new();
        build_theirs(&group, 0, platform, &mut built);
        for (index, variant) in group.into_iter().enumerate() {
            let (kernel, label) = (format!("k{index}"), variant.label.clone());
            let Some(theirs) = built.iter_mut().find(|module| module.texts.contains_key(&kernel)) else {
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
    if tally.tried() > 0 {
        let counts =
            format!("{same} same, {} differ, {explained} explained, {unobserved} unobserved", differences.len());
        println!("{name} on {platform}: {counts}{}", differences.iter().map(|it| format!("\n{it}")).join(""));
    }
    tally
}

/// Each intrinsic is tried on the first of these for which xegen compiles it.
const USUAL_PLATFORMS: [&str; 4] = ["bmg", "cri", "ptl", "dg2"];

#[test]
fn intrinsics_do_what_they_do_with_igc() {
    let wanted = std::env::var("XEGEN_INTRINSICS").unwrap_or_else(|_| "*".into());
    let is_wanted = |it: &&Intrinsic| wanted.split(' ').any(|pattern| fits(pattern, it.signature().name));
    let is_thorough = std::env::var_os("XEGEN_ALL_VARIANTS").is_some();
    let intrinsics = Intrinsic::VARIANTS.iter().filter(is_wanted).collect_vec();
    let try_on = |intrinsic, platform: &str| try_intrinsic(intrinsic, platform.parse().unwrap(), is_thorough);
    let count_differences = |&intrinsic: &Intrinsic| {
        let tallies = match std::env::var("XEGEN_PLATFORMS") {
            Ok(platforms) => platforms.split(' ').map(|platform| try_on(intrinsic, platform)).collect_vec(),
            Err(_) => {
                let usual = USUAL_PLATFORMS.iter().map(|it| try_on(intrinsic, it)).find(|it| it.tried() > 0);
                Hints::of(intrinsic.signature().name).all("on").map(|it| try_on(intrinsic, it)).chain(usual).collect()
            }
        };
        if tallies.iter().any(|tally| tally.same > 0) {
            evidence::note("compiler", intrinsic);
        }
        tallies.iter().map(|tally| tally.differences.len()).sum::<usize>()
    };
    let differences: usize = intrinsics.into_par_iter().with_max_len(1).map(count_differences).sum();
    assert!(differences == 0, "{differences} kernels differ; they are in {}", env!("CARGO_TARGET_TMPDIR"));
}
