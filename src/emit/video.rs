//! Copies a region between the messages of motion estimation, whose source may be known only at run time.

use super::builder::{Arg, unsigned_type};
use super::emitter::Emitter;
use crate::ir::Value;
use crate::tables::Type;
use crate::visa::{Exec, Modifier, Operand, Region, Register, Variable, VariableKind, build};

impl Emitter<'_> {
    /// `region` has a byte each for the vertical stride, the width and the horizontal stride.
    #[allow(clippy::too_many_arguments)]
    pub(super) fn copy_region(
        &mut self,
        to: Value,
        to_offset: Value,
        to_stride: Value,
        source: Value,
        source_offset: Value,
        region: Value,
        element_bytes: Value,
        lanes: Value,
    ) {
        let powers = [(1, 1), (2, 2), (4, 4), (8, 8), (16, 16), (32, 32)];
        let ty = unsigned_type(self.look_up(element_bytes, &powers[..3]) as u32);
        let (lanes, stride) = (self.look_up(lanes, &powers) as u8, self.look_up(to_stride, &powers[..3]) as u8);
        let [horizontal, width, vertical, _] = (self.signed(region) as u32).to_le_bytes();
        let region = Region { vertical, width, horizontal };
        if !width.is_power_of_two()
            || width > 16
            || ![0, 1, 2, 4].contains(&horizontal)
            || vertical.count_ones() > 1
            || vertical > 32
        {
            return self.fail(format!("<{vertical};{width},{horizontal}> is no region"));
        }
        let (to, from, offset) = (self.arg(to), self.arg(source), self.arg(source_offset));
        let (to, from) = (self.storage(to), self.storage(from));
        let target =
            self.window(to, self.signed(to_offset), ty, i64::from(lanes - 1) * i64::from(stride) + 1).run(0, stride);
        let source = if let Arg::Immediate { bits, .. } = offset {
            let reach = (0..lanes.into()).map(|lane| region.element(lane)).max().unwrap_or(0);
            let first = self.window(from, bits as i64, ty, i64::from(reach) + 1);
            let Operand::Register(first) = self.operand(first, 0) else { return };
            Register { region, ..first }.into()
        } else {
            let (Some(var), offset) = (from.variable(), self.in_first_lane(offset).part(Type::Uw, 0)) else { return };
            let address = self.code.declare(Variable::special(VariableKind::Address, 1));
            let (slot, base) =
                (Operand::Address { var: address, slot: 0, width: 1 }, Operand::AddressOf { var, offset: 0 });
            let sum = build::addr_add(Exec::SCALAR, slot, base, self.operand(offset, 0));
            self.push(sum);
            Operand::Indirect { address, slot: 0, offset: 0, ty, region, modifier: Modifier::None }
        };
        let copy = build::mov(Exec::unmasked(lanes), self.operand(target, 0), source);
        self.push(copy);
    }
}
