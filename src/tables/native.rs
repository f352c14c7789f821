//! Machine code: each encoding's instructions, the bits of their fields, their text and their compaction.

use std::ops::RangeInclusive;

pub(crate) use super::bits::Bits;
use super::compaction::Compaction;
use super::descriptor::Descriptor;
use super::opcode::{DistancePipe, ExtraBits, Opcode, OperandPlace, Pipe, SharedFunction};
use super::platform::{Feature, Platform};

// An encoding may inherit a layout that none of its instructions has.
#[allow(dead_code, unreachable_patterns, unused_parens, unused_variables, clippy::all)]
pub(super) mod generated {
    use super::*;
    use super::{Form, Piece};
    use crate::tables::compaction::Step;
    use crate::tables::descriptor::*;
    use crate::tables::opcode::*;

    include!(concat!(env!("OUT_DIR"), "/native.rs"));
}

pub use generated::{Instruction, NativeOpcode, Operand};
pub(crate) use generated::{SLOTS, raw};

/// The body of the reference page.
pub(crate) const REFERENCE: &str = include_str!(concat!(env!("OUT_DIR"), "/native.md"));

/// The number of the architecture register that holds nothing.
pub(crate) const NULL: u32 = 0;

pub(crate) struct Encoding {
    /// The bits of the opcode, and the one that marks a short instruction. Both sizes have them in the same place.
    pub opcode: u128,
    pub compacted: u128,
    forms: &'static [Form],
    /// The index of a form.
    by_opcode: [Option<usize>; <NativeOpcode as strum::EnumCount>::COUNT],
    by_code: fn(u128) -> Option<usize>,
    pub registers: &'static [RegisterFile],
    pub restrictions: &'static [Restriction],
    /// All of those that concern one instruction alone.
    pub keeps_restrictions: Term<bool>,
    /// What xegen's finalizer keeps to as well.
    pub precautions: &'static [Restriction],
    pub descriptors: &'static [Descriptor],
    pub units: &'static [(SharedFunction, u8)],
    /// How a result sets the flag.
    pub condition: &'static [Reading],
    /// By pipe.
    depths: [Option<u32>; Pipe::ALL.len()],
    pipe: Term,
    inferred_pipe: Term,
    pub latency: Term,
    pub occupancy: Term,
    pub reading_cycles: Term,
    pub predicate_bits: Term,
    pub late_reads: Term,
    pub merged_bytes: Term,
    pub can_be_overtaken: Term,
    pub can_overtake: Term,
    pub last_payload_register: Term,
    pub last_unit: Term,
    pub refuses_extended: Term,
    pub sampler_registers: Term,
    pub local_surface: Term,
    pub stateless_surface: Term,
    pub kept_sources: Term,
    pub refused_sources: Term,
    pub drains_pipes: Term,
    pub is_awaited: Term,
    pub whole_registers: Term,
    pub link_bytes: Term,
    pub implicit_accumulator: Term,
    pub response_length: Term,
    pub payload_length: Term,
    pub second_payload_length: Term,
}

pub(crate) type Term<T = i64> = fn(&Instruction, Platform) -> T;

pub(crate) struct Restriction {
    pub name: &'static str,
    pub text: &'static str,
    pub source: &'static str,
    pub holds: Term<bool>,
    /// With this, it need hold only on the paths from an instruction of the first kind, or else from the start, to one of
    /// the second.
    pub stretch: Option<(Option<Term<bool>>, Term<bool>)>,
}

/// What an instruction computes where a condition holds.
pub(crate) struct Reading {
    pub holds: Option<Term<bool>>,
    pub steps: &'static [Application],
}

pub(crate) struct Application {
    pub subject: Subject,
    /// Each with whether it is written.
    pub operands: &'static [(Argument, bool)],
    /// The opcode's fields, by their index.
    pub fields: &'static [(usize, Term)],
}

