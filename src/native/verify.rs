//! Checks machine code against the hardware's restrictions and the scoreboard.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::code::{Code, Placed};
use super::decode::encoding;
use super::encode::form_of;
use super::finding::Finding;
use super::flow::Branch;
use super::footprint::Footprint;
use super::paths::{Paths, Witness};
use crate::tables::TokenUse;
use crate::tables::native::{Encoding, Kind, Mark, Restriction, Term};

fn message(restriction: &Restriction) -> String {
    format!("{} ({})", restriction.text, restriction.source)
}

impl Code {
    /// The kernel has so many general `registers`.
    ///
    /// # Errors
    /// If the platform lacks one of the instructions, or a branch leads to none.
    pub fn verify(&self, registers: u32) -> Result<Vec<Finding>, String> {
        let (encoding, count) = (encoding(self.platform)?, self.instructions.len());
        let (mut footprints, mut branches) = (Vec::new(), Vec::with_capacity(count));
        footprints.resize_with(count, Footprint::default);
        let mut findings = Vec::new();
        for (at, (Placed { offset, instruction, .. }, footprint)) in
            self.instructions.iter().zip(&mut footprints).enumerate()
        {
            let form = form_of(instruction.opcode, self.platform)?;
            footprint.measure(instruction, form, encoding, self.platform);
            if self.is_dummy(at) {
                footprint.writes.0.clear();
            }
            branches.push(self.branch(at, form).map_err(|why| format!("at byte {offset}, {why}"))?);
            if let Some(Branch::Park { until, skip, .. }) = branches[at]
                && !form.is(Mark::ParksPast)
                && (skip > until || skip <= at)
            {
                let message = "The thread's jump goes forward, and no further than the lanes'.".into();
                findings.push(Finding { at, rule: "jump_order".into(), message, earlier: None });
            }
        }
        findings.extend(self.check_restrictions(encoding, registers, &footprints));
        let paths = Paths::new(&self.instructions, &branches);
        findings.extend(encoding.restrictions.iter().flat_map(|restriction| self.check_stretches(restriction, &paths)));
        findings.extend(self.check_scoreboard(encoding, &footprints, &paths));
        findings.sort_by_key(|finding| finding.at);
        Ok(findings)
    }

    /// The bytes of the general registers that an instruction reads, and those that it writes.
    ///
    /// # Errors
    /// If the platform lacks the instruction.
    pub fn general_bytes(&self, at: usize) -> Result<[BTreeSet<u32>; 2], String> {
        let (it, platform) = (&self.instructions[at].instruction, self.platform);
        let Footprint { reads, writes, .. } =
            Footprint::of(it, form_of(it.opcode, platform)?, encoding(platform)?, platform);
        Ok([reads, writes].map(|bytes| {
            let general = bytes.0.into_iter().filter(|(register, _)| register.kind == Kind::General);
            general
                .flat_map(|(register, mask)| {
                    (0..64)
                        .filter(move |byte| mask >> byte & 1 == 1)
                        .map(move |byte| register.number * platform.grf_bytes() + byte)
                })
                .collect()
        }))
    }

    fn check_stretches(&self, restriction: &Restriction, paths: &Paths) -> Vec<Finding> {
        let Some((opens, closes)) = restriction.stretch else { return Vec::new() };
        let is = |term: Term<bool>, at: usize| term(&self.instructions[at].instruction, self.platform);
        if (0..self.instructions.len()).all(|at| is(restriction.holds, at)) {
            return Vec::new();
        }
        let starts =
            (0..self.instructions.len()).filter(|&at| opens.map_or(at == 0 && !is(closes, at), |opens| is(opens, at)));
        let mut waiting: Vec<_> = starts.map(|start| (start, start, Witness::default())).collect();
        let (mut seen, mut found) = (FxHashSet::default(), BTreeMap::new());
        let is_dull = |at| !is(closes, at) && is(restriction.holds, at) && opens.is_none_or(|opens| !is(opens, at));
        while let Some((start, mut at, witness)) = waiting.pop() {
            while paths.only_falls(at) && is_dull(at + 1) {
                at += 1;
            }
            for (next, witness) in
                paths.after(at, witness).into_iter().filter(|&way| !is(closes, way.0) && seen.insert(way))
            {
                found.extend((!is(restriction.holds, next)).then_some((next, start)));
                waiting.push((start, next, witness));
            }
        }
        let finding = |(at, start)| Finding {
            at,
            rule: restriction.name.into(),
            message: message(restriction),
            earlier: opens.map(|_| start),
        };
        found.into_iter().map(finding).collect()
    }

    fn check_restrictions(&self, encoding: &Encoding, registers: u32, footprints: &[Footprint]) -> Vec<Finding> {
        let (platform, mut findings) = (self.platform, Vec::new());
        let tokens = platform.register_sizes().find(|it| it.registers == registers).map(|it| it.tokens);
        for (at, it) in self.instructions.iter().map(|placed| &placed.instruction).enumerate() {
            let mut report =
                |rule: &str, message| findings.push(Finding { at, rule: rule.into(), message, earlier: None });
            if !(encoding.keeps_restrictions)(it, platform) {
                let is_broken = |rule: &&Restriction| rule.stretch.is_none() && !(rule.holds)(it, platform);
                encoding.restrictions.iter().filter(is_broken).for_each(|broken| report(broken.name, message(broken)));
            }
            let Footprint { reads, writes, .. } = &footprints[at];
            if let Some(tokens) = tokens.filter(|&tokens| it.token_use != TokenUse::None && it.token >= tokens) {
                report(
                    "token_count",
                    format!("It uses ${}, and a thread of {registers} registers has {tokens} tokens.", it.token),
                );
            }
            let used = reads.0.iter().chain(&writes.0).filter(|(register, _)| register.kind == Kind::General);
            if let Some(last) = used.map(|(register, _)| register.number).max().filter(|&last| last >= registers) {
                report("register_count", format!("It uses r{last}, and the kernel has {registers} registers."));
            }
        }
        findings
    }
}
