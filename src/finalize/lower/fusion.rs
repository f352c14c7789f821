//! Joins a comparison with the logic that takes its result. To compare only where a flag is set gives the `and` of both
//! in that flag, and to compare where it is not set gives their `or`.

use rustc_hash::FxHashMap;

use crate::tables::{Opcode, Property};
use crate::visa::{Function, Instruction, Operand, VarId};

/// How many instructions back a comparison is looked for.
pub(super) const REACH: usize = 12;

#[derive(Clone, Copy)]
pub(super) enum Fused {
    /// A comparison that is done later.
    Moved,
    /// Logic that becomes the comparison at this position, under the other operand.
    Logic { comparison: usize, other: VarId },
}

pub(super) struct Fusions {
    /// By position.
    pub changes: FxHashMap<usize, Fused>,
    /// For each variable, how many operands and predicates name it.
    pub mentions: Vec<u32>,
}

pub(super) fn is_boundary(it: &Instruction) -> bool {
    matches!(it.opcode, Opcode::Label | Opcode::Subroutine) || it.opcode.is(Property::Branch)
}

impl Fusions {
    pub fn find(function: &Function) -> Self {
        let (code, mut mentions) = (&function.instructions, vec![0; function.variables.len()]);
        for it in code {
            let named =
                it.operands.iter().filter_map(|operand| operand.variable()).chain(it.predicate.map(|it| it.var));
            named.for_each(|var| mentions[var.index()] += 1);
        }
        let mut changes = FxHashMap::default();
        for (at, logic) in code.iter().enumerate().filter(|it| matches!(it.1.opcode, Opcode::And | Opcode::Or)) {
            let ([Operand::Predicate(_), Operand::Predicate(a), Operand::Predicate(b)], None) =
                (&logic.operands[..], logic.predicate)
            else {
                continue;
            };
            let comparison = |var: VarId| {
                let mut earlier = (at.saturating_sub(REACH)..at).rev().take_while(|&it| !is_boundary(&code[it]));
                let found = earlier
                    .find(|&it| code[it].operand(0) == Operand::Predicate(var))
                    .filter(|_| mentions[var.index()] == 2)?;
                let it = &code[found];
                // It passes only instructions that write flags, or variables that it does not read.
                let is_passed = |other: &Instruction| {
                    let written = other.operand(0).variable().filter(|var| var.predefined_name().is_none());
                    !other.opcode.info().is_message
                        && other.opcode.info().operands.iter().filter(|it| it.is_output).count() == 1
                        && !matches!(other.operand(0), Operand::Indirect { .. })
                        && written
                            .is_some_and(|var| it.operands[1..].iter().all(|source| source.variable() != Some(var)))
                };
                let is_plain = it.operands[1..]
                    .iter()
                    .all(|source| matches!(source, Operand::Register(_) | Operand::Immediate { .. }));
                let has_lanes = (it.exec.size, it.exec.offset) == (logic.exec.size, 0)
                    && logic.exec.offset == 0
                    && it.exec.size >= 16;
                (it.opcode == Opcode::Cmp && is_plain && has_lanes && code[found + 1..at].iter().all(is_passed))
                    .then_some(found)
            };
            let choices = [(*a, *b), (*b, *a)].into_iter().filter_map(|(own, other)| Some((comparison(own)?, other)));
            if let Some((comparison, other)) = choices.max_by_key(|it| it.0) {
                changes.extend([(comparison, Fused::Moved), (at, Fused::Logic { comparison, other })]);
            }
        }
        Self { changes, mentions }
    }
}
