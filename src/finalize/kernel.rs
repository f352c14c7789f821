//! xegen's own finalizer: its steps in order, for one kernel and its functions.

use super::allocate::{Scratch, allocate_prolog, check};
use super::assemble::{Outline, assemble};
use super::code::{Home, Label, Variable};
use super::fit::fit;
use super::lower::{Fault, Layout, Lowered, frame, lower, payload_end, prolog};
use super::place::{NEAR_REGISTERS, place};
use super::step::{Step, merged};
use super::tidy::{flatten, use_accumulators};
use super::watch::{self, Found, Recorder};
use super::{interludes, matrices, scoreboard};
use crate::debug::Whereabouts;
use crate::error::{Error, ErrorKind, Result};
use crate::native::Native;
use crate::tables::native::Encoding;
use crate::tables::{Feature, Opcode, RegisterSize};
use crate::visa::{AttributeValue, Function, Instruction, Program, VarId};

/// A thread may have to end from so many last registers, so neither arguments nor a limit for tests take them.
const LAST_REGISTERS: u32 = 16;
/// Most prologs have no more.
const PROLOG_STEPS: usize = 16;

/// A kernel that has its registers.
struct Allocated {
    /// Those of the prolog, and the rest.
    steps: [Vec<Step>; 2],
    frame_register: u32,
    file: RegisterSize,
    /// The scratch memory of the kernel, and then of each function.
    frames: Vec<u32>,
    second: Option<Label>,
    entry: Label,
    labels: u32,
    cycles: u32,
    /// For each watch of the program.
    found: Vec<Found>,
}

fn number(function: &Function, attribute: &str) -> Option<u32> {
    if let Some(&AttributeValue::Number(value)) = function.attribute(attribute) { value.try_into().ok() } else { None }
}

/// With `may_yield`, it gives nothing for a kernel that spills. The pressure mostly tells that before any register is given.
pub(super) fn finalize(program: &Program, register_limit: Option<u32>, may_yield: bool) -> Result<Option<Native>> {
    let (platform, name) = (program.platform, &program.kernel.name);
    let refuse = |why: String| {
        let message = format!("xegen's finalizer makes no code for kernel `{name}` on {platform}: {why}");
        Error::new(ErrorKind::Unsupported, message)
    };
    let encoding = platform.encoding().filter(|_| platform.has(Feature::OwnFinalizer));
    let encoding = encoding
        .ok_or_else(|| refuse("the platform lacks the feature `own_finalizer`; use `--finalizer intel`".into()))?;
    let built = build(program, encoding, register_limit, may_yield).map_err(refuse)?;
    let Some(Allocated { steps: mut parts, frame_register, file, frames, second, entry, labels, cycles, found }) =
        built
    else {
        return Ok(None);
    };
    let (spill_bytes, frame_bytes) = (frames.iter().sum(), frames[1..].iter().copied().max().unwrap_or(0));
    if spill_bytes > 0 && may_yield {
        return Ok(None);
    } else if spill_bytes > platform.max_scratch_bytes() {
        return Err(refuse(format!(
            "it spills {spill_bytes} bytes, and a thread can have {}",
            platform.max_scratch_bytes()
        )));
    }
    let functions: Vec<_> = program.functions.iter().map(|it| it.name.as_str()).collect();
    let outline = Outline { second, entry, functions: &functions, labels, registers: file.registers };
    let mut steps: Vec<_> = parts.iter_mut().flatten().collect();
    let mut dummies = matrices::chain(&mut steps, platform, encoding);
    let steps = merged(steps, &mut dummies);
    let mut remedies =
        interludes::find(&steps, (platform, encoding), (frame_register, file.registers), second).map_err(refuse)?;
    let mut steps = merged(steps, &mut remedies);
    let mut waits = scoreboard::annotate(&mut steps, platform, encoding, file.tokens);
    let mut recorder = program.terms.is_some().then(Recorder::default);
    let mut native = assemble(merged(steps, &mut waits), &outline, platform, recorder.as_mut()).map_err(|why| {
        Error::new(ErrorKind::Internal, format!("the machine code of kernel `{name}` on {platform} is wrong: {why}"))
    })?;
    native.whereabouts = recorder.zip(program.terms.clone()).map(|(recorder, terms)| {
        let (rows, stays) = recorder.finish(&found, native.entry);
        Whereabouts { rows, stays, terms }
    });
    let (threads, needs_unfused) = (file.threads, platform.has(Feature::FusedEu) && runs_apart(program));
    let (heading, scratch_bytes) = (format!("//.kernel {}\n", name.escape_debug()), spill_bytes);
    Ok(Some(Native { heading, spill_bytes, scratch_bytes, frame_bytes, threads, needs_unfused, cycles, ..native }))
}

