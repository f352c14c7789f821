//! What the finalizer made of a kernel. It reports relocations and entry points only as comments in its listing.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::error::{Error, ErrorKind, Result};
use crate::native::{Half, Native, Relocation, Symbol};
use crate::tables::{Feature, Platform};
use crate::visa::{ENTRY_LABEL, function_label};

#[derive(Deserialize)]
struct Statistics {
    #[serde(rename = "numAsmCount")]
    instructions: u32,
    #[serde(rename = "GRFSpillSize")]
    spill_bytes: u32,
    #[serde(rename = "numGRFTotal")]
    grf: u32,
    #[serde(rename = "numThreads")]
    threads: u32,
    #[serde(rename = "numCycles", default)]
    cycles: u32,
}

/// What the finalizer's stack pointer counts, where it saves registers with the older messages.
const OWORD_BYTES: u32 = 16;
/// What the finalizer puts where an `faddr` is to be patched.
const PLACEHOLDER: &str = "0x6E10CA2E";

fn offset(line: &str) -> Option<u32> {
    line.rsplit_once("inst_offset=")?.1.trim().parse().ok()
}

/// The messages in a listing, which spells most LSC sends as load, store or atomic.
fn count_sends(assembly: &str) -> u32 {
    let is_send = |line: &&str| {
        let line = line.trim_start();
        let line = line.strip_prefix('(').and_then(|line| line.split_once(')')).map_or(line, |(_, rest)| rest);
        let mnemonic = line.split_whitespace().next().unwrap_or_default();
        !mnemonic.ends_with(':') && ["send", "load", "store", "atomic"].iter().any(|start| mnemonic.starts_with(start))
    };
    assembly.lines().filter(is_send).count() as u32
}

/// From the files of the Nth kernel of a run, if they are all there.
pub(super) fn read(folder: &Path, index: usize, platform: Platform) -> Option<Result<Native>> {
    let read = |suffix| fs::read(folder.join(format!("{index}.{suffix}"))).ok();
    let statistics: Vec<Statistics> = serde_json::from_slice(&read("stats.json")?).ok()?;
    let Statistics { instructions, spill_bytes, grf, threads, cycles } = *statistics.first()?;
    // The options name this run's folder.
    let assembly = String::from_utf8_lossy(&read("asm")?).into_owned();
    let is_kept = |line: &&str| !line.starts_with("//.options_string") && !line.starts_with("//.full_options");
    let (code, scratch_bytes) = (read("dat")?, spill_bytes);
    let native = Native { code, instructions, spill_bytes, scratch_bytes, grf, threads, cycles, ..Native::default() };
    Some(complete(native, assembly.split_inclusive('\n').filter(is_kept).collect(), platform))
}

/// Adds what only the listing says.
pub(super) fn complete(native: Native, assembly: String, platform: Platform) -> Result<Native> {
    if assembly.lines().any(loses_payload) {
        let message =
            "Intel's finalizer encodes a message of this kernel wrongly; try `--finalizer xegen` or fewer registers";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let second_start = label(&assembly, "per_thread_prolog").and_then(|_| label(&assembly, "cross_thread_prolog"));
    Ok(Native {
        sends: count_sends(&assembly),
        // A listing that does not say leaves only the sum of all frames.
        frame_bytes: frame_bytes(&assembly, platform).unwrap_or(native.spill_bytes),
        second_start: second_start.unwrap_or(0),
        entry: label(&assembly, ENTRY_LABEL).unwrap_or(0),
        relocations: relocations(&assembly)?,
        lines: Vec::new(),
        assembly: Some(assembly),
        ..native
    })
}

/// After a first payload in this register, the finalizer's encoder leaves out the length of the second.
fn loses_payload(line: &str) -> bool {
    let rest = line.split_once(" r510:").filter(|(start, _)| start.contains("send")).map(|it| it.1);
    rest.and_then(|rest| rest.split_whitespace().nth(1)).is_some_and(|second| !second.starts_with("null"))
}

fn frame_bytes(assembly: &str, platform: Platform) -> Option<u32> {
    let step = |line: &str| {
        let (code, _) = line.split_once("//").filter(|(_, comment)| comment.contains("vISA_SP += vISA_frameSize"))?;
        u32::from_str_radix(code.rsplit_once("0x")?.1.split_once(':')?.0, 16).ok()
    };
    let unit = if platform.has(Feature::Lsc) { 1 } else { OWORD_BYTES };
    assembly.lines().filter_map(step).max().map(|step| step * unit)
}

/// Where the code after a label starts. A label that nothing jumps to is a comment.
fn label(assembly: &str, name: &str) -> Option<u32> {
    let is_label = |line: &str| {
        let label = line.trim_start_matches(['/', ' ']).trim_end().strip_suffix(':').unwrap_or_default();
        // The labels of a function that is linked in get a prefix such as `L_f0_`.
        label.strip_prefix("L_f").and_then(|rest| rest.split_once('_')).map_or(label, |(_, rest)| rest) == name
    };
    assembly.lines().skip_while(|line| !is_label(line)).find_map(offset)
}

fn relocations(assembly: &str) -> Result<Vec<Relocation>> {
    let remarks = assembly.lines().flat_map(|line| {
        let (code, comment) = line.split_once("//").unwrap_or_default();
        comment.split(';').filter_map(move |remark| {
            let (kind, rest) = remark.split_once(": ")?;
            let kind = kind.split_whitespace().last().filter(|kind| kind.starts_with("R_"))?;
            Some((kind, rest.split_whitespace().next()?, code, offset(line)))
        })
    });
    let relocation = |(kind, name, code, instruction): (&str, &str, &str, Option<u32>)| {
        let is_wide = code.split_whitespace().any(|word| word.starts_with("0x") && word.ends_with('q'));
        // An instruction's immediate is its last dword. Of a 64-bit one, the high half comes before that.
        let (half, offset) = match (kind, instruction) {
            ("R_SYM_ADDR_32", Some(instruction)) => (Half::Low, instruction + 12),
            ("R_SYM_ADDR_32_HI", Some(instruction)) => (Half::High, instruction + if is_wide { 8 } else { 12 }),
            // The first source of a `mad`.
            ("R_SYM_ADDR_16", Some(instruction)) => (Half::Short, instruction + 8),
            _ => {
                let message = format!("`{name}` needs a relocation that xegen cannot write ({kind})");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        };
        let outside = if code.contains(PLACEHOLDER) { Symbol::Requested } else { Symbol::Implied };
        let symbol = label(assembly, &function_label(name)).map_or(outside, Symbol::Function);
        Ok(Relocation { offset, half, name: name.to_owned(), symbol })
    };
    remarks.map(relocation).collect()
}

#[test]
fn a_relocation_of_an_unknown_kind_is_refused() {
    let read = |kind: &str| relocations(&format!("mov (1|M0) r2.0<1>:ud 0x0:ud // {kind}: x ; inst_offset=32"));
    assert_eq!(read("R_SYM_ADDR_32").unwrap()[0].offset, 44);
    assert!(read("R_GLOBAL_IMM_32").unwrap_err().message.contains("cannot write (R_GLOBAL_IMM_32)"));
}
