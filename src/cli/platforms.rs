//! `xegen platforms`: lists the platforms, describes or checks one, or shows how two differ.

use serde_json::{Value, json};
use strum::VariantArray;

use super::{Failure, output};
use crate::reference::{self, Survey};
use crate::tables::{Feature, PARAMETERS, Platform};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// One platform to describe, or two to compare.
    #[arg(num_args = 0..=2, value_name = "PLATFORM")]
    platforms: Vec<Platform>,
    /// List the devices of the platforms: each product and stepping.
    #[arg(long)]
    devices: bool,
    /// Compile an example of each operation and intrinsic, and list what has no lowering, encoding or meaning.
    #[arg(long, value_name = "NAME", conflicts_with_all = ["platforms", "devices"])]
    check: Option<Platform>,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

pub(super) fn run(Arguments { platforms, devices, check, json }: Arguments) -> Result<(), Failure> {
    if let Some(platform) = check {
        let survey = reference::survey(platform);
        return output::print(if json { format!("{:#}\n", json!(survey)) } else { gap_list(platform, &survey) });
    }
    let listed = if platforms.is_empty() { Platform::all().collect() } else { platforms.clone() };
    output::print(match platforms[..] {
        _ if json => format!("{:#}\n", listed.into_iter().map(describe).collect::<Value>()),
        _ if devices => listed.into_iter().flat_map(devices_of).map(device_line).collect(),
        [] => listed.into_iter().map(summary).collect(),
        _ => comparison(&platforms),
    })
}

fn gap_list(platform: Platform, Survey { examples, foreign, gaps }: &Survey) -> String {
    let mut text = String::new();
    for alike in gaps.chunk_by(|a, b| a.lacks == b.lacks) {
        text += &format!("No {} ({}):\n", alike[0].lacks, alike.len());
        text.extend(alike.iter().map(|gap| format!("  {}: {}\n", gap.name, gap.reason)));
    }
    if !platform.has(Feature::OwnFinalizer) {
        text += &format!("Encodings are not tried: {platform} lacks the feature `own_finalizer`.\n");
    }
    text + &format!(
        "{examples} examples tried, with {} gaps. {foreign} more need features that {platform} lacks.\n",
        gaps.len()
    )
}

fn describe(platform: Platform) -> Value {
    let parameters = PARAMETERS.iter().map(|parameter| (parameter.name, (parameter.value)(platform)));
    json!({
        "name": platform.name(),
        "aliases": platform.info().aliases,
        "devices": devices_of(platform).map(describe_device).collect::<Value>(),
        "grf_bytes": platform.grf_bytes(),
        "simd": platform.simd_widths(),
        "features": platform.features().map(<&str>::from).collect::<Vec<_>>(),
        "parameters": parameters.collect::<Value>(),
    })
}

fn devices_of(platform: Platform) -> impl Iterator<Item = Platform> {
    Platform::devices().into_iter().filter(move |it| [*it, it.owner()].contains(&platform))
}

fn describe_device(device: Platform) -> Value {
    let ids = device.info().device.iter().flat_map(|it| it.pci_ids).map(|id| format!("{id:#06x}"));
    json!({
        "version": device.version().to_string(),
        "names": device.device_names(),
        "pci_ids": ids.collect::<Value>(),
        "early": device.is_early(),
    })
}

fn device_line(device: Platform) -> String {
    let (version, early) = (device.version().to_string(), if device.is_early() { " (early)" } else { "" });
    format!("{version:<8} {:<7} {}{early}\n", device.owner(), device.device_names().join(", "))
}

fn summary(platform: Platform) -> String {
    let widths: Vec<_> = platform.simd_widths().iter().map(u32::to_string).collect();
    let (info, grf) = (platform.info(), platform.grf_bytes());
    let aliases = if info.aliases.is_empty() { String::new() } else { format!(" Also {}.", info.aliases.join(", ")) };
    format!(
        "{platform:<7} {grf}-byte registers  SIMD {:<8} {}{aliases}\n",
        widths.join("/"),
        info.docs.replace('\n', " ")
    )
}

/// A column for each platform. Of several, only the rows that differ.
fn comparison(platforms: &[Platform]) -> String {
    let row = |name: &str, cell: &dyn Fn(Platform) -> String| {
        (name.to_owned(), platforms.iter().copied().map(cell).collect())
    };
    let parameters =
        PARAMETERS.iter().map(|parameter| row(parameter.name, &|platform| (parameter.value)(platform).to_string()));
    let features = (Feature::VARIANTS.iter())
        .map(|feature| row(feature.into(), &|platform| if platform.has(*feature) { "yes" } else { "no" }.to_owned()));
    let differs = |(_, cells): &(String, Vec<String>)| cells.len() == 1 || cells[0] != cells[1];
    let header = row("", &|platform| platform.to_string());
    let rows: Vec<_> = [header].into_iter().chain(parameters.chain(features).filter(differs)).collect();
    let names = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let first = rows.iter().map(|(_, cells)| cells[0].len()).max().unwrap_or(0);
    let line =
        |(name, cells): &(String, Vec<String>)| format!("{name:names$}  {:first$}  {}", cells[0], cells[1..].concat());
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}
