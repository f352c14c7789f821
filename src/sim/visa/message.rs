//! Decodes a message by the kind of its behaviour.

use super::decoder::Decoder;
use crate::sim::machine::code::{Barrier, Operand, Operation, Send};
use crate::tables::behaviour::{Behaviour, Kind, Role};

impl Decoder<'_> {
    pub fn message(&self, behaviour: &Behaviour) -> Result<Operation, String> {
        let (kind, name) = (behaviour.kind, self.instruction.opcode.name());
        let settings = &(behaviour.settings)(self.instruction.form(), self.platform)
            .map_err(|value| format!("the simulator does not model `{name}` with `{value}`"))?;
        let barrier = |barrier| Ok(Operation::Barrier(Box::new(barrier)));
        match kind {
            _ if !settings.modelled => self.unsupported(),
            Kind::Gather | Kind::Scatter | Kind::Atomic | Kind::BlockLoad | Kind::BlockStore | Kind::Status => {
                self.access(kind, settings)
            }
            Kind::Block2dLoad | Kind::Block2dStore => self.block_2d(kind == Kind::Block2dStore, settings),
            Kind::MediaLoad | Kind::MediaStore => self.media_block(kind == Kind::MediaStore, settings),
            Kind::TexelLoad | Kind::TexelStore | Kind::TexelAtomic => self.typed(kind, settings),
            Kind::Counter => self.counter(settings),
            Kind::Sample
            | Kind::SampleFour
            | Kind::LevelQuery
            | Kind::Fetch
            | Kind::ControlWord
            | Kind::ImageSize
            | Kind::SampleCount => self.sampler(kind, settings),
            Kind::MatrixProduct => self.matrix_product(settings),
            Kind::Lookup => self.lookup(),
            Kind::Barrier => barrier(Barrier::Full),
            Kind::Signal => barrier(Barrier::Signal),
            Kind::Wait => barrier(Barrier::Wait),
            Kind::NamedWait => barrier(Barrier::NamedWait(self.scalar(Role::Id)?)),
            Kind::NamedSignal => barrier(Barrier::NamedSignal([
                self.scalar(Role::Id)?,
                self.optional_scalar(Role::Part)?.unwrap_or(Operand::constant(0)),
                self.scalar(Role::Producers)?,
                self.scalar(Role::Consumers)?,
            ])),
            Kind::Recorded | Kind::TargetWrite => {
                Ok(Operation::Record(Box::new(Send { ignores_mask: settings.ignores_mask, ..self.recorded(kind)? })))
            }
            Kind::Fence if settings.global => Ok(Operation::Fence { reaches_device: settings.reaches_device }),
            Kind::ThreadEnd => Ok(Operation::End),
            Kind::Prefetch | Kind::Fence => Ok(Operation::Nothing),
            Kind::Unmodelled => self.unsupported(),
        }
    }
}
