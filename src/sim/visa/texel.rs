//! Decodes the messages that go to images.

use super::decoder::Decoder;
use super::payload::Shape;
use crate::sim::machine::code::{Action, MediaBlock, Operand, Operation, Payload, Sample, TexelAccess, TexelAction};
use crate::tables::behaviour::{Kind, Role, Settings, Space};

/// The bits that a lane's texel offsets share, and those of an array's layer below them.
const PACKED_BITS: u32 = 12;
const ALL_CHANNELS: i64 = 15;

impl Decoder<'_> {
    pub(super) fn media_block(&self, store: bool, settings: &Settings) -> Result<Operation, String> {
        let mut block = MediaBlock {
            store,
            data: 0,
            surface: self.handle(Role::Surface, settings.space)?,
            width: self.within("width", settings.width, 0..=0xffff)?,
            height: self.within("height", settings.height, 0..=0xffff)?,
            origin: [self.scalar(Role::X)?, self.scalar(Role::Y)?],
        };
        let size = block.height.saturating_sub(1).saturating_mul(block.register_pitch()).saturating_add(block.width);
        let Some(data) = self.raw(Role::Data, size)? else { return Ok(Operation::Nothing) };
        block.data = data;
        Ok(Operation::MediaBlock(Box::new(block)))
    }

    fn texel(
        &self,
        action: TexelAction,
        [u, v, r]: [Result<Operand, String>; 3],
        shape: Shape,
        space: Space,
    ) -> Result<Operation, String> {
        let offsets = self.optional_scalar(Role::TexelOffsets)?.unwrap_or(Operand::constant(0));
        let surface = self.handle(Role::Surface, space)?;
        let channel_bytes = shape.components.len() as u32 * shape.component_stride;
        let null_mask = match self.instruction.has_flag(Role::NullMask) {
            true => self.raw(Role::Data, channel_bytes + self.grf)?,
            false => None,
        };
        Ok(Operation::Texel(Box::new(TexelAccess {
            null_mask: null_mask.map(|data| data + channel_bytes),
            action,
            surface,
            coordinates: [u?, v?, r?],
            offsets,
            channels: shape.components,
        })))
    }

    pub(super) fn typed(&self, kind: Kind, settings: &Settings) -> Result<Operation, String> {
        let shape = self.shape(settings)?;
        let Some(action) = self.action(kind, settings, &shape)? else { return Ok(Operation::Nothing) };
        let bytes = self.power_of_two("address_bytes", settings.address_bytes, 1..=8)?;
        let coordinates =
            [Role::U, Role::V, Role::R].map(|role| self.frame.packed(self.operand(role), bytes, self.count()));
        self.texel(TexelAction::Access(action), coordinates, shape, settings.space)
    }

    /// One that is left off the end is zero.
    fn parameter(&self, role: Role) -> Result<Operand, String> {
        let parameter = self.operand(role);
        self.frame.packed(parameter, if parameter.ty().is_some_and(|ty| ty.bytes() == 2) { 2 } else { 4 }, self.count())
    }

    pub(super) fn sampler(&self, kind: Kind, settings: &Settings) -> Result<Operation, String> {
        let chosen = self.shape(settings)?;
        let (gathers, shape) = match kind {
            Kind::SampleFour => (
                Some(chosen.components[0] as usize),
                self.shape(&Settings { channels: Some(ALL_CHANNELS), ..*settings })?,
            ),
            _ => (None, chosen),
        };
        let Some(result) = self.payload(Role::Data, &shape)? else { return Ok(Operation::Nothing) };
        let action = match kind {
            Kind::ImageSize => TexelAction::Size(result),
            Kind::Fetch => TexelAction::Access(Action::Load(result)),
            _ => TexelAction::Sample(self.sample(result, gathers, settings)?),
        };
        let third = if self.index_of(Role::LayerOffsets).is_some() { Role::LayerOffsets } else { Role::R };
        self.texel(action, [Role::U, Role::V, third].map(|role| self.parameter(role)), shape, settings.space)
    }

    fn sample(&self, result: Payload, gathers: Option<usize>, settings: &Settings) -> Result<Sample, String> {
        let has = |role| self.index_of(role).is_some();
        let bits = self.within("offset_bits", settings.offset_bits, PACKED_BITS / 3..=PACKED_BITS)?;
        let packed = |role, start: u32| (0..PACKED_BITS / bits).map(|axis| (role, start + axis * bits)).collect();
        let offsets = if has(Role::LayerOffsets) {
            packed(Role::LayerOffsets, PACKED_BITS)
        } else if has(Role::LaneOffsets) {
            packed(Role::LaneOffsets, 0)
        } else if has(Role::UOffset) || has(Role::VOffset) {
            vec![(Role::UOffset, 0), (Role::VOffset, 0)]
        } else {
            Vec::new()
        };
        Ok(Sample {
            sampler: self.handle(Role::Sampler, settings.space)?,
            result,
            gathers,
            reference: has(Role::Reference).then(|| self.parameter(Role::Reference)).transpose()?,
            offsets: (offsets.into_iter().map(|(role, start)| Ok((self.parameter(role)?, start, bits))))
                .collect::<Result<_, String>>()?,
            has_packed_layer: has(Role::LayerOffsets),
        })
    }
}
