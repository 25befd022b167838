//! A progress bar for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hound_app::pipeline::Progress;
use indicatif::{ProgressBar, ProgressStyle};

const DELAY: Duration = Duration::from_millis(400);
const REDRAW: Duration = Duration::from_millis(100);

/// Runs `work`, and shows its progress if standard error is a terminal and it outlasts [`DELAY`].
pub fn with_progress<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    if !io::stderr().is_terminal() {
        return work(progress);
    }
    thread::scope(|scope| {
        let (_working, done) = mpsc::channel();
        scope.spawn(move || show(progress, &done));
        work(progress)
    })
}

/// `done` is disconnected when the work ends.
fn show(progress: &Progress, done: &Receiver<()>) {
    let working_after = |wait| done.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if !working_after(DELAY) {
        return;
    }
    let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style("{spinner} reading {bytes}"));
    while working_after(REDRAW) {
        if progress.is_asking_model() {
            bar.set_style(style("{spinner} asking the model, {elapsed}"));
        } else if let Some(total) = progress.bytes_total().filter(|_| bar.length().is_none()) {
            bar.set_style(style("reading {bar:30} {bytes} of {total_bytes}"));
            bar.set_length(total);
        }
        bar.set_position(progress.bytes_read());
    }
    bar.finish_and_clear();
}
