//! Machine code whose operands are still variables.

use std::ops::Range;

use smallvec::SmallVec;

use crate::native::Half;
use crate::tables::effects::PredicateUse;
use crate::tables::native::{Instruction, NativeOpcode};
use crate::tables::{ExtraBits, NativePredicate, NativeType};
use crate::visa::Region;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Var(pub u32);

/// Unique within a kernel and its functions. Function N starts at label N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Home {
    #[default]
    Free,
    /// It arrives in this register, which is free after its last use.
    Input(u32),
    /// Nothing else uses its registers, from this one on.
    Reserved(u32),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Variable {
    pub is_flag: bool,
    /// Only an input starts inside its first register.
    pub bytes: Range<u32>,
    pub home: Home,
    /// It has no value before its first write in a block.
    pub is_local: bool,
    pub is_unspillable: bool,
    /// Of an input, a guess at the cycles until the prolog has loaded it.
    pub arrival: u16,
    /// The first register that it may have.
    pub lowest: u32,
    /// If it holds addresses, the variables that they can lead to.
    pub targets: Vec<Var>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    Absent,
    Null,
    Variable(Var),
    Flag(Var),
    Architecture(u32),
    /// At the address in this word of the variable, plus the signed `offset`.
    Indirect(Var, u8),
    Immediate(u64),
    /// An immediate: where the variable lies in the register file, plus `offset`.
    AddressOf(Var),
    /// An immediate that the loader fills in, with an index into [`Routine::symbols`].
    Symbol(u32, Half),
    /// An immediate: the scratch memory that the routine uses, or with `is_negated` its negation.
    FrameBytes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Arg {
    pub place: Place,
    pub ty: NativeType,
    /// In bytes.
    pub offset: u32,
    pub region: Region,
    /// Unless it is 0, the operand is so many bytes, and has no region.
    pub extent: u32,
    pub is_negated: bool,
    pub is_absolute: bool,
    pub extra: ExtraBits,
}

pub(super) const THIRD_SOURCE: usize = 3;
/// The scalars that hold a message's descriptor and its extended one, or its base and its sampler, come after
/// an instruction's own operands.
pub(super) const DESCRIPTOR: usize = 4;
pub(super) const EXTENDED: usize = 5;

/// In the scalar register. The qwords before it take turns to hold what messages need there.
pub(super) const SCRATCH_POINTER_BYTE: u32 = 56;

#[derive(Clone, Debug)]
pub(super) struct Op {
    /// Its flag is left blank.
    pub it: Instruction<()>,
    pub args: [Arg; 6],
    pub flag: Option<(Var, PredicateUse)>,
    /// Its predicate holds whenever a lane is on, so no lane sees it fail.
    pub is_sure: bool,
    /// Of a message: each lane that is on gets an element of the answer's type for each channel, and no other does.
    pub answers_by_lane: bool,
    pub control: Control,
    pub order: Order,
    /// That of the instruction of vISA that it is made for, if there is one.
    pub location: crate::visa::Location,
    /// Tells it from the others while values are watched, or is 0. Lowering gives it [`lowered_number`].
    pub number: u32,
}

/// Orders what is made for an instruction of vISA after its label, and that after all earlier instructions.
pub(super) fn lowered_number(position: usize, is_label: bool) -> u32 {
    2 * position as u32 + 2 - u32::from(is_label)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Control {
    None,
    /// This and the next two make no instruction.
    Label(Label),
    /// A subroutine starts.
    Subroutine(Label),
    /// The variable's value is no longer needed.
    Forget(Var),
    Jump(Label),
    /// The lanes that take it wait there.
    Goto(Label),
    /// The lanes that do not go back to `start` wait at `exit`.
    Loop {
        start: Label,
        exit: Label,
    },
    Join,
    Call(Label),
    /// Of a function, which may change every register but the reserved ones. Without a label, `src0` is its address.
    StackCall(Option<Label>),
    /// A return, or the end of the thread.
    Leave,
}

/// What it must not pass, beyond the uses of its operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    Free,
    /// These two keep their order with the stores to the memory that their unit reaches.
    Load,
    Store,
    /// No message passes it.
    Fence,
    /// A spill or a fill, with the first and the last register of scratch memory that it can reach.
    Scratch {
        is_store: bool,
        first: u16,
        last: u16,
    },
    /// Nothing passes it.
    Pinned,
}

/// A kernel with its subroutines, a function with its own, or the prolog.
#[derive(Default)]
pub(super) struct Routine {
    pub variables: Vec<Variable>,
    pub ops: Vec<Op>,
    pub symbols: Vec<String>,
}

/// `count` runs of `size` bytes, `pitch` apart. Of a flag, these count bits.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub var: Var,
    pub start: u32,
    pub size: u32,
    pub pitch: u32,
    pub count: u32,
    pub is_write: bool,
    /// Of a write: a lane that is on may keep its old value.
    pub is_partial: bool,
}

