//! The structures that the driver and the dispatcher leave for a kernel.

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The start of `r0` in a compute thread.
#[derive(Default, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct ThreadHeader {
    /// Its offset in the general heap.
    pub indirect_data: U32,
    pub group_x: U32,
    /// Its number within the work-group.
    pub thread: u8,
    pub barrier: [u8; 2],
    pub threads_in_group: u8,
    pub sampler_table: U32,
    /// The low byte is its number again.
    pub binding_table: U32,
    /// The low ten bits are its number on the device.
    pub scratch: U32,
    pub group_y: U32,
    pub group_z: U32,
}

/// `sr0`.
#[derive(Default, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct StateRegister {
    /// The slice, subslice, EU and thread, in the platform's bits.
    pub seat: U32,
    pub exceptions: U32,
    pub dispatch_mask: U32,
    pub vector_mask: U32,
}

/// Version 0 of what a kernel with stack calls gets.
#[derive(Default, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct ImplicitArguments {
    pub size: u8,
    pub version: u8,
    pub dimensions: u8,
    pub simd_width: u8,
    pub local_size: [U32; 3],
    pub global_size: [U64; 3],
    pub printf_buffer: U64,
    pub global_offset: [U64; 3],
    pub local_id_table: U64,
    pub group_count: [U32; 3],
    pub padding: U32,
    pub ray_globals: U64,
    pub assert_buffer: U64,
}

/// The start of the `printf` buffer. Records follow it.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct PrintfHeader {
    pub next_record: U32,
}

/// The start of the assert buffer. Records like those of `printf` follow it.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct AssertHeader {
    pub size: U32,
    /// Why the kernel stopped.
    pub reason: U32,
    pub next_record: U32,
}

impl AssertHeader {
    pub const ASSERTION: u32 = 1;
    pub const STACK_OVERFLOW: u32 = 2;
}
