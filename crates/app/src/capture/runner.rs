//! Sees a command through to its end: its timeout, the signals that Hound receives, and its last output.

use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use signal_hook::consts::SIGTERM;

use super::process::{self, Group, Process, Received, Signals, Source, Terminals};
use super::relay::{Outlet, Output, Relay, Relayed};

/// How often deadlines are looked at. A signal or the end of the output wakes the loop at once.
const TICK: Duration = Duration::from_millis(50);
/// While keys are sent on to the command.
const KEY_TICK: Duration = Duration::from_millis(8);
const USUAL_GRACE: Duration = Duration::from_secs(5);
/// How long Hound waits for processes that hold the output after the command has ended. What they write later
/// is still passed on, but not stored. After a failure it may be the cause, on its way through a `tee`.
const LINGER: Duration = Duration::from_millis(200);
const LINGER_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// How long a reader that takes nothing can hold up the end of a command that was stopped.
const STALLED_READER: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub timeout: Option<Duration>,
    /// From asking the process group to stop until killing it. Without one, a signal is only passed on, and the
    /// command ends when it sees fit.
    pub grace: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    /// By a signal that did not come through Hound.
    Killed(i32),
    TimedOut,
    /// Hound received this signal, whatever the command then made of it.
    Interrupted(i32),
}

impl Ending {
    /// As a shell would give it, with 124 for a timeout.
    pub fn code(self) -> i32 {
        match self {
            Self::Exited(code) => code,
            Self::Killed(signal) | Self::Interrupted(signal) => 128 + signal,
            Self::TimedOut => 124,
        }
    }
}

#[derive(Debug)]
pub struct Finished {
    /// What counts as evidence: a command that was interrupted has not passed, whatever its code.
    pub ending: Ending,
    /// What a shell would have seen without Hound, unless Hound ended the command or cut its output short.
    pub own_ending: Ending,
    pub relayed: Relayed,
}

pub(super) enum Event {
    Signal(Received),
    OutputEnded,
}

/// The first signal that asked Hound to stop, for work that cannot wait for events.
pub type Interruption = Arc<OnceLock<i32>>;

/// Runs commands, one at a time. While it exists, the signals that would end Hound go to the running
/// command instead, so that the caller can clean up. A signal between two commands goes to the next.
pub struct Runner {
    events: Receiver<Event>,
    sender: Sender<Event>,
    interruption: Interruption,
    shares_group: bool,
    _signals: Signals,
}

impl Runner {
    /// Each command gets a process group of its own.
    pub fn new() -> io::Result<Self> {
        Self::listen(false)
    }

    /// For one command that takes Hound's place in a shell's job. At a terminal it shares Hound's process group,
    /// unless the limits call for stopping all its processes.
    pub fn in_place(limits: Limits) -> io::Result<Self> {
        Self::listen(limits.timeout.is_none() && limits.grace.is_none() && process::is_at_terminal())
    }

    fn listen(shares_group: bool) -> io::Result<Self> {
        let (sender, events) = mpsc::channel();
        let interruption = Interruption::default();
        let (noted, forward) = (Arc::clone(&interruption), sender.clone());
        let signals = Signals::listen(shares_group, move |received| {
            if process::asks_to_stop(received.signal) {
                noted.get_or_init(|| received.signal);
            }
            let _ = forward.send(Event::Signal(received));
        })?;
        Ok(Self { _signals: signals, events, sender, interruption, shares_group })
    }

    pub fn interruption(&self) -> Interruption {
        Arc::clone(&self.interruption)
    }

    /// The standard input of `command` is Hound's, unless it sets another. An error means that it could not be
    /// started.
    pub fn run(&self, command: Command, limits: Limits, output: Output) -> io::Result<Finished> {
        self.run_until(command, limits, output, None)
    }

