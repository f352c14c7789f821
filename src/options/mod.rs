//! What a compilation is asked for. Every stage reads this one type.

mod intel;
mod spec_constant;
mod switch;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

pub(crate) use intel::takes_value;
use intel::{Meaning, WantedRegisters, usage};
pub use spec_constant::SpecConstant;
pub(crate) use switch::Switch;

use crate::error::Result;
use crate::tables::{Feature, Platform};

const STACK_SIZE: &str = "-cl-xegen-stack-size=";
const STANDARD: &str = "-cl-std=";
const STANDARDS: &[&str] = &["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++", "CLC++1.0", "CLC++2021"];

/// How many general registers a thread gets. With more than the usual number, fewer threads run at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Registers {
    /// The platform's usual number.
    #[default]
    Usual,
    /// The usual number or one of the platform's larger ones.
    Exactly(u32),
    /// The largest number for a kernel that would otherwise spill.
    Auto,
}

/// What turns vISA into machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Finalizer {
    /// Intel's, through `ocloc`.
    Intel,
    /// xegen's own, which needs no other program.
    Xegen,
}

/// How to compile.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub platform: Platform,
    /// The SIMD width of every kernel. By default each gets the widest that fits.
    pub simd: Option<u32>,
    pub registers: Registers,
    /// By default the one that the platform's definition names.
    pub finalizer: Finalizer,
    /// For tests: xegen's finalizer leaves all registers but so many unused.
    pub(crate) register_limit: Option<u32>,
    /// Compile only this kernel.
    pub kernel: Option<String>,
    /// How many kernels to compile at once. By default, one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// IGC's driver setting of this name: splitting a multiply-add sets `MadEnable`.
    pub needs_breakdown_mul_add: bool,
    /// For the simulator: the code checks for the mistakes that optimization would erase.
    pub(crate) adds_checks: bool,
    /// Each build option as one word, in one spelling.
    words: Vec<String>,
    /// A bit for each [`Switch`] that the words or the program turn on.
    switches: u32,
    /// The stack of each work-item, instead of the usual.
    pub(crate) stack_bytes: Option<u64>,
    /// By `SpecId`.
    pub(crate) spec_constants: BTreeMap<u32, SpecConstant>,
    /// `ocloc` wants every id from 0 on, whether or not the module has it.
    pub(crate) allows_unknown_spec_ids: bool,
}

impl Options {
    /// The defaults for a platform.
    pub fn new(platform: Platform) -> Self {
        Self {
            platform,
            simd: None,
            registers: Registers::Usual,
            finalizer: if platform.has(Feature::OwnFinalizerByDefault) { Finalizer::Xegen } else { Finalizer::Intel },
            register_limit: None,
            kernel: None,
            jobs: None,
            needs_breakdown_mul_add: false,
            adds_checks: false,
            words: Vec::new(),
            switches: 0,
            stack_bytes: None,
            spec_constants: BTreeMap::new(),
            allows_unknown_spec_ids: false,
        }
    }

    /// Adds options as `clBuildProgram` spells them, such as `-DX=1` and `-cl-std=CL3.0`. Those that ask for a
    /// number of registers set [`Self::registers`].
    ///
    /// # Errors
    /// An option that xegen does not know or does not support.
    pub fn add_build_options<S: Into<String>>(&mut self, words: impl IntoIterator<Item = S>) -> Result<()> {
        let mut words = words.into_iter().map(Into::into);
        while let Some(mut word) = words.next() {
            if matches!(word.as_str(), "-I" | "-D" | "-U") {
                let value = words.next().filter(|value| !value.is_empty());
                word += &value.ok_or_else(|| usage(format!("`{word}` needs a value")))?;
            }
            if let Ok(switch) = word.parse() {
                self.add_switch(switch);
            } else if let Some(name) = word.strip_prefix(STANDARD) {
                let unknown =
                    || usage(format!("unknown standard `{name}`; the standards are {}", STANDARDS.join(", ")));
                let standard = STANDARDS.iter().find(|known| known.eq_ignore_ascii_case(name)).ok_or_else(unknown)?;
                self.words.push(format!("{STANDARD}{standard}"));
            } else if let Some(bytes) = word.strip_prefix(STACK_SIZE) {
                let bytes = bytes.parse::<u32>().ok().filter(|&bytes| bytes > 0);
                let bytes = bytes.ok_or_else(|| usage(format!("`{word}` needs a positive number of bytes")))?;
                self.stack_bytes = Some(bytes.into());
                self.words.push(word);
            } else if is_for_clang(&word) {
                self.words.push(word);
            } else {
                self.add_intels(intel::meaning(&word, &mut words)?);
            }
        }
        Ok(())
    }

    fn add_intels(&mut self, meaning: Meaning) {
        match meaning {
            Meaning::Same(switch) => self.add_switch(switch),
            Meaning::Not(switch) => {
                self.switches &= !(1 << switch as u32);
                self.words.retain(|word| word.parse() != Ok(switch));
            }
            Meaning::Registers(WantedRegisters::Usual) => self.registers = Registers::Usual,
            Meaning::Registers(WantedRegisters::Most) => {
                self.registers = Registers::Exactly(self.platform.most_registers())
            }
            Meaning::Registers(WantedRegisters::Exactly(count)) => self.registers = Registers::Exactly(count),
            Meaning::Registers(WantedRegisters::Auto) => self.registers = Registers::Auto,
            Meaning::Hint => {}
        }
    }

