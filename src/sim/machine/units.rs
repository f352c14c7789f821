//! The fixed-function units whose inside is not public. They only keep the messages that they get.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use serde::Serialize;

use super::code::PixelSources;

const MOST_MESSAGES: usize = 1 << 18;

/// The hardware around a launch: what it feeds a shader, and what it has received.
#[derive(Default)]
pub struct Units {
    /// Each attribute's value at the upper left corner, and its change across the width and the height.
    pub attributes: BTreeMap<u32, [f32; 3]>,
    pub back_facing: bool,
    /// A pixel has two to this power of samples.
    pub sample_bits: u32,
    /// The global and the local pointer of a ray tracing shader.
    pub ray_pointers: OnceLock<[u64; 2]>,
    /// An argument, and a byte of it from which it stands for local memory and for each surface that is not bound.
    /// With it, tests can compare kernels whose handles mean nothing.
    pub stand_in: Option<(usize, u64)>,
    messages: Mutex<Vec<Message>>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(into = "Option<u32>")]
pub struct Dword {
    pub bits: u32,
    /// These bits were never written, and are zeros above.
    pub unwritten: u32,
}

impl From<Dword> for Option<u32> {
    /// Nothing if no bit was written.
    fn from(dword: Dword) -> Self {
        (dword.unwritten != u32::MAX).then_some(dword.bits)
    }
}

#[derive(Serialize)]
pub struct Message {
    pub group: [u32; 3],
    pub thread: usize,
    pub opcode: &'static str,
    /// The lane that the payload's first slot belongs to.
    pub first_lane: u8,
    /// A bit for each lane that is on, from `first_lane`.
    pub lanes: u32,
    pub fields: BTreeMap<&'static str, i64>,
    pub operands: BTreeMap<&'static str, Vec<Dword>>,
    /// It has had its effect on memory, as only those of a trace can.
    #[serde(skip)]
    pub is_executed: bool,
    #[serde(skip)]
    pub(super) pixel: Option<PixelSources>,
}

impl Units {
    pub(super) fn receive(&self, message: Message) -> Result<(), String> {
        let mut messages = self.messages.lock().map_err(|error| error.to_string())?;
        if messages.len() == MOST_MESSAGES {
            return Err(format!("more than {MOST_MESSAGES} messages would be recorded"));
        }
        messages.push(message);
        Ok(())
    }

    /// In the order of work-groups and their threads, and then as each thread sent them.
    pub fn take_messages(&self) -> Vec<Message> {
        let mut messages = self.messages.lock().map(|mut all| std::mem::take(&mut *all)).unwrap_or_default();
        messages.sort_by_key(|Message { group: [x, y, z], thread, .. }| (*z, *y, *x, *thread));
        messages
    }
}
