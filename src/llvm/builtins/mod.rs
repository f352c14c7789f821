//! Turns calls of OpenCL builtins into plain LLVM IR, GenISA intrinsics and calls into the run-time library.
//!
//! A builtin is, in this order: a member of a family that is built here because its names are regular
//! (`convert_`, `vload`, ...), a `builtin` definition, or a function of the library.

mod call;
mod collective;
mod conversions;
mod families;
mod library;
mod llvm_math;
mod printf;
mod vector_memory;

use std::collections::BTreeSet;

use call::Call;
pub(super) use llvm_math::adopt_llvm_math;
use rustc_hash::FxHashMap;

use super::api::{Builder, Module, Val};
use super::igc;
use super::signature::{Number, Parameter, Signature};
use crate::ir;
use crate::options::Options;
use crate::tables::OpenclSymbol;

/// Leaves calls that no builtin answers. The importer reports those that are still there.
pub(super) fn resolve(module: &Module, options: &Options) {
    // Each round resolves the builtins that the last round's functions call.
    const MOST_ROUNDS: usize = 16;
    for _ in 0..MOST_ROUNDS {
        let mut needed = BTreeSet::new();
        for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
            let Some(signature) = signature_of(function) else { continue };
            for original in function.calls() {
                let (build, arguments) = (Builder::before(module, original), original.arguments().collect());
                let (signature, result, needed) = (signature.clone(), original.ty(), &mut needed);
                let mut call = Call { build, original, arguments, result, signature, options, needed };
                if let Some(value) = call.lower() {
                    if original.is_used() {
                        original.replace_uses(value);
                    }
                    original.erase();
                }
            }
            if !function.is_used() {
                function.delete_function();
            }
        }
        if needed.is_empty() {
            break;
        }
        needed.into_iter().for_each(|index| library::link(module, index));
    }
    igc::set_intrinsic_attributes(module);
}

/// Starts the names of the library's functions on emulated doubles.
const SOFT_PREFIX: &str = "__soft_";

/// Adds those functions, which nothing calls until the module is imported.
pub(super) fn link_soft_doubles(module: &Module, options: &Options) {
    library::link_all(module, SOFT_PREFIX);
    resolve(module, options);
}

/// The index of each of those functions, by its name without the prefix.
pub(crate) fn soft_double_library(module: &ir::Module) -> FxHashMap<String, u64> {
    let entry = |(function, index): (&ir::Function, u64)| {
        let signature = Signature::demangle(function.name.split_once('.')?.1)?;
        Some((signature.name.strip_prefix(SOFT_PREFIX)?.to_owned(), index))
    };
    module.functions.values().zip(0..).filter_map(entry).collect()
}

pub(super) fn has_builtin_calls(module: &Module) -> bool {
    let is_called = |function: Val| function.is_declaration() && function.is_used();
    module.functions().into_iter().any(|function| is_called(function) && signature_of(function).is_some())
}

fn signature_of(function: Val) -> Option<Signature> {
    let unmangled = || {
        let name = function.name();
        let parameter = |value: Val| match value.ty().space() {
            Some(space) => Parameter::pointer(space, Parameter::Void),
            None => Parameter::Number {
                kind: Number::Signed,
                bits: value.ty().element_bits().max(1),
                lanes: value.ty().lanes().unwrap_or(1),
            },
        };
        OpenclSymbol::of(name)
            .map(|_| Signature { name: name.into(), parameters: function.parameters().map(parameter).collect() })
    };
    let mut signature = Signature::demangle(function.name()).or_else(unmangled)?;
    // These spellings add types or relax preconditions, and mean the same.
    let name = signature.name.replace("sub_group_non_uniform_", "sub_group_");
    let plain =
        name.strip_prefix("intel_").filter(|rest| rest.starts_with("sub_group_") || rest.starts_with("convert_"));
    signature.name = plain.unwrap_or(&name).to_owned();
    Some(signature)
}
