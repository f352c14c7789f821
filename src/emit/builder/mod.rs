//! Turns descriptions of one lane's work into vISA instructions. Execution sizes, masks, regions, payloads and the
//! splitting by width are decided here and nowhere else.

mod arg;
mod binding;
mod block;
mod handles;
mod issue;
mod payload;
mod request;

pub(super) use arg::{Arg, Flag, Reg, natural_type, unsigned_type};
use handles::Binding;
pub(super) use handles::Handles;
pub(super) use request::{Issue, Lanes, Rounding};
use rustc_hash::FxHashMap;

use crate::ir::Value;
use crate::tables::{Feature, Opcode, Platform, Type};
use crate::visa::{self, Exec, Instruction, LabelId, Location, Modifier, Names, Operand, VarId, build};

pub(super) struct Builder {
    pub platform: Platform,
    pub simd: u8,
    /// The most lanes that one variable holds, and so one instruction runs on.
    pub chunk: u8,
    pub code: visa::Function,
    pub location: Location,
    /// The IR value being emitted, counted from 1; else 0.
    pub origin: u32,
    /// Why an instruction could not be made, for the emitter to report with its place.
    pub failure: Option<String>,
    pub uses_floats: bool,
    pub handles: Handles,
    /// The variables that handles stand for.
    pub storages: Vec<VarId>,
    pub statements: Statements,
    /// The numbers that the thread keeps for the functions that it calls.
    pub kept: Option<Arg>,
    /// The first instruction of an open region that runs in all lanes.
    pub unmasked_since: Option<usize>,
    rounding: Rounding,
    surface: Binding,
    sampler: Binding,
}

impl Builder {
    pub fn new(name: &str, platform: Platform, simd: u8, handles: Handles) -> Self {
        Self {
            platform,
            simd,
            chunk: simd.min(platform.send_lanes() as u8),
            code: visa::Function::new(name, platform),
            location: Location::default(),
            origin: 0,
            failure: None,
            uses_floats: false,
            handles,
            storages: Vec::new(),
            statements: Default::default(),
            kept: None,
            unmasked_since: None,
            rounding: Rounding::Rte,
            surface: Default::default(),
            sampler: Default::default(),
        }
    }

    pub fn fail(&mut self, reason: impl Into<String>) {
        self.failure.get_or_insert_with(|| reason.into());
    }

    /// Appends a finished instruction.
    pub fn push(&mut self, mut instruction: Instruction) {
        instruction.location = self.location;
        instruction.origin = self.origin;
        self.code.instructions.push(instruction);
    }

    pub fn label(&mut self, label: LabelId) {
        self.push(build::label(Exec::SCALAR, Operand::Label(label)));
    }

    /// The first lane of each chunk.
    pub fn chunks(&self) -> impl Iterator<Item = u8> + use<> {
        (0..self.simd).step_by(self.chunk.into())
    }

    pub fn temporary(&mut self, ty: Type, count: u16, is_uniform: bool) -> Arg {
        let grf = self.platform.grf_bytes();
        if is_uniform {
            let align = (ty.bytes() * u32::from(count)).next_power_of_two().min(grf);
            return Arg::uniform(self.code.new_general(ty, count.into(), align), 0, ty, count);
        }
        let var = VarId(self.code.variables.len() as u32);
        for _ in 0..self.simd / self.chunk {
            self.code.new_general(ty, u32::from(count) * u32::from(self.chunk), grf);
        }
        self.varying(var, ty, count)
    }

    /// The value in `var` and the variables after it.
    pub fn varying(&self, var: VarId, ty: Type, count: u16) -> Arg {
        let pitch = u16::from(self.chunk) * ty.bytes() as u16;
        Arg::Register(Reg { var, offset: 0, ty, stride: 1, count, pitch, modifier: Modifier::None })
    }

    pub fn flag(&mut self, is_uniform: bool) -> Arg {
        Arg::Flag(Flag { var: self.code.new_predicate(self.simd.into()), inverted: false, is_uniform })
    }

