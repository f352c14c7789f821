//! Lowers branches and calls. A branch takes the whole thread where all its lanes agree and it passes no waiting ones.

use std::collections::{BTreeMap, BTreeSet};

use super::lowerer::{Lowerer, frame};
use crate::finalize::build::integer_type;
use crate::finalize::code::{Arg, Control, Label, Op, Place, Var, Variable};
use crate::finalize::flow::Loops;
use crate::native::Half;
use crate::tables::effects::PredicateUse;
use crate::tables::native::{LINK_MASK_BYTES, NativeOpcode};
use crate::tables::{NativeCondition, NativePredicate, NativeType, Opcode};
use crate::visa::{Instruction, Operand, Predicate, PredicateMode, Region};

/// Positions count the function's instructions. A label stands for the first instruction after it, and the end of a
/// subroutine for the start of the next.
#[derive(Default)]
pub(super) struct Branches {
    labels: Vec<usize>,
    /// For each branch, its target and whether it parks lanes.
    jumps: BTreeMap<usize, (usize, bool)>,
    /// Each position that something leads to, and whether lanes wait there.
    targets: BTreeMap<usize, (Label, bool)>,
    /// By the position of its first instruction, each subroutine's label and the variable for its return.
    subroutines: BTreeMap<usize, (Label, Var)>,
}

impl Branches {
    /// The positions that something leads to, in order.
    pub fn stops(&self) -> BTreeSet<usize> {
        self.targets.keys().chain(self.subroutines.keys()).copied().collect()
    }

    pub fn has_subroutines(&self) -> bool {
        !self.subroutines.is_empty()
    }
}

