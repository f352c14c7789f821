//! A program that has been compiled or linked, and the bytes that an application can keep of it.

use opencl_sys::*;
use serde::{Deserialize, Serialize};
use xegen::simulator::Fault;
use xegen::{Input, Object, Options};

/// A line of JSON follows it, and then the code.
const MAGIC: &[u8] = concat!("xegen program ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();
const ELF_MAGIC: &[u8] = b"\x7fELF";
/// A generated program may be one line.
const LONGEST_QUOTATION: usize = 200;

#[derive(Clone)]
pub(crate) enum Form {
    /// It becomes machine code each time that it is loaded, so an application's cache never has stale code.
    Object(Object),
    /// OpenCL C or SPIR-V, which Intel's compiler is still to build.
    ForIgc(Vec<u8>),
    Zebin(Vec<u8>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

#[derive(Clone)]
pub(crate) struct Binary {
    pub kind: cl_program_binary_type,
    pub form: Form,
    /// The options that it was compiled with.
    pub options: String,
    /// Whether a work-group may be smaller than the others.
    pub allows_remainders: bool,
    /// For the messages that quote a line.
    pub sources: Vec<Source>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    platform: String,
    kind: cl_program_binary_type,
    is_for_igc: bool,
    options: String,
    allows_remainders: bool,
    sources: Vec<Source>,
}

impl Binary {
    pub fn of_zebin(bytes: Vec<u8>) -> Self {
        let (options, sources) = Default::default();
        Self {
            kind: CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            form: Form::Zebin(bytes),
            options,
            allows_remainders: true,
            sources,
        }
    }

    pub fn is_own(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// What [`Self::to_bytes`] gave for the same platform, or any ELF file.
    pub fn from_bytes(bytes: &[u8], settings: &Options) -> Option<Self> {
        if bytes.starts_with(ELF_MAGIC) {
            return Some(Self::of_zebin(bytes.into()));
        }
        let mut parts = bytes.strip_prefix(MAGIC)?.splitn(2, |&byte| byte == b'\n');
        let Header { platform, kind, is_for_igc, options, allows_remainders, sources } =
            serde_json::from_slice(parts.next()?).ok()?;
        let code = parts.next().filter(|_| platform == settings.platform.name())?;
        let object = || Object::new(&Input::memory("binary.bc", code), settings).ok().map(Form::Object);
        let form = if is_for_igc { Form::ForIgc(code.into()) } else { object()? };
        Some(Self { kind, form, options, allows_remainders, sources })
    }

    pub fn to_bytes(&self, platform: xegen::Platform) -> Vec<u8> {
        let (code, is_for_igc) = match &self.form {
            Form::Zebin(bytes) => return bytes.clone(),
            Form::Object(object) => (object.bitcode(), false),
            Form::ForIgc(code) => (&code[..], true),
        };
        let (platform, options, sources) = (platform.name().into(), self.options.clone(), self.sources.clone());
        let header = Header {
            platform,
            kind: self.kind,
            is_for_igc,
            options,
            allows_remainders: self.allows_remainders,
            sources,
        };
        [MAGIC, &serde_json::to_vec(&header).expect("it has only texts and numbers"), b"\n", code].concat()
    }

    /// Its message, with its line of the source.
    pub fn explain(&self, fault: &Fault) -> String {
        let quotation = fault.place.as_ref().and_then(|place| {
            let source = self.sources.iter().find(|it| it.name == place.file.trim_start_matches("./"));
            let text = source.map(|it| it.text.clone()).or_else(|| std::fs::read_to_string(&place.file).ok())?;
            let line = text.lines().nth((place.line as usize).checked_sub(1)?)?.trim();
            Some(format!("\n    {line:.LONGEST_QUOTATION$}"))
        });
        let (first, rest) = fault.message.split_at(fault.message.find('\n').unwrap_or(fault.message.len()));
        format!("{first}{}{rest}", quotation.unwrap_or_default())
    }
}
