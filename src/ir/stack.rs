//! What the importer, the passes and the emitter agree on about stacks.

/// The least stack that a work-item gets.
pub(crate) const LEAST_STACK_BYTES: u64 = 4096;
pub(crate) const STACK_ALIGN: u64 = 16;

/// Some slots of `kept` and `keep`. `isa-defs/rules/stack.def` lists them all.
#[derive(Clone, Copy)]
pub enum Kept {
    Top,
    Frame,
    Size,
    KernelFrame,
    ImplicitArguments,
    LocalIds,
    End = 9,
    /// A bit for each lane that may change memory.
    Alive,
}

/// Room for all the slots, of 64 bits each.
pub(crate) const KEPT_SLOTS: u16 = 12;

impl super::Function {
    /// Whether a kernel keeps numbers for the functions that it calls.
    pub fn keeps_numbers(&self) -> bool {
        self[self.entry()].body.iter().any(|&value| self[value].op == super::Op::Keep)
    }
}
