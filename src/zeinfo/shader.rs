//! The payloads of the stages other than compute, whose layout the hardware fixes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::field::Field;
use crate::ir::{self, ImplicitArg, Input, Stage};
use crate::tables::{Platform, Supplier};

/// The rasterizer fills the payload for this many lanes at a time.
pub(crate) const HALF_LANES: u32 = 16;
/// The part of a half's header that has its squares' corners and its mask.
pub(crate) const SQUARES_BYTES: u32 = 32;

/// The bits of [`PixelState::barycentric_modes`] for the points at a sample.
pub(crate) const SAMPLE_MODES: u32 = 0b100_100;

/// The state that a shader needs of the pipeline. This key is xegen's own: the compute driver has no such stages.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Shader {
    /// `pixel`, `ray_generation` or `callable`.
    pub stage: String,
    /// What a pixel shader needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pixel: Option<PixelState>,
}

/// What the rasterizer must deliver, and what comes back.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PixelState {
    /// A bit for each of: at the pixel, the centroid and the sample, then the same without perspective.
    pub barycentric_modes: u32,
    pub uses_depth: bool,
    pub uses_w: bool,
    pub uses_coverage: bool,
    /// A register with the samples' places in their pixel follows the lanes' inputs.
    pub uses_sample_offsets: bool,
    /// It must run for each sample.
    pub per_sample: bool,
    /// The bytes of pushed constants, in which `payload_arguments` have their offsets.
    pub constant_bytes: u32,
    /// The number of scalar attributes.
    pub attributes: u32,
    pub kills_pixels: bool,
    /// A bit for each render target that is written.
    pub targets: u32,
    /// Where the render targets start in the binding table.
    pub first_target_binding: u32,
    /// Its one target gets two colours.
    pub dual_source: bool,
    pub writes_depth: bool,
    pub writes_stencil: bool,
    pub writes_sample_mask: bool,
}

/// An input that differs between lanes.
pub(crate) struct LaneField {
    pub input: Input,
    /// Where each run of `lanes` lanes starts.
    pub runs: Vec<u32>,
    pub lanes: u32,
}

/// Where a shader's own inputs lie.
#[derive(Default)]
pub(crate) struct ShaderPayload {
    pub description: Shader,
    pub lane_fields: Vec<LaneField>,
    /// For each half of a pixel shader's thread.
    pub squares: Vec<u32>,
    /// Inputs that the shader works out from `squares` and the header.
    pub derived: Vec<Input>,
    /// Where the arguments start.
    pub end: u32,
}

fn implicits(read: &BTreeSet<Input>) -> impl Iterator<Item = (Input, ImplicitArg, u32)> + Clone {
    read.iter().filter_map(|&input| match input {
        Input::Implicit { kind, component, .. } => Some((input, kind, component)),
        Input::Argument { .. } => None,
    })
}

/// Says which input the kernel's stage lacks.
pub(crate) fn check_stage(kernel: &ir::Kernel, read: &BTreeSet<Input>) -> Result<(), String> {
    let (stage, is_ray) = (kernel.stage, matches!(kernel.stage, Stage::RayGeneration | Stage::Callable));
    if kernel.local_bytes > 0 && matches!(stage, Stage::Pixel | Stage::Callable) {
        return Err(format!("the {stage} stage has no local memory"));
    }
    let lacks = |input: &&Input| match **input {
        Input::Argument { .. } => is_ray,
        Input::Implicit { kind: ImplicitArg::R0 | ImplicitArg::RtGlobalBuffer, .. } => false,
        Input::Implicit { kind: ImplicitArg::LocalId, .. } => stage != Stage::Compute,
        Input::Implicit { kind, .. } => match kind.supplier() {
            Supplier::Driver | Supplier::Application => is_ray,
            Supplier::Pixel => stage != Stage::Pixel,
            Supplier::Ray => !is_ray,
        },
    };
    match read.iter().find(lacks) {
        None => Ok(()),
        Some(Input::Implicit { kind, .. }) if !kind.describes_argument() => {
            Err(format!("the {stage} stage has no input `{}`", kind.name()))
        }
        Some(_) => Err(format!("the {stage} stage has no arguments, only its two pointers")),
    }
}

impl ShaderPayload {
    /// Adds the uniform inputs to `fields`.
    pub fn lay_out(
        kernel: &ir::Kernel,
        read: &BTreeSet<Input>,
        platform: Platform,
        simd: u32,
        fields: &mut Vec<Field>,
    ) -> Option<Self> {
        let mut payload = match kernel.stage {
            Stage::Compute => return None,
            Stage::Pixel => Self::of_pixels(kernel.outputs, read, platform, simd, fields),
            Stage::RayGeneration | Stage::Callable => Self::of_rays(kernel.stage, read, platform, simd, fields),
        };
        payload.description.stage = kernel.stage.to_string();
        Some(payload)
    }

