//! Turns the records that a kernel's `printf` calls left into text, as the driver does.

use std::ffi::CString;

/// The size of an element for each code of an argument's type.
const SIZES: [usize; 15] = [0, 1, 2, 4, 4, 8, 8, 8, 8, 1, 2, 4, 8, 4, 8];
const FIRST_VECTOR: u32 = 9;
const CONVERSIONS: &[u8] = b"%diouxXfFeEgGaAcsp";
/// The longest text of one value.
const LONGEST: usize = 4096;

struct Records<'a>(&'a [u8]);

impl Records<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*first)
    }

    /// Whether an argument's elements are wide, and their bits.
    fn argument(&mut self) -> Option<(bool, Vec<u64>)> {
        let code = u32::from_le_bytes(self.take()?);
        let count = if code >= FIRST_VECTOR { u32::from_le_bytes(self.take()?) } else { 1 };
        let size = *SIZES.get(code as usize).filter(|&&size| size > 0)?;
        // Narrow elements are packed, and then padded to a word for each.
        let own;
        (own, self.0) = self.0.split_at_checked(count as usize * size.max(4))?;
        let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &low| high << 8 | u64::from(low));
        Some((size == 8, own.chunks(size).take(count as usize).map(bits).collect()))
    }
}

/// `memory` gives the bytes from an address on. The text ends at the first record that makes no sense.
pub(super) fn render<'a>(records: &[u8], memory: impl Fn(u64) -> Option<&'a [u8]>) -> Vec<u8> {
    let string = |address| memory(address)?.split(|&byte| byte == 0).next();
    let (mut records, mut text) = (Records(records), Vec::new());
    let mut record = || {
        let mut format = string(u64::from_le_bytes(records.take()?))?;
        while let Some(start) = format.iter().position(|&byte| byte == b'%') {
            text.extend(&format[..start]);
            let length = format[start + 1..].iter().position(|byte| CONVERSIONS.contains(byte))?;
            let (modifiers, letter) =
                (str::from_utf8(&format[start + 1..][..length]).ok()?, format[start + 1 + length]);
            format = &format[start + length + 2..];
            if letter == b'%' {
                text.push(letter);
                continue;
            }
            let (is_wide, elements) = records.argument()?;
            let converted = elements.into_iter().map(|bits| convert(modifiers, letter, is_wide, bits, string));
            text.extend(converted.collect::<Option<Vec<_>>>()?.join(&b','));
        }
        text.extend(format);
        Some(())
    };
    while record().is_some() {}
    text
}

fn convert<'a>(
    modifiers: &str,
    letter: u8,
    is_wide: bool,
    bits: u64,
    string: impl Fn(u64) -> Option<&'a [u8]>,
) -> Option<Vec<u8>> {
    // Flags, width and precision; then OpenCL's vector length and the size.
    let (layout, size) =
        modifiers.split_at(modifiers.find(|c| !"-+ #.0123456789".contains(c)).unwrap_or(modifiers.len()));
    let unused = if size.ends_with("hh") {
        56
    } else if size.ends_with('h') {
        48
    } else if is_wide {
        0
    } else {
        32
    };
    let is_integer = b"diouxX".contains(&letter);
    let format = CString::new(format!("%{layout}{}{}", if is_integer { "ll" } else { "" }, char::from(letter))).ok()?;
    let mut text = vec![0u8; LONGEST];
    let (out, format) = (text.as_mut_ptr().cast(), format.as_ptr());
    // SAFETY: the format has one conversion and no `*`, and each arm passes the type that its letter takes.
    let length = unsafe {
        match letter {
            b'd' | b'i' => libc::snprintf(out, LONGEST, format, (bits << unused) as i64 >> unused),
            b'o' | b'u' | b'x' | b'X' | b'p' => libc::snprintf(out, LONGEST, format, bits << unused >> unused),
            b'c' => libc::snprintf(out, LONGEST, format, bits as libc::c_int),
            b's' => libc::snprintf(out, LONGEST, format, CString::new(string(bits)?).ok()?.as_ptr()),
            _ => libc::snprintf(
                out,
                LONGEST,
                format,
                if is_wide { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() },
            ),
        }
    };
    text.truncate(usize::try_from(length).ok()?.min(LONGEST - 1));
    Some(text)
}
