//! `-v` and `HOUND_LOG`: what Hound is doing, on standard error.

use std::io::{self, Write};

use anyhow::Context;
use hound_app::render::escape;
use hound_context::config::variable;
use hound_redact::Redactor;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::prelude::*;

/// `count` is how often `-v` was given.
pub fn start(count: u8) -> anyhow::Result<()> {
    let own = |level| Targets::new().with_target("hound", level);
    let targets = match (count, variable("HOUND_LOG")) {
        (0, None) => return Ok(()),
        // A bare level would also let in the libraries, which log whole messages and queries.
        (0, Some(filter)) => match filter.parse::<Level>() {
            Ok(level) => own(level),
            Err(_) => {
                filter.parse().context("HOUND_LOG must be a level, or a list like hound_engine=trace")?
            }
        },
        (1, _) => own(Level::DEBUG),
        _ => own(Level::TRACE),
    };
    let lines = tracing_subscriber::fmt::layer().with_timer(Uptime::default()).with_writer(Event::default);
    tracing_subscriber::registry().with(lines.with_filter(targets)).init();
    Ok(())
}

/// Holds one event until it is whole, since half a secret cannot be recognised.
#[derive(Default)]
struct Event(Vec<u8>);

impl Write for Event {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let text = Redactor::complaint(String::from_utf8_lossy(&self.0).trim());
        let _ = writeln!(io::stderr(), "{}", escape::line(&text));
    }
}
