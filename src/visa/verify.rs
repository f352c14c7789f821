//! Checks a program against the rules of vISA and what its platform has.

use strum::VariantArray;

use super::violation::Violation;
use super::{AttributeValue, Function, Instruction, Modifier, Operand, Program, Region, Register, VarId, VariableKind};
use crate::tables::{Allow, Feature, Opcode, OperandInfo, OperandKind, Platform, Type};

const ADDRESS_SLOTS: u32 = 16;
const INDIRECT_OFFSETS: std::ops::Range<i16> = -512..512;

type Verdict = Result<(), String>;

fn ensure(holds: bool, message: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(message()) }
}

impl Program {
    /// Every violation: at most one for an instruction.
    pub fn verify(&self) -> Vec<Violation> {
        let functions = std::iter::once(&self.kernel).chain(&self.functions);
        functions.flat_map(|function| function.verify(self.platform)).collect()
    }
}

impl Function {
    pub fn verify(&self, platform: Platform) -> Vec<Violation> {
        let mut verifier = Verifier {
            function: self,
            platform,
            labels: vec![None; self.labels.len()],
            input_offsets: vec![0; self.variables.len()],
        };
        for input in &self.inputs {
            verifier.input_offsets[input.var.index()] = input.offset;
        }
        let whole = [verifier.attributes(), verifier.variables(), verifier.inputs(), verifier.ending()];
        let in_function = |message| Violation { line: 0, message: format!("in `{}`: {message}", self.name) };
        let mut violations: Vec<_> = whole.into_iter().filter_map(Result::err).map(in_function).collect();

        let mut report = |instruction: &Instruction, message: String| {
            // An instruction that was never text has no line, so it is shown whole.
            let subject = match instruction.line {
                0 => self.print_instruction(instruction, platform),
                _ => instruction.opcode.name().to_owned(),
            };
            violations.push(Violation { line: instruction.line, message: format!("`{subject}`: {message}") });
        };
        for instruction in &self.instructions {
            if let (Opcode::Label | Opcode::Subroutine, Operand::Label(label)) =
                (instruction.opcode, instruction.operand(0))
                && verifier.labels[label.0 as usize].replace(instruction.opcode).is_some()
            {
                report(instruction, "the label is placed twice".to_owned());
            }
        }
        for instruction in &self.instructions {
            if let Err(message) = verifier.instruction(instruction) {
                report(instruction, message);
            }
        }
        violations.sort_by_key(|violation| violation.line);
        violations
    }
}

struct Verifier<'a> {
    function: &'a Function,
    platform: Platform,
    /// The opcode that places each label.
    labels: Vec<Option<Opcode>>,
    input_offsets: Vec<u32>,
}

