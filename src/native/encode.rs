//! From an instruction's fields to its bits.

use smallvec::SmallVec;

use super::compact;
use super::decode::{COMPACT_BYTES, decode, encoding};
use crate::tables::Platform;
use crate::tables::native::{Clause, Form, Instruction, NativeOpcode, Piece, SLOTS};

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
    let (Laid { form, bits, used, .. }, marker) = (Laid::out(instruction, platform)?, encoding(platform)?.compacted);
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
    let is_offered = |form: &&Form| form.opcode == opcode && form.needs.is_none_or(|feature| platform.has(feature));
    encoding(platform)?.forms.iter().find(is_offered).ok_or_else(|| format!("{platform} has no instruction `{opcode}`"))
}

/// An instruction, with a case chosen at each `either` of its layout.
pub(super) struct Laid {
    pub form: &'static Form,
    bits: u128,
    /// The bits that mean something.
    used: u128,
    /// The slots that are in `bits`.
    known: u128,
    /// The slots whose values are not zero.
    given: u128,
    /// Each with whether it is an option.
    pub texts: SmallVec<[(&'static [Piece], bool); 32]>,
}

impl Laid {
    pub fn out(instruction: &Instruction, platform: Platform) -> Result<Self, String> {
        let opcode = instruction.opcode;
        let form = form_of(opcode, platform)?;
        let mut laid = Self { form, bits: 0, used: 0, known: 0, given: instruction.given(), texts: SmallVec::new() };
        match laid.add(form.layout, instruction).and_then(|()| laid.expect_zero(u128::MAX)) {
            Ok(()) => Ok(laid),
            Err((_, slot)) => {
                let (info, value) = (&SLOTS[usize::from(slot)], instruction.get(slot));
                let value = info.spellings.get(value as usize).map_or(value.to_string(), |it| format!("`{}`", it[0]));
                Err(format!("`{opcode}` cannot have {value} in its field `{}` on {platform}", info.path))
            }
        }
    }

    /// A failure is how many slots were laid out before it, and the slot at fault.
    fn add(&mut self, clauses: &[Clause], instruction: &Instruction) -> Result<(), (u32, u8)> {
        for clause in clauses {
            match *clause {
                Clause::Field { slot, bits, codes } => {
                    let (value, is_signed) = (instruction.get(slot), SLOTS[usize::from(slot)].is_signed);
                    let fits =
                        |placed| value == if is_signed { bits.read_signed(placed) } else { bits.read(placed) as i64 };
                    let placed = match codes {
                        [] => Some(bits.place(value as u64)).filter(|&placed| fits(placed)),
                        _ => codes.iter().find(|&&(known, _)| known == value).map(|&(_, code)| bits.place(code)),
                    };
                    self.bits |= placed.ok_or_else(|| self.blame(slot))?;
                    self.used |= bits.mask();
                    self.known |= 1 << slot;
                }
                Clause::Constant { slot, value } if instruction.get(slot) == value => self.known |= 1 << slot,
                Clause::Constant { slot, .. } => return Err(self.blame(slot)),
                Clause::Fixed { mask, value } => (self.bits, self.used) = (self.bits | value, self.used | mask),
                Clause::Text { pieces, is_option } => self.texts.push((pieces, is_option)),
                Clause::With(shared) => self.add(shared, instruction)?,
                Clause::Either(cases) => {
                    let (before, texts, mut farthest) = ((self.bits, self.used, self.known), self.texts.len(), None);
                    let fits = cases.iter().any(|case| {
                        (self.bits, self.used, self.known) = before;
                        self.texts.truncate(texts);
                        let outcome = self.add(case.clauses, instruction).and_then(|()| self.expect_zero(case.lacks));
                        farthest = farthest.max(outcome.err());
                        outcome.is_ok()
                    });
                    farthest.filter(|_| !fits).map_or(Ok(()), Err)?;
                }
            }
        }
        Ok(())
    }

    fn blame(&self, slot: u8) -> (u32, u8) {
        (self.known.count_ones(), slot)
    }

    /// Those of `slots` that have no bits can have no value.
    fn expect_zero(&self, slots: u128) -> Result<(), (u32, u8)> {
        match slots & self.given & !self.known {
            0 => Ok(()),
            lost => Err(self.blame(lost.trailing_zeros() as u8)),
        }
    }
}
