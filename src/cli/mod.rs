//! The `xegen` command line: a file a command, each a thin call into the library.

mod binary;
mod build_options;
mod compile;
mod disassemble;
mod doctor;
mod exec;
mod explain;
mod failure;
mod finalize;
mod intrinsics;
mod ocloc;
mod opt;
mod output;
mod platforms;
mod reference;
mod run;
mod simulate;
mod target;
mod test;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use failure::Failure;

/// A compiler backend for Intel GPUs: OpenCL C, SPIR-V and LLVM IR to vISA.
#[derive(Parser)]
#[command(name = "xegen", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Compile OpenCL C, SPIR-V or LLVM IR.
    Compile(compile::Arguments),
    /// Show why each kernel came out as it did: its width, its registers, and the rule behind each instruction.
    Explain(explain::Arguments),
    /// Take the common command line of Intel's ocloc, and write the binary that it would.
    Ocloc(ocloc::Arguments),
    /// Print completions for a shell.
    Completions { shell: clap_complete::Shell },
    /// Run some of IGC's passes alone and print the LLVM IR.
    Opt(opt::Arguments),
    /// Check vISA text or the machine code of a zebin against the rules of a platform.
    Verify(verify::Arguments),
    /// Print the machine code of a zebin, in the syntax of Intel's assembler.
    Disassemble(disassemble::Arguments),
    /// List the platforms, or show how two differ.
    Platforms(platforms::Arguments),
    /// Turn vISA text into machine code, and print its figures.
    Finalize(finalize::Arguments),
    /// Runs tests in piglit's OpenCL program format on the simulator.
    Test(test::Arguments),
    /// Runs one kernel on the simulator.
    Run(Box<run::Arguments>),
    /// Run an OpenCL program with the simulator as its only device, or with xegen as its driver's compiler.
    Exec(exec::Arguments),
    /// List the GenISA intrinsics, and how each is lowered.
    Intrinsics(intrinsics::Arguments),
    /// Find the outside programs that xegen uses, and say how to get those that are missing.
    Doctor(doctor::Arguments),
    /// Print the reference for platforms, opcodes and messages, as Markdown.
    Reference(reference::Arguments),
}

impl Command {
    fn run(self) -> Result<(), Failure> {
        match self {
            Self::Compile(arguments) => compile::run(arguments),
            Self::Explain(arguments) => explain::run(arguments),
            Self::Ocloc(arguments) => ocloc::run(arguments),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "xegen", &mut script);
                output::print(script)
            }
            Self::Opt(arguments) => opt::run(arguments),
            Self::Verify(arguments) => verify::run(arguments),
            Self::Disassemble(arguments) => disassemble::run(arguments),
            Self::Platforms(arguments) => platforms::run(arguments),
            Self::Reference(arguments) => reference::run(arguments),
            Self::Doctor(arguments) => doctor::run(arguments),
            Self::Intrinsics(arguments) => intrinsics::run(arguments),
            Self::Finalize(arguments) => finalize::run(arguments),
            Self::Test(arguments) => test::run(arguments),
            Self::Run(arguments) => run::run(*arguments),
            Self::Exec(arguments) => exec::run(arguments),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match Cli::try_parse_from(build_options::respell(std::env::args_os())) {
        Ok(cli) => cli.command.run().map_or_else(Failure::report, |()| ExitCode::SUCCESS),
        Err(usage) => usage.exit(),
    }
}
