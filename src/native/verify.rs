//! Checks machine code against the hardware's restrictions and the scoreboard.

use super::code::Code;
use super::decode::encoding;
use super::encode::form_of;
use super::finding::Finding;
use super::flow::Branch;
use super::footprint::Footprint;
use crate::tables::native::{Kind, Mark};

impl Code {
    /// The kernel has so many general `registers`.
    ///
    /// # Errors
    /// If the platform lacks one of the instructions, or a branch leads to none.
    pub fn verify(&self, registers: u32) -> Result<Vec<Finding>, String> {
        let mut findings = self.check_restrictions(registers)?;
        findings.extend(self.check_scoreboard()?);
        findings.sort_by_key(|finding| finding.at);
        Ok(findings)
    }

    fn check_restrictions(&self, registers: u32) -> Result<Vec<Finding>, String> {
        let (platform, encoding, mut findings) = (self.platform, encoding(self.platform)?, Vec::new());
        for (at, it) in self.instructions.iter().map(|placed| &placed.instruction).enumerate() {
            let mut report =
                |rule: &str, message| findings.push(Finding { at, rule: rule.into(), message, earlier: None });
            for broken in encoding.restrictions.iter().filter(|restriction| !(restriction.holds)(it, platform)) {
                report(broken.name, format!("{} ({})", broken.text, broken.source));
            }
            let form = form_of(it.opcode, platform)?;
            let Footprint { reads, writes } = Footprint::of(it, form, encoding, platform);
            let used = reads.0.iter().chain(&writes.0).filter(|(register, _)| register.kind == Kind::General);
            if let Some(last) = used.map(|(register, _)| register.number).max().filter(|&last| last >= registers) {
                report("register_count", format!("It uses r{last}, and the kernel has {registers} registers."));
            }
            if let Ok(Some(Branch::Park { until, skip, .. })) = self.branch(at, form)
                && !form.is(Mark::ParksPast)
                && (skip > until || skip <= at)
            {
                report("jump_order", "The thread's jump goes forward, and no further than the lanes'.".into());
            }
        }
        Ok(findings)
    }
}
