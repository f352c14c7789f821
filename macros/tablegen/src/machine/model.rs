//! The checked description of the hardware and of vISA. Indices refer to the vectors of [`Machine`].

use std::collections::BTreeSet;

use crate::diagnostic::Diagnostic;
use crate::source::{Name, Span};

#[derive(Default)]
pub(crate) struct Machine {
    pub features: Vec<Feature>,
    pub parameters: Vec<Parameter>,
    /// Parents come before their children, and the mere devices last.
    pub platforms: Vec<Platform>,
    /// The one named `type` lists vISA's element types.
    pub enums: Vec<Enumeration>,
    pub typesets: Vec<Typeset>,
    pub lookups: Vec<Lookup>,
    pub opcodes: Vec<Opcode>,
    pub word_maps: Vec<WordMap>,
    pub raw_messages: Vec<RawMessage>,
}

pub(crate) struct RawMessage {
    pub name: Name,
    pub docs: String,
    /// The number of its unit.
    pub function: u32,
    /// The bits of its descriptor that never change.
    pub fixed: u32,
    pub fields: Vec<(Name, std::ops::Range<u32>)>,
}

pub(crate) trait Named {
    const KIND: &str;
    fn name(&self) -> &Name;
}

macro_rules! named {
    ($($ty:ty => $kind:literal),*) => {$(
        impl Named for $ty {
            const KIND: &str = $kind;
            fn name(&self) -> &Name {
                &self.name
            }
        }
    )*};
}
named!(Feature => "feature", Parameter => "parameter", Platform => "platform", Enumeration => "enum",
    Variant => "value", Typeset => "type set", Lookup => "lookup", Opcode => "opcode", Operand => "operand", Field => "field",
    RawMessage => "raw message");

pub(crate) fn position<T: Named>(among: &[T], name: &str) -> Option<usize> {
    among.iter().position(|thing| thing.name().text == name)
}

/// The index of the thing called `name`, or "unknown ..." with a suggestion.
pub(crate) fn find<T: Named>(among: &[T], name: &Name) -> Result<usize, Diagnostic> {
    position(among, &name.text)
        .ok_or_else(|| Diagnostic::unknown(T::KIND, name, among.iter().map(|thing| thing.name().text.as_str())))
}

/// Adds `thing`, unless its name is taken or would be in generated code.
pub(crate) fn define<T: Named>(among: &mut Vec<T>, thing: T) -> Result<(), Diagnostic> {
    let letters = |name: &Name| name.text.replace('_', "").to_lowercase();
    let new = letters(thing.name());
    thing.name().clone().starting_with_letter()?;
    if let Some(first) = among.iter().find(|other| letters(other.name()) == new) {
        return Err(Diagnostic::duplicate(T::KIND, thing.name(), first.name().span));
    }
    among.push(thing);
    Ok(())
}

pub(crate) struct Feature {
    pub name: Name,
    pub docs: String,
    /// A platform that loses one of these loses this feature too.
    pub needs: Vec<usize>,
    /// Whether some platform has it.
    pub is_given: bool,
}

pub(crate) struct Parameter {
    pub name: Name,
    pub docs: String,
    pub kind: LiteralKind,
    /// For a platform that neither states nor inherits a value.
    pub default: Option<Literal>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LiteralKind {
    Number,
    Boolean,
    Text,
    /// Numbers.
    List,
    /// Lists of numbers.
    Table,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Number(u32),
    Boolean(bool),
    Text(String),
    List(Vec<Literal>),
}

impl Literal {
    pub fn number(&self) -> Option<u32> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }
}

pub(crate) struct Platform {
    pub name: Name,
    pub docs: String,
    pub aliases: Vec<String>,
    pub parent: Option<usize>,
    pub features: BTreeSet<usize>,
    /// One for each of [`Machine::parameters`].
    pub values: Vec<Literal>,
    pub device: Option<Device>,
    /// Only a `device` defines it.
    pub is_mere_device: bool,
}

pub(crate) struct Device {
    pub names: Vec<String>,
    pub pci_ids: Vec<u32>,
    pub is_early: bool,
}

