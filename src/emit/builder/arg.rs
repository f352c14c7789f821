//! An operand as a rule sees it: one lane's value, wherever the lanes are.

use crate::ir::Scalar;
use crate::tables::Type;
use crate::visa::{Modifier, Operand, Region, Register, VarId};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::emit) enum Arg {
    #[default]
    Null,
    Immediate {
        bits: u64,
        ty: Type,
    },
    Register(Reg),
    Flag(Flag),
    /// The same operand in every instruction that is made from it.
    Fixed(Operand),
}

/// A varying value has a variable for each chunk of lanes, with consecutive ids. In each, an element's lanes are
/// side by side, and the elements of a vector follow each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::emit) struct Reg {
    pub var: VarId,
    /// In bytes.
    pub offset: u32,
    pub ty: Type,
    /// Elements of `ty` from lane to lane: 0 for a uniform value.
    pub stride: u8,
    pub count: u16,
    /// Bytes from one element of a vector to the next.
    pub pitch: u16,
    pub modifier: Modifier,
}

/// A bit for each lane. A uniform one has them all alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::emit) struct Flag {
    pub var: VarId,
    pub inverted: bool,
    pub is_uniform: bool,
}

/// The vISA type of an IR scalar. Integers are signed unless a rule says otherwise.
pub(in crate::emit) fn natural_type(scalar: Scalar) -> Type {
    match scalar {
        Scalar::I8 => Type::B,
        Scalar::Void | Scalar::I1 | Scalar::I16 => Type::W,
        Scalar::I32 => Type::D,
        Scalar::I64 => Type::Q,
        Scalar::F16 => Type::Hf,
        Scalar::F32 => Type::F,
        Scalar::F64 => Type::Df,
    }
}

pub(in crate::emit) fn unsigned_type(bytes: u32) -> Type {
    match bytes {
        1 => Type::Ub,
        2 => Type::Uw,
        4 => Type::Ud,
        _ => Type::Uq,
    }
}

impl Arg {
    pub fn immediate(bits: u64, ty: Type) -> Self {
        Self::Immediate { bits: bits & u64::MAX >> (64 - 8 * ty.bytes()), ty }
    }

    #[allow(dead_code, reason = "only a rule with a float literal calls it")]
    pub fn float(number: f64, ty: Type) -> Self {
        let scalar = [Scalar::F16, Scalar::F32].into_iter().find(|it| it.bytes() == ty.bytes()).unwrap_or(Scalar::F64);
        Self::immediate(scalar.float_bits(number), ty)
    }

    /// `count` uniform elements from `offset` bytes on.
    pub fn uniform(var: VarId, offset: u32, ty: Type, count: u16) -> Self {
        Self::Register(Reg { var, offset, ty, stride: 0, count, pitch: ty.bytes() as u16, modifier: Modifier::None })
    }

    pub fn predefined(var: VarId) -> Self {
        if var == VarId::SLM { Self::Fixed(Operand::state(var)) } else { Self::uniform(var, 0, Type::Ud, 1) }
    }

    /// The operand for the lanes from `lane` on, where a variable holds `chunk` lanes.
    #[inline(always)]
    pub fn operand(&self, lane: u8, chunk: u8) -> Operand {
        match *self {
            Self::Register(Reg { mut var, mut offset, ty, stride, modifier, .. }) => {
                if lane != 0 && stride != 0 {
                    var.0 += u32::from(lane / chunk);
                    offset += u32::from(lane % chunk) * u32::from(stride) * ty.bytes();
                }
                Register { var, offset, ty, region: Region::strided(stride), modifier }.into()
            }
            Self::Null => Operand::Null,
            Self::Fixed(operand) => operand,
            Self::Flag(flag) => Operand::Predicate(flag.var),
            // The hardware has no byte immediates.
            Self::Immediate { bits, ty: Type::B } => Operand::immediate(bits as i8 as u64, Type::W),
            Self::Immediate { bits, ty: Type::Ub } => Operand::immediate(bits, Type::Uw),
            Self::Immediate { bits, ty } => Operand::Immediate { bits, ty },
        }
    }

    pub fn ty(self) -> Option<Type> {
        match self {
            Self::Immediate { ty, .. } | Self::Register(Reg { ty, .. }) => Some(ty),
            Self::Fixed(operand) => operand.ty(),
            Self::Null | Self::Flag(_) => None,
        }
    }

