//! Pixel shaders: attributes, outputs, discard and helper lanes.
//!
//! Every lane of a square of four pixels runs, so that gradients have their neighbours. Whether a lane's pixel is alive
//! is a variable, as each output is. Only lanes that are alive change memory, and one last block writes the outputs.

use std::collections::BTreeMap;

use smallvec::smallvec;

use super::memory::Target;
use super::refusal::{Step, refuse};
use super::state::{Importer, Output, Pixels};
use super::types::Parts;
use crate::ir::{ArgumentKind, Block, Exit, ImplicitArg, Intrinsic, Op, PixelOutputs, Slot, Terminator, Type, Value};
use crate::llvm::api::{Opcode, Val};
use crate::llvm::igc;
use crate::llvm::names::space;
use crate::tables::{Effect, Feature, Mark};

const TARGETS: u64 = 8;
const CONSTANT_INTERPOLATION: u64 = 1;
/// IGC's numbers for the modes of interpolation, in the order of their barycentric pairs.
const INTERPOLATIONS: [u64; 6] = [2, 3, 6, 4, 5, 7];

fn variable(address: Value) -> Target {
    Target::memory(address, space::PRIVATE, 4)
}

impl Importer<'_, '_> {
    pub(super) fn begin_pixels(&mut self) -> Step {
        self.expect_feature(Feature::Graphics, "a pixel shader")?;
        let (alive, end) = (self.function.add_slot(Slot { bytes: 4, align: 4 }), self.function.add_block());
        let (mask, lane) = (self.function.implicit(ImplicitArg::PixelMask, 0), self.lane());
        let own = self.apply(Op::Lshr, mask, lane);
        let own = self.apply_constant(Op::And, own, 1);
        self.access(variable(alive), Op::Store, Type::VOID, &[own]);
        self.pixels = Some(Pixels { alive, outputs: BTreeMap::new(), discards: false, end });
        Ok(())
    }

    pub(super) fn lane(&mut self) -> Value {
        let lane = self.emit(Op::LaneId, Type::I16, &[]);
        self.resize(lane, Type::I32, false)
    }

    /// Compares the variable with zero.
    fn liveness(&mut self, alive: Value, test: Op) -> Value {
        let word = self.access(variable(alive), Op::Load, Type::I32, &[]);
        self.test_constant(test, word, 0)
    }

