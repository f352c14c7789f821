//! Finds Intel's offline compiler, which holds the finalizer.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::tables::Platform;

/// `$XEGEN_OCLOC`; or the copy that `xegen doctor --fetch` unpacks; or the one on the search path.
pub(crate) fn ocloc_path() -> PathBuf {
    let fetched = || Some(dirs::cache_dir()?.join("current-igc/bin/ocloc")).filter(|path| path.exists());
    let path = std::env::var_os("XEGEN_OCLOC").map(PathBuf::from).or_else(fetched).unwrap_or_else(|| "ocloc".into());
    // It is run from other folders.
    if path.components().count() > 1 { std::path::absolute(&path).unwrap_or(path) } else { path }
}

/// A command that runs it, unaffected by the user's `IGC_` settings.
pub fn ocloc() -> Command {
    let mut command = Command::new(ocloc_path());
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"IGC_")) {
        command.env_remove(name);
    }
    command.stdin(Stdio::null());
    command
}

/// A command that compiles `source` to `program.bin` and `program.spv` in `folder`.
pub fn ocloc_compile(source: &Path, options: &str, platform: Platform, folder: &Path) -> Command {
    let mut command = ocloc();
    command.args(["compile", "-device", &platform.ocloc_name(), "-options", options, "-output", "program"]);
    command.arg("-output_no_suffix").arg("-file").arg(source).arg("-out_dir").arg(folder);
    command
}
