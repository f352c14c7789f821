//! Reading and replacing the members of vectors and aggregates. With constant indices this only renames parts.

use super::refusal::Step;
use super::state::Importer;
use super::types::{Parts, part_count};
use crate::ir::{Op, Type, Value};
use crate::llvm::api::{Opcode, Shape, Val};

/// Up to this length, selects are cheaper than indirect addressing.
const LONGEST_SELECTED: u32 = 4;

impl Importer<'_, '_> {
    /// An index made safe for the hardware, if the vector is worth addressing indirectly.
    fn indirect_index(&mut self, vector: Val, index: Value) -> Option<Value> {
        let count = vector.ty().lanes().filter(|&count| count > LONGEST_SELECTED)?;
        self.typing.whole(vector.ty()).ok().filter(|ty| u32::from(ty.count) == count)?;
        let op = if count.is_power_of_two() { Op::And } else { Op::Umin };
        Some(self.apply_constant(op, index, u64::from(count) - 1))
    }

    fn index(&mut self, source: Val) -> Step<Value> {
        if let Some(position) = source.as_int() {
            return Ok(self.constant(Type::I32, position));
        }
        let lowest = self.parts(source)?[0];
        Ok(self.resize(lowest, Type::I32, false))
    }

    pub(super) fn extract_element(&mut self, source: Val) -> Step {
        let (vector, index) = (source.operand(0), self.index(source.operand(1))?);
        let width = part_count(source.ty()) as usize;
        if let Some(position) = self.function.constant_bits(index) {
            let position = position.min(u64::from(vector.ty().lanes().unwrap_or(1)) - 1);
            match self.unsplit(vector).filter(|_| width == 1) {
                Some(whole) => {
                    let element = self.element(whole, position);
                    self.define(source, &[element]);
                }
                None => {
                    let parts = self.parts(vector)?;
                    self.define(source, &parts[position as usize * width..][..width]);
                }
            }
        } else if let Some(index) = self.indirect_index(vector, index) {
            let whole = self.whole(vector)?;
            let element = self.emit(Op::Extract, self.ty(whole).element(), &[whole, index]);
            self.define(source, &[element]);
        } else {
            let parts = self.parts(vector)?;
            let mut chosen = Parts::from_slice(&parts[..width]);
            for (position, &part) in parts.iter().enumerate().skip(width) {
                let here = self.test_constant(Op::Ieq, index, (position / width) as u64);
                chosen[position % width] = self.select(here, part, chosen[position % width]);
            }
            self.define(source, &chosen);
        }
        Ok(())
    }

    pub(super) fn insert_element(&mut self, source: Val) -> Step {
        let (vector, element) = (source.operand(0), self.parts(source.operand(1))?);
        let index = self.index(source.operand(2))?;
        let position = self.function.constant_bits(index);
        let stays_whole = position.is_none() || self.unsplit(vector).is_some();
        if let Some(index) = stays_whole.then(|| self.indirect_index(vector, index)).flatten() {
            let whole = self.whole(vector)?;
            let updated = self.emit(Op::Insert, self.ty(whole), &[whole, element[0], index]);
            self.keep_whole(source, updated);
            return Ok(());
        }
        let mut parts = self.parts(vector)?;
        for (here, old) in parts.chunks_mut(element.len()).enumerate() {
            if position == Some(here as u64) {
                old.copy_from_slice(&element);
            } else if position.is_none() {
                let hit = self.test_constant(Op::Ieq, index, here as u64);
                old.iter_mut().zip(&element).for_each(|(old, &new)| *old = self.select(hit, new, *old));
            }
        }
        self.define(source, &parts);
        Ok(())
    }

    pub(super) fn shuffle(&mut self, source: Val) -> Step {
        let mut both = self.parts(source.operand(0))?;
        both.extend(self.parts(source.operand(1))?);
        let undefined = self.zeros(source.ty().element())?;
        let width = undefined.len();
        let chosen = source.mask().flat_map(|choice| choice.map_or(&undefined[..], |n| &both[n * width..][..width]));
        self.define(source, &chosen.copied().collect::<Parts>());
        Ok(())
    }

    pub(super) fn aggregate(&mut self, source: Val, opcode: Opcode) -> Step {
        let (mut member, mut start) = (source.operand(0).ty(), 0);
        for &index in source.indices() {
            if let Shape::Array(element, _) = member.shape() {
                start += part_count(element) * u64::from(index);
                member = element;
            } else {
                start += (0..index).map(|field| part_count(member.field(field))).sum::<u64>();
                member = member.field(index);
            }
        }
        let range = start as usize..(start + part_count(member)) as usize;
        let mut parts = self.parts(source.operand(0))?;
        if opcode == Opcode::LLVMExtractValue {
            self.define(source, &parts[range]);
        } else {
            parts[range].copy_from_slice(&self.parts(source.operand(1))?);
            self.define(source, &parts);
        }
        Ok(())
    }
}
