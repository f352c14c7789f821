//! The instructions of a function that LLVM has too.

use spirv::{Decoration, Op};

use super::builtins::Call;
use super::types::Kind;
use super::words::{Id, Instruction, take};
use super::{Result, Translator};

fn binary(op: Op) -> Option<&'static str> {
    use Op::*;
    Some(match op {
        IAdd => "add",
        ISub => "sub",
        IMul => "mul",
        UDiv => "udiv",
        SDiv => "sdiv",
        UMod => "urem",
        SRem => "srem",
        FAdd => "fadd",
        FSub => "fsub",
        FMul | VectorTimesScalar => "fmul",
        FDiv => "fdiv",
        ShiftLeftLogical => "shl",
        ShiftRightLogical => "lshr",
        ShiftRightArithmetic => "ashr",
        BitwiseAnd | LogicalAnd => "and",
        BitwiseOr | LogicalOr => "or",
        BitwiseXor => "xor",
        IEqual | LogicalEqual | PtrEqual => "icmp eq",
        INotEqual | LogicalNotEqual | PtrNotEqual => "icmp ne",
        UGreaterThan => "icmp ugt",
        UGreaterThanEqual => "icmp uge",
        ULessThan => "icmp ult",
        ULessThanEqual => "icmp ule",
        SGreaterThan => "icmp sgt",
        SGreaterThanEqual => "icmp sge",
        SLessThan => "icmp slt",
        SLessThanEqual => "icmp sle",
        FOrdEqual => "fcmp oeq",
        FOrdNotEqual | LessOrGreater => "fcmp one",
        FOrdLessThan => "fcmp olt",
        FOrdLessThanEqual => "fcmp ole",
        FOrdGreaterThan => "fcmp ogt",
        FOrdGreaterThanEqual => "fcmp oge",
        FUnordEqual => "fcmp ueq",
        FUnordNotEqual => "fcmp une",
        FUnordLessThan => "fcmp ult",
        FUnordLessThanEqual => "fcmp ule",
        FUnordGreaterThan => "fcmp ugt",
        FUnordGreaterThanEqual => "fcmp uge",
        Ordered => "fcmp ord",
        Unordered => "fcmp uno",
        _ => return None,
    })
}

/// The words `volatile` and `align` that a list of memory operands asks for.
fn memory_access(words: &[u32]) -> (&'static str, String) {
    const VOLATILE: u32 = 1;
    const ALIGNED: u32 = 2;
    let mask = words.first().copied().unwrap_or(0);
    let align = words.get(1).filter(|&&bytes| mask & ALIGNED != 0 && bytes > 0).map(|bytes| format!(", align {bytes}"));
    (if mask & VOLATILE != 0 { "volatile " } else { "" }, align.unwrap_or_default())
}

/// An instruction that yields a value with a type in front.
pub(super) fn copy(typed: &str) -> String {
    format!("select i1 true, {typed}, {typed}")
}

impl<'a> Translator<'a> {
    pub(super) fn instruction(&mut self, instruction: Instruction<'a>) -> Result {
        use Op::*;
        let line = match (instruction.op, instruction.words) {
            (
                FunctionParameter | FunctionEnd | Nop | Line | NoLine | LoopMerge | SelectionMerge | LoopControlINTEL,
                _,
            )
            | (LifetimeStart | LifetimeStop | AssumeTrueKHR | SubgroupBlockPrefetchINTEL, _) => return Ok(()),
            (Return, _) => "ret void".into(),
            (ReturnValue, &[value]) => format!("ret {}", self.typed(value)?),
            (Unreachable, _) => "unreachable".into(),
            (RestoreMemoryINTEL, &[top]) => {
                self.declarations.insert("stackrestore".into(), "declare void @llvm.stackrestore.p0(ptr)".into());
                format!("call void @llvm.stackrestore.p0({})", self.typed(top)?)
            }
            (Store, &[pointer, value, ref access @ ..]) => {
                let (volatile, align) = memory_access(access);
                format!("store {volatile}{}, {}{align}", self.typed(value)?, self.typed(pointer)?)
            }
            (CopyMemory, &[to, from, ref access @ ..]) => {
                let ((volatile, align), ty) = (memory_access(access), self.spelling(self.type_of(from)?.pointer()?.1)?);
                let value = self.temporary(format!("load {volatile}{ty}, {}{align}", self.typed(from)?));
                format!("store {volatile}{ty} {value}, {}{align}", self.typed(to)?)
            }
            (CopyMemorySized, &[to, from, size, ref access @ ..]) => self.copy_memory([to, from], size, access)?,
            (SampledImage, &[_, id, image, sampler]) => {
                self.sampled_images.insert(id, [image, sampler]);
                return Ok(());
            }
            (ExtInst, &[_, _, set, ..])
                if self
                    .sets
                    .get(&set)
                    .is_some_and(|name| name.contains("Debug") || name.starts_with("NonSemantic")) =>
            {
                return Ok(());
            }
            (op, words) => match self.effect(op, words)?.or(self.extension_effect(op, words)?) {
                Some(line) => line,
                None => {
                    let ([ty, id], operands) = instruction.operands()?;
                    let ty = self.result_type(op, ty, operands)?;
                    let text = self.computation(op, ty, id, operands)?;
                    self.name_value(ty, id);
                    if self.ty(ty)?.text == "void" { text } else { format!("%v{id} = {text}") }
                }
            },
        };
        self.line(line);
        Ok(())
    }

