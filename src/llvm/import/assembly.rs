//! Inline vISA assembly: its constraints, and the SIMD width that its text is written for.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::refusal::{Step, refuse};
use super::state::Importer;
use super::types::{Parts, Typing};
use crate::ir::{Assembly, AssemblyOperand, Constraint, Function, Op, Scalar, Type};
use crate::llvm::api::{Shape, Ty, Val};
use crate::tables::Platform;

fn operand(typing: Typing, ty: Ty, word: &str) -> Step<AssemblyOperand> {
    let constraint = match word {
        "rw" | "r" => Constraint::Lanes,
        "rw.u" => Constraint::Uniform,
        "i" | "n" => Constraint::Immediate,
        "P" => Constraint::Number,
        _ => match word.parse() {
            Ok(output) => Constraint::Tied(output),
            Err(_) => return refuse(format!("the assembly constraint `{word}` (it knows rw, rw.u, i, P and numbers)")),
        },
    };
    let whole = typing.whole(ty)?;
    if whole.scalar == Scalar::I1 && whole.is_vector() {
        return refuse(format!("an assembly operand of `{ty}`"));
    }
    Ok(AssemblyOperand { ty: whole, is_pointer: ty.element().space().is_some(), constraint })
}

/// The lanes that a kernel's assembly reaches under the execution mask, if that is one of the platform's widths.
pub(super) fn written_width(function: &Function, platform: Platform) -> Option<u32> {
    static MASKED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\(\s*M([1-8])\s*,\s*(\d{1,2})\s*\)").expect("the pattern is valid"));
    let controls = function.assemblies.iter().flat_map(|assembly| MASKED.captures_iter(&assembly.text));
    let ends = controls.filter_map(|it| Some(4 * (it[1].parse::<u32>().ok()? - 1) + it[2].parse::<u32>().ok()?));
    ends.max().filter(|lanes| platform.simd_widths().contains(lanes))
}

impl Importer<'_, '_> {
    pub(super) fn assembly(&mut self, source: Val) -> Step {
        let (statement, result) = (source.callee(), source.ty());
        let constraints = statement.assembly_constraints();
        // Every statement is taken to change memory, so clobbers say nothing new.
        let words = constraints.split(',').filter(|word| !word.is_empty() && !word.starts_with('~'));
        let (written, read): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('='));
        let types: Vec<Ty> = match result.shape() {
            Shape::Struct if written.len() > 1 => (0..result.field_count()).map(|field| result.field(field)).collect(),
            _ => result.is_sized().then_some(result).into_iter().collect(),
        };
        if types.len() != written.len() || read.len() != source.argument_count() as usize {
            return refuse("assembly whose operands lie in memory, such as structs,");
        }
        let outputs = types
            .into_iter()
            .zip(written)
            .map(|(ty, word)| operand(self.typing, ty, word.trim_start_matches(['=', '&'])));
        let outputs = outputs.collect::<Step<Vec<_>>>()?;
        if outputs.iter().any(|it| !matches!(it.constraint, Constraint::Lanes | Constraint::Uniform)) {
            return refuse("an assembly output that is neither `=rw` nor `=rw.u`");
        }

        let (mut inputs, mut values) = (Vec::new(), Parts::new());
        for (argument, word) in source.arguments().zip(read) {
            let (input, value) = (operand(self.typing, argument.ty(), word)?, self.whole(argument)?);
            match input.constraint {
                Constraint::Immediate | Constraint::Number if self.function.constant_bits(value).is_none() => {
                    return refuse(format!("an assembly operand `{word}` that is no constant"));
                }
                Constraint::Tied(output) if outputs.get(output).is_none_or(|it| it.ty != input.ty) => {
                    return refuse(format!("an assembly operand tied to output {output}, which has another type,"));
                }
                _ => {}
            }
            inputs.push(input);
            values.push(value);
        }

        let node = self.emit(Op::Assembly, Type::VOID, &values);
        self.function[node].immediate = self.function.assemblies.len() as u64;
        let fetch = |(output, index): (&AssemblyOperand, u64)| {
            // A truth value comes as a word, because the text may write its flag many times.
            let value =
                self.emit(Op::AssemblyOutput, if output.ty == Type::I1 { Type::I16 } else { output.ty }, &[node]);
            self.function[value].immediate = index;
            if output.ty == Type::I1 { self.test_constant(Op::Ine, value, 0) } else { value }
        };
        match outputs.iter().zip(0..).map(fetch).collect::<Parts>()[..] {
            [] => {}
            [only] => self.define_whole(source, only),
            ref all => {
                let parts: Parts = all.iter().flat_map(|&whole| self.split(whole)).collect();
                self.define(source, &parts);
            }
        }
        self.function.assemblies.push(Assembly { text: statement.assembly().into_owned(), outputs, inputs });
        Ok(())
    }
}
