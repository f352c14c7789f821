//! A kernel as the simulator runs it: names resolved to byte offsets, and every message in one of a few shapes.

use super::float::Format;

/// Where the predefined variables lie in every frame. Declared variables follow them.
pub(super) mod predefined {
    pub const R0: u32 = 0;
    pub const CR0: u32 = 64;
    pub const SR0: u32 = 80;
    pub const CE0: u32 = 96;
    pub const HW_ID: u32 = 100;
    pub const SP: u32 = 104;
    pub const FP: u32 = 112;
    pub const IMPLICIT_ARGUMENTS: u32 = 120;
    pub const LOCAL_IDS: u32 = 128;
    pub const TIMESTAMP: u32 = 136;
    pub const MSG0: u32 = 160;
    pub const DEBUG: u32 = 176;
    /// `%arg` and `%retval` are the same registers, as in the finalizer's calling convention.
    pub const ARGUMENTS: u32 = 192;
    pub const ARGUMENT_REGISTERS: u32 = 32;
    pub const END: u32 = ARGUMENTS + ARGUMENT_REGISTERS * 64;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Unsigned,
    Signed,
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scalar {
    pub bytes: u8,
    pub class: Class,
}

impl Scalar {
    pub const fn unsigned(bytes: u8) -> Self {
        Self { bytes, class: Class::Unsigned }
    }

