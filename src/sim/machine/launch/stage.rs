//! The dispatchers of the stages other than compute. The rasterizer draws one rectangle, a square of four at a time.

use super::range::Range;
use super::request::Kernel;
use crate::sim::machine::code::each_lane;
use crate::sim::machine::memory::Memory;
use crate::sim::machine::units::{Message, Units};
use crate::tables::Platform;
use crate::zeinfo::{PixelState, SAMPLE_MODES};

const RAY_BUFFER_BYTES: usize = 1 << 20;
const MOST_PIXELS: u64 = 1 << 22;
/// Stack ids have this many bits.
const STACK_BITS: u32 = 11;

/// Vulkan's standard places of 1, 2, 4, 8 and 16 samples: a digit each for x and y, in 16ths of a pixel.
const PATTERNS: [&[u8]; 5] = [
    &[0x88],
    &[0xcc, 0x44],
    &[0x62, 0xe6, 0x2a, 0xae],
    &[0x95, 0x7b, 0xd9, 0x53, 0x3d, 0x17, 0xbf, 0xf1],
    &[0x99, 0x75, 0x5a, 0xc7, 0x36, 0xad, 0xdb, 0xb3, 0x6e, 0x81, 0x42, 0x2c, 0x08, 0xf4, 0xef, 0x10],
];

pub(super) enum Stage<'a> {
    Pixels(Raster<'a>),
    /// The two pointers, in the payload's order.
    Rays([u64; 2]),
}

pub(super) struct Raster<'a> {
    state: &'a PixelState,
    units: &'a Units,
    size: [u32; 2],
}

impl<'a> Raster<'a> {
    fn new(state: &'a PixelState, units: &'a Units, range: Range) -> Result<Self, String> {
        let [width, height, depth] =
            std::array::from_fn(|axis| if axis < range.dimensions { range.global[axis] } else { 1 });
        let raster = Self { state, units, size: [width as u32, height as u32] };
        let most = MOST_PIXELS / u64::from(raster.runs());
        if depth != 1 || width.max(height) > u64::from(u16::MAX / 2) || width * height > most {
            return Err(format!("a pixel shader draws WIDTH,HEIGHT pixels, at most {most} and 32767 along an edge"));
        }
        Ok(raster)
    }

    /// How often the shader runs for each pixel.
    fn runs(&self) -> u32 {
        if self.state.per_sample { 1 << self.units.sample_bits } else { 1 }
    }

    /// The x, the y and the sample of a lane, counted through all threads.
    fn place(&self, item: u32) -> [u32; 3] {
        let (square, across) = (item / 4 / self.runs(), self.size[0].div_ceil(2));
        [square % across * 2 + item % 2, square / across * 2 + item / 2 % 2, item / 4 % self.runs()]
    }

    /// In 16ths of a pixel.
    fn sample_offset(&self, axis: usize, sample: usize) -> u8 {
        PATTERNS[self.units.sample_bits as usize].get(sample).map_or(0, |both| both >> (4 - 4 * axis) & 15)
    }
}

fn put(payload: &mut [u8], at: usize, bytes: &[u8]) {
    payload[at..at + bytes.len()].copy_from_slice(bytes);
}

impl<'a> Stage<'a> {
    /// With the range of its threads.
    pub fn of(
        kernel: &'a Kernel,
        range: Range,
        units: Option<&'a Units>,
        memory: &mut Memory,
    ) -> Result<(Option<Self>, Range), String> {
        let Some(shader) = &kernel.info.shader else { return Ok((None, range)) };
        let units = units.ok_or("a shader runs only under `xegen run` with --messages or --target")?;
        if let Some(state) = &shader.pixel {
            let (raster, simd) = (Raster::new(state, units, range)?, kernel.info.execution_env.simd_size.into());
            let items = 4 * u64::from(raster.size[0].div_ceil(2) * raster.size[1].div_ceil(2) * raster.runs());
            let range = Range { dimensions: 1, global: [items, 1, 1], local: Some([simd, 1, 1]), offset: [0; 3] };
            return Ok((Some(Self::Pixels(raster)), range));
        }
        let [global, local] = ray_pointers(units, memory);
        Ok((Some(Self::Rays(if shader.stage == "callable" { [global, local] } else { [local, global] })), range))
    }

