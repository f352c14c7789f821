//! Imports an optimized LLVM module into our IR, in one pass that scalarizes as it goes.
//!
//! An LLVM value becomes a list of scalar *parts*: one for each element or field, and one for each 64 bits of a wide
//! integer. An integer of an odd width lives zero-extended in the next wider type. Pointers become integers.

mod arithmetic;
mod assembly;
mod bits;
mod calls;
mod casts;
mod control;
mod copies;
mod data;
mod dialect;
mod guarded;
mod handles;
mod intrinsics;
mod kernel;
mod launch_record;
mod memory;
mod pixel;
mod pointers;
mod resources;
mod shader;
mod stack;
mod survey;
mod symbols;
mod values;
mod vectors;
mod wide;
mod wide_intrinsics;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use data::{HOST_NAMES, is_exported};
pub(crate) use survey::{Probe, Survey};

use super::api::{self, Layout, Val};
use super::igc;
use super::inline::reaches;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{self, Block, Flags, FunctionId, Id, Location, Op, Type, Value};
use crate::tables::Platform;

/// Enough for most functions. A larger table takes too long to clear for each small one.
const SPARE_VALUES: usize = 1500;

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
        /// IGC's IR reads the structure of implicit arguments, so each kernel must write one.
        const LAUNCH_RECORD = 1 << 3;
    }
}

/// What the functions of a module share.
struct Context<'m> {
    source: &'m api::Module,
    layout: Layout,
    platform: Platform,
    /// The module is IGC's input to its emitter, where divisions and square roots are the hardware's.
    from_igc: bool,
    igc_functions: FxHashMap<Val, igc::FunctionInfo>,
    /// The private memory of a work-item, where IGC's private pointers are offsets into it; else 0.
    scratch_bytes: u64,
    thread_state: stack::ThreadState,
    handles: handles::Handles,
    /// The user asks for bindless images and samplers.
    wants_bindless: bool,
    implied_stages: FxHashMap<Val, ir::Stage>,
    is_survey: bool,
    definitions: Vec<Val>,
    /// The highest named barrier that a function other than a kernel signals.
    shared_barrier: u32,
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
    /// The scope of the last instruction that had one, and its file.
    last_scope: Option<(api::Scope, u16)>,
    /// A function's table of values, kept for its capacity.
    spare_values: FxHashMap<Val, values::Imported>,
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
    /// Handles that are chosen at run time, and what each stands for in the arm that is being imported.
    chosen: Vec<(Val, Val)>,
    locals: data::LocalMemory,
    bindings: dialect::Bindings,
    /// The kernel's handles are bindless offsets.
    is_bindless: bool,
    /// A kernel's local ids, where its required size says more of them than the payload does.
    local_ids: [Option<Value>; 3],
    highest_barrier: u32,
    /// The sub-group size that a builtin is defined for.
    needed_lanes: Option<u32>,
    pixels: Option<pixel::Pixels>,
    probes: Vec<Probe>,
}

/// Only with `is_survey` are there probes.
pub(super) fn import(
    source: &api::Module,
    platform: Platform,
    wants_bindless: bool,
    is_survey: bool,
) -> Result<Survey> {
    let mut assumed = if igc::is_from_igc(source) { PointerUses::GENERIC_PRIVATE } else { PointerUses::empty() };
    // Starting over in the rare module that needs it is cheaper than scanning every module first.
    loop {
        let mut context = Context { wants_bindless, ..Context::new(source, platform, is_survey, assumed) };
        let import = context.import_functions()?;
        if assumed.contains(context.found) {
            return Ok(import);
        }
        assumed |= context.found;
    }
}

impl<'m> Context<'m> {
    fn new(source: &'m api::Module, platform: Platform, is_survey: bool, assumed: PointerUses) -> Self {
        // IGC adds this empty kernel to carry a program's symbols.
        let mut definitions = source.definitions();
        definitions.retain(|function| function.name() != "Intel_Symbol_Table_Void_Program");
        let igc_functions = igc::function_infos(source);
        let private = igc::private_bytes(source, &igc_functions).into_values().max().unwrap_or(0);
        let thread_state = stack::ThreadState::of(source);
        let uses_scratch =
            |function: &Val| igc_functions.get(function).is_none_or(|&info| dialect::uses_scratch(*function, info));
        let is_taken = |&function: &Val| !function.is_kernel() && super::inline::is_address_taken(function);
        Self {
            source,
            layout: source.layout(),
            platform,
            from_igc: igc::is_from_igc(source),
            scratch_bytes: if private > 0 && !thread_state.has_stack() && definitions.iter().all(uses_scratch) {
                private
            } else {
                0
            },
            igc_functions,
            implied_stages: shader::implied_stages(source),
            thread_state,
            handles: handles::Handles::of(source),
            wants_bindless: false,
            is_survey,
            shared_barrier: 0,
            assumed,
            found: PointerUses::empty(),
            function_ids: definitions.iter().enumerate().map(|(n, &function)| (function, FunctionId::new(n))).collect(),
            address_taken: definitions.iter().copied().filter(is_taken).collect(),
            definitions,
            callees: FxHashMap::default(),
            data: data::ProgramData::new(source),
            shared_locals: data::LocalMemory::new(assumed.contains(PointerUses::NULL_LOCAL)),
            files: Vec::new(),
            file_ids: FxHashMap::default(),
            last_scope: None,
            spare_values: FxHashMap::with_capacity_and_hasher(SPARE_VALUES, Default::default()),
            accuracy_kind: source.metadata_kind("fpmath"),
        }
    }

