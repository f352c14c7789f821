//! A statement of inline vISA assembly.

use super::Type;

#[derive(Clone, Debug)]
pub struct Assembly {
    /// As LLVM spells it: `$0` is the first output, and the inputs follow the outputs.
    pub text: String,
    pub outputs: Vec<AssemblyOperand>,
    pub inputs: Vec<AssemblyOperand>,
}

#[derive(Clone, Copy, Debug)]
pub struct AssemblyOperand {
    pub ty: Type,
    /// A pointer's variable has an unsigned type.
    pub is_pointer: bool,
    pub constraint: Constraint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// `rw`: a variable with an element for each lane.
    Lanes,
    /// `rw.u`: a variable that all lanes share.
    Uniform,
    /// `i`: an immediate with its type.
    Immediate,
    /// `P`: a bare number.
    Number,
    /// The first value of this output.
    Tied(usize),
}
