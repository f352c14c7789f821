//! The printer's buffer. Most of what it appends is a few bytes long, where a call to copy costs more than the bytes do,
//! so those travel as fixed-size words.

/// Up to 15 bytes of text.
#[derive(Clone, Copy, Default)]
pub(super) struct Word([u8; 16]);

impl Word {
    pub const LONGEST: usize = 15;

    pub const fn of(text: &str) -> Self {
        let mut bytes = [0; 16];
        bytes.split_at_mut(Self::LONGEST).0.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        bytes[Self::LONGEST] = text.len() as u8;
        Self(bytes)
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
        Self((packed | (length as u128) << (8 * Self::LONGEST)).to_le_bytes())
    }

    #[inline(always)]
    fn len(self) -> usize {
        (self.0[Self::LONGEST] & 15).into()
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

    #[inline(always)]
    fn room(&mut self, bytes: usize) -> &mut [u8] {
        let start = self.len as usize;
        if start + bytes > self.bytes.len() {
            return self.grow(bytes);
        }
        &mut self.bytes[start..start + bytes]
    }

    #[cold]
    fn grow(&mut self, bytes: usize) -> &mut [u8] {
        let end = self.len as usize + bytes;
        assert!(end <= u32::MAX as usize / 2, "the vISA text of one kernel is over 2 GiB");
        self.bytes.resize(end + end / 2, 0);
        &mut self.bytes[end - bytes..end]
    }

    #[inline(always)]
    pub fn put(&mut self, text: &str) -> &mut Self {
        self.room(text.len()).copy_from_slice(text.as_bytes());
        self.len += text.len() as u32;
        self
    }

    #[inline(always)]
    pub fn word(&mut self, word: Word) -> &mut Self {
        self.room(word.0.len()).copy_from_slice(&word.0);
        self.len += word.len() as u32;
        self
    }

    #[inline(always)]
    fn digit(&mut self, digit: u8) -> &mut Self {
        self.room(1)[0] = b'0' + digit;
        self.len += 1;
        self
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
        let count = number.max(1).ilog2() / 4 + 1;
        for (place, byte) in self.room(count as usize).iter_mut().rev().enumerate() {
            *byte = b"0123456789abcdef"[(number >> (4 * place) & 15) as usize];
        }
        self.len += count;
        self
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

    pub fn last(&self) -> Option<u8> {
        self.bytes[..self.len as usize].last().copied()
    }

    pub fn finish(mut self) -> String {
        self.bytes.truncate(self.len as usize);
        String::from_utf8(self.bytes).expect("only strings were appended")
    }
}
