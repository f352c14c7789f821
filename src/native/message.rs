//! From the descriptors of a `send` to the message and its fields.

use crate::tables::descriptor::{Descriptor, FIRST_OF_HEADER, Part, RawMessage, SCALARS, Sent, Target, Value, WORDS};
use crate::tables::native::Encoding;
use crate::tables::{Fields, Opcode, SharedFunction};

/// The bits of the descriptor and of the extended one that hold lengths, whatever the message.
const LENGTH_BITS: [u64; 2] = [RawMessage::lengths(0xf, 0x1f) as u64, 0xfff];

/// What a message's fields are read from, as [`WORDS`] counts it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Words {
    pub values: [u64; WORDS],
    pub undefined: [u64; WORDS],
}

/// Operands are counted as in the opcode's definition.
#[derive(Clone)]
pub(crate) struct Message {
    pub opcode: Opcode,
    pub fields: Fields,
    /// Unless they are the instruction's.
    pub lanes: Option<u8>,
    pub least_lanes: u8,
    pub origin: i64,
    pub has_lane_per_dword: bool,
    pub has_header: bool,
    pub numbers: Vec<(usize, u64)>,
    pub element_bytes: Vec<(usize, u32)>,
    /// Each with its dword in the header.
    pub held: Vec<(usize, u32)>,
    pub bindless: Vec<usize>,
    pub sent: Vec<Sent>,
    /// With whether it is trimmed.
    pub returned: Option<(usize, bool)>,
    /// The bits that it has read.
    pub used: [u64; WORDS],
}

impl Message {
    /// Nothing if no descriptor has these bits. Also gives the bits of a header that can matter.
    pub fn decode(encoding: &Encoding, unit: SharedFunction, words: &Words) -> Option<(Self, &'static Descriptor)> {
        encoding.descriptors.iter().find_map(|descriptor| {
            let (opcode, mut used) = (descriptor.opcode, [0; WORDS]);
            if !encoding.has_wide_descriptors() {
                used[..LENGTH_BITS.len()].copy_from_slice(&LENGTH_BITS);
            }
            let (numbers, element_bytes, held, bindless, sent) = Default::default();
            let mut message = Self {
                opcode,
                fields: opcode.info().defaults,
                lanes: None,
                least_lanes: 0,
                origin: 0,
                has_lane_per_dword: false,
                has_header: false,
                numbers,
                element_bytes,
                held,
                bindless,
                sent,
                returned: None,
                used,
            };
            message.read(descriptor.parts, unit, &words.values)?;
            let is_known = |word: usize| words.values[word] & !message.used[word] == 0;
            (0..LENGTH_BITS.len()).chain(SCALARS).all(is_known).then_some((message, descriptor))
        })
    }

    /// The first dword of the header of which it has read a bit that was never written.
    pub fn undefined_dword(&self, words: &Words) -> Option<usize> {
        (FIRST_OF_HEADER..WORDS).position(|word| self.used[word] & words.undefined[word] != 0)
    }

    fn read(&mut self, parts: &[Part], unit: SharedFunction, words: &[u64; WORDS]) -> Option<()> {
        for part in parts {
            match *part {
                Part::With(parts) => self.read(parts, unit, words)?,
                Part::Either(cases) => {
                    *self = cases.iter().find_map(|case| {
                        let mut tried = self.clone();
                        tried.read(case, unit, words).map(|()| tried)
                    })?;
                }
                Part::To(wanted) if wanted == unit => {}
                Part::Fixed { word, mask, value } if words[word] & mask == value => self.used[word] |= mask,
                Part::To(_) | Part::Fixed { .. } => return None,
                Part::Free { word, mask, .. } => self.used[word] |= mask,
                Part::Value(ref value) => {
                    self.used[value.word] |= value.bits.mask() as u64;
                    self.set(value.target, number(value, words[value.word])?);
                }
                Part::Constant { target, value } => self.set(target, value),
                Part::Header => self.has_header = true,
                Part::Held { operand, dword } => self.held.push((operand, dword)),
                Part::Bindless(operand) => self.bindless.push(operand),
                Part::Sends(sent) => self.sent.extend(sent),
                Part::Returns { operand, is_trimmed } => self.returned = Some((operand, is_trimmed)),
            }
        }
        Some(())
    }

    fn set(&mut self, target: Target, value: i64) {
        match target {
            Target::Field(index) => self.fields.set(&self.opcode.info().fields[index], value),
            Target::Operand(operand) => self.numbers.push((operand, value as u64)),
            Target::ElementBytes(operand) => self.element_bytes.push((operand, value as u32)),
            Target::Lanes => self.lanes = Some(value as u8),
            Target::Answered => {}
            Target::LeastLanes => self.least_lanes = value as u8,
            Target::Origin => self.origin = value,
            Target::LanePerDword => self.has_lane_per_dword = value != 0,
        }
    }
}

fn number(&Value { bits, codes, is_signed, is_inverted, plus, .. }: &Value, word: u64) -> Option<i64> {
    let word = u128::from(if is_inverted { !word } else { word });
    match codes {
        [] if is_signed => Some(bits.read_signed(word) + plus),
        [] => Some((bits.read(word) as i64).wrapping_add(plus)),
        _ => codes.iter().find(|(_, code)| *code == bits.read(word)).map(|(value, _)| value + plus),
    }
}
