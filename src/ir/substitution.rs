//! Replacing every use of some values by others.

use super::{Function, Id, Op, Value};

#[derive(Default)]
pub struct Substitution(Vec<Value>);

impl Function {
    /// Gives the uses of each value to a stand-in, so that what is to replace a value can be computed from it.
    pub fn stand_in_for(&mut self, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let mut substitution = Substitution::default();
        let stand_in = |value: Value| {
            let stand_in = self.create(Op::Undefined, self[value].ty, &[]);
            substitution.replace(value, stand_in);
            stand_in
        };
        let stand_ins = values.into_iter().map(stand_in).collect();
        substitution.apply(self);
        stand_ins
    }
}

impl Substitution {
    pub fn replace(&mut self, old: Value, new: Value) {
        self.0.extend((self.0.len()..=old.index()).map(Value::new));
        self.0[old.index()] = new;
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(value.index()).filter(|&&next| next != value) {
            value = next;
        }
        value
    }

    pub fn apply(&self, function: &mut Function) {
        if self.0.is_empty() {
            return;
        }
        for operand in &mut function.operands {
            *operand = self.resolve(*operand);
        }
        for operand in function.blocks.values_mut().flat_map(|block| block.terminator.uses_mut()) {
            *operand = self.resolve(*operand);
        }
        function.rename_in_terms(|value| self.resolve(value));
    }
}
