//! An explanation as one page. Whatever came from the user goes through `encode_safe`.

use std::collections::BTreeMap;

use html_escape::encode_safe;

use super::ledger::{Entry, Ledger};
use crate::driver::{Explanation, Row};
use crate::error::Place;
use crate::source::Sources;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub(super) fn render(title: &str, kernels: &[(&str, &Explanation, &Ledger)], sources: &mut Sources) -> String {
    let title = encode_safe(title);
    let link =
        |(index, (name, ..)): (usize, &(&str, _, _))| format!("<a href=\"#k{index}\">{}</a> ", encode_safe(name));
    let links: String = kernels.iter().enumerate().map(link).collect();
    let sections: String = kernels
        .iter()
        .enumerate()
        .map(|(index, (name, it, ledger))| section(index, name, it, ledger, sources))
        .collect();
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>{title}</title>\n<style>{STYLE}</style>\
         </head>\n<body><h1>{title}</h1><nav>{links}</nav>\n{sections}<script>{SCRIPT}</script></body></html>\n"
    )
}

fn section(index: usize, name: &str, kernel: &Explanation, ledger: &Ledger, sources: &mut Sources) -> String {
    let places = kernel.rows.iter().filter_map(|row| row.place.as_ref());
    let places = places.chain(ledger.lines.values().filter_map(|it| it.place.as_ref()));
    let lines: BTreeMap<_, _> = places.map(|place| ((&place.file, place.line), place)).collect();
    let numbers: BTreeMap<_, _> = lines.keys().copied().zip(0..).collect();
    let key = |place: Option<&Place>| {
        place.and_then(|it| numbers.get(&(&it.file, it.line))).map(|it| format!(" data-line=\"{it}\""))
    };
    let key = |place| key(place).unwrap_or_default();

    let headings = ledger.headings();
    let mut source = format!("<thead><tr><th>Line</th>{}<th></th></tr></thead>", tagged("th", &headings));
    if let Some(rest) = ledger.lines.values().find(|it| it.place.is_none()) {
        source += &format!("<tr><td></td>{}<td>No line</td></tr>", figures(ledger, rest));
    }
    let mut file = None;
    for &place in lines.values() {
        if file.replace(&place.file) != Some(&place.file) {
            source += &format!("<tr><th colspan=\"{}\">{}</th></tr>", 2 + headings.len(), encode_safe(&place.file));
        }
        source += &format!(
            "<tr{}><td>{}</td>{}<td>{}</td></tr>\n",
            key(Some(place)),
            place.line,
            figures(ledger, ledger.at(place).unwrap_or(&Entry::default())),
            encode_safe(sources.line(place).unwrap_or_default().trim())
        );
    }
    let rows: String =
        kernel.rows.iter().map(|it| format!("<tr{}>{}</tr>\n", key(it.place.as_ref()), cells(it))).collect();
    let live = kernel.live.iter().map(|value| {
        let place =
            value.place.as_ref().map(|place| format!(", {}", encode_safe(&place.to_string()))).unwrap_or_default();
        format!("<li{}>{} bytes: {}{place}</li>", key(value.place.as_ref()), value.bytes, encode_safe(&value.what))
    });
    let mut code: Vec<_> =
        ledger.lines.values().flat_map(|it| it.machine.code.iter().map(move |own| (own, it))).collect();
    code.sort_by_key(|it| it.0.0);
    let code = code.into_iter().map(|((at, text), entry)| {
        format!("<tr{}><td>{at}</td><td>{}</td></tr>\n", key(entry.place.as_ref()), encode_safe(text))
    });
    let needs: Vec<_> =
        kernel.needs.iter().map(|(lanes, registers)| format!("SIMD{lanes} needs {registers}")).collect();
    let peak = kernel.peak.as_ref().map(|place| format!(", {}", encode_safe(&place.to_string()))).unwrap_or_default();
    format!(
        "<section id=\"k{index}\"><h2>{}</h2><p>SIMD{}, {}. Registers: {}.</p>\n{}{}\n\
         <details><summary>Live at the peak{peak}</summary><ul>{}</ul></details>\n\
         <div class=\"columns\"><div><table class=\"source\">{source}</table></div><div><table class=\"code\"><thead><tr>\
         <th>Registers</th><th>IR</th><th>Uniformity</th><th>Rule</th><th>vISA</th></tr></thead><tbody>\n{rows}</tbody>\
         </table></div><div><table class=\"machine\"><thead><tr><th>Byte</th><th>Machine code</th></tr></thead>\
         {}</table></div></div></section>\n",
        encode_safe(name),
        kernel.width.lanes,
        encode_safe(&kernel.width.reason),
        needs.join(", "),
        totals(ledger),
        plot(kernel),
        live.collect::<String>(),
        code.collect::<String>(),
    )
}

