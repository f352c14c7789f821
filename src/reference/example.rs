//! A whole LLVM IR kernel around one intrinsic, made from its signature and its `example` clause.
//!
//! The clause lists, with commas: `name: f32[8]` for a type, `name = 3` for a constant, `name from Intrinsic` for a
//! value that another intrinsic makes, and `name local` for a pointer to local memory.
//! `call before Intrinsic` and `call after Intrinsic` add the other half of a pair.

use std::fmt::Write;

use strum::VariantArray;

use crate::ir::{Scalar, Type};
use crate::tables::behaviour::Role;
use crate::tables::{Intrinsic, Mark, Op, Shape, Signature, Supplier};

/// Each operand reads its own part of the input, which has room for a work-group of the largest vectors.
const PART_BYTES: usize = 1 << 16;
const ADDRESSES: u16 = 1 << Scalar::I32 as u16 | 1 << Scalar::I64 as u16;
const PREFERRED: [Scalar; 2] = [Scalar::I32, Scalar::F32];
/// Operands that the whole thread must agree on.
const SHARED: [Role; 10] = {
    use Role::*;
    [Base, LastByte, LastRow, Pitch, Id, Part, Producers, Consumers, SampleIndex, Surface]
};

#[derive(Default)]
struct Kernel {
    declarations: Vec<String>,
    body: String,
    values: usize,
}

/// An LLVM value: its type and its name.
type Value = (String, String);

pub(crate) fn example(intrinsic: Intrinsic) -> String {
    let mut kernel = Kernel::default();
    let partner = |relation| stated(intrinsic.signature(), "call", relation).and_then(Intrinsic::from_name);
    if let Some(opener) = partner(" after") {
        kernel.call(opener.signature());
    }
    let (ty, result) = kernel.call(intrinsic.signature());
    if let Some(closer) = partner(" before") {
        kernel.call(closer.signature());
    }
    if ty != "void" {
        let (ty, result) =
            if ty == "i1" { ("i32".into(), kernel.define(format!("zext i1 {result} to i32"))) } else { (ty, result) };
        let place = kernel.define(format!("getelementptr {ty}, ptr addrspace(1) %out, i64 %item"));
        _ = writeln!(kernel.body, "  store {ty} {result}, ptr addrspace(1) {place}");
    }
    let Kernel { mut declarations, body, .. } = kernel;
    let docs = intrinsic.signature().docs.replace('\n', "\n; ");
    let (parameters, start, declared) = frame(intrinsic);
    declarations.extend(declared.iter().map(|line| format!("declare {line}\n")));
    declarations.sort();
    declarations.dedup();
    format!(
        "; {docs}\ntarget triple = \"spir64-unknown-unknown\"\n\n\
         define spir_kernel void @example{parameters} {{\n  {}\n{body}  ret void\n}}\n\n{}",
        start.join("\n  "),
        declarations.concat()
    )
}

/// The kernel's parameters and stage, the code that defines `%item`, `%in` and `%out`, and what that calls.
fn frame(intrinsic: Intrinsic) -> (&'static str, &'static [&'static str], &'static [&'static str]) {
    match intrinsic.implicit_argument().map(|(kind, _)| kind.supplier()) {
        Some(Supplier::Ray) => (
            "() !xegen.stage !{!\"ray_generation\"}",
            &[
                "%out = call ptr addrspace(1) @llvm.genx.GenISA.GlobalBufferPointer()",
                "%stack = call i16 @llvm.genx.GenISA.AsyncStackID()",
                "%item = zext i16 %stack to i64",
            ],
            &["ptr addrspace(1) @llvm.genx.GenISA.GlobalBufferPointer()", "i16 @llvm.genx.GenISA.AsyncStackID()"],
        ),
        supplier if supplier == Some(Supplier::Pixel) || Op::Intrinsic(intrinsic).is(Mark::Pixel) => (
            "(ptr addrspace(1) %out, ptr addrspace(1) %in) !xegen.stage !{!\"pixel\"}",
            &["%column = call i16 @llvm.genx.GenISA.PixelPositionX()", "%item = zext i16 %column to i64"],
            &["i16 @llvm.genx.GenISA.PixelPositionX()"],
        ),
        _ => (
            "(ptr addrspace(1) %out, ptr addrspace(1) %in, ptr addrspace(3) %shared)",
            &["%item = call spir_func i64 @_Z13get_global_idj(i32 0)"],
            &["spir_func i64 @_Z13get_global_idj(i32)"],
        ),
    }
}

/// What the clause says of `name`, after `relation`.
fn stated<'a>(signature: &'a Signature, name: &str, relation: &str) -> Option<&'a str> {
    signature.example.split(',').find_map(|part| Some(part.trim().strip_prefix(name)?.strip_prefix(relation)?.trim()))
}

