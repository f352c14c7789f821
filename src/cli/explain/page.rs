//! An explanation as one page. Whatever came from the user goes through `encode_safe`.

use std::collections::BTreeMap;

use html_escape::encode_safe;

use super::Sources;
use crate::driver::{Explanation, Row};
use crate::error::Place;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub(super) fn render(title: &str, kernels: &[(&str, &Explanation)], sources: &mut Sources) -> String {
    let title = encode_safe(title);
    let link = |(index, (name, _)): (usize, &(&str, _))| format!("<a href=\"#k{index}\">{}</a> ", encode_safe(name));
    let links: String = kernels.iter().enumerate().map(link).collect();
    let sections: String =
        kernels.iter().enumerate().map(|(index, (name, it))| section(index, name, it, sources)).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>{title}</title>\n<style>{STYLE}</style>\
         </head>\n<body><h1>{title}</h1><nav>{links}</nav>\n{sections}<script>{SCRIPT}</script></body></html>\n"
    )
}

fn section(index: usize, name: &str, kernel: &Explanation, sources: &mut Sources) -> String {
    let places = kernel.rows.iter().filter_map(|row| row.place.as_ref());
    let lines: BTreeMap<_, _> = places.map(|place| ((&place.file, place.line), place)).collect();
    let numbers: BTreeMap<_, _> = lines.keys().copied().zip(0..).collect();
    let key = |place: Option<&Place>| {
        place.and_then(|it| numbers.get(&(&it.file, it.line))).map(|it| format!(" data-line=\"{it}\""))
    };
    let key = |place| key(place).unwrap_or_default();

    let mut source = String::new();
    let mut file = None;
    for &place in lines.values() {
        if file.replace(&place.file) != Some(&place.file) {
            source += &format!("<tr><th colspan=\"2\">{}</th></tr>", encode_safe(&place.file));
        }
        source += &format!(
            "<tr{}><td>{}</td><td>{}</td></tr>\n",
            key(Some(place)),
            place.line,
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
    let needs: Vec<_> =
        kernel.needs.iter().map(|(lanes, registers)| format!("SIMD{lanes} needs {registers}")).collect();
    let peak = kernel.peak.as_ref().map(|place| format!(", {}", encode_safe(&place.to_string()))).unwrap_or_default();
    format!(
        "<section id=\"k{index}\"><h2>{}</h2><p>SIMD{}, {}. Registers: {}.</p>\n{}\n\
         <details><summary>Live at the peak{peak}</summary><ul>{}</ul></details>\n\
         <div class=\"columns\"><div><table class=\"source\">{source}</table></div><div><table class=\"code\"><thead><tr>\
         <th>Registers</th><th>IR</th><th>Uniformity</th><th>Rule</th><th>vISA</th></tr></thead><tbody>\n{rows}</tbody>\
         </table></div></div></section>\n",
        encode_safe(name),
        kernel.width.lanes,
        encode_safe(&kernel.width.reason),
        needs.join(", "),
        plot(kernel),
        live.collect::<String>(),
    )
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
