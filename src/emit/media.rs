//! Blocks of an image's bytes, read and written by the whole thread.

use super::builder::{Arg, Issue, Lanes};
use super::emitter::Emitter;
use crate::ir::Value;
use crate::tables::{Feature, Opcode, Type};
use crate::visa::{Exec, op};

/// The widest block that may have any height, and the most that one message moves.
const STRIP_BYTES: u32 = 32;
const MESSAGE_BYTES: u32 = 256;
const WIDEST_BYTES: i64 = 64;

/// An image and a byte of it, both uniform.
#[derive(Clone, Copy)]
struct Corner {
    image: Arg,
    x: Arg,
    y: Arg,
}

impl Emitter<'_> {
    pub(super) fn read_rows(&mut self, image: Value, x: Value, y: Value) {
        let (corner, result) = (self.corner(image, x, y), self.result());
        let block = self.new_block(result.ty().unwrap_or(Type::Ud), result.count());
        self.move_rows(corner, block.as_dwords(), result.count().into(), false);
        self.unpack_block(result, block);
    }

    pub(super) fn write_rows(&mut self, image: Value, x: Value, y: Value, data: Value) {
        let (corner, data) = (self.corner(image, x, y), self.arg(data));
        let block = self.dwords(data);
        self.move_rows(corner, block, data.count().into(), true);
    }

    pub(super) fn read_rectangle(&mut self, image: Value, x: Value, y: Value, width: Value, height: Value) {
        let (corner, result) = (self.corner(image, x, y), self.result());
        let block = self.new_block(result.ty().unwrap_or(Type::Ud), result.count());
        self.move_rectangle(corner, self.signed(width) * i64::from(result.bytes()), height, block.as_dwords(), false);
        self.unpack_block(result, block);
    }

    pub(super) fn write_rectangle(
        &mut self,
        image: Value,
        x: Value,
        y: Value,
        width: Value,
        height: Value,
        data: Value,
    ) {
        let (corner, data) = (self.corner(image, x, y), self.arg(data));
        let block = self.dwords(data);
        self.move_rectangle(corner, self.signed(width) * i64::from(data.bytes()), height, block, true);
    }

    pub(super) fn read_into_phases(
        &mut self,
        image: Value,
        x: Value,
        y: Value,
        width: Value,
        height: Value,
        phases: Value,
    ) {
        let (corner, phases) = (self.corner(image, x, y), self.arg(phases));
        let block = self.storage(phases);
        self.move_rectangle(corner, self.signed(width), height, block, false);
    }

    fn corner(&mut self, image: Value, x: Value, y: Value) -> Corner {
        let [image, x, y] = self.in_first_lanes([image, x, y]);
        Corner { image: image.unsigned(), x, y }
    }

    /// `block` has a row for each element of the vector, as wide as all the lanes.
    fn move_rows(&mut self, corner: Corner, block: Arg, rows: u32, is_write: bool) {
        let row_bytes = u32::from(block.count()) * 4 / rows;
        let width = row_bytes.min(STRIP_BYTES);
        let dwords = |bytes: u32| (bytes / 4) as u16;
        for left in (0..row_bytes).step_by(width as usize) {
            for top in (0..rows).step_by((MESSAGE_BYTES / width) as usize) {
                let height = (rows - top).min(MESSAGE_BYTES / width);
                let strip = self.registers(width * height);
                let parts = (0..height).map(|row| {
                    let whole = block.elements(dwords((top + row) * row_bytes + left), dwords(width));
                    (strip.elements(dwords(row * width), dwords(width)), whole)
                });
                parts.clone().filter(|_| is_write).for_each(|(strip, whole)| self.copy_dwords(strip, whole));
                self.message(corner, [left, top], [width, height], strip, is_write);
                parts.filter(|_| !is_write).for_each(|(strip, whole)| self.copy_dwords(whole, strip));
            }
        }
    }

    /// Rows are padded to a power of two.
    fn move_rectangle(&mut self, corner: Corner, width: i64, height: Value, block: Arg, is_write: bool) {
        let height = self.signed(height);
        let pitch = (width.clamp(4, WIDEST_BYTES) as u32).next_power_of_two();
        if !(1..=WIDEST_BYTES).contains(&width) || !(1..=i64::from(MESSAGE_BYTES / pitch)).contains(&height) {
            return self.fail(format!("a block is at most {WIDEST_BYTES} bytes wide and {MESSAGE_BYTES} in all"));
        }
        let payload = self.registers(pitch * height as u32);
        if is_write {
            self.copy_dwords(payload, block);
        }
        self.message(corner, [0, 0], [width as u32, height as u32], payload, is_write);
        if !is_write {
            self.copy_dwords(block, payload);
        }
    }

    /// Whole registers with room for `bytes`.
    pub(super) fn registers(&mut self, bytes: u32) -> Arg {
        let dwords = bytes.next_multiple_of(self.platform.grf_bytes()) / 4;
        self.temporary(Type::Ud, dwords as u16, true)
    }

    fn message(&mut self, corner: Corner, from: [u32; 2], [width, height]: [u32; 2], data: Arg, is_write: bool) {
        let [x, y] = [(corner.x, from[0]), (corner.y, from[1])].map(|(start, step)| {
            let place = self.temporary(Type::D, 1, true);
            self.op(Opcode::Add, &[place, start, Arg::immediate(step.into(), Type::D)]);
            place
        });
        let (exec, narrow, wide) = (Exec::SCALAR, [width as u8, height as u8], [width as u16, height as u16]);
        let message = match (self.platform.has(Feature::MediaBlock), is_write) {
            (true, false) => op::MediaLd { width: narrow[0], height: narrow[1], ..Default::default() }.build(exec),
            (true, true) => op::MediaSt { width: narrow[0], height: narrow[1], ..Default::default() }.build(exec),
            (false, false) => {
                op::LscTypedLoadBlock2d { width: wide[0], height: wide[1], ..Default::default() }.build(exec)
            }
            (false, true) => {
                op::LscTypedStoreBlock2d { width: wide[0], height: wide[1], ..Default::default() }.build(exec)
            }
        };
        let (x, y) = (x.part(Type::Ud, 0), y.part(Type::Ud, 0));
        let is_data_first = message.opcode == Opcode::LscTypedLoadBlock2d;
        let args = if is_data_first { [data, corner.image, x, y] } else { [corner.image, x, y, data] };
        self.issue(Issue::from(message).lanes(Lanes::Thread(1)), &args);
    }
}