    /// Imports an instruction of a pixel shader, so that helper lanes leave memory as it is.
    #[inline]
    pub(super) fn pixel_instruction(&mut self, source: Val) -> Step {
        let Some(alive) = self.pixels.as_ref().map(|pixels| pixels.alive) else { return self.instruction(source) };
        if !self.changes_shared_memory(source)? {
            return self.instruction(source);
        }
        let (is_alive, zeros) = (self.liveness(alive, Op::Ine), self.zeros(source.ty())?);
        let mut step = Ok(());
        let results = self.either(is_alive, |this, holds| {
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

    fn changes_shared_memory(&self, source: Val) -> Step<bool> {
        let pointer = match (source.opcode(), source.called_function()) {
            (Some(Opcode::LLVMStore), _) => source.operand(1),
            (Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg), _) => source.operand(0),
            (_, Some(callee)) if callee.name().starts_with("llvm.mem") => source.operand(0),
            (_, Some(callee)) if callee.is_declaration() => {
                let writes = |op: Op| op.effect() == Effect::Writes && !op.is(Mark::Pixel);
                return Ok(igc::intrinsic_of(callee).map(Op::Intrinsic).is_some_and(writes));
            }
            (Some(Opcode::LLVMCall), _) => return refuse("a call that is not inlined in a pixel shader"),
            _ => return Ok(false),
        };
        match pointer.ty().space() {
            Some(space::GENERIC) => refuse("a write through a generic pointer in a pixel shader"),
            other => Ok(other != Some(space::PRIVATE)),
        }
    }

    pub(super) fn pixel_intrinsic(&mut self, source: Val, intrinsic: Intrinsic, operands: &[Val]) -> Step {
        let (signature, ty) = (intrinsic.signature(), self.typing.whole(source.ty())?);
        let Some(&Pixels { alive, end, .. }) = self.pixels.as_ref() else {
            return refuse(format!("`{}` outside a pixel shader's own body", signature.name));
        };
        let operands = self.wholes(operands)?;
        self.check_call(intrinsic, &operands, ty)?;
        let number = |this: &Self, index: usize| this.function[operands[index]].immediate;
        let parts = match intrinsic {
            Intrinsic::Output => return self.output(&operands[..4], [4, 5, 6].map(|index| number(self, index))),
            Intrinsic::Discard => self.discard(operands[0], alive, end),
            Intrinsic::IsHelperInvocation => smallvec![self.liveness(alive, Op::Ieq)],
            Intrinsic::Interpolant => self.plane(number(self, 0))?,
            Intrinsic::Interpolate => smallvec![self.interpolate(number(self, 0), operands[1])?],
            _ => {
                let (first, mode) = (number(self, 0), number(self, 1));
                (first..first + u64::from(ty.count))
                    .map(|index| self.attribute(index, mode, ty))
                    .collect::<Step<_>>()?
            }
        };
        self.define(source, &parts);
        Ok(())
    }

    /// As `Interpolate2` takes it.
    fn plane(&mut self, attribute: u64) -> Step<Parts> {
        let count = u64::from(ImplicitArg::Planes.ty().count / 3);
        if attribute >= count {
            return refuse(format!("attribute {attribute} of at most {count}"));
        }
        let [du, dv, base] = [0, 1, 2].map(|n| self.function.implicit(ImplicitArg::Planes, 3 * attribute as u32 + n));
        Ok(smallvec![du, dv, self.single(0.0), base])
    }

    fn interpolate(&mut self, attribute: u64, point: Value) -> Step<Value> {
        let plane = self.plane(attribute)?;
        let plane = self.gather(&plane);
        Ok(self.emit(Op::Intrinsic(Intrinsic::Interpolate2), Type::F32, &[plane, point]))
    }

    fn attribute(&mut self, index: u64, mode: u64, ty: Type) -> Step<Value> {
        let value = match INTERPOLATIONS.iter().position(|&known| known == mode) {
            Some(pair) => {
                let point = [0, 1].map(|n| self.function.implicit(ImplicitArg::Barycentrics, 2 * pair as u32 + n));
                let point = self.gather(&point);
                self.interpolate(index, point)?
            }
            None if mode == CONSTANT_INTERPOLATION => self.plane(index)?[3],
            None => return refuse(format!("the interpolation mode {mode}")),
        };
        match ty.element() {
            Type::F32 => Ok(value),
            Type::F16 => Ok(self.emit(Op::Fptrunc, Type::F16, &[value])),
            Type::I32 if mode == CONSTANT_INTERPOLATION => Ok(self.reinterpret(value, Type::I32)),
            other => refuse(format!("an attribute of type {other} in this mode")),
        }
    }

    fn output(&mut self, values: &[Value], [usage, index, mask]: [u64; 3]) -> Step {
        let colors = (0..4).filter(|channel| mask >> channel & 1 == 1);
        let written: Vec<_> = match usage {
            0 if index < TARGETS => {
                colors.map(|channel| (Output::Color { target: index as u32, channel }, channel)).collect()
            }
            0 => return refuse(format!("render target {index} of at most {TARGETS}")),
            4 => vec![(Output::Depth, 0)],
            5 => vec![(Output::Stencil, 0)],
            9 => vec![(Output::SampleMask, 0)],
            _ => return refuse(format!("an output of the kind {usage} from a pixel shader")),
        };
        for (output, channel) in written {
            let value = match self.ty(values[channel]) {
                Type::F32 => values[channel],
                Type::F16 if output <= Output::Depth => self.emit(Op::Fpext, Type::F32, &[values[channel]]),
                other => return refuse(format!("this output of type {other}")),
            };
            let Some(pixels) = &mut self.pixels else { break };
            let address =
                *pixels.outputs.entry(output).or_insert_with(|| self.function.add_slot(Slot { bytes: 4, align: 4 }));
            self.access(variable(address), Op::Store, Type::VOID, &[value]);
        }
        Ok(())
    }

    /// The lane goes on as a helper, until all four of its square are seen to be helpers.
    fn discard(&mut self, condition: Value, alive: Value, end: Block) -> Parts {
        let (old, zero) = (self.access(variable(alive), Op::Load, Type::I32, &[]), self.constant(Type::I32, 0));
        let new = self.select(condition, zero, old);
        self.access(variable(alive), Op::Store, Type::VOID, &[new]);
        let is_helper = self.test(Op::Ieq, new, zero);
        let (helpers, lane) =
            (self.emit(Op::Intrinsic(Intrinsic::WaveBallot), Type::I32, &[is_helper, zero]), self.lane());
        let corner = self.apply_constant(Op::And, lane, 0x1c);
        let square = self.apply(Op::Lshr, helpers, corner);
        let square = self.apply_constant(Op::And, square, 0xf);
        let (is_gone, rest) = (self.test_constant(Op::Ieq, square, 0xf), self.function.add_block());
        self.finish(Terminator::branch(is_gone, end, rest));
        self.block = rest;
        self.pixels.iter_mut().for_each(|pixels| pixels.discards = true);
        Parts::new()
    }

    /// Sends every return to the block that writes the render targets.
    pub(super) fn end_pixels(&mut self) -> Step {
        let Some(Pixels { alive, outputs, discards, end }) = self.pixels.take() else { return Ok(()) };
        for block in self.function.blocks.ids().filter(|&block| block != end) {
            if matches!(self.function[block].terminator.exit, Exit::Return) {
                self.block = block;
                self.jump(end, &[]);
            }
        }
        self.block = end;
        let has = |output| outputs.contains_key(&output);
        let target_bit = |output: &Output| if let Output::Color { target, .. } = output { 1 << target } else { 0 };
        let is_bound = |kind: &ArgumentKind| matches!(kind, ArgumentKind::Image { binding: Some(_), .. });
        let Some(kernel) = &mut self.function.kernel else { return Ok(()) };
        let summary = PixelOutputs {
            targets: outputs.keys().map(target_bit).fold(0, |all, bit| all | bit),
            first_binding: kernel.arguments.iter().filter(|argument| is_bound(&argument.kind)).count() as u32,
            depth: has(Output::Depth),
            stencil: has(Output::Stencil),
            sample_mask: has(Output::SampleMask),
            discards,
        };
        kernel.outputs = summary;
        let narrowest = self.context.platform.grf_bytes() / 4;
        if summary.stencil && *kernel.required_sub_group_size.get_or_insert(narrowest) != narrowest {
            return refuse(format!("a stencil output of more than {narrowest} lanes"));
        }

        let read = |this: &mut Self, output| match outputs.get(&output) {
            Some(&address) => this.access(variable(address), Op::Load, Type::F32, &[]),
            None => this.single(0.0),
        };
        let whole_number = |this: &mut Self, output, ty| {
            let value = read(this, output);
            let bits = this.as_bits(value);
            this.resize(bits, ty, false)
        };
        let (is_alive, depth) = (self.liveness(alive, Op::Ine), read(self, Output::Depth));
        let (mask, stencil) =
            (whole_number(self, Output::SampleMask, Type::I16), whole_number(self, Output::Stencil, Type::I8));
        // A shader without colours still ends with a write.
        let targets = summary.targets.max(1);
        for target in (0..TARGETS as u32).filter(|target| targets >> target & 1 == 1) {
            let numbers =
                [summary.first_binding + target, target].map(|number| self.constant(Type::I32, number.into()));
            let flags =
                [targets >> target == 1, summary.targets == 0, summary.sample_mask, summary.depth, summary.stencil];
            let flags = flags.map(|flag| self.constant(Type::I1, flag.into()));
            let colors = [0, 1, 2, 3].map(|channel| read(self, Output::Color { target, channel }));
            self.emit(
                Op::WriteTarget,
                Type::VOID,
                &[&numbers[..], &flags, &[is_alive, mask], &colors, &[depth, stencil]].concat(),
            );
        }
        self.finish(Terminator::ret(&[]));
        Ok(())
    }
}
