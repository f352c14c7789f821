//! A kernel's machine code and what its launches spent, by source line and by kind.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::driver::{Explanation, MachineLine};
use crate::error::Place;
use crate::harness::CountedLaunch;
use crate::sim::{Cost, Kind};

#[derive(Default)]
pub(super) struct Ledger {
    /// What there is to say of the whole kernel, a sentence each.
    pub summary: Vec<String>,
    /// By the absolute path and the line.
    pub lines: BTreeMap<(PathBuf, u32), Entry>,
    pub kinds: BTreeMap<Kind, Cost>,
    pub launches: usize,
    total: Cost,
    has_code: bool,
}

#[derive(Default)]
pub(super) struct Entry {
    /// Nothing for the prolog and for what else belongs to no line.
    pub place: Option<Place>,
    pub machine: MachineLine,
    kinds: BTreeMap<Kind, Cost>,
}

fn absolute(file: impl AsRef<Path>) -> PathBuf {
    std::path::absolute(file).unwrap_or_default()
}

impl Ledger {
    /// Takes the machine code from the explanation. The file of each launch stands for `input`.
    pub fn new(name: &str, kernel: &mut Explanation, launches: &[CountedLaunch], input: &Path) -> Result<Self, String> {
        let mut ledger = Self::default();
        if let Some(machine) = kernel.machine.take() {
            let spills = match machine.spill_bytes {
                0 => "no spills".to_owned(),
                bytes => format!("it spills {bytes} bytes"),
            };
            let (instructions, registers) = (machine.instructions, machine.registers);
            ledger
                .summary
                .push(format!("machine code: {instructions} instructions in {registers} registers, {spills}"));
            ledger.has_code = true;
            machine.lines.into_iter().for_each(|((file, line), it)| ledger.entry(&file, line).machine = it);
        }
        let (lanes, mut systolic) = (kernel.width.lanes, 0);
        for launch in launches.iter().filter(|it| it.kernel == name) {
            if launch.simd != lanes {
                return Err(format!(
                    "the counts of `{name}` are of SIMD{}, and it is now SIMD{lanes}; give the options of that run",
                    launch.simd
                ));
            }
            (ledger.launches, systolic) = (ledger.launches + 1, systolic + launch.systolic_cycles.unwrap_or(0));
            for spent in &launch.lines {
                let is_input = absolute(&spent.file) == absolute(&launch.file);
                let file = if is_input { input.display().to_string() } else { spent.file.clone() };
                *ledger.entry(&file, spent.line).kinds.entry(spent.kind).or_default() += spent.cost;
                *ledger.kinds.entry(spent.kind).or_default() += spent.cost;
                ledger.total += spent.cost;
            }
        }
        let Cost { instructions, cycles, bytes } = ledger.total;
        if ledger.launches > 0 {
            let time = match (cycles, systolic) {
                (0, _) => "and ran vISA, which has no cycles and no spills; add --native to the run".to_owned(),
                (_, 0) => format!("in {cycles} cycles of the model"),
                _ => {
                    format!("in {cycles} cycles of the model, {}% with the systolic pipe busy", 100 * systolic / cycles)
                }
            };
            let launches =
                if ledger.launches == 1 { "1 launch".into() } else { format!("{} launches", ledger.launches) };
            ledger
                .summary
                .push(format!("{launches} executed {instructions} instructions and moved {bytes} bytes, {time}"));
        }
        Ok(ledger)
    }

    fn entry(&mut self, file: &str, line: u32) -> &mut Entry {
        let place = (line > 0).then(|| Place { file: file.to_owned(), line, column: 0 });
        self.lines.entry((absolute(file), line)).or_insert_with(|| Entry { place, ..Entry::default() })
    }

    pub fn at(&self, place: &Place) -> Option<&Entry> {
        self.lines.get(&(absolute(&place.file), place.line))
    }

    /// Those of [`Self::cost_cells`].
    pub fn cost_headings(&self) -> &'static [&'static str] {
        match self.total {
            _ if self.launches == 0 => &[],
            Cost { cycles: 0, .. } => &["executed", "bytes"],
            _ => &["executed", "bytes", "cycles", "share"],
        }
    }

    pub fn cost_cells(&self, Cost { instructions, cycles, bytes }: Cost) -> Vec<String> {
        let share = format!("{:.1}%", 100.0 * cycles as f64 / self.total.cycles.max(1) as f64);
        let cells = [instructions, bytes, cycles].map(figure).into_iter().chain([share]);
        cells.take(self.cost_headings().len()).collect()
    }

    /// Those of [`Self::cells`].
    pub fn headings(&self) -> Vec<&'static str> {
        let own: &[_] = if self.has_code { &["native", "spills", "fills"] } else { &[] };
        [own, self.cost_headings()].concat()
    }

    pub fn cells(&self, Entry { machine, kinds, .. }: &Entry) -> Vec<String> {
        let own = [machine.code.len() as u64, machine.spills.into(), machine.fills.into()].map(figure);
        let mut sum = Cost::default();
        kinds.values().for_each(|&cost| sum += cost);
        own.into_iter().filter(|_| self.has_code).chain(self.cost_cells(sum)).collect()
    }
}

impl Entry {
    pub fn kinds(&self) -> impl Iterator<Item = (Kind, Cost)> {
        self.kinds.iter().map(|(&kind, &cost)| (kind, cost))
    }
}

/// Zeros would hide the rest of a column.
fn figure(number: u64) -> String {
    if number == 0 { String::new() } else { number.to_string() }
}
