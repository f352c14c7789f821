//! Lowers messages. Most follow their descriptors alone, and the rest are first turned into ones that do.

use smallvec::SmallVec;

use super::lowerer::Lowerer;
use crate::finalize::build::{Builder, Send};
use crate::finalize::code::{Arg, Control, Op, Order, Place};
use crate::tables::behaviour::Role;
use crate::tables::descriptor::RawMessage;
use crate::tables::lowering::Lowered;
use crate::tables::native::{NativeOpcode, raw};
use crate::tables::{NativeFunction, NativeType, Opcode, SharedFunction};
use crate::visa::{Exec, Instruction, Operand, View, op};

/// The bits of vISA's extended descriptor that an instruction has fields for: the unit, the end of the thread, and the
/// length of the second payload.
const STATED_BITS: u32 = 0x7ff;
const UNIT_BITS: u32 = 0xf;
const END_OF_THREAD: u32 = 1 << 5;
/// The bytes of a 2D block's descriptor that come before the block's shape.
const MATRIX_BYTES: u32 = 28;

/// The message without a scale and an offset on its addresses, and those two.
fn unscaled(it: &Instruction) -> Option<(Instruction, u16, i32)> {
    macro_rules! each {
        ($($name:ident)*) => {
            match it.view() {
                $(View::$name(view) => (op::$name { scale: 1, offset: 0, ..view }.build(it.exec), view.scale, view.offset),)*
                _ => return None,
            }
        };
    }
    Some(each!(LscLoad LscStore LscStoreUncompressed LscLoadStatus LscLoadQuad LscStoreQuad LscAtomic))
}

impl Builder {
    /// As `message`, but an address is computed first where the message cannot scale it or add to it.
    pub fn access(&mut self, it: &Instruction, args: &mut [Arg], op: Op) -> Result<Arg, String> {
        let address = it.opcode.operand_for(Role::Address);
        let Some(((plain, scale, offset), index)) = unscaled(it).filter(|it| (it.1, it.2) != (1, 0)).zip(address)
        else {
            return self.message(it, args, op);
        };
        let is_bound = |&index: &usize| self.plans(it).iter().all(|plan| !plan.bindless.contains(&index));
        let has_varying_index =
            it.opcode.operand_for(Role::Surface).filter(is_bound).is_some_and(|index| args[index].variable().is_some());
        if offset % 4 == 0 && !has_varying_index && !self.plans(it).is_empty() {
            return self.message(it, args, op);
        }
        for (opcode, amount) in [(Opcode::Mul, i32::from(scale)), (Opcode::Add, offset)] {
            if amount != i32::from(opcode == Opcode::Mul) {
                let lowering = self.lowering(Lowered::Opcode(opcode)).ok_or("no lowering computes its addresses")?;
                let (old, new) = (args[index].run(args[index].ty, 0), self.temporary(args[index].ty, op.it.lanes));
                self.apply(
                    lowering,
                    op.beside(NativeOpcode::Nop, &[new, old, Arg::immediate(amount as u64, NativeType::D)]),
                )?;
                args[index] = new;
            }
        }
        self.message(&plain, args, op)
    }
}

