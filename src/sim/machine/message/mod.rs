//! What each shape of message does.

mod access;
mod atomic;
mod barrier;
mod cell;
mod late;
mod race;
mod record;
mod sample;
mod texel;
