//! Blocks, phis and terminators, and the dispatch on an instruction's opcode.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::refusal::{Step, refuse};
use super::state::Importer;
use super::types::Parts;
use crate::error::Result;
use crate::ir::{Block, Edge, Exit, IdMap, Op, Terminator, Type, Value};
use crate::llvm::api::{BasicBlock, Opcode, Val};
use crate::llvm::igc::GENISA_PREFIX;

/// An edge of ours: the LLVM block that it leaves, the block that ends that one, and its number there.
type Arrival = (BasicBlock, Block, usize);

/// The reachable blocks, each after all that dominate it.
fn reverse_post_order(function: Val) -> Vec<BasicBlock> {
    let count = function.block_count() as usize;
    let mut seen = FxHashSet::with_capacity_and_hasher(count, Default::default());
    seen.insert(function.entry());
    let (mut order, mut stack) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let visit = |block: BasicBlock| (block, block.terminator().successor_count());
    stack.push(visit(function.entry()));
    while let Some((block, left)) = stack.last_mut() {
        if *left == 0 {
            order.push(*block);
            stack.pop();
            continue;
        }
        *left -= 1;
        let next = block.terminator().successor(*left);
        if seen.insert(next) {
            stack.push(visit(next));
        }
    }
    order.reverse();
    order
}

fn phis(block: BasicBlock) -> impl Iterator<Item = Val> {
    block.instructions().take_while(|instruction| instruction.opcode() == Some(Opcode::LLVMPHI))
}

impl Importer<'_, '_> {
    pub(super) fn import_body(&mut self, source: Val) -> Result<()> {
        let mut describer = self.start_describing(source);
        let declared = if source.is_kernel() { self.kernel_arguments(source) } else { self.parameters(source) };
        declared.map_err(|refusal| self.context.error(refusal, Some(source)))?;

        let is_survey = self.context.is_survey;
        source.parameters().filter(|_| is_survey).for_each(|parameter| self.probe_value(parameter));
        let order = reverse_post_order(source);
        self.function.blocks.reserve(order.len() + 2);
        let mut blocks = FxHashMap::with_capacity_and_hasher(order.len(), Default::default());
        blocks.insert(order[0], self.block);
        blocks.extend(order[1..].iter().map(|&block| (block, self.function.add_block())));
        let mut arrivals: IdMap<Block, SmallVec<[Arrival; 2]>> =
            IdMap::filled(self.function.blocks.len(), SmallVec::new());
        for &block in &order {
            self.block = blocks[&block];
            let last = block.terminator();
            if is_survey {
                self.probe_block(block);
            }
            if let (Some(describer), Some(source)) = (&mut describer, &self.context.described) {
                describer.start_block(source);
            }
            for instruction in block.instructions() {
                self.location = self.context.instruction_location(instruction);
                if let Some(describer) = &mut describer {
                    self.location.point = self.point_of(describer, instruction);
                }
                let mut step = if instruction == last {
                    self.terminator(last, &blocks)
                } else {
                    self.pixel_instruction(instruction)
                };
                if is_survey && instruction != last {
                    step = step.or_else(|_| self.opaque(instruction));
                    self.probe_value(instruction);
                }
                step.map_err(|refusal| self.context.error(refusal, Some(instruction)))?;
            }
            for (edge, target) in self.function.successors(self.block).enumerate() {
                arrivals[target].push((block, self.block, edge));
            }
        }
        let mut incoming = FxHashMap::default();
        for &block in &order[1..] {
            for phi in phis(block) {
                incoming.extend(phi.incoming());
                let passed = self.pass_arguments(phi, &incoming, &arrivals[blocks[&block]]);
                passed.map_err(|refusal| self.context.error(refusal, Some(phi)))?;
            }
        }
        describer.into_iter().for_each(|it| self.finish_describing(it, &order));
        self.end_pixels().map_err(|refusal| self.context.error(refusal, Some(source)))
    }

    fn pass_arguments(&mut self, phi: Val, incoming: &FxHashMap<BasicBlock, Val>, arrivals: &[Arrival]) -> Step {
        let stays_whole = self.unsplit(phi).is_some();
        for &(from, exit, edge) in arrivals {
            self.block = exit;
            self.location = self.function[exit].terminator.location;
            let value = incoming[&from];
            let arguments = if stays_whole { smallvec![self.whole(value)?] } else { self.parts(value)? };
            self.function[exit].terminator.edges[edge].arguments.extend(arguments);
        }
        Ok(())
    }

