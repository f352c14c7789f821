//! Turns allocated code into instructions on registers, with the bytes that each uses and the targets of its jumps.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use smallvec::SmallVec;

use super::build::{Builder, shape_in};
use super::code::{Arg, Control, DESCRIPTOR, EXTENDED, Op, Place};
use super::flow::Flow;
use super::step::{ARCHITECTURE, FLAGS, Step};
use crate::native::form_of;
use crate::tables::ExtraBits;
use crate::tables::native::{Kind, Mark, NativeOpcode};

const FILE_BYTES: u32 = 1 << 8;

struct Placer<'a> {
    builder: &'a Builder,
    addresses: &'a [u32],
    frame_bytes: u32,
    steps: &'a mut Vec<Step>,
    /// The scalar that was last put in `a0` and has not changed since, and its byte there.
    loaded: Option<(Arg, u32)>,
    /// How many words of `a0` are known to hold the address of a register.
    sound_words: u32,
}

/// `addresses` has the byte of its register file at which each variable starts.
pub(super) fn place(
    builder: &Builder,
    addresses: &[u32],
    frame_bytes: u32,
    steps: &mut Vec<Step>,
) -> Result<(), String> {
    let (ops, mut placer) =
        (&builder.routine.ops, Placer { builder, addresses, frame_bytes, steps, loaded: None, sound_words: 0 });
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

    fn instruction(&mut self, op: &Op) -> Result<(), String> {
        let Builder { routine, encoding, platform, .. } = self.builder;
        let mut reads = SmallVec::<[_; 2]>::new();
        for (words, count) in op.args.iter().filter_map(|arg| arg.addresses(op.it.lanes)) {
            reads.push(self.load_address(words, count, 0, op)?);
        }
        if op.args[DESCRIPTOR].place != Place::Absent {
            reads.push(self.load_address(op.args[DESCRIPTOR], 1, 0, op)?);
        }
        if op.args[EXTENDED].place != Place::Absent {
            reads.push(self.load_address(op.args[EXTENDED], 1, 4 * u32::from(op.it.extended_slot), op)?);
        }
        let is_kept = |(source, _): &(Arg, u32)| match op.args[0].place {
            Place::Indirect(pointer, _) => {
                source.variable().is_none_or(|var| !routine.variables[pointer.index()].targets.contains(&var))
            }
            written => written != source.place,
        };
        self.loaded = self.loaded.filter(is_kept);
        self.steps.extend(std::iter::once_with(|| Step::new(op.instruction(), op.control)));
        let (builder, addresses, step) = (self.builder, self.addresses, self.steps.last_mut().expect("it was added"));
        shape_in(&mut step.it, op, encoding, *platform, |var| addresses[var.index()])
            .ok_or("an operand has no encoding")?;
        reads.into_iter().for_each(|it| step.reads.push(it));
        add_variables(builder, addresses, op, step);
        step.drains = (encoding.drains_pipes)(&step.it, *platform) != 0;
        for (index, arg) in op.args[..DESCRIPTOR].iter().enumerate() {
            match arg.place {
                Place::Architecture(number) => {
                    let (start, bytes) = (ARCHITECTURE + number * FILE_BYTES, arg.hull(op.it.lanes));
                    if index == 0 { &mut step.writes } else { &mut step.reads }
                        .push(start + bytes.start..start + bytes.end);
                    let kind = encoding.register(number).map(|file| file.kind);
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
