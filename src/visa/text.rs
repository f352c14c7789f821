//! The printer's buffer. Most of what it appends is a few bytes long, where a call to copy costs more than the bytes do,
//! so those travel as fixed-size words.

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
    fn len(self) -> usize {
        (self.0 >> (8 * Self::LONGEST)) as usize
    }
}

/// Text collects in a window of this size, where a masked position needs no test of its bounds.
const WINDOW: usize = 4096;
/// The most that may be appended between two calls of [`Text::make_room`].
const ROOM: usize = 1024;

/// The end of a line, kept to be appended again.
#[derive(Clone, Copy)]
pub(super) struct Phrase {
    bytes: [u8; Self::LONGEST],
    len: usize,
}

impl Phrase {
    const LONGEST: usize = 64;
}

pub(super) struct Text {
    done: Vec<u8>,
    window: [u8; WINDOW + Phrase::LONGEST],
    at: usize,
}

impl Text {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { done: Vec::with_capacity(capacity), window: [0; _], at: 0 }
    }

    #[inline(always)]
    pub fn make_room(&mut self) {
        if self.at > WINDOW - ROOM {
            self.flush();
        }
    }

    #[cold]
    fn flush(&mut self) {
        self.done.extend_from_slice(&self.window[..WINDOW][..std::mem::take(&mut self.at)]);
    }

    /// Writes `bytes`, of which the first `count` become part of the text.
    #[inline(always)]
    fn write(&mut self, bytes: &[u8], count: usize) -> &mut Self {
        let at = self.at;
        self.window[at % WINDOW..][..bytes.len()].copy_from_slice(bytes);
        self.at = at + count;
        self
    }

    #[inline(always)]
    pub fn put(&mut self, text: &str) -> &mut Self {
        if text.len() <= Phrase::LONGEST {
            return self.write(text.as_bytes(), text.len());
        }
        self.flush();
        self.done.extend_from_slice(text.as_bytes());
        self
    }

    #[inline(always)]
    pub fn word(&mut self, word: Word) -> &mut Self {
        self.write(&word.0.to_le_bytes(), word.len())
    }

    #[inline(always)]
    pub fn phrase(&mut self, phrase: &Phrase) -> &mut Self {
        self.write(&phrase.bytes, phrase.len)
    }

    /// A position for [`Text::since`], good until room is made again.
    pub fn mark(&self) -> usize {
        self.at
    }

    pub fn since(&self, mark: usize) -> Option<Phrase> {
        let len = self.at.checked_sub(mark).filter(|&len| len <= Phrase::LONGEST)?;
        Some(Phrase { bytes: *self.window[mark..].first_chunk()?, len })
    }

    #[inline(always)]
    pub fn digit(&mut self, digit: u8) -> &mut Self {
        self.write(&[b'0' + digit], 1)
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
            self.make_room();
            if byte.is_ascii_alphanumeric() || b" _-./+:,()".contains(&byte) {
                self.write(&[byte], 1);
            } else {
                self.put("\\").digit(byte >> 6).digit(byte >> 3 & 7).digit(byte & 7);
            }
        }
        self.put("\"")
    }

    pub fn last(&self) -> Option<u8> {
        self.window[..self.at].last().or(self.done.last()).copied()
    }

    pub fn finish(&mut self) -> String {
        self.flush();
        String::from_utf8(std::mem::take(&mut self.done)).expect("only strings were appended")
    }
}
