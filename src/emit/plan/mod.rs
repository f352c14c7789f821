//! All that is decided about a function before its SIMD width is known: which rule makes each value, and which values
//! share registers.

mod coalesce;
pub(super) mod select;

use rustc_hash::FxHashMap;

pub(super) use coalesce::{Classes, Home};
pub(crate) use select::Choice;
use select::Selection;

use super::Fault;
use crate::analysis::{Demand, Pressure, Read, Timeline, Uniformity};
use crate::ir::{Function, IdMap, Op, Type, Value};
use crate::tables::{Platform, RULES};

pub(crate) struct Plan {
    pub uniformity: Uniformity,
    selection: Selection,
    /// The value whose registers each one reads: itself, unless it is a view.
    pub(super) roots: IdMap<Value, Value>,
    /// For a vector of which only some elements are read, a bit for each of those.
    partly_read: FxHashMap<Value, u32>,
    pub timeline: Timeline,
    /// When each value's registers are free again.
    pub ends: IdMap<Value, u32>,
    pub(super) classes: Classes,
    pub pressure: Pressure,
}

impl Plan {
    pub(crate) fn of(function: &Function, uniformity: Uniformity, platform: Platform) -> Result<Self, Fault> {
        let selection = select::select(function, &uniformity, platform)?;
        let mut roots: IdMap<Value, Value> = function.nodes.ids().collect();
        let mut partly_read = FxHashMap::default();
        let mut timeline = Timeline {
            starts: Vec::new(),
            written: IdMap::filled(roots.len(), 0),
            reads: Vec::with_capacity(roots.len()),
        };
        let mut note_read = |value: Value, element: Option<u64>| {
            if function[value].ty.is_vector() {
                *partly_read.entry(value).or_insert(0) |=
                    element.filter(|&index| index < 32).map_or(!0, |index| 1 << index);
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
                let is_extract = function[value].op == Op::Extract;
                for &operand in operands {
                    note_read(operand, if is_extract { function.constant_bits(operands[1]) } else { None });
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
                timeline.reads.extend(operands.iter().map(|&operand| Read { value: roots[operand], block, time }));
            }
            time += 2;
            for operand in function[block].terminator.uses() {
                note_read(operand, None);
                timeline.reads.push(Read { value: roots[operand], block, time });
            }
            time += 1;
        }
        timeline.starts.push(time);
        timeline.reads.retain(|read| function[read.value].op != Op::Constant);

        let ends = timeline.ends(&uniformity.homes, &uniformity.loops);
        let pressure = Pressure::of(0, std::iter::empty());
        let mut plan =
            Self { uniformity, selection, roots, partly_read, timeline, ends, classes: Classes::default(), pressure };
        plan.classes = Classes::of(function, &plan);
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
        packs.then(|| self.partly_read.get(&value).map_or(1, |read| read & !(!0 << function[value].ty.count.min(31))))
    }

    /// The type of what the registers of `value` hold.
    pub(super) fn stored_type(&self, function: &Function, value: Value) -> Type {
        let ty = function[value].ty;
        Type::vector(ty.scalar, self.packed_elements(function, value).map_or(ty.count, |mask| mask.count_ones() as u16))
    }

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
