//! Binaries for several devices in one `ar` file, of which Intel's driver takes the one for its own.

const HEADER_BYTES: usize = 60;
/// The driver reads an ELF file where it lies.
const ALIGNMENT: usize = 8;

/// Each binary comes with its member's name.
pub(crate) fn archive(binaries: &[(String, Vec<u8>)]) -> Vec<u8> {
    fn add(archive: &mut Vec<u8>, name: &str, contents: &[u8]) {
        let (name, size) = (format!("{name}/"), contents.len());
        archive.extend(format!("{name:<16}{0:<12}{0:<6}{0:<6}{1:<8}{size:<10}`\n", 0, 644).bytes());
        archive.extend(contents);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    }
    let mut archive = b"!<arch>\n".to_vec();
    for (index, (name, binary)) in binaries.iter().enumerate() {
        let start = archive.len() + 2 * HEADER_BYTES;
        add(&mut archive, &format!("pad_{index}"), &vec![b' '; ALIGNMENT - start % ALIGNMENT]);
        add(&mut archive, name, binary);
    }
    archive
}
