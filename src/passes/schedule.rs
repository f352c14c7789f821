//! Orders each block's arithmetic so that few values are live at once. The finalizer reorders for latency afterwards.
//!
//! What frees at least the registers that it takes is done as soon as it can be. What takes more than it frees waits
//! until something needs it. Whatever touches memory or other lanes keeps its order, unless loads may be late.

use crate::analysis::{Uniformity, use_counts};
use crate::ir::{Block, Function, IdMap, Op, Type, Value};

/// Flags are so few that one counts for more than a dword.
const FLAG_WEIGHT: u32 = 6;
const NO_LINK: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Loads {
    InOrder,
    /// A load too waits until something needs it, or until the next write.
    Late,
}

#[derive(Clone, Copy)]
struct State {
    weight: u32,
    /// Uses that have not been placed. Those in other blocks count too, so such a value is never freed.
    uses: u32,
    /// Operands in the same block that have not been placed.
    waits_for: u32,
    is_pending: bool,
    /// The longest chain of the block's values that ends in it.
    depth: u32,
    /// The start of the list of its users in the block.
    first_link: u32,
}

struct Scheduler<'a> {
    function: &'a Function,
    uniformity: &'a Uniformity,
    block: Block,
    states: IdMap<Value, State>,
    /// A user, and the next link.
    links: Vec<(Value, u32)>,
    order: Vec<Value>,
    needed: Vec<Value>,
    ready: Vec<Value>,
}

/// What a value takes of each lane's registers.
pub(super) fn weight(function: &Function, uniformity: &Uniformity, value: Value) -> u32 {
    let ty = function[value].ty;
    if ty == Type::I1 { FLAG_WEIGHT } else { ty.bytes() * u32::from(!uniformity.is_uniform(value)) }
}

pub(super) fn for_pressure(function: &mut Function, uniformity: &Uniformity, loads: Loads) {
    let uses = use_counts(function);
    let state = |value: Value| {
        let weight = weight(function, uniformity, value);
        State { weight, uses: uses[value], waits_for: 0, is_pending: false, depth: 0, first_link: NO_LINK }
    };
    let (states, block) = (function.nodes.ids().map(state).collect(), function.entry());
    let (links, (order, needed, ready)) = (Vec::with_capacity(2 * function.nodes.len()), Default::default());
    let mut scheduler = Scheduler { function, uniformity, block, states, links, order, needed, ready };
    let orders: Vec<_> = function.blocks.ids().map(|block| scheduler.order_of(block, loads)).collect();
    for (block, order) in function.blocks.values_mut().zip(orders) {
        block.body = order;
    }
}

