//! Builds a message from the definition of its descriptor: its words, its header and its payloads.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::builder::Builder;
use crate::finalize::code::{Arg, DESCRIPTOR, EXTENDED, Home, Op, Order, Place, Var, Variable};
use crate::native::{Plan, fits};
use crate::tables::behaviour::{Kind, Role};
use crate::tables::descriptor::{FIRST_OF_HEADER, RawMessage, SCALARS, WORDS};
use crate::tables::lowering::Lowered;
use crate::tables::native::NativeOpcode;
use crate::tables::{Feature, Fields, NativeType, Opcode, OperandKind, Platform, Property, SharedFunction};
use crate::visa::{self, VarId};

/// The word of a plan that stands for a dword of `a0`.
const IN_REGISTER: usize = 2;
/// The dword of `a0` that holds an extended descriptor. The first holds the other.
const EXTENDED_SLOT: u8 = 2;
/// A message of a data port has room for at least so many lanes.
const FEWEST_LANES: u8 = 8;

/// A message, whose lengths follow from its operands' extents.
pub(in crate::finalize) struct Send {
    pub unit: SharedFunction,
    /// The answer and the two payloads.
    pub blocks: [Arg; 3],
    /// The constant bits of the descriptor and of the extended one.
    pub words: [u64; 2],
    /// What is added to each as the thread runs. With a wide descriptor, the base and the sampler.
    pub registers: [Option<Arg>; 2],
    /// The second of those is all a surface's offset.
    pub is_bindless: bool,
    /// The length that the descriptor gives the answer, unless that is its own.
    pub answer_length: Option<u32>,
}

impl Send {
    pub fn new(unit: SharedFunction, blocks: [Arg; 3], words: [u64; 2]) -> Self {
        Self { unit, blocks, words, registers: [None; 2], is_bindless: false, answer_length: None }
    }
}

/// An operand that is left out counts as zero.
fn number(arg: Arg) -> Option<u64> {
    if arg.place == Place::Null { Some(0) } else { arg.constant() }
}

type Key = (Platform, u32, Fields, [u8; 3]);

thread_local! {
    static PLANS: RefCell<FxHashMap<Key, Rc<[Plan]>>> = RefCell::default();
}

impl Builder {
    /// The ways to send a message with these fields.
    pub fn plans(&self, it: &visa::Instruction) -> Rc<[Plan]> {
        // Only the sampler's descriptors depend on the sizes of elements.
        let bytes =
            |index: usize| it.operand(index).ty().filter(|_| it.opcode.is(Property::Sampler)).map(|ty| ty.bytes());
        let sizes = [it.opcode.operand_for(Role::Data), it.opcode.info().operands.len().checked_sub(1)];
        let [data, last] = sizes.map(|index| index.and_then(bytes).unwrap_or(0) as u8);
        let key = (self.platform, it.opcode as u32, it.fields, [it.exec.size, data, last]);
        let find = || Plan::all(self.encoding, (it.opcode, it.fields, it.exec.size), &bytes).into();
        PLANS.with_borrow_mut(|known| known.entry(key).or_insert_with(find).clone())
    }

