//! Separate compilation and linking.

use super::thread::on_own_thread;
use crate::error::{Error, ErrorKind, Result};
use crate::llvm::{self, Input};
use crate::options::Options;

/// A program that is parsed and not yet compiled. It may call functions that another defines.
#[derive(Clone, Debug)]
pub struct Object {
    name: String,
    bitcode: Vec<u8>,
    warnings: Vec<Error>,
}

impl Object {
    /// Parses a program, or takes back what [`Self::bitcode`] gave. The object keeps its build options.
    ///
    /// # Errors
    /// Input that is malformed, and a missing outside program.
    pub fn new(input: &Input, options: &Options) -> Result<Self> {
        let (bitcode, warnings) = on_own_thread(input, options, llvm::compile_object)?;
        Ok(Self { name: input.name(), bitcode, warnings })
    }

    /// # Errors
    /// No object is given, or two define one name.
    pub fn link(objects: &[Self], options: &Options) -> Result<Self> {
        let (first, others) = objects.split_first().ok_or_else(|| Error::new(ErrorKind::Usage, "nothing to link"))?;
        let others: Vec<_> = others.iter().map(Self::to_input).collect();
        let link = move |first: &Input, options: &Options| llvm::link_objects(first, &others, options);
        let bitcode = on_own_thread(&first.to_input(), options, link)?;
        Ok(Self { name: first.name.clone(), bitcode, warnings: Vec::new() })
    }

    /// For [`compile`](crate::compile).
    pub fn to_input(&self) -> Input {
        Input::own_bitcode(&self.name, self.bitcode.clone())
    }

    pub fn bitcode(&self) -> &[u8] {
        &self.bitcode
    }

    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }
}
