//! What the finalizer made of a kernel. It reports relocations and entry points only as comments in its listing.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::tables::{Feature, Platform};

/// A kernel's machine code.
#[derive(Clone, Debug, Default)]
pub(crate) struct Native {
    pub code: Vec<u8>,
    pub assembly: String,
    pub instructions: u32,
    pub sends: u32,
    /// Spilled and saved registers, with one frame of each function.
    pub spill_bytes: u32,
    /// The same, with as many frames as there can be at once.
    pub scratch_bytes: u32,
    /// The registers that a thread needs.
    pub grf: u32,
    /// The threads that fit an execution unit.
    pub threads: u32,
    /// Its scheduler's estimate, with each block counted once. 0 if it gives none.
    pub cycles: u32,
}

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

/// An immediate that the loader fills in.
#[derive(Debug, PartialEq)]
pub(super) struct Relocation<'a> {
    /// As the finalizer names it, such as `R_SYM_ADDR_32`.
    pub kind: &'a str,
    pub symbol: &'a str,
    pub instruction: Option<u32>,
    pub is_wide: bool,
    /// An `faddr` asked for it, and not the finalizer's own prolog.
    pub is_requested: bool,
}

/// What the finalizer's stack pointer counts, where it saves registers with the older messages.
const OWORD_BYTES: u32 = 16;
/// What the finalizer puts where an `faddr` is to be patched.
const PLACEHOLDER: &str = "0x6E10CA2E";

fn offset(line: &str) -> Option<u32> {
    line.rsplit_once("inst_offset=")?.1.trim().parse().ok()
}

/// The messages in a listing, which spells most LSC sends as load, store or atomic.
pub(super) fn count_sends(assembly: &str) -> u32 {
    let is_send = |line: &&str| {
        let line = line.trim_start();
        let line = line.strip_prefix('(').and_then(|line| line.split_once(')')).map_or(line, |(_, rest)| rest);
        let mnemonic = line.split_whitespace().next().unwrap_or_default();
        !mnemonic.ends_with(':') && ["send", "load", "store", "atomic"].iter().any(|start| mnemonic.starts_with(start))
    };
    assembly.lines().filter(is_send).count() as u32
}

impl Native {
    /// The files of the Nth kernel of a run, if they are all there.
    pub(super) fn read(folder: &Path, index: usize) -> Option<Self> {
        let read = |suffix| fs::read(folder.join(format!("{index}.{suffix}"))).ok();
        let statistics: Vec<Statistics> = serde_json::from_slice(&read("stats.json")?).ok()?;
        let Statistics { instructions, spill_bytes, grf, threads, cycles } = *statistics.first()?;
        // The options name this run's folder.
        let assembly = String::from_utf8_lossy(&read("asm")?).into_owned();
        let is_kept = |line: &&str| !line.starts_with("//.options_string") && !line.starts_with("//.full_options");
        let assembly: String = assembly.split_inclusive('\n').filter(is_kept).collect();
        let sends = count_sends(&assembly);
        Some(Self {
            code: read("dat")?,
            assembly,
            instructions,
            sends,
            spill_bytes,
            scratch_bytes: spill_bytes,
            grf,
            threads,
            cycles,
        })
    }

    /// The most scratch memory that one call takes. A listing that does not say leaves only the sum of all frames.
    pub fn frame_bytes(&self, platform: Platform) -> u32 {
        let step = |line: &str| {
            let (code, _) =
                line.split_once("//").filter(|(_, comment)| comment.contains("vISA_SP += vISA_frameSize"))?;
            u32::from_str_radix(code.rsplit_once("0x")?.1.split_once(':')?.0, 16).ok()
        };
        let unit = if platform.has(Feature::Lsc) { 1 } else { OWORD_BYTES };
        self.assembly.lines().filter_map(step).max().map_or(self.spill_bytes, |step| step * unit)
    }

    /// Where the code after a label starts. A label that nothing jumps to is a comment.
    pub(super) fn label(&self, name: &str) -> Option<u32> {
        let is_label = |line: &str| {
            let label = line.trim_start_matches(['/', ' ']).trim_end().strip_suffix(':').unwrap_or_default();
            // The labels of a function that is linked in get a prefix such as `L_f0_`.
            label.strip_prefix("L_f").and_then(|rest| rest.split_once('_')).map_or(label, |(_, rest)| rest) == name
        };
        self.assembly.lines().skip_while(|line| !is_label(line)).find_map(offset)
    }

    pub(super) fn relocations(&self) -> impl Iterator<Item = Relocation<'_>> {
        self.assembly.lines().flat_map(|line| {
            let (code, comment) = line.split_once("//").unwrap_or_default();
            comment.split(';').filter_map(move |remark| {
                let (kind, rest) = remark.split_once(": ")?;
                let kind = kind.split_whitespace().last().filter(|kind| kind.starts_with("R_"))?;
                let is_wide = code.split_whitespace().any(|word| word.starts_with("0x") && word.ends_with('q'));
                let (symbol, is_requested) = (rest.split_whitespace().next()?, code.contains(PLACEHOLDER));
                Some(Relocation { kind, symbol, instruction: offset(line), is_wide, is_requested })
            })
        })
    }
}
