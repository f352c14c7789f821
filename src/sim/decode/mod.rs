//! Turns a vISA program into steps, once for all threads.

mod message;
mod operand;
mod units;

use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::Kernel;
use super::program::{Arithmetic, Barrier, Combine, Control, Function, Guard, Input, Lanes, Operand, Operation};
use super::program::{Origin, Place, Program, Relation, Routine, Scalar, Step};
use crate::tables::{Condition, Opcode, Platform};
use crate::visa::{self, Instruction, PredicateMode};
use crate::zeinfo::{ProgramData, ZeInfo};
use operand::Frame;

impl Kernel {
    pub fn decode(source: &visa::Program, info: &ZeInfo, data: &ProgramData) -> Result<Self, String> {
        let (name, platform) = (&source.kernel.name, source.platform);
        let kernel = info.kernel(name).ok_or_else(|| format!("ze_info has no kernel `{name}`"))?;
        let (steps, routines, inputs, files) = Default::default();
        let mut program = Program { steps, routines, inputs, files, grf_bytes: platform.grf_bytes() };
        let functions = source.functions.iter().zip(1..);
        let functions = functions.map(|(function, index)| (function.name.as_str(), Program::function_address(index)));
        let variables =
            data.symbols.iter().map(|symbol| (symbol.name.as_str(), super::launch::symbol_address(data, symbol)));
        let symbols = variables.chain(functions).collect();
        for function in std::iter::once(&source.kernel).chain(&source.functions) {
            decode_function(function, platform, &symbols, &mut program)?;
        }
        let parameters = info.args_info(name).to_vec();
        Ok(Self { program, info: kernel.clone(), parameters, platform })
    }
}

/// Whether an instruction takes a step. Memory is sequentially consistent here, so fences take none.
fn has_effect(opcode: Opcode) -> bool {
    use Opcode::*;
    !matches!(
        opcode,
        Label
            | LifetimeStart
            | LifetimeEnd
            | Yield
            | LscFence
            | FenceGlobal
            | FenceLocal
            | FenceSw
            | SamplerCacheFlush
            | Wait
    )
}

fn decode_function(
    function: &visa::Function,
    platform: Platform,
    symbols: &FxHashMap<&str, u64>,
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
        has_effect(instruction.opcode) && (instruction.opcode != Opcode::Subroutine || steps > entry)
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
        let visa::Location { file, line } = instruction.location;
        let known = line != 0 && (file.0 as usize) < function.symbols.len();
        origin = Origin { visa_line: instruction.line, source: known.then_some((first_file + file.0, line)) };
        let visa::Exec { size, offset, no_mask } = instruction.exec;
        let lanes = Lanes { count: size, offset, no_mask };
        let decoder = Decoder {
            instruction,
            lanes,
            frame: &frame,
            labels: &labels,
            symbols,
            platform,
            grf: platform.grf_bytes(),
        };
        program.steps.push(match decoder.operation().and_then(|operation| Ok((operation, decoder.guard()?))) {
            Ok((operation, guard)) => {
                Step { operation, lanes, guard, origin, is_message: instruction.opcode.info().is_message }
            }
            Err(reason) => invalid(reason, origin),
        });
    }
    program.steps.push(invalid(PAST_THE_END.into(), origin));
    Ok(())
}

const PAST_THE_END: &str = "execution runs past the end of a function";

fn invalid(reason: String, origin: Origin) -> Step {
    Step { operation: Operation::Invalid(reason), lanes: Lanes::SCALAR, guard: None, origin, is_message: false }
}

/// One instruction, while it is decoded.
struct Decoder<'a> {
    instruction: &'a Instruction,
    lanes: Lanes,
    frame: &'a Frame<'a>,
    labels: &'a [Option<usize>],
    symbols: &'a FxHashMap<&'a str, u64>,
    platform: Platform,
    grf: u32,
}

