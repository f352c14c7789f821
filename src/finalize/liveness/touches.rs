//! The accesses of a routine. They are enough to tell the life of most variables.

use std::ops::Range;

use super::blocks::Block;
use crate::finalize::code::{Access, Control, Home, Op, Routine, Variable};
use crate::finalize::flow::weight;
use crate::tables::native::NativeOpcode;
use crate::tables::{Feature, Platform};

pub(super) struct Touch {
    pub access: Access,
    pub points: Range<u32>,
    pub block: u32,
    pub lanes: Lanes,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Lanes {
    #[default]
    Masked,
    Unmasked,
    /// It only says that the value is no longer needed.
    Forgotten,
}

/// A variable is simple as long as one block writes it, with one kind of mask, and then reads it. It lives from its
/// first point to its last.
#[derive(Clone, Default)]
pub(super) struct Sketch {
    pub points: Range<u32>,
    pub is_intricate: bool,
    block: u32,
    lanes: Lanes,
    is_read: bool,
}

pub(super) struct Survey {
    /// In the order of the instructions.
    pub touches: Vec<Touch>,
    pub sketches: Vec<Sketch>,
    pub weights: Vec<f32>,
}

impl Sketch {
    #[inline]
    fn add(&mut self, Touch { access, points, block, lanes }: &Touch) {
        if self.points.end == 0 {
            (self.points.start, self.block, self.lanes) = (points.start, *block, *lanes);
            self.is_intricate |= !access.is_write;
        }
        let is_irregular = self.is_read | access.is_partial | (*lanes != self.lanes);
        self.is_intricate |= (*block != self.block) | access.is_write & is_irregular;
        (self.points.end, self.is_read) = (points.end, self.is_read | !access.is_write);
    }
}

impl Survey {
    pub fn of(Routine { variables, ops, .. }: &Routine, blocks: &[Block], platform: Platform) -> Self {
        let sketch = |it: &Variable| Sketch { is_intricate: it.home != Home::Free, ..Sketch::default() };
        let mut sketches: Vec<_> = variables.iter().map(sketch).collect();
        let (mut touches, mut weights) = (Vec::with_capacity(4 * ops.len()), vec![0.0; variables.len()]);
        for (block, Block { points, depth, .. }) in (0..).zip(blocks) {
            let weight = weight(*depth);
            for point in points.clone().step_by(2) {
                let op = &ops[point as usize / 2];
                let lanes = if op.it.no_mask { Lanes::Unmasked } else { Lanes::Masked };
                op.each_access(variables, |access| {
                    let (own, variable) = (&mut sketches[access.var.index()], &variables[access.var.index()]);
                    if let Home::Reserved(_) = variable.home {
                        return;
                    }
                    let start =
                        point + u32::from(access.is_write && !is_early(op, &access, variable.is_flag, platform));
                    let touch = Touch { access, points: start..point + 1 + u32::from(access.is_write), block, lanes };
                    own.add(&touch);
                    touches.push(touch);
                    weights[access.var.index()] += weight;
                });
                if let Control::Forget(var) = op.control
                    && let variable @ Variable { bytes: Range { end: 1.., .. }, .. } = &variables[var.index()]
                {
                    let size = variable.bytes.end << (3 * u32::from(variable.is_flag));
                    let access = Access { var, start: 0, size, pitch: 0, count: 1, is_write: true, is_partial: false };
                    let start = point + u32::from(!is_early(op, &access, variable.is_flag, platform));
                    touches.push(Touch { access, points: start..point + 2, block, lanes: Lanes::Forgotten });
                    sketches[var.index()].is_intricate = true;
                }
            }
        }
        Self { touches, sketches, weights }
    }
}

/// Whether a result must not share a register with the instruction's sources.
#[inline]
fn is_early(op: &Op, access: &Access, is_flag: bool, platform: Platform) -> bool {
    let (bytes, grf) = (access.hull(), platform.grf_bytes());
    match op.it.opcode {
        _ if is_flag => false,
        NativeOpcode::Send | NativeOpcode::Sendc => platform.has(Feature::WaSendOverlap),
        _ if op.it.is_wide_message() => platform.has(Feature::WaSendOverlap),
        _ => op.args[0].extent > 0 || (bytes.start ^ (bytes.end - 1)) >= grf,
    }
}
