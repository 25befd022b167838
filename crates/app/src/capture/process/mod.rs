//! What differs between systems: process groups, signals, the terminal, and reading without blocking.

#[cfg(unix)]
mod pty;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod source;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(windows)]
pub use self::windows::*;
#[cfg(unix)]
pub use self::{
    pty::Terminals,
    signals::{Signals, asks_to_stop, end_as_interrupted, signal_name},
    source::{Source, connect, is_own_output, outputs_are_one_file, target_of, wait},
    terminal::is_at_terminal,
    unix::Process,
};

/// Which process group a command runs in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// Hound's, as if the shell had started it. The terminal's keys and signals reach it directly.
    Shared,
    /// Its own, so that all its processes can be stopped. It is lent the terminal when it reaches for it.
    Own,
    /// Its own, behind an interface that keeps the terminal.
    Hidden,
}

/// A signal that Hound received.
#[derive(Debug, Clone, Copy)]
pub struct Received {
    pub signal: i32,
    /// Such as Ctrl-C, which the terminal sends to the whole group.
    #[cfg_attr(windows, expect(dead_code, reason = "nothing is passed on there"))]
    pub is_from_key: bool,
}
