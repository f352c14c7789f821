//! Arithmetic instructions: their operands are read, their meaning is computed, and its results are written.

use super::code::{Arithmetic, Combine, Guard, Lanes, Place, predefined};
use super::registers::Shadowed;
use crate::meaning::{Inputs, MathError, Mode, Outputs, each_lane};

/// Room for the operands of one instruction.
#[derive(Default)]
pub(crate) struct Operands {
    pub sources: Inputs,
    results: Outputs,
}

/// The lanes that the execution mask enables, those whose predicate holds, and those whose predicate is unknown.
#[derive(Clone, Copy)]
pub(crate) struct Enables {
    pub mask: u32,
    pub predicate: u32,
    pub unknown: u32,
    pub guard: Option<Guard>,
}

pub(crate) fn execute(
    instruction: &Arithmetic,
    lanes: Lanes,
    enables: Enables,
    registers: &mut Shadowed,
    operands: &mut Operands,
    math_error: MathError,
) -> Result<(), String> {
    let Enables { mask, predicate, unknown, guard } = enables;
    let active = if instruction.is_masked_by_predicate { mask & (predicate | unknown) } else { mask };
    if active == 0 {
        return Ok(());
    }
    // Lanes above the last active one need no work.
    let lanes = Lanes { count: (32 - active.leading_zeros()) as u8, ..lanes };
    for (source, vector) in instruction.sources.iter().zip(&mut operands.sources) {
        registers.read(source, lanes, active, vector)?;
    }
    let mode = Mode(registers.get(predefined::CR0 as usize, 4).0 as u32);
    instruction.computation.run(&operands.sources, &mut operands.results, active, predicate, (mode, math_error));
    for (result, vector) in instruction.results.iter().zip(&mut operands.results) {
        for lane in each_lane(unknown & active) {
            // A lane that skips a write of its own guard has a known bit there. If it would write the same, either way gives that.
            let is_same = guard.is_some_and(|guard| {
                instruction.is_masked_by_predicate
                    && guard.combine == Combine::EachLane
                    && result.place == Place::Predicate { offset: guard.offset }
                    && vector.value[lane] & 1 == u64::from(guard.invert)
            });
            if !is_same {
                vector.undefined[lane] = u64::MAX;
            }
        }
        registers.write(result, lanes, active, vector)?;
    }
    Ok(())
}
