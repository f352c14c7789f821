//! What is wrong with some vISA.

use std::fmt;

/// Something wrong with vISA. `line` is 0 where no line of text is to blame.
#[derive(Debug, PartialEq)]
pub(crate) struct Violation {
    pub line: u32,
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => formatter.write_str(&self.message),
            line => write!(formatter, "line {line}: {}", self.message),
        }
    }
}
