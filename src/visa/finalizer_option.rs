//! The options that a kernel passes to Intel's finalizer. Its text has them on a `//Build option:` line.

const LINE: &str = "//Build option:";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub(crate) enum FinalizerOption {
    #[strum(to_string = "-noMaskWA")]
    NoMaskWa,
    #[strum(to_string = "-noScalarJmp")]
    NoScalarJump,
    #[strum(to_string = "-waClearHDCWrite")]
    ClearWrites,
    #[strum(to_string = "-waLscUgmFence")]
    FenceBeforeEnd,
    #[strum(to_string = "-LSCFenceWA")]
    FenceActionWa,
    #[strum(to_string = "-noSendSrcDstOverlap")]
    NoSendOverlap,
    #[strum(to_string = "-PVCSendWARWA")]
    PayloadReuseWa,
    #[strum(to_string = "-samplerHeaderWA")]
    SamplerHeaderWa,
    #[strum(to_string = "-fusedCallWA 1")]
    FusedCallWa,
    #[strum(to_string = "-foldEOT")]
    FoldEot,
    #[strum(to_string = "-noreassoc")]
    NoReassociation,
    #[strum(to_string = "-nospillcompression")]
    NoSharedSpills,
    #[strum(to_string = "-TotalGRFNum {0}")]
    Registers(u32),
    #[strum(to_string = "-maxGRFNum {0}")]
    MostRegisters(u32),
    /// One from a definition or from parsed text, without its dash and with any values.
    #[strum(to_string = "-{0}")]
    Spelled(String),
}

impl FinalizerOption {
    pub fn split(words: &str) -> impl Iterator<Item = Self> {
        let options = words.trim().strip_prefix('-').into_iter().flat_map(|rest| rest.split(" -"));
        options.map(|option| Self::Spelled(option.trim().to_owned()))
    }

    /// Those of a kernel's text.
    pub fn read(text: &str) -> Vec<Self> {
        let starts = memchr::memmem::find_iter(text.as_bytes(), LINE);
        let start = starts.filter(|&at| at == 0 || text.as_bytes()[at - 1] == b'\n').last();
        let line = start.and_then(|at| text[at + LINE.len()..].lines().next()).unwrap_or_default();
        Self::split(line.trim().trim_matches('"')).collect()
    }

    pub fn join(options: &[Self]) -> String {
        options.iter().map(Self::to_string).collect::<Vec<_>>().join(" ")
    }

    pub(super) fn line(options: &[Self]) -> String {
        if options.is_empty() { String::new() } else { format!("\n{LINE} \"{}\"\n", Self::join(options)) }
    }
}
