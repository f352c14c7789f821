//! What each name stands for.

use rustc_hash::FxHashMap;

use crate::tables::Type;
use crate::visa::VarId;

/// A variable, or part of one.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub var: VarId,
    pub offset: u32,
    pub ty: Type,
}

/// A name without a binding is `%null`.
#[derive(Default)]
pub(super) struct Bindings<'a> {
    /// Nearly all names fit a number, which is found without a look at the text of its declaration.
    short: FxHashMap<u64, Option<Binding>>,
    long: FxHashMap<&'a str, Option<Binding>>,
}

/// Seven bits for each character, none of which are all zero.
#[inline]
fn packed(name: &str) -> Option<u64> {
    let add = |all: u64, byte: u8| (1..0x80).contains(&byte).then(|| all << 7 | u64::from(byte));
    if name.len() <= (u64::BITS / 7) as usize { name.bytes().try_fold(0, add) } else { None }
}

impl<'a> Bindings<'a> {
    pub fn reserve(&mut self, count: usize) {
        self.short.reserve(count);
    }

    #[inline]
    pub fn get(&self, name: &str) -> Option<Option<Binding>> {
        packed(name).map_or_else(|| self.long.get(name), |key| self.short.get(&key)).copied()
    }

    /// Gives what the name stood for.
    #[inline]
    pub fn insert(&mut self, name: &'a str, binding: Option<Binding>) -> Option<Option<Binding>> {
        match packed(name) {
            Some(key) => self.short.insert(key, binding),
            None => self.long.insert(name, binding),
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Option<Binding>> {
        packed(name).map_or_else(|| self.long.remove(name), |key| self.short.remove(&key))
    }
}