    /// Where the arguments start, and where the payload ends.
    pub fn extent(&self, platform: Platform, simd: usize) -> (usize, usize) {
        let grf = platform.grf_bytes() as usize;
        let Self::Pixels(Raster { state, .. }) = self else { return (3 * grf, 3 * grf) };
        let singles = [state.uses_depth, state.uses_w, state.uses_coverage].into_iter().filter(|used| *used).count();
        let header = if grf > 32 { simd * 4 } else { 32 + 32 * simd.div_ceil(16) };
        let start = header + 4 * simd * (2 * state.barycentric_modes.count_ones() as usize + singles);
        let start = start + usize::from(state.uses_sample_offsets) * grf;
        let planes = (state.attributes as usize).div_ceil(grf / platform.plane_bytes() as usize) * grf;
        (start, start + state.constant_bytes as usize + planes)
    }

    /// `thread` counts within its work-group.
    pub fn fill(&self, payload: &mut [u8], platform: Platform, simd: usize, group: u32, thread: usize) {
        let grf = platform.grf_bytes() as usize;
        match self {
            Self::Rays(pointers) => {
                for lane in 0..simd {
                    let stack = (thread * simd + lane) as u16 % (1 << STACK_BITS);
                    put(payload, grf + 2 * lane, &stack.to_le_bytes());
                }
                put(payload, 2 * grf, pointers.map(u64::to_le_bytes).as_flattened());
            }
            Self::Pixels(raster) => {
                let (start, _) = self.extent(platform, simd);
                raster.fill_lanes(payload, platform, simd, group * simd as u32);
                raster.fill_planes(&mut payload[start + raster.state.constant_bytes as usize..], platform);
            }
        }
    }
}

/// Two buffers of zeros.
pub(super) fn ray_pointers(units: &Units, memory: &mut Memory) -> [u64; 2] {
    let mut allocate =
        |name: &str| memory.allocate(format!("the ray tracing {name}"), &vec![0; RAY_BUFFER_BYTES], None);
    *units.ray_pointers.get_or_init(|| ["globals", "locals"].map(&mut allocate))
}

