//! What the IR of clang, and that which we write for SPIR-V, has in common.

/// The function that clang calls to make a sampler of a constant.
pub(super) const SAMPLER_INITIALIZER: &str = "__translate_sampler_initializer";
/// Starts the name of the function that clang moves a kernel's body to.
pub(super) const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";
/// The metadata that gives a variable's symbol another name, and then perhaps the one that SYCL's host code uses.
pub(super) const HOST_NAMES: &str = "xegen.host_names";
/// The function metadata that names a kernel's stage.
pub(super) const STAGE: &str = "xegen.stage";
/// How the names of builtins end, in the order of SPIR-V's rounding modes.
pub(super) const ROUNDINGS: [&str; 4] = ["_rte", "_rtz", "_rtp", "_rtn"];

/// The address spaces of SPIR.
pub(super) mod space {
    pub const PRIVATE: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const CONSTANT: u32 = 2;
    pub const LOCAL: u32 = 3;
    pub const GENERIC: u32 = 4;
}

/// OpenCL C's name, without `_t`, for an image with these operands in SPIR-V.
pub(super) fn image_name([dimension, depth, arrayed, multisampled]: [u32; 4]) -> String {
    let shape = ["1d", "2d", "3d"].get(dimension as usize).unwrap_or(&"1d_buffer");
    let word = |flag: u32, word| if flag == 1 { word } else { "" };
    format!("image{shape}{}{}{}", word(arrayed, "_array"), word(multisampled, "_msaa"), word(depth, "_depth"))
}

/// Finds what the longest known run of words at the start of a dotted name stands for. The rest names types.
pub(super) fn by_prefix<T>(name: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0)).find_map(find)
}
