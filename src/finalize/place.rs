//! Turns allocated code into instructions on registers, with the bytes that each uses and the targets of its jumps.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use smallvec::SmallVec;

use super::build::{Builder, shape_in};
use super::code::{Arg, Control, DESCRIPTOR, EXTENDED, Op, Order, Place, SCRATCH_POINTER_BYTE};
use super::flow::Flow;
use super::step::{ARCHITECTURE, FLAGS, Step};
use crate::native::form_of;
use crate::tables::native::{Instruction, Kind, Mark, NULL, NativeOpcode};
use crate::tables::{ExtraBits, OperandPlace};

const FILE_BYTES: u32 = 1 << 8;
/// Those that any message can name.
pub(super) const NEAR_REGISTERS: u32 = 256;
/// The scoreboard treats the scalar register as a general one, so its bytes come before the other architecture registers'.
const SCALAR_FILE: u32 = ARCHITECTURE - FILE_BYTES;
const QWORD: u32 = 8;
const SCALAR_SLOTS: usize = (SCRATCH_POINTER_BYTE / QWORD) as usize;

struct Placer<'a> {
    builder: &'a Builder,
    addresses: &'a [u32],
    frame_bytes: u32,
    steps: &'a mut Vec<Step>,
    /// The scalar that was last put in `a0` and has not changed since, and its byte there.
    loaded: Option<(Arg, u32)>,
    /// How many words of `a0` are known to hold the address of a register.
    sound_words: u32,
    /// What each qword of the scalar register is known to hold, and how many instructions there were when it was last used.
    scalars: [(Option<Arg>, usize); SCALAR_SLOTS],
}

/// `addresses` has the byte of its register file at which each variable starts.
pub(super) fn place(
    builder: &Builder,
    addresses: &[u32],
    frame_bytes: u32,
    steps: &mut Vec<Step>,
) -> Result<(), String> {
    let (ops, mut placer) = (
        &builder.routine.ops,
        Placer { builder, addresses, frame_bytes, steps, loaded: None, sound_words: 0, scalars: Default::default() },
    );
    let (mut waits, mut open) = (Flow::of(ops).waits, BinaryHeap::new());
    waits.sort_unstable_by_key(|it| Reverse(it.start));
    for (at, op) in ops.iter().enumerate() {
        while let Some(wait) = waits.pop_if(|it| it.start <= at) {
            open.push(Reverse(wait.end));
        }
        while open.peek().is_some_and(|it| it.0 <= at) {
            open.pop();
        }
        match op.control {
            Control::Forget(_) => continue,
            Control::Label(label) | Control::Subroutine(label) => placer.steps.push(Step::label(label)),
            _ => placer.instruction(op)?,
        }
        if op.control != Control::None {
            (placer.loaded, placer.sound_words) = (None, 0);
            placer.scalars.iter_mut().for_each(|slot| slot.0 = None);
        }
        if let (Control::Goto(_) | Control::Loop { .. } | Control::Join, Some(step)) =
            (op.control, placer.steps.last_mut())
            && let Some(Control::Label(nearest)) = open.peek().map(|it| ops[it.0].control)
        {
            step.skip = Some(nearest);
        }
    }
    Ok(())
}

