//! Reads vISA text, ours or IGC's. Aliases are resolved: operands name the variable that holds their bytes.

mod bindings;
mod cursor;
mod directive;
mod fragment;
mod instruction;
mod operand;

use bindings::{Binding, Bindings};
use compact_str::CompactString;
use cursor::{Cursor, Parsed};
pub(crate) use fragment::Names;
use rustc_hash::FxHashMap;

use super::{
    Exec, FinalizerOption, Function, Instruction, LabelId, Location, Operand, Program, SymbolId, VarId, Violation,
};
use crate::tables::{Opcode, Platform};

/// The state of reading one kernel or function.
struct Parser<'a> {
    platform: Platform,
    function: Function,
    names: Bindings<'a>,
    labels: FxHashMap<CompactString, LabelId>,
    symbols: FxHashMap<String, SymbolId>,
    location: Location,
    /// Whether the text's version is before 4.2.
    is_old: bool,
}

impl Program {
    /// Reads one `.kernel` and the `.global_function`s before or after it.
    pub fn parse(text: &str, platform: Platform) -> Result<Self, Violation> {
        let mut functions = parse_functions(text, platform)?;
        let kernel = functions.iter().position(|(_, is_kernel)| *is_kernel);
        let kernel = kernel.ok_or_else(|| Violation { line: 1, message: "there is no `.kernel`".to_owned() })?;
        let kernel = functions.remove(kernel).0;
        if let Some((second, _)) = functions.iter().find(|(_, is_kernel)| *is_kernel) {
            let line = second.instructions.first().map_or(1, |instruction| instruction.line);
            return Err(Violation { line, message: format!("`{}` is a second kernel", second.name) });
        }
        Ok(Self {
            platform,
            kernel,
            functions: functions.into_iter().map(|(function, _)| function).collect(),
            options: FinalizerOption::read(text),
            terms: None,
        })
    }
}

/// Every kernel and function of a text, each with whether it is a kernel.
pub(super) fn parse_functions(text: &str, platform: Platform) -> Result<Vec<(Function, bool)>, Violation> {
    let text = without_comments(text.trim_start_matches('\u{feff}'));
    let mut parsers: Vec<(Parser, bool)> = Vec::new();
    let mut is_old = false;
    let (mut start, ends) = (0, memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]));
    for (end, number) in ends.zip(1..) {
        let line = text[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
        let mut cursor = Cursor { rest: line };
        // Only the first word of a directive matters here, and most declare a variable.
        let first = line.bytes().next().map(|it| match it == b'.' && !line.starts_with(".decl ") {
            true => line.split_ascii_whitespace().next().unwrap_or(""),
            false => "",
        });
        let outcome = match (first, parsers.last_mut()) {
            (None, _) => Ok(()),
            (Some(".version"), _) => version(&mut cursor).map(|version| is_old = version < (4, 2)),
            (Some(word @ (".kernel" | ".global_function")), _) => {
                cursor.eat(word);
                let name = cursor.name_or_string().and_then(|name| cursor.end().map(|()| name));
                name.map(|name| {
                    let mut parser = Parser::new(&name, platform, is_old);
                    parser.reserve(if parsers.is_empty() { text.len() } else { 0 });
                    parsers.push((parser, word == ".kernel"));
                })
            }
            (_, Some((parser, _))) => parser.statement(&mut cursor, number),
            (_, None) => cursor.expect(".kernel").and_then(|()| cursor.refuse("expected `.kernel`".to_owned())),
        };
        outcome.map_err(|mismatch| Violation { line: number, message: mismatch.describe(line) })?;
    }
    Ok(parsers.into_iter().map(|(parser, is_kernel)| (parser.function, is_kernel)).collect())
}

fn version(cursor: &mut Cursor) -> Parsed<(u8, u8)> {
    cursor.expect(".version")?;
    let major = cursor.number()?;
    cursor.expect(".")?;
    Ok((major, cursor.number()?))
}

