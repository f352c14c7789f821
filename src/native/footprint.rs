//! The bytes of registers that an instruction reads and writes.

use crate::tables::native::{Encoding, Form, Instruction, Kind, LINK_MASK_BYTES, Mark, NULL, Operand};
use crate::tables::{NativeCondition, NativePredicate, OperandPlace, Pipe, Platform, SharedFunction};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Register {
    pub kind: Kind,
    /// The number in an instruction.
    pub number: u32,
}

/// A register, with a bit for each of its bytes that is used.
pub(crate) type Part = (Register, u64);

/// The registers of which both have a byte.
pub(super) fn shared<'a>(own: &'a [Part], others: &'a [Part]) -> impl Iterator<Item = Register> + 'a {
    let is_shared = |&&(register, mask): &&Part| others.iter().any(|it| it.0 == register && it.1 & mask != 0);
    own.iter().filter(is_shared).map(|&(register, _)| register)
}

/// A bit for each register, which several share. Two that have no bit in common have no register in common.
pub(super) fn outline(parts: &[Part]) -> u64 {
    parts.iter().fold(0, |all, (register, _)| all | 1 << ((register.number + register.number / 64 * 13) % 64))
}

#[derive(Default)]
pub(crate) struct Bytes(pub Vec<Part>);

impl Bytes {
    /// With all bytes of each aligned run of `size` of which it has one.
    pub fn widened(&self, size: u32) -> impl Iterator<Item = Part> {
        let runs = (0..u64::BITS).step_by(size as usize).map(move |start| u64::MAX >> (u64::BITS - size) << start);
        let widen = move |mask: u64| runs.clone().filter(|run| run & mask != 0).fold(0, |all, run| all | run);
        self.0.iter().map(move |&(register, mask)| (register, widen(mask)))
    }

    /// Bytes past the end of a register of `size` are in the next ones.
    #[inline]
    fn add(&mut self, first: Register, size: u32, bytes: std::ops::Range<u32>) {
        for index in bytes.start >> size.ilog2()..(bytes.end + size - 1) >> size.ilog2() {
            let (low, high) = (bytes.start.saturating_sub(index * size), size.min(bytes.end - index * size));
            let register = Register { number: first.number + index, ..first };
            let mask = u64::MAX.unbounded_shr(u64::BITS - (high - low)) << low;
            match self.0.iter_mut().rfind(|(known, _)| *known == register) {
                Some((_, known)) => *known |= mask,
                None => self.0.push((register, mask)),
            }
        }
    }
}

/// What is reached through an address, or by a length that lies in a register, is left out.
#[derive(Default)]
pub(crate) struct Footprint {
    pub reads: Bytes,
    pub writes: Bytes,
    /// A workaround reads single elements into `null`, for no value. They are not among `reads`.
    pub probes: Bytes,
}

struct Measurer<'a> {
    instruction: &'a Instruction,
    encoding: &'static Encoding,
    platform: Platform,
    footprint: &'a mut Footprint,
}

impl Footprint {
    pub fn of(instruction: &Instruction, form: &Form, encoding: &'static Encoding, platform: Platform) -> Self {
        let mut footprint = Self::default();
        footprint.measure(instruction, form, encoding, platform);
        footprint
    }

    /// The number of the last general register that it uses, if there are not so many.
    pub fn register_past(&self, registers: u32) -> Option<u32> {
        let past = self
            .reads
            .0
            .iter()
            .chain(&self.writes.0)
            .filter(|it| it.0.number >= registers && it.0.kind == Kind::General);
        past.fold(None, |last, it| last.max(Some(it.0.number)))
    }

