//! A varying value as a block: one uniform vector in which element `e` of lane `l` is number `e * simd + l`.

use super::{Arg, Builder, Issue, Lanes, Reg, unsigned_type};
use crate::tables::{Feature, Opcode, Type};
use crate::visa::{Exec, build};

impl Builder {
    /// The registers of `value` as a block, if they are laid out as one.
    fn as_block(&self, value: Arg) -> Option<Arg> {
        let Arg::Register(Reg { var, offset, ty, stride: 1, count, pitch, .. }) = value else { return None };
        let is_packed = u32::from(pitch) == u32::from(self.simd) * ty.bytes() || count == 1 && self.chunk == self.simd;
        (is_packed && !value.is_modified()).then(|| Arg::uniform(var, offset, ty, count * u16::from(self.simd)))
    }

    pub fn new_block(&mut self, ty: Type, count: u16) -> Arg {
        self.temporary(ty, count * u16::from(self.simd), true)
    }

    /// A block to write, for `unpack_block` to make `value` of.
    pub fn block_for(&mut self, value: Arg) -> Arg {
        self.as_block(value).unwrap_or_else(|| self.new_block(value.ty().unwrap_or(Type::Ud), value.count()))
    }

    /// What lanes that are off hold in it is anything.
    pub fn block_of(&mut self, value: Arg) -> Arg {
        self.as_block(value).unwrap_or_else(|| {
            let block = self.new_block(value.ty().unwrap_or(Type::Ud), value.count());
            let value = self.plain(value);
            self.move_lanes(block, value, true, true);
            block
        })
    }

    pub fn unpack_block(&mut self, value: Arg, block: Arg) {
        if value.variable() != block.variable() {
            self.move_lanes(block, value, false, false);
        }
    }

    /// Copies the live lanes, or all of them, between a block and a value without a modifier.
    pub fn move_lanes(&mut self, block: Arg, value: Arg, into_block: bool, no_mask: bool) {
        let in_halves = value.bytes() == 8 && !self.platform.has(Feature::Int64Move);
        let ty = if in_halves { Type::Ud } else { unsigned_type(value.bytes()) };
        for element in 0..value.count() {
            for (lane, half) in self.chunks().flat_map(|lane| (0..=u32::from(in_halves)).map(move |half| (lane, half)))
            {
                let packed = block.element(element * u16::from(self.simd)).run(lane, 1).part(ty, half);
                let (packed, own) =
                    (self.operand(packed, 0), self.operand(value.element(element).part(ty, half), lane));
                let exec = Exec { size: self.chunk, offset: lane, no_mask };
                self.push(if into_block { build::mov(exec, packed, own) } else { build::mov(exec, own, packed) });
            }
        }
    }

    pub fn dwords(&mut self, value: Arg) -> Arg {
        self.block_of(value).as_dwords()
    }

    /// One instruction on `size` elements of blocks, whatever the execution mask.
    pub fn across(&mut self, opcode: Opcode, size: u8, args: &[Arg]) {
        self.issue(Issue::new(opcode).lanes(Lanes::Thread(size)), args);
    }
}