/// Drops comments, and keeps every line where it was.
pub(crate) fn without_comments(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = memchr::memchr2(b'/', b'"', rest.as_bytes()) {
        kept.push_str(&rest[..at]);
        rest = &rest[at..];
        let length = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(inside) = rest.strip_prefix("/*") {
            let length = inside.find("*/").map_or(rest.len(), |end| end + 4);
            kept.push(' ');
            kept.extend(rest[..length].matches('\n'));
            length
        } else {
            let length = rest.strip_prefix('"').map_or(0, string_length) + 1;
            kept.push_str(&rest[..length]);
            length
        };
        rest = &rest[length..];
    }
    kept + rest
}

/// The bytes up to and with the quote that closes a string, or the end of its line.
fn string_length(text: &str) -> usize {
    let mut is_escaped = false;
    for (at, byte) in text.bytes().enumerate() {
        if byte == b'\n' || byte == b'"' && !is_escaped {
            return at + 1;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    text.len()
}

impl<'a> Parser<'a> {
    fn new(name: &str, platform: Platform, is_old: bool) -> Self {
        let function = Function::new(name, platform);
        let predefined = function.variables.iter().zip(0..).filter_map(|(variable, index)| {
            let var = VarId(index);
            Some((var.predefined_name()?, Some(Binding { var, offset: 0, ty: variable.ty })))
        });
        let mut names = Bindings::default();
        names.reserve(function.variables.len() + 3);
        predefined.chain([("%null", None), ("V0", None)]).for_each(|(name, binding)| _ = names.insert(name, binding));
        names.insert("T0", names.get("%slm").flatten());
        let (labels, symbols) = Default::default();
        Self { platform, function, names, labels, symbols, location: Location::default(), is_old }
    }

    /// Makes room for what so many bytes of text usually have.
    fn reserve(&mut self, bytes: usize) {
        self.function.instructions.reserve(bytes / 80);
        self.function.variables.reserve(bytes / 128);
        self.names.reserve(bytes / 100);
    }

    /// The line has no spaces around it.
    fn statement(&mut self, cursor: &mut Cursor<'a>, line: u32) -> Parsed<()> {
        let text = cursor.rest;
        let instruction = if let Some(name) = text.strip_suffix(':').filter(|name| !name.contains(' ')) {
            let label = [Operand::Label(self.label(name))];
            // `.function` has already placed its label.
            let last = self.function.instructions.last();
            let is_placed = last.is_some_and(|last| last.opcode == Opcode::Subroutine && last.operands[..] == label);
            (!is_placed).then(|| Instruction::new(Opcode::Label, Exec::SCALAR, &label))
        } else if text.starts_with('.') || text.starts_with("FILE ") || text.starts_with("LOC ") {
            let instruction = self.directive(cursor)?;
            cursor.end()?;
            instruction
        } else {
            Some(self.instruction(cursor)?)
        };
        if let Some(mut instruction) = instruction {
            (instruction.line, instruction.location) = (line, self.location);
            self.function.instructions.push(instruction);
        }
        Ok(())
    }

    fn label(&mut self, name: &str) -> LabelId {
        if let Some(label) = self.labels.get(name) {
            return *label;
        }
        let label = LabelId(self.function.labels.len() as u32);
        self.function.labels.push(Some(name.into()));
        self.labels.insert(name.into(), label);
        label
    }

    fn symbol(&mut self, name: String) -> SymbolId {
        *self.symbols.entry(name).or_insert_with_key(|name| {
            self.function.symbols.push(name.clone());
            SymbolId(self.function.symbols.len() as u32 - 1)
        })
    }

    #[inline]
    fn binding(&self, cursor: &mut Cursor) -> Parsed<Option<Binding>> {
        let name = cursor.name()?;
        self.names.get(name).map_or_else(|| cursor.refuse(format!("`{name:.60}` is not declared")), Ok)
    }

    fn variable(&self, cursor: &mut Cursor) -> Parsed<Binding> {
        self.binding(cursor)?.map_or_else(|| cursor.refuse("`%null` cannot stand here".to_owned()), Ok)
    }
}
