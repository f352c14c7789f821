//! From our IR to vISA: the passes, the choice of a SIMD width and the emitter, for each kernel by itself.

use std::sync::OnceLock;
use std::time::Instant;

use super::explain::{Explanation, explain};
use super::goal::Goal;
use super::timings::{Stages, timed};
use super::width::{self, Width};
use crate::analysis::{CallGraph, Uniformity};
use crate::emit::{self, Fault, Plan, Routine};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{self, FunctionId, Input, Type};
use crate::options::{Options, Registers, Switch};
use crate::passes::{self, Frame, Loads, local_ids, locks};
use crate::tables::{Feature, FiredRules, Mark, Opcode};
use crate::visa::{self, AttributeValue, FinalizerOption};
use crate::zeinfo::{self, Facts, Payload};

/// Keeps a thread's part of the private buffer within 32 bits.
const MOST_PRIVATE_BYTES: u64 = 1 << 26;

type Need = fn(&Plan, &ir::Kernel, &Options) -> bool;
type Relief = fn(&mut ir::Function, &mut Uniformity);

/// What is tried in turn on a function that takes too many registers. Each is a guess, which can also make it take more.
const RELIEFS: [(Need, Relief, Loads); 3] = [
    (width::is_crowded, passes::reorder, Loads::InOrder),
    (width::overflows, passes::recompute_values, Loads::Late),
    (width::overflows, passes::interleave_chains, Loads::Late),
];

pub(crate) struct CompiledKernel {
    pub name: String,
    pub program: visa::Program,
    /// Of `program`.
    text: OnceLock<String>,
    has_lines: bool,
    pub info: zeinfo::Kernel,
    pub id: FunctionId,
    pub width: Width,
    /// The most recursive calls that its check of the stack allows.
    pub depth: u64,
    pub ir_instructions: usize,
    pub visa_instructions: usize,
    pub barrier_count: u32,
    pub implicit_args: Vec<&'static str>,
    pub fired: FiredRules,
    pub stages: Stages,
    pub warnings: Vec<Error>,
    pub explanation: Option<Explanation>,
}

impl CompiledKernel {
    pub fn visa(&self) -> &str {
        self.text.get_or_init(|| self.program.print(self.has_lines))
    }
}

/// In the module's order, on the current thread pool. The error is that of the first kernel that has one.
pub(crate) fn compile_kernels(module: &ir::Module, options: &Options, goal: Goal) -> Result<Vec<CompiledKernel>> {
    let is_wanted = |function: &ir::Function| options.kernel.as_ref().is_none_or(|name| *name == function.name);
    let kernel = |id| Some((id, module.functions[id].kernel.as_ref().filter(|_| is_wanted(&module.functions[id]))?));
    let kernels: Vec<_> = module.functions.ids().filter_map(kernel).collect();
    let compile = |&(id, kernel): &_| Job { module, options, id, kernel, deepest: u64::MAX, goal }.compile(u32::MAX);
    crate::parallel::try_map(&kernels, compile)
}

/// One kernel to compile.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub module: &'a ir::Module,
    pub options: &'a Options,
    pub id: FunctionId,
    pub kernel: &'a ir::Kernel,
    /// The most recursive calls that scratch memory has room for.
    pub deepest: u64,
    pub goal: Goal,
}

/// A kernel and what it calls, ready to be emitted at any width.
pub(crate) struct Prepared {
    pub routines: Vec<Routine>,
    loads: Loads,
    local_bytes: u32,
    private_bytes: u32,
    depth: u64,
    has_rows: bool,
    fired: FiredRules,
    stages: Stages,
}

