//! Reads an instruction by the text in its opcode's definition.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use strum::VariantArray;

use super::Parser;
use super::cursor::{Cursor, Mismatch, Parsed, Problem};
use crate::tables::{FieldInfo, Notation, Opcode, OperandInfo, OperandKind, Piece};
use crate::visa::{Exec, Instruction, Operand, Predicate, PredicateMode};

/// The opcodes whose text can start with each word.
static MNEMONICS: LazyLock<FxHashMap<String, Vec<Opcode>>> = LazyLock::new(|| {
    let mut mnemonics: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for &opcode in Opcode::VARIANTS {
        let info = opcode.info();
        let Some(Piece::Text(text)) = info.syntax.first() else { continue };
        let endings = match info.syntax.get(1) {
            Some(Piece::Field(index)) if let Notation::Words(words) = info.fields[*index].notation => words.concat(),
            _ => vec![""],
        };
        for ending in endings {
            if let Ok(word) = (Cursor { rest: &format!("{text}{ending}") }).name() {
                let opcodes = mnemonics.entry(word.to_owned()).or_default();
                if opcodes.last() != Some(&opcode) {
                    opcodes.push(opcode);
                }
            }
        }
    }
    mnemonics
});

/// The mismatch that got furthest into the line, which is the one worth reporting.
#[derive(Default)]
struct Furthest(Option<Mismatch>);

impl Furthest {
    fn note(&mut self, mismatch: Mismatch) {
        if self.0.as_ref().is_none_or(|furthest| mismatch.remaining < furthest.remaining) {
            self.0 = Some(mismatch);
        }
    }
}

