//! Messages that are recorded, not executed.

use std::collections::BTreeMap;

use crate::sim::machine::code::{Lanes, Send, Source, predefined};
use crate::sim::machine::running::Running;
use crate::sim::machine::trouble::Trouble;
use crate::sim::machine::units::Message;

impl Running<'_> {
    /// The answer's dwords count up from zero, which shows where each one goes and means nothing else.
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
                (undefined != u64::from(u32::MAX)).then_some((value & !undefined) as u32)
            };
            let dwords = match source {
                Source::Registers(bytes) => bytes.clone().step_by(4).map(dword).collect(),
                Source::Scalar(operand) => vec![Some(self.scalar(operand, "a message's descriptor")? as u32)],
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
        };
        send.answer.clone().step_by(4).zip(0..).for_each(|(at, count)| registers.set(at as usize, 4, count, 0));
        Ok(units.receive(message)?)
    }
}
