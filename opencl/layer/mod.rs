//! The layer: the application's programs are compiled here, and the driver only gets their binaries.

mod driver;
mod entry;
mod kernels;
mod programs;
mod shadow;
