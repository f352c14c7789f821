//! The few shapes that every message has.

use super::lanes::Lanes;
use super::operand::Operand;
use crate::tables::behaviour::{Level, Padding, Update};

/// Where the data of a message lies in the registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Payload {
    pub offset: u32,
    pub lane_stride: u32,
    pub component_stride: u32,
    /// Bytes of one lane's component.
    pub slot: u32,
}

impl Payload {
    pub fn at(self, lane: usize, component: usize) -> usize {
        self.offset as usize + lane * self.lane_stride as usize + component * self.component_stride as usize
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Load(Payload),
    Store(Payload),
    /// With `op` is whether floats of two bytes are bfloat16.
    Atomic {
        op: (Update, bool),
        result: Option<Payload>,
        operands: [Option<Payload>; 2],
    },
}

/// A surface or a sampler, as a message names it.
#[derive(Clone, Debug)]
pub(crate) struct Handle {
    pub value: Operand,
    pub bindless: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Space {
    Flat,
    Local,
    Scratch,
    ImplicitArguments,
    Surface(Handle),
}

/// A gather, scatter, block or atomic message. Lane `l` starts at `base + scale * address[l] + pitch * l + offset`.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub action: Action,
    pub space: Space,
    pub address: Operand,
    pub base: Option<Operand>,
    pub pitch: Option<Operand>,
    pub scale: u64,
    pub offset: i64,
    pub address_mask: u64,
    /// Whether `address` has a sign, if it is extended to 64 bits. Otherwise the sum wraps as `address` does.
    pub widens: Option<bool>,
    pub alignment: u64,
    /// Bytes of one component in memory.
    pub datum: u32,
    /// The position in memory of each component, counted in data.
    pub components: Vec<u32>,
    pub padding: Padding,
}

impl Access {
    /// Hands the elements of a block to at most `count` lanes in turn, and gives those lanes.
    pub fn deal_to_lanes(&mut self, count: u8) -> Lanes {
        let count = u32::from(count).min(self.components.len() as u32);
        self.components = self.components.iter().copied().step_by(count as usize).collect();
        (self.pitch, self.alignment) = (Some(Operand::constant(self.datum.into())), self.datum.into());
        if let Action::Load(data) | Action::Store(data) = &mut self.action {
            (data.lane_stride, data.component_stride) = (self.datum, count * self.datum);
        }
        Lanes { count: count as u8, offset: 0, no_mask: false }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Block2d {
    pub store: bool,
    pub data: u32,
    pub datum: u32,
    pub blocks: u32,
    pub width: u32,
    pub height: u32,
    pub transpose: bool,
    pub vnni: bool,
    /// Base, width less one, height less one, pitch less one, x, y.
    pub surface: [Operand; 6],
    pub offsets: [i64; 2],
}

impl Block2d {
    /// Rows and columns as they lie in the registers, and how many rows share a dword.
    fn shape(&self) -> (u32, u32, u32) {
        let (rows, columns) = if self.transpose { (self.width, self.height) } else { (self.height, self.width) };
        let packed = if self.vnni { (4 / self.datum).max(1) } else { 1 };
        (rows.next_multiple_of(packed), columns.next_power_of_two(), packed)
    }

    /// The bytes that one block fills, without the padding to a whole register.
    pub fn data_bytes(&self) -> u32 {
        let (rows, pitch, _) = self.shape();
        rows * pitch * self.datum
    }

    pub fn register_bytes(&self, grf: u32) -> u32 {
        self.data_bytes().next_multiple_of(grf)
    }

    pub fn element(&self, y: u32, x: u32) -> u32 {
        let (_, pitch, packed) = self.shape();
        let (row, column) = if self.transpose { (x, y) } else { (y, x) };
        (row - row % packed) * pitch + column * packed + row % packed
    }
}

/// A rectangle of an image's bytes, with no format conversion.
#[derive(Clone, Debug)]
pub(crate) struct MediaBlock {
    pub store: bool,
    pub data: u32,
    pub surface: Handle,
    pub width: u32,
    pub height: u32,
    pub origin: [Operand; 2],
}

impl MediaBlock {
    pub fn register_pitch(&self) -> u32 {
        self.width.next_power_of_two().max(4)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum TexelAction {
    Access(Action),
    Sample(Box<Sample>),
    Query(Query, Payload),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Query {
    Size,
    Samples,
    ControlWord,
}

#[derive(Clone, Debug)]
pub(crate) struct Sample {
    pub sampler: Handle,
    pub result: Payload,
    /// The channel whose four nearest texels are wanted, in place of filtering.
    pub gathers: Option<usize>,
    /// What each texel is compared with.
    pub reference: Option<Operand>,
    /// Each lane's own offset along an axis: a parameter, and the first bit and the width of its field.
    pub offsets: Vec<(Operand, u32, u32)>,
    /// The third coordinate is an array's layer, in twelve bits.
    pub has_packed_layer: bool,
    pub choice: Level,
    /// So many low bits of the level or the bias hold something else.
    pub taken_bits: u32,
    /// Which cube of an array. Without it, those bits say.
    pub cube: Option<Operand>,
    pub lowest_level: Operand,
    /// Along x and along y.
    pub gradients: [[Operand; 3]; 2],
    /// It answers with the level, in place of a colour.
    pub only_level: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct TexelAccess {
    /// Where the mask of lanes that met no unmapped page goes.
    pub null_mask: Option<u32>,
    pub action: TexelAction,
    pub surface: Handle,
    pub coordinates: [Operand; 3],
    /// For a sample, it may be a bias.
    pub level: Operand,
    pub sample: Option<Operand>,
    /// The parts of the word that says which plane holds each sample, from the lowest on.
    pub control: Vec<Operand>,
    pub offsets: Operand,
    pub channels: Vec<u32>,
}

impl TexelAccess {
    /// Drops the channels of the answer that lie past so many bytes.
    pub fn trim(&mut self, bytes: u32) {
        let to = match &self.action {
            TexelAction::Access(Action::Load(to)) | TexelAction::Query(_, to) => to,
            TexelAction::Sample(sample) => &sample.result,
            TexelAction::Access(_) => return,
        };
        self.channels.truncate((bytes / to.component_stride) as usize);
    }
}

/// Updates the counter that a surface has beside its contents.
#[derive(Clone, Debug)]
pub(crate) struct Counter {
    pub surface: Handle,
    pub update: Update,
    pub result: Option<Payload>,
    pub operand: Option<Payload>,
}

#[derive(Clone, Debug)]
pub(crate) enum Barrier {
    Full,
    Signal,
    Wait,
    /// Identifier, role, producers, consumers.
    NamedSignal([Operand; 4]),
    NamedWait(Operand),
    /// The signal of machine code. Without `counts` of producers and consumers, all threads are both.
    Sent {
        id: usize,
        role: u64,
        counts: Option<[usize; 2]>,
        waits_next: bool,
    },
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Scalar(Operand),
    Registers(std::ops::Range<u32>),
}

/// The names of the sources through which a message writes a render target.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PixelSources {
    pub surface: &'static str,
    pub colors: [&'static str; 4],
}
