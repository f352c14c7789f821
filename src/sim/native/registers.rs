//! Where the registers of machine code lie in a thread's frame.

use crate::sim::machine::code::predefined;
use crate::sim::visa::Frame;
use crate::tables::native::Encoding;
use crate::tables::{Platform, Type};
use crate::visa::{Function, VarId};

/// More than the two payloads of any message.
const PAYLOAD_REGISTERS: u32 = 48;
/// An answer that its length cuts short is first placed whole.
const SPARE_REGISTERS: u32 = 8;
const ACCUMULATORS: u32 = 8;
/// Of the address, the flag and the scalar registers, each.
const SMALL_FILE_BYTES: u32 = 64;
/// A dword or a qword for each lane.
const LANE_DWORDS: u32 = 4 * 32;
const LANE_QWORDS: u32 = 8 * 32;
const EXTRA_BIT_REGISTERS: u32 = 8;

/// Messages are decoded as vISA is, so the general registers and the copy of a payload are variables of a function.
#[derive(Debug)]
pub(super) struct Registers {
    pub platform: Platform,
    pub function: Function,
    pub general: (VarId, u32),
    pub payload: (VarId, u32),
    pub count: u32,
    pub addresses: u32,
    pub flags: u32,
    pub scalars: u32,
    pub accumulators: u32,
    /// How far the high dwords of the accumulators lie from the low ones.
    pub high_halves: u32,
    scales: u32,
    /// Where a result goes that only sets a flag.
    pub discarded: u32,
    pub frame_bytes: u32,
}

impl Registers {
    pub fn new(platform: Platform, count: u32) -> Result<Self, String> {
        if !(1..=platform.register_limit()).contains(&count) {
            return Err(format!(
                "ze_info gives the kernel {count} registers, and {platform} has {}",
                platform.register_limit()
            ));
        }
        let (grf, mut function) = (platform.grf_bytes(), Function::new("", platform));
        let variables =
            [count + SPARE_REGISTERS, PAYLOAD_REGISTERS].map(|size| function.new_general(Type::Ub, size * grf, grf));
        let frame = Frame::new(&function)?;
        let [general, payload] = variables.map(|var| frame.extent(var).map(|(start, _)| (var, start)));
        let (high_halves, mut frame_bytes) = (ACCUMULATORS * grf, frame.bytes);
        let sizes = [
            SMALL_FILE_BYTES,
            SMALL_FILE_BYTES,
            SMALL_FILE_BYTES,
            2 * high_halves,
            EXTRA_BIT_REGISTERS * LANE_DWORDS,
            LANE_QWORDS,
        ];
        let [addresses, flags, scalars, accumulators, scales, discarded] = sizes.map(|size| {
            frame_bytes += size;
            frame_bytes - size
        });
        let (general, payload) = (general?, payload?);
        Ok(Self {
            platform,
            function,
            general,
            payload,
            count,
            addresses,
            flags,
            scalars,
            accumulators,
            high_halves,
            scales,
            discarded,
            frame_bytes,
        })
    }

    /// The start and the size of the general registers.
    pub fn file(&self) -> (u32, u32) {
        (self.general.1, self.count * self.platform.grf_bytes())
    }

    /// Where `size` bytes start that lie so far into a general register.
    pub fn general(&self, number: u32, byte: u32, size: u32) -> Result<u32, String> {
        let (at, (start, limit)) = (number * self.platform.grf_bytes() + byte, self.file());
        match at + size <= limit {
            true => Ok(start + at),
            false => Err(format!("out-of-bounds operand: it runs past the kernel's {} registers", self.count)),
        }
    }

    /// The same for an architecture register.
    pub fn architecture(&self, encoding: &Encoding, number: u32, byte: u32, size: u32) -> Result<u32, String> {
        let file = encoding.register(number).ok_or("there is no such register")?;
        let (start, each, limit) = match file.name {
            "a" => (self.addresses, 0, SMALL_FILE_BYTES),
            "f" => (self.flags, 4, SMALL_FILE_BYTES),
            "s" => (self.scalars, 0, SMALL_FILE_BYTES),
            "acc" => (self.accumulators, self.platform.grf_bytes(), self.high_halves),
            "cr" => (predefined::CR0, 0, predefined::SR0 - predefined::CR0),
            "sr" => (predefined::SR0, 0, predefined::CE0 - predefined::SR0),
            "ce" => (predefined::CE0, 0, 4),
            "tm" => (predefined::TIMESTAMP, 0, predefined::MSG0 - predefined::TIMESTAMP),
            "msg" => (predefined::MSG0, 16, predefined::DEBUG - predefined::MSG0),
            "dbg" => (predefined::DEBUG, 0, predefined::SCRATCH_POINTER - predefined::DEBUG),
            _ => return Err(format!("the simulator does not model `{}`", file.name(number))),
        };
        let at = (number - file.numbers.start()) * each + byte;
        if at + size <= limit {
            Ok(start + at)
        } else {
            Err(format!("out-of-bounds operand: it runs past `{}`", file.name(number)))
        }
    }

    /// The powers of two that one of the accumulators for extra bits holds.
    pub fn scales(&self, index: u32) -> Option<u32> {
        (index < EXTRA_BIT_REGISTERS).then_some(self.scales + index * LANE_DWORDS)
    }
}
