//! Makes one access of those in a block that touch neighbouring bytes. A merged load stands where its first part did,
//! and a merged store where its last did.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use strum::{EnumCount, VariantArray};
use xegen_macros::{build, pattern};

use super::{access_like, bitcast, data_type, elements, is_local};
use crate::analysis::Uniformity;
use crate::ir::{Appender, Build, Flags, Function, Node, Op, Substitution, Type, Value};
use crate::tables::Effect;

/// The most bytes in a merged access, for each lane or for the whole thread.
const VARYING_BYTES: i64 = 16;
const UNIFORM_BYTES: i64 = 64;
/// A varying value takes registers from the moment that it is loaded, so it is not fetched further ahead than this.
const VARYING_REACH: usize = 96;

/// Accesses can merge if they have the same key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    base: Option<Value>,
    flags: Flags,
    surface: u64,
    element_bytes: u32,
    is_local: bool,
}

#[derive(Clone, Copy, EnumCount, VariantArray)]
enum Space {
    Unchanging,
    Local,
    /// The buffer that a kernel's argument points to.
    Argument,
    Private,
    /// Either of those two.
    Unknown,
}

impl Space {
    fn of(function: &Function, key: &Key) -> Self {
        match key.flags {
            flags if flags.contains(Flags::INVARIANT) => Self::Unchanging,
            _ if key.is_local => Self::Local,
            flags if flags.contains(Flags::PRIVATE) => Self::Private,
            flags if flags.contains(Flags::SURFACE) => Self::Argument,
            _ if key.base.is_some_and(|base| function[base].op == Op::Input) => Self::Argument,
            _ => Self::Unknown,
        }
    }

    fn overlapping(self) -> &'static [Self] {
        match self {
            Self::Unchanging => &[Self::Unchanging],
            Self::Local => &[Self::Local],
            Self::Argument => &[Self::Argument, Self::Unknown],
            Self::Private => &[Self::Private, Self::Unknown],
            Self::Unknown => &[Self::Unknown, Self::Argument, Self::Private],
        }
    }
}

#[derive(Clone, Copy)]
struct Part {
    access: Value,
    place: usize,
    offset: i64,
    bytes: i64,
}

struct Merger<'a> {
    function: &'a Function,
    /// Found only if some loads may merge.
    uniformity: OnceCell<Uniformity>,
    /// For each space, the loads that nothing has overwritten since.
    loads: [FxHashMap<Key, Vec<Part>>; Space::COUNT],
    /// And the stores that nothing has looked at since.
    stores: [Option<(Key, Vec<Part>)>; Space::COUNT],
    runs: Vec<(Key, Vec<Part>)>,
}

pub(in crate::passes) fn merge(function: &mut Function) {
    let mut merger = Merger {
        function,
        uniformity: OnceCell::new(),
        loads: Default::default(),
        stores: Default::default(),
        runs: Vec::new(),
    };
    for block in function.blocks.values() {
        for (place, &value) in block.body.iter().enumerate() {
            if function[value].op.effect() != Effect::Pure {
                merger.visit(value, place);
            }
        }
        Space::VARIANTS.iter().for_each(|&space| merger.close(space, true, true));
    }
    let runs = merger.runs;
    if runs.is_empty() {
        return;
    }
    let run_of: FxHashMap<_, _> =
        runs.iter().flat_map(|run| run.1.iter().map(move |part| (part.access, run))).collect();
    let mut substitution = Substitution::default();
    function.rebuild_around(Node::is_access, |out, value| {
        let Some((key, parts)) = run_of.get(&value) else { return out.body.push(value) };
        let in_order = parts.iter().map(|part| (part.place, part.access));
        if out.function[value].op == Op::Load && in_order.clone().min().is_some_and(|(_, first)| first == value) {
            load(out, key, parts, &mut substitution);
        } else if out.function[value].op == Op::Store && in_order.max().is_some_and(|(_, last)| last == value) {
            store(out, key, parts);
        }
    });
    substitution.apply(function);
}

