//! What comes before the functions: annotations, constants and variables.

use spirv::{AddressingModel, Decoration, ExecutionMode, Op};

use super::types::{Kind, LONGEST_TEXT, address_space};
use super::words::{Id, Instruction, string, take};
use super::{Operand, Result, Translator};
use crate::llvm::api::space;
use crate::llvm::import::HOST_NAMES;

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
            Op::ConstantSampler => self.defer(id, instruction),
            Op::Variable if is_builtin => {
                let (ty, text) = (self.private_twin(ty)?, self.defer(id, instruction));
                self.values.insert(id, Operand { ty, text });
                return Ok(());
            }
            Op::Undef => "undef".into(),
            Op::ConstantNull => {
                self.integers.insert(id, 0);
                "zeroinitializer".into()
            }
            Op::ConstantTrue | Op::SpecConstantTrue => self.stated_number(ty, id, &[1])?,
            Op::ConstantFalse | Op::SpecConstantFalse => self.stated_number(ty, id, &[0])?,
            Op::Constant | Op::SpecConstant => self.stated_number(ty, id, operands)?,
            Op::ConstantComposite | Op::SpecConstantComposite => {
                self.members.insert(id, operands);
                if self.any_deferred(operands) { self.defer(id, instruction) } else { self.composite(ty, operands)? }
            }
            Op::SpecConstantOp => match (self.folded(operands), self.picked(operands)) {
                (Some(bits), _) => self.number(ty, id, bits)?,
                (_, Some(same)) if !self.any_deferred(&[same]) => {
                    self.integers.get(&same).copied().map(|bits| self.integers.insert(id, bits));
                    self.members.get(&same).copied().map(|members| self.members.insert(id, members));
                    self.value(same)?.text.clone()
                }
                _ => self.constant_expression(ty, operands)?.unwrap_or_else(|| self.defer(id, instruction)),
            },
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

    /// Leaves a value for each function to make.
    fn defer(&mut self, id: Id, instruction: Instruction<'a>) -> String {
        self.per_function.insert(id, instruction);
        format!("%v{id}")
    }

    fn any_deferred(&self, values: &[Id]) -> bool {
        values.iter().any(|value| self.per_function.contains_key(value))
    }

    fn stated_number(&mut self, ty: Id, id: Id, words: &[u32]) -> Result<String> {
        let stated = words.iter().take(2).rev().fold(0, |high, &low| high << 32 | u64::from(low));
        let bits = self.specialized(ty, id)?.unwrap_or(stated);
        self.number(ty, id, bits)
    }

    fn number(&mut self, ty: Id, id: Id, bits: u64) -> Result<String> {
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

    /// Nothing if LLVM has no such constant.
    fn constant_expression(&self, ty: Id, words: &[u32]) -> Result<Option<String>> {
        let ([opcode, first], rest) = take(words)?;
        let op = Op::from_u32(opcode).ok_or("its opcode is unknown")?;
        Ok(Some(match (op, self.plain_cast(op, first, ty)?) {
            _ if self.any_deferred(&words[1..]) => return Ok(None),
            (_, Some(_)) if self.type_of(first)?.text == self.ty(ty)?.text => self.value(first)?.text.clone(),
            (_, Some(cast)) => format!("{cast} ({} to {})", self.typed(first)?, self.ty(ty)?.text),
            (Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain, _) => {
                format!("getelementptr ({})", self.access_chain(op, first, rest)?)
            }
            (Op::IAdd | Op::ISub, _) => {
                format!("{} ({})", if op == Op::IAdd { "add" } else { "sub" }, self.list(&words[1..])?)
            }
            _ => return Ok(None),
        }))
    }

    fn variable(&mut self, ty: Id, id: Id, operands: &[u32]) -> Result<String> {
        let ([storage], initializer) = take(operands)?;
        if self.any_deferred(initializer) {
            return Err("its initializer is computed in a way that is not supported".into());
        }
        let (space, pointee) = (address_space(storage)?, self.spelling(self.ty(ty)?.pointer()?.1)?);
        let unstated = if space == space::LOCAL { "undef" } else { "zeroinitializer" };
        let contents =
            initializer.first().map(|&value| self.value(value)).transpose()?.map_or(unstated, |value| &value.text);
        let is_imported = self.decorations(id, Decoration::LinkageAttributes).any(|linkage| string(linkage).1 == [1]);
        let names = self.host_names(id);
        let (linkage, contents) = match (is_imported, names.is_empty()) {
            (true, _) => ("external", String::new()),
            (_, is_hidden) => (if is_hidden { "internal" } else { "" }, contents.to_owned()),
        };
        let is_read_only =
            space == space::CONSTANT || names.is_empty() && self.decoration(id, Decoration::Constant).is_some();
        let kind = if is_read_only { "constant" } else { "global" };
        let symbol = self.symbol(id);
        let mut line =
            format!("{symbol} = {linkage} addrspace({space}) {kind} {pointee} {contents}{}", self.alignment(id));
        if !names.is_empty() {
            let names: Vec<_> = names.iter().map(|name| format!("!{}", super::quoted(name))).collect();
            line += &format!(", !{HOST_NAMES} {}", self.node(format!("!{{{}}}", names.join(", "))));
        }
        self.line(line);
        Ok(symbol)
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

    /// A global name that no other has.
    pub(super) fn symbol(&self, id: Id) -> String {
        format!(
            "@{}",
            super::quoted(&format!("{}.{id}", self.names.get(&id).map_or("", |name| name.trim_start_matches("llvm."))))
        )
    }

    pub(super) fn alignment(&self, id: Id) -> String {
        // clang 22 keeps a signed byte of it: 128 has its lowest bit right, and 0 stands for at least 256.
        let stated = self.decoration(id, Decoration::Alignment).map(|bytes| if bytes == 0 { 256 } else { bytes });
        stated.map(|bytes| format!(", align {}", 1u32 << bytes.trailing_zeros())).unwrap_or_default()
    }
}
