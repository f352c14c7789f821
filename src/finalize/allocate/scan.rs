//! One sweep over the live ranges of a register file's variables.

use std::ops::Range;

use crate::finalize::code::{Home, Place, Routine, Var};
use crate::finalize::liveness::{Liveness, Points};
use crate::tables::ExtraBits;
use crate::tables::native::NativeOpcode;

/// The least of a general register that a variable gets. So an operand keeps its alignment to a dword.
const GENERAL_UNIT: u32 = 4;

#[derive(Clone, Copy)]
pub(in crate::finalize) struct File {
    pub is_flag: bool,
    pub registers: u32,
    pub register_bytes: u32,
    /// A register is given again as late as can be, so that a write seldom waits for an earlier read.
    pub rotates: bool,
}

/// The bytes that each variable takes of its file. Less than a register is a power of two, and aligned to that.
pub(in crate::finalize) struct Demand(pub Vec<u32>);

impl Demand {
    pub fn of(routine: &Routine, grf: u32) -> Self {
        // What is only used one element at a time can lie anywhere in a register.
        let mut is_whole: Vec<_> = routine.variables.iter().map(|it| it.lowest > 0).collect();
        for op in &routine.ops {
            let uses_accumulator =
                matches!(
                    op.it.opcode,
                    NativeOpcode::Mach | NativeOpcode::Macl | NativeOpcode::Addc | NativeOpcode::Subb
                ) || op.args.iter().any(|it| matches!(it.place, Place::Architecture(_)) || it.is_vector_immediate());
            for (index, arg) in op.args.iter().enumerate() {
                let is_element =
                    (op.it.lanes == 1 || index > 0 && arg.is_scalar()) && !(index == 0 && uses_accumulator);
                match arg.place {
                    Place::Variable(var) => {
                        is_whole[var.index()] |= !is_element || arg.extent > 0 || arg.extra != ExtraBits::None
                    }
                    Place::AddressOf(var) => is_whole[var.index()] = true,
                    _ => {}
                }
            }
        }
        let bytes = routine.variables.iter().zip(is_whole).map(|(it, is_whole)| match it.home {
            Home::Input(_) => it.bytes.len() as u32,
            _ if it.is_flag => it.bytes.end,
            _ if is_whole || it.bytes.end > grf => it.bytes.end.next_multiple_of(grf),
            _ => it.bytes.end.next_power_of_two().max(GENERAL_UNIT),
        });
        Self(bytes.collect())
    }

    /// For each instruction, the bytes of general registers and of flags that are in use after it.
    pub fn pressure(&self, routine: &Routine, liveness: &Liveness) -> Vec<[i32; 2]> {
        let mut changes = vec![[0; 2]; routine.ops.len() + 1];
        for ((variable, ranges), &bytes) in routine.variables.iter().zip(&liveness.ranges).zip(&self.0) {
            let whole = 0..2 * routine.ops.len() as u32;
            for range in if matches!(variable.home, Home::Reserved(_)) { std::slice::from_ref(&whole) } else { ranges }
            {
                changes[range.start as usize / 2][usize::from(variable.is_flag)] += bytes as i32;
                changes[range.end as usize / 2][usize::from(variable.is_flag)] -= bytes as i32;
            }
        }
        let sum = |sum: &mut [i32; 2], change: [i32; 2]| {
            *sum = [sum[0] + change[0], sum[1] + change[1]];
            Some(*sum)
        };
        changes.into_iter().scan([0; 2], sum).collect()
    }
}

/// A variable that has its bytes of the file.
struct Tenant<'a> {
    var: Var,
    bytes: Range<u32>,
    /// Those that the sweep has not passed.
    ranges: &'a [Range<u32>],
    /// What it would cost to spill, for each point that this frees.
    cost: f32,
}

fn intersect(mut a: &[Range<u32>], mut b: &[Range<u32>]) -> bool {
    while let (Some(first), Some(second)) = (a.first(), b.first()) {
        match (first.end <= second.start, second.end <= first.start) {
            (true, _) => a = &a[a.partition_point(|it| it.end <= second.start)..],
            (_, true) => b = &b[b.partition_point(|it| it.end <= first.start)..],
            _ => return true,
        }
    }
    false
}

