//! The front end: everything that knows LLVM, from the input file to our IR.

mod api;
mod builtins;
mod clang;
mod igc;
mod import;
mod inline;
mod input;
mod optimize;
mod passes;

use api::{Meta, Module};
pub(crate) use clang::extensions;
pub use input::Input;

use crate::error::{Error, ErrorKind, Result};
use crate::ir;
use crate::options::BuildOptions;
use crate::tables::Platform;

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
    pub fn load(input: &Input, platform: Platform, options: &BuildOptions) -> Result<Self> {
        let input::Loaded { module, warnings, dependencies } = input::load(input, platform, options)?;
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

    /// Readies the module for the backend. One that xegen or IGC has readied stays as it is.
    pub fn optimize(&mut self, needs_breakdown_mul_add: bool) -> Result<()> {
        let module = &self.module;
        if !module.named_metadata(MARK).is_empty() || igc::is_emitter_input(module) {
            return Ok(());
        }
        module.discard_new_names();
        passes::break_down_intrinsics(module, &self.options, needs_breakdown_mul_add);
        optimize::run(module, self.platform, &self.options)?;
        let words = [self.platform.name()].into_iter().chain(self.options.lasting());
        module.add_named_metadata(MARK, module.node(words.map(|word| module.string(word))));
        Ok(())
    }

    pub fn import(&self) -> Result<ir::Module> {
        Ok(ir::Module { options: self.module_options(), ..import::import(&self.module, self.platform, false)?.module })
    }

    pub fn module_options(&self) -> ir::ModuleOptions {
        let is_set = |name| igc::option(&self.module, name);
        ir::ModuleOptions {
            disable_eu_fusion: is_set("DisableEUFusion"),
            mad_enable: self.options.mad_enable() || is_set("MadEnable"),
            flush_float_denormals: self.options.has("-cl-denorms-are-zero") || is_set("DenormsAreZero"),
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
