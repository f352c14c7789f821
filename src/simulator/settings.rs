//! How programs are built and run, as `xegen exec` tells the OpenCL library.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::options::{Finalizer, Options};
use crate::tables::Platform;

/// Applications run one work-item over millions of elements.
const STEP_LIMIT: u64 = 4_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Compiler {
    /// This compiler.
    #[default]
    Xegen,
    /// Intel's, through `ocloc`.
    Igc,
}

/// What the OpenCL library is loaded as. A process may have it as both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Platform,
    Layer,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The GPU to simulate. With --gpu, the one to compile for, in place of the one that the driver names.
    #[arg(short, long, required_unless_present = "gpu")]
    pub platform: Option<String>,
    /// Compile with xegen, and hand the binaries to the system's driver.
    #[arg(long, conflicts_with_all = ["native", "compiler", "no_checks", "keep_going", "max_steps", "counts"])]
    pub gpu: bool,
    /// Simulate machine code in place of vISA.
    #[arg(long)]
    pub native: bool,
    /// Whose code to run.
    #[arg(long, value_enum, default_value_t)]
    pub compiler: Compiler,
    /// Run the code that a GPU would get, without checks of variables, and do not look for races on global memory.
    #[arg(long)]
    pub no_checks: bool,
    /// Print a fault that hardware passes over, and go on as it would.
    #[arg(long)]
    pub keep_going: bool,
    /// The instructions that a work-group may execute before it is stopped. By default, 4,000,000,000.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_steps: Option<u64>,
    /// The SIMD width: 8, 16 or 32. By default each kernel gets the widest that fits.
    #[arg(long, value_name = "N")]
    pub simd: Option<u32>,
    /// What turns vISA into machine code. By default the one that the platform's definition names.
    #[arg(long, value_enum)]
    pub finalizer: Option<Finalizer>,
    /// Write the instructions and messages that each launch executes to this file, as lines of JSON. Machine code
    /// also has its estimated cycles.
    #[arg(long, value_name = "FILE")]
    pub counts: Option<PathBuf>,
    /// Write each program's source and build options to this folder, under the name that messages give it.
    #[arg(long, value_name = "DIR")]
    pub save_programs: Option<PathBuf>,
}

impl Role {
    /// The variable of the environment that has its settings, as JSON.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Platform => "XEGEN_OPENCL_PLATFORM",
            Self::Layer => "XEGEN_OPENCL_LAYER",
        }
    }
}

impl Settings {
    /// Nothing if the variable is not set.
    ///
    /// # Errors
    /// If it does not hold settings.
    pub fn from_environment(role: Role) -> Result<Option<Self>, String> {
        let parse = |text: std::ffi::OsString| serde_json::from_slice::<Self>(text.as_encoded_bytes());
        let settings = std::env::var_os(role.variable()).map(parse).transpose();
        let settings = settings.map_err(|error| format!("{}: {error}", role.variable()))?;
        Ok(settings.map(|it| Self { gpu: role == Role::Layer, ..it }))
    }

    /// Those to which a program's build options are added.
    pub fn options(&self, platform: Platform) -> Options {
        let mut options = Options::new(platform);
        let usual = if self.compiler == Compiler::Igc { Finalizer::Intel } else { options.finalizer };
        (options.simd, options.finalizer) = (self.simd, self.finalizer.unwrap_or(usual));
        options.adds_checks = !self.no_checks && !self.gpu;
        options
    }

    pub(super) fn step_limit(&self) -> u64 {
        self.max_steps.unwrap_or(STEP_LIMIT)
    }
}