    /// `args` has each of the instruction's operands, and `op` its lanes and its flag.
    pub fn message(&mut self, own: &visa::Instruction, args: &[Arg], mut op: Op) -> Result<Arg, String> {
        let (mut it, mut plans, widened) = (own, self.plans(own), std::cell::OnceCell::new());
        let least = plans.first().map_or(FEWEST_LANES, |plan| plan.least_lanes);
        if own.exec.size < least {
            it = widened.get_or_init(|| visa::Instruction { exec: visa::Exec::masked(least), ..own.clone() });
            plans = self.plans(it);
        }
        let plan = plans.iter().find(|plan| self.suits(plan, it, args));
        let (plan, unit) =
            plan.and_then(|plan| Some((plan, plan.unit?))).ok_or("no descriptor is defined for this form")?;
        let (mut words, mut registers) = (plan.words, [None; WORDS]);
        for &(operand, word, bits) in &plan.places {
            let (value, mask) = (args[operand], bits.mask() as u32);
            match value.constant() {
                _ if SCALARS.contains(&word) => registers[word] = self.scalar_word(value)?,
                _ if plan.bindless.contains(&operand) => registers[word] = Some(value),
                Some(value) => words[word] |= bits.place(value) as u64,
                None if word < FIRST_OF_HEADER && self.encoding.has_wide_descriptors() => {
                    return Err("its descriptor is no constant".into());
                }
                None => {
                    let shift = Arg::immediate(mask.trailing_zeros().into(), NativeType::Uw);
                    let shifted = self.computed(NativeOpcode::Shl, &[value, shift])?;
                    let placed = self.computed(NativeOpcode::And, &[shifted, Arg::dword(mask)])?;
                    registers[word] = Some(self.joined(registers[word], placed)?);
                }
            }
        }
        let header = plan.has_header.then(|| self.header_for(plan, it, args, (&words, &registers))).transpose()?;
        let [first, second] = self.payloads(plan, it, args, header)?;
        let (answer, room) = match plan.returned.filter(|&index| args[index].place != Place::Null) {
            Some(index) => (args[index].block(self.answer_bytes(own, index)?), self.answer_bytes(it, index)?),
            // Reading the answer of a fence waits for it.
            None if is_fence(it.opcode) => (self.registers(1), 1),
            None => (Arg::null(NativeType::Ud), 0),
        };
        words[0] |= if room > 0 { plan.answered } else { 0 };
        if it.exec.size == 1 && plan.has_header && (is_port(unit) || unit == SharedFunction::Smpl) {
            (op.it.lanes, op.it.no_mask) = (FEWEST_LANES.into(), true);
        }
        let is_bindless = registers[IN_REGISTER].is_some();
        let registers = match self.encoding.has_wide_descriptors() {
            true => SCALARS.map(|word| registers[word]),
            false => [registers[0], registers[IN_REGISTER].or(registers[1])],
        };
        op.order = match it.opcode {
            opcode if opcode.is(Property::Synchronizing) => Order::Fence,
            opcode if opcode.is(Property::Store) => Order::Store,
            _ => Order::Load,
        };
        let (blocks, answer_length) = ([answer, first, second], Some(room.div_ceil(self.grf())));
        self.send(op, Send { unit, blocks, words: [words[0], words[1]], registers, is_bindless, answer_length })?;
        Ok(answer)
    }

    /// What a message takes from the scalar register, unless it is zero. No move there may convert.
    pub fn scalar_word(&mut self, value: Arg) -> Result<Option<Arg>, String> {
        if number(value) == Some(0) {
            return Ok(None);
        } else if value.ty.bytes() == 8 {
            return Ok(Some(value.cast(NativeType::Uq)));
        }
        let wide = self.temporary(NativeType::Uq, 1);
        self.scalar(NativeOpcode::Mov, &[wide, value.cast(NativeType::Ud)]).map(|()| Some(wide))
    }

    fn suits(&self, plan: &Plan, it: &visa::Instruction, args: &[Arg]) -> bool {
        let agrees = |index: usize| match it.operand(index) {
            visa::Operand::State { var, .. } if it.opcode.field_for(Role::Model).is_none() => {
                plan.bindless.contains(&index) == matches!(var, VarId::BSS | VarId::BINDLESS_SAMPLER)
            }
            _ => true,
        };
        let needs_header = sampler_of(it)
            .is_some_and(|index| self.platform.has(Feature::WaSamplerHeader) || self.is_far(plan, index, args[index]));
        plan.constants.iter().all(|&(index, value)| number(args[index]) == Some(value as u64))
            && (0..args.len()).all(agrees)
            && (plan.has_header || !needs_header && !plan.sent.is_empty())
    }

    /// Whether a sampler's number may be more than the descriptor holds.
    fn is_far(&self, plan: &Plan, index: usize, sampler: Arg) -> bool {
        let place = plan.places.iter().find(|it| it.0 == index && !plan.bindless.contains(&index));
        place.is_some_and(|&(.., bits)| sampler.constant().is_none_or(|number| number >> bits.width() != 0))
    }

    fn joined(&mut self, earlier: Option<Arg>, bits: Arg) -> Result<Arg, String> {
        earlier.map_or(Ok(bits), |earlier| self.computed(NativeOpcode::Or, &[earlier, bits]))
    }

    /// A scalar with the constant bits added.
    pub fn with_bits(&mut self, register: Arg, bits: u32) -> Result<Arg, String> {
        match register.constant() {
            Some(value) => Ok(Arg::dword(value as u32 | bits)),
            None if bits == 0 && register.ty.bytes() >= 4 => Ok(register.cast(NativeType::Ud)),
            None => self.computed(NativeOpcode::Or, &[register, Arg::dword(bits)]),
        }
    }

