//! Messages to fixed-function units whose inside is not public. They are recorded, not executed.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use serde::Serialize;

use super::program::{Lanes, Operand, predefined};
use super::thread::Machine;

const MOST_MESSAGES: usize = 1 << 18;

/// The hardware around a launch: what it feeds a shader, and what it has received.
#[derive(Default)]
pub(crate) struct Units {
    /// Each attribute's value at the upper left corner, and its change across the width and the height.
    pub attributes: BTreeMap<u32, [f32; 3]>,
    pub back_facing: bool,
    /// The global and the local pointer of a ray tracing shader.
    pub ray_pointers: OnceLock<[u64; 2]>,
    messages: Mutex<Vec<Message>>,
}

#[derive(Serialize)]
pub(crate) struct Message {
    pub group: [u32; 3],
    pub thread: usize,
    pub opcode: &'static str,
    /// The lane that the payload's first slot belongs to.
    pub first_lane: u8,
    /// A bit for each lane that is on, from `first_lane`.
    pub lanes: u32,
    pub fields: BTreeMap<&'static str, i64>,
    /// Dwords, or nothing where no byte was written.
    pub operands: BTreeMap<&'static str, Vec<Option<u32>>>,
}

#[derive(Clone, Debug)]
pub(super) enum Source {
    Scalar(Operand),
    Registers(std::ops::Range<u32>),
}

#[derive(Clone, Debug)]
pub(super) struct Send {
    pub opcode: &'static str,
    pub fields: BTreeMap<&'static str, i64>,
    pub sources: Vec<(&'static str, Source)>,
    pub answer: std::ops::Range<u32>,
}

impl Units {
    /// In the order of work-groups and their threads, and then as each thread sent them.
    pub fn take_messages(&self) -> Vec<Message> {
        let mut messages = self.messages.lock().map(|mut all| std::mem::take(&mut *all)).unwrap_or_default();
        messages.sort_by_key(|Message { group: [x, y, z], thread, .. }| (*z, *y, *x, *thread));
        messages
    }
}

impl Machine<'_> {
    /// The answer's dwords count up from zero, which shows where each one goes and means nothing else.
    pub fn record_message(&mut self, send: &Send, lanes: Lanes, active: u32) -> Result<(), String> {
        let Some(units) = self.dispatch.units else {
            return Err(format!("the simulator does not model `{}`; `xegen run --messages` records it", send.opcode));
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
        };
        send.answer.clone().step_by(4).zip(0..).for_each(|(at, count)| registers.set(at as usize, 4, count, 0));
        let mut messages = units.messages.lock().map_err(|error| error.to_string())?;
        if messages.len() == MOST_MESSAGES {
            return Err(format!("more than {MOST_MESSAGES} messages would be recorded"));
        }
        messages.push(message);
        Ok(())
    }
}
