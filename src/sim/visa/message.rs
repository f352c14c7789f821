//! Reduces the many messages to the few shapes that the simulator runs.

use super::decoder::Decoder;
use super::frame::scalar_type;
use super::units::OffsetPlace;
use crate::sim::machine::code::{Access, Action, AtomicOp, Block2d, Dpas, Handle, MediaBlock, Operand, Operation};
use crate::sim::machine::code::{Padding, Payload, Precision, Sample, Scalar, Space, TexelAccess, TexelAction};
use crate::sim::machine::float::Format;
use crate::tables::{self, BlockLayout, Channels, LscAtomicOp, LscChannels, LscDatum, LscModel, LscUnit, LscWidth};
use crate::tables::{Opcode, Property};
use crate::visa::{self, VarId};

/// How the data of a message is spread over memory and registers.
struct Shape {
    datum: u32,
    slot: u32,
    components: Vec<u32>,
    lane_stride: u32,
    component_stride: u32,
}

fn set_bits(mask: u32) -> Vec<u32> {
    (0..4).filter(|bit| mask >> bit & 1 == 1).collect()
}

/// Successive components of one lane, as in a block message.
fn contiguous(datum: u32, count: u32, lane_stride: u32) -> Shape {
    Shape { datum, slot: datum, components: (0..count).collect(), lane_stride, component_stride: datum }
}

