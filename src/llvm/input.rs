//! A program to compile, and the parsing of LLVM IR.

use std::path::PathBuf;

use super::api::Module;
use super::limits;
use crate::error::{Error, ErrorKind, Place, Result};
use crate::source::LARGEST_INPUT;

/// Plain, and in a wrapper.
const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

/// A program to compile. The extension of its name tells its language: `.cl`, `.spv`, `.ll` or `.bc`.
#[derive(Clone, Debug)]
pub struct Input {
    pub(super) path: PathBuf,
    pub(super) contents: Option<Vec<u8>>,
    /// The extension that counts, in place of the name's.
    language: Option<&'static str>,
    /// It is bitcode that this process has written.
    pub(super) is_own: bool,
}

impl Input {
    /// A file, which is read when it is compiled.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), contents: None, language: None, is_own: false }
    }

    /// A program in memory. Messages call it `name`, and its `#include "..."` lines look beside that.
    pub fn memory(name: impl Into<PathBuf>, contents: impl Into<Vec<u8>>) -> Self {
        Self { path: name.into(), contents: Some(contents.into()), language: None, is_own: false }
    }

    pub(crate) fn own_bitcode(name: impl Into<PathBuf>, bitcode: Vec<u8>) -> Self {
        Self { language: Some("bc"), is_own: true, ..Self::memory(name, bitcode) }
    }

    /// Without a language, a name with an unknown extension stands for OpenCL C.
    pub(crate) fn or_language(self, language: Option<&'static str>) -> Self {
        let is_known = self.is_ir() || self.extension() == "spv";
        Self { language: language.or((!is_known).then_some("cl")), ..self }
    }

    /// With the contents of anything but a plain file in memory.
    pub(crate) fn held(self) -> Result<Self> {
        let is_stream = self.contents.is_none() && self.path.exists() && !self.path.is_file() && !self.path.is_dir();
        Ok(if is_stream { Self { contents: Some(self.read()?), ..self } } else { self })
    }

    pub(crate) fn is_opencl(&self) -> bool {
        matches!(self.extension().as_str(), "cl" | "clcpp")
    }

    pub(crate) fn name(&self) -> String {
        self.path.display().to_string()
    }

    pub(super) fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn is_ir(&self) -> bool {
        matches!(self.extension().as_str(), "ll" | "bc")
    }

    pub(super) fn extension(&self) -> String {
        let own = || self.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        self.language.map_or_else(own, str::to_owned)
    }

    pub(super) fn read(&self) -> Result<Vec<u8>> {
        use std::io::Read;
        let from_file = || {
            let mut bytes = Vec::new();
            std::fs::File::open(&self.path)?.take(LARGEST_INPUT + 1).read_to_end(&mut bytes).map(|_| bytes)
        };
        let bytes = self.contents.clone().map_or_else(from_file, Ok);
        match bytes.map_err(|error| Error::new(ErrorKind::Io, format!("cannot read {}: {error}", self.name())))? {
            bytes if bytes.len() as u64 > LARGEST_INPUT => {
                Err(self.fault(&format!("larger than {} MiB", LARGEST_INPUT >> 20)))
            }
            bytes => Ok(bytes),
        }
    }

    pub(super) fn fault(&self, what: &str) -> Error {
        Error::new(ErrorKind::Input, format!("{}: {}", self.name(), what.trim()))
    }
}

pub(super) fn is_bitcode(bytes: &[u8]) -> bool {
    BITCODE_MAGIC.iter().any(|magic| bytes.starts_with(magic))
}

pub(super) fn parse(input: &Input, bytes: &[u8]) -> Result<Module> {
    let name = input.name();
    if !is_bitcode(bytes) {
        limits::check_text(bytes).map_err(|(line, why)| {
            Error::new(ErrorKind::Input, why).at(Some(Place { file: name.clone(), line, column: 0 }))
        })?;
    }
    let module = Module::parse(bytes, &name).map_err(|message| {
        match diagnostic(message.lines().next().unwrap_or_default()) {
            Some((_, error)) if error.place.is_some() => error,
            _ => input.fault(message.rsplit("error: ").next().unwrap_or_default()),
        }
    })?;
    module.set_name(&input.file_name());
    Ok(module)
}

/// Reads a line of the form `FILE:LINE:COLUMN: SEVERITY: MESSAGE`.
pub(super) fn diagnostic(line: &str) -> Option<(&'static str, Error)> {
    let split = |severity| line.split_once(&format!("{severity}: ")).map(|(place, message)| (severity, place, message));
    let (severity, place, message) =
        ["error", "warning", "note"].into_iter().filter_map(split).min_by_key(|found| found.1.len())?;
    let mut fields = place.trim_end_matches("fatal ").trim_end_matches(": ").rsplitn(3, ':');
    let mut place = || {
        Some(Place {
            column: fields.next()?.parse().ok()?,
            line: fields.next()?.parse().ok()?,
            file: fields.next()?.into(),
        })
    };
    Some((severity, Error::new(ErrorKind::Input, message).at(place())))
}
