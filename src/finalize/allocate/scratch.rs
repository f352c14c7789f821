//! The messages to scratch memory, for the variables that get no register and those that a call would lose.

use std::ops::Range;

use crate::finalize::build::{Builder, part};
use crate::finalize::code::{Arg, Control, Op, Order, Place, Var, Variable};
use crate::finalize::liveness::Liveness;
use crate::finalize::lower::frame;
use crate::tables::lowering::Lowered;
use crate::tables::native::NativeOpcode;
use crate::tables::{Feature, LscDatum, LscModel, LscWidth, NativeType, Type};
use crate::visa::{Exec, Instruction, Operand, Region, VarId, op};

const MOST_DWORDS: u32 = 64;
const MOST_LEGACY_DWORDS: u32 = 32;
const SETUP_INSTRUCTIONS: usize = 16;
const OWORD: u32 = 16;
const LANE_NUMBERS: u64 = 0x7654_3210;

/// An operand that only says that it is there, and holds dwords.
fn any() -> Operand {
    Operand::scalar(VarId::R0, 0, Type::Ud)
}

macro_rules! scratch_message {
    ($name:ident { $($field:ident),* }, $exec:expr, $platform:expr) => {{
        let (model, width, any) = (LscModel::Ss, LscWidth::A32, any());
        let fields = op::$name { model, width, $($field,)* data: any, surface: any, address: any, ..Default::default() };
        let mut message = fields.build($exec);
        message.adapt($platform);
        message
    }};
}

/// Tells the scheduler which bytes of scratch memory the messages from a position on can reach.
fn order_messages(builder: &mut Builder, from: usize, is_store: bool, bytes: Range<u32>) {
    let [first, last] = [bytes.start, bytes.end - 1].map(|it| u16::try_from(it / builder.grf()).unwrap_or(u16::MAX));
    for op in builder.routine.ops[from..].iter_mut().filter(|op| op.order != Order::Free) {
        op.order = Order::Scratch { is_store, first, last };
    }
}

/// A routine's part of the thread's scratch memory.
pub(in crate::finalize) struct Scratch {
    frame: Arg,
    base: Option<u32>,
    /// Whether the frame has been set up.
    is_set_up: bool,
    pub bytes: u32,
}

impl Scratch {
    /// `base` is where a kernel's part starts. A function finds that in the frame register.
    pub fn new(frame: Arg, base: Option<u32>) -> Self {
        Self { frame, base, is_set_up: base.is_none(), bytes: 0 }
    }

    fn surface(&self, builder: &Builder) -> Arg {
        builder.scratch_pointer().unwrap_or(self.frame.element(NativeType::Ud, frame::SURFACE))
    }

    pub fn reserve_frame(&self, builder: &mut Builder, bytes: u32) {
        self.frame.variable().into_iter().for_each(|var| builder.routine.variables[var.index()].bytes.end = bytes);
    }

    /// Takes the routine's instructions, to add them again with about so many more between.
    pub(super) fn begin(&mut self, builder: &mut Builder, more: usize) -> Result<Vec<Op>, String> {
        let ops = builder.take_ops(more + SETUP_INSTRUCTIONS);
        builder.is_spilling = true;
        self.reserve_frame(builder, frame::BYTES);
        if let Some(base) = self.base.filter(|_| !std::mem::replace(&mut self.is_set_up, true)) {
            builder.scalar(NativeOpcode::Mov, &[self.frame.element(NativeType::Ud, frame::BASE), Arg::dword(base)])?;
            if builder.scratch_pointer().is_none() {
                builder.sequence(Lowered::ScratchSurface, self.surface(builder), builder.header)?;
            }
            builder.routine.ops.iter_mut().for_each(|op| op.order = Order::Pinned);
        }
        Ok(ops)
    }

    pub(super) fn slot(&mut self, variable: &Variable, grf: u32) -> u32 {
        let start = self.bytes;
        self.bytes += variable.bytes.end.next_multiple_of(grf);
        start
    }

    /// Moves whole registers, whatever lanes are on.
    pub(super) fn transfer(
        &self,
        builder: &mut Builder,
        is_store: bool,
        data: Arg,
        slot: Range<u32>,
    ) -> Result<(), String> {
        let (surface, address) = (self.surface(builder), self.frame.element(NativeType::Ud, frame::BASE));
        let (mut at, transposed, has_lsc) = (slot.start, true, builder.platform.has(Feature::Lsc));
        let most = if has_lsc { MOST_DWORDS } else { MOST_LEGACY_DWORDS };
        while at < slot.end {
            let (count, data) =
                (1u8 << ((slot.end - at) / 4).min(most).ilog2(), data.run(NativeType::Ud, at - slot.start));
            let (offset, from) = (at as i32, builder.routine.ops.len());
            let (message, mut args) = match is_store {
                _ if !has_lsc => self.legacy_block(builder, is_store, data, at..at + 4 * u32::from(count))?,
                true => (
                    scratch_message!(LscStore { offset, count, transposed }, Exec::SCALAR, builder.platform),
                    [surface, address, data],
                ),
                false => (
                    scratch_message!(LscLoad { offset, count, transposed }, Exec::SCALAR, builder.platform),
                    [data, surface, address],
                ),
            };
            builder.access(&message, &mut args, Op::unmasked(NativeOpcode::Send, 1, &[]))?;
            order_messages(builder, from, is_store, at..at + 4 * u32::from(count));
            at += 4 * u32::from(count);
        }
        Ok(())
    }

