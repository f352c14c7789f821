//! Adds the instructions that workarounds demand before or between others, once the registers are known.

use super::build::Builder;
use super::code::{Arg, Control, Home, Label, Op, Variable};
use super::lower::frame;
use super::place::place;
use super::step::{Additions, Step};
use crate::native::Instruction;
use crate::tables::lowering::{Base, Lowered};
use crate::tables::native::{Encoding, NativeOpcode, Operand};
use crate::tables::{Feature, NativeType, OperandPlace, Platform};

const SEQUENCES: [Lowered; 3] = [Lowered::Before, Lowered::BeforeWithLargeFile, Lowered::BetweenSources];

/// Whether any of them writes the bytes that the frame has for that.
pub(super) fn need_scrap(platform: Platform) -> bool {
    let ways = platform.lowerings().iter().filter(|it| SEQUENCES.contains(&it.subject)).flat_map(|it| it.ways);
    ways.flat_map(|way| way.actions).any(|action| action.operands[0].base == Base::Operand(0))
}

/// A thread starts at the first step, or at `second`.
pub(super) fn find(
    steps: &[&mut Step],
    (platform, encoding): (Platform, &'static Encoding),
    (frame_register, registers): (u32, u32),
    second: Option<Label>,
) -> Result<Additions, String> {
    let (mut builder, mut all) = (Builder::new(platform, encoding), Additions::new());
    let scrap = Variable { bytes: frame::SCRAP, home: Home::Reserved(frame_register), ..Variable::default() };
    let operands = [Arg::scalar(builder.routine.declare(scrap), 0, NativeType::Uw), builder.header];
    let (op, addresses) =
        (Op::unmasked(NativeOpcode::Nop, 1, &operands.map(|it| it.run(NativeType::Uw, 0))), [0, frame_register]);
    let [before, with_large_file, between] = SEQUENCES.map(|it| builder.lowering(it).map_or(&[][..], |it| it.ways));
    let (mut kept, mut is_start) = ((0, None), true);
    for (at, step) in steps.iter().enumerate() {
        if let Control::Label(label) = step.control {
            is_start |= Some(label) == second;
            continue;
        }
        // Some hardware sets the mask up during the first instruction.
        if std::mem::take(&mut is_start) && !step.it.no_mask {
            builder.scalar(NativeOpcode::Mov, &[Arg::null(NativeType::Ud), Arg::dword(0)])?;
        }
        builder.interlude(before, &op, &step.it)?;
        if registers > platform.grf_count() {
            builder.interlude(with_large_file, &op, &step.it)?;
        }
        if let own @ 1.. = (encoding.kept_sources)(&step.it, platform) {
            let clashes = kept.0 & (encoding.refused_sources)(&step.it, platform);
            let shares = |earlier: &[Operand; 4]| {
                (1..4).any(|at| clashes >> (4 * (at - 1)) & 0xf != 0 && may_share(&earlier[at], &step.it.operands[at]))
            };
            if kept.1.is_some_and(shares) {
                builder.interlude(between, &op, &step.it)?;
            }
            kept = (own, Some(&step.it.operands));
        }
        if builder.routine.variables.len() > addresses.len() {
            return Err("the lowering of a workaround needs a copy, and has no register for it".into());
        } else if !builder.routine.ops.is_empty() {
            let mut added = Vec::new();
            place(&builder, &addresses.map(|it| it * platform.grf_bytes()), 0, &mut added)?;
            all.extend(added.into_iter().map(|it| (at, it)));
            builder.routine.ops.clear();
        }
    }
    if platform.has(Feature::WaEndPrefetch) && steps.last().is_some_and(|it| it.it.ends_thread) {
        all.push((steps.len(), Step::new(Instruction::blank(NativeOpcode::Nop), Control::None)));
    }
    Ok(all)
}

/// An operand that is no scalar can reach the next register.
fn may_share(a: &Operand, b: &Operand) -> bool {
    let last = |it: &Operand| it.number + u32::from(it.vertical != 0 || it.stride != 0);
    [a.place, b.place] == [OperandPlace::General; 2] && a.number <= last(b) && b.number <= last(a)
}
