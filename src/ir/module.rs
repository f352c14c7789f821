//! A module: functions, what kernels declare about themselves, and program-scope data.

use super::id::id;
use super::kernel::AddressSpace;
use super::{Function, IdMap, Location};
use crate::error::Place;

id! {
    /// A function of the module. A `call` holds its index as the immediate.
    FunctionId
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: IdMap<FunctionId, Function>,
    pub files: Vec<String>,
    /// If debug information is wanted, and the input has any.
    pub(crate) described: Option<Box<crate::debug::Description>>,
    /// Addressed from the implicit argument `const_base`.
    pub constant_data: Segment,
    /// Addressed from the implicit argument `global_base`.
    pub global_data: Segment,
    /// Where in `constant_data` the loader is to store the address of the host's copy of it, which `printf` needs.
    pub host_copy_pointer: Option<u64>,
}

impl Module {
    pub fn place(&self, location: Location) -> Option<Place> {
        let file = self.files.get(usize::from(location.file)).filter(|_| location.line > 0)?;
        Some(Place { file: file.clone(), line: location.line, column: location.column.into() })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Segment {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// The variables that the host can find by name.
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub offset: u64,
    pub bytes: u64,
    /// What SYCL's host code calls it.
    pub host_name: Option<String>,
}

/// The loader adds the address of the `target` segment to the 64-bit number at `offset`.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub target: AddressSpace,
}
