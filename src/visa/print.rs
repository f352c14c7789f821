//! Writes a program as text. It is on the compiler's hot path, so it appends to one string and never formats.

use super::{
    AttributeValue, Exec, Function, Instruction, Location, Operand, Predicate, PredicateMode, Program, Region,
    Register, VarId, Variable, VariableKind,
};
use crate::tables::{Notation, Opcode, OperandInfo, OperandKind, Piece, Platform, Type};

/// The names of alignments, by the logarithm of their bytes.
pub(super) const ALIGNMENTS: [&str; 8] = ["byte", "word", "dword", "qword", "oword", "hword", "wordx32", "wordx64"];
/// In a variable's set of the types that it is used with: it is used at all.
const USED: u32 = 1 << 31;

/// The label that a kernel starts with.
pub(crate) const ENTRY_LABEL: &str = "entry";

/// The label that a function starts with.
pub(crate) fn function_label(name: &str) -> String {
    format!("{ENTRY_LABEL}_{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

pub(super) fn prefix(kind: VariableKind) -> &'static str {
    match kind {
        VariableKind::General => "V",
        VariableKind::Predicate => "P",
        VariableKind::Address => "A",
        VariableKind::Surface => "T",
        // `S31` is taken.
        VariableKind::Sampler => "SM",
    }
}

impl Program {
    /// The vISA text. With `locations`, `.file` and `.loc` lines tie it to the source.
    pub fn print(&self, locations: bool) -> String {
        let functions = || std::iter::once(&self.kernel).chain(&self.functions);
        let size: usize = functions().map(|f| 80 * f.instructions.len() + 64 * f.variables.len()).sum();
        let mut text = String::with_capacity(size);
        text.push_str(".version 4.2\n");
        for (index, function) in functions().enumerate() {
            let mut printer = Printer { text: &mut text, function, grf_bytes: self.platform.grf_bytes() };
            printer.put(if index == 0 { ".kernel " } else { "\n.global_function " }).quoted(&function.name).put("\n");
            printer.header();
            printer.body(&if index == 0 { ENTRY_LABEL.to_owned() } else { function_label(&function.name) }, locations);
        }
        if !self.build_options.is_empty() {
            text.extend(["\n//Build option: \"", &self.build_options, "\"\n"]);
        }
        text
    }
}

impl Function {
    /// One of its instructions as text.
    pub fn print_instruction(&self, instruction: &Instruction, platform: Platform) -> String {
        let mut text = String::new();
        Printer { text: &mut text, function: self, grf_bytes: platform.grf_bytes() }.instruction(instruction);
        text
    }
}

struct Printer<'a> {
    text: &'a mut String,
    function: &'a Function,
    grf_bytes: u32,
}

