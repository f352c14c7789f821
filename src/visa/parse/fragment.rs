//! Reads inline assembly into a function that is being made.

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::{Binding, Parser, without_comments};
use crate::tables::{Opcode, Platform, Type};
use crate::visa::{Function, Instruction, Operand, VarId};

/// The names that one fragment leaves for the next.
#[derive(Default)]
pub(crate) struct Names(FxHashMap<String, Option<Binding>>);

impl Names {
    pub fn bind(&mut self, name: String, var: VarId, ty: Type) {
        self.0.insert(name, Some(Binding { var, offset: 0, ty }));
    }

    /// Declares the text's variables and labels in `function`, and gives its instructions. Braces bound a declaration's
    /// reach, and labels belong to the one fragment.
    pub fn parse(
        &mut self,
        text: &str,
        platform: Platform,
        function: &mut Function,
    ) -> Result<Vec<Instruction>, String> {
        let text = without_comments(text);
        let mut parser = Parser::new("", platform, false);
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.for_each(|word| _ = self.0.get(word).map(|&binding| parser.names.insert(word, binding)));
        let start = function.instructions.len();
        std::mem::swap(&mut parser.function, function);
        let declared = parser.fragment(&text);
        std::mem::swap(&mut parser.function, function);
        let instructions = function.instructions.split_off(start);
        self.0.extend(declared?.into_iter().filter_map(|name| Some((name.to_owned(), parser.names.get(name)?))));

        let places = |label| instructions.iter().filter(move |it| it.opcode == Opcode::Label && it.operand(0) == label);
        let faulty = parser.labels.iter().filter(|(_, label)| places(Operand::Label(**label)).count() != 1);
        match faulty.map(|(name, _)| name).min() {
            Some(name) => Err(format!("it must define the label `{name:.60}` once")),
            None => Ok(instructions),
        }
    }
}

impl<'a> Parser<'a> {
    /// Gives the names that are declared outside all braces.
    fn fragment(&mut self, text: &'a str) -> Result<Vec<&'a str>, String> {
        // For each open brace, the names declared since and what they meant before.
        let (mut outermost, mut scopes) = (Vec::new(), Vec::<Vec<_>>::new());
        for whole in text.lines().map(str::trim) {
            let mut line = whole;
            while let Some(rest) = line.strip_prefix('{') {
                scopes.push(Vec::new());
                line = rest.trim_start();
            }
            let mut closed = 0;
            for _ in line.matches('{').count()..line.matches('}').count() {
                let Some(rest) = line.strip_suffix('}') else { break };
                (line, closed) = (rest.trim_end(), closed + 1);
            }
            let mut words = line.split_ascii_whitespace();
            match (words.next(), words.next()) {
                (Some(".decl"), Some(name)) if !name.starts_with('%') => {
                    let hidden = self.names.remove(name);
                    scopes.last_mut().map_or_else(|| outermost.push(name), |scope| scope.push((name, hidden)));
                }
                (Some(directive), _) if directive.starts_with('.') && directive != ".decl" => {
                    return Err(format!("`{directive:.60}` cannot stand in inline assembly"));
                }
                _ => {}
            }
            if !line.is_empty() {
                let outcome = self.statement(&mut Cursor { rest: line }, 0);
                outcome.map_err(|mismatch| format!("{}, in `{whole:.200}`", mismatch.describe(line)))?;
            }
            for _ in 0..closed {
                for (name, hidden) in scopes.pop().ok_or("it closes a brace that it has not opened")?.into_iter().rev()
                {
                    self.names.remove(name);
                    hidden.map(|binding| self.names.insert(name, binding));
                }
            }
        }
        if scopes.is_empty() { Ok(outermost) } else { Err("it leaves a brace open".to_owned()) }
    }
}
