//! Blocks, branches, and the copies along edges.

use rustc_hash::FxHashMap;

use super::builder::{Arg, Issue, Rounding};
use super::emitter::Emitter;
use super::fault::Fault;
use super::interface::Interface;
use crate::analysis::Predecessors;
use crate::ir::{Block, Edge, Exit, Id, IdMap, Op, Value};
use crate::tables::{Feature, FiredRules, Opcode};
use crate::visa::{Exec, LabelId, Operand, Predicate, VarId, build};

/// Up to this many, comparing each copy with all the others is quicker than making tables.
const FEW_MOVES: usize = 12;

/// A copy along an edge, for the lanes where `guard` holds.
struct Move {
    target: Arg,
    source: Arg,
    guard: Arg,
}

/// A target as unsigned numbers, and the bits that each of them gets.
type Filling = (Arg, u64);

impl Move {
    fn constant(&self) -> Option<(VarId, Filling)> {
        let Arg::Immediate { bits, .. } = self.source else { return None };
        Some((self.target.variable()?, (self.target.unsigned(), bits)))
    }
}

/// Adds the copies of a branch's other edge. One that both edges make needs no guard.
fn join_alike(moves: &mut Vec<Move>, others: Vec<Move>) {
    let count = if others.is_empty() { 0 } else { moves.len() };
    let places: FxHashMap<_, _> = (0..count).map(|place| (moves[place].target.variable(), place)).collect();
    for other in others {
        match places.get(&other.target.variable()).map(|&place| &mut moves[place]) {
            Some(it) if (it.target, it.source) == (other.target, other.source) => it.guard = Arg::Null,
            _ => moves.push(other),
        }
    }
}

/// The constants that the branch just before a block copied for all its lanes.
#[derive(Default)]
struct Settled {
    moves: FxHashMap<VarId, Filling>,
    /// The number of instructions by then.
    since: usize,
}

