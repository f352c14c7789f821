//! `vloadN` and `vstoreN`, with their forms for half and for aligned half.

use super::call::Call;
use super::conversions::{Rounding, float_to_float};
use crate::llvm::api::{Opcode, Ty, Val};

impl Call<'_> {
    /// What lies in memory for a value of `ty`, its address, and its alignment.
    fn stored(&self, ty: Ty, offset: Val, pointer: Val) -> Option<(Ty, Val, u32)> {
        let (name, build) = (&self.signature.name, &self.build);
        if ty.element_bits() < 8 || pointer.ty().space().is_none() {
            return None;
        }
        let stored = if name.contains("_half") { ty.with_element(build.module.float(16)) } else { ty };
        let (lanes, bytes) = (ty.lanes().unwrap_or(1), stored.element_bits() / 8);
        let is_aligned = name.contains("a_half");
        let stride = if is_aligned { lanes.next_power_of_two() } else { lanes };
        let index = build.binary(Opcode::LLVMMul, offset, offset.ty().int(stride.into()));
        Some((stored, build.offset(stored.element(), pointer, index), if is_aligned { bytes * stride } else { bytes }))
    }

    pub(super) fn vector_load(&self) -> Option<Val> {
        let &[offset, pointer] = &self.arguments[..] else { return None };
        let (stored, address, align) = self.stored(self.result, offset, pointer)?;
        let value = self.build.load(stored, address, align);
        Some(if stored == self.result { value } else { self.build.resize_float(value, self.result) })
    }

    pub(super) fn vector_store(&self) -> Option<Val> {
        let &[data, offset, pointer] = &self.arguments[..] else { return None };
        let (stored, address, align) = self.stored(data.ty(), offset, pointer)?;
        let rounding = Rounding::of(&self.signature.name);
        let data = if stored == data.ty() { data } else { float_to_float(&self.build, data, stored, rounding) };
        Some(self.build.store(data, address, align))
    }
}
