//! SPIR-V's types, as LLVM spells them and as symbols mangle them.

use spirv::{Decoration, Op, StorageClass};

use super::words::{Id, Instruction, take};
use super::{Result, Translator};
use crate::llvm::api::space;

/// The longest spelling of a type or a constant. Each level of nesting can double it.
pub(super) const LONGEST_TEXT: usize = 1 << 26;

/// Marks the id of a type that the module does not declare.
const TWIN: Id = 1 << 31;

#[derive(Clone)]
pub(super) struct Type {
    pub text: String,
    pub kind: Kind,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Kind {
    /// Booleans have one bit.
    Int(u32),
    Float(u32),
    Vector(Id, u32),
    Array(Id),
    Struct(Vec<Id>),
    Pointer(u32, Id),
    /// An image, a sampler or an event, by its name in symbols.
    Handle(String),
    Other,
}

impl Type {
    pub fn lanes(&self) -> Option<u32> {
        if let Kind::Vector(_, count) = self.kind { Some(count) } else { None }
    }

    /// The spelling of a type of this shape with other elements.
    pub fn with_element(&self, element: &str) -> String {
        self.lanes().map_or(element.into(), |count| format!("<{count} x {element}>"))
    }

    pub fn pointer(&self) -> Result<(u32, Id)> {
        if let Kind::Pointer(space, to) = self.kind {
            Ok((space, to))
        } else {
            Err(format!("`{}` is no pointer", self.text))
        }
    }
}

pub(super) fn address_space(storage: u32) -> Result<u32> {
    use StorageClass::*;
    match StorageClass::from_u32(storage) {
        Some(Function | Input | Private | CodeSectionINTEL) => Ok(space::PRIVATE),
        Some(CrossWorkgroup) => Ok(space::GLOBAL),
        Some(UniformConstant) => Ok(space::CONSTANT),
        Some(Workgroup) => Ok(space::LOCAL),
        Some(Generic) => Ok(space::GENERIC),
        _ => Err(format!("storage class {storage} is not one of OpenCL's")),
    }
}

impl Translator<'_> {
    pub(super) fn ty(&self, id: Id) -> Result<&Type> {
        self.types.get(&id).ok_or_else(|| format!("%{id} is no type"))
    }

    pub(super) fn spelling(&self, id: Id) -> Result<String> {
        Ok(self.ty(id)?.text.clone())
    }

    /// A vector's element type, or the type itself.
    pub(super) fn element(&self, id: Id) -> Result<&Type> {
        if let Kind::Vector(element, _) = self.ty(id)?.kind { self.ty(element) } else { self.ty(id) }
    }

    /// The width of a number, or of a vector's numbers; else 0.
    pub(super) fn bits(&self, id: Id) -> Result<u32> {
        Ok(if let Kind::Int(bits) | Kind::Float(bits) = self.element(id)?.kind { bits } else { 0 })
    }

    pub(super) fn declare_type(&mut self, instruction: Instruction) -> Result {
        let ([id], operands) = instruction.operands()?;
        let handle =
            |text: &str, name: &str| (format!("target(\"spirv.{text}\")"), Kind::Handle(format!("ocl_{name}")));
        let (text, kind) = match (instruction.op, operands) {
            (Op::TypeVoid, _) => ("void".into(), Kind::Other),
            (Op::TypeBool, _) => ("i1".into(), Kind::Int(1)),
            (Op::TypeInt, &[bits @ 1..=64, ..]) => (format!("i{bits}"), Kind::Int(bits)),
            (Op::TypeFloat, &[16]) => ("half".into(), Kind::Float(16)),
            (Op::TypeFloat, &[32]) => ("float".into(), Kind::Float(32)),
            (Op::TypeFloat, &[64]) => ("double".into(), Kind::Float(64)),
            (Op::TypeVector, &[element, count @ 1..=1024]) if self.ty(element)?.lanes().is_none() => {
                (format!("<{count} x {}>", self.ty(element)?.text), Kind::Vector(element, count))
            }
            (Op::TypeVectorIdEXT, &[element, count]) => {
                let words = &[id, element, self.integer(count)?.try_into().unwrap_or(0)];
                return self.declare_type(Instruction { op: Op::TypeVector, words });
            }
            (Op::TypeArray, &[element, count]) => {
                (format!("[{} x {}]", self.integer(count)?, self.ty(element)?.text), Kind::Array(element))
            }
            (Op::TypeStruct, fields) => {
                let list = fields.iter().map(|&field| self.spelling(field)).collect::<Result<Vec<_>>>()?.join(", ");
                let (open, close) = self.struct_brackets(id);
                self.line(format!("%s{id} = type {open}{list}{close}"));
                (format!("%s{id}"), Kind::Struct(fields.to_vec()))
            }
            (Op::TypePointer | Op::TypeForwardPointer, &[storage, ref to @ ..]) => {
                let space = address_space(storage)?;
                (format!("ptr addrspace({space})"), Kind::Pointer(space, to.first().copied().unwrap_or(0)))
            }
            (Op::TypeImage, &[_, ref rest @ ..]) => {
                let ([dimension, depth, arrayed, multisampled, _, _], access) = take(rest)?;
                let access = access.first().copied().unwrap_or(0).min(2);
                let shape = ["1d", "2d", "3d"].get(dimension as usize).unwrap_or(&"1d_buffer");
                let word = |flag: u32, word| if flag == 1 { word } else { "" };
                let words = [word(arrayed, "_array"), word(multisampled, "_msaa"), word(depth, "_depth")].concat();
                let text = format!(
                    "target(\"spirv.Image\", void, {dimension}, {depth}, {arrayed}, {multisampled}, 0, 0, {access})"
                );
                (text, Kind::Handle(format!("ocl_image{shape}{words}_{}", ["ro", "wo", "rw"][access as usize])))
            }
            (Op::TypeSampler, _) => handle("Sampler", "sampler"),
            (Op::TypeEvent, _) => handle("Event", "event"),
            (Op::TypeOpaque | Op::TypeFunction | Op::TypeSampledImage, _) => ("{}".into(), Kind::Other),
            _ => return Err("this type is not supported".into()),
        };
        if text.len() > 1 << 12 {
            return Err("arrays nest too deeply".into());
        }
        self.types.insert(id, Type { text, kind });
        Ok(())
    }

