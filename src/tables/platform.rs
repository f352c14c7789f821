//! A GPU that xegen compiles for.

use std::collections::BTreeSet;
use std::fmt;

use strum::VariantArray;

#[allow(dead_code, clippy::all)]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/platforms.rs"));
}

pub use generated::*;

/// One of the platforms in `isa-defs/platforms`, or one of their devices.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Platform(u16);

pub(crate) struct PlatformInfo {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub docs: &'static str,
    /// A bit for each [`Feature`].
    pub features: u128,
    pub device: Option<DeviceInfo>,
    /// The place of a device's platform, or else its own.
    pub owner: u16,
}

pub(crate) struct DeviceInfo {
    pub names: &'static [&'static str],
    pub pci_ids: &'static [u32],
    /// A stepping that was not sold, for which no family stands.
    pub is_early: bool,
}

pub(crate) struct ParameterInfo {
    pub name: &'static str,
    pub docs: &'static str,
    pub value: fn(Platform) -> serde_json::Value,
}

#[derive(Clone, Copy)]
pub(crate) struct RegisterSize {
    pub registers: u32,
    /// Those that then fit an EU, and the tokens of each.
    pub threads: u32,
    pub tokens: u32,
}

impl Platform {
    /// Whether it has doubles, but no division or square root of them.
    pub(crate) fn lacks_double_division(self) -> bool {
        self.has(Feature::Fp64) && !self.has(Feature::IeeeMacros)
    }

    /// The most general registers that a thread can ask for.
    pub(crate) fn most_registers(self) -> u32 {
        if self.has(Feature::LargeGrf) { self.max_grf_count() } else { self.grf_count() }
    }

    /// The numbers of registers that a user can demand.
    pub(crate) fn demandable_registers(self) -> BTreeSet<u32> {
        [self.grf_count(), self.most_registers()].iter().chain(self.larger_grf_counts()).copied().collect()
    }

    /// The last of those.
    pub(crate) fn register_limit(self) -> u32 {
        self.larger_grf_counts().iter().copied().fold(self.max_grf_count(), u32::max)
    }

    /// The names in `ze_info` of the pointers that start the inline data, each with its offset.
    pub(crate) fn leading_pointers(self) -> impl Iterator<Item = (&'static str, u32)> {
        self.leading_arguments().split_whitespace().zip((0..).step_by(size_of::<u64>()))
    }

    /// The sizes that a thread's registers can have, from the least.
    pub(crate) fn register_sizes(self) -> impl Iterator<Item = RegisterSize> {
        self.register_files().iter().filter_map(|row| match **row {
            [registers, threads, tokens] => Some(RegisterSize { registers, threads, tokens }),
            _ => None,
        })
    }

    /// Whether an instruction takes a cycle more to read sources that start at these general registers: two lie in one
    /// bundle, or three in one bank.
    pub(crate) fn has_bank_conflict(self, [a, b, c]: [Option<u32>; 3]) -> bool {
        let (period, run) = (self.bundle_period(), self.bank_registers().max(1));
        let pairs = [a.zip(b), b.zip(c), c.zip(a)].map(|pair| pair.filter(|(a, b)| a != b && period > 0));
        pairs.iter().flatten().any(|(a, b)| a % period / run == b % period / run)
            || pairs.iter().all(|pair| pair.is_some_and(|(a, b)| (a / run + b / run) % 2 == 0))
    }

    /// Every platform, each after the one that it builds on.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::with_devices().take_while(|it| it.owner() == *it)
    }

    /// Every platform, and then the devices that are not one themselves.
    pub(crate) fn with_devices() -> impl Iterator<Item = Self> + Clone {
        (0..PLATFORMS.len() as u16).map(Self)
    }

    /// The platform of a device.
    pub(crate) fn owner(self) -> Self {
        Self(self.info().owner)
    }

    /// The name in its definition, such as `bmg`.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    #[doc(hidden)]
    #[inline]
    pub fn has(self, feature: Feature) -> bool {
        self.info().features >> feature as u32 & 1 != 0
    }

    pub(crate) fn features(self) -> impl Iterator<Item = Feature> {
        Feature::VARIANTS.iter().copied().filter(move |feature| self.has(*feature))
    }

    /// The most work-items that the driver allows a group of a kernel with this width and these registers.
    pub(crate) fn largest_group(self, lanes: u32, registers: u32) -> u32 {
        let limit = |row: &&[u32]| match **row {
            [width, least, items] if width == lanes && registers >= least => Some(items),
            _ => None,
        };
        self.work_group_limits().iter().filter_map(limit).fold(self.max_work_group_size(), u32::min)
    }

    /// Whether the tiles of Intel's OpenCL driver suit the payload. It writes rows of ids for registers of 32 bytes.
    pub(crate) fn takes_tiles(self, lanes: u32) -> bool {
        self.grf_bytes() <= (2 * lanes).max(32)
    }

    /// Its place in [`Platform::with_devices`].
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    /// Whether `platforms` has the bit of this one's place.
    #[inline]
    pub(crate) fn is_among(self, platforms: u128) -> bool {
        platforms >> self.0 & 1 != 0
    }

    pub(crate) fn info(self) -> &'static PlatformInfo {
        &PLATFORMS[self.index()]
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Debug for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}
