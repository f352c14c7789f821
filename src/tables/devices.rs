//! The ways to name devices, which are those of `ocloc`: names, families, IP versions, PCI ids, lists and ranges.

use std::fmt;
use std::str::FromStr;

use super::platform::Platform;

/// An IP version, which prints as `20.1.0`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(u32);

impl Version {
    /// Without the stepping.
    fn product(self) -> u32 {
        self.0 >> 14
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0 >> 22, self.0 >> 14 & 0xff, self.0 & 0x3f)
    }
}

/// A device, and how the user called it.
#[derive(Clone)]
pub(crate) struct Named {
    pub name: String,
    pub platform: Platform,
    /// The name is a platform's, and stands for all its devices where it can.
    pub is_whole: bool,
}

/// Letter case, dashes and underscores do not matter, nor does `_core` at the end.
fn is_among<'a>(name: &str, names: impl IntoIterator<Item = &'a str>) -> bool {
    let plain = |name: &str| name.to_ascii_lowercase().trim_end_matches("_core").replace(['-', '_'], "");
    let name = plain(name);
    names.into_iter().any(|known| plain(known) == name)
}

impl Platform {
    /// The platform with this name or alias, or the device with this name, IP version or PCI id.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::called(name).or_else(|| device_called(name))
    }

    fn called(name: &str) -> Option<Self> {
        Self::all().find(|it| is_among(name, it.info().aliases.iter().copied().chain([it.name()])))
    }

    pub(crate) fn version(self) -> Version {
        Version(self.ip_version())
    }

    pub(crate) fn device_names(self) -> &'static [&'static str] {
        self.info().device.as_ref().map_or(&[], |it| it.names)
    }

    /// Every device, from the oldest.
    pub(crate) fn devices() -> Vec<Self> {
        let mut devices: Vec<_> = Self::with_devices().filter(|it| it.info().device.is_some()).collect();
        devices.sort_by_key(|it| it.version());
        devices
    }

    pub(crate) fn is_early(self) -> bool {
        self.info().device.as_ref().is_some_and(|it| it.is_early)
    }

    /// What Intel's tools call it. They know a stepping, or one product among several, only by its version.
    pub(crate) fn ocloc_name(self) -> String {
        let is_known = |it: &Self| (it.version(), it.device()) == (self.version(), self.device());
        if Self::devices().iter().any(is_known) { self.version().to_string() } else { self.device().into() }
    }

    /// The last stepping of its product up to a revision.
    pub(crate) fn at_revision(self, revision: u32) -> Option<Self> {
        let is_earlier = |it: &Self| it.version().product() == self.version().product() && it.revision_id() <= revision;
        if self.revision_id() <= revision { Some(self) } else { Self::devices().into_iter().rfind(is_earlier) }
    }
}

impl FromStr for Platform {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Self::from_name(text).map_or_else(|| select(text), |platform| Ok(vec![whole(text, platform)]))?[..] {
            [Named { platform, .. }] => Ok(platform),
            ref several => {
                let names: Vec<_> = several.iter().map(|it| it.name.as_str()).collect();
                Err(format!("`{text}` stands for {}, and only one of them can be taken here", names.join(", ")))
            }
        }
    }
}

fn device_called(name: &str) -> Option<Platform> {
    let pci_id = name.to_ascii_lowercase().strip_prefix("0x").and_then(|digits| u32::from_str_radix(digits, 16).ok());
    let has_id = |it: &Platform| it.info().device.as_ref().zip(pci_id).is_some_and(|(it, id)| it.pci_ids.contains(&id));
    let has_version = |it: &Platform| it.version().to_string() == name || name.parse() == Ok(it.ip_version());
    let is_called = |it: &Platform| is_among(name, it.device_names().iter().copied()) || has_id(it) || has_version(it);
    Platform::devices().into_iter().chain(Platform::all()).find(is_called)
}

/// Every stepping of the products in a family, or none if there is no such family.
pub(crate) fn family(name: &str) -> Vec<Platform> {
    Platform::devices().into_iter().filter(|it| is_among(name, it.families().split_whitespace())).collect()
}

fn whole(name: &str, platform: Platform) -> Named {
    Named { name: name.into(), platform, is_whole: true }
}

fn by_first_name(platform: Platform) -> Named {
    Named { name: platform.device_names()[0].into(), platform, is_whole: false }
}

fn one(name: &str) -> Result<Named, String> {
    let known = || Platform::all().map(Platform::name).collect::<Vec<_>>().join(", ");
    let unknown = || {
        format!(
            "unknown platform `{name}`; the platforms are {}, and `xegen platforms --devices` lists their devices",
            known()
        )
    };
    let platform = Platform::from_name(name).ok_or_else(unknown)?;
    Ok(Named { is_whole: device_called(name) != Some(platform), ..whole(name, platform) })
}

/// From one device to another, or from the first of a family to the last of another. Only the former has early steppings.
fn range(ends: [&str; 2]) -> Result<Vec<Named>, String> {
    let (mut bounds, mut takes_early) = (Vec::new(), ends == [""; 2]);
    for (end, open) in ends.into_iter().zip([u32::MIN, u32::MAX]) {
        match family(end) {
            _ if end.is_empty() => bounds.push(Version(open)),
            members if members.is_empty() => {
                bounds.push(one(end)?.platform.version());
                takes_early = true;
            }
            members => bounds.extend(members.into_iter().map(Platform::version)),
        }
    }
    bounds.sort();
    let is_within = |it: &Platform| (bounds[0]..=bounds[bounds.len() - 1]).contains(&it.version());
    Ok(Platform::devices()
        .into_iter()
        .filter(|it| is_within(it) && (takes_early || !it.is_early()))
        .map(by_first_name)
        .collect())
}

/// Whether it is written as several devices are, however many it stands for.
pub(crate) fn is_plural(list: &str) -> bool {
    list.contains([',', ':', '*']) || !family(list).is_empty()
}

/// Each once, in the order of the list.
pub(crate) fn select(list: &str) -> Result<Vec<Named>, String> {
    let mut all: Vec<Named> = Vec::new();
    for part in list.split(',').filter(|part| !part.is_empty()) {
        let named = match part.split_once(':') {
            _ if part == "*" => range([""; 2])?,
            Some(ends) => range(ends.into())?,
            None if family(part).is_empty() => vec![one(part)?],
            None => range([part; 2])?,
        };
        for new in named {
            if all.iter().all(|old| (old.platform, old.is_whole) != (new.platform, new.is_whole)) {
                all.push(new);
            }
        }
    }
    if all.is_empty() { Err(format!("`{list}` stands for no device")) } else { Ok(all) }
}

impl Named {
    /// Its name in an archive, where the driver looks for its own IP version and then for its platform.
    pub fn member(&self) -> String {
        match self.is_whole {
            true => format!("64.{}", self.platform.device()),
            false => format!("64.{}", self.platform.version()),
        }
    }

    /// Whether options for this one hold for `other`.
    pub fn covers(&self, other: &Self) -> bool {
        self.platform == other.platform
            || self.is_whole
                && self.platform == other.platform.owner()
                && self.platform.device() == other.platform.device()
    }
}
