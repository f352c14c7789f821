//! Gives each thread a row of its work-group, where Intel's OpenCL driver may hand it a tile.
//!
//! The driver's tiles are columns 4 wide, or 2 at SIMD8, in bands 4 high, or 8 at SIMD32. No binary can ask for rows.

use xegen_macros::build;

use crate::ir::{
    Appender, Build, Edge, Function, ImplicitArg, Input, Intrinsic, Kernel, Op, Substitution, THREAD_WORD, Terminator,
    Type, Value,
};
use crate::tables::{Effect, Feature, Mark, Platform};

/// Whether tiles could change what the kernel of these functions computes.
pub(crate) fn needs_rows<'a>(kernel: &Kernel, mut functions: impl Iterator<Item = &'a Function>) -> bool {
    let thread_word = Input::Implicit { kind: ImplicitArg::R0, index: 0, component: THREAD_WORD };
    let sees_order = |function: &Function| {
        function.instructions().any(|value| {
            let is_thread_word = |&it: &Value| function.input_of(it) == Some(thread_word);
            sees_lanes(function, value) || function.operands(value).iter().any(is_thread_word)
        })
    };
    kernel.may_get_tiles() && (kernel.required_sub_group_size.is_some() || functions.any(sees_order))
}

/// Whether an instruction can tell which work-items share a thread.
fn sees_lanes(function: &Function, value: Value) -> bool {
    use Intrinsic::{SimdLaneId, SimdLaneIdReplicate, SimdSize};
    let op = function[value].op;
    let is_sample = op.effect() == Effect::Pure && op.signature().needs.contains(&Feature::Images);
    let only_orders =
        function[value].ty == Type::VOID && function.operands(value).iter().all(|&it| function[it].op == Op::Constant);
    match op {
        Op::LaneId | Op::SimdWidth | Op::Keep | Op::Assembly => true,
        Op::Intrinsic(SimdLaneId | SimdLaneIdReplicate | SimdSize) => true,
        Op::Call => false,
        _ => op.is(Mark::Convergent) && !is_sample && !only_orders,
    }
}

/// Numbers the work-items by their threads and lanes. A function on the stack gets the ids that its caller has.
pub(crate) fn renumber(function: &mut Function, platform: Platform) {
    let local_id = |(input, value)| match input {
        Input::Implicit { kind: ImplicitArg::LocalId, component, .. } => Some((component, value)),
        _ => None,
    };
    let mut given: Vec<_> = function.input_values().filter_map(local_id).collect();
    if given.is_empty() {
        return;
    }
    given.sort();
    let stand_ins = function.stand_in_for(given.iter().map(|&(_, value)| value));
    let [width, height] = [0, 1].map(|axis| function.implicit(ImplicitArg::LocalSize, axis));
    let (entry, [anew, rest], location) = (function.entry(), [(); 2].map(|()| function.add_block()), function.location);
    function[rest].body = std::mem::take(&mut function[entry].body);
    function[rest].terminator = std::mem::take(&mut function[entry].terminator);

    let (has_header, mut body) = (platform.has(Feature::ThreadIdInHeader), Vec::new());
    let out = &mut Appender { function, body: &mut body, location };
    let may_be_tiled = if has_header { is_made_by_driver(out, width, height) } else { shows_tiles(out, width) };
    out.function[entry].body = std::mem::take(out.body);
    let position = if has_header { position_by_header(out) } else { position_in_tiles(out, width, height) };
    let area = build!(out, mul(width, height));
    let [rows, layers] = [width, area].map(|divisor| quotient(out, position, divisor));
    let ids = [build!(out, sub(position, mul(rows, width))), build!(out, sub(rows, mul(layers, height))), layers];

    let (mut kept, mut made) = (Edge::from(rest), Edge::from(rest));
    let mut substitution = Substitution::default();
    for (stand_in, (axis, input)) in stand_ins.into_iter().zip(given) {
        let ty = out.type_of(input);
        kept.arguments.push(input);
        made.arguments.push(build!(out, trunc::<ty>(ids[axis as usize])));
        substitution.replace(stand_in, out.function.add_parameter(rest, ty));
    }
    (function[anew].body, function[anew].terminator) = (body, Terminator::jump(made));
    function[entry].terminator = Terminator::branch(may_be_tiled, anew, kept);
    substitution.apply(function);
}

/// Hardware that numbers its threads also makes their ids, in rows, if the width and the height are powers of two.
fn is_made_by_driver(out: &mut Appender, width: Value, height: Value) -> Value {
    let area = build!(out, mul(width, height));
    build!(out, ine::<I1>(and(area, sub(area, 1)), 0))
}

fn position_by_header(out: &mut Appender) -> Value {
    let header = out.function.implicit(ImplicitArg::R0, THREAD_WORD);
    build!(out, add(mul(and(header, 0xff), simd_width::<I32>()), zext::<I32>(lane_id::<I16>())))
}

/// The width of a column and the height of a band.
fn tile_shape(out: &mut Appender) -> (Value, Value) {
    let quarter = build!(out, lshr(simd_width::<I32>(), 2));
    (build!(out, umin(quarter, 4)), build!(out, umax(quarter, 4)))
}

/// Level Zero gives rows, so only the ids themselves can tell.
fn shows_tiles(out: &mut Appender, width: Value) -> Value {
    let (x, zero, (across, _)) =
        (out.function.implicit(ImplicitArg::LocalId, 0), out.literal(Type::I32, 0), tile_shape(out));
    let [first, below] =
        [zero, across].map(|lane| out.make(Op::Intrinsic(Intrinsic::WaveBroadcast), Type::I16, &[x, lane, zero]));
    build!(out, and(ieq::<I1>(first, below), ugt::<I1>(width, across)))
}

fn position_in_tiles(out: &mut Appender, width: Value, height: Value) -> Value {
    let ids = [0, 1].map(|axis| out.function.implicit(ImplicitArg::LocalId, axis));
    let ([x, y], (across, down)) = (ids.map(|id| build!(out, zext::<I32>(id))), tile_shape(out));
    let (left, top) = (build!(out, and(x, sub(0, across))), build!(out, and(y, sub(0, down))));
    let before = build!(out, add(mul(top, width), mul(left, umin(down, sub(height, top)))));
    build!(out, add(before, add(mul(sub(y, top), across), sub(x, left))))
}

/// Exact for numbers as small as a work-group's: the half keeps the product well away from any whole number.
fn quotient(out: &mut Appender, dividend: Value, divisor: Value) -> Value {
    let reciprocal = build!(out, rcp(uitofp::<F32>(divisor)));
    let half = build!(out, fmul(reciprocal, { 0.5f32.to_bits().into() }));
    build!(out, fptoui::<I32>(fma(uitofp::<F32>(dividend), reciprocal, half)))
}
