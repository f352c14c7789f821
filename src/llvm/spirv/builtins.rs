//! What becomes a call of an OpenCL builtin: extended instructions, built-in variables and some operations.

use spirv::{BuiltIn, Decoration, Op, OpenclStd100Op};

use super::instructions::copy;
use super::types::Kind;
use super::words::{Id, Instruction, take};
use super::{Result, Translator};
use crate::llvm::SAMPLER_INITIALIZER;

/// An argument as a symbol mangles it, and as LLVM spells it with its type.
pub(super) type Argument = (String, String);

pub(super) fn int(value: impl std::fmt::Display) -> Argument {
    ("i".into(), format!("i32 {value}"))
}

pub(super) fn unsigned(value: impl std::fmt::Display) -> Argument {
    ("j".into(), format!("i32 {value}"))
}

pub(super) fn rounding_suffix(mode: u32) -> &'static str {
    ["_rte", "_rtz", "_rtp", "_rtn"][mode as usize % 4]
}

pub(super) struct Call<'a> {
    pub name: &'a str,
    pub values: &'a [Id],
    /// Whether the integers among `values` have a sign.
    pub signed: bool,
    /// The arguments after `values`.
    pub more: Vec<Argument>,
}

impl<'a> Call<'a> {
    pub fn of(name: &'a str, values: &'a [Id]) -> Self {
        Self { name, values, signed: true, more: Vec::new() }
    }

    pub fn with(self, more: impl IntoIterator<Item = Argument>) -> Self {
        Self { more: more.into_iter().collect(), ..self }
    }
}

