//! Why a compilation failed, and where.

use std::fmt;

/// A position in a source file. Lines and columns count from 1; column 0 means unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column > 0 { write!(f, ":{}", self.column) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The options contradict each other or the input.
    Usage,
    /// The input is malformed.
    Input,
    /// The input is valid, but xegen cannot compile it for this platform.
    Unsupported,
    /// An outside program is missing or failed.
    Tool,
    /// A file could not be read or written.
    Io,
    /// A fault in xegen.
    Internal,
}

/// A failure, with its place in the source where that is known.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{message}", place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default())]
#[non_exhaustive]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub place: Option<Place>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), place: None }
    }

    pub(crate) fn at(self, place: Option<Place>) -> Self {
        Self { place, ..self }
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
