//! What the benchmarks share.

use std::path::{Path, PathBuf};
use std::process::Command;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run {:?}: {error}", command.get_program()))?;
    let [said, complaint] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(said) } else { Err(format!("{}\n{complaint}{said}", output.status).into()) }
}

/// The folder that a script of `tools/` unpacks and prints.
pub fn fetch(script: &str, arguments: &[&str]) -> Result<PathBuf> {
    let folder =
        output(Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tools").join(script)).args(arguments))?;
    Ok(folder.trim_end().into())
}

pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

/// The seconds of one of IGC's timers, over all rows of its tables, which `IGC_DumpTimeStats` turns on.
#[allow(dead_code, reason = "not every benchmark times IGC")]
pub fn igc_seconds(tables: &str, timer: &str) -> Result<f64> {
    let rows = tables.lines().map(|row| row.split(',').map(str::trim));
    let column = rows.clone().next().and_then(|mut names| names.position(|it| it == timer));
    let column = column.ok_or(format!("IGC has no timer `{timer}`"))?;
    let cells = rows.filter_map(|mut row| row.nth(column)).filter(|&cell| cell != timer);
    cells.map(|cell| Ok(cell.parse::<f64>()? / 1e9)).sum()
}
