//! Binaries for several devices in one `ar` file, of which Intel's driver takes the one for its own.

use crate::tables::Platform;

const HEADER_BYTES: usize = 60;
/// The driver reads an ELF file where it lies.
const ALIGNMENT: usize = 8;

/// The IP version as Intel's tools print it, such as `20.1.0`.
pub(crate) fn ip_version(platform: Platform) -> String {
    let version = platform.ip_version();
    format!("{}.{}.{}", version >> 22, version >> 14 & 0xff, version & 0x3f)
}

/// A member is named by its pointer size and its product, so that it serves each stepping that takes the binary.
pub(crate) fn archive(binaries: &[(Platform, Vec<u8>)]) -> Vec<u8> {
    fn add(archive: &mut Vec<u8>, name: &str, contents: &[u8]) {
        let (name, size) = (format!("{name}/"), contents.len());
        archive.extend(format!("{name:<16}{0:<12}{0:<6}{0:<6}{1:<8}{size:<10}`\n", 0, 644).bytes());
        archive.extend(contents);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    }
    let mut archive = b"!<arch>\n".to_vec();
    for (index, (platform, binary)) in binaries.iter().enumerate() {
        let start = archive.len() + 2 * HEADER_BYTES;
        add(&mut archive, &format!("pad_{index}"), &vec![b' '; ALIGNMENT - start % ALIGNMENT]);
        add(&mut archive, &format!("64.{}", platform.device()), binary);
    }
    archive
}
