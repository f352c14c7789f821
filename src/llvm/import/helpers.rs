//! The helper lanes of a pixel shader.
//!
//! Every lane of a square of four pixels runs, so that gradients have their neighbours. Whether a lane's pixel is alive
//! is a variable, and the thread keeps it for a function that is called. Only lanes that are alive change memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Target;
use super::refusal::{Step, refuse};
use super::shader::declared_stage;
use super::state::Importer;
use super::types::Parts;
use crate::ir::{Block, Intrinsic, Kept, Op, Stage, Terminator, Type, Value};
use crate::llvm::api::{Kind, Module, Opcode, Val};
use crate::llvm::igc;
use crate::llvm::inline::reaches;
use crate::llvm::names::space;
use crate::tables::{Effect, Mark};

pub(super) fn variable(address: Value) -> Target {
    Target::memory(address, space::PRIVATE, 4)
}

pub(super) fn pixel_callees(module: &Module, implied: &FxHashMap<Val, Stage>) -> FxHashSet<Val> {
    let is_shader = |kernel: &Val| {
        declared_stage(module, *kernel).unwrap_or_else(|| implied.get(kernel).copied()) == Some(Stage::Pixel)
    };
    let (mut kernels, others): (Vec<_>, Vec<_>) = module.definitions().into_iter().partition(|it| it.is_kernel());
    kernels.retain(is_shader);
    others.into_iter().filter(|&callee| kernels.iter().any(|&kernel| reaches(kernel, callee))).collect()
}

/// What an instruction may change.
enum Change {
    Nothing,
    Memory,
    /// Or else private memory.
    MemoryAt(Val),
    /// The function sees to its helper lanes itself.
    Call,
}

fn change_of(source: Val) -> Change {
    let pointer = match (source.opcode(), source.called_function()) {
        (Some(Opcode::LLVMStore), _) => source.operand(1),
        (Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg), _) => source.operand(0),
        (_, Some(callee)) if callee.name().starts_with("llvm.mem") => source.operand(0),
        (_, Some(callee)) if callee.is_declaration() => {
            let writes = |op: Op| op.effect() == Effect::Writes && !op.is(Mark::Pixel);
            let is_write = igc::intrinsic_of(callee).map(Op::Intrinsic).is_some_and(writes);
            return if is_write { Change::Memory } else { Change::Nothing };
        }
        (Some(Opcode::LLVMCall), _) => return Change::Call,
        _ => return Change::Nothing,
    };
    match pointer.ty().space() {
        Some(space::PRIVATE) => Change::Nothing,
        Some(space::GENERIC) => Change::MemoryAt(pointer),
        _ => Change::Memory,
    }
}

impl Importer<'_, '_> {
    pub(super) fn lane(&mut self) -> Value {
        let lane = self.emit(Op::LaneId, Type::I16, &[]);
        self.resize(lane, Type::I32, false)
    }

    /// Compares the variable with zero.
    pub(super) fn liveness(&mut self, alive: Value, test: Op) -> Value {
        let word = self.access(variable(alive), Op::Load, Type::I32, &[]);
        self.test_constant(test, word, 0)
    }

    fn is_alive(&mut self) -> Value {
        if let Some(pixels) = &self.pixels {
            return self.liveness(pixels.alive, Op::Ine);
        }
        let (all, lane) = (self.kept(Kept::Alive), self.lane());
        let all = self.resize(all, Type::I32, false);
        let own = self.apply(Op::Lshr, all, lane);
        let own = self.apply_constant(Op::And, own, 1);
        self.test_constant(Op::Ine, own, 0)
    }

    fn ballot(&mut self, condition: Value) -> Value {
        let zero = self.constant(Type::I32, 0);
        self.emit(Op::Intrinsic(Intrinsic::WaveBallot), Type::I32, &[condition, zero])
    }

    /// Imports an instruction so that helper lanes leave memory as it is.
    #[inline]
    pub(super) fn pixel_instruction(&mut self, source: Val) -> Step {
        if self.pixels.is_none() && !self.has_helpers {
            return self.instruction(source);
        }
        let takes_part = match change_of(source) {
            Change::Call if source.callee().kind() == Kind::LLVMInlineAsmValueKind => {
                return refuse("inline assembly in a pixel shader");
            }
            Change::Call if self.pixels.is_some() => {
                let is_alive = self.is_alive();
                let lanes = self.ballot(is_alive);
                let lanes = self.resize(lanes, Type::I64, false);
                self.keep(Kept::Alive, lanes);
                return self.instruction(source);
            }
            Change::Nothing | Change::Call => return self.instruction(source),
            Change::Memory => self.is_alive(),
            Change::MemoryAt(pointer) => {
                let pointer = self.scalar(pointer)?;
                let (is_alive, is_private) = (self.is_alive(), self.is_private(pointer));
                self.apply(Op::Or, is_alive, is_private)
            }
        };
        let (zeros, mut step) = (self.zeros(source.ty())?, Ok(()));
        let results = self.either(takes_part, |this, holds| {
            let import = |this: &mut Self| {
                this.instruction(source)?;
                if zeros.is_empty() { Ok(Parts::new()) } else { this.parts(source) }
            };
            let parts = if holds { import(this) } else { Ok(zeros.clone()) };
            parts.unwrap_or_else(|refusal| {
                step = Err(refusal);
                zeros.clone()
            })
        });
        self.define(source, &results);
        step
    }

    pub(super) fn drop_pixels(&mut self, condition: Value, alive: Value) {
        let (old, zero) = (self.access(variable(alive), Op::Load, Type::I32, &[]), self.constant(Type::I32, 0));
        let new = self.select(condition, zero, old);
        self.access(variable(alive), Op::Store, Type::VOID, &[new]);
        let may_drop = self.function.constant_bits(condition) != Some(0);
        self.pixels.iter_mut().for_each(|pixels| pixels.discards |= may_drop);
    }

    /// Whether all four lanes of the square are here, as helpers.
    pub(super) fn is_square_gone(&mut self, alive: Value) -> Value {
        let is_helper = self.liveness(alive, Op::Ieq);
        let (helpers, lane) = (self.ballot(is_helper), self.lane());
        let corner = self.apply_constant(Op::And, lane, 0x1c);
        let square = self.apply(Op::Lshr, helpers, corner);
        let square = self.apply_constant(Op::And, square, 0xf);
        self.test_constant(Op::Ieq, square, 0xf)
    }

    /// The lane goes on as a helper, until its square is gone.
    pub(super) fn discard(&mut self, condition: Value, alive: Value, end: Block) -> Step {
        self.drop_pixels(condition, alive);
        let (is_gone, rest) = (self.is_square_gone(alive), self.function.add_block());
        self.finish(Terminator::branch(is_gone, end, rest));
        self.block = rest;
        Ok(())
    }
}
