//! What a compilation gives.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::backend::{CompiledKernel, Job};
use super::explain::Explanation;
use super::goal::Goal;
use super::machine::Machine;
use super::timings::{Stages, Timings, timed};
use crate::clues::{Checks, Clues};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{self, Access, AddressSpace, ArgumentKind};
use crate::native::Native;
use crate::options::{Finalizer, Options, Registers, Switch};
use crate::tables::{Feature, Platform};
use crate::zeinfo::{
    self, ArgInfo, DataRelocation, DataSymbol, HostAccess, KernelMiscInfo, ProgramData, Segment, ZeInfo,
};
use crate::{binary, finalize};

/// What recursion may take of each thread's scratch memory, unless the user sets the size of the stack.
const USUAL_SCRATCH_BYTES: u32 = 256 << 10;

/// A compiled program.
pub struct Program {
    pub(crate) platform: Platform,
    pub(crate) kernels: Vec<CompiledKernel>,
    pub(crate) info: ZeInfo,
    pub(crate) data: ProgramData,
    /// The text that a goal short of vISA asks for.
    pub(crate) listing: String,
    pub(crate) checks: Option<Arc<Checks>>,
    goal: Goal,
    pub(super) options: Options,
    pub(super) warnings: Vec<Error>,
    pub(super) dependencies: Vec<String>,
    pub(super) timings: Timings,
    /// For each kernel, once the finalizer has run.
    natives: Vec<Native>,
    /// What the kernels were compiled from, for another try at one that spills.
    module: ir::Module,
}

impl Program {
    pub(super) fn new(goal: Goal, options: &Options) -> Self {
        Self {
            platform: options.platform,
            kernels: Vec::new(),
            info: ZeInfo { version: zeinfo::VERSION.into(), ..ZeInfo::default() },
            data: ProgramData::default(),
            listing: String::new(),
            checks: None,
            goal,
            options: options.clone(),
            warnings: Vec::new(),
            dependencies: Vec::new(),
            timings: Timings::default(),
            natives: Vec::new(),
            module: ir::Module::default(),
        }
    }

    pub(super) fn fill(&mut self, mut module: ir::Module, mut kernels: Vec<CompiledKernel>) {
        self.warnings.extend(kernels.iter_mut().flat_map(|kernel| std::mem::take(&mut kernel.warnings)));
        self.info.kernels = kernels.iter().map(|kernel| kernel.info.clone()).collect();
        self.info.kernels_misc_info = module.functions.values().filter_map(describe_arguments).collect();
        self.kernels = kernels;
        for (segment, contents) in [(Segment::Constant, &module.constant_data), (Segment::Global, &module.global_data)]
        {
            self.data.relocations.extend(contents.relocations.iter().map(|relocation| DataRelocation {
                segment,
                offset: relocation.offset,
                target: if relocation.target == AddressSpace::Constant { Segment::Constant } else { Segment::Global },
                addend:
                    contents.bytes[relocation.offset as usize..].first_chunk().copied().map_or(0, u64::from_le_bytes),
            }));
            for ir::Symbol { name, offset, bytes, host_name } in contents.symbols.iter().cloned() {
                let access = host_name.map(|host_name| HostAccess { device_name: name.clone(), host_name });
                self.info.global_host_access_table.extend(access);
                self.data.symbols.push(DataSymbol { name, segment, offset, bytes });
            }
        }
        let to_strings =
            |offset| DataRelocation { segment: Segment::Constant, offset, target: Segment::Strings, addend: 0 };
        self.data.relocations.extend(module.host_copy_pointer.map(to_strings));
        self.data.constants = std::mem::take(&mut module.constant_data.bytes);
        self.data.globals = std::mem::take(&mut module.global_data.bytes);
        self.module = module;
    }