    pub fn bytes(self) -> u32 {
        self.ty().map_or(0, Type::bytes)
    }

    pub fn count(self) -> u16 {
        if let Self::Register(reg) = self { reg.count } else { 1 }
    }

    pub fn variable(self) -> Option<VarId> {
        if let Self::Register(reg) = self { Some(reg.var) } else { None }
    }

    pub fn is_uniform(self) -> bool {
        match self {
            Self::Register(reg) => reg.stride == 0,
            Self::Flag(flag) => flag.is_uniform,
            Self::Null | Self::Immediate { .. } | Self::Fixed(_) => true,
        }
    }

    pub fn is_modified(self) -> bool {
        matches!(self, Self::Register(reg) if reg.modifier != Modifier::None)
    }

    pub fn element(self, index: u16) -> Self {
        self.elements(index, 1)
    }

    pub fn elements(self, first: u16, count: u16) -> Self {
        self.map(|reg| Reg { offset: reg.offset + u32::from(first) * u32::from(reg.pitch), count, ..reg })
    }

    /// Piece `index` of each lane's bytes, as `ty`, which is no wider.
    pub fn part(self, ty: Type, index: u32) -> Self {
        match self {
            Self::Immediate { bits, .. } => Self::immediate(bits.checked_shr(8 * ty.bytes() * index).unwrap_or(0), ty),
            _ => self.map(|reg| {
                let stride = reg.stride * (reg.ty.bytes() / ty.bytes()) as u8;
                Reg { offset: reg.offset + index * ty.bytes(), ty, stride, ..reg }
            }),
        }
    }

    /// The bytes of a uniform vector.
    pub fn as_dwords(self) -> Self {
        self.map(|reg| Reg { ty: Type::Ud, count: reg.count * reg.pitch / 4, pitch: 4, ..reg })
    }

    /// A uniform vector from element `first` on, for a whole-thread instruction whose lanes step by `stride`.
    pub fn run(self, first: u8, stride: u8) -> Self {
        self.element(first.into()).map(|reg| Reg { stride, ..reg })
    }

    /// A uniform vector by a vertical stride, a width and a horizontal stride, whichever lane an instruction starts at.
    pub fn in_region(self, [vertical, width, horizontal]: [u8; 3]) -> Self {
        let Self::Register(Reg { var, offset, ty, modifier, .. }) = self else { return self };
        Self::Fixed(Register { var, offset, ty, region: Region { vertical, width, horizontal }, modifier }.into())
    }

    pub fn unsigned(self) -> Self {
        self.part(unsigned_type(self.bytes()), 0)
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Immediate { bits, ty } if ty.is_float() => Self::immediate(bits ^ 1 << (8 * ty.bytes() - 1), ty),
            Self::Immediate { bits, ty } => Self::immediate(bits.wrapping_neg(), ty),
            _ => self.map(|reg| {
                let modifier = match reg.modifier {
                    Modifier::Negate => Modifier::None,
                    Modifier::Abs => Modifier::NegateAbs,
                    Modifier::NegateAbs => Modifier::Abs,
                    Modifier::None | Modifier::Invert => Modifier::Negate,
                };
                Reg { modifier, ..reg }
            }),
        }
    }

    pub fn absolute(self) -> Self {
        match self {
            Self::Immediate { bits, ty } if ty.is_signed() || ty.is_float() => {
                if bits >> (8 * ty.bytes() - 1) == 1 {
                    self.negated()
                } else {
                    self
                }
            }
            _ => self.map(|reg| Reg { modifier: Modifier::Abs, ..reg }),
        }
    }

    pub fn inverted(self) -> Self {
        match self {
            Self::Flag(flag) => Self::Flag(Flag { inverted: !flag.inverted, ..flag }),
            Self::Immediate { bits, ty } => Self::immediate(!bits, ty),
            _ => self.map(|reg| Reg { modifier: Modifier::Invert, ..reg }),
        }
    }

    fn map(self, change: impl FnOnce(Reg) -> Reg) -> Self {
        if let Self::Register(reg) = self { Self::Register(change(reg)) } else { self }
    }
}
