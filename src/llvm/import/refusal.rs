//! What cannot be imported.

/// What cannot be imported. The caller adds the place.
pub(super) struct Refusal(pub Box<str>);

pub(super) type Step<T = ()> = std::result::Result<T, Refusal>;

pub(super) fn refuse<T>(what: impl Into<Box<str>>) -> Step<T> {
    Err(Refusal(what.into()))
}
