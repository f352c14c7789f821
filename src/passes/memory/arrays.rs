//! Keeps small private arrays in registers, as vectors that are indexed at run time.

use std::collections::BTreeMap;
use std::iter::repeat_n;

use xegen_macros::build;

use super::split::regroup;
use super::{Origins, data_type, elements};
use crate::analysis::{Dominators, Predecessors, Uniformity};
use crate::ir::{Appender, Block, Build, Function, IdMap, Op, Scalar, Substitution, Type, Value};

/// The bytes of each lane that a function's arrays may take together.
const MOST_BYTES: u64 = 256;
/// A store at an index that differs between lanes takes two instructions for each element.
const MOST_SCATTERED_ELEMENTS: u64 = 16;

#[derive(Clone, Copy)]
struct Array {
    /// The narrowest that is accessed. A wider access takes several elements.
    scalar: Option<Scalar>,
    align: u32,
    is_scattered: bool,
    /// The block that dominates all its accesses.
    top: Option<Block>,
}

/// `room` is the bytes of each lane that the registers can spare. Returns whether it moved any.
pub(in crate::passes) fn promote(function: &mut Function, origins: &Origins, room: u64) -> bool {
    let room = room.min(MOST_BYTES);
    if !function.slots.iter().any(|slot| slot.bytes <= room) {
        return false;
    }
    let predecessors = Predecessors::of(function);
    let dominators = Dominators::of(function, &predecessors);
    let mut arrays: Vec<_> = survey(function, origins, &dominators).into_iter().collect();
    let bytes = |function: &Function, slot: Value| function.slots[function[slot].immediate as usize].bytes;
    arrays.sort_by_key(|&(slot, _)| bytes(function, slot));
    let mut taken = 0;
    for (slot, array) in arrays {
        let (Some(scalar), Some(top), size) = (array.scalar, array.top, bytes(function, slot)) else { continue };
        let count = size.div_ceil(scalar.bytes().into()).max(1);
        if taken + size <= room
            && array.align >= scalar.bytes()
            && (!array.is_scattered || count <= MOST_SCATTERED_ELEMENTS)
        {
            taken += size.max(1);
            let mover = Mover { origins, predecessors: &predecessors, dominators: &dominators, slot };
            mover.run(function, Type::vector(scalar, count as u16), top);
        }
    }
    taken > 0
}

/// The slots that do not escape.
fn survey(function: &mut Function, origins: &Origins, dominators: &Dominators) -> BTreeMap<Value, Array> {
    let slots: Vec<_> = function.nodes.ids().filter(|&value| function[value].op == Op::Slot).collect();
    // What matters is whether the offset into a slot varies.
    slots.iter().for_each(|&slot| function[slot].op = Op::Constant);
    let uniformity = Uniformity::of(function);
    slots.iter().for_each(|&slot| function[slot].op = Op::Slot);

    let fresh = Array { scalar: None, align: u32::MAX, is_scattered: false, top: None };
    let mut arrays: BTreeMap<_, _> = slots.into_iter().map(|slot| (slot, fresh)).collect();
    origins.each_escape(function, |slot| _ = arrays.remove(&slot));
    for block in function.blocks.ids() {
        for &access in &function[block].body {
            let Some(ty) = data_type(function, access) else { continue };
            let (node, address) = (&function[access], function.operand(access, 0));
            let Some(array) = origins.base(address).and_then(|slot| arrays.get_mut(&slot)) else { continue };
            array.scalar = array.scalar.into_iter().chain([ty.scalar]).min_by_key(|scalar| scalar.bytes());
            array.align = array.align.min(1 << node.align_log2.min(3));
            array.is_scattered |= node.op == Op::Store && !uniformity.is_uniform(address);
            array.top = Some(array.top.map_or(block, |top| dominators.common(top, block)));
        }
    }
    // Each trip of a loop may read what the last one wrote.
    for top in arrays.values_mut().filter_map(|array| array.top.as_mut()) {
        while let Some(header) = uniformity.loops.around(*top).last() {
            *top = dominators.parent(header);
        }
    }
    arrays
}

struct Mover<'a> {
    origins: &'a Origins,
    predecessors: &'a Predecessors,
    dominators: &'a Dominators,
    slot: Value,
}

impl Mover<'_> {
    /// Passes the vector along every edge below `top`. Later passes drop the parameters that do nothing.
    fn run(&self, function: &mut Function, ty: Type, top: Block) {
        function.forget_terms(|value, _| self.origins.base(value) == Some(self.slot));
        let mut substitution = Substitution::default();
        substitution.replace(self.slot, function.constant(Type::I64, 0));
        let mut at_end = IdMap::filled(function.blocks.len(), Value::default());
        let is_below = |block| block != top && self.dominators.dominates(top, block);
        for block in function.blocks.ids().filter(|&block| self.dominators.dominates(top, block)) {
            let (mut body, location) = (Vec::new(), function.location);
            let mut vector = match self.predecessors[block] {
                _ if block == top => Appender { function, body: &mut body, location }.make(Op::Undefined, ty, &[]),
                [only] => at_end[only],
                _ => function.add_parameter(block, ty),
            };
            for value in std::mem::take(&mut function[block].body) {
                if data_type(function, value).is_some()
                    && self.origins.base(function.operand(value, 0)) == Some(self.slot)
                {
                    let location = function[value].location;
                    vector =
                        access(&mut Appender { function, body: &mut body, location }, value, vector, &mut substitution);
                } else {
                    body.push(value);
                }
            }
            function[block].body = body;
            at_end[block] = vector;
            for edge in &mut function[block].terminator.edges {
                if is_below(edge.target) && self.predecessors[edge.target].len() > 1 {
                    edge.arguments.push(vector);
                }
            }
        }
        substitution.apply(function);
        let index = function[self.slot].immediate as usize;
        function.slots[index].bytes = 0;
    }
}

/// Does to `vector` what `access` does to memory, and gives the vector afterwards.
fn access(out: &mut Appender, access: Value, mut vector: Value, substitution: &mut Substitution) -> Value {
    let (scalar, offset, node) =
        (out.function[vector].ty.scalar, out.function.operand(access, 0), out.function[access]);
    let first = build!(out, lshr(low::<I32>(offset), { scalar.bytes().ilog2().into() }));
    if node.op == Op::Load {
        let ty = Type::from(scalar);
        let element = |index: u32| build!(out, extract::<ty>(vector, add(first, { index.into() })));
        let pieces: Vec<_> = (0..node.ty.bytes() / scalar.bytes()).map(element).collect();
        let loaded = regroup(out, &pieces, repeat_n(node.ty.scalar, node.ty.count.into()));
        substitution.replace(access, out.make(Op::Build, node.ty, &loaded));
        return vector;
    }
    let data = out.function.operand(access, 1);
    let (stored, count) = (elements(out, data), out.function[data].ty.bytes() / scalar.bytes());
    for (element, index) in regroup(out, &stored, repeat_n(scalar, count as usize)).into_iter().zip(0..) {
        vector = build!(out, insert(vector, element, add(first, { index })));
    }
    vector
}
