//! What launches execute, as `--counts` writes it.

use std::path::Path;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::sim::{Cost, Kind, Outcome, Work};

/// One launch that ended well.
#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Row {
    pub file: String,
    /// Of the test in its file; else 0.
    line: usize,
    pub kernel: String,
    pub simd: u32,
    instructions: u64,
    messages: u64,
    threads: u64,
    /// Only machine code has these two.
    #[serde(skip_serializing_if = "Option::is_none")]
    cycles: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub systolic_cycles: Option<u64>,
    spill_bytes: u32,
    pub lines: Vec<Spent>,
}

/// On one kind of work of one line. What belongs to no line has an empty file and line 0.
#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Spent {
    pub file: String,
    pub line: u32,
    pub kind: Kind,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Default)]
pub(crate) struct Counts(Mutex<Vec<Row>>);

impl Counts {
    pub fn add(&self, file: &Path, line: usize, kernel: &crate::zeinfo::Kernel, outcome: &Outcome) {
        let Work { instructions, messages, cycles, threads } = outcome.work;
        let spent = outcome.profile.lines.iter().map(|((place, kind), &cost)| {
            let (file, line) = place.clone().unwrap_or_default();
            Spent { file, line, kind: *kind, cost }
        });
        let row = Row {
            file: file.display().to_string(),
            line,
            kernel: kernel.name.clone(),
            simd: kernel.execution_env.simd_size,
            instructions,
            messages,
            threads,
            cycles: (cycles > 0).then_some(cycles),
            systolic_cycles: (cycles > 0).then_some(outcome.profile.systolic_cycles),
            spill_bytes: kernel.execution_env.spill_size,
            lines: spent.collect(),
        };
        self.0.lock().expect("no thread panics while it adds a row").push(row);
    }

    /// A line of JSON for each launch.
    pub fn into_text(self) -> String {
        let mut rows = self.0.into_inner().expect("no thread panics while it adds a row");
        rows.sort();
        rows.iter().map(|row| format!("{}\n", serde_json::json!(row))).collect()
    }
}

pub(crate) fn read_counts(path: &Path) -> Result<Vec<Row>, String> {
    let text = crate::source::read_text(path)?;
    let rows: Result<_, _> = serde_json::Deserializer::from_str(&text).into_iter().collect();
    rows.map_err(|error| format!("{} is not as `--counts` writes it: {error}", path.display()))
}
