//! Lowers messages. Most follow their descriptors alone, and the rest are first turned into ones that do.

use smallvec::SmallVec;

use super::lowerer::Lowerer;
use crate::finalize::build::{Builder, Send, is_fence};
use crate::finalize::code::{Arg, Control, Op, Order, Place};
use crate::native::Plan;
use crate::tables::behaviour::Role;
use crate::tables::descriptor::RawMessage;
use crate::tables::lowering::Lowered;
use crate::tables::native::{NativeOpcode, raw};
use crate::tables::{
    Feature, FenceAction, FenceScope, FenceUnit, LscModel, NativeFunction, NativeType, Opcode, Property, SharedFunction,
};
use crate::visa::{Exec, Instruction, Operand, VarId, View, op};

/// The bits of vISA's extended descriptor that an instruction has fields for: the unit, the end of the thread, and the
/// length of the second payload.
const STATED_BITS: u32 = 0x7ff;
const UNIT_BITS: u32 = 0xf;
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
        let is_added = |&base: &usize| self.plans(it).iter().all(|plan| plan.constants.contains(&(base, 0)));
        if let Some((base, index)) = it.opcode.operand_for(Role::Base).filter(is_added).zip(address)
            && args[base].constant() != Some(0)
        {
            args[index] = self.moved(Opcode::Add, args[index], args[base], &op)?;
            args[base] = Arg::dword(0);
        }
        let Some(((plain, scale, offset), index)) = unscaled(it).filter(|it| (it.1, it.2) != (1, 0)).zip(address)
        else {
            return self.message(it, args, op);
        };
        let is_bound = |&index: &usize| {
            !self.encoding.has_wide_descriptors() && self.plans(it).iter().all(|plan| !plan.bindless.contains(&index))
        };
        let has_varying_index =
            it.opcode.operand_for(Role::Surface).filter(is_bound).is_some_and(|index| args[index].variable().is_some());
        if (offset % 4 == 0 || self.encoding.has_wide_descriptors()) && !has_varying_index && !self.plans(it).is_empty()
        {
            return self.message(it, args, op);
        }
        // No `mul` takes an address of 64 bits.
        let scaling =
            if scale.is_power_of_two() { (Opcode::Shl, scale.ilog2() as i32) } else { (Opcode::Mul, scale.into()) };
        for (opcode, amount) in
            [scaling, (Opcode::Add, offset)].into_iter().filter(|it| it.1 != 0 || it.0 == Opcode::Mul)
        {
            args[index] = self.moved(opcode, args[index], Arg::immediate(amount as u64, NativeType::D), &op)?;
        }
        self.message(&plain, args, op)
    }

    fn moved(&mut self, opcode: Opcode, addresses: Arg, amount: Arg, message: &Op) -> Result<Arg, String> {
        let lowering = self.lowering(Lowered::Opcode(opcode)).ok_or("no lowering computes its addresses")?;
        let (old, new) = (addresses.run(addresses.ty, 0), self.temporary(addresses.ty, message.it.lanes));
        self.apply(lowering, &mut message.beside(NativeOpcode::Nop, &[new, old, amount])).map(|()| new)
    }

    fn fence(&mut self, it: &Instruction) -> Result<(), String> {
        let answer = self.message(it, &[], Op::unmasked(NativeOpcode::Send, 1, &[]))?.run(NativeType::Ud, 0);
        let wait = Op::unmasked(NativeOpcode::Mov, 8, &[Arg::null(NativeType::Ud), answer]);
        self.add(Op { order: Order::Fence, ..wait })
    }
}

