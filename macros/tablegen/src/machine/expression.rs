//! Checks formulas.

use std::iter::Peekable;

use super::grammar::{Node, Rule};
use super::model::{Expression, Field, FieldKind, LiteralKind, Machine, Operand, Stated, find, position};
use super::vocabulary::{WORD_LISTS, WordList};
use crate::diagnostic::Diagnostic;

const MOST_TERMS: usize = 200;
/// Operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 6] =
    [&["implies"], &["or"], &["and"], &["==", "!=", "<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];
const COMPARISON: usize = 3;
const FUNCTIONS: [&str; 7] = ["present", "element_bytes", "is_float", "power_of_two", "round_up", "min", "max"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sort {
    Number,
    Boolean,
    Enum(usize),
    /// Of one of the vocabulary's lists.
    Word(usize),
    /// Of machine code.
    Opcode,
}

/// More names than those of an opcode.
pub(crate) trait Extension {
    fn atom(&self, node: &Node, hint: Option<Sort>) -> Result<Option<Typed>, Diagnostic>;
}

pub(crate) struct Scope<'a> {
    pub machine: &'a Machine,
    pub operands: &'a [Operand],
    pub fields: &'a [Field],
    pub extension: Option<&'a dyn Extension>,
}

pub(crate) type Typed = (Expression, Sort);

fn binary(operator: &str, left: Expression, right: Expression) -> Expression {
    Expression::Binary(operator.to_owned(), Box::new([left, right]))
}

impl Scope<'_> {
    pub fn check(&self, node: &Node, sort: Sort) -> Result<Expression, Diagnostic> {
        self.expect(node, self.atom(node, Some(sort))?, sort)
    }

    pub fn stated(&self, node: &Node, sort: Sort) -> Result<Stated, Diagnostic> {
        let code = node.pair.as_str().lines().flat_map(|line| line.split("//").take(1));
        Ok((self.check(node, sort)?, code.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")))
    }

    fn expect(&self, node: &Node, (expression, found): Typed, wanted: Sort) -> Result<Expression, Diagnostic> {
        let describe = |sort| match sort {
            Sort::Number => "a number".to_owned(),
            Sort::Boolean => "a condition".to_owned(),
            Sort::Enum(index) => format!("a value of `{}`", self.machine.enums[index].name.text),
            Sort::Opcode => "an instruction".to_owned(),
            Sort::Word(list) => format!("a word of `{}`", WORD_LISTS[list].name),
        };
        match found == wanted {
            true => Ok(expression),
            false => {
                Err(node.error(format!("type mismatch: expected {}, found {}", describe(wanted), describe(found))))
            }
        }
    }

    fn level<'a>(
        &self,
        terms: &mut Peekable<impl Iterator<Item = Node<'a>>>,
        level: usize,
        hint: Option<Sort>,
    ) -> Result<Typed, Diagnostic> {
        let first = terms.peek().expect("an operator has a right side").clone();
        if first.rule() == Rule::not {
            if level > COMPARISON {
                return Err(first.error("put this `not` in parentheses"));
            } else if level == COMPARISON {
                terms.next();
                let inner = self.expect(&first, self.level(terms, level, None)?, Sort::Boolean)?;
                return Ok((Expression::Not(Box::new(inner)), Sort::Boolean));
            }
        }
        if level == LEVELS.len() {
            terms.next();
            return self.atom(&first, hint);
        }
        let mut left = self.level(terms, level + 1, hint)?;
        let belongs = |node: &Node| match node.rule() {
            Rule::membership => level == COMPARISON,
            _ => LEVELS[level].contains(&node.pair.as_str()),
        };
        while let Some(operator) = terms.next_if(belongs) {
            if operator.rule() == Rule::membership {
                let choices = operator.child(0).children().map(|choice| self.check(&choice, left.1));
                let choices: Vec<_> = choices.collect::<Result<_, _>>()?;
                let tests = choices.into_iter().map(|choice| binary("==", left.0.clone(), choice));
                left = (tests.reduce(|a, b| binary("or", a, b)).expect("a list is not empty"), Sort::Boolean);
                continue;
            }
            let (operands, result) = match operator.pair.as_str() {
                "implies" | "or" | "and" => (Sort::Boolean, Sort::Boolean),
                "==" | "!=" => (left.1, Sort::Boolean),
                _ if level == COMPARISON => (Sort::Number, Sort::Boolean),
                _ => (Sort::Number, Sort::Number),
            };
            let second = terms.peek().expect("an operator has a right side").clone();
            let right = self.expect(&second, self.level(terms, level + 1, Some(operands))?, operands)?;
            left = (binary(operator.pair.as_str(), self.expect(&first, left, operands)?, right), result);
        }
        Ok(left)
    }

    pub fn atom(&self, node: &Node, hint: Option<Sort>) -> Result<Typed, Diagnostic> {
        if let Some(typed) = self.extension.map(|more| more.atom(node, hint)).transpose()?.flatten() {
            return Ok(typed);
        }
        match node.rule() {
            Rule::number => Ok((Expression::Number(node.number()?), Sort::Number)),
            Rule::name => self.name(node, hint),
            Rule::call => self.call(node),
            Rule::attribute if node.children().count() > 2 => {
                Err(node.child(2).error("an attribute has no attributes"))
            }
            Rule::attribute => self.attribute(node),
            Rule::conditional => {
                let condition = self.check(&node.child(0), Sort::Boolean)?;
                let (then, sort) = self.atom(&node.child(1), hint)?;
                Ok((Expression::Conditional(Box::new([condition, then, self.check(&node.child(2), sort)?])), sort))
            }
            _ if node.children().count() > MOST_TERMS => Err(node.error("this formula is too long")),
            _ => {
                let mut terms = node.children().peekable();
                let whole = self.level(&mut terms, 0, hint)?;
                terms.next().map_or(Ok(whole), |extra| Err(extra.error("this operator needs parentheses")))
            }
        }
    }

    fn name(&self, node: &Node, hint: Option<Sort>) -> Result<Typed, Diagnostic> {
        let (name, machine) = (node.name(), self.machine);
        if let Some(Sort::Enum(index)) = hint
            && position(self.fields, &name.text).is_none()
        {
            return Ok((Expression::Variant(find(&machine.enums[index].variants, &name)?), Sort::Enum(index)));
        }
        if let Some(Sort::Word(list)) = hint {
            return Ok((Expression::Word(list, WORD_LISTS[list].find(&name)?), Sort::Word(list)));
        }
        let is_number = |index: &usize| machine.parameters[*index].kind == LiteralKind::Number;
        if name.text == "lanes" {
            Ok((Expression::Lanes, Sort::Number))
        } else if let Some(index) = position(self.fields, &name.text) {
            let sort = match self.fields[index].kind {
                FieldKind::Enum(index) => Sort::Enum(index),
                FieldKind::Flag(_) => Sort::Boolean,
                FieldKind::Number { .. } => Sort::Number,
            };
            Ok((Expression::Field(index), sort))
        } else if let Some(index) = position(&machine.features, &name.text) {
            Ok((Expression::Feature(index), Sort::Boolean))
        } else if let Some(index) = position(&machine.parameters, &name.text).filter(is_number) {
            Ok((Expression::Parameter(index), Sort::Number))
        } else if let Ok(truth) = name.text.parse() {
            Ok((Expression::Boolean(truth), Sort::Boolean))
        } else {
            let known = (self.fields.iter().map(|field| &field.name))
                .chain(machine.features.iter().map(|feature| &feature.name))
                .chain(machine.parameters.iter().map(|parameter| &parameter.name));
            Err(Diagnostic::unknown("field, feature or number", &name, known.map(|name| name.text.as_str())))
        }
    }

    fn attribute(&self, node: &Node) -> Result<Typed, Diagnostic> {
        let (field, name) = (find(self.fields, &node.child(0).name())?, node.child(1).name());
        let attributes = match self.fields[field].kind {
            FieldKind::Enum(index) => self.machine.enums[index].attributes.as_slice(),
            _ => &[],
        };
        let known = attributes.iter().map(|(name, _)| name.text.as_str());
        let index = known.clone().position(|known| known == name.text);
        if let (None, &FieldKind::Enum(enumeration)) = (index, &self.fields[field].kind)
            && let Some(list) = WordList::position(&name.text)
            && let Some(map) = self.machine.word_map(enumeration, list)
        {
            return Ok((Expression::WordOf(field, map), Sort::Word(list)));
        }
        let index = index.ok_or_else(|| Diagnostic::unknown("attribute", &name, known))?;
        let sort = if attributes[index].1 == LiteralKind::Boolean { Sort::Boolean } else { Sort::Number };
        Ok((Expression::Attribute(field, index), sort))
    }

    fn call(&self, node: &Node) -> Result<Typed, Diagnostic> {
        let function = node.child(0).name();
        let arguments: Vec<_> = node.children().skip(1).collect();
        let operand = |node: &Node| find(self.operands, &node.name());
        match (function.text.as_str(), arguments.as_slice()) {
            ("present", [name]) => Ok((Expression::Present(operand(name)?), Sort::Boolean)),
            ("element_bytes", [name]) => Ok((Expression::ElementBytes(operand(name)?), Sort::Number)),
            ("is_float", [name]) => Ok((Expression::IsFloat(operand(name)?), Sort::Boolean)),
            ("power_of_two", [a]) => Ok((Expression::PowerOfTwo(Box::new(self.check(a, Sort::Number)?)), Sort::Number)),
            ("round_up" | "min" | "max", [a, b]) => {
                Ok((binary(&function.text, self.check(a, Sort::Number)?, self.check(b, Sort::Number)?), Sort::Number))
            }
            (name, _) if FUNCTIONS.contains(&name) => Err(node.error("wrong number of arguments")),
            _ => Err(Diagnostic::unknown("function", &function, FUNCTIONS)),
        }
    }
}
