//! Decides which log ran the tests of a report.

use std::collections::{HashMap, HashSet};

use hound_model::{Diagnosis, Kind};
use hound_util::sort::Order;

use super::join::{is_vague, same_cause};
use super::outline::Outline;
use super::report::Reported;
use super::test_name::TestIndex;

/// Up to this many logs, each is tried for each report.
const FEW_LOGS: usize = 64;
/// Among more: this many on each side of the report, and for each trait.
const ALIKE_LOGS: usize = 8;
const SYSTEMS: [&str; 5] = ["linux", "ubuntu", "windows", "macos", "alpine"];
/// Words that any path may hold.
const COMMON: [&str; 12] =
    ["log", "logs", "txt", "xml", "json", "test", "tests", "report", "reports", "results", "junit", "gz"];

#[derive(Clone, Copy)]
pub struct Log<'a> {
    pub path: &'a str,
    pub diagnosis: &'a Diagnosis,
    pub outline: &'a Outline,
}

/// How well a log fits a report. Each field decides only between logs that the ones above it leave equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// Failed tests, and causes outside tests, that both show.
    failures: usize,
    /// Those of the tests that failed in the same way.
    fingerprints: usize,
    failed_total: bool,
    folders: usize,
    path_words: usize,
    /// Both are red or both are green, and the log has the report's counts.
    totals: (bool, bool),
}

/// The logs of an analysis. Among many, a report is held only against those that lie near it, or have a word of its
/// path, a failure or a count in common with it, so that the work grows with the reports and not with their square.
pub struct Logs<'a> {
    /// By path, each with its place among the inputs.
    sorted: Vec<(Log<'a>, usize)>,
    /// Places in `sorted`.
    by_trait: HashMap<String, Vec<usize>>,
}

impl<'a> Logs<'a> {
    pub fn new(logs: impl Iterator<Item = Log<'a>>) -> Self {
        let mut sorted: Vec<_> = logs.zip(0..).collect();
        sorted.order_by_key(|(log, _)| log.path);
        let mut by_trait: HashMap<_, Vec<_>> = HashMap::new();
        for (at, (log, _)) in sorted.iter().enumerate().filter(|_| sorted.len() > FEW_LOGS) {
            let failure = &log.diagnosis.failure;
            let failures = failure
                .failed_tests
                .iter()
                .map(|test| test.name.clone())
                .chain([failure.fingerprint.clone()]);
            let counts = log.outline.counts.iter().map(|count| format!("#{count}"));
            let traits: HashSet<_> = path_words(log.path).into_iter().chain(failures).chain(counts).collect();
            traits.into_iter().for_each(|name| by_trait.entry(name).or_default().push(at));
        }
        Self { sorted, by_trait }
    }

    /// The place of the one log that fits the report best. None if none can have run it, or if two fit equally.
    pub fn that_ran(&self, path: &str, reported: &Reported) -> Option<usize> {
        let near = self.sorted.partition_point(|(log, _)| log.path < path);
        let reach = if self.sorted.len() > FEW_LOGS { ALIKE_LOGS } else { FEW_LOGS };
        let mut places: Vec<_> = (near.saturating_sub(reach)..self.sorted.len().min(near + reach)).collect();
        let failures = reported
            .failed_tests()
            .map(|test| test.name.clone())
            .chain(reported.causes.iter().map(|cause| cause.failure.fingerprint.clone()));
        let counts = reported
            .totals
            .iter()
            .flat_map(|&(total, failed)| [total, total - failed])
            .map(|count| format!("#{count}"));
        let mut alike: Vec<_> = path_words(path)
            .into_iter()
            .chain(failures)
            .chain(counts)
            .filter_map(|name| self.by_trait.get(&name))
            .collect();
        // The rarer a trait, the more it tells.
        alike.order_by_key(|logs| (logs.len(), logs[0]));
        places.extend(alike.into_iter().flat_map(|logs| logs.iter().take(ALIKE_LOGS)).take(FEW_LOGS));
        places.sort_unstable();
        places.dedup();
        let logs: Vec<_> = places.iter().map(|&at| self.sorted[at].0).collect();
        best_fit(path, reported, &logs).map(|at| self.sorted[places[at]].1)
    }
}

