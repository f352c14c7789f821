//! Registers of the thread that a value stands for: as a handle, through which intrinsics change them, or as a vector.

use super::builder::{Arg, Reg, natural_type};
use super::emitter::Emitter;
use crate::tables::{Opcode, Type};

impl Emitter<'_> {
    /// Makes a uniform temporary the result.
    pub(super) fn hand_over(&mut self, registers: Arg) {
        let (ty, Some(var)) = (self.function[self.current].ty, registers.variable()) else { return };
        if ty.is_vector() {
            let (result, block) = (self.result(), self.new_block(natural_type(ty.scalar), ty.count));
            self.copy_elements(block.as_dwords(), registers.as_dwords());
            return self.move_lanes(block, result, false, true);
        }
        self.code.variables[var.index()].align = self.platform.grf_bytes();
        let place = self.storages.partition_point(|&it| it < var);
        self.storages.insert(place, var);
        self.define(Arg::uniform(var, 0, natural_type(ty.scalar), 1));
    }

    pub(super) fn storage(&mut self, handle: Arg) -> Arg {
        let var = handle.variable().filter(|var| self.storages.binary_search(var).is_ok()).unwrap_or_else(|| {
            self.fail("its handle must come straight from the intrinsic that creates it");
            self.code.new_general(Type::Ud, 8, 4)
        });
        Arg::uniform(var, 0, Type::Ud, self.code.variable(var).count as u16)
    }

    pub(super) fn registers_of(&mut self, value: Arg) -> Arg {
        if value.count() > 1 { self.dwords(value) } else { self.storage(value) }
    }

    /// `count` elements of `ty`, from a byte of a uniform vector on.
    pub(super) fn window(&mut self, whole: Arg, byte: i64, ty: Type, count: i64) -> Arg {
        let Arg::Register(reg) = whole else { return whole };
        let (size, room) = (i64::from(ty.bytes()), i64::from(u32::from(reg.count) * reg.ty.bytes()));
        let is_inside = (0..room).contains(&byte) && byte % size == 0 && (1..=(room - byte) / size).contains(&count);
        if !is_inside {
            self.fail("it reaches outside its message");
        }
        let (offset, count) = if is_inside { (reg.offset + byte as u32, count as u16) } else { (reg.offset, 1) };
        Arg::Register(Reg { offset, ty, count, stride: 0, pitch: size as u16, ..reg })
    }

    /// Copies between uniform vectors, as far as the shorter goes.
    pub(super) fn copy_elements(&mut self, target: Arg, source: Arg) {
        let (count, mut done) = (target.count().min(source.count()), 0);
        while done < count {
            let size = 1 << (count - done).min(self.chunk.into()).ilog2();
            self.across(Opcode::Mov, size as u8, &[target.element(done).run(0, 1), source.element(done).run(0, 1)]);
            done += size;
        }
    }
}
