//! Reductions and scans across lanes. They work on a block in which the lanes that are off hold the identity.

use super::builder::{Arg, Issue, Lanes, natural_type};
use super::emitter::Emitter;
use super::lanes::compare;
use crate::ir::{Scalar, Value};
use crate::tables::{Condition, Opcode, Type};
use crate::visa::{Exec, Operand, Region, Register, build};

const BATCH_REGISTERS: u32 = 4;

/// A way to combine two numbers.
#[derive(Clone, Copy)]
struct Combiner {
    opcode: Opcode,
    ty: Type,
    identity: u64,
}

impl Combiner {
    /// `code` is the `op` of the `Wave` intrinsics.
    fn new(code: u64, scalar: Scalar) -> Option<Self> {
        let (signed, ones) = (natural_type(scalar), scalar.mask());
        let unsigned = super::builder::unsigned_type(scalar.bytes());
        let float = |number| scalar.float_bits(number);
        let (opcode, ty, identity) = match (code, scalar.is_float()) {
            (0, false) => (Opcode::Add, signed, 0),
            (1, false) => (Opcode::Mul, signed, 1),
            (2, false) => (Opcode::Min, unsigned, ones),
            (3, false) => (Opcode::Max, unsigned, 0),
            (4, false) => (Opcode::Min, signed, ones >> 1),
            (5, false) => (Opcode::Max, signed, !(ones >> 1)),
            (6, false) => (Opcode::Or, signed, 0),
            (7, false) => (Opcode::Xor, signed, 0),
            (8, false) => (Opcode::And, signed, ones),
            (9, true) => (Opcode::Add, signed, float(0.0)),
            (10, true) => (Opcode::Mul, signed, float(1.0)),
            (11, true) => (Opcode::Min, signed, float(f64::INFINITY)),
            (12, true) => (Opcode::Max, signed, float(f64::NEG_INFINITY)),
            _ => return None,
        };
        Some(Self { opcode, ty, identity })
    }

    /// Such numbers are kept as a block of low halves and one of high halves.
    fn is_split(self) -> bool {
        self.ty.bytes() == 8 && !self.ty.is_float()
    }
}

/// One block, or two of halves.
#[derive(Clone, Copy)]
struct Planes([Arg; 2]);

impl Planes {
    fn run(self, first: u8, stride: u8) -> Self {
        Self(self.0.map(|plane| plane.run(first, stride)))
    }

    fn each(self) -> impl Iterator<Item = (Arg, u32)> {
        self.0.into_iter().zip(0..).filter(|(plane, _)| *plane != Arg::Null)
    }
}

