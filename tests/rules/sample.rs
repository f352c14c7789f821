//! A rule's pattern, as the definitions give it, and the expressions that can be made from it.

use fastrand::Rng;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use xegen::internals::ir::{Flags, Op, Scalar};

use super::values;

#[derive(Deserialize)]
pub(super) struct Sample {
    pub rule: usize,
    pub typings: Vec<Typing>,
}

#[derive(Deserialize)]
pub(super) struct Typing {
    pub platforms: Vec<usize>,
    pub pattern: Pattern,
}

#[derive(Deserialize)]
pub(super) struct Pattern {
    #[serde(rename = "type")]
    ty: String,
    binding: Option<usize>,
    #[serde(flatten)]
    form: Form,
}

#[derive(Deserialize)]
#[serde(tag = "form", rename_all = "lowercase")]
enum Form {
    Any,
    Constant { range: Option<[i64; 2]> },
    Integer { bits: u64 },
    Float { bits: u64 },
    Operation { name: String, intrinsic: bool, flags: Vec<String>, operands: Vec<Pattern> },
}

pub(super) fn samples() -> Vec<Sample> {
    let mut sources = xegen_tablegen::Sources::default();
    for folder in ["isa-defs", "intrinsics-defs"] {
        sources.add_folder(folder.as_ref()).unwrap();
    }
    serde_json::from_value(xegen_tablegen::rule_samples(&sources).unwrap()).unwrap()
}

#[derive(Clone, Debug)]
pub(super) enum Term {
    /// An operand that is known only at run time.
    Input(usize),
    Constant(u64),
    Operation(Op, Flags, Vec<usize>),
}

/// Terms in an order in which they can be computed. The last is the result.
#[derive(Clone, Debug, Default)]
pub(super) struct Expression {
    pub terms: Vec<(Scalar, Term)>,
    pub inputs: Vec<Scalar>,
}

impl Expression {
    pub fn result(&self) -> Scalar {
        self.terms.last().unwrap().0
    }

    pub fn operations(&self) -> impl Iterator<Item = (Op, Flags)> {
        self.terms.iter().filter_map(|(_, term)| match term {
            Term::Operation(op, flags, _) => Some((*op, *flags)),
            _ => None,
        })
    }

    pub fn has_constants(&self) -> bool {
        self.terms.iter().any(|(_, term)| matches!(term, Term::Constant(_)))
    }

    pub fn push(&mut self, ty: Scalar, term: Term) -> usize {
        self.terms.push((ty, term));
        self.terms.len() - 1
    }

    pub fn input(&mut self, ty: Scalar) -> usize {
        self.inputs.push(ty);
        self.push(ty, Term::Input(self.inputs.len() - 1))
    }
}

impl std::fmt::Display for Expression {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut texts: Vec<String> = Vec::new();
        for (ty, term) in &self.terms {
            let ty: &str = ty.into();
            texts.push(match term {
                Term::Input(index) => format!("input{index}: {ty}"),
                Term::Constant(bits) => format!("{bits:#x}"),
                Term::Operation(op, _, operands) => {
                    let operands: Vec<_> = operands.iter().map(|&operand| texts[operand].as_str()).collect();
                    format!("{}<{ty}>({})", op.name(), operands.join(", "))
                }
            });
        }
        f.write_str(texts.last().unwrap())
    }
}

pub(super) struct Instantiation<'a> {
    pub random: &'a mut Rng,
    /// Whether free operands may be masked, compared or constant, which is what the conditions of rules ask about.
    pub shaped: bool,
}

fn scalar(name: &str) -> Option<Scalar> {
    use Scalar::*;
    [I1, I8, I16, I32, I64, F16, F32, F64].into_iter().find(|scalar| <&str>::from(scalar) == name)
}

impl Instantiation<'_> {
    /// Nothing if the pattern is not arithmetic: if its result depends on more than its scalar operands.
    pub fn expression(&mut self, pattern: &Pattern) -> Option<Expression> {
        let mut expression = Expression::default();
        self.term(pattern, &mut expression, &mut FxHashMap::default())?;
        Some(expression)
    }

    fn term(&mut self, pattern: &Pattern, out: &mut Expression, bound: &mut FxHashMap<usize, usize>) -> Option<usize> {
        if let Some(term) = pattern.binding.and_then(|binding| bound.get(&binding)) {
            return Some(*term);
        }
        let ty = scalar(&pattern.ty)?;
        let term = match &pattern.form {
            Form::Any => self.free(ty, out),
            Form::Constant { range: None } => out.push(ty, Term::Constant(values::constant(ty, self.random))),
            &Form::Constant { range: Some([low, high]) } => {
                let choices = [low, high, self.random.i64(low..=high)];
                out.push(ty, Term::Constant(self.random.choice(choices)? as u64 & ty.mask()))
            }
            Form::Integer { bits } => out.push(ty, Term::Constant(bits & ty.mask())),
            Form::Float { bits } => out.push(ty, Term::Constant(ty.float_bits(f64::from_bits(*bits)))),
            Form::Operation { name, intrinsic, flags, operands } => {
                let op = super::oracle::arithmetic_op(name, *intrinsic)?;
                let flags = flags.iter().map(|flag| Flags::from_name(&flag.to_uppercase()).unwrap()).collect();
                let mut terms = Vec::new();
                for (operand, parameter) in operands.iter().zip(op.signature().parameters) {
                    let is_open = matches!(operand.form, Form::Any | Form::Constant { range: None });
                    terms.push(match parameter.is_constant && is_open {
                        // An immediate operand is a table of eight bits, or else an index or a mode, which is small.
                        true => {
                            let ty = scalar(&operand.ty)?;
                            out.push(ty, Term::Constant(self.random.u64(..if ty == Scalar::I8 { 256 } else { 2 })))
                        }
                        false => self.term(operand, out, bound)?,
                    });
                }
                out.push(ty, Term::Operation(op, flags, terms))
            }
        };
        bound.extend(pattern.binding.map(|binding| (binding, term)));
        Some(term)
    }

    fn free(&mut self, ty: Scalar, out: &mut Expression) -> usize {
        match self.random.u8(..4) {
            0 if self.shaped => out.push(ty, Term::Constant(values::constant(ty, self.random))),
            1 | 2 if self.shaped && ty == Scalar::I1 => {
                let operands = vec![out.input(Scalar::I32), out.input(Scalar::I32)];
                out.push(ty, Term::Operation(Op::Ult, Flags::empty(), operands))
            }
            1 | 2 if self.shaped && !ty.is_float() => {
                let bits = self.random.choice([ty.bits() - 1, ty.bits() / 2]).unwrap();
                let operands = vec![out.input(ty), out.push(ty, Term::Constant((1 << bits) - 1))];
                out.push(ty, Term::Operation(Op::And, Flags::empty(), operands))
            }
            _ => out.input(ty),
        }
    }
}
