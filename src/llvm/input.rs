//! Reads OpenCL C, SPIR-V and LLVM IR into a verified module.

use std::path::{Path, PathBuf};

use super::api::Module;
use super::spirv::{Failure, Specialization};
use super::{clang, limits, spirv};
use crate::error::{Error, ErrorKind, Place, Result};
use crate::options::BuildOptions;
use crate::source::LARGEST_INPUT;
use crate::tables::Platform;

/// Plain, and in a wrapper.
const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A program to compile. The extension of its name tells its language: `.cl`, `.spv`, `.ll` or `.bc`.
#[derive(Clone, Debug)]
pub struct Input {
    pub(super) path: PathBuf,
    pub(super) contents: Option<Vec<u8>>,
    /// The extension that counts, in place of the name's.
    language: Option<&'static str>,
}

impl Input {
    /// A file, which is read when it is compiled.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), contents: None, language: None }
    }

    /// A program in memory. Messages call it `name`, and its `#include "..."` lines look beside that.
    pub fn memory(name: impl Into<PathBuf>, contents: impl Into<Vec<u8>>) -> Self {
        Self { path: name.into(), contents: Some(contents.into()), language: None }
    }

    /// Without a language, a name with an unknown extension stands for OpenCL C.
    pub(crate) fn or_language(self, language: Option<&'static str>) -> Self {
        let is_known = self.is_ir() || self.extension() == "spv";
        Self { language: language.or((!is_known).then_some("cl")), ..self }
    }

    pub(crate) fn is_opencl(&self) -> bool {
        matches!(self.extension().as_str(), "cl" | "clcpp")
    }

    pub(crate) fn name(&self) -> String {
        self.path.display().to_string()
    }

    pub(crate) fn is_ir(&self) -> bool {
        matches!(self.extension().as_str(), "ll" | "bc")
    }

    fn extension(&self) -> String {
        let own = || self.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        self.language.map_or_else(own, str::to_owned)
    }

    fn read(&self) -> Result<Vec<u8>> {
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

pub(super) struct Loaded {
    pub module: Module,
    pub warnings: Vec<Error>,
    pub dependencies: Vec<String>,
}

pub(super) fn load(
    input: &Input,
    platform: Platform,
    options: &BuildOptions,
    specialization: &Specialization,
) -> Result<Loaded> {
    let misuse = |why: &str| Error { kind: ErrorKind::Usage, ..input.fault(why) };
    if !specialization.values.is_empty() && input.extension() != "spv" {
        return Err(misuse("only SPIR-V has specialization constants"));
    }
    let bytes = input.read()?;
    let module = match input.extension().as_str() {
        _ if input.is_opencl() => {
            let loaded = clang::compile(input, &bytes, platform, options)?;
            return limits::check_types(&loaded.module).map(|()| loaded).map_err(|why| input.fault(&why));
        }
        "bc" if bytes.is_empty() => return Err(input.fault("the bitcode is empty")),
        "ll" | "bc" if is_bitcode(&bytes) => {
            limits::check_bitcode(&bytes).map_err(|why| input.fault(&why))?;
            parse(input, &bytes)?
        }
        "ll" | "bc" => parse(input, bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes))?,
        "spv" => {
            let unreadable = |why: &str| input.fault(&format!("cannot read this SPIR-V: {why}"));
            let text =
                spirv::translate(&bytes, options.correctly_rounded(), specialization).map_err(
                    |failure| match failure {
                        Failure::Unreadable(why) => unreadable(&why),
                        Failure::Misspecialized(why) => misuse(&why),
                    },
                )?;
            parse(input, text.as_bytes()).map_err(|error| unreadable(&error.message))?
        }
        _ => return Err(input.fault("unknown kind of input; the name must end in .cl, .spv, .ll or .bc")),
    };
    let triple = module.triple();
    let architecture = triple.split('-').next().unwrap_or_default();
    if !matches!(architecture, "" | "spir64" | "spirv64" | "dxil") && !architecture.starts_with("igil") {
        return Err(input.fault(&format!("this IR is for {triple}, and xegen takes spir64")));
    } else if !module.layout().is_little_endian() {
        return Err(input.fault("this IR is big-endian"));
    }
    limits::check_types(&module).map_err(|why| input.fault(&why))?;
    module.verify().map_err(|message| input.fault(&format!("invalid IR: {message}")))?;
    // LLVM numbers those that would share the name.
    let nameless = module.definitions().into_iter().filter(|function| function.name().is_empty());
    nameless.for_each(|function| function.set_name("unnamed"));
    Ok(Loaded { module, warnings: Vec::new(), dependencies: vec![input.name()] })
}

fn is_bitcode(bytes: &[u8]) -> bool {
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
    module.set_name(&input.path.file_name().map_or(Path::new(""), Path::new).to_string_lossy());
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
