//! The pseudo-terminal that a command writes to when Hound's own output is a terminal.
//!
//! It stands in for the screen only. Standard input and `/dev/tty` stay the real terminal, so that prompts,
//! Ctrl-C, Ctrl-Z, a pager later in the pipeline and keys that are typed ahead need nothing from Hound.
//!
//! Some programs take their output for the whole terminal, though. Curses sets its modes there and then reads
//! standard input, so the modes are copied to the real terminal. `less` reads its keys there too, so keys that
//! nobody takes from the real terminal in such a mode are sent on.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use hound_util::sync::lock;
use nix::sys::termios::{LocalFlags, OutputFlags, SetArg, Termios, tcgetattr, tcsetattr};
use nix::unistd::{Pid, getpgrp, tcgetpgrp};
use pty_process::Size;
use pty_process::blocking::{Pts, Pty};
use rustix::fs::{Mode, OFlags};
use rustix::io::ioctl_fionread;
use rustix::termios::tcgetwinsize;

use super::unix::Process;

/// A program that reads the real terminal has taken a key by then.
const UNCLAIMED: Duration = Duration::from_millis(250);
/// The real terminal signals a resize to the command and to Hound at once, so the command may ask for the size
/// before Hound has copied it. It is told again after this time, since curses drops a signal that comes while it
/// deals with one.
const REDRAW: Duration = Duration::from_millis(100);

pub struct PseudoTerminal {
    master: Pty,
    real: File,
    /// The real terminal's, when the command started.
    first_modes: LocalFlags,
    state: Mutex<State>,
}

struct State {
    /// As they were last copied.
    modes: Termios,
    /// The command's process group, once it runs.
    group: Option<Pid>,
}

impl PseudoTerminal {
    fn open(real: File) -> io::Result<(Self, Pts)> {
        let (master, device) = pty_process::blocking::open().map_err(io::Error::other)?;
        let mut modes = tcgetattr(&real)?;
        // The real terminal turns `\n` into `\r\n`; that must not happen twice, nor in the log.
        modes.output_flags.remove(OutputFlags::OPOST);
        tcsetattr(&device, SetArg::TCSANOW, &modes)?;
        let first_modes = modes.local_flags;
        let state = Mutex::new(State { modes: tcgetattr(&device)?, group: None });
        let terminal = Self { master, real, first_modes, state };
        terminal.copy_size();
        Ok((terminal, device))
    }

    /// True if it has changed.
    fn copy_size(&self) -> bool {
        let Ok(size) = tcgetwinsize(&self.real) else { return false };
        let wanted = Size::new_with_pixel(size.ws_row, size.ws_col, size.ws_xpixel, size.ws_ypixel);
        tcgetwinsize(&self.master).is_ok_and(|own| own != size) && self.master.resize(wanted).is_ok()
    }

    pub fn copy_modes(&self) {
        let mut state = lock(&self.state);
        let Ok(modes) = tcgetattr(&self.master) else { return };
        if modes == state.modes || !self.is_in_foreground(state.group) {
            return;
        }
        let mut wanted = modes.clone();
        let translates =
            tcgetattr(&self.real).is_ok_and(|real| real.output_flags.contains(OutputFlags::OPOST));
        wanted.output_flags.set(OutputFlags::OPOST, translates);
        let _ = tcsetattr(&self.real, SetArg::TCSANOW, &wanted);
        state.modes = modes;
    }

    pub fn is_read_by_key(&self) -> bool {
        self.first_modes.contains(LocalFlags::ICANON)
            && self.is_in_foreground(lock(&self.state).group)
            && tcgetattr(&self.real).is_ok_and(|modes| !modes.local_flags.contains(LocalFlags::ICANON))
    }

    /// Whether the command has turned line editing off here, and so may be reading keys here.
    fn may_want_keys(&self) -> bool {
        let modes = lock(&self.state).modes.local_flags;
        modes != self.first_modes && !modes.contains(LocalFlags::ICANON)
    }

    /// A terminal that does not control Hound has no background.
    fn is_in_foreground(&self, command: Option<Pid>) -> bool {
        tcgetpgrp(&self.real).ok().is_none_or(|group| group == getpgrp() || Some(group) == command)
    }
}

impl AsFd for PseudoTerminal {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.master.as_fd()
    }
}

/// The pseudo-terminals of a command while it runs. There is one, unless its outputs go to two terminals.
#[derive(Default)]
pub struct Terminals(Vec<Attended>);

struct Attended {
    /// Weak, so that the command's end closes when the real terminal has gone.
    terminal: Weak<PseudoTerminal>,
    device: Pts,
    resized_at: Option<Instant>,
    keyboard: Option<File>,
    unclaimed_since: Option<Instant>,
    sends_keys: bool,
}

impl Terminals {
    /// Gives the descriptor for the command too.
    pub(super) fn open(&mut self, real: File) -> io::Result<(Arc<PseudoTerminal>, OwnedFd)> {
        let (terminal, device) = PseudoTerminal::open(real)?;
        let (terminal, for_command) = (Arc::new(terminal), device.as_fd().try_clone_to_owned()?);
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let keyboard = rustix::fs::open("/dev/tty", flags, Mode::empty()).ok().map(File::from);
        let weak = Arc::downgrade(&terminal);
        self.0.push(Attended {
            terminal: weak,
            device,
            resized_at: None,
            keyboard,
            unclaimed_since: None,
            sends_keys: false,
        });
        Ok((terminal, for_command))
    }

    /// Keeps them in step with the real ones. True while keys may have to be sent on, which cannot wait long.
    pub fn attend(&mut self, process: &Process) -> bool {
        let mut is_urgent = false;
        for attended in &mut self.0 {
            let Some(terminal) = attended.terminal.upgrade() else { continue };
            if terminal.copy_size() {
                attended.resized_at = Some(Instant::now());
            }
            if attended.resized_at.take_if(|time| time.elapsed() >= REDRAW).is_some() {
                process.announce_resize();
            }
            lock(&terminal.state).group = Some(process.group());
            terminal.copy_modes();
            if terminal.may_want_keys() && terminal.is_in_foreground(None) {
                attended.send_keys(&terminal);
                is_urgent = true;
            } else {
                (attended.unclaimed_since, attended.sends_keys) = (None, false);
            }
        }
        is_urgent
    }
}

impl Attended {
    fn send_keys(&mut self, terminal: &PseudoTerminal) {
        let Some(keyboard) = &mut self.keyboard else { return };
        // If the last keys are still there, nobody reads them there after all.
        let is_read = ioctl_fionread(&self.device) == Ok(0);
        if !is_read || ioctl_fionread(&*keyboard).unwrap_or(0) == 0 {
            self.unclaimed_since = None;
            return;
        }
        self.sends_keys |= self.unclaimed_since.get_or_insert_with(Instant::now).elapsed() >= UNCLAIMED;
        let mut keys = [0; 256];
        if self.sends_keys
            && let Ok(length) = keyboard.read(&mut keys)
        {
            let _ = (&terminal.master).write_all(&keys[..length]);
        }
    }
}
