//! An instruction's text, from the templates of its layout.

use super::encode::{form_of, texts};
use crate::tables::native::{Instruction, Mark, NumberView, Operand, OperandView, Piece, SLOTS};
use crate::tables::{NativeType, OperandPlace, Platform};

/// Where the mnemonic starts, and the operands after it.
const COLUMNS: [usize; 2] = [12, 32];
/// A longer decimal is harder to read than the bits.
const LONGEST_DECIMAL: usize = 12;

/// `label` names the instruction at a distance from this one, or else from the first.
pub(super) fn line(
    instruction: &Instruction,
    is_compacted: bool,
    platform: Platform,
    label: &mut dyn FnMut(i64, bool) -> String,
) -> Result<String, String> {
    let is_bitwise = form_of(instruction.opcode, platform)?.is(Mark::Bitwise);
    let mut printer = Printer { instruction, is_bitwise, platform, label };
    let (mut line, mut options) = (String::new(), Vec::new());
    for (pieces, is_option) in texts(instruction, platform)? {
        let mut option = String::new();
        printer.write(if is_option { &mut option } else { &mut line }, pieces)?;
        options.extend(Some(option).filter(|option| !option.is_empty()));
    }
    options.extend(is_compacted.then(|| "Compacted".to_owned()));
    // A tab in a template is where the operands start.
    let (head, operands) = line.split_once('\t').unwrap_or((&line, ""));
    let options = if options.is_empty() { String::new() } else { format!("  {{{}}}", options.join(",")) };
    Ok(format!("{head:0$} {operands}{options}", COLUMNS[1]).trim_end().to_owned())
}

struct Printer<'a> {
    instruction: &'a Instruction,
    is_bitwise: bool,
    platform: Platform,
    label: &'a mut dyn FnMut(i64, bool) -> String,
}

impl Printer<'_> {
    fn write(&mut self, text: &mut String, pieces: &[Piece]) -> Result<(), String> {
        let instruction = self.instruction;
        for piece in pieces {
            match *piece {
                Piece::Literal(literal) => *text += &literal.replace("\\t", "\t"),
                Piece::Mnemonic => *text = format!("{text:1$} {0}", instruction.opcode, COLUMNS[0]),
                Piece::Field(slot, view) => *text += &self.field(slot, view),
                Piece::Operand(index, view) => *text += &self.operand(&instruction.operands[index], view)?,
                Piece::Optional(inner) => {
                    if inner.iter().any(|piece| matches!(*piece, Piece::Field(slot, _) if instruction.get(slot) != 0)) {
                        self.write(text, inner)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn field(&mut self, slot: u8, view: NumberView) -> String {
        let (info, value) = (&SLOTS[usize::from(slot)], self.instruction.get(slot));
        match view {
            NumberView::Plain if info.is_flag => String::new(),
            NumberView::Plain => info.spellings.get(value as usize).map_or(value.to_string(), |it| it[0].to_owned()),
            NumberView::Hex => format!("{value:#x}"),
            NumberView::Label => (self.label)(value, true),
            NumberView::Address => (self.label)(value, false),
        }
    }

    fn operand(&self, operand: &Operand, view: OperandView) -> Result<String, String> {
        Ok(match view {
            OperandView::Register => self.register(operand)?.0,
            OperandView::Element => match (self.register(operand)?, operand.start() / operand.r#type.bytes()) {
                ((name, false), 0) => name,
                ((name, _), element) => format!("{name}.{element}"),
            },
            OperandView::Value => immediate(operand.bits, operand.r#type),
            OperandView::Negation if !operand.negated => String::new(),
            OperandView::Negation => if self.is_bitwise { "~" } else { "-" }.into(),
        })
    }

    /// Its name, and whether that has an index.
    fn register(&self, &Operand { place, number, .. }: &Operand) -> Result<(String, bool), String> {
        if place != OperandPlace::Architecture {
            return Ok((format!("r{number}"), true));
        }
        let file = self.platform.encoding().and_then(|encoding| encoding.register(number));
        let file = file.ok_or_else(|| format!("{} has no architecture register {number:#x}", self.platform))?;
        Ok((file.name(number), file.is_numbered))
    }
}

/// A float is a decimal only if that is exact.
fn immediate(bits: u64, ty: NativeType) -> String {
    let real = match ty {
        NativeType::Hf => half::f16::from_bits(bits as u16).to_f64(),
        NativeType::F => f32::from_bits(bits as u32).into(),
        NativeType::Df => f64::from_bits(bits),
        NativeType::W => return (bits as i16).to_string(),
        NativeType::D => return (bits as i32).to_string(),
        NativeType::Q => return (bits as i64).to_string(),
        _ => f64::NAN,
    };
    let decimal = format!("{real:?}");
    let is_readable = real.is_finite() && decimal.len() <= LONGEST_DECIMAL && !decimal.contains('e');
    if is_readable { decimal } else { format!("{bits:#x}") }
}
