//! The routine that is being built, and its temporaries.

use rustc_hash::FxHashMap;

use crate::finalize::code::{Arg, Home, Op, Place, Routine, SCRATCH_POINTER_BYTE, Var, Variable};
use crate::tables::lowering::Lowering;
use crate::tables::native::{Encoding, Instruction, Kind, NativeOpcode, Term};
use crate::tables::{Feature, NativeType, Platform};
use crate::visa::Region;

pub(in crate::finalize) struct Builder {
    pub platform: Platform,
    pub encoding: &'static Encoding,
    pub lowerings: &'static [Lowering],
    pub routine: Routine,
    /// The thread's header, `r0`.
    pub header: Arg,
    /// Its temporaries serve a spill, and so cannot be spilled.
    pub is_spilling: bool,
    /// Each copy of a whole variable into a payload: the variable, and its place there.
    pub copies: Vec<(Var, Arg)>,
    /// The header that the sampler's messages share, and the block in which its fields are known, with their bits.
    pub sampler_header: Option<(Arg, Option<(u32, u32)>)>,
    /// Each constant of 64 bits that is in a register, and the block in which it is.
    pub constants: FxHashMap<u64, (Var, u32)>,
    /// It grows wherever the thread can arrive from elsewhere.
    pub block: u32,
    /// The next message waits for the threads that this one depends on.
    pub awaits_threads: bool,
}

impl Builder {
    pub fn new(platform: Platform, encoding: &'static Encoding) -> Self {
        let mut routine = Routine::default();
        let header = Variable { bytes: 0..platform.grf_bytes(), home: Home::Reserved(0), ..Variable::default() };
        let header = Arg::scalar(routine.declare(header), 0, NativeType::Ud);
        Self {
            platform,
            encoding,
            lowerings: platform.lowerings(),
            routine,
            header,
            is_spilling: false,
            copies: Vec::new(),
            sampler_header: None,
            constants: FxHashMap::default(),
            block: 0,
            awaits_threads: false,
        }
    }

    pub fn grf(&self) -> u32 {
        self.platform.grf_bytes()
    }

    /// A term that is the same for any instruction.
    pub fn fact(&self, term: Term) -> u32 {
        term(&Instruction::blank(NativeOpcode::Send), self.platform) as u32
    }

    #[inline]
    pub fn push(&mut self, op: Op) {
        self.routine.ops.push(op);
    }

    pub fn local(&mut self, bytes: u32, is_flag: bool) -> Var {
        let is_unspillable = self.is_spilling;
        self.routine.declare(Variable {
            bytes: 0..bytes,
            is_flag,
            is_local: true,
            is_unspillable,
            ..Variable::default()
        })
    }

    /// With an element for each lane.
    pub fn temporary(&mut self, ty: NativeType, lanes: u32) -> Arg {
        let region = if lanes == 1 { Region::SCALAR } else { Region::CONTIGUOUS };
        Arg { region, ..Arg::scalar(self.local(lanes * ty.bytes(), false), 0, ty) }
    }

    /// Whole registers.
    pub fn registers(&mut self, count: u32) -> Arg {
        let bytes = count * self.grf();
        Arg::scalar(self.local(bytes, false), 0, NativeType::Ud).block(bytes)
    }

    /// A flag for the lanes of an instruction.
    pub fn flag_for(&mut self, op: &Op) -> Var {
        self.local((op.it.first_lane + op.it.lanes).next_multiple_of(16) / 8, true)
    }

    /// One unmasked lane.
    pub fn scalar(&mut self, opcode: NativeOpcode, operands: &[Arg]) -> Result<(), String> {
        self.add(Op::unmasked(opcode, 1, operands))
    }

    /// The result of that, as a dword.
    pub fn computed(&mut self, opcode: NativeOpcode, sources: &[Arg]) -> Result<Arg, String> {
        let result = self.temporary(NativeType::Ud, 1);
        self.scalar(opcode, &[&[result], sources].concat()).map(|()| result)
    }

    /// A constant of 64 bits in a register, which the rest of the block shares.
    pub fn in_register(&mut self, constant: Arg, bits: u64) -> Result<Arg, String> {
        let var = match self.constants.get(&bits) {
            Some(&(var, block)) if block == self.block => var,
            _ => {
                let var = self.routine.declare(Variable { bytes: 0..8, ..Variable::default() });
                self.constants.insert(bits, (var, self.block));
                self.scalar(NativeOpcode::Mov, &[Arg::scalar(var, 0, constant.ty), constant.unmodified()])
                    .map(|()| var)?
            }
        };
        Ok(Arg { place: Place::Variable(var), ..constant })
    }

    /// Takes the instructions, to add them again with about so many more between.
    pub fn take_ops(&mut self, more: usize) -> Vec<Op> {
        let room = Vec::with_capacity(self.routine.ops.len() + more);
        std::mem::replace(&mut self.routine.ops, room)
    }

    /// Copies bytes for the whole thread.
    pub fn copy_bytes(&mut self, to: Arg, from: Arg, bytes: u32) -> Result<(), String> {
        let fits = |ty: &NativeType| (to.offset | from.offset | bytes).is_multiple_of(ty.bytes());
        let ty = [NativeType::Ud, NativeType::Uw].into_iter().find(fits).unwrap_or(NativeType::Ub);
        let mut done = 0;
        while done < bytes {
            let lanes = 1 << ((bytes - done) / ty.bytes()).min(32).ilog2();
            self.add(Op::unmasked(NativeOpcode::Mov, lanes, &[to.run(ty, done), from.run(ty, done)]))?;
            done += lanes * ty.bytes();
        }
        Ok(())
    }

    /// The address of the indirect data, if the thread's header has that.
    pub fn indirect_pointer(&self) -> Option<Arg> {
        Some(self.platform.indirect_pointer_byte())
            .filter(|&byte| byte > 0)
            .map(|byte| self.header.element(NativeType::Uq, byte))
    }

    /// Where the prolog leaves the address of the scratch surface, if the driver passes one.
    pub fn scratch_pointer(&self) -> Option<Arg> {
        let register = self.encoding.first(Kind::Scalar).filter(|_| self.platform.has(Feature::AddressedStates))?;
        Some(Arg {
            offset: SCRATCH_POINTER_BYTE,
            ..Arg::new(Place::Architecture(register), NativeType::Uq, Region::SCALAR)
        })
    }

    /// What a call leaves for its return.
    pub fn link_bytes(&self) -> u32 {
        self.fact(self.encoding.link_bytes)
    }

    /// The number of the first architecture register of a name.
    pub fn architecture(&self, name: &str) -> Result<u32, String> {
        let file = self.encoding.registers.iter().find(|file| file.name == name);
        file.map(|file| *file.numbers.start()).ok_or_else(|| format!("the encoding has no register `{name}`"))
    }
}
