//! How much of the registers a routine needs, and where.

use super::calls::add_calls;
use crate::finalize::build::Builder;
use crate::finalize::code::{Home, Op, Place, Routine, Var};
use crate::finalize::liveness::Liveness;
use crate::tables::ExtraBits;

/// The least of a general register that a variable gets. So an operand keeps its alignment to a dword.
pub(super) const UNIT: u32 = 4;

pub(in crate::finalize) struct Census {
    pub liveness: Liveness,
    pub demand: Demand,
    /// For each instruction, the bytes of general registers and of flags that are in use after it.
    pub pressure: Vec<[i32; 2]>,
    /// The most of the first, and of the second.
    pub peak: i32,
    pub flag_peak: i32,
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
        let [peak, flag_peak] = highest(&pressure);
        Self { peak, flag_peak, liveness, demand, pressure }
    }
}

/// The most bytes of each file.
pub(in crate::finalize) fn highest(pressure: &[[i32; 2]]) -> [i32; 2] {
    pressure.iter().fold([0; 2], |most, it| [most[0].max(it[0]), most[1].max(it[1])])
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

/// The least bytes by which the scalar result of an instruction can be moved within its register.
fn alignment(builder: &Builder, op: &Op) -> u32 {
    // It lies where its partner does.
    if builder.uses_accumulator(op)
        || op.args.iter().any(|it| matches!(it.place, Place::Architecture(_)) || it.is_vector_immediate())
    {
        return builder.grf();
    }
    let can_move = |&bytes: &u32| {
        let mut moved = op.clone();
        moved.args[0].offset += bytes;
        builder.is_legal(&moved)
    };
    let mut steps = (UNIT.ilog2()..builder.grf().ilog2()).map(|power| 1 << power);
    if op.is_ternary() { steps.find(can_move).unwrap_or(builder.grf()) } else { UNIT }
}

/// The bytes that each variable takes of its file. Less than a register is a power of two, and aligned to that.
pub(in crate::finalize) struct Demand(pub Vec<u32>);

impl Demand {
    fn of(builder: &Builder) -> Self {
        let (routine, grf) = (&builder.routine, builder.grf());
        // What is only used one element at a time can share a register.
        let mut least: Vec<_> = routine.variables.iter().map(|it| if it.lowest > 0 { grf } else { UNIT }).collect();
        for op in &routine.ops {
            for (index, arg) in op.args.iter().enumerate() {
                match arg.place {
                    Place::Variable(var) if least[var.index()] < grf => {
                        let is_element = op.it.lanes == 1 || index > 0 && arg.is_scalar();
                        let own = match is_element && arg.extent == 0 && arg.extra == ExtraBits::None {
                            true if index == 0 => alignment(builder, op),
                            true => UNIT,
                            false => grf,
                        };
                        least[var.index()] = own.max(least[var.index()]);
                    }
                    Place::AddressOf(var) => least[var.index()] = grf,
                    _ => {}
                }
            }
        }
        let bytes = routine.variables.iter().zip(least).map(|(it, least)| match it.home {
            Home::Input(_) => it.bytes.len() as u32,
            _ if it.is_flag => it.bytes.end,
            _ if least == grf || it.bytes.end > grf => it.bytes.end.next_multiple_of(grf),
            _ => it.bytes.end.next_power_of_two().max(least),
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
