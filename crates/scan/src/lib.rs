//! The part of the engine that every byte of a log passes through: the [`rules`], and the [`scan`] that tries them.
//!
//! The scan keeps the few blocks of output that could say why a step failed. Of `cc`'s error, its quoted source and
//! the notice of `make`, it makes two blocks, and leaves it to `hound_engine`, its only user, to pick the first. It
//! is a crate of its own so that it can be built for speed, and the rest of the engine for size.

pub mod rules;
pub mod scan;
