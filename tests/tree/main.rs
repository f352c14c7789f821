//! The source tree itself: which part may use which.

mod imports;
mod layers;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
