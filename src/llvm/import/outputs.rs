//! A pixel shader's outputs. Each is a variable, and one last block writes them.

use smallvec::smallvec;

use super::helpers::variable;
use super::refusal::{Step, refuse};
use super::state::{Importer, Output, Pixels};
use super::types::Parts;
use crate::ir::{ArgumentKind, Exit, Intrinsic, Op, PixelOutputs, Slot, Terminator, Type, Value};
use crate::tables::Feature;
use crate::zeinfo::HALF_LANES;

const TARGETS: u64 = 8;

impl Importer<'_, '_> {
    fn set_output(&mut self, output: Output, value: Value) -> Step {
        let value = match self.ty(value) {
            Type::F32 => value,
            Type::F16 if output <= Output::Depth => self.emit(Op::Fpext, Type::F32, &[value]),
            other => return refuse(format!("this output of type {other}")),
        };
        let Some(pixels) = &mut self.pixels else { return Ok(()) };
        let address = *pixels.outputs.entry(output).or_insert_with(|| self.function.add_slot(Slot::new(4, 4)));
        self.access(variable(address), Op::Store, Type::VOID, &[value]);
        Ok(())
    }

    pub(super) fn output(&mut self, values: &[Value], [usage, index, mask]: [u64; 3]) -> Step {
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
        written.into_iter().try_for_each(|(output, channel)| self.set_output(output, values[channel]))
    }

    /// `RTWrite` and `RTDualBlendSource` set the outputs too. A target of -1 is none.
    pub(super) fn lowered_output(
        &mut self,
        intrinsic: Intrinsic,
        operands: &[Value],
        has_source_alpha: bool,
        alive: Value,
    ) -> Step {
        let parameters = intrinsic.signature().parameters;
        let index = |name: &str| parameters.iter().position(|it| it.name == name).unwrap_or_default();
        let number = |this: &Self, name| this.function[operands[index(name)]].immediate;
        let (is_dual, target) = (intrinsic == Intrinsic::RtDualBlendSource, number(self, "target") as u32);
        if is_dual {
            self.expect_feature(Feature::HeaderlessTargets, "dual-source blending")?;
        }
        if number(self, "per_sample") != 0 {
            return refuse("a write of one sample of a pixel, which needs a shader that runs for each sample,");
        }
        let colors = match target {
            u32::MAX => &[][..],
            _ if u64::from(target) < TARGETS => &operands[index("alive") + 1..index("depth")],
            _ => return refuse(format!("render target {target} of at most {TARGETS}")),
        };
        for (channel, &color) in colors.iter().enumerate() {
            self.set_output(Output::Color { target, channel }, color)?;
        }
        let flagged = [
            ("has_mask", Output::SampleMask, "sample_mask"),
            ("has_depth", Output::Depth, "depth"),
            ("has_stencil", Output::Stencil, "stencil"),
        ];
        for (flag, output, name) in flagged {
            if number(self, flag) != 0 {
                self.set_output(output, operands[index(name)])?;
            }
        }
        if has_source_alpha && !is_dual {
            self.set_output(Output::SourceAlpha, operands[index("source_alpha")])?;
        }
        if self.function.constant_bits(operands[index("alive")]) != Some(1) {
            let is_dropped = self.apply_constant(Op::Xor, operands[index("alive")], 1);
            self.drop_pixels(is_dropped, alive);
        }
        Ok(())
    }

    /// Sends every return to the block that writes the render targets.
    pub(super) fn end_pixels(&mut self) -> Step {
        let Some(Pixels { alive, outputs, discards, reads_sample_offsets, end }) = self.pixels.take() else {
            return Ok(());
        };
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
            dual_source: outputs.keys().any(|output| matches!(output, Output::Color { channel: 4.., .. })),
        };
        kernel.outputs = summary;
        let narrowest = self.context.platform.grf_bytes() / 4;
        let limits = [
            (summary.stencil, "a stencil output", narrowest),
            (summary.dual_source, "dual-source blending", narrowest),
            (reads_sample_offsets, "the offsets of samples", HALF_LANES),
        ];
        for (_, what, lanes) in limits.into_iter().filter(|it| it.0) {
            if *kernel.required_sub_group_size.get_or_insert(lanes) > lanes {
                return refuse(format!("{what} with more than {lanes} lanes"));
            }
        }
        if summary.dual_source && summary.targets.count_ones() > 1 {
            return refuse("dual-source blending beside another render target");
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
            let channels = 0..if summary.dual_source { 8 } else { 4 };
            let mut colors: Parts = channels.map(|channel| read(self, Output::Color { target, channel })).collect();
            let (op, flags, source_alpha) = match (summary.dual_source, has(Output::SourceAlpha)) {
                (true, _) => {
                    colors = smallvec![self.gather(&colors)];
                    (Op::WriteDualSource, &flags[2..], None)
                }
                (_, true) => (Op::WriteCoveredTarget, &flags[..], Some(read(self, Output::SourceAlpha))),
                _ => (Op::WriteTarget, &flags[..], None),
            };
            let operands =
                [&numbers[..], flags, &[is_alive, mask], &colors, &[depth, stencil], source_alpha.as_slice()];
            self.emit(op, Type::VOID, &operands.concat());
        }
        self.finish(Terminator::ret(&[]));
        Ok(())
    }
}
