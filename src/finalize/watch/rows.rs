//! Turns the numbers of instructions into bytes of the code.

use super::stays::Found;
use crate::debug::{Row, Stay};
use crate::finalize::code::Control;
use crate::finalize::step::Step;

/// Is shown each step as it is encoded.
#[derive(Default)]
pub(in crate::finalize) struct Recorder {
    /// One for each instruction, until it is finished.
    rows: Vec<Row>,
    /// The first row of the block, and the first after the last that has a point.
    block: usize,
    unplaced: usize,
    /// By its number, the byte after each instruction, or after the last before it.
    ends: Vec<u32>,
}

impl Recorder {
    /// An instruction that the source did not ask for belongs to the next of its block, or else to the last.
    pub fn add(&mut self, step: &Step, end: u32) {
        if !matches!(step.control, Control::Label(_)) {
            let (start, at) = (self.rows.last().map_or(0, |it| it.code.end), step.location);
            self.rows.push(Row { code: start..end, file: at.file.0, line: at.line, point: at.point });
            if at.point != 0 {
                self.place(self.rows.len() - 1);
            }
            if step.number as usize >= self.ends.len() {
                self.ends.resize(step.number as usize, self.ends.last().copied().unwrap_or(start));
                self.ends.push(end);
            }
        }
        if !matches!(step.control, Control::None | Control::Join) {
            if self.unplaced > self.block {
                self.place(self.unplaced - 1);
            }
            (self.block, self.unplaced) = (self.rows.len(), self.rows.len());
        }
    }

    fn place(&mut self, like: usize) {
        let Row { file, line, point, .. } = self.rows[like];
        for row in &mut self.rows[self.unplaced..] {
            (row.point, row.file, row.line) =
                if row.line == 0 { (point, file, line) } else { (point, row.file, row.line) };
        }
        self.unplaced = self.rows.len();
    }

    /// The payload is loaded when a thread reaches `entry`.
    pub fn finish(mut self, found: &[Found], entry: u32) -> (Vec<Row>, Vec<Stay>) {
        self.rows.dedup_by(|next, row| {
            let is_same = (next.file, next.line, next.point) == (row.file, row.line, row.point);
            row.code.end = if is_same { next.code.end } else { row.code.end };
            is_same
        });
        let byte = |number: u32| self.ends[(number as usize).min(self.ends.len() - 1)].max(entry);
        let stay = |it: &Found| {
            let code = it.spans.iter().map(|span| byte(span.start)..byte(span.end)).filter(|it| !it.is_empty());
            Stay { address: it.address, code: code.collect() }
        };
        let stays = found.iter().map(stay).collect();
        (self.rows, stays)
    }
}
