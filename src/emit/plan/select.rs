//! Drives the generated selector. Users go before their operands, so a value that they all fold in is never emitted.

use crate::analysis::{Matcher, Uniformity, use_counts};
use crate::emit::fault::Fault;
use crate::ir::{Block, Flags, Function, IdMap, Op, Type, Value, extend_short};
use crate::tables::{Effect, Mark, Platform, RULES};

#[allow(unused_variables, irrefutable_let_patterns, clippy::all)]
mod generated {
    use super::*;
    use crate::ir::Intrinsic;

    include!(concat!(env!("OUT_DIR"), "/selector.rs"));
}

/// How a value comes to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    /// It needs no instruction, because nothing reads it or no block's body holds it.
    Skip,
    /// It is its first operand's registers, read another way.
    View,
    Structural,
    Rule {
        index: u16,
        first_binding: u32,
        bindings: u8,
    },
}

pub(super) struct Selection {
    pub choices: IdMap<Value, Choice>,
    bindings: Vec<Value>,
}

impl Selection {
    #[inline(always)]
    pub fn reads<'a>(&'a self, function: &'a Function, value: Value) -> &'a [Value] {
        match self.choices[value] {
            Choice::Skip => &[],
            Choice::View | Choice::Structural => function.operands(value),
            Choice::Rule { first_binding, bindings, .. } => &self.bindings[first_binding as usize..][..bindings.into()],
        }
    }
}

struct Selector<'a> {
    function: &'a Function,
    uniformity: &'a Uniformity,
    platform: Platform,
    uses: IdMap<Value, u32>,
    has_inserts: bool,
    block: Block,
    selection: Selection,
}

pub(super) fn select(function: &Function, uniformity: &Uniformity, platform: Platform) -> Result<Selection, Fault> {
    let selection = Selection {
        choices: IdMap::filled(function.nodes.len(), Choice::Skip),
        bindings: Vec::with_capacity(2 * function.nodes.len()),
    };
    let (uses, block) = (use_counts(function), function.entry());
    let has_inserts = function.nodes.values().zip(uses.values()).any(|(node, &uses)| node.op == Op::Insert && uses > 0);
    let mut selector = Selector { function, uniformity, platform, uses, has_inserts, block, selection };
    let mut needed = IdMap::filled(function.nodes.len(), false);
    function.blocks.values().flat_map(|block| block.terminator.uses()).for_each(|operand| needed[operand] = true);
    for block in function.blocks.ids().rev() {
        selector.block = block;
        for &value in function[block].body.iter().rev() {
            let node = &function[value];
            if needed[value] || node.op.effect() == Effect::Writes || node.flags.contains(Flags::VOLATILE) {
                selector.selection.choices[value] = selector.choice(value)?;
                for &operand in selector.selection.reads(function, value) {
                    needed[operand] = true;
                }
            }
        }
    }
    Ok(selector.selection)
}

impl Selector<'_> {
    fn choice(&mut self, value: Value) -> Result<Choice, Fault> {
        let op = self.function[value].op;
        let may_be_view =
            matches!(op, Op::Fneg | Op::Fabs | Op::Part | Op::Bitcast | Op::Extract | Op::Build | Op::Xor);
        if may_be_view && self.is_view(value) {
            return Ok(Choice::View);
        }
        if op.is(Mark::Structural) {
            return Ok(Choice::Structural);
        }
        let choice = generated::select(self, value);
        let refusal = match choice {
            Some(choice @ Choice::Rule { index, .. }) => match RULES[usize::from(index)].refusal {
                None => return Ok(choice),
                Some(reason) => reason.to_owned(),
            },
            _ => self.why_no_rule(value),
        };
        Err(Fault::unsupported(self.function, value, refusal))
    }

    #[cold]
    fn why_no_rule(&self, value: Value) -> String {
        let signature = self.function[value].op.signature();
        if let Some(feature) = signature.missing_feature(self.platform) {
            let having: Vec<_> = Platform::all().filter(|it| it.has(feature)).map(Platform::name).collect();
            return format!("it needs the feature `{feature}`, which is on {}", having.join(", "));
        }
        let having: Vec<_> =
            Platform::all().filter(|it| it.is_among(signature.platforms)).map(Platform::name).collect();
        match having[..] {
            [] => "xegen has no lowering for it".to_owned(),
            _ if self.platform.is_among(signature.platforms) => "no rule takes these operands here".to_owned(),
            _ => format!("it is lowered only on {}", having.join(", ")),
        }
    }

    fn is_view(&self, value: Value) -> bool {
        let (function, node) = (self.function, &self.function[value]);
        let source = || function[function.operand(value, 0)].op;
        match node.op {
            Op::Fneg | Op::Fabs | Op::Part => true,
            Op::Bitcast => !matches!(source(), Op::Fneg | Op::Fabs),
            // A vector that is inserted into changes in place, which a view of an older value would prevent.
            Op::Extract => {
                let may_change = self.has_inserts && matches!(source(), Op::Parameter | Op::Insert);
                self.is_constant(function.operand(value, 1)) && !may_change
            }
            Op::Build => self.is_slice(function.operands(value)),
            Op::Xor => node.ty == Type::I1 && self.is_integer(function.operand(value, 1), 1),
            _ => false,
        }
    }

    /// Whether these are consecutive elements of one vector, perhaps read as another type.
    fn is_slice(&self, elements: &[Value]) -> bool {
        let function = self.function;
        let place = |element: Value| {
            let element = if function[element].op == Op::Bitcast { function.operand(element, 0) } else { element };
            let &[vector, index] = function.operands(element) else { return None };
            let index = function.constant_bits(index).filter(|&index| index < function[vector].ty.count.into())?;
            (function[element].op == Op::Extract && self.is_view(element)).then_some((vector, index))
        };
        place(elements[0]).is_some_and(|(vector, first)| {
            elements.iter().zip(first..).all(|(&element, index)| place(element) == Some((vector, index)))
        })
    }

    #[inline(never)]
    pub fn choose(&mut self, rule: usize, bindings: &[Value]) -> Choice {
        let first_binding = self.selection.bindings.len() as u32;
        extend_short(&mut self.selection.bindings, bindings);
        Choice::Rule { index: rule as u16, first_binding, bindings: bindings.len() as u8 }
    }
}

impl Matcher for Selector<'_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn platform(&self) -> Platform {
        self.platform
    }

    /// After a loop, the operands of a value made in it may belong to a later trip.
    fn visible_op(&self, value: Value) -> Op {
        let home = self.uniformity.homes[value];
        let is_after_loop = home != self.block && self.uniformity.loops.left(home, self.block).next().is_some();
        if is_after_loop { Op::Parameter } else { self.function[value].op }
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.uniformity.is_uniform(value)
    }

    fn is_used_once(&self, value: Value) -> bool {
        self.uses[value] == 1 && self.uniformity.homes[value] == self.block
    }
}
