//! What `xegen test` and `xegen run` share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::Failure;
use crate::harness::{Compiler, Counts, Target};
use crate::meaning::MathError;
use crate::sim::DEFAULT_STEP_LIMIT;
use crate::zebin::Zebin;
use crate::{Finalizer, Options};

#[derive(clap::Args)]
pub(super) struct Simulation {
    #[command(flatten)]
    pub compilation: super::target::Target,
    /// Whose vISA to run.
    #[arg(long, value_enum, default_value = "xegen")]
    compiler: Compiler,
    /// Run the binary on a real GPU, through OpenCL, in place of the simulator.
    #[arg(long, conflicts_with_all = ["compiler", "max_steps", "math_error"])]
    gpu: bool,
    /// Make a binary, and simulate its machine code in place of the vISA.
    #[arg(long, conflicts_with = "gpu")]
    native: bool,
    /// Do not look for overruns of variables, for variables that were not set, or for races on global memory.
    #[arg(long)]
    no_checks: bool,
    /// The instructions that a work-group may execute before it is stopped.
    #[arg(long, value_name = "N", default_value_t = DEFAULT_STEP_LIMIT, value_parser = clap::value_parser!(u64).range(1..))]
    max_steps: u64,
    /// How far the results of the math unit lie from the exact ones.
    #[arg(long, value_enum, default_value_t)]
    math_error: MathError,
    /// Write what each launch executes and moves to this file, as lines of JSON: in all, and by line and kind.
    /// Machine code also has its estimated cycles.
    #[arg(long, value_name = "FILE")]
    counts: Option<PathBuf>,
}

impl Simulation {
    pub(super) fn has_counts(&self) -> bool {
        self.counts.is_some()
    }

    pub(super) fn add_counts(&self, counts: Counts, files: &mut super::output::Files) {
        if let Some(path) = &self.counts {
            files.add(path, counts.into_text());
        }
    }

    /// The bytes of an input that is a zebin. Its platform is then the default.
    pub(super) fn take_binary(&mut self, input: &Path) -> Result<Option<Vec<u8>>, Failure> {
        // Any other input is read once only, by the compiler, since it may be a pipe.
        let bytes = input.is_file().then(|| crate::source::read_bytes(input)).transpose().map_err(Failure::Message)?;
        let Some(bytes) = bytes.filter(|bytes| Zebin::is_binary(bytes)) else {
            let missing = || Failure::Usage(format!("{} is no zebin, so it needs --platform", input.display()));
            return self.compilation.only_platform()?.map(|_| None).ok_or_else(missing);
        };
        if self.gpu || self.compiler != Compiler::Xegen || self.compilation.changes_code() {
            return Err(Failure::Usage(
                "a zebin is already compiled, and takes no --gpu and no option of a compiler".into(),
            ));
        }
        let given = self.compilation.only_platform()?;
        let platform = Zebin::read(&bytes).and_then(|binary| super::binary::platform(&binary, given));
        self.compilation.choose(platform.map_err(|why| Failure::Message(format!("{}: {why}", input.display())))?);
        Ok(Some(bytes))
    }

    /// The options but for the build options, which come after a test's own.
    pub(super) fn settings(&self) -> Result<Options, Failure> {
        let mut options = self.compilation.options().map(|_| self.compilation.settings())?;
        // Intel's compiler comes with its own finalizer.
        if self.compiler != Compiler::Xegen && !self.compilation.names_finalizer() {
            options.finalizer = Finalizer::Intel;
        }
        Ok(options)
    }

    pub(super) fn target<'a>(&self, options: &'a Options) -> Target<'a> {
        let Self { compiler, gpu, native, max_steps, math_error, .. } = *self;
        let Options { platform, simd, .. } = *options;
        let checks = !self.no_checks && !gpu;
        Target {
            platform,
            simd,
            options,
            compiler,
            checks,
            counts: self.has_counts(),
            on_gpu: gpu,
            is_native: native,
            step_limit: max_steps,
            math_error,
        }
    }
}

/// A bar on standard error, which only a terminal shows, and only once the work has taken a while.
pub(super) struct Progress(pub ProgressBar, std::sync::Once);

impl Progress {
    const DELAY: Duration = Duration::from_millis(500);

    pub(super) fn new(unit: &'static str) -> Self {
        let style =
            ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}, {eta} left").expect("the template is valid");
        Self(ProgressBar::hidden().with_style(style).with_message(unit), std::sync::Once::new())
    }

    pub(super) fn advance(&self, total: u64) {
        self.0.inc(1);
        if !self.1.is_completed() && self.0.elapsed() > Self::DELAY {
            self.1.call_once(|| {
                self.0.set_length(total);
                self.0.set_draw_target(ProgressDrawTarget::stderr());
            });
        }
    }
}
