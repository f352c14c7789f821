//! One instruction of a rule, as many vISA instructions as its lanes need.

use smallvec::SmallVec;

use super::request::{Issue, Lanes};
use super::{Arg, Builder, Reg};
use crate::tables::behaviour::Role;
use crate::tables::{Opcode, OperandKind, Property, Type};
use crate::visa::{Exec, Instruction, Operand, Register};

impl Builder {
    pub fn issue(&mut self, issue: Issue, args: &[Arg]) {
        if !args.iter().all(|arg| issue.takes_as_it_is(arg)) {
            return self.issue_without_modifiers(issue, args);
        }
        let (opcode, info) = (issue.opcode, issue.opcode.info());
        let is_prepared = self.uses_floats && self.rounding == issue.rounding;
        if !is_prepared && !info.is_message && args.iter().any(|arg| arg.ty().is_some_and(Type::is_float)) {
            let is_copy =
                opcode == Opcode::Mov && args[0].ty() == args[1].ty() && !args[1].is_modified() && !issue.saturate;
            if !is_copy {
                self.uses_floats = true;
                self.set_rounding(issue.rounding);
            }
        }

        let output = info.operands.iter().position(|it| it.is_output).map(|at| &args[at]);
        let (total, no_mask) = match (issue.lanes, output) {
            (Lanes::Thread(size), _) => return self.issue_piece(&issue, Exec::unmasked(size), args, true),
            (Lanes::Part(exec), _) => return self.issue_piece(&issue, exec, args, false),
            (Lanes::Unmasked, _) => (self.simd, true),
            // Logic on whole flags is one scalar instruction. No flag is written twice, so no lane loses anything.
            (Lanes::Derived, Some(Arg::Flag(_))) if matches!(args[1], Arg::Flag(_)) => {
                return self.issue_piece(&issue, Exec::unmasked(self.simd), args, true);
            }
            (_, Some(Arg::Flag(flag))) => (self.simd, flag.is_uniform),
            (_, Some(Arg::Register(reg))) if reg.stride == 0 => (1, true),
            _ => (self.simd, false),
        };
        let (size, mut offset) = (self.widest(&issue, args, total.min(self.chunk)), 0);
        while offset < total {
            if offset > 0 && size == self.chunk && !issue.is_message() {
                self.repeat_for_next_chunk(args);
            } else {
                self.issue_piece(&issue, Exec { size, offset, no_mask }, args, false);
            }
            offset += size;
        }
    }

    /// The last instruction again, on the next variable of each varying value.
    fn repeat_for_next_chunk(&mut self, args: &[Arg]) {
        let Some(last) = self.code.instructions.last() else { return };
        let next = Instruction { operands: SmallVec::from_slice(&last.operands), ..*last };
        let next = self.code.instructions.push_mut(next);
        next.exec.offset += self.chunk;
        for (operand, arg) in next.operands.iter_mut().zip(args) {
            if let (Operand::Register(register), Arg::Register(Reg { stride: 1.., .. })) = (operand, arg) {
                register.var.0 += 1;
            }
        }
    }

    #[cold]
    fn issue_without_modifiers(&mut self, issue: Issue, args: &[Arg]) {
        let args: Vec<_> =
            args.iter().map(|arg| if issue.takes_as_it_is(arg) { *arg } else { self.plain(*arg) }).collect();
        self.issue(issue, &args);
    }

    /// The largest execution size up to `size` that the instruction can have.
    #[inline]
    fn widest(&self, issue: &Issue, args: &[Arg], size: u8) -> u8 {
        let info = issue.opcode.info();
        // A carry goes through the accumulator, which holds one register.
        if info.operands.get(1).is_some_and(|it| it.is_output && it.takes(OperandKind::Vector)) {
            return size.min((self.platform.grf_bytes() / 4) as u8);
        }
        if issue.opcode.is(Property::Fragile) {
            let pitch = |arg: &Arg| match self.operand(*arg, 0) {
                Operand::Register(Register { ty, region, .. }) => ty.bytes() * region.element(1),
                _ => 0,
            };
            let widest = args.iter().map(pitch).max().unwrap_or(0).max(1);
            return size.min((2 * self.platform.grf_bytes() / widest).min(32) as u8);
        }
        if issue.is_message() && size > 1 { self.widest_message(issue, args, size) } else { size }
    }

    fn widest_message(&self, issue: &Issue, args: &[Arg], mut size: u8) -> u8 {
        let (info, mut template) = (issue.opcode.info(), issue.instruction(Exec::unmasked(size)));
        template.operands = args.iter().map(|&arg| self.operand(arg, 0)).collect();
        template.adapt(self.platform);
        let asked = size;
        // Intel's finalizer loses a bound surface when it splits a message that has no sampler.
        let is_fetch = issue.opcode.is(Property::Sampler) && issue.opcode.operand_for(Role::Sampler).is_none();
        let parameters = if is_fetch && !self.handles.are_bindless { &args[info.operands.len() - 1..] } else { &[] };
        let fits = |template: &Instruction| {
            let registers =
                |arg: &Arg| (u32::from(template.exec.size) * arg.bytes()).div_ceil(self.platform.grf_bytes());
            parameters.iter().map(registers).sum::<u32>() < self.platform.sampler_payload_registers()
                && (info.lanes.is_empty() || info.lanes.contains(&template.exec.size.into()))
                && info.requirements.iter().all(|requirement| (requirement.evaluate)(template.form(), self.platform))
        };
        while size > 0 {
            template.exec.size = size;
            if fits(&template) {
                break;
            }
            size /= 2;
        }
        if size == 0 { asked } else { size }
    }

    fn issue_piece(&mut self, issue: &Issue, exec: Exec, args: &[Arg], is_whole: bool) {
        if issue.is_message() {
            return self.issue_message(issue.instruction(exec), args, is_whole);
        }
        let (location, origin, chunk) = (self.location, self.origin, self.chunk);
        let made = self.code.instructions.push_mut(Instruction { location, origin, ..issue.instruction(exec) });
        for arg in args {
            made.operands.push(arg.operand(exec.offset, chunk));
        }
    }
}