impl Printer<'_> {
    #[inline(always)]
    fn put(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    #[inline]
    fn number(&mut self, number: impl Into<i64>) -> &mut Self {
        match number.into() {
            digit @ 0..10 => self.text.push(char::from(b'0' + digit as u8)),
            // Short numbers are the rule, and a call to copy a few bytes costs more than the bytes do.
            number @ 10..10_000 => {
                let digits = [1000, 100, 10, 1].into_iter().filter(|&unit| number >= unit);
                digits.for_each(|unit| self.text.push(char::from(b'0' + (number as u32 / unit as u32 % 10) as u8)));
            }
            number => self.text.push_str(itoa::Buffer::new().format(number)),
        }
        self
    }

    fn hex(&mut self, number: u64) -> &mut Self {
        for digit in (0..=number.max(1).ilog2() / 4).rev() {
            self.text.push(char::from(b"0123456789abcdef"[(number >> (4 * digit) & 15) as usize]));
        }
        self
    }

    fn ty(&mut self, ty: Type) -> &mut Self {
        self.put(Type::SPELLINGS[ty as usize][0])
    }

    /// Octal escapes keep a name from ending the string, or from meaning something to inline assembly.
    fn quoted(&mut self, text: &str) -> &mut Self {
        self.put("\"");
        for byte in text.bytes() {
            if byte.is_ascii_alphanumeric() || b" _-./+:,()".contains(&byte) {
                self.text.push(byte.into());
            } else {
                self.put("\\").number(byte >> 6).number(byte >> 3 & 7).number(byte & 7);
            }
        }
        self.put("\"")
    }

    fn variable(&mut self, var: VarId) -> &mut Self {
        match var.predefined_name() {
            Some(name) => self.put(name),
            None if self.function.variable(var).kind == VariableKind::General => self.put("V").number(var.0),
            None => self.put(prefix(self.function.variable(var).kind)).number(var.0),
        }
    }

    /// The variable, or its alias of this type.
    fn typed(&mut self, var: VarId, ty: Type) -> &mut Self {
        if self.function.variable(var).ty == ty {
            self.variable(var)
        } else {
            self.put("V").number(var.0).put("_").ty(ty)
        }
    }

    fn header(&mut self) {
        let function = self.function;
        let mut uses = vec![0; function.variables.len()];
        let mut callees = vec![false; function.symbols.len()];
        for input in &function.inputs {
            uses[input.var.index()] = USED;
        }
        for instruction in &function.instructions {
            if let Some(predicate) = instruction.predicate {
                uses[predicate.var.index()] |= USED;
            }
            for operand in &instruction.operands {
                match (operand, operand.variable()) {
                    (Operand::Register(register), _) => uses[register.var.index()] |= USED | 1 << register.ty as u32,
                    (Operand::Symbol(symbol), _) => callees[symbol.0 as usize] = true,
                    (_, Some(var)) => uses[var.index()] |= USED,
                    (_, None) => {}
                }
            }
        }

        for (symbol, _) in function.symbols.iter().zip(callees).filter(|(_, is_called)| *is_called) {
            self.put(".funcdecl ").quoted(symbol).put("\n");
        }
        for (index, (variable, uses)) in function.variables.iter().zip(uses).enumerate() {
            if uses != 0 {
                self.declaration(VarId(index as u32), variable, uses & !USED & !(1 << variable.ty as u32));
            }
        }
        for input in &function.inputs {
            self.put(".input ").variable(input.var).put(" offset=").number(input.offset);
            self.put(" size=").number(input.size).put("\n");
        }
        for attribute in &function.attributes {
            self.put(".kernel_attr ").put(&attribute.name);
            match &attribute.value {
                AttributeValue::Present => self.put("\n"),
                AttributeValue::Number(number) => self.put("=").number(*number).put("\n"),
                AttributeValue::Text(text) => self.put("=").quoted(text).put("\n"),
            };
        }
    }

    fn declaration(&mut self, var: VarId, variable: &Variable, mut aliases: u32) {
        let align = ALIGNMENTS[variable.align.max(variable.ty.bytes()).ilog2().min(7) as usize];
        if var.predefined_name().is_none() {
            self.put(".decl ").variable(var);
            if variable.kind == VariableKind::General {
                self.put(" v_type=G type=").ty(variable.ty).put(" num_elts=").number(variable.count);
                self.put(" align=").put(align).put("\n");
            } else {
                self.put(" v_type=")
                    .put(&prefix(variable.kind)[..1])
                    .put(" num_elts=")
                    .number(variable.count)
                    .put("\n");
            }
        }
        while aliases != 0 {
            let ty = Type::ALL[aliases.trailing_zeros() as usize];
            aliases &= aliases - 1;
            self.put(".decl ").typed(var, ty).put(" v_type=G type=").ty(ty);
            self.put(" num_elts=").number((variable.bytes() / ty.bytes()).max(1)).put(" align=").put(align);
            self.put(" alias=<").variable(var).put(", 0>\n");
        }
    }

    fn body(&mut self, entry: &str, locations: bool) {
        let function = self.function;
        if function.instructions.first().is_none_or(|first| first.opcode != Opcode::Subroutine) {
            self.put(".function \"").put(entry).put("\"\n").put(entry).put(":\n");
        }
        let mut last = Location::default();
        for instruction in &function.instructions {
            match (instruction.opcode, instruction.operand(0)) {
                (Opcode::Subroutine, Operand::Label(label)) => {
                    self.put(".function \"L").number(label.0).put("\"\nL").number(label.0).put(":");
                }
                (Opcode::Label, _) => self.instruction(instruction),
                _ => {
                    let location = instruction.location;
                    if locations && location.line != 0 && location != last {
                        if last.line == 0 || last.file != location.file {
                            self.put("    .file ").quoted(&function.symbols[location.file.0 as usize]).put("\n");
                        }
                        self.put("    .loc ").number(location.line).put("\n");
                        last = location;
                    }
                    self.put("    ").instruction(instruction);
                }
            }
            self.put("\n");
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        if let Some(Predicate { var, inverted, mode }) = instruction.predicate {
            self.put(if inverted { "(!" } else { "(" }).variable(var).put(match mode {
                PredicateMode::EachLane => ") ",
                PredicateMode::Any => ".any) ",
                PredicateMode::All => ".all) ",
            });
        }
        self.pieces(instruction, instruction.opcode.info().syntax);
    }

    fn pieces(&mut self, instruction: &Instruction, pieces: &[Piece]) {
        let info = instruction.opcode.info();
        for piece in pieces {
            match *piece {
                Piece::Text(" ") => self.text.push(' '),
                Piece::Text(text) => self.text.push_str(text),
                Piece::Saturate if instruction.saturate => self.text.push_str(".sat"),
                Piece::Saturate => {}
                Piece::Exec if instruction.exec == Exec::SCALAR => self.text.push_str("(M1_NM, 1)"),
                Piece::Exec if instruction.exec == Exec::masked(32) => self.text.push_str("(M1, 32)"),
                Piece::Exec if instruction.exec == Exec::masked(16) => self.text.push_str("(M1, 16)"),
                Piece::Exec => {
                    let Exec { size, offset, no_mask } = instruction.exec;
                    self.put("(M")
                        .number(offset / 4 + 1)
                        .put(if no_mask { "_NM, " } else { ", " })
                        .number(size)
                        .put(")");
                }
                Piece::Field(index) => self.field(info.fields[index].notation, instruction.field(index)),
                Piece::Operand(index) if info.operands[index].variadic => {
                    let separator = if info.operands[index].takes(OperandKind::Label) { ", " } else { " " };
                    for (count, operand) in instruction.operands.iter().skip(index).enumerate() {
                        self.put(if count == 0 { "" } else { separator }).operand(&info.operands[index], *operand);
                    }
                }
                Piece::Operand(index) => self.operand(&info.operands[index], instruction.operand(index)),
                Piece::Optional(group) => {
                    let is_set = |piece: &Piece| match *piece {
                        Piece::Field(index) => instruction.field(index) != i64::from(info.fields[index].default),
                        Piece::Operand(index) => instruction.operand(index) != Operand::Null,
                        _ => false,
                    };
                    if group.iter().any(is_set) {
                        self.pieces(instruction, group);
                    }
                }
            }
        }
    }

    fn field(&mut self, notation: Notation, value: i64) {
        match notation {
            Notation::Words(spellings) => self.put(spellings[value as usize][0]),
            Notation::Flag(text) => self.put(if value != 0 { text } else { "" }),
            Notation::Decimal => self.number(value),
            Notation::Hex => self.hex(value as u64),
            // The grammar has no unary plus.
            Notation::Signed if self.text.ends_with(['(', ',']) => self.number(value),
            Notation::Signed => self.put(if value < 0 { "-0x" } else { "+0x" }).hex(value.unsigned_abs()),
        };
    }

    fn operand(&mut self, info: &OperandInfo, operand: Operand) {
        match operand {
            Operand::Register(register) => self.register(info, register),
            Operand::Immediate { bits, ty } if info.takes(OperandKind::Value) => {
                let unused = if ty.is_signed() { 64 - 8 * ty.bytes() } else { 0 };
                self.number((bits as i64) << unused >> unused)
            }
            Operand::Immediate { bits, ty } => self.put("0x").hex(bits).put(":").ty(ty),
            Operand::Null if info.takes(OperandKind::Raw) => self.put("%null.0"),
            Operand::Null if info.takes(OperandKind::Cell) => self.put("%null(0,0)"),
            Operand::Null if info.takes(OperandKind::Vector) || info.takes(OperandKind::Scalar) => {
                self.put("%null(0,0)").region(info, Region::SCALAR)
            }
            Operand::Null => self.put("%null"),
            Operand::Indirect { address, slot, offset, ty, region, modifier } => {
                self.put(modifier.text()).put("r[").variable(address).put("(").number(slot).put("),").number(offset);
                self.put("]").region(info, region).put(":").ty(ty)
            }
            Operand::Predicate(var) => self.variable(var),
            Operand::Address { var, slot, width } => {
                self.variable(var).put("(").number(slot).put(")<").number(width).put(">")
            }
            Operand::AddressOf { var, offset } => self.put("&").variable(var).put("[").number(offset).put("]"),
            Operand::State { var, index } if info.takes(OperandKind::State) => {
                self.variable(var).put("(").number(index).put(")")
            }
            Operand::State { var, .. } => self.variable(var),
            Operand::Label(label) => self.put("L").number(label.0),
            Operand::Symbol(symbol) => {
                let name = &self.function.symbols[symbol.0 as usize];
                if is_identifier(name) { self.put(name) } else { self.quoted(name) }
            }
        };
    }

    fn register(&mut self, info: &OperandInfo, register: Register) -> &mut Self {
        let Register { var, offset, ty, region, modifier } = register;
        if info.takes(OperandKind::Variable) {
            return self.variable(var);
        }
        if modifier != super::Modifier::None {
            self.put(modifier.text());
        }
        self.typed(var, ty);
        if offset == 0 && info.takes(OperandKind::Vector) {
            match (region, info.is_output) {
                (Region::CONTIGUOUS | Region::SCALAR, true) => return self.put("(0,0)<1>"),
                (Region::CONTIGUOUS, _) => return self.put("(0,0)<1;1,0>"),
                (Region::SCALAR, _) => return self.put("(0,0)<0;1,0>"),
                _ => {}
            }
        }
        let has_region = info.takes(OperandKind::Vector)
            || info.takes(OperandKind::Scalar) && (region == Region::SCALAR || !info.takes(OperandKind::Raw));
        if !has_region {
            if offset == 0 && (info.takes(OperandKind::Payload) || info.takes(OperandKind::Value)) {
                return self;
            } else if info.takes(OperandKind::Payload) || info.takes(OperandKind::Raw) {
                return self.put(".").number(offset);
            }
        }
        let (row, column) = (offset / self.grf_bytes, offset % self.grf_bytes / ty.bytes());
        self.put("(").number(row).put(",").number(column).put(")");
        if has_region { self.region(info, region) } else { self }
    }

    fn region(&mut self, info: &OperandInfo, region: Region) -> &mut Self {
        if info.is_output {
            return self.put("<").number(region.destination_stride()).put(">");
        }
        self.put("<");
        if region.vertical != Region::ADDRESS_PER_ROW {
            self.number(region.vertical).put(";");
        }
        self.number(region.width).put(",").number(region.horizontal).put(">")
    }
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