    pub fn bits(self) -> u32 {
        u32::from(self.bytes) * 8
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn format(self) -> Option<Format> {
        match self.class {
            Class::Float(format) => Some(format),
            _ => None,
        }
    }

    /// The number that an extended lane of this integer type stands for.
    pub fn integer(self, lane: u64) -> i128 {
        if self.bytes == 8 && self.class == Class::Unsigned { lane.into() } else { (lane as i64).into() }
    }

    pub fn clamp(self, value: i128) -> u64 {
        let top = i128::from(self.mask());
        (if self.class == Class::Signed { value.clamp(-(top / 2) - 1, top / 2) } else { value.clamp(0, top) }) as u64
    }
}

/// Strides are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Region {
    pub vertical: u32,
    pub width: u32,
    pub horizontal: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Null,
    Immediate(u64),
    /// A packed vector immediate, repeated across the lanes.
    Packed(Box<[u64]>),
    Strided {
        offset: u32,
        stride: u32,
    },
    Region {
        offset: u32,
        region: Region,
    },
    /// With `per_row`, each row starts at the next element of the address variable.
    Indirect {
        address: u32,
        offset: i32,
        region: Region,
        per_row: bool,
    },
    /// One bit a lane, starting at the instruction's mask offset.
    Predicate {
        offset: u32,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Modifier {
    pub absolute: bool,
    pub negate: bool,
    pub invert: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Operand {
    pub place: Place,
    pub ty: Scalar,
    pub modifier: Modifier,
}

impl Operand {
    pub fn new(place: Place, ty: Scalar) -> Self {
        Self { place, ty, modifier: Modifier::default() }
    }

    pub fn constant(value: u64) -> Self {
        Self::new(Place::Immediate(value), Scalar::unsigned(8))
    }
}

/// An element of an address variable: the 16 bits that hardware holds, and the variable that they point into.
#[derive(Clone, Copy)]
pub(super) struct RegisterAddress {
    pub start: u32,
    pub size: u32,
    pub offset: u16,
}

impl RegisterAddress {
    pub const BYTES: u32 = 8;
    pub const MAX_FRAME: u32 = 1 << 28;
    pub const MAX_VARIABLE: u32 = 1 << 20;

    pub fn pack(self) -> u64 {
        u64::from(self.start) << 36 | u64::from(self.size) << 16 | u64::from(self.offset)
    }

    pub fn unpack(bits: u64) -> Self {
        Self { start: (bits >> 36) as u32, size: (bits >> 16) as u32 % Self::MAX_VARIABLE, offset: bits as u16 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Combine {
    EachLane,
    Any,
    All,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Guard {
    pub offset: u32,
    pub invert: bool,
    pub combine: Combine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// What an arithmetic instruction computes. The names are the mnemonics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Function {
    Mov,
    Sel,
    Add,
    Add3,
    Addc,
    Subb,
    AddrAdd,
    Avg,
    Mul,
    Mulh,
    Mad,
    Madw,
    Div,
    Divm,
    Mod,
    Min,
    Max,
    And,
    Or,
    Xor,
    Not,
    Shl,
    Shr,
    Asr,
    Rol,
    Ror,
    Bfe,
    Bfi,
    Bfrev,
    Cbit,
    Fbh,
    Fbl,
    Lzd,
    Dp4a,
    Frc,
    Rndd,
    Rndu,
    Rnde,
    Rndz,
    Inv,
    Invm,
    Sqrt,
    Sqrtm,
    Rsqrt,
    Rsqtm,
    Exp,
    Log,
    Pow,
    Sin,
    Cos,
    Lrp,
    Fcvt,
    Srnd,
    #[strum(disabled)]
    Bfn(u8),
    #[strum(disabled)]
    Cmp(Relation),
}

#[derive(Clone, Debug)]
pub(super) struct Arithmetic {
    pub function: Function,
    pub saturate: bool,
    pub result: Operand,
    /// The carry, the high half or the early-out flag.
    pub second_result: Option<Operand>,
    pub sources: Vec<Operand>,
}

/// Where the data of a message lies in the registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Payload {
    pub offset: u32,
    pub lane_stride: u32,
    pub component_stride: u32,
    /// Bytes of one lane's component.
    pub slot: u32,
}

impl Payload {
    pub fn at(self, lane: usize, component: usize) -> usize {
        self.offset as usize + lane * self.lane_stride as usize + component * self.component_stride as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AtomicOp {
    Increment,
    Decrement,
    Load,
    Exchange,
    Add,
    Subtract,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
    /// The operands are the expected value, then the new one.
    CompareExchange,
    FloatAdd,
    FloatSubtract,
    FloatMin,
    FloatMax,
    FloatCompareExchange,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Load(Payload),
    Store(Payload),
    Atomic { op: AtomicOp, result: Option<Payload>, operands: [Option<Payload>; 2] },
}

/// A surface or a sampler, as a message names it.
#[derive(Clone, Debug)]
pub(super) struct Handle {
    pub value: Operand,
    pub bindless: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Space {
    Flat,
    Local,
    Scratch,
    ImplicitArguments,
    Surface(Handle),
}

/// A gather, scatter, block or atomic message. Lane `l` starts at `base + scale * address[l] + pitch * l + offset`.
#[derive(Clone, Debug)]
pub(super) struct Access {
    pub action: Action,
    pub space: Space,
    pub address: Operand,
    pub base: Option<Operand>,
    pub pitch: Option<Operand>,
    pub scale: u64,
    pub offset: i64,
    pub address_mask: u64,
    pub alignment: u64,
    /// Bytes of one component in memory.
    pub datum: u32,
    /// The position in memory of each component, counted in data.
    pub components: Vec<u32>,
    pub padding: Padding,
}

/// What a load leaves in the part of a slot that its datum does not fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Padding {
    Zero,
    Undefined,
    /// The datum is the upper half of the slot.
    Below,
}

#[derive(Clone, Debug)]
pub(super) struct Block2d {
    pub store: bool,
    pub data: u32,
    pub datum: u32,
    pub blocks: u32,
    pub width: u32,
    pub height: u32,
    pub transpose: bool,
    pub vnni: bool,
    /// Base, width less one, height less one, pitch less one, x, y.
    pub surface: [Operand; 6],
    pub offsets: [i64; 2],
}

/// A rectangle of an image's bytes, with no format conversion.
#[derive(Clone, Debug)]
pub(super) struct MediaBlock {
    pub store: bool,
    pub data: u32,
    pub surface: Handle,
    pub width: u32,
    pub height: u32,
    pub origin: [Operand; 2],
}

impl MediaBlock {
    pub fn register_pitch(&self) -> u32 {
        self.width.next_power_of_two().max(4)
    }
}

#[derive(Clone, Debug)]
pub(super) enum TexelAction {
    Access(Action),
    Sample(Sample),
    Size(Payload),
}

#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub sampler: Handle,
    pub result: Payload,
    /// The channel whose four nearest texels are wanted, in place of filtering.
    pub gathers: Option<usize>,
    /// What each texel is compared with.
    pub reference: Option<Operand>,
    /// Each lane's own offset along an axis: a parameter, and the first bit and the width of its field.
    pub offsets: Vec<(Operand, u32, u32)>,
    /// The third coordinate is an array's layer, in twelve bits.
    pub has_packed_layer: bool,
}

#[derive(Clone, Debug)]
pub(super) struct TexelAccess {
    /// Where the mask of lanes that met no unmapped page goes.
    pub null_mask: Option<u32>,
    pub action: TexelAction,
    pub surface: Handle,
    pub coordinates: [Operand; 3],
    pub offsets: Operand,
    pub channels: Vec<u32>,
}

/// The element type of a DPAS source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Precision {
    Integer { bits: u32, signed: bool },
    Float(Format),
    Tf32,
    Bf8,
    Hf8,
}

impl Precision {
    pub fn bits(self) -> u32 {
        match self {
            Self::Integer { bits, .. } => bits,
            Self::Float(_) => 16,
            Self::Tf32 => 32,
            Self::Bf8 | Self::Hf8 => 8,
        }
    }
}

/// `result = accumulator + a × b`.
#[derive(Clone, Debug)]
pub(super) struct Dpas {
    pub result: (u32, Scalar),
    pub accumulator: Option<(u32, Scalar)>,
    pub a: (u32, Precision),
    pub b: (u32, Precision),
    pub depth: u32,
    pub rows: u32,
    /// For `dpasw`, the bytes of `a` that the first thread of a pair gives, and those that the second adds.
    pub shares: Option<[u32; 2]>,
}

impl Dpas {
    pub fn products_per_step(&self) -> u32 {
        (32 / self.a.1.bits().max(self.b.1.bits())).min(8)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Barrier {
    Full,
    Signal,
    Wait,
    /// Identifier, role, producers, consumers.
    NamedSignal([Operand; 4]),
    NamedWait(Operand),
}

#[derive(Clone, Debug)]
pub(super) enum Control {
    Goto(usize),
    Jump(usize),
    Switch(Operand, Vec<usize>),
    Call(usize),
    /// `callee` is the address of a function; `arguments` and `results` count bytes.
    StackCall {
        callee: Operand,
        arguments: u32,
        results: u32,
    },
    Return,
}

#[derive(Clone, Debug)]
pub(super) enum Operation {
    Arithmetic(Arithmetic),
    /// Sets a predicate from the bits of a scalar.
    SetPredicate {
        predicate: u32,
        bits: Operand,
    },
    Control(Control),
    /// Raises the exception that stops a kernel.
    Exception,
    Access(Box<Access>),
    Block2d(Box<Block2d>),
    MediaBlock(Box<MediaBlock>),
    Texel(Box<TexelAccess>),
    Dpas(Box<Dpas>),
    Record(Box<super::units::Send>),
    Barrier(Box<Barrier>),
    /// A prefetch.
    Nothing,
    /// An instruction that is a fault when it is reached.
    Invalid(String),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lanes {
    pub count: u8,
    pub offset: u8,
    pub no_mask: bool,
}

impl Lanes {
    pub const SCALAR: Self = Self { count: 1, offset: 0, no_mask: true };

    pub fn all(self) -> u32 {
        u32::MAX >> (32 - self.count)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub operation: Operation,
    pub lanes: Lanes,
    pub guard: Option<Guard>,
    pub is_message: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Origin {
    pub visa_line: u32,
    /// An index into [`Program::files`], and a line there.
    pub source: Option<(u32, u32)>,
}

/// The kernel, or a function with a frame of its own.
#[derive(Clone, Copy, Debug)]
pub(super) struct Routine {
    pub entry: usize,
    pub frame_bytes: u32,
}

/// Bytes of the thread's payload that initialize a variable.
#[derive(Clone, Copy, Debug)]
pub(super) struct Input {
    pub variable: u32,
    pub payload: u32,
    pub size: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Program {
    pub steps: Vec<Step>,
    /// The kernel is first.
    pub routines: Vec<Routine>,
    pub inputs: Vec<Input>,
    pub files: Vec<String>,
    pub grf_bytes: u32,
}

impl Program {
    const FIRST_FUNCTION_ADDRESS: u64 = 0x7000_0000;

    pub fn function_address(index: usize) -> u64 {
        Self::FIRST_FUNCTION_ADDRESS + 16 * index as u64
    }

    pub fn function_at(&self, address: u64) -> Option<Routine> {
        let distance = address.checked_sub(Self::FIRST_FUNCTION_ADDRESS).filter(|d| *d > 0 && d % 16 == 0)?;
        self.routines.get(usize::try_from(distance / 16).ok()?).copied()
    }
}

/// The numbers of the set bits of `mask`, in order.
pub(super) fn each_lane(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}
