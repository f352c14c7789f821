//! A pixel shader's render-target writes.

use super::builder::Rounding;
use super::emitter::Emitter;
use crate::ir::{Value, operands};
use crate::tables::descriptor::RawMessage;
use crate::tables::native::raw;
use crate::tables::{Feature, Type};
use crate::visa::{Exec, Operand, Variable, VariableKind, build, op};
use crate::zeinfo::HALF_LANES;

impl Emitter<'_> {
    pub(super) fn write_pixels(&mut self) {
        self.write_target(None);
    }

    pub(super) fn write_covered_pixels(&mut self, source_alpha: Value) {
        self.write_target(Some(source_alpha));
    }

    /// vISA has no form for this but a raw send.
    pub(super) fn write_two_colors(&mut self) {
        let write = operands::WriteDualSource::of(self.function, self.current);
        if self.platform.has(Feature::AddressedStates) {
            return self.fail("the form of this message is not public");
        }
        self.fence_before_last_write();
        let [mask, depth, stencil] = [write.has_mask, write.has_depth, write.has_stencil].map(|has| has as u32);
        let (colors, grf, exec) = (self.arg(write.colors), self.platform.grf_bytes(), Exec::masked(self.simd));
        let mut optional = |has: u32, value| (has != 0).then(|| self.arg(value));
        let (first, last) =
            (optional(mask, write.sample_mask), [optional(depth, write.depth), optional(stencil, write.stencil)]);
        let rows =
            first.into_iter().chain((0..8).map(|channel| colors.element(channel))).chain(last.into_iter().flatten());
        let (length, guard) = (rows.clone().count() as u32, self.guard(write.alive));
        let var = self.code.new_general(Type::Ud, length * grf / 4, grf);
        for (row, index) in rows.zip(0..) {
            let target = Operand::vector(var, index * grf, row.ty().unwrap_or(Type::F));
            let copy = build::mov(exec, target, self.operand(row, 0));
            self.push(copy);
        }
        let RawMessage { function, descriptor } = raw::write_two_colors(write.binding as u32);
        let extended = match self.platform.has(Feature::DescribedTargets) {
            true => raw::described_target(write.index as u32, 0, 0, mask, depth, stencil),
            false => raw::plain_target(write.index as u32, 0, 0),
        };
        let message = op::RawSendc {
            extended_descriptor: extended.descriptor | RawMessage::END_OF_THREAD | u32::from(function),
            payload_length: length as u8,
            descriptor: Operand::immediate((descriptor | RawMessage::lengths(length, 0)).into(), Type::Ud),
            payload: Operand::vector(var, 0, Type::Ud),
            ..Default::default()
        };
        self.push_guarded(message.build(exec), guard);
    }

    /// `squares` are the eight dwords of the payload that place the pixels.
    fn header(&mut self, squares: Operand, has_source_alpha: bool) -> Operand {
        if !self.platform.has(Feature::HeaderlessTargets) {
            return squares;
        }
        // Intel's finalizer states a source alpha in a header, on any platform. It must start a register.
        if !has_source_alpha {
            return Operand::Null;
        }
        let grf = self.platform.grf_bytes();
        let copy = Operand::vector(self.code.new_general(Type::Ud, 8, grf), 0, Type::Ud);
        self.push(build::mov(Exec::unmasked(8), copy, squares));
        copy
    }

    /// The finalizer ends the thread with the last of these, so nothing may follow it.
    fn write_target(&mut self, source_alpha: Option<Value>) {
        let write = operands::WriteTarget::of(self.function, self.current);
        let [sample_mask, depth, stencil] = [write.has_mask, write.has_depth, write.has_stencil].map(|has| has != 0);
        let colors = [write.red, write.green, write.blue, write.alpha].map(Some);
        let values = [source_alpha, sample_mask.then_some(write.sample_mask)].into_iter().chain(colors);
        let values = values.chain([depth.then_some(write.depth), stencil.then_some(write.stencil)]);
        let values: Vec<Value> = values.flatten().collect();
        if write.is_last != 0 {
            self.fence_before_last_write();
        }
        let guard = self.guard(write.alive);
        let surface = Operand::state(self.code.declare(Variable::special(VariableKind::Surface, 1)));
        self.set_rounding(Rounding::Rte);
        self.push(build::movs(Exec::SCALAR, surface, Operand::immediate(write.binding, Type::Ud)));

        let (target_index, last, null_target) = (write.index != 0, write.is_last != 0, write.is_null != 0);
        let size = self.simd.min(HALF_LANES as u8);
        for (&(var, start), offset) in self.context.squares.iter().zip((0..).step_by(size.into())) {
            let exec = Exec { size, offset, no_mask: false };
            let source_alpha = source_alpha.is_some();
            let header = self.header(Operand::vector(var, start, Type::Ud), source_alpha);
            let fields = op::RtWrite3d {
                target_index,
                source_alpha,
                sample_mask,
                depth,
                stencil,
                last,
                null_target,
                ..Default::default()
            };
            let mut message = fields.build(exec);
            message.operands = [surface, header].into_iter().collect();
            message.operands.extend(target_index.then(|| Operand::immediate(write.index, Type::Ub)));
            for &value in &values {
                let arg = self.arg(value);
                let arg = if arg.bytes() < 4 { arg.unsigned() } else { arg };
                let (ty, grf) = (arg.ty().unwrap_or(Type::F), self.platform.grf_bytes());
                let count = (u32::from(exec.size) * ty.bytes()).next_multiple_of(grf) / ty.bytes();
                let row = Operand::vector(self.code.new_general(ty, count, grf), 0, ty);
                let copy = build::mov(exec, row, self.operand(arg, exec.offset));
                self.push(copy);
                message.operands.push(row);
            }
            self.push_guarded(message, guard);
        }
    }
}
