//! A compiled program, and the launches of its kernels.

use std::collections::BTreeMap;

use crate::clues::Clues;
use crate::native::Code;
use crate::sim::{self, Argument, GlobalRaces, Launch};
use crate::tables::Platform;
use crate::zebin::Zebin;
use crate::zeinfo::{ProgramData, ZeInfo};
use crate::{Error, ErrorKind, Program, visa};

/// A program's kernels, and its variables as the launches so far have left them.
pub struct Module {
    pub info: ZeInfo,
    pub warnings: Vec<Error>,
    /// The files that the compiler read.
    pub dependencies: Vec<String>,
    /// Launches record every message of the vISA, and execute only those that move plain bytes.
    pub traces: bool,
    platform: Platform,
    pub(super) data: ProgramData,
    /// The vISA of each kernel, by name.
    pub texts: BTreeMap<String, String>,
    /// With this, the kernels run from its machine code, and have no vISA.
    binary: Option<Vec<u8>>,
    decoded: BTreeMap<String, (sim::Kernel, Vec<Code>)>,
    clues: BTreeMap<String, Clues>,
    /// The same program with checks, which each launch tries first.
    pub(super) checked: Option<Box<Self>>,
    pub(super) gpu: Option<super::gpu::Loaded>,
}

impl Module {
    pub(super) fn new(platform: Platform, info: ZeInfo, data: ProgramData, texts: BTreeMap<String, String>) -> Self {
        let (warnings, dependencies, binary, decoded, clues, checked, gpu, traces) = Default::default();
        Self { info, warnings, dependencies, traces, platform, data, texts, binary, decoded, clues, checked, gpu }
    }

    pub fn of(program: Program) -> Self {
        let (platform, warnings, dependencies) =
            (program.platform, program.warnings().to_vec(), program.dependencies().to_vec());
        let clues = program.clues();
        let texts = program.kernels.iter().map(|kernel| (kernel.name.clone(), kernel.visa().to_owned())).collect();
        Self { warnings, dependencies, clues, ..Self::new(platform, program.info, program.data, texts) }
    }

    /// Its machine code, unless it has no kernel.
    pub(crate) fn of_finalized(mut program: Program) -> Result<Self, Error> {
        if program.kernels.is_empty() {
            return Ok(Self::of(program));
        }
        let loaded = Self::of_binary(program.zebin()?, program.platform);
        let Self { warnings, dependencies, clues, .. } = Self::of(program);
        Ok(Self { warnings, dependencies, clues, ..loaded.map_err(|why| Error::new(ErrorKind::Internal, why))? })
    }

    /// The bytes of its program-scope variables.
    pub(crate) fn variable_bytes(&self) -> usize {
        self.data.globals.len()
    }

    /// # Errors
    /// If the bytes are no zebin.
    pub fn of_binary(bytes: Vec<u8>, platform: Platform) -> Result<Self, String> {
        let binary = Zebin::read(&bytes)?;
        let (info, data) = (binary.info()?, binary.data()?);
        let texts = Zebin::kernels(&info).map(|name| (name.to_owned(), String::new())).collect();
        Ok(Self { binary: Some(bytes), ..Self::new(platform, info, data, texts) })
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
        // Messages to other units would be recorded twice.
        if let Some(checked) = self.checked.as_mut().filter(|_| launch.units.is_none())
            && let Err(sim::Error::Fault(fault)) = checked.simulate(
                name,
                &Launch { progress: &|_| {}, global_races: GlobalRaces::Ignored, profiles: false, ..*launch },
                &mut arguments.to_vec(),
            )
            && fault.is_checked
        {
            return Err(fault.to_string());
        }
        self.simulate(name, launch, arguments).map_err(|error| match error {
            sim::Error::Launch(message) => message,
            sim::Error::Fault(fault) => self.describe(name, &fault),
        })
    }

    pub(crate) fn simulate(
        &mut self,
        name: &str,
        launch: &Launch,
        arguments: &mut [Argument],
    ) -> Result<sim::Outcome, sim::Error> {
        self.decode(name).map_err(sim::Error::Launch)?;
        self.decoded[name].0.run(launch, arguments, &mut self.data)
    }

    /// A fault of a kernel that has run, and then its instruction, unless that is a check.
    pub(crate) fn describe(&self, name: &str, fault: &sim::Fault) -> String {
        let code = &self.decoded[name].1;
        if fault.is_checked {
            return fault.to_string();
        } else if code.is_empty() {
            return quote(&self.texts[name], fault.to_string(), fault.position);
        }
        // One more step follows the instructions of each section.
        let mut steps =
            code.iter().flat_map(|code| (0..code.instructions.len()).map(move |at| Some((code, at))).chain([None]));
        let text =
            steps.nth(fault.step).flatten().map(|(code, at)| format!("\n{} | {}", fault.position, code.text_of(at)));
        format!("{fault}{}", text.unwrap_or_default())
    }

    /// As `run`, but the program's variables stay as they were.
    pub fn rehearse(
        &mut self,
        name: &str,
        launch: &Launch,
        arguments: &mut [Argument],
    ) -> Result<sim::Outcome, String> {
        let (data, checked) = (self.data.clone(), self.checked.take());
        let outcome = self.run(name, launch, arguments);
        (self.data, self.checked) = (data, checked);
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

    /// The first instruction of a kernel that the simulator cannot run, if it has one.
    pub(crate) fn check_meanings(&mut self, name: &str) -> Result<(), String> {
        self.decode(name)?.first_refusal().map_or(Ok(()), |reason| Err(reason.to_owned()))
    }

    pub(super) fn decode(&mut self, name: &str) -> Result<&sim::Kernel, String> {
        self.check_kernel(name)?;
        if let Some(bytes) = self.binary.as_ref().filter(|_| !self.decoded.contains_key(name)) {
            let loaded = sim::Kernel::load(&Zebin::read(bytes)?, name, self.platform, &self.info, &self.data)?;
            self.decoded.insert(name.to_owned(), loaded);
        } else if !self.decoded.contains_key(name) {
            let text = &self.texts[name];
            let program = visa::Program::parse(text, self.platform)
                .map_err(|error| quote(text, format!("the vISA cannot be read: {}", error.message), error.line))?;
            let kernel = sim::Kernel::decode(&program, &self.info, &self.data, self.traces)?;
            self.decoded.insert(name.to_owned(), (kernel, Vec::new()));
        }
        let (kernel, _) = self.decoded.get_mut(name).expect("it has been decoded");
        self.clues.remove(name).into_iter().for_each(|clues| kernel.add_clues(clues));
        Ok(kernel)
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
