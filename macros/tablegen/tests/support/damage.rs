//! Seeded damage to text, for fuzzing. `FUZZ_SCALE` multiplies the rounds, and `FUZZ_SEED` picks other ones.

use fastrand::Rng;

const ODD_WORDS: &str = "0 1 -1 3 31 32 33 64 65 255 256 65535 65536 2147483648 4294967295 4294967296 \
    18446744073709551615 -9223372036854775808 170141183460469231731687303715884105727 0x 1.5 1.0e999 _ é \" \\ \
    self type ( ) [ ] { } < > , : ; . .. = - % // /* #";

fn setting(name: &str) -> u64 {
    std::env::var(name).map_or(1, |value| value.parse().expect(name))
}

pub fn rounds(quick: u64) -> u64 {
    quick * setting("FUZZ_SCALE")
}

pub fn generator() -> Rng {
    Rng::with_seed(setting("FUZZ_SEED"))
}

/// Most changes put a token of the same text and kind in a token's place, so that many get past the parser.
pub fn damaged(text: &str, rng: &mut Rng) -> String {
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    let chunks = text.as_bytes().chunk_by(|&a, &b| is_letter(a) && is_letter(b) || a == b' ' && b == b' ');
    let mut tokens: Vec<&str> = chunks.map(|token| str::from_utf8(token).unwrap()).collect();
    let odd: Vec<_> = ODD_WORDS.split_whitespace().collect();
    let kind = |token: &str| token.bytes().next().map(|byte| (is_letter(byte), byte.is_ascii_digit()));
    for _ in 0..rng.u8(1..3) {
        let mut pick = |wanted: &dyn Fn(&str) -> bool| {
            (0..40).map(|_| rng.usize(..tokens.len())).find(|&index| wanted(tokens[index])).unwrap_or(0)
        };
        let at = pick(&|token| !token.trim().is_empty());
        let (alike, word) = (pick(&|it| kind(it) == kind(tokens[at])), pick(&|it| it.bytes().all(is_letter)));
        let (number, elsewhere) = (pick(&|it| kind(it) == Some((true, true))), pick(&|_| true));
        let end = (at + rng.usize(1..8)).min(tokens.len());
        match rng.u8(..10) {
            0 => tokens[at] = odd[rng.usize(..odd.len())],
            1 | 2 => tokens[number] = odd[rng.usize(..19)],
            3 => tokens[at..end].fill(""),
            4 => drop(tokens.splice(elsewhere..elsewhere, tokens[at..end].to_vec())),
            5 => tokens.swap(at, alike),
            6 => tokens[at] = tokens[word],
            _ => tokens[at] = tokens[alike],
        }
    }
    tokens.concat()
}
