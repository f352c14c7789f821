//! Changes an instruction until it keeps the restrictions and the precautions, and has an encoding.
//!
//! No restriction names its remedy. The search tries copies of ever more operands, and then halves the lanes.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::shape::{MOST_STRIDE, shape};
use crate::finalize::code::{Arg, Op, Place, Var};
use crate::native::fits;
use crate::tables::effects::PredicateUse;
use crate::tables::native::{Form, Kind, Mark, NativeOpcode};
use crate::tables::{ExtraBits, NativeCondition, NativePredicate, NativeType};
use crate::visa::Region;

const OPERANDS: usize = 4;
/// The sets of operands to copy, a bit for each, from the cheapest. The destination's is the lowest.
const SUBSETS: [u8; 15] = [8, 4, 2, 1, 12, 10, 6, 9, 5, 3, 14, 13, 11, 7, 15];
const MOST_DEPTH: u32 = 12;

/// How a copy is laid out.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Each lane lies where the destination's does.
    InPlace,
    Packed,
    /// As `InPlace`, with at least a dword for each lane.
    Spread,
    /// As `InPlace`, converted to the widest type among the operands.
    Widened,
}

#[derive(Clone, Copy, PartialEq)]
enum Remedy {
    None,
    /// It needs one, which nobody has looked for.
    Unknown,
    Copy(u8, Style),
    /// A plain move of 64 bits becomes one for each half.
    Halves,
    Split,
    Hopeless,
}

/// All that decides whether an instruction is legal: its operands, and the rest with the platform.
type Key = (u64, u64, u64, u64, u64);

thread_local! {
    static REMEDIES: RefCell<FxHashMap<Key, Remedy>> = RefCell::default();
}

pub(in crate::finalize) fn integer_type(bytes: u32, is_signed: bool) -> NativeType {
    use NativeType::*;
    [[Ub, B], [Uw, W], [Ud, D], [Uq, Q]][bytes.ilog2() as usize][usize::from(is_signed)]
}

pub(super) fn is_signed(ty: NativeType) -> bool {
    matches!(ty, NativeType::B | NativeType::W | NativeType::D | NativeType::Q | NativeType::V)
}

/// The type of a lane's element.
pub(super) fn lane_type(ty: NativeType) -> NativeType {
    match ty {
        NativeType::V => NativeType::W,
        NativeType::Uv => NativeType::Uw,
        NativeType::Vf => NativeType::F,
        _ => ty,
    }
}

fn is_plain_move(op: &Op) -> bool {
    let [to, from, ..] = op.args;
    let keeps_bits = to.ty == from.ty || !to.ty.is_float() && !from.ty.is_float() && to.ty.bytes() == from.ty.bytes();
    (op.it.opcode, op.it.saturate, op.it.condition) == (NativeOpcode::Mov, false, NativeCondition::None)
        && keeps_bits
        && !from.is_modified()
        && !from.is_vector_immediate()
}

/// Whether writing some lanes of `to` can change what other lanes read from `from`.
#[inline]
pub(super) fn is_clobbered(to: &Arg, from: &Arg, lanes: u32) -> bool {
    let has_same_lanes =
        || (to.offset, to.pitch()) == (from.offset, from.pitch()) && from.region.width == 1 && !from.is_scalar();
    lanes > 1 && overlap(to, from, lanes) && !has_same_lanes()
}

#[inline]
pub(super) fn overlap(to: &Arg, from: &Arg, lanes: u32) -> bool {
    match (to.place, from.place) {
        (Place::Variable(a), Place::Variable(b)) if a == b => {
            let (written, read) = (to.hull(lanes), from.hull(lanes));
            written.start < read.end && read.start < written.end
        }
        _ => false,
    }
}

impl Builder {
    /// Adds an arithmetic instruction, or several that do the same.
    #[inline(always)]
    pub fn add(&mut self, mut op: Op) -> Result<(), String> {
        self.legalize(&mut op, 0)
    }

    /// Whether an arithmetic instruction can stay as it is.
    pub fn is_legal(&self, op: &Op) -> bool {
        self.remedy(op, || Remedy::Unknown) == Remedy::None
    }