    fn copy_memory(&mut self, pointers: [Id; 2], size: Id, access: &[u32]) -> Result<String> {
        let ((volatile, align), mut arguments) = (memory_access(access), String::new());
        let (mut symbol, mut types) = ("@llvm.memcpy".to_owned(), String::new());
        // A second list of operands is the source's.
        let source_align =
            access.get(2..).filter(|rest| !rest.is_empty()).map_or(align.clone(), |rest| memory_access(rest).1);
        for (pointer, align) in pointers.into_iter().zip([align, source_align]) {
            let ty = self.type_of(pointer)?;
            symbol += &format!(".p{}", ty.pointer()?.0);
            types += &format!("{}, ", ty.text);
            arguments += &format!("{}{} {}, ", ty.text, align.trim_start_matches(','), self.value(pointer)?.text);
        }
        let size_type = self.type_of(size)?.text.clone();
        symbol += &format!(".{size_type}");
        self.declarations.insert(symbol.clone(), format!("declare void {symbol}({types}{size_type}, i1)"));
        Ok(format!("call void {symbol}({arguments}{}, i1 {})", self.typed(size)?, !volatile.is_empty()))
    }

    /// The instruction that gives a result. It may write others first.
    pub(super) fn computation(&mut self, op: Op, ty: Id, id: Id, operands: &[u32]) -> Result<String> {
        use Op::*;
        let result = self.spelling(ty)?;
        if let (Some(name), &[a, b]) = (binary(op), operands) {
            return self.binary(name, id, a, b);
        } else if let Some(text) =
            operands.first().map(|&value| self.conversion(op, ty, id, value)).transpose()?.flatten()
        {
            return Ok(text);
        }
        Ok(match (op, operands) {
            (Undef, _) => copy(&format!("{result} undef")),
            (CopyObject | ExpectKHR | ArithmeticFenceEXT, &[value, ..]) => copy(&self.typed(value)?),
            (Variable, [_, initializer @ ..]) => {
                let slot = self.temporary(format!(
                    "alloca {}{}",
                    self.ty(self.ty(ty)?.pointer()?.1)?.text,
                    self.alignment(id)
                ));
                if let [value] = initializer {
                    self.line(format!("store {}, ptr {slot}", self.typed(*value)?));
                }
                copy(&format!("ptr {slot}"))
            }
            (Load, &[pointer, ref access @ ..]) => {
                let (volatile, align) = memory_access(access);
                format!("load {volatile}{result}, {}{align}", self.typed(pointer)?)
            }
            (AccessChain | PtrAccessChain, &[base, ref path @ ..]) => {
                format!("getelementptr {}", self.access_chain(op, base, path)?)
            }
            (InBoundsAccessChain | InBoundsPtrAccessChain, &[base, ref path @ ..]) => {
                format!("getelementptr inbounds {}", self.access_chain(op, base, path)?)
            }
            (PtrDiff, &[a, b]) => {
                let pointee = self.spelling(self.type_of(a)?.pointer()?.1)?;
                let [a, b] = [self.typed(a)?, self.typed(b)?]
                    .map(|pointer| self.temporary(format!("ptrtoint {pointer} to {result}")));
                let bytes = self.temporary(format!("sub {result} {a}, {b}"));
                format!("sdiv {result} {bytes}, ptrtoint (ptr getelementptr ({pointee}, ptr null, i32 1) to {result})")
            }
            (FunctionCall | FunctionPointerCallINTEL, &[callee, ref arguments @ ..]) => {
                format!("call spir_func {result} {}({})", self.value(callee)?.text, self.list(arguments)?)
            }
            (AsmCallINTEL, &[statement, ref arguments @ ..]) => {
                format!("call {result} {}({})", self.value(statement)?.text, self.list(arguments)?)
            }
            (VariableLengthArrayINTEL, &[count]) => {
                format!(
                    "alloca {}, {}{}",
                    self.ty(self.ty(ty)?.pointer()?.1)?.text,
                    self.typed(count)?,
                    self.alignment(id)
                )
            }
            (SaveMemoryINTEL, _) => {
                self.declarations.insert("stacksave".into(), "declare ptr @llvm.stacksave.p0()".into());
                "call ptr @llvm.stacksave.p0()".into()
            }
            (Select, [_, _, _]) => format!("select {}", self.list(operands)?),
            (FNegate, &[x]) => format!("fneg {}", self.typed(x)?),
            (SNegate, &[x]) => format!("sub {result} zeroinitializer, {}", self.value(x)?.text),
            (Not | LogicalNot, &[x]) => format!("xor {}, {}", self.typed(x)?, self.splat(ty, "-1")?),
            (SMod, &[a, b]) => {
                let (rest, b) = (
                    self.temporary(format!("srem {}, {}", self.typed(a)?, self.value(b)?.text)),
                    self.value(b)?.text.clone(),
                );
                let signs = self.temporary(format!("xor {result} {rest}, {b}"));
                let opposed = self.temporary(format!("icmp slt {result} {signs}, zeroinitializer"));
                self.floor_remainder(ty, ["icmp ne", "add"], &rest, &b, &opposed)?
            }
            (FMod, &[_, b]) => {
                let call = self.builtin(Call::of("fmod", operands), &result)?;
                let (rest, b, int) = (
                    self.temporary(call),
                    self.value(b)?.text.clone(),
                    self.ty(ty)?.with_element(&format!("i{}", self.bits(ty)?)),
                );
                let [rest_bits, b_bits] =
                    [&rest, &b].map(|value| self.temporary(format!("bitcast {result} {value} to {int}")));
                let signs = self.temporary(format!("xor {int} {rest_bits}, {b_bits}"));
                let opposed = self.temporary(format!("icmp slt {int} {signs}, zeroinitializer"));
                self.floor_remainder(ty, ["fcmp one", "fadd"], &rest, &b, &opposed)?
            }
            (Any | All, &[x]) => {
                let count = self.type_of(x)?.lanes().unwrap_or(1);
                let bits = self.temporary(format!("bitcast {} to i{count}", self.typed(x)?));
                if op == Any { format!("icmp ne i{count} {bits}, 0") } else { format!("icmp eq i{count} {bits}, -1") }
            }
            (VectorExtractDynamic, [_, _]) => format!("extractelement {}", self.list(operands)?),
            (VectorInsertDynamic, [_, _, _]) => format!("insertelement {}", self.list(operands)?),
            (VectorShuffle, &[a, b, ref choices @ ..]) => {
                let elements = [self.elements(a)?, self.elements(b)?].concat();
                let undefined = format!("{} undef", self.element(ty)?.text);
                self.construct(
                    ty,
                    choices.iter().map(|&choice| elements.get(choice as usize).unwrap_or(&undefined).clone()).collect(),
                )?
            }
            (CompositeConstruct, members) => {
                let is_vector = self.ty(ty)?.lanes().is_some();
                let each = |&member: &Id| if is_vector { self.elements(member) } else { Ok(vec![self.typed(member)?]) };
                let members = members.iter().map(each).collect::<Result<Vec<_>>>()?;
                self.construct(ty, members.concat())?
            }
            (CompositeExtract, &[whole, ref path @ ..]) => {
                self.member(self.value(whole)?.ty, &self.typed(whole)?, path, None)?
            }
            (CompositeInsert, &[new, whole, ref path @ ..]) => {
                self.member(ty, &self.typed(whole)?, path, Some(&self.typed(new)?))?
            }
            _ => match self.extension_operation(op, ty, operands)? {
                Some(text) => text,
                None => self.library_operation(op, ty, operands)?,
            },
        })
    }

