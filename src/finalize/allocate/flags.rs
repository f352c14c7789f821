//! Gives predicates their flag registers. One that gets none lives in a general register between its uses.

use super::assign::{File, Packing, assign};
use super::census::Census;
use super::victims;
use crate::finalize::build::Builder;
use crate::finalize::code::{Arg, Control, Op, Place, Var};
use crate::finalize::liveness::Liveness;
use crate::tables::NativeType;
use crate::tables::effects::PredicateUse;
use crate::tables::native::{Kind, NativeOpcode};
use crate::visa::Region;

const FLAG_BYTES: u32 = 4;
const WORD: u32 = 2;
/// The instructions for which a spilled flag may stay in its register from one use to the next.
const LONGEST_STAY: usize = 16;

pub(in crate::finalize) fn flag_bytes(builder: &Builder) -> u32 {
    let files = builder.encoding.registers.iter().filter(|file| file.kind == Kind::Flag);
    files.map(|file| file.numbers.clone().count() as u32 * FLAG_BYTES).sum()
}

/// Gives the address of each flag, and the census of the routine as it then is.
pub(super) fn allocate_flags(builder: &mut Builder, mut census: Census) -> Result<(Vec<u32>, Census), String> {
    let bytes = flag_bytes(builder);
    let file = File {
        is_flag: true,
        registers: bytes / WORD,
        register_bytes: WORD,
        roomy_bytes: bytes as i32 - 4,
        packing: Packing::PLAIN,
        first: 0,
    };
    let (mut round, given) = (0, builder.routine.variables.len());
    loop {
        let (routine, liveness) = (&builder.routine, &census.liveness);
        let calls = (0..).zip(&routine.ops).filter(|it| matches!(it.1.control, Control::StackCall(_)));
        let calls: Vec<_> = calls.map(|(at, _)| 2 * at + 1).collect();
        let flags = (0..).map(Var).zip(&routine.variables).filter(|it| it.1.is_flag).map(|it| it.0);
        let mut spills: Vec<_> = flags.filter(|&var| calls.iter().any(|&point| liveness.covers(var, point))).collect();
        if spills.is_empty() {
            let mut addresses = vec![0; routine.variables.len()];
            let Err(failures) = assign(routine, &census, (file, None), &mut addresses) else {
                // The routine may be scheduled again, which can lengthen the lives of those that spilling has made.
                builder.routine.variables[given..].iter_mut().for_each(|it| it.is_unspillable = false);
                return Ok((addresses, census));
            };
            let mut excess = victims::excess(&census, true, bytes);
            if excess.iter().all(|&it| it <= 0) {
                (excess, round) = (victims::lack(&census, true, &failures, round), round + 1);
            }
            spills = victims::choose(routine, &census, true, excess);
            if spills.is_empty() {
                return Err("an instruction needs more flags than there are".into());
            }
        }
        spill(builder, &spills, &census.liveness)?;
        census = Census::of(builder);
    }
}

fn spill(builder: &mut Builder, spills: &[Var], liveness: &Liveness) -> Result<(), String> {
    let mut is_spilled = vec![false; builder.routine.variables.len()];
    for var in spills {
        (is_spilled[var.index()], builder.routine.variables[var.index()].is_flag) = (true, false);
    }
    let uses = builder.routine.ops.iter().filter(|op| op.flag.is_some_and(|it| is_spilled[it.0.index()])).count();
    let ops = builder.take_ops(2 * uses);
    // The flag that the instructions since the last fill use, and whether one has written it.
    let mut open: Option<(Var, bool)> = None;
    for (at, mut op) in ops.iter().cloned().enumerate() {
        for arg in &mut op.args {
            if let Place::Flag(var) = arg.place
                && is_spilled[var.index()]
            {
                arg.place = Place::Variable(var);
            }
        }
        let Some((var, usage)) = op.flag.filter(|it| is_spilled[it.0.index()]) else {
            builder.push(op);
            continue;
        };
        let bytes = builder.routine.variables[var.index()].bytes.end;
        let ty = if bytes == FLAG_BYTES { NativeType::Ud } else { NativeType::Uw };
        let (flag, was_written) = open.unwrap_or_else(|| (builder.local(bytes, true), false));
        builder.routine.variables[flag.index()].is_unspillable = true;
        let (kept, loaded) = (Arg::scalar(var, 0, ty), Arg::new(Place::Flag(flag), ty, Region::SCALAR));
        // Lanes that are off keep their bits.
        if open.is_none() && liveness.covers(var, 2 * at as u32) {
            builder.scalar(NativeOpcode::Mov, &[loaded, kept])?;
        }
        op.flag = Some((flag, usage));
        builder.push(op);
        let is_written = was_written || usage == PredicateUse::Written;
        open = is_used_again(&ops[at..], var).then_some((flag, is_written));
        if open.is_none() && is_written {
            builder.scalar(NativeOpcode::Mov, &[kept, loaded])?;
        }
    }
    Ok(())
}

/// Whether the first instruction's flag is the next that any needs, and soon, as it is for its other half.
fn is_used_again(ops: &[Op], flag: Var) -> bool {
    let is_plain = |op: &&Op| {
        let names_flag = |place| matches!(place, Place::Flag(_)) || place == Place::Variable(flag);
        op.control == Control::None && !op.args.iter().any(|it| names_flag(it.place))
    };
    let mut flags = ops.iter().take(LONGEST_STAY).take_while(is_plain).filter_map(|op| op.flag);
    flags.nth(1).is_some_and(|it| it.0 == flag)
}
