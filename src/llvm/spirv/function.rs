//! Functions, their control flow, and the kernels that call them.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, ExecutionMode, ExecutionModel, FunctionControl, FunctionParameterAttribute, Op};

use super::words::{Id, Instruction, string, take};
use super::{Operand, Result, Translator, quoted};

/// How many edges lead from one block to another. An LLVM phi has an entry for each.
type EdgeCounts = FxHashMap<(Id, Id), usize>;

fn has_body(function: &[Instruction]) -> bool {
    function.iter().any(|instruction| instruction.op == Op::Label)
}

/// The type and the id of each parameter.
fn parameters(function: &[Instruction]) -> Result<Vec<[Id; 2]>> {
    let declared = function.iter().filter(|instruction| instruction.op == Op::FunctionParameter);
    declared.map(|parameter| Ok(parameter.operands()?.0)).collect()
}

impl<'a> Translator<'a> {
    pub(super) fn name_function(&mut self, function: &[Instruction]) -> Result {
        let ([_, id, _, ty], _) = function[0].operands()?;
        let linked = self.decorations(id, Decoration::LinkageAttributes).next().filter(|_| !has_body(function));
        let text = linked.map_or_else(|| self.symbol(id), |linkage| format!("@{}", quoted(&string(linkage).0)));
        self.values.insert(id, Operand { ty, text });
        Ok(())
    }

    fn is_by_value(&self, parameter: Id) -> bool {
        self.decorations(parameter, Decoration::FuncParamAttr)
            .any(|it| it == [FunctionParameterAttribute::ByVal as u32])
    }

    fn parameter_list(&self, parameters: &[[Id; 2]]) -> Result<String> {
        let declare = |&[ty, id]: &[Id; 2]| {
            let mut text = self.spelling(ty)?;
            if let Ok((_, pointee)) = self.ty(ty)?.pointer() {
                if self.is_by_value(id) {
                    text += &format!(" byval({})", self.ty(pointee)?.text);
                }
                text += self.alignment(id).trim_start_matches(',');
            }
            Ok(format!("{text} %v{id}"))
        };
        Ok(parameters.iter().map(declare).collect::<Result<Vec<_>>>()?.join(", "))
    }