    #[inline]
    fn remedy(&self, op: &Op, search: impl FnOnce() -> Remedy) -> Remedy {
        let key = self.key(op);
        let remedy = match REMEDIES.with_borrow(|known| known.get(&key).copied()) {
            None if self.broken_rule(op).is_none() => Remedy::None,
            None | Some(Remedy::Unknown) => search(),
            Some(remedy) => return remedy,
        };
        REMEDIES.with_borrow_mut(|known| known.insert(key, remedy));
        remedy
    }

    pub(super) fn legalize(&mut self, op: &mut Op, depth: u32) -> Result<(), String> {
        if op.it.opcode == NativeOpcode::Mov && op.args[0].ty.is_float() && is_plain_move(op) {
            let bits = integer_type(op.args[0].ty.bytes(), false);
            (op.args[0], op.args[1]) = (op.args[0].cast(bits), op.args[1].cast(bits));
        }
        if op.it.no_mask && op.flag.is_none() {
            op.it.first_lane = 0;
        }
        if op.has_scalar_for_lanes() {
            op.args[0].region = Region::CONTIGUOUS;
        }
        let (remedy, lanes) = (self.remedy(op, || self.search(op)), op.it.lanes);
        // The hardware writes the first register of a result before it reads the sources of the second.
        if let Some(index) = (1..OPERANDS).find(|&index| is_clobbered(&op.args[0], &op.args[index], lanes))
            && (matches!(remedy, Remedy::Split | Remedy::Halves) || self.span(op.args[0], lanes) > 1)
        {
            op.args[index] = self.copy_of(op, op.args[index])?;
            return self.legalize(op, depth + 1);
        }
        if remedy != Remedy::None
            && op.it.opcode != NativeOpcode::Mov
            && let Some((arg, bits)) =
                op.args.iter_mut().filter(|it| it.ty.bytes() == 8).find_map(|it| it.constant().map(|bits| (it, bits)))
        {
            *arg = self.in_register(*arg, bits)?;
            return self.legalize(op, depth + 1);
        }
        match remedy {
            Remedy::None => self.routine.ops.extend_from_slice(std::slice::from_ref(op)),
            Remedy::Hopeless | Remedy::Unknown => return Err(self.complaint(op)),
            _ if depth > MOST_DEPTH => return Err(self.complaint(op)),
            Remedy::Copy(subset, style) => {
                let grf = self.grf();
                let mut ops = with_copies(op, subset, style, grf, &mut |bytes| self.local(bytes, false));
                ops.iter_mut().flatten().try_for_each(|op| self.legalize(op, depth + 1))?;
            }
            Remedy::Halves => {
                for half in [Arg::cast, Arg::high] {
                    let mut part = op.clone();
                    (0..2).for_each(|index| part.args[index] = half(op.args[index], NativeType::Ud));
                    self.legalize(&mut part, depth + 1)?;
                }
            }
            Remedy::Split => [0, lanes / 2]
                .into_iter()
                .try_for_each(|first| self.legalize(&mut part(op, first, lanes / 2), depth + 1))?,
        }
        Ok(())
    }

    /// A source's lanes in a new variable, with the same modifiers.
    pub(super) fn copy_of(&mut self, op: &Op, source: Arg) -> Result<Arg, String> {
        let lanes = if source.is_scalar() { 1 } else { op.it.lanes };
        let copy = self.temporary(lane_type(source.ty), lanes);
        self.add(mover(op, lanes, copy, source.unmodified()))?;
        Ok(Arg { is_negated: source.is_negated, is_absolute: source.is_absolute, extra: source.extra, ..copy })
    }

    /// The registers that an operand touches.
    fn span(&self, arg: Arg, lanes: u32) -> u32 {
        let Place::Variable(_) = arg.place else { return 0 };
        arg.hull(lanes).end.div_ceil(self.grf()) - arg.offset / self.grf()
    }

