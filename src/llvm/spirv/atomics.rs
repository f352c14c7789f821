//! Atomics and fences.

use rspirv::spirv::Op;

use super::translator::Translator;
use super::types::{Kind, Ty, Value};
use super::words::{Instruction, Result};
use crate::tables::SpirvInstruction;

/// The bits of memory semantics that order accesses.
const ACQUIRES: u64 = 0x1a;
const RELEASES: u64 = 0x1c;
const LOCAL_AND_GLOBAL: u64 = 0x300;

/// What is not constant is taken at its strongest.
fn semantics(value: Value) -> u64 {
    value.bits.unwrap_or(u64::MAX)
}

impl<'a> Translator<'a> {
    /// OpenCL C's flags for the memories that semantics name.
    pub(super) fn fence_flags(&self, semantics: u64) -> Value<'a> {
        self.word(semantics >> 8 & 3 | semantics >> 9 & 4).unsigned()
    }

    /// OpenCL C's number for a scope.
    pub(super) fn memory_scope(&self, scope: Value) -> Value<'a> {
        self.word([3, 2, 1, 4, 0].get(scope.bits.unwrap_or(0) as usize).copied().unwrap_or(3))
    }

    fn fence(&mut self, scope: Value, semantics: u64) -> Result<String> {
        let order = [0, 2, 3, 4][usize::from(semantics & ACQUIRES != 0) + 2 * usize::from(semantics & RELEASES != 0)];
        let arguments = [self.fence_flags(semantics), self.word(order), self.memory_scope(scope)];
        self.builtin("atomic_work_item_fence", self.void(), &arguments)
    }

    pub(super) fn memory_barrier(&mut self, scope: Value, order: Value) -> Result<String> {
        // Translators give `mem_fence` no order, and it has both.
        let implied = if semantics(order) & (ACQUIRES | RELEASES) == 0 { ACQUIRES | RELEASES } else { 0 };
        self.fence(scope, semantics(order) | implied)
    }

    /// The fence on one side of an atomic operation, if it asks for one.
    fn order(&mut self, scope: Value, semantics: u64, side: u64) -> Result<Option<String>> {
        (semantics & side != 0).then(|| self.fence(scope, LOCAL_AND_GLOBAL | side & 6)).transpose()
    }

    pub(super) fn atomic(&mut self, instruction: Instruction, operands: &[Value<'a>], ty: Ty<'a>) -> Result<String> {
        use Op::*;
        let &[pointer, scope, order, ref rest @ ..] = operands else { return Err("an operand is missing".into()) };
        let update = |name: &str, value: Value| format!("atomicrmw {name} {pointer}, {value} monotonic");
        let mut order = semantics(order);
        self.order(scope, order, RELEASES)?.into_iter().for_each(|fence| self.line(fence));
        let access = match (instruction.op, instruction.row(), rest) {
            (_, Some(SpirvInstruction::Atomic(name)), _) => {
                update(name, rest.first().copied().unwrap_or(Value::new(ty, "1")))
            }
            (AtomicLoad, ..) => format!("load atomic {ty}, {pointer} monotonic, align {}", ty.bits() / 8),
            (AtomicFlagTestAndSet, ..) => {
                format!("icmp ne {}, 0", self.emit(self.int(32), update("xchg", self.word(1))))
            }
            (AtomicCompareExchange | AtomicCompareExchangeWeak, _, &[on_failure, value, expected]) => {
                order |= semantics(on_failure);
                let pair = self.new_type(format!("{{{ty}, i1}}"), Kind::Other);
                let pair = self.emit(pair, format!("cmpxchg {pointer}, {expected}, {value} monotonic monotonic"));
                format!("extractvalue {pair}, 0")
            }
            (AtomicStore | AtomicFlagClear, ..) => {
                let store = update("xchg", rest.first().copied().unwrap_or(self.word(0)));
                // A sequentially consistent store must not pass the loads that follow it.
                let Some(fence) = self.order(scope, order, ACQUIRES)? else { return Ok(store) };
                self.emit(ty, store);
                return Ok(fence);
            }
            _ => return Err("it is not supported".into()),
        };
        let old = self.emit(ty, access);
        self.order(scope, order, ACQUIRES)?.into_iter().for_each(|fence| self.line(fence));
        Ok(old.copy())
    }
}