impl Decoder<'_> {
    /// The operand that the opcode's definition gives this name, or null. Families of messages share their names.
    fn named(&self, name: &str) -> visa::Operand {
        let index = self.instruction.opcode.info().operands.iter().position(|operand| operand.name == name);
        index.map(|index| self.instruction.operand(index)).unwrap_or_default()
    }

    /// The field that the opcode's definition gives this name.
    fn field(&self, name: &str) -> Option<i64> {
        let index = self.instruction.opcode.info().fields.iter().position(|field| field.name == name)?;
        Some(self.instruction.field(index))
    }

    fn number(&self, name: &str) -> u32 {
        self.field(name).unwrap_or(0) as u32
    }

    fn choice<T: Copy>(&self, name: &str, all: &[T]) -> T {
        all[self.number(name) as usize]
    }

    fn scalar(&self, name: &str) -> Result<Operand, String> {
        self.frame.source(self.named(name), 1)
    }

    fn unsupported<T>(&self) -> Result<T, String> {
        Err(format!("the simulator does not model `{}`", self.instruction.opcode.name()))
    }

    fn guard(&self) -> Result<Option<Guard>, String> {
        let Some(predicate) = self.instruction.predicate else { return Ok(None) };
        let combine = match predicate.mode {
            PredicateMode::EachLane => Combine::EachLane,
            PredicateMode::Any => Combine::Any,
            PredicateMode::All => Combine::All,
        };
        Ok(Some(Guard { offset: self.frame.extent(predicate.var)?.0, invert: predicate.inverted, combine }))
    }

    fn label(&self, operand: visa::Operand) -> Result<usize, String> {
        let visa::Operand::Label(label) = operand else { return Err("a label is needed".into()) };
        self.labels[label.0 as usize].ok_or_else(|| "the label is not defined".into())
    }

    fn symbol(&self) -> Result<Operand, String> {
        let visa::Operand::Symbol(symbol) = self.named("function") else { return Err("a symbol is needed".into()) };
        let name = self.frame.function.symbols[symbol.0 as usize].as_str();
        self.symbols.get(name).copied().map(Operand::constant).ok_or_else(|| format!("`{name}` is not defined"))
    }

    fn operation(&self) -> Result<Operation, String> {
        if self.lanes.count == 0 || u32::from(self.lanes.count) + u32::from(self.lanes.offset) > 32 {
            return Err("the execution size and the mask offset pass lane 31".into());
        }
        let target = || self.label(self.instruction.operand(0));
        let barrier = |barrier| Ok(Operation::Barrier(Box::new(barrier)));
        let control = match self.instruction.opcode {
            Opcode::Subroutine => return Err(PAST_THE_END.into()),
            Opcode::Goto => Control::Goto(target()?),
            Opcode::Jmp => Control::Jump(target()?),
            Opcode::Call => Control::Call(target()?),
            Opcode::Ret | Opcode::Fret => Control::Return,
            Opcode::Switchjmp => {
                let targets = self.instruction.operands.iter().skip(1).map(|target| self.label(*target));
                Control::Switch(self.scalar("index")?, targets.collect::<Result<_, _>>()?)
            }
            opcode @ (Opcode::Fcall | Opcode::Ifcall) => {
                let bytes = |field| self.number(field).min(super::program::predefined::ARGUMENT_REGISTERS) * self.grf;
                let callee = if opcode == Opcode::Fcall { self.symbol()? } else { self.scalar("address")? };
                Control::StackCall {
                    callee,
                    arguments: bytes("argument_registers"),
                    results: bytes("result_registers"),
                }
            }
            Opcode::Barrier => return barrier(Barrier::Full),
            Opcode::SbarrierSignal => return barrier(Barrier::Signal),
            Opcode::SbarrierWait => return barrier(Barrier::Wait),
            Opcode::NbarrierWait => return barrier(Barrier::NamedWait(self.scalar("id")?)),
            Opcode::NbarrierSignal => {
                let [id, role, producers, consumers] =
                    ["id", "role", "producers", "consumers"].map(|name| self.scalar(name));
                return barrier(Barrier::NamedSignal([id?, role?, producers?, consumers?]));
            }
            Opcode::NbarrierSignalAll => {
                let threads = self.scalar("threads")?;
                return barrier(Barrier::NamedSignal([
                    self.scalar("id")?,
                    Operand::constant(0),
                    threads.clone(),
                    threads,
                ]));
            }
            Opcode::Or if self.raises_exception() => return Ok(Operation::Exception),
            Opcode::Dpas | Opcode::Dpasw => return self.dpas(),
            opcode if opcode.info().is_message => return self.message(),
            _ => return self.arithmetic(),
        };
        Ok(Operation::Control(control))
    }

    /// Whether an `or` sets the bit for a software exception, in the control register's second word.
    fn raises_exception(&self) -> bool {
        use visa::Operand::{Immediate, Register};
        matches!(self.instruction.operands[..], [Register(target), _, Immediate { bits, .. }]
            if target.var == visa::VarId::CR0 && target.offset == 4 && bits >> 29 & 1 == 1)
    }

    fn arithmetic(&self) -> Result<Operation, String> {
        let (instruction, count) = (self.instruction, u32::from(self.lanes.count));
        let function = match instruction.opcode {
            Opcode::Cmp => Function::Cmp(
                Relation::from_str(&self.choice("condition", Condition::ALL).to_string())
                    .map_err(|error| error.to_string())?,
            ),
            Opcode::Bfn => Function::Bfn(self.number("table") as u8),
            Opcode::Movs | Opcode::Setp | Opcode::Faddr => Function::Mov,
            opcode => Function::from_str(opcode.name()).or_else(|_| self.unsupported())?,
        };
        let (mut results, mut sources) = (Vec::new(), Vec::new());
        for (info, &operand) in instruction.opcode.info().operands.iter().zip(&instruction.operands) {
            match operand {
                _ if info.is_output => results.push(self.frame.destination(operand, count)?),
                visa::Operand::Symbol(_) => sources.push(self.symbol()?),
                visa::Operand::Predicate(var) if instruction.opcode == Opcode::Mov => {
                    sources.push(self.frame.predicate_bits(var)?)
                }
                visa::Operand::Register(register) if function == Function::AddrAdd && sources.is_empty() => {
                    sources.push(self.frame.address_of(register.var, register.offset as i32)?);
                }
                _ => sources.push(self.frame.source(operand, count)?),
            }
        }
        let mut results = results.into_iter();
        let (Some(result), mut second_result, 1..=4) = (results.next(), results.next(), sources.len()) else {
            return self.unsupported();
        };
        match (instruction.opcode, &result.place, instruction.operand(0)) {
            (Opcode::Setp, &Place::Predicate { offset }, _) if sources[0].is_scalar() => {
                return Ok(Operation::SetPredicate { predicate: offset, bits: sources.swap_remove(0) });
            }
            // The high halves start in the register after the low ones.
            (Opcode::Madw, &Place::Strided { stride, .. }, visa::Operand::Register(mut high)) => {
                high.offset += (count * stride).next_multiple_of(self.grf);
                second_result = Some(self.frame.destination(high.into(), count)?);
            }
            // The offset may be the address instead, and the base a number.
            (Opcode::AddrAdd, ..) if sources.get(1).is_some_and(|offset| offset.ty == Scalar::unsigned(8)) => {
                sources = vec![sources.swap_remove(1), self.frame.source(instruction.operand(1), count)?];
            }
            _ => {}
        }
        Ok(Operation::Arithmetic(Arithmetic {
            function,
            saturate: instruction.saturate,
            result,
            second_result,
            sources,
        }))
    }
}

impl Operand {
    fn is_scalar(&self) -> bool {
        matches!(self.place, Place::Immediate(_) | Place::Strided { stride: 0, .. })
    }
}
