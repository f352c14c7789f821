//! Checks `effects`: what an instruction reads and writes, beyond what its operands' declarations say.

use super::expression::{Scope, Sort};
use super::grammar::{Node, Rule};
use super::model::{Effects, Machine, PredicateUse, Target, Usage, find, position};
use super::vocabulary::STATES;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::Name;

/// The items that name one opcode add up.
pub(super) fn check(machine: &mut Machine, nodes: &[Node], diagnostics: &mut Diagnostics) {
    for node in nodes {
        for name in node.names() {
            let Some(index) = diagnostics.take(find(&machine.opcodes, &name)) else { continue };
            let mut effects = std::mem::take(&mut machine.opcodes[index].effects);
            let opcode = &machine.opcodes[index];
            let scope = Scope { machine, operands: &opcode.operands, fields: &opcode.fields, extension: None };
            let is_predicated = opcode.allows.iter().any(|modifier| modifier == "predicate");
            let added =
                node.children().skip(1).try_for_each(|clause| add(&mut effects, &clause, &scope, is_predicated));
            diagnostics.take(added.map_err(|error| error.label(opcode.name.span, "in the effects of this")));
            machine.opcodes[index].effects = effects;
        }
    }
}

fn add(effects: &mut Effects, clause: &Node, scope: &Scope, is_predicated: bool) -> Result<(), Diagnostic> {
    match clause.rule() {
        Rule::predicate if !is_predicated => return Err(clause.error("the opcode does not allow a predicate")),
        Rule::predicate if effects.predicate != PredicateUse::Masks => {
            return Err(clause.error("the predicate's use is stated twice"));
        }
        Rule::predicate if clause.child(0).string() == "chooses" => effects.predicate = PredicateUse::Chooses,
        Rule::predicate => effects.predicate = PredicateUse::Written,
        Rule::halves => {
            let at = find(scope.operands, &clause.child(0).name())?;
            if !scope.operands[at].is_output || effects.halves.replace(at).is_some() {
                return Err(clause.child(0).error("only one operand has halves, and it is an `out`"));
            }
        }
        Rule::size => {
            for name in clause.names() {
                let at = find(scope.operands, &name)?;
                if scope.operands[at].size.is_some() || effects.sizes.iter().any(|(other, _)| *other == at) {
                    return Err(Diagnostic::new(name.span, format!("`{}` has a size already", name.text)));
                }
                effects.sizes.push((at, scope.stated(&clause.child(1), Sort::Number)?));
            }
        }
        Rule::usage => {
            for name in clause.names() {
                effects.usages.push(usage(&name, clause, scope)?);
            }
        }
        _ => {}
    }
    Ok(())
}

fn usage(name: &Name, clause: &Node, scope: &Scope) -> Result<Usage, Diagnostic> {
    let states = STATES.iter().map(|(state, _)| *state);
    let state = states.clone().position(|state| state == name.text).map(Target::State);
    let target = position(scope.operands, &name.text).map(Target::Operand).or(state).ok_or_else(|| {
        let operands = scope.operands.iter().map(|operand| operand.name.text.as_str());
        Diagnostic::unknown("operand or state", name, operands.chain(states.map(|it| it as &str)))
    })?;
    let size = clause.get(Rule::expression);
    if let (Target::Operand(_), Some(size)) = (target, &size) {
        return Err(size.error("an operand gets its size from `size`"));
    }
    let condition = clause.get(Rule::condition).map(|condition| scope.stated(&condition.child(0), Sort::Boolean));
    Ok(Usage {
        verb: clause.child(0).string(),
        target,
        size: size.map(|size| scope.stated(&size, Sort::Number)).transpose()?,
        condition: condition.transpose()?,
    })
}
