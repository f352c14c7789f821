//! Applies the `rewrite` and `expand` rules to a structured function, folding constants and sharing equal values.
//!
//! One sweep is enough: operands are finished before their users, and whatever a rule makes is finished at once.

mod divide;
mod fold;
mod known;
mod vectors;

#[allow(unused_variables, irrefutable_let_patterns, clippy::all)]
mod generated {
    use super::Rewriter;
    use crate::analysis::Matcher;
    use crate::ir::{Flags, Intrinsic, Op, Scalar, Type, Value};

    include!(concat!(env!("OUT_DIR"), "/rewrites.rs"));
}

use known::Known;

use crate::analysis::{Dominators, Matcher, Predecessors, use_counts};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Block, Flags, Function, Id, IdMap, Location, Node, Op, Scalar, Type, Value};
use crate::tables::{FiredRules, Platform, RULES};

/// Rules that nest deeper than this are taken to go round in a circle.
const MOST_NESTING: u32 = 100;
/// The arms of so many predicated loads share values. A later use would keep an address of each arm alive.
const SHARING_LOADS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Simplify,
    /// Also expands what the platform has no instruction for. So many nodes have been simplified before.
    Legalize(usize),
}

pub(super) struct Rewriter<'a> {
    function: &'a mut Function,
    platform: Platform,
    stage: Stage,
    dominators: Dominators,
    /// Estimates, which only decide whether a rule pays.
    uses: IdMap<Value, u32>,
    known: known::Table,
    block: Block,
    body: Vec<Value>,
    location: Location,
    nesting: u32,
    fired: &'a mut FiredRules,
    circular: Option<Value>,
}

pub(super) fn run(function: &mut Function, platform: Platform, stage: Stage, fired: &mut FiredRules) -> Result<()> {
    let mut results: IdMap<Value, Value> = function.nodes.ids().collect();
    let mut rewriter = Rewriter {
        dominators: Dominators::of(function, &Predecessors::of(function)),
        uses: use_counts(function),
        known: known::Table::with_capacity(function.nodes.len()),
        block: function.entry(),
        body: Vec::new(),
        location: Location::default(),
        nesting: 0,
        circular: None,
        function,
        platform,
        stage,
        fired,
    };
    for block in rewriter.function.blocks.ids() {
        rewriter.block = block;
        let mut old = std::mem::take(&mut rewriter.function[block].body);
        rewriter.body.reserve(old.len() + old.len() / 2);
        let (known_before, mut predicated) = (rewriter.known.count(), 0);
        for &value in &old {
            let mut newest = value;
            for operand in rewriter.function.operands_mut(value) {
                let old = std::mem::replace(operand, results[*operand]);
                newest = if old == *operand { newest.max(old) } else { Value::new(u32::MAX as usize) };
            }
            let Node { op, ty, .. } = rewriter.function[value];
            predicated += usize::from(op == Op::LoadIf);
            if op == Op::LoadIf && predicated.is_multiple_of(SHARING_LOADS) {
                rewriter.known.truncate(known_before);
            }
            // Dead code may have hidden that the product in a sum has one use.
            let may_fuse = |function: &Function| {
                op == Op::Fadd
                    && function.operands(value).iter().any(|&it| matches!(function[it].op, Op::Fmul | Op::Fneg))
            };
            let is_settled = matches!(stage, Stage::Legalize(count) if newest.index() < count);
            if is_settled && !op.may_expand(ty.scalar) && !may_fuse(rewriter.function) {
                rewriter.body.push(value);
                continue;
            }
            rewriter.location = rewriter.function[value].location;
            let first_new = rewriter.function.nodes.len();
            let result = rewriter.finish(value);
            results[value] = result;
            if result.index() >= first_new {
                rewriter.uses[result] = rewriter.uses[value];
            } else if result != value {
                rewriter.uses[result] += rewriter.uses[value].saturating_sub(1);
            }
        }
        if predicated > 0 {
            rewriter.known.truncate(known_before);
        }
        old.clear();
        rewriter.function[block].body = std::mem::replace(&mut rewriter.body, old);
        for operand in rewriter.function[block].terminator.uses_mut() {
            *operand = results[*operand];
        }
    }
    rewriter.function.rename_for_terms(|value| results.get(value).copied().unwrap_or(value));
    rewriter.circular.map_or(Ok(()), |value| {
        let name = rewriter.function[value].op.name();
        Err(Error::new(ErrorKind::Internal, format!("on {platform}, the rules that rewrite `{name}` never finish")))
    })
}

