//! Turns switches into trees of branches.

use crate::ir::{Block, Edge, Exit, Function, Location, Op, Terminator, Type, Value};

/// Up to this many ranges are tested one after the other.
const CHAIN_LENGTH: usize = 4;

/// Consecutive cases that take the same edge.
struct Range {
    first: u64,
    last: u64,
    edge: Edge,
}

struct Switch<'a> {
    function: &'a mut Function,
    selector: Value,
    default: Edge,
    location: Location,
}

pub(super) fn lower(function: &mut Function) {
    for block in function.blocks.ids() {
        if !matches!(function[block].terminator.exit, Exit::Switch(_)) {
            continue;
        }
        let Terminator { exit, operands, mut edges, location } = std::mem::take(&mut function[block].terminator);
        let (Exit::Switch(cases), Some(default)) = (exit, edges.pop()) else { continue };
        let mask = function[operands[0]].ty.scalar.mask();
        let mut cases: Vec<_> = cases.into_iter().map(|case| case & mask).zip(edges).collect();
        cases.sort_by_key(|&(case, _)| case);
        let mut ranges: Vec<Range> = Vec::new();
        for (case, edge) in cases.into_iter().filter(|(_, edge)| *edge != default) {
            match ranges.last_mut() {
                Some(range) if range.last + 1 == case && range.edge == edge => range.last = case,
                _ => ranges.push(Range { first: case, last: case, edge }),
            }
        }
        let mut selector = operands[0];
        if function[selector].ty == Type::I1 {
            selector = function.append(block, Op::Zext, Type::I32, &[selector]);
        }
        Switch { function, selector, default, location }.search(block, &ranges);
    }
}

impl Switch<'_> {
    fn search(&mut self, block: Block, ranges: &[Range]) {
        let terminator = match ranges {
            [] => Terminator::jump(self.default.clone()),
            [range, rest @ ..] if ranges.len() <= CHAIN_LENGTH => {
                let inside = if range.first == range.last {
                    self.apply(block, Op::Ieq, self.selector, range.first)
                } else {
                    let offset = self.apply(block, Op::Sub, self.selector, range.first);
                    self.apply(block, Op::Ule, offset, range.last - range.first)
                };
                Terminator::branch(inside, range.edge.clone(), self.subtree(rest))
            }
            _ => {
                let (low, high) = ranges.split_at(ranges.len() / 2);
                let below = self.apply(block, Op::Ult, self.selector, high[0].first);
                Terminator::branch(below, self.subtree(low), self.subtree(high))
            }
        };
        self.function[block].terminator = Terminator { location: self.location, ..terminator };
    }

    fn subtree(&mut self, ranges: &[Range]) -> Edge {
        if ranges.is_empty() {
            return self.default.clone();
        }
        let block = self.function.add_block();
        self.search(block, ranges);
        block.into()
    }

    fn apply(&mut self, block: Block, op: Op, value: Value, bits: u64) -> Value {
        let ty = self.function[value].ty;
        let constant = self.function.constant(ty, bits);
        let result = self.function.append(block, op, if op == Op::Sub { ty } else { Type::I1 }, &[value, constant]);
        self.function[result].location = self.location;
        result
    }
}
