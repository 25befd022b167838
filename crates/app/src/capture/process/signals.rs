//! The signals that Hound receives while a command runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::{fs, io, thread};

use nix::libc::siginfo_t;
use nix::unistd::{getpid, getsid};
use signal_hook::consts::signal::*;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use signal_hook::{flag, iterator, low_level};

use super::Received;
use super::terminal::{Terminal, defer_suspension, is_at_terminal};

const STOPS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];
/// Passed on and left to the command: a JVM answers SIGQUIT with a thread dump, and carries on.
const MESSAGES: [i32; 3] = [SIGQUIT, SIGUSR1, SIGUSR2];
/// SIGXFSZ is caught so that a limit on the size of files is an error in writing the log, not the end.
const HOUSEKEEPING: [i32; 3] = [SIGCHLD, SIGCONT, SIGXFSZ];

/// A handler cannot be removed, so this makes the handlers act as the defaults when nobody listens.
static UNHEARD: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// Reports signals until it is dropped.
pub struct Signals(iterator::Handle);

impl Signals {
    /// If commands share Hound's group, Ctrl-Z reaches them without its help.
    pub fn listen(
        shares_group: bool,
        mut on_signal: impl FnMut(Received) + Send + 'static,
    ) -> io::Result<Self> {
        let (mut wanted, ignored) = ([STOPS, MESSAGES].concat(), ignored_signals());
        wanted.retain(|signal| ignored >> (signal - 1) & 1 == 0);
        wanted.extend(HOUSEKEEPING);
        if Terminal::open().is_some() {
            wanted.push(SIGWINCH);
            wanted.extend((!shares_group).then_some(SIGTSTP));
        }
        let mut signals = iterator::SignalsInfo::<WithRawSiginfo>::new(&wanted)?;
        let unheard = UNHEARD.get_or_init(|| {
            let unheard = Arc::default();
            for &signal in wanted.iter().filter(|signal| !HOUSEKEEPING.contains(signal)) {
                let _ = flag::register_conditional_default(signal, Arc::clone(&unheard));
            }
            unheard
        });
        unheard.store(false, Ordering::SeqCst);
        let listening = Self(signals.handle());
        thread::Builder::new().spawn(move || {
            if shares_group {
                defer_suspension();
            }
            for info in signals.forever() {
                let is_from_key = [SIGINT, SIGQUIT].contains(&info.si_signo) && is_from_kernel(&info);
                on_signal(Received { signal: info.si_signo, is_from_key });
            }
        })?;
        Ok(listening)
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        UNHEARD.get().inspect(|unheard| unheard.store(true, Ordering::SeqCst));
        self.0.close();
    }
}

#[cfg(target_os = "linux")]
fn is_from_kernel(info: &siginfo_t) -> bool {
    info.si_code == nix::libc::SI_KERNEL
}

#[cfg(any(target_os = "macos", target_os = "freebsd"))]
fn is_from_kernel(info: &siginfo_t) -> bool {
    info.si_pid == 0
}

#[cfg(not(any(target_os = "linux", target_os = "macos", target_os = "freebsd")))]
fn is_from_kernel(_: &siginfo_t) -> bool {
    false
}

/// One bit for each. A hangup under `nohup` must go on meaning nothing to the command, and so must Ctrl-C in a
/// script's background job. Only Linux tells this without `unsafe`.
fn ignored_signals() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
}

pub fn asks_to_stop(signal: i32) -> bool {
    STOPS.contains(&signal)
}

/// None for the signals whose deaths a shell does not announce.
pub fn signal_name(signal: i32) -> Option<String> {
    let name = low_level::signal_name(signal).map_or_else(|| format!("signal {signal}"), str::to_owned);
    (![SIGINT, SIGPIPE].contains(&signal)).then_some(name)
}

/// After Ctrl-C, a shell leaves its loop or script only if the command died of the signal. It shows 130
/// either way. Returns if no shell at a terminal is waiting.
pub fn end_as_interrupted() {
    if is_at_terminal() && getsid(None) != Ok(getpid()) {
        let _ = low_level::emulate_default_handler(SIGINT);
    }
}
