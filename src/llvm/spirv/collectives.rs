//! Barriers, atomics, and the operations of sub-groups and work-groups.

use heck::ToSnakeCase;
use spirv::Op;

use super::builtins::{Argument, Call, int, unsigned};
use super::words::{Id, take};
use super::{Result, Translator};

const WORK_GROUP: u64 = 2;
/// The bits of memory semantics that order accesses.
const ACQUIRES: u64 = 0x1a;
const RELEASES: u64 = 0x1c;
const LOCAL_AND_GLOBAL: u64 = 0x300;

impl Translator<'_> {
    /// What is not constant is taken at its strongest.
    fn semantics(&self, id: Id) -> u64 {
        self.integer(id).unwrap_or(u64::MAX)
    }

    /// OpenCL C's fence flags and memory scope.
    fn fence_arguments(&self, scope: Id, semantics: u64) -> [Argument; 2] {
        let scope = [3, 2, 1, 4, 0].get(self.integer(scope).unwrap_or(0) as usize).copied().unwrap_or(3);
        [unsigned(semantics >> 8 & 3 | semantics >> 9 & 4), int(scope)]
    }

    fn fence(&mut self, scope: Id, semantics: u64) -> Result<String> {
        let [flags, scope] = self.fence_arguments(scope, semantics);
        let order = [0, 2, 3, 4][usize::from(semantics & ACQUIRES != 0) + 2 * usize::from(semantics & RELEASES != 0)];
        self.builtin(Call::of("atomic_work_item_fence", &[]).with([flags, int(order), scope]), "void")
    }

    /// Writes the fence on one side of an atomic operation, if it asks for one.
    fn order(&mut self, scope: Id, semantics: Id, side: u64) -> Result {
        if self.semantics(semantics) & side != 0 {
            let fence = self.fence(scope, LOCAL_AND_GLOBAL | side & 6)?;
            self.line(fence);
        }
        Ok(())
    }

    fn group(&self, scope: Id) -> Result<&'static str> {
        Ok(if self.integer(scope)? == WORK_GROUP { "work_group" } else { "sub_group" })
    }

    /// The instruction for an operation that calls a builtin and has no result.
    pub(super) fn effect(&mut self, op: Op, words: &[u32]) -> Result<Option<String>> {
        use Op::*;
        Ok(Some(match (op, words) {
            (ControlBarrier | ControlBarrierArriveINTEL | ControlBarrierWaitINTEL, &[group, scope, semantics]) => {
                let name = match op {
                    ControlBarrier => format!("{}_barrier", self.group(group)?),
                    ControlBarrierArriveINTEL => "intel_work_group_barrier_arrive".into(),
                    _ => "intel_work_group_barrier_wait".into(),
                };
                self.builtin(Call::of(&name, &[]).with(self.fence_arguments(scope, self.semantics(semantics))), "void")?
            }
            // Translators give `mem_fence` no order, and it has both.
            (MemoryBarrier, &[scope, semantics]) if self.semantics(semantics) & (ACQUIRES | RELEASES) == 0 => {
                self.fence(scope, self.semantics(semantics) | ACQUIRES | RELEASES)?
            }
            (MemoryBarrier, &[scope, semantics]) => self.fence(scope, self.semantics(semantics))?,
            (GroupWaitEvents, _) => self.builtin(Call::of("barrier", &[]).with([unsigned(3)]), "void")?,
            (AtomicStore | AtomicFlagClear, &[pointer, scope, semantics, ref value @ ..]) => {
                self.order(scope, semantics, RELEASES)?;
                let value = value.first().map_or(Ok("i32 0".into()), |&value| self.typed(value))?;
                let store = format!("atomicrmw xchg {}, {value} monotonic", self.typed(pointer)?);
                if self.semantics(semantics) & ACQUIRES == 0 {
                    return Ok(Some(store));
                }
                // A sequentially consistent store must not pass the loads that follow it.
                self.temporary(store);
                self.fence(scope, LOCAL_AND_GLOBAL | ACQUIRES & 6)?
            }
            (ImageWrite, &[image, place, texel, ref rest @ ..]) => self.write_image([image, place, texel], rest)?,
            (SubgroupBlockWriteINTEL | SubgroupImageBlockWriteINTEL, _) => {
                self.builtin(Call::of("sub_group_block_write", words), "void")?
            }
            _ => return Ok(None),
        }))
    }

    fn atomic(&mut self, op: Op, ty: Id, operands: &[u32]) -> Result<String> {
        use Op::*;
        let ([pointer, scope, semantics], rest) = take(operands)?;
        let (result, pointer) = (self.spelling(ty)?, self.typed(pointer)?);
        let update = |name: &str, value: std::string::String| format!("atomicrmw {name} {pointer}, {value} monotonic");
        self.order(scope, semantics, RELEASES)?;
        let instruction = match (op, rest) {
            (AtomicLoad, _) => format!("load atomic {result}, {pointer} monotonic, align {}", self.bits(ty)? / 8),
            (AtomicIIncrement, _) => update("add", format!("{result} 1")),
            (AtomicIDecrement, _) => update("sub", format!("{result} 1")),
            (AtomicFlagTestAndSet, _) => format!("icmp ne i32 {}, 0", self.temporary(update("xchg", "i32 1".into()))),
            (AtomicCompareExchange | AtomicCompareExchangeWeak, &[_, value, expected]) => {
                let pair = self
                    .temporary(format!("cmpxchg {pointer}, {} monotonic monotonic", self.list(&[expected, value])?));
                format!("extractvalue {{{result}, i1}} {pair}, 0")
            }
            (_, &[value]) => {
                let name = format!("{op:?}").replace("Exchange", "xchg").replace("EXT", "");
                update(
                    &name["Atomic".len()..].trim_start_matches('I').replace("SM", "M").to_lowercase(),
                    self.typed(value)?,
                )
            }
            _ => return Err("it is not supported".into()),
        };
        let old = self.temporary(instruction);
        // A comparison that fails has an order of its own.
        let on_failure = rest.first().filter(|_| matches!(op, AtomicCompareExchange | AtomicCompareExchangeWeak));
        let acquiring = on_failure.filter(|&&id| self.semantics(id) & ACQUIRES != 0);
        self.order(scope, acquiring.copied().unwrap_or(semantics), ACQUIRES)?;
        Ok(super::instructions::copy(&format!("{result} {old}")))
    }

    pub(super) fn collective(&mut self, op: Op, ty: Id, operands: &[u32]) -> Result<String> {
        let (full, result) = (format!("{op:?}"), self.spelling(ty)?);
        if full.starts_with("Atomic") {
            return self.atomic(op, ty, operands);
        } else if let Some(name) = full.strip_prefix("Subgroup").and_then(|name| name.strip_suffix("INTEL")) {
            let length = self.ty(ty)?.lanes().filter(|_| name == "BlockRead").map(|count| count.to_string());
            let name =
                format!("sub_group_{}{}", name.trim_start_matches("Image").to_snake_case(), length.unwrap_or_default());
            return self.builtin(Call { signed: false, ..Call::of(&name, operands) }, &result);
        }
        let name = full
            .strip_prefix("Group")
            .ok_or("it is not supported")?
            .trim_start_matches("NonUniform")
            .trim_end_matches("KHR");
        let ([scope], rest) = take(operands)?;
        let (group, mut values, mut more) = (self.group(scope)?, rest, Vec::new());
        let combined = ["Add", "Mul", "Min", "Max", "And", "Or", "Xor"]
            .into_iter()
            .find(|word| name.ends_with(word) && !name.starts_with("Shuffle"));
        let name = match (name, rest) {
            ("AsyncCopy", &[to, from, count, stride, event]) => {
                let sizes = [self.typed(count)?, self.typed(stride)?].map(|size| ("m".into(), self.resized(&size, 64)));
                return self.builtin(
                    Call::of("async_work_group_strided_copy", &[to, from])
                        .with(sizes.into_iter().chain([self.argument(event, true)?])),
                    &result,
                );
            }
            ("Broadcast", &[_, place]) if group == "work_group" => {
                values = &rest[..1];
                more = self.elements(place)?.iter().map(|axis| ("m".into(), self.resized(axis, 64))).collect();
                "broadcast".into()
            }
            (_, &[form, ref others @ ..]) if combined.is_some() || name == "BallotBitCount" => {
                values = others;
                let forms = match combined {
                    Some(_) => ["reduce", "scan_inclusive", "scan_exclusive", "clustered_reduce"],
                    None => ["ballot_bit_count", "ballot_inclusive_scan", "ballot_exclusive_scan", "unknown"],
                };
                let logical = if name.starts_with("Logical") { "_logical" } else { "" };
                format!(
                    "{}{logical}{}",
                    forms[form as usize % 4],
                    combined.map(|word| format!("_{}", word.to_lowercase())).unwrap_or_default()
                )
            }
            ("Rotate", [_, _, _]) => "clustered_rotate".into(),
            _ => name.to_snake_case(),
        };
        let signed = combined.is_some() && !full.contains("UM");
        for (position, &value) in values.iter().enumerate() {
            let argument = match (self.bits(self.value(value)?.ty)?, position) {
                (1, _) => ("i".into(), self.resized(&self.typed(value)?, 32)),
                (_, 1) if name.ends_with("rotate") => ("i".into(), self.resized(&self.typed(value)?, 32)),
                _ => self.argument(value, signed && position == 0)?,
            };
            more.insert(position, argument);
        }
        let name = format!("{group}_{name}");
        let call = Call::of(&name, &[]).with(more);
        if self.bits(ty)? == 1 { self.predicate(call, ty, 32) } else { self.builtin(call, &result) }
    }
}
