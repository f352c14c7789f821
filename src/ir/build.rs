//! Making nodes, for `build!`.

use super::{Function, Location, Node, Op, Type, Value};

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

impl Function {
    /// Writes each block's body anew: `visit` appends what stands for each node, which may be the node itself.
    pub fn rebuild_blocks(&mut self, visit: impl FnMut(&mut Appender, Value)) {
        self.rebuild_around(|_| true, visit);
    }

    /// As `rebuild_blocks`, but `visit` sees only the nodes that `picks`, and a block without any is left alone.
    pub fn rebuild_around(&mut self, picks: impl Fn(&Node) -> bool, mut visit: impl FnMut(&mut Appender, Value)) {
        let mut rest = Vec::new();
        for block in self.blocks.ids() {
            let Some(first) = self[block].body.iter().position(|&value| picks(&self[value])) else { continue };
            let mut body = std::mem::take(&mut self[block].body);
            rest.clear();
            rest.extend(body.drain(first..));
            for &value in &rest {
                if picks(&self[value]) {
                    let location = self[value].location;
                    visit(&mut Appender { function: self, body: &mut body, location }, value);
                } else {
                    body.push(value);
                }
            }
            self[block].body = body;
        }
    }
}
