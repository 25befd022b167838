//! `hound quarantine`, and the note in an answer that a failure is quarantined. The gate reads the file itself.

mod edit;
mod entries;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use hound_context::config::WORKSPACE;
use hound_context::git::checkout_around;
use hound_history::gate::{Quarantine, QuarantineEntry, SHORT_FINGERPRINT, beyond_quarantine};
use hound_history::insights::{Judged, Query};
use hound_history::store::TestFailures;
use hound_history::triage;
use hound_ingest::read_text;
use hound_util::sort::Order;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

pub(crate) use entries::Entries;

use crate::history::assess::unjudged;
use crate::render::{Run, some_of};

const MAX_MIB: u64 = 1;
/// After this many passes in a row, a test has recovered.
pub const RECOVERED_AFTER: usize = 10;

pub fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

/// The nearest quarantine file, from `directory` up to the top of its checkout.
fn nearest(directory: &Path) -> Option<PathBuf> {
    let (start, top) = (directory.canonicalize().ok()?, checkout_around(directory));
    let folders = start
        .ancestors()
        .take_while(|folder| top.as_ref().map_or(*folder == start, |top| folder.starts_with(top)));
    let mut places = folders.flat_map(|folder| {
        ["yml", "yaml", "json"].map(|ending| folder.join(WORKSPACE).join(format!("quarantine.{ending}")))
    });
    places.find(|path| path.is_file())
}

pub struct File {
    pub path: PathBuf,
    text: String,
    pub entries: Vec<QuarantineEntry>,
}

#[derive(Debug, Serialize)]
pub struct Listed<'a> {
    #[serde(flatten)]
    pub entry: &'a QuarantineEntry,
    pub is_expired: bool,
    pub has_recovered: bool,
    /// `None` if the history does not have the failure.
    pub passes_since_failure: Option<usize>,
}

impl File {
    /// One that does not exist yet is empty, and lies at the top of the checkout.
    pub fn open(named: Option<&Path>, directory: &Path) -> anyhow::Result<Self> {
        let new = || {
            checkout_around(directory)
                .unwrap_or_else(|| directory.to_owned())
                .join(WORKSPACE)
                .join("quarantine.yml")
        };
        let path = named.map(Path::to_owned).or_else(|| nearest(directory)).unwrap_or_else(new);
        let path = std::env::current_dir()
            .ok()
            .and_then(|here| Some(path.strip_prefix(here).ok()?.to_owned()))
            .unwrap_or(path);
        let text = if path.exists() {
            read_text(&path, MAX_MIB).with_context(|| path.display().to_string())?
        } else {
            String::new()
        };
        let text = if edit::is_blank(&text) { edit::started(&text, &path) } else { text };
        let entries =
            Quarantine::parse(String::new(), &text).with_context(|| path.display().to_string())?.entries;
        Ok(Self { path, text, entries })
    }

    /// The file's text with the entry, which takes the place of any for the same failure.
    pub fn with(&self, entry: &QuarantineEntry) -> anyhow::Result<String> {
        let is_same = |old: &QuarantineEntry| {
            old.test == entry.test
                && old.fingerprint.get(..SHORT_FINGERPRINT) == entry.fingerprint.get(..SHORT_FINGERPRINT)
        };
        let mut wanted: Vec<_> = self
            .entries
            .iter()
            .map(|old| {
                Some(if is_same(old) {
                    QuarantineEntry { reason: entry.reason.clone().or(old.reason.clone()), ..entry.clone() }
                } else {
                    old.clone()
                })
            })
            .collect();
        wanted.extend((!self.entries.iter().any(is_same)).then(|| Some(entry.clone())));
        self.rewritten(&wanted)
    }

    /// The file's text without the entries for a test or a fingerprint, and those entries.
    pub fn without(&self, named: &str) -> anyhow::Result<(String, Vec<&QuarantineEntry>)> {
        let is_exact = |entry: &&QuarantineEntry| {
            entry.test == named
                || (named.len() >= SHORT_FINGERPRINT
                    && entry
                        .fingerprint
                        .starts_with(&named[..named.floor_char_boundary(entry.fingerprint.len())]))
        };
        let is_end = |entry: &&QuarantineEntry| {
            entry.test.strip_suffix(named).is_some_and(|start| start.ends_with([':', '.', ' ', '/', '#']))
        };
        let mut found: Vec<_> = self.entries.iter().filter(is_exact).collect();
        if found.is_empty() {
            found = self.entries.iter().filter(is_end).collect();
        }
        let mut tests: Vec<_> = found.iter().map(|entry| &entry.test).collect();
        tests.dedup();
        ensure!(
            !found.is_empty(),
            "{} has no entry for {named}; `hound quarantine list` shows what it has",
            self.path.display()
        );
        ensure!(tests.len() == 1, "{named} may mean {}; name one in full", some_of(&tests, 5));
        let wanted: Vec<_> =
            self.entries.iter().map(|entry| (!found.contains(&entry)).then(|| entry.clone())).collect();
        Ok((self.rewritten(&wanted)?, found))
    }

