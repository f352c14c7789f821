//! The front end for machine code: it turns the bytes of a zebin into the machine's code.

mod arithmetic;
mod instruction;
mod kernel;
mod message;
mod operand;
mod registers;
mod timing;
