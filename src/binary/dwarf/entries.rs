//! The entries of a unit that say nothing of the code: names, types, and the functions that were inlined.

use gimli::write::{AttributeValue as Value, Unit, UnitEntryId};
use gimli::*;
use rustc_hash::FxHashMap;

use super::lines;
use crate::debug::{Entry, Function, Position};

pub(super) struct Entries<'a> {
    pub unit: Unit,
    types: &'a [Entry],
    /// Those that something refers to, and those of them that are still blank.
    type_ids: FxHashMap<usize, UnitEntryId>,
    blank: Vec<usize>,
    origins: FxHashMap<&'a Function, UnitEntryId>,
}

impl<'a> Entries<'a> {
    pub fn new(unit: Unit, types: &'a [Entry]) -> Self {
        Self { unit, types, type_ids: FxHashMap::default(), blank: Vec::new(), origins: FxHashMap::default() }
    }

    pub fn set(&mut self, id: UnitEntryId, name: DwAt, value: Value) {
        self.unit.get_mut(id).set(name, value);
    }

    pub fn name(&mut self, id: UnitEntryId, name: &str, ty: Option<usize>) {
        if !name.is_empty() {
            self.set(id, DW_AT_name, Value::String(lines::text(name)));
        }
        if let Some(ty) = ty {
            let target = *self.type_ids.entry(ty).or_insert_with(|| {
                self.blank.push(ty);
                self.unit.add(self.unit.root(), self.types[ty].tag)
            });
            self.set(id, DW_AT_type, Value::UnitRef(target));
        }
    }

    pub fn position(&mut self, id: UnitEntryId, [file, line]: [DwAt; 2], position: &Position) {
        let index = lines::file(&mut self.unit.line_program, &position.file);
        self.set(id, file, Value::FileIndex(Some(index)));
        self.set(id, line, Value::Udata(position.line.into()));
    }

    pub fn function(&mut self, function: &Function) -> UnitEntryId {
        let id = self.unit.add(self.unit.root(), DW_TAG_subprogram);
        self.name(id, &function.name, function.result);
        self.position(id, [DW_AT_decl_file, DW_AT_decl_line], &function.position);
        id
    }

    /// What the inlined copies of a function share.
    pub fn origin(&mut self, function: &'a Function) -> UnitEntryId {
        if !self.origins.contains_key(function) {
            let id = self.function(function);
            self.set(id, DW_AT_inline, Value::Inline(DW_INL_inlined));
            self.origins.insert(function, id);
        }
        self.origins[function]
    }

    pub fn finish(mut self) -> Unit {
        while let Some(ty) = self.blank.pop() {
            self.fill(self.type_ids[&ty], &self.types[ty]);
        }
        self.unit
    }

    fn fill(&mut self, id: UnitEntryId, entry: &Entry) {
        self.name(id, &entry.name, entry.ty);
        for &(name, number) in &entry.numbers {
            self.set(id, name, u64::try_from(number).map_or(Value::Sdata(number as i64), Value::Udata));
        }
        entry.flags.iter().for_each(|&name| self.set(id, name, Value::FlagPresent));
        for child in &entry.children {
            let own = self.unit.add(id, child.tag);
            self.fill(own, child);
        }
    }
}
