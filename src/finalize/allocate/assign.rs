//! One sweep over the variables of a register file, which gives each the registers that are free in all of its life.

use std::collections::BTreeSet;
use std::ops::Range;

use super::banks::Banks;
use super::census::{Census, count_before};
use super::scalars;
use super::timeline::{Moments, Timeline};
use crate::finalize::code::{Home, Routine, Var};

/// A register is better not given within so many points of its last use, and still better not within the first.
const COOLING: [u32; 2] = [24, 4];
/// Those are counted in whole stretches of so many.
const STRETCH: u32 = 8;
/// So many free places are weighed against each other.
const CHOICES: usize = 6;
const UNPLACED: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct File {
    pub is_flag: bool,
    pub registers: u32,
    pub register_bytes: u32,
    /// The variables that live where more bytes than this are in use come first, by their weight, and are packed. The
    /// others rotate, so that a write seldom waits for an earlier read.
    pub roomy_bytes: i32,
    pub packing: Packing,
    /// The register at which the rotation starts.
    pub first: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Packing {
    /// Of the packed variables, those that live for more points than this take the first free registers.
    pub choosy_points: u32,
    /// What is passed to a subroutine or from it must find room in both, and comes first.
    pub passed_first: bool,
    /// The packed variables come by the square of their size times their crowded points, and else by their size.
    pub weighs_life: bool,
}

impl Packing {
    pub const PLAIN: Self = Self { choosy_points: u32::MAX, passed_first: false, weighs_life: false };
}

/// What takes whole registers: a variable, or the scalars that share one.
struct Tenant<'a> {
    /// As `Liveness::parts`.
    ranges: &'a [Range<u32>],
    visited: &'a [Range<u32>],
    count: u32,
    is_packed: bool,
    var: Var,
    scalars: &'a [(Var, u32)],
}

struct Turn {
    can_lie_anywhere: bool,
    is_late: bool,
    /// Of a packed tenant.
    weight: u16,
    /// It weighs several free places, where others take the first.
    is_choosy: bool,
    start: u32,
}

impl Turn {
    /// Tenants choose in this order.
    fn rank(&self) -> u64 {
        let class = u64::from(self.can_lie_anywhere) << 1 | u64::from(self.is_late);
        ((class << u16::BITS | u64::from(!self.weight)) << 1 | u64::from(self.is_choosy)) << u32::BITS
            | u64::from(self.start)
    }
}

/// The life of a tenant that got no registers, and the bytes that it needs.
pub(super) type Failure = (Vec<Range<u32>>, u32);

