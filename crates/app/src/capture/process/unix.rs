//! A command and its process group.

use std::io;
use std::process::Command;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpgrp};
use process_wrap::std::{CommandWrap, ProcessGroup};

use super::signals::asks_to_stop;
use super::terminal::{Terminal, defer_suspension, stop_with_command};
use super::{Group, Received};
use crate::capture::runner::Ending;

/// The code of a command whose status cannot be had.
const UNKNOWN_STATUS: i32 = 255;

pub struct Process {
    /// Also the id of its group, if it has its own.
    id: Pid,
    shares_group: bool,
    /// The one that it may be lent.
    terminal: Option<Terminal>,
    has_ended: bool,
}

impl Process {
    pub fn spawn(command: Command, group: Group) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        let shares_group = group == Group::Shared;
        if !shares_group {
            command.wrap(ProcessGroup::leader());
        }
        // SIGKILL cannot be passed on, and one meant for Hound's group would miss the command's.
        #[cfg(target_os = "linux")]
        command.wrap(process_wrap::std::PropagateThreadDeath::new(Signal::SIGKILL as i32)?);
        let id = Pid::from_raw(command.spawn()?.id().cast_signed());
        // Only now, or the command would inherit it.
        if shares_group {
            defer_suspension()
        } else {
            Terminal::allow_use_from_background(true)
        }
        let terminal = (group == Group::Own).then(Terminal::open).flatten();
        Ok(Self { id, shares_group, terminal, has_ended: false })
    }

    /// How it ended, if it has. Not to be asked again after that. If it has been suspended, Hound calls
    /// `catch_up` and is suspended too.
    pub fn poll(&mut self, catch_up: impl FnOnce(&Self)) -> Option<Ending> {
        let ending = match waitpid(self.id, Some(WaitPidFlag::WNOHANG | WaitPidFlag::WUNTRACED)) {
            Ok(WaitStatus::Exited(_, code)) => Ending::Exited(code),
            Ok(WaitStatus::Signaled(_, signal, _)) => Ending::Killed(signal as i32),
            Ok(WaitStatus::Stopped(_, signal)) if self.shares_group => {
                stop_with_command(signal, || catch_up(self));
                return None;
            }
            // It would wait for the terminal for ever.
            Ok(WaitStatus::Stopped(_, signal @ (Signal::SIGTTIN | Signal::SIGTTOU)))
                if self.terminal.is_none() =>
            {
                self.kill();
                let _ = waitpid(self.id, None);
                Ending::Killed(signal as i32)
            }
            Ok(WaitStatus::Stopped(_, signal)) => {
                if signal == Signal::SIGTSTP {
                    catch_up(self);
                }
                if self.terminal.as_mut().is_some_and(|terminal| terminal.on_stop(self.id, signal)) {
                    self.send(Signal::SIGCONT);
                }
                return None;
            }
            Ok(_) | Err(Errno::EINTR) => return None,
            Err(_) => Ending::Exited(UNKNOWN_STATUS),
        };
        self.has_ended = true;
        let had_terminal = self.terminal.as_mut().is_some_and(Terminal::take_back);
        if had_terminal && ending == Ending::Killed(Signal::SIGINT as i32) {
            // That Ctrl-C was meant for a script around Hound too.
            let _ = killpg(getpgrp(), Signal::SIGINT);
        }
        Some(ending)
    }

    /// Gives the command a signal that Hound received, unless it has had it too: many tools take a second
    /// Ctrl-C as an order to quit without cleaning up.
    pub fn pass_on(&mut self, received: Received) {
        match Signal::try_from(received.signal) {
            Ok(signal) if self.shares_group && (received.is_from_key || signal == Signal::SIGWINCH) => {}
            Ok(signal) if asks_to_stop(received.signal) => self.ask_to_stop(signal),
            Ok(Signal::SIGCHLD | Signal::SIGXFSZ) | Err(_) => {}
            Ok(signal) if !self.has_ended => self.send(signal),
            Ok(_) => {}
        }
    }

    pub(super) fn group(&self) -> Pid {
        if self.shares_group { getpgrp() } else { self.id }
    }

    pub(super) fn announce_resize(&self) {
        let _ = killpg(self.group(), Signal::SIGWINCH);
    }

    pub fn terminate(&mut self) {
        self.ask_to_stop(Signal::SIGTERM);
    }

    pub fn kill(&mut self) {
        self.send(Signal::SIGKILL);
    }

    /// No process of the group is left.
    pub fn is_gone(&mut self) -> bool {
        killpg(self.id, None).is_err() || !has_live_member(self.id)
    }

    /// A suspended process would not hear it.
    fn ask_to_stop(&self, signal: Signal) {
        self.send(signal);
        self.send(Signal::SIGCONT);
    }

    fn send(&self, signal: Signal) {
        if !self.shares_group {
            let _ = killpg(self.id, signal);
        } else if !self.has_ended {
            let _ = kill(self.id, signal);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.terminal.as_mut().map(Terminal::take_back);
        if !self.shares_group {
            Terminal::allow_use_from_background(false);
        }
    }
}

/// The first process of a container often reaps no orphans, and their zombies stay in the group.
fn has_live_member(group: Pid) -> bool {
    let Some(entries) = cfg!(target_os = "linux").then(|| std::fs::read_dir("/proc").ok()).flatten() else {
        return true;
    };
    let group = group.to_string();
    let mut stats = entries.flatten().filter_map(|entry| std::fs::read(entry.path().join("stat")).ok());
    stats.any(|stat| {
        let after_name = stat.rsplit(|&byte| byte == b')').next().unwrap_or_default();
        let fields: Vec<_> = after_name.trim_ascii().split(|&byte| byte == b' ').take(3).collect();
        matches!(fields[..], [state, _parent, member_of] if state != b"Z" && member_of == group.as_bytes())
    })
}
