//! Definition files, and positions in them.

use std::path::Path;

/// The definition files of one build.
#[derive(Clone, Default)]
pub struct Sources {
    pub(crate) files: Vec<File>,
}

#[derive(Clone)]
pub(crate) struct File {
    pub path: String,
    pub text: String,
}

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

/// A word, and where it was written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Name {
    pub text: String,
    pub span: Span,
}

impl Sources {
    /// Adds a file held in memory. `path` is only shown in messages.
    pub fn add(&mut self, path: &str, text: &str) {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        self.files.push(File { path: path.to_owned(), text });
    }

    /// Adds every `.def` file under `folder`, in the order of their names.
    ///
    /// # Errors
    /// A file that cannot be read as UTF-8 text.
    pub fn add_folder(&mut self, folder: &Path) -> Result<(), String> {
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let path = entry.map_err(|error| error.to_string())?.into_path();
            if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("def")) {
                let text = std::fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
                self.add(&path.to_string_lossy(), &text);
            }
        }
        Ok(())
    }

    /// The path and the line, counted from 1, where `span` starts.
    pub(crate) fn locate(&self, span: Span) -> (&str, usize) {
        let file = &self.files[span.file];
        (&file.path, file.text[..span.start].matches('\n').count() + 1)
    }
}
