//! Interleaves the lanes' copies of a private array. Lanes that use one index then share their lines of the cache, where
//! each had a line of its own.
//!
//! Pointers into the array keep their values, and only an access turns one into the true address.

use rustc_hash::FxHashMap;
use xegen_macros::build;

use super::private::{SLOT_ALIGN, slack};
use super::rebase::rebased;
use super::{Origins, data_type, split};
use crate::ir::{Function, Node, Op, Scalar, Substitution, Type, Value};

/// The least and the most bytes that a lane has before the next lane's. With fewer, clearing an array would take many messages.
const GRANULES: [u32; 2] = [4, 16];

/// `origins` may be older than some of the function's values, if those point into no slot that is left.
pub(in crate::passes) fn slots(function: &mut Function, origins: &Origins) {
    let granules = granules(function, origins);
    if granules.is_empty() {
        return;
    }
    function.forget_terms(|value, _| origins.base(value).is_some_and(|slot| granules.contains_key(&slot)));
    for (&slot, &granule) in &granules {
        let index = function[slot].immediate as usize;
        function.slots[index].granule = Some(granule);
    }
    let mut substitution = Substitution::default();
    function.rebuild_around(Node::is_access, |out, access| {
        let slot = origins.base(out.function.operand(access, 0));
        let (Some((&slot, &granule)), Some(ty)) =
            (slot.and_then(|it| granules.get_key_value(&it)), data_type(out.function, access))
        else {
            return out.body.push(access);
        };
        let first = out.body.len();
        let pieces = vec![Type::vector(Scalar::I32, granule as u16 / 4); (ty.bytes() / granule) as usize];
        match (&pieces[..], out.function[access].op) {
            ([_], _) => out.body.push(access),
            (_, Op::Load) => substitution.replace(access, split::load(out, access, &pieces)),
            _ => split::store(out, access, &pieces),
        }
        for value in out.body.split_off(first) {
            if out.function[value].is_access() {
                let (address, start) = (out.function.operand(value, 0), out.function.constant(Type::I32, 0));
                let offset = rebased(out, address, slot, start);
                out.function.operands_mut(value)[0] =
                    build!(out, add(slot, sext::<I64>(mul(offset, simd_width::<I32>()))));
                out.function[value].align_log2 = granule.ilog2() as u8;
            }
            out.body.push(value);
        }
    });
    substitution.apply(function);
}

/// For each slot that can be interleaved, the bytes that the size and the alignment of every access are multiples of.
fn granules(function: &Function, origins: &Origins) -> FxHashMap<Value, u32> {
    let mut granules = FxHashMap::default();
    for access in function.instructions() {
        let Some(ty) = data_type(function, access) else { continue };
        let Some(slot) = origins.base(function.operand(access, 0)).filter(|&it| function[it].op == Op::Slot) else {
            continue;
        };
        let own = function.slots[function[slot].immediate as usize];
        let granule =
            granules.entry(slot).or_insert(if slack(&own, SLOT_ALIGN) > 0 { 0 } else { own.align.min(GRANULES[1]) });
        *granule = (*granule).min(1 << ty.bytes().trailing_zeros().min(function[access].align_log2.into()));
    }
    granules.retain(|_, granule| *granule >= GRANULES[0]);
    if !granules.is_empty() {
        origins.each_escape(function, |slot| _ = granules.remove(&slot));
    }
    granules
}
