//! What an instruction does wrong.

pub(crate) const NEVER_WRITTEN: &str = "a never-written register";

#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Unknown,
    /// Counted from the instruction's first.
    OfInstruction(u32),
    OfThread(u32),
}

pub(crate) struct Trouble {
    pub reason: String,
    pub lane: Lane,
    /// One of the compiler's checks has found it.
    pub is_checked: bool,
}

impl Trouble {
    pub fn in_lane(lane: usize, reason: String) -> Self {
        Self { lane: Lane::OfInstruction(lane as u32), ..reason.into() }
    }

    pub fn is_never_written(&self) -> bool {
        self.reason.starts_with(NEVER_WRITTEN)
    }
}

impl<T: Into<String>> From<T> for Trouble {
    fn from(reason: T) -> Self {
        Self { reason: reason.into(), lane: Lane::Unknown, is_checked: false }
    }
}

#[cold]
pub(crate) fn never_written(purpose: &str, lanes: u32) -> Trouble {
    let lane = lanes.trailing_zeros();
    Trouble::in_lane(lane as usize, format!("{NEVER_WRITTEN} reaches {purpose} in lane {lane}"))
}

/// `lanes` are the thread's.
pub(crate) fn unknown_branch(lanes: u32) -> Trouble {
    Trouble { lane: Lane::OfThread(lanes.trailing_zeros()), ..never_written("a branch", lanes) }
}

#[cold]
pub(crate) fn out_of_bounds(lane: usize, size: u64, offset: u64, limit: u64, name: &str) -> Trouble {
    let offset = offset as i64;
    let reason = format!("lane {lane} uses {size} bytes at offset {offset} of {name}, which has {limit}");
    Trouble::in_lane(lane, format!("out-of-bounds access: {reason}"))
}
