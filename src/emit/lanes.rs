//! Reading other lanes: the first live one, and shuffles.

use super::builder::{Arg, Issue, Lanes, Reg, unsigned_type};
use super::emitter::Emitter;
use crate::ir::Value;
use crate::tables::{Condition, Opcode, Type};
use crate::visa::{Exec, Operand, Region, Register, VarId, build};

pub(super) fn compare(condition: Condition) -> Issue {
    build::cmp(Exec::SCALAR, condition, Operand::Null, Operand::Null, Operand::Null).into()
}

impl Emitter<'_> {
    /// A bit for each live lane, as a dword.
    fn live_bits(&mut self) -> Arg {
        // A comparison leaves the bits of lanes that are off as they were.
        let Arg::Flag(cleared) = self.constant_flag(false) else { return Arg::Null };
        let (live, header) =
            (Arg::Flag(super::builder::Flag { is_uniform: false, ..cleared }), Arg::predefined(VarId::R0));
        self.issue(compare(Condition::Eq), &[live, header, header]);
        let ty = unsigned_type(u32::from(self.simd / 8).max(2));
        let bits = self.temporary(ty, 1, true);
        self.op(Opcode::Mov, &[bits, live]);
        if self.simd == 32 {
            return bits;
        }
        let (dword, all) = (self.temporary(Type::Ud, 1, true), Arg::immediate((1 << self.simd) - 1, Type::Ud));
        self.op(Opcode::And, &[dword, bits, all]);
        dword
    }

    pub(super) fn in_first_lane(&mut self, value: Arg) -> Arg {
        if value.is_uniform() {
            return value;
        }
        let (live, first) = (self.live_bits(), self.temporary(Type::Ud, 1, true));
        self.op(Opcode::Fbl, &[first, live]);
        let result = self.temporary(value.ty().unwrap_or(Type::Ud), 1, true);
        self.read_lane(result, value, first);
        result
    }

    /// A uniform vector whose elements the lanes take in turn.
    #[allow(dead_code, reason = "only a rule with `:repeated` calls it")]
    pub(super) fn repeated(&mut self, vector: Arg) -> Arg {
        match vector.run(0, 1).operand(0, self.chunk) {
            Operand::Register(register) if vector.is_uniform() => {
                let (width, rows) = (vector.count() as u8, register.region);
                let region = if width < self.simd { Region { vertical: 0, width, horizontal: 1 } } else { rows };
                Arg::Fixed(Register { region, ..register }.into())
            }
            _ => {
                self.fail("its table differs from lane to lane".to_owned());
                vector
            }
        }
    }

    pub(super) fn in_first_lanes<const N: usize>(&mut self, values: [Value; N]) -> [Arg; N] {
        values.map(|value| {
            let arg = self.arg(value);
            self.in_first_lane(arg)
        })
    }

    pub(super) fn shuffle(&mut self, value: Value, lane: Value) {
        let (result, value, lane) = (self.result(), self.arg(value), self.arg(lane));
        self.read_lane(result, value, lane);
    }

    /// As `shuffle`, for a lane that all agree on.
    pub(super) fn broadcast(&mut self, value: Value, lane: Value) {
        let (result, value, lane) = (self.result(), self.arg(value), self.arg(lane));
        let lane = self.in_first_lane(lane);
        self.read_lane(result, value, lane);
    }

    /// A lane past the last wraps round.
    fn read_lane(&mut self, result: Arg, value: Arg, lane: Arg) {
        let (Arg::Register(reg), false) = (value, value.is_uniform()) else { return self.copy(result, value) };
        if let Arg::Immediate { bits, .. } = lane
            && let Operand::Register(register) = self.operand(value, (bits % u64::from(self.simd)) as u8)
        {
            return self
                .copy(result, Arg::Register(Reg { var: register.var, offset: register.offset, stride: 0, ..reg }));
        }
        let Arg::Register(block) = self.block_of(value) else { return };
        let offsets = self.temporary(Type::Uw, 1, lane.is_uniform());
        let lanes = if lane.is_uniform() { Lanes::Derived } else { Lanes::Unmasked };
        let word = |number: u32| Arg::immediate(number.into(), Type::Uw);
        // Lanes that are off need valid addresses too.
        self.issue(
            Issue::new(Opcode::Shl).lanes(lanes),
            &[offsets, lane.part(Type::Uw, 0), word(reg.ty.bytes().ilog2())],
        );
        let last = word((u32::from(self.simd) - 1) * reg.ty.bytes());
        self.issue(Issue::new(Opcode::And).lanes(lanes), &[offsets, offsets, last]);
        if lane.is_uniform() {
            self.copy_at(result, block, offsets, false);
        } else {
            self.gather_lanes(result, offsets, self.simd, |_| block.var, block.offset);
        }
    }
}
