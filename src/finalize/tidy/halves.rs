//! Where two moves copy the halves of a result apart, makes each half in its place. A narrow message needs such copies.

use smallvec::SmallVec;

use super::dropped::kept;
use super::moves::ends_block;
use super::uses::{Use, Uses};
use crate::finalize::build::{Builder, part};
use crate::finalize::code::{Arg, Control, Home, Op, Order, Place};
use crate::tables::ExtraBits;
use crate::tables::native::NativeOpcode;
use crate::visa::Region;

/// An instruction's sources live at most so many instructions longer for it.
const REACH: usize = 64;

/// A move from more than a register is a chunk of the kernel's lanes, and no half of one.
fn is_upper_half(op: &Op, grf: u32) -> bool {
    op.is_move() && !op.it.no_mask && op.it.first_lane & op.it.lanes != 0 && op.it.lanes * op.args[1].ty.bytes() <= grf
}

pub(super) fn split(builder: &mut Builder, is_dropped: &mut [bool]) {
    if !kept(&builder.routine.ops, is_dropped).any(|it| is_upper_half(it.1, builder.grf())) {
        return;
    }
    let uses = Uses::of(&builder.routine, is_dropped);
    for (at, is_dropped) in is_dropped.iter_mut().enumerate() {
        let op = &builder.routine.ops[at];
        let Some(meeting) = uses.meeting(op.args[0], op.it.lanes).filter(|_| !*is_dropped) else { continue };
        match meeting.take(4).collect::<SmallVec<[&Use; 4]>>()[..] {
            [_] => *is_dropped = is_plain(builder, op),
            [write, lower, upper] if write.at == at && is_plain(builder, op) => {
                if let Some(halves) = halves(builder, at, [lower.at, upper.at]) {
                    [builder.routine.ops[lower.at], builder.routine.ops[upper.at]] = halves;
                    *is_dropped = true;
                }
            }
            _ => {}
        }
    }
}

/// Whether it does no more than compute each lane's result from that lane's sources.
fn is_plain(builder: &Builder, op: &Op) -> bool {
    let is_simple = |arg: &Arg| {
        matches!(arg.place, Place::Absent | Place::Variable(_) | Place::Immediate(_))
            && (arg.extent, arg.extra, arg.region.width) == (0, ExtraBits::None, 1)
            && !arg.is_vector_immediate()
    };
    (op.control, op.order, op.flag, op.it.no_mask) == (Control::None, Order::Free, None, false)
        && op.args.iter().all(is_simple)
        && op.args[0].variable().is_some_and(|var| builder.routine.variables[var.index()].home == Home::Free)
        && op.it.opcode != NativeOpcode::Math
        && !builder.uses_accumulator(op)
}

/// What takes the place of the two readers of the instruction at a position.
fn halves(builder: &Builder, at: usize, readers: [usize; 2]) -> Option<[Op; 2]> {
    let (ops, variables) = (&builder.routine.ops, &builder.routine.variables);
    let (maker, lanes) = (&ops[at], ops[at].it.lanes / 2);
    let half = |index: usize| {
        let (copy, mut half) = (&ops[readers[index]], part(maker, index as u32 * lanes, lanes));
        let ([to, from, ..], made) = (copy.args, half.args[0]);
        let is_copy = copy.is_move()
            && (copy.it.lanes, copy.it.first_lane, copy.it.no_mask) == (lanes, half.it.first_lane, false)
            && (to.ty, to.ty.bytes(), from.region) == (from.ty, made.ty.bytes(), Region::CONTIGUOUS)
            && from == Arg { ty: from.ty, ..made };
        // No variable holds the whole value any more, so a debugger must not find its maker.
        (half.args[0], half.number) = (Arg { ty: made.ty, ..to }, 0);
        (is_copy && to.variable().is_some() && builder.is_legal(&half)).then_some(half)
    };
    let halves = (readers[1] - at <= REACH && lanes > 1).then(|| Some([half(0)?, half(1)?]))??;
    let is_source = |place: Place| maker.args[1..].iter().any(|it| it.place == place);
    let disturbs = |op: &Op| {
        let mut disturbs =
            ends_block(op) || matches!(op.control, Control::Forget(var) if is_source(Place::Variable(var)));
        op.each_write(variables, |it| disturbs |= is_source(Place::Variable(it.var)));
        disturbs
    };
    (!ops[at + 1..=readers[1]].iter().any(disturbs)).then_some(halves)
}
