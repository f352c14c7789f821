//! IGC prints typed 2D block messages but its parser cannot read them, so they reach the finalizer as raw sends.

use std::borrow::Cow;

use crate::native::Plan;
use crate::tables::behaviour::Role;
use crate::tables::descriptor::RawMessage;
use crate::tables::{LscModel, Opcode, Platform, Type};
use crate::visa::{Exec, Function, Instruction, Operand, Program, View, build, op};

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
            let shape = match instruction.view() {
                View::LscTypedLoadBlock2d(it) if it.model != LscModel::Ss => Some([it.width, it.height]),
                View::LscTypedStoreBlock2d(it) if it.model != LscModel::Ss => Some([it.width, it.height]),
                _ => None,
            };
            let sent = shape.and_then(|shape| send(function, platform, &instruction, shape.map(u32::from)));
            function.instructions.push(sent.unwrap_or(instruction));
        }
    }
    Cow::Owned(program)
}

/// Adds what makes the header. Nothing if the descriptors have no bits for the message, which the finalizer then refuses.
fn send(
    function: &mut Function,
    platform: Platform,
    original: &Instruction,
    [width, height]: [u32; 2],
) -> Option<Instruction> {
    let (encoding, grf, opcode) = (platform.encoding()?, platform.grf_bytes(), original.opcode);
    let plan = Plan::all(encoding, (opcode, original.fields, 1), &|_| None).into_iter().next()?;
    let &(_, unit) = encoding.units.iter().find(|(unit, _)| Some(*unit) == plan.unit)?;
    let (&(surface, _, bits), data) = (plan.places.first()?, original.operand(opcode.operand_for(Role::Data)?));

    let (header, number) =
        (function.new_general(Type::Ud, grf / 4, grf), |it: u32| Operand::immediate(it.into(), Type::Ud));
    let held = plan.held.iter().map(|&(operand, dword)| (dword, original.operand(operand)));
    for (dword, value) in held.chain(plan.header().map(|(dword, bits)| (dword, number(bits)))) {
        function.instructions.push(build::mov(Exec::SCALAR, Operand::scalar(header, 4 * dword, Type::Ud), value));
    }
    let length = (width.max(4).next_power_of_two().saturating_mul(height)).div_ceil(grf) as u8;
    // A handle is already in its place. Beside a place in the table, the hardware looks for the second payload's length.
    let mut extended_descriptor = original.operand(surface);
    if plan.bindless.is_empty() {
        let shifted = Operand::scalar(function.new_general(Type::Ud, 1, 4), 0, Type::Ud);
        function.instructions.push(build::shl(
            Exec::SCALAR,
            shifted,
            extended_descriptor,
            number(bits.mask().trailing_zeros()),
        ));
        if plan.returned.is_none() {
            function.instructions.push(build::or(
                Exec::SCALAR,
                shifted,
                shifted,
                number(RawMessage::second_length(length.into())),
            ));
        }
        extended_descriptor = shifted;
    }
    let first = Operand::vector(header, 0, Type::Ud);
    let mut raw = op::RawSends { function: unit, first_length: 1, first, extended_descriptor, ..Default::default() };
    match plan.returned {
        Some(_) => (raw.data, raw.data_length) = (data, length),
        None => (raw.second, raw.second_length) = (data, length),
    }
    raw.descriptor = number(plan.words[0] | RawMessage::lengths(1, raw.data_length.into()));
    Some(Instruction { predicate: original.predicate, location: original.location, ..raw.build(Exec::SCALAR) })
}