impl Verifier<'_> {
    fn name(&self, var: VarId) -> String {
        self.function.variable_name(var)
    }

    fn register_file_bytes(&self) -> u32 {
        let count = match self.function.attribute("NumGRF") {
            Some(&AttributeValue::Number(count @ 1..=1024)) => count as u32,
            _ if self.platform.has(Feature::VariableGrf) => self.platform.most_registers(),
            _ => self.platform.grf_count(),
        };
        count * self.platform.grf_bytes()
    }

    fn attributes(&self) -> Verdict {
        let Some(AttributeValue::Number(width)) = self.function.attribute("SimdSize") else { return Ok(()) };
        ensure(self.platform.simd_widths().iter().any(|legal| i64::from(*legal) == *width), || {
            format!("{} cannot run at SIMD{width}", self.platform)
        })
    }

    fn variables(&self) -> Verdict {
        self.function.variables.iter().zip(0..).try_for_each(|(variable, index)| {
            let most = match variable.kind {
                VariableKind::Predicate => 32,
                VariableKind::Address => ADDRESS_SLOTS,
                _ => u16::MAX.into(),
            };
            ensure((1..=most).contains(&variable.count), || {
                format!("`{}` has {} elements, and may have 1 to {most}", self.name(VarId(index)), variable.count)
            })
        })
    }

    fn inputs(&self) -> Verdict {
        let grf = self.platform.grf_bytes();
        let mut inputs = self.function.inputs.clone();
        inputs.sort_by_key(|input| input.offset);
        let mut end = 0;
        for input in inputs {
            let (variable, name) = (self.function.variable(input.var), || self.name(input.var));
            ensure(input.offset >= end, || format!("the input `{}` overlaps the one before it", name()))?;
            ensure(input.size == variable.bytes(), || {
                format!("the input `{}` is not the size of its variable", name())
            })?;
            ensure(input.offset % variable.ty.bytes() == 0, || format!("the input `{}` is misaligned", name()))?;
            ensure(input.offset % grf == 0 || input.offset % grf + input.size <= grf, || {
                format!("the input `{}` crosses a register boundary without starting on one", name())
            })?;
            end = input.offset + input.size;
        }
        Ok(())
    }

    fn ending(&self) -> Verdict {
        let ends = [Opcode::Ret, Opcode::Fret, Opcode::RawSendsEot, Opcode::RawSendgEot];
        let returns = self.function.instructions.iter().any(|instruction| ends.contains(&instruction.opcode));
        ensure(returns, || "it never returns".to_owned())
    }

    fn instruction(&self, instruction: &Instruction) -> Verdict {
        let (opcode, exec) = (instruction.opcode, instruction.exec);
        ensure(exec.size.is_power_of_two() && exec.size <= 32, || format!("{} is no execution size", exec.size))?;
        ensure(exec.offset < 32 && exec.offset % exec.size.max(4) == 0, || {
            format!("{} lanes cannot start at lane {} of the mask", exec.size, exec.offset)
        })?;
        instruction.check_form(self.platform)?;
        ensure(!instruction.saturate || opcode.allows(Allow::Saturate), || "it cannot saturate".to_owned())?;
        if let Some(predicate) = instruction.predicate {
            ensure(opcode.allows(Allow::Predicate), || "it takes no predicate".to_owned())?;
            self.predicate(instruction, predicate.var)?;
        }
        let (given, declared) = (instruction.operands.len(), opcode.info().operands);
        ensure(given >= declared.len() || given >= declared.iter().filter(|it| !it.optional).count(), || {
            "it has too few operands".to_owned()
        })?;
        for (index, operand) in instruction.operands.iter().enumerate() {
            let info = opcode.operand(index).ok_or("it has too many operands")?;
            self.operand(instruction, index, info, *operand).map_err(|message| format!("`{}` {message}", info.name))?;
        }
        let predicates = instruction.operands.iter().filter(|operand| matches!(operand, Operand::Predicate(_))).count();
        let all_may_be = || declared.iter().all(|operand| operand.takes(OperandKind::Predicate));
        ensure(predicates == 0 || predicates == given || !all_may_be(), || {
            "it cannot mix predicates with other operands".to_owned()
        })?;
        self.types(instruction)
    }

    fn types(&self, instruction: &Instruction) -> Verdict {
        let maps = instruction.opcode.info().type_maps;
        let types =
            || instruction.operands.iter().enumerate().filter_map(|(index, operand)| Some((index, operand.ty()?)));
        let mut fitting = maps.iter().filter(|map| types().all(|(index, ty)| map.admits(index, ty)));
        let missing = |needs: &'static [_]| needs.iter().find(|feature| !self.platform.has(**feature));
        if maps.is_empty() || fitting.clone().any(|map| map.emulated || missing(map.needs).is_none()) {
            return Ok(());
        }
        let types = types().map(|(_, ty)| ty.to_string()).collect::<Vec<_>>().join(", ");
        Err(match fitting.find_map(|map| missing(map.needs)) {
            Some(feature) => format!("the types {types} need the feature `{feature}`, which {} lacks", self.platform),
            None => format!("it does not take the types {types}"),
        })
    }

    fn of_kind(&self, var: VarId, kind: VariableKind) -> Result<u32, String> {
        let variable = self.function.variable(var);
        ensure(variable.kind == kind, || {
            format!("needs a {kind:?} variable, which `").to_lowercase() + &self.name(var) + "` is not"
        })?;
        Ok(variable.count)
    }

    fn predicate(&self, instruction: &Instruction, var: VarId) -> Verdict {
        let (bits, exec) = (self.of_kind(var, VariableKind::Predicate)?, instruction.exec);
        ensure(u32::from(exec.offset + exec.size) <= bits, || {
            format!("uses more than the {bits} bits of `{}`", self.name(var))
        })
    }

    fn slots(&self, var: VarId, kind: VariableKind, first: u8, count: u8) -> Verdict {
        let fits = u32::from(first) + u32::from(count) <= self.of_kind(var, kind)?;
        ensure(fits, || format!("reaches past the end of `{}`", self.name(var)))
    }

    fn operand(&self, instruction: &Instruction, index: usize, info: &OperandInfo, operand: Operand) -> Verdict {
        use OperandKind as Kind;
        if info.names_state() && self.platform.has(Feature::AddressedStates) {
            let is_address = matches!(operand, Operand::Register(it) if it.ty.bytes() == 8 && it.offset == 0);
            return ensure(is_address, || "must be a variable that starts with an address of 64 bits".to_owned());
        }
        let kinds: &[Kind] = match operand {
            Operand::Null if info.is_output => Kind::VARIANTS,
            Operand::Null => &[Kind::Raw, Kind::Payload, Kind::Value],
            Operand::Register(_) => {
                &[Kind::Vector, Kind::Scalar, Kind::Raw, Kind::Payload, Kind::Value, Kind::Cell, Kind::Variable]
            }
            Operand::Indirect { .. } => &[Kind::Vector, Kind::Scalar],
            Operand::Immediate { .. } if info.is_output => {
                return Err("is written, and cannot be an immediate".to_owned());
            }
            Operand::Immediate { .. } => &[Kind::Vector, Kind::Scalar, Kind::Value],
            Operand::Predicate(_) => &[Kind::Predicate, Kind::Variable],
            Operand::Address { .. } => &[Kind::Address, Kind::Variable],
            Operand::AddressOf { .. } => &[Kind::AddressOf],
            Operand::State { var, .. } if self.function.variable(var).kind == VariableKind::Sampler => {
                &[Kind::State, Kind::Sampler]
            }
            Operand::State { .. } => &[Kind::State, Kind::Surface],
            Operand::Label(_) => &[Kind::Label],
            Operand::Symbol(_) => &[Kind::Function],
        };
        ensure(kinds.iter().any(|kind| info.takes(*kind)), || {
            let kinds: Vec<_> = Kind::VARIANTS.iter().filter(|kind| info.takes(**kind)).map(Kind::to_string).collect();
            format!("must be of the kind {}", kinds.join(" or "))
        })?;
        let modifier = operand.modifier();
        let allow = if modifier == Modifier::Invert { Allow::Invert } else { Allow::Negate };
        ensure(modifier == Modifier::None || !info.is_output && instruction.opcode.allows(allow), || {
            format!("cannot take the modifier {}", modifier.text())
        })?;

        let lanes = if info.takes(Kind::Vector) { instruction.exec.size } else { 1 };
        match operand {
            Operand::Register(register) => self.register(instruction, index, info, register),
            Operand::Indirect { address, slot, offset, region, .. } => {
                check_region(info, region)?;
                ensure(INDIRECT_OFFSETS.contains(&offset), || format!("has an offset outside {INDIRECT_OFFSETS:?}"))?;
                let rows = if region.vertical == Region::ADDRESS_PER_ROW { lanes.div_ceil(region.width) } else { 1 };
                self.slots(address, VariableKind::Address, slot, rows)
            }
            Operand::Immediate { ty: Type::V | Type::Uv, .. } => {
                ensure(lanes <= 8, || "has only 8 elements".to_owned())
            }
            Operand::Predicate(var) if info.takes(Kind::Predicate) => self.predicate(instruction, var),
            Operand::Address { var, slot, width } => {
                self.slots(var, VariableKind::Address, slot, if info.is_output { instruction.exec.size } else { width })
            }
            Operand::State { var, index } if kinds.contains(&Kind::Sampler) => {
                self.slots(var, VariableKind::Sampler, index, 1)
            }
            Operand::State { var, index } => self.slots(var, VariableKind::Surface, index, 1),
            Operand::AddressOf { var, .. } if self.function.variable(var).kind == VariableKind::General => {
                let (bytes, file) = (self.function.variable(var).bytes(), self.register_file_bytes());
                ensure(bytes < file, || {
                    format!(
                        "takes the address of `{}`, whose {bytes} bytes do not fit beside r0 in {file}",
                        self.name(var)
                    )
                })
            }
            Operand::Label(label) => {
                let is_subroutine = matches!(instruction.opcode, Opcode::Call | Opcode::Subroutine);
                let name = self.function.labels[label.0 as usize].as_deref().unwrap_or("a label");
                match self.labels[label.0 as usize] {
                    None => Err(format!("names `{name}`, which is never placed")),
                    Some(placed) => ensure((placed == Opcode::Subroutine) == is_subroutine, || {
                        format!("names `{name}`, which is {} subroutine", if is_subroutine { "no" } else { "a" })
                    }),
                }
            }
            _ => Ok(()),
        }
    }

    fn register(&self, instruction: &Instruction, index: usize, info: &OperandInfo, register: Register) -> Verdict {
        let Register { var, offset, ty, region, .. } = register;
        self.of_kind(var, VariableKind::General)?;
        ensure(offset & (ty.bytes() - 1) == 0, || {
            format!("starts at byte {offset}, which does not suit the type {ty}")
        })?;
        let is_scalar = info.takes(OperandKind::Scalar) && region == Region::SCALAR;
        if (info.takes(OperandKind::Raw) || info.takes(OperandKind::Payload)) && !is_scalar {
            let start = self.input_offsets[var.index()] + offset;
            ensure(start.is_multiple_of(self.platform.grf_bytes()), || "must start a register".to_owned())?;
        } else if info.takes(OperandKind::Vector) || info.takes(OperandKind::Scalar) {
            check_region(info, region)?;
            ensure(region.vertical != Region::ADDRESS_PER_ROW, || "is direct, and needs a vertical stride".to_owned())?;
        }
        let (platform, size) = (self.platform, self.function.variable(var).bytes());
        let fits = |bytes: u32, room: u32| {
            let end = u64::from(offset) + u64::from(bytes);
            ensure(end <= room.into(), || format!("reaches byte {end} of `{}`, which has {size}", self.name(var)))
        };
        let declared = instruction.operand_bytes(index, platform).or_else(|| instruction.reach(info, register));
        fits(declared.unwrap_or(ty.bytes()), size)?;
        // A size in the effects counts whole registers, and a variable need not fill its last.
        match instruction.opcode.effects().size_of(index).and_then(|_| instruction.stated_bytes(index, platform)) {
            Some(bytes) => fits(bytes, size.next_multiple_of(platform.grf_bytes())),
            None => Ok(()),
        }
    }
}

fn check_region(info: &OperandInfo, region: Region) -> Verdict {
    let is_legal = |value: u8, most| value <= most && (value == 0 || value.is_power_of_two());
    let Region { vertical, width, horizontal } = region;
    if info.is_output {
        let stride = region.destination_stride();
        return ensure(is_legal(stride, 4), || format!("has the stride {stride}, and a destination's is 1, 2 or 4"));
    }
    let is_vertical = is_legal(vertical, 32) || vertical == Region::ADDRESS_PER_ROW;
    ensure(is_vertical && width != 0 && is_legal(width, 16) && is_legal(horizontal, 4), || {
        format!("has the illegal region <{vertical};{width},{horizontal}>")
    })
}

/// Checks every kernel and function of a text. One that cannot be parsed has that one violation.
pub(crate) fn verify_text(text: &str, platform: Platform) -> Vec<Violation> {
    match super::parse::parse_functions(text, platform) {
        Ok(functions) if functions.is_empty() => {
            vec![Violation { line: 0, message: "there is no `.kernel`".to_owned() }]
        }
        Ok(functions) => functions.iter().flat_map(|(function, _)| function.verify(platform)).collect(),
        Err(violation) => vec![violation],
    }
}
