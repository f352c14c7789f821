//! Decodes the messages that go to memory by address.

use super::decoder::Decoder;
use crate::sim::machine::code::{Access, Action, Block2d, Counter, Operand, Operation, Payload, Scalar, Space};
use crate::tables::behaviour::{self, Kind, Layout, Role, Settings};
use crate::tables::{OperandKind, Type};
use crate::visa::{self, VarId};

/// The parts of a 2D block's address, each with its offset and size in a descriptor.
const MATRIX: [(Role, u32, u32); 6] = [
    (Role::Base, 0, 8),
    (Role::LastByte, 8, 4),
    (Role::LastRow, 12, 4),
    (Role::Pitch, 16, 4),
    (Role::X, 20, 4),
    (Role::Y, 24, 4),
];

impl Decoder<'_> {
    fn space(&self, space: behaviour::Space) -> Result<Space, String> {
        use behaviour::Space::*;
        Ok(match (space, self.operand(Role::Surface).variable()) {
            _ if self.is_handle(Role::Surface) => Space::Surface(self.handle(Role::Surface, space)?),
            (Flat, _) => Space::Flat,
            (Local, _) | (ByVariable, Some(VarId::SLM)) => Space::Local,
            (Scratch, _) | (ByVariable, Some(VarId::SCRATCH)) => Space::Scratch,
            (Arguments, _) => Space::ImplicitArguments,
            (Table | Bindless | ByVariable, _) => Space::Surface(self.handle(Role::Surface, space)?),
        })
    }

    /// Where lanes are a pitch apart, they share one address.
    fn address(&self, bytes: u32, is_strided: bool) -> Result<Operand, String> {
        let declared = self.index_of(Role::Address).and_then(|index| self.instruction.opcode.operand(index));
        match self.operand(Role::Address) {
            _ if declared.is_some_and(|it| !it.takes(OperandKind::Raw) && !it.takes(OperandKind::Payload)) => {
                self.frame.source(self.operand(Role::Address), self.count())
            }
            visa::Operand::Register(register) if is_strided => {
                let ty = if bytes == 8 { Type::Uq } else { Type::Ud };
                self.frame.source(visa::Operand::scalar(register.var, register.offset, ty), 1)
            }
            address => self.frame.packed(address, bytes, self.count()),
        }
    }

    pub(super) fn access(&self, kind: Kind, settings: &Settings) -> Result<Operation, String> {
        let is_block = matches!(kind, Kind::BlockLoad | Kind::BlockStore);
        let shape =
            self.shape(&Settings { layout: if is_block { Layout::ByLane } else { settings.layout }, ..*settings })?;
        let space = self.space(settings.space)?;
        // A flat message has no surface, and where states have addresses that operand can be a base.
        let is_flat = matches!(settings.space, behaviour::Space::Flat | behaviour::Space::Local);
        let base = if is_flat && self.index_of(Role::Base).is_none() { Role::Surface } else { Role::Base };
        let packed = Operand::constant(u64::from(shape.datum) * shape.components.len() as u64);
        let pitch = self.optional_scalar(Role::Pitch)?.or(self.index_of(Role::Pitch).map(|_| packed));
        let address_bytes = self.power_of_two("address_bytes", settings.address_bytes, 1..=8)?;
        let address = self.address(address_bytes, pitch.is_some())?;
        let (action, operation): (_, fn(_) -> _) = match kind {
            Kind::Status => {
                let dword = |offset| Action::Load(Payload { offset, lane_stride: 0, component_stride: 0, slot: 4 });
                (self.raw(Role::Data, 4)?.map(dword), Operation::Status)
            }
            _ => (self.action(kind, settings, &shape)?, Operation::Access),
        };
        let Some(action) = action else { return Ok(Operation::Nothing) };
        let alignment = self.power_of_two("alignment", settings.alignment.unwrap_or(settings.datum), 1..=u32::MAX)?;
        Ok(operation(Box::new(Access {
            action,
            space,
            address,
            base: self.optional_scalar(base)?,
            widens: settings.widens.then_some(settings.signed),
            pitch,
            scale: settings.scale as u64,
            offset: settings.offset,
            address_mask: Scalar::unsigned(address_bytes as u8).mask(),
            alignment: alignment.into(),
            datum: shape.datum,
            components: shape.components,
            padding: settings.padding,
        })))
    }

    pub(super) fn counter(&self, settings: &Settings) -> Result<Operation, String> {
        let shape = self.shape(settings)?;
        Ok(Operation::Counter(Box::new(Counter {
            surface: self.handle(Role::Surface, settings.space)?,
            update: settings.update,
            result: self.payload(Role::Data, &shape)?,
            operand: self.payload(Role::A, &shape)?,
        })))
    }

    pub(super) fn block_2d(&self, store: bool, settings: &Settings) -> Result<Operation, String> {
        let [base, last_byte, last_row, pitch, x, y] = MATRIX.map(|(role, offset, bytes)| {
            let visa::Operand::Register(start) = self.operand(Role::Descriptor) else { return self.scalar(role) };
            self.frame.packed(visa::Register { offset: start.offset + offset, ..start }.into(), bytes, 1)
        });
        let surface = [base?, last_byte?, last_row?, pitch?, x?, y?];
        let Settings { blocks: blocks @ 1..=4, width: width @ 0..=256, height: height @ 0..=256, .. } = *settings
        else {
            return Err("the 2D block is too large".into());
        };
        let mut block = Block2d {
            store,
            data: 0,
            datum: self.power_of_two("datum", settings.datum, 1..=8)?,
            blocks: blocks as u32,
            width: width as u32,
            height: height as u32,
            transpose: settings.transposed,
            vnni: settings.interleaved,
            surface,
            offsets: [settings.x_offset, settings.y_offset].map(|offset| (offset as i32).into()),
        };
        let size = (block.blocks - 1) * block.register_bytes(self.grf) + block.data_bytes();
        let Some(data) = self.raw(Role::Data, size)? else { return Ok(Operation::Nothing) };
        block.data = data;
        Ok(Operation::Block2d(Box::new(block)))
    }
}
