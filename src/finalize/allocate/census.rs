//! How much of the registers a routine needs, and where.

use super::calls::add_calls;
use crate::finalize::build::Builder;
use crate::finalize::code::{DESCRIPTOR, Home, Op, Place, Routine, Var};
use crate::finalize::liveness::Liveness;
use crate::tables::ExtraBits;

/// The least of a general register that a variable gets. So an operand keeps its alignment to a dword.
pub(super) const UNIT: u32 = 4;

pub(in crate::finalize) struct Census {
    pub liveness: Liveness,
    pub demand: Demand,
    /// For each instruction, the bytes of general registers and of flags that are in use after it.
    pub pressure: Vec<[i32; 2]>,
    /// The most of the first.
    pub peak: i32,
}

impl Census {
    pub fn of(builder: &Builder) -> Self {
        Self::new(&builder.routine, Liveness::of(&builder.routine, builder.platform), Demand::of(builder))
    }

    /// After the instructions of each block have moved to these positions.
    pub fn reordered(self, builder: &Builder, positions: &[u32]) -> Self {
        match self.liveness.calls.is_empty() {
            true => Self::new(&builder.routine, self.liveness.reordered(positions), self.demand),
            false => Self::of(builder),
        }
    }

    fn new(routine: &Routine, liveness: Liveness, demand: Demand) -> Self {
        let pressure = demand.pressure(routine, &liveness);
        Self { peak: pressure.iter().map(|it| it[0]).max().unwrap_or(0), liveness, demand, pressure }
    }
}

/// For each position, how many of those before it are marked.
pub(super) fn count_before(marks: impl Iterator<Item = bool>) -> Vec<usize> {
    let mut count = 0;
    let step = |is_marked| {
        count += usize::from(is_marked);
        count - usize::from(is_marked)
    };
    marks.map(step).collect()
}

/// Whether it has three sources, and its result could not lie a unit further on.
fn is_ternary_bound(builder: &Builder, op: &Op) -> bool {
    op.args[DESCRIPTOR - 1].place != Place::Absent && {
        let mut moved = op.clone();
        moved.args[0].offset += UNIT;
        !builder.is_legal(&moved)
    }
}

/// The bytes that each variable takes of its file. Less than a register is a power of two, and aligned to that.
pub(in crate::finalize) struct Demand(pub Vec<u32>);

impl Demand {
    fn of(builder: &Builder) -> Self {
        let (routine, grf) = (&builder.routine, builder.grf());
        // What is only used one element at a time can lie anywhere in a register.
        let mut is_whole: Vec<_> = routine.variables.iter().map(|it| it.lowest > 0).collect();
        for op in &routine.ops {
            // Such a result lies where its partner does, or where a restriction allows.
            let is_aligned = || {
                builder.uses_accumulator(op)
                    || is_ternary_bound(builder, op)
                    || op.args.iter().any(|it| matches!(it.place, Place::Architecture(_)) || it.is_vector_immediate())
            };
            for (index, arg) in op.args.iter().enumerate() {
                match arg.place {
                    Place::Variable(var) if !is_whole[var.index()] => {
                        let is_element = if index == 0 {
                            op.it.lanes == 1 && !is_aligned()
                        } else {
                            op.it.lanes == 1 || arg.is_scalar()
                        };
                        is_whole[var.index()] = !is_element || arg.extent > 0 || arg.extra != ExtraBits::None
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
            _ => it.bytes.end.next_power_of_two().max(UNIT),
        });
        Self(bytes.collect())
    }

    fn pressure(&self, routine: &Routine, liveness: &Liveness) -> Vec<[i32; 2]> {
        let mut changes = vec![[0; 2]; routine.ops.len() + 1];
        for ((var, variable), &bytes) in (0..).map(Var).zip(&routine.variables).zip(&self.0) {
            let (whole, [ranges, _]) = (0..2 * routine.ops.len() as u32, liveness.parts(var));
            for range in if matches!(variable.home, Home::Reserved(_)) { std::slice::from_ref(&whole) } else { ranges }
            {
                changes[range.start as usize / 2][usize::from(variable.is_flag)] += bytes as i32;
                changes[range.end as usize / 2][usize::from(variable.is_flag)] -= bytes as i32;
            }
        }
        let mut sum = [0; 2];
        for change in &mut changes {
            sum = [sum[0] + change[0], sum[1] + change[1]];
            *change = sum;
        }
        (0..2).for_each(|file| add_calls(routine, liveness, &self.0, &mut changes, file));
        changes
    }
}
