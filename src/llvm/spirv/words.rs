//! SPIR-V's binary form.

use spirv::Op;

use super::Result;

pub(super) type Id = u32;

const HEADER_WORDS: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    pub op: Op,
    pub words: &'a [u32],
}

/// The words after the header, in either byte order.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks();
    let orders: [fn([u8; 4]) -> u32; 2] = [u32::from_le_bytes, u32::from_be_bytes];
    let order = orders.into_iter().find(|order| words.first().is_some_and(|&word| order(word) == spirv::MAGIC_NUMBER));
    let order = order.ok_or("it does not start with SPIR-V's magic number")?;
    let body = words.get(HEADER_WORDS..).filter(|body| rest.is_empty() && !body.is_empty()).ok_or("it is truncated")?;
    Ok(body.iter().copied().map(order).collect())
}

/// Moves the operands together, so that an instruction that others continue has them all in one slice.
pub(super) fn split(words: &mut [u32]) -> Result<Vec<Instruction<'_>>> {
    use Op::*;
    let (mut starts, mut read, mut written) = (Vec::new(), 0, 0);
    while let Some(&first) = words.get(read) {
        let (length, opcode) = (first as usize >> 16, first & 0xffff);
        let operands = words.get(read + 1..read + length).ok_or("it is truncated")?;
        let op = Op::from_u32(opcode).ok_or_else(|| format!("it has the unknown opcode {opcode}"))?;
        super::extensions::check(op, operands)?;
        if !matches!(
            op,
            TypeStructContinuedINTEL
                | ConstantCompositeContinuedINTEL
                | SpecConstantCompositeContinuedINTEL
                | CompositeConstructContinuedINTEL
        ) {
            starts.push((op, written));
        }
        words.copy_within(read + 1..read + length, written);
        (read, written) = (read + length, written + length - 1);
    }
    let ends = starts.iter().skip(1).map(|&(_, start)| start).chain([written]);
    Ok(starts.iter().zip(ends).map(|(&(op, start), end)| Instruction { op, words: &words[start..end] }).collect())
}

/// The string at the start of `words`, and the words after it.
pub(super) fn string(words: &[u32]) -> (String, &[u32]) {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    (String::from_utf8_lossy(&bytes).into_owned(), words.get(bytes.len() / 4 + 1..).unwrap_or_default())
}

impl<'a> Instruction<'a> {
    /// The first `N` operands, and the others.
    pub fn operands<const N: usize>(self) -> Result<([u32; N], &'a [u32])> {
        take(self.words)
    }
}

pub(super) fn take<const N: usize>(words: &[u32]) -> Result<([u32; N], &[u32])> {
    words.split_first_chunk().map(|(first, rest)| (*first, rest)).ok_or_else(|| "an operand is missing".into())
}
