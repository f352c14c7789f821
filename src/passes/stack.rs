//! The calling convention of functions that may be active more than once, and of all that they call.
//!
//! Such a function sees nothing of its kernel, so the inputs that it reads become parameters. Its private memory is
//! on a stack of each work-item's own, whose top is another parameter, and so are the values that registers cannot
//! carry. Arrays of variable length lie on the same stack, above the frame of their function.
//!
//! Each call and each array is checked against the room that is left, which is a parameter too. Every frame takes some
//! room, even one with nothing in memory, so the check also bounds the finalizer's own stack of saved registers.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use xegen_macros::build;

use super::memory::private::{anchor, realign, slack};
use crate::analysis::use_counts;
use crate::debug::Term;
use crate::ir::{
    Appender, Build, Exit, Flags, Function, FunctionId, Id, ImplicitArg, Input, Intrinsic, Kept, LEAST_STACK_BYTES, Op,
    STACK_ALIGN, Slot, Substitution, Terminator, Type, Value,
};
use crate::options::Options;
use crate::tables::Platform;

/// The depth of recursion that the usual stack always allows.
const LEAST_DEPTH: u64 = 16;
/// The room is a 32-bit number.
const MOST_STACK_BYTES: u64 = 1 << 31;
/// Where the driver's assert buffer says why a kernel stopped, and the number that means an overflow.
const REASON_OFFSET: u64 = 4;
const OVERFLOW: u64 = 2;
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

/// Allows at most `deepest` calls on the stack at once, and returns how many there can be.
pub(crate) fn lower(
    functions: &mut [(FunctionId, Function)],
    on_stack: &BTreeSet<FunctionId>,
    options: &Options,
    deepest: u64,
) -> u64 {
    let cells: Vec<_> = functions.iter_mut().map(|(_, function)| prepare_arrays(function)).collect();
    let (has_arrays, keeps_numbers) = (cells.iter().any(Option::is_some), functions[0].1.keeps_numbers());
    if on_stack.is_empty() && !has_arrays && !keeps_numbers {
        return 0;
    }
    let stacked = || functions.iter().filter(|(id, _)| on_stack.contains(id));
    let mut inputs = BTreeMap::new();
    for (_, function) in stacked() {
        let uses = use_counts(function);
        let read = function.nodes.ids().filter(|&value| function[value].op == Op::Input && uses[value] > 0);
        inputs.extend(read.map(|value| (function.inputs[function[value].immediate as usize], function[value].ty)));
    }
    inputs.insert(Input::Implicit { kind: ImplicitArg::AssertBuffer, index: 0, component: 0 }, Type::I64);
    // The top of the stack, its room, and what the thread keeps, which takes less than a dword of each lane.
    let reserved = 3 + u32::from(keeps_numbers);
    let conventions: FxHashMap<_, _> =
        stacked().map(|(id, it)| (*id, Convention::of(it, &inputs, reserved, options.platform))).collect();
    let frames = || stacked().map(|(id, function)| slot_offsets(function, conventions[id].passed_bytes).1);
    let largest = frames().max().unwrap_or(0);
    let usual = LEAST_STACK_BYTES.max(largest.saturating_mul(LEAST_DEPTH));
    let bytes = options.stack_bytes.unwrap_or(usual).min(MOST_STACK_BYTES).next_multiple_of(STACK_ALIGN);
    let stack = Stack {
        bytes,
        margin: conventions.values().map(|it| it.passed_bytes).max().unwrap_or(0),
        least_frame: bytes.div_ceil(deepest).next_multiple_of(STACK_ALIGN),
        is_in_memory: largest > 0 || has_arrays,
    };
    let depth = frames().min().map_or(0, |smallest| bytes / smallest.max(stack.least_frame));
    for ((id, function), cell) in functions.iter_mut().zip(cells) {
        let (conventions, inputs, substitution) = (&conventions, &inputs, Substitution::default());
        Lowering { options, conventions, inputs, stack, cell, start: None, overflows: BTreeMap::new(), substitution }
            .run(*id, function);
    }
    depth
}

