//! Times `xegen run` against Oclgrind on the same kernels, as whole processes, and checks that their results agree.
//! Also times the simulator on machine code against the one on vISA.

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
const PLATFORMS: [&str; 7] = ["tgllp", "dg2", "mtl", "pvc", "lnl", "bmg", "ptl"];
const REPEATS: usize = 3;

fn best_seconds(command: &mut Command) -> Result<f64> {
    (0..REPEATS).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        output(command)?;
        Ok(best.min(start.elapsed().as_secs_f64()))
    })
}

fn oclgrind(kernel: &str, dump: &str) -> Result<Command> {
    let (bytes, last) = (4 * WORDS, WORDS - 1);
    let arguments = format!("<size={bytes} range=0:1:{last}>\n<size={bytes} fill=0 {dump}>");
    fs::write("run.sim", format!("kernels.cl\n{kernel}\n{SIDE} {SIDE} 1\n16 16 1\n{arguments}\n"))?;
    let mut command = Command::new("oclgrind-kernel");
    command.arg("run.sim");
    Ok(command)
}

fn xegen(kernel: &str, platform: &str, side: u32) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xegen"));
    command.args(["run", "kernels.cl", "-p", platform, "--kernel", kernel, "--global", &format!("{side},{side}")]);
    command.args(["--local", "16,16", "--arg", "in=in.npy", "--arg", &format!("out=zeros:uint:{WORDS}")]);
    command.args(["--save", "out=out.npy"]);
    command
}

/// The seconds of the whole process, and those that a launch of one work-group does not take too.
fn timed(kernel: &str, platform: &str, options: &[&str], expected: &[u32]) -> Result<(f64, f64)> {
    let start_up = best_seconds(xegen(kernel, platform, 16).args(options))?;
    let whole = best_seconds(xegen(kernel, platform, SIDE).args(options))?;
    if npyz::NpyFile::new(File::open("out.npy")?)?.into_vec::<u32>()? != expected {
        return Err(format!("{kernel} on {platform} {options:?} differs from Oclgrind").into());
    }
    Ok((whole, whole - start_up))
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    std::env::set_current_dir(&folder)?;
    fs::write("kernels.cl", SOURCE)?;
    npyz::to_file_1d("in.npy", 0..WORDS)?;
    println!("| Kernel | Platform | Oclgrind (s) | xegen (s) | Ratio | vISA (s) | Machine code (s) | Ratio |");
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    for kernel in SOURCE.split("kernel void ").skip(1).filter_map(|rest| rest.split('(').next()) {
        let dump = output(&mut oclgrind(kernel, "dump")?)?;
        let expected: Vec<u32> = dump.lines().filter_map(|line| line.split_once(" = ")?.1.parse().ok()).collect();
        let theirs = best_seconds(&mut oclgrind(kernel, "")?)?;
        for platform in PLATFORMS {
            let (ours, visa) = timed(kernel, platform, &[], &expected)?;
            let (_, native) = timed(kernel, platform, &["--native"], &expected)?;
            print!("| `{kernel}` | {platform} | {theirs:.2} | {ours:.2} | {:.1} ", theirs / ours);
            println!("| {visa:.3} | {native:.3} | {:.1} |", native / visa);
        }
    }
    Ok(())
}
