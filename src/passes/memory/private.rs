//! Gives private memory its addresses, in the buffer that the driver allocates for all threads.
//!
//! A thread's part is the frame times the SIMD width. In it, each slot has the copies of all lanes side by side, or
//! interleaved.

use gimli::{DW_OP_mul, DW_OP_plus};
use rustc_hash::FxHashMap;
use xegen_macros::build;

use crate::analysis::use_counts;
use crate::debug::Term;
use crate::ir::{Appender, Build, Element, Function, ImplicitArg, Intrinsic, Op, Slot, Substitution, Type, Value};
use crate::options::Options;
use crate::tables::{Feature, Platform};

/// What one work-item's slots take, in a kernel and the functions that it calls.
pub(crate) struct Frame {
    used: u64,
    /// An upper bound on `used`, which addresses depend on.
    pub bytes: u64,
}

const FRAME_ALIGN: u64 = 16;
/// What that gives a slot, since there are at least 8 lanes. It is enough for any type of OpenCL C.
pub(super) const SLOT_ALIGN: u64 = 8 * FRAME_ALIGN;

impl Frame {
    pub fn of<'a>(functions: impl Iterator<Item = &'a Function>) -> Self {
        let slots = functions.flat_map(|function| &function.slots);
        let bytes = slots.fold(0u64, |sum, slot| sum.saturating_add(size(slot).next_multiple_of(FRAME_ALIGN)));
        Self { used: 0, bytes }
    }

    pub fn is_used(&self) -> bool {
        self.used > 0
    }
}

fn size(slot: &Slot) -> u64 {
    slot.bytes.clamp(1, 1 << 48).next_multiple_of(u64::from(slot.align).clamp(1, SLOT_ALIGN)) + slack(slot, SLOT_ALIGN)
}

/// What a slot needs beyond its size, at a place that is aligned only to `given`.
pub(in crate::passes) fn slack(slot: &Slot, given: u64) -> u64 {
    u64::from(slot.align).saturating_sub(given)
}

/// The address of a slot that has its slack at such a place.
pub(in crate::passes) fn realign(out: &mut Appender, place: Value, slot: &Slot, given: u64) -> Value {
    match slack(slot, given) {
        0 => place,
        slack => build!(out, and(add(place, { slack }), { u64::from(slot.align).wrapping_neg() })),
    }
}

/// Tells a debugger where slots lie, from a value that stays in registers until the function returns.
pub(in crate::passes) fn anchor(
    function: &mut Function,
    base: Value,
    offsets: &FxHashMap<Value, Term<Element>>,
    platform: Platform,
) {
    function.expand_terms(|_, leaf| {
        let address = offsets
            .get(&leaf.value)
            .map(|it| Term::Leaf(Element { value: base, index: 0, is_anchor: true }).apply(DW_OP_plus, it.clone()));
        address.or(Some(Term::Leaf(leaf)))
    });
    for block in function.blocks.ids().filter(|&it| function[it].terminator.edges.is_empty()).collect::<Vec<_>>() {
        let (mut body, location) = (std::mem::take(&mut function[block].body), function[block].terminator.location);
        let out = &mut Appender { function, body: &mut body, location };
        let parts = match platform.has(Feature::Int64Move) {
            true => vec![base],
            false => vec![build!(out, low::<I32>(base)), build!(out, high::<I32>(base))],
        };
        parts.into_iter().for_each(|it| _ = out.make(Op::Intrinsic(Intrinsic::SourceValue), Type::VOID, &[it]));
        function[block].body = body;
    }
}

pub(in crate::passes) fn place(function: &mut Function, frame: &mut Frame, options: &Options) {
    if function.slots.is_empty() {
        return;
    }
    let uses = use_counts(function);
    let slots: Vec<_> =
        function.nodes.ids().filter(|&value| function[value].op == Op::Slot && uses[value] > 0).collect();
    let (base, location) = (function.implicit(ImplicitArg::PrivateBaseStateless, 0), function.location);
    let (mut prologue, mut substitution) = (Vec::new(), Substitution::default());
    let out = &mut Appender { function, body: &mut prologue, location };
    let (width, lane) = (build!(out, simd_width::<I32>()), build!(out, zext::<I32>(lane_id::<I16>())));
    let thread = build!(out, add(base, umul_wide::<I64>(thread_id::<I32>(), mul(width, { frame.bytes }))));
    let mut offsets = FxHashMap::default();
    for value in slots {
        let slot = out.function.slots[out.function[value].immediate as usize];
        let start = build!(out, add(thread, zext::<I64>(mul(width, { frame.used }))));
        let own = build!(out, add(start, zext::<I64>(mul(lane, { slot.granule.map_or(size(&slot), u64::from) }))));
        substitution.replace(value, realign(out, own, &slot, SLOT_ALIGN));
        if options.keeps_variables() && slack(&slot, SLOT_ALIGN) == 0 {
            offsets.insert(
                value,
                Term::Width.with(DW_OP_mul, frame.used).apply(DW_OP_plus, Term::Lane.with(DW_OP_mul, size(&slot))),
            );
        }
        frame.used += size(&slot).next_multiple_of(FRAME_ALIGN);
    }
    if !offsets.is_empty() {
        anchor(function, thread, &offsets, options.platform);
    }
    substitution.apply(function);
    let entry = function.entry();
    function[entry].body.splice(0..0, prologue);
}
