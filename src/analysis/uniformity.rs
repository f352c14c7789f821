//! Which values are the same in all the live lanes of a thread, in a structured function.
//!
//! A value varies if its operation says so, if an operand does, if it is a parameter of a block where lanes that a
//! varying branch split meet again, or if it reads a value from a loop that lanes leave on different trips.

use super::{Dominators, Loops, Predecessors, homes};
use crate::ir::{Block, Edge, Exit, Flags, Function, Id, IdMap, ImplicitArg, Input, Node, Op, Value};
use crate::tables::{Effect, Mark, Spread, UniformIf};

const PLAIN_DEPTH: u32 = 6;

#[derive(Clone)]
pub(crate) struct Uniformity {
    varying: IdMap<Value, bool>,
    divergent_block: IdMap<Block, bool>,
    divergent_loop: IdMap<Block, bool>,
    divergent_join: IdMap<Block, bool>,
    has_divergent_loop: bool,
    pub homes: IdMap<Value, Block>,
    pub loops: Loops,
}

/// Lanes may be apart from the end of `branch` to the start of `meeting`.
#[derive(Clone, Copy)]
struct Split {
    branch: Block,
    meeting: Block,
}

impl Uniformity {
    pub fn of(function: &Function) -> Self {
        Self::within(function, Spread::Thread)
    }

    /// Takes for uniform only what all the work-items of `scope` share.
    pub fn within(function: &Function, scope: Spread) -> Self {
        let blocks = function.blocks.len();
        let may_start = |node: &Node| scope != Spread::Thread || matches!(node.op, Op::Slot | Op::Input);
        let starts = |node| may_start(node) && varies_from_the_start(function, node, scope);
        let mut this = Self {
            varying: function.nodes.values().map(starts).collect(),
            divergent_block: IdMap::filled(blocks, false),
            divergent_loop: IdMap::filled(blocks, false),
            divergent_join: IdMap::filled(blocks, false),
            has_divergent_loop: false,
            homes: homes(function),
            loops: Loops::of(function),
        };
        for &parameter in &function[function.entry()].parameters {
            this.varying[parameter] = true;
        }
        this.propagate(function);
        this
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        !self.varying[value]
    }

    /// Whether some lanes that entered the function may be off in `block`.
    pub fn is_divergent(&self, block: Block) -> bool {
        self.divergent_block[block]
    }

    pub fn has_divergent_loop(&self) -> bool {
        self.has_divergent_loop
    }

    /// Whether lanes may enter `block` along different edges.
    pub fn is_divergent_join(&self, block: Block) -> bool {
        self.divergent_join[block]
    }

    /// Whether lanes in `block` may hold `value` from different trips of a loop.
    pub fn crosses_divergent_exit(&self, value: Value, block: Block) -> bool {
        let home = self.homes[value];
        home != block && self.leaves_divergent_loop(home, block)
    }

    fn leaves_divergent_loop(&self, from: Block, to: Block) -> bool {
        self.loops.left(from, to).any(|header| self.divergent_loop[header])
    }

    fn varies_in(&self, value: Value, block: Block) -> bool {
        self.varying[value] || self.has_divergent_loop && self.crosses_divergent_exit(value, block)
    }

    /// One sweep in block order, which goes round a loop again while that changes something.
    fn propagate(&mut self, function: &Function) {
        let predecessors = Predecessors::of(function);
        let dominators = Dominators::of(function, &predecessors);
        let meetings = meeting_points(function, &self.loops);
        let mut splits: Vec<Split> = Vec::new();
        let mut block = function.entry();
        while block.index() < function.blocks.len() {
            self.visit_start(function, block, dominators.parent(block), &mut splits);
            // The edge into a loop may leave another, whose lanes had not been seen to part when it was passed.
            if self.loops.latch(block).is_some() {
                for edge in function[predecessors[block][0]].terminator.edges.iter().filter(|edge| edge.target == block)
                {
                    self.follow(function, edge);
                }
            }
            for &value in &function[block].body {
                if !self.varying[value] && self.operands_make_varying(function, value, block) {
                    self.varying[value] = true;
                }
            }

            let terminator = &function[block].terminator;
            if terminator.exit == Exit::Branch && self.varies_in(terminator.operands[0], block) {
                splits.push(Split { branch: block, meeting: meetings[block] });
                for header in self.loops.left(block, meetings[block]) {
                    (self.divergent_loop[header], self.has_divergent_loop) = (true, true);
                }
            }
            let mut next = Block::new(block.index() + 1);
            for edge in &terminator.edges {
                if self.follow(function, edge) && edge.target <= block {
                    next = edge.target;
                    splits.truncate(splits.partition_point(|split| split.branch < next));
                }
            }
            block = next;
        }
        for block in function.blocks.ids() {
            let outer = self.loops.around(block).find(|&header| header != block);
            self.divergent_block[block] |=
                self.divergent_loop[block] || outer.is_some_and(|it| self.divergent_block[it]);
        }
    }