    pub(super) fn function(&mut self, function: &[Instruction<'a>]) -> Result {
        let (([result, id, control], _), parameters) = (function[0].operands()?, parameters(function)?);
        let symbol = self.value(id)?.text.clone();
        let head = format!(
            "spir_func {} {symbol}({}) convergent nounwind",
            self.ty(result)?.text,
            self.parameter_list(&parameters)?
        );
        if !has_body(function) {
            self.declarations.insert(symbol, format!("declare {head}"));
            return Ok(());
        }
        // Unoptimized modules mark every function, so the mark counts only on its own.
        let control = FunctionControl::from_bits_retain(control);
        self.line(format!(
            "define internal {head} {}{{",
            if control == FunctionControl::DONT_INLINE { "noinline " } else { "" }
        ));
        parameters.iter().for_each(|&[ty, id]| self.name_value(ty, id));

        let (mut block, mut edges) = (0, EdgeCounts::default());
        // Phis refer to what comes later, so they are filled in last.
        let mut phis = Vec::new();
        let start = self.text.len();
        for &instruction in &function[1..] {
            let result = match instruction.op {
                Op::Label => instruction.operands().and_then(|([label], _)| {
                    self.line(format!("b{label}:"));
                    let is_entry = std::mem::replace(&mut block, label) == 0;
                    if is_entry { self.make_locals(function) } else { Ok(()) }
                }),
                Op::Phi => instruction.operands().and_then(|([ty, id], incoming)| {
                    phis.push((self.text.len() - start, block, instruction));
                    self.result_type(Op::Phi, ty, incoming).map(|ty| self.name_value(ty, id))
                }),
                Op::Branch | Op::BranchConditional | Op::Switch => self.branch(instruction).map(|targets| {
                    targets.into_iter().for_each(|target| *edges.entry((block, target)).or_default() += 1);
                }),
                _ => self.instruction(instruction),
            };
            result.map_err(|why| format!("Op{:?}: {why}", instruction.op))?;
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
            let named = user.words.iter().filter_map(|id| self.per_function.get(id).filter(|_| seen.insert(*id)));
            let named: Vec<_> = named.copied().collect();
            let is_computed = |global: &&Instruction| !matches!(global.op, Op::Variable | Op::ConstantSampler);
            pending.extend(named.iter().filter(is_computed));
            needed.extend(named);
        }
        // The module declares each before its users.
        needed.sort_by_key(|global| global.words.as_ptr());
        needed.into_iter().try_for_each(|global| self.make_local(global))
    }

    pub(super) fn name_value(&mut self, ty: Id, id: Id) {
        self.values.insert(id, Operand { ty, text: format!("%v{id}") });
    }

    fn phi(&mut self, phi: Instruction, block: Id, edges: &EdgeCounts) -> Result {
        let ([_, id], incoming) = phi.operands()?;
        let (mut entries, mut seen) = (Vec::new(), FxHashSet::default());
        for &[value, from] in incoming.as_chunks().0.iter().filter(|[_, from]| seen.insert(*from)) {
            let count = edges.get(&(from, block)).copied().unwrap_or(0);
            entries.extend(std::iter::repeat_n(format!("[{}, %b{from}]", self.value(value)?.text), count));
        }
        self.line(format!("%v{id} = phi {} {}", self.type_of(id)?.text, entries.join(", ")));
        Ok(())
    }

    /// Gives the targets.
    fn branch(&mut self, instruction: Instruction) -> Result<Vec<Id>> {
        let (line, targets) = match (instruction.op, instruction.words) {
            (Op::Branch, &[target]) => (format!("br label %b{target}"), vec![target]),
            (Op::BranchConditional, &[condition, taken, otherwise, ..]) => {
                (format!("br {}, label %b{taken}, label %b{otherwise}", self.typed(condition)?), vec![taken, otherwise])
            }
            _ => {
                let ([selector, default], cases) = instruction.operands()?;
                let bits = self.bits(self.value(selector)?.ty)?.max(1);
                let (mut line, mut targets) =
                    (format!("switch {}, label %b{default} [", self.typed(selector)?), vec![default]);
                for case in cases.chunks_exact(bits.div_ceil(32) as usize + 1) {
                    let (value, target) = (
                        case.iter().rev().skip(1).fold(0, |high, &low| high << 32 | u64::from(low)),
                        case[case.len() - 1],
                    );
                    line += &format!(" i{bits} {}, label %b{target}", (value << (64 - bits)) as i64 >> (64 - bits));
                    targets.push(target);
                }
                (line + "]", targets)
            }
        };
        self.line(line);
        Ok(targets)
    }

    /// Other functions may call an entry point, which LLVM forbids of a kernel, so the kernel is a wrapper.
    pub(super) fn kernel(
        &mut self,
        entry: Instruction,
        preamble: &[Instruction],
        functions: &[&[Instruction]],
    ) -> Result {
        let ([model, id], name) = entry.operands()?;
        if model != ExecutionModel::Kernel as u32 {
            return Err("it is a shader, and xegen takes OpenCL kernels".into());
        }
        let function =
            functions.iter().find(|function| function[0].words.get(1) == Some(&id)).ok_or("its function is missing")?;
        let parameters = parameters(function)?;
        let mut attachments = Vec::new();
        let is_mode = |mode: &&Instruction| matches!(mode.op, Op::ExecutionMode | Op::ExecutionModeId);
        for mode in preamble.iter().filter(is_mode).filter(|mode| mode.words.first() == Some(&id)) {
            let ([_, kind], operands) = take(mode.words)?;
            let number = |&word: &u32| if mode.op == Op::ExecutionMode { Ok(word.into()) } else { self.integer(word) };
            let name = match ExecutionMode::from_u32(kind) {
                Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId) => "reqd_work_group_size",
                Some(ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId) => "work_group_size_hint",
                Some(ExecutionMode::VecTypeHint) => {
                    let [hint] = take(operands)?.0;
                    let scalars = ["i8", "i16", "i32", "i64", "half", "float", "double"];
                    let scalar = scalars.get(hint as usize & 0xffff).ok_or("its type hint is unknown")?;
                    let ty = if hint >> 16 > 1 { format!("<{} x {scalar}>", hint >> 16) } else { scalar.to_string() };
                    attachments.push(("vec_type_hint", vec![format!("{ty} undef"), "i32 0".into()]));
                    continue;
                }
                Some(ExecutionMode::SubgroupSize) => "intel_reqd_sub_group_size",
                _ => continue,
            };
            let numbers = operands.iter().map(number).collect::<Result<Vec<_>>>()?;
            attachments.push((name, numbers.iter().map(|number| format!("i32 {number}")).collect()));
        }
        let text = |text: &str| format!("!{}", quoted(text));
        let names = parameters.iter().map(|[_, id]| text(self.names.get(id).map_or("", String::as_str)));
        attachments.push(("kernel_arg_name", names.collect::<Vec<_>>()));
        let type_name = |&[ty, id]: &[Id; 2]| {
            if self.is_by_value(id) { Ok(text("struct")) } else { Ok(text(&self.source_name(ty, true)?)) }
        };
        attachments.push(("kernel_arg_type", parameters.iter().map(type_name).collect::<Result<_>>()?));
        let attach = |(name, items): (&str, Vec<String>)| {
            format!(" !{name} {}", self.node(format!("!{{{}}}", items.join(", "))))
        };
        let attachments: String = attachments.into_iter().map(attach).collect();

        let list = self.parameter_list(&parameters)?;
        self.line(format!(
            "define spir_kernel void @{}({list}) convergent nounwind{attachments} {{",
            quoted(&string(name).0)
        ));
        self.line(format!("call spir_func void {}({list})\nret void\n}}", self.value(id)?.text));
        Ok(())
    }
}
