//! Reads the words, numbers and punctuation of one line.

use std::borrow::Cow;

/// What was wrong, and how much of the line was left there.
pub(super) struct Mismatch {
    pub remaining: usize,
    pub problem: Problem,
}

pub(super) enum Problem {
    Expected(&'static str),
    ExpectedText(&'static str),
    Other(String),
}

pub(super) type Parsed<T> = Result<T, Mismatch>;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub rest: &'a str,
}

const IS_IN_NAMES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < u8::MAX {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'%' | b'$' | b'@' | b'?');
        byte += 1;
    }
    table
};

impl Mismatch {
    pub fn describe(self, line: &str) -> String {
        let found = line[line.len() - self.remaining..].split_whitespace().next();
        let found =
            found.map_or("the end of the line".to_owned(), |word| format!("`{:.40}`", word.escape_debug().to_string()));
        match self.problem {
            Problem::Expected(what) => format!("expected {what}, found {found}"),
            Problem::ExpectedText(text) => format!("expected `{}`, found {found}", text.trim()),
            Problem::Other(message) => message,
        }
    }
}

impl<'a> Cursor<'a> {
    pub fn fail<T>(&self, problem: Problem) -> Parsed<T> {
        Err(Mismatch { remaining: self.rest.len(), problem })
    }

    pub fn refuse<T>(&self, message: String) -> Parsed<T> {
        self.fail(Problem::Other(message))
    }

    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        match *self.rest.as_bytes() {
            [first @ b'!'..=u8::MAX, ..] => Some(first),
            [b' ', second @ b'!'..=b'~', ..] => {
                self.rest = &self.rest[1..];
                Some(second)
            }
            [] => None,
            _ => self.skip_spaces(),
        }
    }

    #[inline(never)]
    fn skip_spaces(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.bytes().next()
    }

    #[inline(always)]
    pub fn eat(&mut self, text: &str) -> bool {
        self.peek();
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// `text`, with any spacing around its punctuation.
    #[inline(always)]
    pub fn expect(&mut self, text: &'static str) -> Parsed<()> {
        let wanted = text.trim_ascii();
        if !wanted.is_empty() && !self.eat(wanted) {
            self.expect_spaced(text)?;
        }
        if text.ends_with(' ') {
            self.peek();
        }
        Ok(())
    }

    fn expect_spaced(&mut self, text: &'static str) -> Parsed<()> {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mut wanted = text.trim_ascii_start();
        while !wanted.is_empty() {
            let length = wanted.find(|c| !is_word(c)).unwrap_or(wanted.len());
            let (token, rest) = wanted.split_at(if length == 0 { wanted.ceil_char_boundary(1) } else { length });
            if !self.eat(token) {
                return self.fail(Problem::ExpectedText(wanted));
            }
            wanted = rest.trim_ascii_start();
        }
        Ok(())
    }

    pub fn end(&mut self) -> Parsed<()> {
        if self.peek().is_none() { Ok(()) } else { self.fail(Problem::Expected("the end of the line")) }
    }

    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a str {
        let length = self.rest.bytes().position(|byte| !belongs(byte)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    #[inline]
    pub fn name(&mut self) -> Parsed<&'a str> {
        if self.peek().is_some_and(|first| IS_IN_NAMES[usize::from(first)] && !first.is_ascii_digit()) {
            Ok(self.take_while(|byte| IS_IN_NAMES[usize::from(byte)]))
        } else {
            self.fail(Problem::Expected("a name"))
        }
    }

    pub fn string(&mut self) -> Parsed<String> {
        self.expect("\"")?;
        let mut bytes = Vec::new();
        loop {
            bytes.extend(self.take_while(|byte| byte != b'"' && byte != b'\\').bytes());
            let mut characters = self.rest.chars();
            match characters.next() {
                Some('\\') => self.rest = characters.as_str(),
                _ => return self.expect("\"").map(|()| String::from_utf8_lossy(&bytes).into_owned()),
            }
            let code = |skip, digits, radix| {
                Some((skip + digits, u8::from_str_radix(self.rest.get(skip..skip + digits)?, radix).ok()?))
            };
            let (length, byte) = match self.rest.bytes().next() {
                Some(b'x') => code(1, 2, 16),
                Some(b'n') => Some((1, b'\n')),
                Some(b't') => Some((1, b'\t')),
                Some(byte @ (b'"' | b'\\')) => Some((1, byte)),
                _ => code(0, 3, 8),
            }
            .unwrap_or((0, b'\\'));
            bytes.push(byte);
            self.rest = &self.rest[length..];
        }
    }

    pub fn name_or_string(&mut self) -> Parsed<Cow<'a, str>> {
        if self.peek() == Some(b'"') { self.string().map(Cow::from) } else { self.name().map(Cow::from) }
    }

    #[inline(always)]
    pub fn digits(&mut self, radix: u32) -> Parsed<u64> {
        let (mut number, mut length) = (Some(0u64), 0);
        for digit in self.rest.bytes().map_while(|byte| char::from(byte).to_digit(radix)) {
            (number, length) =
                (number.and_then(|it| it.checked_mul(radix.into())?.checked_add(digit.into())), length + 1);
        }
        let Some(number) = number.filter(|_| length > 0) else {
            return self.fail(Problem::Expected("a number of at most 64 bits"));
        };
        self.rest = &self.rest[length..];
        Ok(number)
    }

    /// A decimal or hexadecimal number, perhaps negative.
    pub fn integer(&mut self) -> Parsed<i128> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let digits = if self.eat("0x") || self.eat("0X") { self.digits(16) } else { self.digits(10) };
        Ok(sign * i128::from(digits?))
    }

    #[inline]
    pub fn number<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        // Most have one digit or two.
        self.peek();
        let (short, length) = match *self.rest.as_bytes() {
            [ones @ b'0'..=b'9', b',' | b';' | b')' | b'>' | b' ', ..] => (ones - b'0', 1),
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9', b')' | b' ', ..] => (10 * (tens - b'0') + (ones - b'0'), 2),
            _ => (0, 0),
        };
        if let (Ok(number), 1..) = (T::try_from(short.into()), length) {
            self.rest = &self.rest[length..];
            return Ok(number);
        }
        let number = self.integer()?;
        T::try_from(number).or_else(|_| self.refuse(format!("the number {number} is out of range here")))
    }

    /// A number with a point or an exponent, if one is next.
    pub fn real(&mut self) -> Option<f64> {
        let mut after = *self;
        let text = after.take_while(|byte| byte.is_ascii_digit() || b".eE+-".contains(&byte));
        let number = text.parse().ok().filter(|_| text.contains(['.', 'e', 'E']))?;
        *self = after;
        Some(number)
    }
}