    /// Gives a remainder the sign of its divisor.
    fn floor_remainder(
        &mut self,
        ty: Id,
        [differs, add]: [&str; 2],
        rest: &str,
        divisor: &str,
        opposed: &str,
    ) -> Result<String> {
        let (result, truth) = (self.spelling(ty)?, self.ty(ty)?.with_element("i1"));
        let is_inexact = self.temporary(format!("{differs} {result} {rest}, zeroinitializer"));
        let adjusts = self.temporary(format!("and {truth} {is_inexact}, {opposed}"));
        let adjusted = self.temporary(format!("{add} {result} {rest}, {divisor}"));
        Ok(format!("select {truth} {adjusts}, {result} {adjusted}, {result} {rest}"))
    }

    fn binary(&mut self, name: &str, id: Id, a: Id, b: Id) -> Result<String> {
        let (ty, other) = (self.value(a)?.ty, self.value(b)?.ty);
        let (spelling, mut second) = (self.spelling(ty)?, self.value(b)?.text.clone());
        if self.ty(ty)?.lanes().is_some() && self.ty(other)?.lanes().is_none() {
            let repeated = self.construct(ty, vec![self.typed(b)?; self.ty(ty)?.lanes().unwrap_or(1) as usize])?;
            second = self.temporary(repeated);
        } else if self.bits(ty)? != self.bits(other)? {
            let cast = if self.bits(ty)? > self.bits(other)? { "zext" } else { "trunc" };
            second = self.temporary(format!("{cast} {} to {spelling}", self.typed(b)?));
        }
        let promise = |kind, word| self.decoration(id, kind).map_or("", |_| word);
        let flags = match name {
            "add" | "sub" | "mul" | "shl" => {
                [promise(Decoration::NoSignedWrap, " nsw"), promise(Decoration::NoUnsignedWrap, " nuw")].concat()
            }
            "fadd" | "fsub" | "fmul" if self.may_contract => " contract".into(),
            _ => String::new(),
        };
        let is_relaxed = name == "fdiv" && self.bits(ty)? == 32 && !self.is_correctly_rounded;
        Ok(format!("{name}{flags} {}, {second}{}", self.typed(a)?, if is_relaxed { ", !fpmath !0" } else { "" }))
    }