impl Scheduler<'_> {
    fn order_of(&mut self, block: Block, loads: Loads) -> Vec<Value> {
        let (function, body) = (self.function, &self.function[block].body);
        self.block = block;
        self.order.reserve(body.len());
        for &value in body {
            for &operand in function.operands(value) {
                if self.states[operand].is_pending {
                    self.states[value].waits_for += 1;
                    self.states[value].depth = self.states[value].depth.max(self.states[operand].depth + 1);
                    self.links.push((value, self.states[operand].first_link));
                    self.states[operand].first_link = self.links.len() as u32 - 1;
                }
            }
            self.states[value].is_pending = true;
        }
        let mut late = Vec::new();
        for &value in body {
            let node = &function[value];
            if loads == Loads::Late && node.is_plain_load() {
                late.push(value);
                continue;
            } else if !late.is_empty() && node.stops_loads() {
                function.operands(value).iter().copied().chain(late.drain(..)).for_each(|it| self.demand(it));
            }
            if self.states[value].is_pending
                && (!self.is_free(value) || !self.is_view(value) && self.pays_with_operands(value))
            {
                self.demand(value);
            }
        }
        // What is left leads to values that only other blocks read. Flags go last, next to the branch that reads one.
        let mut results: Vec<_> = body
            .iter()
            .copied()
            .filter(|&value| self.states[value].is_pending && self.states[value].first_link == NO_LINK)
            .collect();
        results.sort_by_key(|&value| function[value].ty == Type::I1);
        results.into_iter().for_each(|value| self.demand(value));
        std::mem::take(&mut self.order)
    }

    /// Whether `value`, with the operands that wait for it, takes no more than it frees.
    fn pays_with_operands(&self, value: Value) -> bool {
        let waiting = self.function.operands(value).iter().filter(|&&operand| self.states[operand].is_pending);
        self.freed(value) + waiting.map(|&operand| self.freed(operand)).sum::<u32>() >= self.states[value].weight
    }

    fn is_free(&self, value: Value) -> bool {
        self.function[value].op.is_movable()
    }

    /// The weight of the placed operands that nothing else needs.
    fn freed(&self, value: Value) -> u32 {
        let operands = self.function.operands(value);
        let dies = |&(place, operand): &(usize, &Value)| {
            let (state, home) = (&self.states[*operand], self.uniformity.homes[*operand]);
            let is_repeated = operands.get(place + 1) == Some(operand);
            state.weight > 0
                && !state.is_pending
                && state.uses == 1 + u32::from(is_repeated)
                && (home == self.block || self.uniformity.loops.left(self.block, home).next().is_none())
        };
        operands.iter().enumerate().filter(dies).map(|(_, &operand)| self.states[operand].weight).sum()
    }

    /// Places `value`, after whatever it needs. The longest chain goes first, so that little waits for it.
    fn demand(&mut self, value: Value) {
        self.needed.push(value);
        while let Some(&next) = self.needed.last() {
            let state = self.states[next];
            if state.is_pending && state.waits_for > 0 {
                let (operands, first) = (self.function.operands(next).iter().rev(), self.needed.len());
                self.needed.extend(operands.filter(|&&operand| self.states[operand].is_pending));
                self.needed[first..].sort_by_key(|&operand| self.states[operand].depth);
            } else {
                self.needed.pop();
                self.place_with_followers(next);
            }
        }
    }

    fn place_with_followers(&mut self, first: Value) {
        self.ready.push(first);
        while let Some(value) = self.ready.pop() {
            if !std::mem::take(&mut self.states[value].is_pending) {
                continue;
            }
            self.order.push(value);
            for &operand in self.function.operands(value) {
                self.states[operand].uses -= 1;
                // Its last user now frees it.
                if self.states[operand].uses == 1
                    && let Some(user) = self.pending_user(operand)
                    && self.states[user].waits_for == 0
                    && self.pays_now(user)
                {
                    self.ready.push(user);
                }
            }
            let mut link = self.states[value].first_link;
            while let Some(&(user, next)) = self.links.get(link as usize) {
                self.states[user].waits_for -= 1;
                if self.states[user].waits_for == 0 && self.pays_now(user) {
                    self.ready.push(user);
                }
                link = next;
            }
        }
    }

    /// One in the block that defines `value`.
    fn pending_user(&self, value: Value) -> Option<Value> {
        let link = |index: u32| self.links.get(index as usize);
        let mut users = std::iter::successors(link(self.states[value].first_link), |it| link(it.1)).map(|it| it.0);
        users.find(|&user| self.states[user].is_pending)
    }

    /// It takes no instruction, and follows its operand at once.
    fn is_view(&self, value: Value) -> bool {
        let op = self.function[value].op;
        matches!(op, Op::Part | Op::Bitcast | Op::Fneg | Op::Fabs)
            || op == Op::Extract && self.function[self.function.operand(value, 1)].op == Op::Constant
    }

    fn pays_now(&self, value: Value) -> bool {
        let frees_enough = || self.freed(value) >= self.states[value].weight.max(1);
        self.is_view(value) || self.is_free(value) && self.function[value].ty != Type::I1 && frees_enough()
    }
}