impl Rewriter<'_> {
    /// The value that stands for a node whose operands are finished. Places the node, unless something replaces it.
    fn finish(&mut self, value: Value) -> Value {
        let op = self.function[value].op;
        let starts_constant = self.function.operands(value).first().is_some_and(|&first| self.is_constant(first));
        if starts_constant && op.signature().commutes {
            self.function.operands_mut(value).swap(0, 1);
        }
        if !op.is_movable() {
            return self.apply_rules(value);
        }
        if starts_constant && let Some(bits) = fold::evaluate(self.function, value) {
            return self.constant(self.function[value].ty, bits);
        }
        let hash = known::hash(self.function, value);
        if let Some(known) = self.known.find(self.function, value, hash)
            && self.dominators.dominates(known.block, self.block)
            && (known.result == known.node || self.has_flags(value, self.function[known.node].flags))
        {
            let flags = self.function[value].flags;
            self.function[known.node].flags &= flags;
            self.uses[known.result] += 1;
            return known.result;
        }
        let has_vector = matches!(op, Op::Build | Op::Extract | Op::Insert) || self.function[value].ty.is_vector();
        let simplified = if has_vector { self.simplify_vector(value) } else { None };
        let result = simplified.unwrap_or_else(|| self.apply_rules(value));
        self.known.insert(hash, Known { node: value, result, block: self.block });
        result
    }

    #[inline(always)]
    fn apply_rules(&mut self, value: Value) -> Value {
        if self.nesting == MOST_NESTING {
            self.circular = Some(value);
        }
        self.nesting += 1;
        let placed = self.body.len();
        let mut replaced = if self.circular.is_none() { generated::rewrite(self, value) } else { None };
        let Node { op, ty, .. } = self.function[value];
        if replaced.is_none() && self.stage != Stage::Simplify && op.may_expand(ty.scalar) && self.circular.is_none() {
            replaced = generated::expand(self, value);
        }
        self.nesting -= 1;
        let Some((rule, result)) = replaced else {
            self.body.push(value);
            return value;
        };
        debug_assert_eq!(self.function[result].ty, self.function[value].ty, "{}", RULES[rule].head);
        self.fired.insert(rule);
        for &made in &self.body[if self.nesting == 0 { placed } else { self.body.len() }..] {
            self.function[made].rewritten_by = rule as u16 + 1;
        }
        result
    }

    #[inline(never)]
    fn make_with(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        let value = self.function.create(op, ty, operands);
        let node = &mut self.function[value];
        (node.flags, node.location) = (flags, self.location);
        self.count_new_nodes();
        self.finish(value)
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let value = self.function.constant(ty, bits);
        self.count_new_nodes();
        value
    }

    fn integer(&mut self, scalar: Scalar, bits: u64) -> Value {
        self.constant(scalar.into(), bits)
    }

    fn float(&mut self, scalar: Scalar, number: f64) -> Value {
        self.constant(scalar.into(), scalar.float_bits(number))
    }

    /// A rule may use what it makes several times.
    fn count_new_nodes(&mut self) {
        while self.uses.len() < self.function.nodes.len() {
            self.uses.push(2);
        }
    }
}

impl crate::ir::Build for Rewriter<'_> {
    fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn literal(&mut self, ty: Type, bits: u64) -> Value {
        self.constant(ty, bits)
    }

    fn make(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.make_with(op, ty, Flags::empty(), operands)
    }
}

impl Matcher for Rewriter<'_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn platform(&self) -> Platform {
        self.platform
    }

    fn visible_op(&self, value: Value) -> Op {
        self.function[value].op
    }

    fn is_used_once(&self, value: Value) -> bool {
        self.uses[value] == 1
    }
}