    /// Makes it that of another instruction, and gives that one's pipe.
    pub fn measure(
        &mut self,
        instruction: &Instruction,
        form: &Form,
        encoding: &'static Encoding,
        platform: Platform,
    ) -> Pipe {
        [&mut self.reads, &mut self.writes, &mut self.probes].into_iter().for_each(|it| it.0.clear());
        let mut measurer = Measurer { instruction, encoding, platform, footprint: self };
        let pipe = encoding.pipe_of(instruction, platform);
        match pipe {
            Pipe::Sent => measurer.message(),
            Pipe::Systolic => measurer.matrices(form),
            _ if form.is(Mark::Jumps) || form.is(Mark::Calls) || form.is(Mark::Returns) => {
                let link = (encoding.link_bytes)(instruction, platform) as u32;
                measurer.block(0, link);
                measurer.block(1, if form.is(Mark::Returns) { link } else { link.saturating_sub(LINK_MASK_BYTES) });
            }
            _ if form.is(Mark::Halves) => {
                (1..instruction.operands.len()).for_each(|index| measurer.region(index));
                measurer.halves();
            }
            _ => (0..instruction.operands.len()).for_each(|index| measurer.region(index)),
        }
        measurer.implicit(form);
        let Operand { place, number, .. } = instruction.operands[0];
        if (place, number) == (OperandPlace::Architecture, NULL)
            && instruction.lanes == 1
            && measurer.footprint.writes.0.is_empty()
            && encoding.depth(pipe).is_some()
        {
            std::mem::swap(&mut self.probes, &mut self.reads);
        }
        pipe
    }
}

