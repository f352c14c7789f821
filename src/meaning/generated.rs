//! The code that `build.rs` made of the meanings.

#![allow(unused_variables, unused_parens, unused_braces, clippy::all)]

use rustc_apfloat::Round;

use super::context::Context;
use super::element::{Inputs, MOST_INPUTS, MOST_OUTPUTS, Outputs};
use super::format::Format;
use super::integer;
use super::partial::{self, Partial};
use super::table::{Code, Meaning, Output, View};
use crate::tables::{Approximation, Intrinsic, Op, Opcode};

/// Plain integers are cheaper to compute in a row than to skip. Anything else is worth computing only where it is used.
macro_rules! run_lanes {
    ($compute:ident, $has_reals:literal, $cx:ident, $inputs:ident, $outputs:ident, $active:ident) => {{
        let (end, mut lane, mut left) = (32 - $active.leading_zeros() as usize, 0, $active);
        if $cx.is_plain && !$has_reals {
            while lane < end {
                $compute::<true>($cx, $inputs, $outputs, lane);
                lane += 1;
            }
        } else if $cx.is_plain {
            while left != 0 {
                $compute::<true>($cx, $inputs, $outputs, left.trailing_zeros() as usize);
                left &= left - 1;
            }
        } else {
            while left != 0 {
                $compute::<false>($cx, $inputs, $outputs, left.trailing_zeros() as usize);
                left &= left - 1;
            }
        }
    }};
}

include!(concat!(env!("OUT_DIR"), "/meanings.rs"));