    fn phi(&mut self, phi: Val) -> Step {
        if let Some(ty) = self.typing.whole(phi.ty()).ok().filter(|ty| ty.is_vector() && self.carries_whole_vector(phi))
        {
            let parameter = self.function.add_parameter(self.block, ty);
            self.keep_whole(phi, parameter);
            return Ok(());
        }
        let parts = self.add_parameters(self.block, &self.typing.parts(phi.ty())?);
        self.define(phi, &parts);
        Ok(())
    }

    /// Whether splitting a phi would only copy a vector in and out, as with a matrix accumulator.
    fn carries_whole_vector(&self, phi: Val) -> bool {
        let takes_whole = |user: Val| match user.opcode() {
            Some(Opcode::LLVMExtractElement) => !user.operand(1).is_constant(),
            Some(Opcode::LLVMInsertElement) => !user.operand(2).is_constant(),
            _ => user.called_function().is_some_and(|callee| callee.name().starts_with(GENISA_PREFIX)),
        };
        let updates_whole = |value: Val| {
            self.unsplit(value).is_some()
                || takes_whole(value) && value.operands().any(|operand| operand.ty() == phi.ty())
        };
        phi.users().any(takes_whole) || phi.incoming().any(|(_, value)| updates_whole(value))
    }

    pub(super) fn add_parameters(&mut self, block: Block, types: &[Type]) -> Parts {
        let parameters: Parts = types.iter().map(|&ty| self.function.add_parameter(block, ty)).collect();
        parameters.iter().for_each(|&parameter| self.function[parameter].location = self.location);
        parameters
    }

    fn terminator(&mut self, last: Val, blocks: &FxHashMap<BasicBlock, Block>) -> Step {
        let (exit, operands) = match last.opcode() {
            Some(Opcode::LLVMRet) if last.operand_count() == 0 => (Exit::Return, Parts::new()),
            Some(Opcode::LLVMRet) => (Exit::Return, self.parts(last.operand(0))?),
            Some(Opcode::LLVMUnreachable) => (Exit::Unreachable, Parts::new()),
            Some(Opcode::LLVMBr) if last.successor_count() == 1 => (Exit::Jump, Parts::new()),
            Some(Opcode::LLVMBr) => (Exit::Branch, self.parts(last.condition())?),
            Some(Opcode::LLVMSwitch) if last.operand(0).ty().element_bits() > 64 => {
                // The switch is over the numbers of the cases.
                let (limbs, bits) = (self.parts(last.operand(0))?, last.operand(0).ty().element_bits());
                let mut selector = self.constant(Type::I32, 0);
                for case in 1..last.successor_count() {
                    let (value, number) = (self.parts(last.case(case))?, self.constant(Type::I32, case.into()));
                    let matches = self.wide_compare(Op::Ieq, &limbs, &value, bits);
                    selector = self.select(matches, number, selector);
                }
                (Exit::Switch((1..last.successor_count()).map(u64::from).collect()), smallvec![selector])
            }
            Some(Opcode::LLVMSwitch) => {
                let selector = self.scalar(last.operand(0))?;
                let cases = (1..last.successor_count()).filter_map(|case| last.case(case).as_int()).collect();
                (Exit::Switch(cases), smallvec![self.promote(selector, last.operand(0).ty().element_bits(), false)])
            }
            _ => return refuse(format!("`{last}`")),
        };
        let edges = edge_targets(last).map(|target| blocks[&target].into()).collect();
        self.finish(Terminator { exit, operands: operands.into_iter().collect(), edges, ..Terminator::default() });
        Ok(())
    }

    pub(super) fn finish(&mut self, terminator: Terminator) {
        self.function[self.block].terminator = Terminator { location: self.location, ..terminator };
    }

    pub(super) fn jump(&mut self, target: Block, arguments: &[Value]) {
        self.finish(Terminator::jump(Edge { target, arguments: arguments.to_vec() }));
    }

