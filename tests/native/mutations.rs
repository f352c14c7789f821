//! The check of the scoreboard notices when an annotation of Intel's is removed or weakened.

use std::path::PathBuf;

use rayon::prelude::*;
use xegen::Platform;
use xegen::internals::native::{Code, Instruction, TokenUse, Zebin};

use crate::{intel, round_trip};

/// Longer kernels only take longer.
const MOST_INSTRUCTIONS: usize = 3000;

fn weaker_forms(it: &Instruction) -> Vec<Instruction> {
    let changed = |change: &dyn Fn(&mut Instruction)| {
        let mut copy = it.clone();
        change(&mut copy);
        copy
    };
    let forms = [
        (it.distance > 0).then(|| changed(&|it| it.distance = 0)),
        (1..7).contains(&it.distance).then(|| changed(&|it| it.distance += 1)),
        (it.token_use != TokenUse::None).then(|| changed(&|it| it.token_use = TokenUse::None)),
        (it.token_use == TokenUse::Result).then(|| changed(&|it| it.token_use = TokenUse::Sources)),
    ];
    forms.into_iter().flatten().collect()
}

/// The instructions up to each change that is not reported.
fn unnoticed(sources: &[PathBuf], platform: Platform, count: u64) -> Vec<String> {
    let binaries: Vec<_> = sources.par_iter().filter_map(|source| intel::compile(source, platform)).collect();
    let kernels = binaries.iter().flat_map(|binary| Zebin::read(binary).unwrap().code().unwrap());
    let kernels = kernels.map(|(_, bytes)| Code::decode(bytes, platform).unwrap());
    let kernels: Vec<_> = kernels.filter(|code| code.instructions.len() <= MOST_INSTRUCTIONS).collect();
    let places = kernels.iter().flat_map(|code| (0..code.instructions.len()).map(move |at| (code, at)));
    let places: Vec<_> =
        places.filter(|(code, at)| !weaker_forms(&code.instructions[*at].instruction).is_empty()).collect();
    let one = |seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        let (original, at) = *random.choice(&places).unwrap();
        let mut code = original.clone();
        let weaker = random.choice(weaker_forms(&code.instructions[at].instruction)).unwrap();
        let change = format!("=> distance {}, token {}", weaker.distance, weaker.token_use);
        code.instructions[at].instruction = weaker;
        let before = (at.saturating_sub(8)..=at).map(|at| original.text_of(at) + "\n");
        code.verify(256).unwrap().is_empty().then(|| before.chain([change]).collect())
    };
    (0..count).into_par_iter().filter_map(one).collect()
}

fn check(sources: &[PathBuf], count: u64, least_percent: u64) {
    let reported = intel::platforms().map(|platform| {
        let unnoticed = unnoticed(sources, platform, count);
        let reported = count - unnoticed.len() as u64;
        println!(
            "## {platform}: {reported} of {count} are reported. Of the rest:\n{}\n",
            unnoticed[..unnoticed.len().min(20)].join("\n\n")
        );
        reported
    });
    assert!(reported.iter().all(|reported| 100 * reported >= least_percent * count), "{reported:?}");
}

#[test]
fn most_weakened_annotations_are_reported() {
    check(&round_trip::sample(), 100, 60);
}

#[test]
#[ignore = "it compiles all of darktable and piglit for each platform"]
fn most_weakened_annotations_in_the_corpus_are_reported() {
    // Intel's own redundant annotations are a sixth of all on the oldest platform.
    check(&round_trip::corpus(), 2000, 80);
}
