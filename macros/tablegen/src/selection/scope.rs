//! The names that a rule's statements can use.

use super::pattern::Binding;
use super::terms::{Formula, Source, Typing};
use crate::diagnostic::Diagnostic;
use crate::machine::model::Machine;
use crate::source::Name;

#[derive(Clone)]
pub(super) enum Named {
    Value(Source),
    Number(Formula),
}

pub(super) struct Scope<'a> {
    pub machine: &'a Machine,
    pub bindings: &'a [Binding],
    pub names: Vec<(Name, Named)>,
    /// Of the whole rule, whether or not their names can be seen.
    pub temporaries: Vec<Typing>,
    pub numbers: usize,
}

impl<'a> Scope<'a> {
    pub fn new(machine: &'a Machine, bindings: &'a [Binding]) -> Self {
        let names =
            bindings.iter().enumerate().map(|(index, it)| (it.name.clone(), Named::Value(Source::Binding(index))));
        Self { machine, bindings, names: names.collect(), temporaries: Vec::new(), numbers: 0 }
    }

    pub fn get(&self, name: &str) -> Option<Named> {
        let named = self.names.iter().find(|(known, _)| known.text == name).map(|(_, named)| named.clone());
        named.or((name == "result").then_some(Named::Value(Source::Result)))
    }

    pub fn find(&self, name: &Name) -> Result<Named, Diagnostic> {
        self.get(&name.text)
            .ok_or_else(|| Diagnostic::unknown("value", name, self.names.iter().map(|it| it.0.text.as_str())))
    }

    pub fn declare(&mut self, name: Name, named: Named) -> Result<(), Diagnostic> {
        if let Some((first, _)) = self.names.iter().find(|(known, _)| known.text == name.text) {
            return Err(Diagnostic::duplicate("value", &name, first.span));
        }
        self.names.push((name, named));
        Ok(())
    }

    pub fn add_temporary(&mut self, name: Name, typing: Typing) -> Result<usize, Diagnostic> {
        let index = self.temporaries.len();
        self.temporaries.push(typing);
        self.declare(name, Named::Value(Source::Temporary(index))).map(|()| index)
    }

    pub fn add_number(&mut self, name: Name) -> Result<usize, Diagnostic> {
        let index = self.numbers;
        self.numbers += 1;
        self.declare(name, Named::Number(Formula::Local(index))).map(|()| index)
    }

    /// The binding of a constant operand.
    pub fn constant(&self, name: &Name) -> Result<usize, Diagnostic> {
        match self.find(name)? {
            Named::Value(Source::Binding(index)) if self.bindings[index].is_constant => Ok(index),
            _ => Err(Diagnostic::new(
                name.span,
                format!("type mismatch: expected a constant, as in `const {}`", name.text),
            )),
        }
    }
}
