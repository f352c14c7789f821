//! What a compilation is asked for.

use std::num::NonZeroUsize;

use crate::error::{Error, ErrorKind, Result};
use crate::llvm::{Input, SpecConstant, Specialization, Unit};
use crate::options::{BuildOptions, WantedRegisters};
use crate::tables::Platform;

/// How many general registers a thread gets. With more than the usual number, fewer threads run at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Registers {
    /// The platform's usual number.
    #[default]
    Usual,
    /// The usual number or the platform's largest.
    Exactly(u32),
    /// The largest number for a kernel that would otherwise spill.
    Auto,
}

/// How to compile.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub platform: Platform,
    /// The SIMD width of every kernel. By default each gets the widest that fits.
    pub simd: Option<u32>,
    pub registers: Registers,
    /// Compile only this kernel.
    pub kernel: Option<String>,
    /// How many kernels to compile at once. By default, one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// IGC's driver setting of this name: splitting a multiply-add sets `MadEnable`.
    pub needs_breakdown_mul_add: bool,
    pub(super) build: BuildOptions,
    pub(crate) specialization: Specialization,
}

impl Options {
    /// The defaults for a platform.
    pub fn new(platform: Platform) -> Self {
        Self {
            platform,
            simd: None,
            registers: Registers::Usual,
            kernel: None,
            jobs: None,
            needs_breakdown_mul_add: false,
            build: BuildOptions::default(),
            specialization: Specialization::default(),
        }
    }

    /// Adds options as `clBuildProgram` spells them, such as `-DX=1` and `-cl-std=CL3.0`. Those that ask for a
    /// number of registers set [`Self::registers`].
    ///
    /// # Errors
    /// An option that xegen does not know or does not support.
    pub fn add_build_options<S: Into<String>>(&mut self, words: impl IntoIterator<Item = S>) -> Result<()> {
        self.build.add(words)?;
        self.registers = match self.build.registers.take() {
            None => self.registers,
            Some(WantedRegisters::Usual) => Registers::Usual,
            Some(WantedRegisters::Most) => Registers::Exactly(self.platform.max_grf_count()),
            Some(WantedRegisters::Exactly(count)) => Registers::Exactly(count),
            Some(WantedRegisters::Auto) => Registers::Auto,
        };
        Ok(())
    }

    /// Gives a value to the specialization constant of a SPIR-V module that has this `SpecId`. Compiling fails if the
    /// module has no such constant, or if the value does not fit its type.
    pub fn set_spec_constant(&mut self, id: u32, value: SpecConstant) {
        self.specialization.values.insert(id, value);
    }

    pub(super) fn load(&self, input: &Input) -> Result<Unit> {
        Unit::load(input, self.platform, &self.build, &self.specialization)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let counts = std::collections::BTreeSet::from([self.platform.grf_count(), self.platform.max_grf_count()]);
        if let Registers::Exactly(count) = self.registers
            && !counts.contains(&count)
        {
            let message = format!("a thread on {} has {counts:?} registers, not {count}", self.platform);
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let widths = self.platform.simd_widths();
        match self.simd.filter(|simd| !widths.contains(simd)) {
            Some(simd) => Err(Error::new(
                ErrorKind::Usage,
                format!("{} has no SIMD{simd}; its widths are {widths:?}", self.platform),
            )),
            None => Ok(()),
        }
    }
}
