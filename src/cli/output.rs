//! Writing results so that a failure leaves no partial file and keeps an older one, and no input is lost.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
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

/// What tells a file from all others, under whichever name or link.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity(u64, u64);

impl Identity {
    fn of(file: io::Result<fs::Metadata>) -> Option<Self> {
        file.ok().filter(fs::Metadata::is_file).map(|found| Self(found.dev(), found.ino()))
    }
}

pub(super) fn is_same_file(a: &Path, b: &Path) -> bool {
    Identity::of(fs::metadata(a)).is_some_and(|first| Identity::of(fs::metadata(b)) == Some(first))
}

enum Destination {
    /// A device, a pipe, or a file that this process was given open: it is written to, never replaced.
    Stream(File),
    File(PathBuf),
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return File::options().write(true).open(path).map(Self::Stream);
        }
        if let Some(identity) = Identity::of(fs::metadata(path)) {
            // A copy of the descriptor shares its place in the file.
            for stream in [io::stdout().as_fd(), io::stderr().as_fd()] {
                let stream = stream.try_clone_to_owned().map(File::from).ok();
                if let Some(stream) = stream.filter(|stream| Identity::of(stream.metadata()) == Some(identity)) {
                    return Ok(Self::Stream(stream));
                }
            }
            if path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd") {
                return File::options().append(true).open(path).map(Self::Stream);
            }
        }
        let path = std::path::absolute(path)?;
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        fs::create_dir_all(folder)?;
        fs::canonicalize(&path).or_else(|_| Ok(fs::canonicalize(folder)?.join(name))).map(Self::File)
    }
}

/// Files that appear together: `commit` writes each aside, and then moves them all into place.
pub(super) struct Files {
    outputs: Vec<(PathBuf, Vec<u8>)>,
    inputs: FxHashMap<Identity, PathBuf>,
}

impl Files {
    /// No output may replace one of `inputs`.
    pub(super) fn made_from<P: AsRef<Path>>(inputs: impl IntoIterator<Item = P>) -> Self {
        let mut files = Self { outputs: Vec::new(), inputs: FxHashMap::default() };
        files.protect(inputs);
        files
    }

    pub(super) fn protect<P: AsRef<Path>>(&mut self, inputs: impl IntoIterator<Item = P>) {
        let identify = |path: P| Some((Identity::of(fs::metadata(&path))?, path.as_ref().to_owned()));
        self.inputs.extend(inputs.into_iter().filter_map(identify));
    }

    pub(super) fn add(&mut self, path: &Path, bytes: impl Into<Vec<u8>>) {
        self.outputs.push((path.to_owned(), bytes.into()));
    }

    pub(super) fn commit(self) -> Result<(), Failure> {
        let (mut taken, mut staged, mut streams) = (FxHashSet::default(), Vec::new(), Vec::new());
        for (path, bytes) in &self.outputs {
            let destination = Destination::of(path).map_err(|error| cannot_write(path, &error))?;
            // Only now do its folders exist, through which a path may lead back to an input.
            if let Some(input) = Identity::of(fs::metadata(path)).and_then(|found| self.inputs.get(&found)) {
                return Err(Failure::Usage(format!(
                    "the output {} would overwrite the input {}",
                    path.display(),
                    input.display()
                )));
            }
            match destination {
                Destination::Stream(stream) => streams.push((stream, path, bytes)),
                Destination::File(place) if !taken.insert(place.clone()) => {
                    return Err(Failure::Usage(format!("two outputs would go to {}", path.display())));
                }
                Destination::File(place) => {
                    staged.push((stage(&place, bytes).map_err(|error| cannot_write(path, &error))?, place));
                }
            }
        }
        for (mut stream, path, bytes) in streams {
            stream.write_all(bytes).map_err(|error| cannot_write(path, &error))?;
        }
        staged
            .into_iter()
            .try_for_each(|(staged, path)| staged.persist(&path).map_err(|failed| cannot_write(&path, &failed.error)))
    }
}

fn stage(path: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.as_file_mut().write_all(bytes)?;
    Ok(file.into_temp_path())
}

/// Writes one file, whole or not at all.
pub(super) fn write_file(path: &Path, bytes: impl Into<Vec<u8>>, inputs: &[String]) -> Result<(), Failure> {
    let mut files = Files::made_from(inputs);
    files.add(path, bytes);
    files.commit()
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::Message(format!("cannot write {}: {error}", path.display()))
}
