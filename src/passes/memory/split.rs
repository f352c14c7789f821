//! Turns each load and store into ones that messages can make: vectors only of aligned dwords or qwords.

use xegen_macros::build;

use super::{access_like, bitcast, data_type, elements};
use crate::ir::{Appender, Build, Function, Node, Op, Scalar, Substitution, Type, Value};
use crate::tables::{Feature, Platform};

pub(in crate::passes) fn legalize(function: &mut Function, platform: Platform) {
    let mut substitution = Substitution::default();
    function.rebuild_around(Node::is_access, |out, value| match pieces(out.function, value, platform) {
        None => out.body.push(value),
        Some(pieces) if out.function[value].op == Op::Load => substitution.replace(value, load(out, value, &pieces)),
        Some(pieces) => store(out, value, &pieces),
    });
    substitution.apply(function);
}

/// The consecutive accesses to make instead of `access`, unless it is legal.
fn pieces(function: &Function, access: Value, platform: Platform) -> Option<Vec<Type>> {
    let ty = data_type(function, access)?;
    let (align, element) = (1u32 << function[access].align_log2.min(3), ty.scalar.bytes());
    let has_qwords = platform.has(Feature::Lsc) && (platform.has(Feature::Int64Move) || ty.scalar.is_float());
    if align >= element && if element == 8 { has_qwords } else { element == 4 || !ty.is_vector() } {
        return None;
    }
    let (mut pieces, mut left) = (Vec::new(), ty.bytes());
    if align >= 4 && left >= 4 {
        pieces.push(Type::vector(Scalar::I32, (left / 4) as u16));
        left %= 4;
    }
    // A message moves up to four bytes at any address.
    while left > 0 {
        let bytes = 1 << left.min(4).ilog2();
        pieces.push(Scalar::int(8 * bytes).into());
        left -= bytes;
    }
    Some(pieces)
}

/// An access like `model`, `offset` bytes on.
fn access_at(out: &mut Appender, model: Value, offset: u32, ty: Type, data: Option<Value>) -> Value {
    let (base, align) = (out.function.operand(model, 0), 1 << out.function[model].align_log2.min(2));
    let address = build!(out, add(base, { offset.into() }));
    access_like(out, model, address, ty, data, align.min(ty.scalar.bytes()))
}

pub(super) fn load(out: &mut Appender, model: Value, pieces: &[Type]) -> Value {
    let (ty, mut offset, mut scalars) = (out.function[model].ty, 0, Vec::new());
    for &piece in pieces {
        let loaded = access_at(out, model, offset, piece, None);
        scalars.extend(elements(out, loaded));
        offset += piece.bytes();
    }
    let scalars = regroup(out, &scalars, std::iter::repeat_n(ty.scalar, ty.count.into()));
    out.make(Op::Build, ty, &scalars)
}

pub(super) fn store(out: &mut Appender, model: Value, pieces: &[Type]) {
    let scalars = elements(out, out.function.operand(model, 1));
    let wanted = pieces.iter().flat_map(|piece| std::iter::repeat_n(piece.scalar, piece.count.into()));
    let (scalars, mut offset, mut done) = (regroup(out, &scalars, wanted), 0, 0);
    for &piece in pieces {
        let data = out.make(Op::Build, piece, &scalars[done..][..piece.count.into()]);
        access_at(out, model, offset, piece, Some(data));
        (offset, done) = (offset + piece.bytes(), done + usize::from(piece.count));
    }
}

/// The bytes of `scalars` as values of the `wanted` types. Every scalar of both lists is aligned to its size.
pub(super) fn regroup(out: &mut Appender, scalars: &[Value], wanted: impl Iterator<Item = Scalar>) -> Vec<Value> {
    let mut starts = vec![0];
    for &scalar in scalars {
        starts.push(starts[starts.len() - 1] + out.function[scalar].ty.bytes());
    }
    let mut offset = 0;
    let next = |scalar: Scalar| {
        let bits = bytes_at(out, scalars, &starts, offset, scalar.bytes());
        offset += scalar.bytes();
        bitcast(out, bits, scalar)
    };
    wanted.map(next).collect()
}

fn bytes_at(out: &mut Appender, scalars: &[Value], starts: &[u32], offset: u32, bytes: u32) -> Value {
    let index = starts.partition_point(|&start| start <= offset) - 1;
    let (size, ty) = (starts[index + 1] - starts[index], Type::from(Scalar::int(8 * bytes)));
    if size < bytes {
        let [low, high] = [0, bytes / 2].map(|half| bytes_at(out, scalars, starts, offset + half, bytes / 2));
        return build!(out, join::<ty>(low, high));
    }
    let whole = bitcast(out, scalars[index], Scalar::int(8 * size));
    let place = out.literal(Type::I32, ((offset - starts[index]) / bytes).into());
    if size == bytes { whole } else { build!(out, part::<ty>(whole, place)) }
}
