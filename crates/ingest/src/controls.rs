//! The control characters that no text for a terminal uses. The bell, backspace, escape and shifts of character set
//! are in use.

use hound_util::simd::{self, within};

const CONTROLS: [(u8, u8); 3] = [(0, 6), (0x10, 0x1a), (0x1c, 0x1f)];

pub fn is_control(byte: u8) -> bool {
    CONTROLS.iter().any(|&(first, last)| (first..=last).contains(&byte))
}

pub fn has_controls(text: &[u8]) -> bool {
    let [a, b, c] = CONTROLS;
    let is_control = |bytes| within(bytes, a.0, a.1) | within(bytes, b.0, b.1) | within(bytes, c.0, c.1);
    simd::far_position(text, is_control).is_some()
}
