//! Steps, and the routines that they form.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::arithmetic::Arithmetic;
use super::lanes::Lanes;
use super::matrix::Dpas;
use super::message::{Access, Barrier, Block2d, Counter, MediaBlock, PixelSources, Source, TexelAccess};
use super::native::{Branch, Exact, Timing};
use super::operand::{Guard, Operand};
use crate::native::Words;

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
    /// Each for the lanes that were on before the first.
    Sequence(Box<[Arithmetic]>),
    Exact(Box<Exact>),
    Branch(Box<Branch>),
    Send(Box<LateSend>),
    /// Of the thread.
    End,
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
    /// Its data is one dword, with a bit for each lane whose access would be in bounds.
    Status(Box<Access>),
    Counter(Box<Counter>),
    Texel(Box<TexelAccess>),
    Dpas(Box<Dpas>),
    /// The result, the table and the indices.
    Lookup(Box<[Operand; 3]>),
    Record(Box<Send>),
    Barrier(Box<Barrier>),
    /// Of global memory.
    Fence {
        reaches_device: bool,
    },
    /// A prefetch.
    Nothing,
    /// An instruction that is a fault when it is reached.
    Invalid(String),
}

/// What answers a message that is recorded.
#[derive(Clone, Debug)]
pub(crate) enum Reply {
    /// Dwords that count up from zero, which show where each one goes.
    Counting,
    /// Bits that depend only on the thread, the place in the answer, and how many such answers the thread has had.
    Noise,
    /// The message is also executed.
    Effect(Operation),
}

#[derive(Clone, Debug)]
pub(crate) struct Send {
    pub opcode: &'static str,
    pub fields: BTreeMap<&'static str, i64>,
    pub sources: Vec<(&'static str, Source)>,
    pub answer: std::ops::Range<u32>,
    pub reply: Reply,
    /// It is sent even if no lane is on.
    pub ignores_mask: bool,
    pub pixel: Option<PixelSources>,
}

/// A message of machine code. What it is can depend on registers, so it is decoded when it is sent.
#[derive(Clone, Debug)]
pub(crate) struct LateSend {
    /// The descriptor and the extended one, where they are constants.
    pub constants: [u64; 2],
    /// The dwords of `a0` that stand for them, and the qwords of the scalar register with its base and its sampler.
    pub registers: [Option<u32>; 4],
    pub decoder: Arc<dyn SendDecoder>,
}

pub(crate) trait SendDecoder: std::fmt::Debug + std::marker::Send + Sync {
    /// What these descriptors send, whatever the header holds.
    fn payload(&self, words: &Words) -> Result<Staging, String>;
    fn decode(&self, words: &Words) -> Result<Decoded, String>;
}

/// How a message's registers are copied into one run, from which it reads them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Staging {
    pub to: u32,
    /// The start and the length of each payload.
    pub runs: [(u32, u32); 2],
    /// With this, the first run is of bytes that each name a register of the file, whose start and size these are.
    pub file: Option<(u32, u32)>,
    /// The bits of the header that can change what the message is.
    pub header_bits: [u32; 8],
}

#[derive(Clone, Debug)]
pub(crate) struct Decoded {
    pub operation: Operation,
    pub lanes: Lanes,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub operation: Operation,
    pub lanes: Lanes,
    pub guard: Option<Guard>,
    pub is_message: bool,
    pub origin: Origin,
}

/// How the reason starts in the invalid step that follows each routine.
pub(crate) const PAST_THE_END: &str = "execution runs past the end";

impl Step {
    pub fn invalid(reason: String, origin: Origin) -> Self {
        Self { operation: Operation::Invalid(reason), lanes: Lanes::SCALAR, guard: None, origin, is_message: false }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    /// The line of vISA, or the byte of machine code.
    pub position: u32,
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

#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    /// The kernel is first.
    pub routines: Vec<Routine>,
    pub inputs: Vec<Input>,
    pub files: Vec<String>,
    pub grf_bytes: u32,
    /// Only machine code has these: each step's address and timing, and where the general registers start in a frame.
    pub addresses: Vec<u32>,
    pub timings: Vec<Timing>,
    pub general_registers: Option<u32>,
}

impl Program {
    const FIRST_FUNCTION_ADDRESS: u64 = 0x7000_0000;

    /// What [`Origin::position`] counts.
    pub fn unit(&self) -> &'static str {
        if self.general_registers.is_some() { "code byte" } else { "vISA line" }
    }

    /// The file and the line that a step comes from.
    pub fn source(&self, step: usize) -> Option<(String, u32)> {
        self.steps[step].origin.source.map(|(file, line)| (self.files[file as usize].clone(), line))
    }

    /// A step, as a message names it.
    pub fn place(&self, step: usize) -> String {
        let position = format!("{} {}", self.unit(), self.steps[step].origin.position);
        self.source(step).map_or(position.clone(), |(file, line)| format!("{file}:{line} ({position})"))
    }

    pub fn function_address(index: usize) -> u64 {
        Self::FIRST_FUNCTION_ADDRESS + 16 * index as u64
    }

    pub fn function_at(&self, address: u64) -> Option<Routine> {
        let distance = address.checked_sub(Self::FIRST_FUNCTION_ADDRESS).filter(|d| *d > 0 && d % 16 == 0)?;
        self.routines.get(usize::try_from(distance / 16).ok()?).copied()
    }
}
