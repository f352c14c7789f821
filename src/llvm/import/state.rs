//! What is known while a module and each of its functions are imported.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::handles::Handles;
use super::placement::{LocalMemory, ProgramData};
use super::types::Typing;
use crate::ir::{self, Block, Flags, FunctionId, ImplicitArg, Intrinsic, Location, Op, Type, Value};
use crate::llvm::api::{self, Layout, Module, Val};
use crate::llvm::igc::{self, Resource};
use crate::tables::{GenisaImport, LlvmIntrinsic, Platform};

bitflags::bitflags! {
    /// Rare uses of pointers that change how all pointers of a module are represented.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct PointerUses: u8 {
        /// A generic pointer may be to local memory, so accesses through one branch on its tag.
        const GENERIC_LOCAL = 1;
        /// Private and global memory must be told apart, so private addresses carry a tag too.
        const GENERIC_PRIVATE = 1 << 1;
        /// A local pointer may be null, so nothing may lie at local address 0.
        const NULL_LOCAL = 1 << 2;
        /// IGC's IR reads the structure of implicit arguments, so each kernel must write one.
        const LAUNCH_RECORD = 1 << 3;
    }
}

/// What the functions of a module share.
pub(super) struct Context<'m> {
    pub source: &'m api::Module,
    pub layout: Layout,
    pub platform: Platform,
    /// The module is IGC's input to its emitter, where divisions and square roots are the hardware's.
    pub from_igc: bool,
    pub igc_functions: FxHashMap<Val, igc::FunctionInfo>,
    /// The private memory of a work-item, where IGC's private pointers are offsets into it; else 0.
    pub scratch_bytes: u64,
    pub thread_state: ThreadState,
    pub handles: Handles,
    /// The user asks for bindless images and samplers.
    pub wants_bindless: bool,
    pub implied_stages: FxHashMap<Val, ir::Stage>,
    /// The functions that a pixel shader may call.
    pub pixel_callees: FxHashSet<Val>,
    pub is_survey: bool,
    pub definitions: Vec<Val>,
    /// The highest named barrier that a function other than a kernel signals.
    pub shared_barrier: u32,
    pub assumed: PointerUses,
    pub found: PointerUses,
    pub function_ids: FxHashMap<Val, FunctionId>,
    /// The functions that an indirect call may reach.
    pub address_taken: Vec<Val>,
    pub callees: FxHashMap<Val, Callee>,
    pub data: ProgramData,
    /// Local variables that functions other than kernels name. They lie at one address in every kernel.
    pub shared_locals: LocalMemory,
    /// If debug information is wanted, and there is any.
    pub described: Option<super::debug::Source>,
    pub files: Vec<String>,
    pub file_ids: FxHashMap<*const u8, u16>,
    /// The scope of the last instruction that had one, and its file.
    pub last_scope: Option<(api::Scope, u16)>,
    /// A function's table of values, kept for its capacity.
    pub spare_values: FxHashMap<Val, Imported>,
    pub accuracy_kind: u32,
}

/// The state of importing one function.
pub(super) struct Importer<'c, 'm> {
    pub context: &'c mut Context<'m>,
    pub typing: Typing,
    pub function: ir::Function,
    pub block: Block,
    pub location: Location,
    pub values: FxHashMap<Val, Imported>,
    pub parts: Vec<Value>,
    /// Pointers into a kernel's by-value argument that is read in place: the argument and the offset.
    pub in_place: FxHashMap<Val, (u32, u32)>,
    /// The kernel's images and samplers, by argument number.
    pub resources: FxHashMap<Val, u32>,
    /// Handles that are chosen at run time, and what each stands for in the arm that is being imported.
    pub chosen: Vec<(Val, Val)>,
    pub locals: LocalMemory,
    pub bindings: Bindings,
    /// The kernel's handles are bindless offsets.
    pub is_bindless: bool,
    /// A kernel's local ids, where its required size says more of them than the payload does.
    pub local_ids: [Option<Value>; 3],
    pub highest_barrier: u32,
    /// The sub-group size that a builtin is defined for.
    pub needed_lanes: Option<u32>,
    pub pixels: Option<Pixels>,
    /// Whether a pixel shader may call the function.
    pub has_helpers: bool,
    pub probes: Vec<Probe>,
}

