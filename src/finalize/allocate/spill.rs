//! Moves variables to scratch memory. Their uses get copies, which a block keeps while it has room.

use std::ops::Range;

use super::census::Census;
use super::scratch::Scratch;
use crate::finalize::build::Builder;
use crate::finalize::code::{Arg, Control, DESCRIPTOR, Home, Op, Order, Place, Var};
use crate::finalize::liveness::{Liveness, intersect};
use crate::tables::NativeType;
use crate::visa::Region;

const MOST_TRIED_SLOTS: usize = 64;
/// A copy is kept for at most so many instructions after a use, which keeps the time linear.
const REACH: usize = 96;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Copies {
    /// The scheduler will lengthen their lives, so they may have to be spilled in turn.
    Movable,
    /// They never are, so spilling comes to an end.
    Fixed,
}

/// Some registers of a spilled variable, as scratch memory has them.
#[derive(Clone)]
struct Held {
    var: Var,
    registers: Range<u32>,
    copy: Var,
    used_at: usize,
}

struct Spiller<'a> {
    builder: &'a mut Builder,
    scratch: &'a Scratch,
    liveness: &'a Liveness,
    copies: Copies,
    /// Where each spilled variable starts in scratch memory.
    slots: Vec<Option<u32>>,
    /// For each instruction, the bytes that copies may still take.
    free: Vec<i32>,
    held: Vec<Held>,
    /// For each variable whose life has begun in a block, that block, and the registers that have been written since.
    fresh: Vec<Option<(usize, u128)>>,
    block: usize,
}

/// Loads the registers of these variables for their uses, and stores them after each write. Where at most `room` bytes
/// are then in use, a movable copy serves the next use too.
pub(super) fn spill(
    builder: &mut Builder,
    scratch: &mut Scratch,
    mut spills: Vec<Var>,
    census: &Census,
    copies: Copies,
    room: i32,
) -> Result<(), String> {
    let slots = give_slots(builder, scratch, &mut spills, &census.liveness)?;
    let operands = builder.routine.ops.iter().flat_map(|op| op.args.iter().enumerate());
    let uses = operands.filter(|it| it.1.variable().is_some_and(|var| slots[var.index()].is_some()));
    // A result is loaded and stored, and each message may need an instruction for its address.
    let more = uses.map(|(index, _)| if index == 0 { 4 } else { 2 }).sum();
    let ops = scratch.begin(builder, more)?;
    // Inputs are stored as soon as the frame register is there.
    let ready = ops.iter().take_while(|op| op.order == Order::Pinned).count();
    let (free, fresh) = (free_bytes(&spills, census, room), vec![None; slots.len()]);
    let mut spiller = Spiller {
        builder,
        scratch,
        liveness: &census.liveness,
        copies,
        slots,
        free,
        held: Vec::new(),
        fresh,
        block: 0,
    };
    for (at, op) in ops.into_iter().enumerate() {
        if at == ready {
            spills.iter().try_for_each(|&var| spiller.store_input(var))?;
        }
        let (from, location) = (spiller.builder.routine.ops.len(), op.location);
        spiller.add(at, op)?;
        spiller.builder.routine.ops[from..].iter_mut().for_each(|it| it.location = location);
    }
    Ok(())
}

/// Adds to `spills` what must join them: the variables that one address can lead to are all in registers, or all in memory.
fn give_slots(
    builder: &Builder,
    scratch: &mut Scratch,
    spills: &mut Vec<Var>,
    liveness: &Liveness,
) -> Result<Vec<Option<u32>>, String> {
    let (variables, grf, mut done, mut shared) = (&builder.routine.variables, builder.grf(), 0, Vec::new());
    let (mut slots, mut is_spilled) = (vec![None; variables.len()], vec![false; variables.len()]);
    spills.iter().for_each(|var| is_spilled[var.index()] = true);
    let pointers: Vec<_> = variables.iter().filter(|it| !it.targets.is_empty()).collect();
    while let Some(&var) = spills.get(done) {
        if matches!(variables[var.index()].home, Home::Reserved(_)) {
            return Err("an address can lead both to a variable that it spills and to a fixed register".into());
        }
        // Variables share scratch memory as they would registers.
        let (size, ranges) =
            (variables[var.index()].bytes.end.next_multiple_of(grf), &liveness.ranges[var.index()][..]);
        let is_free =
            |it: &&mut (u32, u32, Vec<&[Range<u32>]>)| it.1 == size && !it.2.iter().any(|it| intersect(it, ranges));
        slots[var.index()] = Some(match shared.iter_mut().rev().take(MOST_TRIED_SLOTS).find(is_free) {
            Some((slot, _, tenants)) if variables[var.index()].home == Home::Free => {
                tenants.push(ranges);
                *slot
            }
            _ => {
                shared.push((scratch.slot(&variables[var.index()], grf), size, vec![ranges]));
                shared[shared.len() - 1].0
            }
        });
        for &target in pointers.iter().filter(|it| it.targets.contains(&var)).flat_map(|it| &it.targets) {
            spills.extend((!std::mem::replace(&mut is_spilled[target.index()], true)).then_some(target));
        }
        done += 1;
    }
    Ok(slots)
}

/// For each instruction, what is left of `room` once these variables take nothing.
fn free_bytes(spills: &[Var], Census { liveness, demand, pressure, .. }: &Census, room: i32) -> Vec<i32> {
    let mut changes = vec![0; pressure.len()];
    for (var, range) in spills.iter().flat_map(|&var| liveness.parts(var)[0].iter().map(move |it| (var, it))) {
        changes[range.start as usize / 2] += demand.0[var.index()] as i32;
        changes[range.end as usize / 2] -= demand.0[var.index()] as i32;
    }
    let add = |freed: &mut i32, (change, used): (i32, &[i32; 2])| {
        *freed += change;
        Some(room - used[0] + *freed)
    };
    changes.into_iter().zip(pressure).scan(0, add).collect()
}

