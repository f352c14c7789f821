//! The right side of a `rule`: its statements, with those of each `sequence` that it calls.

use super::grammar::{Node, Rule, integer};
use super::instruction::{self, FieldValue, Instruction, Lanes, Need};
use super::pattern::Binding;
use super::platforms::{Platforms, platforms_with};
use super::scope::{Named, Scope};
use super::signature::{Declarations, Kind};
use super::terms::{Formula, Operand, Source, Typing};
use super::types::{Instance, VOID};
use crate::diagnostic::Diagnostic;
use crate::machine::model::{Machine, position};
use crate::source::{Name, Span};

/// What the builder does in several instructions. Each has so many operands, and those fields.
const BUILTINS: &[(&str, usize, &[&str])] = &[
    ("copy", 2, &[]),
    ("move", 2, &[]),
    ("deal", 2, &[]),
    ("give", 1, &[]),
    ("hand", 1, &[]),
    ("send", 4, &["function", "bits"]),
];
const DEEPEST_CALL: usize = 8;

pub(super) struct Sequence {
    temporaries: Vec<Typing>,
    pub statements: Vec<Statement>,
    /// The names of the sequences that it calls.
    pub called: Vec<String>,
}

pub(super) enum Statement {
    Instruction(Box<Instruction>),
    Builtin(Box<Builtin>),
    Emitter {
        signature: usize,
        arguments: Vec<Argument>,
        span: Span,
    },
    /// `kept_as` is `uniform`, `varying` or `payload`.
    Temporary {
        index: usize,
        typing: Typing,
        kept_as: Option<String>,
        length: Option<Formula>,
    },
    Alias(usize, Operand),
    Number(usize, Formula),
    /// The start, the end and the step.
    Repeat(usize, [Formula; 3], Vec<Statement>),
    When(Formula, [Vec<Statement>; 2]),
    /// For each value that some lane has of an operand.
    Each(usize, Operand, Vec<Statement>),
    Require(Formula, String),
    Call(Vec<Statement>),
}

pub(super) struct Builtin {
    pub name: &'static str,
    pub guard: Option<Operand>,
    pub lanes: Lanes,
    pub fields: Vec<Formula>,
    pub operands: Vec<Operand>,
}

pub(super) enum Argument {
    Binding(usize),
    Number(i64),
}

struct Checker<'a> {
    scope: Scope<'a>,
    declarations: &'a Declarations,
    sequences: &'a [Node<'a>],
    called: Vec<String>,
    depth: usize,
    writes_result: bool,
}

