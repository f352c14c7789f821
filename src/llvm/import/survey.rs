//! An import for analyses only. It takes any valid IR, and ties its values back to the input's.

use super::refusal::Step;
use super::state::{Importer, Probe};
use super::types::Parts;
use crate::ir::{Op, Type};
use crate::llvm::api::{BasicBlock, Val};

impl Importer<'_, '_> {
    /// Stands in for what cannot be imported: a value about which nothing is known.
    pub(super) fn opaque(&mut self, source: Val) -> Step {
        let unknown = self.emit(Op::AtomicLoad, Type::I32, &[]);
        let parts: Parts =
            self.typing.parts(source.ty())?.into_iter().map(|ty| self.emit(Op::Bitcast, ty, &[unknown])).collect();
        self.define(source, &parts);
        Ok(())
    }

    pub(super) fn probe_value(&mut self, source: Val) {
        if let Some(parts) = self.parts(source).ok().filter(|parts| !parts.is_empty()) {
            let probe = self.emit(Op::Build, self.ty(parts[0]), &parts);
            let text = source.to_string();
            self.probes.push(Probe::Value(text.split(", !").next().unwrap_or_default().to_owned(), probe));
        }
    }

    pub(super) fn probe_block(&mut self, block: BasicBlock) {
        let (probe, value) = (self.emit(Op::Build, Type::I32, &[]), block.as_value());
        let printed = || {
            value.to_string().split_once(':').map(|(label, _)| label.to_owned()).filter(|label| !label.contains(' '))
        };
        let label = Some(value.name().to_owned()).filter(|name| !name.is_empty()).or_else(printed);
        self.probes.push(Probe::Block(label.unwrap_or_else(|| "entry".into()), probe));
    }
}