impl Translator<'_> {
    pub(super) fn argument(&self, value: Id, signed: bool) -> Result<Argument> {
        Ok((self.mangled(self.value(value)?.ty, signed)?, self.typed(value)?))
    }

    /// An integer argument of another width.
    pub(super) fn resized(&mut self, typed: &str, bits: u32) -> String {
        let from: u32 = typed.split(' ').next().and_then(|ty| ty.strip_prefix('i')?.parse().ok()).unwrap_or(bits);
        let cast = ["zext", "bitcast", "trunc"][(from.cmp(&bits) as isize + 1) as usize];
        format!("i{bits} {}", self.temporary(format!("{cast} {typed} to i{bits}")))
    }

    pub(super) fn builtin(&mut self, call: Call, result: &str) -> Result<String> {
        let mut arguments =
            call.values.iter().map(|&value| self.argument(value, call.signed)).collect::<Result<Vec<_>>>()?;
        arguments.extend(call.more);
        let (mangled, typed): (Vec<_>, Vec<_>) = arguments.into_iter().unzip();
        let symbol = format!(
            "@_Z{}{}{}",
            call.name.len(),
            call.name,
            if mangled.is_empty() { "v".into() } else { mangled.concat() }
        );
        Ok(self.external(&symbol, result, &typed.join(", ")))
    }

    /// A call of a function that is declared on the spot. The call's own types are the ones that count.
    fn external(&mut self, symbol: &str, result: &str, arguments: &str) -> String {
        self.declarations
            .entry(symbol.into())
            .or_insert_with(|| format!("declare spir_func {result} {symbol}(...) convergent nounwind"));
        format!("call spir_func {result} {symbol}({arguments})")
    }

    /// Calls a builtin that answers with an integer where SPIR-V has a truth value.
    pub(super) fn predicate(&mut self, call: Call, ty: Id, bits: u32) -> Result<String> {
        let answer = self.ty(ty)?.with_element(&format!("i{}", if self.ty(ty)?.lanes().is_some() { bits } else { 32 }));
        let call = self.builtin(call, &answer)?;
        Ok(format!("icmp ne {answer} {}, zeroinitializer", self.temporary(call)))
    }

    /// Makes a built-in variable or a constant at the start of a function.
    pub(super) fn make_local(&mut self, global: Instruction) -> Result {
        use BuiltIn::*;
        let ([ty, id], operands) = global.operands()?;
        if !matches!(global.op, Op::ConstantSampler | Op::Variable) {
            let text = match (global.op, operands) {
                (Op::SpecConstantOp, [opcode, rest @ ..]) => {
                    self.computation(Op::from_u32(*opcode).ok_or("an opcode is unknown")?, ty, id, rest)?
                }
                _ => self.computation(Op::CompositeConstruct, ty, id, operands)?,
            };
            self.line(format!("%v{id} = {text}"));
            return Ok(());
        } else if global.op == Op::ConstantSampler {
            let ([addressing, normalized, filter], _) = take(operands)?;
            let bits = (addressing & 7) << 1 | normalized & 1 | 0x10 << (filter & 1);
            let (result, symbol) = (self.spelling(ty)?, format!("@{SAMPLER_INITIALIZER}"));
            self.declarations.insert(symbol.clone(), format!("declare spir_func {result} {symbol}(i32)"));
            self.line(format!("%v{id} = call spir_func {result} {symbol}(i32 {bits})"));
            return Ok(());
        }
        let which = self.decoration(id, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
        let name = match which.ok_or("a built-in variable is unknown")? {
            GlobalInvocationId => "global_id",
            LocalInvocationId => "local_id",
            WorkgroupId => "group_id",
            GlobalSize => "global_size",
            WorkgroupSize => "local_size",
            EnqueuedWorkgroupSize => "enqueued_local_size",
            NumWorkgroups => "num_groups",
            GlobalOffset => "global_offset",
            GlobalLinearId => "global_linear_id",
            LocalInvocationIndex => "local_linear_id",
            WorkDim => "work_dim",
            SubgroupSize => "sub_group_size",
            SubgroupMaxSize => "max_sub_group_size",
            NumSubgroups => "num_sub_groups",
            NumEnqueuedSubgroups => "enqueued_num_sub_groups",
            SubgroupId => "sub_group_id",
            SubgroupLocalInvocationId => "sub_group_local_id",
            SubgroupEqMask => "sub_group_eq_mask",
            SubgroupGeMask => "sub_group_ge_mask",
            SubgroupGtMask => "sub_group_gt_mask",
            SubgroupLeMask => "sub_group_le_mask",
            SubgroupLtMask => "sub_group_lt_mask",
            other => return Err(format!("the built-in variable {other:?} is not one of OpenCL's")),
        };
        let (name, pointee) = (format!("get_{name}"), self.ty(ty)?.pointer()?.1);
        let (spelling, bits) = (self.spelling(pointee)?, self.bits(pointee)?);
        let result = if name.contains("sub_group") || name.ends_with("dim") { "i32" } else { "i64" };
        let mut ask = |axis: Option<u32>| {
            let call = self.builtin(Call::of(&name, &[]).with(axis.map(unsigned)), result)?;
            let answer = format!("{result} {}", self.temporary(call));
            Ok(self.resized(&answer, bits))
        };
        let value = if name.ends_with("mask") {
            self.builtin(Call::of(&name, &[]), &spelling)?
        } else if spelling.starts_with('<') {
            let axes = (0..3).map(|axis| ask(Some(axis))).collect::<Result<_>>()?;
            self.construct(pointee, axes)?
        } else {
            copy(&ask(None)?)
        };
        let value = self.temporary(value);
        self.line(format!("%v{id} = alloca {spelling}\nstore {spelling} {value}, ptr %v{id}"));
        Ok(())
    }

    pub(super) fn library_operation(&mut self, op: Op, ty: Id, operands: &[u32]) -> Result<String> {
        use Op::*;
        let result = self.spelling(ty)?;
        let name = match (op, operands) {
            (ExtInst, &[set, number, ref rest @ ..])
                if self.sets.get(&set).is_some_and(|name| name == "OpenCL.std") =>
            {
                return self.extended(
                    OpenclStd100Op::from_u32(number).ok_or("the extended instruction is unknown")?,
                    ty,
                    rest,
                );
            }
            (IsNan | IsInf | IsFinite | IsNormal | SignBitSet, &[x]) => {
                let name = format!("{op:?}").to_lowercase().replace("set", "");
                return self.predicate(Call::of(&name, operands), ty, self.bits(self.value(x)?.ty)?);
            }
            (GenericCastToPtrExplicit, &[pointer, _]) => {
                let name = ["private", "global", "constant", "local", "generic"][self.ty(ty)?.pointer()?.0 as usize];
                return Ok(self.external(&format!("@__to_{name}"), &result, &self.typed(pointer)?));
            }
            (GenericPtrMemSemantics, &[pointer]) => {
                let call =
                    self.builtin(Call::of("get_fence", &[]).with([("PU3AS4v".into(), self.typed(pointer)?)]), "i32")?;
                return Ok(format!("shl i32 {}, 8", self.temporary(call)));
            }
            (IAddCarry | ISubBorrow | UMulExtended | SMulExtended, &[a, b]) => return self.two_halves(op, ty, [a, b]),
            (BitFieldInsert | BitFieldSExtract | BitFieldUExtract, [values @ .., offset, count]) => {
                let name = ["insert", "extract_signed", "extract_unsigned"][op as usize - BitFieldInsert as usize];
                let more =
                    [self.typed(*offset)?, self.typed(*count)?].map(|number| ("j".into(), self.resized(&number, 32)));
                return self.builtin(Call::of(&format!("bitfield_{name}"), values).with(more), &result);
            }
            (FRem, _) => "fmod",
            (Dot, _) => "dot",
            (BitCount, _) => "popcount",
            (BitReverse, _) => "bit_reverse",
            (ConvertFToBF16INTEL, _) => "convert_bfloat16_as_ushort",
            (ConvertBF16ToFINTEL, _) => "convert_as_bfloat16_float",
            _ if format!("{op:?}").starts_with("Image") => return self.image_operation(op, ty, operands),
            _ => return self.collective(op, ty, operands),
        };
        self.builtin(Call::of(name, operands), &result)
    }

    fn two_halves(&mut self, op: Op, ty: Id, operands: [Id; 2]) -> Result<String> {
        let (half, [a, b]) = (
            self.spelling(self.member_type(ty, 0)?)?,
            [self.typed(operands[0])?, self.value(operands[1])?.text.clone()],
        );
        let name = if op == Op::IAddCarry {
            "add"
        } else if op == Op::ISubBorrow {
            "sub"
        } else {
            "mul"
        };
        let low = self.temporary(format!("{name} {a}, {b}"));
        let high = if name == "mul" {
            self.builtin(Call { signed: op == Op::SMulExtended, ..Call::of("mul_hi", &operands) }, &half)?
        } else {
            let wrapped = self.temporary(format!("icmp {} {a}, {low}", if name == "add" { "ugt" } else { "ult" }));
            format!("zext {} {wrapped} to {half}", self.type_of(operands[0])?.with_element("i1"))
        };
        let high = self.temporary(high);
        self.construct(ty, vec![format!("{half} {low}"), format!("{half} {high}")])
    }

    fn extended(&mut self, op: OpenclStd100Op, ty: Id, operands: &[u32]) -> Result<String> {
        use OpenclStd100Op::*;
        let (full, result) = (format!("{op:?}"), self.spelling(ty)?);
        let name = full.trim_start_matches("s_").trim_start_matches("u_");
        let call = match (op, operands) {
            (printf, _) => {
                self.declarations
                    .insert("@printf".into(), "declare spir_func i32 @printf(ptr addrspace(2), ...)".into());
                return Ok(format!(
                    "call spir_func i32 ({}, ...) @printf({})",
                    self.type_of(take::<1>(operands)?.0[0])?.text,
                    self.list(operands)?
                ));
            }
            (fclamp, _) => Call::of("clamp", operands),
            (fmax_common | fmin_common, _) => Call::of(&name[1..4], operands),
            (nan, _) => Call { signed: false, ..Call::of(name, operands) },
            (s_upsample, [high @ .., low]) => Call::of(name, high).with([self.argument(*low, false)?]),
            _ if name.starts_with("vload") || name.starts_with("vstore") => {
                // A load's last operand is its length, and that of a store with `_r` its rounding.
                let (values, literal) =
                    operands.split_at(operands.len().min(if name.starts_with("vload") { 2 } else { 3 }));
                let rounding =
                    literal.first().filter(|_| name.ends_with("_r")).map_or("", |&mode| rounding_suffix(mode));
                let lanes = values
                    .first()
                    .filter(|_| name.starts_with("vstore"))
                    .map_or(Ok(ty), |&data| self.value(data).map(|it| it.ty))?;
                let lanes =
                    if let Kind::Vector(_, count) = self.ty(lanes)?.kind { count.to_string() } else { String::new() };
                let name = format!("{}{lanes}{rounding}", name.trim_end_matches("_r").trim_end_matches('n'));
                return self.builtin(Call::of(&name, values), &result);
            }
            _ => Call { signed: !full.starts_with("u_"), ..Call::of(name, operands) },
        };
        self.builtin(call, &result)
    }
}
