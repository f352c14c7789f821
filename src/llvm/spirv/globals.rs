//! What comes before the functions: annotations, types, constants and variables.

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::folding::folded;
use super::translator::{Translator, quoted};
use super::types::{Kind, Ty, Value, list, signed};
use super::words::{self, Id, Instruction, Result, string};
use crate::llvm::names::{HOST_NAMES, SAMPLER_INITIALIZER, image_name, space};
use crate::tables::{SpirvInstruction, SpirvMode, SpirvSet, SpirvVariable};

/// The longest spelling of a constant. Each level of nesting can double it.
const LONGEST_CONSTANT: usize = 1 << 26;
const LONGEST_TYPE: usize = 1 << 12;

fn address_space(storage: u32) -> Result<u32> {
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

/// A type's or a constant's members, between the brackets of its kind.
fn bracketed(kind: Kind, members: String) -> String {
    match kind {
        Kind::Vector(..) => format!("<{members}>"),
        Kind::Array(..) => format!("[{members}]"),
        Kind::Struct(_, true) => format!("<{{{members}}}>"),
        _ => format!("{{{members}}}"),
    }
}

impl<'a> Translator<'a> {
    pub(super) fn annotation(&mut self, instruction: Instruction<'a>) {
        match (instruction.op, instruction.operands) {
            (Op::Name, [id, name @ ..]) => drop(self.names.insert(*id, string(name).0)),
            (Op::ExtInstImport, name) => {
                self.sets.extend(SpirvSet::of(&string(name).0).map(|set| (instruction.id, set)))
            }
            (Op::Decorate | Op::DecorateId, [id, decoration @ ..]) => {
                self.decorations.entry(*id).or_default().push(decoration)
            }
            (Op::GroupDecorate, [group, targets @ ..]) => {
                let mut shared = self.decorations.get(group).cloned().unwrap_or_default();
                shared.sort();
                shared.dedup();
                targets.iter().for_each(|&target| self.decorations.entry(target).or_default().extend(&shared));
            }
            (Op::ExecutionMode, &[_, mode, ..]) => {
                self.may_contract &= SpirvMode::of(mode) != Some(SpirvMode::NoContraction)
            }
            _ => {}
        }
    }

    pub(super) fn global(&mut self, instruction: Instruction<'a>) -> Result {
        let Instruction { op, id, operands, .. } = instruction;
        if instruction.name().starts_with("Type") {
            let (id, ty) =
                (if op == Op::TypeForwardPointer { operands[0] } else { id }, self.declare_type(instruction)?);
            self.slot(id).set(Some(ty));
        } else if instruction.name().contains("Constant") || matches!(op, Op::Undef | Op::Variable | Op::AsmINTEL) {
            let value = self.constant(instruction, self.result_type(instruction, None)?)?;
            self.values.insert(id, value);
        }
        Ok(())
    }

    fn declare_type(&mut self, Instruction { op, id, operands, .. }: Instruction) -> Result<Ty<'a>> {
        let handle = |text: &str, name: &str| {
            (format!("target(\"spirv.{text}"), Kind::Handle(self.arena.alloc_str(&format!("ocl_{name}"))))
        };
        let (text, kind) = match (op, operands) {
            (Op::TypeVoid, _) => return Ok(self.void()),
            (Op::TypeBool, _) => return Ok(self.int(1)),
            (Op::TypeInt, &[bits @ 1..=64, ..]) => return Ok(self.int(bits)),
            (Op::TypeFloat, &[16]) => ("half".into(), Kind::Float(16)),
            (Op::TypeFloat, &[32]) => ("float".into(), Kind::Float(32)),
            (Op::TypeFloat, &[64]) => ("double".into(), Kind::Float(64)),
            (Op::TypeVector | Op::TypeVectorIdEXT, &[element, count]) => {
                let count = if op == Op::TypeVector { count.into() } else { self.value(count)?.integer()? };
                let element = Some(self.ty(element)?).filter(|it| it.lanes().is_none() && (1..=1024).contains(&count));
                return Ok(self.vector(element.ok_or("this type is not supported")?, count as u32));
            }
            (Op::TypeArray, &[element, count]) => {
                let (element, count) = (self.ty(element)?, self.value(count)?.integer()?);
                (format!("[{count} x {element}]"), Kind::Array(element, count))
            }
            (Op::TypeStruct, fields) => {
                let fields = fields.iter().map(|&field| self.ty(field)).collect::<Result<Vec<_>>>()?;
                let is_packed = self.decoration(id, Decoration::CPacked).is_some();
                let kind = Kind::Struct(self.arena.alloc_slice_copy(&fields), is_packed);
                self.line(format!("%s{id} = type {}", bracketed(kind, list(fields))));
                (format!("%s{id}"), kind)
            }
            (Op::TypePointer, &[storage, to]) | (Op::TypeForwardPointer, &[to, storage]) => {
                let space = address_space(storage)?;
                (format!("ptr addrspace({space})"), Kind::Pointer(space, self.slot(to)))
            }
            (Op::TypeImage, &[_, dimension, depth, arrayed, multisampled, _, _, ref access @ ..]) => {
                let (shape, access) =
                    ([dimension, depth, arrayed, multisampled], access.first().map_or(0, |&it| it.min(2)));
                let name = format!("{}_{}", image_name(shape), ["ro", "wo", "rw"][access as usize]);
                handle(&format!("Image\", void, {}, 0, 0, {access})", list(shape)), &name)
            }
            (Op::TypeSampler, _) => handle("Sampler\")", "sampler"),
            (Op::TypeEvent, _) => handle("Event\")", "event"),
            (Op::TypeOpaque | Op::TypeFunction | Op::TypeSampledImage, _) => ("{}".into(), Kind::Other),
            _ => return Err("this type is not supported".into()),
        };
        if text.len() > LONGEST_TYPE { Err("arrays nest too deeply".into()) } else { Ok(self.new_type(text, kind)) }
    }

    fn constant(&mut self, instruction: Instruction<'a>, ty: Ty<'a>) -> Result<Value<'a>> {
        let Instruction { op, id, operands, .. } = instruction;
        Ok(match op {
            Op::ConstantSampler => self.defer(instruction, ty),
            Op::Variable if self.decoration(id, Decoration::BuiltIn).is_some() => {
                self.defer(instruction, self.built_in(ty)?)
            }
            Op::Variable => self.variable(instruction, ty)?,
            Op::Undef => Value::new(ty, "undef"),
            Op::ConstantNull => Value { bits: Some(0), ..Value::new(ty, "zeroinitializer") },
            Op::ConstantTrue | Op::SpecConstantTrue => self.stated_number(ty, id, 1)?,
            Op::ConstantFalse | Op::SpecConstantFalse => self.stated_number(ty, id, 0)?,
            Op::Constant | Op::SpecConstant => self.stated_number(ty, id, words::number(operands))?,
            Op::ConstantComposite | Op::SpecConstantComposite | Op::SpecConstantOp => {
                let applied = instruction.applied()?;
                let value = self.computed(applied, ty)?.unwrap_or_else(|| self.defer(instruction, ty));
                if applied.op == Op::CompositeConstruct { Value { members: applied.operands, ..value } } else { value }
            }
            Op::ConstantFunctionPointerINTEL => Value::new(ty, self.value(operands[0])?.text),
            Op::AsmINTEL => {
                let (text, rest) = string(&operands[2..]);
                self.spelled(ty, format!("asm sideeffect {}, {}", quoted(&text), quoted(&string(rest).0)))
            }
            _ => return Err("this constant is not supported".into()),
        })
    }

    /// Leaves a value for each function to make.
    fn defer(&mut self, instruction: Instruction<'a>, ty: Ty<'a>) -> Value<'a> {
        self.per_function.insert(instruction.id, instruction);
        self.name_value(ty, instruction.id)
    }

    /// The user may give another value.
    fn stated_number(&mut self, ty: Ty<'a>, id: Id, stated: u64) -> Result<Value<'a>> {
        let Some(number) = self.decoration(id, Decoration::SpecId) else { return self.number(ty, stated) };
        self.spec_ids.insert(number);
        let bits = match (self.options.spec_constants.get(&number), ty.kind) {
            (Some(value), Kind::Int(width)) => value.bits(width, false),
            (Some(value), Kind::Float(width)) => value.bits(width, true),
            _ => Some(stated),
        };
        if bits.is_none() {
            let name = if ty.bits() == 1 { "bool".into() } else { ty.source_name(true) };
            self.misuse =
                Some(format!("specialization constant {number} has the type {name}, which cannot hold its value"));
        }
        self.number(ty, bits.unwrap_or(stated))
    }

    /// The complaint about a value for a specialization constant that the module lacks.
    pub(super) fn unknown_spec_id(&self) -> Option<String> {
        let mut given = self.options.spec_constants.keys().filter(|_| !self.options.allows_unknown_spec_ids);
        let number = given.find(|number| !self.spec_ids.contains(number))?;
        let known = if self.spec_ids.is_empty() { "none".into() } else { list(&self.spec_ids) };
        Some(format!("it has no specialization constant {number}; it has: {known}"))
    }

    fn number(&self, ty: Ty<'a>, bits: u64) -> Result<Value<'a>> {
        match ty.kind {
            Kind::Int(width) => {
                Ok(Value { bits: Some(bits & u64::MAX >> (64 - width)), ..self.spelled(ty, signed(bits, width)) })
            }
            Kind::Float(width) => Ok(self.spelled(ty, format!("bitcast (i{width} {bits} to {ty})"))),
            _ => Err("its type is no number".into()),
        }
    }

    /// Nothing if LLVM has no such constant.
    fn computed(&self, applied: Instruction, ty: Ty<'a>) -> Result<Option<Value<'a>>> {
        let (ids, literals) = applied.split_ids();
        let operands = self.each_value(ids)?;
        if let Some(bits) = folded(applied.op, &operands) {
            return self.number(ty, bits).map(Some);
        }
        let member = |whole: Value<'a>, &index: &u32| self.value(*whole.members.get(index as usize)?).ok();
        let picked = match (applied.op, &operands[..]) {
            (Op::CompositeExtract, &[whole]) => literals.iter().try_fold(whole, member),
            (Op::Select, &[condition, a, b]) => condition.bits.map(|bits| if bits != 0 { a } else { b }),
            _ => None,
        };
        let text = match (applied.row(), &operands[..]) {
            _ if picked.is_some() => return Ok(picked.filter(|it| !it.is_local()).map(|it| Value { ty, ..it })),
            _ if operands.iter().any(|operand| operand.is_local()) => return Ok(None),
            _ if operands.iter().map(|operand| operand.text.len()).sum::<usize>() > LONGEST_CONSTANT => {
                return Err("this constant is too large".into());
            }
            _ if applied.op == Op::CompositeConstruct => bracketed(ty.kind, list(&operands)),
            (Some(SpirvInstruction::Reinterpret), &[value]) if value.ty.text == ty.text => value.text.into(),
            (Some(SpirvInstruction::Reinterpret), &[value]) => format!("{} ({value} to {ty})", value.ty.cast_to(ty)),
            (Some(SpirvInstruction::AccessChain(_, steps)), _) => {
                format!("getelementptr ({})", self.access_chain(&operands, steps)?)
            }
            (Some(SpirvInstruction::Wrapping(name @ ("add" | "sub"))), _) => format!("{name} ({})", list(&operands)),
            _ => return Ok(None),
        };
        Ok(Some(self.spelled(ty, text)))
    }

    fn variable(&mut self, Instruction { id, operands, .. }: Instruction, ty: Ty<'a>) -> Result<Value<'a>> {
        let (space, initializer) = (address_space(operands[0])?, self.each_value(&operands[1..])?);
        if initializer.iter().any(|value| value.is_local()) {
            return Err("its initializer is computed in a way that is not supported".into());
        }
        let unstated = if space == space::LOCAL { "undef" } else { "zeroinitializer" };
        let contents = initializer.first().map_or(unstated, |value| value.text);
        let is_imported = self.decorations(id, Decoration::LinkageAttributes).any(|linkage| string(linkage).1 == [1]);
        let names = self.host_names(id);
        let (linkage, contents) = match (is_imported, names.is_empty()) {
            (true, _) => ("external", ""),
            (_, is_hidden) => (if is_hidden { "internal" } else { "" }, contents),
        };
        let is_read_only =
            space == space::CONSTANT || names.is_empty() && self.decoration(id, Decoration::Constant).is_some();
        let (kind, symbol, pointee) =
            (if is_read_only { "constant" } else { "global" }, self.symbol(id), ty.pointee()?);
        let mut line =
            format!("{symbol} = {linkage} addrspace({space}) {kind} {pointee} {contents}{}", self.alignment(id));
        if !names.is_empty() {
            line += &format!(", !{HOST_NAMES} {}", self.node(names.iter().map(|name| format!("!{}", quoted(name)))));
        }
        self.line(line);
        Ok(self.spelled(ty, symbol))
    }

    /// The name that a variable is exported by and the one that SYCL's host code uses, as far as it has them.
    fn host_names(&self, id: Id) -> Vec<String> {
        /// What `SPV_INTEL_global_variable_decorations` numbered the same decoration.
        const OLDER_HOST_ACCESS: u32 = 6147;
        let exported = self.decorations(id, Decoration::LinkageAttributes).map(|linkage| string(linkage).0).next();
        let for_host = self.decorations.get(&id).into_iter().flatten().find_map(|&decoration| match decoration {
            [kind, _, name @ ..] if [Decoration::HostAccessINTEL as u32, OLDER_HOST_ACCESS].contains(kind) => {
                Some(string(name).0)
            }
            _ => None,
        });
        exported.or_else(|| for_host.clone()).into_iter().chain(for_host).collect()
    }

    /// Makes a deferred value at the start of a function.
    pub(super) fn make_local(&mut self, global: Instruction<'a>) -> Result {
        let Value { ty, text, .. } = self.value(global.id)?;
        let instruction = match (global.op, global.operands) {
            (Op::ConstantSampler, &[addressing, normalized, filter, ..]) => {
                let bits = (addressing & 7) << 1 | normalized & 1 | 0x10 << (filter & 1);
                let symbol = format!("spir_func {ty} @{SAMPLER_INITIALIZER}");
                self.declarations.insert(format!("@{SAMPLER_INITIALIZER}"), format!("declare {symbol}(i32)"));
                format!("call {symbol}(i32 {bits})")
            }
            (Op::Variable, _) => {
                let contents =
                    self.built_in_variable(self.decoration(global.id, Decoration::BuiltIn), ty.pointee()?)?;
                format!("alloca {}\nstore {contents}, ptr {text}", contents.ty)
            }
            _ => self.computation(global.applied()?, ty)?,
        };
        self.line(format!("{text} = {instruction}"));
        Ok(())
    }

    fn built_in_variable(&mut self, number: Option<u32>, ty: Ty<'a>) -> Result<Value<'a>> {
        let instruction = match (number.and_then(SpirvVariable::of), number.and_then(rspirv::spirv::BuiltIn::from_u32))
        {
            (Some(SpirvVariable::Whole(name)), _) => self.builtin(name, ty, &[])?,
            (Some(SpirvVariable::Integers(name, bits)), _) if ty.lanes().is_some() => {
                let axes = (0..3).map(|axis| self.ask(name, bits, &[self.word(axis).unsigned()], ty));
                let axes = axes.collect::<Result<Vec<_>>>()?;
                self.construct(ty, &axes)?
            }
            (Some(SpirvVariable::Integers(name, bits)), _) => self.ask(name, bits, &[], ty)?.copy(),
            (None, Some(other)) => return Err(format!("the built-in variable {other:?} is not one of OpenCL's")),
            (None, None) => return Err("a built-in variable is unknown".into()),
        };
        Ok(self.emit(ty, instruction))
    }
}
