//! IGC prints typed 2D block messages but its parser cannot read them, so they reach the finalizer as raw sends.

use std::borrow::Cow;

use crate::tables::{LscModel, Opcode, Platform, Type};
use crate::visa::{Exec, Function, Instruction, Operand, Program, View, build, op};

const TYPED_UNIT: u8 = 13;
const LOAD: u32 = 3;
const STORE: u32 = 7;
const BINDLESS: u32 = 1 << 29;
const BOUND: u32 = 3 << 29;
/// Where the extended descriptor has a place in the binding table.
const BINDING_SHIFT: u32 = 24;
/// The dwords of the header that hold the block's place and its shape.
const X: u32 = 5;
const Y: u32 = 6;
const SHAPE: u32 = 7;

pub(super) fn has_any(program: &Program) -> bool {
    let mut instructions = std::iter::once(&program.kernel).chain(&program.functions).flat_map(|it| &it.instructions);
    instructions.any(|it| matches!(it.opcode, Opcode::LscTypedLoadBlock2d | Opcode::LscTypedStoreBlock2d))
}

pub(super) fn as_raw_sends(program: &Program) -> Cow<'_, Program> {
    if !has_any(program) {
        return Cow::Borrowed(program);
    }
    let (mut program, platform) = (program.clone(), program.platform);
    for function in std::iter::once(&mut program.kernel).chain(&mut program.functions) {
        for instruction in std::mem::take(&mut function.instructions) {
            let (model, operands, size, operation) = match instruction.view() {
                View::LscTypedLoadBlock2d(it) if it.model != LscModel::Ss => {
                    (it.model, [it.surface, it.x, it.y, it.data], [it.width, it.height], LOAD)
                }
                View::LscTypedStoreBlock2d(it) if it.model != LscModel::Ss => {
                    (it.model, [it.surface, it.x, it.y, it.data], [it.width, it.height], STORE)
                }
                _ => {
                    function.instructions.push(instruction);
                    continue;
                }
            };
            send(function, platform, &instruction, model, operands, size, operation);
        }
    }
    Cow::Owned(program)
}

fn send(
    function: &mut Function,
    platform: Platform,
    original: &Instruction,
    model: LscModel,
    operands: [Operand; 4],
    shape: [u16; 2],
    kind: u32,
) {
    let ([surface, x, y, data], [width, height], grf) = (operands, shape.map(u32::from), platform.grf_bytes());
    let header = function.new_general(Type::Ud, grf / 4, grf);
    let number = |number: u32| Operand::immediate(number.into(), Type::Ud);
    for (dword, value) in [(X, x), (Y, y), (SHAPE, number(height.saturating_sub(1) << 8 | width.saturating_sub(1)))] {
        function.instructions.push(build::mov(Exec::SCALAR, Operand::scalar(header, 4 * dword, Type::Ud), value));
    }
    let length = (width.max(4).next_power_of_two().saturating_mul(height)).div_ceil(grf) as u8;
    let (addressing, surface) = if model == LscModel::Bss {
        (BINDLESS, surface)
    } else {
        let shifted = Operand::scalar(function.new_general(Type::Ud, 1, 4), 0, Type::Ud);
        function.instructions.push(build::shl(Exec::SCALAR, shifted, surface, number(BINDING_SHIFT)));
        (BOUND, shifted)
    };
    let mut message = op::RawSends {
        function: TYPED_UNIT,
        first_length: 1,
        first: Operand::vector(header, 0, Type::Ud),
        extended_descriptor: surface,
        ..Default::default()
    };
    if kind == LOAD {
        (message.data, message.data_length) = (data, length);
    } else {
        (message.second, message.second_length) = (data, length);
    }
    message.descriptor = number(addressing | 1 << 25 | u32::from(message.data_length) << 20 | kind);
    let mut message = message.build(Exec::SCALAR);
    (message.predicate, message.location) = (original.predicate, original.location);
    function.instructions.push(message);
}
