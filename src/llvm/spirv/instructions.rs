//! The instructions within a block.

use std::cmp::Ordering;

use rspirv::spirv::{Decoration, Op};

use super::translator::Translator;
use super::types::{Ty, Value, list};
use super::words::{Id, Instruction, Result};
use crate::llvm::names::ROUNDINGS;
use crate::llvm::signature::space_name;
use crate::options::Switch;
use crate::tables::{SpirvInstruction, SpirvSet};

/// The words `volatile` and `align` that a list of memory operands asks for.
fn memory_access(words: &[u32]) -> (&'static str, String) {
    const VOLATILE: u32 = 1;
    const ALIGNED: u32 = 2;
    let mask = words.first().copied().unwrap_or(0);
    let align = words.get(1).filter(|&&bytes| mask & ALIGNED != 0 && bytes > 0).map(|bytes| format!(", align {bytes}"));
    (if mask & VOLATILE != 0 { "volatile " } else { "" }, align.unwrap_or_default())
}

/// The memory operands of a copy's source: a second list, or else those of its target.
fn source_access(words: &[u32]) -> &[u32] {
    // Aligned, MakePointerAvailable, MakePointerVisible, and Intel's two alias scopes.
    const HAVE_AN_OPERAND: u32 = 0x3001a;
    let length = words.first().map_or(0, |mask| 1 + (mask & HAVE_AN_OPERAND).count_ones() as usize);
    words.get(length..).filter(|rest| !rest.is_empty()).unwrap_or(words)
}

fn size_of(pointee: Ty, ty: Ty) -> String {
    format!("ptrtoint (ptr getelementptr ({pointee}, ptr null, i32 1) to {ty})")
}

impl<'a> Translator<'a> {
    pub(super) fn instruction(&mut self, instruction: Instruction<'a>) -> Result {
        let Instruction { op, id, operands, .. } = instruction;
        let source = match (op, instruction.row()) {
            (_, Some(SpirvInstruction::Ignored)) => return Ok(()),
            (Op::ExtInst, _) if self.sets.get(&operands[0]) == Some(&SpirvSet::Ignored) => return Ok(()),
            (Op::Bitcast | Op::CopyObject, _) | (_, Some(SpirvInstruction::AccessChain(..))) => operands.first(),
            (Op::Select, _) => operands.last(),
            _ => None,
        };
        let ty = self.result_type(instruction, source)?;
        if op == Op::SampledImage {
            self.values.insert(id, Value { members: operands, ..Value::new(ty, "undef") });
            return Ok(());
        }
        let text = self.computation(instruction, ty)?;
        let line = if ty.text == "void" { text } else { format!("{} = {text}", self.name_value(ty, id).text) };
        self.line(line);
        Ok(())
    }

    /// LLVM's instruction for one of SPIR-V's. It may write others first.
    pub(super) fn computation(&mut self, instruction: Instruction, ty: Ty<'a>) -> Result<String> {
        use SpirvInstruction::*;
        let (Instruction { op, id, operands, .. }, row) = (instruction, instruction.row());
        if let Some(Builtin(rows)) = row {
            return self.listed_call(rows, operands, ty);
        } else if op == Op::ExtInst {
            let is_known = self.sets.get(&operands[0]) == Some(&SpirvSet::Opencl);
            return if is_known {
                self.extended(operands[1], &operands[2..], ty)
            } else {
                Err("it is not supported".into())
            };
        }
        let (ids, literals) = instruction.split_ids();
        let values = self.each_value(ids)?;
        let promise = |kind, word| self.decoration(id, kind).map_or("", |_| word);
        Ok(match (row, &values[..]) {
            (Some(Copy), [value, ..]) => value.copy(),
            (Some(Plain(name)), _) => format!("{name} {}", list(values)),
            (Some(Wrapping(name)), &[a, b]) => {
                let flags = [promise(Decoration::NoSignedWrap, " nsw"), promise(Decoration::NoUnsignedWrap, " nuw")];
                format!("{name}{} {}", flags.concat(), self.pair(a, b)?)
            }
            (Some(Contracting(name)), &[a, b]) if self.may_contract => format!("{name} contract {}", self.pair(a, b)?),
            (Some(Binary("fdiv")), &[a, b]) if ty.bits() == 32 && !self.options.has(Switch::CorrectRounding) => {
                format!("fdiv {}, !fpmath !0", self.pair(a, b)?)
            }
            (Some(Contracting(name) | Binary(name)), &[a, b]) => format!("{name} {}", self.pair(a, b)?),
            (Some(Icmp(test)), &[a, b]) => format!("icmp {test} {}", self.pair(a, b)?),
            (Some(Fcmp(test)), &[a, b]) => format!("fcmp {test} {}", self.pair(a, b)?),
            (Some(TwoHalves(name, is_signed)), &[a, b]) => {
                self.two_halves(name, [a, b].map(|it| Value { is_signed, ..it }), ty)?
            }
            (Some(Dot(first, second)), _) => self.integer_dot([first, second], &values, ty)?,
            (Some(Reinterpret), [value]) => format!("{} {value} to {ty}", value.ty.cast_to(ty)),
            (Some(Convert(cast, is_signed)), &[value]) => {
                self.conversion(id, Some(cast), Value { is_signed, ..value }, ty)?
            }
            (Some(ChangeSign(is_signed)), &[value]) => self.conversion(id, None, Value { is_signed, ..value }, ty)?,
            (Some(AccessChain(in_bounds, steps)), [_, ..]) => {
                format!(
                    "getelementptr {}{}",
                    if in_bounds { "inbounds " } else { "" },
                    self.access_chain(&values, steps)?
                )
            }
            (Some(ImageProperty(name, 0)), _) => self.ask(name, 32, &values, ty)?.copy(),
            (Some(ImageProperty(name, first)), _) => format!("sub {}, {first}", self.ask(name, 32, &values, ty)?),
            (Some(Block2d(action)), _) => self.block_2d(action, &values)?,
            _ if instruction.name().starts_with("Atomic") => self.atomic(instruction, &values, ty)?,
            _ if instruction.name().starts_with("Image") => self.image_operation(op, &values, literals, ty)?,
            _ => self.unlisted(instruction, &values, literals, ty)?,
        })
    }