    fn import_functions(&mut self) -> Result<Survey> {
        let private = igc::private_bytes(self.source, &self.igc_functions);
        let mut order: Vec<_> = self.definitions.iter().copied().enumerate().collect();
        order.sort_by_key(|(_, function)| function.is_kernel());
        let mut with_lanes = Vec::new();
        let mut imported: Vec<(usize, ir::Function, _)> = Vec::new();
        for (position, source) in order {
            let mut importer = Importer::new(self, source);
            if source.is_kernel() && !importer.context.is_survey {
                importer.start_thread(source, private.get(&source).copied().unwrap_or(0));
            }
            importer.import_body(source)?;
            let Importer { mut function, locals, highest_barrier, needed_lanes, probes, mut values, .. } = importer;
            values.clear();
            values.shrink_to(SPARE_VALUES);
            self.spare_values = values;
            let written_width = assembly::written_width(&function, self.platform);
            with_lanes.extend(needed_lanes.map(|lanes| (source, lanes)));
            match &mut function.kernel {
                Some(kernel) => {
                    let needed = with_lanes.iter().find(|(user, _)| reaches(source, *user)).map(|&(_, lanes)| lanes);
                    if let Some((required, needed)) = kernel.required_sub_group_size.zip(needed).filter(|(a, b)| a != b)
                    {
                        let what = format!("a builtin for sub-groups of {needed} with a required size of {required}");
                        return Err(self.error(Refusal(what.into()), Some(source)));
                    }
                    kernel.required_sub_group_size = kernel.required_sub_group_size.or(needed).or(written_width);
                    kernel.local_bytes = kernel.local_bytes.max(locals.bytes());
                    kernel.reserved_private_bytes =
                        private.get(&source).map_or(0, |&bytes| bytes.max(self.scratch_bytes));
                    let mut counts = self.platform.named_barrier_counts().iter().copied();
                    kernel.named_barriers =
                        counts.find(|&count| highest_barrier > 0 && count > highest_barrier).unwrap_or(0);
                }
                None => (self.shared_locals, self.shared_barrier) = (locals, highest_barrier),
            }
            // The functions that are no kernels come first.
            let helpers = imported.iter().map(|(_, other, _)| other).take_while(|other| other.kernel.is_none());
            shader::append_arguments(&mut function, helpers);
            imported.push((position, function, probes));
        }
        imported.sort_by_key(|(position, ..)| *position);
        let (constant_data, global_data) = self.fill_segments().map_err(|refusal| self.error(refusal, None))?;
        let (functions, probes): (Vec<_>, Vec<_>) = imported.into_iter().map(|(_, a, b)| (a, b)).unzip();
        let module = ir::Module {
            functions: functions.into_iter().collect(),
            files: std::mem::take(&mut self.files),
            constant_data,
            host_copy_pointer: self.data.host_copy_pointer,
            global_data,
            ..ir::Module::default()
        };
        Ok(Survey { module, probes })
    }

    /// `at` is an instruction or a function.
    fn error(&self, Refusal(what): Refusal, at: Option<Val>) -> Error {
        let function = at.map(|at| if at.opcode().is_some() { at.block().function() } else { at });
        let inside = function.map(|function| format!(" in `{}`", function.name())).unwrap_or_default();
        let message = format!("cannot compile {what}{inside} for {}", self.platform.name());
        Error::new(ErrorKind::Unsupported, message).at(at.and_then(Val::place).or_else(|| function?.place()))
    }

    #[inline]
    fn instruction_location(&mut self, at: Val) -> Location {
        let Some((line @ 1.., column, scope)) = at.debug_location() else { return Location::default() };
        let file = match self.last_scope {
            Some((last, file)) if last == scope => file,
            _ => self.file_of(at),
        };
        self.last_scope = Some((scope, file));
        Location { line, column: column.try_into().unwrap_or(0), file }
    }

    fn function_location(&mut self, at: Val) -> Location {
        let line = at.line();
        if line == 0 { Location::default() } else { Location { line, column: 0, file: self.file_of(at) } }
    }

    fn file_of(&mut self, at: Val) -> u16 {
        let name = at.file();
        *self.file_ids.entry(name.as_ptr()).or_insert_with(|| {
            self.files.push(String::from_utf8_lossy(name).into_owned());
            u16::try_from(self.files.len() - 1).unwrap_or(u16::MAX)
        })
    }
}

impl<'c, 'm> Importer<'c, 'm> {
    fn new(context: &'c mut Context<'m>, source: Val) -> Self {
        let mut function = ir::Function::new(source.name());
        function.location = context.function_location(source);
        Self {
            block: function.entry(),
            location: function.location,
            function,
            values: std::mem::take(&mut context.spare_values),
            parts: Vec::with_capacity(512),
            in_place: FxHashMap::default(),
            resources: FxHashMap::default(),
            chosen: Vec::new(),
            locals: context.shared_locals.clone(),
            bindings: dialect::Bindings::default(),
            is_bindless: false,
            local_ids: [None; 3],
            highest_barrier: context.shared_barrier,
            needed_lanes: None,
            pixels: None,
            probes: Vec::new(),
            context,
        }
    }

    fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.flagged(op, ty, operands, Flags::empty())
    }

    #[inline(never)]
    fn flagged(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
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
