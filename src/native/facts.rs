//! What the check of the scoreboard keeps of each instruction. It is little, so that a long kernel stays in the caches.

use super::footprint::{Footprint, Part, outline};
use super::waits::Tokens;
use crate::tables::native::{Encoding, Instruction, Kind};
use crate::tables::{NativePredicate, Pipe, Platform, SharedFunction};

pub(super) struct Facts {
    pub pipe: Pipe,
    /// Of its pipe, if that is in order.
    pub depth: Option<u32>,
    /// The pipe of its distance, unless that is each.
    pub awaited: Option<Pipe>,
    pub tokens: Tokens,
    pub distance: u8,
    pub token: u8,
    /// The number among the flags of the one that it has for a predicate.
    pub predicate: Option<u8>,
    pub unit: SharedFunction,
    pub atomic: bool,
    pub no_mask: bool,
    pub reads_late: bool,
    pub can_be_overtaken: bool,
    pub can_overtake: bool,
    pub drains: bool,
    pub is_awaited: bool,
    /// The [`outline`] of its reads and of its writes, or all bits if any instruction can depend on it.
    pub outlines: [u64; 2],
    /// Where each [`Use`] starts among the parts, and where the last ends.
    bounds: [u32; 5],
}

/// As in a [`Footprint`].
#[derive(Clone, Copy)]
pub(super) enum Use {
    Reads,
    Writes,
    Probes,
    /// What it reads in order to write.
    Merged,
}

pub(super) struct Survey {
    pub facts: Vec<Facts>,
    parts: Vec<Part>,
}

impl Survey {
    pub fn with_capacity(instructions: usize) -> Self {
        Self { facts: Vec::with_capacity(instructions), parts: Vec::with_capacity(6 * instructions) }
    }

    pub fn add(
        &mut self,
        it: &Instruction,
        pipe: Pipe,
        footprint: &Footprint,
        encoding: &Encoding,
        platform: Platform,
    ) {
        let Footprint { reads, writes, probes } = footprint;
        let [reads_late, can_be_overtaken, can_overtake, drains, is_awaited] = [
            encoding.late_reads,
            encoding.can_be_overtaken,
            encoding.can_overtake,
            encoding.drains_pipes,
            encoding.is_awaited,
        ]
        .map(|term| term(it, platform) != 0);
        let mut bounds = [self.parts.len() as u32; 5];
        for (end, bytes) in bounds[1..].iter_mut().zip([reads, writes, probes]) {
            self.parts.extend(bytes.0.iter().copied());
            *end = self.parts.len() as u32;
        }
        if let size @ 1..=64 = (encoding.merged_bytes)(it, platform) {
            self.parts.extend(writes.widened(size as u32));
        }
        bounds[4] = self.parts.len() as u32;
        let is_special = reads.0.iter().chain(&writes.0).any(|it| matches!(it.0.kind, Kind::State | Kind::Drained));
        let outlines = match is_special || drains || is_awaited || can_overtake {
            true => [u64::MAX; 2],
            false => [outline(&reads.0) | outline(&self.parts[bounds[3] as usize..]), outline(&writes.0)],
        };
        self.facts.push(Facts {
            pipe,
            depth: encoding.depth(pipe),
            awaited: (it.distance > 0).then(|| encoding.awaited_pipe(it, platform)).flatten(),
            tokens: Tokens::of(it, pipe, encoding),
            distance: it.distance,
            token: it.token,
            predicate: (it.predicate != NativePredicate::None).then_some(it.flag),
            unit: it.unit,
            atomic: it.atomic,
            no_mask: it.no_mask,
            reads_late,
            can_be_overtaken,
            can_overtake,
            drains,
            is_awaited,
            outlines,
            bounds,
        });
    }

    #[inline]
    pub fn used(&self, at: usize, usage: Use) -> &[Part] {
        let bounds = &self.facts[at].bounds;
        &self.parts[bounds[usage as usize] as usize..bounds[usage as usize + 1] as usize]
    }
}