/// Gives a function that has arrays of variable length a variable for the top of the stack. Any other has no top to save.
fn prepare_arrays(function: &mut Function) -> Option<Value> {
    let is_about_stack = |op| matches!(op, Op::StackAllocate | Op::StackSave | Op::StackRestore);
    function.nodes.values().find(|node| is_about_stack(node.op))?;
    if function.nodes.values().any(|node| node.op == Op::StackAllocate) {
        return Some(function.add_slot(Slot::new(8, 8)));
    }
    let (mut substitution, nothing) = (Substitution::default(), function.constant(Type::I64, 0));
    function.rebuild_blocks(|out, value| {
        if is_about_stack(out.function[value].op) { substitution.replace(value, nothing) } else { out.body.push(value) }
    });
    substitution.apply(function);
    None
}

impl Convention {
    fn of(function: &Function, inputs: &BTreeMap<Input, Type>, reserved: u32, platform: Platform) -> Self {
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
        let parameters = assign(&mut own.chain(inputs.values().copied()), ARGUMENT_REGISTERS, reserved);
        let results = assign(&mut function.results.iter().copied(), RESULT_REGISTERS, 0);
        Self { parameters, results, passed_bytes }
    }
}

/// Where each slot lies in a frame whose first `start` bytes are taken, and the frame's size.
fn slot_offsets(function: &Function, start: u64) -> (Vec<u64>, u64) {
    let mut end = start;
    let place = |slot: &Slot| {
        let offset = end.next_multiple_of(u64::from(slot.align).clamp(1, STACK_ALIGN));
        end = offset + slot.bytes.min(1 << 40) + slack(slot, STACK_ALIGN);
        offset
    };
    (function.slots.iter().map(place).collect(), end.next_multiple_of(STACK_ALIGN))
}

#[derive(Clone, Copy)]
struct Stack {
    bytes: u64,
    /// Room past the limit, because a caller writes arguments before its callee checks that they fit.
    margin: u64,
    least_frame: u64,
    /// Without this, only the room is counted.
    is_in_memory: bool,
}

/// The stack above a function's frame.
#[derive(Clone, Copy)]
struct Start {
    top: Option<Value>,
    room: Value,
}

/// What a function does after it has raised the exception, should the hardware let it go on.
#[derive(Clone, Copy, PartialEq)]
enum Then {
    /// As after a failed assertion. Leaving would make the code that follows divergent.
    Continue,
    Return,
}

struct Lowering<'a> {
    options: &'a Options,
    conventions: &'a FxHashMap<FunctionId, Convention>,
    inputs: &'a BTreeMap<Input, Type>,
    stack: Stack,
    /// Holds the top of the stack where that moves.
    cell: Option<Value>,
    start: Option<Start>,
    /// Conditions under which the kernel must stop.
    overflows: BTreeMap<Value, Then>,
    substitution: Substitution,
}