    fn header_for(
        &mut self,
        plan: &Plan,
        it: &visa::Instruction,
        args: &[Arg],
        (words, registers): (&[u64; WORDS], &[Option<Arg>; WORDS]),
    ) -> Result<Arg, String> {
        let is_sampler = it.opcode.is(Property::Sampler) && !is_fence(it.opcode);
        if plan.held.is_empty() && plan.header().next().is_none() && !is_sampler {
            return Ok(self.header.block(self.grf()));
        }
        let is_far = sampler_of(it).filter(|&index| self.is_far(plan, index, args[index]));
        let fields: SmallVec<[_; 2]> =
            plan.header().map(|(dword, _)| (dword, FIRST_OF_HEADER + dword as usize)).collect();
        if let [(dword, word)] = fields[..]
            && is_sampler
            && is_far.is_none()
            && registers[word].is_none()
        {
            return self.shared_header(dword, words[word] as u32);
        }
        let header = self.registers(1);
        if is_sampler {
            self.sequence(Lowered::SamplerHeader, header.element(NativeType::Ud, 0), self.header)?;
        }
        if plan.unit.is_some_and(is_port) {
            // Its offsets count from what the thread's header holds, unless they are whole addresses.
            let start = match plan.held.iter().any(|it| args[it.0].ty.bytes() == 8) {
                true => Arg::immediate(0, NativeType::Uw),
                false => self.header.run(NativeType::Ud, 0),
            };
            self.add(Op::unmasked(NativeOpcode::Mov, 8, &[header.run(NativeType::Ud, 0), start]))?;
        }
        if let Some(index) = is_far {
            self.sequence(Lowered::FarSampler, header.element(NativeType::Ud, 0), args[index])?;
        }
        for &(operand, dword) in &plan.held {
            let ty = if args[operand].ty.bytes() == 8 { NativeType::Uq } else { NativeType::Ud };
            self.scalar(NativeOpcode::Mov, &[header.element(ty, 4 * dword), args[operand]])?;
        }
        for (dword, word) in fields {
            let value = self.with_bits(registers[word].unwrap_or(Arg::dword(0)), words[word] as u32)?;
            if !(is_sampler && value.constant() == Some(0)) {
                self.scalar(NativeOpcode::Mov, &[header.element(NativeType::Ud, 4 * dword), value])?;
            }
        }
        Ok(header)
    }

    /// A header of the sampler with one constant dword of fields. The rest is made once, where the routine starts.
    fn shared_header(&mut self, dword: u32, bits: u32) -> Result<Arg, String> {
        if self.sampler_header.is_none() {
            let (variable, later) = (Variable { bytes: 0..self.grf(), ..Variable::default() }, self.routine.ops.len());
            let header = Arg::scalar(self.routine.declare(variable), 0, NativeType::Ud);
            self.sequence(Lowered::SamplerHeader, header, self.header)?;
            self.routine.ops.rotate_left(later);
            self.sampler_header = Some((header, None));
        }
        let (header, held) = self.sampler_header.expect("it was made");
        if held != Some((self.block, bits)) {
            self.scalar(NativeOpcode::Mov, &[header.element(NativeType::Ud, 4 * dword), Arg::dword(bits)])?;
            self.sampler_header = Some((header, Some((self.block, bits))));
        }
        Ok(header.block(self.grf()))
    }

    fn answer_bytes(&self, it: &visa::Instruction, index: usize) -> Result<u32, String> {
        let bytes =
            it.stated_bytes(index, self.platform).ok_or("the definitions do not give the size of its answer")?;
        // With a wide descriptor the mask of pages has a dword's room for each lane.
        let room = if self.encoding.has_wide_descriptors() { 4 * u32::from(it.exec.size) } else { 0 };
        Ok(if it.has_flag(Role::NullMask) { bytes.next_multiple_of(self.grf()) + room.max(self.grf()) } else { bytes })
    }

