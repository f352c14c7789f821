//! The right side of a meaning: the expressions of a `rewrite`, over primitives in place of operations.

use super::model::{Application, Body, Code, MOST_INPUTS, Output, Slot, Term, View};
use super::primitive::{PRIMITIVES, Primitive, Sort, Takes};
use crate::diagnostic::Diagnostic;
use crate::machine::model::{Field, Machine, find, position};
use crate::selection::grammar::{Node, Number, Rule};
use crate::source::Name;

/// Functions are written out where they are called, which must not grow without end.
const MOST_TERMS: usize = 2000;
const MOST_CALL_DEPTH: usize = 16;

const FORMATS: [(&str, &str); 3] = [("f16", "Half"), ("f32", "Single"), ("f64", "Double")];
const ROUNDINGS: [(&str, &str); 4] =
    [("rte", "NearestTiesToEven"), ("rtp", "TowardPositive"), ("rtn", "TowardNegative"), ("rtz", "TowardZero")];
/// What can be asked of an operand's type.
pub(super) const QUERIES: [&str; 2] = ["width", "is_signed"];

#[derive(Clone)]
struct Binding {
    name: Name,
    /// An output has none.
    value: Option<(usize, Sort)>,
    slot: Option<Slot>,
}

/// What the right side may use.
pub(super) struct Surroundings<'a> {
    pub machine: &'a Machine,
    pub functions: &'a [Node<'a>],
    /// Of an opcode.
    pub fields: &'a [Field],
    pub has_predicate: bool,
}

struct Checker<'a> {
    around: &'a Surroundings<'a>,
    is_called: &'a mut [bool],
    operands: usize,
    fields: Vec<usize>,
    computes_reals: bool,
    locals: usize,
    terms: usize,
    depth: usize,
}

/// Checks `computation` for inputs of these sorts. `is_called` gains the functions that it calls.
pub(super) fn check(
    computation: &Node,
    around: &Surroundings,
    inputs: &[(Name, View, Sort)],
    outputs: &[(Name, Output)],
    is_called: &mut [bool],
) -> Result<Code, Diagnostic> {
    let mut scope = Vec::new();
    let mut reads = Vec::new();
    for (index, (name, view, sort)) in inputs.iter().enumerate() {
        declare(
            &mut scope,
            Binding { name: name.clone(), value: Some((index, *sort)), slot: Some(Slot::Input(index)) },
        )?;
        reads.push((index, Term::Read(index, *view, *sort)));
    }
    let stated = outputs.iter().enumerate().filter(|(_, (_, output))| *output != Output::HighHalf);
    for (index, (name, _)) in stated.clone() {
        declare(&mut scope, Binding { name: name.clone(), value: None, slot: Some(Slot::Output(index)) })?;
    }
    let (operands, fields) = (inputs.len(), Vec::new());
    let mut checker =
        Checker { around, is_called, operands, fields, computes_reals: false, locals: operands, terms: 0, depth: 0 };
    let mut body = checker.body(computation, scope, reads, stated.count())?;
    if outputs.iter().any(|(_, output)| *output == Output::HighHalf) {
        checker.split_halves(&mut body, computation)?;
    }
    if operands + checker.fields.len() > MOST_INPUTS {
        return Err(computation.error(format!("a meaning takes at most {MOST_INPUTS} operands and fields")));
    }
    let real_inputs = inputs.iter().enumerate().map(|(index, input)| u8::from(input.2 == Sort::Real) << index).sum();
    Ok(Code { body, real_inputs, fields: checker.fields, computes_reals: checker.computes_reals })
}

fn declare(scope: &mut Vec<Binding>, binding: Binding) -> Result<(), Diagnostic> {
    if let Some(first) = scope.iter().find(|other| other.name.text == binding.name.text) {
        return Err(Diagnostic::duplicate("value", &binding.name, first.name.span));
    }
    scope.push(binding);
    Ok(())
}

fn bound_by<'a>(scope: &'a [Binding], node: &Node) -> Option<&'a Binding> {
    scope.iter().find(|binding| node.rule() == Rule::name && binding.name.text == node.pair.as_str())
}

fn mismatch(node: &Node, expected: Sort, found: Sort) -> Diagnostic {
    let help = "`a:u` takes a float's bits, `convert` makes a real of an integer, and `where` keeps types out";
    node.error(format!("type mismatch: expected {}, found {}", expected.name(), found.name())).help(help)
}

fn expect_count(name: &Name, expected: usize, found: usize) -> Result<(), Diagnostic> {
    let message = || format!("`{}` takes {expected} operands, not {found}", name.text);
    if expected == found { Ok(()) } else { Err(Diagnostic::new(name.span, message())) }
}

