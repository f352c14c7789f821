//! Reads an operand.

use super::cursor::{Cursor, Parsed, Problem};
use super::directive::element_type;
use super::{Binding, Parser};
use crate::tables::{OperandInfo, OperandKind, Type};
use crate::visa::{Modifier, Operand, Region, Register, VariableKind};

impl Parser<'_> {
    /// It writes the operand in its place, since a copy of one that was just put together stalls the processor.
    pub(super) fn operand(&mut self, cursor: &mut Cursor, info: &OperandInfo, operand: &mut Operand) -> Parsed<()> {
        let is_named = cursor.peek().is_some_and(|it| it.is_ascii_uppercase());
        match is_named && !info.takes(OperandKind::Label) && !info.takes(OperandKind::Function) {
            true => self.direct(cursor, info, Modifier::None).map(|it| *operand = it),
            false => self.any_operand(cursor, info).map(|it| *operand = it),
        }
    }

    #[inline(never)]
    fn any_operand(&mut self, cursor: &mut Cursor, info: &OperandInfo) -> Parsed<Operand> {
        if info.takes(OperandKind::Label) {
            return Ok(Operand::Label(self.label(&cursor.name_or_string()?)));
        } else if info.takes(OperandKind::Function) {
            return Ok(Operand::Symbol(self.symbol(cursor.name_or_string()?.into())));
        }
        match cursor.peek() {
            Some(b'-' | b'0'..=b'9') if info.takes(OperandKind::Value) => untyped_immediate(cursor),
            Some(b'-' | b'0'..=b'9') => immediate(cursor),
            Some(b'&') => self.address_of(cursor),
            Some(b'(' | b'r') => {
                let modifier =
                    Modifier::ALL.into_iter().find(|it| cursor.peek() == Some(b'(') && cursor.eat(it.text()));
                let modifier = modifier.unwrap_or_default();
                if cursor.eat("r[") {
                    self.indirect(cursor, info, modifier)
                } else {
                    self.direct(cursor, info, modifier)
                }
            }
            _ => self.direct(cursor, info, Modifier::None),
        }
    }

    fn address_of(&self, cursor: &mut Cursor) -> Parsed<Operand> {
        cursor.expect("&")?;
        let Binding { var, offset, .. } = self.variable(cursor)?;
        let mut offset = offset as i32;
        if cursor.eat("[") {
            // The format keeps 16 bits, and IGC prints a negative offset as unsigned.
            offset += i32::from(cursor.number::<i32>()? as i16);
            cursor.expect("]")?;
        }
        Ok(Operand::AddressOf { var, offset })
    }

    fn indirect(&self, cursor: &mut Cursor, info: &OperandInfo, modifier: Modifier) -> Parsed<Operand> {
        let address = self.variable(cursor)?.var;
        let slot = index(cursor)?;
        let offset = if cursor.eat(",") { cursor.number()? } else { 0 };
        cursor.expect("]")?;
        let region = region(cursor, info)?;
        cursor.expect(":")?;
        Ok(Operand::Indirect { address, slot, offset, ty: element_type(cursor)?, region, modifier })
    }

    #[inline(always)]
    fn direct(&self, cursor: &mut Cursor, info: &OperandInfo, modifier: Modifier) -> Parsed<Operand> {
        let binding = self.binding(cursor)?;
        if let Some(Binding { var, .. }) = binding {
            match self.function.variable(var).kind {
                VariableKind::General => {}
                _ if modifier != Modifier::None => return cursor.refuse("this operand takes no modifier".to_owned()),
                VariableKind::Predicate => return Ok(Operand::Predicate(var)),
                VariableKind::Address if info.takes(OperandKind::Variable) => {
                    return Ok(Operand::Address { var, slot: 0, width: 1 });
                }
                VariableKind::Address => {
                    let slot = index(cursor)?;
                    cursor.expect("<")?;
                    let width = cursor.number()?;
                    return cursor.expect(">").map(|()| Operand::Address { var, slot, width });
                }
                VariableKind::Surface | VariableKind::Sampler => {
                    let index = if info.takes(OperandKind::State) { index(cursor)? } else { 0 };
                    return Ok(Operand::State { var, index });
                }
            }
        }

        if info.names_state() {
            // IGC prints the address of a state with a region and an index in some messages, and bare in others.
            cursor.eat("(0,0)<0;1,0>[0]");
            return Ok(binding.map_or(Operand::Null, |Binding { var, offset, ty }| Operand::scalar(var, offset, ty)));
        }
        let has_region = info.takes(OperandKind::Vector) || info.takes(OperandKind::Scalar);
        let is_raw = info.takes(OperandKind::Raw) || info.takes(OperandKind::Payload);
        let element_bytes = binding.map_or(1, |binding| binding.ty.bytes());
        let mut offset = 0;
        let mut shape = if info.takes(OperandKind::Value) { Region::SCALAR } else { Region::CONTIGUOUS };
        if cursor.rest.starts_with('.') && (is_raw || info.takes(OperandKind::Value)) {
            cursor.eat(".");
            offset = u32::from(cursor.number::<u16>()?);
        } else if has_region || info.takes(OperandKind::Cell) || info.takes(OperandKind::Value) {
            if cursor.rest.starts_with('(') && !cursor.eat("(0,0)") {
                cursor.eat("(");
                offset = u32::from(cursor.number::<u16>()?) * self.platform.grf_bytes();
                cursor.expect(",")?;
                offset += u32::from(cursor.number::<u16>()?) * element_bytes;
                cursor.expect(")")?;
            }
            if has_region {
                shape = region(cursor, info)?;
            }
        }
        Ok(binding.map_or(Operand::Null, |Binding { var, offset: start, ty }| {
            Register { var, offset: start + offset, ty, region: shape, modifier }.into()
        }))
    }
}

