//! Decodes the messages that go to images.

use super::decoder::Decoder;
use super::payload::Shape;
use crate::sim::machine::code::{
    Action, MediaBlock, Operand, Operation, Payload, Query, Sample, TexelAccess, TexelAction,
};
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

    /// `parameter` gives the operand that has a role.
    fn texel(
        &self,
        action: TexelAction,
        parameter: impl Fn(Role) -> Result<Operand, String>,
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
        let has = |role: &Role| self.index_of(*role).is_some();
        let first_of = |roles: &[Role]| parameter(roles.iter().copied().find(has).unwrap_or(roles[0]));
        let control = [Role::Control0, Role::Control1, Role::Control2, Role::Control3].into_iter().filter(has);
        Ok(Operation::Texel(Box::new(TexelAccess {
            null_mask: null_mask.map(|data| data + channel_bytes),
            action,
            surface,
            coordinates: [parameter(Role::U)?, parameter(Role::V)?, first_of(&[Role::LayerOffsets, Role::R])?],
            level: first_of(&[Role::Lod, Role::Bias, Role::LaneOffsets])?,
            sample: has(&Role::SampleIndex).then(|| parameter(Role::SampleIndex)).transpose()?,
            control: control.map(&parameter).collect::<Result<_, _>>()?,
            offsets,
            channels: shape.components,
        })))
    }

    pub(super) fn typed(&self, kind: Kind, settings: &Settings) -> Result<Operation, String> {
        let shape = self.shape(settings)?;
        let Some(action) = self.action(kind, settings, &shape)? else { return Ok(Operation::Nothing) };
        let bytes = self.power_of_two("address_bytes", settings.address_bytes, 1..=8)?;
        let parameter = |role| self.frame.packed(self.operand(role), bytes, self.count());
        self.texel(TexelAction::Access(action), parameter, shape, settings.space)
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
            Kind::ImageSize => TexelAction::Query(Query::Size, result),
            Kind::SampleCount => TexelAction::Query(Query::Samples, result),
            Kind::ControlWord => TexelAction::Query(Query::ControlWord, result),
            Kind::Fetch => TexelAction::Access(Action::Load(result)),
            _ => TexelAction::Sample(Box::new(self.sample(kind, result, gathers, settings)?)),
        };
        self.texel(action, |role| self.parameter(role), shape, settings.space)
    }

    fn sample(
        &self,
        kind: Kind,
        result: Payload,
        gathers: Option<usize>,
        settings: &Settings,
    ) -> Result<Sample, String> {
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
        let layer_bits = self.within("layer_bits", settings.layer_bits, 0..=16)?;
        let gradient =
            |[u, v, r]: [Role; 3]| Ok::<_, String>([self.parameter(u)?, self.parameter(v)?, self.parameter(r)?]);
        Ok(Sample {
            sampler: self.handle(Role::Sampler, settings.space)?,
            result,
            gathers,
            reference: has(Role::Reference).then(|| self.parameter(Role::Reference)).transpose()?,
            offsets: (offsets.into_iter().map(|(role, start)| Ok((self.parameter(role)?, start, bits))))
                .collect::<Result<_, String>>()?,
            has_packed_layer: has(Role::LayerOffsets),
            choice: settings.level,
            taken_bits: if has(Role::Lod) || has(Role::Bias) { layer_bits } else { PACKED_BITS },
            cube: (layer_bits == 0).then(|| self.parameter(Role::Layer)).transpose()?,
            lowest_level: self.parameter(Role::LowestLevel)?,
            gradients: [
                gradient([Role::Dudx, Role::Dvdx, Role::Drdx])?,
                gradient([Role::Dudy, Role::Dvdy, Role::Drdy])?,
            ],
            only_level: kind == Kind::LevelQuery,
        })
    }
}
