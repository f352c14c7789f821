//! Lowers the messages of the graphics stages.

use super::control::Branches;
use super::fusion::is_boundary;
use super::lowerer::Lowerer;
use crate::finalize::build::Send;
use crate::finalize::code::{Arg, Control, Op, Order, Place};
use crate::tables::descriptor::RawMessage;
use crate::tables::effects::PredicateUse;
use crate::tables::native::{NativeOpcode, raw};
use crate::tables::{Feature, NativePredicate, NativeType, Opcode, Property};
use crate::visa::{Exec, Instruction, Region, op};

/// A slot of the dependency register holds a thread while this bit is set.
const AWAITED: u64 = 0x8000;
const DEPENDENCIES: u32 = 8;
/// The channels of a vertex are enabled by the high word of a dword.
const CHANNEL_SHIFT: u64 = 16;

impl Lowerer<'_> {
    /// A descriptor with the indices of a surface and a sampler, as its constant bits and what is added to them.
    pub fn with_index(descriptor: u32, surface: Arg) -> (u32, Option<Arg>) {
        surface.constant().map_or((descriptor, Some(surface)), |index| (descriptor | index as u32, None))
    }

    /// `args` has the surface, the header and the values. With `is_final`, nothing follows in the kernel.
    pub fn write_target(&mut self, it: &op::RtWrite3d, args: &[Arg], mut op: Op, is_final: bool) -> Result<(), String> {
        let (index, values) = args[2..].split_at(usize::from(it.target_index).min(args.len() - 2));
        let index =
            index.first().map_or(Some(0), |it| it.constant()).filter(|_| !it.sample_index && !it.coarse_counter);
        let index = index.ok_or("it needs a header, for a sample, a counter or a target that is no constant")? as u32;
        let (lanes, first_colour) = (op.it.lanes, usize::from(it.source_alpha) + usize::from(it.sample_mask));
        let colours = values.get(first_colour..first_colour + 4).ok_or("it has fewer than four colours")?;
        let colour = colours.iter().find(|it| it.place != Place::Null).map_or(NativeType::F, |it| it.ty);
        let mut parts: Vec<_> =
            values.iter().map(|&it| if it.place == Place::Null { Arg::null(colour) } else { it }).collect();
        parts.last_mut().into_iter().filter(|_| it.stencil).for_each(|it| it.ty = NativeType::Ub);
        parts.iter_mut().for_each(|it| *it = it.block(lanes * it.ty.bytes()));
        let [is_wide, is_narrow, is_upper, is_last, per_sample, coarse, has_halves] =
            [lanes == 32, lanes == 8, op.it.first_lane >= 16, it.last, it.per_sample, it.coarse, colour.bytes() == 2]
                .map(u32::from);
        let RawMessage { function, descriptor } =
            raw::write_target(is_wide, is_narrow, is_upper, is_last, per_sample, coarse, has_halves);
        let [alpha, is_null, mask, depth, stencil] =
            [it.source_alpha, it.null_target, it.sample_mask, it.depth, it.stencil].map(u32::from);
        let extended = match self.builder.platform.has(Feature::DescribedTargets) {
            true => raw::described_target(index, alpha, is_null, mask, depth, stencil),
            false => raw::plain_target(index, alpha, is_null),
        };
        let mut payload = self.builder.gathered(&parts)?;
        if it.last && is_final {
            if self
                .function
                .instructions
                .iter()
                .any(|it| it.opcode.is(Property::Store) && it.opcode != Opcode::RtWrite3d)
            {
                self.fence_before_end()?;
            }
            (payload, op.it.ends_thread, op.control) = (self.last_payload(payload)?, true, Control::Leave);
        }
        let (none, (descriptor, surface)) = (Arg::null(NativeType::Ud), Self::with_index(descriptor, args[0]));
        let send = Send::new(
            self.builder.unit(function)?,
            [none, payload, none],
            [descriptor, extended.descriptor].map(u64::from),
        );
        // Pixels are written in the order of their primitives.
        self.builder.awaits_threads = true;
        self.builder.send(op, Send { registers: [surface, None], ..send })
    }

    /// `args` has the mask of channels, the handles, the slots and the data.
    pub fn write_urb(&mut self, it: &op::UrbWrite3d, args: &[Arg], op: Op) -> Result<(), String> {
        if !self.builder.platform.has(Feature::LegacyMessages) {
            return Err("the platform's URB takes only messages of LSC".into());
        }
        let (grf, [has_mask, _, has_slots]) = (self.builder.grf(), [0, 1, 2].map(|at| args[at].place != Place::Null));
        let mut parts = Vec::from_iter(has_slots.then(|| args[2].block(grf)));
        if has_mask {
            let (mask, shift) =
                (self.builder.temporary(NativeType::Ud, op.it.lanes), Arg::immediate(CHANNEL_SHIFT, NativeType::Uw));
            self.builder.add(op.beside(NativeOpcode::Shl, &[mask, args[0].run(NativeType::Ud, 0), shift]))?;
            parts.push(mask.block(op.it.lanes * 4));
        }
        parts.push(args[3].block(u32::from(it.outputs) * grf));
        let RawMessage { function, descriptor } = raw::write_urb(it.offset.into(), has_mask.into(), has_slots.into());
        let blocks =
            [Arg::null(NativeType::Ud), self.builder.gathered(&[args[1].block(grf)])?, self.builder.gathered(&parts)?];
        self.builder.send(
            Op { order: Order::Store, ..op },
            Send::new(self.builder.unit(function)?, blocks, [descriptor.into(), 0]),
        )
    }

    /// The wait is that of the next message in the block, or else of a fence. A bit of `mask` gives up on one thread.
    pub fn await_threads(&mut self, plan: &Branches, at: usize, it: &Instruction) -> Result<(), String> {
        let mask = self.arg(it.operand(0), 1)?;
        if mask.constant() != Some(0) {
            let slots =
                Arg::new(Place::Architecture(self.builder.architecture("tdr")?), NativeType::Uw, Region::CONTIGUOUS);
            let mut op = Op::unmasked(
                NativeOpcode::And,
                DEPENDENCIES,
                &[slots, slots, Arg::immediate(AWAITED - 1, NativeType::Uw)],
            );
            let (flag, bits) = (self.builder.flag_for(&op), self.builder.temporary(NativeType::Uw, 1));
            self.builder.scalar(NativeOpcode::Mov, &[bits, mask.if_constant(NativeType::Uw)])?;
            self.builder.scalar(NativeOpcode::Mov, &[Arg { place: Place::Flag(flag), ..bits }, bits])?;
            (op.flag, op.it.predicate) = (Some((flag, PredicateUse::Masks)), NativePredicate::Plain);
            self.builder.add(op)?;
        }
        self.builder.awaits_threads = true;
        let later = &self.function.instructions[at + 1..];
        let straight = later.iter().take_while(|it| !is_boundary(it));
        // The end of the thread is a message too.
        let ends = matches!(&later[straight.clone().count()..], [last] if last.opcode == Opcode::Ret);
        match ends && !plan.has_subroutines()
            || straight.clone().any(|it| it.opcode.is(Property::Load) || it.opcode.is(Property::Store))
        {
            true => Ok(()),
            false if self.builder.platform.has(Feature::Lsc) => {
                self.message(&op::LscFence::default().build(Exec::SCALAR), false)
            }
            false => self.message(&op::FenceLocal::default().build(Exec::SCALAR), false),
        }
    }
}