impl Decoder<'_> {
    fn count(&self) -> u32 {
        self.lanes.count.into()
    }

    /// A slot for each lane, with each component starting in a new register.
    fn per_lane(&self, datum: u32, slot: u32, components: Vec<u32>) -> Shape {
        let component_stride = (self.count() * slot).next_multiple_of(self.grf);
        Shape { datum, slot, components, lane_stride: slot, component_stride }
    }

    fn raw(&self, name: &str, size: u32) -> Result<Option<u32>, String> {
        match self.named(name) {
            visa::Operand::Register(register) => self.frame.span(register.var, register.offset, size).map(Some),
            _ => Ok(None),
        }
    }

    fn payload(&self, name: &str, shape: &Shape) -> Result<Option<Payload>, String> {
        let Shape { slot, lane_stride, component_stride, .. } = *shape;
        let size = (self.count() - 1) * lane_stride
            + shape.components.len().saturating_sub(1) as u32 * component_stride
            + slot;
        Ok(self.raw(name, size)?.map(|offset| Payload { offset, lane_stride, component_stride, slot }))
    }

    /// Nothing for a prefetch.
    fn action(&self, shape: &Shape) -> Result<Option<Action>, String> {
        let (opcode, data) = (self.instruction.opcode, self.payload("data", shape)?);
        if self.field("op").is_none() {
            return Ok(data.map(if opcode.is(Property::Store) { Action::Store } else { Action::Load }));
        }
        let mut operands = [self.payload("a", shape)?, self.payload("b", shape)?];
        let op = if matches!(opcode, Opcode::LscAtomic | Opcode::LscTypedAtomic) {
            lsc_atomic(self.choice("op", LscAtomicOp::ALL))
        } else {
            let op = legacy_atomic(self.choice("op", tables::AtomicOp::ALL));
            if op == AtomicOp::CompareExchange {
                operands.reverse();
            }
            op
        };
        Ok(Some(Action::Atomic { op, result: data, operands }))
    }

    fn access(
        &self,
        shape: Shape,
        space: Space,
        address: Operand,
        adjust: impl FnOnce(&mut Access),
    ) -> Result<Operation, String> {
        let Some(action) = self.action(&shape)? else { return Ok(Operation::Nothing) };
        let mut access = Access {
            action,
            address_mask: if matches!(space, Space::Flat) { u64::MAX } else { u32::MAX.into() },
            space,
            address,
            base: Some(self.named("base"))
                .filter(|base| *base != visa::Operand::Null)
                .map(|base| self.frame.source(base, 1))
                .transpose()?,
            pitch: None,
            scale: 1,
            offset: 0,
            alignment: shape.datum.into(),
            datum: shape.datum,
            components: shape.components,
            padding: Padding::Undefined,
        };
        adjust(&mut access);
        Ok(Operation::Access(Box::new(access)))
    }

    fn handle(&self, name: &str) -> Result<Handle, String> {
        let bindless = match self.field("model") {
            Some(_) => self.choice("model", LscModel::ALL) != LscModel::Bti,
            None => matches!(self.named(name).variable(), Some(VarId::BSS | VarId::BINDLESS_SAMPLER)),
        };
        Ok(Handle { value: self.scalar(name)?, bindless })
    }

    fn legacy_space(&self) -> Result<Space, String> {
        Ok(match self.named("surface").variable() {
            Some(VarId::SLM) => Space::Local,
            Some(VarId::SCRATCH) => Space::Scratch,
            _ => Space::Surface(self.handle("surface")?),
        })
    }

    pub(super) fn message(&self) -> Result<Operation, String> {
        use Opcode::*;
        let addresses = |name, bytes| self.frame.packed(self.named(name), bytes, self.count());
        let channels = || self.per_lane(4, 4, set_bits(self.choice("channels", Channels::ALL).mask()));
        let atomic = || self.per_lane(self.number("bits") / 8, (self.number("bits") / 8).max(4), vec![0]);
        let owords = || contiguous(4, 4 * self.number("owords"), 0);
        let as_it_is = |_: &mut Access| {};
        match self.instruction.opcode {
            LscLoad | LscStore | LscStoreUncompressed | LscLoadQuad | LscStoreQuad | LscLoadStrided
            | LscStoreStrided | LscAtomic => self.lsc(),
            SvmGather | SvmScatter => {
                let (bytes, blocks) = (self.number("block_bytes"), self.number("blocks"));
                let shape = match bytes {
                    1 => contiguous(1, blocks, blocks.max(4)),
                    _ => Shape { component_stride: self.count() * bytes, ..contiguous(bytes, blocks, bytes) },
                };
                self.access(shape, Space::Flat, addresses("addresses", 8)?, as_it_is)
            }
            SvmGather4scaled | SvmScatter4scaled => {
                self.access(channels(), Space::Flat, addresses("offsets", 8)?, as_it_is)
            }
            SvmAtomic => self.access(atomic(), Space::Flat, addresses("addresses", 8)?, as_it_is),
            opcode @ (SvmBlockLd | SvmBlockSt) => {
                self.access(owords(), Space::Flat, self.scalar("address")?, |access| {
                    let unaligned =
                        self.choice("alignment", tables::BlockAlignment::ALL) == tables::BlockAlignment::Unaligned;
                    access.alignment = if unaligned && opcode == SvmBlockLd { 4 } else { 16 };
                })
            }
            OwordLd | OwordSt => {
                self.access(owords(), self.legacy_space()?, self.scalar("offset")?, |access| access.scale = 16)
            }
            OwordLdUnaligned => self.access(owords(), self.legacy_space()?, self.scalar("offset")?, as_it_is),
            DwordAtomic => self.access(atomic(), self.legacy_space()?, addresses("offsets", 4)?, as_it_is),
            Gather4Scaled | Scatter4Scaled => {
                self.access(channels(), self.legacy_space()?, addresses("offsets", 4)?, as_it_is)
            }
            QwGather | QwScatter => {
                self.access(self.per_lane(8, 8, vec![0]), self.legacy_space()?, addresses("offsets", 4)?, as_it_is)
            }
            opcode @ (GatherScaled | ScatterScaled) => {
                let bytes = self.number("bytes");
                let shape = self.per_lane(bytes, if opcode == GatherScaled { 4 } else { bytes }, vec![0]);
                self.access(
                    Shape { lane_stride: 4, ..shape },
                    self.legacy_space()?,
                    addresses("offsets", 4)?,
                    |access| access.alignment = 1,
                )
            }
            LscLoadBlock2d | LscStoreBlock2d | LscLoadBlock2dDescribed | LscStoreBlock2dDescribed => self.block_2d(),
            MediaLd | MediaSt if self.number("mode") + self.number("plane") != 0 => self.unsupported(),
            MediaLd | MediaSt | LscTypedLoadBlock2d | LscTypedStoreBlock2d => self.media_block(),
            Gather4Typed | Scatter4Typed => self.typed(channels(), 4),
            TypedAtomic => self.typed(atomic(), 4),
            LscTypedLoad | LscTypedStore | LscTypedAtomic => {
                self.typed(self.lsc_shape(), self.choice("width", LscWidth::ALL).bytes())
            }
            RawSend | RawSendc | RawSends | VmeIme | VmeSic | VmeFbr | Avs | RtWrite3d => self.recorded(),
            _ => self.sampler_parameters().map_or_else(|| self.unsupported(), |places| self.sampler(places)),
        }
    }

    fn lsc_shape(&self) -> Shape {
        let datum = self.choice("datum", LscDatum::ALL);
        let count = self.field("count").unwrap_or(1) as u32;
        match self.field("channels") {
            _ if self.number("transposed") != 0 => contiguous(datum.bytes(), count, 0),
            Some(_) => self.per_lane(
                datum.bytes(),
                datum.register_bytes(),
                set_bits(self.choice("channels", LscChannels::ALL).mask()),
            ),
            None => self.per_lane(datum.bytes(), datum.register_bytes(), (0..count).collect()),
        }
    }

    fn lsc(&self) -> Result<Operation, String> {
        let space = match self.choice("model", LscModel::ALL) {
            _ if self.choice("unit", LscUnit::ALL) == LscUnit::Slm => Space::Local,
            LscModel::Flat => Space::Flat,
            LscModel::Arg => Space::ImplicitArguments,
            // The only surface that compute kernels reach through the surface state heap.
            LscModel::Ss => Space::Scratch,
            LscModel::Bti | LscModel::Bss => Space::Surface(self.handle("surface")?),
        };
        let (shape, width) = (self.lsc_shape(), self.choice("width", LscWidth::ALL).bytes());
        let pitch = match (self.instruction.opcode, self.named("pitch")) {
            (Opcode::LscLoadStrided | Opcode::LscStoreStrided, visa::Operand::Null) => {
                Some(Operand::constant(u64::from(shape.datum) * shape.components.len() as u64))
            }
            (_, visa::Operand::Null) => None,
            _ => Some(self.scalar("pitch")?),
        };
        let address = match self.named("address") {
            visa::Operand::Register(register) if pitch.is_some() => {
                let ty = if width == 8 { tables::Type::Uq } else { tables::Type::Ud };
                self.frame.source(visa::Operand::scalar(register.var, register.offset, ty), 1)?
            }
            address => self.frame.packed(address, width, self.count())?,
        };
        self.access(shape, space, address, |access| {
            (access.pitch, access.scale, access.offset) =
                (pitch, self.number("scale").into(), self.field("offset").unwrap_or(0));
            // A lane that moves one datum may do so at any byte, which IGC relies on.
            if access.components.len() == 1 && self.number("transposed") == 0 && self.field("op").is_none() {
                access.alignment = 1;
            }
            access.address_mask = Scalar::unsigned(width as u8).mask();
            access.padding =
                if self.choice("datum", LscDatum::ALL) == LscDatum::D16u32h { Padding::Below } else { Padding::Zero };
        })
    }

    fn block_2d(&self) -> Result<Operation, String> {
        let surface = match self.named("descriptor") {
            visa::Operand::Register(register) => {
                [(0, 8), (8, 4), (12, 4), (16, 4), (20, 4), (24, 4)].map(|(offset, bytes)| {
                    self.frame.packed(visa::Register { offset: register.offset + offset, ..register }.into(), bytes, 1)
                })
            }
            _ => ["base", "last_byte", "last_row", "pitch", "x", "y"].map(|name| self.scalar(name)),
        };
        let [base, last_byte, last_row, pitch, x, y] = surface;
        let layout = self.choice("layout", BlockLayout::ALL);
        let mut block = Block2d {
            store: self.instruction.opcode.is(Property::Store),
            data: 0,
            datum: self.choice("datum", LscDatum::ALL).bytes(),
            blocks: self.number("blocks"),
            width: self.number("width"),
            height: self.number("height"),
            transpose: layout.is_transposed(),
            vnni: layout.is_vnni(),
            surface: [base?, last_byte?, last_row?, pitch?, x?, y?],
            offsets: ["x_offset", "y_offset"].map(|name| self.field(name).unwrap_or(0)),
        };
        if !(1..=4).contains(&block.blocks) || block.width > 256 || block.height > 256 {
            return Err("the 2D block is too large".into());
        }
        let size = (block.blocks - 1) * block.register_bytes(self.grf) + block.data_bytes();
        let Some(data) = self.raw("data", size)? else { return Ok(Operation::Nothing) };
        block.data = data;
        Ok(Operation::Block2d(Box::new(block)))
    }

    fn media_block(&self) -> Result<Operation, String> {
        let mut block = MediaBlock {
            store: self.instruction.opcode.is(Property::Store),
            data: 0,
            surface: self.handle("surface")?,
            width: self.number("width"),
            height: self.number("height"),
            origin: [self.scalar("x")?, self.scalar("y")?],
        };
        let size = block.height.saturating_sub(1).saturating_mul(block.register_pitch()).saturating_add(block.width);
        let Some(data) = self.raw("data", size)? else { return Ok(Operation::Nothing) };
        block.data = data;
        Ok(Operation::MediaBlock(Box::new(block)))
    }

    fn texel(
        &self,
        action: TexelAction,
        coordinates: [Result<Operand, String>; 3],
        shape: Shape,
    ) -> Result<Operation, String> {
        let [u, v, r] = coordinates;
        let offsets =
            if self.named("offsets") == visa::Operand::Null { Operand::constant(0) } else { self.scalar("offsets")? };
        let surface = self.handle("surface")?;
        let channel_bytes = shape.components.len() as u32 * shape.component_stride;
        let null_mask = if self.number("null_mask") == 0 { None } else { self.raw("data", channel_bytes + self.grf)? };
        Ok(Operation::Texel(Box::new(TexelAccess {
            null_mask: null_mask.map(|data| data + channel_bytes),
            action,
            surface,
            coordinates: [u?, v?, r?],
            offsets,
            channels: shape.components,
        })))
    }

    fn typed(&self, shape: Shape, coordinate_bytes: u32) -> Result<Operation, String> {
        let Some(action) = self.action(&shape)? else { return Ok(Operation::Nothing) };
        let coordinates =
            ["u", "v", "r"].map(|name| self.frame.packed(self.named(name), coordinate_bytes, self.count()));
        self.texel(TexelAction::Access(action), coordinates, shape)
    }

    fn sampler(
        &self,
        (positions, reference, offsets): ([usize; 3], Option<usize>, OffsetPlace),
    ) -> Result<Operation, String> {
        let bytes = |operand: visa::Operand| if operand.ty().is_some_and(|ty| ty.bytes() == 2) { 2 } else { 4 };
        let (slot, channels) = (bytes(self.named("data")), set_bits(self.choice("channels", Channels::ALL).mask()));
        let gathers = self.instruction.opcode.name().starts_with("sample4").then(|| channels[0] as usize);
        let shape = self.per_lane(slot, slot, if gathers.is_some() { vec![0, 1, 2, 3] } else { channels });
        let Some(result) = self.payload("data", &shape)? else { return Ok(Operation::Nothing) };
        let operands = self.instruction.opcode.info().operands;
        let first = operands.iter().position(|operand| operand.variadic).unwrap_or(operands.len());
        let parameter = |position: usize| {
            let parameter = self.instruction.operand(first + position);
            self.frame.packed(parameter, bytes(parameter), self.count())
        };
        let fields = |at, start: u32, bits| (0..12 / bits).map(|axis| (at, start + axis * bits, bits)).collect();
        let fields: Vec<_> = match offsets {
            OffsetPlace::None => Vec::new(),
            OffsetPlace::Pair(at) => vec![(at, 0, 6), (at + 1, 0, 6)],
            OffsetPlace::Low(at, bits) => fields(at, 0, bits),
            OffsetPlace::AboveLayer(bits) => fields(positions[2], 12, bits),
        };
        let action = match self.named("sampler") {
            _ if self.instruction.opcode == Opcode::Resinfo => TexelAction::Size(result),
            visa::Operand::Null => TexelAction::Access(Action::Load(result)),
            _ => TexelAction::Sample(Sample {
                sampler: self.handle("sampler")?,
                result,
                gathers,
                reference: reference.map(parameter).transpose()?,
                offsets: fields
                    .into_iter()
                    .map(|(at, start, bits)| Ok((parameter(at)?, start, bits)))
                    .collect::<Result<_, String>>()?,
                has_packed_layer: matches!(offsets, OffsetPlace::AboveLayer(_)),
            }),
        };
        self.texel(action, positions.map(parameter), shape)
    }

    pub(super) fn dpas(&self) -> Result<Operation, String> {
        let precision = |name| match self.choice(name, tables::Precision::ALL) {
            tables::Precision::Bf => Precision::Float(Format::BFloat),
            tables::Precision::Hf => Precision::Float(Format::Half),
            tables::Precision::Tf32 => Precision::Tf32,
            tables::Precision::Bf8 => Precision::Bf8,
            tables::Precision::Hf8 => Precision::Hf8,
            integer => Precision::Integer { bits: integer.bits(), signed: integer.to_string().starts_with('s') },
        };
        let (depth, rows) = (self.number("depth"), self.number("rows"));
        let matrix = |name| {
            let Some(ty) = self.named(name).ty() else { return Ok(None) };
            self.raw(name, rows * self.count() * ty.bytes()).map(|offset| offset.zip(Some(scalar_type(ty))))
        };
        let missing = || "dpas needs its matrices".to_owned();
        let (a, b) = (precision("a_precision"), precision("b_precision"));
        let mut dpas = Dpas {
            result: matrix("dst")?.ok_or_else(missing)?,
            accumulator: matrix("sum")?,
            a: (0, a),
            b: (0, b),
            depth,
            rows,
            shares: None,
        };
        let length = depth * dpas.products_per_step();
        let bytes = (rows * length * a.bits()).div_ceil(8);
        // The first thread gives the larger half of the registers, which have a dword for each column.
        let first = bytes.div_ceil(2).next_multiple_of(4 * self.count()).min(bytes);
        dpas.shares = (self.instruction.opcode == Opcode::Dpasw).then_some([first, bytes - first]);
        dpas.a.0 = self.raw("a", dpas.shares.map_or(bytes, |_| first))?.ok_or_else(missing)?;
        dpas.b.0 = self.raw("b", (length * b.bits()).div_ceil(32) * 4 * self.count())?.ok_or_else(missing)?;
        Ok(Operation::Dpas(Box::new(dpas)))
    }
}

