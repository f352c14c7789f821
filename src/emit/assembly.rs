//! Inline assembly. Each operand is a variable in which element `e` of lane `l` is number `e * simd + l`.

use super::builder::{Arg, Issue, Rounding, natural_type, unsigned_type};
use super::emitter::Emitter;
use crate::ir::{self, AssemblyOperand, Constraint, Value};
use crate::tables::{Opcode, Type};
use crate::visa::{Exec, Operand, VarId, build};

fn visa_type(operand: &AssemblyOperand) -> Type {
    if operand.is_pointer { unsigned_type(operand.ty.scalar.bytes()) } else { natural_type(operand.ty.scalar) }
}

/// Fills in LLVM's `$1`, `${1}`, `${:uid}` and `$$`.
fn substitute(template: &str, operands: &[String], unique: usize) -> Result<String, String> {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
        let key;
        (key, rest) = match after.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
            Some(braced) => braced,
            None => after.split_at(if after.starts_with('$') { 1 } else { digits }),
        };
        text += before;
        match key {
            "$" => text += "$",
            ":uid" => text += &unique.to_string(),
            _ => {
                let operand = key.split(':').next().and_then(|number| operands.get(number.parse::<usize>().ok()?));
                text += operand.ok_or_else(|| format!("it has no operand `{key:.20}`"))?;
            }
        }
    }
    Ok(text + rest)
}

impl Emitter<'_> {
    pub(super) fn assembly(&mut self, node: Value) {
        let statement = &self.function.assemblies[self.function[node].immediate as usize];
        let outputs: Vec<Arg> = statement.outputs.iter().map(|output| self.new_operand(output)).collect();
        let mut spellings: Vec<String> = Vec::new();
        for &output in &outputs {
            spellings.push(self.name(output, spellings.len()));
        }
        for (input, &value) in statement.inputs.iter().zip(self.function.operands(node)) {
            let bits = self.function[value].immediate;
            spellings.push(match input.constraint {
                Constraint::Number => self.signed(value).to_string(),
                Constraint::Immediate => match self.operand(Arg::immediate(bits, visa_type(input)), 0) {
                    Operand::Immediate { bits, ty } => format!("{bits:#x}:{ty}"),
                    _ => String::new(),
                },
                Constraint::Tied(output) => {
                    self.fill(outputs[output], &statement.outputs[output], value);
                    spellings[output].clone()
                }
                Constraint::Lanes | Constraint::Uniform => {
                    let place = self.new_operand(input);
                    self.fill(place, input, value);
                    self.name(place, spellings.len())
                }
            });
        }

        self.set_rounding(Rounding::Rte);
        self.uses_floats = true;
        self.statements.count += 1;
        self.statements.outputs.insert(node, outputs);
        let builder = &mut **self;
        let parsed = substitute(&statement.text, &spellings, builder.statements.count)
            .and_then(|text| builder.statements.names.parse(&text, builder.platform, &mut builder.code));
        for mut instruction in parsed.unwrap_or_else(|reason| {
            self.fail(reason);
            Vec::new()
        }) {
            let (simd, Exec { size, offset, no_mask }) = (self.simd, instruction.exec);
            if !no_mask && size.saturating_add(offset) > simd {
                self.fail(format!("it runs on more lanes than the kernel's {simd}; state `intel_reqd_sub_group_size`"));
            }
            // The verifier then names the line of the source.
            instruction.line = self.location.line;
            self.push(instruction);
        }
    }

    pub(super) fn assembly_output(&mut self, value: Value) {
        let node = self.function.operand(value, 0);
        let (index, statement) = (self.function[value].immediate as usize, self.function[node].immediate as usize);
        let (place, declared) =
            (self.statements.outputs[&node][index], self.function.assemblies[statement].outputs[index]);
        let result = self.result();
        match place {
            Arg::Flag(_) => {
                let [yes, no] = [1, 0].map(|bits| Arg::immediate(bits, Type::W));
                self.issue(Issue::new(Opcode::Sel).guarded(place), &[result, yes, no]);
            }
            _ if declared.constraint == Constraint::Uniform => self.copy(result, place),
            _ => self.unpack_block(result, place),
        }
    }

    fn new_operand(&mut self, operand: &AssemblyOperand) -> Arg {
        if operand.ty == ir::Type::I1 {
            return self.flag(false);
        }
        let lanes = if operand.constraint == Constraint::Uniform { 1 } else { u16::from(self.simd) };
        let (ty, grf) = (visa_type(operand), self.platform.grf_bytes());
        let count = operand.ty.count.checked_mul(lanes).unwrap_or_else(|| {
            self.fail("an operand is too large for registers");
            operand.ty.count
        });
        let var = self.code.new_general(ty, count.into(), grf);
        // The text may write it piece by piece.
        self.push(build::lifetime_start(Exec::SCALAR, Operand::vector(var, 0, ty)));
        Arg::uniform(var, 0, ty, count)
    }

    fn fill(&mut self, place: Arg, operand: &AssemblyOperand, value: Value) {
        let source = self.arg(value);
        let source = self.plain(source);
        match operand.constraint {
            _ if operand.ty == ir::Type::I1 => self.op(Opcode::And, &[place, source, source]),
            Constraint::Uniform => (0..source.count()).for_each(|index| {
                let word = self.in_first_lane(source.element(index));
                self.copy(place.element(index), word);
            }),
            _ if self.failure.is_none() => self.move_lanes(place, source, true, true),
            _ => {}
        }
    }

    fn name(&mut self, place: Arg, number: usize) -> String {
        let var = if let Arg::Flag(flag) = place { flag.var } else { place.variable().unwrap_or(VarId::R0) };
        let name = format!("xegen_operand_{number}");
        self.statements.names.bind(name.clone(), var, place.ty().unwrap_or(Type::Uw));
        name
    }
}
