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
mod debug;
mod describe;
mod dialect;
mod gen_isa;
mod handles;
mod helpers;
mod intrinsics;
mod kernel;
mod launch_record;
mod memory;
mod outputs;
mod pixel;
mod placement;
mod pointers;
mod refusal;
mod resources;
mod shader;
mod stack;
mod state;
mod survey;
mod types;
mod values;
mod vectors;
mod wide;
mod wide_intrinsics;

use handles::Handles;
use placement::{LocalMemory, ProgramData};
use refusal::Refusal;
use rustc_hash::FxHashMap;
use state::{Bindings, Context, Importer, PointerUses, ThreadState};
pub(crate) use state::{Probe, Survey};

use super::api::{self, Val};
use super::igc;
use super::inline::reaches;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{self, FunctionId, Id, Location};
use crate::options::Options;

/// Enough for most functions. A larger table takes too long to clear for each small one.
const SPARE_VALUES: usize = 1500;

/// Only with `is_survey` are there probes.
pub(super) fn import(source: &api::Module, options: &Options, is_survey: bool) -> Result<Survey> {
    let mut assumed = if igc::is_from_igc(source) { PointerUses::GENERIC_PRIVATE } else { PointerUses::empty() };
    // Starting over in the rare module that needs it is cheaper than scanning every module first.
    loop {
        let mut context = Context::new(source, options, is_survey, assumed);
        let import = context.import_functions()?;
        if assumed.contains(context.found) {
            return Ok(import);
        }
        assumed |= context.found;
    }
}

impl<'m> Context<'m> {
    fn new(source: &'m api::Module, options: &Options, is_survey: bool, assumed: PointerUses) -> Self {
        // IGC adds this empty kernel to carry a program's symbols.
        let mut definitions = source.definitions();
        definitions.retain(|function| function.name() != "Intel_Symbol_Table_Void_Program");
        let igc_functions = igc::function_infos(source);
        let private = igc::private_bytes(source, &igc_functions).into_values().max().unwrap_or(0);
        let (thread_state, implied_stages) = (ThreadState::of(source), shader::implied_stages(source));
        let uses_scratch =
            |function: &Val| igc_functions.get(function).is_none_or(|&info| dialect::uses_scratch(*function, info));
        let is_taken = |&function: &Val| !function.is_kernel() && super::inline::is_address_taken(function);
        Self {
            source,
            layout: source.layout(),
            platform: options.platform,
            from_igc: igc::is_from_igc(source),
            scratch_bytes: if private > 0 && !thread_state.has_stack() && definitions.iter().all(uses_scratch) {
                private
            } else {
                0
            },
            igc_functions,
            pixel_callees: helpers::pixel_callees(source, &implied_stages),
            implied_stages,
            thread_state,
            handles: Handles::of(source),
            wants_bindless: options.is_bindless() && !is_survey,
            is_survey,
            shared_barrier: 0,
            assumed,
            found: PointerUses::empty(),
            function_ids: definitions.iter().enumerate().map(|(n, &function)| (function, FunctionId::new(n))).collect(),
            address_taken: definitions.iter().copied().filter(is_taken).collect(),
            definitions,
            callees: FxHashMap::default(),
            data: ProgramData::new(source),
            shared_locals: LocalMemory::new(assumed.contains(PointerUses::NULL_LOCAL)),
            described: options.describes_source().then(|| debug::Source::of(source)).flatten(),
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
                    kernel.local_variables = locals.variables(self.source.layout());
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
        let storage = |variable| describe::storage_of(variable, &self.data, &self.shared_locals);
        let module = ir::Module {
            described: self.described.take().map(|it| it.finish(storage).into()),
            functions: functions.into_iter().collect(),
            files: std::mem::take(&mut self.files),
            constant_data,
            host_copy_pointer: self.data.host_copy_pointer,
            global_data,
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
        Location { line, column: column.try_into().unwrap_or(0), file, point: 0 }
    }

    fn function_location(&mut self, at: Val) -> Location {
        let line = at.line();
        if line == 0 { Location::default() } else { Location { line, file: self.file_of(at), ..Location::default() } }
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
            bindings: Bindings::default(),
            typing: types::Typing::of(context.platform),
            is_bindless: false,
            local_ids: [None; 3],
            highest_barrier: context.shared_barrier,
            needed_lanes: None,
            pixels: None,
            has_helpers: context.pixel_callees.contains(&source),
            probes: Vec::new(),
            context,
        }
    }
}
