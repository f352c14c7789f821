//! The structure from which IGC's stack calls read the launch's sizes and their local ids.
//!
//! Where a thread loads its own payload, the driver gives that structure no address. So the kernel writes its own.

use super::memory::Target;
use super::state::Importer;
use crate::ir::{ImplicitArg, Op, Slot, THREAD_WORD, Type, Value};
use crate::llvm::names::space;

const RECORD_BYTES: u64 = 112;
/// A lane's share of its thread's three rows of ids, which take at least 32 bytes each.
const ID_BYTES: u64 = 16;

impl Importer<'_, '_> {
    /// Gives the addresses of the structure and of its table of local ids, which only has this thread's rows.
    pub(super) fn write_launch_record(&mut self) -> (Value, Value) {
        use ImplicitArg::*;
        let (record, table) = (self.function.add_slot(Slot::new(RECORD_BYTES, 16)), self.write_local_ids());
        let (width, dimensions) = (self.emit(Op::SimdWidth, Type::I32, &[]), self.function.implicit(WorkDimensions, 0));
        let size = self.constant(Type::I16, RECORD_BYTES);
        let [dimensions, width] = [dimensions, width].map(|value| self.resize(value, Type::I8, false));
        let mut fields =
            vec![(0, size), (2, dimensions), (3, width), (72, table), (104, self.function.implicit(AssertBuffer, 0))];
        if self.context.igc_functions.values().any(|info| info.number("hasPrintfCalls").is_some()) {
            fields.push((40, self.function.implicit(PrintfBuffer, 0)));
        }
        let sizes = [
            (4, LocalSize, Type::I32),
            (16, GlobalSize, Type::I64),
            (48, GlobalIdOffset, Type::I64),
            (80, GroupCount, Type::I32),
        ];
        for (start, kind, ty) in sizes {
            for axis in 0..3 {
                let value = self.function.implicit(kind, axis);
                fields.push((start + u64::from(axis * ty.bytes()), self.resize(value, ty, false)));
            }
        }
        for (offset, value) in fields {
            let field = self.advance(Target::memory(record, space::PRIVATE, 16), offset);
            self.access(field, Op::Store, Type::VOID, &[value]);
        }
        (record, table)
    }

    fn write_local_ids(&mut self) -> Value {
        let slot = self.function.add_slot(Slot::new(ID_BYTES, 16));
        let (lane, width) = (self.emit(Op::LaneId, Type::I16, &[]), self.emit(Op::SimdWidth, Type::I32, &[]));
        let (before, column, row) = (self.times(lane, ID_BYTES), self.times(lane, 2), self.times(width, 2));
        let (rows, row) = (self.apply(Op::Sub, slot, before), self.apply_constant(Op::Umax, row, 32));
        let mut place = self.apply(Op::Add, rows, column);
        for axis in 0..3 {
            let id = self.function.implicit(ImplicitArg::LocalId, axis);
            self.access(Target::memory(place, space::PRIVATE, 2), Op::Store, Type::VOID, &[id]);
            place = self.apply(Op::Add, place, row);
        }
        let header = self.function.implicit(ImplicitArg::R0, THREAD_WORD);
        let thread = self.apply_constant(Op::And, header, 0xff);
        let earlier_rows = self.times(thread, 3);
        let earlier = self.apply(Op::Mul, earlier_rows, row);
        self.apply(Op::Sub, rows, earlier)
    }
}
