//! The build options that are on or off.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, strum::Display, strum::EnumString)]
pub(crate) enum Switch {
    // Clang takes these as they are.
    #[strum(serialize = "-w")]
    NoWarnings,
    #[strum(serialize = "-Werror")]
    WarningsAreErrors,
    #[strum(serialize = "-cl-single-precision-constant")]
    SingleConstants,
    #[strum(serialize = "-cl-no-signed-zeros")]
    NoSignedZeros,
    #[strum(serialize = "-cl-finite-math-only")]
    FiniteMath,
    #[strum(serialize = "-cl-unsafe-math-optimizations")]
    UnsafeMath,
    #[strum(serialize = "-cl-fast-relaxed-math")]
    RelaxedMath,
    #[strum(serialize = "-cl-fp32-correctly-rounded-divide-sqrt")]
    CorrectRounding,
    #[strum(serialize = "-cl-uniform-work-group-size")]
    UniformGroups,
    // Intel's front end also takes these.
    #[strum(serialize = "-g")]
    DebugInfo,
    #[strum(serialize = "-gline-tables-only")]
    LineTables,
    #[strum(serialize = "-cl-mad-enable")]
    MadEnable,
    #[strum(serialize = "-cl-denorms-are-zero")]
    FlushDenormals,
    #[strum(serialize = "-cl-opt-disable")]
    NoOptimization,
    // Only xegen reads these.
    #[strum(serialize = "-cl-intel-greater-than-4GB-buffer-required")]
    LargeBuffers,
    #[strum(serialize = "-cl-xegen-buffers-below-4GB")]
    SmallBuffers,
    #[strum(serialize = "-cl-intel-disable-a64WA")]
    TrustAddresses,
    #[strum(serialize = "-cl-intel-use-bindless-mode")]
    Bindless,
    #[strum(serialize = "-cl-intel-disableEUFusion")]
    NoEuFusion,
    #[strum(serialize = "-cl-xegen-stack-check")]
    StackCheck,
    #[strum(serialize = "-cl-fp64-gen-emu")]
    EmulateDoubles,
    /// The vISA has the lines of the source, so that a fault on the simulator can name them. No word spells it.
    #[strum(disabled)]
    DebugLines,
}

impl Switch {
    pub(super) fn is_for_clang(self) -> bool {
        self <= Self::UniformGroups
    }

    /// Whether it lets the compiler assume something of a program.
    pub(crate) fn is_licence(self) -> bool {
        use Switch::*;
        matches!(self, NoSignedZeros | FiniteMath | UnsafeMath | RelaxedMath | UniformGroups | MadEnable)
            || matches!(self, FlushDenormals | SmallBuffers | TrustAddresses)
    }

    pub(super) fn is_for_intels_front_end(self) -> bool {
        self <= Self::NoOptimization && self != Self::WarningsAreErrors
    }
}
