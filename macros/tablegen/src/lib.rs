//! xegen's definition language: parser, checker and generators.
