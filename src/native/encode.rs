//! From an instruction's fields to its bits.

use super::decode::{COMPACT_BYTES, decode, encoding};
use crate::tables::Platform;
use crate::tables::native::{Bits, Form, Instruction, NativeOpcode, Piece, SLOTS, Term, Walker};

/// An instruction's bytes. With `compacts`, they are the short form if it has one.
///
/// # Errors
/// If the platform has no such instruction, or no bits for one of its fields' values.
pub fn encode(instruction: &Instruction, compacts: bool, platform: Platform) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    write::<true>(instruction, compacts, platform, &mut bytes).map(|()| bytes)
}

/// As `encode`, for one who decodes the bytes again: a field that the layout lacks is ignored. A short form also gives
/// zeros in the bits that the instruction does not use, since Intel's assembler does not always take stray ones.
pub(crate) fn append(
    instruction: &Instruction,
    compacts: bool,
    platform: Platform,
    bytes: &mut Vec<u8>,
) -> Result<(), String> {
    write::<false>(instruction, compacts, platform, bytes)
}

/// Only a walk that `EXPLAINS` refuses a field that the layout lacks, and knows which bits are unused. For another, a
/// short form must give them all.
fn write<const EXPLAINS: bool>(
    instruction: &Instruction,
    compacts: bool,
    platform: Platform,
    bytes: &mut Vec<u8>,
) -> Result<(), String> {
    let (mut laid, marker) = (Laid::<EXPLAINS>::new(instruction, platform), encoding(platform)?.compacted);
    let (form, bits, used) = (laid.out(EXPLAINS)?, laid.bits, if EXPLAINS { laid.used } else { u128::MAX });
    match form.compaction.filter(|_| compacts).and_then(|steps| steps.compress(bits, used)) {
        Some(short) => bytes.extend(&(short | form.code | marker).to_le_bytes()[..COMPACT_BYTES]),
        None => bytes.extend((bits | form.code).to_le_bytes()),
    }
    Ok(())
}

/// Whether the platform has bits that decode as this instruction.
pub(crate) fn fits(instruction: &Instruction, platform: Platform) -> bool {
    let (mut laid, mut decoded) = (Laid::<false>::new(instruction, platform), Instruction::blank(instruction.opcode));
    let bits = form_of(instruction.opcode, platform)
        .ok()
        .and_then(|form| form.walk(&mut laid).then_some(laid.bits | form.code));
    bits.is_some_and(|bits| decode(&bits.to_le_bytes(), platform, &mut decoded).is_ok()) && decoded == *instruction
}

#[inline(always)]
pub(crate) fn form_of(opcode: NativeOpcode, platform: Platform) -> Result<&'static Form, String> {
    #[cold]
    fn lack(opcode: NativeOpcode, platform: Platform) -> String {
        encoding(platform).err().unwrap_or_else(|| format!("{platform} has no instruction `{opcode}`"))
    }
    let form = platform.encoding().and_then(|it| it.form(opcode));
    form.filter(|form| form.needs.is_none_or(|feature| platform.has(feature))).ok_or_else(|| lack(opcode, platform))
}

/// The templates of an instruction's text, each with whether it is an option.
pub(super) fn texts(instruction: &Instruction, platform: Platform) -> Result<Vec<(&'static [Piece], bool)>, String> {
    let mut laid = Laid::<true>::new(instruction, platform);
    laid.out(true).map(|_| laid.texts)
}

/// An instruction, with a case chosen at each `either` of its layout.
struct Laid<'a, const EXPLAINS: bool> {
    instruction: &'a Instruction,
    platform: Platform,
    bits: u128,
    /// The slots that are in `bits`.
    known: u128,
    /// Only a walk that `EXPLAINS` gathers these, and finds the slot to blame.
    texts: Vec<(&'static [Piece], bool)>,
    /// The bits that mean something.
    used: u128,
    /// Of the last failure: the slots that were laid out before it, and the one at fault.
    failure: (u128, u8),
}

struct Choice {
    before: [u128; 2],
    used: u128,
    texts: usize,
    farthest: (u128, u8),
}

impl<'a, const EXPLAINS: bool> Laid<'a, EXPLAINS> {
    fn new(instruction: &'a Instruction, platform: Platform) -> Self {
        Self { instruction, platform, bits: 0, used: 0, known: 0, texts: Vec::new(), failure: (0, 0) }
    }

    /// With `is_whole`, a value in a field that the layout lacks is an error.
    fn out(&mut self, is_whole: bool) -> Result<&'static Form, String> {
        let (opcode, platform) = (self.instruction.opcode, self.platform);
        let form = form_of(opcode, platform)?;
        if form.walk(self) && (!is_whole || self.has_zeros(u128::MAX)) {
            return Ok(form);
        } else if !EXPLAINS {
            return Laid::<true>::new(self.instruction, platform).out(is_whole);
        }
        let (info, value) = (&SLOTS[usize::from(self.failure.1)], self.instruction.get(self.failure.1));
        let value = info.spellings.get(value as usize).map_or(value.to_string(), |it| format!("`{}`", it[0]));
        Err(format!("`{opcode}` cannot have {value} in its field `{}` on {platform}", info.path))
    }

    /// If no case fits, the one that gets farthest says why.
    #[cold]
    fn take_back(&mut self, choice: &mut Choice) {
        self.texts.truncate(choice.texts);
        self.used = choice.used;
        choice.farthest =
            std::cmp::max_by_key(choice.farthest, self.failure, |&(known, slot)| (known.count_ones(), slot));
        self.failure = choice.farthest;
    }

    fn blame(&mut self, slot: u8) -> bool {
        if EXPLAINS {
            self.failure = (self.known, slot);
        }
        false
    }

    /// Those of `slots` that have no bits can have no value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_zeros(&mut self, slots: u128) -> bool {
        let lost = self.instruction.given(slots) & !self.known;
        lost == 0 || self.blame(lost.trailing_zeros() as u8)
    }
}

impl<const EXPLAINS: bool> Walker for Laid<'_, EXPLAINS> {
    type Choice = Choice;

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
    fn evaluate(&self, term: Term) -> i64 {
        term(self.instruction, self.platform)
    }

    #[inline(always)]
    fn fixed(&mut self, mask: u128, value: u128) -> bool {
        self.bits |= value;
        if EXPLAINS {
            self.used |= mask;
        }
        true
    }

    #[inline(always)]
    fn text(&mut self, pieces: &'static [Piece], is_option: bool) -> bool {
        if EXPLAINS {
            self.texts.push((pieces, is_option));
        }
        true
    }

    #[inline(always)]
    fn choose(&self) -> Choice {
        Choice {
            before: [self.bits, self.known],
            used: if EXPLAINS { self.used } else { 0 },
            texts: if EXPLAINS { self.texts.len() } else { 0 },
            farthest: (0, 0),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn case<const LACKS: u128>(&mut self, choice: &mut Choice, walk: impl FnOnce(&mut Self) -> bool) -> bool {
        let fits = walk(self) && self.has_zeros(LACKS);
        if !fits {
            [self.bits, self.known] = choice.before;
            if EXPLAINS {
                self.take_back(choice);
            }
        }
        fits
    }
}
