//! The failures of one run, each to be judged, and the verdict on them all.

use std::collections::HashSet;

use hound_engine::outage;
use hound_engine::rules::RuleSet;
use hound_model::{
    Confidence, Diagnosis, FailedTest, Failure, Judgement, Kind, Outage, Report, Shortfall, Subject, Verdict,
};

use super::MissingTests;
use super::assertion::subject_of_test;
use super::verdict::judge_together;

pub struct FailureList {
    /// The main failure, then its `others`, then each failed test.
    pub entries: Vec<Entry>,
    /// The run has fewer tests than the base branch's.
    pub missing_tests: Option<MissingTests>,
    partial: bool,
    /// Why it is partial, if the log shows it.
    shortfall: Option<Shortfall>,
}

pub struct Entry {
    /// A failure that took tests down stands or falls with them, so it has the first one's subject.
    pub subject: Subject,
    /// The position of the failure that it is or belongs to, if that is listed.
    pub failure: Option<usize>,
    /// The test that it is, or for a failure the first that it took down.
    pub test: Option<FailedTest>,
    /// It ended the job's work, so nothing is known of what would have come after it.
    pub breaks_off: bool,
}

/// What a diagnosis knows of its main failure beyond what the report shows.
#[derive(Default)]
pub struct Transience {
    retry_advised: bool,
    outage: Option<Outage>,
}

impl Transience {
    pub fn of(diagnosis: &Diagnosis) -> Self {
        Self { retry_advised: diagnosis.retry_advised, outage: diagnosis.infrastructure.clone() }
    }
}

/// The main failure, then the others.
pub fn failures(report: &Report) -> impl Iterator<Item = &Failure> {
    std::iter::once(&report.failure).chain(&report.failure.others).filter(|_| report.failed())
}

impl FailureList {
    /// Subjects are left without their tests' ids.
    pub fn new(report: &Report, main: &Transience, rules: &RuleSet) -> Self {
        let tests = tests_with_failures(&report.failure);
        let of_failure = |(at, failure): (usize, &Failure)| {
            let test = tests.iter().find(|(of, _)| *of == Some(at)).map(|&(_, test)| test);
            let mut subject = match test {
                Some(test) => subject_of_test(test, Some(failure)),
                None => Subject {
                    fingerprint: failure.fingerprint.clone(),
                    count: failure.count.try_into().unwrap_or(u32::MAX),
                    generic: is_generic(report, failure, at),
                    ..Subject::default()
                },
            };
            let rule = failure.rule.as_ref().and_then(|id| rules.get(id));
            let (retry_advised, outage) = match at {
                0 => (main.retry_advised, main.outage.clone()),
                _ => (rule.is_some_and(|rule| rule.retry), outage(failure, rule)),
            };
            subject.transient = retry_advised.then_some(failure.kind);
            subject.infrastructure = outage.filter(|_| test.is_none());
            let breaks_off = test.is_none() && (retry_advised || ends_the_job(failure.kind));
            Entry { subject, failure: Some(at), test: test.cloned(), breaks_off }
        };
        let mut entries: Vec<_> = failures(report).enumerate().map(of_failure).collect();
        for (failure, test) in tests.into_iter().filter(|_| report.failed()) {
            let transient = failure.and_then(|at| entries.get(at)?.subject.transient);
            let cause = failure.and_then(|at| failures(report).nth(at));
            let subject = Subject { transient, ..subject_of_test(test, cause) };
            entries.push(Entry { subject, failure, test: Some(test.clone()), breaks_off: false });
        }
        let partial = report.analysis.partial || report.meta.incomplete;
        Self { entries, missing_tests: None, partial, shortfall: report.analysis.shortfall.clone() }
    }

