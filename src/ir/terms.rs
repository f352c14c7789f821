//! The numbers that a debugger shows. They keep no value alive, and follow those that are replaced.

use super::{Element, Function, Op, Value};
use crate::debug::Term;

impl Function {
    /// A term of which a leaf gets nothing is lost.
    pub(crate) fn expand_terms(&mut self, mut meaning: impl FnMut(&Self, Element) -> Option<Term<Element>>) {
        let mut terms = std::mem::take(&mut self.terms);
        for term in &mut terms {
            *term = term.take().and_then(|it| it.expand(&mut |&leaf| meaning(self, leaf)));
        }
        self.terms = terms;
    }

    pub(crate) fn rename_in_terms(&mut self, new: impl Fn(Value) -> Value) {
        self.expand_terms(|_, leaf| Some(Term::Leaf(Element { value: new(leaf.value), ..leaf })));
    }

    /// For values that are about to mean something else.
    pub(crate) fn forget_terms(&mut self, is_lost: impl Fn(Value, Op) -> bool) {
        self.expand_terms(|this, leaf| (!is_lost(leaf.value, this[leaf.value].op)).then_some(Term::Leaf(leaf)));
    }

    /// After a pass that has renamed only the operands of what the blocks hold. A term may lead to any other node.
    pub(crate) fn rename_for_terms(&mut self, new: impl Fn(Value) -> Value) {
        if self.terms.is_empty() {
            return;
        }
        let mut is_held = super::IdMap::filled(self.nodes.len(), false);
        self.instructions().for_each(|value| is_held[value] = true);
        for value in self.nodes.ids().filter(|&value| !is_held[value]) {
            self.operands_mut(value).iter_mut().for_each(|operand| *operand = new(*operand));
        }
        self.rename_in_terms(new);
    }
}
