//! Checks machine code against the hardware's restrictions and the scoreboard.

use std::collections::BTreeSet;

use super::code::{Code, is_dummy};
use super::decode::{decode_at, encoding, offsets};
use super::encode::form_of;
use super::facts::Survey;
use super::finding::Finding;
use super::flow::Branch;
use super::footprint::Footprint;
use super::paths::{Exit, Paths};
use super::scoreboard;
use super::stretches::Stretches;
use crate::tables::native::{Instruction, Kind, Mark, NativeOpcode, Restriction};
use crate::tables::{Platform, TokenUse};

/// As [`Code::verify`], without keeping the instructions. `inspect` sees each, with its index.
pub(crate) fn verify_bytes(
    bytes: &[u8],
    platform: Platform,
    registers: u32,
    mut inspect: impl FnMut(usize, &Instruction),
) -> Result<Vec<Finding>, String> {
    let offsets = offsets(bytes, platform)?;
    verify(&offsets, platform, registers, |at, it| {
        decode_at(bytes, offsets[at], platform, it)?;
        inspect(at, it);
        Ok(())
    })
}

/// `fetch` gives each instruction once, in order.
fn verify(
    offsets: &[usize],
    platform: Platform,
    registers: u32,
    mut fetch: impl FnMut(usize, &mut Instruction) -> Result<(), String>,
) -> Result<Vec<Finding>, String> {
    let (encoding, count, mut findings) = (encoding(platform)?, offsets.len(), Vec::new());
    let (mut survey, mut exits) = (Survey::with_capacity(count), Vec::with_capacity(count));
    let mut stretches: Vec<_> = encoding.restrictions.iter().filter_map(|it| Stretches::of(it, count)).collect();
    let tokens = platform.register_sizes().find(|it| it.registers == registers).map(|it| it.tokens);
    let (mut pair, mut footprint) = ([(); 2].map(|()| Instruction::blank(NativeOpcode::Nop)), Footprint::default());
    if count > 0 {
        fetch(0, &mut pair[0])?;
    }
    for (at, offset) in offsets.iter().enumerate() {
        let has_next = (at + 1 < count).then(|| fetch(at + 1, &mut pair[1 - at % 2])).transpose()?;
        let (it, form) = (&pair[at % 2], form_of(pair[at % 2].opcode, platform)?);
        let pipe = footprint.measure(it, form, encoding, platform);
        if is_dummy(it, has_next.map(|()| &pair[1 - at % 2])) {
            footprint.writes.0.clear();
        }
        let branch = Branch::of(it, form, *offset, |target| offsets.binary_search(&target).ok());
        let branch = branch.map_err(|why| format!("at byte {offset}, {why}"))?;
        if let Some(Branch::Park { until, skip, .. }) = branch
            && !form.is(Mark::ParksPast)
            && (skip > until || skip <= at)
        {
            let message = "The thread's jump goes forward, and no further than the lanes'.".into();
            findings.push(Finding::new(at, "jump_order", message));
        }
        if !(encoding.keeps_restrictions)(it, platform) {
            let is_broken = |rule: &&Restriction| rule.stretch.is_none() && !(rule.holds)(it, platform);
            findings.extend(encoding.restrictions.iter().filter(is_broken).map(|broken| Finding::of(broken, at)));
        }
        if let Some(tokens) = tokens.filter(|&tokens| it.token_use != TokenUse::None && u32::from(it.token) >= tokens) {
            let message = format!("It uses ${}, and a thread of {registers} registers has {tokens} tokens.", it.token);
            findings.push(Finding::new(at, "token_count", message));
        }
        if let Some(last) = footprint.register_past(registers) {
            let message = format!("It uses r{last}, and the kernel has {registers} registers.");
            findings.push(Finding::new(at, "register_count", message));
        }
        exits.push(Exit::of(it, branch));
        stretches.iter_mut().for_each(|stretches| stretches.add(it, platform));
        survey.add(it, pipe, &footprint, encoding, platform);
    }
    let paths = Paths::new(&exits);
    findings.extend(stretches.iter().flat_map(|it| it.check(&paths)));
    findings.extend(scoreboard::check(&survey, encoding, &paths));
    findings.sort_by_key(|finding| finding.at);
    Ok(findings)
}

impl Code {
    /// The kernel has so many general `registers`.
    ///
    /// # Errors
    /// If the platform lacks one of the instructions, or a branch leads to none.
    pub fn verify(&self, registers: u32) -> Result<Vec<Finding>, String> {
        let offsets: Vec<_> = self.instructions.iter().map(|it| it.offset).collect();
        verify(&offsets, self.platform, registers, |at, it| {
            it.clone_from(&self.instructions[at].instruction);
            Ok(())
        })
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
}