impl Spiller<'_> {
    fn store_input(&mut self, var: Var) -> Result<(), String> {
        let (grf, variable) = (self.builder.grf(), &mut self.builder.routine.variables[var.index()]);
        let (Home::Input(_), Some(slot)) = (variable.home, self.slots[var.index()]) else { return Ok(()) };
        let end = variable.bytes.end.next_multiple_of(grf);
        (variable.bytes, variable.is_unspillable) = (0..end, true);
        self.scratch.transfer(self.builder, true, Arg::scalar(var, 0, NativeType::Ud), slot..slot + end)
    }

    fn add(&mut self, at: usize, mut op: Op) -> Result<(), String> {
        let (grf, mut store) = (self.builder.grf(), None);
        let is_edge = op.ends_block() || matches!(op.args[0].place, Place::Indirect(..));
        self.block += usize::from(is_edge);
        self.held.retain(|it| at - it.used_at <= REACH);
        for index in (0..op.args.len()).rev() {
            let (arg, lanes) = (op.args[index], if index < DESCRIPTOR { op.it.lanes } else { 1 });
            let (used, lanes) = arg.addresses(lanes).unwrap_or((arg, lanes));
            let Some((var, slot)) = used.variable().and_then(|var| Some((var, self.slots[var.index()]?))) else {
                continue;
            };
            let (bytes, is_written) = (used.hull(lanes), index == 0 && used == arg);
            let registers = bytes.start / grf..bytes.end.div_ceil(grf);
            let is_needed = !is_written || self.keeps_rest(at, &op, var, bytes);
            let held = self.hold(at, var, registers.clone(), is_needed)?;
            let start = held.registers.start * grf;
            match &mut op.args[index] {
                Arg { place: Place::Indirect(pointer, word), .. } => {
                    (*pointer, *word) = (held.copy, *word - (start / 2) as u8)
                }
                arg => (arg.place, arg.offset) = (Place::Variable(held.copy), arg.offset - start),
            }
            if is_written {
                let is_apart = |it: &Held| it.registers.end <= registers.start || registers.end <= it.registers.start;
                self.held.retain(|it| it.var != var || it.copy == held.copy || is_apart(it));
                let data = Arg::scalar(held.copy, registers.start * grf - start, NativeType::Ud);
                store = Some((data, slot + registers.start * grf..slot + registers.end * grf));
            }
        }
        match op.control {
            Control::Forget(var) if self.slots[var.index()].is_some() => self.held.retain(|it| it.var != var),
            _ => self.scratch.redirect(self.builder, op, &self.slots)?,
        }
        if is_edge {
            self.held.clear();
        }
        store.map_or(Ok(()), |(data, slot)| self.scratch.transfer(self.builder, true, data, slot))
    }

    /// Whether the registers of a result hold something that the instruction must leave there.
    fn keeps_rest(&mut self, at: usize, op: &Op, var: Var, bytes: Range<u32>) -> bool {
        let (grf, known) = (self.builder.grf(), &mut self.fresh[var.index()]);
        let (first, end) = (bytes.start / grf, bytes.end.div_ceil(grf));
        let own = (first..end).fold(0, |all, it| all | 1u128 << it.min(127));
        if at > 0 && !self.liveness.covers(var, 2 * at as u32 - 1) {
            *known = Some((self.block, 0));
        }
        let is_untouched = known.is_some_and(|(since, written)| since == self.block && written & own == 0);
        known.iter_mut().for_each(|(_, written)| *written |= own);
        let is_dense = op.args[0].extent > 0 || op.it.lanes == 1 || op.args[0].region == Region::CONTIGUOUS;
        let whole = &self.builder.routine.variables[var.index()].bytes;
        let fills = op.it.no_mask
            && !op.is_guarded()
            && is_dense
            && bytes == ((first * grf).max(whole.start)..(end * grf).min(whole.end));
        !is_untouched && !fills
    }

    /// A copy with these registers of a variable. It has their values if those are needed.
    fn hold(&mut self, at: usize, var: Var, registers: Range<u32>, is_needed: bool) -> Result<Held, String> {
        let grf = self.builder.grf();
        let bytes = |it: &Held| (it.registers.len() as u32 * grf) as i32;
        let serves = |it: &&mut Held| {
            (it.var == var && it.registers.start <= registers.start && registers.end <= it.registers.end)
                && (it.used_at == at
                    || self.copies == Copies::Movable
                        && self.free[it.used_at..at].iter().all(|&free| free >= bytes(it)))
        };
        if let Some(held) = self.held.iter_mut().filter(|_| is_needed).rfind(serves) {
            self.free[held.used_at..at].iter_mut().for_each(|free| *free -= bytes(held));
            held.used_at = at;
            return Ok(held.clone());
        }
        let data = self.builder.registers(registers.len() as u32);
        if let Some(slot) = self.slots[var.index()].filter(|_| is_needed) {
            self.scratch.transfer(
                self.builder,
                false,
                data,
                slot + registers.start * grf..slot + registers.end * grf,
            )?;
        }
        let (copy, variables) = (data.variable().expect("it is a variable"), &mut self.builder.routine.variables);
        variables[copy.index()].targets = variables[var.index()].targets.clone();
        variables[copy.index()].is_unspillable = self.copies == Copies::Fixed;
        Ok(self.held.push_mut(Held { var, registers, copy, used_at: at }).clone())
    }
}
