//! Replaces a branch around a little arithmetic with selections. A jump costs more than that, and the scheduler cannot
//! move anything across it.

use crate::analysis::arrivals;
use crate::ir::{Block, Edge, Exit, Function, IdMap, Op, Substitution, Terminator, Type, Value};

/// Of the arms and the selections together, in instructions.
const MOST_COST: u32 = 12;

/// A longer block is no arm of an outer branch, and moving it again for each branch of a chain would take quadratic time.
const LONGEST_MOVED: usize = 64;

struct Speculator<'a> {
    function: &'a mut Function,
    /// The edges that lead to each block.
    arrivals: IdMap<Block, u32>,
    substitution: Substitution,
}

/// For a structured function. Returns whether it has changed, and must be structured again.
pub(super) fn flatten_branches(function: &mut Function) -> bool {
    let arrivals = arrivals(function);
    let (mut this, mut has_changed) = (Speculator { function, arrivals, substitution: Substitution::default() }, false);
    // Inner branches go first.
    for block in this.function.blocks.ids().rev() {
        while this.join_arms(block) || (0..2).any(|side| this.join_conditions(block, side)) {
            has_changed = true;
        }
    }
    this.substitution.apply(function);
    has_changed
}

/// Nothing for what must not run, or is too slow to run, where its result is not wanted.
pub(super) fn cost(function: &Function, value: Value) -> Option<u32> {
    let node = &function[value];
    let is_wide = function.operands(value).iter().chain([&value]).any(|&it| function[it].ty.scalar.bytes() > 4);
    let ends_with_constant = function.operands(value).last().is_some_and(|&it| function.constant_bits(it).is_some());
    let own = match node.op {
        _ if !node.op.is_movable() || node.ty.is_vector() => return None,
        Op::Intrinsic(_) | Op::Udiv | Op::Sdiv | Op::Urem | Op::Srem => return None,
        Op::Fneg | Op::Fabs | Op::Bitcast | Op::Trunc => 0,
        Op::Extract => ends_with_constant.then_some(0)?,
        Op::Fdiv | Op::Sqrt => {
            (!is_wide && node.flags.intersects(crate::ir::Flags::RELAXED | crate::ir::Flags::NATIVE)).then_some(8)?
        }
        Op::Rcp | Op::Rsqrt | Op::Exp2 | Op::Log2 | Op::Sin | Op::Cos => 4,
        Op::Mul | Op::Umulh | Op::Smulh => 2,
        _ => 1,
    };
    Some(own << u32::from(is_wide))
}

/// Takes the values of an arm, which are to run in the block that branches to it.
pub(super) fn empty_arm(function: &mut Function, block: Block, arm: Block) -> Vec<Value> {
    let (arm, point) = (std::mem::take(&mut function[arm]), function[block].terminator.location.point);
    // A debugger sees all lanes on, and some have not what the arm's variables hold.
    arm.body.iter().for_each(|&value| function[value].location.point = point);
    arm.body
}

