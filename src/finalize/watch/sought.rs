//! What each watched value is made by, in code that has just been lowered.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::finalize::code::{Access, Op, Order, Routine, Var, lowered_number};
use crate::visa::{self, VarId, Watch};

/// How a value gets into registers.
pub(super) enum Making {
    /// It arrives at this byte of the payload.
    Input(u32),
    /// It comes along the edges to the instruction with this number.
    Arrival(u32),
    /// For each of its bytes, the number of the instruction that writes it.
    Writers(Vec<u32>),
}

pub(super) struct Value {
    pub watch: Watch,
    /// Its variable, unless no instruction uses that, and the byte of it at which the value starts.
    pub home: Option<(Var, u32)>,
    pub making: Making,
}

pub(in crate::finalize) struct Sought {
    /// For each watch.
    pub(super) values: Vec<Option<Value>>,
    /// By its number less one, the byte of its variable at which each instruction's result starts.
    pub(super) offsets: Vec<u32>,
}

pub(super) fn runs(access: Access) -> impl Iterator<Item = Range<usize>> {
    (0..access.count)
        .map(move |run| (access.start + run * access.pitch) as usize)
        .map(move |at| at..at + access.size as usize)
}

/// The bytes of a value that starts at this one.
pub(super) fn bytes(watch: Watch, start: u32) -> impl Iterator<Item = usize> {
    (0..watch.lanes)
        .flat_map(move |lane| (0..watch.bytes).map(move |byte| (start + lane * watch.pitch + byte) as usize))
}

/// Gives the instructions numbers from 1, in place of those that lowering left. `variables` has what vISA's became.
pub(in crate::finalize) fn seek(function: &visa::Function, variables: &[Option<Var>], routine: &mut Routine) -> Sought {
    let mut order: Vec<_> = function.watches.iter().copied().enumerate().collect();
    order.sort_by_key(|(_, it)| std::cmp::Reverse(it.position));
    let mut writers: FxHashMap<Var, Vec<u32>> = FxHashMap::default();
    for (watch, var) in function.watches.iter().filter_map(|it| Some((it, variables[it.var.index()]?))) {
        let variable = &mut routine.variables[var.index()];
        variable.is_unspillable |= watch.is_anchor;
        writers.entry(var).or_insert_with(|| vec![0; variable.bytes.end as usize]);
    }
    let mut inputs: FxHashMap<_, _> = function.inputs.iter().map(|it| (it.var, it.offset)).collect();
    inputs.insert(VarId::R0, 0);
    let (mut values, mut boundary) = (Vec::from_iter(order.iter().map(|_| None)), 0);
    for (op, number) in routine.ops.iter_mut().zip(1..) {
        while let Some((index, watch)) = order.pop_if(|(_, it)| lowered_number(it.position, true) < op.number) {
            let home =
                variables[watch.var.index()].map(|it| (it, routine.variables[it.index()].bytes.start + watch.offset));
            let making = match inputs.get(&watch.var) {
                Some(offset) => Some(Making::Input(offset + watch.offset)),
                None => home.and_then(|(var, start)| making(watch, &writers[&var], start, boundary)),
            };
            values[index] = making.map(|making| Value { watch, home, making });
        }
        op.number = number;
        boundary = if op.ends_block() { number } else { boundary };
        op.each_write(&routine.variables, |access| {
            let Some(own) = writers.get_mut(&access.var) else { return };
            runs(access).for_each(|run| own.iter_mut().take(run.end).skip(run.start).for_each(|it| *it = number));
        });
    }
    if function.is_stepped {
        pin_lines(&mut routine.ops);
    }
    Sought { values, offsets: routine.ops.iter().map(|op| op.args[0].offset).collect() }
}

/// No instruction passes the first of a line. The spiller takes pinned ones at the very start for its own.
fn pin_lines(ops: &mut [Op]) {
    let mut line = None;
    for op in ops.iter_mut().filter(|op| op.location.line > 0 && !op.ends_block()) {
        if line.replace(op.location.line).is_some_and(|it| it != op.location.line) {
            op.order = Order::Pinned;
        }
    }
}

/// `boundary` is the last instruction at which lanes can come or go.
fn making(watch: Watch, writers: &[u32], start: u32, boundary: u32) -> Option<Making> {
    let own: Vec<_> = bytes(watch, start).map(|byte| writers.get(byte).copied()).collect::<Option<_>>()?;
    if watch.is_parameter && boundary > 0 && own.iter().all(|&it| it < boundary) {
        return Some(Making::Arrival(boundary));
    }
    (!own.contains(&0)).then_some(Making::Writers(own))
}