impl Raster<'_> {
    /// All samples of a pixel are covered, and w is 1. The depth is the first barycentric coordinate.
    fn fill_lanes(&self, payload: &mut [u8], platform: Platform, simd: usize, first: u32) {
        let (grf, lanes, halves) = (platform.grf_bytes() as usize, simd.min(16), simd.div_ceil(16));
        let place = |lane: usize| self.place(first + lane as u32);
        let is_covered = |lane: usize| place(lane)[0] < self.size[0] && place(lane)[1] < self.size[1];
        let across = |axis: usize, lane: usize, at_sample: bool| {
            let offset = if at_sample { self.sample_offset(axis, place(lane)[2] as usize) } else { 8 };
            ((place(lane)[axis] as f32 + f32::from(offset) / 16.0) / self.size[axis] as f32).to_bits()
        };
        let all_samples = (1 << (1 << self.units.sample_bits)) - 1;
        let samples = |lane: usize| if self.state.per_sample { 1 << place(lane)[2] } else { all_samples };
        let mut at = if grf > 32 { halves * grf } else { (1 + halves) * grf };
        let mut push = |payload: &mut [u8], lanes: std::ops::Range<usize>, value: &dyn Fn(usize) -> u32| {
            for lane in lanes {
                put(payload, at, &value(lane).to_le_bytes());
                at += 4;
            }
        };
        for half in 0..halves {
            let (header, own) = (32 + half * grf, half * lanes..(half + 1) * lanes);
            put(payload, header, &[0; 2]);
            for (square, lane) in own.clone().step_by(4).enumerate() {
                let [x, y, sample] = place(lane);
                put(payload, header + 8 + 4 * square, &(y << 16 | x).to_le_bytes());
                payload[header + square / 2] |= (sample as u8) << (square % 2 * 4);
            }
            let mask = own.clone().rev().fold(0u16, |mask, lane| mask << 1 | u16::from(is_covered(lane)));
            put(payload, header + 28, &mask.to_le_bytes());
            for mode in each_lane(self.state.barycentric_modes) {
                for (run, axis) in own.clone().step_by(grf / 4).flat_map(|run| [(run, 0), (run, 1)]) {
                    push(payload, run..run + grf / 4, &|lane| across(axis, lane, SAMPLE_MODES >> mode & 1 == 1));
                }
            }
            let when = |is_used: bool| if is_used { own.clone() } else { 0..0 };
            push(payload, when(self.state.uses_depth), &|lane| across(0, lane, self.state.per_sample));
            push(payload, when(self.state.uses_w), &|_| 1f32.to_bits());
            push(payload, when(self.state.uses_coverage), &|lane| if is_covered(lane) { samples(lane) } else { 0 });
        }
        if self.state.uses_sample_offsets {
            put(payload, at, &std::array::from_fn::<_, 32, _>(|byte| self.sample_offset(byte / 16, byte % 16)));
        }
        let bit = platform.back_facing_bit() as usize;
        payload[bit / 8] |= u8::from(self.units.back_facing) << (bit % 8);
    }

    fn fill_planes(&self, planes: &mut [u8], platform: Platform) {
        let (grf, bytes) = (platform.grf_bytes() as usize, platform.plane_bytes() as usize);
        let slots = planes.chunks_mut(grf).flat_map(|register| register.chunks_exact_mut(bytes));
        for (slot, attribute) in slots.zip(0..) {
            let [base, du, dv] = self.units.attributes.get(&attribute).copied().unwrap_or_default();
            for (&at, coefficient) in platform.plane_coefficients().iter().zip([du, dv, base]) {
                put(slot, at as usize, &coefficient.to_le_bytes());
            }
        }
    }
}

/// The shape of a render target, and its rows: four floats for each time that the shader runs. What no message writes is NaN.
pub(crate) fn render_target(
    info: &crate::zeinfo::Kernel,
    range: Range,
    (units, messages): (&Units, &[Message]),
    target: u32,
) -> Result<(Vec<u64>, Vec<f32>), String> {
    let state = info
        .shader
        .as_ref()
        .and_then(|shader| shader.pixel.as_ref())
        .filter(|state| state.targets.checked_shr(target).unwrap_or(0) & 1 == 1);
    let state = state.ok_or_else(|| format!("the kernel writes no render target {target}"))?;
    if state.dual_source {
        return Err("the simulator does not blend two sources; --messages records them".into());
    }
    let raster = Raster::new(state, units, range)?;
    let (size, runs) = (raster.size, raster.runs());
    let mut colors = vec![f32::NAN; 4 * (size[0] * size[1] * runs) as usize];
    let binding = [Some(state.first_target_binding + target)];
    for (message, sources) in messages.iter().filter_map(|message| Some((message, message.pixel?))) {
        let source = |name| message.operands.get(name).map_or(&[][..], Vec::as_slice);
        let surface = source(sources.surface).iter().copied().map(Option::<u32>::from);
        if source(sources.colors[0]).is_empty() || surface.ne(binding) {
            continue;
        }
        for slot in each_lane(message.lanes) {
            let item = message.group[0] * info.execution_env.simd_size + u32::from(message.first_lane) + slot as u32;
            let [x, y, sample] = raster.place(item);
            if x >= size[0] || y >= size[1] {
                return Err(format!("a helper lane writes the pixel {x},{y}"));
            }
            for (channel, name) in sources.colors.into_iter().enumerate() {
                let bits = source(name).get(slot).copied().and_then(Option::<u32>::from);
                colors[4 * ((y * size[0] + x) * runs + sample) as usize + channel] =
                    bits.map_or(f32::NAN, f32::from_bits);
            }
        }
    }
    let shape = [size[1], size[0]].into_iter().chain((runs > 1).then_some(runs)).chain([4]);
    Ok((shape.map(u64::from).collect(), colors))
}