    /// Branches on `condition`, fills each arm, and merges what the arms give.
    pub(super) fn either(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Parts) -> Parts {
        let [taken, otherwise, after] = std::array::from_fn(|_| self.function.add_block());
        self.finish(Terminator::branch(condition, taken, otherwise));
        let mut results = Parts::new();
        for block in [taken, otherwise] {
            self.block = block;
            results = arm(self, block == taken);
            self.jump(after, &results);
        }
        self.block = after;
        let types: Vec<Type> = results.iter().map(|&result| self.ty(result)).collect();
        self.add_parameters(after, &types)
    }

    /// Runs `body` for each index from `start` in steps of `step`, while it is below `end`.
    pub(super) fn count(&mut self, start: Value, end: Value, step: u64, body: impl FnOnce(&mut Self, Value)) {
        let [inside, after] = std::array::from_fn(|_| self.function.add_block());
        let enter = |this: &mut Self, index: Value| {
            let more = this.test(Op::Ult, index, end);
            this.finish(Terminator::branch(more, Edge { target: inside, arguments: vec![index] }, after));
        };
        enter(self, start);
        self.block = inside;
        let index = self.add_parameters(inside, &[self.ty(start)])[0];
        body(self, index);
        let next = self.apply_constant(Op::Add, index, step);
        enter(self, next);
        self.block = after;
    }

    /// Imports an instruction that is no terminator, or a constant expression.
    pub(super) fn instruction(&mut self, source: Val) -> Step {
        use Opcode::*;
        let Some(opcode) = source.opcode() else { return refuse(format!("`{source}`")) };
        match opcode {
            LLVMPHI => self.phi(source),
            LLVMCall => self.call(source),
            LLVMAdd | LLVMSub | LLVMMul | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMShl | LLVMLShr | LLVMAShr
            | LLVMAnd | LLVMOr | LLVMXor => self.integer_arithmetic(source, opcode),
            LLVMFAdd => self.float_arithmetic(source, Op::Fadd, 2),
            LLVMFSub => self.float_arithmetic(source, Op::Fsub, 2),
            LLVMFMul => self.float_arithmetic(source, Op::Fmul, 2),
            LLVMFDiv => self.float_arithmetic(source, Op::Fdiv, 2),
            LLVMFNeg => self.float_arithmetic(source, Op::Fneg, 1),
            LLVMICmp => self.compare_integers(source),
            LLVMFCmp => self.compare_floats(source),
            LLVMSelect => self.choose(source),
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMPtrToInt | LLVMPtrToAddr | LLVMIntToPtr => {
                self.integer_cast(source, opcode)
            }
            LLVMFPToUI | LLVMFPToSI | LLVMUIToFP | LLVMSIToFP | LLVMFPTrunc | LLVMFPExt => {
                self.float_cast(source, opcode)
            }
            LLVMBitCast => self.bit_cast(source),
            LLVMAddrSpaceCast => self.space_cast(source),
            LLVMFreeze => self.alias(source, source.operand(0)),
            LLVMExtractElement => self.extract_element(source),
            LLVMInsertElement => self.insert_element(source),
            LLVMShuffleVector => self.shuffle(source),
            LLVMExtractValue | LLVMInsertValue => self.aggregate(source, opcode),
            LLVMAlloca => self.allocate(source),
            LLVMGetElementPtr => self.address_arithmetic(source),
            LLVMLoad => self.load(source),
            LLVMStore => self.store(source),
            LLVMAtomicRMW => self.atomic_update(source),
            LLVMAtomicCmpXchg => self.compare_exchange(source),
            LLVMFence => self.fence(true),
            _ => refuse(format!("`{source}`")),
        }
    }

    pub(super) fn alias(&mut self, source: Val, same: Val) -> Step {
        match self.values.get(&same) {
            Some(&imported) => drop(self.values.insert(source, imported)),
            None => {
                let parts = self.parts(same)?;
                self.define(source, &parts);
            }
        }
        Ok(())
    }
}

/// A terminator's successors in our order, where a switch's default comes last.
fn edge_targets(last: Val) -> impl Iterator<Item = BasicBlock> {
    let count = last.successor_count();
    let first = u32::from(last.opcode() == Some(Opcode::LLVMSwitch));
    (0..count).map(move |edge| last.successor((edge + first) % count))
}
