//! On kernels without a branch, the simulator's cycles rank as the finalizer's own estimate does.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;
use xegen::Platform;

use crate::{intel, round_trip, said, xegen};

/// For each kernel of a file of tests that has no branch: the cycles of one of its threads, and the finalizer's.
fn estimates(test: &Path, platform: Platform) -> Vec<[f64; 2]> {
    let folder = tempfile::tempdir().unwrap();
    let (folder, rows) = (folder.path(), |text: &str| {
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>()
    });
    fs::copy(test, folder.join("t.cl")).unwrap();
    said(folder, &format!("test t.cl --native --finalizer intel -p {platform} --counts counts.json"));
    xegen(folder, &format!("compile t.cl -p {platform} -o code"));
    let mut launches = rows(&fs::read_to_string(folder.join("counts.json")).unwrap());
    launches.sort_by_key(|launch| launch["kernel"].to_string());
    launches.dedup_by_key(|launch| launch["kernel"].clone());
    let file = |launch: &Value| format!("code/{}.visaasm", launch["kernel"].as_str().unwrap());
    let is_straight = |text: String| !["goto ", "jmp ", "call "].iter().any(|branch| text.contains(branch));
    launches.retain(|launch| fs::read_to_string(folder.join(file(launch))).is_ok_and(is_straight));
    if launches.is_empty() {
        return Vec::new();
    }
    let theirs = rows(
        &xegen(
            folder,
            &format!(
                "finalize --finalizer intel -p {platform} {}",
                launches.iter().map(file).collect::<Vec<_>>().join(" ")
            ),
        )
        .1,
    );
    let number = |row: &Value, key: &str| row[key].as_f64().unwrap();
    launches
        .iter()
        .zip(&theirs)
        .map(|(ours, theirs)| [number(ours, "cycles") / number(ours, "threads"), number(theirs, "cycles")])
        .collect()
}

/// Spearman's. Equal values share their mean rank.
fn rank_correlation(pairs: &[[f64; 2]]) -> f64 {
    let rank =
        |side: usize, value: f64| pairs.iter().map(|other| f64::from(value.total_cmp(&other[side]) as i8)).sum::<f64>();
    let ranks: Vec<_> = pairs.iter().map(|pair| [rank(0, pair[0]), rank(1, pair[1])]).collect();
    let product = |a: usize, b: usize| ranks.iter().map(|pair| pair[a] * pair[b]).sum::<f64>();
    product(0, 1) / (product(0, 0) * product(1, 1)).sqrt()
}

fn check(platforms: &[Platform], step: usize) {
    let piglit = intel::folder_of("corpus").join("piglit");
    let folders =
        ["tests/cl/program/execute", "generated_tests"].map(|folder| round_trip::sources_under(&piglit.join(folder)));
    let tests: Vec<PathBuf> = folders.into_iter().flatten().step_by(step).collect();
    let correlations = platforms.iter().map(|&platform| {
        let pairs: Vec<_> = tests.par_iter().flat_map(|test| estimates(test, platform)).collect();
        println!("{platform}: {:.3} over {} kernels", rank_correlation(&pairs), pairs.len());
        assert!(pairs.len() > 30);
        rank_correlation(&pairs)
    });
    let correlations: Vec<_> = correlations.collect();
    assert!(correlations.iter().all(|&it| it >= 0.9), "{correlations:?}");
}

#[test]
fn cycles_rank_as_the_finalizers_do() {
    check(&["bmg".parse().unwrap()], 30);
}

#[test]
#[ignore = "it finalizes a tenth of piglit twice for each platform"]
fn cycles_rank_as_the_finalizers_do_on_every_platform() {
    check(&intel::platforms(), 10);
}
