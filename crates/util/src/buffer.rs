//! Memory to read a file into.

use std::ops::{Deref, DerefMut};

const CACHE_LINE: usize = 64;

/// Starts on a cache line. A large `Vec` starts 16 bytes into a page, and some AMD processors take four times as
/// long to copy a file's page to just that place.
#[derive(Debug)]
pub struct ReadBuffer {
    bytes: Vec<u8>,
    start: usize,
}

impl ReadBuffer {
    pub fn new(length: usize) -> Self {
        let mut bytes = vec![0; length + CACHE_LINE];
        let start = bytes.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        bytes.truncate(start + length);
        Self { bytes, start }
    }
}

impl Deref for ReadBuffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}

impl DerefMut for ReadBuffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.start..]
    }
}
