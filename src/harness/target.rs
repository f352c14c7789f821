//! What is built, by which compiler, and where it runs.

use std::path::PathBuf;

use crate::Options;
use crate::meaning::MathError;
use crate::sim::{GlobalRaces, Launch, Range};
use crate::tables::Platform;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Compiler {
    /// This compiler.
    Xegen,
    /// Intel's, through `ocloc`.
    Igc,
    /// This one, on the IR that Intel's gives its emitter.
    IgcIr,
    /// This one, on the SPIR-V that `ocloc` writes.
    IgcSpirv,
    /// This one, on the SPIR-V that clang writes.
    ClangSpirv,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Target<'a> {
    pub platform: Platform,
    pub simd: Option<u32>,
    /// For xegen. The build options are added to these.
    pub options: &'a Options,
    pub compiler: Compiler,
    /// Kernels run on a real GPU, not on the simulator.
    pub on_gpu: bool,
    /// The simulator runs the binary, not the vISA.
    pub is_native: bool,
    /// Each launch first runs code with checks.
    pub checks: bool,
    /// What each launch spends is wanted.
    pub counts: bool,
    pub step_limit: u64,
    pub math_error: MathError,
}

impl Target<'_> {
    pub fn launch(self, range: Range) -> Launch<'static> {
        let Self { step_limit, math_error, checks, counts, .. } = self;
        let global_races = if checks { GlobalRaces::Faults } else { GlobalRaces::Ignored };
        Launch { step_limit, math_error, global_races, profiles: counts, ..Launch::over(range) }
    }
}

pub(crate) enum Source {
    /// Its extension says what it holds.
    File(PathBuf),
    /// OpenCL C that starts at a line of some other kind of file.
    Text { path: PathBuf, line: usize, text: String },
}

pub(crate) enum BuildError {
    /// The compiler found the program at fault.
    Rejected(String),
    Other(String),
}

impl BuildError {
    pub fn message(self) -> String {
        let (Self::Rejected(message) | Self::Other(message)) = self;
        message
    }
}
