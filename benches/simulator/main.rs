//! Times `xegen run` against Oclgrind on the same kernels, as whole processes, and checks that their results agree.
//! Then times the simulator on machine code against itself on vISA. Arguments name the kernels, if not all.

#[expect(dead_code, reason = "it needs no corpus")]
#[path = "../shared/mod.rs"]
mod shared;

use std::fs::{self, File};
use std::process::Command;
use std::time::Instant;

use shared::{Result, output};

const SOURCE: &str = include_str!("kernels.cl");
const SIDE: u32 = 256;
const WORDS: u32 = SIDE * SIDE;
const PLATFORMS: [&str; 2] = ["bmg", "tgllp"];
const WITH_MACHINE_CODE: [&str; 7] = ["tgllp", "dg2", "mtl", "pvc", "lnl", "bmg", "ptl"];
/// A launch grows until it takes this long on vISA, so that the noise of compiling it is small.
const LEAST_SECONDS: f64 = 0.4;
const REPEATS: usize = 3;

fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    output(command)?;
    Ok(start.elapsed().as_secs_f64())
}

fn best_seconds(command: &mut Command) -> Result<f64> {
    (0..REPEATS).try_fold(f64::INFINITY, |best, _| Ok(best.min(seconds(command)?)))
}

fn oclgrind(kernel: &str, dump: &str) -> Result<Command> {
    let (bytes, last) = (4 * WORDS, WORDS - 1);
    let arguments = format!("<size={bytes} range=0:1:{last}>\n<size={bytes} fill=0 {dump}>");
    fs::write("run.sim", format!("kernels.cl\n{kernel}\n{SIDE} {SIDE} 1\n16 16 1\n{arguments}\n"))?;
    let mut command = Command::new("oclgrind-kernel");
    command.arg("run.sim");
    Ok(command)
}

/// It reads the first `side * side` words of `in.npy`.
fn xegen(kernel: &str, platform: &str, side: u32) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xegen"));
    command.args(["run", "kernels.cl", "-p", platform, "--kernel", kernel, "--global", &format!("{side},{side}")]);
    let out = format!("out=zeros:uint:{}", WORDS.max(side * side));
    command.arg("--no-checks");
    command.args(["--local", "16,16", "--arg", "in=in.npy", "--arg", &out, "--save", "out=out.npy"]);
    command
}

fn saved() -> Result<Vec<u32>> {
    Ok(npyz::NpyFile::new(File::open("out.npy")?)?.into_vec()?)
}

fn kernels() -> impl Iterator<Item = &'static str> {
    let named: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let all = SOURCE.split("kernel void ").skip(1).filter_map(|rest| rest.split('(').next());
    all.filter(move |name| named.is_empty() || named.iter().any(|it| it == name))
}

/// The seconds that a launch takes beyond one of a single work-group, on vISA and as machine code. The two take turns,
/// because a shared machine's speed drifts.
fn simulated(kernel: &str, platform: &str, side: u32) -> Result<[f64; 2]> {
    let (mut best, mut results) = ([[f64::INFINITY; 2]; 2], [Vec::new(), Vec::new()]);
    npyz::to_file_1d("in.npy", 0..side * side)?;
    for (level, options) in [&[][..], &["--native"]].into_iter().enumerate().cycle().take(2 * REPEATS) {
        for (best, side) in best[level].iter_mut().zip([16, side]) {
            *best = best.min(seconds(xegen(kernel, platform, side).args(options))?);
        }
        results[level] = saved()?;
    }
    if results[0] != results[1] {
        return Err(format!("the machine code of {kernel} on {platform} differs from its vISA").into());
    }
    Ok(best.map(|[start_up, whole]| whole - start_up))
}

fn machine_code_against_visa() -> Result<()> {
    println!("\n| Kernel | Side | {} |\n|---|{}", WITH_MACHINE_CODE.join(" | "), "--:|".repeat(8));
    for kernel in kernels() {
        let mut side = SIDE;
        while simulated(kernel, PLATFORMS[0], side)?[0] < LEAST_SECONDS {
            side *= 2;
        }
        print!("| `{kernel}` | {side} |");
        for platform in WITH_MACHINE_CODE {
            let [visa, native] = simulated(kernel, platform, side)?;
            print!(" {:.1} |", native / visa);
        }
        println!();
    }
    Ok(())
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    std::env::set_current_dir(&folder)?;
    fs::write("kernels.cl", SOURCE)?;
    npyz::to_file_1d("in.npy", 0..WORDS)?;
    println!("| Kernel | Platform | Oclgrind (s) | xegen (s) | Ratio |\n|---|---|--:|--:|--:|");
    for kernel in kernels() {
        let dump = output(&mut oclgrind(kernel, "dump")?)?;
        let expected: Vec<u32> = dump.lines().filter_map(|line| line.split_once(" = ")?.1.parse().ok()).collect();
        let theirs = best_seconds(&mut oclgrind(kernel, "")?)?;
        for platform in PLATFORMS {
            let ours = best_seconds(&mut xegen(kernel, platform, SIDE))?;
            if saved()? != expected {
                return Err(format!("{kernel} on {platform} differs from Oclgrind").into());
            }
            println!("| `{kernel}` | {platform} | {theirs:.2} | {ours:.2} | {:.1} |", theirs / ours);
        }
    }
    machine_code_against_visa()
}
