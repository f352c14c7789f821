//! What a sampler does: it chooses levels, and addresses and filters texels.

use super::bound::BoundImage;
use super::cube::{self, FACES};
use crate::sim::machine::memory::Allocation;
use crate::zeinfo::{FilterMode, SamplerAddrMode};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampler {
    pub normalized: bool,
    pub addressing: SamplerAddrMode,
    pub filter: FilterMode,
    /// Between two levels.
    pub level_filter: FilterMode,
    pub comparison: Option<Comparison>,
}

/// How a reference must stand to a texel's red channel for the texel to count as 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Comparison {
    Less,
    LessEqual,
    Equal,
    NotEqual,
    GreaterEqual,
    Greater,
}

impl Comparison {
    fn holds(self, reference: f32, texel: f32) -> bool {
        match self {
            Self::Less => reference < texel,
            Self::LessEqual => reference <= texel,
            Self::Equal => reference == texel,
            Self::NotEqual => reference != texel,
            Self::GreaterEqual => reference >= texel,
            Self::Greater => reference > texel,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Level {
    Given(f32),
    /// How far the position moves to the next pixel along x and along y, and a bias.
    Gradients([[f32; 3]; 2], f32),
}

/// What one lane asks of the sampler.
#[derive(Clone, Copy)]
pub(crate) struct Lookup {
    /// For a cube map, a direction.
    pub position: [f32; 3],
    /// Which cube of an array.
    pub cube: f32,
    pub level: Level,
    pub lowest_level: f32,
    pub offsets: [i64; 3],
    pub reference: Option<f32>,
    pub gathers: Option<usize>,
}

impl BoundImage {
    /// The level that is used, and the one that is asked for.
    pub fn levels_of(&self, sampler: Sampler, lookup: &Lookup) -> [f32; 2] {
        let asked = match lookup.level {
            Level::Given(level) => level,
            Level::Gradients(steps, bias) => {
                let [x, y] = steps.map(|step| self.texels_passed(sampler, lookup.position, step));
                x.max(y).log2() + bias
            }
        };
        [asked.max(lookup.lowest_level).max(0.0).min((self.layout.levels - 1) as f32), asked]
    }

    fn texels_passed(&self, sampler: Sampler, from: [f32; 3], mut step: [f32; 3]) -> f32 {
        if self.layout.is_cube {
            let (face, to) = (cube::face_of(from), std::array::from_fn(|axis| from[axis] + step[axis]));
            let [from, to] = [from, to].map(|direction| cube::project(face, direction));
            step = [to[0] - from[0], to[1] - from[1], 0.0];
        }
        let scale = |axis: usize| if sampler.normalized || self.layout.is_cube { self.layout.size[axis] } else { 1 };
        (0..self.dimensions).map(|axis| (step[axis] * scale(axis) as f32).powi(2)).sum::<f32>().sqrt()
    }

    pub fn sample(&self, memory: &Allocation, mut sampler: Sampler, mut lookup: Lookup) -> [u32; 4] {
        if self.layout.levels == 1 && !self.layout.is_cube {
            return self.filter(memory, sampler, &lookup);
        }
        let [level, _] = self.levels_of(sampler, &lookup);
        if self.layout.is_cube {
            let (face, cubes) = (cube::face_of(lookup.position), i64::from(self.layout.size[2]) / FACES);
            let [s, t] = cube::project(face, lookup.position);
            let layer = (lookup.cube.round_ties_even() as i64).min(cubes - 1).max(0) * FACES + face as i64;
            (lookup.position, sampler.normalized) = ([s, t, layer as f32], true);
            // Only a filter reaches over an edge.
            let is_single = lookup.gathers.is_none() && !self.is_filtered(sampler.filter);
            sampler.addressing = if is_single { SamplerAddrMode::ClampEdge } else { SamplerAddrMode::None };
        }
        let at = |level: f32| self.level(level as u64).filter(memory, sampler, &lookup);
        if lookup.gathers.is_some() || !self.is_filtered(sampler.level_filter) || level.fract() == 0.0 {
            return at((level + 0.5).ceil() - 1.0);
        }
        let [finer, coarser] = [level.floor(), level.ceil()].map(|level| at(level).map(f32::from_bits));
        std::array::from_fn(|it| (finer[it] * (1.0 - level.fract()) + coarser[it] * level.fract()).to_bits())
    }

    fn is_filtered(&self, filter: FilterMode) -> bool {
        filter == FilterMode::Linear && !self.layout.channel_type.is_integer()
    }

    /// Within its first level.
    fn filter(&self, memory: &Allocation, sampler: Sampler, lookup: &Lookup) -> [u32; 4] {
        let Lookup { position, offsets, reference, gathers, .. } = *lookup;
        let folded = |texel| if self.layout.is_cube { cube::fold(texel, self.layout.size[0]) } else { texel };
        let read = |texel| match (self.read(memory, folded(texel)), reference.zip(sampler.comparison)) {
            ([red, ..], Some((reference, test))) => {
                [f32::from(test.holds(reference, f32::from_bits(red))).to_bits(); 4]
            }
            (color, None) => color,
        };
        let linear = gathers.is_some() || self.is_filtered(sampler.filter);
        let (mut low, mut high, mut weights) = ([0; 3], [0; 3], [0.0; 3]);
        for axis in 0..self.dimensions {
            let extent = self.layout.size[axis];
            let scaled = if sampler.normalized { position[axis] * extent as f32 } else { position[axis] };
            let start = if linear { scaled - 0.5 } else { scaled };
            let index = i64::from(start.floor() as i32) + offsets[axis];
            [low[axis], high[axis]] = [index, index + 1].map(|index| sampler.wrap(index, extent.into()));
            weights[axis] = if start.is_finite() { start - start.floor() } else { 0.0 };
        }
        if self.is_array {
            let axis = self.dimensions;
            low[axis] = (position[axis].round_ties_even() as i64).clamp(0, i64::from(self.layout.size[axis]) - 1);
        }
        if let Some(channel) = gathers {
            // Lower left, lower right, upper right, upper left.
            let row = |v: [i64; 3]| if self.dimensions > 1 { v[1] } else { low[1] };
            return [(low, high), (high, high), (high, low), (low, low)]
                .map(|(u, v)| read([u[0], row(v), low[2]])[channel]);
        }
        if !linear {
            return read(low);
        }
        let mut color = [0.0f32; 4];
        for corner in 0..1 << self.dimensions {
            let (mut texel, mut weight) = (low, 1.0);
            for axis in 0..self.dimensions {
                let upper = corner >> axis & 1 == 1;
                texel[axis] = if upper { high[axis] } else { low[axis] };
                weight *= if upper { weights[axis] } else { 1.0 - weights[axis] };
            }
            if weight != 0.0 {
                color.iter_mut().zip(read(texel)).for_each(|(sum, bits)| *sum += weight * f32::from_bits(bits));
            }
        }
        color.map(f32::to_bits)
    }
}

impl Sampler {
    fn wrap(self, index: i64, extent: i64) -> i64 {
        match self.addressing {
            SamplerAddrMode::ClampEdge => index.clamp(0, extent - 1),
            SamplerAddrMode::Repeat => index.rem_euclid(extent),
            SamplerAddrMode::Mirror => index.rem_euclid(2 * extent).min((-1 - index).rem_euclid(2 * extent)),
            // The driver programs "none" as the border mode.
            SamplerAddrMode::None | SamplerAddrMode::ClampBorder => index,
        }
    }
}
