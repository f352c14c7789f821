//! The operands and formulas of a rule's statements, which contain each other.

use super::grammar::Number;
use crate::source::Span;

#[derive(Clone)]
pub(super) enum Typing {
    Flag,
    Fixed(usize),
    Like(Operand),
}

#[derive(Clone)]
pub(super) struct Operand {
    pub source: Source,
    pub modifier: Option<char>,
    pub element: Option<Formula>,
    pub casts: Vec<Cast>,
    pub span: Span,
}

#[derive(Clone)]
pub(super) enum Source {
    Null,
    Result,
    Binding(usize),
    Temporary(usize),
    Predefined(String),
    Literal(Number),
    Formula(Box<Formula>),
    /// Four bits of each of these constants, the first highest.
    Nibbles(Vec<usize>),
}

#[derive(Clone)]
pub(super) enum Cast {
    /// The same bytes, or the lowest of them, as this type.
    Type(usize),
    Unsigned,
    /// Without its sign, by the modifier `(abs)`.
    Absolute,
    /// With a copy for each lane, even where the value is uniform.
    Each,
    /// As the first live lane has it.
    First,
    /// The bytes of all lanes and elements, as one run of dwords.
    Dwords,
    /// The dwords that a handle stands for.
    Storage,
    /// A uniform vector's elements, one for each lane of a whole-thread instruction.
    Run,
    /// Those elements again and again, over all lanes.
    Repeated,
    /// All lanes of each element in turn, as one uniform vector.
    Block,
    /// Such a vector to write, which `deal` makes the value.
    Room,
    /// `Dwords` of a vector, or else `Storage`.
    Registers,
    /// So many elements of a type, from a byte of a uniform vector on.
    From(Formula, Box<Typing>, Formula),
    /// One of the parts of each lane's bytes that have this type.
    Piece(usize, Formula),
    /// The register at a byte.
    At(Formula),
    /// The lanes from this one on, whichever the instruction starts at.
    Lane(Formula),
    /// A uniform vector's elements by a vertical stride, a width and a horizontal stride, likewise.
    Region([Formula; 3]),
}

#[derive(Clone)]
pub(super) enum Formula {
    Number(i64),
    /// Of a `const` or a `repeat`.
    Local(usize),
    /// The binding of a constant operand.
    Constant(usize),
    Lanes,
    /// The lanes that one instruction can have.
    Chunk,
    Feature(usize),
    /// With an index for each level of a list or a table.
    Parameter(usize, Vec<Formula>),
    Length(usize),
    /// `count`, `bytes`, `is_uniform` or `is_true`.
    Measure(&'static str, Source),
    /// An operator, a function, or `if`.
    Apply(&'static str, Vec<Formula>),
}

impl Formula {
    pub fn of(name: &'static str, a: Self, b: Self) -> Self {
        Self::Apply(name, vec![a, b])
    }

    /// The feature that it asks for, and whether it must be there.
    pub fn as_feature(&self) -> Option<(usize, bool)> {
        match self {
            &Self::Feature(feature) => Some((feature, true)),
            Self::Apply("==", both) if let [Self::Feature(feature), Self::Number(0)] = both[..] => {
                Some((feature, false))
            }
            _ => None,
        }
    }
}
