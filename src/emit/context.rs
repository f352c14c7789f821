//! What the functions of one kernel share.

use rustc_hash::FxHashMap;

use super::builder::{Arg, Builder};
use super::interface::Interface;
use crate::ir::{FunctionId, Input};
use crate::tables::Type;
use crate::visa::VarId;

/// A variable, and a byte in it.
pub(super) type Place = (VarId, u32);

pub(super) struct Context {
    /// The variable that holds each input, and the byte where it starts.
    pub inputs: FxHashMap<Input, Place>,
    /// The header of each half of a pixel shader's thread.
    pub squares: Vec<Place>,
    pub interfaces: FxHashMap<FunctionId, Interface>,
    /// No message's lanes lie on both sides of a multiple of 4 GiB.
    pub trusts_addresses: bool,
}

impl Context {
    pub fn input(&self, builder: &Builder, input: Input, ty: Type) -> Arg {
        let (var, offset) = self.inputs[&input];
        let is_varying = matches!(input, Input::Implicit { kind, .. } if kind.spread() == crate::tables::Spread::Lane);
        if is_varying { builder.varying(var, ty, 1) } else { Arg::uniform(var, offset, ty, 1) }
    }
}
