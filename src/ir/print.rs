//! A readable listing of a function.

use std::fmt;

use super::{Block, Exit, Function, Id, Input, Op, Scalar, Type, Value};

impl Function {
    /// How a listing refers to `value`.
    pub fn name_of(&self, value: Value) -> String {
        let node = &self[value];
        match (node.op, node.ty.scalar) {
            (Op::Constant, Scalar::F32) => format!("{:?}", f32::from_bits(node.immediate as u32)),
            (Op::Constant, Scalar::F64) => format!("{:?}", f64::from_bits(node.immediate)),
            (Op::Constant, Scalar::F16) => format!("{:?}", half::f16::from_bits(node.immediate as u16)),
            (Op::Constant, scalar) => scalar.signed(node.immediate).to_string(),
            (Op::Slot, _) => format!("slot{}", node.immediate),
            (Op::Input, _) => match self.inputs[node.immediate as usize] {
                Input::Argument { index, offset: 0 } => format!("argument{index}"),
                Input::Argument { index, offset } => format!("argument{index}+{offset}"),
                Input::Implicit { kind, component, .. } => format!("{}.{component}", kind.name()),
            },
            _ => format!("%{}", value.index()),
        }
    }

    fn names_of(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.name_of(value)).collect::<Vec<_>>().join(", ")
    }

    /// The line of a listing that defines `value`.
    pub fn definition_of(&self, value: Value) -> String {
        let node = &self[value];
        let mut line = String::new();
        if node.ty != Type::VOID {
            line = format!("{}: {} = ", self.name_of(value), node.ty);
        }
        line += node.op.name();
        if matches!(node.op, Op::Call | Op::Result) {
            line += &format!(" #{}", node.immediate);
        }
        line += &format!("({})", self.names_of(self.operands(value)));
        for (flag, _) in node.flags.iter_names() {
            line += &format!(" {}", flag.to_lowercase());
        }
        line
    }

    /// The line of a listing that ends `block`.
    pub fn exit_of(&self, block: Block) -> String {
        let terminator = &self[block].terminator;
        let mut words = vec![match &terminator.exit {
            Exit::Switch(cases) => format!("switch {cases:?}"),
            exit => format!("{exit:?}").to_lowercase(),
        }];
        words.extend((!terminator.operands.is_empty()).then(|| self.names_of(&terminator.operands)));
        words.extend(
            terminator.edges.iter().map(|edge| format!("b{}({})", edge.target.index(), self.names_of(&edge.arguments))),
        );
        words.join(" ")
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "function {}", self.name)?;
        for block in self.blocks.ids() {
            let data = &self[block];
            writeln!(f, "b{}({}):", block.index(), self.names_of(&data.parameters))?;
            for &value in &data.body {
                writeln!(f, "    {}", self.definition_of(value))?;
            }
            writeln!(f, "    {}", self.exit_of(block))?;
        }
        Ok(())
    }
}
