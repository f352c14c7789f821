//! Addresses: allocation, arithmetic, and the tags of generic pointers.
//!
//! The top three bits of a generic pointer are 010 for local memory and, where it matters, 001 for private memory.
//! These are IGC's tags, which its IR tests directly.

use smallvec::smallvec;

use super::refusal::{Step, refuse};
use super::state::{Importer, PointerUses};
use super::types::{Parts, constant_offset, flag_if};
use crate::ir::{Flags, Op, Slot, Type, Value};
use crate::llvm::api::{Kind, Opcode, Val};
use crate::llvm::names::space;

const TAG_SHIFT: u64 = 61;
const PRIVATE_TAG: u64 = 1;
const LOCAL_TAG: u64 = 2;

impl Importer<'_, '_> {
    pub(super) fn allocate(&mut self, source: Val) -> Step {
        let is_once = self.context.from_igc || source.block() == source.block().function().entry();
        let Some(count) = source.operand(0).as_int().filter(|_| is_once) else { return self.allocate_on_stack(source) };
        let bytes = self.context.layout.stride(source.allocated_type()).saturating_mul(count);
        let address = self.function.add_slot(Slot::new(bytes.max(1), source.alignment().max(1)));
        self.define(source, &[address]);
        Ok(())
    }

    pub(super) fn address_arithmetic(&mut self, source: Val) -> Step {
        if self.in_place.contains_key(&source) {
            return Ok(());
        }
        let mut terms = smallvec::SmallVec::<[(Val, u64); 4]>::new();
        let offset = constant_offset(self.context.layout, source, |index, stride| terms.push((index, stride)));
        let ty = self.typing.scalar(source.ty().element())?;
        let (signed, unsigned) = source.offset_promises();
        let mut addresses = self.parts(source.operand(0))?;
        addresses.resize(source.ty().lanes().unwrap_or(1) as usize, addresses[0]);
        let mut sum_flags = flag_if(unsigned, Flags::NUW);
        for (index, stride) in terms {
            let (indices, bits) = (self.parts(index)?, index.ty().element_bits());
            // Promises about a wider index say nothing of its low half.
            let kept = bits <= ty.scalar.bits();
            sum_flags &= flag_if(kept, Flags::NUW);
            let flags = sum_flags | flag_if(signed && kept, Flags::NSW);
            for (lane, address) in addresses.iter_mut().enumerate() {
                let lowest = indices[lane * bits.div_ceil(64) as usize % indices.len()];
                let promoted = self.promote(lowest, bits.min(64), true);
                let index = self.resize(promoted, ty, true);
                let (op, factor) =
                    if stride.is_power_of_two() { (Op::Shl, stride.ilog2().into()) } else { (Op::Mul, stride) };
                let factor = self.constant(ty, factor);
                let scaled = if stride == 1 { index } else { self.flagged(op, ty, &[index, factor], flags) };
                *address = self.flagged(Op::Add, ty, &[*address, scaled], sum_flags);
            }
        }
        if offset != 0 {
            let offset = self.constant(ty, offset);
            addresses
                .iter_mut()
                .for_each(|address| *address = self.flagged(Op::Add, ty, &[*address, offset], sum_flags));
        }
        self.define(source, &addresses);
        Ok(())
    }

    pub(super) fn space_cast(&mut self, source: Val) -> Step {
        let (Some(from), Some(to)) = (source.operand(0).ty().space(), source.ty().space()) else {
            return refuse(format!("`{source}`"));
        };
        // This is how clang spells a null local pointer.
        if to == space::LOCAL && source.operand(0).kind() == Kind::LLVMConstantPointerNullValueKind {
            self.context.found |= PointerUses::NULL_LOCAL;
        }
        let ty = self.typing.scalar(source.ty().element())?;
        self.elementwise(source, 1, |this, operands| match (from, to) {
            (_, space::GENERIC) => this.make_generic(operands[0], from),
            (space::GENERIC, _) if ty == Type::I64 => this.untag(operands[0]),
            _ => this.resize(operands[0], ty, false),
        })
    }

    pub(super) fn make_generic(&mut self, address: Value, from: u32) -> Value {
        let wide = self.resize(address, Type::I64, false);
        let (tag, may_be_null) = match from {
            space::LOCAL => {
                self.context.found |= PointerUses::GENERIC_LOCAL;
                (LOCAL_TAG, self.context.assumed.contains(PointerUses::NULL_LOCAL))
            }
            space::PRIVATE if self.context.assumed.contains(PointerUses::GENERIC_PRIVATE) => (PRIVATE_TAG, true),
            _ => return wide,
        };
        let bare = if from == space::LOCAL { wide } else { self.apply_constant(Op::And, wide, (1 << TAG_SHIFT) - 1) };
        let tagged = self.apply_constant(Op::Or, bare, tag << TAG_SHIFT);
        if !may_be_null {
            return tagged;
        }
        let is_null = self.test_constant(Op::Ieq, address, 0);
        self.select(is_null, wide, tagged)
    }

    /// The address of a generic pointer that is not to local memory.
    fn untag(&mut self, pointer: Value) -> Value {
        let tagged = self.context.assumed.contains(PointerUses::GENERIC_PRIVATE);
        if tagged { self.promote(pointer, TAG_SHIFT as u32, true) } else { pointer }
    }

    fn has_tag(&mut self, pointer: Value, tag: u64) -> Value {
        let upper = self.constant(Type::I32, 1);
        let high = self.emit(Op::Part, Type::I32, &[pointer, upper]);
        let found = self.apply_constant(Op::Lshr, high, TAG_SHIFT - 32);
        self.test_constant(Op::Ieq, found, tag)
    }

    pub(super) fn is_private(&mut self, generic: Value) -> Value {
        self.context.found |= PointerUses::GENERIC_PRIVATE;
        self.has_tag(generic, PRIVATE_TAG)
    }

    /// Whether a generic pointer is to private memory, or else to local memory.
    pub(super) fn points_to(&mut self, source: Val, private: bool) -> Step {
        let pointer = source.operand(0);
        let is_global = pointer.opcode() == Some(Opcode::LLVMAddrSpaceCast)
            && pointer.operand(0).ty().space() == Some(space::GLOBAL);
        self.elementwise(source, 1, |this, operands| match private {
            _ if is_global => this.constant(Type::I1, 0),
            true => this.is_private(operands[0]),
            false => this.has_tag(operands[0], LOCAL_TAG),
        })
    }

    /// Makes an access through a pointer, twice if it may be to either kind of memory. Gives the access's result.
    pub(super) fn through(
        &mut self,
        pointer: Value,
        from: u32,
        mut access: impl FnMut(&mut Self, Value) -> Value,
    ) -> Value {
        if from != space::GENERIC {
            return access(self, pointer);
        }
        if !self.context.assumed.contains(PointerUses::GENERIC_LOCAL) {
            let address = self.untag(pointer);
            return access(self, address);
        }
        let is_local = self.has_tag(pointer, LOCAL_TAG);
        let mut last = pointer;
        let merged = self.either(is_local, |this, local| {
            let address = if local { this.resize(pointer, Type::I32, false) } else { this.untag(pointer) };
            last = access(this, address);
            if this.ty(last) == Type::VOID { Parts::new() } else { smallvec![last] }
        });
        merged.first().copied().unwrap_or(last)
    }
}
