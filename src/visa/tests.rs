//! The printer and the parser agree on every opcode, and nothing that the parser takes makes anything panic.

use fastrand::Rng;
use strum::VariantArray;

use super::*;
use crate::tables::behaviour::Role;
use crate::tables::{Allow, Notation, Opcode, OperandInfo, OperandKind, Piece, Platform, Type};

/// Variables of each kind, and the means to make any operand of them.
struct Maker {
    rng: Rng,
    function: Function,
    general: VarId,
    special: [VarId; 4],
}

impl Maker {
    fn new(seed: u64, platform: Platform) -> Self {
        let mut function = Function::new("any name: \"$é\\", platform);
        let general = function.new_general(Type::Ud, 512, 64);
        let kinds = [VariableKind::Predicate, VariableKind::Address, VariableKind::Surface, VariableKind::Sampler];
        let special = kinds.map(|kind| function.declare(Variable::special(kind, 16)));
        function.new_label();
        function.symbol("callee");
        // Each is used, so that all are printed and keep their numbers.
        for var in [general].into_iter().chain(special) {
            function.inputs.push(Input { var, offset: 0, size: 4 });
        }
        function.instructions.push(Instruction::new(Opcode::Subroutine, Exec::SCALAR, &[Operand::Label(LabelId(0))]));
        Self { rng: Rng::with_seed(seed), function, general, special }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn operand(&mut self, info: &OperandInfo) -> Operand {
        use OperandKind as Kind;
        let kinds: Vec<_> =
            Kind::VARIANTS.iter().copied().filter(|kind| info.takes(*kind) && *kind != Kind::Recent).collect();
        let [predicate, address, surface, sampler] = self.special;
        let (var, ty) = (self.general, self.pick(&Type::ALL[..Type::V as usize]));
        let offset = self.rng.u32(..100) * ty.bytes();
        let region = match info.is_output {
            true => Region::strided(self.pick(&[1, 2, 4])),
            false => {
                Region { vertical: self.pick(&[0, 1, 16]), width: self.pick(&[1, 8]), horizontal: self.rng.u8(..3) }
            }
        };
        let modifier =
            self.pick(&[Modifier::None, Modifier::Negate, Modifier::Abs, Modifier::NegateAbs, Modifier::Invert]);
        match (self.pick(&kinds), self.rng.u8(..4)) {
            (Kind::Vector | Kind::Scalar, 0) => Operand::immediate(self.rng.u64(..), ty),
            (Kind::Vector, 1) => {
                let region = if info.is_output || self.rng.bool() { region } else { Region::PER_LANE };
                Operand::Indirect {
                    address,
                    slot: self.rng.u8(..8),
                    offset: self.rng.i16(-512..512),
                    ty,
                    region,
                    modifier,
                }
            }
            (Kind::Vector, _) => Register { var, offset, ty, region, modifier }.into(),
            (Kind::Raw | Kind::Payload, 0) => Operand::Null,
            (Kind::Value, 0) => Operand::immediate(self.rng.u64(..), Type::Ud),
            (Kind::Scalar | Kind::Value, _) => Operand::scalar(var, offset, ty),
            (Kind::Raw | Kind::Payload | Kind::Cell | Kind::Recent, _) => Operand::vector(var, offset, ty),
            (Kind::Variable, _) => Operand::vector(var, 0, Type::Ud),
            (Kind::Predicate, _) => Operand::Predicate(predicate),
            (Kind::Address, _) => Operand::Address { var: address, slot: self.rng.u8(..8), width: self.pick(&[1, 8]) },
            (Kind::AddressOf, _) => Operand::AddressOf { var, offset: self.rng.i32(-100..1000) },
            (Kind::State, index) => Operand::State { var: self.pick(&[surface, sampler, VarId::BSS]), index },
            (Kind::Surface, _) => Operand::state(self.pick(&[surface, VarId::SLM])),
            (Kind::Sampler, _) => Operand::state(self.pick(&[sampler, VarId::BINDLESS_SAMPLER])),
            (Kind::Label, _) => Operand::Label(LabelId(0)),
            (Kind::Function, _) => Operand::Symbol(SymbolId(0)),
        }
    }

    fn instruction(&mut self, opcode: Opcode) -> Instruction {
        let info = opcode.info();
        let mut instruction = Instruction::new(opcode, Exec::SCALAR, &[]);
        if info.syntax.iter().any(|piece| matches!(piece, Piece::Exec)) {
            instruction.exec =
                Exec { size: 1 << self.rng.u8(..6), offset: 4 * self.rng.u8(..8), no_mask: self.rng.bool() };
        }
        instruction.saturate = opcode.allows(Allow::Saturate) && self.rng.bool();
        if opcode.allows(Allow::Predicate) && self.rng.bool() {
            let mode = self.pick(&[PredicateMode::EachLane, PredicateMode::Any, PredicateMode::All]);
            instruction.predicate = Some(Predicate { var: self.special[0], inverted: self.rng.bool(), mode });
        }
        for operand in info.operands {
            for _ in 0..if operand.variadic { self.rng.u8(1..6) } else { 1 } {
                instruction.operands.push(self.operand(operand));
            }
        }
        // Coordinates are told apart by their order alone.
        if let Some(first) = opcode.operand_for(Role::U).filter(|&at| info.operands[at].takes(OperandKind::Payload)) {
            instruction.operands[first..first + 4].sort_by_key(|operand| *operand == Operand::Null);
        }
        for (index, field) in info.fields.iter().enumerate() {
            let value = match field.notation {
                _ if self.rng.bool() => field.default.into(),
                Notation::Words(words) => {
                    // A word with a dot that the field cannot have may read as two that it and the next can.
                    let is_clear = |&index: &u32| {
                        field.choices.is_empty()
                            || field.choices.contains(&index)
                            || !words[index as usize].iter().any(|word| word.trim_start_matches('.').contains('.'))
                    };
                    self.pick(&Vec::from_iter((0..words.len() as u32).filter(is_clear))).into()
                }
                Notation::Flag(_) => 1,
                // Not zero, which before an `x` would read as a hexadecimal number.
                _ => self.rng.i64(..) | 1,
            };
            instruction.set_field(index, value);
        }
        instruction
    }
}

fn every_opcode(seed: u64, platform: Platform) -> Program {
    let mut maker = Maker::new(seed, platform);
    for &opcode in Opcode::VARIANTS.iter().filter(|opcode| !matches!(opcode, Opcode::Label | Opcode::Subroutine)) {
        let instruction = maker.instruction(opcode);
        maker.function.instructions.push(instruction);
    }
    Program {
        platform,
        kernel: maker.function,
        functions: Vec::new(),
        options: FinalizerOption::split("-forceBCR -maxGRFNum 96").collect(),
        terms: None,
    }
}

#[test]
fn every_opcode_survives_printing_and_parsing() {
    // The older text leaves some operands out.
    let platforms = Platform::all().filter(|platform| !platform.has(crate::tables::Feature::StandaloneFinalizer));
    for (seed, platform) in (0..70).zip(platforms.cycle()) {
        let program = every_opcode(seed, platform);
        let text = program.print(false);
        let line = |line: u32| text.lines().nth(line as usize - 1).unwrap_or_default();
        let parsed = Program::parse(&text, platform).unwrap_or_else(|error| panic!("{error}: {}", line(error.line)));
        assert_eq!((&parsed.kernel.name, &parsed.options), (&program.kernel.name, &program.options));
        assert_eq!(parsed.kernel.instructions.len(), program.kernel.instructions.len());
        for (mut read, written) in parsed.kernel.instructions.into_iter().zip(program.kernel.instructions) {
            let line = line(std::mem::take(&mut read.line));
            assert_eq!(read, written, "{line}");
        }
    }
}

#[test]
fn damaged_text_never_panics() {
    let words = [
        "0",
        "255",
        "65535",
        "4294967295",
        "-1",
        "0x",
        "%null",
        "%r0",
        "(",
        "\"",
        "\\",
        "/*",
        "é",
        "\n",
        ".",
        ":",
        "<",
        "V28",
    ];
    let mut rng = Rng::with_seed(1);
    let mut accepted = 0;
    for (seed, platform) in (0..40).zip(Platform::all().cycle()) {
        let text = every_opcode(seed, platform).print(false);
        let (head, body) = text.split_once("L0:\n").unwrap();
        for line in body.lines() {
            let mut text = format!("{head}L0:\n{line}");
            for _ in 0..rng.u8(..3) {
                let from = if rng.u8(..8) == 0 { 0 } else { head.len().min(text.len()) };
                let start = text.floor_char_boundary(rng.usize(from..=text.len()));
                let end = text.floor_char_boundary(start + rng.usize(..4));
                text.replace_range(start..end, words[rng.usize(..words.len())]);
            }
            if let Ok(program) = Program::parse(&text, platform) {
                accepted += 1;
                program.verify();
                program.print(true);
            }
        }
    }
    assert!(accepted > 1000, "only {accepted} texts reached the verifier");
}

#[test]
fn aliases_resolve_to_bytes_and_locations_to_lines() {
    let text = r#".kernel "k" /* a
        comment */
        .decl A v_type=G type=uq num_elts=32 align=GRF
        .decl B v_type=G type=d num_elts=32 alias=<A, 64>
        .decl C v_type=G type=uw num_elts=8 alias=<B, 4>
        .file "a//b.cl"
        .loc 7
        mov (M5, 1) C(0,3)<1> B(1,2)<0;1,0> // the rest
    "#;
    for (platform, row) in [("tgllp", 32), ("bmg", 64)] {
        let program = Program::parse(text, platform.parse().unwrap()).unwrap();
        let mov = &program.kernel.instructions[0];
        let var = mov.operands[0].variable().unwrap();
        assert_eq!(program.kernel.variable_name(var), "A");
        assert_eq!(mov.operands[..], [Operand::vector(var, 74, Type::Uw), Operand::scalar(var, 72 + row, Type::D)]);
        assert_eq!((mov.line, mov.location.line, mov.exec.offset), (8, 7, 16));
        assert!(program.print(true).contains(".file \"a//b.cl\"\n    .loc 7\n"));
    }
}

#[test]
fn old_sampler_messages_have_no_paired_surface() {
    let text =
        ".version 4.1\n.kernel k\n.decl D v_type=G type=f num_elts=64\nload_lz.R (M1, 16) 0x0:uw %bss D.0 D.64 D.128";
    let program = Program::parse(text, "tgllp".parse().unwrap()).unwrap();
    let load = super::op::LoadLz::of(&program.kernel.instructions[0]);
    assert_eq!((load.paired, load.parameters.len()), (Operand::Null, 2));
}