impl Placer<'_> {
    /// An address is put in `a0` just before its use, so `a0` needs no allocation.
    fn load_address(&mut self, source: Arg, lanes: u32, byte: u32, user: &Op) -> Result<Range<u32>, String> {
        let register = Arg {
            place: Place::Architecture(self.builder.architecture("a")?),
            offset: byte,
            ..source.run(source.ty, 0)
        };
        // Even a lane that is off must not address what lies past the registers.
        if lanes > 1 && lanes == user.it.lanes && !user.it.no_mask {
            if self.sound_words < lanes {
                self.instruction(&Op::unmasked(NativeOpcode::Mov, lanes, &[register, Arg::immediate(0, source.ty)]))?;
            }
            self.instruction(&user.beside(NativeOpcode::Mov, &[register, source]))?;
            self.sound_words = self.sound_words.max(lanes);
        } else if lanes > 1 || self.loaded != Some((source, byte)) {
            self.instruction(&Op::unmasked(NativeOpcode::Mov, lanes, &[register, source]))?;
            self.sound_words = 0;
        }
        self.loaded = (lanes == 1).then_some((source, byte));
        file(self.builder, "a").map(|start| start + byte..start + byte + lanes * source.ty.bytes())
    }

    /// Gives the byte of the scalar register that has a qword. The one that has been idle the longest makes room.
    fn load_scalar(&mut self, source: Arg) -> Result<u32, String> {
        let register =
            Place::Architecture(self.builder.encoding.first(Kind::Scalar).ok_or("there is no scalar register")?);
        if source.place == register {
            return Ok(source.offset);
        }
        let slot = (0..SCALAR_SLOTS)
            .min_by_key(|&slot| (self.scalars[slot].0 != Some(source), self.scalars[slot].1))
            .unwrap_or(0);
        let offset = slot as u32 * QWORD;
        if self.scalars[slot].0 != Some(source) {
            let target = Arg { offset, ..Arg::new(register, source.ty, source.region) };
            self.instruction(&Op::unmasked(NativeOpcode::Mov, 1, &[target, source]))?;
        }
        self.scalars[slot] = (Some(source), self.steps.len() + 1);
        Ok(offset)
    }

    fn instruction(&mut self, op: &Op) -> Result<(), String> {
        let Builder { routine, encoding, platform, .. } = self.builder;
        let mut reads = SmallVec::<[_; 2]>::new();
        for (words, count) in op.args.iter().filter_map(|arg| arg.addresses(op.it.lanes)) {
            reads.push(self.load_address(words, count, 0, op)?);
        }
        let mut scalars = [None; 2];
        for index in [DESCRIPTOR, EXTENDED].into_iter().filter(|&index| op.args[index].place != Place::Absent) {
            reads.push(if let Some(var) = op.args[index].variable().filter(|_| op.it.rows > 0) {
                let start = *scalars[index - DESCRIPTOR].insert(self.addresses[var.index()] + op.args[index].offset);
                start..start + op.args[index].extent
            } else if encoding.has_wide_descriptors() {
                let start = SCALAR_FILE + *scalars[index - DESCRIPTOR].insert(self.load_scalar(op.args[index])?);
                start..start + QWORD
            } else {
                let byte = if index == EXTENDED { 4 * u32::from(op.it.extended_slot) } else { 0 };
                self.load_address(op.args[index], 1, byte, op)?
            });
        }
        let is_kept = |source: &Arg| match op.args[0].place {
            Place::Indirect(pointer, _) => {
                source.variable().is_none_or(|var| !routine.variables[pointer.index()].targets.contains(&var))
            }
            written => written != source.place,
        };
        self.loaded = self.loaded.filter(|it| is_kept(&it.0));
        if encoding.has_wide_descriptors() {
            self.scalars.iter_mut().for_each(|slot| slot.0 = slot.0.filter(is_kept));
        }
        self.steps.extend(std::iter::once_with(|| Step::new(op.instruction(), op.control)));
        let (builder, addresses, step) = (self.builder, self.addresses, self.steps.last_mut().expect("it was added"));
        (step.location, step.number) = (op.location, op.number);
        step.transfer = if let Order::Scratch { is_store, .. } = op.order { Some(is_store) } else { None };
        shape_in(&mut step.it, op, encoding, *platform, |var| addresses[var.index()])
            .ok_or("an operand has no encoding")?;
        reads.into_iter().for_each(|it| step.reads.push(it));
        add_variables(builder, addresses, op, step);
        if op.it.is_wide_message() {
            finish_wide_message(&mut step.it, scalars, builder)?;
        }
        if op.it.rows > 0 {
            let ([right, left], grf) = (scalars, platform.grf_bytes());
            (step.it.scales_right, step.it.right_scales) = (right.is_some(), right.unwrap_or(0) / grf);
            (step.it.scales_left, step.it.left_scales) = (left.is_some(), left.unwrap_or(0) / grf);
            [step.it.right_byte, step.it.left_byte] = scalars.map(|start| (start.unwrap_or(0) % grf) as u8);
        }
        step.drains = (encoding.drains_pipes)(&step.it, *platform) != 0;
        for (index, arg) in op.args[..DESCRIPTOR].iter().enumerate() {
            match arg.place {
                Place::Architecture(number) => {
                    let (kind, bytes) = (encoding.register(number).map(|file| file.kind), arg.hull(op.it.lanes));
                    let start =
                        if kind == Some(Kind::Scalar) { SCALAR_FILE } else { ARCHITECTURE + number * FILE_BYTES };
                    if index == 0 { &mut step.writes } else { &mut step.reads }
                        .push(start + bytes.start..start + bytes.end);
                    step.is_state |= kind == Some(Kind::State);
                    step.drains |= step.is_state || index == 0 && kind == Some(Kind::Drained);
                }
                Place::Symbol(name, half) => {
                    step.symbol = Some(Box::new((routine.symbols[name as usize].clone(), half)))
                }
                Place::FrameBytes => {
                    let bytes = if arg.is_negated { self.frame_bytes.wrapping_neg() } else { self.frame_bytes };
                    step.it.operands[index].bits = bytes.into();
                }
                _ => {}
            }
        }
        step.is_state |= (encoding.is_awaited)(&step.it, *platform) != 0;
        let form = form_of(op.it.opcode, *platform)?;
        let whole = |start: u32| start..start + FILE_BYTES;
        if form.is(Mark::ReadsAccumulator) {
            step.reads.push(whole(file(builder, "acc")?));
        }
        if form.is(Mark::WritesAccumulator) || op.it.writes_accumulator {
            step.writes.push(whole(file(builder, "acc")?));
        }
        if op.args[0].extra != ExtraBits::None {
            step.writes.push(whole(file(builder, "mme")?));
        }
        Ok(())
    }
}

