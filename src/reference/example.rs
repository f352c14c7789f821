//! A whole LLVM IR kernel around one intrinsic, made from its signature and its `example` clause.
//!
//! The clause lists, with commas: `name: f32[8]` for a type, `name = 3` for a constant, `name from Intrinsic` for a
//! value that another intrinsic makes, and `name points` for an integer that is an address in the input.
//! `name local`, `name global` and `name bindless` say where a pointer points, and `name varying` that handles differ.
//! `name uniform` makes an operand the same in all lanes, `name & 7` keeps some of its bits, and `name | 1` sets some.
//! `call partly` leaves some lanes out. `call before Intrinsic` and `call after Intrinsic` add the other half of a pair.

use std::fmt::Write;

use strum::VariantArray;

use crate::ir::{Scalar, Type};
use crate::tables::behaviour::Role;
use crate::tables::{Intrinsic, Mark, Op, Parameter, Shape, Signature, Supplier};

/// Each operand reads its own part of the input, which has room for a work-group of the largest vectors.
pub const PART_BYTES: usize = 1 << 16;
/// What each work-item has of a part that an operand points to.
const POINTEE: &str = "[256 x i8]";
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
    parts: Vec<Scalar>,
}

/// The kernel `example`.
pub struct Example {
    pub text: String,
    /// What it reads from each part of its input.
    pub parts: Vec<Scalar>,
}

/// A signature, and a clause that goes before its own.
#[derive(Clone, Copy)]
struct Call<'a> {
    signature: &'a Signature,
    clause: &'a str,
}

/// An LLVM value: its type and its name.
type Value = (String, String);

pub(crate) fn example(intrinsic: Intrinsic) -> String {
    Example::of(intrinsic, "").text
}

impl Example {
    /// What `clause` says goes before what the definition does.
    pub fn of(intrinsic: Intrinsic, clause: &str) -> Self {
        let (mut kernel, call) = (Kernel::default(), Call { signature: intrinsic.signature(), clause });
        let partner = |relation| call.stated("call", relation).and_then(Intrinsic::from_name);
        let is_partial = call.stated("call", " partly").is_some();
        if is_partial {
            let takes_part = kernel.load("i1", Scalar::I1, false);
            _ = writeln!(kernel.body, "  br i1 {takes_part}, label %some, label %all\nsome:");
        }
        let mut results = Vec::from_iter(partner(" after").map(|opener| kernel.call(call.of(opener))));
        results.push(kernel.call(call));
        results.extend(partner(" before").map(|closer| kernel.call(call.of(closer))));
        results.into_iter().rfind(|(ty, _)| ty != "void").into_iter().for_each(|result| kernel.store(result));
        if is_partial {
            kernel.body += "  br label %all\nall:\n";
        }
        let Kernel { mut declarations, body, parts, .. } = kernel;
        let docs = intrinsic.signature().docs.replace('\n', "\n; ");
        let (parameters, start, declared) = frame(intrinsic);
        declarations.extend(declared.iter().map(|line| format!("declare {line}\n")));
        declarations.sort();
        declarations.dedup();
        let text = format!(
            "; {docs}\ntarget triple = \"spir64-unknown-unknown\"\n\n\
             define spir_kernel void @example{parameters} {{\n  {}\n{body}  ret void\n}}\n\n{}",
            start.join("\n  "),
            declarations.concat()
        );
        Self { text, parts }
    }

    /// The name of each operand, its type, and its value if that is a constant. The result is the last.
    pub fn operands(intrinsic: Intrinsic, clause: &str) -> Vec<(&'static str, Type, Option<String>)> {
        let (signature, call) = (intrinsic.signature(), Call { signature: intrinsic.signature(), clause });
        let operands =
            signature.parameters.iter().map(|it| (it.name, call.type_of(it.name, it.shape), call.constant(it)));
        let result = ("result", call.type_of("result", signature.result), None);
        operands.chain([result]).map(|(name, ty, constant)| (name, ty, constant.map(str::to_owned))).collect()
    }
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

impl<'a> Call<'a> {
    /// A call that goes with this one.
    fn of(self, other: Intrinsic) -> Self {
        Self { signature: other.signature(), ..self }
    }

    /// What the clauses say of `name`, after `relation`.
    fn stated(self, name: &str, relation: &str) -> Option<&'a str> {
        let mut parts = self.clause.split(',').chain(self.signature.example.split(','));
        parts.find_map(|part| Some(part.trim().strip_prefix(name)?.strip_prefix(relation)?.trim()))
    }