/// A range of `Importer::parts`, or the vector that holds them, or both.
#[derive(Clone, Copy)]
pub(super) struct Imported {
    pub start: u32,
    pub count: u32,
    pub whole: Option<Value>,
}

/// What a called function is, worked out once from its name.
#[derive(Clone, Copy)]
pub(super) enum Callee {
    Function(FunctionId),
    GenIsa(Intrinsic),
    Llvm(LlvmIntrinsic),
    /// `llvm.xegen.op.NAME`: an operation of our IR that LLVM lacks.
    Operation(Op),
    /// `llvm.xegen.property.NAME`: an implicit argument that describes an image or a sampler.
    Property(ImplicitArg),
    InlineSampler,
}

/// What a kernel's bound resources stand for.
#[derive(Default)]
pub(super) struct Bindings {
    /// A buffer's pointer, or the handle of an image or a sampler.
    pub numbered: FxHashMap<Resource, Value>,
    /// The buffer of each `bindlessOffset` parameter.
    pub bindless: FxHashMap<Val, Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Output {
    /// The channels from 4 on are those of a second source.
    Color {
        target: u32,
        channel: usize,
    },
    SourceAlpha,
    Depth,
    Stencil,
    SampleMask,
}

pub(super) struct Pixels {
    /// The address of each variable.
    pub alive: Value,
    pub outputs: BTreeMap<Output, Value>,
    pub discards: bool,
    pub reads_sample_offsets: bool,
    pub end: Block,
}

/// The intrinsics that a module calls, of those that need what a thread keeps.
pub(super) struct ThreadState(pub FxHashSet<Intrinsic>);

impl ThreadState {
    pub fn of(module: &Module) -> Self {
        let called = module.functions().into_iter().filter(|it| it.is_declaration() && it.is_used());
        let is_kept =
            |it: &Intrinsic| matches!(GenisaImport::of(*it), Some(GenisaImport::Kept(_) | GenisaImport::NewStack));
        Self(called.filter_map(igc::intrinsic_of).filter(is_kept).collect())
    }

    pub fn has_stack(&self) -> bool {
        self.0.iter().any(|&it| matches!(GenisaImport::of(it), Some(GenisaImport::Kept(true) | GenisaImport::NewStack)))
    }

    /// Whether the program counts on the hardware's prolog for a pointer.
    pub fn only_reads(&self, get: Intrinsic, set: Intrinsic) -> bool {
        self.0.contains(&get) && !self.0.contains(&set)
    }
}

/// A node that stands for something of the input. It is a `build` of that value's parts.
pub(crate) enum Probe {
    /// A block by its label.
    Block(String, Value),
    /// A parameter or an instruction as LLVM prints it.
    Value(String, Value),
}

pub(crate) struct Survey {
    pub module: ir::Module,
    /// For each function.
    pub probes: Vec<Vec<Probe>>,
}

impl Importer<'_, '_> {
    pub fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.flagged(op, ty, operands, Flags::empty())
    }

    #[inline(never)]
    pub fn flagged(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
        let value = self.function.create(op, ty, operands);
        let node = &mut self.function[value];
        (node.location, node.flags) = (self.location, flags);
        let body = &mut self.function[self.block].body;
        if body.capacity() == 0 {
            body.reserve(32);
        }
        body.push(value);
        value
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    /// An operation whose result has its operands' type.
    pub fn apply(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.emit(op, self.ty(a), &[a, b])
    }

    pub fn apply_constant(&mut self, op: Op, a: Value, b: u64) -> Value {
        let b = self.constant(self.ty(a), b);
        self.apply(op, a, b)
    }

    pub fn test(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.emit(op, Type::I1, &[a, b])
    }

    pub fn test_constant(&mut self, op: Op, a: Value, b: u64) -> Value {
        let b = self.constant(self.ty(a), b);
        self.test(op, a, b)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select, self.ty(a), &[condition, a, b])
    }
}