impl Measurer<'_> {
    #[inline(always)]
    fn add(&mut self, index: usize, bytes: std::ops::Range<u32>) {
        let operand @ Operand { place, number, .. } = &self.instruction.operands[index];
        let (number, byte) = (*number, operand.start());
        let kind = match place {
            OperandPlace::General => Some(Kind::General),
            OperandPlace::Architecture => self.encoding.register(number).map(|file| file.kind),
            _ => None,
        };
        if let Some(kind) = kind.filter(|&kind| kind != Kind::Plain) {
            self.add_to(index == 0, Register { kind, number }, byte + bytes.start..byte + bytes.end);
        }
    }

    #[inline(always)]
    fn add_to(&mut self, is_written: bool, register: Register, bytes: std::ops::Range<u32>) {
        let size = if register.kind == Kind::Flag { 4 } else { self.platform.grf_bytes() };
        if is_written { &mut self.footprint.writes } else { &mut self.footprint.reads }.add(register, size, bytes);
    }

    #[inline(always)]
    fn block(&mut self, index: usize, bytes: u32) {
        self.add(index, 0..bytes);
    }

    fn region(&mut self, index: usize) {
        let Operand { r#type, place, .. } = self.instruction.operands[index];
        if self.instruction.lanes == 0 || !matches!(place, OperandPlace::General | OperandPlace::Architecture) {
            return;
        }
        let [vertical, width, stride] = self.instruction.operands[index].region();
        if width == 1 && vertical <= 1 {
            return self.block(index, ((self.instruction.lanes - 1) * vertical + 1) * r#type.bytes());
        }
        if width == 1 && place == OperandPlace::General {
            return self.column(index, vertical * r#type.bytes());
        }
        let element = |lane: u32| lane / width * vertical + lane % width * stride;
        for start in (0..self.instruction.lanes).map(|lane| element(lane) * r#type.bytes()) {
            self.add(index, start..start + r#type.bytes());
        }
    }

    fn halves(&mut self) {
        let (it, result) = (self.instruction, self.instruction.operands[0]);
        for first in [0, it.half_bytes(self.platform)] {
            for start in (0..it.lanes).map(|lane| first + lane * u32::from(result.stride) * result.r#type.bytes()) {
                self.add(0, start..start + result.r#type.bytes());
            }
        }
    }

    /// Elements of general registers that are so many bytes apart.
    fn column(&mut self, index: usize, pitch: u32) {
        let operand @ Operand { r#type, number, .. } = self.instruction.operands[index];
        let (byte, size) = (operand.start(), self.platform.grf_bytes());
        let bytes = if index == 0 { &mut self.footprint.writes } else { &mut self.footprint.reads };
        for start in (0..self.instruction.lanes).map(|lane| byte + lane * pitch) {
            match (bytes.0.last_mut(), start & (size - 1)) {
                (Some((last, mask)), low)
                    if *last == (Register { kind: Kind::General, number: number + (start >> size.ilog2()) })
                        && low + r#type.bytes() <= size =>
                {
                    *mask |= u64::MAX >> (64 - r#type.bytes()) << low
                }
                _ => bytes.add(Register { kind: Kind::General, number }, size, start..start + r#type.bytes()),
            }
        }
    }

    fn message(&mut self) {
        let (it, platform) = (self.instruction, self.platform);
        let Encoding { response_length, payload_length, second_payload_length, .. } = self.encoding;
        let lengths = [response_length, payload_length, second_payload_length].map(|term| term(it, platform) as u32);
        for (index, registers) in lengths.into_iter().enumerate() {
            self.block(index, registers * platform.grf_bytes());
        }
        if let Some(number) = self.encoding.first(Kind::Address) {
            for (_, dword) in [(it.indirect_descriptor, 0), (it.indirect_extended, it.extended_slot.into())]
                .into_iter()
                .filter(|it| it.0)
            {
                self.add_to(false, Register { kind: Kind::Address, number }, 4 * dword..4 * dword + 4);
            }
        }
        for (start, number) in it.scalars().into_iter().filter_map(|start| start.zip(self.encoding.first(Kind::Scalar)))
        {
            self.add_to(false, Register { kind: Kind::Scalar, number }, start..start + 8);
        }
        if it.operands[1].place == OperandPlace::Indirect {
            let list = it.operands[1].start()..it.operands[1].start() + lengths[1];
            self.encoding.first(Kind::Scalar).into_iter().for_each(|number| {
                self.add_to(false, Register { kind: Kind::Scalar, number }, list.clone());
            });
        }
    }

    fn matrices(&mut self, form: &Form) {
        let Instruction { lanes, rows, depth, operands: [result, sum, right, left], .. } = *self.instruction;
        let (right, left) = (right.r#type.bits(), left.r#type.bits());
        let steps = depth * (32 / right.max(left)).clamp(1, 8);
        self.block(0, rows * lanes * result.r#type.bytes());
        self.block(1, rows * lanes * sum.r#type.bytes());
        self.block(2, steps * lanes * right / 8);
        self.block(3, rows * steps * left / if form.is(Mark::Shares) { 16 } else { 8 });
        for (place, count) in self.instruction.scales().into_iter().zip([lanes, rows]) {
            // Each 32 products have scales of their own, 32 bytes on.
            for (number, start) in
                place.into_iter().flat_map(|(number, byte)| (0..steps).step_by(32).map(move |at| (number, byte + at)))
            {
                self.add_to(false, Register { kind: Kind::General, number }, start..start + count);
            }
        }
    }

    /// The flag, the accumulator and the addresses of indirect operands.
    fn implicit(&mut self, form: &Form) {
        let it = self.instruction;
        let is_indirect = it.unit == SharedFunction::Null
            && it.operands.iter().any(|operand| operand.place == OperandPlace::Indirect);
        if let Some(number) = is_indirect.then(|| self.encoding.first(Kind::Address)).flatten() {
            for operand in it.operands.iter().filter(|operand| operand.place == OperandPlace::Indirect) {
                let [slot, width] = [operand.slot, operand.width].map(u32::from);
                let slots = if operand.address_per_row { it.lanes / width.max(1) } else { 1 };
                self.add_to(false, Register { kind: Kind::Address, number }, 2 * slot..2 * (slot + slots));
            }
        }
        let has_flag = it.predicate != NativePredicate::None || it.condition != NativeCondition::None;
        if let Some(first) = has_flag.then(|| self.encoding.first(Kind::Flag)).flatten() {
            let (flag, start) = (
                Register { kind: Kind::Flag, number: first + u32::from(it.flag) },
                u32::from(it.flag_half) * 16 + it.first_lane,
            );
            let bytes = start / 8..(start + it.lanes).div_ceil(8);
            if (self.encoding.predicate_bits)(it, self.platform) > 0 {
                self.add_to(false, flag, bytes.clone());
            }
            if it.condition != NativeCondition::None && !form.is(Mark::Chooses) {
                self.add_to(true, flag, bytes);
            }
        }
        let writes = it.writes_accumulator || form.is(Mark::WritesAccumulator);
        let uses = writes || form.is(Mark::ReadsAccumulator);
        if let Some(number) = uses.then(|| self.encoding.first(Kind::Accumulator)).flatten() {
            let number = number + (self.encoding.implicit_accumulator)(it, self.platform) as u32;
            let (byte, r#type) = (it.operands[0].start(), it.operands[0].r#type);
            for (is_written, _) in
                [(true, writes), (false, form.is(Mark::ReadsAccumulator))].into_iter().filter(|it| it.1)
            {
                self.add_to(
                    is_written,
                    Register { kind: Kind::Accumulator, number },
                    byte..byte + it.lanes * r#type.bytes(),
                );
            }
        }
    }
}
