//! Finds the accesses that are a known distance from an earlier one of their block.
//!
//! In `p[i + (j + 1)]`, `i + j` may wrap where the whole does not, so the constant cannot be peeled. The distance from
//! `p[i + (j - 1)]` is certain all the same. So is that from `p[i + j + width]`, which one scalar holds for all lanes.

use rustc_hash::FxHashMap;

use super::linear::{Extension, Linear, Term, Terms};
use crate::ir::{Flags, Function, Input, Value};

#[derive(Clone, Copy)]
pub(super) struct Follower {
    pub leader: Value,
    /// A multiple of a kernel's argument.
    pub stride: Option<Term>,
    pub constant: u64,
}

pub(super) fn find(function: &Function) -> FxHashMap<Value, Follower> {
    let (mut followers, mut accesses) = (FxHashMap::default(), Vec::new());
    // The first access with some terms, and the last one with some terms but for its strides.
    let (mut alike, mut parallel) = (FxHashMap::default(), FxHashMap::default());
    for block in function.blocks.values() {
        accesses.clear();
        // An offset into a surface wraps as its terms do, so its constants can all be peeled.
        let is_wanted = |&value: &Value| function[value].is_access() && !function[value].flags.contains(Flags::SURFACE);
        accesses.extend(block.body.iter().copied().filter(is_wanted));
        if accesses.len() < 2 {
            continue;
        }
        alike.clear();
        alike.shrink_to(accesses.len().max(64));
        parallel.clear();
        parallel.shrink_to(accesses.len().max(64));
        for &access in &accesses {
            let address = function.operand(access, 0);
            let (ty, Linear { terms, constant }) = (function[address].ty, Linear::of(function, address));
            let &mut (leader, first) = alike.entry((ty, terms.clone())).or_insert((access, constant));
            if leader != access {
                followers.insert(access, Follower { leader, stride: None, constant: constant.wrapping_sub(first) });
            } else if terms.iter().any(|term| term.1 != Extension::None) {
                let (strides, rest): (Terms, Terms) = terms.into_iter().partition(|&term| is_stride(function, term));
                if let Some((leader, before, first)) = parallel.insert((ty, rest), (access, strides.clone(), constant))
                    && let stride @ Some(_) = only_difference(&before, strides)
                {
                    followers.insert(access, Follower { leader, stride, constant: constant.wrapping_sub(first) });
                }
            }
        }
    }
    followers
}

fn is_stride(function: &Function, (value, extension, _): Term) -> bool {
    extension != Extension::None && matches!(function.input_of(value), Some(Input::Argument { .. }))
}

fn only_difference(before: &Terms, mut after: Terms) -> Option<Term> {
    after.extend(before.iter().map(|&(value, extension, factor)| (value, extension, factor.wrapping_neg())));
    after.sort_unstable();
    let sum = |like: &[Term]| (like[0].0, like[0].1, like.iter().fold(0, |sum: u64, term| sum.wrapping_add(term.2)));
    let mut differences = after.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(sum).filter(|term| term.2 != 0);
    differences.next().filter(|_| differences.next().is_none())
}
