//! One instruction of a rule, as many vISA instructions as its lanes need.

use smallvec::SmallVec;

use super::{Arg, Builder};
use crate::tables::{Allow, Opcode, OperandKind, Property, Type};
use crate::visa::{Exec, Instruction, Modifier, Predicate};

#[derive(Clone)]
pub(in crate::emit) struct Issue {
    /// The opcode and its fields.
    template: Instruction,
    guard: Arg,
    lanes: Lanes,
    rounding: Rounding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::emit) enum Lanes {
    /// Once for a uniform destination, else for each live lane.
    Derived,
    /// The same, for logic on flags too.
    Masked,
    /// For each lane, live or not.
    Unmasked,
    /// Once for the thread, with this execution size. Operands are passed whole.
    Thread(u8),
}

/// As the control register holds it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::emit) enum Rounding {
    Rte = 0,
    Rtp = 0x10,
    Rtn = 0x20,
    Rtz = 0x30,
}

impl From<Instruction> for Issue {
    fn from(mut template: Instruction) -> Self {
        template.operands.clear();
        Self { template, guard: Arg::Null, lanes: Lanes::Derived, rounding: Rounding::Rte }
    }
}

impl Issue {
    pub fn new(opcode: Opcode) -> Self {
        Instruction::new(opcode, Exec::SCALAR, &[]).into()
    }

    pub fn opcode(&self) -> Opcode {
        self.template.opcode
    }

    pub fn field(mut self, index: usize, value: i64) -> Self {
        self.template.set_field(index, value);
        self
    }

    pub fn saturated(mut self) -> Self {
        self.template.saturate = true;
        self
    }

    pub fn guarded(self, guard: Arg) -> Self {
        Self { guard, ..self }
    }

    pub fn lanes(self, lanes: Lanes) -> Self {
        Self { lanes, ..self }
    }

    pub fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }
}

impl Builder {
    pub fn issue(&mut self, issue: Issue, args: &[Arg]) {
        let Issue { mut template, guard, lanes, rounding } = issue;
        let (opcode, info) = (template.opcode, template.opcode.info());
        let mut args: SmallVec<[Arg; 8]> = SmallVec::from_slice(args);
        let mut has_floats = false;
        for arg in &mut args {
            let is_allowed = match *arg {
                Arg::Register(reg) if reg.modifier == Modifier::Invert => opcode.allows(Allow::Invert),
                Arg::Register(reg) => reg.modifier == Modifier::None || opcode.allows(Allow::Negate),
                Arg::Flag(flag) => !flag.inverted,
                _ => true,
            };
            if !is_allowed {
                *arg = self.plain(*arg);
            }
            has_floats |= arg.ty().is_some_and(Type::is_float);
        }
        let is_copy =
            opcode == Opcode::Mov && args[0].ty() == args[1].ty() && !args[1].is_modified() && !template.saturate;
        if has_floats && !info.is_message && !is_copy {
            self.uses_floats = true;
            self.set_rounding(rounding);
        }
        if let Arg::Flag(flag) = guard {
            template.predicate = Some(Predicate::new(flag.var, flag.inverted));
        }

        let (total, no_mask) = match (lanes, info.operands.iter().position(|it| it.is_output).map(|at| args[at])) {
            (Lanes::Thread(size), _) => return self.issue_piece(template, Exec::unmasked(size), &mut args, true),
            (Lanes::Unmasked, _) => (self.simd, true),
            // Logic on whole flags is one scalar instruction. No flag is written twice, so no lane loses anything.
            (Lanes::Derived, Some(Arg::Flag(_))) if matches!(args[1], Arg::Flag(_)) => {
                return self.issue_piece(template, Exec::unmasked(self.simd), &mut args, true);
            }
            (_, Some(Arg::Flag(flag))) => (self.simd, flag.is_uniform),
            (_, Some(Arg::Register(reg))) if reg.stride == 0 => (1, true),
            _ => (self.simd, false),
        };
        let size = self.widest(&mut template, &args, total.min(self.chunk));
        if size == total {
            return self.issue_piece(template, Exec { size, offset: 0, no_mask }, &mut args, false);
        }
        for offset in (0..total).step_by(size.into()) {
            self.issue_piece(template.clone(), Exec { size, offset, no_mask }, &mut args.clone(), false);
        }
    }

    /// The largest execution size up to `size` that the instruction can have.
    fn widest(&self, template: &mut Instruction, args: &[Arg], mut size: u8) -> u8 {
        let info = template.opcode.info();
        // A carry goes through the accumulator, which holds one register.
        if info.operands.get(1).is_some_and(|it| it.is_output && it.takes(OperandKind::Vector)) {
            return size.min((self.platform.grf_bytes() / 4) as u8);
        }
        if !info.is_message && !template.opcode.is(Property::Unsplittable) {
            return size;
        }
        template.operands = args.iter().map(|&arg| self.operand(arg, 0)).collect();
        let asked = size;
        let fits = |template: &Instruction| {
            (info.lanes.is_empty() || info.lanes.contains(&template.exec.size.into()))
                && info.requirements.iter().all(|requirement| (requirement.evaluate)(template, self.platform))
        };
        while size > 0 {
            template.exec.size = size;
            if fits(template) {
                break;
            }
            size /= 2;
        }
        template.operands.clear();
        if size == 0 { asked } else { size }
    }

    fn issue_piece(&mut self, mut instruction: Instruction, exec: Exec, args: &mut [Arg], is_whole: bool) {
        instruction.exec = exec;
        if instruction.opcode.info().is_message || instruction.opcode.is(Property::Unsplittable) {
            return self.issue_message(instruction, args, is_whole);
        }
        for &arg in &*args {
            instruction.operands.push(self.operand(arg, exec.offset));
        }
        self.push(instruction);
    }
}
