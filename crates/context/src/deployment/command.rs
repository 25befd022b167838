//! Runs a tool without a shell or a terminal, for a bounded time and a bounded output.

use std::io::{ErrorKind, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use super::calls::{Answer, Fault, MAX_ANSWER_BYTES};

const MAX_COMPLAINT_BYTES: u64 = 1 << 20;
const POLL: Duration = Duration::from_millis(2);

pub fn run(program: &str, args: &[String], timeout: Duration) -> Answer {
    let mut command = Command::new(program);
    command.args(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Fault::failed(format!("{program} is not on the PATH")),
        _ => Fault::failed(format!("{program} cannot be started: {error}")),
    })?;
    let answer = finish(&mut child, Instant::now() + timeout);
    // Neither does anything to a child that has ended.
    let _ = child.kill();
    let _ = child.wait();
    answer
}

fn finish(child: &mut Child, deadline: Instant) -> Answer {
    let left = || deadline.saturating_duration_since(Instant::now());
    let output = read_aside(child.stdout.take(), MAX_ANSWER_BYTES + 1);
    let complaint = read_aside(child.stderr.take(), MAX_COMPLAINT_BYTES);
    let output = output.recv_timeout(left()).map_err(|_| Fault::TimedOut)?;
    if output.len() as u64 > MAX_ANSWER_BYTES {
        return Err(Fault::failed(format!("its output is larger than {MAX_ANSWER_BYTES} bytes")));
    }
    let status = loop {
        match child.try_wait().map_err(|error| Fault::failed(error.to_string()))? {
            Some(status) => break status,
            None if left().is_zero() => return Err(Fault::TimedOut),
            None => thread::sleep(POLL),
        }
    };
    if status.success() {
        return Ok((0, output));
    }
    let complaint = complaint.recv_timeout(left()).unwrap_or_default();
    let complaint = String::from_utf8_lossy(&complaint);
    // Warnings come first, and the reason last.
    let why =
        complaint.lines().rfind(|line| !line.trim().is_empty()).map_or(status.to_string(), str::to_owned);
    Err(Fault::Failed { code: status.code().map(i64::from), why })
}

/// The thread is never joined: a credential plugin may outlive the tool and keep the pipe open.
fn read_aside(pipe: Option<impl Read + Send + 'static>, most: u64) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(pipe) = pipe {
            // What a broken pipe cut short is refused later, as malformed.
            let _ = pipe.take(most).read_to_end(&mut bytes);
        }
        let _ = sender.send(bytes);
    });
    receiver
}