pub(super) fn check<'a>(
    rule: &Node,
    (declarations, sequences): (&'a Declarations, &'a [Node<'a>]),
    machine: &'a Machine,
    operation: usize,
    bindings: &'a [Binding],
) -> Result<Sequence, Diagnostic> {
    let scope = Scope::new(machine, bindings);
    let mut checker = Checker { scope, declarations, sequences, called: Vec::new(), depth: 0, writes_result: false };
    let statements = checker.block(&rule.get(Rule::body).expect("a rule has a body"))?;
    if declarations.signatures[operation].result.scalars != VOID && !checker.writes_result {
        return Err(rule.child(0).error("this rule never writes `result`"));
    }
    Ok(Sequence { temporaries: checker.scope.temporaries, statements, called: checker.called })
}

impl Checker<'_> {
    fn block(&mut self, node: &Node) -> Result<Vec<Statement>, Diagnostic> {
        let outer = self.scope.names.len();
        let statements = node.children().map(|it| self.statement(&it)).collect();
        self.scope.names.truncate(outer);
        statements
    }

    fn statement(&mut self, node: &Node) -> Result<Statement, Diagnostic> {
        let (mut formulas, outer) = (self.scope.formulas(node)?.into_iter(), self.scope.names.len());
        let mut formula = || formulas.next().unwrap_or(Formula::Number(1));
        let (name, inner) =
            (|| node.get(Rule::name).expect("it has a name").name(), node.all(Rule::inner).collect::<Vec<_>>());
        let statement = match node.rule() {
            Rule::temporary => {
                let kept_as = node.get(Rule::kept_as).map(|it| it.name().text);
                let typing = self.scope.typing(&node.child(usize::from(kept_as.is_some()) + 1))?;
                let length = node.get(Rule::element).map(|it| self.scope.formula(&it.child(0))).transpose()?;
                Statement::Temporary {
                    index: self.scope.add_temporary(name(), typing.clone())?,
                    typing,
                    kept_as,
                    length,
                }
            }
            Rule::alias | Rule::each => {
                let operand = self.scope.operand(&node.child(1))?;
                let index = self.scope.add_temporary(name(), Typing::Like(operand.clone()))?;
                match inner.first() {
                    Some(body) => Statement::Each(index, operand, self.block(body)?),
                    None => Statement::Alias(index, operand),
                }
            }
            Rule::number => Statement::Number(self.scope.add_number(name())?, formula()),
            Rule::repeat => {
                Statement::Repeat(self.scope.add_number(name())?, [(); 3].map(|()| formula()), self.block(&inner[0])?)
            }
            Rule::when => {
                let [holds, otherwise] = [0, 1].map(|arm| inner.get(arm).map_or(Ok(Vec::new()), |it| self.block(it)));
                Statement::When(formula(), [holds?, otherwise?])
            }
            Rule::check => Statement::Require(formula(), node.child(1).string()),
            _ => self.call(node, name())?,
        };
        if !inner.is_empty() {
            self.scope.names.truncate(outer);
        }
        Ok(statement)
    }

    fn call(&mut self, node: &Node, name: Name) -> Result<Statement, Diagnostic> {
        if let Some(sequence) = self.sequences.iter().find(|it| it.child(0).pair.as_str() == name.text) {
            return self.inline(sequence, node, name);
        }
        if let Some(signature) = self.declarations.position(&name.text, &[Kind::Emitter]) {
            let argument = |operand: Node| match self.argument(&operand)? {
                Named::Number(Formula::Number(number)) => Ok(Argument::Number(number)),
                Named::Value(Source::Binding(binding)) => Ok(Argument::Binding(binding)),
                _ => Err(operand.error("an emitter takes the pattern's values, and numbers")),
            };
            let arguments = node.all(Rule::operand).map(argument).collect::<Result<Vec<_>, _>>()?;
            self.declarations.signatures[signature].expect_arity(arguments.len(), name.span)?;
            self.writes_result = true;
            return Ok(Statement::Emitter { signature, arguments, span: name.span });
        }
        match BUILTINS.iter().find(|it| it.0 == name.text && position(&self.scope.machine.opcodes, it.0).is_none()) {
            Some(builtin) => self.builtin(builtin, node).map(|it| Statement::Builtin(it.into())),
            None => {
                let instruction = instruction::check(node, &self.scope)?;
                self.writes_result |= instruction.writes_result;
                Ok(Statement::Instruction(instruction.into()))
            }
        }
    }

    fn argument(&self, operand: &Node) -> Result<Named, Diagnostic> {
        let core = operand.child(0);
        match core.rule() {
            _ if operand.children().count() > 1 => {
                Err(operand.error("expected a name or a number; `let` names any operand"))
            }
            Rule::integer => Ok(Named::Number(Formula::Number(integer(&core)? as i64))),
            Rule::formula => self.scope.formula(&core).map(Named::Number),
            _ => self.scope.find(&core.name()),
        }
    }

    /// A sequence sees only its parameters.
    fn inline(&mut self, sequence: &Node, call: &Node, name: Name) -> Result<Statement, Diagnostic> {
        let parameters: Vec<_> = sequence.all(Rule::names).flat_map(|it| it.children()).map(|it| it.name()).collect();
        let arguments = call.all(Rule::operand).map(|it| self.argument(&it)).collect::<Result<Vec<_>, _>>()?;
        if arguments.len() != parameters.len() {
            let message = format!("`{}` takes {} operands, not {}", name.text, parameters.len(), arguments.len());
            return Err(Diagnostic::new(name.span, message));
        } else if self.depth == DEEPEST_CALL {
            return Err(Diagnostic::new(name.span, format!("sequences call each other at most {DEEPEST_CALL} deep")));
        }
        let outer = std::mem::replace(&mut self.scope.names, parameters.into_iter().zip(arguments).collect());
        self.called.push(name.text);
        self.depth += 1;
        let statements = self.block(&sequence.get(Rule::body).expect("a sequence has a body"))?;
        (self.scope.names, self.depth) = (outer, self.depth - 1);
        Ok(Statement::Call(statements))
    }

    fn builtin(
        &mut self,
        &(name, count, fields): &(&'static str, usize, &[&str]),
        node: &Node,
    ) -> Result<Builtin, Diagnostic> {
        let operands = node.all(Rule::operand).map(|it| self.scope.operand(&it)).collect::<Result<Vec<_>, _>>()?;
        let given: Vec<_> = node.all(Rule::field).collect();
        if operands.len() != count || given.iter().map(|it| it.child(0).name().text).ne(fields.iter().copied()) {
            let fields: String = fields.iter().map(|it| format!("`{it}`, ")).collect();
            return Err(node.error(format!("`{name}` takes {fields}{count} operands")));
        }
        let (guard, lanes) = (node.get(Rule::guard), instruction::lanes(node, &self.scope)?);
        let is_placed = matches!(lanes, Lanes::Thread(_) | Lanes::Part(..));
        if name == "send" && !is_placed {
            return Err(node.error("`send` needs `thread` or `lanes(FIRST, COUNT)`"));
        } else if name != "send" && (guard.is_some() || !matches!(lanes, Lanes::Derived)) {
            return Err(node.error(format!("`{name}` chooses its own lanes")));
        }
        self.writes_result |= count == 1 || count == 2 && instruction::is_result(&operands[0])?;
        let fields = given.iter().map(|it| instruction::number(&it.child(1), &self.scope)).collect::<Result<_, _>>()?;
        let guard = guard.map(|it| self.scope.operand(&it.child(0))).transpose()?;
        Ok(Builtin { name, guard, lanes, fields, operands })
    }
}

/// All that are in some statements, each with the features that must be there, or not, for it to be reached.
fn flatten<'s>(
    statements: &'s [Statement],
    features: &[(usize, bool)],
    all: &mut Vec<(&'s Statement, Vec<(usize, bool)>)>,
) {
    for statement in statements {
        all.push((statement, features.to_vec()));
        match statement {
            Statement::Repeat(.., body) | Statement::Each(.., body) | Statement::Call(body) => {
                flatten(body, features, all)
            }
            Statement::When(condition, arms) => {
                for (arm, holds) in arms.iter().zip([true, false]) {
                    let asked = condition.as_feature().map(|(feature, is_there)| (feature, is_there == holds));
                    flatten(arm, &[features, asked.as_slice()].concat(), all);
                }
            }
            _ => {}
        }
    }
}

impl Sequence {
    fn all(&self) -> impl Iterator<Item = (&Statement, Vec<(usize, bool)>)> {
        let mut all = Vec::new();
        flatten(&self.statements, &[], &mut all);
        all.into_iter()
    }

    pub fn emitters(&self) -> impl Iterator<Item = usize> {
        self.all().filter_map(|(statement, _)| match statement {
            Statement::Emitter { signature, .. } => Some(*signature),
            _ => None,
        })
    }

    /// Whether the result may be written while an operand is still to be read.
    pub fn writes_early(&self) -> bool {
        self.statements.iter().rev().enumerate().any(|(from_end, statement)| match statement {
            Statement::Instruction(it) => it.writes_result && from_end > 0,
            Statement::Temporary { .. } | Statement::Number(..) | Statement::Require(..) => false,
            Statement::Call(body) => body.iter().any(|it| !matches!(it, Statement::Require(..))),
            _ => true,
        })
    }

    pub fn packs_used(&self) -> bool {
        let is_used = |(_, value): &(usize, FieldValue)| matches!(value, FieldValue::Used(_));
        self.all()
            .any(|(statement, _)| matches!(statement, Statement::Instruction(it) if it.fields.iter().any(is_used)))
    }

    /// Checks the operands' types at one typing of the pattern, and tells where each statement can run.
    pub fn needs(
        &self,
        declarations: &Declarations,
        machine: &Machine,
        bindings: &[Binding],
        instance: &Instance,
    ) -> Result<Vec<Need>, Diagnostic> {
        let scope = Scope { temporaries: self.temporaries.clone(), ..Scope::new(machine, bindings) };
        let mut needs = Vec::new();
        for (statement, features) in self.all() {
            let (having, what, span) = match statement {
                Statement::Instruction(instruction) => instruction.needs(&scope, instance)?,
                Statement::Emitter { signature, span, .. } => {
                    let signature = &declarations.signatures[*signature];
                    (platforms_with(machine, &signature.needs), format!("`{}`", signature.name.text), Some(*span))
                }
                Statement::Builtin(builtin) => {
                    builtin.operands.iter().try_for_each(|it| scope.value(it, instance).map(drop))?;
                    continue;
                }
                _ => continue,
            };
            let skipping = |&(feature, is_there): &(usize, bool)| -> Platforms {
                if is_there { !platforms_with(machine, &[feature]) } else { platforms_with(machine, &[feature]) }
            };
            needs.push((features.iter().map(skipping).fold(having, |all, more| all | more), what, span));
        }
        Ok(needs)
    }
}
