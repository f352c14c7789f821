//! Puts a function's control flow into the form that lanes reconverge in, and that the analyses rely on.
//!
//! Afterwards there are no switches, no unreachable blocks and no irreducible loops. Blocks are numbered in the order
//! of the text: every edge goes forward except one from each loop's last block to its first, a loop's blocks are
//! contiguous, one edge enters each loop, and the one return, if any, is last. Values keep their ids.

mod blocks;
mod irreducible;
mod layout;
mod switch;
mod tidy;

use crate::ir::{Edge, Exit, Function, Terminator};

pub(crate) fn structure(function: &mut Function) {
    switch::lower(function);
    tidy::tidy(function);
    unify_returns(function);
    if function.blocks.len() > 1 {
        irreducible::repair(function);
        layout::lay_out(function);
    }
}

/// Lanes that reach `unreachable` return too, so that the others are not left waiting.
fn unify_returns(function: &mut Function) {
    let ends: Vec<_> = function.blocks.ids().filter(|&block| function[block].terminator.edges.is_empty()).collect();
    let results = function.results.clone();
    for &block in &ends {
        if function[block].terminator.exit == Exit::Unreachable {
            let zeros: Vec<_> = results.iter().map(|&ty| function.zero(block, ty)).collect();
            function[block].terminator = Terminator::ret(&zeros);
        }
    }
    if ends.len() > 1 {
        let target = function.add_block();
        let parameters: Vec<_> = results.iter().map(|&ty| function.add_parameter(target, ty)).collect();
        function[target].terminator = Terminator::ret(&parameters);
        for block in ends {
            let arguments = function[block].terminator.operands.to_vec();
            function[block].terminator = Terminator::jump(Edge { target, arguments });
        }
    }
}

pub(super) fn has_constant_branch(function: &Function) -> bool {
    let is_constant = |terminator: &Terminator| function.constant_bits(terminator.operands[0]).is_some();
    function.blocks.values().any(|block| block.terminator.exit == Exit::Branch && is_constant(&block.terminator))
}
