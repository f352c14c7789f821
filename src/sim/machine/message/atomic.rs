//! What an atomic operation does to one element.

use rustc_apfloat::Round;

use crate::meaning::Format;
use crate::sim::machine::code::{Counter, Payload, each_lane};
use crate::sim::machine::device::Surface;
use crate::sim::machine::running::Running;
use crate::sim::machine::trouble::{Trouble, never_written};
use crate::tables::behaviour::Update;

impl Running<'_> {
    /// A counter starts as zero.
    pub fn count(&mut self, it: &Counter, active: u32) -> Result<(), Trouble> {
        let address = match self.surface(&it.surface)? {
            &Surface::Buffer(address) => address,
            Surface::Image(image) => image.address,
            _ => return Err("only a buffer or an image has a counter".into()),
        };
        let mut counters = self.device.counters.lock().expect("no thread panics while it counts");
        let count = counters.entry(address).or_default();
        for lane in each_lane(active) {
            *count = self.atomic((it.update, false), it.result, [it.operand, None], 4, lane, *count)?;
        }
        self.publish();
        Ok(())
    }

    /// Writes one lane's result register, and returns the value that replaces `old`.
    pub fn atomic(
        &mut self,
        (op, is_bfloat): (Update, bool),
        result: Option<Payload>,
        operands: [Option<Payload>; 2],
        size: u32,
        lane: usize,
        old: u64,
    ) -> Result<u64, Trouble> {
        let [(a, a_undefined), (b, b_undefined)] =
            operands.map(|operand| operand.map_or((0, 0), |from| self.thread.registers.get(from.at(lane, 0), size)));
        let undefined = match op {
            Update::Increment | Update::Decrement | Update::Load => 0,
            Update::CompareExchange | Update::ReversedCompareExchange | Update::FloatCompareExchange => {
                a_undefined | b_undefined
            }
            _ => a_undefined,
        };
        if undefined != 0 {
            self.complain(never_written("an atomic operation", 1 << lane))?;
        }
        let new = apply(op, size, is_bfloat, old, [a, b]) & u64::MAX >> (64 - 8 * size);
        if let Some(to) = result {
            self.thread.registers.set(to.at(lane, 0), to.slot, old, 0);
        }
        Ok(new)
    }
}

fn apply(op: Update, size: u32, is_bfloat: bool, old: u64, [a, b]: [u64; 2]) -> u64 {
    let signed = |value: u64| (value << (64 - 8 * size)) as i64;
    let format = match size {
        2 if is_bfloat => Format::BFloat,
        2 => Format::Half,
        4 => Format::Single,
        _ => Format::Double,
    };
    let choose = |replace: bool, new: u64| if replace { new } else { old };
    let (old_float, float) = (format.widen(old), format.widen(a));
    match op {
        Update::Increment => old.wrapping_add(1),
        Update::Decrement => old.wrapping_sub(1),
        Update::Load => old,
        Update::Exchange => a,
        Update::Add => old.wrapping_add(a),
        Update::Subtract => old.wrapping_sub(a),
        Update::SignedMin => choose(signed(a) < signed(old), a),
        Update::SignedMax => choose(signed(a) > signed(old), a),
        Update::UnsignedMin => old.min(a),
        Update::UnsignedMax => old.max(a),
        Update::And => old & a,
        Update::Or => old | a,
        Update::Xor => old ^ a,
        Update::CompareExchange => choose(old == a, b),
        Update::ReversedCompareExchange => choose(old == b, a),
        Update::FloatAdd => format.fused(float, 1.0, old_float, Round::NearestTiesToEven),
        Update::FloatSubtract => format.fused(float, -1.0, old_float, Round::NearestTiesToEven),
        Update::FloatMin => choose(float < old_float || old_float.is_nan(), a),
        Update::FloatMax => choose(float > old_float || old_float.is_nan(), a),
        Update::FloatCompareExchange => choose(float == old_float, b),
    }
}
