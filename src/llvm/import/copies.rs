//! `memcpy`, `memmove` and `memset`.

use super::memory::{Target, filler};
use super::refusal::Step;
use super::state::Importer;
use super::types::Parts;
use crate::ir::{Op, Type, Value};
use crate::llvm::api::Val;

/// The bytes that one access moves.
const CHUNK: u64 = 16;
/// A longer run takes a loop.
const LONGEST_UNROLLED: u64 = 256;

#[derive(Clone, Copy)]
pub(super) enum Source {
    Copy(Target),
    /// A byte, repeated to fill a word.
    Fill(Value),
}

/// The offsets and types of the accesses that cover `bytes` bytes.
fn chunks(bytes: u64) -> impl Iterator<Item = (u64, Type)> {
    let size = move |offset: u64| match (bytes - offset).min(CHUNK) {
        left @ 4.. => left / 4 * 4,
        left => left.min(2),
    };
    std::iter::successors(Some(0), move |&offset| Some(offset + size(offset)))
        .take_while(move |&offset| offset < bytes)
        .map(move |offset| (offset, filler(size(offset))))
}

impl Importer<'_, '_> {
    fn copy_operand(&mut self, call: Val, index: u32) -> Step<Target> {
        let target = self.target(call.operand(index), call.argument_alignment(index))?;
        Ok(target.volatile(call.operand(3).as_int() == Some(1)))
    }

    pub(super) fn memory_set(&mut self, call: Val) -> Step {
        let (to, byte, length) =
            (self.copy_operand(call, 0)?, self.scalar(call.operand(1))?, self.scalar(call.operand(2))?);
        let wide = self.resize(byte, Type::I32, false);
        let word = self.apply_constant(Op::Mul, wide, 0x0101_0101);
        self.transfer(to, Source::Fill(word), length);
        Ok(())
    }

    pub(super) fn memory_copy(&mut self, call: Val, may_overlap: bool) -> Step {
        let (to, from, length) =
            (self.copy_operand(call, 0)?, self.copy_operand(call, 1)?, self.scalar(call.operand(2))?);
        match (self.function.constant_bits(length), to.pointer().zip(from.pointer())) {
            (Some(bytes @ ..=LONGEST_UNROLLED), _) if may_overlap => {
                let read: Vec<_> = chunks(bytes).map(|(at, ty)| (at, self.fetch(Source::Copy(from), at, ty))).collect();
                read.into_iter().for_each(|(at, data)| self.put(to, at, data));
            }
            (_, Some((destination, source))) if may_overlap => {
                let [destination, source] = match destination.1 == source.1 {
                    true => [destination.0, source.0],
                    false => [destination, source].map(|(pointer, space)| self.make_generic(pointer, space)),
                };
                let forwards = self.test(Op::Ult, destination, source);
                let (zero, last) = (self.constant(self.ty(length), 0), self.apply_constant(Op::Sub, length, 1));
                self.count(zero, length, 1, |this, index| {
                    let mirrored = this.apply(Op::Sub, last, index);
                    let index = this.select(forwards, index, mirrored);
                    this.transfer_at(to, Source::Copy(from), index, 1);
                });
            }
            _ => self.transfer(to, Source::Copy(from), length),
        }
        Ok(())
    }

    pub(super) fn transfer(&mut self, to: Target, from: Source, length: Value) {
        let known = self.function.constant_bits(length);
        let has_no_address = matches!(from, Source::Copy(target) if target.pointer().is_none());
        if let Some(bytes) = known.filter(|&bytes| bytes <= LONGEST_UNROLLED || has_no_address) {
            return self.transfer_unrolled(to, from, 0, bytes);
        }
        let (zero, whole) = (self.constant(self.ty(length), 0), self.apply_constant(Op::And, length, !(CHUNK - 1)));
        self.count(zero, whole, CHUNK, |this, index| this.transfer_at(to, from, index, CHUNK));
        match known {
            Some(bytes) => self.transfer_unrolled(to, from, bytes / CHUNK * CHUNK, bytes % CHUNK),
            None => self.count(whole, length, 1, |this, index| this.transfer_at(to, from, index, 1)),
        }
    }

    fn transfer_at(&mut self, to: Target, from: Source, index: Value, bytes: u64) {
        let from = match from {
            Source::Copy(target) => Source::Copy(self.advance_by(target, index, bytes)),
            fill => fill,
        };
        let to = self.advance_by(to, index, bytes);
        self.transfer_unrolled(to, from, 0, bytes);
    }

    fn transfer_unrolled(&mut self, to: Target, from: Source, start: u64, bytes: u64) {
        for (offset, ty) in chunks(bytes) {
            let data = self.fetch(from, start + offset, ty);
            self.put(to, start + offset, data);
        }
    }

    fn fetch(&mut self, from: Source, offset: u64, ty: Type) -> Value {
        match from {
            Source::Copy(target) => {
                let at = self.advance(target, offset);
                self.access(at, Op::Load, ty, &[])
            }
            Source::Fill(word) => {
                let element = self.resize(word, ty.element(), false);
                self.gather(&Parts::from_elem(element, ty.count.into()))
            }
        }
    }

    fn put(&mut self, to: Target, offset: u64, data: Value) {
        let at = self.advance(to, offset);
        self.access(at, Op::Store, Type::VOID, &[data]);
    }
}
