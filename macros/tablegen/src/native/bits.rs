//! Lists of an instruction's bits, and who uses each.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::grammar::{Node, Rule, number};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

pub(super) const FULL_BITS: u32 = 128;
pub(super) const COMPACT_BITS: u32 = 64;

/// Bits of an instruction that together hold a number.
#[derive(Clone)]
pub(super) struct Bits {
    /// The lowest first. Each is a run's first bit, or none for zeros that are not stored, and its length.
    runs: Vec<(Option<u32>, u32)>,
    pub span: Span,
}

fn ones(count: u32) -> u128 {
    u128::MAX >> (FULL_BITS - count)
}

impl Bits {
    /// `size` is the instruction's.
    pub fn check(node: &Node, size: u32) -> Result<Self, Diagnostic> {
        let mut bits = Self { runs: Vec::new(), span: node.span() };
        for run in node.children() {
            let (high, low) = (number(&run.child(0)), number(&run.children().last().expect("it has a number")));
            let (start, length) = match run.rule() {
                Rule::gap if high > 0 => (None, high),
                Rule::range if low <= high && high < size => (Some(low), high - low + 1),
                _ => return Err(run.error(format!("expected HIGH:LOW below {size}, or a gap of at least 1"))),
            };
            if bits.width() + length > 64 {
                return Err(node.error("a number has at most 64 bits"));
            } else if start.is_some_and(|start| bits.mask() & ones(length) << start != 0) {
                return Err(run.error("these bits are listed twice"));
            }
            bits.runs.insert(0, (start, length));
        }
        Ok(bits)
    }

    pub fn width(&self) -> u32 {
        self.runs.iter().map(|(_, length)| length).sum()
    }

    pub fn mask(&self) -> u128 {
        self.runs.iter().filter_map(|&(start, length)| Some(ones(length) << start?)).fold(0, |all, run| all | run)
    }

    /// The instruction that has a number in these bits, and zeros elsewhere.
    pub fn place(&self, node: &Node) -> Result<u128, Diagnostic> {
        let (mut rest, mut placed) = (u128::from(number(node)), 0);
        for &(start, length) in &self.runs {
            match start {
                Some(start) => placed |= (rest & ones(length)) << start,
                None if rest & ones(length) != 0 => break,
                None => {}
            }
            rest >>= length;
        }
        if rest == 0 { Ok(placed) } else { Err(node.error("this does not fit").label(self.span, "in these bits")) }
    }

    /// Each run alone, the highest first.
    pub fn columns(&self) -> impl Iterator<Item = Self> {
        self.runs.iter().rev().map(|&run| Self { runs: vec![run], span: self.span })
    }
}

impl ToTokens for Bits {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let runs = self.runs.iter().map(|&(start, length)| {
            let (start, length) = (start.map(|start| start as u8), length as u8);
            start.map_or(quote!((None, #length)), |start| quote!((Some(#start), #length)))
        });
        tokens.extend(quote!(Bits(&[#(#runs),*])));
    }
}

/// The bits that some clauses may use, each with its clause.
#[derive(Clone, Default)]
pub(super) struct Owners(pub Vec<(u128, Span)>);

impl Owners {
    pub fn of(bits: &Bits) -> Self {
        Self(vec![(bits.mask(), bits.span)])
    }

    /// Adds clauses that hold together with these.
    pub fn claim(&mut self, more: Self) -> Result<(), Diagnostic> {
        for &(mask, span) in &more.0 {
            if let Some(&(other, first)) = self.0.iter().find(|(other, _)| other & mask != 0) {
                let message = format!("two fields overlap at bit {}", (other & mask).trailing_zeros());
                return Err(Diagnostic::new(span, message).label(first, "this has it too"));
            }
        }
        self.allow(more);
        Ok(())
    }

    /// Adds clauses that hold instead of these.
    pub fn allow(&mut self, more: Self) {
        for owner in more.0 {
            if !self.0.contains(&owner) {
                self.0.push(owner);
            }
        }
    }
}
