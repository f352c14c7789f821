//! The lines that start with a dot.

use super::cursor::{Cursor, Parsed, Problem};
use super::{Binding, Parser};
use crate::tables::{Opcode, Type};
use crate::visa::print::ALIGNMENTS;
use crate::visa::{AttributeValue, Exec, Input, Instruction, Operand, Variable, VariableKind};

/// The format gives a variable's size 16 bits.
const MOST_ELEMENTS: u32 = 0xffff;

impl<'a> Parser<'a> {
    pub(super) fn directive(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Option<Instruction>> {
        cursor.eat(".");
        match cursor.name()? {
            "decl" => self.declaration(cursor)?,
            "funcdecl" => drop(cursor.string()?),
            "kernel_attr" => self.attribute(cursor)?,
            "file" | "FILE" => self.location.file = self.symbol(cursor.string()?),
            "loc" | "LOC" => {
                if self.function.symbols.is_empty() {
                    self.location.file = self.symbol(String::new());
                }
                self.location.line = cursor.number()?;
            }
            "function" => {
                let label = Operand::Label(self.label(&cursor.name_or_string()?));
                return Ok(Some(Instruction::new(Opcode::Subroutine, Exec::SCALAR, &[label])));
            }
            word if word == "input" || word.starts_with("implicit") => self.input(cursor)?,
            word => return cursor.refuse(format!("unknown directive `.{word:.60}`")),
        }
        Ok(None)
    }

    fn attribute(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let name = cursor.name()?;
        cursor.eat("=");
        let value = match cursor.peek() {
            None => AttributeValue::Present,
            Some(b'"') => AttributeValue::Text(cursor.string()?),
            Some(_) => AttributeValue::Number(cursor.number()?),
        };
        self.function.add_attribute(name, value);
        Ok(())
    }

    fn input(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let Binding { var, offset: inside, .. } = self.variable(cursor)?;
        if inside != 0 {
            return cursor.refuse("an input must start its variable".to_owned());
        }
        cursor.expect("offset =")?;
        let offset = cursor.number::<u16>()?.into();
        let mut size = self.function.variable(var).bytes();
        if cursor.eat("size") {
            cursor.expect("=")?;
            size = cursor.number::<u16>()?.into();
        }
        self.function.inputs.push(Input { var, offset, size });
        Ok(())
    }

    fn declaration(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let name = cursor.name()?;
        let after_name = *cursor;
        cursor.expect("v_type=")?;
        let kind = match cursor.name()? {
            "G" => VariableKind::General,
            "P" => VariableKind::Predicate,
            "A" => VariableKind::Address,
            "T" => VariableKind::Surface,
            "S" => VariableKind::Sampler,
            _ => return cursor.refuse("`v_type` is one of G, P, A, T and S".to_owned()),
        };
        let mut variable = Variable::special(kind, 0);
        if kind == VariableKind::General {
            cursor.expect("type=")?;
            let ty = element_type(cursor)?;
            variable = Variable::general(ty, 0, ty.bytes());
        }
        cursor.expect("num_elts=")?;
        variable.count = cursor.number()?;
        if !(1..=MOST_ELEMENTS).contains(&variable.count) {
            return cursor.refuse(format!("a variable has 1 to {MOST_ELEMENTS} elements"));
        }
        if cursor.eat("align") {
            cursor.expect("=")?;
            variable.align = variable.align.max(self.alignment(cursor)?);
        }

        let binding = if kind == VariableKind::General && cursor.eat("alias") {
            self.alias(cursor, &variable)?
        } else {
            let ty = variable.ty;
            Some(Binding {
                var: self.function.declare(Variable { name: Some(name.into()), ..variable }),
                offset: 0,
                ty,
            })
        };
        if name.starts_with('%') || self.names.insert(name, binding).flatten().is_some() {
            return after_name.refuse(format!("`{name:.60}` is declared twice"));
        }
        // A display name, and hints for the register allocator.
        if cursor.eat("v_name") || cursor.eat("attrs") {
            cursor.rest = "";
        }
        Ok(())
    }

    fn alias(&mut self, cursor: &mut Cursor, alias: &Variable) -> Parsed<Option<Binding>> {
        cursor.expect("=").and_then(|()| cursor.expect("<"))?;
        let base = self.binding(cursor)?;
        cursor.expect(",")?;
        let offset: u32 = cursor.number()?;
        cursor.expect(">")?;
        let Some(base) = base else { return Ok(None) };
        let (root, offset) = (self.function.variable(base.var), base.offset.saturating_add(offset));
        if root.kind != VariableKind::General || offset >= root.bytes() {
            return cursor.refuse(format!("the alias lies outside `{}`", self.function.variable_name(base.var)));
        }
        Ok(Some(Binding { var: base.var, offset, ty: alias.ty }))
    }

    fn alignment(&self, cursor: &mut Cursor) -> Parsed<u32> {
        let grf = self.platform.grf_bytes();
        let others = [("GRFx2", 2 * grf), ("2GRF", 2 * grf), ("GRF", grf), ("32word", 64), ("64word", 128)];
        let start = *cursor;
        let word = cursor.name().unwrap_or_default();
        let usual = ALIGNMENTS
            .iter()
            .rposition(|name| name.len() == word.len() && name.bytes().eq(word.bytes()))
            .map(|power| 1 << power);
        let bytes = usual.or_else(|| others.into_iter().find(|it| it.0 == word).map(|it| it.1));
        bytes.map_or_else(|| start.fail(Problem::Expected("an alignment")), Ok)
    }
}

/// The last bytes of a word, in lower case.
const fn folded(word: &str) -> u64 {
    let (mut all, mut rest) = (0, word.as_bytes());
    while let [first, later @ ..] = rest {
        (all, rest) = (all << u8::BITS | first.to_ascii_lowercase() as u64, later);
    }
    all
}

const TYPE_NAMES: [u64; Type::ALL.len()] = {
    let (mut names, mut index) = ([0; Type::ALL.len()], 0);
    while index < names.len() {
        (names[index], index) = (folded(Type::SPELLINGS[index][0]), index + 1);
    }
    names
};

pub(super) fn element_type(cursor: &mut Cursor) -> Parsed<Type> {
    let start = *cursor;
    let name = cursor.name()?;
    let word = folded(name);
    let index =
        TYPE_NAMES.iter().position(|&it| it == word).filter(|&index| Type::SPELLINGS[index][0].len() == name.len());
    index.map_or_else(|| start.fail(Problem::Expected("a type")), |index| Ok(Type::ALL[index]))
}
