//! Follows the values that a debugger wants to the registers, and changes no instruction for that.
//!
//! A value is the work of the instructions that last wrote its bytes. It stays from where those have run until
//! anything writes their registers again.

mod rows;
mod sought;
mod stays;
mod ways;

pub(super) use rows::Recorder;
pub(super) use sought::seek;
pub(super) use stays::{Found, drop_accumulated, find};
