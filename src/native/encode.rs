//! From an instruction's fields to its bits.

use super::compact;
use super::decode::{COMPACT_BYTES, decode, encoding};
use crate::tables::Platform;
use crate::tables::native::{Bits, Case, Form, Instruction, NativeOpcode, Piece, SLOTS, Walker};

/// An instruction's bytes. With `compacts`, they are the short form if it has one.
///
/// # Errors
/// If the platform has no such instruction, or no bits for one of its fields' values.
pub fn encode(instruction: &Instruction, compacts: bool, platform: Platform) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    append(instruction, compacts.then_some(0), platform, &mut bytes).map(|()| bytes)
}

/// As `encode`. The short form must also give zeros in those of the bits in `exact` that the instruction does not use.
pub(crate) fn append(
    instruction: &Instruction,
    exact: Option<u128>,
    platform: Platform,
    bytes: &mut Vec<u8>,
) -> Result<(), String> {
    let (mut laid, marker) = (Laid::new(instruction, None), encoding(platform)?.compacted);
    let (form, Laid { bits, used, .. }) = (laid.out(platform)?, laid);
    match form.compaction.zip(exact).and_then(|(steps, exact)| compact::compress(steps, bits, used | exact)) {
        Some(short) => bytes.extend(&(short | form.code | marker).to_le_bytes()[..COMPACT_BYTES]),
        None => bytes.extend((bits | form.code).to_le_bytes()),
    }
    Ok(())
}

/// Whether the platform has bits that decode as this instruction.
pub(crate) fn fits(instruction: &Instruction, platform: Platform) -> bool {
    encode(instruction, false, platform).and_then(|bytes| decode(&bytes, platform)).is_ok_and(|it| it.0 == *instruction)
}

pub(crate) fn form_of(opcode: NativeOpcode, platform: Platform) -> Result<&'static Form, String> {
    let form = encoding(platform)?.form(opcode).filter(|form| form.needs.is_none_or(|feature| platform.has(feature)));
    form.ok_or_else(|| format!("{platform} has no instruction `{opcode}`"))
}

/// The templates of an instruction's text, each with whether it is an option.
pub(super) fn texts(instruction: &Instruction, platform: Platform) -> Result<Vec<(&'static [Piece], bool)>, String> {
    let mut laid = Laid::new(instruction, Some(Vec::new()));
    laid.out(platform).map(|_| laid.texts.unwrap_or_default())
}

/// An instruction, with a case chosen at each `either` of its layout.
struct Laid<'a> {
    instruction: &'a Instruction,
    bits: u128,
    /// The bits that mean something.
    used: u128,
    /// The slots that are in `bits`.
    known: u128,
    /// The slots whose values are not zero.
    given: u128,
    texts: Option<Vec<(&'static [Piece], bool)>>,
    /// Of the last failure: the slots that were laid out before it, and the one at fault.
    failure: (u128, u8),
}

impl<'a> Laid<'a> {
    fn new(instruction: &'a Instruction, texts: Option<Vec<(&'static [Piece], bool)>>) -> Self {
        Self { instruction, bits: 0, used: 0, known: 0, given: instruction.given(), texts, failure: (0, 0) }
    }

    fn out(&mut self, platform: Platform) -> Result<&'static Form, String> {
        let opcode = self.instruction.opcode;
        let form = form_of(opcode, platform)?;
        if form.walk(self) && self.has_zeros(u128::MAX) {
            return Ok(form);
        }
        let (info, value) = (&SLOTS[usize::from(self.failure.1)], self.instruction.get(self.failure.1));
        let value = info.spellings.get(value as usize).map_or(value.to_string(), |it| format!("`{}`", it[0]));
        Err(format!("`{opcode}` cannot have {value} in its field `{}` on {platform}", info.path))
    }

    fn blame(&mut self, slot: u8) -> bool {
        self.failure = (self.known, slot);
        false
    }

    /// Those of `slots` that have no bits can have no value.
    #[inline(always)]
    fn has_zeros(&mut self, slots: u128) -> bool {
        let lost = slots & self.given & !self.known;
        lost == 0 || self.blame(lost.trailing_zeros() as u8)
    }
}

impl Walker for Laid<'_> {
    #[inline(always)]
    fn field<const SLOT: u8>(&mut self, bits: Bits, codes: &[(i64, u64)]) -> bool {
        let (value, is_signed) = (self.instruction.get_at::<SLOT>(), SLOTS[usize::from(SLOT)].is_signed);
        let code = codes.iter().find(|&&(known, _)| known == value).map(|&(_, code)| code);
        let placed = bits.place(code.unwrap_or(value as u64));
        let back = if is_signed { bits.read_signed(placed) } else { bits.read(placed) as i64 };
        if code.is_none() && (!codes.is_empty() || back != value) {
            return self.blame(SLOT);
        }
        self.known |= 1 << SLOT;
        self.fixed(bits.mask(), placed)
    }

    #[inline(always)]
    fn constant<const SLOT: u8>(&mut self, value: i64) -> bool {
        let holds = self.instruction.get_at::<SLOT>() == value || self.blame(SLOT);
        self.known |= 1 << SLOT;
        holds
    }

    #[inline(always)]
    fn fixed(&mut self, mask: u128, value: u128) -> bool {
        (self.bits, self.used) = (self.bits | value, self.used | mask);
        true
    }

    #[inline(always)]
    fn text(&mut self, pieces: &'static [Piece], is_option: bool) -> bool {
        if let Some(texts) = &mut self.texts {
            texts.push((pieces, is_option));
        }
        true
    }

    /// If no case fits, the one that gets farthest says why.
    #[inline(always)]
    fn either<const COUNT: usize>(&mut self, cases: [Case<Self>; COUNT]) -> bool {
        let (before, texts) = ((self.bits, self.used, self.known), self.texts.as_ref().map_or(0, Vec::len));
        let mut failures = [(0, 0); COUNT];
        for (case, failure) in cases.iter().zip(&mut failures) {
            if (case.walk)(self) && self.has_zeros(case.lacks) {
                return true;
            }
            (*failure, (self.bits, self.used, self.known)) = (self.failure, before);
            self.texts.iter_mut().for_each(|it| it.truncate(texts));
        }
        self.failure = farthest(&failures);
        false
    }
}

#[cold]
fn farthest(failures: &[(u128, u8)]) -> (u128, u8) {
    failures.iter().copied().max_by_key(|&(known, slot)| (known.count_ones(), slot)).unwrap_or_default()
}