    /// The names of the kernels, in the order of the source.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.kernels.iter().map(|kernel| kernel.name.as_str())
    }

    /// A kernel's vISA text.
    pub fn visa(&self, kernel: &str) -> Option<&str> {
        self.kernels.iter().find(|candidate| candidate.name == kernel).map(CompiledKernel::visa)
    }

    /// The kernels' description for the driver, as YAML.
    pub fn ze_info(&self) -> String {
        self.info.to_yaml()
    }

    /// What is suspect in the input but did not stop the compilation.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// The input and the files that it includes.
    pub fn dependencies(&self) -> &[String] {
        &self.dependencies
    }

    /// Runs the finalizer and packs the binary that Intel's driver loads. A kernel that spills is compiled again
    /// at a narrower width, or adds a warning.
    ///
    /// # Errors
    /// The finalizer is missing, or refuses a kernel.
    pub fn zebin(&mut self) -> Result<Vec<u8>> {
        self.finalize()?;
        let (platform, files) = (self.platform, &self.module.files);
        let described = self.module.described.as_deref().map(|source| binary::Described { platform, source, files });
        binary::zebin(platform, &self.info, &self.natives, &self.data, described)
    }

    /// A kernel that spills is compiled again at the next narrower width, if it has one.
    pub(crate) fn finalize(&mut self) -> Result<&[Native]> {
        if self.natives.len() == self.kernels.len() {
            return Ok(&self.natives);
        }
        let mut natives = BTreeMap::new();
        let mut pending: Vec<_> = (0..self.kernels.len()).collect();
        while !pending.is_empty() {
            let retreats: Vec<_> = pending.iter().map(|&index| self.retreat(index)).collect();
            let request = |(&index, retreat): (&usize, &Option<_>)| (&self.kernels[index].program, retreat.is_some());
            let requests: Vec<_> = pending.iter().zip(&retreats).map(request).collect();
            let finalized = timed(&mut self.timings.finalize, || finalize::finalize(&requests, &self.options))?;
            for ((index, retreat), native) in std::mem::take(&mut pending).into_iter().zip(retreats).zip(finalized) {
                let Some(mut native) = native else {
                    self.compile_roomier(index, retreat.expect("only a kernel with another way yields"))?;
                    pending.push(index);
                    continue;
                };
                // Intel's finalizer can pass a cap rather than spill, and a work-group might then no longer fit.
                let width = &self.kernels[index].width;
                let most = if width.is_capped { width.registers } else { self.platform.most_registers() };
                if native.grf > most && !matches!(self.options.registers, Registers::Exactly(_)) {
                    self.compile_roomier(index, (width.lanes, Registers::Exactly(most)))?;
                    pending.push(index);
                    continue;
                }
                if native.spill_bytes > 0 {
                    self.warn_of_spill(index, &native)?;
                    pending.extend(self.fit_calls(index, &mut native)?.then_some(index));
                }
                natives.insert(index, native);
            }
        }
        self.natives = natives.into_values().collect();
        if self.options.describes_source()
            && self.options.warns()
            && self.natives.iter().all(|it| it.whereabouts.is_none())
        {
            let why = match self.module.described {
                Some(_) => "only `--finalizer xegen` writes it",
                None => "the input has none that xegen reads",
            };
            self.warnings
                .push(Error::new(ErrorKind::Unsupported, format!("the binary has no debug information: {why}")));
        }
        Ok(&self.natives)
    }

    /// Gives each kernel the width and the spills of its binary, unless that would take an outside program.
    pub(crate) fn learn_spills(&mut self) {
        // The vISA can run all the same.
        if self.options.finalizer == Finalizer::Xegen
            && self.platform.has(Feature::OwnFinalizer)
            && let Err(error) = self.finalize()
        {
            self.warnings.push(Error { message: format!("the counts have no spills: {}", error.message), ..error });
        }
        for (info, native) in self.info.kernels.iter_mut().zip(&self.natives) {
            info.execution_env.spill_size = native.scratch_bytes;
        }
    }

    /// Each kernel's name and explanation, with its machine code once it is finalized.
    pub(crate) fn into_explanations(mut self) -> Result<Vec<(String, Explanation)>> {
        let mut natives = self.natives.iter();
        let mut explanations = Vec::new();
        for kernel in &mut self.kernels {
            let machine = natives.next().map(|native| Machine::of(native, self.platform, &self.module.files));
            let machine = machine.transpose().map_err(|why| Error::new(ErrorKind::Internal, why))?;
            explanations
                .extend(kernel.explanation.take().map(|it| (kernel.name.clone(), Explanation { machine, ..it })));
        }
        Ok(explanations)
    }

    /// For a kernel that would spill: the widest SIMD that is left to try, and the registers for it.
    fn retreat(&self, index: usize) -> Option<(u32, Registers)> {
        let (CompiledKernel { id, width, .. }, most) = (&self.kernels[index], self.platform.most_registers());
        self.module.functions[*id].kernel.as_ref()?;
        let may_grow = self.options.registers == Registers::Auto && width.registers < most && !width.is_capped;
        let narrower = width.narrower.map(|lanes| (lanes, self.options.registers));
        narrower.or(may_grow.then_some((width.lanes, Registers::Exactly(most))))
    }

    fn compile_roomier(&mut self, index: usize, (widest, registers): (u32, Registers)) -> Result<()> {
        let (id, mut options) = (self.kernels[index].id, self.options.clone());
        let kernel = self.module.functions[id].kernel.as_ref().expect("only a kernel retreats");
        options.registers = registers;
        let job = Job { module: &self.module, options: &options, id, kernel, deepest: u64::MAX, goal: self.goal };
        self.kernels[index] = timed(&mut self.timings.backend, || job.compile(widest))?;
        self.info.kernels[index] = self.kernels[index].info.clone();
        Ok(())
    }

    /// A recursive kernel always saves registers, and `fit_calls` tells when that matters.
    fn warn_of_spill(&mut self, index: usize, native: &Native) -> Result<()> {
        let CompiledKernel { id, ref width, depth, .. } = self.kernels[index];
        if let Some(kernel) = self.module.functions[id].kernel.as_ref().filter(|_| self.options.warns() && depth == 0) {
            let job =
                Job { module: &self.module, options: &self.options, id, kernel, deepest: u64::MAX, goal: self.goal };
            let warning =
                job.spill_warning(&job.prepare(false)?, width.lanes, native.spill_bytes.into(), width.registers);
            self.warnings.push(warning);
        }
        Ok(())
    }

    /// Makes room in scratch memory for the registers that recursive calls save, or else allows fewer calls. Returns
    /// whether the kernel changed.
    fn fit_calls(&mut self, index: usize, native: &mut Native) -> Result<bool> {
        let CompiledKernel { id, depth, ref width, .. } = self.kernels[index];
        if depth == 0 {
            return Ok(false);
        }
        let (most, frame) = (self.platform.max_scratch_bytes(), u64::from(native.frame_bytes.max(1)));
        let budget = if self.options.stack_bytes.is_some() { most } else { most.min(USUAL_SCRATCH_BYTES) };
        let deepest = u64::from(budget.saturating_sub(native.spill_bytes)) / frame;
        let Some(kernel) = self.module.functions[id].kernel.as_ref().filter(|_| depth > deepest) else {
            native.scratch_bytes += (depth * frame) as u32;
            return Ok(false);
        };
        let mut options = self.options.clone();
        if width.registers > self.platform.grf_count() || width.is_capped {
            options.registers = Registers::Exactly(width.registers);
        }
        let job = Job { module: &self.module, options: &options, id, kernel, deepest, goal: self.goal };
        if deepest == 0 {
            return Err(
                job.refuse_kernel(format!("a call saves {frame} bytes, and scratch memory has no room for them"))
            );
        }
        let shallower = timed(&mut self.timings.backend, || job.compile(width.lanes))?;
        self.warnings.extend(options.warns().then(|| job.depth_warning(shallower.depth, frame)));
        self.info.kernels[index] = shallower.info.clone();
        self.kernels[index] = shallower;
        Ok(true)
    }

    /// For each kernel, by its name.
    pub(crate) fn clues(&self) -> BTreeMap<String, Clues> {
        let files: Vec<Arc<str>> = self.module.files.iter().map(|it| it.as_str().into()).collect();
        let clues = |(index, kernel): (usize, &CompiledKernel)| {
            let lines = self.natives.get(index).into_iter().flat_map(|native| &native.lines);
            let lines = lines.filter_map(|&(at, file, line)| Some((at, files.get(file as usize)?.clone(), line)));
            let locals = self.module.functions[kernel.id].kernel.iter().flat_map(|it| it.local_variables.clone());
            let clues = Clues { checks: self.checks.clone(), locals: locals.collect(), lines: lines.collect() };
            (kernel.name.clone(), clues)
        };
        self.kernels.iter().enumerate().map(clues).collect()
    }

    /// The timings and each kernel's figures, as the JSON that `xegen compile --report` writes.
    pub fn report_json(&self) -> String {
        format!("{:#}\n", self.report())
    }

    fn report(&self) -> Value {
        let describe = |(index, kernel): (usize, &CompiledKernel)| {
            let mut entry = json!({
                "name": kernel.name, "simd": kernel.width.lanes, "simd_reason": kernel.width.reason,
                "ir_instructions": kernel.ir_instructions, "visa_instructions": kernel.visa_instructions,
                "barrier_count": kernel.barrier_count, "implicit_args": kernel.implicit_args,
            });
            if let Some(Native { instructions, sends, spill_bytes, grf, .. }) = self.natives.get(index) {
                entry["native"] =
                    json!({"instructions": instructions, "sends": sends, "spill_bytes": spill_bytes, "grf": grf});
            }
            entry
        };
        let milliseconds = |time: Duration| time.as_nanos() as f64 / 1e6;
        let Timings { frontend, optimize, backend, import, finalize } = self.timings;
        let [frontend, optimize, backend, import, finalize] =
            [frontend, optimize, backend, import, finalize].map(milliseconds);
        let sum = |stage: fn(&Stages) -> Duration| {
            milliseconds(self.kernels.iter().map(|kernel| stage(&kernel.stages)).sum())
        };
        json!({
            "platform": self.platform.name(),
            "timings_ms": {"frontend": frontend, "optimize": optimize, "backend": backend, "finalize": finalize},
            "backend_ms": {
                "import": import, "passes": sum(|it| it.passes), "select": sum(|it| it.select),
                "emit": sum(|it| it.emit), "print": sum(|it| it.print),
            },
            "options": {"DisableEUFusion": self.options.has(Switch::NoEuFusion), "MadEnable": self.options.mad_enable()},
            "kernels": self.kernels.iter().enumerate().map(describe).collect::<Vec<_>>(),
        })
    }
}