impl Var {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Access {
    pub fn hull(&self) -> Range<u32> {
        self.start..self.start + (self.count - 1) * self.pitch + self.size
    }
}

impl Arg {
    pub const ABSENT: Self = Self::new(Place::Absent, NativeType::Ud, Region::SCALAR);

    pub const fn new(place: Place, ty: NativeType, region: Region) -> Self {
        Self { place, ty, offset: 0, region, extent: 0, is_negated: false, is_absolute: false, extra: ExtraBits::None }
    }

    pub fn immediate(bits: u64, ty: NativeType) -> Self {
        Self::new(Place::Immediate(bits & u64::MAX >> (64 - 8 * ty.bytes())), ty, Region::SCALAR)
    }

    pub fn dword(value: u32) -> Self {
        Self::immediate(value.into(), NativeType::Ud)
    }

    pub fn null(ty: NativeType) -> Self {
        Self::new(Place::Null, ty, Region::CONTIGUOUS)
    }

    pub fn scalar(var: Var, offset: u32, ty: NativeType) -> Self {
        Self { offset, ..Self::new(Place::Variable(var), ty, Region::SCALAR) }
    }

    /// The elements of a type that lie side by side from its start, and so many bytes on.
    pub fn run(self, ty: NativeType, bytes: u32) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..Self::new(self.place, ty, Region::CONTIGUOUS) }
    }

    /// As `run`, but one element.
    pub fn element(self, ty: NativeType, bytes: u32) -> Self {
        Self { region: Region::SCALAR, ..self.run(ty, bytes) }
    }

    pub fn block(self, extent: u32) -> Self {
        Self { extent, ..self.run(self.ty, 0) }
    }

    pub fn variable(self) -> Option<Var> {
        if let Place::Variable(var) = self.place { Some(var) } else { None }
    }

    pub fn constant(self) -> Option<u64> {
        if let Place::Immediate(bits) = self.place { Some(bits) } else { None }
    }

    /// A constant gets this type, and anything else keeps its own.
    pub fn if_constant(self, ty: NativeType) -> Self {
        self.constant().map_or(self, |bits| Self::immediate(bits, ty))
    }

    pub fn is_immediate(self) -> bool {
        matches!(self.place, Place::Immediate(_) | Place::AddressOf(_) | Place::Symbol(..) | Place::FrameBytes)
    }

    pub fn is_vector_immediate(self) -> bool {
        matches!(self.ty, NativeType::V | NativeType::Uv | NativeType::Vf)
    }

    pub fn is_scalar(self) -> bool {
        self.region == Region::SCALAR && !self.is_vector_immediate()
    }

    pub fn is_modified(self) -> bool {
        self.is_negated || self.is_absolute
    }

    pub fn unmodified(self) -> Self {
        Self { is_negated: false, is_absolute: false, extra: ExtraBits::None, ..self }
    }

    pub fn has_address_per_row(self) -> bool {
        self.region.vertical == Region::ADDRESS_PER_ROW
    }

    /// The bytes from one lane's element to the next's, if the region has one row or one column.
    pub fn pitch(self) -> u32 {
        u32::from(self.region.destination_stride()) * self.ty.bytes()
    }

    /// The bytes that so many lanes reach, from the start of the variable.
    #[inline]
    pub fn hull(&self, lanes: u32) -> Range<u32> {
        let bytes = if self.extent > 0 { self.extent } else { (self.region.furthest(lanes) + 1) * self.ty.bytes() };
        self.offset..self.offset + bytes
    }

    /// The same bits as another type. A narrower one takes the low bits of each lane.
    pub fn cast(self, ty: NativeType) -> Self {
        let scale = (self.ty.bytes() / ty.bytes()).max(1) as u8;
        let Region { vertical, width, horizontal } = self.region;
        let vertical = if self.has_address_per_row() { vertical } else { vertical * scale };
        match self.place {
            Place::Immediate(bits) => Self::immediate(bits, ty),
            _ => Self { ty, region: Region { vertical, width, horizontal: horizontal * scale }, ..self },
        }
    }

    /// The high half of each lane's bits, as this type.
    pub fn high(self, ty: NativeType) -> Self {
        match self.place {
            Place::Immediate(bits) => Self::immediate(bits >> (8 * ty.bytes()), ty),
            _ => Self { offset: self.offset.wrapping_add(ty.bytes()), ..self.cast(ty) },
        }
    }

    /// For `count` lanes from `first` on.
    pub fn lanes(self, first: u32, count: u32) -> Self {
        let Region { width, horizontal, .. } = self.region;
        let region = if u32::from(width) >= count && width > 1 { Region::strided(horizontal) } else { self.region };
        match self.place {
            Place::Indirect(var, slot) if self.has_address_per_row() => {
                Self { place: Place::Indirect(var, slot + (first / u32::from(width)) as u8), ..self }
            }
            Place::Variable(_) | Place::Indirect(..) | Place::Architecture(_) => {
                Self { offset: self.offset.wrapping_add(self.region.element(first) * self.ty.bytes()), region, ..self }
            }
            Place::Immediate(bits) if self.is_vector_immediate() => {
                Self { place: Place::Immediate(bits >> (4 * (first % 8))), ..self }
            }
            _ => self,
        }
    }

    /// The words of its address variable that an indirect operand reads.
    pub fn addresses(self, lanes: u32) -> Option<(Arg, u32)> {
        let Place::Indirect(var, slot) = self.place else { return None };
        let count = if self.has_address_per_row() { lanes.div_ceil(self.region.width.into()) } else { 1 };
        Some((Self::scalar(var, 0, NativeType::Uw).run(NativeType::Uw, 2 * u32::from(slot)), count))
    }
}

