//! Gives the variables their general registers.

use super::assign::{File, Order, assign};
use super::banks::Banks;
use super::census::Census;
use super::flags::allocate_flags;
use super::narrow::narrow;
use super::scratch::Scratch;
use super::victims;
use crate::finalize::build::Builder;
use crate::finalize::code::Control;
use crate::tables::RegisterSize;

/// Each sweep leaves fewer gaps than the one before, and makes more instructions wait for a register. It has the share
/// of the registers, in hundredths, up to which they rotate.
const SWEEPS: [(u32, Order); 4] = [
    (70, Order::PLAIN),
    (70, Order { choosy_points: 48, passed_first: false }),
    (0, Order { choosy_points: 48, passed_first: true }),
    (0, Order { choosy_points: 0, passed_first: false }),
];
/// The registers that are left for the values that are loaded again.
const SPARE_REGISTERS: u32 = 2;
/// With fewer to spare, the gaps between variables may leave one out.
const GAP_REGISTERS: u32 = 6;

fn general(builder: &Builder, registers: u32, (share, order): (u32, Order)) -> File {
    let register_bytes = builder.grf();
    File {
        is_flag: false,
        registers,
        register_bytes,
        roomy_bytes: (registers * register_bytes * share / 100) as i32,
        order,
        first: 0,
    }
}

/// Gives each variable's address, in the first of `files` that holds all variables, or else with spills in the last. The payload
/// ends before the register `first`. Unless it `may_spill`, it gives nothing instead, where no call has saved registers.
pub(in crate::finalize) fn allocate(
    builder: &mut Builder,
    census: Census,
    scratch: &mut Scratch,
    files: &[RegisterSize],
    first: u32,
    mut may_spill: bool,
) -> Result<Option<(Vec<u32>, RegisterSize)>, String> {
    let (mut addresses, mut census) = allocate_flags(builder, census)?;
    if builder.routine.ops.iter().any(|op| matches!(op.control, Control::StackCall(_))) {
        scratch.save_around_calls(builder, &census.liveness)?;
        (census, may_spill) = (Census::of(builder), true);
    }
    let (grf, last) = (builder.grf(), files[files.len() - 1]);
    let room = ((last.registers - GAP_REGISTERS) * grf) as i32;
    if census.peak > room && narrow(builder, &census, room)? {
        census = Census::of(builder);
    }
    let (mut excess, mut round) = (None, 0);
    if census.peak > (last.registers * grf) as i32 {
        excess = Some(victims::excess(&census, false, (last.registers - SPARE_REGISTERS) * grf));
    }
    loop {
        if let Some(excess) = excess {
            if !may_spill {
                return Ok(None);
            }
            let spills = victims::choose(&builder.routine, &census, false, excess);
            if spills.is_empty() {
                return Err("the operands of one instruction do not fit its registers".into());
            }
            scratch.spill(builder, spills, &census.liveness)?;
            census = Census::of(builder);
        }
        addresses.resize(builder.routine.variables.len(), 0);
        let (banks, mut failures) = (Banks::of(&builder.routine, builder.platform), Vec::new());
        let is_tried = |it: &&RegisterSize| {
            it.registers == last.registers || scratch.bytes == 0 && census.peak <= (it.registers * grf) as i32
        };
        let sweeps = SWEEPS.into_iter().filter(|it| !it.1.passed_first || !census.liveness.calls.is_empty());
        for (&size, sweep) in files.iter().filter(is_tried).flat_map(|it| sweeps.clone().map(move |sweep| (it, sweep)))
        {
            let file = File { first, ..general(builder, size.registers, sweep) };
            match assign(&builder.routine, &census, (file, Some(&banks)), &mut addresses) {
                Ok(()) => return Ok(Some((addresses, size))),
                Err(lacking) => failures = lacking,
            }
        }
        (excess, round) = (Some(victims::lack(&census, false, &failures, round)), round + 1);
    }
}

/// Each `part` of the prolog has its own registers near the last, so that nothing soon waits for its messages to read them.
pub(in crate::finalize) fn allocate_prolog(builder: &Builder, registers: u32, part: u32) -> Result<Vec<u32>, String> {
    let file = File { first: registers - 12 + 4 * part, ..general(builder, registers, (100, Order::PLAIN)) };
    let mut addresses = vec![0; builder.routine.variables.len()];
    let fitted = assign(&builder.routine, &Census::of(builder), (file, None), &mut addresses);
    fitted.map(|()| addresses).map_err(|_| "its inputs leave its prolog no registers".into())
}
