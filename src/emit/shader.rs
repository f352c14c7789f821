//! A shader's inputs, taken out of the hardware's layout before its first block.

use rustc_hash::FxHashMap;

use super::builder::{Arg, Builder, natural_type};
use super::context::Place;
use crate::ir::{ImplicitArg, Input};
use crate::tables::{Opcode, Type};
use crate::visa::{self, Exec, Operand, Region, Register, VarId, build};
use crate::zeinfo::{HALF_LANES, SQUARES_BYTES, ShaderPayload};

/// Within a half's header: the x and y of each square's upper left pixel, and the mask of covered pixels.
const CORNERS: u32 = 8;
const COVERED: u32 = 28;
/// What each of eight lanes adds to its square's x and y.
const STEPS: [u64; 2] = [0x1010_1010, 0x1100_1100];

fn declare(builder: &mut Builder, ty: Type, offset: u32, size: u32) -> Place {
    if offset < builder.platform.grf_bytes() {
        return (VarId::R0, offset);
    }
    let var = builder.code.new_general(ty, size / ty.bytes(), size.min(builder.platform.grf_bytes()));
    builder.code.inputs.push(visa::Input { var, offset, size });
    (var, 0)
}

fn scalar((var, start): Place, byte: u32, ty: Type) -> Arg {
    Arg::uniform(var, start + byte, ty, 1)
}

/// Gives the header of each half of a pixel shader's thread.
pub(super) fn unpack_inputs(
    builder: &mut Builder,
    payload: &ShaderPayload,
    inputs: &mut FxHashMap<Input, Place>,
) -> Vec<Place> {
    let type_of =
        |input| if let Input::Implicit { kind, .. } = input { natural_type(kind.ty().scalar) } else { Type::D };
    let squares: Vec<_> = payload.squares.iter().map(|&at| declare(builder, Type::Ud, at, SQUARES_BYTES)).collect();
    let runs = payload.lane_fields.iter().map(|field| {
        let ty = type_of(field.input);
        field.runs.iter().map(|&offset| declare(builder, ty, offset, field.lanes * ty.bytes())).collect::<Vec<_>>()
    });
    for (field, runs) in payload.lane_fields.iter().zip(runs.collect::<Vec<_>>()) {
        let (ty, size) = (type_of(field.input), field.lanes as u8);
        let value = builder.temporary(ty, 1, false);
        for ((var, start), offset) in runs.into_iter().zip((0..).step_by(size.into())) {
            let target = builder.operand(value, offset);
            builder.push(build::mov(Exec { size, offset, no_mask: true }, target, Operand::vector(var, start, ty)));
        }
        inputs.extend(value.variable().map(|var| (field.input, (var, 0))));
    }
    for &input in &payload.derived {
        let value = match input {
            Input::Implicit { kind: ImplicitArg::PixelPosition, component, .. } => {
                position(builder, &squares, component)
            }
            Input::Implicit { kind: ImplicitArg::PixelMask, .. } => covered(builder, &squares),
            Input::Implicit { kind: ImplicitArg::SampleIndex, .. } => sample_index(builder, &squares),
            _ => back_facing(builder, squares[0]),
        };
        inputs.extend(value.variable().map(|var| (input, (var, 0))));
    }
    squares
}

fn position(builder: &mut Builder, squares: &[Place], axis: u32) -> Arg {
    let position = builder.temporary(Type::W, 1, false);
    for offset in (0..builder.simd).step_by(8) {
        let (half, lane) = (u32::from(offset) / HALF_LANES, u32::from(offset) % HALF_LANES);
        let ((var, start), region) = (squares[half as usize], Region { vertical: 2, width: 4, horizontal: 0 });
        let corners = Register::new(var, start + CORNERS + lane + 2 * axis, Type::W, region).into();
        let (target, steps) = (builder.operand(position, offset), Operand::immediate(STEPS[axis as usize], Type::V));
        builder.push(build::add(Exec { size: 8, offset, no_mask: true }, target, corners, steps));
    }
    position
}

/// A half's header starts with four bits for each square.
fn sample_index(builder: &mut Builder, squares: &[Place]) -> Arg {
    let index = builder.temporary(Type::D, 1, false);
    for offset in (0..builder.simd).step_by(8) {
        let ((var, start), lane) = (squares[usize::from(offset) / HALF_LANES as usize], u32::from(offset) % HALF_LANES);
        let (exec, target) = (Exec { size: 8, offset, no_mask: true }, builder.operand(index, offset));
        let (pair, nibbles) = (Operand::scalar(var, start + lane / 8, Type::Ub), builder.temporary(Type::Uw, 1, false));
        let shifted = builder.operand(nibbles, 0);
        builder.push(build::shr(Exec::unmasked(8), shifted, pair, Operand::immediate(0x4444_0000, Type::V)));
        builder.push(build::and(exec, target, shifted, Operand::immediate(15, Type::Uw)));
    }
    index
}

fn covered(builder: &mut Builder, squares: &[Place]) -> Arg {
    let mask = builder.copied(Arg::immediate(0, Type::D), true);
    for (&header, half) in squares.iter().zip(0..) {
        builder.copy(mask.part(Type::Uw, half), scalar(header, COVERED, Type::Uw));
    }
    mask
}

fn back_facing(builder: &mut Builder, header: Place) -> Arg {
    let (bit, facing) = (builder.platform.back_facing_bit(), builder.temporary(Type::D, 1, true));
    let byte = bit / 32 * 4;
    let place = if byte < SQUARES_BYTES { (VarId::R0, 0) } else { header };
    let (word, number) = (scalar(place, byte % SQUARES_BYTES, Type::Ud), |bits| Arg::immediate(bits, Type::Ud));
    builder.op(Opcode::Shr, &[facing.unsigned(), word, number((bit % 32).into())]);
    builder.op(Opcode::And, &[facing.unsigned(), facing.unsigned(), number(1)]);
    facing
}