    fn payloads(
        &mut self,
        plan: &Plan,
        it: &visa::Instruction,
        args: &[Arg],
        header: Option<Arg>,
    ) -> Result<[Arg; 2], String> {
        let (mut parts, mut split) = (SmallVec::<[Arg; 8]>::from_iter(header), None);
        for (position, sent) in plan.sent.iter().enumerate() {
            // What may be left out is sent as zeros if more of its kind follows.
            let mut optional = plan.sent[position..].iter().take_while(|it| it.is_optional);
            let is_needed = !sent.is_optional || optional.any(|it| args[it.operand].place != Place::Null);
            split = split.or(sent.starts_second.then_some(parts.len()));
            let end = if it.opcode.info().operands[sent.operand].variadic { args.len() } else { sent.operand + 1 };
            for (index, arg) in args.iter().enumerate().take(end).skip(sent.operand) {
                let bytes = it.stated_bytes(index, self.platform).unwrap_or(u32::from(it.exec.size) * arg.ty.bytes());
                parts.extend(is_needed.then(|| arg.block(bytes)));
            }
        }
        let (first, second) = parts.split_at(split.unwrap_or(1).min(parts.len()));
        Ok([self.gathered(first)?, self.gathered(second)?])
    }

    /// The blocks in consecutive registers, each from the start of one. One that is null is zeros.
    pub fn gathered(&mut self, parts: &[Arg]) -> Result<Arg, String> {
        let grf = self.grf();
        let Some(first) = parts.first() else { return Ok(Arg::null(NativeType::Ud)) };
        let starts =
            parts.iter().scan(0, |at, part| Some(std::mem::replace(at, *at + part.extent.next_multiple_of(grf))));
        let starts: SmallVec<[u32; 8]> = starts.collect();
        let bytes = starts[parts.len() - 1] + parts[parts.len() - 1].extent;
        let is_in_place =
            |(part, start): (&Arg, &u32)| (part.place, part.offset) == (first.place, first.offset + start);
        if first.variable().is_some() && first.offset % grf == 0 && parts.iter().zip(&starts).all(is_in_place) {
            return Ok(first.block(bytes));
        }
        let payload = self.registers(bytes.div_ceil(grf));
        for (&part, start) in parts.iter().zip(starts) {
            let to = payload.run(part.ty, start);
            match part.place {
                Place::Variable(var) => {
                    let is_whole = self.routine.variables[var.index()].bytes == (0..part.extent) && part.offset == 0;
                    self.copies.extend(is_whole.then_some((var, to)));
                    self.copy_bytes(to, part, part.extent)?
                }
                _ => {
                    let value =
                        if part.place == Place::Null { Arg::immediate(0, part.ty) } else { Arg { extent: 0, ..part } };
                    let value = Arg { region: visa::Region::SCALAR, ..value };
                    self.add(Op::unmasked(NativeOpcode::Mov, (part.extent / part.ty.bytes()).max(1), &[to, value]))?;
                }
            }
        }
        Ok(payload.block(bytes))
    }

    /// Copies a payload that another block overlaps.
    fn kept_apart(&mut self, payload: Arg, other: Arg) -> Result<Arg, String> {
        let registers = |it: Arg| it.offset / self.grf()..(it.offset + it.extent).div_ceil(self.grf());
        let (own, theirs) = (registers(payload), registers(other));
        if payload.variable().is_none()
            || payload.place != other.place
            || own.end <= theirs.start
            || theirs.end <= own.start
        {
            return Ok(payload);
        }
        let copy = self.registers(own.len() as u32);
        self.copy_bytes(copy, payload, payload.extent).map(|()| copy.block(payload.extent))
    }