fn best_fit(path: &str, reported: &Reported, logs: &[Log]) -> Option<usize> {
    let tests: TestIndex<_> = reported.failed_tests().collect();
    let variants: Vec<_> = logs.iter().map(|log| variant(log.path, path)).collect();
    let has_own_job = variants.contains(&Some(true));
    let mut fits: Vec<(Fit, usize)> = Vec::new();
    for (at, log) in logs.iter().enumerate() {
        let failure = &log.diagnosis.failure;
        let named = || failure.failed_tests.iter();
        let in_log = |found: &&super::report::Found| {
            [failure].into_iter().chain(&failure.others).any(|logged| same_cause(logged, &found.failure))
        };
        let untested = reported
            .causes
            .iter()
            .filter(|found| found.failure.failed_tests.is_empty() || failure.failed_tests.is_empty());
        let is_red = !reported.causes.is_empty();
        let has_counts = |&(total, failed): &(u64, u64)| {
            log.outline.counts.iter().any(|&count| count == total || count == total - failed)
        };
        let fit = Fit {
            failures: named().filter(|test| tests.contains(test)).count() + untested.filter(in_log).count(),
            fingerprints: named()
                .filter(|it| tests.find(it).any(|other| other.fingerprint == it.fingerprint))
                .count(),
            failed_total: is_red
                && log.outline.failed == Some(reported.totals.iter().map(|total| total.1).sum()),
            folders: shared_folders(log.path, path),
            path_words: path_words(log.path).intersection(&path_words(path)).count(),
            totals: (is_red == (failure.kind != Kind::None), reported.totals.iter().any(has_counts)),
        };
        let shows_it = fit.failures > 0
            || reported.causes.iter().any(|cause| cause.failure.fingerprint == failure.fingerprint);
        let tells_another_story = is_red && failure.kind != Kind::None && !is_vague(log.diagnosis);
        let is_another_job = variants[at] == Some(false);
        if (shows_it && !(is_another_job && has_own_job)) || !(tells_another_story || is_another_job) {
            fits.push((Fit { failures: fit.failures.max(shows_it.into()), ..fit }, at));
        }
    }
    fits.sort_unstable();
    let (best, at) = fits.pop()?;
    fits.last().is_none_or(|(next, _)| *next < best).then_some(at)
}

fn shared_folders(log: &str, report: &str) -> usize {
    fn folders(path: &str) -> impl Iterator<Item = &str> {
        path.rsplit_once(['/', '\\']).map_or("", |(folders, _)| folders).split(['/', '\\'])
    }
    let shared = folders(log).zip(folders(report)).take_while(|(one, other)| one == other).count();
    // A log above the report is nearer to it than one in a folder beside it.
    2 * shared + usize::from(folders(log).count() == shared)
}

fn path_words(path: &str) -> HashSet<String> {
    let (folders, name) = path.rsplit_once(['/', '\\']).unwrap_or(("", path));
    // GitHub numbers the logs in an archive.
    let name = name.split_once('_').filter(|(index, _)| index.parse::<u8>().is_ok()).map_or(name, |it| it.1);
    let mut text = format!("{folders}/{name}").to_lowercase();
    let dots = text.as_bytes().windows(3).enumerate();
    let dots = dots.filter(|(_, it)| it[1] == b'.' && it[0].is_ascii_digit() && it[2].is_ascii_digit());
    for at in dots.map(|(at, _)| at + 1).rev().collect::<Vec<_>>() {
        text.remove(at);
    }
    let words = text.split(|char: char| !char.is_alphanumeric());
    words.filter(|word| !word.is_empty() && !COMMON.contains(word)).map(str::to_owned).collect()
}

/// Whether the paths name the same entry of a matrix, as in `py311`, or different ones. None if they name none.
fn variant(log: &str, report: &str) -> Option<bool> {
    let shared = log.split_inclusive(['/', '\\']).zip(report.split_inclusive(['/', '\\']));
    let shared: usize = shared.take_while(|(one, other)| one == other).map(|(one, _)| one.len()).sum();
    let (log, report) = (path_words(&log[shared..]), path_words(&report[shared..]));
    let axis = |word: &String| match word.trim_end_matches(|char: char| char.is_ascii_digit()) {
        _ if SYSTEMS.contains(&word.as_str()) => Some("system".to_owned()),
        // Longer numbers are dates and the ids of jobs.
        stem => (1..=4).contains(&(word.len() - stem.len())).then(|| stem.to_owned()),
    };
    let only_in_log: Vec<_> = log.difference(&report).filter_map(axis).collect();
    if report.difference(&log).filter_map(axis).any(|it| only_in_log.contains(&it)) {
        return Some(false);
    }
    log.intersection(&report).any(|word| axis(word).is_some()).then_some(true)
}

#[cfg(test)]
mod tests {
    use super::variant;

    #[test]
    fn paths_tell_the_entries_of_a_matrix_apart() {
        for (log, report, same) in [
            ("ci/logs/2_test (3.11).txt", "ci/junit-3.11/junit.xml", Some(true)),
            ("ci/logs/2_test (3.11).txt", "ci/junit-3.12/junit.xml", Some(false)),
            ("py311.log", "py312/junit.xml", Some(false)),
            ("node20-windows.log", "node20-macos.xml", Some(false)),
            ("run7/job-88123401.log", "run7/results_2026.trx", None),
            ("build.log", "TEST-shop.S3Test.xml", None),
        ] {
            assert_eq!(variant(log, report), same, "{log} {report}");
        }
    }
}
