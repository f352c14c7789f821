//! Gives the variables their general registers.

use super::assign::{File, Packing, assign};
use super::banks::Banks;
use super::census::Census;
use super::flags::allocate_flags;
use super::narrow::narrow;
use super::scratch::Scratch;
use super::spill::{Copies, spill};
use super::victims;
use crate::finalize::build::Builder;
use crate::finalize::code::Control;
use crate::tables::RegisterSize;

/// Each sweep packs in another way, and the later ones make more instructions wait for a register. It has the share
/// of the registers, in hundredths, up to which they rotate.
const SWEEPS: [(u32, Packing); 4] = [
    (70, Packing { choosy_points: 48, passed_first: false, weighs_life: true }),
    (70, Packing { choosy_points: 12, passed_first: false, weighs_life: false }),
    (0, Packing { choosy_points: 48, passed_first: true, weighs_life: false }),
    (0, Packing { choosy_points: 0, passed_first: false, weighs_life: true }),
];
/// The registers that are left for the values that are loaded again, and those of them in which no copy waits for its next use.
const SPARE_REGISTERS: u32 = 7;
const PASSING_REGISTERS: u32 = 3;
/// With fewer to spare, the gaps between variables may leave one out.
const GAP_REGISTERS: u32 = 6;

fn general(builder: &Builder, registers: u32, (share, packing): (u32, Packing)) -> File {
    let register_bytes = builder.grf();
    File {
        is_flag: false,
        registers,
        register_bytes,
        roomy_bytes: (registers * register_bytes * share / 100) as i32,
        packing,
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
    let (mut excess, mut round) = (excess(builder, &mut census, last.registers)?, 0);
    loop {
        if let Some(excess) = excess {
            if !may_spill {
                return Ok(None);
            }
            census = spilled(builder, &census, scratch, (last.registers, Copies::Fixed), excess)?;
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

/// The bytes of so many registers that gaps seldom take.
fn room(builder: &Builder, registers: u32) -> i32 {
    ((registers - GAP_REGISTERS) * builder.grf()) as i32
}

/// For each instruction, the bytes to spill, if the pressure says that some must be.
fn excess(builder: &mut Builder, census: &mut Census, registers: u32) -> Result<Option<Vec<i32>>, String> {
    let (room, grf) = (room(builder, registers), builder.grf());
    if census.peak > room && narrow(builder, census, room)? {
        *census = Census::of(builder);
    }
    Ok((census.peak > (registers * grf) as i32)
        .then(|| victims::excess(census, false, (registers - SPARE_REGISTERS) * grf)))
}

fn spilled(
    builder: &mut Builder,
    census: &Census,
    scratch: &mut Scratch,
    (registers, copies): (u32, Copies),
    excess: Vec<i32>,
) -> Result<Census, String> {
    let spills = victims::choose(&builder.routine, census, false, excess);
    if spills.is_empty() {
        return Err("the operands of one instruction do not fit its registers".into());
    }
    let room = ((registers - PASSING_REGISTERS) * builder.grf()) as i32;
    spill(builder, scratch, spills, census, copies, room).map(|()| Census::of(builder))
}

/// Spills what the pressure demands, so that the scheduler can move the loads and use what is then free. If it has, it gives
/// the bytes that the scheduler may fill.
pub(in crate::finalize) fn spill_ahead(
    builder: &mut Builder,
    census: &mut Census,
    scratch: &mut Scratch,
    registers: u32,
) -> Result<Option<i32>, String> {
    let is_over = census.peak > (registers * builder.grf()) as i32;
    let Some(excess) = is_over.then(|| excess(builder, census, registers)).transpose()?.flatten() else {
        return Ok(None);
    };
    *census = spilled(builder, census, scratch, (registers, Copies::Movable), excess)?;
    Ok(Some(room(builder, registers)))
}

/// Each `part` of the prolog has its own registers near the last, so that nothing soon waits for its messages to read them.
pub(in crate::finalize) fn allocate_prolog(builder: &Builder, registers: u32, part: u32) -> Result<Vec<u32>, String> {
    let file = File { first: registers - 12 + 6 * part, ..general(builder, registers, (100, Packing::PLAIN)) };
    let mut addresses = vec![0; builder.routine.variables.len()];
    let fitted = assign(&builder.routine, &Census::of(builder), (file, None), &mut addresses);
    fitted.map(|()| addresses).map_err(|_| "its inputs leave its prolog no registers".into())
}
