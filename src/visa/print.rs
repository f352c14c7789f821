//! Writes a program as text. It is on the compiler's hot path, so it appends to one buffer and never formats.

use std::sync::OnceLock;

use strum::VariantArray;

use super::text::{Phrase, Text, Word};
use super::variable::prefix;
use super::{
    AttributeValue, Exec, FinalizerOption, Function, Instruction, Location, Modifier, Operand, Predicate,
    PredicateMode, Program, Region, Register, VarId, Variable, VariableKind,
};
use crate::tables::{Feature, FieldInfo, Notation, Opcode, OperandInfo, OperandKind, Piece, Platform, Type};

/// The names of alignments, by the logarithm of their bytes.
pub(super) const ALIGNMENTS: [&str; 8] = ["byte", "word", "dword", "qword", "oword", "hword", "wordx32", "wordx64"];
/// In a variable's set of the types that it is used with: it is used at all.
const USED: u32 = 1 << 31;

macro_rules! word {
    ($text:literal) => {
        const { Word::of($text) }
    };
}

/// The label that a kernel starts with.
pub(crate) const ENTRY_LABEL: &str = "entry";

/// The label that a function starts with.
pub(crate) fn function_label(name: &str) -> String {
    format!("{ENTRY_LABEL}_{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

const fn words<const N: usize>(texts: &[&[&str]]) -> [Word; N] {
    let (mut words, mut index) = ([Word::of(""); N], 0);
    while index < N {
        (words[index], index) = (Word::of(texts[index][0]), index + 1);
    }
    words
}

static TYPES: [Word; Type::SPELLINGS.len()] = words(Type::SPELLINGS);
/// How an execution size ends, by its logarithm.
static SIZES: [Word; 8] = words(&[&["1)"], &["2)"], &["4)"], &["8)"], &["16)"], &["32)"], &["64)"], &["128)"]]);
static SYNTAXES: [OnceLock<Syntax>; Opcode::VARIANTS.len()] = [const { OnceLock::new() }; _];

struct Syntax {
    /// The pieces up to `tail`, each with the short text before it.
    head: Vec<(Word, Step)>,
    /// Most instructions end in a run of operands that are regions.
    tail: Vec<RegionSyntax>,
}

struct RegionSyntax {
    index: usize,
    info: &'static OperandInfo,
    /// How it ends as a whole variable, with a stride of 0 and of 1.
    wholes: [Word; 2],
}

enum Step {
    Nothing,
    Exec,
    Saturate,
    Field(&'static FieldInfo),
    Other(&'static Piece),
}

fn syntax(opcode: Opcode) -> Syntax {
    let is_region = |info: &OperandInfo| {
        info.takes(OperandKind::Vector)
            && ![OperandKind::Variable, OperandKind::Recent].iter().any(|&it| info.takes(it))
            && !info.variadic
    };
    let (mut pieces, mut tail) = (opcode.info().syntax, Vec::new());
    while let [rest @ .., Piece::Text(" "), Piece::Operand(index)] = pieces
        && let info = &opcode.info().operands[*index]
        && is_region(info)
    {
        let wholes = if info.is_output { ["(0,0)<1>"; 2] } else { ["(0,0)<0;1,0>", "(0,0)<1;1,0>"] };
        tail.insert(0, RegionSyntax { index: *index, info, wholes: wholes.map(Word::of) });
        pieces = rest;
    }
    let mut steps = Vec::with_capacity(pieces.len());
    for piece in pieces {
        let step = match *piece {
            Piece::Text(text) if text.len() <= Word::LONGEST => {
                steps.push((Word::of(text), Step::Nothing));
                continue;
            }
            Piece::Exec => Step::Exec,
            Piece::Saturate => Step::Saturate,
            Piece::Field(index) => Step::Field(&opcode.info().fields[index]),
            _ => Step::Other(piece),
        };
        let before = steps.pop_if(|(_, step)| matches!(step, Step::Nothing)).map_or(Word::default(), |(word, _)| word);
        steps.push((before, step));
    }
    Syntax { head: steps, tail }
}

impl Program {
    /// The vISA text. With `locations`, `.file` and `.loc` lines tie it to the source.
    pub fn print(&self, locations: bool) -> String {
        let functions = || std::iter::once(&self.kernel).chain(&self.functions);
        let mut text =
            Text::with_capacity(functions().map(|f| 80 * f.instructions.len() + 80 * f.variables.len()).sum());
        text.put(if self.platform.has(Feature::StandaloneFinalizer) { ".version 4.1\n" } else { ".version 4.2\n" });
        for (index, function) in functions().enumerate() {
            text.put(if index == 0 { ".kernel " } else { "\n.global_function " }).quoted(&function.name).put("\n");
            let names: Vec<_> = function.variables.iter().zip(0..).map(|(it, var)| name(it, VarId(var))).collect();
            let mut printer = Printer::new(&mut text, function, &names, self.platform);
            printer.header();
            printer.body(&if index == 0 { ENTRY_LABEL.to_owned() } else { function_label(&function.name) }, locations);
        }
        text.put(&FinalizerOption::line(&self.options));
        text.finish()
    }
}

impl Function {
    /// One of its instructions as text.
    pub fn print_instruction(&self, instruction: &Instruction, platform: Platform) -> String {
        let mut text = Text::with_capacity(0);
        Printer::new(&mut text, self, &[], platform).instruction(instruction);
        text.finish()
    }
}

/// A variable's name by number, and the type with which that is its whole name. A predefined one has it only in aliases.
type Name = (Word, Option<Type>);

#[inline]
fn name(variable: &Variable, var: VarId) -> Name {
    match variable.kind {
        VariableKind::General => (Word::numbered("V", var.0), var.predefined_name().is_none().then_some(variable.ty)),
        kind => (Word::numbered(prefix(kind), var.0), None),
    }
}

struct Printer<'a> {
    text: &'a mut Text,
    function: &'a Function,
    /// The variables' names, as far as they are worked out in advance.
    names: &'a [Name],
    grf_bytes: u32,
    is_old: bool,
}

impl<'a> Printer<'a> {
    fn new(text: &'a mut Text, function: &'a Function, names: &'a [Name], platform: Platform) -> Self {
        Self {
            text,
            function,
            names,

            grf_bytes: platform.grf_bytes(),
            is_old: platform.has(Feature::StandaloneFinalizer),
        }
    }

    #[inline(always)]
    fn put(&mut self, text: &str) -> &mut Self {
        self.text.put(text);
        self
    }

    #[inline(always)]
    fn word(&mut self, word: Word) -> &mut Self {
        self.text.word(word);
        self
    }

    #[inline]
    fn number(&mut self, number: impl Into<i64>) -> &mut Self {
        self.text.number(number);
        self
    }

    fn hex(&mut self, number: u64) -> &mut Self {
        self.text.hex(number);
        self
    }

    fn quoted(&mut self, text: &str) -> &mut Self {
        self.text.quoted(text);
        self
    }

    #[inline(always)]
    fn ty(&mut self, ty: Type) -> &mut Self {
        self.word(TYPES[ty as usize])
    }

    #[inline(always)]
    fn numbered(&mut self, var: VarId) -> &mut Self {
        match self.names.get(var.index()) {
            Some(&(name, _)) => self.word(name),
            None => self.unprepared_name(var),
        }
    }

    #[cold]
    fn unprepared_name(&mut self, var: VarId) -> &mut Self {
        self.word(name(self.function.variable(var), var).0)
    }

    #[inline(always)]
    fn variable(&mut self, var: VarId) -> &mut Self {
        match var.predefined_name() {
            Some(name) => self.put(name),
            None => self.numbered(var),
        }
    }

    /// The variable, or its alias of this type.
    #[inline(always)]
    fn typed(&mut self, var: VarId, ty: Type) -> &mut Self {
        if self.function.variable(var).ty == ty { self.variable(var) } else { self.numbered(var).put("_").ty(ty) }
    }

    #[inline(never)]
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
                if let Operand::Register(register) = operand {
                    uses[register.var.index()] |= USED | 1 << register.ty as u32;
                } else if let Some(var) = operand.variable() {
                    uses[var.index()] |= USED;
                } else if let Operand::Symbol(symbol) = operand {
                    callees[symbol.0 as usize] = true;
                }
            }
        }

        for (symbol, _) in function.symbols.iter().zip(callees).filter(|(_, is_called)| *is_called) {
            self.put(".funcdecl ").quoted(symbol).put("\n");
        }
        // For each type, the last variable declared with it and the text after its name. The next is often alike.
        let mut last: [Option<(&Variable, Phrase)>; Type::ALL.len()] = [None; _];
        for ((variable, uses), var) in function.variables.iter().zip(uses).zip((0..).map(VarId)) {
            self.text.make_room();
            if uses != 0 && var.predefined_name().is_none() {
                self.put(".decl ").numbered(var);
                let shape = |it: &Variable| (it.kind, it.count, it.align);
                match &mut last[variable.ty as usize] {
                    Some((other, text)) if shape(other) == shape(variable) => _ = self.text.phrase(text),
                    slot => {
                        let start = self.text.mark();
                        self.declaration(variable);
                        *slot = self.text.since(start).map(|text| (variable, text));
                    }
                }
            }
            let mut aliases = uses & !USED & !(1 << variable.ty as u32);
            while aliases != 0 {
                self.alias(var, variable, Type::ALL[aliases.trailing_zeros() as usize]);
                aliases &= aliases - 1;
            }
        }
        for input in &function.inputs {
            self.text.make_room();
            self.put(".input ").variable(input.var).put(" offset=").number(input.offset);
            self.put(" size=").number(input.size).put("\n");
        }
        for attribute in &function.attributes {
            self.text.make_room();
            self.put(".kernel_attr ").put(&attribute.name);
            match &attribute.value {
                AttributeValue::Present => self.put("\n"),
                AttributeValue::Number(number) => self.put("=").number(*number).put("\n"),
                AttributeValue::Text(text) => self.put("=").quoted(text).put("\n"),
            };
        }
    }

    fn alignment(&mut self, variable: &Variable) -> &mut Self {
        self.put(" align=").put(ALIGNMENTS[variable.align.max(variable.ty.bytes()).ilog2().min(7) as usize])
    }

    fn declaration(&mut self, variable: &Variable) {
        if variable.kind == VariableKind::General {
            self.put(" v_type=G type=").ty(variable.ty).put(" num_elts=").number(variable.count).alignment(variable);
        } else {
            self.put(" v_type=").put(&prefix(variable.kind)[..1]).put(" num_elts=").number(variable.count);
        }
        self.put("\n");
    }

    fn alias(&mut self, var: VarId, variable: &Variable, ty: Type) {
        self.text.make_room();
        self.put(".decl ").numbered(var).put("_").ty(ty).put(" v_type=G type=").ty(ty).put(" num_elts=");
        self.number((variable.bytes() >> ty.bytes().ilog2()).max(1)).alignment(variable);
        self.put(" alias=<").variable(var).put(", 0>\n");
    }

    #[inline(never)]
    fn body(&mut self, entry: &str, locations: bool) {
        let function = self.function;
        if function.instructions.first().is_none_or(|first| first.opcode != Opcode::Subroutine) {
            self.put(".function \"").put(entry).put("\"\n").put(entry).put(":\n");
        }
        let mut last = Location::default();
        for instruction in &function.instructions {
            self.text.make_room();
            match instruction.opcode {
                Opcode::Subroutine if let Operand::Label(label) = instruction.operand(0) => {
                    self.put(".function \"L").number(label.0).put("\"\nL").number(label.0).put(":");
                }
                Opcode::Label => self.instruction(instruction),
                _ => {
                    let location = Location { point: 0, ..instruction.location };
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
            self.word(if inverted { word!("(!") } else { word!("(") }).variable(var).word(match mode {
                PredicateMode::EachLane => word!(") "),
                PredicateMode::Any => word!(".any) "),
                PredicateMode::All => word!(".all) "),
            });
        }
        let Syntax { head, tail } = SYNTAXES[instruction.opcode as usize].get_or_init(|| syntax(instruction.opcode));
        for (before, step) in head {
            self.word(*before);
            match *step {
                Step::Exec => self.exec(instruction.exec),
                Step::Saturate if instruction.saturate => _ = self.put(".sat"),
                Step::Nothing | Step::Saturate => {}
                Step::Field(field) => self.field(field.notation, instruction.fields.get(field)),
                Step::Other(piece) => self.pieces(instruction, std::slice::from_ref(piece)),
            }
        }
        let (operands, names) = (instruction.operands.as_slice(), self.names);
        for &RegionSyntax { index, info, ref wholes } in tail {
            match operands.get(index) {
                Some(&Operand::Register(Register { var, offset: 0, ty, region, modifier: Modifier::None }))
                    if let Region { vertical: stride @ 0..2, width: 1, horizontal: 0 } = region
                        && let Some(&(name, own)) = names.get(var.index()) =>
                {
                    if own == Some(ty) {
                        self.text.put(" ").word(name).word(wholes[usize::from(stride)]);
                    } else {
                        self.put(" ").typed(var, ty).word(wholes[usize::from(stride)]);
                    }
                }
                Some(&Operand::Immediate { bits, ty }) if !info.takes(OperandKind::Value) => {
                    self.put(" 0x").hex(bits).put(":").ty(ty);
                }
                _ => self.put(" ").operand(info, instruction.operand(index)),
            }
        }
    }

    #[inline(always)]
    fn exec(&mut self, Exec { size, offset, no_mask }: Exec) {
        let rest = if no_mask { word!("_NM, ") } else { word!(", ") };
        self.put("(M").text.digit(offset / 4 + 1).word(rest).word(SIZES[size.trailing_zeros() as usize % SIZES.len()]);
    }

    fn pieces(&mut self, instruction: &Instruction, pieces: &[Piece]) {
        let info = instruction.opcode.info();
        for piece in pieces {
            match *piece {
                Piece::Text(text) => _ = self.put(text),
                Piece::Saturate => _ = self.put(if instruction.saturate { ".sat" } else { "" }),
                Piece::Exec => self.exec(instruction.exec),
                Piece::Field(index) => self.field(info.fields[index].notation, instruction.field(index)),
                Piece::Operand(index) if info.operands[index].variadic => {
                    let separator = if info.operands[index].takes(OperandKind::Label) { ", " } else { " " };
                    for (count, operand) in instruction.operands.iter().skip(index).enumerate() {
                        self.text.make_room();
                        self.put(if count == 0 { "" } else { separator }).operand(&info.operands[index], *operand);
                    }
                }
                Piece::Operand(index) if self.is_old && info.operands[index].takes(OperandKind::Recent) => {}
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
            Notation::Signed if matches!(self.text.last(), Some(b'(' | b',')) => self.number(value),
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
        if modifier != Modifier::None {
            self.put(modifier.text());
        }
        self.typed(var, ty);
        if info.names_state() {
            return self;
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
        let (row, column) = (offset >> self.grf_bytes.ilog2(), (offset & (self.grf_bytes - 1)) >> ty.bytes().ilog2());
        self.put("(").number(row).put(",").number(column).put(")");
        if has_region { self.region(info, region) } else { self }
    }

    fn region(&mut self, info: &OperandInfo, region: Region) -> &mut Self {
        if info.is_output {
            return self.put("<").number(region.destination_stride()).put(">");
        }
        if region == Region::SCALAR || region == Region::CONTIGUOUS {
            return self.word(if region == Region::SCALAR { word!("<0;1,0>") } else { word!("<1;1,0>") });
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
