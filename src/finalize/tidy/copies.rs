//! Lets an instruction read what a move of its block has copied, and drops the moves that nothing then reads.

use smallvec::SmallVec;

use crate::finalize::build::{Builder, MOST_STRIDE, extended};
use crate::finalize::code::{Arg, Control, DESCRIPTOR, Home, Op, Place, Routine, Var};
use crate::tables::effects::PredicateUse;
use crate::tables::native::NativeOpcode;
use crate::tables::{ExtraBits, NativeCondition, NativeType};
use crate::visa::Region;

/// So many moves are remembered for each variable, which keeps the time linear.
const MOST_COPIES: usize = 32;

#[derive(Default)]
struct Facts {
    reads: u32,
    /// The block of its first use, counted from 1.
    block: u32,
    /// It is sent, or used in several blocks. Its moves will stay, so their sources had better die there.
    stays: bool,
    /// The position after its last write so far.
    written: usize,
    /// The positions of the moves that it still holds.
    copies: SmallVec<[u32; 4]>,
}

/// An operand of vISA may reach past its variable, which then grows so that it does not share those bytes.
fn survey(Routine { variables, ops, .. }: &mut Routine) -> Vec<Facts> {
    let (mut facts, mut ends, mut block) =
        (Vec::from_iter(variables.iter().map(|_| Facts::default())), vec![0; variables.len()], 1);
    for op in ops.iter() {
        let is_whole = op.args[1].extent > 0;
        op.each_access(variables, |access| {
            let (own, end) = (&mut facts[access.var.index()], &mut ends[access.var.index()]);
            own.stays |= own.block != 0 && own.block != block || is_whole && !access.is_write;
            (own.block, own.reads, *end) =
                (block, own.reads + u32::from(!access.is_write), access.hull().end.max(*end));
        });
        if let (Place::AddressOf(var), _) | (_, Place::AddressOf(var)) = (op.args[1].place, op.args[2].place) {
            facts[var.index()].reads += 1;
        }
        block += u32::from(op.ends_block());
    }
    for (variable, end) in variables.iter_mut().zip(ends) {
        variable.bytes.end = variable.bytes.end.max(if variable.is_flag { end.next_multiple_of(16) / 8 } else { end });
    }
    facts
}

/// Says of each instruction whether it is such a move.
pub(super) fn forward(builder: &mut Builder) -> Vec<bool> {
    let (mut facts, mut block) = (survey(&mut builder.routine), 0);
    for at in 0..builder.routine.ops.len() {
        for index in 1..DESCRIPTOR {
            let ops = &builder.routine.ops;
            let Place::Variable(var) = ops[at].args[index].place else { continue };
            let own = &facts[var.index()];
            if own.copies.is_empty() {
                continue;
            }
            let copies = own.copies.iter().rev().map(|&it| it as usize).take_while(|&it| it >= block);
            let is_current =
                |&copy: &usize| source(&ops[copy].args[1]).is_none_or(|it| facts[it.index()].written <= copy);
            let new = copies.filter(is_current).find_map(|copy| through(&ops[copy], &ops[at], index));
            let Some(new) = new.filter(|it| it.is_scalar() || !own.stays) else { continue };
            let old = std::mem::replace(&mut builder.routine.ops[at].args[index], new);
            let op = &builder.routine.ops[at];
            if (new.variable().is_some() && old.is_scalar() || !builder.uses_accumulator(op)) && builder.is_legal(op) {
                facts[var.index()].reads -= 1;
                source(&new).into_iter().for_each(|it| facts[it.index()].reads += 1);
            } else {
                builder.routine.ops[at].args[index] = old;
            }
        }
        let Routine { variables, ops, .. } = &builder.routine;
        let op = &ops[at];
        op.each_write(variables, |access| {
            let own = &mut facts[access.var.index()];
            let is_kept = |&mut copy: &mut u32| {
                let (held, lost) = (ops[copy as usize].args[0].hull(ops[copy as usize].it.lanes), access.hull());
                copy as usize >= block && (held.end <= lost.start || lost.end <= held.start)
            };
            if !own.copies.is_empty() {
                own.copies.retain(is_kept);
            }
            own.written = at + 1;
        });
        match (op.control, op.args[0].variable()) {
            (Control::Forget(var), _) => {
                (facts[var.index()].copies, facts[var.index()].written) = (SmallVec::new(), at + 1)
            }
            (Control::None, Some(var)) if is_copy(op) && facts[var.index()].copies.len() < MOST_COPIES => {
                facts[var.index()].copies.push(at as u32)
            }
            (Control::None, _) => {}
            _ => block = at + 1,
        }
    }
    unread(&builder.routine, facts)
}

fn source(arg: &Arg) -> Option<Var> {
    if let Place::Variable(var) | Place::Flag(var) = arg.place { Some(var) } else { None }
}

