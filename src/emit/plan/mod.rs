//! All that is decided about a function before its SIMD width is known: which rule makes each value, when it
//! is live, and from that, which values share registers.

mod coalesce;
mod in_place;
mod select;

pub(super) use coalesce::{Classes, Home};
pub(crate) use select::Choice;
use select::Selection;

use super::fault::Fault;
use crate::analysis::{Demand, Pressure, Read, Timeline, Uniformity};
use crate::ir::{Function, IdMap, Op, Type, Value};
use crate::tables::{Platform, RULES};

pub(crate) struct Plan {
    pub uniformity: Uniformity,
    selection: Selection,
    /// The value whose registers each one reads: itself, unless it is a view.
    pub(super) roots: IdMap<Value, Value>,
    /// For a vector of which only some elements are read, a bit for each of those.
    partly_read: IdMap<Value, u32>,
    pub timeline: Timeline,
    /// When each value's registers are free again.
    pub ends: IdMap<Value, u32>,
    pub pressure: Pressure,
}

impl Plan {
    #[inline(never)]
    pub(crate) fn of(function: &Function, uniformity: Uniformity, platform: Platform) -> Result<Self, Fault> {
        let selection = select::select(function, &uniformity, platform)?;
        let mut roots: IdMap<Value, Value> = function.nodes.ids().collect();
        let mut partly_read = IdMap::filled(roots.len(), 0);
        let mut timeline = Timeline {
            starts: Vec::with_capacity(function.blocks.len() + 1),
            written: IdMap::filled(roots.len(), 0),
            reads: Vec::with_capacity(2 * roots.len()),
        };
        let note_read = |reads: &mut Vec<Read>, read: Read| {
            if function[read.value].op != Op::Constant {
                reads.push(read);
            }
        };

        let mut time = 0;
        for block in function.blocks.ids() {
            timeline.starts.push(time);
            for &parameter in &function[block].parameters {
                timeline.written[parameter] = time;
            }
            for &value in &function[block].body {
                let (choice, operands) = (selection.choices[value], selection.reads(function, value));
                if let (Op::Extract, &[vector, index]) = (function[value].op, operands) {
                    partly_read[vector] |= function.constant_bits(index).filter(|&it| it < 32).map_or(!0, |it| 1 << it);
                } else {
                    operands.iter().for_each(|&operand| partly_read[operand] = !0);
                }
                let writes_early = match choice {
                    Choice::Skip => continue,
                    Choice::View => {
                        roots[value] = roots[operands[0]];
                        continue;
                    }
                    Choice::Structural => function[value].op != Op::Insert,
                    Choice::Rule { index, .. } => RULES[usize::from(index)].writes_early,
                };
                time += 2;
                timeline.written[value] = time + u32::from(!writes_early);
                for &operand in operands {
                    note_read(&mut timeline.reads, Read { value: roots[operand], block, time });
                }
            }
            time += 2;
            function[block].terminator.uses().for_each(|operand| {
                partly_read[operand] = !0;
                note_read(&mut timeline.reads, Read { value: roots[operand], block, time });
            });
            time += 1;
        }
        timeline.starts.push(time);

        let ends = timeline.ends(&uniformity.homes, &uniformity.loops);
        let pressure = Pressure::default();
        let mut plan = Self { uniformity, selection, roots, partly_read, timeline, ends, pressure };
        let live = function.nodes.ids().filter(|&value| plan.ends[value] > 0);
        let demands = live.map(|value| (plan.timeline.written[value]..plan.ends[value], plan.demand(function, value)));
        plan.pressure = Pressure::of(time, demands);
        Ok(plan)
    }

    pub fn choice(&self, value: Value) -> Choice {
        self.selection.choices[value]
    }

    /// The values that emitting `value` reads.
    pub(super) fn reads<'a>(&'a self, function: &'a Function, value: Value) -> &'a [Value] {
        self.selection.reads(function, value)
    }

    pub(super) fn is_read(&self, value: Value) -> bool {
        self.ends[value] > 0
    }

    /// A bit for each element that the registers of `value` hold, if its rule leaves the others out.
    pub(super) fn packed_elements(&self, function: &Function, value: Value) -> Option<u32> {
        let packs = matches!(self.choice(value), Choice::Rule { index, .. } if RULES[usize::from(index)].packs_used);
        let count = function[value].ty.count;
        let read =
            packs.then(|| if count > 1 { (self.partly_read[value] & !(!0 << count.min(31))).max(1) } else { 1 })?;
        // A sampler's feedback follows all four channels.
        Some(if read > 0b1111 { read | 0b1111 } else { read })
    }

    /// The type of what the registers of `value` hold.
    #[inline]
    pub(super) fn stored_type(&self, function: &Function, value: Value) -> Type {
        let ty = function[value].ty;
        if !ty.is_vector() {
            return ty;
        }
        Type::vector(ty.scalar, self.packed_elements(function, value).map_or(ty.count, |mask| mask.count_ones() as u16))
    }

    #[inline]
    pub fn demand(&self, function: &Function, value: Value) -> Demand {
        let ty = self.stored_type(function, value);
        let bytes = if ty == Type::I1 { 0 } else { ty.bytes().into() };
        if self.uniformity.is_uniform(value) {
            Demand { per_lane: 0, uniform: bytes }
        } else {
            Demand { per_lane: bytes, uniform: 0 }
        }
    }
}
