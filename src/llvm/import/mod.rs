//! Imports an optimized LLVM module into our IR, in one pass that scalarizes as it goes.
//!
//! An LLVM value becomes a list of scalar *parts*: one for each element or field, and one for each 64 bits of a wide
//! integer. An integer of an odd width lives zero-extended in the next wider type. Pointers become integers.

mod arithmetic;
mod bits;
mod calls;
mod casts;
mod control;
mod copies;
mod data;
mod intrinsics;
mod kernel;
mod memory;
mod pointers;
mod values;
mod vectors;
mod wide;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::api::{self, Layout, Val};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{self, Block, Flags, FunctionId, Id, Location, Op, Type, Value};
use crate::tables::Platform;

type Parts = SmallVec<[Value; 4]>;

/// What cannot be imported. The caller adds the place.
struct Refusal(Box<str>);

type Step<T = ()> = std::result::Result<T, Refusal>;

fn refuse<T>(what: impl Into<Box<str>>) -> Step<T> {
    Err(Refusal(what.into()))
}

bitflags::bitflags! {
    /// Rare uses of pointers that change how all pointers of a module are represented.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct PointerUses: u8 {
        /// A generic pointer may be to local memory, so accesses through one branch on its tag.
        const GENERIC_LOCAL = 1;
        /// Private and global memory must be told apart, so private addresses carry a tag too.
        const GENERIC_PRIVATE = 1 << 1;
        /// A local pointer may be null, so nothing may lie at local address 0.
        const NULL_LOCAL = 1 << 2;
    }
}

/// What the functions of a module share.
struct Context<'m> {
    source: &'m api::Module,
    layout: Layout,
    platform: Platform,
    /// The module is IGC's input to its emitter, where divisions and square roots are the hardware's.
    from_igc: bool,
    assumed: PointerUses,
    found: PointerUses,
    function_ids: FxHashMap<Val, FunctionId>,
    /// The functions that an indirect call may reach.
    address_taken: Vec<Val>,
    callees: FxHashMap<Val, calls::Callee>,
    data: data::ProgramData,
    /// Local variables that functions other than kernels name. They lie at one address in every kernel.
    shared_locals: data::LocalMemory,
    files: Vec<String>,
    file_ids: FxHashMap<*const u8, u16>,
    accuracy_kind: u32,
}

/// The state of importing one function.
struct Importer<'c, 'm> {
    context: &'c mut Context<'m>,
    function: ir::Function,
    block: Block,
    location: Location,
    values: FxHashMap<Val, values::Imported>,
    parts: Vec<Value>,
    /// Pointers into a kernel's by-value argument that is read in place: the argument and the offset.
    in_place: FxHashMap<Val, (u32, u32)>,
    /// The kernel's images and samplers, by argument number.
    resources: FxHashMap<Val, u32>,
    locals: data::LocalMemory,
}

/// An imported module, and where its values came from.
pub(crate) struct Import {
    pub module: ir::Module,
    /// For each function, if asked for.
    pub(super) origins: Vec<Origins>,
}

/// What became of one LLVM function.
pub(super) struct Origins {
    pub function: Val,
    /// The first block that each reachable LLVM block became.
    pub blocks: FxHashMap<api::BasicBlock, Block>,
    pub values: FxHashMap<Val, Vec<Value>>,
}

pub(super) fn import(source: &api::Module, platform: Platform, keep_origins: bool) -> Result<Import> {
    let from_igc = super::igc::is_emitter_input(source);
    let mut assumed = if from_igc { PointerUses::GENERIC_PRIVATE } else { PointerUses::empty() };
    // Starting over in the rare module that needs it is cheaper than scanning every module first.
    loop {
        let mut context = Context::new(source, platform, from_igc, assumed);
        let import = context.import_functions(keep_origins)?;
        if assumed.contains(context.found) {
            return Ok(import);
        }
        assumed |= context.found;
    }
}

