//! `xegen reference`: the pages that are generated from the definitions.

use std::path::PathBuf;

use super::{Failure, output};
use crate::reference::pages;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Write a file for each page here, and print nothing.
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub(super) fn run(arguments: Arguments) -> Result<(), Failure> {
    let Some(folder) = arguments.output else { return output::print(pages().map(|(_, text)| text).join("\n")) };
    let mut files = output::Files::made_from::<&str>([]);
    for (name, text) in pages() {
        files.add(&folder.join(name), text);
    }
    files.commit()
}