    /// Returns whether some parameter of the target became varying.
    fn follow(&mut self, function: &Function, edge: &Edge) -> bool {
        let mut has_changed = false;
        for (&parameter, &argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
            if !self.varying[parameter] && self.varies_in(argument, edge.target) {
                (self.varying[parameter], has_changed) = (true, true);
            }
        }
        has_changed
    }

    fn visit_start(&mut self, function: &Function, block: Block, dominator: Block, splits: &mut Vec<Split>) {
        while splits.pop_if(|split| split.meeting < block).is_some() {}
        // Paths that part before the dominator have met again in it.
        let joins_split = splits.last().is_some_and(|split| split.branch >= dominator);
        let is_header = self.loops.latch(block).is_some();
        if !is_header && (joins_split || self.leaves_divergent_loop(dominator, block)) {
            self.divergent_join[block] = true;
            for &parameter in &function[block].parameters {
                self.varying[parameter] = true;
            }
        }
        while splits.pop_if(|split| split.meeting <= block).is_some() {}
        self.divergent_block[block] = !splits.is_empty();
    }

    fn operands_make_varying(&self, function: &Function, value: Value, block: Block) -> bool {
        let operands = function.operands(value);
        let varies = |operand: &Value| self.varies_in(*operand, block);
        match function[value].op.uniform_if() {
            UniformIf::Always => false,
            UniformIf::Never => true,
            UniformIf::AllOperands => operands.iter().any(varies),
            UniformIf::AnyOf(indices) => indices.iter().all(|&index| varies(&operands[usize::from(index)])),
        }
    }
}

/// Whether the few operations above a value show that it is uniform, unless lanes leave a loop with it on different trips.
pub(super) fn is_plainly_uniform(function: &Function, value: Value) -> bool {
    fn within(function: &Function, value: Value, depth: u32) -> bool {
        let (node, operands) = (&function[value], function.operands(value));
        match node.op {
            Op::Constant | Op::Input => !varies_from_the_start(function, node, Spread::Thread),
            op => {
                depth > 0
                    && matches!(op.uniform_if(), UniformIf::AllOperands)
                    && !operands.is_empty()
                    && operands.iter().all(|&operand| within(function, operand, depth - 1))
            }
        }
    }
    within(function, value, PLAIN_DEPTH)
}

#[inline(never)]
fn varies_from_the_start(function: &Function, node: &Node, scope: Spread) -> bool {
    match node.op {
        Op::Slot => true,
        Op::Input => match function.inputs[node.immediate as usize] {
            // These words of the header are the work-group's ids.
            Input::Implicit { kind: ImplicitArg::R0, component: 1 | 6 | 7, .. } => scope < Spread::Group,
            Input::Implicit { kind, .. } => scope < kind.spread(),
            Input::Argument { .. } => false,
        },
        Op::Constant | Op::SimdWidth => false,
        _ if scope == Spread::Thread => false,
        // Other threads may write memory between two threads' reads.
        Op::Load => !node.flags.contains(Flags::INVARIANT),
        op => op.effect() != Effect::Pure || op.is(Mark::Convergent) || matches!(op.uniform_if(), UniformIf::Always),
    }
}

/// The first block that every lane leaving a block must reach: its post-dominator, with each back edge read as edges
/// to the loop's exits. One past the last block stands for "never".
fn meeting_points(function: &Function, loops: &Loops) -> IdMap<Block, Block> {
    let never = Block::new(function.blocks.len());
    let mut exits: IdMap<Block, Vec<Block>> = IdMap::filled(function.blocks.len(), Vec::new());
    for block in function.blocks.ids() {
        for target in function.successors(block) {
            for latch in loops.left(block, target).filter_map(|header| loops.latch(header)) {
                exits[latch].push(target);
            }
        }
    }
    let mut meetings = IdMap::filled(function.blocks.len(), never);
    for block in function.blocks.ids().rev() {
        let targets = function.successors(block).filter(|&target| target > block).chain(exits[block].iter().copied());
        let meet = |mut a: Block, mut b: Block| {
            while a != b {
                if a < b { a = meetings[a] } else { b = meetings[b] }
            }
            a
        };
        meetings[block] = targets.reduce(meet).unwrap_or(never);
    }
    meetings
}
