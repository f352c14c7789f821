//! What comes before the functions: annotations, constants and variables.

use spirv::{AddressingModel, Decoration, ExecutionMode, Op};

use super::types::{Kind, LONGEST_TEXT, address_space};
use super::words::{Id, Instruction, string, take};
use super::{Operand, Result, Translator};
use crate::llvm::api::space;

impl<'a> Translator<'a> {
    pub(super) fn annotation(&mut self, instruction: Instruction<'a>) -> Result {
        match (instruction.op, instruction.words) {
            (Op::MemoryModel, &[addressing, ..]) if addressing != AddressingModel::Physical64 as u32 => {
                return Err("xegen takes OpenCL kernels with 64-bit addresses".into());
            }
            (Op::Name, [id, name @ ..]) => drop(self.names.insert(*id, string(name).0)),
            (Op::ExtInstImport, [id, name @ ..]) => drop(self.sets.insert(*id, string(name).0)),
            (Op::Decorate, [id, decoration @ ..]) => self.decorations.entry(*id).or_default().push(decoration),
            (Op::GroupDecorate, [group, targets @ ..]) => {
                let mut shared = self.decorations.get(group).cloned().unwrap_or_default();
                shared.sort();
                shared.dedup();
                targets.iter().for_each(|&target| self.decorations.entry(target).or_default().extend(&shared));
            }
            (Op::ExecutionMode, &[_, mode, ..]) if mode == ExecutionMode::ContractionOff as u32 => {
                self.may_contract = false
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn global(&mut self, instruction: Instruction<'a>) -> Result {
        let name = format!("{:?}", instruction.op);
        if name.starts_with("Type") {
            return self.declare_type(instruction);
        } else if !name.contains("Constant") && !matches!(instruction.op, Op::Undef | Op::Variable | Op::AsmINTEL) {
            return Ok(());
        }
        let ([ty, id], operands) = instruction.operands()?;
        let is_builtin = self.decoration(id, Decoration::BuiltIn).is_some();
        let text = match instruction.op {
            _ if instruction.op == Op::ConstantSampler || instruction.op == Op::Variable && is_builtin => {
                self.per_function.insert(id, instruction);
                format!("%v{id}")
            }
            Op::Undef => "undef".into(),
            Op::ConstantTrue | Op::SpecConstantTrue => "true".into(),
            Op::ConstantFalse | Op::SpecConstantFalse => "false".into(),
            Op::ConstantNull => {
                self.integers.insert(id, 0);
                "zeroinitializer".into()
            }
            Op::Constant | Op::SpecConstant => self.number(ty, id, operands)?,
            Op::ConstantComposite | Op::SpecConstantComposite => self.composite(ty, operands)?,
            Op::SpecConstantOp => self.constant_expression(ty, operands)?,
            Op::ConstantFunctionPointerINTEL => self.value(take::<1>(operands)?.0[0])?.text.clone(),
            Op::AsmINTEL => {
                let (text, rest) = string(take::<2>(operands)?.1);
                format!("asm sideeffect {}, {}", super::quoted(&text), super::quoted(&string(rest).0))
            }
            Op::Variable => self.variable(ty, id, operands)?,
            _ => return Err("this constant is not supported".into()),
        };
        if text.len() > LONGEST_TEXT {
            return Err("this constant is too large".into());
        }
        self.values.insert(id, Operand { ty, text });
        Ok(())
    }

    fn number(&mut self, ty: Id, id: Id, words: &[u32]) -> Result<String> {
        let bits = words.iter().take(2).rev().fold(0, |high, &low| high << 32 | u64::from(low));
        match self.ty(ty)?.kind {
            Kind::Int(width) => {
                let unused = 64 - width;
                self.integers.insert(id, bits << unused >> unused);
                Ok(((bits << unused) as i64 >> unused).to_string())
            }
            Kind::Float(width) => Ok(format!("bitcast (i{width} {bits} to {})", self.ty(ty)?.text)),
            _ => Err("its type is no number".into()),
        }
    }

    fn composite(&self, ty: Id, members: &[Id]) -> Result<String> {
        let (open, close) = match self.ty(ty)?.kind {
            Kind::Vector(..) => ("<", ">"),
            Kind::Array(_) => ("[", "]"),
            _ => self.struct_brackets(ty),
        };
        if members.iter().map(|member| self.values.get(member).map_or(0, |value| value.text.len())).sum::<usize>()
            > LONGEST_TEXT
        {
            return Err("this constant is too large".into());
        }
        Ok(format!("{open}{}{close}", self.list(members)?))
    }

    /// Values with their types, between commas.
    pub(super) fn list(&self, values: &[Id]) -> Result<String> {
        Ok(values.iter().map(|&value| self.typed(value)).collect::<Result<Vec<_>>>()?.join(", "))
    }

    fn constant_expression(&self, ty: Id, words: &[u32]) -> Result<String> {
        let ([opcode, first], rest) = take(words)?;
        let op = Op::from_u32(opcode).ok_or("its opcode is unknown")?;
        match (op, self.plain_cast(op, first, ty)?) {
            (_, Some(_)) if self.type_of(first)?.text == self.ty(ty)?.text => Ok(self.value(first)?.text.clone()),
            (_, Some(cast)) => Ok(format!("{cast} ({} to {})", self.typed(first)?, self.ty(ty)?.text)),
            (Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain, _) => {
                Ok(format!("getelementptr ({})", self.access_chain(op, first, rest)?))
            }
            (Op::IAdd | Op::ISub, _) => {
                Ok(format!("{} ({})", if op == Op::IAdd { "add" } else { "sub" }, self.list(&words[1..])?))
            }
            _ => Err(format!("Op{op:?} is not supported in a constant")),
        }
    }

    fn variable(&mut self, ty: Id, id: Id, operands: &[u32]) -> Result<String> {
        let ([storage], initializer) = take(operands)?;
        let (space, pointee) = (address_space(storage)?, self.spelling(self.ty(ty)?.pointer()?.1)?);
        let unstated = if space == space::LOCAL { "undef" } else { "zeroinitializer" };
        let contents =
            initializer.first().map(|&value| self.value(value)).transpose()?.map_or(unstated, |value| &value.text);
        let is_imported = self.decorations(id, Decoration::LinkageAttributes).any(|linkage| string(linkage).1 == [1]);
        let (linkage, contents) = if is_imported { ("external", "") } else { ("internal", contents) };
        let kind = if space == space::CONSTANT { "constant" } else { "global" };
        let symbol = self.symbol(id);
        self.line(format!("{symbol} = {linkage} addrspace({space}) {kind} {pointee} {contents}{}", self.alignment(id)));
        Ok(symbol)
    }

    /// A global name that no other has.
    pub(super) fn symbol(&self, id: Id) -> String {
        format!(
            "@{}",
            super::quoted(&format!("{}.{id}", self.names.get(&id).map_or("", |name| name.trim_start_matches("llvm."))))
        )
    }

    pub(super) fn alignment(&self, id: Id) -> String {
        // clang 22 writes 128 as a negative byte, whose lowest bit is still right.
        let stated = self.decoration(id, Decoration::Alignment).filter(|&bytes| bytes > 0);
        stated.map(|bytes| format!(", align {}", 1u32 << bytes.trailing_zeros())).unwrap_or_default()
    }
}
