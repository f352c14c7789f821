//! Messages to a surface or a sampler that differs from lane to lane.

use super::builder::{Arg, Builder, Issue};
use super::emitter::Emitter;
use super::lanes::compare;
use crate::tables::behaviour::Role;
use crate::tables::{Condition, Feature, Type};
use crate::visa::{Exec, LabelId, Operand, Predicate, build};

impl Emitter<'_> {
    /// As the builder's. A message names one resource, so it is sent once for each that some lane asks for.
    #[inline]
    pub(super) fn issue(&mut self, issue: Issue, args: &[Arg]) {
        if issue.opcode().info().is_message {
            self.issue_for_each(issue, args)
        } else {
            Builder::issue(self, issue, args)
        }
    }

    fn issue_for_each(&mut self, issue: Issue, args: &[Arg]) {
        let resources = [Role::Surface, Role::Sampler, Role::Paired].map(|role| issue.opcode().operand_for(role));
        let differs = |at: &usize| args.get(*at).is_some_and(|arg| !arg.is_uniform());
        let Some(at) = resources.into_iter().flatten().filter(differs).min() else {
            return match self.unequal_halves(&issue, args) {
                Some(halves) => self.issue_by_halves(issue, args, halves),
                None => Builder::issue(self, issue, args),
            };
        };
        self.for_each_handle(args[at], |this, resource| {
            let mut args = args.to_vec();
            args[at] = resource;
            this.issue(issue, &args);
        });
    }

    /// As `for_each_value`, but all of an address counts.
    fn for_each_handle(&mut self, handle: Arg, body: impl FnOnce(&mut Self, Arg)) {
        if !self.platform.has(Feature::AddressedStates) || handle.bytes() != 8 {
            return self.for_each_value(handle, body);
        }
        self.for_each_value(handle.part(Type::Ud, 1), |this, _| {
            this.for_each_value(handle, |this, _| {
                let whole = this.in_first_lane(handle);
                body(this, whole)
            })
        });
    }

    /// Emits `body` as a loop that takes a trip for each dword that some lane holds, with only those lanes on.
    pub(super) fn for_each_value(&mut self, value: Arg, body: impl FnOnce(&mut Self, Arg)) {
        if value.is_uniform() {
            return body(self, value);
        }
        let [again, others, done] = [(); 3].map(|()| self.code.new_label());
        self.set_rounding(super::builder::Rounding::Rte);
        self.label(again);
        let (asked, is_served) = (value.part(Type::Ud, 0), self.flag(false));
        let first = self.in_first_lane(asked);
        self.issue(compare(Condition::Eq), &[is_served, asked, first]);
        self.go_to(others, is_served.inverted());
        body(self, first);
        self.go_to(done, Arg::Null);
        self.label(others);
        self.go_to(again, Arg::Null);
        self.label(done);
    }

    fn go_to(&mut self, label: LabelId, condition: Arg) {
        let size = if condition == Arg::Null { 1 } else { self.simd };
        let mut goto = build::goto(Exec::masked(size), Operand::Label(label));
        if let Arg::Flag(flag) = condition {
            goto.predicate = Some(Predicate::new(flag.var, flag.inverted));
        }
        self.push(goto);
    }
}
