//! Turns a function on checked values into an entry point with Khronos's signature.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use opencl_sys::*;

use super::{Answer, FromRaw, Host, Out, Raw, Result};

/// What a function creates, as C gets it.
pub(crate) trait IntoRaw {
    /// With the code that goes with it.
    fn into_raw(self) -> (Raw, cl_int);
}

impl IntoRaw for Host {
    fn into_raw(self) -> (Raw, cl_int) {
        (self.raw(), CL_SUCCESS)
    }
}

/// A failed link gives a program too, for its log.
impl<T: IntoRaw> IntoRaw for (T, Result) {
    fn into_raw(self) -> (Raw, cl_int) {
        (self.0.into_raw().0, self.1.err().unwrap_or(CL_SUCCESS))
    }
}

/// A panic must not reach the application.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(CL_OUT_OF_HOST_MEMORY))
}

/// The function whose type this is.
fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "an entry point captures nothing") };
    // SAFETY: the type has no bytes, and its one value was passed to make the entry point.
    unsafe { std::mem::zeroed() }
}

pub(crate) trait Status<Parameters, Entry> {
    const ENTRY: Entry;
}

pub(crate) trait Creator<Parameters, Entry> {
    const ENTRY: Entry;
}

pub(crate) trait Query<Parameters, Entry> {
    const ENTRY: Entry;
}

pub(crate) trait Refusal<const CODE: cl_int> {
    const ENTRY: Self;
}

pub(crate) trait NoObject {
    const ENTRY: Self;
}

/// A function that only returns this code.
pub(crate) fn refusal<const CODE: cl_int, E: Refusal<CODE>>() -> Option<E> {
    Some(E::ENTRY)
}

/// A function that creates nothing, with `CL_INVALID_OPERATION`.
pub(crate) fn no_object<E: NoObject>() -> Option<E> {
    Some(E::ENTRY)
}

/// For a function that returns its code.
pub(crate) fn status<F: Status<P, E>, P, E>(_: F) -> Option<E> {
    Some(F::ENTRY)
}

/// For one that returns a handle or a pointer, and writes its code through a last parameter.
pub(crate) fn creator<F: Creator<P, E>, P, E>(_: F) -> Option<E> {
    Some(F::ENTRY)
}

/// For one whose last three parameters take an answer.
pub(crate) fn query<F: Query<P, E>, P, E>(_: F) -> Option<E> {
    Some(F::ENTRY)
}

// SAFETY: each `from_raw` gets a parameter of the application's call.
macro_rules! entries {
    () => {};
    ($($name:ident $own:ident $raw:ident),+) => {
        impl<F: Fn($($own),+) -> Result + Copy, $($own: FromRaw<$raw>, $raw),+>
            Status<($($own,)+), unsafe extern "C" fn($($raw),+) -> cl_int> for F
        {
            const ENTRY: unsafe extern "C" fn($($raw),+) -> cl_int = {
                unsafe extern "C" fn entry<F: Fn($($own),+) -> Result + Copy, $($own: FromRaw<$raw>, $raw),+>(
                    $($name: $raw),+
                ) -> cl_int {
                    guarded(|| conjure::<F>()($(unsafe { $own::from_raw($name) }?),+)).err().unwrap_or(CL_SUCCESS)
                }
                entry::<F, $($own, $raw),+>
            };
        }

        impl<F: Fn($($own),+) -> Result<T> + Copy, T: IntoRaw, $($own: FromRaw<$raw>, $raw),+>
            Creator<($($own,)+), unsafe extern "C" fn($($raw),+, *mut cl_int) -> Raw> for F
        {
            const ENTRY: unsafe extern "C" fn($($raw),+, *mut cl_int) -> Raw = {
                unsafe extern "C" fn entry<F: Fn($($own),+) -> Result<T> + Copy, T: IntoRaw, $($own: FromRaw<$raw>, $raw),+>(
                    $($name: $raw),+, error: *mut cl_int
                ) -> Raw {
                    let made = guarded(|| conjure::<F>()($(unsafe { $own::from_raw($name) }?),+).map(T::into_raw));
                    let (raw, code) = made.unwrap_or_else(|code| (std::ptr::null_mut(), code));
                    _ = unsafe { Out::from_raw(error) }.map(|error: Out<_>| error.set(code));
                    raw
                }
                entry::<F, T, $($own, $raw),+>
            };
        }

        impl<F: Fn($($own),+) -> Result<Answer> + Copy, $($own: FromRaw<$raw>, $raw),+>
            Query<($($own,)+), unsafe extern "C" fn($($raw),+, usize, *mut c_void, *mut usize) -> cl_int> for F
        {
            const ENTRY: unsafe extern "C" fn($($raw),+, usize, *mut c_void, *mut usize) -> cl_int = {
                unsafe extern "C" fn entry<F: Fn($($own),+) -> Result<Answer> + Copy, $($own: FromRaw<$raw>, $raw),+>(
                    $($name: $raw),+, room: usize, value: *mut c_void, size: *mut usize
                ) -> cl_int {
                    let answer = || unsafe {
                        conjure::<F>()($($own::from_raw($name)?),+)?.deliver(room, Out::from_raw(value)?, Out::from_raw(size)?)
                    };
                    guarded(answer).err().unwrap_or(CL_SUCCESS)
                }
                entry::<F, $($own, $raw),+>
            };
        }

        impl<const CODE: cl_int, $($raw),+> Refusal<CODE> for unsafe extern "C" fn($($raw),+) -> cl_int {
            const ENTRY: Self = {
                extern "C" fn entry<const CODE: cl_int, $($raw),+>($(_: $raw),+) -> cl_int {
                    CODE
                }
                entry::<CODE, $($raw),+>
            };
        }

        impl<$($raw),+> NoObject for unsafe extern "C" fn($($raw),+, *mut cl_int) -> Raw {
            const ENTRY: Self = {
                unsafe extern "C" fn entry<$($raw),+>($(_: $raw),+, error: *mut cl_int) -> Raw {
                    _ = unsafe { Out::from_raw(error) }.map(|error: Out<_>| error.set(CL_INVALID_OPERATION));
                    std::ptr::null_mut()
                }
                entry::<$($raw),+>
            };
        }

        entries!(@shorter $($name $own $raw),+);
    };
    (@shorter $first:ident $own:ident $raw:ident $(, $name:ident $others:ident $raws:ident)*) => {
        entries!($($name $others $raws),*);
    };
}

entries!(a A Ra, b B Rb, c C Rc, d D Rd, e E Re, g G Rg, h H Rh, i I Ri, j J Rj, k K Rk, l L Rl, m M Rm, n N Rn, o O Ro);
