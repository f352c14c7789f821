//! One kernel, as Intel's finalizer takes it.

use super::unreadable;
use crate::tables::Platform;
use crate::visa::{FinalizerOption, Program};

/// Options of IGC's dumps that steer its own dumps and retries. Replaying them would hide errors.
const NOT_REPLAYED: &[&str] = &["dump", "shaderDump", "hashmovs", "abortonspill", "noverifyCISA", "output", "binary"];

pub(crate) struct Job {
    pub(super) name: String,
    /// One `.kernel`, and the `.global_function`s after it.
    pub(super) text: String,
    pub(super) options: Vec<FinalizerOption>,
    pub(super) has_functions: bool,
}

impl Job {
    pub fn new(program: &Program, locations: bool) -> Self {
        let text = unreadable::as_raw_sends(program).print(locations);
        let (name, options) = (format!("\"{}\"", program.kernel.name), program.options.clone());
        Self { name, text, options, has_functions: !program.functions.is_empty() }
    }

    /// Another compiler's text goes on as it is, where the finalizer can read it. So does text that we cannot.
    pub fn of_text(text: String, platform: Platform) -> Self {
        let mut options = FinalizerOption::read(&text);
        options.retain(|option| !NOT_REPLAYED.iter().any(|name| option.to_string()[1..].starts_with(name)));
        if let Some(program) = Program::parse(&text, platform).ok().filter(unreadable::has_any) {
            return Self { options, ..Self::new(&program, true) };
        }
        let name = text.lines().find_map(|line| line.strip_prefix(".kernel ")).unwrap_or_default().trim().to_owned();
        Self { name, options, has_functions: text.contains(".global_function"), text }
    }
}
