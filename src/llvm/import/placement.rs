//! The offsets of variables, in local memory and in the two segments of program-scope data.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::AddressSpace;
use crate::llvm::api::{Kind, Layout, Module, Opcode, Val};
use crate::llvm::checks::name_of_global;
use crate::llvm::igc;
use crate::llvm::names::space;

/// The most program-scope data of one kind.
pub(super) const LARGEST_SEGMENT: u64 = 1 << 30;

/// Gives variables their offsets in the order of their first use.
#[derive(Clone, Default)]
pub(super) struct LocalMemory {
    pub offsets: FxHashMap<Val, u64>,
    pub end: u64,
}

impl LocalMemory {
    pub fn new(avoid_zero: bool) -> Self {
        Self { end: if avoid_zero { 4 } else { 0 }, ..Self::default() }
    }

    pub fn bytes(&self) -> u64 {
        self.end
    }

    /// The name and the bytes of each.
    pub fn variables(&self, layout: Layout) -> Vec<(String, Range<u64>)> {
        let describe = |(&it, &offset): (&Val, &u64)| {
            (name_of_global(it), offset..offset.saturating_add(layout.stride(it.value_type())))
        };
        self.offsets.iter().map(describe).collect()
    }

    /// Takes over an offset that IGC has chosen.
    pub fn pin(&mut self, layout: Layout, variable: Val, offset: u64) {
        if variable.kind() == Kind::LLVMGlobalVariableValueKind {
            self.offsets.insert(variable, offset);
            self.end = self.end.max(offset + layout.stride(variable.value_type()));
        }
    }

    pub fn place(&mut self, layout: Layout, variable: Val) -> u64 {
        *self.offsets.entry(variable).or_insert_with(|| {
            let ty = variable.value_type();
            let offset = self.end.next_multiple_of(variable.alignment().max(layout.alignment(ty)).max(4).into());
            self.end = offset.saturating_add(layout.stride(ty)).min(u64::MAX / 2);
            offset
        })
    }
}

#[derive(Default)]
pub(super) struct ProgramData {
    pub constant: LocalMemory,
    pub global: LocalMemory,
    /// Variables that have a place and whose contents are still to be written.
    pub unwritten: Vec<Val>,
    pub host_copy_pointer: Option<u64>,
}

impl ProgramData {
    /// IGC's code may reach a variable by its offset alone, so the variables that it has placed keep their places.
    pub fn new(module: &Module) -> Self {
        let (mut data, layout) = (Self::default(), module.layout());
        let mut placed = igc::module_map(module, "inlineProgramScopeOffsets");
        placed.retain(|&(variable, offset)| {
            variable.kind() == Kind::LLVMGlobalVariableValueKind
                && variable.initializer().is_some()
                && offset < LARGEST_SEGMENT
        });
        // The strings of `printf` count from a segment of their own. Code names them, so they can go anywhere.
        let is_string = |variable: Val| {
            variable.name().starts_with(".str")
                && variable.users().any(|user| user.opcode() != Some(Opcode::LLVMAddrSpaceCast))
        };
        for (variable, offset) in placed.into_iter().filter(|&(variable, _)| !is_string(variable)) {
            let memory =
                if segment_of(variable) == AddressSpace::Constant { &mut data.constant } else { &mut data.global };
            memory.pin(layout, variable, offset);
            data.unwritten.push(variable);
        }
        data
    }
}

pub(super) fn segment_of(variable: Val) -> AddressSpace {
    let constant = variable.ty().space() == Some(space::CONSTANT);
    if constant { AddressSpace::Constant } else { AddressSpace::Global }
}
