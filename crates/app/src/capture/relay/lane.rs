//! The way of one output, or of both, from the command to where Hound's own leads.

use std::io::ErrorKind;

use hound_redact::{Redactor, Stream};

use super::content::{Content, Sniffer};
use super::filter::Filter;
use super::outlet::{Outlet, Streams, Target};
use super::{Echo, Relayed};
use crate::capture::process::Source;

pub struct Lane {
    /// None once it has ended.
    pub source: Option<Source>,
    pub outlet: Outlet,
    /// False if nothing is to be written there: by choice, since it takes no more, or since the command does.
    pub is_echoed: bool,
    /// None if the bytes pass as they are.
    pub filter: Option<Filter>,
    pub sniffer: Sniffer,
    /// The last bytes that were read.
    pub recent: Vec<u8>,
}

impl Lane {
    pub fn new(source: Source, outlet: Outlet, echo: Echo, redactor: &Redactor) -> Self {
        let filter = outlet.reader().filter(|_| echo == Echo::Masked).map(|reader| {
            let stream = Stream::new(redactor.clone(), Vec::new());
            Filter::new(if outlet.leads_to_runner() { stream.passing_masks() } else { stream }, reader)
        });
        let is_echoed = echo != Echo::Nothing && !source.follows_file();
        Self {
            source: Some(source),
            outlet,
            is_echoed,
            filter,
            sniffer: Sniffer::default(),
            recent: Vec::new(),
        }
    }

    /// Whether some process still holds its other end.
    pub fn is_open(&self) -> bool {
        self.source.as_ref().is_some_and(|source| !source.follows_file())
    }

    /// An archive or the like, of which the log gets nothing. With standard error in it, it may hold a cause.
    pub fn is_only_data(&self) -> bool {
        self.sniffer.content() == Content::KnownFormat && self.outlet.streams == Streams::Output
    }

    pub fn show(&mut self, bytes: &[u8], relayed: &mut Relayed) {
        if bytes.is_empty() || !self.is_echoed {
            return;
        }
        if let Some(source) = &self.source {
            source.prepare_terminal();
        }
        match self.outlet.write(bytes) {
            Ok(()) => return,
            Err(error) if error.kind() == ErrorKind::BrokenPipe => relayed.reader_left = true,
            Err(error) => relayed.error = Some(error),
        }
        // The command learns of it as it would without Hound: by SIGPIPE.
        (self.is_echoed, self.source) = (false, None);
    }

    pub fn show_ready(&mut self, relayed: &mut Relayed) {
        let Some(filter) = &mut self.filter else { return };
        let ready = filter.take_ready();
        relayed.masked_pipe |= filter.has_changed() && self.outlet.target == Target::Pipe;
        self.show(&ready, relayed);
    }
}
