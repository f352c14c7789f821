//! Messages that are recorded.

use std::collections::BTreeMap;

use crate::sim::machine::code::{Lanes, Reply, Send, Source, predefined};
use crate::sim::machine::running::Running;
use crate::sim::machine::trouble::Trouble;
use crate::sim::machine::units::{Dword, Message};

impl Running<'_> {
    pub fn record_message(&mut self, send: &Send, lanes: Lanes, active: u32) -> Result<(), Trouble> {
        let Some(units) = self.device.units else {
            return Err(
                format!("the simulator does not model `{}`; `xegen run --messages` records it", send.opcode).into()
            );
        };
        let mut operands = BTreeMap::new();
        for (name, source) in &send.sources {
            let dword = |at: u32| {
                let (value, undefined) = self.thread.registers.get(at as usize, 4);
                Dword { bits: (value & !undefined) as u32, unwritten: undefined as u32 }
            };
            let dwords = match source {
                Source::Registers(bytes) => bytes.clone().step_by(4).map(dword).collect(),
                Source::Scalar(operand) => {
                    let bits = self.scalar(operand, "a message's descriptor")? as u32;
                    vec![Dword { bits, unwritten: 0 }]
                }
            };
            operands.insert(*name, dwords);
        }
        let registers = &mut self.thread.registers;
        let message = Message {
            group: [1, 6, 7].map(|word| registers.get(predefined::R0 as usize + 4 * word, 4).0 as u32),
            thread: self.thread.index,
            opcode: send.opcode,
            first_lane: lanes.offset,
            lanes: active,
            fields: send.fields.clone(),
            operands,
            pixel: send.pixel,
            is_executed: matches!(send.reply, Reply::Effect(_)),
        };
        units.receive(message)?;
        let dwords = send.answer.clone().step_by(4).map(|at| at as usize);
        match &send.reply {
            Reply::Counting => dwords.zip(0..).for_each(|(at, count)| registers.set(at, 4, count, 0)),
            Reply::Noise if send.answer.is_empty() => {}
            Reply::Noise => {
                let mut noise =
                    fastrand::Rng::with_seed((self.thread.index as u64) << 32 | u64::from(self.thread.noises));
                self.thread.noises += 1;
                dwords.for_each(|at| registers.set(at, 4, noise.u32(..).into(), 0));
            }
            Reply::Effect(operation) => self.deliver_message(operation, lanes, active)?,
        }
        Ok(())
    }
}