    /// With a bit for each of so many lanes, however many the thread has.
    pub fn wide_flag(&mut self, lanes: u16) -> Arg {
        Arg::Flag(Flag { var: self.code.new_predicate(lanes.into()), inverted: false, is_uniform: true })
    }

    /// Whole registers with room for so many elements.
    pub fn payload(&mut self, ty: Type, count: u16) -> Arg {
        let bytes = (u32::from(count.max(1)) * ty.bytes()).next_multiple_of(self.platform.grf_bytes());
        self.temporary(ty, (bytes / ty.bytes()) as u16, true)
    }

    pub fn constant_flag(&mut self, truth: bool) -> Arg {
        let flag = self.flag(true);
        let bits = Arg::immediate(if truth { !0 } else { 0 }, unsigned_type(u32::from(self.simd / 8).max(2)));
        self.issue(Issue::new(Opcode::Setp).lanes(Lanes::Thread(self.simd)), &[flag, bits]);
        flag
    }

    /// The operand for the lanes from `lane` on.
    pub fn operand(&self, arg: Arg, lane: u8) -> Operand {
        arg.operand(lane, self.chunk)
    }

    pub fn op(&mut self, opcode: Opcode, args: &[Arg]) {
        self.issue(Issue::new(opcode), args);
    }

    /// Copies the bits of every element. A modifier on `source` applies.
    pub fn copy(&mut self, target: Arg, source: Arg) {
        self.copy_as(&Issue::new(Opcode::Mov), target, source);
    }

    /// As `copy`, with the predicate and the lanes of `how`.
    pub fn copy_as(&mut self, how: &Issue, target: Arg, source: Arg) {
        let Some(ty) = source.ty() else { return };
        let is_raw = !source.is_modified();
        let in_halves = is_raw && ty.bytes() == 8 && !self.platform.has(Feature::Int64Move);
        let ty = if is_raw && ty == Type::Df { Type::Q } else { ty };
        let (target, source) = (target.part(ty, 0), source.part(ty, 0));
        if target == source {
            return;
        }
        for index in 0..target.count() {
            let (target, source) = (target.element(index), source.element(index));
            if in_halves {
                (0..2).for_each(|half| {
                    self.issue(how.clone(), &[target.part(Type::Ud, half), source.part(Type::Ud, half)])
                });
            } else {
                self.issue(how.clone(), &[target, source]);
            }
        }
    }

    /// `arg` in a variable of its own.
    pub fn copied(&mut self, arg: Arg, is_uniform: bool) -> Arg {
        let copy = self.temporary(arg.ty().unwrap_or(Type::Ud), arg.count(), is_uniform);
        self.copy(copy, arg);
        copy
    }

    /// `arg` without a modifier or an inversion.
    pub fn plain(&mut self, arg: Arg) -> Arg {
        match arg {
            Arg::Flag(flag) if flag.inverted => {
                let plain = self.flag(flag.is_uniform);
                self.op(Opcode::Not, &[plain, arg.inverted()]);
                plain
            }
            _ if arg.is_modified() => self.copied(arg, arg.is_uniform()),
            _ => arg,
        }
    }

    /// The lowest bytes of `arg` as `ty`.
    pub fn reinterpreted(&mut self, arg: Arg, ty: Type) -> Arg {
        self.plain(arg).part(ty, 0)
    }

    pub fn per_lane(&mut self, arg: Arg) -> Arg {
        if arg.is_uniform() { self.copied(arg, false) } else { arg }
    }

    /// The mode is the thread's, so it must be the default wherever control flow parts or meets.
    pub fn set_rounding(&mut self, rounding: Rounding) {
        let change = std::mem::replace(&mut self.rounding, rounding) as u64 ^ rounding as u64;
        if change != 0 {
            let control = Operand::scalar(VarId::CR0, 0, Type::Ud);
            self.push(build::xor(Exec::SCALAR, control, control, Operand::immediate(change, Type::Ud)));
        }
    }
}

/// What a function's statements of inline assembly share.
#[derive(Default)]
pub(super) struct Statements {
    pub names: Names,
    pub outputs: FxHashMap<Value, Vec<Arg>>,
    pub count: usize,
}