    fn constant(self, parameter: &Parameter) -> Option<&'a str> {
        self.stated(parameter.name, " =").or(parameter.is_constant.then_some("0"))
    }

    fn type_of(self, name: &str, shape: Shape) -> Type {
        let admitted = |scalar: &Scalar| shape.scalars >> *scalar as u16 & 1 != 0;
        let written = self.stated(name, ":").and_then(|text| {
            let (scalar, count) = text.trim_end_matches(']').split_once('[').unwrap_or((text, "1"));
            Some(Type::vector(
                *Scalar::VARIANTS.iter().find(|known| <&str>::from(*known) == scalar)?,
                count.parse().ok()?,
            ))
        });
        written.filter(|ty| shape.admits(*ty)).unwrap_or_else(|| {
            let is_texel = name == "result" && shape.length.is_none() && self.signature.operand_for(Role::U).is_some();
            let preferred = PREFERRED.iter().skip(is_texel.into());
            let scalar = preferred.chain(Scalar::VARIANTS.iter().rev()).copied().find(admitted).unwrap_or(Scalar::Void);
            Type::vector(scalar, shape.length.unwrap_or(if is_texel { 4 } else { 1 }))
        })
    }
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

    fn place(&mut self, ty: &str, holds: Scalar, is_shared: bool) -> String {
        let part =
            self.define(format!("getelementptr i8, ptr addrspace(1) %in, i64 {}", self.parts.len() * PART_BYTES));
        self.parts.push(holds);
        if is_shared { part } else { self.define(format!("getelementptr {ty}, ptr addrspace(1) {part}, i64 %item")) }
    }

    fn load(&mut self, ty: &str, scalar: Scalar, is_shared: bool) -> String {
        if ty == "i1" {
            let word = self.load("i32", scalar, is_shared);
            return self.define(format!("icmp ne i32 {word}, 0"));
        }
        let place = self.place(ty, scalar, is_shared);
        self.define(format!("load {ty}, ptr addrspace(1) {place}"))
    }

    fn store(&mut self, (ty, value): Value) {
        let (ty, value) =
            if ty == "i1" { ("i32".into(), self.define(format!("zext i1 {value} to i32"))) } else { (ty, value) };
        let place = self.define(format!("getelementptr {ty}, ptr addrspace(1) %out, i64 %item"));
        _ = writeln!(self.body, "  store {ty} {value}, ptr addrspace(1) {place}");
    }

    fn pointer(&mut self, call: Call, name: &str, is_shared: bool) -> Value {
        let space = match name {
            _ if call.stated(name, " global").is_some() => 1,
            _ if call.stated(name, " bindless").is_some() => 393468,
            _ if call.stated(name, " local").is_some() => return ("ptr addrspace(3)".into(), "%shared".into()),
            "paired" => return ("ptr addrspace(393468)".into(), "undef".into()),
            "image" | "buffer" => 393468,
            "sampler" => 655612,
            _ => 1,
        };
        if space == 1 {
            let pointee = call.type_of("result", call.signature.result).scalar;
            return ("ptr addrspace(1)".into(), self.place(POINTEE, pointee, is_shared || name == "globals"));
        }
        let is_shared = call.stated(name, " varying").is_none();
        let (ty, handle) = (format!("ptr addrspace({space})"), self.load("i32", Scalar::I32, is_shared));
        let pointer = self.define(format!("inttoptr i32 {handle} to {ty}"));
        (ty, pointer)
    }

    fn number(&mut self, call: Call, name: &str, ty: Type, is_shared: bool) -> Value {
        let text = llvm_type(ty);
        let mut value = match call.stated(name, " points") {
            Some(_) => {
                let place = self.place(POINTEE, Scalar::I32, is_shared);
                self.define(format!("ptrtoint ptr addrspace(1) {place} to {text}"))
            }
            None => self.load(&text, ty.scalar, is_shared),
        };
        for (relation, operation) in [(" &", "and"), (" |", "or")] {
            if let Some(bits) = call.stated(name, relation) {
                value = self.define(format!("{operation} {text} {value}, {bits}"));
            }
        }
        (text, value)
    }

    fn call(&mut self, call: Call) -> Value {
        let (mut operands, signature) = (Vec::new(), call.signature);
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let (name, ty) = (parameter.name, call.type_of(parameter.name, parameter.shape));
            let is_shared = SHARED.iter().any(|&role| signature.operand_for(role) == Some(index))
                || call.stated(name, " uniform").is_some();
            operands.push(
                match (call.stated(name, " from").and_then(Intrinsic::from_name), call.constant(parameter)) {
                    (Some(maker), _) => self.call(call.of(maker)),
                    (_, Some(symbol)) if symbol.starts_with('@') => ("ptr".to_owned(), symbol.to_owned()),
                    (_, Some(constant)) => (llvm_type(ty), constant.to_owned()),
                    _ if parameter.shape.scalars == ADDRESSES => self.pointer(call, name, is_shared),
                    _ => self.number(call, name, ty, is_shared),
                },
            );
        }
        let result = match signature.result.scalars {
            ADDRESSES => "ptr addrspace(1)".to_owned(),
            _ => llvm_type(call.type_of("result", signature.result)),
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
