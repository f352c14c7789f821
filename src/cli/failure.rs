//! How a command ends badly: its message and its exit status.

use std::process::ExitCode;

use annotate_snippets::{Group, Level, Renderer};

/// Why a command did not succeed.
pub(super) enum Failure {
    /// The input is at fault: status 1.
    Message(String),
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
            Self::Usage(message) => {
                print(Group::with_title(Level::ERROR.primary_title(message)));
                ExitCode::from(2)
            }
            Self::Reported => ExitCode::FAILURE,
            Self::ClosedPipe => ExitCode::SUCCESS,
        }
    }
}

/// Prints a diagnostic to standard error, in colour only on a terminal.
fn print(group: Group<'_>) {
    use std::io::Write;
    // A message that cannot be written has nowhere else to go.
    let _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group]));
}
