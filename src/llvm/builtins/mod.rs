//! Turns calls of OpenCL builtins into plain LLVM IR, GenISA intrinsics and calls into the run-time library.
//!
//! A builtin is, in this order: a member of a family that is built here because its names are regular
//! (`convert_`, `vload`, ...), a `builtin` definition, or a function of the library.

mod collective;
mod conversions;
mod families;
mod library;
mod llvm_math;
mod printf;
mod signature;
mod vector_memory;

use std::collections::BTreeSet;

pub(super) use llvm_math::adopt_llvm_math;
use signature::Signature;

use super::api::{Builder, Module, Ty, Val};
use super::igc;
use crate::error::{Error, ErrorKind, Result};
use crate::options::BuildOptions;
use crate::tables::Platform;

/// What SYCL's `assert` calls.
const DEVICE_ASSERT: &str = "__devicelib_assert_fail";

/// A symbol as its source spells it.
pub(super) fn readable(symbol: &str) -> String {
    Signature::demangle(symbol).map_or_else(|| symbol.to_owned(), |signature| signature.to_string())
}

/// One call that is being replaced.
struct Call<'a> {
    build: Builder<'a>,
    original: Val,
    arguments: Vec<Val>,
    result: Ty,
    signature: Signature,
    platform: Platform,
    options: &'a BuildOptions,
    /// The modules of the library that must be linked.
    needed: &'a mut BTreeSet<usize>,
}

/// Leaves calls that no builtin answers. The importer reports those that are still there.
pub(super) fn resolve(module: &Module, platform: Platform, options: &BuildOptions) -> Result<()> {
    // Each round resolves the builtins that the last round's functions call.
    const MOST_ROUNDS: usize = 16;
    for _ in 0..MOST_ROUNDS {
        let mut needed = BTreeSet::new();
        for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
            let Some(signature) = signature_of(function) else { continue };
            for original in function.calls() {
                let (build, arguments) = (Builder::before(module, original), original.arguments().collect());
                let (signature, result, needed) = (signature.clone(), original.ty(), &mut needed);
                let mut call = Call { build, original, arguments, result, signature, platform, options, needed };
                if let Some(value) = call.lower() {
                    if original.users().next().is_some() {
                        original.replace_uses(value);
                    }
                    original.erase();
                }
            }
            if function.users().next().is_none() {
                function.delete_function();
            }
        }
        if needed.is_empty() {
            break;
        }
        for index in needed {
            library::link(module, index).map_err(|message| Error::new(ErrorKind::Input, message))?;
        }
    }
    igc::set_intrinsic_attributes(module);
    Ok(())
}

/// Starts the names of the library's functions on emulated doubles.
pub(super) const SOFT_PREFIX: &str = "__soft_";

/// Adds those functions, which nothing calls until the module is imported.
pub(super) fn link_soft_doubles(module: &Module, platform: Platform, options: &BuildOptions) -> Result<()> {
    library::link_all(module, SOFT_PREFIX).map_err(|message| Error::new(ErrorKind::Input, message))?;
    resolve(module, platform, options)
}

pub(super) fn has_builtin_calls(module: &Module) -> bool {
    let is_called = |function: Val| function.is_declaration() && function.users().next().is_some();
    module.functions().into_iter().any(|function| is_called(function) && signature_of(function).is_some())
}

fn signature_of(function: Val) -> Option<Signature> {
    let unmangled = || {
        let name = function.name();
        let parameter = |value: Val| match value.ty().space() {
            Some(space) => signature::Parameter::Pointer { space, to: Box::new(signature::Parameter::Void) },
            None => signature::Parameter::Number {
                kind: signature::Number::Signed,
                bits: value.ty().element_bits().max(1),
                lanes: value.ty().lanes().unwrap_or(1),
            },
        };
        let is_builtin = matches!(name, "printf" | DEVICE_ASSERT)
            || ["__to_", "__builtin_spirv_", "intel_subgroup_block_read_"].iter().any(|start| name.starts_with(start));
        is_builtin.then(|| Signature { name: name.into(), parameters: function.parameters().map(parameter).collect() })
    };
    let mut signature = Signature::demangle(function.name()).or_else(unmangled)?;
    // These spellings add types or relax preconditions, and mean the same.
    let name = signature.name.replace("sub_group_non_uniform_", "sub_group_");
    let plain =
        name.strip_prefix("intel_").filter(|rest| rest.starts_with("sub_group_") || rest.starts_with("convert_"));
    signature.name = plain.unwrap_or(&name).to_owned();
    Some(signature)
}

impl Call<'_> {
    /// The call's value, or for a call without one, any value. `None` leaves the call.
    fn lower(&mut self) -> Option<Val> {
        let is_described = self.signature.parameters.len() == self.arguments.len();
        let value = match self.signature.name.as_str() {
            "printf" => self.printf(),
            DEVICE_ASSERT => self.failed_assertion(),
            name if name.starts_with("__to_") => self.space_query(),
            _ if is_described && self.matches_signature() => self.family().or_else(|| self.spread()),
            _ => None,
        };
        value.filter(|value| value.ty() == self.result || self.result == self.build.module.void())
    }

    /// Whether the operands have the types that the symbol states. Hand-written IR may disagree.
    fn matches_signature(&self) -> bool {
        self.signature.parameters.iter().zip(&self.arguments).all(|(parameter, argument)| match parameter {
            signature::Parameter::Number { .. } => self.llvm_type(parameter) == argument.ty(),
            signature::Parameter::Pointer { space, .. } => argument.ty().space() == Some(*space),
            _ => true,
        })
    }

    fn llvm_type(&self, parameter: &signature::Parameter) -> Ty {
        let module = self.build.module;
        match *parameter {
            signature::Parameter::Number { kind, bits, lanes } => {
                let element = if kind == signature::Number::Float { module.float(bits) } else { module.int(bits) };
                if lanes > 1 { element.vector(lanes) } else { element }
            }
            signature::Parameter::Pointer { space, .. } => module.pointer(space),
            _ => module.int(8),
        }
    }

    /// Resolves a call of another builtin in this one's place.
    fn forward(
        &mut self,
        name: &str,
        parameters: &[signature::Parameter],
        arguments: &[Val],
        result: Ty,
    ) -> Option<Val> {
        let mut other = Call {
            build: Builder::before(self.build.module, self.original),
            arguments: arguments.to_vec(),
            signature: Signature { name: name.to_owned(), parameters: parameters.to_vec() },
            needed: self.needed,
            result,
            ..*self
        };
        other.spread()
    }
}
