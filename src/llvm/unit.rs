//! A module from its loading to its import.

use super::api::{self, Meta, Module};
use super::clang::Loaded;
use super::import::{self, Survey};
use super::{Input, builtins, igc, load, object, optimize, passes};
use crate::clues::Checks;
use crate::error::{Error, ErrorKind, Result};
use crate::ir;
use crate::options::{Options, Switch};

/// Names the platform and the build options of a module that is ready for the backend.
const MARK: &str = "xegen.optimized";

/// An LLVM module on its way to the backend.
pub(crate) struct Unit {
    module: Module,
    /// The caller's, and those that a marked module carries.
    options: Options,
    pub warnings: Vec<Error>,
    /// The files that were read.
    pub dependencies: Vec<String>,
}

impl Unit {
    pub fn load(input: &Input, options: &Options) -> Result<Self> {
        let (Loaded { module, warnings, dependencies }, platform) = (load::load(input, options)?, options.platform);
        // IGC's own tests mark a kernel only in the metadata.
        let entries = igc::function_infos(&module).into_iter().filter(|(function, info)| {
            info.is_entry() && function.kind() == api::Kind::LLVMFunctionValueKind && function.calls().is_empty()
        });
        entries.for_each(|(function, _)| function.make_kernel());
        let mut unit = Self { module, options: options.clone(), warnings, dependencies };
        if let Some(mark) = unit.module.named_metadata(MARK).first() {
            let mut words = mark.items().into_iter().filter_map(Meta::text);
            if let Some(other) = words.next().filter(|&name| name != platform.name()) {
                return Err(Error::new(
                    ErrorKind::Input,
                    format!("{} was optimized for {other}, not for {platform}", input.name()),
                ));
            }
            unit.options.add_build_options(words).map_err(|error| Error::new(ErrorKind::Input, error.message))?;
        }
        let carried = unit.options.add_build_options(object::carried_options(&unit.module));
        carried.map_err(|error| Error::new(ErrorKind::Input, error.message))?;
        Ok(unit)
    }

    /// Readies the module for the backend. One that xegen or IGC has optimized skips LLVM's passes. Gives the checks
    /// that it has added, if any.
    pub fn optimize(&self) -> Result<Option<Checks>> {
        let (module, Options { platform, needs_breakdown_mul_add, .. }) = (&self.module, &self.options);
        if !module.named_metadata(MARK).is_empty() {
            return Ok(None);
        }
        let mut checks = None;
        self.pass_ray_tracing_arguments();
        if igc::is_from_igc(module) && !builtins::has_builtin_calls(module) {
            // IGC has linked its math library, whose `fma` calls must stay.
            passes::break_down_intrinsics(module, false, *needs_breakdown_mul_add);
        } else {
            module.discard_new_names();
            self.break_down_intrinsics();
            checks = optimize::run(module, &self.options)?;
        }
        let is_double = |value: api::Val| value.ty().is_float() && value.ty().element_bits() == 64;
        let has_doubles = || module.definitions().into_iter().flat_map(api::Val::instructions).any(is_double);
        if self.options.emulates_doubles() || platform.lacks_double_division() && has_doubles() {
            builtins::link_soft_doubles(module, &self.options);
        }
        let words = [platform.name()].into_iter().chain(self.options.lasting());
        module.add_named_metadata(MARK, module.node(words.map(|word| module.string(word))));
        Ok(checks)
    }

    pub fn break_down_intrinsics(&self) {
        let is_unsafe = self.options.unsafe_math() || igc::option(&self.module, "UnsafeMathOptimizations");
        passes::break_down_intrinsics(&self.module, is_unsafe, self.options.needs_breakdown_mul_add);
    }

    pub fn resolve_named_barriers(&self) -> Result<()> {
        passes::resolve_named_barriers(&self.module, self.options.platform)
    }

    pub fn pass_ray_tracing_arguments(&self) {
        passes::pass_ray_tracing_arguments(&self.module);
    }

    /// Writes a decision into IGC's `compOpt`.
    pub fn record_option(&self, name: &str, value: bool) {
        igc::set_option(&self.module, name, value);
    }

    pub fn import(&self) -> Result<ir::Module> {
        Ok(import::import(&self.module, &self.options, false)?.module)
    }

    pub fn calls_builtins(&self) -> bool {
        builtins::has_builtin_calls(&self.module)
    }

    pub fn flatten(&self) {
        optimize::flatten(&self.module, &self.options);
    }

    pub fn survey(&self) -> Result<Survey> {
        import::import(&self.module, &self.options, true)
    }

    /// The options, with what IGC's metadata adds to them.
    pub fn all_options(&self) -> Options {
        let mut options = self.options.clone();
        for (switch, name) in [
            (Switch::NoEuFusion, "DisableEUFusion"),
            (Switch::MadEnable, "MadEnable"),
            (Switch::TrustAddresses, "DisableA64WA"),
        ] {
            options.turn_on_if(switch, igc::option(&self.module, name));
        }
        options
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
            .filter(|kernel| kernel.name() != name && !kernel.is_used())
            .for_each(api::Val::delete_function);
        Ok(())
    }

    pub fn print(&self) -> String {
        self.module.print()
    }
}
