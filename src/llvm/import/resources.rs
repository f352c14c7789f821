//! Images and samplers that are chosen at run time. A message names its own by a constant, so the call that sends it
//! is repeated for each candidate, under a switch.

use rustc_hash::FxHashSet;

use super::handles::stored_values;
use super::refusal::Step;
use super::state::Importer;
use crate::ir::{Exit, Op, Terminator, Type, Value};
use crate::llvm::api::{Opcode, Val};
use crate::llvm::igc;
use crate::llvm::names::SAMPLER_INITIALIZER;

/// A handle before the casts that fit it to an intrinsic.
fn uncast(mut handle: Val) -> Val {
    let is_cast = |callee: Val| callee.name().starts_with("llvm.xegen.handle");
    while handle.called_function().is_some_and(is_cast) && handle.argument_count() == 1 {
        handle = handle.operand(0);
    }
    handle
}

fn is_constant_sampler(handle: Val) -> bool {
    handle.called_function().is_some_and(|callee| callee.name() == SAMPLER_INITIALIZER) && handle.argument_count() == 1
}

impl Importer<'_, '_> {
    fn is_resource(&self, handle: Val) -> bool {
        self.resources.contains_key(&handle) || is_constant_sampler(handle)
    }

    /// The kernel's arguments and constant samplers that a handle may be. None if it may be something else.
    fn candidates(&self, handle: Val) -> Option<Vec<Val>> {
        let (mut pending, mut seen, mut found) = (vec![handle], FxHashSet::default(), Vec::new());
        while let Some(handle) = pending.pop().map(uncast) {
            match handle.opcode() {
                _ if !seen.insert(handle) => {}
                _ if self.is_resource(handle) => found.push(handle),
                Some(Opcode::LLVMPHI | Opcode::LLVMFreeze) => pending.extend(handle.operands()),
                Some(Opcode::LLVMSelect) => pending.extend(handle.operands().skip(1)),
                None if handle.is_constant() => {}
                Some(Opcode::LLVMLoad) => pending.extend(stored_values(handle)?),
                _ => return None,
            }
        }
        Some(found).filter(|found| !found.is_empty())
    }

    fn resource_handle(&mut self, resource: Val, ty: Type) -> Step<Value> {
        let handle = match is_constant_sampler(resource) {
            true => self.inline_sampler(resource.operand(0).as_int())?,
            false => self.scalar(resource)?,
        };
        Ok(self.resize(handle, ty, false))
    }

    /// The resource that a handle stands for in the arm that is being imported, or else the handle itself.
    pub(super) fn chosen_resource(&self, handle: Val) -> Val {
        self.chosen.iter().find(|(known, _)| *known == handle).map_or(handle, |&(_, resource)| resource)
    }

    /// Gives whether an operand of the call is chosen at run time, and then imports the call.
    pub(super) fn branch_on_resource(&mut self, call: Val) -> Step<bool> {
        if self.context.from_igc || self.resources.is_empty() {
            return Ok(false);
        }
        let is_open = |&handle: &Val| {
            matches!(handle.ty().space(), Some(igc::SURFACE_SPACE | igc::SAMPLER_SPACE))
                && !self.is_resource(uncast(self.chosen_resource(handle)))
        };
        let with_candidates = |handle: Val| Some((handle, self.candidates(handle)?));
        let Some((handle, candidates)) = call.arguments().filter(is_open).find_map(with_candidates) else {
            return Ok(false);
        };

        let (actual, mut selector) = (self.scalar(handle)?, self.constant(Type::I32, 0));
        let mut constants = Vec::new();
        for (number, &candidate) in (0..).zip(&candidates) {
            let (own, number) = (self.resource_handle(candidate, self.ty(actual))?, self.constant(Type::I32, number));
            let matches = self.test(Op::Ieq, actual, own);
            selector = self.select(matches, number, selector);
            constants.push(own);
        }
        let arms: Vec<_> = candidates.iter().map(|_| self.function.add_block()).collect();
        let (exit, edges) =
            (Exit::Switch((0..arms.len() as u64 - 1).collect()), arms.iter().map(|&arm| arm.into()).collect());
        self.finish(Terminator { exit, operands: [selector][..].into(), edges, ..Terminator::default() });
        let (after, types) = (self.function.add_block(), self.typing.parts(call.ty())?);
        for ((candidate, own), arm) in candidates.into_iter().zip(constants).zip(arms) {
            self.block = arm;
            self.define(handle, &[own]);
            self.chosen.push((handle, candidate));
            self.call(call)?;
            self.chosen.pop();
            let results = if types.is_empty() { Default::default() } else { self.parts(call)? };
            self.jump(after, &results);
        }
        self.define(handle, &[actual]);
        self.block = after;
        let results = self.add_parameters(after, &types);
        self.define(call, &results);
        Ok(true)
    }
}