impl Job<'_> {
    /// Unless a width is demanded, it is at most `widest`.
    pub fn compile(self, widest: u32) -> Result<CompiledKernel> {
        let mut prepared = self.prepare(false)?;
        let choose = || width::choose(&prepared.routines, prepared.loads, self.kernel, self.options, widest);
        let width = timed(&mut prepared.stages.select, choose);
        let width = width.map_err(|reason| self.refuse_kernel(reason))?;
        if self.kernel.may_get_tiles() && !prepared.has_rows && !self.options.platform.takes_tiles(width.lanes) {
            prepared = self.prepare(true)?;
        }
        self.emit(&prepared, width)
    }

    /// With `needs_rows`, the kernel must not use the ids of a tile even if their order is nothing to it.
    pub fn prepare(self, needs_rows: bool) -> Result<Prepared> {
        let (platform, start, mut stages) = (self.options.platform, Instant::now(), Stages::default());
        let CallGraph { reached, on_stack } = CallGraph::of(self.module, self.id);
        if on_stack.contains(&self.id) {
            return Err(self.refuse_kernel("it calls itself".to_owned()));
        }
        let mut functions: Vec<_> =
            reached.into_iter().map(|id| (id, self.module.functions[id].working_copy())).collect();
        let lock = self.kernel.local_bytes.next_multiple_of(locks::LOCK_BYTES);
        let has_lock = locks::serialize(functions.iter_mut().map(|(_, function)| function), lock, platform);
        let local_bytes = if has_lock { lock + locks::LOCK_BYTES } else { self.kernel.local_bytes };
        let local_bytes = passes::place_local_arguments(&mut functions[0].1, local_bytes);
        let has_rows = needs_rows || local_ids::needs_rows(self.kernel, functions.iter().map(|(_, function)| function));
        let depth = passes::stack::lower(&mut functions, &on_stack, self.options, self.deepest);
        for (_, function) in functions.iter_mut().filter(|(id, _)| has_rows && !on_stack.contains(id)) {
            local_ids::renumber(function, platform);
        }
        let mut frame = Frame::of(functions.iter().map(|(_, function)| function));
        self.expect_at_most("local memory", local_bytes, platform.max_local_bytes().into())?;
        self.expect_at_most("private memory for each work-item", frame.bytes, MOST_PRIVATE_BYTES)?;

        let (mut fired, lane_bytes) = (FiredRules::default(), width::lane_bytes(self.kernel, self.options));
        let mut loads = Loads::InOrder;
        let mut prepare = |(id, mut function)| {
            let uniformity = passes::legalize(&mut function, self.options, lane_bytes, &mut frame, &mut fired)?;
            let mut plan_of = |function: &ir::Function, uniformity| {
                timed(&mut stages.select, || Plan::of(function, uniformity, platform))
                    .map_err(|fault| self.refuse(fault))
            };
            let mut plan = plan_of(&function, uniformity)?;
            for (is_needed, relieve, lateness) in RELIEFS {
                if !is_needed(&plan, self.kernel, self.options) {
                    continue;
                }
                let (mut other, mut uniformity) = (function.clone(), plan.uniformity.clone());
                relieve(&mut other, &mut uniformity);
                let other_plan = plan_of(&other, uniformity)?;
                if !width::is_worse(&other_plan, &plan, self.kernel, self.options) {
                    (function, plan, loads) = (other, other_plan, loads.max(lateness));
                }
            }
            Ok(Routine { id, function, plan, is_on_stack: on_stack.contains(&id) })
        };
        let routines = functions.into_iter().map(&mut prepare).collect::<Result<_>>()?;
        let private_bytes = if frame.is_used() { frame.bytes } else { self.kernel.reserved_private_bytes } as u32;
        stages.passes = start.elapsed().saturating_sub(stages.select);
        Ok(Prepared { routines, loads, local_bytes: local_bytes as u32, private_bytes, depth, has_rows, fired, stages })
    }

    fn emit(self, prepared: &Prepared, width: Width) -> Result<CompiledKernel> {
        let (platform, routines, simd) = (self.options.platform, &prepared.routines, width.lanes);
        let (start, mut stages) = (Instant::now(), prepared.stages);
        let inputs = emit::inputs_read(routines);
        zeinfo::check_stage(self.kernel, &inputs).map_err(|reason| self.refuse_kernel(reason))?;
        let urgent = emit::inputs_by_need(&routines[0].function);
        let payload = Payload::lay_out(self.kernel, &inputs, &urgent, simd, self.options);
        let passed = payload.arguments.iter().map(|it| it.offset + it.size).max().unwrap_or(0);
        self.expect_at_most("arguments", payload.declared_bytes.max(passed.into()), Payload::MOST_BYTES)?;
        let loaded = payload.fields.iter().map(|it| it.offset + it.bytes).max().unwrap_or(0);
        self.expect_at_most(
            "registers for its arguments",
            loaded.into(),
            // The prolog computes in the last register.
            ((width.registers - 2) * platform.grf_bytes()).into(),
        )?;
        let mut fired = prepared.fired.clone();
        let mut options = self.options.clone();
        options.turn_on_if(Switch::NoEuFusion, width::must_run_unfused(routines, platform, simd));
        let program = emit::emit(routines, &payload, simd, &self.module.files, &options, &mut fired);
        let mut program = program.map_err(|fault| self.refuse(fault))?;
        if width.registers != platform.grf_count() {
            program.kernel.add_attribute("NumGRF", AttributeValue::Number(width.registers.into()));
        } else if platform.has(Feature::VariableGrf) {
            // The finalizer ignores that attribute if it states the usual number.
            program.options.extend(match options.registers {
                Registers::Exactly(_) => Some(FinalizerOption::Registers(width.registers)),
                _ => width.is_capped.then_some(FinalizerOption::MostRegisters(width.registers)),
            });
        }
        stages.emit = start.elapsed();
        let (text, has_lines) = (OnceLock::new(), options.has(Switch::DebugLines));
        if self.goal != Goal::Binary {
            timed(&mut stages.print, || text.get_or_init(|| program.print(has_lines)));
        }
        if routines.iter().any(|routine| !routine.function.assemblies.is_empty())
            && let Some(violation) = program.verify().first()
        {
            return Err(self.refuse_kernel(format!("its inline assembly is not valid: {violation}")));
        }
        if cfg!(debug_assertions)
            && let Some(violation) = program.verify().first()
        {
            let message = format!("xegen made invalid vISA for `{}` on {platform}: {violation}", program.kernel.name);
            return Err(Error::new(ErrorKind::Internal, message));
        }

        let has_global_atomics = routines.iter().any(|Routine { function, .. }| {
            let is_global = |value| function.operands(value).first().is_some_and(|&it| function[it].ty == Type::I64);
            function.instructions().any(|value| function[value].op.is(Mark::Atomic) && is_global(value))
        });
        let disable_eu_fusion = options.has(Switch::NoEuFusion);
        let facts = Facts {
            simd,
            registers: width.registers,
            local_bytes: prepared.local_bytes,
            private_bytes: prepared.private_bytes,
            has_global_atomics,
            disable_eu_fusion,
        };
        let info = zeinfo::describe(self.kernel, &program, &payload, &facts);
        let implicit = |input: &Input| if let Input::Implicit { kind, .. } = input { Some(kind.name()) } else { None };
        let mut implicit_args: Vec<_> = inputs.iter().filter_map(implicit).collect();
        implicit_args.dedup();
        let size = |function: &ir::Function| function.blocks.values().map(|block| block.body.len() + 1).sum::<usize>();
        let instructions = std::iter::once(&program.kernel).chain(&program.functions).flat_map(|it| &it.instructions);
        Ok(CompiledKernel {
            name: info.name.clone(),
            ir_instructions: routines.iter().map(|routine| size(&self.module.functions[routine.id])).sum(),
            visa_instructions: instructions
                .filter(|it| !matches!(it.opcode, Opcode::Label | Opcode::Subroutine))
                .count(),
            barrier_count: info.execution_env.barrier_count,
            warnings: if options.warns() { self.warnings(prepared) } else { Vec::new() },
            explanation: (self.goal == Goal::Explanation).then(|| explain(self.module, routines, &program, &width)),
            id: self.id,
            width,
            depth: prepared.depth,
            stages,
            program,
            text,
            has_lines,
            info,
            implicit_args,
            fired,
        })
    }

    fn expect_at_most(self, what: &str, bytes: u64, most: u64) -> Result<()> {
        if bytes <= most {
            return Ok(());
        }
        Err(self.refuse_kernel(format!("it needs {bytes} bytes of {what}, and the limit is {most}")))
    }

    pub fn refuse_kernel(self, reason: String) -> Error {
        let function = &self.module.functions[self.id];
        let message = format!("cannot compile kernel `{}` for {}: {reason}", function.name, self.options.platform);
        Error::new(ErrorKind::Unsupported, message).at(self.module.place(function.location))
    }

    fn refuse(self, Fault { construct, reason, location }: Fault) -> Error {
        let (function, platform) = (&self.module.functions[self.id], self.options.platform);
        let message = format!("cannot compile {construct} in kernel `{}` for {platform}: {reason}", function.name);
        let place = self.module.place(location).or_else(|| self.module.place(function.location));
        Error::new(ErrorKind::Unsupported, message).at(place)
    }
}
