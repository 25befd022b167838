//! Which jobs of a pull request are red, and why. The comment carries this, so that jobs need no shared store.

use std::io::{Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use hound_util::sort::Order;
use serde::{Deserialize, Serialize};

use super::Cause;

/// Leaves over half of a comment for what people read.
const MAX_PACKED_CHARS: usize = 28_000;
const MAX_UNPACKED_BYTES: u64 = 16 << 20;
/// How many of the most urgent causes keep their details, tried in turn until the board fits.
const DETAILED_CAUSES: [usize; 3] = [10, 3, 0];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Board {
    /// The pull request's latest commit that a job has reported on.
    pub commit: String,
    pub entries: Vec<Entry>,
}

/// One red job.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub reporter: Reporter,
    pub url: String,
    /// Never empty.
    pub causes: Vec<Cause>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Reporter {
    pub workflow: String,
    /// What started the run. A push and a pull request may each run the workflow.
    pub event: String,
    /// The job's name on the forge. Empty where that cannot be found out.
    pub name: String,
    /// The job's key in its workflow file, which a matrix's jobs share. Empty for a fetched log.
    pub job_id: String,
    /// The run, and the attempt at the job.
    pub order: (u64, u64),
    /// Tells apart those that report for what looks like the same job in the same attempt.
    pub instance_id: String,
    pub commit: String,
    /// The log or report, where the job read several: they are often other jobs'.
    pub input: String,
    /// Tells a matrix's jobs apart where they have no `name`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub leg: String,
}

/// What one `hound ci` knows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Update {
    pub reporter: Reporter,
    pub red: Vec<Entry>,
    /// If it has listed a whole run.
    pub jobs: Option<RunJobs>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RunJobs {
    /// The jobs that passed, or whose failure the update describes.
    pub settled: Vec<String>,
    /// Those that were skipped or cancelled, or are still running. What is known of them stands.
    pub unsettled: Vec<String>,
    /// The run will list no further jobs.
    pub is_whole: bool,
}

impl Reporter {
    pub fn label(&self) -> String {
        let job = [&self.name, &self.job_id, &self.workflow].into_iter().find(|it| !it.is_empty());
        let job = job.map_or("job", String::as_str);
        if self.input.is_empty() { job.to_owned() } else { format!("{job}: {}", self.input) }
    }

    fn is_same_workflow(&self, other: &Self) -> bool {
        self.workflow == other.workflow && self.event == other.event
    }

    /// Within one attempt, a job's word never replaces that of its matrix sibling.
    fn replaces(&self, other: &Self) -> bool {
        let are_named = !self.name.is_empty() && !other.name.is_empty();
        let is_same_leg = self.leg == other.leg || other.leg.is_empty();
        let is_same_job =
            if are_named { self.name == other.name } else { self.job_id == other.job_id && is_same_leg };
        let is_later =
            self.order > other.order || self.order == other.order && self.instance_id == other.instance_id;
        self.is_same_workflow(other) && is_same_job && is_later
    }
}

impl Update {
    fn replaces(&self, old: &Reporter) -> bool {
        let Some(jobs) = &self.jobs else { return self.reporter.replaces(old) };
        let own = &self.reporter;
        let is_settled = match (old.name.as_str(), old.job_id.as_str()) {
            // What was said of the run as a whole.
            ("", "") => jobs.is_whole,
            // Any of the run's jobs may be the one that could not find out its name.
            ("", _) => jobs.is_whole && jobs.unsettled.is_empty(),
            // A job that the run does not list was removed, unless it belongs to another pipeline of this commit.
            (name, _) => jobs.settled.contains(&old.name) || old.commit != own.commit && jobs.lacks(name),
        };
        own.is_same_workflow(old) && own.order.0 >= old.order.0 && is_settled
    }
}

impl RunJobs {
    /// A matrix or a called workflow that is skipped is listed once, as `test` or `test ${{ matrix.os }}`, and stands for
    /// each job whose name begins so.
    fn lacks(&self, name: &str) -> bool {
        let stands_for = |listed: &String| name.starts_with(listed.split("${{").next().unwrap_or_default());
        self.is_whole && !self.unsettled.iter().any(stands_for)
    }
}

impl Board {
    /// The same whatever the order of the boards, and when applied again.
    pub fn merged(boards: impl IntoIterator<Item = Self>, update: &Update) -> Self {
        let mut entries = update.red.clone();
        let known = boards.into_iter().flat_map(|board| board.entries);
        entries.extend(known.filter(|entry| !update.replaces(&entry.reporter)));
        entries.order_by(|one, other| one.reporter.cmp(&other.reporter));
        entries.dedup_by(|one, other| one.reporter == other.reporter);
        let reporters: Vec<_> = entries.iter().map(|entry| entry.reporter.clone()).collect();
        entries.retain(|Entry { reporter, .. }| {
            !reporters.iter().any(|it| it.order > reporter.order && it.replaces(reporter))
        });
        let mut board = Self { commit: update.reporter.commit.clone(), entries };
        board.shrink();
        board
    }

    pub fn has_same_jobs(&self, other: &Self) -> bool {
        self.entries.iter().map(|entry| &entry.reporter).eq(other.entries.iter().map(|entry| &entry.reporter))
    }

    /// Each cause of the latest commit with its jobs: the change's own first, and among those the most urgent.
    pub(super) fn causes(&self) -> Vec<(&Cause, Vec<&Entry>)> {
        let mut groups: Vec<(&Cause, Vec<&Entry>)> = Vec::new();
        let standing = |cause: &Cause| (cause.action(), cause.lines.is_empty(), cause.rank);
        for entry in self.entries.iter().filter(|entry| entry.reporter.commit == self.commit) {
            for cause in &entry.causes {
                let Some((shown, jobs)) =
                    groups.iter_mut().find(|(it, _)| it.fingerprint == cause.fingerprint)
                else {
                    groups.push((cause, vec![entry]));
                    continue;
                };
                // One job's excuse must not stand for the others.
                if standing(cause) < standing(shown) {
                    *shown = cause;
                }
                jobs.extend(jobs.iter().all(|job| job.reporter != entry.reporter).then_some(entry));
            }
        }
        groups.order_by_key(|(cause, jobs)| (cause.excused, cause.rank, std::cmp::Reverse(jobs.len())));
        groups
    }

    /// Gives up details, and at last all but a job's first cause. No red job is ever dropped.
    fn shrink(&mut self) {
        for detailed in DETAILED_CAUSES {
            if self.packed().len() <= MAX_PACKED_CHARS {
                return;
            }
            let kept: Vec<_> =
                self.causes().into_iter().take(detailed).map(|(cause, _)| cause.clone()).collect();
            let causes = self.entries.iter_mut().flat_map(|entry| &mut entry.causes);
            causes.filter(|cause| !kept.contains(cause)).for_each(Cause::abridge);
        }
        if self.packed().len() > MAX_PACKED_CHARS {
            for entry in self.entries.iter_mut().filter(|entry| entry.causes.len() > 1) {
                entry.causes.truncate(1);
                entry.causes.push(Cause::unexplained(
                    "there are more causes than a comment holds; see each job's summary",
                ));
            }
        }
    }

    pub(super) fn packed(&self) -> String {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        let json = serde_json::to_vec(self).expect("a board serialises to JSON");
        let bytes = encoder.write_all(&json).and_then(|()| encoder.finish());
        BASE64_STANDARD.encode(bytes.expect("writing to memory succeeds"))
    }

    pub(super) fn unpacked(text: &str) -> Option<Self> {
        let (bytes, mut json) = (BASE64_STANDARD.decode(text).ok()?, Vec::new());
        DeflateDecoder::new(bytes.as_slice()).take(MAX_UNPACKED_BYTES).read_to_end(&mut json).ok()?;
        hound_util::json::parse(&json).ok()
    }
}
