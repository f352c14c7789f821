//! Sets of platforms.

use crate::machine::model::Machine;

/// A bit for each platform of the machine.
pub(super) type Platforms = u128;

/// The platforms that have all of `features`.
pub(super) fn platforms_with(machine: &Machine, features: &[usize]) -> Platforms {
    let has_all = |index: &usize| features.iter().all(|feature| machine.platforms[*index].features.contains(feature));
    (0..machine.platforms.len()).filter(has_all).map(|index| 1 << index).sum()
}

pub(super) fn platform_names(machine: &Machine, platforms: Platforms) -> String {
    let members = machine.platforms.iter().enumerate().filter(|(index, it)| {
        let has = |index: usize| platforms >> index & 1 == 1;
        has(*index) && !(it.is_mere_device && it.parent.is_some_and(has))
    });
    members.map(|(_, platform)| platform.name.text.as_str()).collect::<Vec<_>>().join(", ")
}
