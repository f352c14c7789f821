//! Lays a function's variables out in a frame, and resolves operands to places in it.

use crate::meaning::Format;
use crate::sim::machine::code::{Class, Modifier, Operand, Place, Region, RegisterAddress, Scalar, predefined};
use crate::tables::Type;
use crate::visa::{self, VarId, VariableKind};

pub(in crate::sim) struct Frame<'a> {
    pub function: &'a visa::Function,
    pub bytes: u32,
    /// The offset and size of each variable that the simulator has.
    extents: Vec<Option<(u32, u32)>>,
}

fn predefined_offset(var: VarId) -> Option<u32> {
    Some(match var {
        VarId::R0 => predefined::R0,
        VarId::GROUP_ID_X => predefined::R0 + 4,
        VarId::GROUP_ID_Y => predefined::R0 + 24,
        VarId::GROUP_ID_Z => predefined::R0 + 28,
        VarId::CR0 => predefined::CR0,
        VarId::SR0 => predefined::SR0,
        VarId::CE0 => predefined::CE0,
        VarId::HW_ID => predefined::HW_ID,
        VarId::SP => predefined::SP,
        VarId::FP => predefined::FP,
        VarId::IMPL_ARG_BUF_PTR => predefined::IMPLICIT_ARGUMENTS,
        VarId::LOCAL_ID_BUF_PTR => predefined::LOCAL_IDS,
        VarId::TSC => predefined::TIMESTAMP,
        VarId::MSG0 => predefined::MSG0,
        VarId::DBG0 => predefined::DEBUG,
        VarId::SCRATCHLOC => predefined::SCRATCH_POINTER,
        VarId::ARG | VarId::RETVAL => predefined::ARGUMENTS,
        _ => return None,
    })
}

pub(in crate::sim) fn scalar_type(ty: Type) -> Scalar {
    let (bytes, class) = match ty {
        Type::Hf => (2, Class::Float(Format::Half)),
        Type::Bf => (2, Class::Float(Format::BFloat)),
        Type::F | Type::Vf => (4, Class::Float(Format::Single)),
        Type::Df => (8, Class::Float(Format::Double)),
        Type::V => (2, Class::Signed),
        Type::Uv => (2, Class::Unsigned),
        _ => (ty.bytes() as u8, if ty.is_signed() { Class::Signed } else { Class::Unsigned }),
    };
    Scalar { bytes, class }
}

pub(in crate::sim) fn immediate(bits: u64, ty: Type) -> Place {
    let nibble = |index: u32| bits >> (4 * index) & 15;
    // One sign bit, three of exponent with a bias of 3, and four of fraction.
    let small_float =
        |byte: u64| (byte & 0x80) << 24 | if byte & 0x7f == 0 { 0 } else { ((byte & 0x7f) + (124 << 4)) << 19 };
    match ty {
        Type::Uv => Place::Packed((0..8).map(nibble).collect()),
        Type::V => Place::Packed((0..8).map(|index| (nibble(index) ^ 8).wrapping_sub(8) & 0xffff).collect()),
        Type::Vf => Place::Packed((0..4).map(|index| small_float(bits >> (8 * index) & 0xff)).collect()),
        _ => Place::Immediate(bits),
    }
}

fn modifier(modifier: visa::Modifier) -> Modifier {
    use visa::Modifier::*;
    Modifier {
        absolute: matches!(modifier, Abs | NegateAbs),
        negate: matches!(modifier, Negate | NegateAbs),
        invert: modifier == Invert,
    }
}

fn byte_region(region: visa::Region, ty: Type) -> Region {
    let bytes = |elements: u8| u32::from(elements) * ty.bytes();
    Region { vertical: bytes(region.vertical), width: region.width.max(1).into(), horizontal: bytes(region.horizontal) }
}

impl<'a> Frame<'a> {
    pub fn new(function: &'a visa::Function) -> Result<Self, String> {
        let mut frame = Self { function, bytes: predefined::END, extents: Vec::new() };
        for (variable, var) in function.variables.iter().zip((0..).map(VarId)) {
            let size = variable.count.saturating_mul(match variable.kind {
                VariableKind::Address => RegisterAddress::BYTES,
                _ => variable.ty.bytes(),
            });
            if size >= RegisterAddress::MAX_VARIABLE || frame.bytes + size >= RegisterAddress::MAX_FRAME {
                return Err(format!("the variables of `{}` are too large to simulate", function.name));
            }
            let size = if variable.kind == VariableKind::Predicate { 4 } else { size };
            if var.predefined_name().is_some() && variable.kind == VariableKind::General {
                frame.extents.push(predefined_offset(var).map(|offset| (offset, size)));
            } else {
                frame.extents.push(Some((frame.bytes, size)));
                frame.bytes += size.next_multiple_of(8);
            }
        }
        Ok(frame)
    }

