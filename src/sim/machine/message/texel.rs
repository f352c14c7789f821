//! Messages that read, write and sample images.

use rustc_apfloat::Round;

use crate::meaning::Format;
use crate::sim::machine::code::{
    Action, Handle, Lanes, MediaBlock, Operand, Payload, Sample, TexelAccess, TexelAction, each_lane,
};
use crate::sim::machine::device::Surface;
use crate::sim::machine::image::{BoundImage, Lookup};
use crate::sim::machine::memory::Allocation;
use crate::sim::machine::running::Running;
use crate::sim::machine::trouble::{Trouble, never_written};

impl<'a> Running<'a> {
    fn image(&mut self, handle: &Handle) -> Result<(&'a BoundImage, &'a Allocation), Trouble> {
        match self.surface(handle)? {
            Surface::Image(image) => {
                Ok((image, self.device.memory.near(image.address).ok_or("the image has no memory")?))
            }
            _ => Err("an image message goes to a buffer".into()),
        }
    }

    pub fn texel_access(&mut self, access: &TexelAccess, lanes: Lanes, active: u32) -> Result<(), Trouble> {
        let (image, memory) = self.image(&access.surface)?;
        let mut coordinates = [[0; 3]; 32];
        for (axis, operand) in access.coordinates.iter().enumerate().take(image.coordinates()) {
            let values = self.parameter(operand, lanes, active)?;
            each_lane(active).for_each(|lane| coordinates[lane][axis] = values[lane]);
        }
        // Every page of the simulator's memory is mapped.
        access.null_mask.into_iter().for_each(|at| self.thread.registers.set(at as usize, 4, lanes.all().into(), 0));
        let packed = self.scalar(&access.offsets, "an image coordinate")?;
        let offsets = [8, 4, 0].map(|shift| i64::from(((packed >> shift) as i8) << 4 >> 4));
        if let TexelAction::Sample(sample) = &access.action {
            return self.sample(access, sample, (coordinates, offsets), lanes, active);
        }
        let _exclusive = matches!(access.action, TexelAction::Access(Action::Atomic { .. }))
            .then(|| self.device.memory.atomics.lock());
        for lane in each_lane(active) {
            let texel = [0, 1, 2].map(|axis| i64::from(coordinates[lane][axis] as i32) + offsets[axis]);
            match access.action {
                TexelAction::Access(Action::Load(to)) => {
                    self.deliver(access, image, to, lane, image.read(memory, texel))
                }
                TexelAction::Access(Action::Store(from)) => {
                    let mut color = image.read(memory, texel);
                    for (index, &channel) in access.channels.iter().enumerate() {
                        let (value, undefined) = self.thread.registers.get(from.at(lane, index), 4);
                        if undefined != 0 && image.stores(channel as usize) {
                            self.complain(never_written("a store", 1 << lane))?;
                        }
                        color[channel as usize] = value as u32;
                    }
                    image.write(memory, texel, color);
                }
                TexelAction::Access(Action::Atomic { op, result, operands }) => {
                    let (at, size) = (image.offset(texel), image.layout.texel_bytes());
                    if size != 2 && size != 4 {
                        return Err(format!("an atomic operation goes to an image with texels of {size} bytes").into());
                    }
                    let new = self.atomic(op, result, operands, size, lane, at.map_or(0, |at| memory.get(at, size)))?;
                    at.into_iter().for_each(|at| memory.set(at, size, new));
                }
                TexelAction::Sample(_) => {}
                TexelAction::Size(to) => {
                    let extent = |axis: usize| if axis < image.coordinates() { image.layout.size[axis] } else { 0 };
                    for (index, &channel) in access.channels.iter().enumerate() {
                        let value = if channel == 3 { 1 } else { extent(channel as usize) };
                        self.thread.registers.set(to.at(lane, index), to.slot, value.into(), 0);
                    }
                }
            }
        }
        Ok(())
    }

    fn parameter(&mut self, operand: &Operand, lanes: Lanes, active: u32) -> Result<[u64; 32], Trouble> {
        let vector = &mut self.operands.sources[0];
        self.thread.registers.read(operand, lanes, active, vector)?;
        let values = vector.value;
        match each_lane(active).find(|&lane| vector.undefined[lane] != 0) {
            Some(lane) => self.complain(never_written("an image coordinate", 1 << lane)).map(|()| values),
            None => Ok(values),
        }
    }

