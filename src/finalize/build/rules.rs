//! Applies the definitions' lowerings.

use smallvec::SmallVec;

use super::builder::Builder;
use super::legalize::{integer_type, is_clobbered, is_signed, lane_type, overlap, part};
use crate::finalize::code::{Arg, Op, Place, Var};
use crate::native::form_of;
use crate::tables::effects::PredicateUse;
use crate::tables::lowering::{Action, Base, Cast, Guard, Lowered, Lowering, SECOND_RESULT, View, Way};
use crate::tables::native::{Instruction, Kind, Mark, NULL, NativeOpcode};
use crate::tables::{ExtraBits, NativeCondition, NativePredicate, NativeType, OperandPlace};
use crate::visa::Region;

/// One application of a way. `op` has the lanes, the flag and the operands of the instruction that it stands for.
struct Application<'a> {
    op: &'a Op,
    subject: &'a Instruction,
    temporaries: SmallVec<[Arg; 4]>,
    /// The sources that a cast has copied.
    copies: SmallVec<[(usize, Cast, Arg); 2]>,
    own_flag: Option<Var>,
}

/// An integer constant in the narrowest type that an immediate can have.
pub(super) fn narrowed(arg: Arg) -> Arg {
    let Some(bits) = arg.constant().filter(|_| !arg.ty.is_float() && !arg.is_vector_immediate()) else { return arg };
    let unused = 64 - 8 * arg.ty.bytes();
    let value = if is_signed(arg.ty) { i128::from((bits << unused) as i64 >> unused) } else { i128::from(bits) };
    let holds = |&(bytes, signed): &(u32, bool)| match signed {
        true => (-1 << (8 * bytes - 1)..1 << (8 * bytes - 1)).contains(&value),
        false => (0..1 << (8 * bytes)).contains(&value),
    };
    let own = is_signed(arg.ty);
    let choice = [(2, own), (2, !own), (4, own), (4, !own)].into_iter().find(holds);
    choice.map_or(arg, |(bytes, signed)| Arg::immediate(value as u64, integer_type(bytes, signed)))
}

fn is_result(view: &View) -> bool {
    matches!(view.base, Base::Operand(0 | SECOND_RESULT))
}

