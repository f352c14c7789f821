//! Lets accesses to local memory use a message's offset, which needs a base that is in bounds by itself.
//!
//! The lowest address that a block reaches from some base is one, so the others are made from that. What lies before
//! the base is left alone: programs read `p[i - 1]` at the edge and drop the result, and get away with it.

use rustc_hash::FxHashMap;
use xegen_macros::{build, pattern};

use super::super::is_local;
use crate::analysis::is_nonnegative;
use crate::ir::{Appender, Flags, Function, Value};

/// The address of a local access as a base and a constant.
fn parts(function: &Function, access: Value) -> Option<(Value, i64)> {
    let address = (function[access].is_access() && is_local(function, access)).then(|| function.operand(access, 0))?;
    Some(pattern!(function, address, add(base, { offset })).unwrap_or((address, 0))).filter(|&(_, offset)| offset >= 0)
}

/// Comes after the last rewrite, which would join the constants again.
pub(in crate::passes) fn rebase(function: &mut Function) {
    let mut lowest: FxHashMap<Value, (i64, Option<Value>)> = FxHashMap::default();
    for block in function.blocks.ids() {
        lowest.clear();
        let mut is_shared = false;
        for (base, offset) in function[block].body.iter().filter_map(|&access| parts(function, access)) {
            let (least, _) = lowest.entry(base).or_insert((offset, None));
            is_shared |= *least != offset;
            *least = offset.min(*least);
        }
        if !is_shared {
            continue;
        }
        let mut body = Vec::with_capacity(2 * function[block].body.len());
        for value in std::mem::take(&mut function[block].body) {
            if let Some((base, offset)) = parts(function, value)
                && function.constant_bits(base).is_none()
                && let Some((least, start)) = lowest.get_mut(&base)
                && !is_nonnegative(function, base)
            {
                let out = &mut Appender { location: function[value].location, function, body: &mut body };
                let start = *start
                    .get_or_insert_with(|| if *least == 0 { base } else { build!(out, add(base, { *least as u64 })) });
                let mut address = start;
                if offset != *least {
                    address = build!(out, add(start, { (offset - *least) as u64 }));
                    function[address].flags = Flags::NUW;
                }
                function.operands_mut(value)[0] = address;
            }
            body.push(value);
        }
        function[block].body = body;
    }
}
