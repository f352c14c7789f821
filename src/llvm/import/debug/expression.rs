//! Reads what one record says of its variable.

use std::ops::Range;

use gimli::*;

use crate::debug::{LOCAL_BIT, Term};
use crate::ir::Element;
use crate::llvm::api::{Kind, Record, Shape, Ty, Val};
use crate::llvm::names::space;

/// LLVM makes none that is longer.
const MOST_WORDS: usize = 256;
const OPERATORS: [DwOp; 9] =
    [DW_OP_plus, DW_OP_minus, DW_OP_mul, DW_OP_and, DW_OP_or, DW_OP_xor, DW_OP_shl, DW_OP_shr, DW_OP_shra];

/// The scalars of an imported value, in the order of its bytes.
pub(super) type Parts<'a> = &'a dyn Fn(Val) -> Vec<Option<Term<Element>>>;

pub(super) struct Statement {
    /// The bytes of the variable that it is about.
    pub bytes: Range<u64>,
    /// Those of them that are known.
    pub pieces: Vec<(Range<u64>, Term<Element>)>,
    pub is_address: bool,
}

struct Number {
    term: Term<Element>,
    bits: u32,
    is_signed: bool,
}

impl Number {
    fn whole(term: Term<Element>) -> Self {
        Self { term, bits: u64::BITS, is_signed: false }
    }

    fn extended(self, is_signed: bool) -> Term<Element> {
        self.term.extended(self.bits, is_signed)
    }
}

pub(super) fn read(record: Record, variable_bytes: u64, parts: Parts) -> Statement {
    let owned = record.expression();
    let mut words: Vec<_> = owned.iter().map(String::as_str).collect();
    let (mut bytes, mut is_whole_bytes) = (0..variable_bytes, true);
    if let [.., "DW_OP_LLVM_fragment", first, count] = words[..] {
        let [first, count] = [first, count].map(|it| it.parse::<u64>().unwrap_or(0));
        bytes = first / 8..first.saturating_add(count).div_ceil(8).min(variable_bytes);
        is_whole_bytes = (first | count) % 8 == 0;
        words.truncate(words.len() - 3);
    }
    // This only says that the variable is private.
    if let Some(at) = words.windows(4).position(|it| it == ["DW_OP_constu", "0", "DW_OP_swap", "DW_OP_xderef"]) {
        words.drain(at..at + 4);
    }
    let is_computed = words.pop_if(|it| *it == "DW_OP_stack_value").is_some();
    let is_address = !is_computed && (record.is_declaration() || words.pop_if(|it| *it == "DW_OP_deref").is_some());
    let is_plain = words.is_empty() || words == ["DW_OP_LLVM_arg", "0"];
    let pieces = match record.value(0) {
        _ if !is_whole_bytes || bytes.is_empty() || words.len() > MOST_WORDS => Vec::new(),
        Some(value) if is_plain && !is_address && !is_scalar(value.ty()) => split(value, &bytes, parts),
        Some(value) if is_address && value.ty().space() == Some(space::LOCAL) => Vec::new(),
        Some(value) if is_address || is_computed || is_plain => {
            let term = evaluate(record, &words, parts).filter(|_| is_address || bytes.end - bytes.start <= 8);
            let term = term.map(|it| finish(it, bytes.end - bytes.start, value.ty(), is_address));
            term.map(|it| (bytes.clone(), it)).into_iter().collect()
        }
        _ => Vec::new(),
    };
    Statement { bytes, pieces, is_address }
}

fn finish(number: Number, bytes: u64, ty: Ty, is_address: bool) -> Term<Element> {
    let is_signed = number.is_signed;
    let term = if is_address || u64::from(number.bits) < 8 * bytes { number.extended(is_signed) } else { number.term };
    if ty.space() == Some(space::LOCAL) && bytes == 8 { term.with(DW_OP_or, LOCAL_BIT) } else { term }
}

fn is_scalar(ty: Ty) -> bool {
    matches!(ty.shape(), Shape::Int(..=64) | Shape::Float(_) | Shape::BFloat | Shape::Pointer(..=space::GENERIC))
}

/// The elements of a vector, or the limbs of a wide integer.
fn split(value: Val, bytes: &Range<u64>, parts: Parts) -> Vec<(Range<u64>, Term<Element>)> {
    let size = match (value.ty().shape(), value.ty().element().shape()) {
        (Shape::Vector(..), Shape::Int(bits @ (8 | 16 | 32 | 64)) | Shape::Float(bits)) => u64::from(bits / 8),
        (Shape::Int(_), _) => 8,
        _ => return Vec::new(),
    };
    let terms = match value.ty().lanes().filter(|_| value.is_constant()) {
        Some(count) => (0..count).map(|index| constant(value.member(index)?)).collect(),
        None => parts(value),
    };
    let places = bytes.clone().step_by(size as usize).map(|start| start..bytes.end.min(start + size));
    places.zip(terms).filter_map(|(place, term)| Some((place, term?))).collect()
}

fn constant(value: Val) -> Option<Term<Element>> {
    Some(Term::Constant(match value.kind() {
        Kind::LLVMConstantFPValueKind if value.ty().element_bits() > 0 => value.float_bits(),
        Kind::LLVMConstantPointerNullValueKind => 0,
        _ => value.as_int()?,
    }))
}

fn argument(record: Record, index: u32, parts: Parts) -> Option<Number> {
    let value = record.value(index).filter(|it| is_scalar(it.ty()))?;
    let term = if value.is_constant() { constant(value)? } else { parts(value).pop()?? };
    let bits = match value.ty().shape() {
        Shape::Pointer(space::LOCAL) => u32::BITS,
        Shape::Int(bits) | Shape::Float(bits) => bits,
        Shape::BFloat => u16::BITS,
        _ => u64::BITS,
    };
    Some(Number { term, bits, is_signed: false })
}

fn evaluate(record: Record, words: &[&str], parts: Parts) -> Option<Number> {
    let mut stack = Vec::new();
    if !words.contains(&"DW_OP_LLVM_arg") {
        stack.push(argument(record, 0, parts)?);
    }
    let mut words = words.iter().copied();
    while let Some(word) = words.next() {
        let number = match word {
            "DW_OP_LLVM_arg" => argument(record, words.next()?.parse().ok()?, parts)?,
            "DW_OP_constu" | "DW_OP_consts" => Number::whole(Term::Constant(words.next()?.parse().ok()?)),
            "DW_OP_plus_uconst" => {
                let sum = stack.pop()?;
                Number { term: sum.term.with(DW_OP_plus, words.next()?.parse().ok()?), ..sum }
            }
            "DW_OP_LLVM_convert" => {
                let (old, bits) = (stack.pop()?, words.next()?.parse().ok().filter(|&it| it <= u64::BITS)?);
                let was_signed = old.is_signed;
                let term = if bits > old.bits { old.extended(was_signed) } else { old.term };
                Number { term, bits, is_signed: words.next()? == "DW_ATE_signed" }
            }
            _ => {
                let operator = OPERATORS.into_iter().find(|it| it.static_string() == Some(word))?;
                let (right, left) = (stack.pop()?, stack.pop()?);
                let (bits, is_signed) = (left.bits.min(right.bits), left.is_signed);
                let shifts_down = operator == DW_OP_shr || operator == DW_OP_shra;
                let right = if shifts_down || operator == DW_OP_shl { right.extended(false) } else { right.term };
                let left = if shifts_down { left.term.extended(bits, operator == DW_OP_shra) } else { left.term };
                Number { term: left.apply(operator, right), bits, is_signed }
            }
        };
        stack.push(number);
    }
    stack.pop()
}
