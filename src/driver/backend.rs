//! From our IR to vISA.

use crate::error::{Error, ErrorKind, Result};
use crate::tables::Platform;
use crate::{ir, zeinfo};

pub(crate) struct BackendOptions {
    pub platform: Platform,
    pub simd: Option<u32>,
    pub kernel: Option<String>,
    pub debug_lines: bool,
}

pub(crate) struct CompiledKernel {
    pub name: String,
    pub visa: String,
    pub info: zeinfo::Kernel,
    pub simd: u32,
    pub simd_reason: String,
    pub ir_instructions: usize,
    pub visa_instructions: usize,
    pub barrier_count: u32,
    pub implicit_args: Vec<&'static str>,
}

pub(crate) fn compile_kernels(_: &ir::Module, _: &BackendOptions) -> Result<Vec<CompiledKernel>> {
    Err(Error::new(ErrorKind::Internal, "the backend is not connected"))
}
