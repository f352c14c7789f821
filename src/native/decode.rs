//! From an instruction's bits to its fields.

use super::compact;
use crate::tables::Platform;
use crate::tables::native::{Bits, Case, Encoding, Instruction, Piece, SLOTS, Walker};

pub(super) const FULL_BYTES: usize = 16;
pub(super) const COMPACT_BYTES: usize = 8;

pub(crate) fn encoding(platform: Platform) -> Result<&'static Encoding, String> {
    platform.encoding().ok_or_else(|| format!("the definitions have no machine code for {platform}"))
}

/// The instruction that `bytes` start with, and whether it is compacted.
pub(super) fn decode(bytes: &[u8], platform: Platform) -> Result<(Instruction, bool), String> {
    const CUT: &str = "the code ends inside an instruction";
    let encoding = encoding(platform)?;
    let short = u128::from(u64::from_le_bytes(*bytes.first_chunk().ok_or(CUT)?));
    let (code, is_compacted) = (short & encoding.opcode, short & encoding.compacted != 0);
    let form = encoding.form_with(code).ok_or_else(|| format!("no instruction of {platform} has the opcode {code:#x}"))?;
    if let Some(feature) = form.needs.filter(|&feature| !platform.has(feature)) {
        return Err(format!("`{}` needs the feature `{feature}`, which {platform} lacks", form.opcode));
    }
    let bits = match is_compacted {
        true => form.compaction.and_then(|steps| compact::expand(steps, short)),
        false => Some(u128::from_le_bytes(*bytes.first_chunk().ok_or(CUT)?)),
    };
    let bits = bits.ok_or_else(|| format!("`{}` has no such compacted form", form.opcode))?;

    let (instruction, failure) = (Instruction::blank(form.opcode), (0, Mismatch::Fixed(0)));
    let mut reader = Reader { bits, instruction, known: 0, used: encoding.opcode, failure };
    if !form.walk(&mut reader) {
        return Err(format!("`{}` {}", form.opcode, reader.failure.1.describe()));
    }
    // A table's row also fills fields that this instruction lacks.
    match bits & !reader.used {
        spare if spare != 0 && !is_compacted => {
            Err(format!("`{}` has bit {} set, which is reserved", form.opcode, spare.trailing_zeros()))
        }
        _ => Ok((reader.instruction, is_compacted)),
    }
}

struct Reader {
    bits: u128,
    instruction: Instruction,
    /// The slots that have their values.
    known: u128,
    /// The bits that have been read.
    used: u128,
    /// The last one, with the bits that were read before it.
    failure: (u128, Mismatch),
}

#[derive(Clone, Copy)]
enum Mismatch {
    Field(u8, u64),
    /// The first wrong bit.
    Fixed(u32),
}

impl Mismatch {
    fn describe(self) -> String {
        match self {
            Self::Field(slot, bits) => {
                format!("cannot have {bits:#x} in its field `{}`", SLOTS[usize::from(slot)].path)
            }
            Self::Fixed(bit) => format!("cannot have this value in bit {bit}"),
        }
    }
}

impl Reader {
    fn fail(&mut self, why: Mismatch) -> bool {
        self.failure = (self.used, why);
        false
    }

    /// A slot that has its value can only get the same again.
    #[inline(always)]
    fn give<const SLOT: u8>(&mut self, value: i64) -> bool {
        if self.known >> SLOT & 1 == 0 {
            self.instruction.set_at::<SLOT>(value);
            self.known |= 1 << SLOT;
        }
        self.instruction.get_at::<SLOT>() == value
    }

    /// Empties all slots but these.
    #[inline(never)]
    fn forget(&mut self, known: u128) {
        while self.known != known {
            let slot = (self.known ^ known).trailing_zeros();
            self.instruction.set(slot as u8, 0);
            self.known ^= 1 << slot;
        }
    }
}

impl Walker for Reader {
    #[inline(always)]
    fn field<const SLOT: u8>(&mut self, bits: Bits, codes: &[(i64, u64)]) -> bool {
        let raw = bits.read(self.bits);
        let value = match codes {
            [] if SLOTS[usize::from(SLOT)].is_signed => Some(bits.read_signed(self.bits)),
            [] => Some(raw as i64),
            _ => codes.iter().find(|&&(_, code)| code == raw).map(|&(value, _)| value),
        };
        let fits = value.is_some_and(|value| self.give::<SLOT>(value)) || self.fail(Mismatch::Field(SLOT, raw));
        self.used |= bits.mask();
        fits
    }

    #[inline(always)]
    fn constant<const SLOT: u8>(&mut self, value: i64) -> bool {
        self.give::<SLOT>(value) || self.fail(Mismatch::Field(SLOT, self.instruction.get_at::<SLOT>() as u64))
    }

    #[inline(always)]
    fn fixed(&mut self, mask: u128, value: u128) -> bool {
        let wrong = self.bits & mask ^ value;
        let fits = wrong == 0 || self.fail(Mismatch::Fixed(wrong.trailing_zeros()));
        self.used |= mask;
        fits
    }

    #[inline(always)]
    fn text(&mut self, _: &'static [Piece], _: bool) -> bool {
        true
    }

    /// If no case fits, the one that gets farthest says why.
    #[inline(always)]
    fn either<const COUNT: usize>(&mut self, cases: [Case<Self>; COUNT]) -> bool {
        let (known, used, mut failures) = (self.known, self.used, [(0, Mismatch::Fixed(0)); COUNT]);
        for (case, failure) in cases.iter().zip(&mut failures) {
            if (case.walk)(self) {
                return true;
            } else if self.known != known {
                self.forget(known);
            }
            (*failure, self.used) = (self.failure, used);
        }
        self.failure = farthest(&failures);
        false
    }
}

#[cold]
fn farthest(failures: &[(u128, Mismatch)]) -> (u128, Mismatch) {
    *failures.iter().max_by_key(|(used, _)| used.count_ones()).expect("there is a case")
}
