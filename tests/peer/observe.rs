//! Runs a kernel on random input, and compares what two kernels have done.

use std::collections::BTreeSet;

use half::f16;
use itertools::{EitherOrBoth, Itertools};
use xegen::internals::PART_BYTES;
use xegen::internals::harness::Module;
use xegen::internals::ir::Scalar;
use xegen::internals::sim::{Argument, Dword, Launch, Message, Range, Units};
use xegen::internals::tables::{LscUnit, Platform};

/// Two threads at the widest.
pub const ITEMS: u64 = 64;
const LOCAL_BYTES: usize = 1024;
const OUTPUT_BYTES: usize = 1 << 15;
/// What the work-items can reach of a part.
const FILLED_BYTES: usize = 1 << 15;
/// Where the first part has bytes that no operand reads.
const STAND_IN: u64 = 3 << 13;
const EDGES: [f64; 10] = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

#[derive(Clone, Copy, Debug)]
pub enum Numbers {
    /// Integers below 8, and floats whose sums are exact.
    Tame,
    /// Any bits, and the edges of each type.
    Wild,
}

fn float_bits(value: f64, scalar: Scalar) -> u64 {
    match scalar {
        Scalar::F16 => f16::from_f64(value).to_bits().into(),
        Scalar::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

fn is_float(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::F16 | Scalar::F32 | Scalar::F64)
}

pub fn input(parts: &[Scalar], numbers: Numbers, seed: u64) -> Vec<u8> {
    let (mut rng, mut bytes) = (fastrand::Rng::with_seed(seed), vec![0; PART_BYTES * parts.len().max(1)]);
    for (&scalar, part) in parts.iter().zip(bytes.chunks_mut(PART_BYTES)) {
        let size = if scalar.bits() < 8 { 4 } else { scalar.bits() as usize / 8 };
        for element in part[..FILLED_BYTES].chunks_mut(size) {
            let bits = match (numbers, rng.u8(..8)) {
                _ if scalar == Scalar::I1 => rng.u64(..3),
                (Numbers::Tame, _) if is_float(scalar) => {
                    float_bits([-2.0, -1.0, 0.5, 1.0, 2.0][rng.usize(..5)], scalar)
                }
                (Numbers::Wild, 0) if is_float(scalar) => float_bits(EDGES[rng.usize(..EDGES.len())], scalar),
                (Numbers::Wild, 1..4) if is_float(scalar) => float_bits(rng.f64() * 200.0 - 100.0, scalar),
                (Numbers::Tame, _) | (_, 1) => rng.u64(..8),
                (_, 0) => [0, u64::MAX, 1 << (8 * size - 1), (1 << (8 * size - 1)) - 1][rng.usize(..4)],
                _ => rng.u64(..),
            };
            element.copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
    bytes
}

pub struct Observation {
    output: Vec<u8>,
    input: Vec<u8>,
    messages: Vec<Message>,
}

pub fn observe(module: &mut Module, kernel: &str, input: &[u8], items: u64) -> Result<Observation, String> {
    let range = Range { dimensions: 1, global: [items, 1, 1], local: Some([items, 1, 1]), offset: [0; 3] };
    let mut units = Units::default();
    units.stand_in = Some((1, STAND_IN));
    let mut arguments =
        [Argument::Buffer(vec![0x5a; OUTPUT_BYTES]), Argument::Buffer(input.to_vec()), Argument::Null(LOCAL_BYTES)];
    module.run(kernel, &Launch { units: Some(&units), ..Launch::over(range) }, &mut arguments)?;
    let [Argument::Buffer(output), Argument::Buffer(input), _] = arguments else { unreachable!() };
    Ok(Observation { output, input, messages: units.take_messages() })
}

fn is_local(message: &Message) -> bool {
    message.fields.get("unit") == Some(&(LscUnit::Slm as i64))
}

fn head(message: &Message) -> String {
    let fields = message.fields.iter().map(|(name, value)| format!("{name}={value}")).join(" ");
    format!("`{} {fields}` for the lanes {:#x} from {}", message.opcode, message.lanes, message.first_lane)
}

/// Any NaN is as good as another.
fn first_difference(ours: &[u8], theirs: &[u8], scalar: Scalar) -> Option<String> {
    let size = if scalar.bits() < 8 { 4 } else { scalar.bits() as usize / 8 };
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low));
    let is_nan = |bits: u64| is_float(scalar) && bits & !(1 << (8 * size - 1)) > float_bits(f64::INFINITY, scalar);
    let pairs = (ours != theirs).then(|| ours.chunks(size).map(number).zip(theirs.chunks(size).map(number)));
    let (at, (ours, theirs)) = pairs?.find_position(|&(a, b)| a != b && !(is_nan(a) && is_nan(b)))?;
    Some(format!("element {at} is {ours:#x}, and with IGC {theirs:#x}"))
}

impl Observation {
    /// Those that went to no buffer. So they are all that is known of their effect.
    fn unexecuted(&self) -> impl Iterator<Item = &Message> {
        // xegen ends a thread that has written local memory with a fence, which IGC adds in its finalizer.
        let is_last = |at: usize| self.messages.get(at + 1).is_none_or(|next| next.thread != self.messages[at].thread);
        let follows_effect = |at: usize| self.messages[..at].iter().any(|it| it.is_executed && is_local(it));
        let is_added = move |at: usize| self.messages[at].opcode == "lsc_fence" && is_last(at) && follows_effect(at);
        self.messages.iter().enumerate().filter(move |&(at, it)| !it.is_executed && !is_added(at)).map(|(_, it)| it)
    }

    /// The handles that executed messages have named, since one stand-in serves for all.
    fn surfaces(&self) -> BTreeSet<u32> {
        let named = self.messages.iter().filter(|it| it.is_executed && it.fields.get("model") != Some(&0));
        named.filter_map(|it| Option::from(*it.operands.get("surface")?.first()?)).collect()
    }

    /// The cache controls of those that were executed, which do not show in values.
    fn cache_controls(&self) -> BTreeSet<(&str, [i64; 3])> {
        let controls = |message: &Message| ["unit", "l1", "l3"].map(|it| message.fields.get(it).copied().unwrap_or(0));
        let verb = |message: &Message| message.opcode.split('_').nth(1).unwrap_or_default();
        let all = self.messages.iter().filter(|it| it.is_executed && it.fields.contains_key("l1"));
        all.map(|it| (verb(it), controls(it))).filter(|it| it.1 != [0; 3]).collect()
    }

    /// Whether the kernel has done anything beside loading its operands.
    pub fn shows_something(&self, input: &[u8]) -> bool {
        self.output.iter().any(|&byte| byte != 0x5a) || self.input != input || self.unexecuted().next().is_some()
    }

    pub fn has_made_up_answers(&self) -> bool {
        self.unexecuted().any(|message| !message.operands.is_empty())
    }

    pub fn compare_values(&self, theirs: &Self, parts: &[Scalar], result: Scalar) -> Result<(), String> {
        let output = first_difference(&self.output, &theirs.output, result).map(|it| format!("the output's {it}"));
        let mut inputs = self.input.chunks(PART_BYTES).zip(theirs.input.chunks(PART_BYTES)).zip(parts).enumerate();
        let input = inputs.find_map(|(part, ((ours, theirs), &scalar))| {
            first_difference(ours, theirs, scalar).map(|it| format!("in part {part} of the input, {it}"))
        });
        output.or(input).map_or(Ok(()), Err)
    }

    /// With `is_whole`, all lanes are on, so xegen must write each bit of a payload that IGC writes.
    pub fn compare_messages(&self, theirs: &Self, is_whole: bool, platform: Platform) -> Result<(), String> {
        for pair in self.unexecuted().zip_longest(theirs.unexecuted()) {
            let (own, other) = match pair {
                EitherOrBoth::Both(own, other) if head(own) == head(other) && own.thread == other.thread => {
                    (own, other)
                }
                _ => {
                    let (own, other) = pair.map_any(head, head).or("nothing".into(), "nothing".into());
                    return Err(format!("xegen sends {own} where IGC sends {other}"));
                }
            };
            for name in own.operands.keys().chain(other.operands.keys()).unique() {
                let dwords = |message: &Message| message.operands.get(name).cloned().unwrap_or_default();
                let unwritten = Dword { bits: 0, unwritten: u32::MAX };
                // A parameter of no stated size is recorded to the end of its variable.
                let lengths = [own, other].map(|it| it.operands.get(name).map_or(usize::MAX, Vec::len));
                let pairs = dwords(own).into_iter().zip_longest(dwords(other)).take(lengths[0].min(lengths[1]));
                for (at, pair) in pairs.enumerate() {
                    let (mut a, b) = pair.or(unwritten, unwritten);
                    // xegen sets the bit that chooses the bindless heap, which IGC leaves to its front ends.
                    a.bits &= if *name == "sampler" { b.bits | !1 } else { !0 };
                    let missing = if is_whole { a.unwritten & !b.unwritten } else { 0 };
                    if (a.bits ^ b.bits) & !(a.unwritten | b.unwritten) | missing != 0 {
                        let [a, b] =
                            [a, b].map(|it| Option::<u32>::from(it).map_or("unset".into(), |it| format!("{it:#x}")));
                        return Err(format!("dword {at} of `{name}` is {a}, and with IGC {b}, in {}", head(own)));
                    }
                }
            }
        }
        if self.surfaces() != theirs.surfaces() {
            return Err(format!("the surfaces are {:?}, and with IGC {:?}", self.surfaces(), theirs.surfaces()));
        }
        let (own, mut other) = (self.cache_controls(), theirs.cache_controls());
        // There `ocloc` gives each plain access these.
        let is_usual =
            |it: &(&str, _)| platform.name() == "dg2" && [("load", [0, 2, 2]), ("store", [0, 3, 3])].contains(it);
        other.retain(|it| own.contains(it) || !is_usual(it));
        if own == other { Ok(()) } else { Err(format!("the cache controls are {own:?}, and with IGC {other:?}")) }
    }
}
