//! Messages that IGC prints but cannot read reach its finalizer as raw sends: typed 2D blocks, and counters at an address.

use std::borrow::Cow;

use crate::native::Plan;
use crate::tables::behaviour::Role;
use crate::tables::descriptor::RawMessage;
use crate::tables::{Feature, LscModel, Opcode, Platform, Type};
use crate::visa::{Exec, Function, Instruction, Operand, Program, View, build, op};

pub(super) fn has_any(program: &Program) -> bool {
    let mut instructions = std::iter::once(&program.kernel).chain(&program.functions).flat_map(|it| &it.instructions);
    instructions.any(|it| {
        matches!(it.opcode, Opcode::LscTypedLoadBlock2d | Opcode::LscTypedStoreBlock2d)
            || is_counter(it, program.platform)
    })
}

fn is_counter(it: &Instruction, platform: Platform) -> bool {
    let counters = [Opcode::LscApndctrAtomicAdd, Opcode::LscApndctrAtomicSub, Opcode::LscApndctrAtomicStore];
    platform.has(Feature::AddressedStates) && counters.contains(&it.opcode)
}

/// The first way to send it, and the number of its unit.
fn plan_of(it: &Instruction, lanes: u8, platform: Platform) -> Option<(Plan, u8)> {
    let encoding = platform.encoding()?;
    let plan = Plan::all(encoding, (it.opcode, it.fields, lanes), &|_| None).into_iter().next()?;
    let &(_, unit) = encoding.units.iter().find(|(unit, _)| Some(*unit) == plan.unit)?;
    Some((plan, unit))
}

/// With no payloads yet.
fn wide_send(it: &Instruction, plan: &Plan, function: u8) -> Option<op::RawSendg> {
    let (base, state) = (it.operand(plan.places.first()?.0), Operand::immediate(0, Type::Uq));
    Some(op::RawSendg { function, base, state, descriptor: plan.words[0].try_into().ok()?, ..Default::default() })
}

fn counter(it: &Instruction, platform: Platform) -> Option<Instruction> {
    let (plan, unit) = plan_of(it, it.exec.size, platform)?;
    let (data, first) = (it.operand(plan.returned?), it.operand(plan.sent.first()?.operand));
    let bytes = (4 * u16::from(it.exec.size)).next_multiple_of(platform.grf_bytes() as u16);
    let data_bytes = if data == Operand::Null { 0 } else { bytes };
    Some(op::RawSendg { data, data_bytes, first, first_bytes: bytes, ..wide_send(it, &plan, unit)? }.build(it.exec))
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
            let sent = match shape {
                Some(shape) => block(function, platform, &instruction, shape.map(u32::from)),
                None => is_counter(&instruction, platform).then(|| counter(&instruction, platform)).flatten(),
            };
            let Instruction { predicate, location, .. } = instruction;
            function.instructions.push(sent.map_or(instruction, |sent| Instruction { predicate, location, ..sent }));
        }
    }
    Cow::Owned(program)
}

/// Adds what makes the header. Nothing if the descriptors have no bits for the message, which the finalizer then refuses.
fn block(
    function: &mut Function,
    platform: Platform,
    original: &Instruction,
    [width, height]: [u32; 2],
) -> Option<Instruction> {
    let ((plan, unit), grf, opcode) = (plan_of(original, 1, platform)?, platform.grf_bytes(), original.opcode);
    let (&(surface, _, bits), data) = (plan.places.first()?, original.operand(opcode.operand_for(Role::Data)?));

    let (header, number) =
        (function.new_general(Type::Ud, grf / 4, grf), |it: u32| Operand::immediate(it.into(), Type::Ud));
    let held = plan.held.iter().map(|&(operand, dword)| (dword, original.operand(operand)));
    for (dword, value) in held.chain(plan.header().map(|(dword, bits)| (dword, number(bits)))) {
        function.instructions.push(build::mov(Exec::SCALAR, Operand::scalar(header, 4 * dword, Type::Ud), value));
    }
    let length = (width.max(4).next_power_of_two().saturating_mul(height)).div_ceil(grf) as u8;
    let first = Operand::vector(header, 0, Type::Ud);
    if platform.has(Feature::AddressedStates) {
        let mut raw = op::RawSendg { first, first_bytes: grf as u16, ..wide_send(original, &plan, unit)? };
        let bytes = u16::from(length) * grf as u16;
        match plan.returned {
            Some(_) => (raw.data, raw.data_bytes) = (data, bytes),
            None => (raw.second, raw.second_bytes) = (data, bytes),
        }
        return Some(raw.build(Exec::SCALAR));
    }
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
    let mut raw = op::RawSends { function: unit, first_length: 1, first, extended_descriptor, ..Default::default() };
    match plan.returned {
        Some(_) => (raw.data, raw.data_length) = (data, length),
        None => (raw.second, raw.second_length) = (data, length),
    }
    raw.descriptor = number(plan.words[0] as u32 | RawMessage::lengths(1, raw.data_length.into()));
    Some(raw.build(Exec::SCALAR))
}
