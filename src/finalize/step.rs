//! An instruction on registers, with the bytes that it uses.

use std::ops::Range;

use smallvec::SmallVec;

use super::code::{Control, Label};
use crate::native::{Half, Instruction};
use crate::tables::NativeFunction;
use crate::tables::native::NativeOpcode;
use crate::visa::Location;

/// The bytes of general registers count from 0, and those of each architecture register from its own place after this.
pub(super) const ARCHITECTURE: u32 = 1 << 16;
/// The flags count bits, after all of those.
pub(super) const FLAGS: u32 = 1 << 20;

#[derive(Clone, Default)]
pub(super) struct Bytes {
    pub ranges: SmallVec<[Range<u32>; 3]>,
    /// Two that have no bit in common here have no byte in common.
    pub outline: u64,
}

pub(super) struct Step {
    pub it: Instruction,
    pub control: Control,
    /// Where the thread goes on if no lane stays on, unless that is the next instruction.
    pub skip: Option<Label>,
    pub reads: Bytes,
    pub writes: Bytes,
    /// The pipes must be empty before it.
    pub drains: bool,
    /// The instruction after it waits for it.
    pub is_state: bool,
    /// It starts a line of the instruction cache.
    pub is_aligned: bool,
    /// If it spills or fills, whether it stores.
    pub transfer: Option<bool>,
    pub symbol: Option<Box<(String, Half)>>,
    pub location: Location,
    /// That of the instruction that it was placed from, or 0.
    pub number: u32,
}

/// Steps to add, in order, each with the position of the one that it goes before.
pub(super) type Additions = Vec<(usize, Step)>;

pub(super) fn merged<'a>(steps: Vec<&'a mut Step>, additions: &'a mut Additions) -> Vec<&'a mut Step> {
    let (mut all, mut additions) = (Vec::with_capacity(steps.len() + additions.len()), additions.iter_mut().peekable());
    for (at, step) in steps.into_iter().enumerate() {
        while let Some((_, added)) = additions.next_if(|it| it.0 == at) {
            all.push(added);
        }
        all.push(step);
    }
    all.extend(additions.map(|it| &mut it.1));
    all
}

pub(super) fn sync(function: NativeFunction) -> Instruction {
    Instruction { lanes: 1, function, ..Instruction::blank(NativeOpcode::Sync) }
}

impl Bytes {
    pub fn push(&mut self, bytes: Range<u32>) {
        let (first, end) = (bytes.start / 32, bytes.end.div_ceil(32));
        self.outline |= (u64::MAX.unbounded_shr(64u32.saturating_sub(end - first))).rotate_left(first);
        self.ranges.push(bytes);
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// Only those of its ranges count that start `within`.
    #[inline]
    pub fn meets_within(&self, other: &Self, within: impl Fn(u32) -> bool) -> bool {
        let meets = |a: &Range<u32>| other.ranges.iter().any(|b| a.start < b.end && b.start < a.end);
        self.outline & other.outline != 0 && self.ranges.iter().any(|it| within(it.start) && meets(it))
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.meets_within(other, |_| true)
    }

    pub fn has_all_of(&self, other: &Self) -> bool {
        other.ranges.iter().all(|it| self.ranges.contains(it))
    }

    pub fn add(&mut self, other: &Self) {
        for range in &other.ranges {
            if !self.ranges.contains(range) {
                self.push(range.clone());
            }
        }
    }
}

impl Step {
    #[inline(always)]
    pub fn new(it: Instruction, control: Control) -> Self {
        Self {
            it,
            control,
            skip: None,
            reads: Bytes::default(),
            writes: Bytes::default(),
            drains: false,
            is_state: false,
            is_aligned: false,
            transfer: None,
            symbol: None,
            location: Location::default(),
            number: 0,
        }
    }

    pub fn label(label: Label) -> Self {
        Self::new(Instruction::blank(NativeOpcode::Nop), Control::Label(label))
    }
}
