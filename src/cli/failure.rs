//! How a command ends badly: its message and its exit status.

use std::process::ExitCode;
use std::sync::{LazyLock, Mutex, PoisonError};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::error::{Error, ErrorKind};
use crate::source::Sources;

static SOURCES: LazyLock<Mutex<Sources>> = LazyLock::new(Mutex::default);

/// Lets messages quote a source that is no file.
pub(super) fn remember_source(name: &str, bytes: &[u8]) {
    SOURCES.lock().unwrap_or_else(PoisonError::into_inner).add(name, bytes);
}

/// Why a command did not succeed.
pub(super) enum Failure {
    /// The input is at fault: status 1.
    Message(String),
    /// The library refused, perhaps at a place in the source: status 1, or 2 for its options.
    Error(Error),
    /// The arguments are at fault: status 2.
    Usage(String),
    /// The command has already said what is wrong, as after a failed test: status 1.
    Reported,
    /// The reader of standard output went away, which is no fault: status 0.
    ClosedPipe,
}

impl Failure {
    pub(super) fn report(self) -> ExitCode {
        match self {
            Self::Message(message) => {
                print(Group::with_title(Level::ERROR.primary_title(message)));
                ExitCode::FAILURE
            }
            Self::Error(error) => {
                show(Level::ERROR, &error);
                ExitCode::from(if error.kind == ErrorKind::Usage { 2 } else { 1 })
            }
            Self::Usage(message) => {
                print(Group::with_title(Level::ERROR.primary_title(message)));
                ExitCode::from(2)
            }
            Self::Reported => ExitCode::FAILURE,
            Self::ClosedPipe => ExitCode::SUCCESS,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub(super) fn warn(warnings: &[Error]) {
    warnings.iter().for_each(|warning| show(Level::WARNING, warning));
}

/// Prints a message with its source line. Further lines of the message become notes.
fn show(level: Level<'_>, error: &Error) {
    let (title, notes) = error.message.split_once('\n').unwrap_or((&error.message, ""));
    let mut group = Group::with_title(level.primary_title(title));
    let mut sources = SOURCES.lock().unwrap_or_else(PoisonError::into_inner);
    let source = error.place.as_ref().and_then(|place| sources.line(place));
    match (&error.place, source) {
        (Some(place), Some(line)) => {
            let start = line.floor_char_boundary((place.column as usize).saturating_sub(1));
            let word = line[start..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len() - start);
            let snippet = Snippet::source(line).path(&place.file).line_start(place.line as usize);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(start..start + word)));
        }
        (Some(place), None) => group = group.element(Origin::path(&place.file).line(place.line as usize)),
        (None, _) => {}
    }
    print(group.elements(notes.lines().map(|note| Level::NOTE.message(note))));
}

/// Prints a diagnostic to standard error, in colour only on a terminal.
fn print(group: Group<'_>) {
    use std::io::Write;
    // A message that cannot be written has nowhere else to go.
    let _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group]));
}
