//! What launches execute, for `--counts`.

use std::sync::Mutex;

use serde::Serialize;

use crate::sim::Work;

/// One launch that ended well.
#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    file: String,
    /// Of the test in its file; else 0.
    line: usize,
    kernel: String,
    simd: u32,
    instructions: u64,
    messages: u64,
    threads: u64,
    /// Only machine code has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    cycles: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Counts(Mutex<Vec<Row>>);

impl Counts {
    pub fn add(&self, file: &std::path::Path, line: usize, kernel: &crate::zeinfo::Kernel, work: Work) {
        let (file, simd) = (file.display().to_string(), kernel.execution_env.simd_size);
        let Work { instructions, messages, cycles, threads } = work;
        let row = Row {
            file,
            line,
            kernel: kernel.name.clone(),
            simd,
            instructions,
            messages,
            threads,
            cycles: (cycles > 0).then_some(cycles),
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