impl Lowerer<'_> {
    pub fn message(&mut self, it: &Instruction) -> Result<(), String> {
        let mut args =
            it.operands.iter().map(|&operand| self.arg(operand, 1)).collect::<Result<SmallVec<[_; 8]>, _>>()?;
        let mut op = self.like(it, NativeOpcode::Send)?;
        match it.view() {
            View::Barrier(_) => self.signal().map(|()| self.wait(Arg::dword(0))),
            View::SbarrierSignal(_) => self.signal(),
            View::SbarrierWait(_) => Ok(self.wait(Arg::dword(0))),
            View::NbarrierWait(_) => self.named_wait(args[0]),
            View::NbarrierSignalAll(_) => {
                let both = Instruction::new(Opcode::NbarrierSignal, Exec::SCALAR, &[Operand::Null; 4]);
                self.builder.message(&both, &[args[0], Arg::dword(0), args[1], args[1]], op).map(drop)
            }
            View::FenceSw(_) => {
                let label = self.new_label();
                Ok(self.builder.push(Op::mark(Control::Label(label))))
            }
            View::LscFence(_) => {
                let answer = self.builder.message(it, &args, op)?.run(NativeType::Ud, 0);
                let wait = Op::unmasked(NativeOpcode::Mov, 8, &[Arg::null(NativeType::Ud), answer]);
                self.builder.add(Op { order: Order::Store, ..wait })
            }
            View::RawSends(view) => {
                self.raw(op, view.function, [view.data_length, view.first_length, view.second_length], &args)
            }
            View::RawSendsEot(view) => {
                op.it.ends_thread = true;
                self.raw(op, view.function, [view.data_length, view.first_length, view.second_length], &args)
            }
            View::RawSend(view) => {
                let args = [Arg::dword(view.extended_descriptor), args[0], args[1], Arg::null(NativeType::Ud), args[2]];
                self.raw(
                    op,
                    (view.extended_descriptor & UNIT_BITS) as u8,
                    [view.data_length, view.payload_length, 0],
                    &args,
                )
            }
            View::LscLoadBlock2d(view) => {
                let op::LscLoadBlock2d { l1, l3, unit, datum, blocks, width, height, layout, data, .. } = view;
                let new = op::LscLoadBlock2dDescribed {
                    l1,
                    l3,
                    unit,
                    datum,
                    blocks,
                    width,
                    height,
                    layout,
                    data,
                    ..Default::default()
                };
                let matrix = self.described(&args[1..], [view.x_offset, view.y_offset])?;
                self.block_2d(&new.build(it.exec), [args[0], matrix], op)
            }
            View::LscStoreBlock2d(view) => {
                let op::LscStoreBlock2d { l1, l3, unit, datum, blocks, width, height, layout, data, .. } = view;
                let new = op::LscStoreBlock2dDescribed {
                    l1,
                    l3,
                    unit,
                    datum,
                    blocks,
                    width,
                    height,
                    layout,
                    data,
                    ..Default::default()
                };
                let matrix = self.described(&args[..6], [view.x_offset, view.y_offset])?;
                self.block_2d(&new.build(it.exec), [matrix, args[6]], op)
            }
            View::LscLoadBlock2dDescribed(_) | View::LscStoreBlock2dDescribed(_) => {
                self.block_2d(it, [args[0], args[1]], op)
            }
            _ => self.builder.access(it, &mut args, op).map(drop),
        }
    }

    fn signal(&mut self) -> Result<(), String> {
        let plans = self.builder.plans(&Instruction::new(Opcode::NbarrierSignal, Exec::SCALAR, &[]));
        let (plan, unit) =
            plans.first().and_then(|it| Some((it, it.unit?))).ok_or("no descriptor is defined for it")?;
        let (header, none) = (self.builder.registers(1), Arg::null(NativeType::Ud));
        self.builder.sequence(Lowered::BarrierHeader, header.element(NativeType::Ud, 0), self.builder.header)?;
        let op = Op { order: Order::Store, ..Op::unmasked(NativeOpcode::Send, 1, &[]) };
        self.builder.send(
            op,
            Send {
                unit,
                blocks: [none, header, none],
                words: [plan.words[0], 0],
                registers: [None; 2],
                is_bindless: false,
            },
        )
    }

    fn wait(&mut self, barrier: Arg) {
        let mut op = Op::unmasked(NativeOpcode::Sync, 1, &[Arg::ABSENT, barrier]);
        (op.it.function, op.order) = (NativeFunction::Barrier, Order::Store);
        self.builder.push(op);
    }

    /// The number of a barrier is a constant, or lies in a flag.
    fn named_wait(&mut self, id: Arg) -> Result<(), String> {
        let id = match id.constant() {
            Some(id) => Arg::dword(id as u32),
            None => {
                let flag = Arg { place: Place::Flag(self.builder.local(2, true)), ..Arg::immediate(0, NativeType::Uw) };
                self.builder.scalar(NativeOpcode::Mov, &[flag, id])?;
                self.builder.routine.variables.last_mut().into_iter().for_each(|it| it.is_unspillable |= it.is_flag);
                flag.block(2)
            }
        };
        Ok(self.wait(id))
    }

    fn unit(&self, number: u8) -> Result<SharedFunction, String> {
        let unit = self.builder.encoding.units.iter().find(|it| it.1 == number);
        unit.map(|it| it.0).ok_or_else(|| format!("the platform has no shared function {number}"))
    }

    /// `args` are as `raw_sends` has them, and `lengths` those of the answer and the two payloads.
    fn raw(&mut self, mut op: Op, function: u8, lengths: [u8; 3], args: &[Arg]) -> Result<(), String> {
        let (grf, unit) = (self.builder.grf(), self.unit(function)?);
        let block = |index: usize, length: u8| match length {
            0 => Arg::null(NativeType::Ud),
            _ => args[index].block(u32::from(length) * grf),
        };
        let mut blocks = [block(4, lengths[0]), block(2, lengths[1]), block(3, lengths[2])];
        op.it.ends_thread |= args[0].constant().is_some_and(|bits| bits as u32 & END_OF_THREAD != 0);
        for payload in blocks[1..].iter_mut().filter(|it| it.place != Place::Null) {
            *payload =
                if op.it.ends_thread { self.last_payload(*payload)? } else { self.builder.gathered(&[*payload])? };
        }
        let constant = |index: usize, stated: u32| args[index].constant().map_or(0, |bits| bits as u32 & !stated);
        let words = [constant(1, RawMessage::lengths(0xf, 0x1f)), constant(0, STATED_BITS)];
        let registers = [args[1], args[0]].map(|arg| arg.constant().is_none().then_some(arg));
        op.order = Order::Store;
        op.control = if op.it.ends_thread && op.flag.is_none() { Control::Leave } else { Control::None };
        self.builder.send(op, Send { unit, blocks, words, registers, is_bindless: false })
    }

    /// A copy in the registers from which a thread can end.
    fn last_payload(&mut self, payload: Arg) -> Result<Arg, String> {
        let copy = self.builder.registers(payload.extent.div_ceil(self.builder.grf()));
        let blank = crate::native::Instruction::blank(NativeOpcode::Send);
        let lowest = (self.builder.encoding.last_payload_register)(&blank, self.builder.platform) as u32;
        self.builder
            .routine
            .variables
            .last_mut()
            .into_iter()
            .for_each(|it| (it.lowest, it.is_unspillable) = (lowest, true));
        self.builder.copy_bytes(copy, payload, payload.extent).map(|()| copy)
    }

    pub fn end_thread(&mut self) -> Result<(), String> {
        let RawMessage { function, descriptor } = raw::end_thread();
        let (none, args) =
            (Arg::null(NativeType::Ud), [Arg::dword(END_OF_THREAD), Arg::dword(descriptor), self.builder.header]);
        self.raw(Op::unmasked(NativeOpcode::Send, 1, &[]), function, [0, 1, 0], &[&args[..], &[none; 2]].concat())
    }

    /// The register that describes a matrix and a place in it, but for the block's shape.
    fn described(&mut self, matrix: &[Arg], offsets: [i16; 2]) -> Result<Arg, String> {
        let register = self.builder.registers(1);
        self.builder.scalar(NativeOpcode::Mov, &[register.element(NativeType::Uq, 0), matrix[0]])?;
        for ((dword, &value), offset) in (2..).zip(&matrix[1..]).zip([0, 0, 0].into_iter().chain(offsets)) {
            let field = register.element(NativeType::D, 4 * dword);
            match (value.constant(), offset) {
                (Some(bits), _) => self
                    .builder
                    .scalar(NativeOpcode::Mov, &[field, Arg::dword((bits as u32).wrapping_add(offset as u32))])?,
                (_, 0) => self.builder.scalar(NativeOpcode::Mov, &[field, value])?,
                _ => self
                    .builder
                    .scalar(NativeOpcode::Add, &[field, value, Arg::immediate(offset as u64, NativeType::W)])?,
            }
        }
        Ok(register.block(MATRIX_BYTES))
    }

    /// The operands are those of a described message. A descriptor that `described` made still lacks the block's shape.
    fn block_2d(&mut self, it: &Instruction, args: [Arg; 2], mut op: Op) -> Result<(), String> {
        let (plans, is_load) = (self.builder.plans(it), it.opcode == Opcode::LscLoadBlock2dDescribed);
        let (plan, unit) =
            plans.first().and_then(|it| Some((it, it.unit?))).ok_or("no descriptor is defined for this form")?;
        let (data, header) = if is_load { (0, args[1]) } else { (1, args[0]) };
        if header.extent == MATRIX_BYTES {
            for (dword, bits) in plan.header() {
                self.builder
                    .scalar(NativeOpcode::Mov, &[header.element(NativeType::Ud, 4 * dword), Arg::dword(bits)])?;
            }
        }
        let (header, none) = (self.builder.gathered(&[header.block(MATRIX_BYTES + 4)])?, Arg::null(NativeType::Ud));
        let bytes = it.stated_bytes(data, self.builder.platform).unwrap_or(0);
        let data = if args[data].place == Place::Null { none } else { args[data].block(bytes) };
        let blocks = if is_load { [data, header, none] } else { [none, header, self.builder.gathered(&[data])?] };
        op.order = if is_load { Order::Load } else { Order::Store };
        self.builder.send(
            op,
            Send { unit, blocks, words: [plan.words[0], plan.words[1]], registers: [None; 2], is_bindless: false },
        )
    }
}
