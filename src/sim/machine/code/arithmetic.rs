//! Arithmetic instructions.

use super::operand::{Modifier, Operand};
use crate::meaning::{Class, Computation, Element, Meaning, Typed};

#[derive(Clone, Debug)]
pub(crate) struct Arithmetic {
    pub computation: Computation,
    pub results: Vec<Operand>,
    pub sources: Vec<Operand>,
    /// Otherwise the predicate is one more input, or an output.
    pub is_masked_by_predicate: bool,
}

impl Arithmetic {
    pub fn new(meaning: &Meaning, results: Vec<Operand>, sources: Vec<Operand>, saturate: bool) -> Self {
        let input = |source: &Operand| {
            let origin = sources.iter().take_while(|other| *other != source).count() as u8;
            Typed { element: source.modified_type(), origin }
        };
        let inputs: Vec<_> = sources.iter().map(input).collect();
        let outputs: Vec<_> = results.iter().map(|result| result.ty.element()).collect();
        let computation = Computation::new(meaning, &inputs, &outputs, saturate);
        Self { computation, results, sources, is_masked_by_predicate: true }
    }
}

impl Operand {
    /// The type that gives an extended lane its value. Negation makes an integer signed, and `abs` unsigned.
    fn modified_type(&self) -> Element {
        let class = match (self.ty.class, self.modifier) {
            (Class::Float(_), _) => self.ty.class,
            (_, Modifier { negate: true, .. }) => Class::Signed,
            (_, Modifier { absolute: true, .. }) => Class::Unsigned,
            (class, _) => class,
        };
        Element { class, ..self.ty.element() }
    }
}
