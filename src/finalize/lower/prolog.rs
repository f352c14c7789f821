//! Loads the local ids and the arguments that the hardware has not put in registers.

use crate::finalize::build::{Builder, Send};
use crate::finalize::code::{Arg, Home, Op, Place, Variable};
use crate::native::Half;
use crate::tables::descriptor::RawMessage;
use crate::tables::lowering::Lowered;
use crate::tables::native::{Encoding, NativeOpcode, raw};
use crate::tables::{Feature, LscCache, LscModel, LscWidth, NativeType, Platform, Type};
use crate::visa::{AttributeValue, Exec, Function, Operand, Region, VarId, op};
use crate::zebin::format::CROSS_THREAD_OFFSET;
use crate::zeinfo::ArgType;

/// The index of the binding table that stands for the heap where the driver puts the payload.
const GENERAL_HEAP: u32 = 255;
/// The driver rounds the arguments up to this, and then puts each thread's local ids.
const ARGUMENT_ALIGNMENT: u32 = 32;
/// For the local ids, and for the arguments.
const LOAD_CYCLES: [u16; 2] = [120, 160];
const MOST_DWORDS: u32 = 64;
const MOST_PORT_BYTES: u32 = 128;
/// The byte of a header where the data port finds a block's offset.
const PORT_OFFSET: u32 = 8;
/// The bytes that the driver puts before the arguments.
const SKIPPED: Arg = Arg::new(Place::Symbol(0, Half::Low), NativeType::Ud, Region::SCALAR);

pub(super) fn per_thread_bytes(kernel: &Function, platform: Platform) -> u32 {
    match kernel.attribute("PerThreadInputSize") {
        Some(&AttributeValue::Number(bytes)) => {
            (bytes.clamp(0, u16::MAX.into()) as u32).next_multiple_of(platform.grf_bytes())
        }
        _ => 0,
    }
}

/// The register after the last one of the payload.
pub(in crate::finalize) fn payload_end(kernel: &Function, platform: Platform) -> u32 {
    let arrived = platform.grf_bytes() + per_thread_bytes(kernel, platform) + platform.inline_data_bytes();
    kernel.inputs.iter().map(|it| it.offset + it.size).fold(arrived, u32::max).div_ceil(platform.grf_bytes())
}

/// A guess at the cycles from the end of the prolog until a register of the payload is there. The local ids take `ids`.
pub(super) fn arrival(ids: u32, platform: Platform, register: u32) -> u16 {
    match register {
        _ if !platform.has(Feature::PayloadProlog) => 0,
        _ if register <= ids => LOAD_CYCLES[0],
        _ if register <= ids + platform.inline_data_bytes().div_ceil(platform.grf_bytes()) => 0,
        _ => LOAD_CYCLES[1],
    }
}

/// The part that loads the local ids, and the one that loads the arguments. A thread may start at either.
pub(in crate::finalize) fn prolog(
    kernel: &Function,
    platform: Platform,
    encoding: &'static Encoding,
    uses_scratch: bool,
) -> Result<[Builder; 2], String> {
    let (grf, inline, ids) = (platform.grf_bytes(), platform.inline_data_bytes(), per_thread_bytes(kernel, platform));
    // Counted from `r1`.
    let (first, end) = (ids + inline.next_multiple_of(grf), kernel.inputs.iter().map(|it| it.offset + it.size).max());
    let arguments = end.unwrap_or(0).saturating_sub(grf + first).next_multiple_of(ARGUMENT_ALIGNMENT);
    let [mut own, mut shared] = [(); 2].map(|()| {
        let (mut builder, bytes) = (Builder::new(platform, encoding), 0..(payload_end(kernel, platform) - 1) * grf);
        let payload = builder.routine.declare(Variable { bytes, home: Home::Reserved(1), ..Variable::default() });
        builder.routine.symbols.push(CROSS_THREAD_OFFSET.into());
        Loader { builder, payload: Arg::scalar(payload, 0, NativeType::Ud) }
    });
    if !platform.has(Feature::PayloadProlog) {
        return Ok([own.builder, shared.builder]);
    }
    if ids > 0 {
        // The thread waits for each step to its first load, so no term needs another. One of its multiples joins the symbol.
        let (mut address, thread) = (Vec::from_iter(own.data()?), own.thread()?);
        address.push(own.builder.computed(NativeOpcode::Add, &[thread, SKIPPED])?);
        address.push(
            own.builder.computed(NativeOpcode::Mul, &[thread, Arg::immediate((ids - 1).into(), NativeType::Uw)])?,
        );
        // The inline data has arrived where the local ids belong.
        own.builder.copy_bytes(own.payload.run(NativeType::Ud, ids), own.payload, inline)?;
        own.load(0, ids, address, arguments)?;
    }
    if arguments > 0 {
        let address = shared.data()?.into_iter().chain([SKIPPED]).collect();
        shared.load(first, arguments, address, 0)?;
    }
    let scratch = platform.leading_pointers().find(|it| it.0 == ArgType::ScratchPointer.to_string());
    if let Some((kept, (_, offset))) = shared.builder.scratch_pointer().zip(scratch).filter(|_| uses_scratch) {
        let pointer = grf + ids + offset..grf + ids + offset + NativeType::Uq.bytes();
        let mut inputs = kernel.inputs.iter().map(|it| it.offset..it.offset + it.size);
        if inputs.any(|it| it != pointer && it.start < pointer.end && pointer.start < it.end) {
            return Err(format!(
                "it needs scratch space, and an input lies at byte {}, where its pointer belongs",
                pointer.start
            ));
        }
        shared.builder.scalar(NativeOpcode::Mov, &[kept, shared.payload.element(NativeType::Uq, ids + offset)])?;
    }
    Ok([own.builder, shared.builder])
}