    fn rewritten(&self, wanted: &[Option<QuarantineEntry>]) -> anyhow::Result<String> {
        let text = edit::apply(&self.text, &self.entries, wanted);
        let is_right = |text: &String| {
            Quarantine::parse(String::new(), text)
                .is_ok_and(|new| new.entries.iter().eq(wanted.iter().flatten()))
        };
        text.filter(is_right).with_context(|| {
            format!(
                "{} is not changed, since its entries are not a list with each on lines of its own",
                self.path.display()
            )
        })
    }

    /// `history` has the store's failures.
    pub fn list(&self, history: &[TestFailures]) -> Vec<Listed<'_>> {
        let listed = |entry| {
            let own = history.iter().filter(|way| Self::is_for(entry, way));
            let passes_since_failure = own.map(|way| way.passes_since).min();
            Listed {
                entry,
                is_expired: entry.expires < today(),
                has_recovered: passes_since_failure >= Some(RECOVERED_AFTER),
                passes_since_failure,
            }
        };
        self.entries.iter().map(listed).collect()
    }

    /// The flakes that have no entry that still counts, and have not recovered.
    pub fn suggest(&self, mut history: Vec<TestFailures>) -> Vec<TestFailures> {
        history.retain(|way| {
            way.is_flaky
                && !self.entries.iter().any(|entry| entry.expires >= today() && Self::is_for(entry, way))
        });
        history
    }

    fn is_for(entry: &QuarantineEntry, way: &TestFailures) -> bool {
        way.fingerprint.get(..SHORT_FINGERPRINT) == entry.fingerprint.get(..SHORT_FINGERPRINT)
    }
}

/// The full name and the fingerprint of the test, as the latest of `runs` in which it failed has them, or else the history.
pub fn find_failure(named: &str, runs: &[Run], history: &[TestFailures]) -> anyhow::Result<(String, String)> {
    let query = Query::new(named);
    let of_run = |run: &Run| -> Vec<Judged> {
        let report = &run.report;
        // The main failure lists the others' tests too, so it comes last.
        let mut failures: Vec<_> = triage::failures(report).collect();
        failures.reverse();
        let failed = failures
            .into_iter()
            .flat_map(|failure| failure.failed_tests.iter().map(move |test| unjudged(report, failure, test)));
        let retried = report
            .failure
            .flaky_tests
            .iter()
            .map(|test| unjudged(report, &hound_model::Failure::default(), test));
        failed.chain(retried).filter(|test| query.names(&test.spellings(), &test.projects)).collect()
    };
    let latest = runs.iter().find(|run| !of_run(run).is_empty());
    let in_runs: Vec<_> = runs
        .iter()
        .filter(|run| latest.is_some_and(|latest| latest.batch() == run.batch()))
        .flat_map(of_run)
        .collect();
    if let Some((test, what)) = in_runs.first().and_then(|test| Some((test, beyond_quarantine(test)?))) {
        bail!("{} cannot be quarantined: that would hide {what}", test.test);
    }
    let mut found: Vec<_> = in_runs.into_iter().map(|test| (test.test, test.fingerprint)).collect();
    if found.is_empty() {
        let fits = |way: &&TestFailures| {
            way.test
                .strip_suffix(named)
                .is_some_and(|start| start.is_empty() || start.ends_with([':', '.', ' ', '/', '#']))
        };
        let mut ways: Vec<_> = history.iter().filter(fits).collect();
        ways.order_by_key(|way| std::cmp::Reverse((way.is_flaky, &way.last_failed_at)));
        found = ways.into_iter().map(|way| (way.test.clone(), way.fingerprint.clone())).collect();
    }
    let names: Vec<_> =
        found.iter().map(|(name, _)| name).collect::<std::collections::BTreeSet<_>>().into_iter().collect();
    ensure!(names.len() <= 1, "{named} may mean {}; name one in full", some_of(&names, 5));
    found.into_iter().next().with_context(|| format!("no test named {named} has failed in a stored run; run `hound why`, or analyze a log in which it fails"))
}
