//! Carries a command's output to where Hound's own leads, and to the log.
//!
//! ```text
//! command ─▶ source ─▶ pump ─┬─▶ filter ─▶ outlet    secrets masked, binary data untouched
//!                            └─▶ recorder ─▶ log     fully redacted
//! ```
//!
//! The pump has a thread of its own, so that a reader of Hound's output that takes nothing holds up the command
//! but not the handling of signals.

mod content;
mod filter;
mod lane;
#[cfg(unix)]
mod late;
mod outlet;
mod pump;
mod recorder;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use hound_redact::Redactor;
use serde::{Deserialize, Serialize};

#[cfg(unix)]
pub use self::late::relay_late_output;
pub use self::outlet::{Outlet, Streams, Target};

use self::lane::Lane;
use self::pump::Pump;
use self::recorder::Recorder;
use super::process::Source;
use super::runner::Event;

const TICK: Duration = Duration::from_millis(20);
/// The longest that [`Relay::catch_up`] waits.
const CATCH_UP: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Echo {
    /// Text loses its secrets. Addresses, binary data and a file of standard output alone stay as they are.
    Masked,
    /// The bytes as they came. The log is still redacted.
    Raw,
    Nothing,
}

/// Where a command's output goes.
pub struct Output {
    /// For the log. What is passed on is masked by its policy too.
    pub redactor: Redactor,
    pub echo: Echo,
    /// Gets both outputs, redacted. It has to deal with its own errors: the command runs on regardless.
    pub log: Arc<Mutex<dyn Write + Send>>,
}

impl Output {
    pub(super) fn outlets(&self) -> Vec<Outlet> {
        match self.echo {
            Echo::Nothing => vec![Outlet { streams: Streams::Both, target: Target::Pipe }],
            Echo::Masked | Echo::Raw => Outlet::all(),
        }
    }
}

#[derive(Debug, Default)]
pub struct Relayed {
    /// Why output was lost, other than to a reader that had had enough.
    pub error: Option<io::Error>,
    pub reader_left: bool,
    /// A mask changed what a pipe carried.
    pub masked_pipe: bool,
    /// A process that the command left behind still had the output open.
    pub left_open: bool,
    /// Why that process's further output will not arrive.
    pub late_error: Option<io::Error>,
}

/// What the pump's thread shares.
#[derive(Default)]
struct Control {
    /// Set when the command has ended: how long to wait for the processes that it left behind.
    deadline: OnceLock<Instant>,
    /// Counts the times that the pump found nothing to do.
    idle_rounds: AtomicU64,
}

pub(super) struct Relay {
    control: Arc<Control>,
    result: Receiver<Relayed>,
}

impl Relay {
    /// There is a source for each outlet.
    pub fn start(
        sources: Vec<Source>,
        outlets: &[Outlet],
        output: Output,
        events: Sender<Event>,
    ) -> io::Result<Self> {
        let Output { redactor: for_log, echo, log } = output;
        let recorder = Some(Recorder::start(&for_log, log, echo == Echo::Nothing)?);
        let redactor = Redactor::new(&for_log.policy().clone().secrets_only());
        let lane = |(source, &outlet)| Lane::new(source, outlet, echo, &redactor);
        let lanes = sources.into_iter().zip(outlets).map(lane).collect();
        let mut pump = Pump { lanes, redactor, recorder, relayed: Relayed::default() };

        let (control, (done, result)) = (Arc::<Control>::default(), mpsc::channel());
        let shared = Arc::clone(&control);
        thread::Builder::new().spawn(move || {
            pump.run(&shared, TICK);
            if let Some(recorder) = pump.recorder.take() {
                recorder.finish();
            }
            leave_stragglers(&mut pump, echo);
            (0..pump.lanes.len()).for_each(|index| pump.end(index));
            let _ = done.send(pump.relayed);
            let _ = events.send(Event::OutputEnded);
        })?;
        Ok(Self { control, result })
    }

    /// The command has ended: pass on what it wrote, and wait at most `linger` for anything else.
    pub fn wind_down(&self, linger: Duration) {
        self.control.deadline.get_or_init(|| Instant::now() + linger);
    }

    /// Waits until what has been written so far is passed on.
    pub fn catch_up(&self) {
        let rounds = || self.control.idle_rounds.load(Ordering::Relaxed);
        // The round that is under way may have looked too early.
        let (wanted, started) = (rounds() + 2, Instant::now());
        while rounds() < wanted && started.elapsed() < CATCH_UP {
            thread::sleep(filter::PAUSE);
        }
    }

    pub fn result(&self) -> Option<Relayed> {
        match self.result.try_recv() {
            Ok(relayed) => Some(relayed),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => {
                let error = io::Error::other("this is a bug in Hound; please report it");
                Some(Relayed { error: Some(error), ..Relayed::default() })
            }
        }
    }
}

/// A server that the command left running must keep a reader, or it would die of SIGPIPE at its next line.
fn leave_stragglers(pump: &mut Pump, echo: Echo) {
    let is_left_open =
        |lane: &Lane| lane.is_open() && !lane.source.as_ref().is_some_and(Source::is_standard_input);
    pump.relayed.left_open = pump.lanes.iter().any(is_left_open);
    if !pump.relayed.left_open {
        return;
    }
    if echo != Echo::Nothing {
        match hand_over(pump, echo) {
            Ok(()) => return,
            Err(error) => pump.relayed.late_error = Some(error),
        }
    }
    for lane in pump.lanes.iter_mut().filter(|lane| lane.is_open()) {
        if let Some(source) = lane.source.take() {
            source.discard_rest();
        }
    }
}

#[cfg(unix)]
use self::late::hand_over;

#[cfg(windows)]
fn hand_over(_: &mut Pump, _: Echo) -> io::Result<()> {
    Err(io::Error::other("Hound cannot do that on Windows"))
}

#[cfg(windows)]
pub fn relay_late_output() -> io::Result<bool> {
    Err(io::ErrorKind::Unsupported.into())
}
