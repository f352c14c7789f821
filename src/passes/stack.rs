//! The calling convention of functions that may be active more than once, and of all that they call.
//!
//! Such a function sees nothing of its kernel, so the inputs that it reads become parameters. Its private memory is
//! on a stack of each work-item's own, whose top is another parameter, and so are the values that registers cannot
//! carry.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use xegen_macros::build;

use crate::analysis::use_counts;
use crate::ir::{Appender, Build, Exit, Flags, Function, FunctionId, Id, Input, Op, Slot, Substitution, Type, Value};
use crate::tables::Platform;

/// The least stack that a work-item gets, and the depth of recursion that it always allows.
const STACK_BYTES: u64 = 4096;
const LEAST_DEPTH: u64 = 16;
const STACK_ALIGN: u64 = 16;
/// The registers of `%arg` and `%retval`.
const ARGUMENT_REGISTERS: u32 = 32;
const RESULT_REGISTERS: u32 = 12;

/// How a function's parameters and results travel: each in registers, or at an offset from the top of the stack.
struct Convention {
    parameters: Vec<Option<u64>>,
    results: Vec<Option<u64>>,
    /// What those take on the stack.
    passed_bytes: u64,
}

pub(crate) fn lower(functions: &mut [(FunctionId, Function)], on_stack: &BTreeSet<FunctionId>, platform: Platform) {
    if on_stack.is_empty() {
        return;
    }
    let stacked = || functions.iter().filter(|(id, _)| on_stack.contains(id));
    let mut inputs = BTreeMap::new();
    for (_, function) in stacked() {
        let uses = use_counts(function);
        let read = function.nodes.ids().filter(|&value| function[value].op == Op::Input && uses[value] > 0);
        inputs.extend(read.map(|value| (function.inputs[function[value].immediate as usize], function[value].ty)));
    }
    let conventions: FxHashMap<_, _> = stacked().map(|(id, it)| (*id, Convention::of(it, &inputs, platform))).collect();
    let frames = stacked().map(|(id, function)| slot_offsets(function, conventions[id].passed_bytes).1);
    let largest = frames.max().unwrap_or(0);
    let stack = (largest > 0)
        .then(|| Slot { bytes: STACK_BYTES.max(largest.saturating_mul(LEAST_DEPTH)), align: STACK_ALIGN as u32 });
    for (id, function) in functions {
        Lowering { conventions: &conventions, inputs: &inputs, stack, substitution: Substitution::default() }
            .run(*id, function);
    }
}

impl Convention {
    fn of(function: &Function, inputs: &BTreeMap<Input, Type>, platform: Platform) -> Self {
        // In dwords of each lane, at the widest SIMD.
        let widest = platform.simd_widths().iter().copied().max().unwrap_or(1);
        let mut passed_bytes = 0;
        let mut assign = |types: &mut dyn Iterator<Item = Type>, registers: u32, reserved: u32| {
            let mut free = (registers * platform.grf_bytes() / (4 * widest)).saturating_sub(reserved);
            let mut place = |ty: Type| match free.checked_sub(ty.bytes().div_ceil(4)) {
                Some(left) => {
                    free = left;
                    None
                }
                None => {
                    let offset = passed_bytes;
                    passed_bytes += u64::from(ty.bytes()).next_multiple_of(8);
                    Some(offset)
                }
            };
            types.map(&mut place).collect()
        };
        let own = function[function.entry()].parameters.iter().map(|&value| function[value].ty);
        let parameters = assign(&mut own.chain(inputs.values().copied()), ARGUMENT_REGISTERS, Type::I64.bytes() / 4);
        let results = assign(&mut function.results.iter().copied(), RESULT_REGISTERS, 0);
        Self { parameters, results, passed_bytes }
    }
}

/// Where each slot lies in a frame whose first `start` bytes are taken, and the frame's size.
fn slot_offsets(function: &Function, start: u64) -> (Vec<u64>, u64) {
    let mut end = start;
    let place = |slot: &Slot| {
        let offset = end.next_multiple_of(u64::from(slot.align).clamp(1, STACK_ALIGN));
        end = offset + slot.bytes.min(1 << 40);
        offset
    };
    (function.slots.iter().map(place).collect(), end.next_multiple_of(STACK_ALIGN))
}

struct Lowering<'a> {
    conventions: &'a FxHashMap<FunctionId, Convention>,
    inputs: &'a BTreeMap<Input, Type>,
    stack: Option<Slot>,
    substitution: Substitution,
}

