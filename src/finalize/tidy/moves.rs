//! Removes moves within a block: one that repeats another, and one whose source could as well be made in its place.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::uses::{Use, Uses};
use crate::finalize::code::{Arg, Home, Op, Place, Routine, Var};
use crate::tables::ExtraBits;
use crate::tables::native::NativeOpcode;

/// A vector lives at most so many instructions longer for it.
const REACH: usize = 48;

/// A write of the thread's state can change how a move rounds.
pub(super) fn ends_block(op: &Op) -> bool {
    op.ends_block() || matches!(op.args[0].place, Place::Architecture(_)) && op.it.opcode != NativeOpcode::Mul
}

fn lanes(op: &Op) -> (u32, u32, bool) {
    (op.it.lanes, op.it.first_lane, op.it.no_mask)
}

pub(super) fn remove(routine: &mut Routine, grf: u32, is_removed: &mut [bool]) {
    let (uses, mut is_touched) = (Uses::of(routine, is_removed), vec![false; routine.variables.len()]);
    let names = repeats(routine, &uses, is_removed);
    for (old, new) in names.iter().enumerate().filter_map(|(old, new)| Some((old, new.as_ref()?.index()))) {
        (is_touched[old], is_touched[new]) = (true, true);
        routine.variables[new].is_local &= routine.variables[old].is_local;
    }
    let (mut block, renames) = (0, is_touched.contains(&true));
    for at in 0..routine.ops.len() {
        for arg in routine.ops[at].args.iter_mut().take_while(|_| renames) {
            if let Place::Variable(var) | Place::Indirect(var, _) = &mut arg.place {
                *var = names[var.index()].unwrap_or(*var);
            }
        }
        let op = &routine.ops[at];
        if is_removed[at] {
            continue;
        } else if ends_block(op) {
            block = at + 1;
        } else if let (Some(to), Some(from), true) = (op.args[0].variable(), op.args[1].variable(), op.is_move())
            && !(is_touched[to.index()] || is_touched[from.index()])
            && routine.variables[from.index()].home == Home::Free
            && let Some(maker) = maker(&routine.ops, &uses, at, grf).filter(|&it| it >= block && !is_removed[it])
        {
            let Arg { place, offset, .. } = op.args[0];
            let result = &mut routine.ops[maker].args[0];
            (result.place, result.offset, is_removed[at]) = (place, offset, true);
        }
    }
}

/// For each variable that only a repeated move writes, the one that holds the same.
fn repeats(Routine { variables, ops, .. }: &Routine, uses: &Uses, is_removed: &mut [bool]) -> Vec<Option<Var>> {
    let (mut names, mut known) = (vec![None; variables.len()], FxHashMap::<_, usize>::default());
    let mut is_plain: Vec<_> = variables.iter().map(|it| it.home == Home::Free && !it.is_unspillable).collect();
    variables.iter().flat_map(|it| &it.targets).for_each(|var| is_plain[var.index()] = false);
    for (at, op) in ops.iter().enumerate() {
        if is_removed[at] {
            continue;
        } else if ends_block(op) && !known.is_empty() {
            known.clear();
            known.shrink_to(REACH);
        }
        let is_only_write = |var: &Var| {
            let own = uses.get(*var);
            own[0].at == at && own.iter().filter(|it| it.is_write).count() == 1 && is_plain[var.index()]
        };
        let (Some(var), source) = (op.args[0].variable().filter(|_| op.is_move()).filter(is_only_write), op.args[1])
        else {
            continue;
        };
        let key = match source.place {
            Place::Immediate(bits) => (bits, u32::MAX),
            Place::AddressOf(var) | Place::Variable(var) => (var.0.into(), source.offset),
            _ => continue,
        };
        let is_same = |&earlier: &usize| {
            let (other, theirs) = (&ops[earlier], ops[earlier].args[0].variable().map(|it| &variables[it.index()]));
            let is_steady = |source: Var| {
                let (all, later) = (uses.get(source), |it: &Use| it.at < earlier);
                all[all.partition_point(later)..].iter().take_while(|it| it.at < at).all(|it| !it.is_write)
            };
            let own = &variables[var.index()];
            (lanes(other), other.args[1]) == (lanes(op), source)
                && other.args[0] == Arg { place: other.args[0].place, ..op.args[0] }
                && theirs.is_some_and(|it| (&it.bytes, &it.targets) == (&own.bytes, &own.targets))
                && (at - earlier <= REACH || op.it.lanes == 1 && source.is_immediate())
                && source.variable().is_none_or(is_steady)
        };
        match known.get(&(key, op.it.first_lane)).copied().filter(is_same) {
            Some(earlier) => (names[var.index()], is_removed[at]) = (ops[earlier].args[0].variable(), true),
            None => _ = known.insert((key, op.it.first_lane), at),
        }
    }
    names
}

/// The instruction that makes just what the move at a position copies, for it alone, and could write the copy instead.
fn maker(ops: &[Op], uses: &Uses, at: usize, grf: u32) -> Option<usize> {
    let (op, [to, from, ..]) = (&ops[at], ops[at].args);
    let meeting = |arg: Arg| uses.meeting(arg, op.it.lanes);
    let keeps_bits = to.ty == from.ty && !from.is_modified() && to.place != from.place;
    let is_alike = to.region == from.region && to.offset % grf == from.offset % grf;
    let [write, _] = meeting(from).filter(|_| keeps_bits && is_alike)?.take(3).collect::<SmallVec<[_; 3]>>()[..] else {
        return None;
    };
    let maker = &ops[write.at];
    let mut made = Arg { ty: from.ty, ..maker.args[0] };
    if maker.answers_by_lane && made.extent == op.it.lanes * from.ty.bytes() && made.extent.is_multiple_of(grf) {
        made.extent = 0;
    }
    (write.is_write
        && (1..=REACH).contains(&(at - write.at))
        && (made, maker.args[0].ty.bytes(), lanes(maker)) == (from, from.ty.bytes(), lanes(op))
        && made.extra == ExtraBits::None
        && !maker.is_guarded()
        && meeting(to)?.all(|it| !(write.at..at).contains(&it.at)))
    .then_some(write.at)
}
