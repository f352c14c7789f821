//! Steps, and the routines that they form.

use super::arithmetic::Arithmetic;
use super::lanes::Lanes;
use super::matrix::Dpas;
use super::message::{Access, Barrier, Block2d, MediaBlock, Send, TexelAccess};
use super::operand::{Guard, Operand};

#[derive(Clone, Debug)]
pub(crate) enum Control {
    Goto(usize),
    Jump(usize),
    Switch(Operand, Vec<usize>),
    Call(usize),
    /// `callee` is the address of a function; `arguments` and `results` count bytes.
    StackCall {
        callee: Operand,
        arguments: u32,
        results: u32,
    },
    Return,
}

#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Arithmetic(Arithmetic),
    /// Sets a predicate from the bits of a scalar.
    SetPredicate {
        predicate: u32,
        bits: Operand,
    },
    Control(Control),
    /// Raises the exception that stops a kernel.
    Exception,
    Access(Box<Access>),
    Block2d(Box<Block2d>),
    MediaBlock(Box<MediaBlock>),
    Texel(Box<TexelAccess>),
    Dpas(Box<Dpas>),
    Record(Box<Send>),
    Barrier(Box<Barrier>),
    /// A prefetch.
    Nothing,
    /// An instruction that is a fault when it is reached.
    Invalid(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub operation: Operation,
    pub lanes: Lanes,
    pub guard: Option<Guard>,
    pub is_message: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    pub visa_line: u32,
    /// An index into [`Program::files`], and a line there.
    pub source: Option<(u32, u32)>,
}

/// The kernel, or a function with a frame of its own.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Routine {
    pub entry: usize,
    pub frame_bytes: u32,
}

/// Bytes of the thread's payload that initialize a variable.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Input {
    pub variable: u32,
    pub payload: u32,
    pub size: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    /// The kernel is first.
    pub routines: Vec<Routine>,
    pub inputs: Vec<Input>,
    pub files: Vec<String>,
    pub grf_bytes: u32,
}

impl Program {
    const FIRST_FUNCTION_ADDRESS: u64 = 0x7000_0000;

    pub fn function_address(index: usize) -> u64 {
        Self::FIRST_FUNCTION_ADDRESS + 16 * index as u64
    }

    pub fn function_at(&self, address: u64) -> Option<Routine> {
        let distance = address.checked_sub(Self::FIRST_FUNCTION_ADDRESS).filter(|d| *d > 0 && d % 16 == 0)?;
        self.routines.get(usize::try_from(distance / 16).ok()?).copied()
    }
}
