//! The form in which the build script stores the rules' patterns for the [interpreter](super::interpreter).
//!
//! All patterns are trees of nodes in one table, where equal nodes stand once. A node is its kind, the length of the
//! rest, and the rest. It names another node by that one's offset, in [`LINK`] bytes with the lowest first.

pub const LINK: usize = 3;

/// These bytes.
pub const LITERAL: u8 = 0;
/// One byte in any of these ranges, each a first and a last byte.
pub const CLASS: u8 = 1;
/// Any number of such bytes.
pub const RUN: u8 = 2;
/// These nodes, one after the other.
pub const SEQUENCE: u8 = 3;
/// One of these nodes.
pub const CHOICE: u8 = 4;
/// The least and the most times, where 255 sets no limit, and a node.
pub const REPEAT: u8 = 5;
pub const START: u8 = 6;
pub const END: u8 = 7;
pub const WORD_BOUNDARY: u8 = 8;
