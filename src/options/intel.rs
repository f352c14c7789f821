//! The options of Intel's compiler and drivers, and what each means to xegen.

use super::Switch;
use crate::error::{Error, ErrorKind, Result};

/// IGC takes an option's name after any of these.
const PREFIXES: [&str; 6] = ["-ze-intel-", "-ze-opt-", "-ze-", "-cl-intel-", "-cl-", "-"];

/// How many registers an option asks for.
#[derive(Clone, Copy, Debug)]
pub(super) enum WantedRegisters {
    Usual,
    Most,
    Exactly(u32),
    Auto,
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// Another spelling of this option.
    Same(Switch),
    /// Takes back this option.
    Not(Switch),
    Registers(WantedRegisters),
    /// Advice, a promise or a permission that xegen has no use for, or a request for what it does anyway.
    Hint,
}

#[derive(Clone, Copy)]
enum Entry {
    Means(Meaning),
    /// The value decides, unless it is not one of the option's.
    ByValue(fn(&str) -> Option<Meaning>),
    Refused(&'static str),
}

use Entry::{ByValue, Means, Refused};
use Meaning::{Hint, Not, Registers, Same};

/// Names without their prefix. One that ends with `=` takes a value, there or as the next word.
const ENTRIES: &[(&str, Entry)] = &[
    ("opt-disable", Means(Same(Switch::NoOptimization))),
    ("opt-level=", ByValue(optimization_level)),
    ("fp32-correctly-rounded-divide-sqrt", Means(Same(Switch::CorrectRounding))),
    ("uniform-work-group-size", Means(Same(Switch::UniformGroups))),
    ("greater-than-4GB-buffer-required", Means(Same(Switch::LargeBuffers))),
    ("force-disable-4GB-buffer", Means(Same(Switch::SmallBuffers))),
    ("fp64-gen-emu fp64-gen-conv-emu", Means(Same(Switch::EmulateDoubles))),
    ("use-bindless-mode use-bindless-buffers use-bindless-images", Means(Same(Switch::Bindless))),
    ("disable-a64WA", Means(Same(Switch::TrustAddresses))),
    ("force-enable-a64WA", Means(Not(Switch::TrustAddresses))),
    ("disableEUFusion", Means(Same(Switch::NoEuFusion))),
    ("gline-tables-only", Means(Same(Switch::LineTables))),
    ("debug-info", Means(Same(Switch::DebugInfo))),
    ("128-GRF-per-thread", Means(Registers(WantedRegisters::Usual))),
    ("256-GRF-per-thread large-register-file", Means(Registers(WantedRegisters::Most))),
    ("512-GRF-per-thread", Means(Registers(WantedRegisters::Exactly(512)))),
    ("enable-auto-large-GRF-mode", Means(Registers(WantedRegisters::Auto))),
    ("exp-register-file-size=", ByValue(|count| Some(Registers(WantedRegisters::Exactly(count.parse().ok()?))))),
    ("reqd-eu-thread-count= num-thread-per-eu=", ByValue(threads_per_unit)),
    (
        "kernel-arg-info strict-aliasing no-subgroup-ifp take-global-address exclude-ir-from-zebin m64 \
         dwarf-column-info emit-lib-compile-errors poison-unsupported-fp64-kernels \
         no-local-to-generic replace-global-offsets-by-zero use-32bit-ptr-arith \
         has-buffer-offset-arg buffer-offset-arg-required has-positive-pointer-offset ignoreBFRounding \
         use-bindless-advanced-mode use-bindless-legacy-mode use-bindless-printf \
         no-fusedCallWA disable-noMaskWA disable-sendwarwa skip-fde \
         no-prera-scheduling disable-recompilation compile-one-at-time static-profile-guided-trimming match-sincospi \
         force-global-mem-allocation force-emu-int32divrem force-emu-sp-int32divrem functonControl= vector-coalesing= \
         ldstcombine= ldstcombine-max-storebytes= ldstcombine-max-loadbytes= \
         ldstcombine_max_storebytes= ldstcombine_max-loadbytes=",
        Means(Hint),
    ),
    (
        "gtpin-rera gtpin-grf-info gtpin-scratch-area-size= gtpin-indir-ref profiler collect-cost-info \
         kernel-debug-enable include-sip-csr include-sip-kernel-debug include-sip-kernel-local-debug \
         buffer-bounds-checking minimum-valid-address-checking= enable-ieee-float-exception-trap",
        Refused("xegen does not instrument kernels, or prepare them for a debugger"),
    ),
    (
        "Xfinalizer= igc_opts= disable-compaction no-spill fail-on-spill skip-reloc-add high-accuracy-nolut-math \
         enable-divergent-barrier-handling load-cache-default= store-cache-default= 64bit-addressing \
         private-memory-minimal-size-per-thread= scratch-space-private-memory-minimal-size-per-thread=",
        Refused("it is a setting of Intel's compiler that xegen does not have"),
    ),
    (
        "large-grf-kernel= regular-grf-kernel=",
        Refused("`--grf` holds for all kernels, and `--grf auto` chooses for each"),
    ),
    ("library-compilation library-compile-simd= create-library", Refused("xegen compiles only whole programs")),
    ("emit-visa-only emit-zebin-visa-sections dump-opt-llvm= s=", Refused("`xegen compile --emit` chooses the output")),
    ("x= spir-std= triple= m32 ocl-version= force-cl-std ext=", Refused("the input and the platform decide that")),
    ("vc-codegen cmc", Refused("xegen has no compiler for explicit SIMD")),
];

pub(super) fn usage(message: String) -> Error {
    Error::new(ErrorKind::Usage, message)
}

fn optimization_level(level: &str) -> Option<Meaning> {
    match level.strip_prefix('O').unwrap_or(level) {
        "0" => Some(Same(Switch::NoOptimization)),
        "1" | "2" => Some(Hint),
        _ => None,
    }
}

/// An execution unit runs half as many threads with the large register file.
fn threads_per_unit(count: &str) -> Option<Meaning> {
    Some(Registers(match count {
        "0" | "auto" => WantedRegisters::Auto,
        "4" => WantedRegisters::Most,
        "8" => WantedRegisters::Usual,
        _ => return None,
    }))
}

/// The entry, and whether it takes a value.
fn find(option: &str) -> Option<(Entry, bool)> {
    PREFIXES.iter().filter_map(|prefix| option.strip_prefix(prefix)).find_map(|wanted| {
        let mut names = ENTRIES.iter().flat_map(|&(names, entry)| names.split(' ').map(move |name| (name, entry)));
        let (name, entry) = names.find(|(name, _)| name.trim_end_matches('=') == wanted)?;
        Some((entry, name.ends_with('=')))
    })
}

/// Whether the next word belongs to this one.
pub(crate) fn takes_value(word: &str) -> bool {
    find(word).is_some_and(|(_, takes_value)| takes_value)
}

pub(super) fn meaning(word: &str, rest: &mut impl Iterator<Item = String>) -> Result<Meaning> {
    let (option, joined) = word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value.into())));
    let found = find(option).filter(|&(_, takes_value)| takes_value || joined.is_none());
    let (entry, takes_value) = found.ok_or_else(|| usage(format!("unknown build option `{word}`")))?;
    let value = || joined.or_else(|| rest.next()).ok_or_else(|| usage(format!("`{option}` needs a value")));
    match entry {
        Refused(why) => Err(usage(format!("the build option `{option}` is not supported: {why}"))),
        Means(meaning) => takes_value.then(value).transpose().map(|_| meaning),
        ByValue(read) => {
            let value = { value }()?;
            read(&value).ok_or_else(|| usage(format!("`{value}` is not a value of `{option}`")))
        }
    }
}
