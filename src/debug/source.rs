//! A program as its source has it.

use std::ops::Range;

use gimli::{DwAt, DwLang, DwTag};

#[derive(Clone, Debug, Default)]
pub(crate) struct Description {
    pub file: String,
    pub directory: String,
    pub language: Option<DwLang>,
    pub types: Vec<Entry>,
    /// Each comes after the one that it lies in.
    pub scopes: Vec<Scope>,
    /// The scope of each point. Point 0 stands for none.
    pub points: Vec<usize>,
    pub globals: Vec<Variable>,
}

/// A type, or a member, a dimension or an enumerator of one.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub tag: DwTag,
    pub name: String,
    pub ty: Option<usize>,
    pub numbers: Vec<(DwAt, i128)>,
    pub flags: Vec<DwAt>,
    pub children: Vec<Self>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    pub file: String,
    pub line: u32,
}

/// A block, a function, or an inlined copy of either.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub parent: Option<usize>,
    /// The function of the IR that has its code and its terms.
    pub owner: usize,
    pub function: Option<Function>,
    /// Where it is inlined.
    pub call: Option<Position>,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Function {
    pub name: String,
    pub position: Position,
    pub result: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub position: Position,
    pub ty: Option<usize>,
    pub bytes: u64,
    /// For a parameter, its number from 1; else 0.
    pub argument: u32,
    pub storage: Storage,
}

#[derive(Clone, Debug)]
pub(crate) enum Storage {
    /// In the order of their points.
    Bound(Vec<Binding>),
    Local(u64),
    Constant(u64),
    Global(u64),
}

/// What is known of a variable at some points. The pieces are in order and apart.
#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub points: Range<u32>,
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Piece {
    pub offset: u64,
    pub bytes: u64,
    /// An index into the terms of its scope's owner.
    pub term: usize,
    /// The term is where the bytes lie, and not their value.
    pub is_address: bool,
}
