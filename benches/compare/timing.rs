//! Prints compile times and memory. A ratio is xegen's figure over IGC's, so less than 1 is better.

use crate::measure::{Costs, STAGES};
use crate::shared::geometric_mean;

/// Where `ocloc` takes less, starting up is most of the time.
const SHORT_SECONDS: f64 = 0.5;

/// xegen's figure and IGC's.
type Figure = fn(&Costs) -> (f64, f64);

fn row(name: &str, programs: &[&Costs], figure: Figure) {
    if programs.is_empty() {
        return;
    }
    let pairs: Vec<_> = programs.iter().copied().map(figure).collect();
    let ratios = pairs.iter().map(|(ours, theirs)| ours / theirs);
    let (mean, worst) = (geometric_mean(ratios.clone()), ratios.fold(0.0, f64::max));
    let (ours, theirs) = pairs.iter().fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
    let count = pairs.len();
    let (ours, theirs) = (ours / count as f64, theirs / count as f64);
    println!("{name:52} {count:8} {ours:9.1} {theirs:9.1} {mean:9.3} {worst:9.3}");
}

fn milliseconds(ours: f64, theirs: f64) -> (f64, f64) {
    (ours * 1e3, theirs * 1e3)
}

fn mebibytes(ours: u64, theirs: u64) -> (f64, f64) {
    (ours as f64 / f64::from(1 << 20), theirs as f64 / f64::from(1 << 20))
}

pub fn summary(all: &[&Costs]) {
    if all.is_empty() {
        return;
    }
    let (short, long): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.igc.seconds < SHORT_SECONDS);
    let to_binary: Figure = |it| milliseconds(it.to_binary.seconds, it.igc.seconds);
    println!("\n{:52} programs     xegen       IGC  geometric mean and worst of the ratios", "mean for a program");
    row("ms to vISA, IGC without its finalizer", all, |it| {
        milliseconds(it.to_visa.seconds, it.igc.seconds - it.igc_timers.finalizer)
    });
    row("ms to a binary", all, to_binary);
    row("ms to a binary, where IGC takes half a second", &long, to_binary);
    row("ms to a binary, where IGC takes less", &short, to_binary);
    row("ms of CPU to a binary", all, |it| milliseconds(it.to_binary.cpu_seconds, it.igc.cpu_seconds));
    row("ms from _codegen.ll to vISA", all, |it| milliseconds(it.backend_on_dump, it.igc_timers.emitter));
    row("the same, IGC with its legalization", all, |it| milliseconds(it.backend_on_dump, it.igc_timers.backend));
    row("peak MiB to vISA", all, |it| mebibytes(it.to_visa.peak_bytes, it.igc.peak_bytes));
    row("peak MiB to a binary", all, |it| mebibytes(it.to_binary.peak_bytes, it.igc.peak_bytes));

    println!("\nxegen's stages on one thread, over all programs");
    let total: f64 = all.iter().flat_map(|it| &it.stages).sum();
    for (stage, (name, _)) in STAGES.iter().enumerate() {
        let seconds: f64 = all.iter().map(|it| it.stages[stage]).sum();
        println!("  {name:16} {:9.1} ms {:5.1}%", seconds * 1e3, 100.0 * seconds / total);
    }
}