    fn sample(
        &mut self,
        access: &TexelAccess,
        sample: &Sample,
        (coordinates, common): ([[u64; 3]; 32], [i64; 3]),
        lanes: Lanes,
        active: u32,
    ) -> Result<(), Trouble> {
        let (image, memory) = self.image(&access.surface)?;
        let (key, bindless) = (self.scalar(&sample.sampler.value, "a sampler")?, sample.sampler.bindless);
        // The low bit of a bindless handle chooses the heap, and IGC sets it.
        let sampler =
            self.device.key(bindless, key & !u64::from(bindless)).and_then(|key| self.device.samplers.get(&key));
        let sampler = *sampler.ok_or_else(|| format!("no sampler is bound to {key:#x}"))?;
        if sample.reference.is_some() && sampler.comparison.is_none() {
            return Err("a message compares texels, and its sampler has no comparison".into());
        }
        let float = |operand: &Operand, bits| {
            if operand.ty.bytes == 2 { Format::Half } else { Format::Single }.widen(bits) as f32
        };
        let references = sample
            .reference
            .as_ref()
            .map(|it| self.parameter(it, lanes, active).map(|all| all.map(|bits| float(it, bits))));
        let (references, mut offsets) = (references.transpose()?, [common; 32]);
        for (axis, (operand, start, bits)) in sample.offsets.iter().enumerate() {
            let words = self.parameter(operand, lanes, active)?;
            each_lane(active)
                .for_each(|lane| offsets[lane][axis] += (words[lane] as i64) << (64 - start - bits) >> (64 - bits));
        }
        for lane in each_lane(active) {
            let mut position = [0, 1, 2].map(|axis| float(&access.coordinates[axis], coordinates[lane][axis]));
            if sample.has_packed_layer {
                position[2] = (coordinates[lane][2] & 0xfff) as f32;
            }
            let lookup = Lookup {
                position,
                offsets: offsets[lane],
                reference: references.map(|all| all[lane]),
                gathers: sample.gathers,
            };
            self.deliver(access, image, sample.result, lane, image.sample(memory, sampler, lookup));
        }
        Ok(())
    }

    fn deliver(&mut self, access: &TexelAccess, image: &BoundImage, to: Payload, lane: usize, color: [u32; 4]) {
        for (index, &channel) in access.channels.iter().enumerate() {
            let mut value = u64::from(color[channel as usize]);
            if to.slot == 2 && !image.layout.channel_type.is_integer() {
                value = Format::Half.narrow(Format::Single.widen(value), Round::NearestTiesToEven);
            }
            self.thread.registers.set(to.at(lane, index), to.slot, value, 0);
        }
    }

    /// Reads outside the image repeat its edge texels. Writes there are dropped.
    pub fn media_block(&mut self, block: &MediaBlock) -> Result<(), Trouble> {
        let stand_in = self.device.stand_in.as_ref().and_then(|it| Some((it, self.device.memory.near(it.address)?)));
        let (image, memory) = self.image(&block.surface).or_else(|unbound| stand_in.ok_or(unbound))?;
        let start = image.address.wrapping_sub(memory.base) as usize;
        let left = i64::from(self.scalar(&block.origin[0], "an image coordinate")? as i32);
        let top = i64::from(self.scalar(&block.origin[1], "an image coordinate")? as i32);
        let texel = i64::from(image.layout.texel_bytes());
        let [width, height, _] = image.layout.size.map(i64::from);
        for (y, x) in (0..block.height).flat_map(|y| (0..block.width).map(move |x| (y, x))) {
            let (row, byte) = (top + i64::from(y), left + i64::from(x));
            let column = byte.div_euclid(texel);
            let nearest = (row.clamp(0, height - 1), column.clamp(0, width - 1));
            let at =
                start + nearest.0 as usize * image.row_bytes + (nearest.1 * texel + byte.rem_euclid(texel)) as usize;
            let register = (block.data + y * block.register_pitch() + x) as usize;
            if !block.store {
                self.thread.registers.set(register, 1, memory.get(at, 1), 0);
            } else if nearest == (row, column) {
                match self.thread.registers.get(register, 1) {
                    (value, 0) => memory.set(at, 1, value),
                    _ => return Err(never_written("a store", 1)),
                }
            }
        }
        Ok(())
    }
}
