//! Making nodes, for `build!`.

use super::{Function, Location, Op, Type, Value};

pub trait Build {
    fn type_of(&self, value: Value) -> Type;
    fn literal(&mut self, ty: Type, bits: u64) -> Value;
    fn make(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value;
}

/// Appends nodes to the body of a block that a pass is writing anew.
pub struct Appender<'a> {
    pub function: &'a mut Function,
    pub body: &'a mut Vec<Value>,
    pub location: Location,
}

impl Build for Appender<'_> {
    fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn literal(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    fn make(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.function.create(op, ty, operands);
        self.function[value].location = self.location;
        self.body.push(value);
        value
    }
}