fn tagged(tag: &str, cells: &[impl AsRef<str>]) -> String {
    cells.iter().map(|it| format!("<{tag} class=\"figure\">{}</{tag}>", it.as_ref())).collect()
}

/// A line's cells. The last has a note with the line's kinds.
fn figures(ledger: &Ledger, entry: &Entry) -> String {
    let part = |(kind, it): (_, crate::sim::Cost)| format!("{kind}: {} cycles, {} bytes\n", it.cycles, it.bytes);
    let (note, mut cells): (String, _) = (entry.kinds().map(part).collect(), ledger.cells(entry));
    cells.last_mut().into_iter().for_each(|last| *last = format!("<span title=\"{note}\">{last}</span>"));
    tagged("td", &cells)
}

fn totals(ledger: &Ledger) -> String {
    let summary: String = ledger.summary.iter().map(|it| format!("<li>{it}</li>")).collect();
    let row = |(kind, &cost)| format!("<tr><td>{kind}</td>{}</tr>", tagged("td", &ledger.cost_cells(cost)));
    let (head, rows): (_, String) = (tagged("th", ledger.cost_headings()), ledger.kinds.iter().map(row).collect());
    let kinds =
        (!rows.is_empty()).then(|| format!("<table class=\"kinds\"><tr><th>Kind</th>{head}</tr>{rows}</table>"));
    format!("<ul>{summary}</ul>{}", kinds.unwrap_or_default())
}

fn cells(row: &Row) -> String {
    let rule = |rule: &&crate::tables::RuleInfo| {
        format!("<div title=\"{}\">{}:{}</div>", encode_safe(rule.head), encode_safe(rule.file), rule.line)
    };
    let (rules, visa): (String, _) = (row.rules.iter().map(rule).collect(), row.visa.join("\n"));
    let [ir, uniformity, visa] = [&row.ir, &row.uniformity, &visa].map(encode_safe);
    format!(
        "<td>{}</td><td>{ir}</td><td>{uniformity}</td><td>{rules}</td><td class=\"visa\">{visa}</td>",
        row.registers
    )
}

/// The registers in use at each row, under a line at the number that the thread has.
fn plot(kernel: &Explanation) -> String {
    let (count, limit) = (kernel.rows.len(), kernel.width.registers);
    let peak = kernel.rows.iter().map(|row| row.registers).max().unwrap_or(0);
    let top = peak.max(limit) * 21 / 20;
    let steps: String = kernel.rows.iter().map(|row| format!("V{}h1", top - row.registers)).collect();
    format!(
        "<figure><svg viewBox=\"0 0 {count} {top}\" preserveAspectRatio=\"none\" role=\"img\" aria-label=\"Register pressure\">\
         <path class=\"pressure\" d=\"M0 {top}{steps}V{top}z\"/><path class=\"limit\" d=\"M0 {}H{count}\"/></svg>\
         <figcaption>Registers in use along the kernel: at most {peak}. The dashed line is the limit, {limit}. \
         Click to find a place.</figcaption></figure>",
        top - limit,
    )
}
