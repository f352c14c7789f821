//! An explanation for the terminal.

use super::ledger::Ledger;
use crate::driver::Explanation;
use crate::error::Place;
use crate::source::Sources;

const IR_COLUMNS: usize = 52;
const FIGURE_COLUMNS: usize = 10;

pub(super) fn render(kernels: &[(&str, &Explanation, &Ledger)], sources: &mut Sources) -> String {
    let mut lines = Vec::new();
    for &(name, Explanation { width, needs, peak, live, rows, .. }, ledger) in kernels {
        lines.push(format!("kernel {name}: SIMD{}, {}", width.lanes, width.reason));
        let needs: Vec<_> = needs.iter().map(|(lanes, registers)| format!("SIMD{lanes} {registers}")).collect();
        lines.push(format!("registers needed: {}", needs.join(", ")));
        lines.extend(ledger.summary.iter().cloned());
        lines.push(format!("live at the peak{}:", peak.as_ref().map(|place| format!(", {place}")).unwrap_or_default()));
        for value in live {
            let place = value.place.as_ref().map(|place| format!("  {place}")).unwrap_or_default();
            lines.push(format!("  {:>6} bytes  {}{place}", value.bytes, value.what));
        }
        tables(ledger, sources, &mut lines);
        lines.push(format!("\nregs  {:IR_COLUMNS$}  uniformity [rules]", "IR, and its vISA"));
        let mut shown = None;
        for row in rows {
            if let Some(place) =
                row.place.as_ref().filter(|it| shown.replace((&it.file, it.line)) != Some((&it.file, it.line)))
            {
                lines.push(format!("      // {}", quoted(Some(place), sources)));
            }
            let rules: String = row.rules.iter().map(|rule| format!(" [{}:{}]", rule.file, rule.line)).collect();
            lines.push(format!(
                "{:>4}  {:IR_COLUMNS$}  {}",
                row.registers,
                row.ir,
                format!("{}{rules}", row.uniformity).trim()
            ));
            lines.extend(row.visa.iter().map(|instruction| format!("          {instruction}")));
        }
        let mut coded = ledger.lines.values().filter(|it| !it.machine.code.is_empty()).peekable();
        lines.extend(coded.peek().map(|_| "\nbyte  machine code".to_owned()));
        for entry in coded {
            lines.push(format!("      // {}", quoted(entry.place.as_ref(), sources)));
            lines.extend(entry.machine.code.iter().map(|(at, text)| format!("{at:>4}  {text}")));
        }
        lines.push(String::new());
    }
    // Source text must not steer the terminal.
    let printable = |line: &String| line.trim_end().replace(|c: char| c.is_control() && c != '\n', " ") + "\n";
    lines.iter().map(printable).collect()
}

fn quoted(place: Option<&Place>, sources: &mut Sources) -> String {
    let quote = |it: &Place| format!("{}:{}  {}", it.file, it.line, sources.line(it).unwrap_or_default().trim());
    place.map_or("no line".to_owned(), quote)
}

fn row(cells: &[impl AsRef<str>], last: &str) -> String {
    cells.iter().map(|it| format!("{:>FIGURE_COLUMNS$} ", it.as_ref())).chain([format!(" {last}")]).collect()
}

fn tables(ledger: &Ledger, sources: &mut Sources, lines: &mut Vec<String>) {
    if !ledger.kinds.is_empty() {
        lines.extend([String::new(), row(ledger.cost_headings(), "kind")]);
        lines.extend(ledger.kinds.iter().map(|(kind, &cost)| row(&ledger.cost_cells(cost), &kind.to_string())));
    }
    if !ledger.lines.is_empty() {
        lines.extend([String::new(), row(&ledger.headings(), "line")]);
    }
    let blank = vec![String::new(); ledger.headings().len() - ledger.cost_headings().len()];
    for entry in ledger.lines.values() {
        lines.push(row(&ledger.cells(entry), &quoted(entry.place.as_ref(), sources)));
        let parts = entry.kinds().map(|(kind, cost)| ([blank.clone(), ledger.cost_cells(cost)].concat(), kind));
        lines.extend(parts.map(|(cells, kind)| row(&cells, &format!("  {kind}"))));
    }
}