    pub fn extent(&self, var: VarId) -> Result<(u32, u32), String> {
        self.extents[var.index()]
            .ok_or_else(|| format!("the simulator does not model {}", self.function.variable_name(var)))
    }

    /// The place in the frame of `size` bytes of a variable.
    pub fn span(&self, var: VarId, offset: u32, size: u32) -> Result<u32, String> {
        let (start, limit) = self.extent(var)?;
        let end = offset.saturating_add(size);
        if end > limit {
            let name = self.function.variable_name(var);
            return Err(format!("out-of-bounds operand: it uses {end} bytes of {name}, which has {limit}"));
        }
        Ok(start + offset)
    }

    pub fn address_of(&self, var: VarId, offset: i32) -> Result<Operand, String> {
        let (start, size) = self.extent(var)?;
        Ok(Operand::constant(RegisterAddress { start, size, offset: offset as u16 }.pack()))
    }

    /// A predicate read as an integer.
    pub fn predicate_bits(&self, var: VarId) -> Result<Operand, String> {
        let bytes = if self.function.variable(var).count > 16 { 4 } else { 2 };
        Ok(Operand::new(Place::Strided { offset: self.extent(var)?.0, stride: 0 }, Scalar::unsigned(bytes)))
    }

    fn region(&self, var: VarId, offset: u32, region: Region, ty: Scalar, count: u32) -> Result<Operand, String> {
        let positions = || (0..count as usize).map(|lane| region.position(lane));
        let offset = self.span(var, offset, positions().max().unwrap_or(0) + u32::from(ty.bytes))?;
        Ok(Operand::new(Place::of_region(offset, region, count), ty))
    }

    /// The lanes of a raw operand, or zeros if it is null.
    pub fn packed(&self, operand: visa::Operand, bytes: u32, count: u32) -> Result<Operand, String> {
        let (ty, region) = (Scalar::unsigned(bytes as u8), Region { vertical: bytes, width: 1, horizontal: 0 });
        match operand {
            visa::Operand::Register(register) => self.region(register.var, register.offset, region, ty, count),
            _ => Ok(Operand::constant(0)),
        }
    }

    pub fn source(&self, operand: visa::Operand, count: u32) -> Result<Operand, String> {
        let address_bytes = RegisterAddress::BYTES;
        let mut decoded = match operand {
            visa::Operand::Null => Operand::new(Place::Null, Scalar::unsigned(4)),
            visa::Operand::Immediate { bits, ty } => Operand::new(immediate(bits, ty), scalar_type(ty)),
            visa::Operand::Register(visa::Register { var, offset, ty, region, .. }) => {
                self.region(var, offset, byte_region(region, ty), scalar_type(ty), count)?
            }
            visa::Operand::Indirect { address, slot, offset, ty, region, .. } => {
                let per_row = region.vertical == visa::Region::ADDRESS_PER_ROW;
                let region = byte_region(region, ty);
                let slots = if per_row { count.div_ceil(region.width) } else { 1 };
                let address = self.span(address, u32::from(slot) * address_bytes, slots * address_bytes)?;
                Operand::new(Place::Indirect { address, offset: offset.into(), region, per_row }, scalar_type(ty))
            }
            visa::Operand::Predicate(var) => {
                Operand::new(Place::Predicate { offset: self.extent(var)?.0 }, Scalar::unsigned(1))
            }
            visa::Operand::Address { var, slot, width } => {
                let region = Region { vertical: 0, width: width.max(1).into(), horizontal: address_bytes };
                self.region(var, u32::from(slot) * address_bytes, region, Scalar::unsigned(8), count)?
            }
            visa::Operand::AddressOf { var, offset } => self.address_of(var, offset)?,
            visa::Operand::State { var, index } => {
                self.packed(visa::Operand::vector(var, 4 * u32::from(index), Type::Ud), 4, count)?
            }
            visa::Operand::Label(_) | visa::Operand::Symbol(_) => return Err("a value is needed, not a name".into()),
        };
        decoded.modifier = modifier(operand.modifier());
        Ok(decoded)
    }

    pub fn destination(&self, mut operand: visa::Operand, count: u32) -> Result<Operand, String> {
        match &mut operand {
            visa::Operand::Register(visa::Register { region, .. }) | visa::Operand::Indirect { region, .. } => {
                *region = visa::Region::strided(region.destination_stride());
            }
            visa::Operand::Address { width, .. } => *width = 32,
            _ => {}
        }
        self.source(operand, count)
    }
}
