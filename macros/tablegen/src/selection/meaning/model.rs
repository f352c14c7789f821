//! Checked meanings.

use super::primitive::{Primitive, Sort};
use crate::source::{Name, Span};

/// The most values that a meaning takes: operands, and fields that it names.
pub(super) const MOST_INPUTS: usize = 6;
pub(super) const MOST_OUTPUTS: usize = 2;

#[derive(Default)]
pub(crate) struct Meanings {
    /// Of those for one subject, the first that fits applies.
    pub(super) stated: Vec<Meaning>,
    pub(super) functions: Vec<Source>,
    /// Those that only machine code has: each one's name, and which of its operands are written.
    pub free: Vec<(String, Vec<bool>)>,
}

/// A definition as the reference page shows it.
pub(super) struct Source {
    pub text: String,
    pub docs: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    /// An index of the signatures.
    Operation(usize),
    Opcode(usize),
    /// An index of [`Meanings::free`].
    Free(usize),
}

pub(super) struct Meaning {
    pub subject: Subject,
    pub source: Source,
    pub span: Span,
    /// The fields that must have a value, as in `cmp.lt`.
    pub settings: Vec<(usize, u32)>,
    pub outputs: Vec<Output>,
    pub is_folded: bool,
    /// One for each way in which its operands can be integers and floats.
    pub forms: Vec<Form>,
}

pub(super) struct Form {
    /// For each operand, a bit for each type that it may have. An operation's result comes first.
    pub types: Vec<u32>,
    pub code: Code,
    /// The same on the operands' bits, where it only copies floats.
    pub on_bits: Option<Code>,
}

/// How the bits of an operand are taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum View {
    Typed,
    Unsigned,
    Signed,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Output {
    Operand(View),
    /// The high half of the output before it.
    HighHalf,
    Predicate,
}

#[derive(Clone, Copy)]
pub(super) enum Slot {
    Input(usize),
    Output(usize),
}

pub(super) struct Code {
    pub body: Body,
    /// The fields that it takes as inputs, after the operands.
    pub fields: Vec<usize>,
    /// A bit for each input that it reads as a real.
    pub real_inputs: u8,
    /// Whether it does more with reals than to choose among them.
    pub computes_reals: bool,
}

pub(super) struct Body {
    pub definitions: Vec<(usize, Term)>,
    pub values: Vec<(Term, Sort)>,
}

pub(super) enum Term {
    Integer(i128),
    /// The bits of a double.
    Real(u64),
    Read(usize, View, Sort),
    Predicate,
    Width(Slot),
    IsSigned(Slot),
    Local(usize),
    /// A function's body, with its parameters among the definitions.
    Block(Body),
    Apply(Application),
}

pub(super) struct Application {
    pub primitive: &'static Primitive,
    pub is_on_reals: bool,
    /// Variants of `Format` and of `Round`.
    pub format: Option<&'static str>,
    pub round: Option<&'static str>,
    pub bound: Option<Name>,
    pub operands: Vec<Term>,
}