/// Gives each variable of the file the byte at which it starts, or says which to spill. That is none if there is no
/// room even for what cannot be spilled.
pub(in crate::finalize) fn scan(
    routine: &Routine,
    liveness: &Liveness,
    demand: &Demand,
    file: File,
    addresses: &mut [u32],
) -> Result<(), Vec<Var>> {
    let always = 0..u32::MAX;
    let cost = |index: usize, ranges: &Points| match routine.variables[index].is_unspillable {
        true => f32::INFINITY,
        false => liveness.weights[index] / ranges.iter().map(|it| it.len()).sum::<usize>() as f32,
    };
    let (mut tenants, mut waiting, size) = (Vec::new(), Vec::new(), file.register_bytes);
    for (index, variable) in routine.variables.iter().enumerate().filter(|it| it.1.is_flag == file.is_flag) {
        let (var, ranges) = (Var(index as u32), &liveness.ranges[index]);
        let (register, ranges, cost) = match variable.home {
            Home::Free => {
                waiting.extend(ranges.first().map(|it| (it.start, var)));
                continue;
            }
            Home::Input(register) => (register, &ranges[..], cost(index, ranges)),
            Home::Reserved(register) => (register, std::slice::from_ref(&always), f32::INFINITY),
        };
        addresses[index] = register * size;
        let bytes = register * size + variable.bytes.start..register * size + variable.bytes.end;
        tenants.extend((!bytes.is_empty()).then_some(Tenant { var, bytes, ranges, cost }));
    }
    waiting.sort_unstable();
    let (mut sweep, mut spills) = (Sweep { file, taken: vec![0; file.registers as usize], next: 0 }, Vec::new());
    for (start, var) in waiting {
        let (ranges, bytes) = (&liveness.ranges[var.index()], demand.0[var.index()]);
        sweep.taken.fill(0);
        tenants.retain_mut(|it| {
            while it.ranges.first().is_some_and(|first| first.end <= start) {
                it.ranges = &it.ranges[1..];
            }
            if intersect(it.ranges, ranges) {
                sweep.take(&it.bytes);
            }
            !it.ranges.is_empty()
        });
        let (lowest, cost) = (routine.variables[var.index()].lowest, cost(var.index(), ranges));
        let address = match sweep.find(bytes, lowest) {
            Some(address) => address,
            None => {
                let rivals = tenants.iter().filter(|it| intersect(it.ranges, ranges));
                let Some(address) = sweep.cheapest(rivals, bytes, lowest).filter(|it| it.1 < cost).map(|it| it.0)
                else {
                    if cost.is_infinite() {
                        return Err(spills);
                    }
                    spills.push(var);
                    continue;
                };
                let is_in_the_way = |it: &mut Tenant| {
                    it.bytes.start < address + bytes && address < it.bytes.end && intersect(it.ranges, ranges)
                };
                spills.extend(tenants.extract_if(.., is_in_the_way).map(|it| it.var));
                address
            }
        };
        addresses[var.index()] = address;
        tenants.push(Tenant { var, bytes: address..address + bytes, ranges, cost });
    }
    if spills.is_empty() { Ok(()) } else { Err(spills) }
}

struct Sweep {
    file: File,
    /// For each register, a bit for each byte that the variable cannot have.
    taken: Vec<u64>,
    /// Where the search for the next variable starts, if the file rotates.
    next: u32,
}

impl Sweep {
    fn take(&mut self, bytes: &Range<u32>) {
        let size = self.file.register_bytes;
        for register in bytes.start / size..bytes.end.div_ceil(size).min(self.file.registers) {
            let (low, high) = (bytes.start.saturating_sub(register * size), size.min(bytes.end - register * size));
            self.taken[register as usize] |= u64::MAX >> (64 - (high - low)) << low;
        }
    }

    fn find(&mut self, bytes: u32, lowest: u32) -> Option<u32> {
        let (File { registers, register_bytes: size, rotates, is_flag }, taken) = (self.file, &self.taken);
        if bytes < size && !is_flag {
            // Scalars fill the registers that others have begun, from the last one down.
            let gap = |register: u32| {
                let is_free = |byte: &u32| taken[register as usize] >> byte & u64::MAX >> (64 - bytes) == 0;
                (0..size).step_by(bytes as usize).find(is_free).map(|byte| register * size + byte)
            };
            let begun = (0..registers).rev().filter(|&it| !matches!(taken[it as usize], 0 | u64::MAX)).find_map(gap);
            return begun.or_else(|| (0..registers).rev().find(|&it| taken[it as usize] == 0).map(|it| it * size));
        }
        if !rotates {
            // The shortest run that will do leaves the long ones to the variables that need them.
            let runs = taken.get(lowest as usize..)?.chunk_by(|a, b| (*a == 0) == (*b == 0));
            let runs = runs.scan(lowest, |at, run| Some((std::mem::replace(at, *at + run.len() as u32), run)));
            let fitting = runs.filter(|(_, run)| run[0] == 0 && run.len() as u32 * size >= bytes);
            return fitting.min_by_key(|(_, run)| run.len()).map(|(start, _)| start * size);
        }
        let (step, end) = (bytes.min(size), registers * size);
        let is_free = |&start: &u32| match bytes < size {
            true => taken[(start / size) as usize] >> (start % size) & u64::MAX >> (64 - bytes) == 0,
            false => {
                start + bytes <= end
                    && taken[(start / size) as usize..][..(bytes / size) as usize].iter().all(|&it| it == 0)
            }
        };
        let first = self.next.next_multiple_of(step).max(lowest * size);
        let found =
            (first..end).step_by(step as usize).chain((lowest * size..first).step_by(step as usize)).find(is_free)?;
        self.next = found + bytes;
        Some(found)
    }

    /// The place whose tenants cost the least to spill, and that cost.
    fn cheapest<'a>(
        &self,
        rivals: impl Iterator<Item = &'a Tenant<'a>>,
        bytes: u32,
        lowest: u32,
    ) -> Option<(u32, f32)> {
        let (size, step) = (self.file.register_bytes, bytes.min(self.file.register_bytes));
        let mut costs = vec![0.0; (self.file.registers * size / step) as usize];
        for rival in rivals {
            let places = costs
                .iter_mut()
                .take(rival.bytes.end.div_ceil(step) as usize)
                .skip((rival.bytes.start / step) as usize);
            let count = places.len() as f32;
            places.for_each(|cost| *cost += rival.cost / count);
        }
        let windows =
            (0..).step_by(step as usize).zip(costs.windows((bytes / step) as usize)).filter(|it| it.0 >= lowest * size);
        windows.map(|(start, costs)| (start, costs.iter().sum::<f32>())).min_by(|a, b| a.1.total_cmp(&b.1))
    }
}
