//! Simplifications of vectors, whose operations take any number of operands and so have no patterns.

use super::Rewriter;
use crate::ir::{Build, Op, Type, Value};
use crate::tables::{Mark, Parameter};

impl Rewriter<'_> {
    #[inline(never)]
    pub(super) fn simplify_vector(&mut self, value: Value) -> Option<Value> {
        let function = &*self.function;
        let ty = function[value].ty;
        let index_in = |vector: Value, index| {
            function.constant_bits(index).map(|index| (index as usize).min(usize::from(function[vector].ty.count) - 1))
        };
        match (function[value].op, function.operands(value)) {
            (Op::Build, &[only]) => Some(only),
            (Op::Build, elements) => {
                let whole = *function.operands(elements[0]).first()?;
                let is_in_place = |(place, &element): (usize, &Value)| {
                    function[element].op == Op::Extract
                        && function.operand(element, 0) == whole
                        && index_in(whole, function.operand(element, 1)) == Some(place)
                };
                (function[whole].ty == ty && elements.iter().enumerate().all(is_in_place)).then_some(whole)
            }
            (Op::Extract, &[vector, _]) if !function[vector].ty.is_vector() => Some(vector),
            (Op::Extract, &[vector, index]) => match (function[vector].op, function.operands(vector)) {
                (Op::Build, elements) => Some(elements[index_in(vector, index)?]),
                (Op::Insert, &[_, element, other]) if other == index => Some(element),
                _ => None,
            },
            (Op::Insert, &[_, element, _]) if !ty.is_vector() => Some(element),
            (Op::Insert, &[vector, element, index]) if function[vector].op == Op::Build && self.uses[vector] == 1 => {
                let mut elements = function.operands(vector).to_vec();
                elements[index_in(vector, index)?] = element;
                let built = self.make(Op::Build, ty, &elements);
                Some(built)
            }
            (op, _) if op.is(Mark::Elementwise) && ty.is_vector() => Some(self.split_elements(value)),
            _ => None,
        }
    }

    fn split_elements(&mut self, value: Value) -> Value {
        let (op, ty, operands) =
            (self.function[value].op, self.function[value].ty, self.function.operands(value).to_vec());
        let element = |index: u16| {
            let index = self.constant(Type::I32, index.into());
            // One of a stated length is a table, which each element needs whole.
            let operand = |(&operand, declared): (&Value, &Parameter)| match self.function[operand].ty {
                whole if whole.is_vector() && declared.shape.length.is_none_or(|length| length == 0) => {
                    self.make(Op::Extract, whole.element(), &[operand, index])
                }
                _ => operand,
            };
            let operands: Vec<_> = operands.iter().zip(op.signature().parameters).map(operand).collect();
            self.make(op, ty.element(), &operands)
        };
        let elements: Vec<_> = (0..ty.count).map(element).collect();
        self.make(Op::Build, ty, &elements)
    }
}
