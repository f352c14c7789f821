//! Functions, their control flow, and the kernels that call them.

use rspirv::spirv::{Decoration, ExecutionModel, FunctionControl, FunctionParameterAttribute, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::translator::{Translator, quoted};
use super::types::{Kind, list, signed};
use super::words::{Id, Instruction, Result, number, string};
use crate::tables::SpirvMode;

/// How many edges lead from one block to another. An LLVM phi has an entry for each.
type EdgeCounts = FxHashMap<(Id, Id), usize>;

fn has_body(function: &[Instruction]) -> bool {
    function.iter().any(|instruction| instruction.op == Op::Label)
}

fn parameters<'a>(function: &[Instruction<'a>]) -> impl Iterator<Item = Instruction<'a>> {
    function.iter().copied().filter(|instruction| instruction.op == Op::FunctionParameter)
}

impl<'a> Translator<'a> {
    pub(super) fn name_function(&mut self, function: &[Instruction]) {
        let id = function[0].id;
        let linked = self.decorations(id, Decoration::LinkageAttributes).next().filter(|_| !has_body(function));
        let text = linked.map_or_else(|| self.symbol(id), |linkage| format!("@{}", quoted(&string(linkage).0)));
        self.values.insert(id, self.spelled(self.new_type("{}", Kind::Other), text));
    }

    fn is_by_value(&self, parameter: Id) -> bool {
        self.decorations(parameter, Decoration::FuncParamAttr)
            .any(|it| it == [FunctionParameterAttribute::ByVal as u32])
    }

    fn parameter_list(&mut self, function: &[Instruction]) -> Result<String> {
        let declare = |parameter: Instruction| {
            let (id, value) = (parameter.id, self.name_value(self.result_type(parameter, None)?, parameter.id));
            let Some(_) = value.ty.space() else { return Ok(value.to_string()) };
            let copied = if self.is_by_value(id) { format!(" byval({})", value.ty.pointee()?) } else { String::new() };
            Ok(format!("{}{copied}{} {}", value.ty, self.alignment(id).trim_start_matches(','), value.text))
        };
        parameters(function).map(declare).collect::<Result<Vec<_>>>().map(list)
    }

