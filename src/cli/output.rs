//! Writing results so that a failure leaves no partial file and keeps an older one.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::Failure;

/// Writes to standard output. Unlike `print!`, it does not panic on a closed pipe or a full disk.
pub(super) fn print(bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    out.write_all(bytes.as_ref()).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::Message(format!("cannot write to standard output: {error}")),
    })
}

/// Files that appear together: `commit` writes each aside, and then moves them all into place.
#[derive(Default)]
pub(super) struct Files(Vec<(PathBuf, Vec<u8>)>);

impl Files {
    pub(super) fn add(&mut self, path: &Path, bytes: impl Into<Vec<u8>>) {
        self.0.push((path.to_owned(), bytes.into()));
    }

    pub(super) fn commit(self) -> Result<(), Failure> {
        let stage = |(path, bytes): &(PathBuf, Vec<u8>)| stage(path, bytes).map_err(|error| cannot_write(path, &error));
        let staged: Vec<_> = self.0.iter().map(stage).collect::<Result<_, _>>()?;
        staged
            .into_iter()
            .flatten()
            .try_for_each(|(staged, path)| staged.persist(&path).map_err(|failed| cannot_write(&path, &failed.error)))
    }
}

fn stage(path: &Path, bytes: &[u8]) -> io::Result<Option<(TempPath, PathBuf)>> {
    // A device or a pipe must be written to, never replaced.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, bytes).map(|()| None);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.as_file_mut().write_all(bytes)?;
    Ok(Some((file.into_temp_path(), path)))
}

/// Writes one file, whole or not at all.
pub(super) fn write_file(path: &Path, bytes: impl Into<Vec<u8>>) -> Result<(), Failure> {
    let mut files = Files::default();
    files.add(path, bytes);
    files.commit()
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::Message(format!("cannot write {}: {error}", path.display()))
}
