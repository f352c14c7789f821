//! The source tree itself: which part may use which, and that none is idle.

mod imports;
mod layers;
mod unread;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