impl Merger<'_> {
    fn visit(&mut self, access: Value, place: usize) {
        let (function, node) = (self.function, &self.function[access]);
        let Some(ty) = data_type(function, access) else {
            let changing = &Space::VARIANTS[1..];
            return changing.iter().for_each(|&space| self.close(space, node.op.effect() == Effect::Writes, true));
        };
        let address = function.operand(access, 0);
        let (base, offset) = match pattern!(function, address, add(base, { offset })) {
            Some((base, offset)) => (Some(base), offset),
            None => function.constant_bits(address).map_or((Some(address), 0), |bits| (None, bits as i64)),
        };
        let is_local = is_local(function, access);
        let key = Key { base, flags: node.flags, surface: node.immediate, element_bytes: ty.scalar.bytes(), is_local };
        let part = Part { access, place, offset: offset.clamp(-1 << 62, 1 << 62), bytes: ty.bytes().into() };
        let (space, is_volatile) = (Space::of(function, &key), node.flags.contains(Flags::VOLATILE));
        let overlaps =
            |other: &Part| other.offset < part.offset + part.bytes && part.offset < other.offset + other.bytes;
        let joins = |(other, parts): &(Key, Vec<Part>)| {
            node.op == Op::Store && *other == key && parts.len() < VARYING_REACH && !parts.iter().any(overlaps)
        };
        for &other in space.overlapping() {
            self.close(
                other,
                is_volatile || node.op == Op::Store,
                !self.stores[other as usize].as_ref().is_some_and(joins),
            );
        }
        match node.op {
            _ if is_volatile => {}
            Op::Load => self.loads[space as usize].entry(key).or_default().push(part),
            _ => self.stores[space as usize].get_or_insert((key, Vec::new())).1.push(part),
        }
    }

    #[inline]
    fn close(&mut self, space: Space, loads: bool, stores: bool) {
        let space = space as usize;
        if loads && !self.loads[space].is_empty() || stores && self.stores[space].is_some() {
            self.finish(space, loads, stores);
        }
    }

    fn finish(&mut self, space: usize, loads: bool, stores: bool) {
        if loads && !self.loads[space].is_empty() {
            for (key, parts) in std::mem::take(&mut self.loads[space]).into_iter().filter(|(_, parts)| parts.len() > 1)
            {
                let is_uniform =
                    self.uniformity.get_or_init(|| Uniformity::of(self.function)).is_uniform(parts[0].access);
                self.find_runs(key, parts, is_uniform);
            }
        }
        if let Some((key, parts)) = self.stores[space].take_if(|_| stores) {
            self.find_runs(key, parts, false);
        }
    }

    /// What lies between two uniform loads of one buffer is read too: it costs nothing, and it is there.
    fn find_runs(&mut self, key: Key, mut parts: Vec<Part>, is_uniform: bool) {
        parts.sort_by_key(|part| part.offset);
        let most = if is_uniform { UNIFORM_BYTES } else { VARYING_BYTES };
        let mut rest = &parts[..];
        while let Some(first) = rest.first() {
            let (mut end, mut places) = (first.offset + first.bytes, (first.place, first.place));
            let extends = |next: &&Part| {
                places = (places.0.min(next.place), places.1.max(next.place));
                let fits = (is_uniform && !key.is_local || next.offset <= end && places.1 - places.0 <= VARYING_REACH)
                    && (next.offset - first.offset) % i64::from(key.element_bytes) == 0;
                end = end.max(next.offset + next.bytes);
                fits && end - first.offset <= most
            };
            let run;
            (run, rest) = rest.split_at(1 + rest[1..].iter().take_while(extends).count());
            if run.len() > 1 {
                self.runs.push((key, run.to_vec()));
            }
        }
    }
}

/// The address, the type and the alignment of the whole run.
fn whole(out: &mut Appender, key: &Key, parts: &[Part]) -> (Value, Type, u32) {
    let first = parts[0];
    let address = match key.base {
        Some(base) => build!(out, add(base, { first.offset as u64 })),
        None => out.function.operand(first.access, 0),
    };
    let bytes = parts.iter().map(|part| part.offset + part.bytes).max().unwrap_or(0) - first.offset;
    let scalar = data_type(out.function, first.access).unwrap_or(Type::I32).scalar;
    let implied = |part: &Part| {
        u32::from(out.function[part.access].align_log2).min((part.offset - first.offset).trailing_zeros())
    };
    (
        address,
        Type::vector(scalar, (bytes / i64::from(key.element_bytes)) as u16),
        1 << parts.iter().map(implied).max().unwrap_or(0),
    )
}

fn load(out: &mut Appender, key: &Key, parts: &[Part], substitution: &mut Substitution) {
    let (address, ty, align) = whole(out, key, parts);
    let loaded = access_like(out, parts[0].access, address, ty, None, align);
    let scalars = elements(out, loaded);
    for part in parts {
        let (ty, first) =
            (out.function[part.access].ty, (part.offset - parts[0].offset) as usize / key.element_bytes as usize);
        let own: Vec<_> = scalars[first..][..ty.count.into()].iter().map(|&it| bitcast(out, it, ty.scalar)).collect();
        substitution.replace(part.access, out.make(Op::Build, ty, &own));
    }
}

fn store(out: &mut Appender, key: &Key, parts: &[Part]) {
    let (address, ty, align) = whole(out, key, parts);
    let mut scalars = Vec::new();
    for part in parts {
        for element in elements(out, out.function.operand(part.access, 1)) {
            scalars.push(bitcast(out, element, ty.scalar));
        }
    }
    let data = out.make(Op::Build, ty, &scalars);
    access_like(out, parts[0].access, address, ty, Some(data), align);
}
