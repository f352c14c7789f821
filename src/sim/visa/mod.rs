//! The front end for vISA: it turns a program into the machine's code.

mod arithmetic;
mod decoder;
mod frame;
mod instruction;
mod kernel;
mod message;
mod units;
