//! A thread's registers, with a shadow bit for every bit that holds no written value.

use super::code::{Class, Combine, Guard, Lanes, Modifier, Operand, Place, RegisterAddress, each_lane};
use crate::meaning::Vector;

/// What memory and registers hold before they are written. Unlike zero, it makes no wrong program look right.
pub(crate) const GARBAGE: u8 = 0xcd;

/// Accesses move eight bytes, so storage is this much longer than what it holds.
const SLACK: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Shadowed {
    pub bytes: Vec<u8>,
    pub undefined: Vec<u8>,
}

impl Shadowed {
    pub fn reset(&mut self, size: usize, undefined: bool) {
        self.bytes.clear();
        self.bytes.resize(size + SLACK, GARBAGE);
        self.undefined.clear();
        self.undefined.resize(size + SLACK, if undefined { 0xff } else { 0 });
    }

    pub fn size(&self) -> usize {
        self.bytes.len().saturating_sub(SLACK)
    }

    /// The value of `size` bytes, and its undefined bits.
    #[inline]
    pub fn get(&self, at: usize, size: u32) -> (u64, u64) {
        let mask = u64::MAX >> (64 - 8 * size);
        (load::<8>(&self.bytes, at) & mask, load::<8>(&self.undefined, at) & mask)
    }

    #[inline]
    pub fn set(&mut self, at: usize, size: u32, value: u64, undefined: u64) {
        match size {
            1 => self.store::<1>(at, value, undefined),
            2 => self.store::<2>(at, value, undefined),
            4 => self.store::<4>(at, value, undefined),
            _ => self.store::<8>(at, value, undefined),
        }
    }

    #[inline]
    fn store<const N: usize>(&mut self, at: usize, value: u64, undefined: u64) {
        self.bytes[at..at + N].copy_from_slice(&value.to_le_bytes()[..N]);
        self.undefined[at..at + N].copy_from_slice(&undefined.to_le_bytes()[..N]);
    }

    pub fn define(&mut self, at: usize, bytes: &[u8]) {
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
        self.undefined[at..at + bytes.len()].fill(0);
    }

    pub fn copy_within(&mut self, at: usize, from: usize, size: usize) {
        self.bytes.copy_within(from..from + size, at);
        self.undefined.copy_within(from..from + size, at);
    }

    pub fn copy(&mut self, at: usize, source: &Self, from: usize, size: usize) {
        self.bytes[at..at + size].copy_from_slice(&source.bytes[from..from + size]);
        self.undefined[at..at + size].copy_from_slice(&source.undefined[from..from + size]);
    }
}

#[inline]
fn load<const N: usize>(bytes: &[u8], at: usize) -> u64 {
    let mut word = [0; 8];
    word[..N].copy_from_slice(&bytes[at..at + N]);
    u64::from_le_bytes(word)
}

/// Copies the bit `sign`, if there is one, to all above it. Unlike a signed shift, this is vectorized for any host.
#[inline]
fn extend(bits: u64, sign: u64) -> u64 {
    (bits & (2 * sign).wrapping_sub(1) ^ sign).wrapping_sub(sign)
}

impl Shadowed {
    /// Reads an operand and applies its modifier. `active` matters only for faults.
    pub fn read(&self, operand: &Operand, lanes: Lanes, active: u32, out: &mut Vector) -> Result<(), String> {
        let count = usize::from(lanes.count);
        let size = u32::from(operand.ty.bytes);
        let sign = if operand.ty.class == Class::Signed && size < 8 { 1u64 << (8 * size - 1) } else { 0 };
        let extended = |(value, undefined)| (extend(value, sign), extend(undefined, sign));
        let mut fill = |lane_of: &dyn Fn(usize) -> (u64, u64)| {
            for lane in 0..count {
                (out.value[lane], out.undefined[lane]) = extended(lane_of(lane));
            }
        };
        match operand.place {
            Place::Strided { offset, stride } if stride == size => match size {
                1 => self.read_packed::<1>(offset as usize, count, sign, out),
                2 => self.read_packed::<2>(offset as usize, count, sign, out),
                4 => self.read_packed::<4>(offset as usize, count, sign, out),
                _ => self.read_packed::<8>(offset as usize, count, sign, out),
            },
            Place::Strided { offset, stride: 0 } => {
                let (value, undefined) = extended(self.get(offset as usize, size));
                out.value[..count].fill(value);
                out.undefined[..count].fill(undefined);
            }
            Place::Immediate(value) => {
                out.value[..count].fill(extend(value, sign));
                out.undefined[..count].fill(0);
            }
            Place::Strided { offset, stride } => fill(&|lane| self.get(offset as usize + lane * stride as usize, size)),
            Place::Split { offset, stride: 4, high } => self.read_halves(offset as usize, high as usize, count, out),
            Place::Split { offset, stride, high } => fill(&|lane| {
                let [low, high] = [0, high].map(|half| self.get((offset + half) as usize + lane * stride as usize, 4));
                (high.0 << 32 | low.0, high.1 << 32 | low.1)
            }),
            Place::Null => fill(&|_| (0, u64::MAX)),
            Place::Packed(ref values) => fill(&|lane| (values[lane % values.len()], 0)),
            Place::Region { offset, region } => fill(&|lane| self.get((offset + region.position(lane)) as usize, size)),
            Place::Predicate { offset } => {
                let (bits, undefined) = self.get(offset as usize, 4);
                let bit = |word: u64, lane: usize| word >> (lane + usize::from(lanes.offset)) & 1;
                fill(&|lane| (bit(bits, lane), bit(undefined, lane)));
            }
            Place::Indirect { .. } | Place::Addressed { .. } => {
                for lane in 0..count {
                    // An index past the end is poison in LLVM, not a fault: it matters once the value is used.
                    let at = self.locate(operand, lane, active >> lane & 1 == 1)?;
                    (out.value[lane], out.undefined[lane]) =
                        extended(at.map_or((0, operand.ty.mask()), |at| self.get(at, size)));
                }
            }
        }
        if operand.modifier != Modifier::default() {
            modify(operand, count, out);
        }
        Ok(())
    }

