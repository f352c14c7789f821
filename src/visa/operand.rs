//! The operands of an instruction.

use super::VarId;
use crate::tables::Type;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    /// `%null`, or an operand that is left out.
    #[default]
    Null,
    /// Part of a general variable: a region, or raw bytes.
    Register(Register),
    /// `r[A(slot),offset]`: the region at an address, plus `offset` bytes.
    Indirect {
        address: VarId,
        slot: u8,
        offset: i16,
        ty: Type,
        region: Region,
        modifier: Modifier,
    },
    /// `bits` is zero above the type's size.
    Immediate {
        bits: u64,
        ty: Type,
    },
    Predicate(VarId),
    /// `A(slot)<width>`.
    Address {
        var: VarId,
        slot: u8,
        width: u8,
    },
    /// `&V[offset]`, in bytes.
    AddressOf {
        var: VarId,
        offset: i32,
    },
    /// An element of a surface or sampler variable.
    State {
        var: VarId,
        index: u8,
    },
    Label(LabelId),
    /// A function or a global symbol.
    Symbol(SymbolId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Register {
    pub var: VarId,
    /// In bytes, a multiple of the type's size.
    pub offset: u32,
    /// Need not be the variable's own type.
    pub ty: Type,
    /// Raw operands ignore it.
    pub region: Region,
    pub modifier: Modifier,
}

/// `<vertical;width,horizontal>`: lane `i` is element `i / width * vertical + i % width * horizontal`.
/// A destination is a [`Region::strided`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Region {
    pub vertical: u8,
    pub width: u8,
    pub horizontal: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Modifier {
    #[default]
    None,
    Negate,
    Abs,
    NegateAbs,
    Invert,
}

impl Modifier {
    pub(super) const ALL: [Self; 4] = [Self::Negate, Self::Abs, Self::NegateAbs, Self::Invert];

    pub(super) fn text(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Negate => "(-)",
            Self::Abs => "(abs)",
            Self::NegateAbs => "(-abs)",
            Self::Invert => "(~)",
        }
    }
}

impl Region {
    pub const SCALAR: Self = Self::strided(0);
    pub const CONTIGUOUS: Self = Self::strided(1);
    /// As `vertical` of an indirect operand: each row has an address of its own, in consecutive slots.
    pub const ADDRESS_PER_ROW: u8 = u8::MAX;
    /// An indirect operand with an address for each lane.
    pub const PER_LANE: Self = Self { vertical: Self::ADDRESS_PER_ROW, width: 1, horizontal: 0 };

    pub const fn strided(stride: u8) -> Self {
        Self { vertical: stride, width: 1, horizontal: 0 }
    }

    /// The element that a lane uses.
    #[inline]
    pub fn element(self, lane: u32) -> u32 {
        let width = u32::from(self.width.max(1));
        lane / width * u32::from(self.vertical) + lane % width * u32::from(self.horizontal)
    }

    /// The last element that so many lanes reach.
    #[inline]
    pub fn furthest(self, lanes: u32) -> u32 {
        let last = lanes.saturating_sub(1);
        match u32::from(self.width) {
            ..=1 => last * u32::from(self.vertical),
            // The last row may be short.
            width => self.element(last).max(self.element((last / width * width).saturating_sub(1))),
        }
    }

    /// The stride as a destination. A scalar one is written `<1>`.
    #[inline]
    pub fn destination_stride(self) -> u8 {
        (if self.width == 1 { self.vertical } else { self.horizontal }).max(1)
    }
}

impl Register {
    pub fn new(var: VarId, offset: u32, ty: Type, region: Region) -> Self {
        Self { var, offset, ty, region, modifier: Modifier::None }
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl Operand {
    /// An element for each lane, or raw bytes, from `offset` bytes on.
    pub fn vector(var: VarId, offset: u32, ty: Type) -> Self {
        Register::new(var, offset, ty, Region::CONTIGUOUS).into()
    }

    /// One element for all lanes.
    pub fn scalar(var: VarId, offset: u32, ty: Type) -> Self {
        Register::new(var, offset, ty, Region::SCALAR).into()
    }

    /// Keeps as many of the bits as the type has.
    pub fn immediate(bits: u64, ty: Type) -> Self {
        Self::Immediate { bits: bits & u64::MAX >> (64 - 8 * ty.bytes()), ty }
    }

    pub fn state(var: VarId) -> Self {
        Self::State { var, index: 0 }
    }

    #[inline]
    pub fn ty(self) -> Option<Type> {
        match self {
            Self::Register(Register { ty, .. }) | Self::Indirect { ty, .. } | Self::Immediate { ty, .. } => Some(ty),
            _ => None,
        }
    }

    /// The variable that it names: for an indirect operand, the address variable.
    #[inline]
    pub fn variable(self) -> Option<VarId> {
        match self {
            Self::Register(Register { var, .. })
            | Self::Indirect { address: var, .. }
            | Self::Predicate(var)
            | Self::Address { var, .. }
            | Self::AddressOf { var, .. }
            | Self::State { var, .. } => Some(var),
            Self::Null | Self::Immediate { .. } | Self::Label(_) | Self::Symbol(_) => None,
        }
    }

    pub fn modifier(self) -> Modifier {
        match self {
            Self::Register(Register { modifier, .. }) | Self::Indirect { modifier, .. } => modifier,
            _ => Modifier::None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct LabelId(pub u32);

/// An index into [`super::Function::symbols`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct SymbolId(pub u32);