    /// The header of such a message says where the thread's scratch memory lies.
    fn legacy_block(
        &self,
        builder: &mut Builder,
        is_store: bool,
        data: Arg,
        slot: Range<u32>,
    ) -> Result<(Instruction, [Arg; 3]), String> {
        let mut offset = Arg::dword(self.base.unwrap_or(0) + slot.start);
        if self.base.is_none() {
            offset = builder.computed(NativeOpcode::Add, &[self.frame.element(NativeType::Ud, frame::BASE), offset])?;
        }
        let owords = match offset.constant() {
            Some(bytes) => Arg::dword(bytes as u32 / OWORD),
            None => {
                builder.computed(NativeOpcode::Shr, &[offset, Arg::immediate(OWORD.ilog2().into(), NativeType::Uw)])?
            }
        };
        let args = [Arg::dword(builder.fact(builder.encoding.stateless_surface)), owords, data];
        let owords = (slot.len() as u32 / OWORD) as u8;
        Ok(match is_store {
            true => (op::OwordSt { owords, data: any(), ..Default::default() }.build(Exec::SCALAR), args),
            false => (op::OwordLd { owords, data: any(), ..Default::default() }.build(Exec::SCALAR), args),
        })
    }

    /// Saves what is live across each call of a function, which may use any register.
    pub fn save_around_calls(&mut self, builder: &mut Builder, liveness: &Liveness) -> Result<(), String> {
        let (grf, mut slots) = (builder.grf(), vec![None; liveness.ranges.len()]);
        for (at, op) in (0..).zip(self.begin(builder, 0)?) {
            if !matches!(op.control, Control::StackCall(_)) {
                builder.push(op);
                continue;
            }
            let (mut saved, from, location) = (Vec::new(), builder.routine.ops.len(), op.location);
            for var in (0..slots.len() as u32).map(Var).filter(|&var| liveness.covers(var, 2 * at + 1)) {
                let variable = &builder.routine.variables[var.index()];
                let start = *slots[var.index()].get_or_insert_with(|| self.slot(variable, grf));
                saved.push((var, variable.bytes.clone(), start));
            }
            let base = self.frame.element(NativeType::Ud, frame::BASE);
            let size = Arg::new(Place::FrameBytes, NativeType::D, Region::SCALAR);
            saved.iter().try_for_each(|saved| self.keep(builder, true, saved))?;
            builder.scalar(NativeOpcode::Add, &[base, base, size])?;
            builder.push(op);
            builder.scalar(NativeOpcode::Add, &[base, base, Arg { is_negated: true, ..size }])?;
            saved.iter().try_for_each(|saved| self.keep(builder, false, saved))?;
            builder.routine.ops[from..].iter_mut().for_each(|it| it.location = location);
        }
        Ok(())
    }

    /// A register that the variable shares with others goes through one of its own.
    fn keep(
        &self,
        builder: &mut Builder,
        is_store: bool,
        (var, bytes, slot): &(Var, Range<u32>, u32),
    ) -> Result<(), String> {
        let (own, grf) = (Arg::scalar(*var, 0, NativeType::Ud), builder.grf());
        let whole = bytes.start.next_multiple_of(grf).min(bytes.end)
            ..(bytes.end / grf * grf).max(bytes.start.next_multiple_of(grf)).min(bytes.end);
        self.transfer(builder, is_store, own.run(NativeType::Ud, whole.start), slot + whole.start..slot + whole.end)?;
        for part in [bytes.start..whole.start, whole.end..bytes.end].into_iter().filter(|it| !it.is_empty()) {
            let (register, start) = (builder.registers(1), slot + part.start / grf * grf);
            let (copy, own) = (register.run(NativeType::Ud, part.start % grf), own.run(NativeType::Ud, part.start));
            if is_store {
                builder.copy_bytes(copy, own, part.len() as u32)?;
            }
            self.transfer(builder, is_store, register, start..start + grf)?;
            if !is_store {
                builder.copy_bytes(own, copy, part.len() as u32)?;
            }
        }
        Ok(())
    }