/// What `clGetKernelArgInfo` answers.
fn describe_arguments(function: &ir::Function) -> Option<KernelMiscInfo> {
    let describe = |(index, argument): (u32, &ir::Argument)| {
        let (space, access, bytes) = match argument.kind {
            ArgumentKind::Value { bytes, .. } => ("__private", "NONE", bytes),
            ArgumentKind::Sampler { .. } => ("__private", "NONE", 8),
            ArgumentKind::Pointer { space: AddressSpace::Global, .. } => ("__global", "NONE", 8),
            ArgumentKind::Pointer { space: AddressSpace::Constant, .. } => ("__constant", "NONE", 8),
            ArgumentKind::Pointer { space: AddressSpace::Local, .. } => ("__local", "NONE", 8),
            ArgumentKind::Image { access: Access::ReadOnly, .. } => ("__global", "__read_only", 8),
            ArgumentKind::Image { access: Access::WriteOnly, .. } => ("__global", "__write_only", 8),
            ArgumentKind::Image { access: Access::ReadWrite, .. } => ("__global", "__read_write", 8),
        };
        ArgInfo {
            index,
            name: argument.name.clone(),
            address_qualifier: space.into(),
            access_qualifier: access.into(),
            type_name: format!("{};{bytes}", argument.type_name),
            type_qualifiers: if argument.type_qualifiers.is_empty() { "NONE" } else { &argument.type_qualifiers }
                .into(),
        }
    };
    let args_info = (0..).zip(&function.kernel.as_ref()?.arguments).map(describe).collect();
    Some(KernelMiscInfo { name: function.name.clone(), args_info })
}
