//! Loads, stores, atomics and fences.

use smallvec::{SmallVec, smallvec};

use super::bits::Piece;
use super::refusal::{Step, refuse};
use super::state::{Importer, PointerUses};
use super::types::{Parts, flag_if, is_plain, part_count};
use crate::ir::{Flags, Input, Intrinsic, Kept, Op, Scalar, Type, Value};
use crate::llvm::api::{AtomicOp, Opcode, Shape, Ty, Val};
use crate::llvm::names::space;
use crate::tables::Feature;

/// In IGC's IR, a pointer into this space is an offset into the driver's structure of implicit arguments.
const THREAD_ARGUMENTS: u32 = 5;

/// Where an access goes.
#[derive(Clone, Copy)]
pub(super) struct Target {
    base: Base,
    pub align: u32,
    flags: Flags,
}

#[derive(Clone, Copy)]
enum Base {
    Memory {
        pointer: Value,
        space: u32,
    },
    /// A kernel's argument in the payload.
    Argument {
        index: u32,
        offset: u32,
    },
}

/// The alignment that remains at `offset` from an address aligned to `align`.
fn aligned_at(align: u32, offset: u64) -> u32 {
    1 << (u64::from(align) | offset).trailing_zeros()
}

/// Whole integers that fill `bytes` bytes.
pub(super) fn filler(bytes: u64) -> Type {
    let unit = aligned_at(4, bytes);
    Type::vector(Scalar::int(unit * 8), (bytes / u64::from(unit)) as u16)
}

fn elements(ty: Type) -> impl Iterator<Item = (Type, u32)> {
    std::iter::repeat_n((ty.element(), ty.scalar.bits()), ty.count.into())
}

impl Target {
    pub fn memory(pointer: Value, address_space: u32, align: u32) -> Self {
        let flags = flag_if(address_space == space::CONSTANT, Flags::INVARIANT)
            | flag_if(address_space == space::PRIVATE, Flags::PRIVATE);
        Self { base: Base::Memory { pointer, space: address_space }, align: align.max(1), flags }
    }

    pub fn argument(index: u32, offset: u32) -> Self {
        Self { base: Base::Argument { index, offset }, align: 1, flags: Flags::empty() }
    }

    /// The pointer and its address space.
    pub fn pointer(self) -> Option<(Value, u32)> {
        if let Base::Memory { pointer, space } = self.base { Some((pointer, space)) } else { None }
    }

    pub fn volatile(self, is_volatile: bool) -> Self {
        if is_volatile { Self { flags: (self.flags - Flags::INVARIANT) | Flags::VOLATILE, ..self } } else { self }
    }
}

impl Importer<'_, '_> {
    pub(super) fn target(&mut self, mut pointer: Val, align: u32) -> Step<Target> {
        // LLVM leaves a volatile access generic even where it knows better.
        if pointer.ty().space() == Some(space::GENERIC) && pointer.opcode() == Some(Opcode::LLVMAddrSpaceCast) {
            pointer = pointer.operand(0);
        }
        if let Some(&(index, offset)) = self.in_place.get(&pointer) {
            return Ok(Target::argument(index, offset));
        }
        match pointer.ty().space() {
            Some(space::PRIVATE) if self.context.scratch_bytes > 0 => {
                let offset = self.scalar(pointer)?;
                Ok(Target::memory(self.in_scratch(offset), space::PRIVATE, align))
            }
            Some(address_space @ ..=space::GENERIC) => Ok(Target::memory(self.scalar(pointer)?, address_space, align)),
            Some(THREAD_ARGUMENTS) if self.context.from_igc => {
                self.context.found |= PointerUses::LAUNCH_RECORD;
                let (base, offset) = (self.kept(Kept::ImplicitArguments), self.scalar(pointer)?);
                Ok(self.advance_by(Target::memory(base, space::PRIVATE, align), offset, align.into()))
            }
            _ => self.bound_target(pointer, align),
        }
    }

    pub(super) fn advance(&mut self, target: Target, by: u64) -> Target {
        let base = match target.base {
            _ if by == 0 => return target,
            Base::Memory { pointer, space } => {
                Base::Memory { pointer: self.apply_constant(Op::Add, pointer, by), space }
            }
            Base::Argument { index, offset } => Base::Argument { index, offset: offset + by as u32 },
        };
        Target { base, align: aligned_at(target.align, by), ..target }
    }

    /// `target` moved by `index` bytes, a multiple of `step`. A kernel's argument has no such address.
    pub(super) fn advance_by(&mut self, target: Target, index: Value, step: u64) -> Target {
        let Base::Memory { pointer, space } = target.base else { return target };
        let index = self.resize(index, self.ty(pointer), false);
        let base = Base::Memory { pointer: self.apply(Op::Add, pointer, index), space };
        Target { base, align: aligned_at(target.align, step), ..target }
    }

