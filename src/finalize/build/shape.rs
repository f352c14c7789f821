//! Puts an instruction's operands in the form that its layout has for them.

use crate::finalize::code::{Arg, Op, Place, THIRD_SOURCE, Var};
use crate::tables::native::{Encoding, Instruction, Kind, NULL, Operand};
use crate::tables::{ExtraBits, NativeType, OperandPlace, Platform, SharedFunction};
use crate::visa::Region;

/// The widest stride between the elements of a row.
pub(in crate::finalize) const MOST_STRIDE: u8 = 4;

/// With each variable at the start of a register file. Nothing if no bits can say a region.
pub(super) fn shape(op: &Op, encoding: &Encoding, platform: Platform) -> Option<Instruction> {
    let mut it = op.instruction();
    shape_in(&mut it, op, encoding, platform, |_| 0).map(|()| it)
}

/// Fills in [`Op::instruction`]. `address` gives the byte of its register file at which a variable starts.
#[inline]
pub(in crate::finalize) fn shape_in(
    it: &mut Instruction,
    op: &Op,
    encoding: &Encoding,
    platform: Platform,
    address: impl Fn(Var) -> u32,
) -> Option<()> {
    if op.has_scalar_for_lanes() {
        return None;
    }
    let (grf, is_ternary) = (platform.grf_bytes(), op.is_ternary());
    for (index, (operand, arg)) in it.operands.iter_mut().zip(&op.args).enumerate() {
        let (place, number, byte) = match arg.place {
            Place::Absent => continue,
            Place::Null => (OperandPlace::Architecture, NULL, 0),
            Place::Variable(var) => {
                let byte = address(var) + arg.offset;
                (OperandPlace::General, byte >> grf.ilog2(), byte & (grf - 1))
            }
            Place::Flag(var) => {
                let byte = address(var) + arg.offset;
                (OperandPlace::Architecture, encoding.first(Kind::Flag)? + byte / 4, byte % 4)
            }
            Place::Architecture(number) => (OperandPlace::Architecture, number + arg.offset / grf, arg.offset % grf),
            Place::Indirect(..) => {
                operand.offset = arg.offset as i32;
                (OperandPlace::Indirect, 0, 0)
            }
            Place::Immediate(_) | Place::AddressOf(_) | Place::Symbol(..) | Place::FrameBytes => {
                operand.bits = match arg.place {
                    Place::AddressOf(var) => address(var).wrapping_add(arg.offset) as u16 as u64,
                    _ => arg.constant().unwrap_or(0),
                };
                (operand.place, operand.r#type) = (OperandPlace::Immediate, arg.ty);
                continue;
            }
        };
        (operand.place, operand.number, operand.byte) = (place, number, byte.try_into().ok()?);
        (operand.r#type, operand.negated, operand.absolute) = (arg.ty, arg.is_negated, arg.is_absolute);
        if arg.extra != ExtraBits::None {
            operand.extra_bits = arg.extra;
            (operand.byte == 0 && (op.it.lanes == 1 || arg.region == Region::CONTIGUOUS)).then_some(())?;
        }
        if arg.extent == 0 && (arg.extra == ExtraBits::None || index > 0 && !is_ternary) {
            set_region(operand, arg, op.it.lanes, index, is_ternary)?;
        }
    }
    if let Some((flag, _)) = op.flag {
        (it.flag, it.flag_half) = ((address(flag) / 4).try_into().ok()?, u8::from(address(flag) % 4 >= 2));
    }
    // A message has no types, and a return address has one.
    if op.it.unit != SharedFunction::Null {
        it.operands.iter_mut().for_each(|operand| operand.r#type = NativeType::Ud);
    }
    Some(())
}

fn set_region(operand: &mut Operand, arg: &Arg, lanes: u32, index: usize, is_ternary: bool) -> Option<()> {
    let region = if lanes == 1 { Region::SCALAR } else { arg.region };
    let Region { vertical, width, horizontal } = region;
    match index {
        0 => operand.stride = region.destination_stride(),
        _ if !is_ternary => {
            operand.address_per_row = region.vertical == Region::ADDRESS_PER_ROW;
            let vertical = if operand.address_per_row { 0 } else { vertical };
            (operand.vertical, operand.width, operand.stride) = (vertical, width, horizontal);
        }
        _ if width > 1 => return None,
        // It has a stride alone.
        THIRD_SOURCE => operand.stride = vertical,
        // Its vertical stride cannot be 2, but two elements can fill a row of 4.
        _ if vertical == 2 => (operand.vertical, operand.stride) = (MOST_STRIDE, 2),
        _ => operand.vertical = vertical,
    }
    Some(())
}