    /// The instructions that have an algorithm of their own.
    fn unlisted(
        &mut self,
        instruction: Instruction,
        values: &[Value<'a>],
        literals: &[u32],
        ty: Ty<'a>,
    ) -> Result<String> {
        let (volatile, align) = memory_access(literals);
        Ok(match (instruction.op, values) {
            (Op::Return, _) => "ret void".into(),
            (Op::Undef, _) => Value::new(ty, "undef").copy(),
            (Op::Variable, _) => {
                let slot = self.emit(ty, format!("alloca {}{}", ty.pointee()?, self.alignment(instruction.id)));
                self.each_value(&literals[1..])?.iter().for_each(|value| self.line(format!("store {value}, {slot}")));
                slot.copy()
            }
            (Op::VariableLengthArrayINTEL, [count]) => {
                format!("alloca {}, {count}{}", ty.pointee()?, self.alignment(instruction.id))
            }
            (Op::SaveMemoryINTEL, _) => "call ptr @llvm.stacksave.p0()".into(),
            (Op::RestoreMemoryINTEL, [top]) => format!("call void @llvm.stackrestore.p0({top})"),
            (Op::Load, [pointer]) => format!("load {volatile}{ty}, {pointer}{align}"),
            (Op::Store, [pointer, value]) => format!("store {volatile}{value}, {pointer}{align}"),
            (Op::CopyMemory, [to, from]) => {
                let (ty, source) = (from.ty.pointee()?, memory_access(source_access(literals)));
                let value = self.emit(ty, format!("load {}{ty}, {from}{}", source.0, source.1));
                format!("store {volatile}{value}, {to}{align}")
            }
            (Op::CopyMemorySized, [to, from, size]) => {
                let source = memory_access(source_access(literals));
                let is_volatile = !volatile.is_empty() || !source.0.is_empty();
                let [to, from] = [(to, align), (from, source.1)].map(|(pointer, align)| {
                    format!("{}{} {}", pointer.ty, align.trim_start_matches(','), pointer.text)
                });
                format!("call void @llvm.memcpy({to}, {from}, {size}, i1 {is_volatile})")
            }
            (Op::CopyLogical, &[value]) => self.retyped(value, ty, &mut 0)?.copy(),
            (Op::SizeOf, [pointer]) => format!("add {ty} {}, 0", size_of(pointer.ty.pointee()?, ty)),
            (Op::MemoryBarrier, &[scope, order]) => self.memory_barrier(scope, order)?,
            (Op::PtrDiff, &[a, b]) => {
                let (pointee, [a, b]) = (a.ty.pointee()?, [a, b].map(|pointer| self.cast("ptrtoint", pointer, ty)));
                let bytes = self.binary("sub", a, b.text);
                format!("sdiv {bytes}, {}", size_of(pointee, ty))
            }
            (Op::GenericCastToPtrExplicit, _) => {
                self.external(&format!("__to_{}", space_name(ty.space().unwrap_or(0))), ty, values)
            }
            (Op::GenericPtrMemSemantics, &[pointer]) => {
                format!("shl {}, 8", self.called("get_fence", self.int(32), &[self.pointing_to(pointer, None)?])?)
            }
            (Op::FunctionCall | Op::FunctionPointerCallINTEL, [callee, arguments @ ..]) => {
                format!("call spir_func {ty} {}({})", callee.text, list(arguments))
            }
            (Op::AsmCallINTEL, [statement, arguments @ ..]) => {
                format!("call {ty} {}({})", statement.text, list(arguments))
            }
            (Op::SNegate, [x]) => format!("sub {ty} zeroinitializer, {}", x.text),
            (Op::Not | Op::LogicalNot, [x]) if ty.lanes().is_some() => format!("xor {x}, splat ({} -1)", ty.element()),
            (Op::Not | Op::LogicalNot, [x]) => format!("xor {x}, -1"),
            (Op::SMod | Op::FMod, &[a, b]) => self.modulo(instruction.op == Op::FMod, a, b)?,
            (Op::Any | Op::All, &[x]) => {
                let bits = self.cast("bitcast", x, self.int(x.ty.lanes().unwrap_or(1)));
                if instruction.op == Op::Any { format!("icmp ne {bits}, 0") } else { format!("icmp eq {bits}, -1") }
            }
            (Op::VectorShuffle, &[a, b]) => {
                let (elements, undefined) =
                    ([self.elements(a), self.elements(b)].concat(), Value::new(ty.element(), "undef"));
                let chosen = literals.iter().map(|&choice| elements.get(choice as usize).copied().unwrap_or(undefined));
                self.construct(ty, &chosen.collect::<Vec<_>>())?
            }
            (Op::CompositeConstruct, _) if ty.lanes().is_some() => {
                let elements: Vec<_> = values.iter().flat_map(|&member| self.elements(member)).collect();
                self.construct(ty, &elements)?
            }
            (Op::CompositeConstruct, _) => self.construct(ty, values)?,
            (Op::CompositeExtract, &[whole]) => self.member(whole, literals, None)?,
            (Op::CompositeInsert, &[new, whole]) => self.member(whole, literals, Some(new))?,
            (Op::ReadClockKHR, _) => {
                format!("bitcast {} to {ty}", self.called("__genisa_cycleCounter", self.int(64), &[])?)
            }
            (Op::SubgroupMatrixMultiplyAccumulateINTEL, &[depth, ref matrices @ ..]) => {
                self.matrix_product(depth, matrices, literals.first().copied().unwrap_or(0), ty)?
            }
            _ => return Err("it is not supported".into()),
        })
    }

    /// Two operands of one type. SPIR-V allows a scalar factor, and a shift's count of another width.
    fn pair(&mut self, a: Value<'a>, b: Value<'a>) -> Result<String> {
        let second = match (a.ty.lanes(), a.ty.bits().cmp(&b.ty.bits())) {
            (Some(count), _) if b.ty.lanes().is_none() => {
                self.construct(a.ty, &vec![b; count as usize]).map(|repeated| self.emit(a.ty, repeated))?
            }
            (_, Ordering::Equal) => b,
            (_, order) => self.cast(if order.is_gt() { "zext" } else { "trunc" }, b, a.ty),
        };
        Ok(format!("{a}, {}", second.text))
    }

    /// A remainder with the sign of its divisor.
    fn modulo(&mut self, is_float: bool, a: Value<'a>, b: Value<'a>) -> Result<String> {
        let rest = if is_float { self.called("fmod", a.ty, &[a, b])? } else { self.binary("srem", a, b.text) };
        let [rest_bits, b_bits] =
            [rest, b].map(|it| if is_float { self.cast("bitcast", it, self.like(a.ty, a.ty.bits())) } else { it });
        let signs = self.binary("xor", rest_bits, b_bits.text);
        let opposed = self.binary("icmp slt", signs, "zeroinitializer");
        let is_inexact = self.binary(if is_float { "fcmp one" } else { "icmp ne" }, rest, "zeroinitializer");
        let adjusts = self.binary("and", is_inexact, opposed.text);
        Ok(format!("select {adjusts}, {}, {rest}", self.binary(if is_float { "fadd" } else { "add" }, rest, b.text)))
    }

    fn two_halves(&mut self, name: &str, [a, b]: [Value<'a>; 2], ty: Ty<'a>) -> Result<String> {
        let low = self.binary(name, a, b.text);
        let high = if name == "mul" {
            self.called("mul_hi", a.ty, &[a, b])?
        } else {
            let wrapped = self.binary(if name == "add" { "icmp ugt" } else { "icmp ult" }, a, low.text);
            self.cast("zext", wrapped, a.ty)
        };
        self.construct(ty, &[low, high])
    }

    /// Without a cast, it saturates to the other sign.
    fn conversion(&mut self, id: Id, cast: Option<&str>, value: Value<'a>, ty: Ty<'a>) -> Result<String> {
        let saturates = cast.is_none() || self.decoration(id, Decoration::SaturatedConversion).is_some();
        let rounding = self.decoration(id, Decoration::FPRoundingMode).map_or("", |mode| ROUNDINGS[mode as usize % 4]);
        let Some(cast) = cast.filter(|_| !saturates && rounding.is_empty()) else {
            let (target, saturation) =
                (ty.source_name(value.is_signed == cast.is_some()), if saturates { "_sat" } else { "" });
            return self.builtin(&format!("convert_{target}{saturation}{rounding}"), ty, &[value]);
        };
        let cast = match (cast, value.ty.bits().cmp(&ty.bits())) {
            ("zext" | "sext" | "fpext", Ordering::Equal) => "bitcast",
            ("zext" | "sext", Ordering::Greater) => "trunc",
            ("fpext", Ordering::Greater) => "fptrunc",
            _ => cast,
        };
        Ok(format!("{cast} {value} to {ty}"))
    }
}
