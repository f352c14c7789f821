//! One call of a builtin, while it is being replaced.

use std::collections::BTreeSet;

use crate::llvm::api::{Builder, Ty, Val};
use crate::llvm::signature::{Number, Parameter, Signature};
use crate::options::Options;
use crate::tables::OpenclSymbol;

/// One call that is being replaced.
pub(super) struct Call<'a> {
    pub build: Builder<'a>,
    pub original: Val,
    pub arguments: Vec<Val>,
    pub result: Ty,
    pub signature: Signature,
    pub options: &'a Options,
    /// The modules of the library that must be linked.
    pub needed: &'a mut BTreeSet<usize>,
}

impl Call<'_> {
    /// The call's value, or for a call without one, any value. `None` leaves the call.
    pub fn lower(&mut self) -> Option<Val> {
        let is_described = self.signature.parameters.len() == self.arguments.len();
        let value = match OpenclSymbol::of(&self.signature.name) {
            Some(OpenclSymbol::Printf) => self.printf(),
            Some(OpenclSymbol::FailedAssertion) => self.failed_assertion(),
            Some(OpenclSymbol::SpaceQuery) => self.space_query(),
            _ if is_described && self.matches_signature() => self.family().or_else(|| self.spread()),
            _ => None,
        };
        value.filter(|value| value.ty() == self.result || self.result == self.build.module.void())
    }

    /// Whether the operands have the types that the symbol states. Hand-written IR may disagree.
    pub fn matches_signature(&self) -> bool {
        self.signature.parameters.iter().zip(&self.arguments).all(|(parameter, argument)| match parameter {
            Parameter::Number { .. } => self.llvm_type(parameter) == argument.ty(),
            Parameter::Pointer { space, .. } => argument.ty().space() == Some(*space),
            _ => true,
        })
    }

    pub fn llvm_type(&self, parameter: &Parameter) -> Ty {
        let module = self.build.module;
        match *parameter {
            Parameter::Number { kind, bits, lanes } => {
                let element = if kind == Number::Float { module.float(bits) } else { module.int(bits) };
                if lanes > 1 { element.vector(lanes) } else { element }
            }
            Parameter::Pointer { space, .. } => module.pointer(space),
            _ => module.int(8),
        }
    }

    /// Resolves a call of another builtin in this one's place.
    pub fn forward(&mut self, name: &str, parameters: &[Parameter], arguments: &[Val], result: Ty) -> Option<Val> {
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