fn index(cursor: &mut Cursor) -> Parsed<u8> {
    cursor.expect("(")?;
    let index = cursor.number()?;
    cursor.expect(")").map(|()| index)
}

#[inline]
fn region(cursor: &mut Cursor, info: &OperandInfo) -> Parsed<Region> {
    // Nearly all are one of these.
    match info.is_output {
        true if cursor.eat("<1>") => return Ok(Region::strided(1)),
        false if cursor.eat("<1;1,0>") => return Ok(Region { vertical: 1, width: 1, horizontal: 0 }),
        false if cursor.eat("<0;1,0>") => return Ok(Region::SCALAR),
        _ => {}
    }
    cursor.expect("<")?;
    let first = cursor.number()?;
    let region = if info.is_output {
        if first == 0 {
            return cursor.refuse("a destination's stride cannot be 0".to_owned());
        }
        Region::strided(first)
    } else if cursor.eat(";") {
        let width = cursor.number()?;
        cursor.expect(",")?;
        Region { vertical: first, width, horizontal: cursor.number()? }
    } else if cursor.eat(",") {
        Region { vertical: Region::ADDRESS_PER_ROW, width: first, horizontal: cursor.number()? }
    } else {
        return cursor.fail(Problem::Expected("a source region such as <1;1,0>"));
    };
    cursor.expect(">").map(|()| region)
}

fn untyped_immediate(cursor: &mut Cursor) -> Parsed<Operand> {
    let value = cursor.integer()?;
    let ty = match (i32::try_from(value), u32::try_from(value)) {
        (_, Ok(_)) => Type::Ud,
        (Ok(_), _) => Type::D,
        _ => Type::Q,
    };
    Ok(Operand::immediate(value as u64, ty))
}

fn immediate(cursor: &mut Cursor) -> Parsed<Operand> {
    let is_hex = cursor.rest.trim_start_matches('-').get(..2).is_some_and(|start| start.eq_ignore_ascii_case("0x"));
    let real = if is_hex { None } else { cursor.real() };
    let integer = if real.is_none() { cursor.integer()? } else { 0 };
    cursor.expect(":")?;
    let ty = element_type(cursor)?;
    let number = real.unwrap_or(integer as f64);
    let bits = match ty {
        Type::F | Type::Df if is_hex && integer < 0 => -integer as u64 ^ 1 << (8 * ty.bytes() - 1),
        Type::F if !is_hex => (number as f32).to_bits().into(),
        Type::Df if !is_hex => number.to_bits(),
        _ if real.is_some() => return cursor.refuse(format!("an immediate of type `{ty}` is written as an integer")),
        _ => integer as u64,
    };
    Ok(Operand::immediate(bits, ty))
}
