//! A number that a debugger computes for one lane.

use gimli::{DW_OP_and, DW_OP_shl, DW_OP_shra, DwOp};

/// It has 64 bits. Where it stands for a narrower number, the upper ones are anything.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term<L> {
    Leaf(L),
    Constant(u64),
    Lane,
    /// The number of lanes.
    Width,
    Binary(DwOp, Box<[Self; 2]>),
}

impl<L> Term<L> {
    pub fn apply(self, operator: DwOp, other: Self) -> Self {
        Self::Binary(operator, Box::new([self, other]))
    }

    pub fn with(self, operator: DwOp, constant: u64) -> Self {
        self.apply(operator, Self::Constant(constant))
    }

    /// So many low bits, extended to all.
    pub fn extended(self, bits: u32, is_signed: bool) -> Self {
        match u64::from(u64::BITS - bits.clamp(1, u64::BITS)) {
            0 => self,
            unused if is_signed => self.with(DW_OP_shl, unused).with(DW_OP_shra, unused),
            unused => self.with(DW_OP_and, u64::MAX >> unused),
        }
    }

    pub fn each_leaf(&self, visit: &mut impl FnMut(&L)) {
        match self {
            Self::Leaf(leaf) => visit(leaf),
            Self::Binary(_, operands) => operands.iter().for_each(|it| it.each_leaf(visit)),
            _ => {}
        }
    }

    /// With a term in place of each leaf. Nothing if a leaf has none.
    pub fn expand<M>(&self, meaning: &mut impl FnMut(&L) -> Option<Term<M>>) -> Option<Term<M>> {
        Some(match self {
            Self::Leaf(leaf) => meaning(leaf)?,
            Self::Constant(bits) => Term::Constant(*bits),
            Self::Lane => Term::Lane,
            Self::Width => Term::Width,
            Self::Binary(operator, both) => both[0].expand(meaning)?.apply(*operator, both[1].expand(meaning)?),
        })
    }
}
