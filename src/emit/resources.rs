//! Messages to a surface or a sampler that differs from lane to lane.

use super::builder::{Arg, Builder, Issue};
use super::emitter::Emitter;
use super::lanes::compare;
use crate::tables::{Condition, Type, build};
use crate::visa::{Exec, LabelId, Operand, Predicate};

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
        let info = issue.opcode().info();
        let varies = |&at: &usize| !args[at].is_uniform() && matches!(info.operands[at].name, "surface" | "sampler");
        let Some(at) = (0..args.len().min(info.operands.len())).find(varies) else {
            return Builder::issue(self, issue, args);
        };
        let [again, others, done] = [(); 3].map(|()| self.code.new_label());
        self.set_rounding(super::builder::Rounding::Rte);
        self.label(again);
        let mut args = args.to_vec();
        let (asked, is_served) = (args[at].part(Type::Ud, 0), self.flag(false));
        args[at] = self.in_first_lane(asked);
        self.issue(compare(Condition::Eq), &[is_served, asked, args[at]]);
        self.go_to(others, is_served.inverted());
        self.issue(issue, &args);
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