impl Speculator<'_> {
    /// Its condition and its edges, if both lead forward.
    fn branch(&self, block: Block) -> Option<(Value, [Edge; 2])> {
        let Terminator { exit: Exit::Branch, operands, edges, .. } = &self.function[block].terminator else {
            return None;
        };
        // One that is never taken is there for its shape.
        (edges.iter().all(|edge| edge.target > block) && self.function[operands[0]].op != Op::Never)
            .then(|| (operands[0], [edges[0].clone(), edges[1].clone()]))
    }

    /// Of running the block that an edge alone leads to, whether the edge is taken or not.
    fn cost_of_arm(&self, edge: &Edge) -> Option<u32> {
        let arm = &self.function[edge.target];
        (self.arrivals[edge.target] == 1 && arm.parameters.is_empty()).then_some(())?;
        arm.body.iter().try_fold(0, |sum, &value| Some(sum + cost(self.function, value)?).filter(|&it| it <= MOST_COST))
    }

    fn cost_of_selections(&self, first: &Edge, second: &Edge) -> Option<u32> {
        let differing = first.arguments.iter().zip(&second.arguments).filter(|(a, b)| a != b);
        let cost = |ty: Type| (!ty.is_vector()).then_some(ty.scalar.bytes().div_ceil(4).max(1));
        (first.target == second.target).then(|| differing.map(|(&it, _)| cost(self.function[it].ty)).sum())?
    }

    /// Moves an arm's values to the end of the block that branches to it.
    fn absorb(&mut self, block: Block, arm: Block) {
        let values = empty_arm(self.function, block, arm);
        self.function[block].body.extend(values);
    }

    fn append(&mut self, block: Block, op: Op, operands: &[Value]) -> Value {
        let ty = self.function[operands[operands.len() - 1]].ty;
        let value = self.function.append(block, op, ty, operands);
        self.function[value].location = self.function[block].terminator.location;
        value
    }

    /// One edge in place of two to the same block.
    fn select(&mut self, block: Block, condition: Value, [first, second]: [Edge; 2]) -> Edge {
        self.arrivals[first.target] -= 1;
        let choose = |(a, b)| if a == b { a } else { self.append(block, Op::Select, &[condition, a, b]) };
        Edge {
            target: first.target,
            arguments: first.arguments.into_iter().zip(second.arguments).map(choose).collect(),
        }
    }

    /// For a branch whose two ways meet, each at once or after one block.
    fn join_arms(&mut self, block: Block) -> bool {
        let Some((condition, edges)) = self.branch(block) else { return false };
        let ways = edges.clone().map(|edge| {
            let next = &self.function[edge.target].terminator;
            let is_arm = next.exit == Exit::Jump && next.edges[0].target > edge.target;
            match self.cost_of_arm(&edge).filter(|_| is_arm) {
                Some(cost) => (next.edges[0].clone(), cost),
                None => (edge, 0),
            }
        });
        let [(first, first_cost), (second, second_cost)] = ways;
        if self.cost_of_selections(&first, &second).is_none_or(|cost| first_cost + second_cost + cost > MOST_COST) {
            return false;
        }
        edges.iter().filter(|edge| edge.target != first.target).for_each(|edge| self.absorb(block, edge.target));
        let edge = self.select(block, condition, [first, second]);
        let location = self.function[block].terminator.location;
        if self.arrivals[edge.target] > 1 || self.function[edge.target].body.len() > LONGEST_MOVED {
            self.function[block].terminator = Terminator { location, ..Terminator::jump(edge) };
            return true;
        }
        let next = std::mem::take(&mut self.function[edge.target]);
        next.parameters.into_iter().zip(edge.arguments).for_each(|(old, new)| self.substitution.replace(old, new));
        self.function[block].body.extend(next.body);
        self.function[block].terminator = next.terminator;
        true
    }

    /// For `a && b` and `a || b`: one side leads to a second test, which can go where the other side does.
    fn join_conditions(&mut self, block: Block, side: usize) -> bool {
        let Some((outer, edges)) = self.branch(block) else { return false };
        let (to_test, around) = (&edges[side], &edges[1 - side]);
        let Some((inner, ways)) = self.branch(to_test.target) else { return false };
        let Some(shared) = ways.iter().position(|edge| edge.target == around.target) else { return false };
        let costs = self.cost_of_arm(to_test).zip(self.cost_of_selections(around, &ways[shared]));
        if costs.is_none_or(|(arm, selections)| arm + selections >= MOST_COST) || ways[0].target == ways[1].target {
            return false;
        }
        self.absorb(block, to_test.target);
        let mut both = [ways[shared].clone(), around.clone()];
        both.rotate_left(side);
        let mut edges = [ways[1 - shared].clone(), self.select(block, outer, both)];
        edges.rotate_left(side);
        let truth = self.function.constant(Type::I1, 1);
        let inner = if shared == side { self.append(block, Op::Xor, &[inner, truth]) } else { inner };
        let condition = self.append(block, [Op::And, Op::Or][side], &[outer, inner]);
        let ([taken, otherwise], location) = (edges, self.function[block].terminator.location);
        self.function[block].terminator = Terminator { location, ..Terminator::branch(condition, taken, otherwise) };
        true
    }
}
