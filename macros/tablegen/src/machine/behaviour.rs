//! Checks `behaviour`, `settings` and `values`: what a message does, and which operand serves for what.

use super::expression::{Scope, Sort};
use super::grammar::{Node, Rule};
use super::model::{Behaviour, FieldKind, Machine, Opcode, Stated, WordMap, find, position};
use super::shared;
use super::vocabulary::{
    FIELD_ROLES, KINDS, Kind, ROLES, SETTINGS, Value, WORD_LISTS, WordList, find_role, find_term, role_named,
};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::{Name, Span};

pub(super) fn check_values(machine: &mut Machine, nodes: &[Node], diagnostics: &mut Diagnostics) {
    for node in nodes {
        diagnostics.take(values(machine, node));
    }
}

/// Several items may speak of one enum, so that a file can add to it.
fn values(machine: &mut Machine, node: &Node) -> Result<(), Diagnostic> {
    let enumeration = find(&machine.enums, &node.child(0).name())?;
    let list = find_term("list of words", WORD_LISTS.iter().map(|list| list.name), &node.child(1).name())?;
    let at = machine.word_map(enumeration, list).unwrap_or_else(|| {
        let words = vec![None; machine.enums[enumeration].variants.len()];
        machine.word_maps.push(WordMap { enumeration, list, words, otherwise: None });
        machine.word_maps.len() - 1
    });
    for entry in node.all(Rule::pairing).chain(node.all(Rule::otherwise)) {
        let (map, name) = (&mut machine.word_maps[at], entry.child(0).name());
        let (place, word) = match entry.rule() {
            Rule::pairing => {
                (&mut map.words[find(&machine.enums[enumeration].variants, &name)?], entry.child(1).name())
            }
            _ => (&mut map.otherwise, name.clone()),
        };
        if let Some((_, first)) = place.replace((WORD_LISTS[list].find(&word)?, name.span)) {
            return Err(Diagnostic::duplicate("the entry", &name, first));
        }
    }
    Ok(())
}

pub(super) fn check(machine: &mut Machine, nodes: &[Node], lists: &[Node], diagnostics: &mut Diagnostics) {
    shared::check_names("list of settings", lists, diagnostics);
    for node in nodes {
        for name in node.names() {
            diagnostics.take(state(machine, &name, node, lists));
        }
    }
    for opcode in machine.opcodes.iter_mut().filter(|opcode| opcode.is_message && opcode.behaviour.is_none()) {
        opcode.roles = with_named_roles(opcode, Vec::new(), |_| true);
    }
}

/// The entries of one of a kind's lists: the alternatives of each, and whether it may be left out.
fn entries(list: &'static str) -> impl Iterator<Item = (Vec<&'static str>, bool)> {
    list.split_whitespace().map(|entry| (entry.trim_end_matches('?').split('|').collect(), entry.ends_with('?')))
}

fn admits(list: &'static str, word: &str) -> bool {
    entries(list).any(|(words, _)| words.contains(&word))
}

fn first_missing(list: &'static str, is_given: impl Fn(&str) -> bool) -> Option<&'static str> {
    let mut required = entries(list).filter(|(_, is_optional)| !is_optional);
    required.find(|(words, _)| !words.iter().any(|word| is_given(word))).map(|(words, _)| words[0])
}

fn is_of_field(role: usize) -> bool {
    FIELD_ROLES.contains(&ROLES[role].0)
}

fn state(machine: &mut Machine, name: &Name, node: &Node, lists: &[Node]) -> Result<(), Diagnostic> {
    let index = find(&machine.opcodes, name)?;
    let opcode = &machine.opcodes[index];
    if let Some(first) = &opcode.behaviour {
        return Err(Diagnostic::duplicate("the behaviour of", name, first.span));
    }
    let kind = find_term("kind of behaviour", KINDS.iter().map(|kind| kind.name), &node.child(1).name())?;
    let clauses = shared::gather("list of settings", &node.child(2), lists)?;
    let scope = Scope { machine, operands: &opcode.operands, fields: &opcode.fields, extension: None };
    let checker = Checker { opcode, kind: &KINDS[kind], scope, clauses: &clauses, span: name.span };
    let whose = |error: Diagnostic| error.label(opcode.name.span, format!("in the behaviour of `{}`", name.text));
    let (roles, rest) = (checker.roles().map_err(whose)?, checker.rest().map_err(whose)?);
    checker.check_roles(&roles, &rest).map_err(whose)?;
    let behaviour = Behaviour { span: name.span, kind, rest, settings: checker.settings().map_err(whose)? };
    let opcode = &mut machine.opcodes[index];
    (opcode.roles, opcode.behaviour) = (roles, Some(behaviour));
    Ok(())
}

/// Adds to `stated` the operands and fields that are named as a role which is still free.
fn with_named_roles(
    opcode: &Opcode,
    mut stated: Vec<(usize, usize)>,
    is_admitted: impl Fn(usize) -> bool,
) -> Vec<(usize, usize)> {
    let operands = opcode.operands.iter().enumerate().filter(|(_, operand)| !operand.variadic);
    let operands = operands.map(|(at, operand)| (at, &operand.name, false));
    let fields = opcode.fields.iter().enumerate().map(|(at, field)| (at, &field.name, true));
    for (at, name, is_field) in operands.chain(fields) {
        if let Some(role) = role_named(&name.text).filter(|&role| is_of_field(role) == is_field && is_admitted(role))
            && !stated.iter().any(|&(other, place)| other == role || (is_of_field(other), place) == (is_field, at))
        {
            stated.push((role, at));
        }
    }
    stated
}

type Rest = Vec<(Option<usize>, Option<Stated>)>;

struct Checker<'a> {
    opcode: &'a Opcode,
    kind: &'static Kind,
    scope: Scope<'a>,
    clauses: &'a [Node<'a>],
    /// Where the behaviour names the opcode.
    span: Span,
}

