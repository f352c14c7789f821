//! What is known of a module so far, and the text that is written for it.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use bumpalo::Bump;
use rspirv::spirv::Decoration;
use rustc_hash::FxHashMap;

use super::types::{Kind, Ty, Type, Value, list};
use super::words::{Id, Instruction, Result};
use crate::options::Options;
use crate::tables::SpirvSet;

pub(super) struct Translator<'a> {
    /// Holds the types, and the spellings of values.
    pub arena: &'a Bump,
    pub text: String,
    /// The functions that are called but not defined, by symbol.
    pub declarations: BTreeMap<String, String>,
    metadata: Vec<String>,
    temporaries: u32,
    types: FxHashMap<Id, &'a Cell<Option<Ty<'a>>>>,
    pub values: FxHashMap<Id, Value<'a>>,
    pub options: &'a Options,
    /// The specialization constants that the module has.
    pub spec_ids: BTreeSet<u32>,
    /// What is wrong with a value that the user gives.
    pub misuse: Option<String>,
    pub names: FxHashMap<Id, String>,
    pub decorations: FxHashMap<Id, Vec<&'a [u32]>>,
    pub sets: FxHashMap<Id, SpirvSet>,
    /// Built-in variables, constant samplers and constants that take instructions, which each function that names them
    /// makes for itself.
    pub per_function: FxHashMap<Id, Instruction<'a>>,
    pub may_contract: bool,
}

/// Text between LLVM's quotes.
pub(super) fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

impl<'a> Translator<'a> {
    pub fn new(arena: &'a Bump, options: &'a Options) -> Self {
        Self {
            arena,
            text: "target triple = \"spir64-unknown-unknown\"\n".into(),
            declarations: BTreeMap::new(),
            // Divisions refer to this node.
            metadata: vec!["float 2.5".into()],
            temporaries: 0,
            types: FxHashMap::default(),
            values: FxHashMap::default(),
            options,
            spec_ids: BTreeSet::new(),
            misuse: None,
            names: FxHashMap::default(),
            decorations: FxHashMap::default(),
            sets: FxHashMap::default(),
            per_function: FxHashMap::default(),
            may_contract: true,
        }
    }

    pub fn finish(self) -> String {
        let metadata = self.metadata.iter().enumerate().map(|(number, items)| format!("!{number} = !{{{items}}}"));
        [self.text].into_iter().chain(self.declarations.into_values()).chain(metadata).collect::<Vec<_>>().join("\n")
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
    }

    /// Writes an instruction and gives its result.
    pub fn emit(&mut self, ty: Ty<'a>, instruction: String) -> Value<'a> {
        self.temporaries += 1;
        let result = self.spelled(ty, format_args!("%t{}", self.temporaries));
        self.text.extend([result.text, " = ", &instruction, "\n"]);
        result
    }

    pub fn cast(&mut self, cast: &str, value: Value, ty: Ty<'a>) -> Value<'a> {
        self.emit(ty, format!("{cast} {value} to {ty}"))
    }

    pub fn binary(&mut self, name: &str, a: Value<'a>, b: &str) -> Value<'a> {
        let ty = if name.contains("cmp") { self.like(a.ty, 1) } else { a.ty };
        self.emit(ty, format!("{name} {a}, {b}"))
    }

    /// An integer of another width.
    pub fn resized(&mut self, value: Value<'a>, bits: u32) -> Value<'a> {
        let cast = ["zext", "bitcast", "trunc"][(value.ty.bits().cmp(&bits) as isize + 1) as usize];
        self.cast(cast, value, self.int(bits))
    }

    /// Adds a node of metadata and gives its name.
    pub fn node(&mut self, items: impl IntoIterator<Item = String>) -> String {
        self.metadata.push(list(items));
        format!("!{}", self.metadata.len() - 1)
    }

    pub fn spelled(&self, ty: Ty<'a>, text: impl ToString) -> Value<'a> {
        Value::new(ty, self.arena.alloc_str(&text.to_string()))
    }

    pub fn word(&self, number: u64) -> Value<'a> {
        self.spelled(self.int(32), number)
    }

    pub fn name_value(&mut self, ty: Ty<'a>, id: Id) -> Value<'a> {
        let value = self.spelled(ty, format_args!("%v{id}"));
        self.values.insert(id, value);
        value
    }

    pub fn value(&self, id: Id) -> Result<Value<'a>> {
        self.values.get(&id).copied().ok_or_else(|| format!("%{id} is no value"))
    }

    pub fn each_value(&self, ids: &[Id]) -> Result<Vec<Value<'a>>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    pub fn new_type(&self, text: impl AsRef<str>, kind: Kind<'a>) -> Ty<'a> {
        self.arena.alloc(Type { text: self.arena.alloc_str(text.as_ref()), kind })
    }

    pub fn void(&self) -> Ty<'a> {
        self.new_type("void", Kind::Other)
    }

    pub fn int(&self, bits: u32) -> Ty<'a> {
        self.new_type(format!("i{bits}"), Kind::Int(bits))
    }

