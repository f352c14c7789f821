//! What compiles, but is probably not what its author meant.

use std::collections::BTreeMap;

use super::backend::{Job, Prepared};
use super::explain::{LiveValue, live_at_peak};
use super::width;
use crate::analysis::Uniformity;
use crate::emit::Routine;
use crate::error::{Error, ErrorKind};
use crate::ir::{Flags, Function, Location, Op, Value};
use crate::tables::behaviour::Role;
use crate::tables::{Mark, Spread};

/// Private memory beyond this many bytes a work-item takes gigabytes on a large device.
const LARGE_PRIVATE_BYTES: u64 = 8 << 10;
/// A warning about a spill lists the live values of this many statements.
const STATEMENTS_SHOWN: usize = 6;

impl Job<'_> {
    fn warning(self, location: Location, message: String) -> Error {
        let place = self.module.place(location).or_else(|| self.module.place(self.module.functions[self.id].location));
        Error::new(ErrorKind::Input, message).at(place)
    }

    pub(super) fn warnings(self, prepared: &Prepared) -> Vec<Error> {
        let name = &self.module.functions[self.id].name;
        let mut warnings = Vec::new();
        for Routine { function, id, .. } in &prepared.routines {
            for barrier in divergent_barriers(function) {
                let message = format!(
                    "in kernel `{name}`, whether this barrier is reached may differ between work-items\n\
                     unless all of a work-group reach it, or none, the kernel can hang"
                );
                warnings.push(self.warning(function[barrier].location, message));
            }
            for value in function.instructions().filter(|&value| matches!(function[value].op, Op::Intrinsic(_))) {
                warnings.extend(forbidden_matrix(function, value).map(|it| self.warning(function[value].location, it)));
            }
            if let Some(bytes) =
                function.slots.iter().map(|slot| slot.bytes).max().filter(|&it| it > LARGE_PRIVATE_BYTES)
            {
                let message = format!(
                    "in kernel `{name}`, a private array takes {bytes} bytes for each work-item\n\
                     the driver reserves that for every lane of every hardware thread"
                );
                let location = largest_array_use(&self.module.functions[*id]).unwrap_or(function.location);
                warnings.push(self.warning(location, message));
            }
        }
        let (items, most) = (self.kernel.required_work_group_size, self.options.platform.max_work_group_size());
        let items = items.into_iter().flatten().fold(1u64, |items, size| items.saturating_mul(size.into()));
        if items > most.into() {
            let message = format!(
                "kernel `{name}` requires work-groups of {items} work-items, and those of {} have at most {most}\n\
                 the driver will refuse to launch it",
                self.options.platform
            );
            warnings.push(self.warning(self.module.functions[self.id].location, message));
        }
        warnings.dedup_by(|a, b| (&a.message, &a.place) == (&b.message, &b.place));
        warnings
    }

    pub(super) fn depth_warning(self, depth: u64, frame: u64) -> Error {
        let name = &self.module.functions[self.id].name;
        let message = format!(
            "in the binary, kernel `{name}` stops at a depth of {depth} calls, before its stack is full\n\
             each call saves {frame} bytes of registers, and scratch memory holds no more"
        );
        self.warning(Location::default(), message)
    }

    pub(super) fn spill_warning(self, prepared: &Prepared, lanes: u32, spilled: u64, registers: u32) -> Error {
        let (platform, name) = (self.options.platform, &self.module.functions[self.id].name);
        let mut message = format!("kernel `{name}` spills {spilled} bytes at SIMD{lanes} with {registers} registers");
        let (location, live) = live_at_peak(self.module, &prepared.routines, lanes);
        let groups = by_statement(&live);
        for values in groups.iter().take(STATEMENTS_SHOWN) {
            let (first, bytes) = (values[0], values.iter().map(|value| value.bytes).sum::<u64>());
            let what = match (values.len(), &first.variable) {
                (1, _) => first.what.clone(),
                (count, Some(variable)) => format!("{count} values for `{variable}`"),
                (count, None) => format!("{count} values"),
            };
            let place = first.place.as_ref().map(|it| format!(", made at {}:{}", it.file, it.line)).unwrap_or_default();
            message += &format!("\nlive here: {what} ({bytes} bytes){place}");
        }
        if let others @ 1.. = groups.iter().skip(STATEMENTS_SHOWN).map(Vec::len).sum::<usize>() {
            message += &format!("\nand {others} more values; `xegen explain` lists them");
        }
        let (needed, most) = (width::registers(&prepared.routines, platform, lanes), platform.most_registers());
        if registers < most {
            let verdict = if needed <= most { "should cure it" } else { "would not cure it" };
            message += &format!("\nit needs about {needed} registers, so `--grf {most}` {verdict}");
        }
        self.warning(location, message)
    }
}

/// The values that one line makes for one variable, those with the most bytes first.
fn by_statement(live: &[LiveValue]) -> Vec<Vec<&LiveValue>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for value in live {
        let line = value.place.as_ref().map(|place| (&place.file, place.line)).ok_or(&value.what);
        groups.entry((line, &value.variable)).or_default().push(value);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_cached_key(|values| std::cmp::Reverse(values.iter().map(|value| value.bytes).sum::<u64>()));
    groups
}

/// Where a function first uses its largest private array.
fn largest_array_use(function: &Function) -> Option<Location> {
    let slots = function.nodes.ids().filter(|&value| function[value].op == Op::Slot);
    let largest = slots.max_by_key(|&value| function.slots[function[value].immediate as usize].bytes)?;
    let users = function.instructions().filter(|&value| function.operands(value).contains(&largest));
    users.map(|value| function[value].location).find(|location| location.line > 0)
}

/// The work-group barriers that are under a condition which may differ within a work-group.
fn divergent_barriers(function: &Function) -> Vec<Value> {
    let is_barrier = |&value: &Value| function[value].op.is(Mark::Barrier) && function.operands(value).is_empty();
    let mut barriers: Vec<_> = function.instructions().filter(is_barrier).collect();
    if barriers.is_empty() || function.kernel.is_none() {
        return Vec::new();
    }
    // A program without races reads the same at one address in all its work-items.
    let mut trusted = function.clone();
    for load in function.instructions().filter(|&value| matches!(function[value].op, Op::Load | Op::LoadBuffer)) {
        trusted[load].op = Op::Load;
        trusted[load].flags |= Flags::INVARIANT;
    }
    let uniformity = Uniformity::within(&trusted, Spread::Group);
    barriers.retain(|&barrier| uniformity.is_divergent(uniformity.homes[barrier]));
    barriers
}

/// What is wrong with the constant width or pitch of a 2D block message's matrix.
fn forbidden_matrix(function: &Function, value: Value) -> Option<String> {
    // Both are given less one.
    let bytes = |role| {
        let place = function[value].op.signature().operand_for(role)?;
        function.constant_bits(function.operand(value, place)).map(|bits| (bits as u32).wrapping_add(1).into())
    };
    let reason = crate::tables::behaviour::broken_matrix_rule(bytes(Role::LastByte), bytes(Role::Pitch))?;
    Some(format!("the matrix of this 2D block message {reason}"))
}
