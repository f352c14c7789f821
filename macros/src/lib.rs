//! Procedural macros for xegen's generated tables.
