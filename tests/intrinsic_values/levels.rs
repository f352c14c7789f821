//! The ways in which a kernel can run on the simulator.

use xegen::internals::tables::{Feature, Platform};

/// The arguments of `xegen test` for vISA, and for the machine code of each finalizer that the platform has.
pub fn levels(platform: &str) -> Vec<&'static [&'static str]> {
    let platform: Platform = platform.parse().unwrap();
    let all: [(bool, &[&str]); 3] = [
        (true, &[]),
        (!platform.has(Feature::StandaloneFinalizer), &["--native", "--finalizer", "intel"]),
        (platform.has(Feature::OwnFinalizer), &["--native", "--finalizer", "xegen"]),
    ];
    all.into_iter().filter(|it| it.0).map(|it| it.1).collect()
}