impl<'m> Context<'m> {
    fn new(source: &'m api::Module, platform: Platform, from_igc: bool, assumed: PointerUses) -> Self {
        let definitions = source.definitions();
        let is_taken = |&function: &Val| !function.is_kernel() && super::inline::is_address_taken(function);
        Self {
            source,
            layout: source.layout(),
            platform,
            from_igc,
            assumed,
            found: PointerUses::empty(),
            function_ids: definitions.iter().enumerate().map(|(n, &function)| (function, FunctionId::new(n))).collect(),
            address_taken: definitions.into_iter().filter(is_taken).collect(),
            callees: FxHashMap::default(),
            data: data::ProgramData::default(),
            shared_locals: data::LocalMemory::new(assumed.contains(PointerUses::NULL_LOCAL)),
            files: Vec::new(),
            file_ids: FxHashMap::default(),
            accuracy_kind: source.metadata_kind("fpmath"),
        }
    }

    fn import_functions(&mut self, keep_origins: bool) -> Result<Import> {
        let mut order: Vec<_> = self.source.definitions().into_iter().enumerate().collect();
        order.sort_by_key(|(_, function)| function.is_kernel());
        let mut imported = Vec::new();
        for (position, source) in order {
            let mut importer = Importer::new(self, source);
            let blocks = importer.import_body(source)?;
            let origins = keep_origins.then(|| Origins { function: source, blocks, values: importer.origins() });
            let Importer { mut function, locals, .. } = importer;
            match &mut function.kernel {
                Some(kernel) => kernel.local_bytes = kernel.local_bytes.max(locals.bytes()),
                None => self.shared_locals = locals,
            }
            imported.push((position, function, origins));
        }
        imported.sort_by_key(|(position, ..)| *position);
        let (constant_data, global_data) = self.fill_segments().map_err(|refusal| self.error(refusal, None))?;
        let (functions, origins): (Vec<_>, Vec<_>) = imported.into_iter().map(|(_, a, b)| (a, b)).unzip();
        let module = ir::Module {
            functions: functions.into_iter().collect(),
            files: std::mem::take(&mut self.files),
            constant_data,
            global_data,
            ..ir::Module::default()
        };
        Ok(Import { module, origins: origins.into_iter().flatten().collect() })
    }

    /// `at` is an instruction or a function.
    fn error(&self, Refusal(what): Refusal, at: Option<Val>) -> Error {
        let function = at.map(|at| if at.opcode().is_some() { at.block().function() } else { at });
        let inside = function.map(|function| format!(" in `{}`", function.name())).unwrap_or_default();
        let message = format!("cannot compile {what}{inside} for {}", self.platform.name());
        Error::new(ErrorKind::Unsupported, message).at(at.and_then(Val::place).or_else(|| function?.place()))
    }

    fn location(&mut self, at: Val, column: impl FnOnce() -> u32) -> Location {
        let line = at.line();
        if line == 0 {
            return Location::default();
        }
        let name = at.file();
        let file = *self.file_ids.entry(name.as_ptr()).or_insert_with(|| {
            self.files.push(String::from_utf8_lossy(name).into_owned());
            u16::try_from(self.files.len() - 1).unwrap_or(u16::MAX)
        });
        Location { line, column: column().try_into().unwrap_or(0), file }
    }
}

impl<'c, 'm> Importer<'c, 'm> {
    fn new(context: &'c mut Context<'m>, source: Val) -> Self {
        let mut function = ir::Function::new(source.name());
        function.location = context.location(source, || 0);
        Self {
            block: function.entry(),
            location: function.location,
            function,
            values: FxHashMap::default(),
            parts: Vec::new(),
            in_place: FxHashMap::default(),
            resources: FxHashMap::default(),
            locals: context.shared_locals.clone(),
            context,
        }
    }

    fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.function.append(self.block, op, ty, operands);
        self.function[value].location = self.location;
        value
    }

    fn flagged(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
        let value = self.emit(op, ty, operands);
        self.function[value].flags = flags;
        value
    }

    fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    /// An operation whose result has its operands' type.
    fn apply(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.emit(op, self.ty(a), &[a, b])
    }

    fn apply_constant(&mut self, op: Op, a: Value, b: u64) -> Value {
        let b = self.constant(self.ty(a), b);
        self.apply(op, a, b)
    }

    fn test(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.emit(op, Type::I1, &[a, b])
    }

    fn test_constant(&mut self, op: Op, a: Value, b: u64) -> Value {
        let b = self.constant(self.ty(a), b);
        self.test(op, a, b)
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select, self.ty(a), &[condition, a, b])
    }
}