fn lsc_atomic(op: LscAtomicOp) -> AtomicOp {
    use LscAtomicOp::*;
    match op {
        Iinc => AtomicOp::Increment,
        Idec => AtomicOp::Decrement,
        Load => AtomicOp::Load,
        Store => AtomicOp::Exchange,
        Iadd => AtomicOp::Add,
        Isub => AtomicOp::Subtract,
        Smin => AtomicOp::SignedMin,
        Smax => AtomicOp::SignedMax,
        Umin => AtomicOp::UnsignedMin,
        Umax => AtomicOp::UnsignedMax,
        And => AtomicOp::And,
        Or => AtomicOp::Or,
        Xor => AtomicOp::Xor,
        Icas => AtomicOp::CompareExchange,
        Fadd => AtomicOp::FloatAdd,
        Fsub => AtomicOp::FloatSubtract,
        Fmin => AtomicOp::FloatMin,
        Fmax => AtomicOp::FloatMax,
        Fcas => AtomicOp::FloatCompareExchange,
    }
}

fn legacy_atomic(op: tables::AtomicOp) -> AtomicOp {
    use tables::AtomicOp::*;
    match op {
        Add => AtomicOp::Add,
        Sub => AtomicOp::Subtract,
        Inc => AtomicOp::Increment,
        Dec => AtomicOp::Decrement,
        Xchg => AtomicOp::Exchange,
        And => AtomicOp::And,
        Or => AtomicOp::Or,
        Xor => AtomicOp::Xor,
        Min => AtomicOp::UnsignedMin,
        Max => AtomicOp::UnsignedMax,
        Minsint => AtomicOp::SignedMin,
        Maxsint => AtomicOp::SignedMax,
        Cmpxchg => AtomicOp::CompareExchange,
        Fmin => AtomicOp::FloatMin,
        Fmax => AtomicOp::FloatMax,
        Fadd => AtomicOp::FloatAdd,
        Fsub => AtomicOp::FloatSubtract,
        Fcmpwr => AtomicOp::FloatCompareExchange,
    }
}