/// Gives each variable of the file the byte at which it starts.
pub(super) fn assign(
    routine: &Routine,
    census: &Census,
    (file, banks): (File, Option<&Banks>),
    addresses: &mut [u32],
) -> Result<(), Vec<Failure>> {
    let (size, points) = (file.register_bytes, 2 * routine.ops.len() as u32);
    let (mut timeline, mut moments, always) = (Timeline::new(points, file.registers), Moments::default(), 0..points);
    // Where registers hold what lives across a call.
    let has_guests = !census.liveness.guests.is_empty();
    let (mut visits, mut stay) =
        (Timeline::new(if has_guests { points } else { 0 }, file.registers), Moments::default());
    let crowded = count_before(census.pressure.iter().map(|it| it[usize::from(file.is_flag)] > file.roomy_bytes));
    let crowded_points = |ranges: &[Range<u32>]| -> usize {
        ranges.iter().map(|it| crowded[it.end.div_ceil(2) as usize] - crowded[it.start as usize / 2]).sum()
    };
    let is_roomy = |start: u32, end: u32| crowded_points(std::slice::from_ref(&(start..end))) == 0;
    let is_packed = |ranges: &[Range<u32>]| crowded_points(ranges) > 0;
    let (mut tenants, mut small) = (Vec::with_capacity(routine.variables.len()), Vec::new());
    for (index, variable) in routine.variables.iter().enumerate().filter(|it| it.1.is_flag == file.is_flag) {
        let (var, bytes) = (Var(index as u32), census.demand.0[index]);
        let [ranges, visited] = census.liveness.parts(var);
        let own = |first: u32| first..first + variable.bytes.end.div_ceil(size);
        match variable.home {
            Home::Free if ranges.is_empty() => {}
            Home::Free if bytes < size => small.push(var),
            Home::Free => tenants.push(Tenant {
                ranges,
                visited,
                count: bytes / size,
                is_packed: is_packed(ranges),
                var,
                scalars: &[],
            }),
            Home::Input(first) => {
                timeline.mark(moments.set(ranges), own(first));
                visits.mark(stay.set(visited), own(first));
            }
            Home::Reserved(first) => timeline.mark(moments.set(std::slice::from_ref(&always)), own(first)),
        }
        addresses[index] =
            if let Home::Input(first) | Home::Reserved(first) = variable.home { first * size } else { UNPLACED };
    }
    small.sort_unstable_by_key(|&var| (census.liveness.ranges[var.index()][0].start, var));
    let shared = scalars::gather(&small, census, size, is_roomy);
    tenants.extend(shared.iter().map(|it| Tenant {
        ranges: &it.parts[0],
        visited: &it.parts[1],
        count: 1,
        is_packed: is_packed(&it.parts[0]),
        var: it.members[0].0,
        scalars: &it.members,
    }));
    let lowest = |it: &Tenant| routine.variables[it.var.index()].lowest;
    // Guests are packed before all else, so that together they leave a subroutine as much as the most crowded call does.
    let entries = BTreeSet::from_iter(census.liveness.calls.iter().map(|it| it.callees[0].start));
    let span = |it: &Tenant| it.ranges[0].start..it.ranges[it.ranges.len() - 1].end;
    let turn = |it: &Tenant| {
        let is_passed = || entries.range(span(it)).next().is_some_and(|&entry| entry > span(it).start);
        let is_early = !it.visited.is_empty() || file.packing.passed_first && is_passed();
        let is_tight =
            is_early || it.is_packed && (it.count > 2 || span(it).len() > file.packing.choosy_points as usize);
        Turn {
            can_lie_anywhere: lowest(it) == 0,
            is_late: !is_early,
            weight: match it.is_packed || is_tight {
                true if file.packing.weighs_life => {
                    (1 + crowded_points(it.ranges) * (it.count as usize).pow(2)).ilog2() as u16 + 1
                }
                true => it.count as u16,
                false => 0,
            },
            is_choosy: !is_tight,
            start: it.ranges[0].start,
        }
    };
    let mut turns: Vec<(u64, u32, bool)> = (0..)
        .zip(&tenants)
        .map(|(index, it)| (turn(it), index))
        .map(|it| (it.0.rank(), it.1, it.0.is_choosy))
        .collect();
    turns.sort_by_key(|it| it.0);
    let (mut failures, mut next) = (Vec::new(), file.first);
    for (_, index, is_choosy) in turns {
        let tenant = &tenants[index as usize];
        let (life, count, start) = (moments.set(tenant.ranges), tenant.count, tenant.ranges[0].start);
        let (stay, is_packed) = (stay.set(tenant.visited), tenant.is_packed || !is_choosy);
        // A flag of two words starts a register.
        let (step, end) = (if file.is_flag { count } else { 1 }, (file.registers + 1).saturating_sub(count));
        let first = if is_packed { lowest(tenant) } else { next.next_multiple_of(step).max(lowest(tenant)) };
        let is_free = |it: u32| {
            timeline.is_free(life, it..it + count)
                && (!has_guests || visits.is_free(life, it..it + count) && timeline.is_free(stay, it..it + count))
        };
        let mut stretches = [first..end, lowest(tenant)..first.min(end)];
        let mut places = std::iter::from_fn(|| {
            stretches
                .iter_mut()
                .find_map(|stretch| timeline.find(life, stretch, |it| it & (step - 1) == 0 && is_free(it)))
        });
        let found = if !is_choosy {
            places.next()
        } else {
            let register_of = |it: Var| Some(addresses[it.index()]).filter(|&it| it != UNPLACED).map(|it| it / size);
            let conflicts = banks.map(|it| it.counter(tenant.var, register_of));
            let lately =
                |points: u32| start.saturating_sub(points) / STRETCH * STRETCH..(start / STRETCH + 1) * STRETCH;
            let cost = |it: u32| {
                COOLING.iter().take_while(|&&points| !timeline.is_free_in(lately(points), it..it + count)).count()
                    + conflicts.as_ref().map_or(0, |count| count(it))
            };
            cheapest(places.take(CHOICES), cost)
        };
        let Some(register) = found else {
            failures.push((tenant.ranges.to_vec(), count * size));
            continue;
        };
        timeline.mark(life, register..register + count);
        visits.mark(stay, register..register + count);
        next = if is_packed || lowest(tenant) > 0 { next } else { register + count };
        addresses[tenant.var.index()] = register * size;
        tenant.scalars.iter().for_each(|&(var, byte)| addresses[var.index()] = register * size + byte);
    }
    addresses.iter_mut().filter(|it| **it == UNPLACED).for_each(|it| *it = 0);
    if failures.is_empty() { Ok(()) } else { Err(failures) }
}

fn cheapest(places: impl Iterator<Item = u32>, cost: impl Fn(u32) -> usize) -> Option<u32> {
    let mut best = None;
    for place in places {
        match cost(place) {
            0 => return Some(place),
            cost if best.is_none_or(|(least, _)| cost < least) => best = Some((cost, place)),
            _ => {}
        }
    }
    best.map(|it| it.1)
}
