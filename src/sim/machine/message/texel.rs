//! Messages that read and write images, or ask about them.

use rustc_apfloat::Round;

use crate::meaning::Format;
use crate::sim::machine::code::{
    Action, Handle, Lanes, MediaBlock, Operand, Payload, Query, TexelAccess, TexelAction, each_lane,
};
use crate::sim::machine::device::Surface;
use crate::sim::machine::image::BoundImage;
use crate::sim::machine::memory::Allocation;
use crate::sim::machine::running::Running;
use crate::sim::machine::trouble::{Trouble, never_written};

/// In slots of so many bytes.
fn answer(query: Query, image: &BoundImage, levels: u32, slot: u32) -> [u64; 4] {
    let (layout, spatial) = (image.layout, image.coordinates());
    match query {
        Query::Size => {
            let [width, height, depth] = [0, 1, 2].map(|axis| if axis < spatial { layout.size[axis] } else { 0 });
            [width, height, if layout.is_cube { depth / 6 } else { depth }, levels].map(u64::from)
        }
        Query::Samples => [layout.samples.into(), 0, 0, 0],
        Query::ControlWord => [0, 1, 2, 3].map(|part| image.control_word().checked_shr(8 * slot * part).unwrap_or(0)),
    }
}

impl<'a> Running<'a> {
    pub(super) fn image(&mut self, handle: &Handle) -> Result<(&'a BoundImage, &'a Allocation), Trouble> {
        match self.surface(handle)? {
            Surface::Image(image) => {
                Ok((image, self.device.memory.near(image.address).ok_or("the image has no memory")?))
            }
            _ => Err("an image message goes to a buffer".into()),
        }
    }

    pub fn texel_access(&mut self, access: &TexelAccess, lanes: Lanes, active: u32) -> Result<(), Trouble> {
        let (whole, memory) = self.image(&access.surface)?;
        // Every page of the simulator's memory is mapped.
        access.null_mask.into_iter().for_each(|at| self.thread.registers.set(at as usize, 4, lanes.all().into(), 0));
        let packed = self.scalar(&access.offsets, "an image coordinate")?;
        let offsets = [8, 4, 0].map(|shift| i64::from(((packed >> shift) as i8) << 4 >> 4));
        if let TexelAction::Sample(sample) = &access.action {
            return self.sample(access, sample, offsets, lanes, active);
        }
        let mut texels = [offsets; 32];
        for (axis, operand) in access.coordinates.iter().enumerate().take(whole.coordinates()) {
            let (values, unused) = (self.parameter(operand, lanes, active)?, 64 - 8 * operand.ty.bytes.clamp(2, 4));
            each_lane(active).for_each(|lane| texels[lane][axis] += (values[lane] as i64) << unused >> unused);
        }
        let levels = self.parameter(&access.level, lanes, active)?;
        let samples = access.sample.as_ref().map(|it| self.parameter(it, lanes, active)).transpose()?;
        let mut control_words = [if access.control.is_empty() { whole.control_word() } else { 0 }; 32];
        for (part, index) in access.control.iter().zip(0..) {
            let (values, start) = (self.parameter(part, lanes, active)?, 64 / access.control.len() * index);
            each_lane(active).for_each(|lane| control_words[lane] |= values[lane] << start);
        }
        let _exclusive = matches!(access.action, TexelAction::Access(Action::Atomic { .. }))
            .then(|| self.device.memory.atomics.lock());
        for lane in each_lane(active) {
            let level = whole.level(levels[lane]);
            let image = samples.as_ref().map_or(level, |all| level.named_plane(all[lane], control_words[lane]));
            match &access.action {
                TexelAction::Access(action) => self.move_texel(access, action, (&image, memory), texels[lane], lane)?,
                &TexelAction::Query(query, to) => {
                    let answer = answer(query, &image, whole.layout.levels, to.slot);
                    for (index, &channel) in access.channels.iter().enumerate() {
                        self.thread.registers.set(to.at(lane, index), to.slot, answer[channel as usize], 0);
                    }
                }
                TexelAction::Sample(_) => {}
            }
        }
        Ok(())
    }

    fn move_texel(
        &mut self,
        access: &TexelAccess,
        action: &Action,
        (image, memory): (&BoundImage, &Allocation),
        texel: [i64; 3],
        lane: usize,
    ) -> Result<(), Trouble> {
        match *action {
            Action::Load(to) => {
                self.deliver(access, image.layout.channel_type.is_integer(), to, lane, image.read(memory, texel))
            }
            Action::Store(from) => {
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
            Action::Atomic { op, result, operands } => {
                let (at, size) = (image.offset(texel), image.layout.texel_bytes());
                if size != 2 && size != 4 {
                    return Err(format!("an atomic operation goes to an image with texels of {size} bytes").into());
                }
                let new = self.atomic(op, result, operands, size, lane, at.map_or(0, |at| memory.get(at, size)))?;
                at.into_iter().for_each(|at| memory.set(at, size, new));
            }
        }
        Ok(())
    }

    pub(super) fn parameter(&mut self, operand: &Operand, lanes: Lanes, active: u32) -> Result<[u64; 32], Trouble> {
        let vector = &mut self.operands.sources[0];
        self.thread.registers.read(operand, lanes, active, vector)?;
        let values = vector.value;
        match each_lane(active).find(|&lane| vector.undefined[lane] != 0) {
            Some(lane) => self.complain(never_written("an image coordinate", 1 << lane)).map(|()| values),
            None => Ok(values),
        }
    }

    pub(super) fn deliver(
        &mut self,
        access: &TexelAccess,
        is_integer: bool,
        to: Payload,
        lane: usize,
        color: [u32; 4],
    ) {
        for (index, &channel) in access.channels.iter().enumerate() {
            let mut value = u64::from(color[channel as usize]);
            if to.slot == 2 && !is_integer {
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
