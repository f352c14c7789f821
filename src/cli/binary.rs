//! What the commands that take a zebin share.

use crate::tables::Platform;
use crate::zebin::Zebin;

/// The one that the user gives, or else the one that the binary names.
pub(super) fn platform(binary: &Zebin, given: Option<Platform>) -> Result<Platform, String> {
    given.or_else(|| binary.platform()).ok_or_else(|| "it names no platform of xegen's; give one with -p".into())
}
