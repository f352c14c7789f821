//! Imports debug information: scopes, types, and what each variable holds at each point. It makes no node.

mod expression;
mod flow;
mod function;
mod scopes;
mod types;

pub(super) use function::Describer;
pub(super) use scopes::Source;
