//! Why a launch fails.

use std::fmt;

/// Something that the kernel did wrong.
#[derive(Debug)]
pub(crate) struct Fault {
    pub reason: String,
    pub visa_line: u32,
    pub source: Option<(String, u32)>,
    pub group: [u32; 3],
    pub thread: usize,
    /// What failed assertions printed.
    pub messages: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((file, line)) = &self.source {
            write!(f, "{file}:{line}: ")?;
        }
        let [x, y, z] = self.group;
        write!(f, "{} (vISA line {}, work-group {x},{y},{z}, thread {})", self.reason, self.visa_line, self.thread)?;
        self.messages.lines().try_for_each(|line| write!(f, "\n{line}"))
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The driver would refuse the launch.
    #[error("{0}")]
    Launch(String),
    #[error("{0}")]
    Fault(Box<Fault>),
}
