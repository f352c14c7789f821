//! From an instruction's fields to its bits.

use super::compact;
use super::decode::{COMPACT_BYTES, encoding};
use crate::tables::Platform;
use crate::tables::native::{Clause, Form, Instruction, NativeOpcode, Piece, SLOTS};

/// An instruction's bytes. With `compacts`, they are the short form if it has one.
///
/// # Errors
/// If the platform has no such instruction, or no bits for one of its fields' values.
pub fn encode(instruction: &Instruction, compacts: bool, platform: Platform) -> Result<Vec<u8>, String> {
    let (Laid { form, bits, used, .. }, marker) = (Laid::out(instruction, platform)?, encoding(platform)?.compacted);
    let short = form.compaction.filter(|_| compacts).and_then(|steps| compact::compress(steps, bits, used));
    Ok(match short {
        Some(short) => (short | form.code | marker).to_le_bytes()[..COMPACT_BYTES].into(),
        None => (bits | form.code).to_le_bytes().into(),
    })
}

pub(crate) fn form_of(opcode: NativeOpcode, platform: Platform) -> Result<&'static Form, String> {
    let is_offered = |form: &&Form| form.opcode == opcode && form.needs.is_none_or(|feature| platform.has(feature));
    encoding(platform)?.forms.iter().find(is_offered).ok_or_else(|| format!("{platform} has no instruction `{opcode}`"))
}

/// An instruction, with a case chosen at each `either` of its layout.
#[derive(Clone)]
pub(super) struct Laid {
    pub form: &'static Form,
    bits: u128,
    /// The bits that mean something.
    used: u128,
    /// The slots that are in `bits`.
    known: u128,
    /// Each with whether it is an option.
    pub texts: Vec<(&'static [Piece], bool)>,
}

impl Laid {
    pub fn out(instruction: &Instruction, platform: Platform) -> Result<Self, String> {
        let opcode = instruction.opcode;
        let form = form_of(opcode, platform)?;
        let mut laid = Self { form, bits: 0, used: 0, known: 0, texts: Vec::new() };
        match laid.add(form.layout, instruction).and_then(|()| laid.expect_zero(u128::MAX, instruction)) {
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
            let progress = self.known.count_ones();
            match *clause {
                Clause::Field { slot, bits, codes } => {
                    let (value, is_signed) = (instruction.get(slot), SLOTS[usize::from(slot)].is_signed);
                    let fits =
                        |placed| value == if is_signed { bits.read_signed(placed) } else { bits.read(placed) as i64 };
                    let placed = match codes {
                        [] => Some(bits.place(value as u64)).filter(|&placed| fits(placed)),
                        _ => codes.iter().find(|&&(known, _)| known == value).map(|&(_, code)| bits.place(code)),
                    };
                    self.bits |= placed.ok_or((progress, slot))?;
                    self.used |= bits.mask();
                    self.known |= 1 << slot;
                }
                Clause::Constant { slot, value } if instruction.get(slot) == value => self.known |= 1 << slot,
                Clause::Constant { slot, .. } => return Err((progress, slot)),
                Clause::Fixed { mask, value } => (self.bits, self.used) = (self.bits | value, self.used | mask),
                Clause::Text { pieces, is_option } => self.texts.push((pieces, is_option)),
                Clause::With(shared) => self.add(shared, instruction)?,
                Clause::Either(cases) => {
                    let mut farthest = None;
                    let chosen = cases.iter().find_map(|case| {
                        let mut trial = self.clone();
                        let outcome = trial.add(case.clauses, instruction);
                        let outcome = outcome.and_then(|()| trial.expect_zero(case.lacks, instruction));
                        farthest = farthest.max(outcome.err());
                        outcome.ok().map(|()| trial)
                    });
                    *self = chosen.ok_or_else(|| farthest.expect("there is a case"))?;
                }
            }
        }
        Ok(())
    }

    /// Those of `slots` that have no bits can have no value.
    fn expect_zero(&self, slots: u128, instruction: &Instruction) -> Result<(), (u32, u8)> {
        let is_lost = |&slot: &u8| (slots & !self.known) >> slot & 1 == 1 && instruction.get(slot) != 0;
        (0..SLOTS.len() as u8).find(is_lost).map_or(Ok(()), |slot| Err((self.known.count_ones(), slot)))
    }
}