impl Op {
    #[inline(always)]
    pub fn new(opcode: NativeOpcode, lanes: u32, operands: &[Arg]) -> Self {
        let it = Instruction { lanes, ..Instruction::blank(opcode).with(()) };
        let mut op = Self {
            it,
            args: [Arg::ABSENT; 6],
            flag: None,
            is_sure: false,
            answers_by_lane: false,
            control: Control::None,
            order: Order::Free,
            location: Default::default(),
            number: 0,
        };
        op.args[..operands.len()].copy_from_slice(operands);
        op
    }

    /// For the whole thread.
    pub fn unmasked(opcode: NativeOpcode, lanes: u32, operands: &[Arg]) -> Self {
        let mut op = Self::new(opcode, lanes, operands);
        op.it.no_mask = true;
        op
    }

    pub fn mark(control: Control) -> Self {
        Self { control, ..Self::new(NativeOpcode::Nop, 0, &[]) }
    }

    /// Another instruction on the same lanes.
    #[inline(always)]
    pub fn beside(&self, opcode: NativeOpcode, operands: &[Arg]) -> Self {
        let mut op = Self::new(opcode, self.it.lanes, operands);
        (op.it.first_lane, op.it.no_mask, op.location) = (self.it.first_lane, self.it.no_mask, self.location);
        op
    }

    /// With blank operands.
    #[inline(always)]
    pub fn instruction(&self) -> Instruction {
        self.it.with(Instruction::blank(self.it.opcode).operands)
    }

    pub fn is_ternary(&self) -> bool {
        self.args[THIRD_SOURCE].place != Place::Absent
    }

    pub fn is_mark(&self) -> bool {
        matches!(self.control, Control::Label(_) | Control::Subroutine(_) | Control::Forget(_))
    }

    /// Whether its flag turns lanes off.
    pub fn is_guarded(&self) -> bool {
        matches!(self.flag, Some((_, PredicateUse::Masks)))
    }

    /// Whether the thread or its lanes can come or go here.
    pub fn ends_block(&self) -> bool {
        !matches!(self.control, Control::None | Control::Forget(_))
    }

