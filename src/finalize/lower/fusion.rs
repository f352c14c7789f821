//! Joins a comparison with the logic that takes its result. To compare only where a flag is set gives the `and` of both
//! in that flag, and to compare where it is not set gives their `or`.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::tables::{Opcode, Property};
use crate::visa::{Exec, Function, Instruction, Operand, VarId};

/// How many instructions back a comparison is looked for.
const REACH: usize = 12;

#[derive(Clone, Copy)]
pub(super) enum Fused {
    /// It is done elsewhere.
    Moved,
    /// Logic that becomes the comparison at this position, under the other operand. If that `is_spent`, it was made
    /// just before, for this alone.
    Logic { comparison: usize, other: VarId, is_spent: bool },
    /// Logic on the low words of predicates that also does the high ones.
    Widened,
}

const WORD_LANES: u8 = 16;

pub(super) fn is_boundary(it: &Instruction) -> bool {
    matches!(it.opcode, Opcode::Label | Opcode::Subroutine) || it.opcode.is(Property::Branch)
}

fn is_logic(it: &Instruction) -> bool {
    matches!(it.opcode, Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Not)
        && it.predicate.is_none()
        && it.operands.iter().all(|it| matches!(it, Operand::Predicate(_)))
}

/// The words of its predicates that an instruction can use.
fn words(it: &Instruction) -> Range<usize> {
    let word = usize::from(it.exec.offset / WORD_LANES).min(1);
    if it.exec.size == WORD_LANES && (it.opcode == Opcode::Cmp || is_logic(it)) { word..word + 1 } else { 0..2 }
}

struct Finder<'a> {
    code: &'a [Instruction],
    /// For each word of each variable, how many operands and predicates name it.
    mentions: Vec<[u32; 2]>,
}

/// By position.
pub(super) fn find(function: &Function) -> FxHashMap<usize, Fused> {
    let (code, mut changes) = (&function.instructions[..], FxHashMap::default());
    let mut finder = Finder { code, mentions: vec![[0; 2]; function.variables.len()] };
    for it in code {
        let named =
            it.operands.iter().filter_map(|it| if let Operand::Predicate(var) = *it { Some(var) } else { None });
        for var in named.chain(it.predicate.map(|it| it.var)) {
            finder.mentions[var.index()][words(it)].iter_mut().for_each(|count| *count += 1);
        }
    }
    let mut logic = (0..code.len()).filter(|&at| is_logic(&code[at])).peekable();
    while let Some(at) = logic.next() {
        let (it, upper) = (&code[at], Exec { offset: WORD_LANES, ..code[at].exec });
        let is_twin = |&next: &usize| {
            (next, it.exec.size, it.exec.offset) == (at + 1, WORD_LANES, 0)
                && (code[next].opcode, code[next].exec, &code[next].operands) == (it.opcode, upper, &it.operands)
        };
        let parts = at..logic.next_if(is_twin).unwrap_or(at) + 1;
        match finder.comparisons(parts.clone()) {
            Some((comparisons, other)) => {
                let is_spent = parts.clone().all(|at| finder.maker(at, other).is_some());
                for (at, comparison) in parts.zip(comparisons) {
                    changes.extend([(comparison, Fused::Moved), (at, Fused::Logic { comparison, other, is_spent })]);
                }
            }
            None if parts.len() > 1 => changes.extend([(at, Fused::Widened), (at + 1, Fused::Moved)]),
            None => {}
        }
    }
    changes
}

impl Finder<'_> {
    /// The instruction that makes a source of the logic at a position, just before it and for it alone.
    fn maker(&self, at: usize, var: VarId) -> Option<usize> {
        let (code, exec) = (self.code, self.code[at].exec);
        let mut earlier = (at.saturating_sub(REACH)..at).rev().take_while(|&it| !is_boundary(&code[it]));
        let makes = |it: &Instruction| {
            it.operand(0) == Operand::Predicate(var) && (it.exec.size, it.exec.offset) == (exec.size, exec.offset)
        };
        let is_alone = self.mentions[var.index()][words(&code[at])].iter().all(|&count| count == 2);
        earlier.find(|&it| makes(&code[it])).filter(|_| is_alone)
    }

    /// The same, if that is a comparison which can as well be done there.
    fn comparison(&self, at: usize, var: VarId) -> Option<usize> {
        let found = self.maker(at, var)?;
        let it = &self.code[found];
        // It passes only instructions that write flags, or variables that it does not read.
        let is_passed = |other: &Instruction| {
            let written = other.operand(0).variable().filter(|var| var.predefined_name().is_none());
            !other.opcode.info().is_message
                && other.opcode.info().operands.iter().filter(|it| it.is_output).count() == 1
                && !matches!(other.operand(0), Operand::Indirect { .. })
                && written.is_some_and(|var| it.operands[1..].iter().all(|source| source.variable() != Some(var)))
        };
        let is_plain = it.operands[1..].iter().all(|it| matches!(it, Operand::Register(_) | Operand::Immediate { .. }));
        (it.opcode == Opcode::Cmp && is_plain && self.code[found + 1..at].iter().all(is_passed)).then_some(found)
    }

    /// For the parts of an `and` or an `or`, the later comparison that each takes, and the other source.
    fn comparisons(&self, parts: Range<usize>) -> Option<(Vec<usize>, VarId)> {
        let it = &self.code[parts.start];
        let (Opcode::And | Opcode::Or, &[_, Operand::Predicate(a), Operand::Predicate(b)], 0, WORD_LANES..) =
            (it.opcode, &it.operands[..], it.exec.offset, it.exec.size)
        else {
            return None;
        };
        let each =
            |(own, other)| Some((parts.clone().map(|at| self.comparison(at, own)).collect::<Option<Vec<_>>>()?, other));
        [(a, b), (b, a)].into_iter().filter_map(each).max_by_key(|it| it.0[0])
    }
}