/// Fused threads cannot call or jump to different addresses, or nest calls safely.
fn runs_apart(program: &Program) -> bool {
    let parts = |it: &Instruction| matches!(it.opcode, Opcode::Ifcall | Opcode::Switchjmp);
    !program.functions.is_empty() || program.kernel.instructions.iter().any(parts)
}

/// The narrowest of the platform's widths that has the lanes of all masked instructions.
fn implied_width(Program { kernel, platform, .. }: &Program) -> u32 {
    let masked = kernel.instructions.iter().filter(|it| !it.exec.no_mask);
    let lanes = masked.map(|it| u32::from(it.exec.offset + it.exec.size)).max().unwrap_or(1);
    platform.simd_widths().iter().copied().find(|&it| it >= lanes).unwrap_or(lanes)
}

/// The sizes that the kernel may have, from the least.
fn register_files(program: &Program) -> Vec<RegisterSize> {
    let (platform, options) = (program.platform, program.options.iter().map(ToString::to_string).collect::<Vec<_>>());
    let option = |name: &str| {
        options.iter().find_map(|it| it.strip_prefix(name)?.trim().parse().ok()).filter(|&it: &u32| it > 0)
    };
    let demanded = number(&program.kernel, "NumGRF").filter(|&it| it > 0).or(option("-TotalGRFNum"));
    let most = demanded.unwrap_or(option("-maxGRFNum").unwrap_or(u32::MAX).min(platform.grf_count()));
    let may_shrink = platform.has(Feature::VariableGrf) && demanded.is_none() && program.functions.is_empty();
    platform.register_sizes().filter(|it| it.registers == most || may_shrink && it.registers < most).collect()
}

/// The registers of `%arg` and `%retval` that any of the functions uses.
fn passed_registers(program: &Program) -> u32 {
    let functions = std::iter::once(&program.kernel).chain(&program.functions);
    let uses = functions.flat_map(|function| function.instructions.iter().map(move |it| (function, it)));
    let is_passed = |it: &&crate::visa::Operand| matches!(it.variable(), Some(VarId::ARG | VarId::RETVAL));
    let effects = uses
        .filter(|(_, it)| it.operands.iter().any(|it| is_passed(&it)))
        .flat_map(|(function, it)| it.effects(function, program.platform));
    let ends = effects.filter_map(|it| it.bytes_of(VarId::ARG).or(it.bytes_of(VarId::RETVAL)));
    ends.map(|it| it.end.div_ceil(program.platform.grf_bytes())).max().unwrap_or(0)
}