    /// The type of a private pointer to the same thing. Built-in variables are private here, whatever their class.
    pub(super) fn private_twin(&mut self, pointer: Id) -> Result<Id> {
        let kind = Kind::Pointer(space::PRIVATE, self.ty(pointer)?.pointer()?.1);
        self.types.insert(pointer | TWIN, Type { text: "ptr addrspace(0)".into(), kind });
        Ok(pointer | TWIN)
    }

    /// The type of a result, which stays private if it points into a built-in variable.
    pub(super) fn result_type(&mut self, op: Op, ty: Id, operands: &[u32]) -> Result<Id> {
        use Op::*;
        let base = match op {
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | Bitcast | CopyObject => {
                operands.first()
            }
            Select => operands.last(),
            Phi => operands.iter().step_by(2).find(|value| self.values.contains_key(value)),
            _ => None,
        };
        let is_twin = base.and_then(|base| self.values.get(base)).is_some_and(|base| base.ty & TWIN != 0);
        if is_twin && self.ty(ty)?.pointer().is_ok() { self.private_twin(ty) } else { Ok(ty) }
    }

    pub(super) fn struct_brackets(&self, id: Id) -> (&'static str, &'static str) {
        if self.decoration(id, Decoration::CPacked).is_some() { ("<{", "}>") } else { ("{", "}") }
    }

    /// A parameter in a symbol. SPIR-V's integers have no sign, so the operation supplies one.
    pub(super) fn mangled(&self, id: Id, signed: bool) -> Result<String> {
        let letter = |letters: &str| letters[usize::from(signed)..][..1].to_owned();
        Ok(match &self.ty(id)?.kind {
            Kind::Int(1) => "b".into(),
            Kind::Int(8) => letter("hc"),
            Kind::Int(16) => letter("ts"),
            Kind::Int(32) => letter("ji"),
            Kind::Int(64) => letter("ml"),
            Kind::Float(16) => "Dh".into(),
            Kind::Float(32) => "f".into(),
            Kind::Float(_) => "d".into(),
            Kind::Vector(element, count) if self.bits(id)? > 0 => {
                format!("Dv{count}_{}", self.mangled(*element, signed)?)
            }
            Kind::Pointer(space, to) if self.bits(*to)? > 0 => format!("PU3AS{space}{}", self.mangled(*to, signed)?),
            Kind::Pointer(space, _) => format!("PU3AS{space}v"),
            Kind::Handle(name) => format!("{}{name}", name.len()),
            _ => return Err(format!("no builtin takes `{}`", self.ty(id)?.text)),
        })
    }

    /// OpenCL C's name for a type, as far as SPIR-V keeps it.
    pub(super) fn source_name(&self, id: Id, signed: bool) -> Result<String> {
        Ok(match &self.ty(id)?.kind {
            Kind::Int(bits) => {
                let name = ["char", "short", "int", "long"][(bits.next_power_of_two().max(8) / 8).ilog2() as usize];
                format!("{}{name}", if signed { "" } else { "u" })
            }
            Kind::Float(_) => self.spelling(id)?,
            Kind::Vector(element, count) if self.bits(id)? > 0 => {
                format!("{}{count}", self.source_name(*element, signed)?)
            }
            Kind::Pointer(_, to) if self.bits(*to)? > 0 => self.source_name(*to, signed)? + "*",
            Kind::Pointer(..) => "void*".into(),
            Kind::Handle(name) => {
                ["_ro", "_wo", "_rw", "ocl_"].iter().fold(name.clone(), |name, part| name.replace(part, "")) + "_t"
            }
            _ => "struct".into(),
        })
    }
}
