//! How much of the registers a routine needs, and where.

use crate::finalize::build::Builder;
use crate::finalize::code::{Home, Place, Routine};
use crate::finalize::liveness::Liveness;
use crate::tables::ExtraBits;
use crate::tables::native::NativeOpcode;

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
    pub fn of(Builder { routine, platform, .. }: &Builder) -> Self {
        let (liveness, demand) = (Liveness::of(routine, *platform), Demand::of(routine, platform.grf_bytes()));
        let pressure = demand.pressure(routine, &liveness);
        Self { peak: pressure.iter().map(|it| it[0]).max().unwrap_or(0), liveness, demand, pressure }
    }
}

/// The bytes that each variable takes of its file. Less than a register is a power of two, and aligned to that.
pub(in crate::finalize) struct Demand(pub Vec<u32>);

impl Demand {
    fn of(routine: &Routine, grf: u32) -> Self {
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
            _ => it.bytes.end.next_power_of_two().max(UNIT),
        });
        Self(bytes.collect())
    }

    fn pressure(&self, routine: &Routine, liveness: &Liveness) -> Vec<[i32; 2]> {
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
