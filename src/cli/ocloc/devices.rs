//! What `-device` names.

use std::fmt;

use crate::cli::Failure;
use crate::tables::{OclocFamily, OclocProduct, Platform};

/// An IP version, which prints as `20.1.0`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Version(u32);

impl Version {
    fn of(product: OclocProduct) -> Self {
        Self(product.major() << 22 | product.minor() << 14 | product.revision())
    }

    pub fn revision(self) -> u32 {
        self.0 & 0x3f
    }

    fn is_spelled(self, text: &str) -> bool {
        self.to_string() == text || text.parse() == Ok(self.0)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0 >> 22, self.0 >> 14 & 0xff, self.revision())
    }
}

pub(super) struct Device {
    pub name: String,
    pub platform: Platform,
    pub version: Version,
    /// Not a whole platform.
    is_product: bool,
}

impl Device {
    /// Its name in an archive, where the driver looks for its own IP version and then for its platform.
    pub fn member(&self) -> String {
        if self.is_product { format!("64.{}", self.version) } else { format!("64.{}", self.platform.device()) }
    }

    /// Whether options for this one hold for `other`.
    pub fn covers(&self, other: &Self) -> bool {
        self.platform == other.platform && (!self.is_product || self.version == other.version)
    }
}

/// Each with its spellings.
fn products() -> impl Iterator<Item = (Device, &'static [&'static str])> {
    OclocProduct::ALL.iter().zip(OclocProduct::SPELLINGS).filter_map(|(&product, &names)| {
        let (platform, version) = (Platform::from_name(names[0])?, Version::of(product));
        Some((Device { name: names[0].into(), platform, version, is_product: true }, names))
    })
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

fn is_family(name: &str) -> bool {
    OclocFamily::SPELLINGS.iter().any(|names| is_among(name, names))
}

/// `ocloc` goes by how the devices are written, not by how many they are.
pub(super) fn makes_archive(list: &str) -> bool {
    list.contains(',') || is_family(list)
}

fn named(name: &str) -> Result<Vec<Device>, Failure> {
    let product = products().find(|(device, names)| is_among(name, names) || device.version.is_spelled(name));
    if let Some((device, _)) = product {
        return Ok(vec![Device { name: name.into(), ..device }]);
    }
    let by_version = Platform::all().find(|platform| Version(platform.ip_version()).is_spelled(name));
    let platform = by_version.map_or_else(|| name.parse().map_err(Failure::Usage), Ok)?;
    if is_family(name) {
        return Ok(products().map(|(device, _)| device).filter(|device| device.platform == platform).collect());
    }
    let version = Version(platform.ip_version());
    Ok(vec![Device { name: name.into(), platform, version, is_product: by_version.is_some() }])
}

/// Each once, in the order of the list.
pub(super) fn parse(list: &str) -> Result<Vec<Device>, Failure> {
    let mut devices: Vec<Device> = Vec::new();
    for name in list.split(',') {
        for device in named(name)? {
            if devices.iter().all(|earlier| earlier.member() != device.member()) {
                devices.push(device);
            }
        }
    }
    Ok(devices)
}