/// The Rust name of the one word among `nodes`, if there is any.
fn setting(what: &str, nodes: &[Node], known: &[(&str, &'static str)]) -> Result<Option<&'static str>, Diagnostic> {
    if let Some(second) = nodes.get(1) {
        return Err(second.error(format!("a primitive has one {what}")));
    }
    let variant = |name: Name| match known.iter().find(|(word, _)| *word == name.text) {
        Some((_, variant)) => Ok(*variant),
        None => Err(Diagnostic::unknown(what, &name, known.iter().map(|(word, _)| *word))),
    };
    nodes.first().map(|node| variant(node.name())).transpose()
}

impl Checker<'_> {
    fn body(
        &mut self,
        computation: &Node,
        mut scope: Vec<Binding>,
        mut definitions: Vec<(usize, Term)>,
        count: usize,
    ) -> Result<Body, Diagnostic> {
        for definition in computation.all(Rule::definition) {
            let binding = self.define(definition.child(0).name(), &definition.child(1), &scope, &mut definitions)?;
            declare(&mut scope, binding)?;
        }
        let results = computation.get(Rule::values).expect("a computation has values");
        let values: Vec<_> = results.children().map(|value| self.value(&value, &scope)).collect::<Result<_, _>>()?;
        if values.len() != count {
            return Err(results.error(format!("expected {count} values, found {}", values.len())));
        }
        Ok(Body { definitions, values })
    }

    /// Another name for an operand keeps its type, which `width` can then ask for.
    fn define(
        &mut self,
        name: Name,
        value: &Node,
        scope: &[Binding],
        definitions: &mut Vec<(usize, Term)>,
    ) -> Result<Binding, Diagnostic> {
        if let Some(binding) = bound_by(scope, value) {
            return Ok(Binding { name, ..binding.clone() });
        }
        let (term, sort) = self.value(value, scope)?;
        Ok(Binding { name, value: Some((self.keep(term, definitions), sort)), slot: None })
    }

    fn keep(&mut self, term: Term, definitions: &mut Vec<(usize, Term)>) -> usize {
        definitions.push((self.locals, term));
        self.locals += 1;
        self.locals - 1
    }

    /// Makes the body's one value into its two halves.
    fn split_halves(&mut self, body: &mut Body, computation: &Node) -> Result<(), Diagnostic> {
        let (whole, sort) = body.values.remove(0);
        if sort != Sort::Integer {
            return Err(mismatch(computation, Sort::Integer, sort));
        }
        let whole = self.keep(whole, &mut body.definitions);
        let primitive = PRIMITIVES.iter().find(|primitive| primitive.name == "shift_right").expect("it is listed");
        let operands = vec![Term::Local(whole), Term::Width(Slot::Output(0))];
        let high = Application { primitive, operands, is_on_reals: false, format: None, round: None, bound: None };
        body.values = vec![(Term::Local(whole), sort), (Term::Apply(high), sort)];
        Ok(())
    }

    fn value(&mut self, node: &Node, scope: &[Binding]) -> Result<(Term, Sort), Diagnostic> {
        self.terms += 1;
        if self.terms > MOST_TERMS {
            return Err(node.error(format!("a meaning has at most {MOST_TERMS} terms, with those of its functions")));
        }
        match node.rule() {
            Rule::name => self.name(node, scope),
            Rule::literal if node.get(Rule::union).is_some() => Err(node.error("a number in a meaning has no type")),
            Rule::literal => Ok(match Number::of(&node.child(0))? {
                Number::Integer(value) => (Term::Integer(value), Sort::Integer),
                Number::Float(bits) => {
                    self.computes_reals = true;
                    (Term::Real(bits), Sort::Real)
                }
            }),
            _ => self.application(node, scope),
        }
    }

    fn name(&mut self, node: &Node, scope: &[Binding]) -> Result<(Term, Sort), Diagnostic> {
        let (name, is_outermost) = (node.name(), self.depth == 0);
        if let Some(binding) = bound_by(scope, node) {
            let (local, sort) = binding.value.ok_or_else(|| node.error("an output has no value to read"))?;
            return Ok((Term::Local(local), sort));
        }
        if is_outermost && self.around.has_predicate && name.text == "predicate" {
            return Ok((Term::Predicate, Sort::Integer));
        }
        let fields = if is_outermost { self.around.fields } else { &[] };
        let Some(field) = position(fields, &name.text) else {
            let known = scope.iter().map(|binding| &binding.name).chain(fields.iter().map(|field| &field.name));
            return Err(Diagnostic::unknown("value", &name, known.map(|name| name.text.as_str())));
        };
        if !self.fields.contains(&field) {
            self.fields.push(field);
        }
        let input = self.operands + self.fields.iter().take_while(|other| **other != field).count();
        Ok((Term::Read(input, View::Typed, Sort::Integer), Sort::Integer))
    }

    fn application(&mut self, node: &Node, scope: &[Binding]) -> Result<(Term, Sort), Diagnostic> {
        let name = node.get(Rule::callee).expect("an application has a name").name();
        let is_value = |child: &Node| matches!(child.rule(), Rule::application | Rule::literal | Rule::name);
        let arguments: Vec<_> = node.children().filter(is_value).collect();
        let formats = node.all(Rule::annotation).flat_map(|annotation| annotation.child(0).children());
        let format = setting("format", &formats.collect::<Vec<_>>(), &FORMATS)?;
        let round = setting("rounding mode", &node.all(Rule::qualifier).collect::<Vec<_>>(), &ROUNDINGS)?;
        let functions = self.around.functions.iter().map(|function| function.child(0).pair.as_str());

        let mut rounds = false;
        let result = if let Some(primitive) = PRIMITIVES.iter().find(|primitive| primitive.name == name.text) {
            expect_count(&name, primitive.operands.len(), arguments.len())?;
            let (application, sort) = self.primitive(primitive, &arguments, scope)?;
            rounds = primitive.rounds && application.is_on_reals;
            (Term::Apply(Application { format, round, ..application }), sort)
        } else if let Some(index) = functions.clone().position(|other| other == name.text) {
            self.call(index, &name, &arguments, scope)?
        } else if QUERIES.contains(&name.text.as_str()) {
            expect_count(&name, 1, arguments.len())?;
            let slot = bound_by(scope, &arguments[0]).and_then(|binding| binding.slot);
            let slot = slot.ok_or_else(|| arguments[0].error("only an operand has a type to ask about"))?;
            (if name.text == "width" { Term::Width(slot) } else { Term::IsSigned(slot) }, Sort::Integer)
        } else {
            let known = PRIMITIVES.iter().map(|primitive| primitive.name).chain(QUERIES).chain(functions);
            return Err(Diagnostic::unknown("primitive or function", &name, known));
        };
        if !rounds && (format.is_some() || round.is_some()) {
            return Err(node.error(format!("`{}` rounds nothing here, so it takes no format and no mode", name.text)));
        }
        Ok(result)
    }

    fn primitive(
        &mut self,
        primitive: &'static Primitive,
        arguments: &[Node],
        scope: &[Binding],
    ) -> Result<(Application, Sort), Diagnostic> {
        let (mut alike, mut bound, mut operands) = (None, None, Vec::new());
        for (argument, (_, takes)) in arguments.iter().zip(primitive.operands) {
            if *takes == Takes::Bound {
                let enums = &self.around.machine.enums;
                let bounds = position(enums, "approximation").map_or(&[][..], |index| &enums[index].variants);
                bound = Some(bounds[find(bounds, &argument.name())?].name.clone());
                continue;
            }
            let (term, found) = self.value(argument, scope)?;
            let expected = if let Takes::Only(sort) = takes { *sort } else { *alike.get_or_insert(found) };
            if found != expected {
                return Err(mismatch(argument, expected, found));
            }
            operands.push(term);
        }
        let is_on_reals = primitive.name != "choose" && primitive.is_on_reals(alike);
        self.computes_reals |= is_on_reals;
        let sort = if let Takes::Only(sort) = primitive.result { sort } else { alike.expect("an operand is alike") };
        Ok((Application { primitive, is_on_reals, format: None, round: None, bound, operands }, sort))
    }

    fn call(
        &mut self,
        index: usize,
        name: &Name,
        arguments: &[Node],
        scope: &[Binding],
    ) -> Result<(Term, Sort), Diagnostic> {
        let function = &self.around.functions[index];
        let parameters: Vec<_> = function.child(1).children().map(|parameter| parameter.name()).collect();
        expect_count(name, parameters.len(), arguments.len())?;
        if self.depth == MOST_CALL_DEPTH {
            return Err(Diagnostic::new(name.span, "a function cannot call itself, nor may calls nest so deep"));
        }
        self.is_called[index] = true;
        let (mut inner, mut definitions) = (Vec::new(), Vec::new());
        for (parameter, argument) in parameters.into_iter().zip(arguments) {
            declare(&mut inner, self.define(parameter, argument, scope, &mut definitions)?)?;
        }
        self.depth += 1;
        let body = self.body(&function.child(2), inner, definitions, 1);
        self.depth -= 1;
        let body = body.map_err(|error| if self.depth == 0 { error.label(name.span, "called here") } else { error })?;
        let sort = body.values[0].1;
        Ok((Term::Block(body), sort))
    }
}