impl Lowering<'_> {
    fn run(mut self, id: FunctionId, function: &mut Function) {
        let callee = |function: &Function, call: Value| {
            self.conventions.get(&FunctionId::new(function[call].immediate as usize))
        };
        let calls =
            function.instructions().any(|value| function[value].op == Op::Call && callee(function, value).is_some());
        let top = match self.conventions.get(&id) {
            Some(convention) => self.enter(function, convention),
            None => self.stack.filter(|_| calls).map(|stack| function.add_slot(stack)),
        };
        function.rebuild_blocks(|out, value| {
            let node = out.function[value];
            let call = if node.op == Op::Result { out.function.operand(value, 0) } else { value };
            match callee(out.function, call).filter(|_| out.function[call].op == Op::Call) {
                Some(convention) if node.op == Op::Call => {
                    let inputs: Vec<_> =
                        self.inputs.iter().map(|(&input, &ty)| out.function.input(input, ty)).collect();
                    let arguments = [out.function.operands(call), &inputs].concat();
                    let mut carried = send(out, top, &arguments, &convention.parameters);
                    carried.extend(top);
                    out.function.redefine(call, Op::Call, &carried);
                }
                Some(convention) => match (convention.results[node.immediate as usize], top) {
                    (Some(offset), Some(top)) => {
                        return self.substitution.replace(value, fetch(out, top, offset, node.ty));
                    }
                    _ => {
                        out.function[value].immediate =
                            convention.results[..node.immediate as usize].iter().filter(|it| it.is_none()).count()
                                as u64
                    }
                },
                None => {}
            }
            out.body.push(value);
        });
        self.substitution.apply(function);
    }

    /// Gives the top of the stack for the calls that the function makes.
    fn enter(&mut self, function: &mut Function, convention: &Convention) -> Option<Value> {
        let (entry, location) = (function.entry(), function.location);
        let mut received = std::mem::take(&mut function[entry].parameters);
        received.extend(self.inputs.iter().map(|(&input, &ty)| function.input(input, ty)));
        let base = self.stack.map(|_| function.create(Op::Parameter, Type::I64, &[]));
        let (offsets, frame) = slot_offsets(function, convention.passed_bytes);

        let mut prologue = Vec::new();
        let out = &mut Appender { function, body: &mut prologue, location };
        for (old, place) in received.into_iter().zip(&convention.parameters) {
            let ty = out.function[old].ty;
            let new = base.zip(*place).map(|(base, offset)| fetch(out, base, offset, ty));
            self.substitution.replace(old, new.unwrap_or_else(|| out.function.add_parameter(entry, ty)));
        }
        let base = base?;
        out.function[entry].parameters.push(base);
        for slot in out.function.nodes.ids().filter(|&value| out.function[value].op == Op::Slot).collect::<Vec<_>>() {
            self.substitution.replace(slot, build!(out, add(base, { offsets[out.function[slot].immediate as usize] })));
        }
        let top = build!(out, add(base, { frame }));
        function.slots.clear();
        function[entry].body.splice(0..0, prologue);

        for block in
            function.blocks.ids().filter(|&block| function[block].terminator.exit == Exit::Return).collect::<Vec<_>>()
        {
            let (mut body, results) =
                (std::mem::take(&mut function[block].body), function[block].terminator.operands.clone());
            let carried =
                send(&mut Appender { function, body: &mut body, location }, Some(base), &results, &convention.results);
            (function[block].body, function[block].terminator.operands) = (body, carried.into());
        }
        let mut places = convention.results.iter();
        function.results.retain(|_| places.next().is_some_and(Option::is_none));
        Some(top)
    }
}

/// Stores the values that travel on the stack, and gives the others.
fn send(out: &mut Appender, top: Option<Value>, values: &[Value], places: &[Option<u64>]) -> Vec<Value> {
    let mut carried = Vec::new();
    for (&value, place) in values.iter().zip(places) {
        let Some((top, offset)) = top.zip(*place) else {
            carried.push(value);
            continue;
        };
        let data = if out.type_of(value) == Type::I1 { build!(out, zext::<I8>(value)) } else { value };
        let store = build!(out, store::<VOID>(add(top, { offset }), data));
        (out.function[store].align_log2, out.function[store].flags) = (3, Flags::PRIVATE);
    }
    carried
}

fn fetch(out: &mut Appender, top: Value, offset: u64, ty: Type) -> Value {
    let stored = if ty == Type::I1 { Type::I8 } else { ty };
    let load = build!(out, load::<stored>(add(top, { offset })));
    (out.function[load].align_log2, out.function[load].flags) = (3, Flags::PRIVATE);
    if ty == Type::I1 { build!(out, trunc::<I1>(load)) } else { load }
}