    pub(super) fn function(&mut self, function: &[Instruction<'a>]) -> Result {
        let (result, symbol) = (self.result_type(function[0], None)?, self.value(function[0].id)?.text);
        let head = format!("spir_func {result} {symbol}({}) convergent nounwind", self.parameter_list(function)?);
        if !has_body(function) {
            self.declarations.insert(symbol.into(), format!("declare {head}"));
            return Ok(());
        }
        // Unoptimized modules mark every function, so the mark counts only on its own.
        let is_kept = function[0].operands[0] == FunctionControl::DONT_INLINE.bits();
        self.line(format!("define internal {head} {}{{", if is_kept { "noinline " } else { "" }));

        // Phis refer to what comes later, so they are filled in last.
        let (mut block, mut edges, mut phis, start) = (0, EdgeCounts::default(), Vec::new(), self.text.len());
        for &instruction in &function[1..] {
            instruction.blame(match instruction.op {
                Op::Label => {
                    self.line(format!("b{}:", instruction.id));
                    let is_entry = std::mem::replace(&mut block, instruction.id) == 0;
                    if is_entry { self.make_locals(function) } else { Ok(()) }
                }
                Op::Phi => {
                    phis.push((self.text.len() - start, block, instruction));
                    let known = instruction.operands.iter().step_by(2).find(|value| self.values.contains_key(value));
                    self.result_type(instruction, known).map(|ty| _ = self.name_value(ty, instruction.id))
                }
                Op::Branch | Op::BranchConditional | Op::Switch => self.branch(instruction).map(|targets| {
                    targets.into_iter().for_each(|target| *edges.entry((block, target)).or_default() += 1);
                }),
                _ => self.instruction(instruction),
            })?;
        }
        let (body, mut copied) = (self.text.split_off(start), 0);
        for (position, block, phi) in phis {
            self.text += &body[std::mem::replace(&mut copied, position)..position];
            self.phi(phi, block, &edges)?;
        }
        self.text += &body[copied..];
        self.line("}");
        Ok(())
    }

    /// Makes what the function names of the values that have no global form, and what those name.
    fn make_locals(&mut self, function: &[Instruction<'a>]) -> Result {
        let (mut pending, mut needed, mut seen) = (function.to_vec(), Vec::new(), FxHashSet::default());
        while let Some(user) = pending.pop() {
            for &global in user.operands.iter().filter_map(|id| self.per_function.get(id).filter(|_| seen.insert(*id)))
            {
                pending.extend(Some(global).filter(|global| !matches!(global.op, Op::Variable | Op::ConstantSampler)));
                needed.push(global);
            }
        }
        // The module declares each before its users.
        needed.sort_by_key(|global| global.operands.as_ptr());
        needed.into_iter().try_for_each(|global| self.make_local(global))
    }

    fn phi(&mut self, phi: Instruction, block: Id, edges: &EdgeCounts) -> Result {
        let (mut entries, mut seen) = (Vec::new(), FxHashSet::default());
        for &[value, from] in phi.operands.as_chunks().0.iter().filter(|[_, from]| seen.insert(*from)) {
            let count = edges.get(&(from, block)).copied().unwrap_or(0);
            entries.extend(std::iter::repeat_n(format!("[{}, %b{from}]", self.value(value)?.text), count));
        }
        self.line(format!("%v{} = phi {} {}", phi.id, self.value(phi.id)?.ty, list(entries)));
        Ok(())
    }

    /// Gives the targets.
    fn branch(&mut self, Instruction { op, operands, .. }: Instruction) -> Result<Vec<Id>> {
        let (line, targets) = match (op, operands) {
            (Op::BranchConditional, &[condition, taken, otherwise, ..]) => {
                (format!("br {}, label %b{taken}, label %b{otherwise}", self.value(condition)?), vec![taken, otherwise])
            }
            (Op::Switch, &[selector, default, ref cases @ ..]) => {
                let selector = self.value(selector)?;
                let (bits, mut text, mut targets) = (selector.ty.bits().max(1), String::new(), vec![default]);
                for case in cases.chunks_exact(bits.div_ceil(32) as usize + 1) {
                    let (value, target) = (number(&case[..case.len() - 1]), case[case.len() - 1]);
                    text += &format!(" i{bits} {}, label %b{target}", signed(value, bits));
                    targets.push(target);
                }
                (format!("switch {selector}, label %b{default} [{text}]"), targets)
            }
            _ => (format!("br label %b{}", operands[0]), vec![operands[0]]),
        };
        self.line(line);
        Ok(targets)
    }

    /// The metadata for an execution mode.
    fn mode(&self, Instruction { op, operands, .. }: Instruction) -> Result<Option<(&'static str, Vec<String>)>> {
        let number = |&word: &u32| if op == Op::ExecutionMode { Ok(word.into()) } else { self.value(word)?.integer() };
        Ok(match (SpirvMode::of(operands[1]), &operands[2..]) {
            (Some(SpirvMode::Numbers(name)), words) => {
                Some((name, words.iter().map(|word| Ok(format!("i32 {}", number(word)?))).collect::<Result<_>>()?))
            }
            (Some(SpirvMode::TypeHint), &[hint]) => {
                let scalars = ["i8", "i16", "i32", "i64", "half", "float", "double"];
                let scalar = scalars.get(hint as usize & 0xffff).ok_or("its type hint is unknown")?;
                let ty = if hint >> 16 > 1 { format!("<{} x {scalar}>", hint >> 16) } else { scalar.to_string() };
                Some(("vec_type_hint", vec![format!("{ty} undef"), "i32 0".into()]))
            }
            _ => None,
        })
    }

    /// Other functions may call an entry point, which LLVM forbids of a kernel, so the kernel is a wrapper.
    pub(super) fn kernel(
        &mut self,
        entry: Instruction,
        preamble: &[Instruction],
        functions: &[&[Instruction]],
    ) -> Result {
        let (model, id, name) = (entry.operands[0], entry.operands[1], quoted(&string(&entry.operands[2..]).0));
        if model != ExecutionModel::Kernel as u32 {
            return Err("it is a shader, and xegen takes OpenCL kernels".into());
        }
        let function = functions.iter().find(|function| function[0].id == id).ok_or("its function is missing")?;
        let is_mode =
            |it: &&Instruction| matches!(it.op, Op::ExecutionMode | Op::ExecutionModeId) && it.operands[0] == id;
        let modes = preamble.iter().filter(is_mode).filter_map(|&mode| self.mode(mode).transpose());
        let mut attachments = modes.collect::<Result<Vec<_>>>()?;
        let (mut names, mut types) = (Vec::new(), Vec::new());
        for Instruction { id, .. } in parameters(function) {
            let ty = if self.is_by_value(id) { "struct".into() } else { self.value(id)?.ty.source_name(true) };
            names.push(format!("!{}", quoted(self.names.get(&id).map_or("", String::as_str))));
            types.push(format!("!{}", quoted(&ty)));
        }
        attachments.extend([("kernel_arg_name", names), ("kernel_arg_type", types)]);
        let attachments: String =
            attachments.into_iter().map(|(name, items)| format!(" !{name} {}", self.node(items))).collect();

        let list = self.parameter_list(function)?;
        self.line(format!("define spir_kernel void @{name}({list}) convergent nounwind{attachments} {{"));
        self.line(format!("call spir_func void {}({list})\nret void\n}}", self.value(id)?.text));
        Ok(())
    }
}
