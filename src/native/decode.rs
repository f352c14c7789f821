//! From an instruction's bits to its fields.

use crate::tables::Platform;
use crate::tables::native::{Bits, Encoding, Instruction, NativeOpcode, Piece, SLOTS, Term, Walker};

pub(super) const FULL_BYTES: usize = 16;
pub(super) const COMPACT_BYTES: usize = 8;

#[inline]
pub(crate) fn encoding(platform: Platform) -> Result<&'static Encoding, String> {
    platform.encoding().ok_or_else(|| format!("the definitions have no machine code for {platform}"))
}

/// Where each instruction starts, if the bytes are valid. The zeros that pad the code are left out.
pub(super) fn offsets(bytes: &[u8], platform: Platform) -> Result<Vec<usize>, String> {
    let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    let (marker, mut offsets, mut offset) =
        (encoding(platform)?.compacted as u64, Vec::with_capacity(end / COMPACT_BYTES), 0);
    while offset < end {
        offsets.push(offset);
        let is_compacted = bytes[offset..].first_chunk().is_some_and(|&it| u64::from_le_bytes(it) & marker != 0);
        offset += if is_compacted { COMPACT_BYTES } else { FULL_BYTES };
    }
    Ok(offsets)
}

/// As `decode`, for any instruction, and with the offset in its error.
pub(super) fn decode_at(
    bytes: &[u8],
    offset: usize,
    platform: Platform,
    instruction: &mut Instruction,
) -> Result<bool, String> {
    *instruction = Instruction::blank(NativeOpcode::Nop);
    decode(&bytes[offset..], platform, instruction).map_err(|why| format!("at byte {offset}, {why}"))
}

/// Makes a blank instruction the one that `bytes` start with, and says whether that is compacted.
pub(super) fn decode(bytes: &[u8], platform: Platform, instruction: &mut Instruction) -> Result<bool, String> {
    const CUT: &str = "the code ends inside an instruction";
    let encoding = encoding(platform)?;
    let short = u128::from(u64::from_le_bytes(*bytes.first_chunk().ok_or(CUT)?));
    let (code, is_compacted) = (short & encoding.opcode, short & encoding.compacted != 0);
    let form =
        encoding.form_with(code).ok_or_else(|| format!("no instruction of {platform} has the opcode {code:#x}"))?;
    if let Some(feature) = form.needs.filter(|&feature| !platform.has(feature)) {
        return Err(format!("`{}` needs the feature `{feature}`, which {platform} lacks", form.opcode));
    }
    let bits = match is_compacted {
        true => form.compaction.and_then(|steps| steps.expand(short)),
        false => Some(u128::from_le_bytes(*bytes.first_chunk().ok_or(CUT)?)),
    };
    let bits = bits.ok_or_else(|| format!("`{}` has no such compacted form", form.opcode))?;

    instruction.opcode = form.opcode;
    let failure = (0, Mismatch::Fixed(0));
    let mut reader = Reader { bits, instruction, platform, known: 0, used: encoding.opcode, failure, explains: false };
    if !form.walk(&mut reader) {
        (*reader.instruction, reader.failure) = (Instruction::blank(form.opcode), failure);
        (reader.known, reader.used, reader.explains) = (0, encoding.opcode, true);
        form.walk(&mut reader);
        return Err(format!("`{}` {}", form.opcode, reader.failure.1.describe()));
    }
    // A table's row also fills fields that this instruction lacks.
    match bits & !reader.used {
        spare if spare != 0 && !is_compacted => {
            Err(format!("`{}` has bit {} set, which is reserved", form.opcode, spare.trailing_zeros()))
        }
        _ => Ok(is_compacted),
    }
}

struct Reader<'a> {
    bits: u128,
    instruction: &'a mut Instruction,
    platform: Platform,
    /// The slots that have their values.
    known: u128,
    /// The bits that have been read.
    used: u128,
    /// The last one, with the bits that were read before it.
    failure: (u128, Mismatch),
    /// Whether that must be the best one to report.
    explains: bool,
}

struct Choice {
    known: u128,
    used: u128,
    farthest: Option<(u128, Mismatch)>,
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

impl Reader<'_> {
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

    /// If no case fits, the one that gets farthest says why.
    #[inline(never)]
    fn take_back(&mut self, choice: &mut Choice) {
        while self.known != choice.known {
            let slot = (self.known ^ choice.known).trailing_zeros();
            self.instruction.set(slot as u8, 0);
            self.known ^= 1 << slot;
        }
        if self.explains {
            self.failure =
                choice.farthest.filter(|it| it.0.count_ones() > self.failure.0.count_ones()).unwrap_or(self.failure);
            choice.farthest = Some(self.failure);
        }
    }
}

impl Walker for Reader<'_> {
    type Choice = Choice;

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
    fn evaluate(&self, term: Term) -> i64 {
        term(self.instruction, self.platform)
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

    #[inline(always)]
    fn choose(&self) -> Choice {
        Choice { known: self.known, used: self.used, farthest: None }
    }

    #[inline(always)]
    fn case<const LACKS: u128>(&mut self, choice: &mut Choice, walk: impl FnOnce(&mut Self) -> bool) -> bool {
        let fits = walk(self);
        if !fits {
            if self.known != choice.known || self.explains {
                self.take_back(choice);
            }
            self.used = choice.used;
        }
        fits
    }
}