impl Lowerer<'_> {
    pub fn plan_branches(&mut self) -> Result<Branches, String> {
        let (code, mut plan) = (&self.function.instructions, Branches::default());
        plan.labels = vec![usize::MAX; self.function.labels.len()];
        // For each position, the next instruction that is no label, and the end of its subroutine.
        let mut following = vec![(code.len(), code.len()); code.len() + 1];
        for (at, it) in code.iter().enumerate().rev() {
            let (next, end) = following[at + 1];
            following[at] = match (it.opcode, it.operand(0)) {
                (Opcode::Subroutine, Operand::Label(label)) => {
                    plan.labels[label.0 as usize] = at;
                    (at, at)
                }
                (Opcode::Label, Operand::Label(label)) => {
                    // The text of a subroutine may repeat its label.
                    plan.labels[label.0 as usize] = next;
                    (next, end)
                }
                _ => (at, end),
            };
        }
        let position = |operand: Operand| match operand {
            Operand::Label(label) => Some(plan.labels[label.0 as usize]).filter(|&it| it != usize::MAX),
            _ => None,
        };
        let (mut switched, mut fixed) = (Vec::new(), Vec::new());
        for (at, it) in code.iter().enumerate() {
            let target = match it.opcode {
                Opcode::Goto | Opcode::Jmp => position(it.operand(0)).ok_or("a branch leads to no label")?,
                Opcode::Ret | Opcode::Fret => following[at].1,
                Opcode::Switchjmp => {
                    switched.extend(it.operands.iter().filter_map(|&label| Some((at, position(label)?))));
                    continue;
                }
                _ => continue,
            };
            fixed.extend((it.opcode == Opcode::Jmp && !self.layout.is_fused).then_some(at));
            plan.jumps.extend((target != following[at + 1].0).then_some((at, (target, !self.agrees(it)))));
        }
        let edges = plan.jumps.iter().map(|(&at, &(target, _))| (at, target)).chain(switched.iter().copied());
        let loops = Loops::new(edges.filter(|(at, target)| target <= at).map(|(at, target)| target..at + 1).collect());
        let exit = |at: usize, target: usize| if target > at { target } else { following[at + 1].0 };
        let waits = loop {
            let parking = plan.jumps.iter().filter(|it| it.1.1);
            let mut waits = BTreeMap::new();
            for wait in parking.map(|(&at, &(target, _))| loops.wait(at, exit(at, target))) {
                waits
                    .entry(wait.end)
                    .and_modify(|start: &mut usize| *start = wait.start.min(*start))
                    .or_insert(wait.start);
            }
            let mut has_changed = false;
            for (&at, (target, parks)) in plan.jumps.iter_mut().filter(|it| !it.1.1 && it.1.0 > *it.0) {
                if waits.range(at + 1..*target).any(|(_, &start)| start <= at) && fixed.binary_search(&at).is_err() {
                    (*parks, has_changed) = (true, true);
                    waits.entry(*target).and_modify(|start| *start = at.min(*start)).or_insert(at);
                }
            }
            if !has_changed {
                break waits;
            }
        };
        let targets = plan.jumps.values().map(|it| it.0).chain(switched.iter().map(|it| it.1));
        for target in targets.chain(waits.keys().copied()).collect::<Vec<_>>() {
            plan.targets.entry(target).or_insert_with(|| (self.new_label(), waits.contains_key(&target)));
        }
        for at in (1..code.len()).filter(|&at| code[at].opcode == Opcode::Subroutine) {
            let link = Variable { bytes: 0..self.builder.link_bytes(), is_unspillable: true, ..Variable::default() };
            plan.subroutines.insert(at, (self.new_label(), self.builder.routine.declare(link)));
        }
        Ok(plan)
    }

    /// Whether all lanes that are on take a branch the same way, also those of a fused partner.
    fn agrees(&self, it: &Instruction) -> bool {
        let is_shared = |it: Predicate| it.mode != PredicateMode::EachLane || self.is_uniform[it.var.index()];
        it.predicate.is_none_or(|predicate| !self.layout.is_fused && (it.exec.size == 1 || is_shared(predicate)))
    }

    /// Whether all lanes come to an instruction of the kernel, and only its return follows.
    pub fn is_final(&self, plan: &Branches, at: usize) -> bool {
        let is_followed = self.function.instructions[at + 1..].iter().take(2).map(|it| it.opcode).ne([Opcode::Ret]);
        !is_followed && !plan.has_subroutines() && plan.targets.range(at + 1..).next().is_none()
    }

    fn control(&self, opcode: NativeOpcode, control: Control, operands: &[Arg]) -> Op {
        Op { control, ..Op::new(opcode, self.layout.simd, operands) }
    }

    /// Adds what comes before the instruction at a position: its label, and the end of a subroutine.
    pub fn arrive(&mut self, plan: &Branches, at: usize, own_link: Option<Arg>) -> Result<(), String> {
        if let Some(&(label, has_waiting_lanes)) = plan.targets.get(&at) {
            self.builder.block += 1;
            self.builder.push(Op::mark(Control::Label(label)));
            if has_waiting_lanes {
                self.builder.push(self.control(NativeOpcode::Join, Control::Join, &[]));
            }
        }
        let next = plan.subroutines.get(&at);
        if next.is_none() && at < self.function.instructions.len() {
            return Ok(());
        }
        let link = match (plan.subroutines.range(..at).next_back(), own_link) {
            (Some((_, &(_, link))), _) => Some(Arg::scalar(link, 0, NativeType::D)),
            (None, Some(saved)) => {
                let link = self.link_in_frame();
                self.builder.copy_bytes(link, saved, self.builder.link_bytes()).map(|()| Some(link))?
            }
            (None, None) if self.builder.routine.ops.last().is_some_and(|it| it.it.ends_thread && it.ends_block()) => {
                None
            }
            (None, None) => self.end_thread().map(|()| None)?,
        };
        if let Some(link) = link {
            self.builder.push(self.control(
                NativeOpcode::Ret,
                Control::Leave,
                &[Arg::ABSENT, link.block(self.builder.link_bytes())],
            ));
        }
        self.builder.block += 1;
        self.builder.routine.ops.extend(next.map(|&(label, _)| Op::mark(Control::Subroutine(label))));
        Ok(())
    }

    fn link_in_frame(&self) -> Arg {
        self.frame.element(NativeType::D, frame::link(self.builder.link_bytes()))
    }

    /// A function keeps what its caller left for the return, since its own calls overwrite that.
    pub fn save_link(&mut self) -> Result<Arg, String> {
        let saved =
            self.builder.routine.declare(Variable { bytes: 0..self.builder.link_bytes(), ..Variable::default() });
        let saved = Arg::scalar(saved, 0, NativeType::D);
        self.builder.copy_bytes(saved, self.link_in_frame(), self.builder.link_bytes()).map(|()| saved)
    }

    /// Gives a branch the instruction's predicate, in each of its own lanes.
    fn guarded(&mut self, it: &Instruction, mut op: Op) -> Result<(), String> {
        if let Some(predicate) = it.predicate {
            let is_ready = u32::from(it.exec.size) >= op.it.lanes || self.is_uniform[predicate.var.index()];
            let flag = match predicate.mode {
                PredicateMode::EachLane if is_ready && it.exec.offset == 0 => self.variable(predicate.var),
                PredicateMode::EachLane if it.exec.size > 1 => {
                    return Err("it leaves some of the kernel's lanes out".into());
                }
                _ => self.agreed(predicate, it.exec, &op)?,
            };
            (op.flag, op.it.predicate, op.it.inverted) =
                (Some((flag, PredicateUse::Masks)), NativePredicate::Plain, predicate.inverted);
        }
        self.builder.push(op);
        Ok(())
    }

    pub fn branch(&mut self, plan: &Branches, at: usize, it: &Instruction) -> Result<(), String> {
        let position =
            |operand| if let Operand::Label(label) = operand { plan.labels[label.0 as usize] } else { usize::MAX };
        let jump =
            |target| Op { control: Control::Jump(plan.targets[&target].0), ..Op::unmasked(NativeOpcode::Jmpi, 1, &[]) };
        match it.opcode {
            Opcode::Goto | Opcode::Jmp | Opcode::Ret | Opcode::Fret => {
                let op = match plan.jumps.get(&at) {
                    None => return Ok(()),
                    Some(&(target, false)) => jump(target),
                    Some(&(target, _)) if target > at => {
                        self.control(NativeOpcode::Goto, Control::Goto(plan.targets[&target].0), &[])
                    }
                    Some(&(target, _)) => {
                        let exit = plan.targets.range(at + 1..).next().ok_or("its loop has no exit")?.1.0;
                        let mut op = self.control(
                            NativeOpcode::Goto,
                            Control::Loop { start: plan.targets[&target].0, exit },
                            &[],
                        );
                        op.it.branch_control = true;
                        op
                    }
                };
                self.guarded(it, op)
            }
            Opcode::Switchjmp => {
                let index = self.arg(it.operand(0), 1)?;
                for (case, &label) in (0..).zip(&it.operands[1..]) {
                    let mut test =
                        Op::unmasked(NativeOpcode::Cmp, 1, &[Arg::null(NativeType::Ud), index, Arg::dword(case)]);
                    let (flag, mut op) = (self.builder.flag_for(&test), jump(position(label)));
                    (test.flag, test.it.condition) = (Some((flag, PredicateUse::Written)), NativeCondition::Eq);
                    (op.flag, op.it.predicate) = (Some((flag, PredicateUse::Masks)), NativePredicate::Plain);
                    self.builder.add(test).map(|()| self.builder.push(op))?;
                }
                Ok(())
            }
            Opcode::Call => {
                let &(label, link) = plan.subroutines.get(&position(it.operand(0))).ok_or("it calls no subroutine")?;
                self.builder.block += 1;
                let link = Arg::scalar(link, 0, NativeType::D).block(self.builder.link_bytes());
                self.guarded(it, self.control(NativeOpcode::Call, Control::Call(label), &[link]))
            }
            Opcode::Fcall | Opcode::Ifcall => self.stack_call(it),
            _ => Err("the definitions have no lowering for it".into()),
        }
    }

    fn stack_call(&mut self, it: &Instruction) -> Result<(), String> {
        let link = self.link_in_frame().block(self.builder.link_bytes());
        let op = match it.operand(0) {
            Operand::Symbol(name) => {
                let name = &self.function.symbols[name.0 as usize];
                let index = self.program.functions.iter().position(|it| it.name == *name);
                let index = index.ok_or_else(|| format!("the function `{name}` is not defined"))?;
                self.control(NativeOpcode::Call, Control::StackCall(Some(Label(index as u32))), &[link])
            }
            address => {
                // It is as long as the one in the link, where the mask follows it.
                let (given, bytes) = (self.arg(address, 1)?, link.extent - LINK_MASK_BYTES);
                let address = self.builder.temporary(integer_type(bytes, false), 1);
                self.builder.scalar(
                    NativeOpcode::Mov,
                    &[address, given.cast(integer_type(bytes.min(given.ty.bytes()), false))],
                )?;
                let address = address.cast(NativeType::D).block(bytes);
                self.control(NativeOpcode::Calla, Control::StackCall(None), &[link, address])
            }
        };
        self.guarded(it, op)
    }

    pub fn function_address(&mut self, it: &Instruction) -> Result<(), String> {
        let (Operand::Symbol(name), result) = (it.operand(0), self.result(it.operand(1), 1)?) else {
            return Err("it names no symbol".into());
        };
        let count = (self.function.variable(it.operand(1).variable().ok_or("it has no result")?).bytes() / 4).min(2);
        for (dword, half) in (0..count).zip([Half::Low, Half::High]) {
            let symbol = Arg::new(Place::Symbol(name.0, half), NativeType::Ud, Region::SCALAR);
            self.builder.scalar(NativeOpcode::Mov, &[result.element(NativeType::Ud, 4 * dword), symbol])?;
        }
        Ok(())
    }
}