    /// Whether several lanes write through a scalar. The hardware gives each an element, and [`Arg::hull`] would see one.
    /// The legalizer widens such a result, and any other has no encoding.
    pub fn has_scalar_for_lanes(&self) -> bool {
        let Arg { place, region, extent, .. } = self.args[0];
        self.it.lanes > 1
            && (region, extent) == (Region::SCALAR, 0)
            && matches!(place, Place::Variable(_) | Place::Architecture(_))
    }

    pub fn is_move(&self) -> bool {
        (self.it.opcode, self.flag, self.it.saturate, self.order) == (NativeOpcode::Mov, None, false, Order::Free)
    }

    pub fn accesses(&self, variables: &[Variable]) -> SmallVec<[Access; 8]> {
        let mut all = SmallVec::new();
        self.each_access(variables, |it| all.push(it));
        all
    }

    /// Reads come before writes. What an indirect operand can reach is used whole.
    #[inline]
    pub fn each_access(&self, variables: &[Variable], visit: impl FnMut(Access)) {
        let has_descriptors = self.args[DESCRIPTOR..].iter().any(|it| !matches!(it.place, Place::Absent));
        self.each_access_of(if has_descriptors { self.args.len() } else { DESCRIPTOR }, variables, visit);
    }

    /// Whether it names one of the marked variables, or reaches any through an address.
    #[inline]
    pub fn may_use(&self, is_marked: &[bool]) -> bool {
        self.args.iter().any(|arg| match arg.place {
            Place::Variable(var) => is_marked[var.index()],
            place => matches!(place, Place::Indirect(..)),
        })
    }

    #[inline]
    pub fn each_write(&self, variables: &[Variable], mut visit: impl FnMut(Access)) {
        self.each_access_of(1, variables, |it| it.is_write.then_some(it).into_iter().for_each(&mut visit));
    }

    /// Those of the flag and of so many first operands.
    #[inline(always)]
    pub fn each_access_of(&self, operands: usize, variables: &[Variable], mut visit: impl FnMut(Access)) {
        let (lanes, is_predicated) = (self.it.lanes, self.it.predicate != NativePredicate::None);
        let run = |var, bytes: Range<u32>, is_write, is_partial| Access {
            var,
            start: bytes.start,
            size: bytes.end - bytes.start,
            pitch: 0,
            count: 1,
            is_write,
            is_partial,
        };
        let bits = |var, is_write| {
            run(var, self.it.first_lane..self.it.first_lane + lanes, is_write, is_write && is_predicated)
        };
        if let (Some((var, _)), true) = (self.flag, is_predicated) {
            visit(bits(var, false));
        }
        for (index, arg) in self.args[..operands].iter().enumerate().rev() {
            if !matches!(arg.place, Place::Variable(_) | Place::Flag(_) | Place::Indirect(..)) {
                continue;
            }
            let (is_write, lanes) = (index == 0, if index < DESCRIPTOR { lanes } else { 1 });
            let is_partial = is_write && self.is_guarded() && !self.is_sure;
            visit(match arg.place {
                Place::Variable(var) if arg.extent == 0 && arg.region.width == 1 && arg.region.vertical > 1 => {
                    let (start, size, pitch) = (arg.offset, arg.ty.bytes(), arg.pitch());
                    Access { var, start, size, pitch, count: lanes, is_write, is_partial }
                }
                Place::Variable(var) => run(var, arg.hull(lanes), is_write, is_partial),
                Place::Flag(var) => run(var, 8 * arg.offset..8 * arg.hull(1).end, is_write, is_partial),
                Place::Indirect(var, _) => {
                    let words = arg.addresses(lanes).map(|(words, count)| run(var, words.hull(count), false, false));
                    let whole = |&it: &Var| run(it, variables[it.index()].bytes.clone(), is_write, is_write);
                    words.into_iter().chain(variables[var.index()].targets.iter().map(whole)).for_each(&mut visit);
                    continue;
                }
                _ => continue,
            });
        }
        if let Some((var, PredicateUse::Written)) = self.flag {
            visit(bits(var, true));
        }
    }
}

impl Routine {
    pub fn declare(&mut self, variable: Variable) -> Var {
        self.variables.push(variable);
        Var(self.variables.len() as u32 - 1)
    }
}
