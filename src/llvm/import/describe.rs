//! Shows the importer of debug information what values and variables have become.

use super::debug::Describer;
use super::placement::{LocalMemory, ProgramData};
use super::state::Importer;
use crate::debug::Storage;
use crate::ir::{Element, Id};
use crate::llvm::api::{BasicBlock, Val};

pub(super) fn storage_of(variable: Val, data: &ProgramData, locals: &LocalMemory) -> Option<Storage> {
    let among = |memory: &LocalMemory| memory.offsets.get(&variable).copied();
    let in_data = among(&data.constant).map(Storage::Constant).or(among(&data.global).map(Storage::Global));
    in_data.or(among(locals).map(Storage::Local))
}

impl Importer<'_, '_> {
    pub(super) fn start_describing(&mut self, function: Val) -> Option<Describer> {
        let (module, owner) = (self.context.source, self.context.function_ids[&function].index());
        let (describer, entry) = Describer::new(self.context.described.as_mut()?, module, function, owner)?;
        (self.function.location.point, self.location.point) = (entry, entry);
        Some(describer)
    }

    pub(super) fn point_of(&mut self, describer: &mut Describer, instruction: Val) -> u32 {
        let Some(source) = &mut self.context.described else { return 0 };
        let parts = |value: Val| {
            let Some(imported) = self.values.get(&value) else { return Vec::new() };
            match (&self.parts[imported.start as usize..][..imported.count as usize], imported.whole) {
                ([], Some(value)) => {
                    (0..self.function[value].ty.count).map(|index| Some(Element::term(value, index))).collect()
                }
                (&[only], _) => vec![Some(Element::term(only, 0))],
                // LLVM leaves undefined the elements that no code reads, and they are imported as zero.
                (all, _) => all
                    .iter()
                    .map(|&it| (self.function.constant_bits(it) != Some(0)).then(|| Element::term(it, 0)))
                    .collect(),
            }
        };
        describer.visit(source, self.context.source, instruction, &parts)
    }

    pub(super) fn finish_describing(&mut self, describer: Describer, order: &[BasicBlock]) {
        if let Some(source) = &mut self.context.described {
            self.function.terms =
                describer.finish(source, order, |it| storage_of(it, &self.context.data, &self.locals));
        }
    }
}