    /// Makes a memory operation whose first operand is the address.
    pub(super) fn access(&mut self, target: Target, op: Op, ty: Type, data: &[Value]) -> Value {
        match target.base {
            Base::Argument { index, offset } => self.read_argument(index, offset, ty),
            Base::Memory { pointer, space } => self.through(pointer, space, |this, address| {
                let mut operands: Parts = smallvec![address];
                operands.extend_from_slice(data);
                let value = this.flagged(op, ty, &operands, target.flags);
                this.function[value].align_log2 = target.align.ilog2() as u8;
                value
            }),
        }
    }

    fn read_argument(&mut self, index: u32, offset: u32, ty: Type) -> Value {
        let unit = aligned_at(ty.scalar.bytes(), offset.into());
        if unit == ty.bytes() {
            return self.function.input(Input::Argument { index, offset }, ty);
        }
        let read = if unit == ty.scalar.bytes() { ty.element() } else { Scalar::int(unit * 8).into() };
        let piece = |n| (self.function.input(Input::Argument { index, offset: offset + n * unit }, read), unit * 8);
        let pieces: SmallVec<[Piece; 4]> = (0..ty.bytes() / unit).map(piece).collect();
        let parts = self.repack(&pieces, elements(ty));
        self.gather(&parts)
    }

    /// Calls `each` with the offset and the type of every number, pointer and vector in `ty`.
    fn for_each_leaf(&mut self, ty: Ty, offset: u64, each: &mut impl FnMut(&mut Self, u64, Ty) -> Step) -> Step {
        let layout = self.context.layout;
        match ty.shape() {
            _ if part_count(ty) == 0 => Ok(()),
            Shape::Array(element, count) => {
                (0..count).try_for_each(|n| self.for_each_leaf(element, offset + n * layout.stride(element), each))
            }
            Shape::Struct => (0..ty.field_count())
                .try_for_each(|n| self.for_each_leaf(ty.field(n), offset + layout.field_offset(ty, n), each)),
            _ => each(self, offset, ty),
        }
    }

    /// How a number, a pointer or a vector lies in memory, and whether registers hold it the same way.
    fn stored_type(&self, ty: Ty) -> Step<(Type, bool)> {
        let lanes = ty.lanes().unwrap_or(1);
        match ty.element().shape() {
            Shape::Int(bits) if !is_plain(bits) => {
                self.typing.parts(ty)?;
                Ok((filler((u64::from(bits) * u64::from(lanes)).div_ceil(8)), false))
            }
            Shape::Pointer(address_space) => {
                let scalar = Scalar::int(self.context.layout.pointer_bytes(address_space) * 8);
                Ok((Type::vector(scalar, lanes as u16), self.typing.whole(ty)?.scalar == scalar))
            }
            Shape::Int(_) | Shape::Float(_) | Shape::BFloat | Shape::Handle => Ok((self.typing.whole(ty)?, true)),
            _ => refuse(format!("`{ty}` in memory")),
        }
    }

    /// Reads a value of any type.
    pub(super) fn read(&mut self, target: Target, ty: Ty) -> Step<Parts> {
        if let Shape::Float(_) | Shape::Int(8 | 16 | 32 | 64) = ty.shape() {
            return Ok(Parts::from_slice(&[self.access(target, Op::Load, self.typing.scalar(ty)?, &[])]));
        }
        let mut parts = Parts::with_capacity(self.typing.parts(ty)?.len());
        self.for_each_leaf(ty, 0, &mut |this, offset, leaf| {
            let (stored, _) = this.stored_type(leaf)?;
            let at = this.advance(target, offset);
            let whole = this.access(at, Op::Load, stored, &[]);
            let read = this.split(whole);
            if leaf.space().is_some() {
                let held = this.typing.scalar(leaf.element())?;
                parts.extend(read.into_iter().map(|pointer| this.resize(pointer, held, false)));
            } else {
                let pieces: SmallVec<[Piece; 4]> = read.into_iter().map(|part| (part, stored.scalar.bits())).collect();
                parts.extend(this.repack(&pieces, this.typing.bit_layout(leaf)?));
            }
            Ok(())
        })?;
        Ok(parts)
    }

    fn write(&mut self, target: Target, ty: Ty, mut parts: &[Value]) -> Step {
        self.for_each_leaf(ty, 0, &mut |this, offset, leaf| {
            let (stored, _) = this.stored_type(leaf)?;
            let own;
            (own, parts) = parts.split_at(part_count(leaf) as usize);
            let written: Parts = if leaf.space().is_some() {
                own.iter().map(|&pointer| this.resize(pointer, stored.element(), false)).collect()
            } else {
                let pieces: Vec<Piece> =
                    own.iter().zip(this.typing.bit_layout(leaf)?).map(|(&part, (_, bits))| (part, bits)).collect();
                this.repack(&pieces, elements(stored))
            };
            let (data, at) = (this.gather(&written), this.advance(target, offset));
            this.access(at, Op::Store, Type::VOID, &[data]);
            Ok(())
        })
    }

    /// The type of one access that moves all of `ty` unchanged.
    fn direct_type(&self, ty: Ty) -> Option<Type> {
        let is_leaf = !matches!(ty.shape(), Shape::Struct | Shape::Array(..));
        is_leaf.then(|| self.stored_type(ty).ok()).flatten().and_then(|(stored, same)| same.then_some(stored))
    }

