//! Loads a kernel of a zebin, and turns it into steps.

use std::sync::Arc;

use super::operand::Decoder;
use super::registers::Registers;
use crate::native::{Branch, Code, Placed, encoding, form_of, is_dummy};
use crate::sim::machine::code::{Lanes, Operation, Origin, PAST_THE_END, Program, Routine, Step, Timing};
use crate::sim::machine::launch::{Kernel, driver_symbol, segment_address};
use crate::tables::{NativeFunction, Pipe, Platform};
use crate::zebin::{Symbol, Zebin};
use crate::zeinfo::{ProgramData, ZeInfo};

impl Kernel {
    /// Also gives the code that it was made from: the kernel's own, and then the functions that all kernels share.
    pub fn load(
        binary: &Zebin,
        name: &str,
        platform: Platform,
        info: &ZeInfo,
        data: &ProgramData,
    ) -> Result<(Self, Vec<Code>), String> {
        let kernel = info.kernel(name).ok_or_else(|| format!("ze_info has no kernel `{name}`"))?;
        let registers = Arc::new(Registers::new(platform, kernel.execution_env.grf_count)?);
        let mut program = Program {
            routines: vec![Routine { entry: 0, frame_bytes: registers.frame_bytes }],
            grf_bytes: platform.grf_bytes(),
            general_registers: Some(registers.general.1),
            ..Program::default()
        };
        let value = |symbol: Symbol| match symbol {
            Symbol::Code(address) => Some(address.into()),
            Symbol::Data(segment, offset) => Some(segment_address(data, segment).wrapping_add(offset)),
            Symbol::Undefined(name) => driver_symbol(name, kernel),
        };
        let mut sections = Vec::new();
        for (address, bytes) in binary.link(name, value)? {
            let code = Code::decode(&bytes, platform)?;
            add_code(&code, address, &registers, &mut program)?;
            sections.push(code);
        }
        let parameters = info.args_info(name).to_vec();
        Ok((Self { program, info: kernel.clone(), parameters, platform, clues: Default::default() }, sections))
    }
}

/// One more step follows the instructions, and faults.
fn add_code(code: &Code, start: u32, registers: &Arc<Registers>, program: &mut Program) -> Result<(), String> {
    let (platform, encoding, first) = (code.platform, encoding(code.platform)?, program.steps.len());
    for (at, Placed { offset, instruction: it, .. }) in code.instructions.iter().enumerate() {
        let (form, address) = (form_of(it.opcode, platform)?, start + *offset as u32);
        let decoder = Decoder { it, form, address, encoding, registers };
        let is_message = encoding.pipe_of(it, platform) == Pipe::Sent;
        let mut later = code.instructions[at + 1..].iter().map(|placed| &placed.instruction);
        let waits_next = is_message
            && later
                .find(|it| it.function != NativeFunction::Nop)
                .is_some_and(|it| it.function == NativeFunction::Barrier);
        let operation = match is_dummy(it, code.instructions.get(at + 1).map(|next| &next.instruction)) {
            true => Ok(Operation::Nothing),
            false => Branch::of(it, form, *offset, |target| code.index_of(target))
                .and_then(|branch| decoder.operation(branch, first, waits_next)),
        };
        let lanes = Lanes { count: it.lanes.max(1) as u8, offset: it.first_lane as u8, no_mask: it.no_mask };
        let origin = Origin { position: *offset as u32, source: None };
        program.steps.push(match operation.and_then(|operation| Ok((operation, decoder.guard()?))) {
            Ok((operation, guard)) => Step { operation, lanes, guard, is_message, origin },
            Err(reason) => Step::invalid(reason, origin),
        });
        program.addresses.push(address);
        program.timings.push(decoder.timing());
    }
    let end = code.instructions.last().map_or(0, Placed::end) as u32;
    program.steps.push(Step::invalid(format!("{PAST_THE_END} of the code"), Origin { position: end, source: None }));
    program.addresses.push(start + end);
    program.timings.push(Timing::default());
    Ok(())
}
