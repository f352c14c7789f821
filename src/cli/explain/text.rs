//! An explanation for the terminal.

use super::Sources;
use crate::driver::Explanation;

const IR_COLUMNS: usize = 52;

pub(super) fn render(kernels: &[(&str, &Explanation)], sources: &mut Sources) -> String {
    let mut lines = Vec::new();
    for &(name, Explanation { width, needs, peak, live, rows }) in kernels {
        lines.push(format!("kernel {name}: SIMD{}, {}", width.lanes, width.reason));
        let needs: Vec<_> = needs.iter().map(|(lanes, registers)| format!("SIMD{lanes} {registers}")).collect();
        lines.push(format!("registers needed: {}", needs.join(", ")));
        lines.push(format!("live at the peak{}:", peak.as_ref().map(|place| format!(", {place}")).unwrap_or_default()));
        for value in live {
            let place = value.place.as_ref().map(|place| format!("  {place}")).unwrap_or_default();
            lines.push(format!("  {:>6} bytes  {}{place}", value.bytes, value.what));
        }
        lines.push(format!("\nregs  {:IR_COLUMNS$}  uniformity [rules]", "IR, and its vISA"));
        let mut shown = None;
        for row in rows {
            if let Some(place) =
                row.place.as_ref().filter(|it| shown.replace((&it.file, it.line)) != Some((&it.file, it.line)))
            {
                lines.push(format!(
                    "      // {}:{}  {}",
                    place.file,
                    place.line,
                    sources.line(place).unwrap_or_default().trim()
                ));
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
        lines.push(String::new());
    }
    // Source text must not steer the terminal.
    let printable = |line: &String| line.trim_end().replace(|c: char| c.is_control() && c != '\n', " ") + "\n";
    lines.iter().map(printable).collect()
}