impl Lowering<'_> {
    fn run(mut self, id: FunctionId, function: &mut Function) {
        let callee = |function: &Function, call: Value| {
            self.conventions.get(&FunctionId::new(function[call].immediate as usize))
        };
        let calls =
            function.instructions().any(|value| function[value].op == Op::Call && callee(function, value).is_some());
        let (entry, location, mut prologue) = (function.entry(), function.location, Vec::new());
        let out = &mut Appender { function, body: &mut prologue, location };
        self.start = match self.conventions.get(&id) {
            Some(convention) => Some(self.enter(out, convention)),
            None => (calls || self.cell.is_some()).then(|| {
                let slot = Slot::new(self.stack.bytes + self.stack.margin, STACK_ALIGN as u32);
                let top = self.stack.is_in_memory.then(|| out.function.add_slot(slot));
                Start { top, room: out.literal(Type::I32, self.stack.bytes) }
            }),
        };
        let mut top = self.start.and_then(|start| start.top);
        if let Some((cell, top)) = self.cell.zip(top) {
            put(out, cell, 0, top);
        }
        function[entry].body.splice(0..0, prologue);
        function.rebuild_blocks(|out, value| {
            let node = out.function[value];
            match (node.op, self.cell) {
                (Op::StackSave, Some(cell)) => return self.substitution.replace(value, fetch(out, cell, 0, Type::I64)),
                (Op::StackRestore, Some(cell)) => return put(out, cell, 0, out.function.operand(value, 0)),
                (Op::StackAllocate, Some(cell)) => {
                    let (bytes, start) = (out.function.operand(value, 0), fetch(out, cell, 0, Type::I64));
                    let overflows =
                        self.room(out, Some(start)).map(|room| build!(out, ugt::<I1>(bytes, zext::<I64>(room))));
                    self.overflows.extend(overflows.zip(Some(Then::Continue)));
                    let end = build!(out, add(start, and(add(bytes, { STACK_ALIGN - 1 }), { !(STACK_ALIGN - 1) })));
                    put(out, cell, 0, end);
                    return self.substitution.replace(value, start);
                }
                (Op::Call, Some(cell)) => top = Some(fetch(out, cell, 0, Type::I64)),
                _ if grows_shared_stack(out.function, value) => {
                    out.body.push(value);
                    let [top, end] = [Kept::Top, Kept::End].map(|slot| out.literal(Type::I32, slot as u64));
                    let overflows = build!(out, ugt::<I1>(kept::<I64>(top), kept::<I64>(end)));
                    self.overflows.insert(overflows, Then::Continue);
                    return;
                }
                _ => {}
            }
            let call = if node.op == Op::Result { out.function.operand(value, 0) } else { value };
            match callee(out.function, call).filter(|_| out.function[call].op == Op::Call) {
                Some(convention) if node.op == Op::Call => {
                    let inputs: Vec<_> =
                        self.inputs.iter().map(|(&input, &ty)| out.function.input(input, ty)).collect();
                    let arguments = [out.function.operands(call), &inputs].concat();
                    let mut carried = send(out, top, &arguments, &convention.parameters);
                    carried.extend(top.into_iter().chain(self.room(out, top)));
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
        self.stop_on_overflow(function);
        self.substitution.apply(function);
    }

    /// The bytes that are left above `top`.
    fn room(&self, out: &mut Appender, top: Option<Value>) -> Option<Value> {
        let Start { top: first, room } = self.start?;
        Some(match first.zip(top).filter(|(first, top)| first != top) {
            Some((first, top)) => build!(out, sub(room, sub(low::<I32>(top), low::<I32>(first)))),
            None => room,
        })
    }

    /// Ends a block at each check, with a branch to code that tells the driver and raises an exception.
    fn stop_on_overflow(&self, function: &mut Function) {
        for mut block in function.blocks.ids().filter(|_| !self.overflows.is_empty()).collect::<Vec<_>>() {
            let data = &mut function[block];
            let (body, terminator) = (std::mem::take(&mut data.body), std::mem::take(&mut data.terminator));
            for value in body {
                function[block].body.push(value);
                let Some(&then) = self.overflows.get(&value) else { continue };
                let (stop, rest, location) = (function.add_block(), function.add_block(), function[value].location);
                let (buffer, mut report) = (function.implicit(ImplicitArg::AssertBuffer, 0), Vec::new());
                let out = &mut Appender { function, body: &mut report, location };
                let reason = out.literal(Type::I32, OVERFLOW);
                let old = build!(out, atomic_exchange::<I32>(add(buffer, { REASON_OFFSET }), reason));
                (out.function[old].align_log2, out.function[old].flags) = (2, Flags::VOLATILE);
                // Reading the old value waits for the write.
                out.make(Op::Intrinsic(Intrinsic::SourceValue), Type::VOID, &[old]);
                out.make(Op::Intrinsic(Intrinsic::SoftwareException), Type::VOID, &[]);
                function[stop].body = report;
                function[stop].terminator = match then {
                    Then::Continue => Terminator::jump(rest),
                    Then::Return => {
                        let zeros: Vec<_> =
                            function.results.clone().into_iter().map(|ty| function.zero(stop, ty)).collect();
                        Terminator::ret(&zeros)
                    }
                };
                function[block].terminator = Terminator { location, ..Terminator::branch(value, stop, rest) };
                block = rest;
            }
            function[block].terminator = terminator;
        }
    }

    fn enter(&mut self, out: &mut Appender, convention: &Convention) -> Start {
        let function = &mut *out.function;
        let (entry, location) = (function.entry(), function.location);
        let mut received = std::mem::take(&mut function[entry].parameters);
        received.extend(self.inputs.iter().map(|(&input, &ty)| function.input(input, ty)));
        let base = self.stack.is_in_memory.then(|| function.create(Op::Parameter, Type::I64, &[]));
        let (offsets, frame) = slot_offsets(function, convention.passed_bytes);
        let frame = frame.max(self.stack.least_frame).min(u32::MAX.into());

        for (old, place) in received.into_iter().zip(&convention.parameters) {
            let ty = out.function[old].ty;
            let new = base.zip(*place).map(|(base, offset)| fetch(out, base, offset, ty));
            self.substitution.replace(old, new.unwrap_or_else(|| out.function.add_parameter(entry, ty)));
        }
        out.function[entry].parameters.extend(base);
        let given = out.function.add_parameter(entry, Type::I32);
        self.overflows.insert(build!(out, ult::<I1>(given, { frame })), Then::Return);
        let room = build!(out, sub(given, { frame }));
        let Some(base) = base else { return Start { top: None, room } };
        let mut places = FxHashMap::default();
        for slot in out.function.nodes.ids().filter(|&value| out.function[value].op == Op::Slot).collect::<Vec<_>>() {
            let index = out.function[slot].immediate as usize;
            let (place, needs) = (build!(out, add(base, { offsets[index] })), out.function.slots[index]);
            self.substitution.replace(slot, realign(out, place, &needs, STACK_ALIGN));
            places.extend((slack(&needs, STACK_ALIGN) == 0).then_some((slot, Term::Constant(offsets[index]))));
        }
        if self.options.keeps_variables() {
            anchor(out.function, base, &places, self.options.platform);
        }
        let top = build!(out, add(base, { frame }));
        let function = &mut *out.function;
        function.slots.clear();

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
        Start { top: Some(top), room }
    }
}

/// Whether an instruction takes more of the stack that IGC's IR has for the whole thread.
fn grows_shared_stack(function: &Function, value: Value) -> bool {
    match (function[value].op, function.operands(value)) {
        (Op::Keep, &[slot, top]) => {
            function.constant_bits(slot) == Some(Kept::Top as u64) && function[top].op == Op::Add
        }
        (op, _) => op == Op::Intrinsic(Intrinsic::VlaStackAlloca),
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
        put(out, top, offset, value);
    }
    carried
}

fn put(out: &mut Appender, top: Value, offset: u64, value: Value) {
    let data = if out.type_of(value) == Type::I1 { build!(out, zext::<I8>(value)) } else { value };
    let store = build!(out, store::<VOID>(add(top, { offset }), data));
    (out.function[store].align_log2, out.function[store].flags) = (3, Flags::PRIVATE);
}

fn fetch(out: &mut Appender, top: Value, offset: u64, ty: Type) -> Value {
    let stored = if ty == Type::I1 { Type::I8 } else { ty };
    let load = build!(out, load::<stored>(add(top, { offset })));
    (out.function[load].align_log2, out.function[load].flags) = (3, Flags::PRIVATE);
    if ty == Type::I1 { build!(out, trunc::<I1>(load)) } else { load }
}
