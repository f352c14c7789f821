//! From an instruction's bits to its fields.

use super::compact;
use crate::tables::Platform;
use crate::tables::native::{Clause, Encoding, Instruction, SLOTS};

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
    let form = encoding.forms.iter().find(|form| form.code == code);
    let form = form.ok_or_else(|| format!("no instruction of {platform} has the opcode {code:#x}"))?;
    if let Some(feature) = form.needs.filter(|&feature| !platform.has(feature)) {
        return Err(format!("`{}` needs the feature `{feature}`, which {platform} lacks", form.opcode));
    }
    let bits = match is_compacted {
        true => form.compaction.and_then(|steps| compact::expand(steps, short)),
        false => Some(u128::from_le_bytes(*bytes.first_chunk().ok_or(CUT)?)),
    };
    let bits = bits.ok_or_else(|| format!("`{}` has no such compacted form", form.opcode))?;

    let mut reader = Reader { bits, instruction: Instruction::blank(form.opcode), known: 0, used: encoding.opcode };
    reader.read(form.layout).map_err(|(_, why)| format!("`{}` {}", form.opcode, why.describe()))?;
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
}

enum Mismatch {
    Field(u8, u64),
    Fixed(u128),
}

impl Mismatch {
    fn describe(self) -> String {
        match self {
            Self::Field(slot, bits) => {
                format!("cannot have {bits:#x} in its field `{}`", SLOTS[usize::from(slot)].path)
            }
            Self::Fixed(wrong) => format!("cannot have this value in bit {}", wrong.trailing_zeros()),
        }
    }
}

impl Reader {
    /// A failure comes with how many bits were read before it.
    fn read(&mut self, clauses: &[Clause]) -> Result<(), (u32, Mismatch)> {
        for clause in clauses {
            match *clause {
                Clause::Field { slot, bits, codes } => {
                    let raw = bits.read(self.bits);
                    let value = match codes {
                        [] if SLOTS[usize::from(slot)].is_signed => Some(bits.read_signed(self.bits)),
                        [] => Some(raw as i64),
                        _ => codes.iter().find(|&&(_, code)| code == raw).map(|&(value, _)| value),
                    };
                    value
                        .filter(|&value| self.give(slot, value))
                        .ok_or_else(|| (self.used.count_ones(), Mismatch::Field(slot, raw)))?;
                    self.used |= bits.mask();
                }
                Clause::Constant { slot, value } if !self.give(slot, value) => {
                    return Err((self.used.count_ones(), Mismatch::Field(slot, self.instruction.get(slot) as u64)));
                }
                Clause::Fixed { mask, value } if self.bits & mask != value => {
                    return Err((self.used.count_ones(), Mismatch::Fixed(self.bits & mask ^ value)));
                }
                Clause::Fixed { mask, .. } => self.used |= mask,
                Clause::With(shared) => self.read(shared)?,
                Clause::Either(cases) => self.first_of(cases.iter().map(|case| case.clauses))?,
                Clause::Constant { .. } | Clause::Text { .. } => {}
            }
        }
        Ok(())
    }

    /// If no case fits, the one that gets farthest says why.
    fn first_of<'a>(&mut self, cases: impl Iterator<Item = &'a [Clause]>) -> Result<(), (u32, Mismatch)> {
        let (known, used, mut farthest) = (self.known, self.used, None);
        for clauses in cases {
            match self.read(clauses) {
                Ok(()) => return Ok(()),
                Err(failure) => farthest = farthest.into_iter().chain([failure]).max_by_key(|(progress, _)| *progress),
            }
            while self.known != known {
                let slot = (self.known ^ known).trailing_zeros();
                self.instruction.set(slot as u8, 0);
                self.known ^= 1 << slot;
            }
            self.used = used;
        }
        Err(farthest.expect("there is a case"))
    }

    /// A slot that has its value can only get the same again.
    fn give(&mut self, slot: u8, value: i64) -> bool {
        if self.known >> slot & 1 == 0 {
            self.instruction.set(slot, value);
            self.known |= 1 << slot;
        }
        self.instruction.get(slot) == value
    }
}