impl Lowerer<'_> {
    /// With `is_final`, nothing follows in the kernel.
    pub fn message(&mut self, it: &Instruction, is_final: bool) -> Result<(), String> {
        let is_tabled =
            it.opcode.field_for(Role::Model).is_none() && !self.builder.platform.has(Feature::ScratchSurface);
        let arg = |&operand: &Operand| match operand {
            Operand::State { var: VarId::SLM, .. } => {
                Ok(Arg::dword(self.builder.fact(self.builder.encoding.local_surface)))
            }
            Operand::State { var: VarId::SCRATCH, .. } if is_tabled => {
                Ok(Arg::dword(self.builder.fact(self.builder.encoding.stateless_surface)))
            }
            _ => self.arg(operand, 1),
        };
        let mut args = it.operands.iter().map(arg).collect::<Result<SmallVec<[_; 8]>, _>>()?;
        let mut op = self.like(it, NativeOpcode::Send)?;
        match it.view() {
            View::Barrier(_) => self.signal().and_then(|()| self.wait(Arg::dword(0))),
            View::SbarrierSignal(_) => self.signal(),
            View::SbarrierWait(_) => self.wait(Arg::dword(0)),
            View::NbarrierWait(_) => self.wait(args[0]),
            View::NbarrierSignalAll(_) => {
                let both = Instruction::new(Opcode::NbarrierSignal, Exec::SCALAR, &[Operand::Null; 4]);
                self.builder.message(&both, &[args[0], Arg::dword(0), args[1], args[1]], op).map(drop)
            }
            View::FenceSw(_) => {
                let label = self.new_label();
                self.builder.push(Op::mark(Control::Label(label)));
                Ok(())
            }
            View::FenceGlobal(view) => self.builder.fence(&op::FenceGlobal { commit: true, ..view }.build(it.exec)),
            View::FenceLocal(view) => self.builder.fence(&op::FenceLocal { commit: true, ..view }.build(it.exec)),
            View::LscFence(view @ op::LscFence { unit: FenceUnit::Ugm, action: FenceAction::None, .. })
                if self.builder.platform.has(Feature::WaFenceAction) && view.scope as u8 > FenceScope::Local as u8 =>
            {
                self.builder.fence(&op::LscFence { action: FenceAction::Invalidate, ..view }.build(it.exec))
            }
            _ if is_fence(it.opcode) => self.builder.fence(it),
            View::RawSendg(op::RawSendg { function, data_bytes, first_bytes, second_bytes, descriptor, .. })
            | View::RawSendgEot(op::RawSendgEot {
                function, data_bytes, first_bytes, second_bytes, descriptor, ..
            }) => {
                op.it.ends_thread = it.opcode == Opcode::RawSendgEot;
                let lengths =
                    [data_bytes, first_bytes, second_bytes].map(|it| u32::from(it).div_ceil(self.builder.grf()) as u8);
                let registers = [self.builder.scalar_word(args[3])?, self.builder.scalar_word(args[4])?];
                self.send_raw(op, function, lengths, [args[0], args[1], args[2]], ([descriptor.into(), 0], registers))
            }
            View::LscLoad(view @ op::LscLoad { model: LscModel::Arg, .. })
                if let Some(base) = self.builder.indirect_pointer() =>
            {
                let mut flat = op::LscLoad { model: LscModel::Flat, ..view }.build(it.exec);
                flat.adapt(self.builder.platform);
                self.builder.access(&flat, &mut [args[0], base, args[2]], op).map(drop)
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
            View::RawSendc(view) => {
                let args = [Arg::dword(view.extended_descriptor), args[0], args[1], Arg::null(NativeType::Ud), args[2]];
                self.builder.awaits_threads = true;
                self.raw(
                    op,
                    (view.extended_descriptor & UNIT_BITS) as u8,
                    [view.data_length, view.payload_length, 0],
                    &args,
                )
            }
            View::RtWrite3d(view) => self.write_target(&view, &args, op, is_final),
            View::UrbWrite3d(view) => self.write_urb(&view, &args, op),
            View::VmeIme(view) => self.search_motion(&view, &args),
            View::VmeSic(_) => self.check_motion(&args),
            View::VmeFbr(_) => self.refine_motion(&args),
            View::SampleUnorm(view) => self.filter_grid(&view, &args),
            View::Avs(view) => self.scale_video(&view, &args),
            View::Gather(op::Gather { bytes, surface, base, offsets, data }) => self.by_elements(
                &op::GatherScaled { bytes, surface, base, offsets, data }.build(it.exec),
                bytes,
                &mut args,
                op,
            ),
            View::Scatter(op::Scatter { bytes, surface, base, offsets, data }) => self.by_elements(
                &op::ScatterScaled { bytes, surface, base, offsets, data }.build(it.exec),
                bytes,
                &mut args,
                op,
            ),
            View::LscLoadStrided(op::LscLoadStrided { datum, count, pitch: Operand::Null, .. })
            | View::LscStoreStrided(op::LscStoreStrided { datum, count, pitch: Operand::Null, .. }) => {
                let pitch =
                    it.opcode.info().operands.iter().position(|it| it.name == "pitch").ok_or("it has no pitch")?;
                args[pitch] = Arg::dword(u32::from(count) * datum.bytes());
                self.builder.message(it, &args, op).map(drop)
            }
            _ if it.opcode.is(Property::Sampler) => self.builder.sample(it, &args, op),
            _ => self.builder.access(it, &mut args, op).map(drop),
        }
    }

    /// The offsets in `args` count elements of so many bytes, where those of `scaled` count bytes.
    fn by_elements(&mut self, scaled: &Instruction, bytes: u8, args: &mut [Arg], op: Op) -> Result<(), String> {
        let elements = self.builder.moved(Opcode::Add, args[2], args[1], &op)?;
        (args[1], args[2]) = (Arg::dword(0), self.builder.moved(Opcode::Mul, elements, Arg::dword(bytes.into()), &op)?);
        self.builder.message(scaled, args, op).map(drop)
    }

    fn signal(&mut self) -> Result<(), String> {
        let signals = [Opcode::SbarrierSignal, Opcode::NbarrierSignal];
        let plans = signals.map(|it| self.builder.plans(&Instruction::new(it, Exec::SCALAR, &[])));
        let plan = plans.iter().find_map(|it| it.first());
        let (plan, unit) = plan.and_then(|it| Some((it, it.unit?))).ok_or("no descriptor is defined for it")?;
        let (header, none) = (self.builder.registers(1), Arg::null(NativeType::Ud));
        self.builder.sequence(Lowered::BarrierHeader, header.element(NativeType::Ud, 0), self.builder.header)?;
        let op = Op { order: Order::Fence, ..Op::unmasked(NativeOpcode::Send, 1, &[]) };
        self.builder.send(op, Send::new(unit, [none, header, none], [plan.words[0], 0]))
    }

    /// The number of a barrier is a constant, or lies in a flag.
    fn wait(&mut self, id: Arg) -> Result<(), String> {
        let id = match id.constant() {
            _ if !self.builder.platform.has(Feature::NamedBarriers) => Arg::ABSENT,
            Some(id) => Arg::dword(id as u32),
            None => {
                let flag = Arg { place: Place::Flag(self.builder.local(2, true)), ..Arg::immediate(0, NativeType::Uw) };
                self.builder.scalar(NativeOpcode::Mov, &[flag, id])?;
                self.builder.routine.variables.last_mut().into_iter().for_each(|it| it.is_unspillable |= it.is_flag);
                flag.block(2)
            }
        };
        let mut op = Op::unmasked(NativeOpcode::Sync, 1, &[Arg::ABSENT, id]);
        (op.it.function, op.order) = (NativeFunction::Barrier, Order::Fence);
        self.builder.push(op);
        Ok(())
    }

    /// `args` are as `raw_sends` has them, and `lengths` those of the answer and the two payloads.
    fn raw(&mut self, mut op: Op, function: u8, lengths: [u8; 3], args: &[Arg]) -> Result<(), String> {
        op.it.ends_thread |= args[0].constant().is_some_and(|bits| bits as u32 & RawMessage::END_OF_THREAD != 0);
        let constant = |index: usize, stated: u32| args[index].constant().map_or(0, |bits| bits as u32 & !stated);
        let words = [constant(1, RawMessage::lengths(0xf, 0x1f)), constant(0, STATED_BITS)].map(u64::from);
        let registers = [args[1], args[0]].map(|arg| arg.constant().is_none().then_some(arg));
        self.send_raw(op, function, lengths, [args[4], args[2], args[3]], (words, registers))
    }

    /// The last are the `words` and the `registers` of a [`Send`].
    fn send_raw(
        &mut self,
        mut op: Op,
        function: u8,
        lengths: [u8; 3],
        starts: [Arg; 3],
        (words, registers): ([u64; 2], [Option<Arg>; 2]),
    ) -> Result<(), String> {
        let (grf, unit) = (self.builder.grf(), self.builder.unit(function)?);
        let mut blocks: [Arg; 3] = std::array::from_fn(|index| match lengths[index] {
            0 => Arg::null(NativeType::Ud),
            length => starts[index].block(u32::from(length) * grf),
        });
        if op.it.ends_thread {
            let awaits_threads = self.builder.awaits_threads;
            self.fence_before_end()?;
            self.builder.awaits_threads = awaits_threads;
        }
        for payload in blocks[1..].iter_mut().filter(|it| it.place != Place::Null) {
            *payload =
                if op.it.ends_thread { self.last_payload(*payload)? } else { self.builder.gathered(&[*payload])? };
        }
        op.order = Order::Fence;
        // The predicate of a render-target write chooses pixels, and the thread ends even with none.
        let is_certain = op.flag.is_none() || self.builder.awaits_threads;
        op.control = if op.it.ends_thread && is_certain { Control::Leave } else { Control::None };
        self.builder.send(op, Send { registers, ..Send::new(unit, blocks, words) })
    }

    /// The payload, or a copy of it, in the registers from which a thread can end.
    pub fn last_payload(&mut self, payload: Arg) -> Result<Arg, String> {
        let mut own = payload;
        if payload.offset > 0
            || payload.variable().is_none_or(|it| !self.builder.routine.variables[it.index()].is_local)
        {
            own = self.builder.registers(payload.extent.div_ceil(self.builder.grf()));
            self.builder.copy_bytes(own, payload, payload.extent)?;
        }
        let lowest = self.builder.fact(self.builder.encoding.last_payload_register);
        let variable = &mut self.builder.routine.variables[own.variable().expect("it is a temporary").index()];
        (variable.lowest, variable.is_unspillable) = (lowest, true);
        Ok(own)
    }

    /// A spill of a fence's answer would be a later write.
    pub fn fence_before_end(&mut self) -> Result<(), String> {
        let (platform, functions) =
            (self.builder.platform, std::iter::once(self.function).chain(&self.program.functions));
        let mut stores = functions.flat_map(|it| &it.instructions).filter(|it| it.opcode.is(Property::Store));
        let is_elsewhere =
            |plans: &[Plan]| !plans.is_empty() && plans.iter().all(|it| it.unit != Some(SharedFunction::Ugm));
        let mut fences = Vec::new();
        if platform.has(Feature::WaFenceBeforeEnd) && !stores.all(|it| is_elsewhere(&self.builder.plans(it))) {
            let (action, scope) = (FenceAction::Type6, FenceScope::Tile);
            fences.push(op::LscFence { action, scope, ..Default::default() }.build(Exec::SCALAR));
        } else if platform.has(Feature::WaWritesBeforeEnd) {
            fences.push(op::FenceGlobal { commit: true, ..Default::default() }.build(Exec::SCALAR));
            let is_local = stores.any(|it| it.operands.contains(&Operand::state(VarId::SLM)));
            fences.extend(is_local.then(|| op::FenceLocal { commit: true, ..Default::default() }.build(Exec::SCALAR)));
        }
        self.builder.is_spilling = true;
        let outcome = fences.iter().try_for_each(|it| self.builder.fence(it));
        self.builder.is_spilling = false;
        outcome
    }

    pub fn end_thread(&mut self) -> Result<(), String> {
        let function = self.builder.fact(self.builder.encoding.last_unit) as u8;
        let descriptor = if self.builder.encoding.has_wide_descriptors() { 0 } else { raw::end_thread().descriptor };
        let (none, args) = (
            Arg::null(NativeType::Ud),
            [Arg::dword(RawMessage::END_OF_THREAD), Arg::dword(descriptor), self.builder.header],
        );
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
        // The longest answer has one register more than a descriptor can say, and the unit knows that from the shape.
        let answer_length = Some(blocks[0].extent.div_ceil(self.builder.grf()).min(31));
        self.builder.send(op, Send { answer_length, ..Send::new(unit, blocks, [plan.words[0], plan.words[1]]) })
    }
}