pub(crate) struct Enumeration {
    pub name: Name,
    pub docs: String,
    pub attributes: Vec<(Name, LiteralKind)>,
    pub variants: Vec<Variant>,
}

pub(crate) struct Variant {
    pub name: Name,
    pub docs: String,
    /// The first is printed; all are read.
    pub spellings: Vec<String>,
    /// One for each of [`Enumeration::attributes`].
    pub values: Vec<Literal>,
}

/// A bit for each variant of the enum `type`.
pub(crate) type Types = u32;

pub(crate) struct Typeset {
    pub name: Name,
    pub types: Types,
}

/// What the constants that an intrinsic is given mean in a field.
pub(crate) struct Lookup {
    pub name: Name,
    /// Each constant, with a number or the name of an enum's value.
    pub entries: Vec<(u32, Name)>,
}

pub(crate) struct Opcode {
    pub name: Name,
    pub docs: String,
    pub is_message: bool,
    pub operands: Vec<Operand>,
    pub fields: Vec<Field>,
    /// Features.
    pub needs: Vec<usize>,
    /// Of [`MODIFIERS`].
    pub allows: Vec<String>,
    /// Of [`PROPERTIES`].
    pub properties: Vec<String>,
    /// Operands that may change places.
    pub commutes: Vec<usize>,
    /// The execution sizes; empty when all are legal.
    pub lanes: Vec<u32>,
    /// Operand types must fit one of these, if there are any.
    pub type_maps: Vec<TypeMap>,
    /// Each condition, with what to say when it fails.
    pub requirements: Vec<Stated>,
    /// A field, the value that the compiler gives it, and when.
    pub adaptations: Vec<(usize, i64, Stated)>,
    pub text: String,
    pub syntax: Vec<Piece>,
    /// Each role that an operand or a field has, with that one's index.
    pub roles: Vec<(usize, usize)>,
    pub behaviour: Option<Behaviour>,
    pub effects: Effects,
}

/// A formula, and its text.
pub(crate) type Stated = (Expression, String);

/// What a message does. Kinds, roles and settings are indices into the vocabulary.
pub(crate) struct Behaviour {
    pub span: Span,
    pub kind: usize,
    /// The operands that a variadic one stands for: the role of each, and when it is there.
    pub rest: Vec<(Option<usize>, Option<Stated>)>,
    pub settings: Vec<(usize, Stated)>,
}

/// The word of one of the vocabulary's lists that each value of an enum stands for, and where that is said.
pub(crate) struct WordMap {
    pub enumeration: usize,
    pub list: usize,
    pub words: Vec<Option<(usize, Span)>>,
    pub otherwise: Option<(usize, Span)>,
}

