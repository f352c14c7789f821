//! A program that is loaded on the simulator.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::settings::Settings;
use crate::error::{Error, ErrorKind, Place, Result};
use crate::harness::{self, BuildError, Counts, Module, Source, Target};
use crate::options::Switch;
use crate::sim::{self, Argument, Launch, Range, Storage};
use crate::zebin::Zebin;
use crate::zeinfo::{self, ZeInfo};
use crate::{Input, Options, Platform};

/// Its program-scope variables last from one launch to the next. Launches from several threads take turns.
pub struct Executable {
    /// That of its input, if it has one.
    name: String,
    info: ZeInfo,
    warnings: Vec<Error>,
    variable_bytes: usize,
    platform: Platform,
    settings: Settings,
    module: Mutex<Module>,
}

/// Something that a kernel did wrong, or why the driver would refuse its launch.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Fault {
    /// It names the place and the work-item.
    pub message: String,
    pub place: Option<Place>,
}

/// What a launch leaves beside its memory.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// What `printf` wrote.
    pub printed: Vec<u8>,
    /// With [`Settings::keep_going`], the first fault at each line.
    pub faults: Vec<Fault>,
}

impl Executable {
    fn new(mut module: Module, platform: Platform, settings: &Settings) -> Self {
        let (info, warnings) = (module.info.clone(), std::mem::take(&mut module.warnings));
        let variable_bytes = module.variable_bytes();
        let (name, settings) = (module.dependencies.first().cloned().unwrap_or_default(), settings.clone());
        Self { name, info, warnings, variable_bytes, platform, settings, module: Mutex::new(module) }
    }

    /// `options` start as those of [`Settings::options`].
    ///
    /// # Errors
    /// As [`compile`](crate::compile).
    pub fn compile(input: &Input, options: &Options, settings: &Settings) -> Result<Self> {
        let mut options = options.clone();
        options.turn_on_if(Switch::DebugLines, !settings.native);
        let mut program = crate::compile(input, &options)?;
        if settings.counts.is_some() {
            program.learn_spills();
        }
        let module = if settings.native { Module::of_finalized(program)? } else { Module::of(program) };
        Ok(Self::new(module, options.platform, settings))
    }

    /// Has Intel's compiler build OpenCL C or SPIR-V, with the options as `clBuildProgram` takes them.
    ///
    /// # Errors
    /// If `ocloc` is missing, or refuses the program.
    pub fn compile_with_igc(code: &[u8], build_options: &str, platform: Platform, settings: &Settings) -> Result<Self> {
        let cannot_write = |error| Error::new(ErrorKind::Io, format!("cannot write a temporary file: {error}"));
        let folder = tempfile::tempdir().map_err(cannot_write)?;
        let source = if code.starts_with(&rspirv::spirv::MAGIC_NUMBER.to_le_bytes()) {
            let path = folder.path().join("program.spv");
            std::fs::write(&path, code).map(|()| Source::File(path)).map_err(cannot_write)?
        } else {
            Source::Text { path: "program.cl".into(), line: 1, text: String::from_utf8_lossy(code).into_owned() }
        };
        let target = Target {
            platform,
            simd: settings.simd,
            options: &settings.options(platform),
            compiler: harness::Compiler::Igc,
            on_gpu: false,
            is_native: settings.native,
            checks: false,
            counts: settings.counts.is_some(),
            step_limit: settings.step_limit(),
            math_error: Default::default(),
        };
        match Module::build(&source, &[build_options.to_owned()], target) {
            Ok(module) => Ok(Self::new(module, platform, settings)),
            Err(BuildError::Rejected(log)) => Err(Error::new(ErrorKind::Input, log)),
            Err(BuildError::Other(why)) => Err(Error::new(ErrorKind::Tool, why)),
        }
    }

    /// Loads a zebin, whose machine code then runs.
    ///
    /// # Errors
    /// If the bytes are no zebin, or one for another platform.
    pub fn load(zebin: &[u8], platform: Platform, settings: &Settings) -> Result<Self> {
        let invalid = |why| Error::new(ErrorKind::Input, why);
        let own = Zebin::read(zebin).map_err(invalid)?.platform();
        if let Some(other) = own.filter(|it| it.owner() != platform.owner()) {
            return Err(invalid(format!("the binary is for {other}, not for {platform}")));
        }
        Ok(Self::new(Module::of_binary(zebin.to_vec(), platform).map_err(invalid)?, platform, settings))
    }

    /// The kernels and their arguments.
    pub fn info(&self) -> &ZeInfo {
        &self.info
    }

    /// Those of [`Self::info`] that can be launched.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        Zebin::kernels(&self.info)
    }

    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// The size of the program-scope variables in global memory.
    pub fn variable_bytes(&self) -> usize {
        self.variable_bytes
    }

    /// The most work-items that the driver allows a group of this kernel.
    pub fn largest_group(&self, kernel: &zeinfo::Kernel) -> u32 {
        self.platform.largest_group(kernel.execution_env.simd_size, kernel.execution_env.grf_count)
    }

    /// The kernel reaches `shared` at the addresses that the host has for it.
    ///
    /// # Errors
    /// The first fault. Memory then holds what was stored until the launch stopped.
    pub fn run(
        &self,
        kernel: &str,
        range: Range,
        arguments: &mut [Argument],
        shared: &[Storage],
    ) -> Result<Outcome, Fault> {
        let (step_limit, keeps_going) = (self.settings.step_limit(), self.settings.keep_going);
        let global_races =
            if self.settings.no_checks { sim::GlobalRaces::Ignored } else { sim::GlobalRaces::ForgivingFences };
        let mut module = self.module.lock().unwrap_or_else(PoisonError::into_inner);
        let result = module.simulate(
            kernel,
            &Launch {
                step_limit,
                keeps_going,
                global_races,
                shared,
                profiles: self.settings.counts.is_some(),
                ..Launch::over(range)
            },
            arguments,
        );
        if let (Some(path), Some(info), Ok(outcome)) = (&self.settings.counts, self.info.kernel(kernel), &result) {
            let counts = Counts::default();
            counts.add(Path::new(&self.name), 0, info, outcome);
            // Several processes may add their lines.
            let file = OpenOptions::new().create(true).append(true).open(path);
            let failure = |error| Fault { message: format!("cannot write {}: {error}", path.display()), place: None };
            file.and_then(|mut file| file.write_all(counts.into_text().as_bytes())).map_err(failure)?;
        }
        let describe = |fault: &sim::Fault| Fault {
            message: module.describe(kernel, fault),
            place: fault.source.clone().map(|(file, line)| Place { file, line, column: 0 }),
        };
        match result {
            Ok(outcome) => {
                Ok(Outcome { faults: outcome.faults.iter().map(describe).collect(), printed: outcome.printed })
            }
            Err(sim::Error::Launch(message)) => Err(Fault { message, place: None }),
            Err(sim::Error::Fault(fault)) => Err(describe(&fault)),
        }
    }
}
