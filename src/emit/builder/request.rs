//! An instruction as a rule asks for it: all but its operands.

use super::Arg;
use crate::tables::{Allow, Fields, Opcode, Property};
use crate::visa::{Exec, Instruction, Modifier, Predicate};

#[derive(Clone)]
pub(in crate::emit) struct Issue {
    pub(super) opcode: Opcode,
    pub(super) fields: Fields,
    pub(super) saturate: bool,
    pub(super) predicate: Option<Predicate>,
    pub(super) lanes: Lanes,
    pub(super) rounding: Rounding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::emit) enum Lanes {
    /// Once for a uniform destination, else for each live lane.
    Derived,
    /// The same, for logic on flags too.
    Masked,
    /// For each lane, live or not.
    Unmasked,
    /// Once for the thread, with this execution size. Operands are passed whole.
    Thread(u8),
    /// For just these.
    Part(Exec),
}

/// As the control register holds it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::emit) enum Rounding {
    Rte = 0,
    Rtp = 0x10,
    Rtn = 0x20,
    Rtz = 0x30,
}

impl From<Instruction> for Issue {
    /// Takes all but its operands and its lanes.
    fn from(Instruction { opcode, fields, saturate, predicate, .. }: Instruction) -> Self {
        Self { fields, saturate, predicate, ..Self::new(opcode) }
    }
}

impl Issue {
    #[inline]
    pub fn new(opcode: Opcode) -> Self {
        let (fields, lanes, rounding) = (opcode.info().defaults, Lanes::Derived, Rounding::Rte);
        Self { opcode, fields, saturate: false, predicate: None, lanes, rounding }
    }

    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    #[inline]
    pub fn field(mut self, index: usize, value: i64) -> Self {
        self.fields.set(&self.opcode.info().fields[index], value);
        self
    }

    pub fn saturated(self) -> Self {
        Self { saturate: true, ..self }
    }

    /// Only a flag guards.
    pub fn guarded(self, guard: Arg) -> Self {
        let Arg::Flag(flag) = guard else { return self };
        Self { predicate: Some(Predicate::new(flag.var, flag.inverted)), ..self }
    }

    pub fn lanes(self, lanes: Lanes) -> Self {
        Self { lanes, ..self }
    }

    pub fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    pub fn is_message(&self) -> bool {
        self.opcode.info().is_message || self.opcode.is(Property::Unsplittable)
    }

    /// Without operands.
    #[inline]
    pub fn instruction(&self, exec: Exec) -> Instruction {
        let Self { opcode, fields, saturate, predicate, .. } = *self;
        Instruction { fields, saturate, predicate, ..Instruction::new(opcode, exec, &[]) }
    }

    #[inline]
    pub fn takes_as_it_is(&self, arg: &Arg) -> bool {
        match arg {
            Arg::Register(reg) if reg.modifier == Modifier::None => true,
            Arg::Register(reg) if reg.modifier == Modifier::Invert => self.opcode.allows(Allow::Invert),
            Arg::Register(_) => self.opcode.allows(Allow::Negate),
            Arg::Flag(flag) => !flag.inverted,
            _ => true,
        }
    }
}