impl WordMap {
    pub fn word(&self, variant: usize) -> Option<usize> {
        self.words[variant].or(self.otherwise).map(|(word, _)| word)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum PredicateUse {
    #[default]
    Masks,
    Chooses,
    Written,
}

#[derive(Default)]
pub(crate) struct Effects {
    pub predicate: PredicateUse,
    /// The operand that is written in two halves.
    pub halves: Option<usize>,
    pub sizes: Vec<(usize, Stated)>,
    pub usages: Vec<Usage>,
}

pub(crate) struct Usage {
    pub verb: String,
    pub target: Target,
    pub size: Option<Stated>,
    pub condition: Option<Stated>,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Operand(usize),
    State(usize),
}

/// `negate` covers `(-)`, `(abs)` and `(-abs)`; `invert` is `(~)`.
pub(crate) const MODIFIERS: &[&str] = &["predicate", "saturate", "negate", "invert"];
pub(crate) const PROPERTIES: &[&str] =
    &["load", "store", "branch", "synchronizing", "sampler", "unsplittable", "fragile"];
pub(crate) const OPERAND_KINDS: &[&str] = &[
    "vector",
    "scalar",
    "raw",
    "payload",
    "value",
    "cell",
    "predicate",
    "address",
    "address_of",
    "state",
    "surface",
    "sampler",
    "label",
    "function",
    "variable",
    "recent",
];

pub(crate) struct Operand {
    pub name: Name,
    pub is_output: bool,
    /// Of [`OPERAND_KINDS`].
    pub kinds: Vec<String>,
    pub optional: bool,
    pub variadic: bool,
    /// How many bytes a message moves through it.
    pub size: Option<Stated>,
}

pub(crate) struct Field {
    pub name: Name,
    pub kind: FieldKind,
    /// A number, or the index of a variant.
    pub default: u32,
    /// The legal values; empty when all are.
    pub choices: Vec<u32>,
    /// Its first byte in an instruction's packed fields.
    pub offset: usize,
}

#[derive(Clone, PartialEq)]
pub(crate) enum FieldKind {
    Enum(usize),
    /// Printed as this text when set.
    Flag(String),
    Number {
        bytes: usize,
        notation: Notation,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Notation {
    Decimal,
    /// Bare hexadecimal digits.
    Hex,
    /// An offset: `+0x10` or `-0x10`.
    Signed,
}

impl FieldKind {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Number { bytes, .. } => *bytes,
            Self::Enum(_) | Self::Flag(_) => 1,
        }
    }
}

pub(crate) struct TypeMap {
    /// One for each operand.
    pub types: Vec<Types>,
    pub needs: Vec<usize>,
    /// Whether the finalizer emulates it where those features are missing.
    pub emulated: bool,
}

/// A part of an instruction's text.
pub(crate) enum Piece {
    Text(String),
    Exec,
    Saturate,
    Field(usize),
    Operand(usize),
    /// Left out when its fields have their defaults and its operands are null.
    Optional(Vec<Piece>),
}

#[derive(Clone)]
pub(crate) enum Expression {
    Number(u32),
    Boolean(bool),
    /// A list of the vocabulary, and one of its words.
    Word(usize, usize),
    /// A field, and the [`WordMap`] of its enum.
    WordOf(usize, usize),
    Lanes,
    Field(usize),
    Feature(usize),
    Parameter(usize),
    /// The index of a variant in its enum.
    Variant(usize),
    /// A field, and an attribute of its enum.
    Attribute(usize, usize),
    /// Whether the operand is not null.
    Present(usize),
    /// The size of the operand's elements.
    ElementBytes(usize),
    IsFloat(usize),
    /// The least power of two that is not smaller.
    PowerOfTwo(Box<Expression>),
    Not(Box<Expression>),
    /// An operator, or one of the functions `round_up`, `min` and `max`.
    Binary(String, Box<[Expression; 2]>),
    Conditional(Box<[Expression; 3]>),
    /// What an extension of the language has already made Rust of.
    Code(proc_macro2::TokenStream),
}

impl Expression {
    /// Whether it asks for the word of an enum's value, which may have none.
    pub fn needs_words(&self) -> bool {
        match self {
            Self::WordOf(..) => true,
            Self::Not(inner) | Self::PowerOfTwo(inner) => inner.needs_words(),
            Self::Binary(_, parts) => parts.iter().any(Self::needs_words),
            Self::Conditional(parts) => parts.iter().any(Self::needs_words),
            _ => false,
        }
    }
}

impl Machine {
    pub fn word_map(&self, enumeration: usize, list: usize) -> Option<usize> {
        self.word_maps.iter().position(|map| (map.enumeration, map.list) == (enumeration, list))
    }

    pub fn types(&self) -> &[Variant] {
        position(&self.enums, "type").map_or(&[], |index| &self.enums[index].variants)
    }

    /// The types that a type or a type set stands for.
    pub fn type_set(&self, name: &Name) -> Result<Types, Diagnostic> {
        if let Some(index) = position(self.types(), &name.text) {
            return Ok(1 << index);
        }
        let known = self.types().iter().map(Named::name).chain(self.typesets.iter().map(Named::name));
        position(&self.typesets, &name.text)
            .map(|index| self.typesets[index].types)
            .ok_or_else(|| Diagnostic::unknown("type", name, known.map(|name| name.text.as_str())))
    }
}
