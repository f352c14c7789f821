//! SPIR-V's types and values, as LLVM spells them and as symbols mangle them.

use std::cell::Cell;
use std::fmt;

use super::words::{Id, Result};
use crate::llvm::signature::{Number, Parameter};

pub(super) type Ty<'a> = &'a Type<'a>;

pub(super) struct Type<'a> {
    pub text: &'a str,
    pub kind: Kind<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Kind<'a> {
    /// Booleans have one bit.
    Int(u32),
    Float(u32),
    Vector(Ty<'a>, u32),
    Array(Ty<'a>, u64),
    /// Its fields, and whether they are packed.
    Struct(&'a [Ty<'a>], bool),
    /// A module may declare what it points to later.
    Pointer(u32, &'a Cell<Option<Ty<'a>>>),
    /// A pointer into a built-in variable. Those are private here, whatever their class.
    BuiltIn(Ty<'a>),
    /// An image, a sampler or an event, by its name in symbols.
    Handle(&'a str),
    Other,
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub ty: Ty<'a>,
    pub text: &'a str,
    /// The bits of an integer constant.
    pub bits: Option<u64>,
    /// Those of a composite constant, or an image and its sampler.
    pub members: &'a [Id],
    /// SPIR-V's integers have no sign, so an operation that calls a builtin supplies one.
    pub is_signed: bool,
}

impl<'a> Type<'a> {
    pub fn lanes(&self) -> Option<u32> {
        if let Kind::Vector(_, count) = self.kind { Some(count) } else { None }
    }

    /// A vector's element type, or the type itself.
    pub fn element(&'a self) -> Ty<'a> {
        if let Kind::Vector(element, _) = self.kind { element } else { self }
    }

    /// The width of a number, or of a vector's numbers; else 0.
    pub fn bits(&'a self) -> u32 {
        if let Kind::Int(bits) | Kind::Float(bits) = self.element().kind { bits } else { 0 }
    }

    pub fn space(&self) -> Option<u32> {
        match self.kind {
            Kind::Pointer(space, _) => Some(space),
            Kind::BuiltIn(_) => Some(0),
            _ => None,
        }
    }

    pub fn pointee(&self) -> Result<Ty<'a>> {
        match self.kind {
            Kind::Pointer(_, to) => to.get().ok_or_else(|| "a pointer is to no type".into()),
            Kind::BuiltIn(to) => Ok(to),
            _ => Err(format!("`{self}` is no pointer")),
        }
    }

    pub fn member(&self, index: u32) -> Result<Ty<'a>> {
        match self.kind {
            Kind::Vector(element, _) | Kind::Array(element, _) => Ok(element),
            Kind::Struct(fields, _) if (index as usize) < fields.len() => Ok(fields[index as usize]),
            _ => Err(format!("`{self}` has no member {index}")),
        }
    }

    /// LLVM's cast that keeps the bits.
    pub fn cast_to(&'a self, other: Ty<'a>) -> &'static str {
        match (self.element().space(), other.element().space()) {
            (Some(from), Some(to)) if from != to => "addrspacecast",
            (Some(_), None) => "ptrtoint",
            (None, Some(_)) => "inttoptr",
            _ => "bitcast",
        }
    }

    /// The type as a builtin's parameter, as far as SPIR-V keeps it.
    pub fn parameter(&'a self, is_signed: bool) -> Option<Parameter> {
        let (bits, lanes) = (self.bits(), self.lanes().unwrap_or(1));
        Some(match self.element().kind {
            Kind::Int(_) => Parameter::Number { kind: Number::integer(is_signed && bits > 1), bits, lanes },
            Kind::Float(_) => Parameter::Number { kind: Number::Float, bits, lanes },
            Kind::Handle(name) if lanes == 1 => Parameter::Named(name.into()),
            _ => {
                let to = self.pointee().ok().filter(|to| to.bits() > 0).and_then(|to| to.parameter(is_signed));
                Parameter::pointer(self.space()?, to.unwrap_or(Parameter::Void))
            }
        })
    }

    /// OpenCL C's name for the type. An integer of an odd width has that of the next wider one.
    pub fn source_name(&'a self, is_signed: bool) -> String {
        match (self.kind, self.pointee()) {
            (Kind::Int(bits), _) => {
                Parameter::scalar(Number::integer(is_signed), bits.next_power_of_two().max(8)).to_string()
            }
            (Kind::Float(_), _) => self.text.into(),
            (Kind::Vector(element, count), _) if self.bits() > 0 => {
                format!("{}{count}", element.source_name(is_signed))
            }
            (Kind::Handle(name), _) => {
                ["_ro", "_wo", "_rw", "ocl_"].iter().fold(name.to_owned(), |name, part| name.replace(part, "")) + "_t"
            }
            (_, Ok(to)) if to.bits() > 0 => to.source_name(is_signed) + "*",
            _ if self.space().is_some() => "void*".into(),
            _ => "struct".into(),
        }
    }
}

impl<'a> Value<'a> {
    pub fn new(ty: Ty<'a>, text: &'a str) -> Self {
        Self { ty, text, bits: None, members: &[], is_signed: true }
    }

    pub fn unsigned(self) -> Self {
        Self { is_signed: false, ..self }
    }

    pub fn integer(self) -> Result<u64> {
        self.bits.ok_or_else(|| format!("{} is no integer constant", self.text.replace("%v", "%")))
    }

    /// Whether only a function can name it.
    pub fn is_local(self) -> bool {
        self.text.starts_with('%')
    }

    /// An instruction that yields it.
    pub fn copy(self) -> String {
        format!("select i1 true, {self}, {self}")
    }
}

/// The number that the low `width` bits stand for.
pub(super) fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// Between commas.
pub(super) fn list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text)
    }
}

/// With its type in front.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}
