//! The simulator as a library: a device that runs compiled programs on memory which lasts between launches.
//!
//! ```
//! use xegen::simulator::{Argument, Executable, Range, Settings, Storage};
//! use xegen::{Input, Platform};
//!
//! let (settings, source) = (Settings::default(), "kernel void count(global uchar *x) { x[get_global_id(0)] += 1; }");
//! let options = settings.options(Platform::from_name("bmg").unwrap());
//! let program = Executable::compile(&Input::memory("count.cl", source), &options, &settings)?;
//! let buffer = Storage::new(3, 0).unwrap();
//! let range = Range { dimensions: 1, global: [2, 1, 1], local: None, offset: [0; 3] };
//! program.run("count", range, &mut [Argument::Stored(buffer.clone())], &[]).unwrap();
//! assert_eq!(buffer.to_vec(), [1, 1, 0]);
//! # Ok::<(), xegen::Error>(())
//! ```

mod description;
mod executable;
mod settings;

pub use description::Description;
pub use executable::{Executable, Fault, Outcome};
pub use settings::{Compiler, Role, Settings};

pub use crate::sim::{
    Argument, ChannelOrder, ChannelType, Comparison, ImageLayout, MAX_ALLOCATION, Range, Sampler, Storage,
};
