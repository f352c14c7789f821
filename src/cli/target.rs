//! What the commands that compile share: the platform, and how to compile for it.

use std::num::NonZeroUsize;

use super::Failure;
use super::build_options::BuildArguments;
use crate::options::{Finalizer, Options, Registers, SpecConstant};
use crate::tables::Platform;
use crate::tables::devices::{self, Named};

/// What `-p` names.
#[derive(Clone)]
pub(super) enum Choice {
    One(Platform),
    Several(Vec<Named>),
}

impl Choice {
    fn parse(text: &str) -> Result<Self, String> {
        Platform::from_name(text).map_or_else(|| devices::select(text).map(Self::Several), |it| Ok(Self::One(it)))
    }
}

#[derive(Clone, clap::Args)]
pub(super) struct Target {
    /// The GPU: a platform, a device, an IP version or a PCI id. `test` and `--emit zebin` also take a family, a list
    /// and a range, such as xe2, dg2,bmg and ptl:.
    #[arg(short = 'p', long = "platform", value_name = "PLATFORM", required = true, value_parser = Choice::parse)]
    pub choice: Option<Choice>,
    /// The SIMD width: 8, 16 or 32. By default each kernel gets the widest that fits.
    #[arg(long, value_name = "N")]
    simd: Option<u32>,
    /// The registers of a thread: 128, 256, 512 where there are so many, or auto for 256 where a kernel would spill.
    #[arg(long, value_name = "N|auto", value_parser = registers)]
    grf: Option<Registers>,
    /// Only this kernel.
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// The value of a specialization constant in SPIR-V: a number, true, false, or bits after 0x.
    #[arg(long = "spec-constant", value_name = "ID=VALUE", value_parser = spec_constant)]
    spec_constants: Vec<(u32, SpecConstant)>,
    /// How many kernels, or files of tests, to work on at once.
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    finalizing: Finalizing,
    #[command(flatten)]
    build: BuildArguments,
}

#[derive(Clone, clap::Args)]
pub(super) struct Finalizing {
    /// What turns vISA into machine code. By default the one that the platform's definition names.
    #[arg(long, value_enum)]
    finalizer: Option<Finalizer>,
    /// For tests: xegen's finalizer uses only N registers, so that kernels spill.
    #[arg(long, value_name = "N", hide = true)]
    register_limit: Option<u32>,
}

impl Finalizing {
    pub fn apply(&self, options: &mut Options) {
        (options.finalizer, options.register_limit) =
            (self.finalizer.unwrap_or(options.finalizer), self.register_limit);
    }
}

fn registers(text: &str) -> Result<Registers, std::num::ParseIntError> {
    if text == "auto" { Ok(Registers::Auto) } else { text.parse().map(Registers::Exactly) }
}

fn spec_constant(text: &str) -> Result<(u32, SpecConstant), String> {
    let parts = text.split_once('=').and_then(|(id, value)| Some((id.parse().ok()?, value)));
    let (id, value) = parts.ok_or("expected a number and a value, as in 0=2.5")?;
    Ok((id, value.parse()?))
}

impl Target {
    /// Of several, the first.
    pub fn platform(&self) -> Platform {
        match self.choice.as_ref().expect("a command that can do without the option has found the platform") {
            Choice::One(platform) => *platform,
            Choice::Several(devices) => devices[0].platform,
        }
    }

    /// The devices, if the option is written as several are. The caller then chooses each in turn.
    pub fn several(&self) -> Option<Vec<Named>> {
        if let Some(Choice::Several(devices)) = &self.choice { Some(devices.clone()) } else { None }
    }

    pub fn choose(&mut self, platform: Platform) {
        self.choice = Some(Choice::One(platform));
    }

    /// The platform, if one is given.
    pub fn only_platform(&self) -> Result<Option<Platform>, Failure> {
        match self.several().filter(|devices| devices.len() > 1) {
            Some(devices) => {
                let names: Vec<_> = devices.iter().map(|it| it.name.as_str()).collect();
                Err(Failure::Usage(format!(
                    "-p stands for {}; only `test` and `compile --emit zebin` take several",
                    names.join(", ")
                )))
            }
            None => Ok(self.choice.as_ref().map(|_| self.platform())),
        }
    }

    /// The build options. `--grf` is among them, so that Intel's compiler can be given it too.
    pub fn words(&self) -> Vec<String> {
        let (usual, most) = (self.platform().grf_count(), self.platform().most_registers());
        let registers = self.grf.map(|registers| match registers {
            Registers::Exactly(count @ 128) if count == usual => "-cl-intel-128-GRF-per-thread".into(),
            Registers::Exactly(count @ 256) if count == most => "-cl-intel-256-GRF-per-thread".into(),
            Registers::Exactly(count) => format!("-ze-exp-register-file-size={count}"),
            _ => "-cl-intel-enable-auto-large-GRF-mode".into(),
        });
        self.build.words().into_iter().chain(registers).collect()
    }

    pub fn names_finalizer(&self) -> bool {
        self.finalizing.finalizer.is_some()
    }

    pub fn changes_code(&self) -> bool {
        self.simd.is_some()
            || self.grf.is_some()
            || self.names_finalizer()
            || !self.spec_constants.is_empty()
            || !self.build.words().is_empty()
    }

    /// All but the build options.
    pub fn settings(&self) -> Options {
        let mut options = self.build.settings(self.platform());
        (options.simd, options.kernel, options.jobs) = (self.simd, self.kernel.clone(), self.jobs);
        self.finalizing.apply(&mut options);
        self.spec_constants.iter().for_each(|&(id, value)| options.set_spec_constant(id, value));
        options
    }

    pub fn options(&self) -> Result<Options, Failure> {
        self.only_platform()?;
        let mut options = self.settings();
        options.add_build_options(self.words())?;
        options.check()?;
        Ok(options)
    }
}