    fn key(&self, op: &Op) -> Key {
        let pack = |fields: &[(u32, u32)]| fields.iter().fold(0, |all, &(value, bits)| all << bits | u64::from(value));
        let operand = |arg: &Arg| {
            let (place, offset) = match arg.place {
                Place::Absent => return 0,
                Place::Null => (1, 0),
                Place::Variable(_) => (2, arg.offset & (self.grf() - 1)),
                Place::Flag(_) => (3, arg.offset),
                Place::Architecture(number) => (4, number << 8 | arg.offset),
                Place::Indirect(..) => (5, arg.offset & 0xffff),
                _ => (6, 0),
            };
            let Region { vertical, width, horizontal } = arg.region;
            let region = u32::from_le_bytes([vertical, width, horizontal, 0]);
            let modifiers = u32::from(arg.is_negated) << 1 | u32::from(arg.is_absolute);
            pack(&[(arg.extra as u32, 8), (offset, 16), (region, 24), (arg.ty as u32, 8), (modifiers, 2), (place, 3)])
        };
        let it = &op.it;
        let own = pack(&[
            (self.platform.index() as u32, 12),
            (it.opcode as u32, 10),
            (it.lanes, 8),
            (it.first_lane, 8),
            (it.predicate as u32, 6),
            (it.condition as u32, 6),
            (it.function as u32, 8),
            (it.saturate.into(), 1),
            (it.no_mask.into(), 1),
            (it.writes_accumulator.into(), 1),
        ]);
        (operand(&op.args[0]), operand(&op.args[1]), operand(&op.args[2]), operand(&op.args[3]), own)
    }

    /// The name of the first rule that it breaks.
    fn broken_rule(&self, op: &Op) -> Option<&'static str> {
        let Some(it) = shape(op, self.encoding, self.platform) else { return Some("regions") };
        let mut rules = self.encoding.restrictions.iter().chain(self.encoding.precautions);
        // The scoreboard comes later, so it is tried with a token too.
        let with_token = crate::native::Instruction { token_use: crate::tables::TokenUse::Set, ..it.clone() };
        let broken = rules.find(|rule| rule.stretch.is_none() && !(rule.holds)(&with_token, self.platform));
        broken.map(|rule| rule.name).or_else(|| (!fits(&it, self.platform)).then_some("encoding"))
    }

    fn complaint(&self, op: &Op) -> String {
        let types = op.args.iter().filter(|it| it.place != Place::Absent).map(|it| it.ty.to_string());
        let (types, rule) = (types.collect::<Vec<_>>().join(", "), self.broken_rule(op).unwrap_or_default());
        format!("no form of `{}` on {} lanes of {types} keeps the rule `{rule}`", op.it.opcode, op.it.lanes)
    }

    pub fn uses_accumulator(&self, op: &Op) -> bool {
        let is_marked = |form: &Form| form.is(Mark::ReadsAccumulator) || form.is(Mark::WritesAccumulator);
        let is_one = |number| self.encoding.register(number).is_some_and(|it| it.kind == Kind::Accumulator);
        op.it.writes_accumulator
            || self.encoding.form(op.it.opcode).is_some_and(is_marked)
            || op.args[..OPERANDS].iter().any(|arg| matches!(arg.place, Place::Architecture(number) if is_one(number)))
    }

    fn search(&self, op: &Op) -> Remedy {
        // Each half would start at the accumulator's first lane, and lose or miss what the other has there.
        let stays_whole = self.uses_accumulator(op);
        let (lanes, is_move) = (op.it.lanes, is_plain_move(op) && !stays_whole);
        let widest = op.args.iter().filter(|it| !it.is_scalar()).map(|it| lane_type(it.ty).bytes()).max().unwrap_or(0);
        let is_long = lanes * widest > 2 * self.grf() || op.args.iter().any(|&arg| self.span(arg, lanes) > 2);
        if is_long && !stays_whole {
            return Remedy::Split;
        } else if is_move && op.args[0].ty.bytes() == 8 {
            return Remedy::Halves;
        }
        let styles = [Style::InPlace, Style::Packed, Style::Spread, Style::Widened];
        let works = |&(is_move, subset, style): &(bool, u8, Style)| {
            with_copies(op, subset, style, self.grf(), &mut |_| Var(u32::MAX)).is_some_and(|ops| {
                // The copies of a move must be simpler than it is.
                let main = ops.len() - 1 - usize::from(subset & 1);
                ops.iter().enumerate().all(|(at, op)| at != main && !is_move || self.broken_rule(op).is_none())
            })
        };
        let plans = |is_move| SUBSETS.into_iter().flat_map(move |subset| styles.map(|style| (is_move, subset, style)));
        let converts = op.it.opcode == NativeOpcode::Mov && !is_move;
        let copies = converts.then(|| plans(true)).into_iter().flatten().chain(plans(is_move)).find(works);
        let can_split = lanes > 1 && !stays_whole && (op.it.no_mask && op.flag.is_none() || fits_lanes(self, op));
        match copies {
            Some((_, subset, style)) => Remedy::Copy(subset, style),
            None if can_split => Remedy::Split,
            None => Remedy::Hopeless,
        }
    }
}

