//! Sends a message of the sampler, in halves if its payload is too long.

use super::builder::Builder;
use super::legalize::part;
use crate::finalize::code::{Arg, Op, Place};
use crate::tables::behaviour::Role;
use crate::tables::native::NativeOpcode;
use crate::visa::{Exec, Instruction};

impl Builder {
    /// `args` has each of the instruction's operands, and `op` its lanes and its flag.
    pub fn sample(&mut self, it: &Instruction, args: &[Arg], mut op: Op) -> Result<(), String> {
        let (grf, lanes) = (self.grf(), op.it.lanes);
        let first = it.opcode.info().operands.iter().position(|it| it.variadic).unwrap_or(args.len());
        let room = |arg: Arg, lanes: u32| (lanes * arg.ty.bytes()).next_multiple_of(grf);
        // One register is kept for a header.
        let is_short = args[first..].iter().map(|&it| room(it, lanes) / grf).sum::<u32>()
            < self.fact(self.encoding.sampler_registers);
        let is_split = lanes * 4 > grf && (!is_short || self.plans(it).is_empty());
        let Some(data) = it.opcode.operand_for(Role::Data).filter(|_| is_split) else {
            op.answers_by_lane = !it.has_flag(Role::NullMask);
            return self.message(it, args, op).map(drop);
        };
        if it.has_flag(Role::NullMask) {
            return Err("its payload is too long for one message, and its mask of pages cannot be joined".into());
        }
        let (result, count) = (args[data], lanes / 2);
        let channels = it.stated_bytes(data, self.platform).unwrap_or(0).div_ceil(room(result, lanes));
        let half = Instruction { exec: Exec::masked(count as u8), ..it.clone() };
        let mut moves = Vec::new();
        for lane in [0, count] {
            let (own, mut args) = (part(&op, lane, count), args.to_vec());
            args[first..]
                .iter_mut()
                .filter(|it| it.variable().is_some())
                .for_each(|it| it.offset += lane * it.ty.bytes());
            if result.place != Place::Null {
                args[data] = self.registers(channels * room(result, count) / grf).run(result.ty, 0);
                for channel in 0..channels {
                    let mut copy = own.clone();
                    copy.it.opcode = NativeOpcode::Mov;
                    copy.args[0] = result.run(result.ty, channel * room(result, lanes) + lane * result.ty.bytes());
                    copy.args[1] = args[data].run(result.ty, channel * room(result, count));
                    moves.push(copy);
                }
            }
            self.message(&half, &args, own)?;
        }
        moves.into_iter().try_for_each(|it| self.add(it))
    }
}
