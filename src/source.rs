//! Users' text files, and the lines in them that debug information names.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use crate::error::Place;

/// The size of the largest input file.
pub(crate) const LARGEST_INPUT: u64 = 256 << 20;

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(LARGEST_INPUT + 1).read_to_end(&mut bytes));
    match read.map_err(|error| format!("cannot read {}: {error}", path.display()))? as u64 {
        ..=LARGEST_INPUT => Ok(bytes),
        _ => Err(format!("{} has more than {} MiB", path.display(), LARGEST_INPUT >> 20)),
    }
}

/// A text file, without a byte-order mark and with each line ending in a line feed.
pub(crate) fn read_text(path: &Path) -> Result<String, String> {
    let bytes = read_bytes(path)?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Reads each file once. One that cannot be read has no lines.
#[derive(Default)]
pub(crate) struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    pub fn add(&mut self, file: &str, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        self.0.insert(file.to_owned(), text.lines().map(str::to_owned).collect());
    }

    pub fn line(&mut self, Place { file, line, .. }: &Place) -> Option<&str> {
        if !self.0.contains_key(file) {
            // Debug information can name anything, such as a device.
            let is_source = std::fs::metadata(file).is_ok_and(|found| found.is_file() && found.len() <= LARGEST_INPUT);
            self.add(file, &is_source.then(|| std::fs::read(file).ok()).flatten().unwrap_or_default());
        }
        self.0[file].get((*line as usize).checked_sub(1)?).map(String::as_str)
    }

    /// The variable that the statement at a place assigns to. Line tables have no names, so it is read from the text.
    pub fn variable(&mut self, place: &Place) -> Option<String> {
        assigned_variable(self.line(place)?, (place.column as usize).checked_sub(1)?).map(str::to_owned)
    }
}

/// The name that starts the left side of the last assignment to start, in its statement, at or before `column`.
fn assigned_variable(line: &str, column: usize) -> Option<&str> {
    let bytes = line.as_bytes();
    let start = bytes.get(..column)?.iter().rposition(|&byte| byte == b';').map_or(0, |end| end + 1);
    let assigns = |&at: &usize| match &bytes[..=at] {
        [.., b'<', b'<', b'='] | [.., b'>', b'>', b'='] => true,
        [.., b'=' | b'!' | b'<' | b'>', b'='] => false,
        [.., b'='] => bytes.get(at + 1) != Some(&b'='),
        _ => false,
    };
    // A compound assignment's place is that of its first character.
    let equals = (start..bytes.len().min(column + 3)).rfind(assigns)?;
    let mut left = line[start..equals].trim_end_matches(|c| " \t+-*/%&|^<>".contains(c));
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    loop {
        let mut depth = 0;
        left = left.trim_end_matches(|c| {
            let was_inside = depth > 0;
            depth += i32::from(c == ']') - i32::from(c == '[');
            was_inside || depth > 0
        });
        let rest = left.trim_end_matches(is_letter);
        match rest.strip_suffix('.').or(rest.strip_suffix("->")) {
            Some(outer) => left = outer,
            None => return Some(&left[rest.len()..]).filter(|name| !name.is_empty()),
        }
    }
}

#[test]
fn the_assigned_variable_is_found() {
    for (marked, name) in [
        ("float gain = p[n] ^* p[i];", Some("gain")),
        ("for (int k = 0; k <= 9; k++) x[k][j[0]].lo = ^p[k];", Some("x")),
        ("int a = 1, b = ^f(a == 2), c = 3;", Some("b")),
        ("s->größe.y ^<<= 2;", Some("s")),
        ("sum ^+= x;", Some("sum")),
        ("a = 1; if (a >= ^b) c = 2;", None),
        ("^", None),
    ] {
        assert_eq!(assigned_variable(&marked.replace('^', ""), marked.find('^').unwrap()), name, "{marked}");
    }
}