fn type_of(signature: &Signature, name: &str, shape: Shape) -> Type {
    let admitted = |scalar: &Scalar| shape.scalars >> *scalar as u16 & 1 != 0;
    let written = stated(signature, name, ":").and_then(|text| {
        let (scalar, count) = text.trim_end_matches(']').split_once('[').unwrap_or((text, "1"));
        Some(Type::vector(*Scalar::VARIANTS.iter().find(|known| <&str>::from(*known) == scalar)?, count.parse().ok()?))
    });
    written.filter(|ty| shape.admits(*ty)).unwrap_or_else(|| {
        let is_texel = name == "result" && shape.length.is_none() && signature.operand_for(Role::U).is_some();
        let preferred = PREFERRED.iter().skip(is_texel.into());
        let scalar = preferred.chain(Scalar::VARIANTS.iter().rev()).copied().find(admitted).unwrap_or(Scalar::Void);
        Type::vector(scalar, shape.length.unwrap_or(if is_texel { 4 } else { 1 }))
    })
}

fn llvm_type(ty: Type) -> String {
    let scalar = match ty.scalar {
        Scalar::F16 => "half",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        other => other.into(),
    };
    if ty.is_vector() { format!("<{} x {scalar}>", ty.count) } else { scalar.to_owned() }
}

impl Kernel {
    fn define(&mut self, instruction: String) -> String {
        self.values += 1;
        _ = writeln!(self.body, "  %v{} = {instruction}", self.values);
        format!("%v{}", self.values)
    }

    fn place(&mut self, ty: &str, is_shared: bool) -> String {
        let part = self.define(format!("getelementptr i8, ptr addrspace(1) %in, i64 {}", self.values * PART_BYTES));
        if is_shared { part } else { self.define(format!("getelementptr {ty}, ptr addrspace(1) {part}, i64 %item")) }
    }

    fn load(&mut self, ty: &str, is_shared: bool) -> String {
        if ty == "i1" {
            let word = self.load("i32", is_shared);
            return self.define(format!("icmp ne i32 {word}, 0"));
        }
        let place = self.place(ty, is_shared);
        self.define(format!("load {ty}, ptr addrspace(1) {place}"))
    }

    fn pointer(&mut self, signature: &Signature, name: &str) -> Value {
        let space = match name {
            _ if stated(signature, name, " local").is_some() => return ("ptr addrspace(3)".into(), "%shared".into()),
            "paired" => return ("ptr addrspace(393468)".into(), "undef".into()),
            "image" | "buffer" => 393468,
            "sampler" => 655612,
            _ => return ("ptr addrspace(1)".into(), self.place("i64", name == "globals")),
        };
        let (ty, handle) = (format!("ptr addrspace({space})"), self.load("i32", true));
        let pointer = self.define(format!("inttoptr i32 {handle} to {ty}"));
        (ty, pointer)
    }

    fn call(&mut self, signature: &Signature) -> Value {
        let mut operands = Vec::new();
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let is_shared = SHARED.iter().any(|&role| signature.operand_for(role) == Some(index));
            let (name, ty) = (parameter.name, type_of(signature, parameter.name, parameter.shape));
            let constant = stated(signature, name, " =").or(parameter.is_constant.then_some("0"));
            operands.push(match (stated(signature, name, " from").and_then(Intrinsic::from_name), constant) {
                (Some(maker), _) => self.call(Op::Intrinsic(maker).signature()),
                (_, Some(symbol)) if symbol.starts_with('@') => ("ptr".to_owned(), symbol.to_owned()),
                (_, Some(constant)) => (llvm_type(ty), constant.to_owned()),
                _ if parameter.shape.scalars == ADDRESSES => self.pointer(signature, name),
                _ => (llvm_type(ty), self.load(&llvm_type(ty), is_shared)),
            });
        }
        let result = match signature.result.scalars {
            ADDRESSES => "ptr addrspace(1)".to_owned(),
            _ => llvm_type(type_of(signature, "result", signature.result)),
        };
        let symbol = format!("@llvm.genx.GenISA.{}", signature.name.replace('_', "."));
        let list = |show: fn(&Value) -> String| operands.iter().map(show).collect::<Vec<_>>().join(", ");
        let declaration = format!("declare {result} {symbol}({})\n", list(|(ty, _)| ty.clone()));
        if !self.declarations.contains(&declaration) {
            self.declarations.push(declaration);
        }
        let call = format!("call {result} {symbol}({})", list(|(ty, name)| format!("{ty} {name}")));
        if result == "void" {
            _ = writeln!(self.body, "  {call}");
            return (result, String::new());
        }
        (result, self.define(call))
    }
}