    pub(super) fn load(&mut self, source: Val) -> Step {
        if source.is_atomic() {
            let old = self.atomic(source, source.operand(0), Op::AtomicLoad, source.ty(), &[])?;
            self.define(source, &[old]);
            return Ok(());
        }
        let target = self.target(source.operand(0), source.alignment())?.volatile(source.is_volatile());
        match self.direct_type(source.ty()) {
            Some(ty) => {
                let whole = self.access(target, Op::Load, ty, &[]);
                self.define_whole(source, whole);
            }
            None => {
                let parts = self.read(target, source.ty())?;
                self.define(source, &parts);
            }
        }
        Ok(())
    }

    pub(super) fn store(&mut self, source: Val) -> Step {
        let (data, pointer) = (source.operand(0), source.operand(1));
        if source.is_atomic() {
            return self.atomic(source, pointer, Op::AtomicExchange, data.ty(), &[data]).map(drop);
        }
        let target = self.target(pointer, source.alignment())?.volatile(source.is_volatile());
        if self.direct_type(data.ty()).is_some() {
            let whole = self.whole(data)?;
            self.access(target, Op::Store, Type::VOID, &[whole]);
            return Ok(());
        }
        let parts = self.parts(data)?;
        self.write(target, data.ty(), &parts)
    }

    fn atomic(&mut self, source: Val, pointer: Val, op: Op, ty: Ty, data: &[Val]) -> Step<Value> {
        let Some(held) = self.direct_type(ty).filter(|held| !held.is_vector() && held.bytes() > 1) else {
            return refuse(format!("an atomic operation on `{ty}`"));
        };
        let on_floats = matches!(op, Op::AtomicFadd | Op::AtomicFsub | Op::AtomicFmin | Op::AtomicFmax);
        let moved = if on_floats { held } else { Scalar::int(held.scalar.bits()).into() };
        let mut operands = Parts::new();
        for &operand in data {
            let value = self.scalar(operand)?;
            operands.push(self.reinterpret(value, moved));
        }
        let target = self.target(pointer, source.alignment())?.volatile(true);
        if source.orders_memory() {
            self.fence(true)?;
        }
        let old = self.access(target, op, moved, &operands);
        if source.orders_memory() {
            self.fence(false)?;
        }
        Ok(self.reinterpret(old, held))
    }

    pub(super) fn atomic_update(&mut self, source: Val) -> Step {
        use AtomicOp::*;
        let op = match source.atomic_op() {
            LLVMAtomicRMWBinOpXchg => Op::AtomicExchange,
            LLVMAtomicRMWBinOpAdd => Op::AtomicAdd,
            LLVMAtomicRMWBinOpSub => Op::AtomicSub,
            LLVMAtomicRMWBinOpAnd => Op::AtomicAnd,
            LLVMAtomicRMWBinOpOr => Op::AtomicOr,
            LLVMAtomicRMWBinOpXor => Op::AtomicXor,
            LLVMAtomicRMWBinOpMax => Op::AtomicSmax,
            LLVMAtomicRMWBinOpMin => Op::AtomicSmin,
            LLVMAtomicRMWBinOpUMax => Op::AtomicUmax,
            LLVMAtomicRMWBinOpUMin => Op::AtomicUmin,
            LLVMAtomicRMWBinOpFAdd => Op::AtomicFadd,
            LLVMAtomicRMWBinOpFSub => Op::AtomicFsub,
            LLVMAtomicRMWBinOpFMax => Op::AtomicFmax,
            LLVMAtomicRMWBinOpFMin => Op::AtomicFmin,
            _ => return refuse(format!("`{source}`")),
        };
        let old = self.atomic(source, source.operand(0), op, source.ty(), &[source.operand(1)])?;
        self.define(source, &[old]);
        Ok(())
    }

    pub(super) fn compare_exchange(&mut self, source: Val) -> Step {
        let (expected, data) = (source.operand(1), source.operand(2));
        let old = self.atomic(source, source.operand(0), Op::AtomicCompareExchange, data.ty(), &[expected, data])?;
        let expected = self.scalar(expected)?;
        let exchanged = self.test(Op::Ieq, old, expected);
        self.define(source, &[old, exchanged]);
        Ok(())
    }

    /// LLVM's fences name no kind of memory, so this orders local and global memory for the whole device.
    pub(super) fn fence(&mut self, releases: bool) -> Step {
        const DEVICE_SCOPE: u64 = 3;
        let evicts = u64::from(releases && !self.context.platform.has(Feature::WriteThroughL1));
        for global in [0, 1] {
            // Commit; four flushes; global; invalidate and evict the first-level cache.
            let mut operands: Vec<Value> =
                [1, 0, 0, 0, 0, global, global, global & evicts].map(|flag| self.constant(Type::I1, flag)).into();
            operands.push(self.constant(Type::I32, global * DEVICE_SCOPE));
            self.emit(Op::Intrinsic(Intrinsic::Memoryfence), Type::VOID, &operands);
        }
        Ok(())
    }
}
