//! The pointers that an application passes.
//!
//! # Safety
//! Only an entry point makes these. OpenCL has the application promise that each is null or reaches as far as the
//! call's other parameters say, and every `unsafe` block here rests on that. None needs to be aligned.

use std::ffi::{CStr, c_char, c_void};

use super::Result;

/// A parameter as a function wants it, from the one that C passes.
pub(crate) trait FromRaw<R>: Sized {
    /// # Safety
    /// `raw` is a parameter of a call that keeps OpenCL's rules for pointers.
    unsafe fn from_raw(raw: R) -> Result<Self>;
}

impl<T> FromRaw<T> for T {
    unsafe fn from_raw(raw: T) -> Result<Self> {
        Ok(raw)
    }
}

/// What a function reads.
pub(crate) struct In<T>(*const T);

/// Whatever it points to.
impl<T> Copy for In<T> {}

impl<T> Clone for In<T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// What a function writes, unless it is null.
#[derive(Clone, Copy)]
pub(crate) struct Out<T>(*mut T);

/// The application's memory, or a value that it wants back. It may be used after the call has returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Host(usize);

impl<T> FromRaw<*const T> for In<T> {
    unsafe fn from_raw(raw: *const T) -> Result<Self> {
        Ok(Self(raw))
    }
}

impl<T> FromRaw<*mut T> for In<T> {
    unsafe fn from_raw(raw: *mut T) -> Result<Self> {
        Ok(Self(raw))
    }
}

impl<T> FromRaw<*mut T> for Out<T> {
    unsafe fn from_raw(raw: *mut T) -> Result<Self> {
        Ok(Self(raw))
    }
}

impl FromRaw<*mut c_void> for Host {
    unsafe fn from_raw(raw: *mut c_void) -> Result<Self> {
        Ok(Self::of(raw))
    }
}

impl FromRaw<*const c_void> for Host {
    unsafe fn from_raw(raw: *const c_void) -> Result<Self> {
        Ok(Self::of(raw))
    }
}

impl<T> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn raw(&self) -> *const T {
        self.0
    }

    pub fn cast<U>(&self) -> In<U> {
        In(self.0.cast())
    }
}

impl<T: Copy> In<T> {
    pub fn read(self) -> Option<T> {
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// Nothing for null.
    pub fn list(self, count: usize) -> Option<Vec<T>> {
        (!self.is_null()).then(|| (0..count).map(|index| unsafe { self.0.add(index).read_unaligned() }).collect())
    }

    /// Null stands for an empty list, and only null does.
    pub fn counted(self, count: u32) -> Option<Vec<T>> {
        (self.is_null() == (count == 0)).then(|| self.list(count as usize).unwrap_or_default())
    }
}

impl<T: Copy + Default + PartialEq> In<T> {
    /// Pairs of a name and a value, with the zero that ends them. Null has not even that.
    pub fn properties(self) -> Vec<T> {
        let mut all = Vec::new();
        while !self.is_null() && (all.len() % 2 == 0 || all.last() != Some(&T::default())) {
            all.push(unsafe { self.0.add(all.len()).read_unaligned() });
        }
        all
    }
}

impl<T> In<*const T> {
    /// An array of pointers.
    pub fn pointers(self, count: usize) -> Option<Vec<In<T>>> {
        Some(self.list(count)?.into_iter().map(In).collect())
    }
}

impl In<c_char> {
    pub fn bytes(self) -> Option<Vec<u8>> {
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes().to_vec())
    }

    pub fn text(self) -> Option<String> {
        self.bytes().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl<T> Out<T> {
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn cast<U>(&self) -> Out<U> {
        Out(self.0.cast())
    }

    pub fn raw(&self) -> *mut T {
        self.0
    }
}

impl<T: Copy> Out<T> {
    pub fn set(self, value: T) {
        self.set_all(&[value]);
    }

    /// What another function has put there.
    pub fn written(self, count: usize) -> Vec<T> {
        In(self.0).list(count).unwrap_or_default()
    }

    pub fn set_all(self, values: &[T]) {
        if !self.is_null() {
            unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) }
        }
    }
}

impl Out<*mut u8> {
    /// An array of pointers, to which a function writes.
    pub fn targets(self, count: usize) -> Vec<Out<u8>> {
        self.written(count).into_iter().map(Out).collect()
    }
}

impl Host {
    pub const NULL: Self = Self(0);

    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }

    pub fn address(self) -> usize {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    pub fn raw(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}