struct Loader {
    builder: Builder,
    payload: Arg,
}

impl Loader {
    /// Where the indirect data lies in the heap, unless the header has a pointer to it.
    fn data(&mut self) -> Result<Option<Arg>, String> {
        self.builder.indirect_pointer().is_none().then(|| self.builder.of_header(Lowered::IndirectData)).transpose()
    }

    /// The thread's number in its group. A whole byte of the header is read in place.
    fn thread(&mut self) -> Result<Arg, String> {
        let number = self.builder.of_header(Lowered::ThreadInGroup)?;
        let header = self.builder.header.place;
        let keeps_byte = |op: &mut Op| {
            (op.it.opcode, op.args[1].place, op.args[2].constant()) == (NativeOpcode::And, header, Some(0xff))
                && !op.args[1].is_modified()
        };
        Ok(self.builder.routine.ops.pop_if(keeps_byte).map_or(number, |op| op.args[1].cast(NativeType::Ub)))
    }

    fn add(&mut self, sum: Arg, terms: &[Arg]) -> Result<(), String> {
        let (opcode, count) = match terms.len() {
            1 => (NativeOpcode::Mov, 1),
            3.. if self.builder.encoding.form(NativeOpcode::Add3).is_some() => (NativeOpcode::Add3, 3),
            _ => (NativeOpcode::Add, 2),
        };
        let (first, rest) = terms.split_at(count);
        if rest.is_empty() {
            return self.builder.scalar(opcode, &[&[sum], first].concat());
        }
        let partial = self.builder.computed(opcode, first)?;
        self.add(sum, &[&[partial], rest].concat())
    }

    fn load(&mut self, to: u32, bytes: u32, terms: Vec<Arg>, offset: u32) -> Result<(), String> {
        if self.builder.platform.has(Feature::PortProlog) {
            return self.load_by_port(to, bytes, terms, offset);
        }
        let address = self.builder.temporary(NativeType::Ud, 1);
        self.add(address, &terms)?;
        let (platform, pointer) = (self.builder.platform, self.builder.indirect_pointer());
        let l3 =
            if platform.has(Feature::LscL3ConstantCache) && pointer.is_none() { LscCache::Cc } else { LscCache::Ca };
        let (mut done, any) = (0, Operand::scalar(VarId::R0, 0, Type::Ud));
        while done < bytes {
            let count = 1 << ((bytes - done) / 4).min(MOST_DWORDS).ilog2();
            let load = op::LscLoad {
                l1: LscCache::Ca,
                l3,
                model: if pointer.is_some() { LscModel::Flat } else { LscModel::Bti },
                width: LscWidth::A32,
                offset: (offset + done) as i32,
                count: count as u8,
                transposed: true,
                data: any,
                surface: any,
                address: any,
                ..Default::default()
            };
            let (mut load, surface) = (load.build(Exec::SCALAR), pointer.unwrap_or(Arg::dword(GENERAL_HEAP)));
            load.adapt(self.builder.platform);
            let mut args = [self.payload.run(NativeType::Ud, to + done), surface, address];
            self.builder.access(&load, &mut args, Op::unmasked(NativeOpcode::Send, 1, &[]))?;
            done += 4 * count;
        }
        Ok(())
    }

    fn load_by_port(&mut self, to: u32, bytes: u32, mut terms: Vec<Arg>, offset: u32) -> Result<(), String> {
        let (mut done, mut first) = (0, None);
        terms.extend((offset > 0).then(|| Arg::immediate(offset.into(), NativeType::Uw)));
        while done < bytes {
            let (size, header) = (1u32 << (bytes - done).min(MOST_PORT_BYTES).ilog2(), self.builder.registers(1));
            let (zero, address) = (Arg::immediate(0, NativeType::Uw), header.element(NativeType::Ud, PORT_OFFSET));
            self.builder.add(Op::unmasked(NativeOpcode::Mov, 8, &[header.run(NativeType::Ud, 0), zero]))?;
            match first {
                Some(first) => self.add(address, &[first, Arg::dword(done)])?,
                None => self.add(*first.insert(address), &terms)?,
            }
            let RawMessage { function, descriptor } = raw::load_payload(size.ilog2() - 3);
            let blocks = [self.payload.run(NativeType::Ud, to + done).block(size), header, Arg::null(NativeType::Ud)];
            let send = Send::new(self.builder.unit(function)?, blocks, [descriptor.into(), 0]);
            self.builder.send(Op::unmasked(NativeOpcode::Send, 8, &[]), send)?;
            done += size;
        }
        Ok(())
    }
}