    /// As if the user had spelled it.
    pub(crate) fn add_switch(&mut self, switch: Switch) {
        self.words.push(switch.to_string());
        self.turn_on_if(switch, true);
        self.turn_on_if(Switch::DebugLines, self.describes_source());
    }

    /// For what the program decides.
    pub(crate) fn turn_on_if(&mut self, switch: Switch, condition: bool) {
        self.switches |= u32::from(condition) << switch as u32;
    }

    /// Gives a value to the specialization constant of a SPIR-V module that has this `SpecId`. Compiling fails if the
    /// module has no such constant, or if the value does not fit its type.
    pub fn set_spec_constant(&mut self, id: u32, value: SpecConstant) {
        self.spec_constants.insert(id, value);
    }

    pub(crate) fn check(&self) -> Result<()> {
        let (platform, widths) = (self.platform, self.platform.simd_widths());
        let counts = platform.demandable_registers();
        match (self.registers, self.simd) {
            (Registers::Exactly(count), _) if !counts.contains(&count) => {
                Err(usage(format!("a thread on {platform} has {counts:?} registers, not {count}")))
            }
            (_, Some(simd)) if !widths.contains(&simd) => {
                Err(usage(format!("{platform} has no SIMD{simd}; its widths are {widths:?}")))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub(crate) fn has(&self, switch: Switch) -> bool {
        self.switches >> switch as u32 & 1 == 1
    }

    pub(crate) fn optimizes(&self) -> bool {
        !self.has(Switch::NoOptimization)
    }

    /// Whether a binary gets debug information.
    pub(crate) fn describes_source(&self) -> bool {
        self.has(Switch::DebugInfo) || self.has(Switch::LineTables)
    }

    /// Whether variables stay in memory, where a debugger finds and changes them at any time.
    pub(crate) fn keeps_variables(&self) -> bool {
        self.has(Switch::DebugInfo) && !self.optimizes() && !self.adds_checks
    }

    pub(crate) fn warns(&self) -> bool {
        !self.has(Switch::NoWarnings)
    }

    pub(crate) fn unsafe_math(&self) -> bool {
        self.has(Switch::UnsafeMath) || self.has(Switch::RelaxedMath)
    }

    pub(crate) fn mad_enable(&self) -> bool {
        self.has(Switch::MadEnable) || self.unsafe_math()
    }

    pub(crate) fn emulates_doubles(&self) -> bool {
        self.has(Switch::EmulateDoubles) && !self.platform.has(Feature::Fp64)
    }

    /// Whether no buffer is too large for 32-bit offsets.
    pub(crate) fn has_small_buffers(&self) -> bool {
        self.has(Switch::SmallBuffers) && !self.has(Switch::LargeBuffers)
    }

    /// Whether the kernels' own images, samplers and surfaces are named by bindless offsets.
    pub(crate) fn is_bindless(&self) -> bool {
        self.has(Switch::Bindless) && self.platform.has(Feature::BindlessImages)
            || self.platform.has(Feature::AddressedStates)
    }

    /// Whether the language is OpenCL C 2.0 or later, or C++.
    pub(crate) fn has_opencl_2(&self) -> bool {
        self.words.iter().rev().find_map(|word| word.strip_prefix(STANDARD)).is_some_and(|it| !it.starts_with("CL1."))
    }

    pub(crate) fn for_clang(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str).filter(|word| is_for_clang(word))
    }

    /// The options that shape Intel's SPIR-V, quoted as its front end reads them. It refuses all that it does not know.
    pub(crate) fn for_intels_front_end(&self) -> String {
        let is_undefined = |word: &str| {
            let name = word.strip_prefix("-D").and_then(|definition| definition.split('=').next());
            name.is_some_and(|name| self.words.contains(&format!("-U{name}")))
        };
        let is_known = |word: &&str| match word.parse() {
            Ok(switch) => Switch::is_for_intels_front_end(switch),
            _ => is_for_clang(word) && !word.starts_with("-W") && !word.starts_with("-U") && !is_undefined(word),
        };
        let quoted = |word: &str| match word.split_at(2) {
            (flag @ ("-D" | "-I"), value) => format!("{flag} \"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"")),
            _ => word.to_owned(),
        };
        self.words.iter().map(String::as_str).filter(is_known).map(quoted).collect::<Vec<_>>().join(" ")
    }

    /// The options that still matter once the source is parsed.
    pub(crate) fn lasting(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str).filter(|word| word.starts_with("-g") || word.starts_with("-cl-"))
    }
}

fn is_for_clang(word: &str) -> bool {
    // With a comma, `-W` hands any option to another program.
    let is_warning = word.starts_with("-W") && !word.contains(',');
    word.parse().is_ok_and(Switch::is_for_clang)
        || is_warning
        || ["-I", "-D", "-U", STANDARD].iter().any(|prefix| word.starts_with(prefix))
}
