//! Compiles a program with xegen or with IGC, and runs its kernels.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::meaning::MathError;
use crate::sim::{self, Argument, Launch, Range};
use crate::tables::Platform;
use crate::zeinfo::{ProgramData, ZeInfo};
use crate::{Error, ErrorKind, Input, Options, Program, visa};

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
    pub step_limit: u64,
    pub math_error: MathError,
}

impl Target<'_> {
    pub fn launch(self, range: Range) -> Launch<'static> {
        Launch { step_limit: self.step_limit, math_error: self.math_error, ..Launch::over(range) }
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

/// A program's kernels, and its variables as the launches so far have left them.
pub struct Module {
    pub info: ZeInfo,
    pub warnings: Vec<Error>,
    /// The files that the compiler read.
    pub dependencies: Vec<String>,
    platform: Platform,
    pub(super) data: ProgramData,
    /// The vISA of each kernel, by name.
    pub texts: BTreeMap<String, String>,
    decoded: BTreeMap<String, sim::Kernel>,
    gpu: Option<super::gpu::Loaded>,
}

impl Module {
    pub(super) fn new(platform: Platform, info: ZeInfo, data: ProgramData, texts: BTreeMap<String, String>) -> Self {
        let (warnings, dependencies) = Default::default();
        Self { info, warnings, dependencies, platform, data, texts, decoded: BTreeMap::new(), gpu: None }
    }

    pub fn of(program: Program) -> Self {
        let (platform, warnings, dependencies) =
            (program.platform, program.warnings().to_vec(), program.dependencies().to_vec());
        let texts = program.kernels.into_iter().map(|kernel| (kernel.name, kernel.visa)).collect();
        Self { warnings, dependencies, ..Self::new(platform, program.info, program.data, texts) }
    }

    pub(crate) fn build(source: &Source, options: &[String], target: Target) -> Result<Self, BuildError> {
        match target.compiler {
            Compiler::Igc => super::igc::build(source, options, target),
            _ => Self::compile(source, options, target).map_err(|error| match error.kind {
                ErrorKind::Input | ErrorKind::Usage => BuildError::Rejected(error.to_string()),
                _ => BuildError::Other(error.to_string()),
            }),
        }
    }

    fn compile(source: &Source, words: &[String], target: Target) -> Result<Self, Error> {
        let mut options = target.options.clone();
        options.add_build_options(words)?;
        // The lines of the source go in the vISA, so that a fault can name them.
        options.add_build_options((!target.on_gpu).then_some("-g"))?;
        let input = match source {
            _ if target.compiler != Compiler::Xegen => super::detour::translate(source, words, target)
                .map_err(|error| Error::new(ErrorKind::Input, error.to_string()))?,
            Source::File(path) => Input::file(path),
            Source::Text { path, line, text } => Input::memory(
                path.with_extension("cl"),
                format!("#line {line} {:?}\n{text}", path.display().to_string()),
            ),
        };
        let mut program = crate::compile(&input, &options)?;
        let load = |binary: Vec<u8>| {
            super::gpu::Loaded::new(&binary, target.platform).map_err(|why| Error::new(ErrorKind::Tool, why))
        };
        let gpu = (target.on_gpu && !program.kernels.is_empty()).then(|| load(program.zebin()?)).transpose()?;
        Ok(Self { gpu, ..Self::of(program) })
    }

    /// The kernel of this name, or else the only one.
    pub fn choose_kernel(&self, name: Option<&str>) -> Result<String, String> {
        let names: Vec<_> = self.texts.keys().map(String::as_str).collect();
        match (name, &names[..]) {
            (Some(name), _) | (None, &[name]) => self.check_kernel(name).map(|()| name.to_owned()),
            (None, []) => Err("the program has no kernel".into()),
            (None, _) => Err(format!("choose a kernel with --kernel; the program has: {}", names.join(", "))),
        }
    }

    pub fn check_kernel(&self, name: &str) -> Result<(), String> {
        if self.texts.contains_key(name) {
            return Ok(());
        }
        let names: Vec<_> = self.texts.keys().map(String::as_str).collect();
        Err(format!("the program has no kernel `{name}`; it has: {}", names.join(", ")))
    }

    /// A fault's message ends with the instruction that caused it.
    pub fn run(&mut self, name: &str, launch: &Launch, arguments: &mut [Argument]) -> Result<sim::Outcome, String> {
        self.check_kernel(name)?;
        if let Some((gpu, kernel)) = self.gpu.as_ref().zip(self.info.kernel(name)) {
            // The driver prints for itself.
            return gpu.run(kernel, launch.range, arguments).map(|()| sim::Outcome::default());
        }
        self.decode(name)?;
        self.decoded[name].run(launch, arguments, &mut self.data).map_err(|error| match error {
            sim::Error::Launch(message) => message,
            sim::Error::Fault(fault) => quote(&self.texts[name], fault.to_string(), fault.visa_line),
        })
    }

    /// As `run`, but the program's variables stay as they were.
    pub fn rehearse(
        &mut self,
        name: &str,
        launch: &Launch,
        arguments: &mut [Argument],
    ) -> Result<sim::Outcome, String> {
        let data = self.data.clone();
        let outcome = self.run(name, launch, arguments);
        self.data = data;
        outcome
    }

    /// Whether the simulator orders a launch's work-items differently for the driver's two interfaces.
    pub fn drivers_differ(&mut self, name: &str, range: sim::Range) -> bool {
        self.gpu.is_none() && self.decode(name).is_ok_and(|kernel| kernel.drivers_differ(range))
    }

    /// What the simulator would give the first work-group of a launch.
    pub fn set_up(&mut self, name: &str, launch: &Launch, arguments: &[Argument]) -> Result<sim::Setup, String> {
        let mut data = self.data.clone();
        self.decode(name)?.set_up(launch, arguments, &mut data)
    }

    pub(super) fn decode(&mut self, name: &str) -> Result<&sim::Kernel, String> {
        self.check_kernel(name)?;
        if !self.decoded.contains_key(name) {
            let text = &self.texts[name];
            let program = visa::Program::parse(text, self.platform)
                .map_err(|error| quote(text, format!("the vISA cannot be read: {}", error.message), error.line))?;
            self.decoded.insert(name.to_owned(), sim::Kernel::decode(&program, &self.info, &self.data)?);
        }
        Ok(&self.decoded[name])
    }
}

/// Adds a line of vISA to a message.
fn quote(text: &str, message: String, line: u32) -> String {
    match text.lines().nth((line as usize).wrapping_sub(1)) {
        Some(instruction) => {
            format!("{message}\n{line} | {}", instruction.split("//").next().unwrap_or_default().trim())
        }
        None => message,
    }
}

impl BuildError {
    pub fn message(self) -> String {
        let (Self::Rejected(message) | Self::Other(message)) = self;
        message
    }
}
