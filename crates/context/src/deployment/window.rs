//! When the deployment ran. Trouble from any other time explains nothing.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use hound_model::Deployment;
use jiff::{SignedDuration, Timestamp};

/// For clocks that differ, and for times that are cut to the second.
pub(super) const SKEW: SignedDuration = SignedDuration::from_secs(30);
/// A file written later than this after the deployment began was copied there.
const LONGEST_DEPLOYMENT: SignedDuration = SignedDuration::from_hours(2);
const TAIL_BYTES: u64 = 64 << 10;

/// When a log ended.
#[derive(Clone, Copy)]
pub enum LogEnd {
    /// By the timestamp that starts its last line.
    Stated(Timestamp),
    /// By when it was written, which may be long after.
    Assumed(Timestamp),
}

impl LogEnd {
    pub fn of_file(path: &Path) -> Option<Self> {
        // Opening a pipe would wait for a writer.
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        let (mut file, mut tail) = (File::open(path).ok()?, Vec::new());
        file.seek(SeekFrom::Start(metadata.len().saturating_sub(TAIL_BYTES))).ok()?;
        file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
        // `gh run view --log` puts the job and the step before it.
        let leading = |line: &str| line.split('\t').take(3).find_map(|it| parse(it.split(' ').next()?));
        let stated =
            String::from_utf8_lossy(&tail).lines().rfind(|line| !line.trim().is_empty()).and_then(leading);
        stated.map(Self::Stated).or_else(|| Some(Self::Assumed(metadata.modified().ok()?.try_into().ok()?)))
    }
}

#[derive(Clone, Copy)]
pub struct Window {
    pub start: Timestamp,
    pub end: Timestamp,
    pub(super) knows_start: bool,
    /// Neither the context file nor the log gives a time.
    pub is_assumed: bool,
}

impl Window {
    /// `span` is the length that it gets when only one end is known.
    pub fn of(deployment: &Deployment, log: Option<LogEnd>, span: SignedDuration) -> Option<Self> {
        let (started, finished) = (parse(&deployment.started_at), parse(&deployment.finished_at));
        let fits = |end: &Timestamp| started.is_none_or(|start| start <= *end);
        let (stated, assumed) = match log {
            Some(LogEnd::Stated(end)) => (Some(end), None),
            Some(LogEnd::Assumed(end)) => (None, Some(end)),
            None => (None, None),
        };
        let stated = finished.filter(fits).or(stated.filter(fits));
        let assumed = assumed
            .filter(|end| fits(end) && started.is_none_or(|started| *end <= started + LONGEST_DEPLOYMENT));
        let end = stated.or(assumed).or(started.map(|start| start + span))?;
        Some(Self {
            start: started.unwrap_or(end - span),
            end,
            knows_start: started.is_some(),
            is_assumed: started.or(stated).is_none(),
        })
    }

    pub(super) fn holds(&self, time: Timestamp) -> bool {
        self.overlaps(time, time)
    }

    pub(super) fn overlaps(&self, first: Timestamp, last: Timestamp) -> bool {
        self.is_over_after(first) && last >= self.start - SKEW
    }

    pub(super) fn is_over_after(&self, time: Timestamp) -> bool {
        time <= self.end + SKEW
    }
}

/// RFC 3339. Only years that nanoseconds can count, which also leaves room for arithmetic.
pub(super) fn parse(text: &str) -> Option<Timestamp> {
    text.parse()
        .ok()
        .filter(|time: &Timestamp| u64::try_from(time.as_nanosecond()).is_ok_and(|it| it < 1 << 63))
}
