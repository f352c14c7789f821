//! Handles: scalars that stand for registers of the thread, which intrinsics then change in place.

use super::builder::{Arg, natural_type};
use super::emitter::Emitter;
use crate::ir::Value;
use crate::tables::{Opcode, Type};

impl Emitter<'_> {
    /// Makes the result a handle of new registers.
    pub(super) fn new_storage(&mut self, dwords: u16) -> Arg {
        let grf = self.platform.grf_bytes();
        let var = self.code.new_general(Type::Ud, dwords.max(2).into(), grf);
        self.storages.push(var);
        self.define(Arg::uniform(var, 0, natural_type(self.function[self.current].ty.scalar), 1));
        Arg::uniform(var, 0, Type::Ud, dwords)
    }

    pub(super) fn storage(&mut self, handle: Arg) -> Arg {
        let var = handle.variable().filter(|var| self.storages.binary_search(var).is_ok()).unwrap_or_else(|| {
            self.fail("its handle must come straight from the intrinsic that creates it");
            self.code.new_general(Type::Ud, 8, 4)
        });
        Arg::uniform(var, 0, Type::Ud, self.code.variable(var).count as u16)
    }

    /// Copies between uniform runs of dwords.
    pub(super) fn copy_dwords(&mut self, target: Arg, source: Arg) {
        let (count, mut done) = (target.count().min(source.count()), 0);
        while done < count {
            let size = 1 << (count - done).min(self.chunk.into()).ilog2();
            self.across(Opcode::Mov, size as u8, &[target.element(done).run(0, 1), source.element(done).run(0, 1)]);
            done += size;
        }
    }

    /// Each element as the first live lane has it, from the start of `target` on.
    pub(super) fn put_words(&mut self, target: Arg, words: Arg) {
        for index in 0..words.count() {
            let word = self.in_first_lane(words.element(index));
            self.copy(target.element(index), word);
        }
    }

    pub(super) fn store_words(&mut self, words: Value) {
        let words = self.arg(words);
        let storage = self.new_storage(words.count());
        self.put_words(storage, words);
    }

    pub(super) fn copy_storage(&mut self, handle: Value) {
        let handle = self.arg(handle);
        let source = self.storage(handle);
        let target = self.new_storage(source.count());
        self.copy_dwords(target, source);
    }

    /// Field 1 is the base, which takes two dwords. Each later one takes the next dword.
    pub(super) fn set_descriptor_field(&mut self, descriptor: Value, field: Value, value: Value, adds: Value) {
        let (descriptor, value) = (self.arg(descriptor), self.arg(value));
        let (words, value) = (self.storage(descriptor), self.in_first_lane(value));
        let target = match (self.signed(field), value.bytes(), words.variable()) {
            (1, 8, Some(var)) => Arg::uniform(var, 0, Type::Q, 1),
            (field @ 2..=6, 4, _) => words.element(field as u16).part(Type::D, 0),
            (field, bytes, _) => return self.fail(format!("a descriptor has no field {field} of {bytes} bytes")),
        };
        if self.signed(adds) != 0 { self.op(Opcode::Add, &[target, target, value]) } else { self.copy(target, value) }
    }
}
