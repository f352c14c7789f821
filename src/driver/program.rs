//! What a compilation gives.

use std::time::Duration;

use serde_json::{Value, json};

use super::backend::CompiledKernel;
use crate::binary::{self, Native};
use crate::error::{Error, Result};
use crate::ir::{self, Access, AddressSpace, ArgumentKind};
use crate::tables::Platform;
use crate::zeinfo::{self, ArgInfo, DataRelocation, KernelMiscInfo, ProgramData, Segment, ZeInfo};

#[derive(Default)]
pub(super) struct Timings {
    pub frontend: Duration,
    pub optimize: Duration,
    pub backend: Duration,
    pub finalize: Duration,
}

/// A compiled program.
pub struct Program {
    platform: Platform,
    pub(crate) kernels: Vec<CompiledKernel>,
    pub(crate) info: ZeInfo,
    pub(crate) data: ProgramData,
    /// The text that a goal short of vISA asks for.
    pub(crate) listing: String,
    pub(super) options: ir::ModuleOptions,
    pub(super) warnings: Vec<Error>,
    pub(super) dependencies: Vec<String>,
    pub(super) timings: Timings,
    /// For each kernel, once the finalizer has run.
    natives: Vec<Native>,
}

impl Program {
    pub(super) fn new(platform: Platform) -> Self {
        Self {
            platform,
            kernels: Vec::new(),
            info: ZeInfo { version: zeinfo::VERSION.into(), ..ZeInfo::default() },
            data: ProgramData::default(),
            listing: String::new(),
            options: ir::ModuleOptions::default(),
            warnings: Vec::new(),
            dependencies: Vec::new(),
            timings: Timings::default(),
            natives: Vec::new(),
        }
    }

    pub(super) fn fill(&mut self, module: ir::Module, kernels: Vec<CompiledKernel>) {
        self.options = module.options;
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
        }
        (self.data.constants, self.data.globals) = (module.constant_data.bytes, module.global_data.bytes);
    }

    /// The names of the kernels, in the order of the source.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.kernels.iter().map(|kernel| kernel.name.as_str())
    }

    /// A kernel's vISA text.
    pub fn visa(&self, kernel: &str) -> Option<&str> {
        self.kernels.iter().find(|candidate| candidate.name == kernel).map(|kernel| kernel.visa.as_str())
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

    /// Runs Intel's finalizer and packs the binary that Intel's driver loads.
    ///
    /// # Errors
    /// The finalizer is missing, or refuses a kernel.
    pub fn zebin(&mut self) -> Result<Vec<u8>> {
        self.finalize()?;
        binary::zebin(self.platform, &self.info, &self.natives, &self.data)
    }

    pub(crate) fn finalize(&mut self) -> Result<&[Native]> {
        if self.natives.len() != self.kernels.len() {
            let texts: Vec<&str> = self.kernels.iter().map(|kernel| kernel.visa.as_str()).collect();
            self.natives = super::timed(&mut self.timings.finalize, || binary::finalize(&texts, self.platform))?;
        }
        Ok(&self.natives)
    }

    pub(crate) fn report(&self) -> Value {
        let describe = |(index, kernel): (usize, &CompiledKernel)| {
            let mut entry = json!({
                "name": kernel.name, "simd": kernel.simd, "simd_reason": kernel.simd_reason,
                "ir_instructions": kernel.ir_instructions, "visa_instructions": kernel.visa_instructions,
                "barrier_count": kernel.barrier_count, "implicit_args": kernel.implicit_args,
            });
            if let Some(Native { instructions, sends, spill_bytes, grf, .. }) = self.natives.get(index) {
                entry["native"] =
                    json!({"instructions": instructions, "sends": sends, "spill_bytes": spill_bytes, "grf": grf});
            }
            entry
        };
        let Timings { frontend, optimize, backend, finalize } = self.timings;
        let [frontend, optimize, backend, finalize] =
            [frontend, optimize, backend, finalize].map(|time| time.as_micros() as f64 / 1e3);
        json!({
            "platform": self.platform.name(),
            "timings_ms": {"frontend": frontend, "optimize": optimize, "backend": backend, "finalize": finalize},
            "options": {"DisableEUFusion": self.options.disable_eu_fusion, "MadEnable": self.options.mad_enable},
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