    /// With `cancelled`, the command runs behind an interface: setting the flag stops it as SIGTERM would,
    /// and it is not lent the terminal. If it reaches for that, it ends as killed by the signal that it got.
    pub(crate) fn run_until(
        &self,
        mut command: Command,
        limits: Limits,
        output: Output,
        cancelled: Option<&AtomicBool>,
    ) -> io::Result<Finished> {
        let group = match cancelled {
            Some(_) => Group::Hidden,
            None if self.shares_group => Group::Shared,
            None => Group::Own,
        };
        // A key that was pressed before the command existed has not reached it.
        let early: Vec<_> = self.events.try_iter().collect();
        let outlets = output.outlets();
        let (sources, terminals) = process::connect(&mut command, &outlets)?;
        let mut process = Process::spawn(command, group)?;
        let relay =
            Relay::start(sources, &outlets, output, self.sender.clone()).inspect_err(|_| process.kill())?;
        for event in early {
            if let Event::Signal(received) = event {
                let _ = self.sender.send(Event::Signal(Received { is_from_key: false, ..received }));
            }
        }

        let (own_ending, mut stop) = self.supervise(&mut process, terminals, &relay, limits, cancelled);
        relay.wind_down(if own_ending == Ending::Exited(0) { LINGER } else { LINGER_AFTER_FAILURE });
        let relayed = self.drain(&relay, &mut stop, |received| process.pass_on(received));
        let ending = stop.unwrap_or(own_ending);
        let own_ending = if relayed.is_some() { own_ending } else { ending };
        Ok(Finished { ending, own_ending, relayed: relayed.unwrap_or_default() })
    }

    /// Passes on Hound's own standard input, to its end.
    pub(super) fn read_stdin(&self, output: Output) -> io::Result<Finished> {
        let (source, outlet) = (Source::of_standard_input()?, Outlet::for_standard_input());
        let relay = Relay::start(vec![source], &[outlet], output, self.sender.clone())?;
        let mut interruption = None;
        let relayed = self.drain(&relay, &mut interruption, |_| {}).unwrap_or_default();
        let ending = interruption.unwrap_or(Ending::Exited(0));
        Ok(Finished { ending, own_ending: ending, relayed })
    }

    /// Waits for the command's end. Gives that, and the reason if it was asked to stop.
    fn supervise(
        &self,
        process: &mut Process,
        mut terminals: Terminals,
        relay: &Relay,
        limits: Limits,
        cancelled: Option<&AtomicBool>,
    ) -> (Ending, Option<Ending>) {
        let started = Instant::now();
        let (mut own_ending, mut stop, mut kill_at, mut killed) = (None, None, None, false);
        let mut timed_out = false;
        loop {
            own_ending = own_ending.or_else(|| {
                process.poll(|process| {
                    relay.catch_up();
                    terminals.attend(process);
                })
            });
            let tick = if terminals.attend(process) { KEY_TICK } else { TICK };
            // The rest of the group has its share of a grace period too.
            if let Some(ending) = own_ending.filter(|_| kill_at.is_none() || killed || process.is_gone()) {
                let was_ended = timed_out || killed;
                return (stop.filter(|_| was_ended).unwrap_or(ending), stop);
            }
            if kill_at.is_none() && limits.timeout.is_some_and(|timeout| started.elapsed() >= timeout) {
                (stop, timed_out) = (Some(Ending::TimedOut), true);
                process.terminate();
            }
            if stop.is_none() && cancelled.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                stop = Some(Ending::Interrupted(SIGTERM));
                process.terminate();
            }
            if kill_at.is_some_and(|time| Instant::now() >= time) {
                killed = true;
                process.kill();
            }
            self.wait(tick, &mut stop, |received| {
                terminals.attend(process);
                process.pass_on(received);
            });
            let grace = limits.grace.or(timed_out.then_some(USUAL_GRACE)).filter(|_| stop.is_some());
            kill_at = kill_at.or(grace.and_then(|grace| Instant::now().checked_add(grace)));
        }
    }

    /// Waits for the end of the output. A slow reader may take its time, unless Hound has been stopped; then
    /// this may give up.
    fn drain(
        &self,
        relay: &Relay,
        stop: &mut Option<Ending>,
        mut pass_on: impl FnMut(Received),
    ) -> Option<Relayed> {
        let mut stopped_at = None;
        loop {
            if let Some(relayed) = relay.result() {
                return Some(relayed);
            }
            if stop.is_some() {
                relay.wind_down(LINGER);
                if stopped_at.get_or_insert_with(Instant::now).elapsed() >= STALLED_READER {
                    return None;
                }
            }
            self.wait(TICK, stop, &mut pass_on);
        }
    }

    fn wait(&self, timeout: Duration, stop: &mut Option<Ending>, mut pass_on: impl FnMut(Received)) {
        if let Ok(Event::Signal(received)) = self.events.recv_timeout(timeout) {
            if process::asks_to_stop(received.signal) {
                *stop = Some(Ending::Interrupted(received.signal));
            }
            pass_on(received);
        }
    }
}