    #[inline]
    fn read_packed<const N: usize>(&self, offset: usize, count: usize, sign: u64, out: &mut Vector) {
        for (from, to) in [(&self.bytes, &mut out.value), (&self.undefined, &mut out.undefined)] {
            for (bytes, lane) in from[offset..offset + count * N].chunks_exact(N).zip(to) {
                *lane = extend(load::<N>(bytes, 0), sign);
            }
        }
    }

    #[inline]
    fn write_packed<const N: usize>(&mut self, offset: usize, count: usize, values: &Vector) {
        for (to, from) in [(&mut self.bytes, &values.value), (&mut self.undefined, &values.undefined)] {
            for (bytes, lane) in to[offset..offset + count * N].chunks_exact_mut(N).zip(from) {
                bytes.copy_from_slice(&lane.to_le_bytes()[..N]);
            }
        }
    }

    /// Packed low dwords, and `distance` bytes further their high ones.
    fn read_halves(&self, offset: usize, distance: usize, count: usize, out: &mut Vector) {
        for (from, to) in [(&self.bytes, &mut out.value), (&self.undefined, &mut out.undefined)] {
            let [low, high] = [offset, offset + distance].map(|at| from[at..at + 4 * count].chunks_exact(4));
            for ((low, high), lane) in low.zip(high).zip(to) {
                *lane = load::<4>(high, 0) << 32 | load::<4>(low, 0);
            }
        }
    }

    fn write_halves(&mut self, offset: usize, distance: usize, count: usize, values: &Vector) {
        self.write_packed::<4>(offset, count, values);
        for (to, from) in [(&mut self.bytes, &values.value), (&mut self.undefined, &values.undefined)] {
            for (bytes, lane) in to[offset + distance..][..4 * count].chunks_exact_mut(4).zip(from) {
                bytes.copy_from_slice(&((lane >> 32) as u32).to_le_bytes());
            }
        }
    }

    /// The byte that a lane of an indirect operand starts at, unless that is unknown or outside its variable.
    fn locate(&self, operand: &Operand, lane: usize, active: bool) -> Result<Option<usize>, String> {
        let (address, offset, region, per_row, file) = match operand.place {
            Place::Indirect { address, offset, region, per_row } => (address, offset, region, per_row, None),
            Place::Addressed { address, offset, region, per_row, file } => {
                (address, offset, region, per_row, Some(file))
            }
            _ => return Ok(None),
        };
        let (row, within) = if per_row {
            (lane as u32 / region.width, lane as u32 % region.width * region.horizontal)
        } else {
            (0, region.position(lane))
        };
        let bytes = if file.is_some() { 2 } else { RegisterAddress::BYTES };
        let (bits, undefined) = self.get((address + row * bytes) as usize, bytes);
        if undefined >> 16 != 0 && (active || per_row) {
            return Err(format!("lane {lane} of an indirect operand uses a never-written address register"));
        }
        if undefined != 0 {
            return Ok(None);
        }
        let target = file.map_or(RegisterAddress::unpack(bits), |(start, size)| RegisterAddress {
            start,
            size,
            offset: bits as u16,
        });
        let at = u32::from(target.offset.wrapping_add(offset as u16)) + within;
        let size = u32::from(operand.ty.bytes);
        if active && !at.is_multiple_of(size) {
            return Err(format!("misaligned indirect operand: lane {lane} has {size} bytes at offset {at}"));
        }
        Ok((at + size <= target.size).then_some((target.start + at) as usize))
    }

