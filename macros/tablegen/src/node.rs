//! Walking the parse tree of an item, whatever its grammar.

use pest::RuleType;
use pest::iterators::Pair;

use crate::diagnostic::Diagnostic;
use crate::item::Item;
use crate::source::{Name, Span};

/// A parsed piece of an item.
#[derive(Clone)]
pub(crate) struct Node<'a, R> {
    pub item: &'a Item,
    pub pair: Pair<'a, R>,
}

impl<'a, R: RuleType> Node<'a, R> {
    pub fn rule(&self) -> R {
        self.pair.as_rule()
    }

    pub fn name(&self) -> Name {
        self.item.name(&self.pair)
    }

    pub fn span(&self) -> Span {
        self.item.span(&self.pair)
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.span(), message)
    }

    pub fn children(&self) -> impl Iterator<Item = Self> + use<'a, R> {
        let item = self.item;
        self.pair.clone().into_inner().map(move |pair| Node { item, pair })
    }

    pub fn all(&self, rule: R) -> impl Iterator<Item = Self> + use<'a, R> {
        self.children().filter(move |child| child.rule() == rule)
    }

    pub fn get(&self, rule: R) -> Option<Self> {
        self.all(rule).next()
    }

    /// A child that the grammar guarantees.
    pub fn child(&self, index: usize) -> Self {
        self.children().nth(index).expect("the grammar has this child")
    }

    pub fn string(&self) -> String {
        self.pair.as_str().trim_matches('"').to_owned()
    }
}