    /// `op` has its lanes, its flag and its order.
    pub fn send(
        &mut self,
        mut op: Op,
        Send { unit, blocks, words, registers, is_bindless, answer_length }: Send,
    ) -> Result<(), String> {
        let ([wanted, mut first, mut second], grf) = (blocks, self.grf());
        // An answer fills whole registers, which an input shares with others.
        let is_input = |var: Var| matches!(self.routine.variables[var.index()].home, Home::Input(_));
        let own_length = wanted.extent.div_ceil(grf);
        let answer_length = answer_length.unwrap_or(own_length);
        let is_moved = wanted
            .variable()
            .is_some_and(|var| wanted.offset % grf != 0 || is_input(var) || answer_length > own_length);
        let answer = if is_moved { self.registers(own_length.max(answer_length)) } else { wanted };
        let keeps_rest = is_moved && (!op.it.no_mask || op.flag.is_some());
        if keeps_rest {
            self.copy_bytes(answer, wanted, wanted.extent)?;
        }
        if first.offset != second.offset {
            second = self.kept_apart(second, first)?;
        }
        if self.platform.has(Feature::WaSendOverlap) {
            (first, second) = (self.kept_apart(first, answer)?, self.kept_apart(second, answer)?);
        }
        let [first_length, second_length] = [first, second].map(|it| it.extent.div_ceil(grf));
        let is_wide = self.encoding.has_wide_descriptors();
        if first_length > if is_wide { 31 } else { 15 } || answer_length.max(second_length) > 31 {
            return Err("it has more registers than a descriptor can count".into());
        }
        op.args[..3].copy_from_slice(&[answer, first, second].map(|it| Arg { extent: it.extent.max(1), ..it }));
        (op.it.unit, op.it.second_length) = (unit, second_length);
        let awaits = std::mem::take(&mut self.awaits_threads);
        if is_wide {
            op.it.opcode = self.encoding.wide_send(awaits, false)?;
            (op.it.descriptor, op.it.first_length) = (words[0], first_length as u8);
            op.args[DESCRIPTOR..].copy_from_slice(&registers.map(|it| it.unwrap_or(Arg::ABSENT)));
        } else {
            let descriptor = words[0] as u32 | RawMessage::lengths(first_length, answer_length);
            self.set_descriptors(&mut op, [descriptor, words[1] as u32], registers, is_bindless)?;
            op.it.opcode = if awaits { NativeOpcode::Sendc } else { op.it.opcode };
        }
        op.order = if awaits { Order::Fence } else { op.order };
        self.push(op);
        if is_moved { self.copy_bytes(wanted, answer, wanted.extent) } else { Ok(()) }
    }

    /// The two of 32 bits, each in the instruction or in `a0`.
    fn set_descriptors(
        &mut self,
        op: &mut Op,
        words: [u32; 2],
        registers: [Option<Arg>; 2],
        is_bindless: bool,
    ) -> Result<(), String> {
        op.it.extended_descriptor = words[1];
        match registers[0] {
            Some(register) => {
                (op.args[DESCRIPTOR], op.it.indirect_descriptor) = (self.with_bits(register, words[0])?, true)
            }
            None => op.it.descriptor = words[0].into(),
        }
        // A constant that the instruction may not hold goes through `a0` too.
        let is_refused = words[1] != 0 && (self.encoding.refuses_extended)(&op.instruction(), self.platform) != 0;
        if let Some(register) = registers[1].or(is_refused.then_some(Arg::dword(0))) {
            (op.it.indirect_extended, op.it.extended_slot) = (true, EXTENDED_SLOT);
            (op.it.whole_surface, op.it.extended_descriptor) = (is_bindless, if is_bindless { words[1] } else { 0 });
            // Some units need no bit to take the register as a surface, and have one for the length all the same.
            op.it.whole_surface &= self.has_encoding(op);
            let mut bits = if is_bindless { 0 } else { words[1] };
            if !self.has_encoding(op) {
                (bits, op.it.second_length) = (bits | RawMessage::second_length(op.it.second_length), 0);
            }
            op.args[EXTENDED] = self.with_bits(register, bits)?;
        } else if !self.platform.has(Feature::Lsc) {
            op.it.extended_descriptor |= RawMessage::second_length(std::mem::take(&mut op.it.second_length));
        }
        Ok(())
    }

    pub fn unit(&self, number: u8) -> Result<SharedFunction, String> {
        let unit = self.encoding.units.iter().find(|it| it.1 == number);
        unit.map(|it| it.0).ok_or_else(|| format!("the platform has no shared function {number}"))
    }

    fn has_encoding(&self, op: &Op) -> bool {
        super::shape::shape(op, self.encoding, self.platform).is_some_and(|it| fits(&it, self.platform))
    }
}

fn is_port(unit: SharedFunction) -> bool {
    matches!(unit, SharedFunction::Dc0 | SharedFunction::Dc1)
}

pub(in crate::finalize) fn is_fence(opcode: Opcode) -> bool {
    opcode.behaviour().is_some_and(|it| it.kind == Kind::Fence)
}

fn sampler_of(it: &visa::Instruction) -> Option<usize> {
    it.opcode.info().operands.iter().position(|operand| operand.takes(OperandKind::Sampler))
}
