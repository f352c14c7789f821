//! Messages that read and write global, local, private and scratch memory.

use crate::clues::Cell;
use crate::sim::machine::code::{Access, Action, Block2d, Handle, Lanes, Space, each_lane};
use crate::sim::machine::cost::Kind;
use crate::sim::machine::device::{INDIRECT_START, SCRATCH_START, Surface};
use crate::sim::machine::local::Use;
use crate::sim::machine::memory::{Allocation, INDIRECT_ADDRESS, is_private};
use crate::sim::machine::running::Running;
use crate::sim::machine::trouble::{Trouble, never_written, out_of_bounds};
use crate::tables::behaviour::{Padding, Update, broken_matrix_rule};

/// Hardware ignores the top bits of a local address, where IGC sets one to tell offset 0 from null.
const LOCAL_ADDRESS_MASK: u64 = 0x0fff_ffff;

const CACHE_LINE: usize = 64;

/// A place in memory whose bounds have been checked.
#[derive(Clone, Copy)]
enum Location<'a> {
    Global(&'a Allocation, usize),
    Local(usize),
    Private(usize),
    Scratch(usize),
    Indirect(usize),
    Cell(Cell),
    /// An access out of bounds, in a launch that goes on. It reads zeros and writes nothing.
    Nowhere,
}