/// Floats that keep their bits are moved as integers.
fn is_copy(op: &Op) -> bool {
    let [to, from, ..] = &op.args;
    op.is_move()
        && matches!(from.place, Place::Variable(_) | Place::Flag(_) | Place::Immediate(_))
        && !(to.ty.is_float() || from.ty.is_float() || from.is_modified() || from.is_vector_immediate())
        && from.region.width == 1
        && from.region.vertical <= MOST_STRIDE
}

/// What a source of `op` would be if it read from where `copy` does.
fn through(copy: &Op, op: &Op, index: usize) -> Option<Arg> {
    let (to, from, old) = (copy.args[0], copy.args[1], op.args[index]);
    let (pitch, start) = (to.pitch().max(to.ty.bytes()), old.offset.checked_sub(to.offset)?);
    let (lane, byte, is_scalar) = (start / pitch, start % pitch, old.is_scalar() || op.it.lanes == 1);
    let count = if is_scalar { 1 } else { op.it.lanes };
    let has_lanes = copy.it.no_mask || !is_scalar && !op.it.no_mask && op.it.first_lane == copy.it.first_lane + lane;
    let is_inside = lane + count <= copy.it.lanes
        && byte + old.ty.bytes() <= to.ty.bytes()
        && (is_scalar || old.region.width == 1 && old.pitch() == pitch);
    let is_plain = op.args.iter().all(|it| it.extent == 0 && it.extra == ExtraBits::None) && !op.ends_block();
    if !(has_lanes && is_inside && is_plain) || op.args[0].place == from.place && op.it.lanes > 1 {
        return None;
    }
    if let Some(bits) = from.constant() {
        use NativeOpcode::*;
        let takes_constant = matches!(op.it.opcode, Mov | Add | Mul | And | Or | Xor | Shl | Shr | Asr | Cmp | Sel);
        let has_type = matches!(old.ty.bytes(), 2 | 4) && (!old.ty.is_float() || old.ty == NativeType::F);
        return (takes_constant && has_type && !old.is_modified())
            .then(|| Arg::immediate(extended(bits, from.ty) >> (8 * byte), old.ty));
    }
    if let Place::Flag(_) = from.place {
        let is_logic = matches!(op.it.opcode, NativeOpcode::And | NativeOpcode::Or) && op.args[0].variable().is_some();
        let is_alone = (index, op.it.lanes, op.flag, copy.it.lanes) == (1, 1, None, 1) && !old.is_modified();
        return (is_logic && is_alone && (byte, old.ty) == (0, from.ty)).then_some(from);
    }
    let mut new = Arg { is_negated: old.is_negated, is_absolute: old.is_absolute, ..from.lanes(lane, count) };
    new.region = if is_scalar { Region::SCALAR } else { new.region };
    if byte + old.ty.bytes() <= from.ty.bytes() {
        return Some(Arg { offset: new.offset + byte, ..new.cast(old.ty) });
    }
    let is_extension = old.ty.bytes() == to.ty.bytes() && !old.ty.is_float() && !old.is_modified();
    (is_extension && extends_by_itself(op, index, from.ty)).then_some(new)
}

/// Whether it gives the same bits for a source of a narrower type as for that source extended.
fn extends_by_itself(op: &Op, index: usize, narrow: NativeType) -> bool {
    let (result, own) = (op.args[0].ty, op.args[index].ty);
    let wraps = !result.is_float() && result.bytes() == own.bytes() && !op.it.saturate;
    (wraps && op.it.condition == NativeCondition::None && narrow.bytes() > 1)
        && match op.it.opcode {
            NativeOpcode::Mov => true,
            // A sum of 64 bits keeps a source of that size.
            NativeOpcode::Add => own.bytes() < 8 || op.args[3 - index].ty.bytes() == 8,
            NativeOpcode::Shl => index == 1 && op.args[2].constant().is_some_and(|count| count < narrow.bits().into()),
            _ => false,
        }
}

fn unread(Routine { variables, ops, .. }: &Routine, mut facts: Vec<Facts>) -> Vec<bool> {
    let mut is_dropped = vec![false; ops.len()];
    for (op, is_dropped) in ops.iter().zip(&mut is_dropped).rev() {
        let is_unread = op.args[0]
            .variable()
            .is_some_and(|it| facts[it.index()].reads == 0 && !matches!(variables[it.index()].home, Home::Reserved(_)));
        let is_plain = (op.it.opcode, op.control) == (NativeOpcode::Mov, Control::None)
            && op.flag.is_none_or(|it| it.1 != PredicateUse::Written);
        if is_unread && is_plain {
            op.each_access(variables, |it| facts[it.var.index()].reads -= u32::from(!it.is_write));
            *is_dropped = true;
        }
    }
    is_dropped
}
