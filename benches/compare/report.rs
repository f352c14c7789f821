//! Prints the comparison. A ratio is xegen's figure over IGC's, so less than 1 is better.

use crate::measure::{Cost, Kernel, Native};

/// IGC's kernel, and ours.
type Pair = (Kernel, Kernel);

pub struct Outcome {
    pub program: String,
    pub kernels: Vec<Pair>,
    /// IGC to a binary, xegen to a binary, and xegen to vISA.
    pub costs: Option<[Cost; 3]>,
}

const FIGURES: [fn(&Native) -> u64; 3] = [|n| n.instructions, |n| n.sends, |n| n.spill_bytes];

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
    let time = outcome.costs.map(|[theirs, ours, _]| format!("{:.2}/{:.2} s", ours.seconds, theirs.seconds));
    row(&outcome.program, &outcome.kernels.iter().collect::<Vec<_>>(), &time.unwrap_or_default());
    for pair @ (theirs, ours) in outcome.kernels.iter().filter(|_| with_kernels) {
        let own = if ours.simd == theirs.simd { String::new() } else { format!(" (xegen would choose {})", ours.simd) };
        row(&format!("  {}", theirs.name), &[pair], &format!("SIMD{}{own}", theirs.simd));
    }
}

pub fn summary(platform: &str, outcomes: &[Outcome]) {
    let kernels: Vec<_> = outcomes.iter().flat_map(|outcome| &outcome.kernels).collect();
    if kernels.is_empty() {
        return;
    }
    println!();
    row(&format!("{platform}: {} kernels of {} programs", kernels.len(), outcomes.len()), &kernels, "");
    let ratio = |(theirs, ours): &&Pair| ours.native.instructions as f64 / theirs.native.instructions as f64;
    let mut ratios: Vec<_> = kernels.iter().map(ratio).collect();
    ratios.sort_by(f64::total_cmp);
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let (best, median, worst) = (ratios[0], ratios[ratios.len() / 2], ratios[ratios.len() - 1]);
    println!(
        "instructions for each kernel: geometric mean {mean:.3}, median {median:.3}, from {best:.2} to {worst:.2}"
    );
    let count =
        |holds: fn(&Kernel, &Kernel) -> bool| kernels.iter().filter(|(theirs, ours)| holds(theirs, ours)).count();
    let spilling = [count(|_, ours| ours.native.spill_bytes > 0), count(|theirs, _| theirs.native.spill_bytes > 0)];
    println!("kernels that spill: xegen {}, IGC {}", spilling[0], spilling[1]);
    let (wider, narrower) =
        (count(|theirs, ours| ours.simd > theirs.simd), count(|theirs, ours| ours.simd < theirs.simd));
    println!("left to itself, xegen is wider than IGC on {wider} kernels and narrower on {narrower}");

    let costs: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.costs).collect();
    let total = |side: usize| {
        let sum = |figure: fn(&Cost) -> f64| costs.iter().map(|costs| figure(&costs[side])).sum::<f64>();
        let peak = costs.iter().map(|costs| costs[side].peak_bytes).max().unwrap_or(0);
        [sum(|cost| cost.seconds), sum(|cost| cost.cpu_seconds), peak as f64 / f64::from(1 << 20)]
    };
    if !costs.is_empty() {
        println!("\n{:18} {:>16} {:>16} {:>16}", "", "wall seconds", "CPU seconds", "peak MiB");
        for (side, name) in ["IGC to a binary", "xegen to a binary", "xegen to vISA"].into_iter().enumerate() {
            let cells =
                total(side).into_iter().zip(total(0)).map(|(own, igc)| format!(" {own:>9.1} ({:.2})", own / igc));
            println!("{name:18}{}", cells.collect::<String>());
        }
    }
}
