//! Turns an index that is known only at run time into comparisons, in a vector too long to be addressed in registers.

use xegen_macros::build;

use crate::ir::{Build, Function, Node, Op, Substitution};

/// `most_bytes` is what one lane's part of an addressed vector may take.
pub(super) fn compare_indices(function: &mut Function, most_bytes: u64) {
    if !function.nodes.values().any(|node| u64::from(node.ty.bytes()) > most_bytes) {
        return;
    }
    let mut substitution = Substitution::default();
    let is_indexed = |node: &Node| matches!(node.op, Op::Extract | Op::Insert);
    function.rebuild_around(is_indexed, |out, value| {
        let operands = out.function.operands(value).to_vec();
        let (vector, index) = (operands[0], operands[operands.len() - 1]);
        let (whole, ty) = (out.type_of(vector), out.type_of(vector).element());
        if u64::from(whole.bytes()) <= most_bytes || out.function.constant_bits(index).is_some() {
            return out.body.push(value);
        }
        let inserted = (out.function[value].op == Op::Insert).then(|| operands[1]);
        let mut chosen = Vec::new();
        for place in 0..u64::from(whole.count) {
            let position = out.literal(out.type_of(index), place);
            let (element, is_here) =
                (build!(out, extract::<ty>(vector, position)), build!(out, ieq::<I1>(index, position)));
            let (here, elsewhere) =
                inserted.map_or((element, *chosen.last().unwrap_or(&element)), |new| (new, element));
            chosen.push(build!(out, select::<ty>(is_here, here, elsewhere)));
        }
        let result = if inserted.is_some() { out.make(Op::Build, whole, &chosen) } else { chosen[chosen.len() - 1] };
        substitution.replace(value, result);
    });
    substitution.apply(function);
}