/// What the addresses of a message count from.
#[derive(Clone, Copy)]
enum Base<'a> {
    Flat,
    Local,
    Scratch {
        start: usize,
        size: usize,
    },
    General,
    /// From a byte of it on.
    Buffer(&'a Allocation, u64),
    /// The same, where addresses wrap at a size.
    Ring(&'a Allocation, u64, u64),
}

impl<'a> Running<'a> {
    pub fn surface(&mut self, handle: &Handle) -> Result<&'a Surface, Trouble> {
        let value = self.scalar(&handle.value, "a surface")?;
        let key = self.device.key(handle.bindless, value);
        let surface = key.and_then(|key| self.device.surfaces.get(&key));
        Ok(surface.ok_or_else(|| format!("no surface is bound to {value:#x}"))?)
    }

    fn buffer(&self, address: u64) -> Result<Base<'a>, &'static str> {
        let from_address = |buffer: &'a Allocation| Base::Buffer(buffer, address.wrapping_sub(buffer.base));
        self.device.memory.near(address).map(from_address).ok_or("out-of-bounds access to a null buffer")
    }

    fn base(&mut self, space: &Space) -> Result<Base<'a>, Trouble> {
        if let Some(image) = &self.device.stand_in
            && (matches!(space, Space::Local)
                || matches!(space, Space::Surface(it) if matches!(self.surface(it), Ok(Surface::Local) | Err(_))))
            && let Base::Buffer(buffer, start) = self.buffer(image.address)?
        {
            return Ok(Base::Ring(buffer, start, image.layout.bytes() as u64));
        }
        Ok(match space {
            Space::Flat => Base::Flat,
            Space::Local => Base::Local,
            Space::Scratch => Base::Scratch { start: 0, size: self.thread.scratch.size() },
            Space::ImplicitArguments => self.buffer(self.device.implicit_arguments)?,
            Space::Surface(handle) => match self.surface(handle)? {
                Surface::Local => Base::Local,
                &Surface::Scratch { start, size } => Base::Scratch { start, size },
                Surface::General => Base::General,
                Surface::Buffer(address) => self.buffer(*address)?,
                Surface::Image(_) => return Err("a buffer message goes to an image".into()),
            },
        })
    }

    #[inline]
    fn locate(&self, base: Base<'a>, address: u64, size: u32, lane: usize) -> Result<Location<'a>, Trouble> {
        let within = |offset: u64, limit: usize, name: &str| {
            if offset.checked_add(size.into()).is_some_and(|end| end <= limit as u64) {
                return Ok(offset as usize);
            }
            Err(out_of_bounds(lane, size.into(), offset, limit as u64, name))
        };
        let global =
            |buffer: &'a Allocation, offset| Ok(Location::Global(buffer, within(offset, buffer.size, &buffer.name)?));
        match base {
            Base::Buffer(buffer, start) => global(buffer, start.wrapping_add(address)),
            Base::Ring(buffer, start, size) => global(buffer, start + address % size),
            Base::Local => {
                within(address & LOCAL_ADDRESS_MASK, self.local.data.size(), "local memory").map(Location::Local)
            }
            Base::Scratch { start, size } => {
                within(address, size, "scratch memory").map(|at| Location::Scratch(start + at))
            }
            Base::General if address >= (SCRATCH_START / 2).into() => {
                let offset = address.wrapping_sub(SCRATCH_START.into());
                within(offset, self.thread.scratch.size(), "scratch memory").map(Location::Scratch)
            }
            Base::General => {
                let offset = address.wrapping_sub(INDIRECT_START.into());
                within(offset, self.thread.indirect.size(), "the indirect data").map(Location::Indirect)
            }
            Base::Flat if is_private(address) => {
                let offset = address.wrapping_sub(self.thread.private_base);
                within(offset, self.thread.private.size(), "the thread's private memory").map(Location::Private)
            }
            Base::Flat if address.wrapping_sub(INDIRECT_ADDRESS) < u32::MAX.into() => {
                within(address - INDIRECT_ADDRESS, self.thread.indirect.size(), "the indirect data")
                    .map(Location::Indirect)
            }
            Base::Flat => match self.device.memory.near(address) {
                Some(buffer) => global(buffer, address.wrapping_sub(buffer.base)),
                None => {
                    Cell::at(address).filter(|_| self.device.checks.is_some()).map(Location::Cell).ok_or_else(|| {
                        let reason = format!("lane {lane} uses address {address:#x}, which is in no buffer");
                        Trouble::in_lane(lane, format!("out-of-bounds access: {reason}"))
                    })
                }
            },
        }
    }

    #[inline]
    fn load(&mut self, location: Location, size: u32, lane: usize, kind: Use) -> Result<(u64, u64), Trouble> {
        Ok(match location {
            Location::Global(buffer, at) => (self.read_global((buffer, at), size, lane, kind)?, 0),
            Location::Private(at) => self.thread.private.get(at, size),
            Location::Scratch(at) => self.thread.scratch.get(at, size),
            Location::Indirect(at) => self.thread.indirect.get(at, size),
            Location::Local(at) => {
                self.record(kind, at, size, 0, lane)?;
                let (value, undefined) = self.local.data.get(at, size);
                if undefined != 0 {
                    self.thread.unwritten_read = Some((self.thread.current, at));
                }
                (value, undefined)
            }
            Location::Cell(cell) => self.read_cell(cell)?,
            Location::Nowhere => (0, 0),
        })
    }

    /// All but global memory keeps the shadow, as registers do, because storing padding or a dead register is legal.
    #[inline]
    fn store(
        &mut self,
        location: Location,
        size: u32,
        data: (u64, u64),
        lane: usize,
        kind: Use,
    ) -> Result<(), Trouble> {
        let (value, undefined) = data;
        match location {
            Location::Private(at) => self.thread.private.set(at, size, value, undefined),
            Location::Scratch(at) => self.thread.scratch.set(at, size, value, undefined),
            Location::Indirect(_) => return Err("a store goes to the indirect data".into()),
            Location::Global(buffer, at) if undefined != 0 && !buffer.is_padding(at, undefined) => {
                self.complain(never_written("a store", 1 << lane))?;
                self.store(location, size, (value, 0), lane, kind)?;
            }
            Location::Global(buffer, _) if !buffer.writable => {
                return Err(format!("a store goes to {}", buffer.name).into());
            }
            Location::Global(buffer, at) => self.write_global((buffer, at), size, value, lane, kind)?,
            Location::Local(at) => {
                self.record(kind, at, size, value, lane)?;
                self.local.data.set(at, size, value, undefined);
            }
            Location::Cell(cell) => self.write_cell(cell, value as i32, lane)?,
            Location::Nowhere => {}
        }
        Ok(())
    }

    fn addresses(&mut self, access: &Access, lanes: Lanes, active: u32) -> Result<[u64; 32], Trouble> {
        let mut optional =
            |operand: &Option<_>| operand.as_ref().map_or(Ok(0), |operand| self.scalar(operand, "an address"));
        let (base, pitch) = (optional(&access.base)?.wrapping_add_signed(access.offset), optional(&access.pitch)?);
        self.thread.registers.read(&access.address, lanes, active, &mut self.operands.sources[0])?;
        let mut addresses = [0; 32];
        for lane in each_lane(active) {
            if self.operands.sources[0].undefined[lane] & access.address_mask != 0 {
                self.complain(never_written("an address", 1 << lane))?;
            }
            let (own, mask) = match (self.operands.sources[0].value[lane], access.widens) {
                (value, None) => (value, access.address_mask),
                (value, Some(true)) if value & access.address_mask > access.address_mask >> 1 => {
                    (value | !access.address_mask, u64::MAX)
                }
                (value, Some(_)) => (value & access.address_mask, u64::MAX),
            };
            let varying = own.wrapping_mul(access.scale).wrapping_add(pitch.wrapping_mul(lane as u64));
            let address = base.wrapping_add(varying) & mask;
            if address & (access.alignment - 1) != 0 {
                let reason = format!(
                    "misaligned access: lane {lane} uses address {address:#x}, and the message needs a multiple of {}",
                    access.alignment
                );
                return Err(Trouble::in_lane(lane, reason));
            }
            addresses[lane] = address;
        }
        Ok(addresses)
    }

    pub fn access(&mut self, access: &Access, lanes: Lanes, active: u32) -> Result<(), Trouble> {
        let base = self.base(&access.space)?;
        let addresses = self.addresses(access, lanes, active)?;
        let datum = access.datum;
        let shift = match (access.padding, &access.action) {
            (Padding::Below, Action::Load(data) | Action::Store(data)) => 8 * (data.slot - datum) as usize,
            _ => 0,
        };
        let padding = if access.padding == Padding::Undefined && datum < 8 { u64::MAX << (8 * datum) } else { 0 };
        let _exclusive = matches!(access.action, Action::Atomic { .. }).then(|| self.device.memory.atomics.lock());
        let mut publishes = false;
        for (component, position) in access.components.iter().enumerate() {
            for lane in each_lane(active) {
                let address = addresses[lane].wrapping_add((position * datum).into());
                let location = match (self.locate(base, address, datum, lane), &access.action) {
                    (Ok(location), _) => location,
                    (Err(fault), &Action::Load(to)) => {
                        let read = self.read_past_end(base, addresses[lane], address, datum, fault);
                        let (value, undefined) = read.or_else(|fault| self.complain(fault).map(|()| (0, 0)))?;
                        self.thread.registers.set(to.at(lane, component), to.slot, value, undefined | padding);
                        continue;
                    }
                    (Err(fault), _) => self.complain(fault).map(|()| Location::Nowhere)?,
                };
                match access.action {
                    Action::Load(to) => {
                        let (value, undefined) = self.load(location, datum, lane, Use::Read)?;
                        self.thread.registers.set(
                            to.at(lane, component),
                            to.slot,
                            value << shift,
                            undefined << shift | padding,
                        );
                    }
                    Action::Store(from) => {
                        let data = self.thread.registers.get(from.at(lane, component) + shift / 8, datum);
                        self.store(location, datum, data, lane, Use::Write)?;
                    }
                    Action::Atomic { op, result, operands } => {
                        if let Location::Local(at) = location {
                            self.barriers.pass_through(at, self.thread.index);
                        }
                        publishes |= matches!(location, Location::Global(..));
                        let (old, undefined) = self.load(location, datum, lane, Use::Atomic)?;
                        if undefined != 0 && op.0 != Update::Exchange {
                            self.complain(never_written("an atomic operation", 1 << lane))?;
                        }
                        let new = self.atomic(op, result, operands, datum, lane, old)?;
                        if new != old || undefined != 0 {
                            self.store(location, datum, (new, 0), lane, Use::Atomic)?;
                        }
                    }
                }
            }
        }
        if publishes {
            self.publish();
        }
        Ok(())
    }

    /// By the memory that its first lane reaches.
    pub fn kind_of_access(&mut self, access: &Access, lanes: Lanes, active: u32) -> Result<Kind, Trouble> {
        let Some(lane) = each_lane(active).next() else { return Ok(Kind::Other) };
        let (base, address) = (self.base(&access.space)?, self.addresses(access, lanes, active)?[lane]);
        Ok(match (self.locate(base, address, access.datum, lane), &access.action) {
            (_, Action::Atomic { .. }) => Kind::Atomic,
            (Ok(Location::Private(_)), _) => Kind::Private,
            (Ok(Location::Scratch(_)), _) => Kind::Spill,
            (Ok(Location::Indirect(_) | Location::Cell(_)), _) => Kind::Other,
            (Ok(Location::Local(_)), Action::Load(_)) => Kind::LocalLoad,
            (Ok(Location::Local(_)), Action::Store(_)) => Kind::LocalStore,
            (_, Action::Load(_)) => Kind::GlobalLoad,
            (_, Action::Store(_)) => Kind::GlobalStore,
        })
    }

    pub fn status(&mut self, access: &Access, lanes: Lanes, active: u32) -> Result<(), Trouble> {
        let (base, addresses) = (self.base(&access.space)?, self.addresses(access, lanes, active)?);
        let size = access.datum * access.components.len() as u32;
        let mapped = each_lane(active).filter(|&lane| self.locate(base, addresses[lane], size, lane).is_ok());
        let bits = mapped.fold(0, |bits, lane| bits | 1 << lane);
        if let Action::Load(to) = access.action {
            self.thread.registers.set(to.offset as usize, 4, bits, 0);
        }
        Ok(())
    }

    /// Compilers widen loads, as of three elements to four. So a load from `start` in a buffer may run on to the end
    /// of its last cache line, which is always mapped. Those bytes are undefined, and `fault` is told if they are used.
    fn read_past_end(
        &mut self,
        base: Base,
        start: u64,
        address: u64,
        size: u32,
        fault: Trouble,
    ) -> Result<(u64, u64), Trouble> {
        let (buffer, origin) = match (base, self.device.memory.near(start)) {
            (Base::Buffer(buffer, start), _) => (buffer, start.wrapping_neg()),
            (Base::Flat, Some(buffer)) => (buffer, buffer.base),
            _ => return Err(fault),
        };
        let (start, at) = (start.wrapping_sub(origin) as usize, address.wrapping_sub(origin) as usize);
        if start >= buffer.size || at + size as usize > buffer.size.next_multiple_of(CACHE_LINE) {
            return Err(fault);
        }
        self.thread.over_read = Some((self.thread.current, fault.reason));
        let inside = buffer.size.saturating_sub(at) as u32;
        let value = if inside == 0 { 0 } else { buffer.get(at, inside) };
        Ok((value, u64::MAX << (8 * inside) & u64::MAX >> (64 - 8 * size)))
    }

    /// Elements outside the surface read as zero and are not written.
    pub fn block_2d(&mut self, block: &Block2d) -> Result<(), Trouble> {
        let mut surface = [0; 6];
        for (value, operand) in surface.iter_mut().zip(&block.surface) {
            *value = self.scalar(operand, "an address")?;
        }
        let base = surface[0];
        let [width, height, pitch] = [1, 2, 3].map(|index| i64::from(surface[index] as u32) + 1);
        let [left, top] = [0, 1].map(|axis| i64::from(surface[4 + axis] as i32) + block.offsets[axis]);
        let datum = i64::from(block.datum);
        if let Some(rule) = broken_matrix_rule(Some(width), Some(pitch)) {
            self.complain(format!("the matrix of this 2D block {rule}").into())?;
        }
        if base % 64 != 0 || pitch % 8 != 0 || left * datum % 4 != 0 {
            return Err(format!("misaligned 2D block: base {base:#x}, pitch {pitch}, x {left}").into());
        }
        let grf = self.device.program.grf_bytes;
        if !block.store {
            self.thread.registers.define(
                block.data as usize,
                &vec![0; ((block.blocks - 1) * block.register_bytes(grf) + block.data_bytes()) as usize],
            );
        }
        for (index, y, x) in (0..block.blocks)
            .flat_map(|b| (0..block.height).flat_map(move |y| (0..block.width).map(move |x| (b, y, x))))
        {
            let (row, byte) = (top + i64::from(y), (left + i64::from(index * block.width + x)) * datum);
            if !(0..height).contains(&row) || byte < 0 || byte + datum > width {
                continue;
            }
            let address = base.wrapping_add_signed(row.wrapping_mul(pitch).wrapping_add(byte));
            let location = self.locate(Base::Flat, address, block.datum, 0)?;
            let at = (block.data + index * block.register_bytes(grf) + block.element(y, x) * block.datum) as usize;
            if block.store {
                self.store(location, block.datum, self.thread.registers.get(at, block.datum), 0, Use::Write)?;
            } else {
                let (value, undefined) = self.load(location, block.datum, 0, Use::Read)?;
                self.thread.registers.set(at, block.datum, value, undefined);
            }
        }
        Ok(())
    }
}
