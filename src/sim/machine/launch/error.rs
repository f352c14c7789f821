//! Why a launch fails.

use std::fmt;

/// Something that the kernel did wrong.
#[derive(Debug)]
pub(crate) struct Fault {
    pub reason: String,
    /// A line of vISA or a byte of machine code, as `unit` says.
    pub position: u32,
    pub unit: &'static str,
    pub step: usize,
    pub source: Option<(String, u32)>,
    pub group: [u32; 3],
    pub thread: usize,
    pub global_id: [u32; 3],
    /// Code without the compiler's checks may not show it.
    pub is_checked: bool,
    /// What failed assertions printed.
    pub messages: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((file, line)) = &self.source {
            write!(f, "{file}:{line}: ")?;
        }
        let [x, y, z] = self.group;
        write!(f, "{} ({} {}, work-group {x},{y},{z}, thread {}", self.reason, self.unit, self.position, self.thread)?;
        let [x, y, z] = self.global_id;
        write!(f, ", global id {x},{y},{z})")?;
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
