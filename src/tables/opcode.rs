//! The description of an opcode or message.

use super::{Feature, Platform};

#[allow(dead_code, unused_parens, unused_variables, clippy::all)]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));
}

pub use generated::*;

pub(crate) struct OpcodeInfo {
    pub name: &'static str,
    pub docs: &'static str,
    pub is_message: bool,
    pub operands: &'static [OperandInfo],
    pub fields: &'static [FieldInfo],
    pub defaults: Fields,
    pub needs: &'static [Feature],
    pub(super) allows: u16,
    pub(super) properties: u16,
    /// The operands that may change places.
    pub commutes: &'static [usize],
    /// The execution sizes; empty when all are legal.
    pub lanes: &'static [u32],
    /// Operand types must fit one of these, if there are any.
    pub type_maps: &'static [TypeMap],
    pub requirements: &'static [Formula<bool>],
    /// A field, the value that a platform needs there in place of the one that rules give, and when.
    pub adaptations: &'static [(usize, i64, Formula<bool>)],
    /// The source of `syntax`.
    pub text: &'static str,
    pub syntax: &'static [Piece],
}

#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub(crate) enum Allow {
    Predicate,
    Saturate,
    /// `(-)`, `(abs)` and `(-abs)`.
    Negate,
    /// `(~)`.
    Invert,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub(crate) enum Property {
    Load,
    Store,
    Branch,
    Synchronizing,
    Sampler,
    /// The finalizer does not split it by lanes, and its operands are not plain regions.
    Unsplittable,
    /// The finalizer loses its fields when it splits it, so no operand may span more than two registers.
    Fragile,
}

pub(crate) struct OperandInfo {
    pub name: &'static str,
    pub is_output: bool,
    pub(super) kinds: u16,
    /// May be left off the end.
    pub optional: bool,
    /// Stands for all the remaining operands.
    pub variadic: bool,
    /// The bytes that move through it.
    pub size: Option<Formula<i64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum OperandKind {
    /// A region of a variable, an indirect region, or an immediate.
    Vector,
    /// As a vector, with one value for all lanes.
    Scalar,
    /// Bytes from the start of a register on: `V.0`.
    Raw,
    /// As raw, written `V`.
    Payload,
    /// One element, `V(0,1)`, or a number without a type.
    Value,
    /// Bytes from an element on: `V(0,0)`.
    Cell,
    Predicate,
    Address,
    AddressOf,
    /// An element of a surface or sampler variable: `T6(0)`.
    State,
    Surface,
    Sampler,
    Label,
    Function,
    /// A whole variable.
    Variable,
    /// Text older than version 4.2 may lack the operand.
    Recent,
}

pub(crate) struct FieldInfo {
    pub name: &'static str,
    /// Where it lies in an instruction's packed fields.
    pub offset: usize,
    pub bytes: usize,
    pub default: u32,
    /// The legal values; empty when all are.
    pub choices: &'static [u32],
    pub notation: Notation,
}

/// The values of an instruction's fields, packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fields(pub(super) [u8; 16]);

impl Fields {
    #[inline]
    pub fn get(self, field: &FieldInfo) -> i64 {
        self.read(field.offset, field.bytes, matches!(field.notation, Notation::Signed))
    }

    #[inline]
    pub(super) fn read(self, offset: usize, bytes: usize, is_signed: bool) -> i64 {
        let unused = 128 - 8 * bytes;
        let top = u128::from_le_bytes(self.0) << (unused - 8 * offset);
        if is_signed { (top as i128 >> unused) as i64 } else { (top >> unused) as i64 }
    }

    #[inline]
    pub fn set(&mut self, field: &FieldInfo, value: i64) {
        self.0[field.offset..][..field.bytes].copy_from_slice(&value.to_le_bytes()[..field.bytes]);
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Notation {
    /// The spellings of each value of an enum.
    Words(&'static [&'static [&'static str]]),
    Flag(&'static str),
    Decimal,
    /// Bare hexadecimal digits.
    Hex,
    /// `+0x10` or `-0x10`.
    Signed,
}

pub(crate) struct TypeMap {
    /// For each operand, a bit for each [`Type`] that it may have.
    pub types: &'static [u32],
    pub needs: &'static [Feature],
    /// Whether the finalizer emulates it where those features are missing.
    pub emulated: bool,
}

pub(crate) struct Formula<T> {
    pub text: &'static str,
    pub evaluate: fn(Form, Platform) -> T,
}

pub(super) fn round_up(value: i64, unit: i64) -> i64 {
    value.saturating_add(unit - 1).checked_div(unit).unwrap_or(0) * unit
}

pub(super) fn power_of_two(value: i64) -> i64 {
    (value.clamp(1, 1 << 62) as u64).next_power_of_two() as i64
}

/// What a formula may ask of an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Form<'a> {
    pub lanes: u8,
    pub fields: &'a Fields,
    pub operands: &'a dyn Operands,
}

pub(crate) trait Operands {
    fn is_present(&self, index: usize) -> bool;
    /// 0 for an operand without a type.
    fn element_bytes(&self, index: usize) -> u32;
    fn is_float(&self, index: usize) -> bool;
}

/// A part of an instruction's text.
pub(crate) enum Piece {
    Text(&'static str),
    Exec,
    Saturate,
    Field(usize),
    Operand(usize),
    /// Left out when its fields have their defaults and its operands are null.
    Optional(&'static [Piece]),
}

impl Opcode {
    #[inline]
    pub fn info(self) -> &'static OpcodeInfo {
        &OPCODES[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    #[inline]
    pub fn allows(self, what: Allow) -> bool {
        self.info().allows >> what as u16 & 1 != 0
    }

    #[inline]
    pub fn is(self, property: Property) -> bool {
        self.info().properties >> property as u16 & 1 != 0
    }

    /// A feature that the opcode needs and the platform lacks.
    pub fn missing_feature(self, platform: Platform) -> Option<Feature> {
        self.info().needs.iter().copied().find(|feature| !platform.has(*feature))
    }

    /// The description of the operand at `index`, counting each of a variadic one.
    #[inline]
    pub fn operand(self, index: usize) -> Option<&'static OperandInfo> {
        let operands = self.info().operands;
        operands.get(index).or_else(|| operands.last().filter(|last| last.variadic))
    }
}

impl OperandInfo {
    #[inline]
    pub fn takes(&self, kind: OperandKind) -> bool {
        self.kinds >> kind as u16 & 1 != 0
    }

    /// Whether it is just a surface or a sampler. Where states have addresses, a variable holds that.
    #[inline]
    pub fn names_state(&self) -> bool {
        self.kinds & !(1 << OperandKind::Surface as u16 | 1 << OperandKind::Sampler as u16) == 0
    }

    /// Whether it takes a run of bytes, with no region.
    #[inline]
    pub fn is_bytes(&self) -> bool {
        self.takes(OperandKind::Raw) || self.takes(OperandKind::Payload) || self.takes(OperandKind::Cell)
    }
}

impl TypeMap {
    pub fn admits(&self, operand: usize, ty: Type) -> bool {
        self.types.get(operand).is_none_or(|types| types >> ty as u32 & 1 != 0)
    }
}
