//! A kernel's machine code, by the source lines that it was made for.

use std::collections::BTreeMap;

use crate::native::{Code, Native};
use crate::tables::Platform;

pub(crate) struct Machine {
    pub instructions: u32,
    pub registers: u32,
    pub spill_bytes: u32,
    /// By the file and the line. What belongs to no line has an empty file and line 0.
    pub lines: BTreeMap<(String, u32), Line>,
}

#[derive(Default)]
pub(crate) struct Line {
    /// Each instruction's first byte and its text.
    pub code: Vec<(u32, String)>,
    /// The messages that write registers to scratch memory, and those that read them back.
    pub spills: u32,
    pub fills: u32,
}

impl Machine {
    pub(super) fn of(native: &Native, platform: Platform, files: &[String]) -> Result<Self, String> {
        let (code, mut lines) = (Code::decode(&native.code, platform)?, BTreeMap::<_, Line>::new());
        let (mut places, mut transfers) = (native.lines.iter().peekable(), native.transfers.iter().peekable());
        for (index, placed) in code.instructions.iter().enumerate() {
            let at = placed.offset as u32;
            let place = places.next_if(|it| it.0 == at);
            let place = place.and_then(|&(_, file, line)| Some((files.get(file as usize)?.clone(), line)));
            let line = lines.entry(place.unwrap_or_default()).or_default();
            line.code.push((at, code.text_of(index)));
            if let Some(&(_, is_store)) = transfers.next_if(|it| it.0 == at) {
                *if is_store { &mut line.spills } else { &mut line.fills } += 1;
            }
        }
        Ok(Self { instructions: native.instructions, registers: native.grf, spill_bytes: native.spill_bytes, lines })
    }
}