    /// The header, a register of stack ids, and a register that starts with two pointers.
    fn of_rays(stage: Stage, read: &BTreeSet<Input>, platform: Platform, simd: u32, fields: &mut Vec<Field>) -> Self {
        let (grf, global) = (platform.grf_bytes(), u32::from(stage == Stage::RayGeneration));
        let mut payload = Self { end: 3 * grf, ..Self::default() };
        let mut pointers = Vec::new();
        for (input, kind, component) in implicits(read) {
            match kind {
                ImplicitArg::StackId => payload.lane_fields.push(LaneField { input, runs: vec![grf], lanes: simd }),
                ImplicitArg::RtGlobalBuffer => pointers.push((input, 8 * global)),
                ImplicitArg::RtLocalBuffer => pointers.push((input, 8 * (1 - global))),
                ImplicitArg::InlinedData => pointers.push((input, 8 * component)),
                _ => {}
            }
        }
        fields.extend((!pointers.is_empty()).then_some(Field { offset: 2 * grf, bytes: 16, inputs: pointers }));
        payload
    }

    /// The headers of the halves, then each half's barycentric pairs, depth, w and coverage, as far as they are read.
    /// The samples' offsets are last.
    fn of_pixels(
        outputs: ir::PixelOutputs,
        read: &BTreeSet<Input>,
        platform: Platform,
        simd: u32,
        fields: &mut Vec<Field>,
    ) -> Self {
        use ImplicitArg::*;
        let (grf, lanes, halves) = (platform.grf_bytes(), simd.min(HALF_LANES), simd.div_ceil(HALF_LANES));
        let of = |wanted| implicits(read).filter(move |(_, kind, _)| *kind == wanted);
        let modes = of(Barycentrics).fold(0u32, |modes, (.., component)| modes | 1 << (component / 2));
        let singles = [PixelDepth, PixelW, SampleCoverage].map(|kind| of(kind).next().map(|(input, ..)| input));
        let squares: Vec<_> = (0..halves).map(|half| SQUARES_BYTES + half * grf).collect();
        let (start, row) = (2 * SQUARES_BYTES + (halves - 1) * grf, 4 * lanes);
        let pairs = 2 * row * modes.count_ones();
        let half_bytes = pairs + row * singles.iter().flatten().count() as u32;
        let starts = || (0..halves).map(|half| start + half * half_bytes);

        // The two coordinates alternate, a register of each.
        let pair = |(input, _, component): (Input, ImplicitArg, u32)| {
            let first = 2 * row * (modes & !(!0 << (component / 2))).count_ones() + component % 2 * grf;
            let runs = starts().flat_map(|half| (0..row / grf).map(move |run| half + first + 2 * run * grf));
            LaneField { input, runs: runs.collect(), lanes: grf / 4 }
        };
        let single = |(&input, place): (&Input, u32)| LaneField {
            input,
            runs: starts().map(|half| half + pairs + place * row).collect(),
            lanes,
        };
        let [uses_depth, uses_w, uses_coverage] = singles.map(|input| input.is_some());
        let (lanes_end, uses_sample_offsets) = (start + halves * half_bytes, of(SampleOffsets).next().is_some());
        let offsets = of(SampleOffsets).map(|(input, _, component)| (input, 4 * component));
        fields.extend(uses_sample_offsets.then(|| Field { offset: lanes_end, bytes: 32, inputs: offsets.collect() }));
        let pixel = PixelState {
            uses_sample_offsets,
            per_sample: modes & SAMPLE_MODES != 0 || of(SampleIndex).next().is_some(),
            dual_source: outputs.dual_source,
            barycentric_modes: modes,
            uses_depth,
            uses_w,
            uses_coverage,
            constant_bytes: 0,
            attributes: of(Planes).map(|(.., component)| component / 3 + 1).max().unwrap_or(0),
            kills_pixels: outputs.discards,
            targets: outputs.targets,
            first_target_binding: outputs.first_binding,
            writes_depth: outputs.depth,
            writes_stencil: outputs.stencil,
            writes_sample_mask: outputs.sample_mask,
        };
        Self {
            description: Shader { pixel: Some(pixel), ..Shader::default() },
            lane_fields: of(Barycentrics).map(pair).chain(singles.iter().flatten().zip(0..).map(single)).collect(),
            squares,
            derived: [PixelPosition, PixelMask, BackFacing, SampleIndex]
                .into_iter()
                .flat_map(of)
                .map(|(input, ..)| input)
                .collect(),
            end: lanes_end + u32::from(uses_sample_offsets) * grf,
        }
    }

    /// Places the attributes' planes, which follow the arguments.
    pub fn finish(&mut self, argument_bytes: u32, read: &BTreeSet<Input>, platform: Platform, fields: &mut Vec<Field>) {
        let (Some(pixel), grf) = (&mut self.description.pixel, platform.grf_bytes()) else { return };
        pixel.constant_bytes = argument_bytes.next_multiple_of(grf);
        for (input, _, component) in implicits(read).filter(|(_, kind, _)| *kind == ImplicitArg::Planes) {
            let offset = self.end + pixel.constant_bytes + plane_offset(platform, component / 3, component % 3);
            fields.push(Field { offset, bytes: 4, inputs: vec![(input, 0)] });
        }
    }
}

/// Where one of an attribute's three coefficients lies among the planes. No plane crosses the end of a register.
fn plane_offset(platform: Platform, attribute: u32, coefficient: u32) -> u32 {
    let (grf, bytes) = (platform.grf_bytes(), platform.plane_bytes());
    let within = platform.plane_coefficients().get(coefficient as usize).copied().unwrap_or(0);
    attribute / (grf / bytes) * grf + attribute % (grf / bytes) * bytes + within
}
