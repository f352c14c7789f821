//! One instruction, of any opcode. `op`, `build` and `View` give its parts by name.

use smallvec::SmallVec;

use super::{Operand, SymbolId, VarId};
use crate::tables::behaviour::Role;
use crate::tables::{Fields, Form, Opcode, Operands, Platform, Type};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Instruction {
    pub opcode: Opcode,
    pub exec: Exec,
    pub saturate: bool,
    pub predicate: Option<Predicate>,
    /// In the order of the opcode's definition.
    pub operands: SmallVec<[Operand; 4]>,
    pub fields: Fields,
    /// Its line in the text that it was parsed from, or 0.
    pub line: u32,
    pub location: Location,
    /// The IR value that it was made for, counted from 1; else 0.
    pub origin: u32,
}

/// The lanes that an instruction runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Exec {
    pub size: u8,
    /// The first bit of the execution mask and of predicates: 0 is `M1`, 16 is `M5`.
    pub offset: u8,
    pub no_mask: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Predicate {
    pub var: VarId,
    pub inverted: bool,
    pub mode: PredicateMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PredicateMode {
    EachLane,
    Any,
    All,
}

/// A place in the kernel's source. Line 0 is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub file: SymbolId,
    pub line: u32,
    /// As in the IR. The text has no form for it.
    pub point: u32,
}

impl Exec {
    /// `(M1_NM, 1)`. Also for the opcodes that have no execution size.
    pub const SCALAR: Self = Self::unmasked(1);

    pub const fn masked(size: u8) -> Self {
        Self { size, offset: 0, no_mask: false }
    }

    pub const fn unmasked(size: u8) -> Self {
        Self { size, offset: 0, no_mask: true }
    }
}

impl Predicate {
    pub fn new(var: VarId, inverted: bool) -> Self {
        Self { var, inverted, mode: PredicateMode::EachLane }
    }
}

impl Instruction {
    /// An instruction whose fields have their defaults.
    #[inline]
    pub fn new(opcode: Opcode, exec: Exec, operands: &[Operand]) -> Self {
        Self {
            opcode,
            exec,
            saturate: false,
            predicate: None,
            operands: SmallVec::from_slice(operands),
            fields: opcode.info().defaults,
            line: 0,
            location: Location::default(),
            origin: 0,
        }
    }

    /// The operand at `index`, or null if it is left out.
    #[inline]
    pub fn operand(&self, index: usize) -> Operand {
        self.operands.get(index).copied().unwrap_or_default()
    }

    /// The field at `index` of the opcode's definition: a number, or the index of an enum's value.
    #[inline]
    pub fn field(&self, index: usize) -> i64 {
        self.fields.get(&self.opcode.info().fields[index])
    }

    /// Whether it has a flag with this role, and that is set.
    pub fn has_flag(&self, role: Role) -> bool {
        self.opcode.field_for(role).is_some_and(|index| self.field(index) != 0)
    }

    #[inline]
    pub fn set_field(&mut self, index: usize, value: i64) {
        self.fields.set(&self.opcode.info().fields[index], value);
    }

    /// What the formulas of its definition read.
    #[inline]
    pub fn form(&self) -> Form<'_> {
        Form { lanes: self.exec.size, fields: &self.fields, operands: self }
    }

    /// The bytes that move through an operand, where its definition says.
    pub fn operand_bytes(&self, index: usize, platform: Platform) -> Option<u32> {
        let bytes = (self.opcode.operand(index)?.size.as_ref()?.evaluate)(self.form(), platform);
        Some(bytes.clamp(0, u32::MAX.into()) as u32)
    }

    /// Gives its fields the values that the platform needs.
    #[inline]
    pub(crate) fn adapt(&mut self, platform: Platform) {
        let (info, mut fields) = (self.opcode.info(), self.fields);
        for (field, value, _) in info.adaptations.iter().filter(|it| (it.2.evaluate)(self.form(), platform)) {
            fields.set(&info.fields[*field], *value);
        }
        self.fields = fields;
    }

    /// Whether the platform has this opcode with these fields and this execution size.
    pub fn check_form(&self, platform: Platform) -> Result<(), String> {
        let info = self.opcode.info();
        if let Some(feature) = self.opcode.missing_feature(platform) {
            return Err(format!("needs the feature `{feature}`, which {platform} lacks"));
        }
        if !info.lanes.is_empty() && !info.lanes.contains(&self.exec.size.into()) {
            return Err(format!("the execution size must be one of {:?}", info.lanes));
        }
        for (index, field) in info.fields.iter().enumerate() {
            if !field.choices.is_empty() && !field.choices.contains(&(self.field(index) as u32)) {
                return Err(format!("`{}` cannot have this value", field.name));
            }
        }
        match info.requirements.iter().find(|requirement| !(requirement.evaluate)(self.form(), platform)) {
            Some(unmet) => Err(format!("on {platform}, {}", unmet.text)),
            None => Ok(()),
        }
    }
}

impl Operands for Instruction {
    fn is_present(&self, index: usize) -> bool {
        self.operand(index) != Operand::Null
    }

    fn element_bytes(&self, index: usize) -> u32 {
        self.operand(index).ty().map_or(0, Type::bytes)
    }

    fn is_float(&self, index: usize) -> bool {
        self.operand(index).ty().is_some_and(Type::is_float)
    }
}
