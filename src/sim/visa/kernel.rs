//! Turns a vISA program into steps, once for all threads.

use rustc_hash::FxHashMap;

use super::decoder::Decoder;
use super::frame::Frame;
use crate::sim::machine::code::{Input, Lanes, Origin, PAST_THE_END, Program, Routine, Step};
use crate::sim::machine::launch::{Kernel, symbol_address};
use crate::tables::behaviour::Kind;
use crate::tables::{Opcode, Platform};
use crate::visa::{self, Instruction};
use crate::zeinfo::{ProgramData, ZeInfo};

impl Kernel {
    /// With `traces`, a launch records every message.
    pub fn decode(source: &visa::Program, info: &ZeInfo, data: &ProgramData, traces: bool) -> Result<Self, String> {
        let (name, platform) = (&source.kernel.name, source.platform);
        let kernel = info.kernel(name).ok_or_else(|| format!("ze_info has no kernel `{name}`"))?;
        let mut program = Program { grf_bytes: platform.grf_bytes(), ..Program::default() };
        let functions = source.functions.iter().zip(1..);
        let functions = functions.map(|(function, index)| (function.name.as_str(), Program::function_address(index)));
        let variables = data.symbols.iter().map(|symbol| (symbol.name.as_str(), symbol_address(data, symbol)));
        let symbols = variables.chain(functions).collect();
        for function in std::iter::once(&source.kernel).chain(&source.functions) {
            decode_function(function, platform, &symbols, traces, &mut program)?;
        }
        let parameters = info.args_info(name).to_vec();
        Ok(Self { program, info: kernel.clone(), parameters, platform, clues: Default::default() })
    }
}

/// Whether an instruction takes a step. Of the fences, only those of global memory matter, but for a trace.
fn has_effect(instruction: &Instruction, platform: Platform, traces: bool) -> bool {
    let (opcode, fence) = (instruction.opcode, instruction.opcode.behaviour().filter(|it| it.kind == Kind::Fence));
    (traces || fence.is_none_or(|it| (it.settings)(instruction.form(), platform).is_ok_and(|it| it.global)))
        && !matches!(opcode, Opcode::Label | Opcode::LifetimeStart | Opcode::LifetimeEnd | Opcode::Yield | Opcode::Wait)
}

fn decode_function(
    function: &visa::Function,
    platform: Platform,
    symbols: &FxHashMap<&str, u64>,
    traces: bool,
    program: &mut Program,
) -> Result<(), String> {
    let frame = Frame::new(function)?;
    let entry = program.steps.len();
    if program.routines.is_empty() {
        for input in &function.inputs {
            let (variable, size) = frame.extent(input.var)?;
            program.inputs.push(Input { variable, payload: input.offset, size: input.size.min(size) });
        }
    }
    program.routines.push(Routine { entry, frame_bytes: frame.bytes });

    // A subroutine starts with a step that faults, which catches code that runs into it. The first one has none.
    let takes_step = |instruction: &Instruction, steps: usize| {
        has_effect(instruction, platform, traces) && (instruction.opcode != Opcode::Subroutine || steps > entry)
    };
    let mut labels = vec![None; function.labels.len()];
    let mut steps = entry;
    for instruction in &function.instructions {
        steps += usize::from(takes_step(instruction, steps));
        if let (Opcode::Label | Opcode::Subroutine, visa::Operand::Label(label)) =
            (instruction.opcode, instruction.operand(0))
        {
            labels[label.0 as usize] = Some(steps);
        }
    }

    let first_file = program.files.len() as u32;
    program.files.extend(function.symbols.iter().cloned());
    let mut origin = Origin::default();
    for instruction in &function.instructions {
        if !takes_step(instruction, program.steps.len()) {
            continue;
        }
        let visa::Location { file, line, .. } = instruction.location;
        let known = line != 0 && (file.0 as usize) < function.symbols.len();
        origin = Origin { position: instruction.line, source: known.then_some((first_file + file.0, line)) };
        let visa::Exec { size, offset, no_mask } = instruction.exec;
        let lanes = Lanes { count: size, offset, no_mask };
        let decoder = Decoder {
            instruction,
            lanes,
            frame: &frame,
            labels: &labels,
            symbols,
            handles: &[],
            platform,
            grf: platform.grf_bytes(),
        };
        let is_message = instruction.opcode.info().is_message;
        let operation = if traces && is_message { decoder.traced() } else { decoder.operation() };
        program.steps.push(match operation.and_then(|operation| Ok((operation, decoder.guard()?))) {
            Ok((operation, guard)) => Step { operation, lanes, guard, origin, is_message },
            Err(reason) => Step::invalid(reason, origin),
        });
    }
    program.steps.push(Step::invalid(format!("{PAST_THE_END} of a function"), origin));
    Ok(())
}
