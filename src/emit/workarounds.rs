//! Code that steps round faults of the hardware, and the options that make the finalizer do so.

use super::builder::{Arg, Builder, Issue, Rounding};
use super::emitter::Emitter;
use super::lanes::compare;
use crate::options::{Options, Switch};
use crate::tables::behaviour::Role;
use crate::tables::{Condition, Feature, FenceScope, Opcode, OperandKind, Property, Type};
use crate::visa::{Exec, FinalizerOption, Function, Instruction, op};

const FINALIZER_OPTIONS: [(Feature, FinalizerOption); 8] = [
    (Feature::WaNoMask, FinalizerOption::NoMaskWa),
    (Feature::WaNoMask, FinalizerOption::NoScalarJump),
    (Feature::WaWritesBeforeEnd, FinalizerOption::ClearWrites),
    (Feature::WaFenceBeforeEnd, FinalizerOption::FenceBeforeEnd),
    (Feature::WaFenceAction, FinalizerOption::FenceActionWa),
    (Feature::WaSendOverlap, FinalizerOption::NoSendOverlap),
    (Feature::WaSendPayloadReuse, FinalizerOption::PayloadReuseWa),
    (Feature::WaSamplerHeader, FinalizerOption::SamplerHeaderWa),
];

/// Intel's finalizer would fold the constant of an earlier sum or product into it, though that one wraps.
fn saturates_integers(it: &Instruction) -> bool {
    matches!(it.opcode, Opcode::Add | Opcode::Mul) && it.saturate && it.operand(0).ty().is_some_and(|ty| !ty.is_float())
}

/// Intel's finalizer would let the callee's unmasked spills overwrite those of lanes that wait in the caller.
fn calls_subroutine(it: &Instruction) -> bool {
    it.opcode == Opcode::Call
}

/// The platform's own options and those of its workarounds, for a kernel with these stack functions.
pub(super) fn finalizer_options(options: &Options, kernel: &Function, functions: &[Function]) -> Vec<FinalizerOption> {
    let nests_calls = functions.iter().flat_map(|it| &it.instructions).any(|it| it.opcode == Opcode::Fcall);
    let fuses_calls = nests_calls && !options.has(Switch::NoEuFusion);
    let calls = fuses_calls.then_some((Feature::WaFusedCalls, FinalizerOption::FusedCallWa));
    let needed = FINALIZER_OPTIONS.into_iter().chain(calls).filter(|&(feature, _)| options.platform.has(feature));
    let instructions = || functions.iter().chain([kernel]).flat_map(|it| &it.instructions);
    let faulty = [
        instructions().any(saturates_integers).then_some(FinalizerOption::NoReassociation),
        instructions().any(calls_subroutine).then_some(FinalizerOption::NoSharedSpills),
    ];
    let own = FinalizerOption::split(options.platform.finalizer_options());
    own.chain(needed.map(|(_, option)| option)).chain(faulty.into_iter().flatten()).collect()
}

impl Emitter<'_> {
    /// Intel's finalizer adds no fence where a render-target write ends the thread.
    pub(super) fn fence_before_last_write(&mut self) {
        let may_store = |it: &Instruction| {
            it.opcode.is(Property::Store) && it.opcode != Opcode::RtWrite3d
                || matches!(it.opcode, Opcode::Call | Opcode::Fcall | Opcode::Ifcall)
        };
        if self.platform.has(Feature::WaFenceBeforeEnd) && self.code.instructions.iter().any(may_store) {
            self.push(op::LscFence { scope: FenceScope::Tile, ..Default::default() }.build(Exec::SCALAR));
        }
    }

    /// The upper halves of a message's addresses, if lanes may differ in them and the hardware cannot bear that.
    pub(super) fn unequal_halves(&self, issue: &Issue, args: &[Arg]) -> Option<Arg> {
        if !self.platform.has(Feature::WaAddressHalves) || self.context.trusts_addresses {
            return None;
        }
        // The load/store cache is free of the fault, and a block has one address.
        let info = issue.opcode().info();
        let at = issue.opcode().operand_for(Role::Address).filter(|_| !info.needs.contains(&Feature::Lsc))?;
        let addresses = args.get(at).filter(|_| !info.operands[at].takes(OperandKind::Scalar))?;
        (addresses.bytes() == 8 && !addresses.is_uniform()).then(|| addresses.part(Type::Ud, 1))
    }

    /// Sends a message once for each upper half that some lane has.
    pub(super) fn issue_by_halves(&mut self, issue: Issue, args: &[Arg], halves: Arg) {
        if self.unmasked_since.is_some() {
            return self.fail("in an unmasked region it needs `-cl-intel-disable-a64WA`");
        }
        let [again, skip] = [(); 2].map(|()| self.code.new_label());
        self.set_rounding(Rounding::Rte);
        self.label(again);
        let (first, waits) = (self.in_first_lane(halves), self.flag(false));
        self.issue(compare(Condition::Ne), &[waits, halves, first]);
        self.branch(waits, skip);
        Builder::issue(self, issue, args);
        self.label(skip);
        self.branch(waits, again);
    }
}
