//! Replacing every use of some values by others.

use super::{Function, Id, Value};

#[derive(Default)]
pub(crate) struct Substitution(Vec<Value>);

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
    }
}
