//! Where the data of a message lies in registers, and the surface that it goes to.

use std::ops::RangeInclusive;

use super::decoder::Decoder;
use crate::sim::machine::code::{Action, Handle, Payload};
use crate::tables::Feature;
use crate::tables::behaviour::{Kind, Layout, Role, Settings, Space};
use crate::visa::VarId;

/// How the data of a message is spread over memory and registers.
pub(super) struct Shape {
    pub datum: u32,
    pub slot: u32,
    pub components: Vec<u32>,
    pub lane_stride: u32,
    pub component_stride: u32,
}

impl Decoder<'_> {
    fn impossible(&self, setting: &str, value: i64) -> String {
        format!("the simulator does not model `{}` with `{setting}` = {value}", self.instruction.opcode.name())
    }

    /// The value of a setting, which a formula may have made anything.
    pub(super) fn within(&self, setting: &str, value: i64, range: RangeInclusive<u32>) -> Result<u32, String> {
        u32::try_from(value).ok().filter(|it| range.contains(it)).ok_or_else(|| self.impossible(setting, value))
    }

    pub(super) fn power_of_two(&self, setting: &str, value: i64, range: RangeInclusive<u32>) -> Result<u32, String> {
        Some(self.within(setting, value, range)?)
            .filter(|it| it.is_power_of_two())
            .ok_or_else(|| self.impossible(setting, value))
    }

    pub(super) fn shape(&self, settings: &Settings) -> Result<Shape, String> {
        let datum = self.power_of_two("datum", settings.datum, 1..=8)?;
        let slot = self.power_of_two("slot", settings.slot.unwrap_or(settings.datum), datum..=8)?;
        let components: Vec<_> =
            match settings.channels.map(|mask| self.within("channels", mask, 1..=15)).transpose()? {
                Some(mask) => (0..4).filter(|bit| mask >> bit & 1 == 1).collect(),
                None => (0..self.within("count", settings.count, 0..=1024)?).collect(),
            };
        let packed = if settings.layout == Layout::ByLane { slot * components.len() as u32 } else { slot };
        let lane_stride = self.within("lane_stride", settings.lane_stride.unwrap_or(packed.into()), 0..=8192)?;
        let component_stride = match settings.layout {
            Layout::ByRegister => (self.count() * lane_stride).next_multiple_of(self.grf),
            Layout::ByComponent => self.count() * lane_stride,
            Layout::ByLane => slot,
        };
        Ok(Shape { datum, slot, components, lane_stride, component_stride })
    }

    pub(super) fn payload(&self, role: Role, shape: &Shape) -> Result<Option<Payload>, String> {
        let Shape { slot, lane_stride, component_stride, .. } = *shape;
        let size = (self.count() - 1) * lane_stride
            + shape.components.len().saturating_sub(1) as u32 * component_stride
            + slot;
        Ok(self.raw(role, size)?.map(|offset| Payload { offset, lane_stride, component_stride, slot }))
    }

    /// Nothing for a prefetch.
    pub(super) fn action(&self, kind: Kind, settings: &Settings, shape: &Shape) -> Result<Option<Action>, String> {
        let data = self.payload(Role::Data, shape)?;
        Ok(match kind {
            Kind::Atomic | Kind::TexelAtomic => {
                let operands = [self.payload(Role::A, shape)?, self.payload(Role::B, shape)?];
                Some(Action::Atomic { op: (settings.update, settings.bfloat), result: data, operands })
            }
            Kind::Scatter | Kind::BlockStore | Kind::TexelStore => data.map(Action::Store),
            _ => data.map(Action::Load),
        })
    }

    /// A surface or a sampler.
    pub(super) fn handle(&self, role: Role, space: Space) -> Result<Handle, String> {
        let bindless = match space {
            _ if self.is_handle(role) || self.platform.has(Feature::AddressedStates) => true,
            Space::Table => false,
            Space::Bindless => true,
            Space::ByVariable => matches!(self.operand(role).variable(), Some(VarId::BSS | VarId::BINDLESS_SAMPLER)),
            _ => return Err(format!("an image cannot lie in the space `{space}`")),
        };
        Ok(Handle { value: self.scalar(role)?, bindless })
    }
}
