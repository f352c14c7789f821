//! The table of lines.

use gimli::write::{FileId, LineProgram, LineString};
use gimli::{Encoding, LineEncoding};
use itertools::Itertools;

use super::target::Target;
use crate::debug::{Description, Row};

/// A zero byte would end the string early.
pub(super) fn text(string: &str) -> Vec<u8> {
    string.replace('\0', "\u{fffd}").into_bytes()
}

pub(super) fn file(program: &mut LineProgram, name: &str) -> FileId {
    let name = LineString::String(text(if name.is_empty() { "<unknown>" } else { name }));
    program.add_file(name, program.default_directory(), None)
}

/// The code before the first line counts as part of that.
pub(super) fn table(
    encoding: Encoding,
    source: &Description,
    files: &[String],
    code: Target,
    rows: &[Row],
) -> LineProgram {
    let [directory, name] = [&source.directory, &source.file].map(|it| LineString::String(text(it)));
    let mut program = LineProgram::new(encoding, LineEncoding::default(), directory, None, name, None);
    file(&mut program, &source.file);
    program.begin_sequence(Some(code.at(0)));
    let located = rows.iter().filter(|it| it.line > 0).dedup_by(|a, b| (a.file, a.line) == (b.file, b.line));
    for (index, row) in located.enumerate() {
        let file = file(&mut program, files.get(row.file as usize).map_or("", String::as_str));
        let out = program.row();
        (out.address_offset, out.file, out.line) =
            (if index == 0 { 0 } else { row.code.start.into() }, file, row.line.into());
        program.generate_row();
    }
    program.end_sequence(rows.last().map_or(0, |it| it.code.end.into()));
    program
}
