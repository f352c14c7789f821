//! `xegen doctor`: finds the outside programs, and says how to get those that are missing.

use std::process::{Command, Stdio};

use super::{Failure, output};
use crate::finalize::intel::{Job, ocloc, ocloc_path};
use crate::llvm::CLANG;

const FETCH_SCRIPT: &str = include_str!("../../tools/current-igc");
/// The smallest kernel, which only a finalizer that is recent enough for every platform takes.
const PROBE: &str =
    ".version 4.2\n.kernel \"probe\"\n.kernel_attr Target=\"3d\"\n.function \"entry\"\nentry:\nret (M1, 1)\n";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// First unpack Intel's compiler from Debian unstable into the user's cache folder.
    #[arg(long)]
    fetch: bool,
}

pub(super) fn run(arguments: Arguments) -> Result<(), Failure> {
    if arguments.fetch {
        fetch()?;
    }
    let package = |name: &str, purpose| {
        (name.to_owned(), purpose, version(Command::new(name)), format!("apt-get install {name}"))
    };
    let finalizer = version(ocloc()).and_then(|version| {
        let newest = crate::Platform::all().last().ok_or("no platform is defined")?;
        let probe = crate::finalize::intel::finalize(&[Job::of_text(PROBE.into(), newest)], newest);
        probe.map(|_| version.clone()).map_err(|_| format!("{version} makes no code for {newest}"))
    });
    let needy = crate::Platform::all().filter(|&it| crate::Options::new(it).finalizer == crate::Finalizer::Intel);
    let needy: Vec<_> = needy.map(crate::Platform::name).collect();
    let purpose = format!("--finalizer intel, the default on {}", needy.join(", "));
    let programs = [
        package(CLANG, "a check of bitcode input"),
        (ocloc_path().display().to_string(), &*purpose, finalizer, "xegen doctor --fetch".to_owned()),
    ];
    let mut outcome = Ok(());
    for (name, purpose, version, remedy) in programs {
        output::print(match version {
            Ok(version) => format!("found    {name}, for {purpose}: {version}\n"),
            Err(problem) => {
                outcome = Err(Failure::Reported);
                format!("missing  {name}, for {purpose}: {problem}\n         get it with: {remedy}\n")
            }
        })?;
    }
    outcome
}

/// The first line with a number that the program prints about itself.
fn version(mut program: Command) -> Result<String, String> {
    let output = program.arg("--version").stdin(Stdio::null()).output().map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&output.stdout);
    let line =
        text.lines().find(|line| line.contains(|c: char| c.is_ascii_digit())).filter(|_| output.status.success());
    line.map(|line| line.trim().to_owned()).ok_or_else(|| format!("it does not tell its version ({})", output.status))
}

fn fetch() -> Result<(), Failure> {
    match Command::new("bash").args(["-c", FETCH_SCRIPT]).stdout(Stdio::null()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Failure::Message(format!("cannot fetch Intel's compiler with apt-get ({status})"))),
        Err(error) => Err(Failure::Message(format!("cannot run bash: {error}"))),
    }
}
