//! What each shape of message does.

mod access;
mod atomic;
mod barrier;
mod record;
mod texel;
