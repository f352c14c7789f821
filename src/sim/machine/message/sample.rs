//! Messages that go through a sampler.

use crate::meaning::Format;
use crate::sim::machine::code::{Lanes, Operand, Sample, TexelAccess, each_lane};
use crate::sim::machine::image::{BoundImage, Level, Lookup, Sampler};
use crate::sim::machine::running::Running;
use crate::sim::machine::trouble::Trouble;
use crate::tables::behaviour;

fn float(operand: &Operand, bits: u64) -> f32 {
    if operand.ty.bytes == 2 { Format::Half.widen(bits) as f32 } else { f32::from_bits(bits as u32) }
}

/// All lanes of the squares of four that have one of these.
fn squares(active: u32) -> u32 {
    ((active | active >> 1 | active >> 2 | active >> 3) & 0x1111_1111) * 0xf
}

impl Running<'_> {
    fn floats(&mut self, operand: &Operand, lanes: Lanes, active: u32) -> Result<[f32; 32], Trouble> {
        Ok(self.parameter(operand, lanes, active)?.map(|bits| float(operand, bits)))
    }

    fn sampler(&mut self, sample: &Sample) -> Result<Sampler, Trouble> {
        let (key, bindless) = (self.scalar(&sample.sampler.value, "a sampler")?, sample.sampler.bindless);
        // The low bit of a bindless handle chooses the heap, and IGC sets it.
        let sampler =
            self.device.key(bindless, key & !u64::from(bindless)).and_then(|key| self.device.samplers.get(&key));
        let sampler = *sampler.ok_or_else(|| format!("no sampler is bound to {key:#x}"))?;
        if sample.reference.is_some() && sampler.comparison.is_none() {
            return Err("a message compares texels, and its sampler has no comparison".into());
        }
        Ok(sampler)
    }

    pub(super) fn sample(
        &mut self,
        access: &TexelAccess,
        sample: &Sample,
        offsets: [i64; 3],
        lanes: Lanes,
        active: u32,
    ) -> Result<(), Trouble> {
        let ((image, memory), sampler) = (self.image(&access.surface)?, self.sampler(sample)?);
        let (level, gathers) = (Level::Given(0.0), sample.gathers);
        let mut lookups =
            [Lookup { position: [0.0; 3], cube: 0.0, level, lowest_level: 0.0, offsets, reference: None, gathers }; 32];
        let has_choice = image.layout.levels > 1 || sample.only_level;
        let is_implied = matches!(sample.choice, behaviour::Level::Implied | behaviour::Level::Biased);
        // An implied level takes the positions of lanes that are off, too.
        let placed = if has_choice && is_implied { squares(active) } else { active };
        for (axis, operand) in access.coordinates.iter().enumerate().take(image.coordinates()) {
            let (values, is_packed) = (self.parameter(operand, lanes, placed)?, sample.has_packed_layer && axis == 2);
            for lane in each_lane(placed) {
                let bits = values[lane];
                lookups[lane].position[axis] = if is_packed { (bits & 0xfff) as f32 } else { float(operand, bits) };
            }
        }
        if let Some(operand) = &sample.reference {
            let references = self.floats(operand, lanes, active)?;
            each_lane(active).for_each(|lane| lookups[lane].reference = Some(references[lane]));
        }
        for (axis, (operand, start, bits)) in sample.offsets.iter().enumerate() {
            let words = self.parameter(operand, lanes, active)?;
            for lane in each_lane(active) {
                lookups[lane].offsets[axis] += (words[lane] as i64) << (64 - start - bits) >> (64 - bits);
            }
        }
        if has_choice || image.layout.is_cube {
            self.choose_levels(access, sample, image, &mut lookups, lanes, active)?;
        }
        for lane in each_lane(active) {
            let color = if sample.only_level {
                let [used, asked] = image.levels_of(sampler, &lookups[lane]);
                [used, asked, 0.0, 0.0].map(f32::to_bits)
            } else {
                image.sample(memory, sampler, lookups[lane])
            };
            let is_integer = image.layout.channel_type.is_integer() && !sample.only_level;
            self.deliver(access, is_integer, sample.result, lane, color);
        }
        Ok(())
    }

    /// And each lane's cube.
    fn choose_levels(
        &mut self,
        access: &TexelAccess,
        sample: &Sample,
        image: &BoundImage,
        lookups: &mut [Lookup; 32],
        lanes: Lanes,
        active: u32,
    ) -> Result<(), Trouble> {
        let (words, taken) = (self.parameter(&access.level, lanes, active)?, (1 << sample.taken_bits) - 1);
        let lowest = self.floats(&sample.lowest_level, lanes, active)?;
        let cubes = sample.cube.as_ref().map(|it| self.floats(it, lanes, active)).transpose()?;
        let mut gradients = [[[0.0; 32]; 3]; 2];
        for (values, operands) in gradients.iter_mut().zip(&sample.gradients) {
            for (values, operand) in values.iter_mut().zip(operands).take(image.coordinates()) {
                *values = self.floats(operand, lanes, active)?;
            }
        }
        for lane in each_lane(active) {
            let (given, corner) = (float(&access.level, words[lane] & !taken), lane & !3);
            let step = |to: usize| [0, 1, 2].map(|axis| lookups[to].position[axis] - lookups[corner].position[axis]);
            let implied = [step(corner + 1), step(corner + 2)];
            let lookup = &mut lookups[lane];
            lookup.level = match sample.choice {
                behaviour::Level::First => Level::Given(0.0),
                behaviour::Level::Given => Level::Given(given),
                behaviour::Level::Implied => Level::Gradients(implied, 0.0),
                behaviour::Level::Biased => Level::Gradients(implied, given),
                behaviour::Level::Gradients => {
                    Level::Gradients(gradients.each_ref().map(|it| it.each_ref().map(|all| all[lane])), 0.0)
                }
            };
            lookup.lowest_level = lowest[lane];
            lookup.cube = cubes.as_ref().map_or((words[lane] & taken) as f32, |all| all[lane]);
        }
        Ok(())
    }
}