impl Emitter<'_> {
    /// Combines the lanes of each cluster that are a multiple of `step` apart.
    pub(super) fn reduce(&mut self, value: Value, code: Value, cluster: Value, step: Value) {
        let (cluster, step) = (self.lanes_in(cluster), self.lanes_in(step));
        let Some((combiner, mut planes)) = self.gather_operands(value, code, 0) else { return };
        let (simd, step) = (self.simd, step.min(cluster));
        if step == 1 && cluster < simd {
            for size in (0..cluster.ilog2()).map(|level| simd >> (level + 1)) {
                let halved = self.planes(combiner, size);
                self.combine(combiner, size, halved.run(0, 1), planes.run(0, 2), planes.run(1, 2));
                planes = halved;
            }
            return self.deal(planes, Region { vertical: 1, width: cluster, horizontal: 0 });
        }
        for first in (0..simd).step_by(cluster.into()) {
            for size in (step.ilog2()..cluster.ilog2()).rev().map(|level| 1 << level) {
                self.combine(combiner, size, planes.run(first, 1), planes.run(first, 1), planes.run(first + size, 1));
            }
        }
        if step > 1 || cluster < simd {
            for (plane, _) in planes.each() {
                for first in (0..simd).step_by(cluster.into()) {
                    for size in (step.ilog2()..cluster.ilog2()).map(|level| 1 << level) {
                        self.across(Opcode::Mov, size, &[plane.run(first + size, 1), plane.run(first, 1)]);
                    }
                }
            }
            return self.deal(planes, Region::CONTIGUOUS);
        }
        let result = self.result();
        for (plane, half) in planes.each() {
            self.copy(result.part(plane.ty().unwrap_or(Type::Ud), half), plane.element(0));
        }
    }

    /// Combines all lanes of each element of a vector, in the order that `reduce` has. The elements are a power of two.
    pub(super) fn reduce_jointly(&mut self, values: Value, code: Value) {
        let Some(combiner) = self.combiner(values, code) else { return };
        let (values, simd, ty) = (self.arg(values), self.simd, combiner.ty);
        let (count, lanes) = (values.count(), u16::from(simd));
        // The first step takes a few elements at a time, which bounds its registers.
        let batch =
            (BATCH_REGISTERS * self.platform.grf_bytes() / ty.bytes() / u32::from(simd)).clamp(1, count.into()) as u16;
        let mut block = self.temporary(ty, count * lanes / 2, true);
        for first in (0..count).step_by(batch.into()) {
            let own = self.temporary(ty, batch * lanes, true);
            for index in 0..batch {
                self.across(
                    Opcode::Mov,
                    simd,
                    &[own.element(index * lanes).run(0, 1), Arg::immediate(combiner.identity, ty)],
                );
            }
            self.move_lanes(own, values.elements(first, batch).part(ty, 0), true, false);
            self.halve(combiner, block.element(first * lanes / 2), own, simd / 2);
        }
        for run in (0..simd.ilog2() - 1).rev().map(|level| 1 << level) {
            let halved =
                if run == 1 { self.result().part(ty, 0) } else { self.temporary(ty, count * u16::from(run), true) };
            self.halve(combiner, halved, block, run);
            block = halved;
        }
    }

    /// Combines each run of a block with the one after it.
    fn halve(&mut self, Combiner { opcode, ty, .. }: Combiner, halved: Arg, block: Arg, run: u8) {
        // A source spans twice its elements, and at most two registers.
        let total = block.count() / 2;
        let size = total.min((self.platform.grf_bytes() / ty.bytes()) as u16);
        let region = if u16::from(run) >= size { [1, 1, 0] } else { [2 * run, run, u8::from(run > 1)] };
        for first in (0..total).step_by(size.into()) {
            let start = first + first / u16::from(run) * u16::from(run);
            let [lower, upper] = [0, run].map(|half| block.element(start + u16::from(half)).in_region(region));
            self.across(opcode, size as u8, &[halved.element(first).run(0, 1), lower, upper]);
        }
    }

    /// Combines the lanes of each cluster up to each one, or up to the one before it.
    pub(super) fn scan(&mut self, value: Value, code: Value, cluster: Value, inclusive: Value) {
        let (simd, cluster, is_shifted) = (self.simd, self.lanes_in(cluster), self.signed(inclusive) == 0);
        let Some((combiner, mut planes)) = self.gather_operands(value, code, u16::from(is_shifted)) else { return };
        if is_shifted {
            let shifted = self.planes(combiner, simd);
            for ((target, half), (source, _)) in shifted.each().zip(planes.each()) {
                self.across(Opcode::Mov, simd, &[target.run(0, 1), source.run(simd - 1, 1)]);
                let identity =
                    Arg::immediate(combiner.identity, combiner.ty).part(target.ty().unwrap_or(Type::Ud), half);
                (0..simd)
                    .step_by(cluster.into())
                    .skip(1)
                    .for_each(|first| self.copy(target.element(first.into()), identity));
            }
            planes = shifted;
        }
        // The upper half of each run takes in the last of its lower half.
        for half in (0..cluster.ilog2()).map(|level| 1 << level) {
            if half <= 2 {
                for place in half..2 * half {
                    let (own, last) = (planes.run(place, 2 * half), planes.run(half - 1, 2 * half));
                    self.combine(combiner, simd / (2 * half), own, own, last);
                }
            } else {
                for first in (half..simd).step_by(usize::from(2 * half)) {
                    self.combine(combiner, half, planes.run(first, 1), planes.run(first, 1), planes.run(first - 1, 0));
                }
            }
        }
        self.deal(planes, Region::CONTIGUOUS);
    }

    /// A constant number of lanes, at most the thread's.
    fn lanes_in(&mut self, constant: Value) -> u8 {
        let lanes = self.function[constant].immediate;
        if !lanes.is_power_of_two() {
            self.fail("lanes are grouped by powers of two");
        }
        lanes.clamp(1, self.simd.into()).next_power_of_two() as u8
    }

    fn combiner(&mut self, value: Value, code: Value) -> Option<Combiner> {
        let combiner = Combiner::new(self.function[code].immediate, self.function[value].ty.scalar);
        if combiner.is_none() {
            self.fail("its operator does not apply to its type");
        }
        combiner
    }

    fn planes(&mut self, combiner: Combiner, count: u8) -> Planes {
        match combiner.is_split() {
            true => Planes([(); 2].map(|()| self.temporary(Type::Ud, count.into(), true))),
            false => Planes([self.temporary(combiner.ty, count.into(), true), Arg::Null]),
        }
    }

    /// The live lanes' values in blocks, after `margin` blocks' worth of the identity.
    fn gather_operands(&mut self, value: Value, code: Value, margin: u16) -> Option<(Combiner, Planes)> {
        let combiner = self.combiner(value, code)?;
        let (value, simd) = (self.arg(value), self.simd);
        let (value, planes) = (self.plain(value), self.planes(combiner, simd * (1 + margin as u8)));
        for (plane, half) in planes.each() {
            let ty = plane.ty()?;
            let identity = Arg::immediate(combiner.identity, combiner.ty).part(ty, half);
            (0..=margin as u8)
                .for_each(|block| self.across(Opcode::Mov, simd, &[plane.run(block * simd, 1), identity]));
            self.move_lanes(plane.element(margin * u16::from(simd)), value.part(ty, half), true, false);
        }
        Some((combiner, planes))
    }

    /// Gives each live lane the element that `region` picks for it.
    fn deal(&mut self, planes: Planes, region: Region) {
        let result = self.result();
        for ((plane, half), lane) in
            planes.each().flat_map(|plane| self.chunks().map(move |lane| (plane, lane))).collect::<Vec<_>>()
        {
            let Operand::Register(source) = self.operand(plane.element(region.element(lane.into()) as u16), 0) else {
                continue;
            };
            let region = if region.width >= self.chunk { Region::SCALAR } else { region };
            let (target, source) = (self.operand(result.part(source.ty, half), lane), Register { region, ..source });
            let exec = Exec { size: self.chunk, offset: lane, no_mask: false };
            self.push(build::mov(exec, target, source.into()));
        }
    }

    fn combine(&mut self, combiner: Combiner, size: u8, Planes(out): Planes, Planes(a): Planes, Planes(b): Planes) {
        let opcode = combiner.opcode;
        if !combiner.is_split() {
            return self.across(opcode, size, &[out[0], a[0], b[0]]);
        }
        let [first, second] = [(); 2].map(|()| self.temporary(Type::Ud, size.into(), true).run(0, 1));
        let less = || compare(Condition::Lt).lanes(Lanes::Thread(size));
        match opcode {
            Opcode::Add => {
                self.across(Opcode::Add, size, &[first, a[0], b[0]]);
                self.issue(less(), &[second, first, b[0]]);
                self.across(Opcode::Add, size, &[out[1], a[1], b[1]]);
                self.across(
                    Opcode::Add,
                    size,
                    &[out[1].part(Type::D, 0), out[1].part(Type::D, 0), second.part(Type::D, 0).negated()],
                );
                self.across(Opcode::Mov, size, &[out[0], first]);
            }
            Opcode::Mul => {
                self.across(Opcode::Mulh, size, &[first, a[0], b[0]]);
                for (x, y) in [(a[0], b[1]), (a[1], b[0])] {
                    self.across(Opcode::Mul, size, &[second, x, y]);
                    self.across(Opcode::Add, size, &[first, first, second]);
                }
                self.across(Opcode::Mul, size, &[out[0], a[0], b[0]]);
                self.across(Opcode::Mov, size, &[out[1], first]);
            }
            Opcode::Min | Opcode::Max => {
                let high = |plane: Arg| plane.part(if combiner.ty.is_signed() { Type::D } else { Type::Ud }, 0);
                let (tied, is_less) = (self.flag(false), self.flag(false));
                self.issue(less(), &[first, a[0], b[0]]);
                self.issue(less(), &[high(second), high(a[1]), high(b[1])]);
                self.issue(compare(Condition::Eq).lanes(Lanes::Thread(size)), &[tied, a[1], b[1]]);
                let select = |flag| Issue::new(Opcode::Sel).guarded(flag).lanes(Lanes::Thread(size));
                self.issue(select(tied), &[first, first, second]);
                self.issue(
                    compare(Condition::Ne).lanes(Lanes::Thread(size)),
                    &[is_less, first, Arg::immediate(0, Type::Ud)],
                );
                let takes_a = if opcode == Opcode::Min { is_less } else { is_less.inverted() };
                (0..2).for_each(|half| self.issue(select(takes_a), &[out[half], a[half], b[half]]));
            }
            _ => (0..2).for_each(|half| self.across(opcode, size, &[out[half], a[half], b[half]])),
        }
    }
}