    /// LLVM's cast for one that keeps the bits.
    pub(super) fn plain_cast(&self, op: Op, value: Id, ty: Id) -> Result<Option<&'static str>> {
        use Op::*;
        if !matches!(op, Bitcast | PtrCastToGeneric | GenericCastToPtr | ConvertPtrToU | ConvertUToPtr) {
            return Ok(None);
        }
        Ok(Some(match [self.value(value)?.ty, ty].map(|ty| Some(self.element(ty).ok()?.pointer().ok()?.0)) {
            [Some(from), Some(to)] if from != to => "addrspacecast",
            [Some(_), None] => "ptrtoint",
            [None, Some(_)] => "inttoptr",
            _ => "bitcast",
        }))
    }

    fn conversion(&mut self, op: Op, ty: Id, id: Id, value: Id) -> Result<Option<String>> {
        let (from_signed, to_signed, cast) = match (op, self.plain_cast(op, value, ty)?) {
            (_, Some(cast)) => return Ok(Some(format!("{cast} {} to {}", self.typed(value)?, self.ty(ty)?.text))),
            (Op::ConvertFToU, _) => (false, false, "fptoui"),
            (Op::ConvertFToS, _) => (true, true, "fptosi"),
            (Op::ConvertUToF, _) => (false, false, "uitofp"),
            (Op::ConvertSToF, _) => (true, true, "sitofp"),
            (Op::UConvert, _) => (false, false, "zext"),
            (Op::SConvert, _) => (true, true, "sext"),
            (Op::FConvert, _) => (true, true, "fpext"),
            (Op::SatConvertSToU, _) => (true, false, ""),
            (Op::SatConvertUToS, _) => (false, true, ""),
            _ => return Ok(None),
        };
        let saturates = cast.is_empty() || self.decoration(id, Decoration::SaturatedConversion).is_some();
        let rounding = self.decoration(id, Decoration::FPRoundingMode).map_or("", super::builtins::rounding_suffix);
        if saturates || !rounding.is_empty() {
            let name = format!(
                "convert_{}{}{rounding}",
                self.source_name(ty, to_signed)?,
                if saturates { "_sat" } else { "" }
            );
            return self
                .builtin(Call { signed: from_signed, ..Call::of(&name, &[value]) }, &self.spelling(ty)?)
                .map(Some);
        }
        let cast = match (cast, self.bits(self.value(value)?.ty)?.cmp(&self.bits(ty)?)) {
            ("zext" | "sext" | "fpext", std::cmp::Ordering::Equal) => "bitcast",
            ("zext" | "sext", std::cmp::Ordering::Greater) => "trunc",
            ("fpext", std::cmp::Ordering::Greater) => "fptrunc",
            _ => cast,
        };
        Ok(Some(format!("{cast} {} to {}", self.typed(value)?, self.ty(ty)?.text)))
    }

    /// The operands of `getelementptr`.
    pub(super) fn access_chain(&self, op: Op, base: Id, mut path: &[Id]) -> Result<String> {
        let mut ty = self.type_of(base)?.pointer()?.1;
        let mut text = format!("{}, {}, ", self.ty(ty)?.text, self.typed(base)?);
        if matches!(op, Op::AccessChain | Op::InBoundsAccessChain) {
            text += "i32 0";
        } else {
            let first;
            ([first], path) = take(path)?;
            text += &self.typed(first)?;
        }
        for &index in path {
            let is_field = matches!(self.ty(ty)?.kind, Kind::Struct(_));
            let field = if is_field { self.integer(index)? as u32 } else { 0 };
            text += &if is_field { format!(", i32 {field}") } else { format!(", {}", self.typed(index)?) };
            ty = self.member_type(ty, field)?;
        }
        Ok(text)
    }

    pub(super) fn member_type(&self, ty: Id, index: u32) -> Result<Id> {
        match &self.ty(ty)?.kind {
            Kind::Vector(element, _) | Kind::Array(element) => Ok(*element),
            Kind::Struct(fields) if (index as usize) < fields.len() => Ok(fields[index as usize]),
            _ => Err(format!("`{}` has no member {index}", self.ty(ty)?.text)),
        }
    }

    /// Reads the member at the end of a path, or replaces it with `new`.
    fn member(&mut self, ty: Id, whole: &str, path: &[u32], new: Option<&str>) -> Result<String> {
        let ([index], rest) = take(path)?;
        let (kind, place) = if self.ty(ty)?.lanes().is_some() {
            ("element", format!("i32 {index}"))
        } else {
            ("value", index.to_string())
        };
        let mut new = new.map(str::to_owned);
        if !rest.is_empty() {
            let (inner, read) =
                (self.member_type(ty, index)?, self.temporary(format!("extract{kind} {whole}, {place}")));
            let spelling = self.spelling(inner)?;
            let deeper = self.member(inner, &format!("{spelling} {read}"), rest, new.as_deref())?;
            if new.is_none() {
                return Ok(deeper);
            }
            new = Some(format!("{spelling} {}", self.temporary(deeper)));
        }
        Ok(new.map_or_else(
            || format!("extract{kind} {whole}, {place}"),
            |new| format!("insert{kind} {whole}, {new}, {place}"),
        ))
    }

    /// A vector's elements, or a scalar, each with its type.
    pub(super) fn elements(&mut self, value: Id) -> Result<Vec<String>> {
        let (whole, element) = (self.typed(value)?, self.element(self.value(value)?.ty)?.text.clone());
        let Some(count) = self.type_of(value)?.lanes() else { return Ok(vec![whole]) };
        Ok((0..count)
            .map(|index| format!("{element} {}", self.temporary(format!("extractelement {whole}, i32 {index}"))))
            .collect())
    }

    pub(super) fn construct(&mut self, ty: Id, members: Vec<String>) -> Result<String> {
        let spelling = self.spelling(ty)?;
        let mut whole = format!("{spelling} undef");
        for (index, member) in (0..).zip(members) {
            let next = self.member(ty, &whole, &[index], Some(&member))?;
            whole = format!("{spelling} {}", self.temporary(next));
        }
        Ok(copy(&whole))
    }

    /// A constant in every element.
    pub(super) fn splat(&self, ty: Id, constant: &str) -> Result<String> {
        Ok(if self.ty(ty)?.lanes().is_some() {
            format!("splat ({} {constant})", self.element(ty)?.text)
        } else {
            constant.into()
        })
    }
}