impl Emitter<'_> {
    /// `interface` is how the function is called; a kernel has none.
    pub(super) fn body(&mut self, interface: Option<&Interface>, fired: &mut FiredRules) -> Result<(), Fault> {
        let function = self.function;
        let labels: IdMap<Block, LabelId> = function.blocks.ids().map(|_| self.code.new_label()).collect();
        if let Some(interface) = interface {
            self.locate(function.location);
            self.receive_parameters(interface);
        }
        let (predecessors, mut settled) = (Predecessors::of(function), Settled::default());
        for block in function.blocks.ids() {
            if !matches!(predecessors[block], [source] if source.index() + 1 == block.index()) {
                settled.moves.clear();
            }
            if block != function.entry() {
                self.label(labels[block]);
            }
            self.note_made(&function[block].parameters);
            for &value in &function[block].body {
                self.emit(value, fired)?;
            }
            self.origin = 0;
            self.locate(function[block].terminator.location);
            self.set_rounding(Rounding::Rte);
            self.terminator(block, &labels, interface, &mut settled);
        }
        self.leave(interface);
        Ok(())
    }

    fn terminator(
        &mut self,
        block: Block,
        labels: &IdMap<Block, LabelId>,
        interface: Option<&Interface>,
        settled: &mut Settled,
    ) {
        let earlier = std::mem::take(settled);
        let terminator = &self.function[block].terminator;
        let next = Block::new(block.index() + 1);
        let last = match (&terminator.exit, &terminator.edges[..]) {
            (Exit::Branch, [taken, otherwise]) => {
                let condition = self.arg(terminator.operands[0]);
                // One edge's copies may overwrite what the other's read, so they are one parallel copy.
                let mut moves = self.moves_along(taken, Some((condition, otherwise.target)));
                join_alike(&mut moves, self.moves_along(otherwise, Some((condition.inverted(), taken.target))));
                let is_plain = |it: &&Move| it.guard == Arg::Null;
                settled.moves.extend(moves.iter().filter(is_plain).filter_map(Move::constant));
                self.copy_in_parallel(moves);
                settled.since = self.code.instructions.len();
                // Lanes wait just after a backward `goto`, so that edge must be the conditional one.
                let swap = taken.target == next || otherwise.target <= block;
                let (first, second) = if swap { (otherwise, taken) } else { (taken, otherwise) };
                self.branch(if swap { condition.inverted() } else { condition }, labels[first.target]);
                second
            }
            (_, [edge]) => {
                let mut moves = self.moves_along(edge, None);
                self.drop_settled(&mut moves, earlier);
                self.copy_in_parallel(moves);
                edge
            }
            _ => {
                if let Some(interface) = interface {
                    self.pass_results(interface, &terminator.operands);
                }
                return;
            }
        };
        if last.target != next {
            self.push(build::goto(Exec::masked(1), Operand::Label(labels[last.target])));
        }
    }

    pub(super) fn branch(&mut self, condition: Arg, target: LabelId) {
        let Arg::Flag(flag) = condition else { return };
        // Fused threads may disagree on a condition that is uniform in each.
        let width = if flag.is_uniform && !self.platform.has(Feature::FusedEu) { 1 } else { self.simd };
        let mut goto = build::goto(Exec::masked(width), Operand::Label(target));
        goto.predicate = Some(Predicate::new(flag.var, flag.inverted));
        self.push(goto);
    }

    /// A guarded loop's sums are set to zero for the lanes that skip it, and so for all. Once is enough.
    fn drop_settled(&self, moves: &mut Vec<Move>, Settled { moves: mut done, since }: Settled) {
        if done.is_empty() {
            return;
        }
        for operand in self.code.instructions[since..].iter().flat_map(|instruction| &instruction.operands) {
            operand.variable().map(|var| done.remove(&var));
        }
        moves.retain(|it| it.constant().is_none_or(|(var, copy)| done.get(&var) != Some(&copy)));
    }

    /// The copies come before the branch. Lanes that go the other way take part, unless they need the variable.
    fn moves_along(&mut self, edge: &Edge, fork: Option<(Arg, Block)>) -> Vec<Move> {
        let mut moves = Vec::new();
        for (&parameter, &argument) in self.function[edge.target].parameters.iter().zip(&edge.arguments) {
            let (target, source) =
                (self.arg(parameter), self.arg(self.repeated_constant(argument).unwrap_or(argument)));
            let is_needed =
                |&(_, other): &(Arg, Block)| self.classes.is_live(parameter, self.plan.timeline.span(other).start);
            let guard = fork.filter(is_needed).map_or(Arg::Null, |(condition, _)| condition);
            if target.is_uniform() && !guard.is_uniform() {
                debug_assert!(target == source, "lanes that wait need a uniform variable that an edge overwrites");
            }
            if target != source && self.function[argument].op != Op::Undefined {
                moves.push(Move { target, source, guard });
            }
        }
        moves
    }

    /// The constant that all of a vector's elements are.
    fn repeated_constant(&self, vector: Value) -> Option<Value> {
        let (Op::Build, [first, rest @ ..]) = (self.function[vector].op, self.function.operands(vector)) else {
            return None;
        };
        (self.function[*first].op == Op::Constant && rest.iter().all(|other| other == first)).then_some(*first)
    }

    /// Each variable is overwritten only after the copies that read it. A temporary breaks a cycle.
    fn copy_in_parallel(&mut self, mut moves: Vec<Move>) {
        let is_read = |it: &Move| moves.iter().any(|other| other.source.variable() == it.target.variable());
        if moves.len() <= FEW_MOVES && !moves.iter().any(is_read) {
            for Move { target, source, guard } in moves {
                self.copy_as(&Issue::new(Opcode::Mov).guarded(guard), target, source);
            }
            return;
        }
        let mut readers: FxHashMap<VarId, usize> = FxHashMap::default();
        for var in moves.iter().filter_map(|it| it.source.variable()) {
            *readers.entry(var).or_default() += 1;
        }
        let mut writers: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (index, it) in moves.iter().enumerate() {
            writers.entry(it.target.variable()).or_default().push(index);
        }
        let is_read = |it: &Move| it.target.variable().is_some_and(|var| readers.contains_key(&var));
        let mut ready: Vec<_> = (0..moves.len()).rev().filter(|&index| !is_read(&moves[index])).collect();
        let mut done = vec![false; moves.len()];
        let mut unfinished = 0..moves.len();
        loop {
            let read = if let Some(index) = ready.pop() {
                let Move { target, source, guard } = moves[index];
                self.copy_as(&Issue::new(Opcode::Mov).guarded(guard), target, source);
                done[index] = true;
                source
            } else if let Some(index) =
                unfinished.find(|&index| !done[index] && moves[index].source.variable().is_some())
            {
                let source = moves[index].source;
                moves[index].source = self.copied(source, source.is_uniform());
                source
            } else {
                return;
            };
            if let Some(count) = read.variable().and_then(|var| readers.get_mut(&var)) {
                *count -= 1;
                ready.extend(writers.get(&read.variable()).filter(|_| *count == 0).into_iter().flatten());
            }
        }
    }
}