#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Opcode(Opcode),
    /// The index of a meaning that only machine code has.
    Free(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Argument {
    Dst,
    /// The second half of a result that has two.
    High,
    Src0,
    Src1,
    Src2,
    /// A bit for each lane.
    Flag,
    /// The first accumulator, at the destination's place and type.
    Accumulator,
    /// The same with the 32 bits more that it has for each dword.
    WideAccumulator,
    /// Of the type of the last source.
    Zero,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mark {
    /// To negate a source is to invert its bits.
    Bitwise,
    /// Its condition chooses a source, and sets no flag.
    Chooses,
    /// The whole thread goes on at `jump`.
    Jumps,
    /// Whether it does depends on all lanes.
    Votes,
    /// The lanes that take it go to `destination`.
    Parks,
    /// They go to the instruction after that.
    ParksPast,
    /// The lanes that do not take it go to `jump`.
    ParksOthers,
    /// The lanes that take it go back to `jump`.
    Loops,
    Rejoins,
    Calls,
    /// Its target is an address, not a distance.
    Absolute,
    Returns,
    ReadsAccumulator,
    WritesAccumulator,
    /// Another thread gives half of its last source.
    Shares,
    /// Its result has low halves, and from the next register on high ones.
    Halves,
    /// Its first source is a table, and its second has indices.
    LooksUp,
    /// A message with a descriptor of 64 bits.
    Wide,
    /// It can name any register.
    Far,
    /// It is sent after the threads that this one depends on.
    Awaits,
}

/// What the scoreboard makes of a register.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// Nothing: the hardware keeps its uses in order.
    Plain,
    General,
    Accumulator,
    Address,
    /// It is written only when the pipes that are in order are empty.
    Drained,
    Flag,
    Scalar,
    /// All of the thread's instructions depend on it.
    State,
}

/// An instruction in one encoding.
pub(crate) struct Form {
    pub opcode: NativeOpcode,
    /// In its bits.
    pub code: u128,
    pub needs: Option<Feature>,
    /// A bit for each.
    marks: u32,
    layout: usize,
    pub compaction: Option<Compaction>,
    pub means: &'static [Reading],
}

/// Architecture registers of one name.
pub(crate) struct RegisterFile {
    pub name: &'static str,
    pub kind: Kind,
    pub numbers: RangeInclusive<u32>,
    /// Whether the name is written with an index.
    pub is_numbered: bool,
}

/// A field of the instruction, or of one of its operands.
pub(crate) struct SlotInfo {
    pub path: &'static str,
    pub is_flag: bool,
    pub is_signed: bool,
    /// Those of an enum's values.
    pub spellings: &'static [&'static [&'static str]],
}

/// What is done with each clause of a layout. The walk ends at the first that gives `false`.
pub(crate) trait Walker: Sized {
    type Choice;

    /// `codes` pairs each value with its bits. Without any, the bits are the value.
    fn field<const SLOT: u8>(&mut self, bits: Bits, codes: &[(i64, u64)]) -> bool;
    fn constant<const SLOT: u8>(&mut self, value: i64) -> bool;
    /// Of the fields that it has so far.
    fn evaluate(&self, term: Term) -> i64;
    fn fixed(&mut self, mask: u128, value: u128) -> bool;
    fn text(&mut self, pieces: &'static [Piece], is_option: bool) -> bool;
    /// Starts to look for the first case that fits.
    fn choose(&self) -> Self::Choice;
    /// One that does not fit leaves no trace. `LACKS` has a bit for each slot that only other cases set.
    fn case<const LACKS: u128>(&mut self, choice: &mut Self::Choice, walk: impl FnOnce(&mut Self) -> bool) -> bool;
}

pub(crate) enum Piece {
    Literal(&'static str),
    Mnemonic,
    Field(u8, NumberView),
    Operand(usize, OperandView),
    /// Left out if each of its fields is zero.
    Optional(&'static [Piece]),
}

#[derive(Clone, Copy)]
pub(crate) enum NumberView {
    Plain,
    Hex,
    /// The instruction so many bytes from this one.
    Label,
    /// The instruction so many bytes from the first.
    Address,
}

#[derive(Clone, Copy)]
pub(crate) enum OperandView {
    Register,
    /// The register, and the index of the first element in it.
    Element,
    Value,
    Negation,
}

/// From pairs of a place and its value, for the generated tables. The first pair of a place counts.
const fn sparse<T: Copy, const COUNT: usize>(mut pairs: &[(usize, T)]) -> [Option<T>; COUNT] {
    let mut table = [None; COUNT];
    while let [rest @ .., (place, value)] = pairs {
        (table[*place], pairs) = (Some(*value), rest);
    }
    table
}

impl Form {
    pub fn is(&self, mark: Mark) -> bool {
        self.marks >> mark as u32 & 1 == 1
    }

    pub fn walk(&self, walker: &mut impl Walker) -> bool {
        generated::walk(self.layout, walker)
    }
}

impl RegisterFile {
    pub fn name(&self, number: u32) -> String {
        if self.is_numbered { format!("{}{}", self.name, number - self.numbers.start()) } else { self.name.to_owned() }
    }
}

impl Encoding {
    pub fn form(&self, opcode: NativeOpcode) -> Option<&'static Form> {
        self.by_opcode[opcode as usize].map(|at| &self.forms[at])
    }

    pub fn form_named(&self, name: &str) -> Option<&'static Form> {
        self.forms.iter().find(|form| <&str>::from(form.opcode) == name)
    }

    /// The one that has these bits for its opcode.
    pub fn form_with(&self, code: u128) -> Option<&'static Form> {
        (self.by_code)(code).map(|at| &self.forms[at])
    }

    /// Whether its messages have one descriptor of 64 bits, and their addresses in the scalar register.
    #[inline]
    pub fn has_wide_descriptors(&self) -> bool {
        self.form(NativeOpcode::Send).is_none()
    }

    /// The instruction that sends such a message.
    pub fn wide_send(&self, awaits: bool, is_far: bool) -> Result<NativeOpcode, String> {
        let fits =
            |form: &&Form| form.is(Mark::Wide) && form.is(Mark::Awaits) == awaits && form.is(Mark::Far) == is_far;
        self.forms.iter().find(fits).map(|form| form.opcode).ok_or_else(|| "no instruction sends this message".into())
    }

    pub fn register(&self, number: u32) -> Option<&RegisterFile> {
        self.registers.iter().find(|file| file.numbers.contains(&number))
    }

    /// The number of the first register of a kind.
    pub fn first(&self, kind: Kind) -> Option<u32> {
        self.registers.iter().filter(|file| file.kind == kind).map(|file| *file.numbers.start()).min()
    }

    pub fn pipe_of(&self, instruction: &Instruction, platform: Platform) -> Pipe {
        Pipe::ALL[(self.pipe)(instruction, platform) as usize]
    }

    /// The pipe that the instruction's distance counts in, unless that is each.
    pub fn awaited_pipe(&self, instruction: &Instruction, platform: Platform) -> Option<Pipe> {
        Some(match instruction.distance_pipe {
            DistancePipe::All => return None,
            DistancePipe::Inferred => Pipe::ALL[(self.inferred_pipe)(instruction, platform) as usize],
            DistancePipe::Float => Pipe::Float,
            DistancePipe::Integer => Pipe::Integer,
            DistancePipe::Long => Pipe::Long,
            DistancePipe::Math => Pipe::Math,
            DistancePipe::Scalar => Pipe::Scalar,
        })
    }

    /// How many instructions must enter a pipe for one to have left it, if it is in order.
    pub fn depth(&self, pipe: Pipe) -> Option<u32> {
        self.depths[pipe as usize]
    }
}

impl Operand {
    /// Its first byte within its register.
    pub fn start(&self) -> u32 {
        self.byte.into()
    }

    /// Its vertical stride, width and stride, also where its layout states only some of them.
    pub fn region(&self) -> [u32; 3] {
        match (self.vertical.into(), self.width.into(), self.stride.into()) {
            (_, 0, _) if self.extra_bits != ExtraBits::None => [1, 1, 0],
            (vertical, 0, 0) => [vertical, 1, 0],
            (0, 0, stride) => [stride, 1, 0],
            (vertical, 0, stride) => [vertical, (vertical / stride).max(1), stride],
            (vertical, width, stride) => [vertical, width, stride],
        }
    }
}

/// What a call leaves in its link after the address to return to.
pub(crate) const LINK_MASK_BYTES: u32 = 4;

impl<Operands> Instruction<Operands> {
    /// Whether it sends a descriptor of 64 bits, which leaves the payload's length to the instruction.
    pub(crate) fn is_wide_message(&self) -> bool {
        self.first_length > 0
    }
}

impl Instruction {
    /// The bytes from the low halves of its result to the high ones.
    pub fn half_bytes(&self, platform: Platform) -> u32 {
        let result = &self.operands[0];
        (self.lanes * u32::from(result.stride) * result.r#type.bytes()).next_multiple_of(platform.grf_bytes())
    }

    /// Where the scalar register has a message's base and its sampler's state, if it takes them.
    pub fn scalars(&self) -> [Option<u32>; 2] {
        [self.has_base.then_some(self.base_byte.into()), self.has_state.then_some(self.state_byte.into())]
    }

    /// Of a product: the register and the byte at which the scales of its right matrix start, and those of its left.
    pub fn scales(&self) -> [Option<(u32, u32)>; 2] {
        [
            self.scales_right.then_some((self.right_scales, self.right_byte.into())),
            self.scales_left.then_some((self.left_scales, self.left_byte.into())),
        ]
    }

    /// Those that it has.
    pub fn sources(&self) -> impl Iterator<Item = &Operand> {
        self.operands[1..].iter().filter(|source| source.place != OperandPlace::Absent)
    }
}

impl Platform {
    /// How its machine code is encoded, if the definitions say.
    pub(crate) fn encoding(self) -> Option<&'static Encoding> {
        generated::PLATFORM_ENCODINGS[self.index()].map(|at| &generated::ENCODINGS[at])
    }
}