    pub fn vector(&self, element: Ty<'a>, count: u32) -> Ty<'a> {
        self.new_type(format!("<{count} x {element}>"), Kind::Vector(element, count))
    }

    /// Integers of a width, in the shape of `ty`.
    pub fn like(&self, ty: Ty, bits: u32) -> Ty<'a> {
        ty.lanes().map_or_else(|| self.int(bits), |count| self.vector(self.int(bits), count))
    }

    /// The same pointer, to another type.
    pub fn pointing_to(&self, pointer: Value<'a>, to: Option<Ty<'a>>) -> Result<Value<'a>> {
        let space = pointer.ty.space().ok_or_else(|| format!("`{}` is no pointer", pointer.ty))?;
        Ok(Value {
            ty: self.new_type(pointer.ty.text, Kind::Pointer(space, self.arena.alloc(Cell::new(to)))),
            ..pointer
        })
    }

    /// Where the type of this id is or will be.
    pub fn slot(&mut self, id: Id) -> &'a Cell<Option<Ty<'a>>> {
        let arena = self.arena;
        self.types.entry(id).or_insert_with(|| arena.alloc(Cell::new(None)))
    }

    pub fn ty(&self, id: Id) -> Result<Ty<'a>> {
        self.types.get(&id).and_then(|slot| slot.get()).ok_or_else(|| format!("%{id} is no type"))
    }

    /// The type of an instruction's result. It stays private if it comes from a pointer into a built-in variable.
    pub fn result_type(&self, instruction: Instruction, source: Option<&Id>) -> Result<Ty<'a>> {
        let ty = instruction.ty.map_or_else(|| Ok(self.void()), |ty| self.ty(ty))?;
        let source = source.and_then(|source| self.values.get(source)).map(|source| source.ty.kind);
        if matches!(source, Some(Kind::BuiltIn(_))) && ty.space().is_some() { self.built_in(ty) } else { Ok(ty) }
    }

    pub fn built_in(&self, pointer: Ty<'a>) -> Result<Ty<'a>> {
        Ok(self.new_type("ptr", Kind::BuiltIn(pointer.pointee()?)))
    }

    /// The operands of each decoration of this kind.
    pub fn decorations(&self, id: Id, kind: Decoration) -> impl Iterator<Item = &'a [u32]> {
        let all = self.decorations.get(&id).into_iter().flatten();
        all.filter_map(move |&words| words.strip_prefix(&[kind as u32]))
    }

    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.decorations(id, kind).next().map(|operands| operands.first().copied().unwrap_or(0))
    }

    pub fn alignment(&self, id: Id) -> String {
        // clang 22 keeps a signed byte of it: 128 has its lowest bit right, and 0 stands for at least 256.
        let stated = self.decoration(id, Decoration::Alignment).map(|bytes| if bytes == 0 { 256 } else { bytes });
        let by_id = || self.value(self.decoration(id, Decoration::AlignmentId)?).ok()?.bits?.try_into().ok();
        let stated = stated.or_else(by_id).filter(|&bytes| bytes > 0);
        stated.map(|bytes| format!(", align {}", 1u32 << bytes.trailing_zeros())).unwrap_or_default()
    }

    /// A global name that no other has.
    pub fn symbol(&self, id: Id) -> String {
        let name = self.names.get(&id).map_or("", |name| name.trim_start_matches("llvm."));
        format!("@{}", quoted(&format!("{name}.{id}")))
    }
}