/// Gives a message with a wide descriptor its places in the scalar register, and the opcode that reaches its registers.
fn finish_wide_message(it: &mut Instruction, [base, state]: [Option<u32>; 2], builder: &Builder) -> Result<(), String> {
    (it.has_base, it.base_byte) = (base.is_some(), base.unwrap_or(0) as u8);
    (it.has_state, it.state_byte) = (state.is_some(), state.unwrap_or(0) as u8);
    // A fence has no answer. The register that stands for one still makes its reader wait for the token.
    if (builder.encoding.response_length)(it, builder.platform) == 0 {
        (it.operands[0].place, it.operands[0].number, it.operands[0].byte) = (OperandPlace::Architecture, NULL, 0);
    }
    if it.operands.iter().any(|operand| operand.number >= NEAR_REGISTERS) {
        it.opcode = builder.encoding.wide_send(form_of(it.opcode, builder.platform)?.is(Mark::Awaits), true)?;
    }
    Ok(())
}

fn file(builder: &Builder, name: &str) -> Result<u32, String> {
    builder.architecture(name).map(|number| ARCHITECTURE + number * FILE_BYTES)
}

fn add_variables(builder: &Builder, addresses: &[u32], op: &Op, step: &mut Step) {
    let (variables, grf) = (&builder.routine.variables, builder.grf());
    // A message has had its descriptors copied, and moves whole registers.
    let is_whole = op.args.iter().any(|it| it.extent > 0) && op.control == Control::None
        || op.it.ends_thread
        || (builder.encoding.whole_registers)(&step.it, builder.platform) != 0;
    let unit = if is_whole { grf } else { 4 };
    let is_merged = (builder.encoding.merged_bytes)(&step.it, builder.platform) > 0;
    op.each_access_of(DESCRIPTOR, variables, |access| {
        let (address, bytes) = (addresses[access.var.index()], access.hull());
        let bytes = match variables[access.var.index()].is_flag {
            true => FLAGS + 8 * address + bytes.start / 8 * 8..FLAGS + 8 * address + bytes.end.next_multiple_of(8),
            false => (address + bytes.start) & !(unit - 1)..(address + bytes.end + unit - 1) & !(unit - 1),
        };
        if !access.is_write || is_merged {
            step.reads.push(bytes.clone());
        }
        if access.is_write {
            step.writes.push(bytes);
        }
    });
}
