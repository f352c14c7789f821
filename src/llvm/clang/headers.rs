//! What a program can use without declaring it, beyond the functions that clang knows.

use xegen_llvm_glue::clang::{BASE_HEADER, Function};

use crate::options::Options;
use crate::tables::OpenclExtension;

/// Each function of `runtime/intel.h` and `runtime/overloads.h`: its name, its conditions and its forms.
static PROTOTYPES: &[(&str, &[&str], &str)] = include!(concat!(env!("OUT_DIR"), "/prototypes.rs"));
/// The condition that holds from OpenCL C 2.0 on.
const VERSION_2: &str = "__XE_VERSION_2";

/// The path of each header that clang reads before the program, and its text.
pub(super) const FILES: [(&str, &str); 3] = [
    ("/<xegen>/opencl-c-base.h", BASE_HEADER),
    ("/<xegen>/barriers.h", include_str!("../../../runtime/barriers.h")),
    ("/<xegen>/assert.h", include_str!("../../../runtime/assert.h")),
];

pub(super) fn functions(options: &Options) -> Vec<Function<'static>> {
    let extensions = OpenclExtension::offered(options.platform, options.emulates_doubles()).map(|(name, _)| name);
    let true_ones: Vec<_> = extensions.chain(options.has_opencl_2().then_some(VERSION_2)).collect();
    let holds = |condition: &&str| true_ones.contains(&condition.trim_start_matches('!')) != condition.starts_with('!');
    let declared = PROTOTYPES.iter().filter(|(_, conditions, _)| conditions.iter().all(holds));
    declared.map(|&(name, _, prototypes)| Function { name, prototypes }).collect()
}
