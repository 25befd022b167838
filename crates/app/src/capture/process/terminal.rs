//! Job control.
//!
//! A command in Hound's own group needs little: Hound stops whenever the command does, so that the shell sees
//! the job stop. For a command in another group, the terminal stays with Hound's, and so with a pager or a
//! script in it, until the command is stopped for using it. Then it is lent to the command, until that ends or
//! is suspended.

use std::fs::File;
use std::io::{self, IsTerminal};

use nix::sys::signal::{SigSet, Signal, killpg, raise};
use nix::unistd::{Pid, getpgrp, getpid, getsid, tcgetpgrp, tcsetpgrp};

/// Whether Hound is part of a job on a terminal, as it is not in most CI jobs.
pub fn is_at_terminal() -> bool {
    let is_used = io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal();
    Terminal::open().is_some_and(|terminal| is_used || tcgetpgrp(&terminal.device) == Ok(getpgrp()))
}

fn suspensions() -> SigSet {
    Signal::SIGTSTP | Signal::SIGTTIN | Signal::SIGTTOU
}

/// Keeps Ctrl-Z pending for this thread and those that it starts, until [`stop_with_command`]. An editor first
/// restores the screen, and Hound has to pass that on.
pub fn defer_suspension() {
    let _ = suspensions().thread_block();
}

/// Stops Hound as `signal` has stopped the command. Should `fg` come during `catch_up`, it cancels that.
pub fn stop_with_command(signal: Signal, catch_up: impl FnOnce()) {
    // SIGSTOP may be from a debugger, which will continue only the command. A shell that made Hound the leader
    // of a job would report that as a stop too.
    if signal != Signal::SIGSTOP {
        let _ = raise(signal);
    } else if getpgrp() == getpid() {
        let _ = raise(Signal::SIGTSTP);
    }
    catch_up();
    let _ = suspensions().thread_unblock();
    defer_suspension();
}

pub struct Terminal {
    device: File,
    lent: bool,
}

impl Terminal {
    /// The controlling terminal. There is none in most CI jobs.
    pub fn open() -> Option<Self> {
        File::open("/dev/tty").ok().map(|device| Self { device, lent: false })
    }

    /// Lets this thread, and those that it starts, write to the terminal and take it back while it is lent.
    pub fn allow_use_from_background(allow: bool) {
        let signals = SigSet::from(Signal::SIGTTOU);
        let _ = if allow { signals.thread_block() } else { signals.thread_unblock() };
    }

    /// Deals with the command's having been stopped by `signal`. True if it can go on at once; otherwise
    /// Hound stops as well, and both go on when the shell says so.
    pub fn on_stop(&mut self, command: Pid, signal: Signal) -> bool {
        let own = getpgrp();
        match signal {
            Signal::SIGTTIN | Signal::SIGTTOU if tcgetpgrp(&self.device) == Ok(own) => {
                self.lent = tcsetpgrp(&self.device, command).is_ok();
                self.lent
            }
            Signal::SIGTTIN | Signal::SIGTTOU => {
                let _ = killpg(own, Signal::SIGTTIN);
                false
            }
            // Without a shell's job control, nobody could undo a Ctrl-Z.
            Signal::SIGTSTP if getsid(None) == Ok(own) => true,
            Signal::SIGTSTP => {
                self.take_back();
                let _ = killpg(own, Signal::SIGSTOP);
                false
            }
            _ => false,
        }
    }

    /// True if it was lent.
    pub fn take_back(&mut self) -> bool {
        std::mem::take(&mut self.lent) && tcsetpgrp(&self.device, getpgrp()).is_ok()
    }
}
