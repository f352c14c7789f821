//! Prints the comparison. A ratio is xegen's figure over IGC's, so less than 1 is better.

use crate::measure::{Costs, Kernel, Native};
use crate::shared::geometric_mean;

/// IGC's kernel, and ours.
type Pair = (Kernel, Kernel);

pub struct Outcome {
    pub program: String,
    pub kernels: Vec<Pair>,
    pub costs: Option<Costs>,
}

const FIGURES: [fn(&Native) -> u64; 3] = [|n| n.instructions, |n| n.sends, |n| n.spill_bytes];

const WORST_SHOWN: usize = 10;

pub fn header() {
    println!("{:52} {:>21} {:>21} {:>21}", "xegen / IGC", "instructions", "sends", "spill bytes");
}

fn row(name: &str, kernels: &[&Pair], tail: &str) {
    let cell = |figure: fn(&Native) -> u64| {
        let theirs: u64 = kernels.iter().map(|(theirs, _)| figure(&theirs.native)).sum();
        let ours: u64 = kernels.iter().map(|(_, ours)| figure(&ours.native)).sum();
        let ratio = if theirs == 0 { String::new() } else { format!("{:.2}", ours as f64 / theirs as f64) };
        format!("{:>16} {ratio:>4}", format!("{ours}/{theirs}"))
    };
    println!("{name:52} {}  {tail}", FIGURES.map(cell).join(" "));
}

pub fn program(outcome: &Outcome, with_kernels: bool) {
    let time = outcome.costs.as_ref().map(|it| format!("{:.2}/{:.2} s", it.to_binary.seconds, it.igc.seconds));
    row(&outcome.program, &outcome.kernels.iter().collect::<Vec<_>>(), &time.unwrap_or_default());
    for pair @ (theirs, ours) in outcome.kernels.iter().filter(|_| with_kernels) {
        let own = if ours.simd == theirs.simd { String::new() } else { format!(" (xegen would choose {})", ours.simd) };
        row(&format!("  {}", theirs.name), &[pair], &format!("SIMD{}{own}", theirs.simd));
    }
}

fn spread(name: &str, kernels: &[&Pair], figure: fn(&Native) -> u64) {
    let ratio = |(theirs, ours): &Pair| figure(&ours.native) as f64 / figure(&theirs.native) as f64;
    let mut ratios: Vec<_> = kernels.iter().map(|pair| (ratio(pair), &pair.0.name)).collect();
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mean = geometric_mean(ratios.iter().map(|it| it.0));
    let (best, median, (worst, culprit)) = (ratios[0].0, ratios[ratios.len() / 2].0, ratios[ratios.len() - 1]);
    println!(
        "{name} for each kernel: geometric mean {mean:.3}, median {median:.3}, from {best:.2} to {worst:.2} ({culprit:.60})"
    );
}

pub fn summary(platform: &str, outcomes: &[Outcome]) {
    let kernels: Vec<_> = outcomes.iter().flat_map(|outcome| &outcome.kernels).collect();
    if kernels.is_empty() {
        return;
    }
    println!();
    row(&format!("{platform}: {} kernels of {} programs", kernels.len(), outcomes.len()), &kernels, "");
    let ratio = |(theirs, ours): &&Pair| ours.native.instructions as f64 / theirs.native.instructions as f64;
    spread("instructions", &kernels, |it| it.instructions);
    spread("Intel's estimate of the cycles", &kernels, |it| it.cycles);
    let count =
        |holds: fn(&Kernel, &Kernel) -> bool| kernels.iter().filter(|(theirs, ours)| holds(theirs, ours)).count();
    let spilling = [count(|_, ours| ours.native.spill_bytes > 0), count(|theirs, _| theirs.native.spill_bytes > 0)];
    println!("kernels that spill: xegen {}, IGC {}", spilling[0], spilling[1]);
    let (wider, narrower) =
        (count(|theirs, ours| ours.simd > theirs.simd), count(|theirs, ours| ours.simd < theirs.simd));
    println!("left to itself, xegen is wider than IGC on {wider} kernels and narrower on {narrower}");

    println!("\nthe kernels on which xegen does worst");
    let mut worst = kernels;
    worst.sort_by(|a, b| ratio(b).total_cmp(&ratio(a)));
    worst.iter().take(WORST_SHOWN).for_each(|&pair| row(&format!("  {}", pair.0.name), &[pair], ""));
}
