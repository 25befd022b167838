//! The commands by which a job tells its runner that a value is secret, such as `::add-mask::VALUE`.

use std::ops::Range;

use memchr::memmem;

use super::find::{self, values::is_stand_in};

const COMMAND: &str = "::add-mask::";

/// The value that each command in `text` names.
pub fn named(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, COMMAND).filter_map(|at| {
        let start = at + COMMAND.len();
        let value = find::shape::line_after(text, start, 4096);
        (!is_stand_in(value)).then_some(start..start + value.len())
    })
}

/// Whether a runner would obey `line`, and so keep it out of its log. It obeys no traced `echo`.
pub fn is_command(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(COMMAND.as_bytes())
}

/// Whether more text could make `line` a command, or has.
pub fn may_become_command(line: &[u8]) -> bool {
    let start = line.trim_ascii_start();
    is_command(line) || !start.is_empty() && COMMAND.as_bytes().starts_with(start)
}