    /// Why excuses for all that is listed do not add up to one for the run, and what would settle it.
    fn doubt(&self, report: &Report, verdict: Verdict) -> Option<String> {
        let is_lost = verdict == Verdict::Infrastructure && report.failure.kind == Kind::RunnerLost;
        let broke_off = |entry: &Entry| entry.breaks_off && entry.subject.infrastructure.is_none();
        if let Some(shortfall) = self.shortfall.as_ref().filter(|_| !is_lost) {
            Some(format!("{shortfall}; to settle it, {}", shortfall.remedy()))
        } else if self.partial && !is_lost {
            Some("the run may have failures that are not; a run to the end, without fail-fast, would settle it".into())
        } else if self.entries.iter().any(broke_off) {
            Some("the job broke off there; a run to the end would settle it".into())
        } else {
            let missing = self.missing_tests.as_ref().filter(|_| verdict != Verdict::Infrastructure)?;
            missing.is_grave().then(|| format!("{missing}; a run of all tests would settle it"))
        }
    }

    /// Gives the run its verdict, from a judgement for each entry. With `each`, its failures and tests too.
    pub fn conclude(&self, report: &mut Report, judgements: &[Judgement], each: bool) {
        if self.entries.is_empty() {
            return;
        }
        let summaries: Vec<_> = failures(report).map(|failure| failure.summary.clone()).collect();
        let named = |(entry, judgement): (&Entry, _)| {
            let name = entry.test.as_ref().map(|test| &test.name).or(entry.failure.map(|at| &summaries[at]));
            (name.cloned().unwrap_or_default(), judgement)
        };
        let judged = || self.entries.iter().zip(judgements);
        let mut run = judge_together(&judged().map(named).collect::<Vec<_>>());
        if let Some(doubt) = self.doubt(report, run.verdict).filter(|_| run.verdict.excuses()) {
            let reason = format!("what is listed is {}, but {doubt}", run.verdict);
            run = Judgement { reason, retry_advised: run.retry_advised, ..Judgement::default() };
        }
        let triage = &mut report.triage;
        triage.flaky_suspect |= judgements.iter().any(|judgement| judgement.verdict == Verdict::Flaky);
        triage.verdict_links = run.links;
        (triage.verdict, triage.verdict_reason, triage.retry_advised) =
            (run.verdict, run.reason, run.retry_advised);
        if !each {
            return;
        }
        let mark = |at: usize, failure: &mut Failure| {
            let own = judge_together(
                &judged().filter(|(entry, _)| entry.failure == Some(at)).map(named).collect::<Vec<_>>(),
            );
            (failure.verdict, failure.verdict_reason) = (Some(own.verdict), own.reason);
            for test in &mut failure.failed_tests {
                let found = judged().skip(summaries.len()).find(|(entry, _)| {
                    entry.test.as_ref().is_some_and(|it| it.fingerprint == test.fingerprint)
                });
                if let Some((_, judgement)) = found {
                    (test.verdict, test.verdict_reason) = (Some(judgement.verdict), judgement.reason.clone());
                }
            }
        };
        mark(0, &mut report.failure);
        (1..).zip(&mut report.failure.others).for_each(|(at, other)| mark(at, other));
    }
}

fn ends_the_job(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Timeout | OomKilled | DiskFull | Crash | Cancelled | RunnerLost)
}

/// Each failed test once, with its failure's position. The main failure lists its own tests, then all others.
fn tests_with_failures(main: &Failure) -> Vec<(Option<usize>, &FailedTest)> {
    let of_others =
        (1..).zip(&main.others).flat_map(|(at, it)| it.failed_tests.iter().map(move |test| (Some(at), test)));
    let elsewhere: HashSet<_> = of_others.clone().map(|(_, test)| &test.fingerprint).collect();
    let own = main.failed_tests.iter().take_while(|test| !elsewhere.contains(&test.fingerprint));
    let own = own.take(main.count.max(1) as usize).map(|test| (Some(0), test));
    let all = own.chain(of_others).chain(main.failed_tests.iter().map(|test| (None, test)));
    let mut listed = HashSet::new();
    all.filter(|(_, test)| listed.insert(&test.fingerprint)).collect()
}

/// No rule knows the line and little points to it, or there is no line.
fn is_generic(report: &Report, failure: &Failure, at: usize) -> bool {
    let thin =
        if at == 0 { report.root_cause.confidence == Confidence::Low } else { failure.is_unrecognised() };
    failure.message.is_empty() || (thin && (failure.is_unrecognised() || failure.rule.is_none()))
}