impl Builder {
    pub fn lowering(&self, subject: Lowered) -> Option<&'static Lowering> {
        self.lowerings.iter().find(|it| it.subject == subject)
    }

    /// One of the sequences that are no opcode, for the whole thread.
    pub fn sequence(&mut self, subject: Lowered, result: Arg, source: Arg) -> Result<(), String> {
        let lowering = self.lowering(subject).ok_or_else(|| format!("the definitions have no lowering {subject:?}"))?;
        self.apply(lowering, &mut Op::unmasked(NativeOpcode::Nop, 1, &[result, source]))
    }

    /// Each way of a sequence that holds for an instruction which has its registers. `op` has the operands.
    pub fn interlude(&mut self, ways: &[Way], op: &Op, subject: &Instruction) -> Result<(), String> {
        let platform = self.platform;
        let mut wanted = ways.iter().filter(|way| way.holds.is_none_or(|holds| holds(subject, platform)));
        wanted.try_for_each(|way| self.follow(way, op, subject))
    }

    /// The dword that such a sequence makes of the thread's header.
    pub fn of_header(&mut self, subject: Lowered) -> Result<Arg, String> {
        let result = self.temporary(NativeType::Ud, 1);
        self.sequence(subject, result, self.header).map(|()| result)
    }

    /// `op` stands for the instruction of vISA: its opcode means nothing, and its operands are counted as a lowering's.
    pub fn apply(&mut self, lowering: &Lowering, op: &mut Op) -> Result<(), String> {
        for (index, arg) in op.args.iter_mut().enumerate() {
            if arg.is_immediate() && (lowering.narrows.contains(&index) || arg.ty.bytes() == 1) {
                *arg = narrowed(*arg);
            }
        }
        let (subject, lanes) = (self.subject(op), op.it.lanes);
        let way = lowering.ways.iter().find(|way| way.holds.is_none_or(|holds| holds(&subject, self.platform)));
        let way = way.ok_or("none of its lowerings takes these operands")?;
        let count = way.lanes.map_or(lanes, |most| lanes.min(most(&subject, self.platform).max(1) as u32));
        // A source must outlast the first write of a result, in this part of the lanes and in the later ones.
        let is_also_read = |arg: &Arg| [0, SECOND_RESULT].iter().any(|&result| op.args[result].place == arg.place);
        let is_shared = op.args[1..SECOND_RESULT].iter().any(|it| it.variable().is_some() && is_also_read(it));
        for index in (1..SECOND_RESULT).filter(|_| is_shared) {
            let first_write = way.actions.iter().position(|it| is_result(&it.operands[0])).unwrap_or(0);
            let reads = |action: &Action| action.operands.iter().any(|view| view.base == Base::Operand(index));
            let is_lost = |result: &Arg| {
                overlap(result, &op.args[index], lanes) && way.actions[first_write + 1..].iter().any(reads)
                    || count < lanes && is_clobbered(result, &op.args[index], lanes)
            };
            if is_lost(&op.args[0]) || is_lost(&op.args[SECOND_RESULT]) {
                op.args[index] = self.copy_of(op, op.args[index])?;
            }
        }
        match count == lanes {
            true => self.follow(way, op, &subject),
            false => (0..lanes / count).try_for_each(|at| self.follow(way, &part(op, at * count, count), &subject)),
        }
    }

    /// What the conditions of a lowering read.
    #[inline(always)]
    fn subject(&self, op: &Op) -> Instruction {
        let mut it = op.instruction();
        for (operand, arg) in it.operands.iter_mut().zip(&op.args) {
            (operand.place, operand.number) = match arg.place {
                Place::Absent => continue,
                Place::Variable(_) => (OperandPlace::General, 0),
                Place::Indirect(..) => (OperandPlace::Indirect, 0),
                Place::Architecture(number) => (OperandPlace::Architecture, number),
                Place::Flag(_) => (OperandPlace::Architecture, self.encoding.first(Kind::Flag).unwrap_or(NULL)),
                Place::Null => (OperandPlace::Architecture, NULL),
                _ => (OperandPlace::Immediate, 0),
            };
            (operand.r#type, operand.negated, operand.absolute) = (arg.ty, arg.is_negated, arg.is_absolute);
            (operand.vertical, operand.width) = (u8::from(!arg.is_scalar()), 1);
        }
        it
    }

    fn follow(&mut self, way: &Way, op: &Op, subject: &Instruction) -> Result<(), String> {
        let (temporaries, copies) = Default::default();
        let own_flag = if let Place::Flag(flag) = op.args[SECOND_RESULT].place { Some(flag) } else { None };
        let mut application = Application { op, subject, temporaries, copies, own_flag };
        let last_write = way.actions.iter().rposition(|it| it.operands[0].base == Base::Operand(0));
        // No copy may come between the instructions that pass a value through an accumulator.
        for view in way.actions.iter().flat_map(|action| action.operands) {
            if let (Base::Operand(index), Some(&cast @ (Cast::Dword | Cast::Plain))) = (view.base, view.casts.first()) {
                self.converted(&mut application, index, cast)?;
            }
        }
        for (at, action) in way.actions.iter().enumerate() {
            self.act(&mut application, action, op.it.saturate && Some(at) == last_write)?;
        }
        Ok(())
    }

    fn act(&mut self, application: &mut Application, action: &Action, saturates: bool) -> Result<(), String> {
        let original = application.op;
        let mut op = original.beside(action.opcode, &[]);
        for (index, view) in action.operands.iter().enumerate().rev() {
            match (view.base, view.casts) {
                (Base::Operand(own), []) => op.args[index] = original.args[own],
                _ => op.args[index] = self.view(application, view, op.args[1].ty)?,
            }
            op.args[index].is_negated ^= view.is_negated;
        }
        op.it.saturate = saturates;
        if is_result(&action.operands[0]) {
            (op.flag, op.it.predicate, op.it.inverted) = (original.flag, original.it.predicate, original.it.inverted);
        }
        action.settings.iter().for_each(|&(slot, value)| op.it.set(slot, value(application.subject, self.platform)));
        if action.guard != Guard::Plain {
            let flag = *application.own_flag.get_or_insert_with(|| self.flag_for(original));
            op.flag = Some((flag, PredicateUse::Written));
            if action.guard == Guard::Undecided {
                (op.flag, op.it.predicate, op.it.inverted) =
                    (Some((flag, PredicateUse::Masks)), NativePredicate::Plain, true);
            }
        }
        if op.it.condition != NativeCondition::None && !form_of(op.it.opcode, self.platform)?.is(Mark::Chooses) {
            let flag = match (op.args[0].place, op.flag) {
                (Place::Flag(flag), _) => {
                    let widest = op.args[1..].iter().filter(|it| it.place != Place::Absent).map(|it| lane_type(it.ty));
                    let widest = widest.rev().max_by_key(|ty| ty.bytes()).filter(|ty| ty.bytes() > 1);
                    op.args[0] = Arg::null(widest.unwrap_or(NativeType::W));
                    flag
                }
                (_, Some((flag, _))) => flag,
                _ => self.flag_for(original),
            };
            op.flag = Some((flag, PredicateUse::Written));
        }
        self.legalize(&mut op, 0)
    }

    /// A source after `Cast::Dword` or `Cast::Plain`.
    fn converted(&mut self, application: &mut Application, index: usize, cast: Cast) -> Result<Arg, String> {
        if let Some(&(.., copy)) = application.copies.iter().find(|it| (it.0, it.1) == (index, cast)) {
            return Ok(copy);
        }
        let (op, source) = (application.op, application.op.args[index]);
        let (ty, lanes, is_right) = match cast {
            Cast::Dword => {
                let ty = integer_type(4, is_signed(source.ty) || source.is_negated);
                if let Some(bits) = source.constant().filter(|_| !source.is_vector_immediate()) {
                    return Ok(Arg::immediate(extended(bits, source.ty), ty));
                }
                (ty, if source.is_scalar() { 1 } else { op.it.lanes }, source.ty == ty)
            }
            _ => {
                let is_packed = op.it.lanes == 1 || source.region == Region::CONTIGUOUS;
                (source.ty, op.it.lanes, is_packed && source.offset % self.grf() == 0)
            }
        };
        if is_right && source.variable().is_some() && !source.is_modified() {
            return Ok(source);
        }
        let copy = self.temporary(ty, lanes);
        let operands = [copy, source];
        self.add(if lanes == 1 {
            Op::unmasked(NativeOpcode::Mov, 1, &operands)
        } else {
            op.beside(NativeOpcode::Mov, &operands)
        })?;
        application.copies.push((index, cast, copy));
        Ok(copy)
    }

    /// The accumulator has the type of the action's first source, unless it is cast. The view's sign is left out.
    #[inline(never)]
    fn view(&mut self, application: &mut Application, view: &View, first_source: NativeType) -> Result<Arg, String> {
        let (op, mut casts) = (application.op, view.casts);
        let mut declared = |usual: NativeType| match casts {
            [Cast::Type(ty), rest @ ..] => {
                casts = rest;
                *ty
            }
            _ => usual,
        };
        let mut arg = match view.base {
            Base::Operand(index) => match view.casts.first() {
                Some(&cast @ (Cast::Dword | Cast::Plain)) => self.converted(application, index, cast)?,
                _ => op.args[index],
            },
            Base::Temporary(index) if index < application.temporaries.len() => application.temporaries[index],
            Base::Temporary(_) => {
                let temporary = self.temporary(declared(op.args[0].ty), op.it.lanes);
                application.temporaries.push(temporary);
                temporary
            }
            Base::Accumulator => {
                let number = self.encoding.first(Kind::Accumulator).ok_or("the encoding has no accumulator")?;
                Arg::new(Place::Architecture(number), declared(first_source), Region::CONTIGUOUS)
            }
            Base::Null => Arg::null(declared(op.args[0].ty)),
            Base::Integer(bits) => Arg::immediate(bits, declared(NativeType::Ud)),
            Base::Real(value) => match declared(op.args[0].ty) {
                NativeType::Df => Arg::immediate(value.to_bits(), NativeType::Df),
                _ => Arg::immediate((value as f32).to_bits().into(), NativeType::F),
            },
        };
        for &cast in casts {
            let half = |is_signed| integer_type((arg.ty.bytes() / 2).max(1), is_signed);
            arg = match (cast, arg.constant()) {
                (Cast::Type(ty), Some(bits)) if ty.bytes() > arg.ty.bytes() => {
                    Arg::immediate(extended(bits, arg.ty), ty)
                }
                (Cast::Type(ty), _) => arg.cast(ty),
                (Cast::Extra(extra), _) => Arg { extra, ..arg },
                (Cast::Index(index), _) => Arg { offset: arg.offset + index * arg.ty.bytes(), ..arg },
                (Cast::Low, _) => arg.cast(half(false)),
                (Cast::High, _) => arg.high(half(is_signed(arg.ty))),
                (Cast::Abs, Some(bits)) => Arg::immediate(bits & !(1 << (8 * arg.ty.bytes() - 1)), arg.ty),
                (Cast::Abs, None) => Arg { is_absolute: true, is_negated: false, ..arg },
                (Cast::Dword | Cast::Plain, _) => arg,
            };
        }
        if arg.extra != ExtraBits::None && op.it.lanes > 1 {
            arg.region = Region::CONTIGUOUS;
        }
        Ok(arg)
    }
}

/// An integer's bits, extended by its type.
pub(in crate::finalize) fn extended(bits: u64, ty: NativeType) -> u64 {
    let unused = if is_signed(ty) { 64 - 8 * ty.bytes() } else { 0 };
    ((bits << unused) as i64 >> unused) as u64
}
