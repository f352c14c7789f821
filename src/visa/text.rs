//! The printer's buffer. Most of what it appends is a few bytes long, where a call to copy costs more than the bytes do,
//! so those travel as fixed-size words.

use std::ops::Range;

/// Up to 15 bytes of text, and their count in the top byte.
#[derive(Clone, Copy, Default)]
pub(super) struct Word(u128);

impl Word {
    pub const LONGEST: usize = 15;

    pub const fn of(text: &str) -> Self {
        let mut bytes = [0; 16];
        bytes.split_at_mut(Self::LONGEST).0.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        bytes[Self::LONGEST] = text.len() as u8;
        Self(u128::from_le_bytes(bytes))
    }

    /// `prefix`, of at most 5 bytes, and then a number.
    #[inline(always)]
    pub fn numbered(prefix: &str, mut number: u32) -> Self {
        let (mut packed, mut length) = (0u128, prefix.len());
        loop {
            (packed, length) = (packed << 8 | u128::from(b'0' + (number % 10) as u8), length + 1);
            number /= 10;
            if number == 0 {
                break;
            }
        }
        let packed = prefix.bytes().rev().fold(packed, |packed, byte| packed << 8 | u128::from(byte));
        Self(packed | (length as u128) << (8 * Self::LONGEST))
    }

    #[inline(always)]
    fn len(self) -> u32 {
        (self.0 >> (8 * Self::LONGEST)) as u32
    }
}

pub(super) struct Text {
    /// Longer than the text, so that a word can be written whole.
    bytes: Vec<u8>,
    len: u32,
}

impl Text {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { bytes: vec![0; capacity], len: 0 }
    }

    /// Writes `bytes` after the text.
    #[cold]
    #[inline(never)]
    fn grow(&mut self, bytes: &[u8]) {
        self.bytes.truncate(self.len as usize);
        self.bytes.extend_from_slice(bytes);
        assert!(self.bytes.len() <= u32::MAX as usize / 2, "the vISA text of one kernel is over 2 GiB");
        self.bytes.resize(self.bytes.len() * 5 / 4, 0);
    }

    #[inline(always)]
    pub fn put(&mut self, text: &str) -> &mut Self {
        let start = self.len as usize;
        match self.bytes.get_mut(start..start + text.len()) {
            Some(room) => room.copy_from_slice(text.as_bytes()),
            None => self.grow(text.as_bytes()),
        }
        self.len = (start + text.len()) as u32;
        self
    }

    #[inline(always)]
    pub fn word(&mut self, word: Word) -> &mut Self {
        let start = self.len as usize;
        match self.bytes.get_mut(start..start + 16) {
            Some(room) => room.copy_from_slice(&word.0.to_le_bytes()),
            None => self.grow_by_word(word),
        }
        self.len = start as u32 + word.len();
        self
    }

    #[cold]
    #[inline(never)]
    fn grow_by_word(&mut self, word: Word) {
        self.grow(&word.0.to_le_bytes());
    }

    #[inline(always)]
    fn digit(&mut self, digit: u8) -> &mut Self {
        self.word(Word(1 << (8 * Word::LONGEST) | u128::from(b'0' + digit)))
    }

    #[inline(always)]
    pub fn number(&mut self, number: impl Into<i64>) -> &mut Self {
        match number.into() {
            number @ 0..10 => self.digit(number as u8),
            number @ 10..100 => self.digit(number as u8 / 10).digit(number as u8 % 10),
            number => self.long_number(number),
        }
    }

    #[inline(never)]
    fn long_number(&mut self, number: i64) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    pub fn hex(&mut self, number: u64) -> &mut Self {
        let (mut packed, mut count) = (0u64, (number as u32).max(1).ilog2() / 4 + 1);
        if number >> 32 != 0 {
            self.hex(number >> 32);
            count = 8;
        }
        for place in 0..count {
            packed = packed << 8 | u64::from(b"0123456789abcdef"[(number >> (4 * place) & 15) as usize]);
        }
        self.word(Word(u128::from(packed) | u128::from(count) << (8 * Word::LONGEST)))
    }

    /// Octal escapes keep a name from ending the string, or from meaning something to inline assembly.
    pub fn quoted(&mut self, text: &str) -> &mut Self {
        self.put("\"");
        for byte in text.bytes() {
            if byte.is_ascii_alphanumeric() || b" _-./+:,()".contains(&byte) {
                self.put(char::from(byte).encode_utf8(&mut [0; 4]));
            } else {
                self.put("\\").digit(byte >> 6).digit(byte >> 3 & 7).digit(byte & 7);
            }
        }
        self.put("\"")
    }

    pub fn position(&self) -> usize {
        self.len as usize
    }

    /// Appends an earlier part of the text again.
    #[inline]
    pub fn repeat(&mut self, part: Range<usize>) {
        if self.bytes.len() < self.position() + part.len() {
            self.grow(&vec![0; part.len()]);
        }
        self.bytes.copy_within(part.clone(), self.len as usize);
        self.len += part.len() as u32;
    }

    pub fn last(&self) -> Option<u8> {
        self.bytes[..self.len as usize].last().copied()
    }

    pub fn finish(mut self) -> String {
        self.bytes.truncate(self.len as usize);
        String::from_utf8(self.bytes).expect("only strings were appended")
    }
}
