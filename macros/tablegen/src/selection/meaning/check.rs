//! Checks `meaning` and `function` items.

use super::body::{self, QUERIES, Surroundings};
use super::head::Head;
use super::model::{Form, Meaning, Meanings, Source, Subject, View};
use super::primitive::{PRIMITIVES, Sort};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::machine::model::{Machine, PredicateUse};
use crate::selection::grammar::{Node, Rule};
use crate::selection::signature::Declarations;

pub(in crate::selection) fn check(
    meanings: &[Node],
    functions: &[Node],
    declarations: &Declarations,
    machine: &Machine,
    diagnostics: &mut Diagnostics,
) -> Meanings {
    for (index, name) in functions.iter().map(|function| function.child(0).name()).enumerate() {
        let mut earlier = functions[..index].iter().map(|other| other.child(0).name());
        if let Some(first) = earlier.find(|other| other.text == name.text) {
            diagnostics.push(Diagnostic::duplicate("function", &name, first.span));
        }
        if PRIMITIVES.iter().map(|primitive| primitive.name).chain(QUERIES).any(|other| other == name.text) {
            diagnostics.push(Diagnostic::new(name.span, format!("`{}` is a primitive", name.text)));
        }
    }
    let mut is_called = vec![false; functions.len()];
    let mut free = Vec::new();
    let check = |node| {
        let head = Head::check(node, declarations, machine, &mut free);
        diagnostics.take(head.and_then(|head| meaning(node, head, functions, machine, &mut is_called)))
    };
    let mut stated: Vec<_> = meanings.iter().filter_map(check).collect();
    // A function is checked where it is called.
    if diagnostics.is_empty() {
        for name in functions.iter().zip(is_called).filter(|(_, called)| !called).map(|(it, _)| it.child(0).name()) {
            diagnostics.push(Diagnostic::new(name.span, format!("no meaning calls `{}`", name.text)));
        }
    }
    arrange(&mut stated, diagnostics);
    Meanings { stated, free, functions: functions.iter().map(source).collect() }
}

fn source(node: &Node) -> Source {
    let lines = node.item.text.lines().map(str::trim_end).filter(|line| !line.is_empty());
    Source { text: lines.collect::<Vec<_>>().join("\n"), docs: node.item.docs.clone() }
}

fn meaning(
    node: &Node,
    head: Head,
    functions: &[Node],
    machine: &Machine,
    is_called: &mut [bool],
) -> Result<Meaning, Diagnostic> {
    let opcode = if let Subject::Opcode(index) = head.subject { Some(&machine.opcodes[index]) } else { None };
    let around = Surroundings {
        machine,
        functions,
        fields: opcode.map_or(&[], |opcode| &opcode.fields),
        has_predicate: opcode.is_some_and(|opcode| opcode.effects.predicate == PredicateUse::Chooses),
    };
    let computation = node.get(Rule::computation).expect("a meaning has a right side");
    let mut code = |is_float: &dyn Fn(usize) -> bool| {
        let sort = |view, place| if view == View::Typed && is_float(place) { Sort::Real } else { Sort::Integer };
        let inputs = head.inputs.iter().map(|(name, view, place)| (name.clone(), *view, sort(*view, *place)));
        body::check(&computation, &around, &inputs.collect::<Vec<_>>(), &head.outputs, is_called)
    };
    let mut forms = Vec::new();
    for types in &head.typings {
        let is_float = |place: usize| types[place] & head.floats != 0;
        let on_numbers = code(&is_float)?;
        let copies = !on_numbers.computes_reals
            && on_numbers.body.values.iter().all(|(_, sort)| *sort == Sort::Real)
            && head.output_places.iter().all(|place| is_float(*place));
        let on_bits = copies.then(|| code(&|_| false)).transpose()?;
        forms.push(Form { types: types.clone(), code: on_numbers, on_bits });
    }
    let outputs = head.outputs.iter().map(|(_, output)| *output).collect();
    let (Head { subject, settings, .. }, is_folded) = (head, node.get(Rule::unfolded).is_none());
    Ok(Meaning { subject, source: source(node), span: node.child(0).span(), settings, outputs, is_folded, forms })
}

impl Meaning {
    fn overlaps(&self, other: &Self) -> bool {
        let differs = |(field, value): &(usize, u32)| other.settings.iter().any(|it| it.0 == *field && it.1 != *value);
        let meet = |a: &Form, b: &Form| a.types.iter().zip(&b.types).all(|(a, b)| a & b != 0);
        !self.settings.iter().any(differs) && self.forms.iter().any(|a| other.forms.iter().any(|b| meet(a, b)))
    }

    fn lies_within(&self, other: &Self) -> bool {
        let within = |a: &Form, b: &Form| a.types.iter().zip(&b.types).all(|(a, b)| a & !b == 0);
        other.settings.iter().all(|setting| self.settings.contains(setting))
            && self.forms.iter().all(|a| other.forms.iter().any(|b| within(a, b)))
    }
}

/// Puts the more specific meanings of each subject first, and refuses two of which neither is.
fn arrange(stated: &mut [Meaning], diagnostics: &mut Diagnostics) {
    let breadth =
        |meaning: &Meaning| meaning.forms.iter().flat_map(|it| &it.types).map(|it| it.count_ones()).sum::<u32>();
    stated.sort_by_key(|meaning| (meaning.subject, std::cmp::Reverse(meaning.settings.len()), breadth(meaning)));
    for group in stated.chunk_by(|a, b| a.subject == b.subject) {
        for (index, later) in group.iter().enumerate() {
            let is_decided = |first: &Meaning| first.lies_within(later) && !later.lies_within(first);
            if let Some(first) = group[..index].iter().find(|first| first.overlaps(later) && !is_decided(first)) {
                let error = Diagnostic::new(later.span, "two meanings overlap, and neither is more specific");
                diagnostics.push(error.label(first.span, "the other one"));
            }
        }
    }
}