    /// Turns the moves that reach spilled variables through an address into messages. An address of such a variable is
    /// its place in the routine's scratch memory.
    pub(super) fn redirect(&self, builder: &mut Builder, mut op: Op, slots: &[Option<u32>]) -> Result<(), String> {
        for arg in &mut op.args {
            if let Place::AddressOf(var) = arg.place
                && let Some(slot) = slots[var.index()]
            {
                let end = slot + builder.routine.variables[var.index()].bytes.end;
                u16::try_from(end).map_err(|_| "the variables that it indexes and spills take more than 64 KiB")?;
                *arg = Arg::immediate(slot.wrapping_add(arg.offset).into(), NativeType::Uw);
            }
        }
        let is_spilled = |pointer: Var| {
            builder.routine.variables[pointer.index()].targets.iter().any(|it| slots[it.index()].is_some())
        };
        let Some(index) =
            op.args.iter().position(|it| matches!(it.place, Place::Indirect(pointer, _) if is_spilled(pointer)))
        else {
            builder.push(op);
            return Ok(());
        };
        let (most, lanes) = (builder.platform.send_lanes(), op.it.lanes);
        (0..lanes).step_by(most as usize).try_for_each(|at| self.reach(builder, part(&op, at, lanes.min(most)), index))
    }

    /// The move whose operand at `index` lies in scratch memory.
    fn reach(&self, builder: &mut Builder, mut op: Op, index: usize) -> Result<(), String> {
        let (indirect, lanes, from) = (op.args[index], op.it.lanes, builder.routine.ops.len());
        let (addresses, data) = (self.addresses_of(builder, &op, indirect)?, builder.temporary(NativeType::Ud, lanes));
        let datum = [LscDatum::D8u32, LscDatum::D16u32, LscDatum::D32][indirect.ty.bytes().ilog2() as usize];
        let (exec, surface) = (Exec::masked(lanes as u8), self.surface(builder));
        let mut send = op.beside(NativeOpcode::Send, &[]);
        (send.flag, send.it.predicate, send.it.inverted) = (op.flag, op.it.predicate, op.it.inverted);
        if index == 0 {
            builder.add(op.beside(NativeOpcode::Mov, &[data.cast(indirect.ty), op.args[1]]))?;
        }
        if !builder.platform.has(Feature::Lsc) {
            builder.add(op.beside(NativeOpcode::Add, &[addresses, addresses, surface]))?;
            let (bytes, stateless) = (indirect.ty.bytes() as u8, builder.fact(builder.encoding.stateless_surface));
            let surface = Operand::state(VarId::SCRATCH);
            let message = match index {
                0 => {
                    op::ScatterScaled { bytes, surface, offsets: any(), data: any(), ..Default::default() }.build(exec)
                }
                _ => op::GatherScaled { bytes, surface, offsets: any(), data: any(), ..Default::default() }.build(exec),
            };
            builder.message(&message, &[Arg::dword(stateless), Arg::dword(0), addresses, data], send)?;
        } else if index == 0 {
            builder.message(
                &scratch_message!(LscStore { datum }, exec, builder.platform),
                &[surface, addresses, data],
                send,
            )?;
        } else {
            builder.message(
                &scratch_message!(LscLoad { datum }, exec, builder.platform),
                &[data, surface, addresses],
                send,
            )?;
        }
        order_messages(builder, from, index == 0, 0..u32::MAX);
        op.args[index] = data.cast(indirect.ty);
        if index == 0 { Ok(()) } else { builder.add(op) }
    }

    /// Each lane's offset in scratch memory.
    fn addresses_of(&self, builder: &mut Builder, op: &Op, indirect: Arg) -> Result<Arg, String> {
        let (lanes, word) = (op.it.lanes, |it: u32| Arg::immediate(it.into(), NativeType::Uw));
        let (mut words, count) = indirect
            .addresses(lanes)
            .filter(|_| indirect.region.width == 1)
            .ok_or("it spills a variable that it reads by rows")?;
        let (sum, addresses) = (builder.temporary(NativeType::Uw, lanes), builder.temporary(NativeType::Ud, lanes));
        if count < lanes {
            words.region = Region::SCALAR;
            for first in (0..lanes).step_by(8) {
                let part = sum.lanes(first, 8);
                builder.add(Op::unmasked(
                    NativeOpcode::Add,
                    lanes.min(8),
                    &[part, Arg::immediate(LANE_NUMBERS, NativeType::Uv), word(first)],
                ))?;
            }
            let pitch = if indirect.is_scalar() { 0 } else { indirect.pitch() };
            builder.add(op.beside(NativeOpcode::Mul, &[sum, sum, word(pitch)]))?;
            builder.add(op.beside(NativeOpcode::Add, &[sum, sum, words]))?;
            words = sum;
        }
        builder.add(op.beside(NativeOpcode::Add, &[sum, words, word(indirect.offset)]))?;
        builder
            .add(op.beside(NativeOpcode::Add, &[addresses, sum, self.frame.element(NativeType::Ud, frame::BASE)]))
            .map(|()| addresses)
    }
}