    pub fn write(&mut self, operand: &Operand, lanes: Lanes, active: u32, values: &Vector) -> Result<(), String> {
        let size = u32::from(operand.ty.bytes);
        match operand.place {
            Place::Strided { offset, stride } if stride == size && active == lanes.all() => {
                let (offset, count) = (offset as usize, usize::from(lanes.count));
                match size {
                    1 => self.write_packed::<1>(offset, count, values),
                    2 => self.write_packed::<2>(offset, count, values),
                    4 => self.write_packed::<4>(offset, count, values),
                    _ => self.write_packed::<8>(offset, count, values),
                }
            }
            // Half of each 64-bit value, as machine code writes them.
            Place::Strided { offset, stride: 8 } if size == 4 && active == lanes.all() => {
                for (to, from) in [(&mut self.bytes, &values.value), (&mut self.undefined, &values.undefined)] {
                    let pairs = to[offset as usize..][..8 * usize::from(lanes.count)].chunks_exact_mut(8);
                    pairs.zip(from).for_each(|(pair, &lane)| pair[..4].copy_from_slice(&(lane as u32).to_le_bytes()));
                }
            }
            Place::Strided { offset, stride } => {
                for lane in each_lane(active) {
                    let at = offset as usize + lane * stride as usize;
                    self.set(at, size, values.value[lane], values.undefined[lane]);
                }
            }
            Place::Predicate { offset } => {
                let gather = |lanes: &[u64; 32]| each_lane(active).fold(0, |bits, l| bits | (lanes[l] & 1) << l);
                self.set_predicate(offset, lanes, active, gather(&values.value), gather(&values.undefined));
            }
            Place::Indirect { .. } | Place::Addressed { .. } => {
                for lane in each_lane(active) {
                    let at = self.locate(operand, lane, true)?.ok_or_else(|| {
                        format!("lane {lane} of an indirect write is out of bounds, or its index is never-written")
                    })?;
                    self.set(at, size, values.value[lane], values.undefined[lane]);
                }
            }
            Place::Split { offset, stride: 4, high } if active == lanes.all() => {
                self.write_halves(offset as usize, high as usize, lanes.count.into(), values);
            }
            Place::Split { offset, stride, high } => {
                for (lane, (half, shift)) in each_lane(active).flat_map(|lane| [(lane, (0, 0)), (lane, (high, 32))]) {
                    let at = (offset + half) as usize + lane * stride as usize;
                    self.set(at, 4, values.value[lane] >> shift, values.undefined[lane] >> shift);
                }
            }
            Place::Null => {}
            _ => return Err("the destination cannot be written".into()),
        }
        Ok(())
    }

    pub fn set_predicate(&mut self, offset: u32, lanes: Lanes, active: u32, bits: u64, undefined: u64) {
        let changed = u64::from(active) << lanes.offset;
        let merge = |old: u64, new: u64| old & !changed | new << lanes.offset & changed;
        let old = self.get(offset as usize, 4);
        self.set(offset as usize, 4, merge(old.0, bits), merge(old.1, undefined));
    }

    /// The lanes for which a guard holds, and those for which that is unknown.
    pub fn evaluate(&self, guard: Guard, lanes: Lanes) -> (u32, u32) {
        let all = lanes.all();
        let (bits, undefined) = self.get(guard.offset as usize, 4);
        let (bits, undefined) = match guard.combine {
            Combine::AnyOf(size) => any_of(size, bits, undefined),
            Combine::AllOf(size) => {
                let (cleared, unknown) = any_of(size, !bits, undefined);
                (!cleared, unknown)
            }
            _ => (bits, undefined),
        };
        let (bits, undefined) = ((bits >> lanes.offset) as u32 & all, (undefined >> lanes.offset) as u32 & all);
        let spread = |condition: bool| if condition { all } else { 0 };
        let (bits, undefined) = match guard.combine {
            Combine::EachLane | Combine::AnyOf(_) | Combine::AllOf(_) => (bits, undefined),
            Combine::Any => (spread(bits != 0), spread(undefined != 0 && bits & !undefined == 0)),
            Combine::All => (spread(bits == all), spread(undefined != 0 && bits | undefined == all)),
        };
        (bits ^ spread(guard.invert), undefined)
    }
}

/// Sets each group of bits in which one is set, and says for which that is unknown.
fn any_of(size: u8, bits: u64, undefined: u64) -> (u64, u64) {
    let groups = (0..u32::BITS).step_by(size.into()).map(|first| ((1 << size) - 1) << first);
    groups.fold((0, 0), |(set, unknown), group| match (bits & !undefined & group, undefined & group) {
        (0, 0) => (set, unknown),
        (0, _) => (set, unknown | group),
        _ => (set | group, unknown),
    })
}

/// A carry takes an unknown bit to every bit above it.
#[inline]
fn smear(undefined: u64) -> u64 {
    undefined | undefined.wrapping_neg()
}

fn modify(operand: &Operand, count: usize, vector: &mut Vector) {
    let Modifier { absolute, negate, invert } = operand.modifier;
    for (value, undefined) in vector.value[..count].iter_mut().zip(&mut vector.undefined) {
        if let Class::Float(format) = operand.ty.class {
            *value &= if absolute { !format.sign() } else { u64::MAX };
            *value ^= if negate { format.sign() } else { 0 };
        } else if invert {
            *value = !*value;
        } else {
            if absolute && operand.ty.class == Class::Signed {
                *value = (*value as i64).unsigned_abs();
            }
            *value = if negate { value.wrapping_neg() } else { *value };
            *undefined = smear(*undefined);
        }
    }
}