fn build(
    program: &Program,
    encoding: &'static Encoding,
    register_limit: Option<u32>,
    may_yield: bool,
) -> Result<Option<Allocated>, String> {
    // A call on the stack saves registers.
    if may_yield && !program.functions.is_empty() {
        return Ok(None);
    }
    let (platform, kernel) = (program.platform, &program.kernel);
    let files = register_files(program);
    let largest = files.last().ok_or("the platform has no such number of registers")?.registers;
    let simd = number(kernel, "SimdSize").unwrap_or_else(|| implied_width(program));
    if !simd.is_power_of_two() || simd > 32 {
        return Err(format!("its `SimdSize` is {simd}"));
    }
    let (passed_registers, loaded) = (passed_registers(program), payload_end(kernel, platform));
    if loaded + 2 + if passed_registers > 0 { passed_registers + LAST_REGISTERS } else { 0 } > largest {
        return Err(format!("its inputs and the arguments of its calls take more than its {largest} registers"));
    }
    let (count, mut steps) = (program.functions.len() as u32, Vec::new());
    let (second, entry) = (Label(count), Label(count + 1));
    let passed = largest - LAST_REGISTERS - passed_registers..largest - LAST_REGISTERS;
    let (frame_register, is_fused) =
        (largest - frame::BYTES.div_ceil(platform.grf_bytes()), platform.has(Feature::FusedEu) && !runs_apart(program));
    let mut layout = Layout { simd, is_fused, frame_register, passed, next_label: count + 2 };
    // Past the near registers, the number of the last one stands for `null` in a message.
    let needs_scrap = interludes::need_scrap(platform) || largest > NEAR_REGISTERS;
    let (mut file, mut frames) = (files[0], Vec::new());
    let (mut cycles, mut uses_scratch, mut found, mut numbered) = (0, false, Vec::new(), 0);
    for (function, label) in [(kernel, entry)].into_iter().chain(program.functions.iter().zip((0..).map(Label))) {
        let Lowered { mut builder, frame, variables } =
            lower(program, function, encoding, &mut layout).map_err(|fault| describe(fault, function))?;
        let sought = program.terms.is_some().then(|| watch::seek(function, &variables, &mut builder.routine));
        let base = (label == entry)
            .then(|| number(kernel, "SpillMemOffset").unwrap_or(0).next_multiple_of(platform.grf_bytes()));
        let mut scratch = Scratch::new(frame, base);
        let uses_frame = count > 0
            || passed_registers > 0
            || builder.routine.ops.iter().any(|op| op.args.iter().any(|arg| arg.place == frame.place));
        if uses_frame {
            scratch.reserve_frame(&mut builder, frame::BYTES);
        } else if needs_scrap {
            scratch.reserve_frame(&mut builder, frame::SCRAP.end);
        }
        if let Some(limit) = register_limit {
            let unused = limit.saturating_sub(LAST_REGISTERS).max(loaded + 2)..layout.passed.start;
            let bytes = 0..unused.len() as u32 * platform.grf_bytes();
            builder.routine.declare(Variable { bytes, home: Home::Reserved(unused.start), ..Variable::default() });
        }
        // What lies in the last registers rules out a smaller file, and so does a prolog without room.
        let has_room = |it: &&RegisterSize| {
            it.registers == largest
                || !uses_frame && !needs_scrap && register_limit.is_none() && it.registers >= loaded + 4
        };
        let files: Vec<_> = files.iter().filter(has_room).copied().collect();
        let Some(fitted) = fit(&mut builder, &mut scratch, &files, loaded, may_yield)? else { return Ok(None) };
        (file, cycles) = (fitted.file, cycles + fitted.cycles);
        if register_limit.is_some() {
            check(&builder.routine, &fitted.addresses, platform.grf_bytes())?;
        }
        if let Some(pointer) = builder.scratch_pointer() {
            uses_scratch |= builder.routine.ops.iter().flat_map(|op| op.args).any(|arg| arg.place == pointer.place);
        }
        let mut own = sought.map(|it| watch::find(&mut builder, &it, &fitted.addresses, file.registers, numbered));
        numbered += builder.routine.ops.len() as u32;
        flatten(&mut builder.routine);
        use_accumulators(&mut builder);
        own.iter_mut().for_each(|it| watch::drop_accumulated(&builder.routine.ops, it));
        found.extend(own.into_iter().flatten());
        steps.reserve(builder.routine.ops.len() * 5 / 4);
        steps.push(Step::label(label));
        place(&builder, &fitted.addresses, scratch.bytes, &mut steps)?;
        frames.push(scratch.bytes);
    }
    let (mut all, mut has_two_starts) = (Vec::with_capacity(PROLOG_STEPS), false);
    for (index, part) in prolog(kernel, platform, encoding, uses_scratch)?.into_iter().enumerate() {
        has_two_starts |= index == 0 && !part.routine.ops.is_empty();
        all.extend((index == 1).then(|| Step::label(second)));
        if !part.routine.ops.is_empty() {
            place(&part, &allocate_prolog(&part, file.registers, index as u32)?, 0, &mut all)?;
        }
    }
    let (second, labels) = (has_two_starts.then_some(second), layout.next_label);
    Ok(Some(Allocated { steps: [all, steps], frame_register, file, frames, second, entry, labels, cycles, found }))
}

fn describe(Fault(why, instruction): Fault, function: &Function) -> String {
    let Some(it) = instruction else { return why };
    let place = match (it.location.line, it.line) {
        (0, 0) => format!("in `{}`", function.name),
        (0, line) => format!("at line {line} of the vISA"),
        (line, _) => {
            format!("at {}:{line}", function.symbols.get(it.location.file.0 as usize).map_or("", String::as_str))
        }
    };
    format!("`{}` {place}: {why}; try `--finalizer intel`", it.opcode.name())
}