impl Parser<'_> {
    pub(super) fn instruction(&mut self, cursor: &mut Cursor) -> Parsed<Instruction> {
        let predicate = if cursor.eat("(") { Some(self.predicate(cursor)?) } else { None };
        let word = cursor.clone().name()?;
        let (mut furthest, mut foreign) = (Furthest::default(), None);
        for &opcode in MNEMONICS.get(word).into_iter().flatten() {
            let mut instruction = Instruction::new(opcode, Exec::SCALAR, &[]);
            instruction.predicate = predicate;
            instruction
                .operands
                .extend(opcode.info().operands.iter().filter(|info| !info.variadic).map(|_| Operand::Null));
            let mut attempt = *cursor;
            match self
                .pieces(&mut attempt, opcode.info().syntax, &mut instruction, &mut furthest)
                .and_then(|()| attempt.end())
            {
                // Two opcodes can have one text, for different platforms.
                Ok(()) if opcode.missing_feature(self.platform).is_some() => _ = foreign.get_or_insert(instruction),
                Ok(()) => return Ok(instruction),
                Err(mismatch) => furthest.note(mismatch),
            }
        }
        match (foreign, furthest.0) {
            (Some(instruction), _) => Ok(instruction),
            (None, Some(mismatch)) => Err(mismatch),
            (None, None) => cursor.refuse(format!("unknown opcode `{word:.60}`")),
        }
    }

    fn predicate(&self, cursor: &mut Cursor) -> Parsed<Predicate> {
        let inverted = cursor.eat("!");
        let var = self.variable(cursor)?.var;
        let modes = [(".any", PredicateMode::Any), (".all", PredicateMode::All)];
        let mode =
            modes.into_iter().find(|(text, _)| cursor.eat(text)).map_or(PredicateMode::EachLane, |(_, mode)| mode);
        cursor.expect(")")?;
        Ok(Predicate { var, inverted, mode })
    }

    fn pieces(
        &mut self,
        cursor: &mut Cursor,
        pieces: &[Piece],
        instruction: &mut Instruction,
        furthest: &mut Furthest,
    ) -> Parsed<()> {
        let info = instruction.opcode.info();
        for (position, piece) in pieces.iter().enumerate() {
            match *piece {
                Piece::Text(" ") => _ = cursor.peek(),
                Piece::Text(text) => cursor.expect(text)?,
                Piece::Exec => instruction.exec = exec(cursor)?,
                Piece::Saturate => instruction.saturate = cursor.eat(".sat"),
                Piece::Field(index) => {
                    let ends_at_dot = matches!(pieces.get(position + 1), Some(Piece::Text(".")));
                    instruction.set_field(index, field(cursor, &info.fields[index], ends_at_dot)?)
                }
                Piece::Operand(index) => {
                    let operand = &info.operands[index];
                    if self.is_old && operand.takes(OperandKind::Recent) && !cursor.clone().eat("%null") {
                        continue;
                    } else if operand.variadic {
                        self.operands(cursor, operand, instruction)?;
                    } else if has_operand(cursor) || !operand.optional {
                        self.operand(cursor, operand, &mut instruction.operands[index])?;
                    }
                }
                Piece::Optional(group) => {
                    let (mut attempt, mut extended) = (*cursor, instruction.clone());
                    let whole = (self.pieces(&mut attempt, group, &mut extended, furthest))
                        .and_then(|()| self.pieces(&mut attempt, &pieces[position + 1..], &mut extended, furthest));
                    match whole {
                        Ok(()) => {
                            (*cursor, *instruction) = (attempt, extended);
                            break;
                        }
                        Err(mismatch) if mismatch.remaining < cursor.rest.trim_ascii_start().len() => {
                            furthest.note(mismatch)
                        }
                        Err(_) => {}
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds as many as there are.
    fn operands(&mut self, cursor: &mut Cursor, info: &OperandInfo, instruction: &mut Instruction) -> Parsed<()> {
        while has_operand(cursor) {
            let mut operand = Operand::Null;
            self.operand(cursor, info, &mut operand)?;
            instruction.operands.push(operand);
            if info.takes(OperandKind::Label) {
                cursor.eat(",");
            }
        }
        Ok(())
    }
}

fn has_operand(cursor: &mut Cursor) -> bool {
    cursor.peek().is_some_and(|next| next != b')')
}

fn exec(cursor: &mut Cursor) -> Parsed<Exec> {
    // Nearly all start as one of these.
    if cursor.eat("(M1_NM, 1)") {
        return Ok(Exec::SCALAR);
    }
    cursor.expect("(")?;
    let mut exec = Exec::masked(1);
    if cursor.eat("M1,") {
    } else if cursor.eat("NoMask") {
        exec.no_mask = true;
        cursor.expect(",")?;
    } else if cursor.eat("M") {
        match cursor.digits(10)? {
            group @ 1..=8 => exec.offset = 4 * (group as u8 - 1),
            _ => return cursor.refuse("a mask is one of M1 to M8".to_owned()),
        }
        exec.no_mask = cursor.eat("_NM");
        cursor.expect(",")?;
    }
    exec.size = cursor.number()?;
    if !exec.size.is_power_of_two() || exec.size > 32 {
        return cursor.refuse("an execution size is 1, 2, 4, 8, 16 or 32".to_owned());
    }
    cursor.expect(")").map(|()| exec)
}

/// The longest word that fits wins. One with a dot inside cannot stand where a dot ends the field.
fn field(cursor: &mut Cursor, info: &FieldInfo, ends_at_dot: bool) -> Parsed<i64> {
    let bits = 8 * info.bytes;
    let (value, lowest) = match info.notation {
        Notation::Words(words) => {
            let fits = |text: &str| {
                cursor.rest.bytes().take(text.len()).eq(text.bytes())
                    && !(ends_at_dot && text.bytes().skip(1).any(|byte| byte == b'.'))
            };
            let mut longest: Option<(&str, i64)> = None;
            for (texts, index) in words.iter().zip(0..) {
                for text in texts.iter().filter(|text| fits(text)) {
                    longest = longest.filter(|it| it.0.len() > text.len()).or(Some((text, index)));
                }
            }
            let Some((text, index)) = longest else {
                let words: Vec<_> = words.iter().map(|texts| texts[0]).collect();
                return cursor.refuse(format!("`{}` is one of {}", info.name, words.join(", ")));
            };
            cursor.rest = &cursor.rest[text.len()..];
            return Ok(index);
        }
        Notation::Flag(text) => {
            return Ok(cursor.rest.strip_prefix(text).map(|rest| cursor.rest = rest).is_some().into());
        }
        Notation::Decimal => (cursor.integer()?, 0),
        Notation::Hex => (cursor.digits(16)?.into(), 0),
        Notation::Signed if cursor.eat("+") || matches!(cursor.peek(), Some(b'-' | b'0'..=b'9')) => {
            (cursor.integer()?, -1 << (bits - 1))
        }
        Notation::Signed => return cursor.fail(Problem::Expected("an offset")),
    };
    match (lowest..1 << bits).contains(&value) {
        true => Ok(value as i64),
        false => cursor.refuse(format!("{value} is out of range for `{}`", info.name)),
    }
}
