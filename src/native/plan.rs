//! From a message and its fields to the bits of its descriptors, and the order of its payload.

use super::message::{Message, Words};
use crate::tables::descriptor::{FIRST_OF_HEADER, Part, Sent, Target, Value, WORDS};
use crate::tables::native::{Bits, Encoding};
use crate::tables::{Fields, Opcode, SharedFunction};

/// One way to send a message, but for its lengths. Operands are counted as in the opcode's definition.
#[derive(Clone, Default)]
pub(crate) struct Plan {
    pub unit: Option<SharedFunction>,
    pub words: [u64; WORDS],
    /// A bit for each word that holds a field or an operand.
    pub filled: u32,
    /// Each operand that lies among the words, with its word.
    pub places: Vec<(usize, usize, Bits)>,
    /// The operands that have no place, and must have these values.
    pub constants: Vec<(usize, i64)>,
    /// The same for fields. The bits may stand for other values as well.
    stated: Vec<(usize, i64)>,
    pub least_lanes: u8,
    pub has_header: bool,
    /// Each with its dword in the header.
    pub held: Vec<(usize, u32)>,
    pub bindless: Vec<usize>,
    pub sent: Vec<Sent>,
    pub returned: Option<usize>,
    /// The bits of the descriptor that ask for an answer.
    pub answered: u64,
}

impl Plan {
    /// Those whose bits decode as a message with these fields and lanes. `element_bytes` gives an operand's.
    pub fn all(
        encoding: &Encoding,
        (opcode, fields, lanes): (Opcode, Fields, u8),
        element_bytes: &dyn Fn(usize) -> Option<u32>,
    ) -> Vec<Self> {
        let given = |target| match target {
            Target::Field(index) => Some(fields.get(&opcode.info().fields[index])),
            Target::Lanes => Some(lanes.into()),
            Target::ElementBytes(operand) => element_bytes(operand).map(i64::from),
            Target::Operand(_) | Target::Origin | Target::LeastLanes | Target::LanePerDword | Target::Answered => None,
        };
        let descriptor = encoding.descriptors.iter().find(|descriptor| descriptor.opcode == opcode);
        let mut plans = descriptor.map_or(Vec::new(), |it| ways(it.parts, vec![Self::default()], &given));
        plans.retain(|plan| {
            let words = Words { values: plan.words, ..Words::default() };
            let mut decoded = plan.unit.and_then(|unit| Message::decode(encoding, unit, &words));
            for (it, _) in decoded.iter_mut().filter(|it| it.0.opcode == opcode) {
                plan.stated.iter().for_each(|&(index, value)| it.fields.set(&opcode.info().fields[index], value));
            }
            (plan.has_header || plan.filled >> FIRST_OF_HEADER == 0)
                && decoded
                    .is_some_and(|(it, _)| (it.opcode, it.fields, it.lanes.unwrap_or(lanes)) == (opcode, fields, lanes))
        });
        plans
    }

    /// The dwords of the header that hold a field or an operand, with the bits of the fields.
    pub fn header(&self) -> impl Iterator<Item = (u32, u32)> {
        let words = (0..).zip(FIRST_OF_HEADER..WORDS).filter(|&(_, word)| self.filled >> word & 1 == 1);
        words.map(|(dword, word)| (dword, self.words[word] as u32))
    }

    /// Says whether the part has a code for what is `given`.
    fn add(&mut self, part: &Part, given: &dyn Fn(Target) -> Option<i64>) -> bool {
        match *part {
            Part::To(unit) => self.unit = Some(unit),
            Part::Fixed { word, value, .. } | Part::Free { word, value, .. } => self.words[word] |= value,
            Part::Constant { target: Target::Operand(operand), value } => self.constants.push((operand, value)),
            Part::Constant { target: target @ Target::Field(index), value } => {
                self.stated.push((index, value));
                return given(target) == Some(value);
            }
            Part::Constant { target: Target::LeastLanes, value } => self.least_lanes = value as u8,
            Part::Constant { target, value } => return given(target).is_none_or(|given| given == value),
            Part::Value(Value { target: Target::Answered, bits, .. }) => self.answered = bits.mask() as u64,
            Part::Value(Value { target: Target::Operand(operand), word, bits, .. }) => {
                self.places.push((operand, word, bits));
                self.filled |= 1 << word;
            }
            Part::Value(Value { target, word, bits, codes, is_inverted, plus, .. }) => {
                let Some(number) = given(target).map(|number| number - plus) else { return true };
                let coded = codes.iter().find(|(value, _)| *value == number).map(|&(_, code)| code);
                let Some(code) = coded.or(codes.is_empty().then_some(number as u64)) else { return false };
                self.words[word] |= bits.place(if is_inverted { !code } else { code }) as u64;
                self.filled |= 1 << word;
            }
            Part::Header => self.has_header = true,
            Part::Held { operand, dword } => self.held.push((operand, dword)),
            Part::Bindless(operand) => self.bindless.push(operand),
            Part::Sends(sent) => self.sent.extend(sent),
            Part::Returns { operand, .. } => self.returned = Some(operand),
            Part::With(_) | Part::Either(_) => {}
        }
        true
    }
}

/// Continues each of `all` in each way that has a code for what is `given`.
fn ways(parts: &[Part], mut all: Vec<Plan>, given: &dyn Fn(Target) -> Option<i64>) -> Vec<Plan> {
    for part in parts {
        match *part {
            Part::With(parts) => all = ways(parts, all, given),
            Part::Either(cases) => all = cases.iter().flat_map(|case| ways(case, all.clone(), given)).collect(),
            _ => all.retain_mut(|plan| plan.add(part, given)),
        }
    }
    all
}

#[test]
fn each_descriptor_encodes_a_message_that_decodes_as_itself() {
    use crate::tables::Platform;
    use crate::visa::{Exec, Instruction};
    for (platform, encoding) in Platform::all().filter_map(|platform| Some((platform, platform.encoding()?))) {
        for (opcode, info) in
            encoding.descriptors.iter().map(|descriptor| (descriptor.opcode, descriptor.opcode.info()))
        {
            // Some messages have no bits for their defaults.
            let changes = info.fields.iter().flat_map(|field| (0..3).map(move |value| (field, value)));
            let changed = changes.map(|(field, value)| {
                let mut fields = info.defaults;
                fields.set(field, value);
                fields
            });
            let encodes = |fields| {
                let mut message = Instruction { fields, ..Instruction::new(opcode, Exec::SCALAR, &[]) };
                message.adapt(platform);
                let fields = message.fields;
                [1, 8, 16].iter().any(|&lanes| !Plan::all(encoding, (opcode, fields, lanes), &|_| None).is_empty())
            };
            assert!([info.defaults].into_iter().chain(changed).any(encodes), "{} on {platform}", info.name);
        }
    }
}
