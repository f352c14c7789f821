//! A shader's inputs, taken out of the hardware's layout before its first block, and its render-target writes.

use rustc_hash::FxHashMap;

use super::builder::{Arg, Builder, Rounding, natural_type};
use super::context::Place;
use super::emitter::Emitter;
use crate::ir::{ImplicitArg, Input, Value, operands};
use crate::tables::{Feature, Opcode, Type};
use crate::visa::{self, Exec, Operand, Predicate, Region, Register, VarId, Variable, VariableKind, build, op};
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

impl Emitter<'_> {
    /// The finalizer ends the thread with the last of these, so nothing may follow it.
    pub(super) fn write_pixels(&mut self) {
        let write = operands::WriteTarget::of(self.function, self.current);
        let [sample_mask, depth, stencil] = [write.has_mask, write.has_depth, write.has_stencil].map(|has| has != 0);
        let colors = [write.red, write.green, write.blue, write.alpha].map(Some);
        let values = [sample_mask.then_some(write.sample_mask)].into_iter().chain(colors);
        let values = values.chain([depth.then_some(write.depth), stencil.then_some(write.stencil)]);
        let values: Vec<Value> = values.flatten().collect();
        let guard = self.guard(write.alive);
        let surface = Operand::state(self.code.declare(Variable::special(VariableKind::Surface, 1)));
        self.set_rounding(Rounding::Rte);
        self.push(build::movs(Exec::SCALAR, surface, Operand::immediate(write.binding, Type::Ud)));

        let (target_index, last, null_target) = (write.index != 0, write.is_last != 0, write.is_null != 0);
        for (exec, &(var, start)) in self.lane_groups().zip(&self.context.squares) {
            let needs_header = !self.platform.has(Feature::HeaderlessTargets);
            let header = if needs_header { Operand::vector(var, start, Type::Ud) } else { Operand::Null };
            let fields =
                op::RtWrite3d { target_index, sample_mask, depth, stencil, last, null_target, ..Default::default() };
            let mut message = fields.build(exec);
            message.operands = [surface, header].into_iter().collect();
            message.operands.extend(target_index.then(|| Operand::immediate(write.index, Type::Ub)));
            for &value in &values {
                let arg = self.arg(value);
                let arg = if arg.bytes() < 4 { arg.unsigned() } else { arg };
                let (ty, grf) = (arg.ty().unwrap_or(Type::F), self.platform.grf_bytes());
                let count = (u32::from(exec.size) * ty.bytes()).next_multiple_of(grf) / ty.bytes();
                let row = Operand::vector(self.code.new_general(ty, count, grf), 0, ty);
                let copy = build::mov(exec, row, self.operand(arg, exec.offset));
                self.push(copy);
                message.operands.push(row);
            }
            if let Arg::Flag(flag) = guard {
                message.predicate = Some(Predicate::new(flag.var, flag.inverted));
            }
            self.push(message);
        }
    }
}