/// Whether the second half of its lanes can be named.
fn fits_lanes(builder: &Builder, op: &Op) -> bool {
    let probe = op.beside(NativeOpcode::Mov, &[Arg::null(NativeType::Ud), Arg::dword(0)]);
    let probe = part(&probe, op.it.lanes / 2, op.it.lanes / 2);
    shape(&probe, builder.encoding, builder.platform).is_some_and(|it| fits(&it, builder.platform))
}

/// The instruction for some of its lanes.
pub(in crate::finalize) fn part(op: &Op, first: u32, count: u32) -> Op {
    let mut part = Op { args: op.args.map(|arg| arg.lanes(first, count)), ..op.clone() };
    (part.it.lanes, part.it.first_lane) = (count, op.it.first_lane + first);
    part
}

/// A move on the instruction's lanes, or once for the thread.
fn mover(op: &Op, lanes: u32, to: Arg, from: Arg) -> Op {
    match lanes {
        1 => Op::unmasked(NativeOpcode::Mov, 1, &[to, from]),
        _ => op.beside(NativeOpcode::Mov, &[to, from]),
    }
}

/// The copies of the sources in `subset`, the instruction, and the copy of its result.
fn with_copies(op: &Op, subset: u8, style: Style, grf: u32, fresh: &mut dyn FnMut(u32) -> Var) -> Option<Vec<Op>> {
    let (mut main, mut ops, lanes, result) = (op.clone(), Vec::with_capacity(OPERANDS + 1), op.it.lanes, op.args[0]);
    let present = || op.args[..OPERANDS].iter().filter(|it| it.place != Place::Absent).map(|it| lane_type(it.ty));
    let is_ternary = op.args[OPERANDS - 1].place != Place::Absent;
    let widest = present().map(NativeType::bytes).max()?.max(if is_ternary || style == Style::Widened { 2 } else { 1 });
    let widened = |ty: NativeType| match ty.is_float() {
        true => present().filter(|it| it.is_float()).max_by_key(|it| it.bytes()),
        false => Some(integer_type(widest.min(4).max(ty.bytes()), is_signed(ty))),
    };
    let has_place = matches!(result.place, Place::Variable(_)) && lanes > 1;
    let first_lane = if has_place { result.offset % grf / result.pitch() } else { 0 };
    let pitch = match style {
        Style::Spread => widest.max(4),
        _ if subset & 1 == 0 && has_place => widest.max(result.pitch()),
        _ => widest,
    };
    for index in (0..OPERANDS).filter(|index| subset >> index & 1 == 1) {
        let old = op.args[index];
        if matches!(old.place, Place::Absent | Place::Null) || index == 0 && old.extra != ExtraBits::None {
            return None;
        }
        // The width of a shift's first source decides its result.
        let may_widen = index != 1 || is_ternary || old.ty.is_float();
        let ty = if style == Style::Widened && may_widen { widened(lane_type(old.ty))? } else { lane_type(old.ty) };
        let count = if index > 0 && old.is_scalar() && old.extra == ExtraBits::None { 1 } else { lanes };
        let (pitch, offset) = match style {
            _ if count == 1 => (0, 0),
            Style::Packed => (ty.bytes(), 0),
            _ => (pitch, first_lane * pitch % grf),
        };
        let region = Region::strided(u8::try_from(pitch / ty.bytes()).ok().filter(|&stride| stride <= MOST_STRIDE)?);
        let copy = Arg { region, ..Arg::scalar(fresh(offset + (count - 1) * pitch + ty.bytes()), offset, ty) };
        main.args[index] = Arg { place: copy.place, ty, offset, region, ..old };
        ops.extend((index > 0).then(|| mover(op, count, copy, old.unmodified())));
    }
    let mut last = (subset & 1 == 1).then(|| op.beside(NativeOpcode::Mov, &[result, main.args[0]]));
    if let Some(last) = &mut last {
        last.it.saturate = op.it.saturate && last.args[1].ty != result.ty;
        if let Some((_, PredicateUse::Masks)) = op.flag {
            (last.flag, last.it.predicate, last.it.inverted) = (op.flag, op.it.predicate, op.it.inverted);
            (main.flag, main.it.predicate, main.it.inverted) = (None, NativePredicate::None, false);
        }
    }
    ops.push(main);
    ops.extend(last);
    Some(ops)
}