impl<'a> Checker<'a> {
    fn all(&self, rule: Rule) -> impl Iterator<Item = &'a Node<'a>> {
        self.clauses.iter().filter(move |clause| clause.rule() == rule)
    }

    fn has_role(&self, role: usize) -> bool {
        self.kind.roles.is_none_or(|roles| admits(roles, ROLES[role].0))
    }

    fn role(&self, name: &Name) -> Result<usize, Diagnostic> {
        Some(find_role(name)?).filter(|&role| self.has_role(role)).ok_or_else(|| {
            Diagnostic::new(name.span, format!("the kind `{}` has no role `{}`", self.kind.name, name.text))
        })
    }

    fn roles(&self) -> Result<Vec<(usize, usize)>, Diagnostic> {
        let mut stated = Vec::new();
        for entry in self.all(Rule::roles).flat_map(Node::children) {
            let (name, holder) = (entry.child(0).name(), entry.children().last().expect("a role has a name").name());
            let role = self.role(&name)?;
            if stated.iter().any(|&(other, _)| other == role) {
                return Err(entry.error(format!("the role `{}` is given twice", name.text)));
            }
            let Opcode { operands, fields, .. } = self.opcode;
            stated.push((role, if is_of_field(role) { find(fields, &holder)? } else { find(operands, &holder)? }));
        }
        Ok(with_named_roles(self.opcode, stated, |role| self.has_role(role)))
    }

    fn rest(&self) -> Result<Rest, Diagnostic> {
        let member = |member: Node| {
            let name = member.child(0).name();
            let role = (name.text != "_").then(|| self.role(&name)).transpose()?;
            if !self.opcode.operands.last().is_some_and(|last| last.variadic) || role.is_some_and(is_of_field) {
                return Err(member.error("`rest` lists the operands that `...` stands for"));
            }
            let Some(condition) = member.get(Rule::expression) else { return Ok((role, None)) };
            match self.scope.stated(&condition, Sort::Boolean)? {
                (formula, _) if formula.needs_words() => Err(condition.error("only a setting can use `values`")),
                stated => Ok((role, Some(stated))),
            }
        };
        self.all(Rule::rest).flat_map(Node::children).map(member).collect()
    }

    fn check_roles(&self, roles: &[(usize, usize)], rest: &Rest) -> Result<(), Diagnostic> {
        let (kind, operands) = (self.kind, &self.opcode.operands);
        let fail = |message: String| Err(Diagnostic::new(self.span, message));
        let holder = |word: &str| roles.iter().find(|&&(role, _)| ROLES[role].0 == word).map(|&(_, at)| at);
        for (at, operand) in operands.iter().enumerate() {
            let has_role = roles.iter().any(|&(role, place)| !is_of_field(role) && place == at);
            let is_resource = operand.kinds.iter().any(|kind| kind == "surface" || kind == "sampler");
            if !(has_role || operand.variadic && !rest.is_empty()) && (kind.roles.is_some() || is_resource) {
                return fail(format!("the operand `{}` has no role", operand.name.text));
            }
        }
        let is_in_rest = |word: &str| rest.iter().any(|(role, _)| role.is_some_and(|role| ROLES[role].0 == word));
        if let Some(role) = first_missing(kind.roles.unwrap_or(""), |word| holder(word).is_some() || is_in_rest(word)) {
            return fail(format!("the kind `{}` needs an operand with the role `{role}`", kind.name));
        }
        if kind.roles.is_some() && holder("data").is_some_and(|at| operands[at].is_output != kind.returns_data) {
            let must = if kind.returns_data { "must" } else { "cannot" };
            return fail(format!("the data of the kind `{}` {must} be an `out` operand", kind.name));
        }
        let field = |word| holder(word).map(|at| &self.opcode.fields[at].kind);
        let model = position(&self.scope.machine.enums, "lsc_model").map(FieldKind::Enum);
        if field("model").is_some_and(|kind| Some(kind) != model.as_ref())
            || field("null_mask").is_some_and(|kind| !matches!(kind, FieldKind::Flag(_)))
        {
            return fail("type mismatch: the role `model` is for an `lsc_model`, and `null_mask` for a flag".into());
        }
        Ok(())
    }

    fn settings(&self) -> Result<Vec<(usize, Stated)>, Diagnostic> {
        let (mut settings, mut names) = (Vec::new(), Vec::<Name>::new());
        for clause in self.all(Rule::assignment) {
            let name = clause.child(0).name();
            let setting = find_term("setting", SETTINGS.iter().map(|(name, ..)| *name), &name)?;
            if name.text != "modelled" && !admits(self.kind.settings, &name.text) {
                let message = format!("the kind `{}` has no setting `{}`", self.kind.name, name.text);
                return Err(Diagnostic::new(name.span, message));
            }
            if let Some(first) = names.iter().find(|other| other.text == name.text) {
                return Err(Diagnostic::duplicate("setting", &name, first.span));
            }
            let sort = match SETTINGS[setting].1 {
                Value::Number(_) | Value::Derived => Sort::Number,
                Value::Flag(_) => Sort::Boolean,
                Value::Word(list) => Sort::Word(WordList::position(list).expect("a setting's list exists")),
            };
            settings.push((setting, self.scope.stated(&clause.child(1), sort)?));
            names.push(name);
        }
        match first_missing(self.kind.settings, |word| names.iter().any(|name| name.text == word)) {
            Some(name) => {
                Err(Diagnostic::new(self.span, format!("the kind `{}` needs the setting `{name}`", self.kind.name)))
            }
            None => Ok(settings),
        }
    }
}
