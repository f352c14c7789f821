//! The front end: everything that knows LLVM, from the input file to our IR.

mod api;
mod builtins;
mod clang;
mod igc;
mod import;
mod inline;
mod input;
mod limits;
mod optimize;
mod passes;
mod soft_double;
mod spirv;

pub(crate) use api::survive_crashes;
use api::{Meta, Module};
pub(crate) use clang::CLANG;
pub(crate) use clang::extensions;
pub(crate) use import::{Probe, Survey};
pub use input::Input;
pub use spirv::SpecConstant;
pub(crate) use spirv::Specialization;

use crate::error::{Error, ErrorKind, Result};
use crate::ir;
use crate::options::BuildOptions;
use crate::tables::{Feature, Platform};

/// The function that clang calls to make a sampler of a constant.
const SAMPLER_INITIALIZER: &str = "__translate_sampler_initializer";
/// Names the platform and the build options of a module that is ready for the backend.
const MARK: &str = "xegen.optimized";

/// An LLVM module on its way to the backend.
pub(crate) struct Unit {
    module: Module,
    platform: Platform,
    /// The caller's, and those that a marked module carries.
    pub options: BuildOptions,
    pub warnings: Vec<Error>,
    /// The files that were read.
    pub dependencies: Vec<String>,
}

impl Unit {
    pub fn load(
        input: &Input,
        platform: Platform,
        options: &BuildOptions,
        specialization: &Specialization,
    ) -> Result<Self> {
        let input::Loaded { module, warnings, dependencies } = input::load(input, platform, options, specialization)?;
        // IGC's own tests mark a kernel only in the metadata.
        let entries = igc::function_infos(&module).into_iter().filter(|(function, info)| {
            info.is_entry() && function.kind() == api::Kind::LLVMFunctionValueKind && function.calls().is_empty()
        });
        entries.for_each(|(function, _)| function.make_kernel());
        let mut unit = Self { module, platform, options: options.clone(), warnings, dependencies };
        if let Some(mark) = unit.module.named_metadata(MARK).first() {
            let mut words = mark.items().into_iter().filter_map(Meta::text);
            if let Some(other) = words.next().filter(|&name| name != platform.name()) {
                return Err(Error::new(
                    ErrorKind::Input,
                    format!("{} was optimized for {other}, not for {platform}", input.name()),
                ));
            }
            unit.options.add(words).map_err(|error| Error::new(ErrorKind::Input, error.message))?;
        }
        Ok(unit)
    }

    /// Readies the module for the backend. One that xegen or IGC has optimized skips LLVM's passes.
    pub fn optimize(&mut self, needs_breakdown_mul_add: bool) -> Result<()> {
        let module = &self.module;
        if !module.named_metadata(MARK).is_empty() {
            return Ok(());
        }
        self.pass_ray_tracing_arguments();
        if igc::is_from_igc(module) && !builtins::has_builtin_calls(module) {
            // IGC has linked its math library, whose `fma` calls must stay.
            passes::break_down_intrinsics(module, false, needs_breakdown_mul_add);
        } else {
            module.discard_new_names();
            self.break_down_intrinsics(needs_breakdown_mul_add);
            optimize::run(module, self.platform, &self.options)?;
        }
        let is_double = |value: api::Val| value.ty().is_float() && value.ty().element_bits() == 64;
        let has_doubles = || module.definitions().into_iter().flat_map(api::Val::instructions).any(is_double);
        if self.options.emulates_doubles(self.platform) || soft_double::lacks_division(self.platform) && has_doubles() {
            builtins::link_soft_doubles(module, self.platform, &self.options)?;
        }
        let words = [self.platform.name()].into_iter().chain(self.options.lasting());
        module.add_named_metadata(MARK, module.node(words.map(|word| module.string(word))));
        Ok(())
    }

    pub fn break_down_intrinsics(&self, sets_mad_enable: bool) {
        let is_unsafe = self.options.unsafe_math() || igc::option(&self.module, "UnsafeMathOptimizations");
        passes::break_down_intrinsics(&self.module, is_unsafe, sets_mad_enable);
    }

    pub fn resolve_named_barriers(&self) -> Result<()> {
        passes::resolve_named_barriers(&self.module, self.platform)
    }

    pub fn pass_ray_tracing_arguments(&self) {
        passes::pass_ray_tracing_arguments(&self.module);
    }

    /// Writes a decision into IGC's `compOpt`.
    pub fn record_option(&self, name: &str, value: bool) {
        igc::set_option(&self.module, name, value);
    }

    pub fn import(&self, options: ir::ModuleOptions) -> Result<ir::Module> {
        let mut module = import::import(&self.module, self.platform, options.bindless, false)?.module;
        if self.options.emulates_doubles(self.platform) {
            soft_double::lower(&mut module, self.platform)?;
        } else if soft_double::lacks_division(self.platform) {
            soft_double::lower_divisions(&mut module);
        }
        Ok(ir::Module { options, ..module })
    }

    pub fn calls_builtins(&self) -> bool {
        builtins::has_builtin_calls(&self.module)
    }

    pub fn flatten(&self) -> Result<()> {
        optimize::flatten(&self.module, self.platform, &self.options)
    }

    pub fn survey(&self) -> Result<Survey> {
        import::import(&self.module, self.platform, false, true)
    }

    pub fn module_options(&self) -> ir::ModuleOptions {
        let is_set = |name| igc::option(&self.module, name);
        ir::ModuleOptions {
            small_buffers: self.options.has("-cl-xegen-buffers-below-4GB")
                && !self.options.has("-cl-intel-greater-than-4GB-buffer-required"),
            bindless: self.options.has("-cl-intel-use-bindless-mode") && self.platform.has(Feature::BindlessImages),
            disable_eu_fusion: self.options.has("-cl-intel-disableEUFusion") || is_set("DisableEUFusion"),
            unoptimized: !self.options.optimizes(),
            mad_enable: self.options.mad_enable() || is_set("MadEnable"),
            flushes_denormals: self.options.has("-cl-denorms-are-zero"),
            trusts_addresses: self.options.has("-cl-intel-disable-a64WA") || is_set("DisableA64WA"),
            stack_bytes: self.options.stack_bytes(),
        }
    }

    /// Drops the other kernels, so that nothing in them costs time or fails.
    pub fn keep_kernel(&self, name: &str) -> Result<()> {
        let kernels: Vec<_> = self.module.definitions().into_iter().filter(|function| function.is_kernel()).collect();
        if !kernels.iter().any(|kernel| kernel.name() == name) {
            let names: Vec<_> = kernels.iter().map(|kernel| kernel.name()).collect();
            return Err(Error::new(
                ErrorKind::Input,
                format!("the program has no kernel `{name}`; it has: {}", names.join(", ")),
            ));
        }
        kernels
            .into_iter()
            .filter(|kernel| kernel.name() != name && kernel.users().next().is_none())
            .for_each(api::Val::delete_function);
        Ok(())
    }

    pub fn print(&self) -> String {
        self.module.print()
    }
}
