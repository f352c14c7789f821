//! Build options, spelled as for `clBuildProgram`.

mod intel;

use intel::Meaning;
pub(crate) use intel::takes_value;

use crate::error::{Error, ErrorKind, Result};
use crate::tables::{Feature, Platform};

/// Options that clang takes as they are.
const FOR_CLANG: &[&str] = &[
    "-w",
    "-cl-single-precision-constant",
    "-cl-no-signed-zeros",
    "-cl-finite-math-only",
    "-cl-unsafe-math-optimizations",
    "-cl-fast-relaxed-math",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-uniform-work-group-size",
];

/// Options that xegen reads.
const OWN: &[&str] = &[
    "-g",
    "-cl-mad-enable",
    "-cl-denorms-are-zero",
    "-cl-intel-greater-than-4GB-buffer-required",
    "-cl-intel-disable-a64WA",
    "-cl-intel-use-bindless-mode",
    "-cl-xegen-buffers-below-4GB",
    "-cl-xegen-stack-check",
    EMULATE_DOUBLES,
];

pub(crate) const EMULATE_DOUBLES: &str = "-cl-fp64-gen-emu";
const NO_OPTIMIZATION: &str = "-cl-opt-disable";
const STACK_SIZE: &str = "-cl-xegen-stack-size=";

const STANDARDS: &[&str] = &["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++", "CLC++1.0", "CLC++2021"];

/// How many registers an option asks for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum WantedRegisters {
    Usual,
    Most,
    Exactly(u32),
    Auto,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct BuildOptions {
    /// Each option as one word, in one spelling.
    words: Vec<String>,
    pub registers: Option<WantedRegisters>,
}

impl BuildOptions {
    pub fn add<S: Into<String>>(&mut self, words: impl IntoIterator<Item = S>) -> Result<()> {
        let mut words = words.into_iter().map(Into::into);
        while let Some(mut word) = words.next() {
            if matches!(word.as_str(), "-I" | "-D" | "-U") {
                word += &words
                    .next()
                    .filter(|value| !value.is_empty())
                    .ok_or_else(|| usage(format!("`{word}` needs a value")))?;
            }
            match word.strip_prefix("-cl-std=") {
                Some(standard) if STANDARDS.contains(&standard.to_uppercase().as_str()) => {
                    word = format!("-cl-std={}", standard.to_uppercase());
                }
                Some(other) => {
                    return Err(usage(format!(
                        "unknown standard `{other}`; the standards are {}",
                        STANDARDS.join(", ")
                    )));
                }
                None if word.starts_with(STACK_SIZE) => {
                    stack_size(&word).ok_or_else(|| usage(format!("`{word}` needs a positive number of bytes")))?;
                }
                None if is_for_clang(&word) || OWN.contains(&word.as_str()) => {}
                None => {
                    match intel::meaning(&word, &mut words)? {
                        Meaning::Same(option) => self.words.push(option.into()),
                        Meaning::Not(option) => self.words.retain(|word| word != option),
                        Meaning::Registers(wanted) => self.registers = Some(wanted),
                        Meaning::Hint => {}
                    }
                    continue;
                }
            }
            self.words.push(word);
        }
        Ok(())
    }

    pub fn has(&self, option: &str) -> bool {
        self.words.iter().any(|word| word == option)
    }

    pub fn for_clang(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str).filter(|word| is_for_clang(word))
    }

    /// The options that shape Intel's SPIR-V, quoted as its front end reads them. It refuses all that it does not know.
    pub fn for_intels_front_end(&self) -> String {
        let is_undefined = |word: &str| {
            let name = word.strip_prefix("-D").and_then(|definition| definition.split('=').next());
            name.is_some_and(|name| self.has(&format!("-U{name}")))
        };
        let is_known = |word: &&str| match *word {
            "-g" | "-cl-mad-enable" | "-cl-denorms-are-zero" | NO_OPTIMIZATION => true,
            _ => is_for_clang(word) && !word.starts_with("-W") && !word.starts_with("-U") && !is_undefined(word),
        };
        let quoted = |word: &str| match word.split_at(2) {
            (flag @ ("-D" | "-I"), value) => format!("{flag} \"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"")),
            _ => word.to_owned(),
        };
        self.words.iter().map(String::as_str).filter(is_known).map(quoted).collect::<Vec<_>>().join(" ")
    }

    /// The options that still matter once the source is parsed.
    pub fn lasting(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str).filter(|word| *word == "-g" || word.starts_with("-cl-"))
    }

    pub fn optimizes(&self) -> bool {
        !self.has(NO_OPTIMIZATION)
    }

    pub fn unsafe_math(&self) -> bool {
        self.has("-cl-unsafe-math-optimizations") || self.has("-cl-fast-relaxed-math")
    }

    pub fn mad_enable(&self) -> bool {
        self.has("-cl-mad-enable") || self.unsafe_math()
    }

    pub fn emulates_doubles(&self, platform: Platform) -> bool {
        self.has(EMULATE_DOUBLES) && !platform.has(Feature::Fp64)
    }

    pub fn stack_bytes(&self) -> Option<u64> {
        self.words.iter().rev().find_map(|word| stack_size(word)).map(u64::from)
    }

    pub fn correctly_rounded(&self) -> bool {
        self.has("-cl-fp32-correctly-rounded-divide-sqrt")
    }
}

fn usage(message: String) -> Error {
    Error::new(ErrorKind::Usage, message)
}

fn stack_size(word: &str) -> Option<u32> {
    word.strip_prefix(STACK_SIZE)?.parse().ok().filter(|&bytes| bytes > 0)
}

fn is_for_clang(word: &str) -> bool {
    // With a comma, `-W` hands any option to another program.
    let is_warning = word.starts_with("-W") && !word.contains(',');
    FOR_CLANG.contains(&word)
        || is_warning
        || ["-I", "-D", "-U", "-cl-std="].iter().any(|prefix| word.starts_with(prefix))
}
