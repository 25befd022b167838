//! Runs a target once, and decides what that run proves. It passes only if it can be seen to have run.

use std::cell::Cell;

use hound_model::{Attempt, FailedTest, Trial};

use super::VerifyError;
use super::search::TrialRunner;
use super::target::{Sign, Target};
use super::trials::{Observed, Trials};
use super::workspace::Version;
use crate::render;

/// One way of running a target.
#[derive(Clone)]
pub struct Probe<'a> {
    pub trials: &'a Trials<'a>,
    pub target: &'a Target,
    /// The tests that are run, the target among them. Empty for the whole command.
    pub tests: Vec<FailedTest>,
    /// Files that every commit gets as they are now.
    pub held: Vec<(String, Option<Vec<u8>>)>,
    /// The newest commit, which has the test.
    pub tip: &'a str,
    /// The numbers in its message differ from run to run.
    pub is_measured: Cell<bool>,
}

impl TrialRunner for Probe<'_> {
    fn run(&self, trial: &Trial) -> Result<(Attempt, String), VerifyError> {
        self.on(&Version { commit: trial.commit.clone(), edits: self.held.clone() }, trial.results.len())
    }
}

impl Probe<'_> {
    /// The result of the `nth` run, with its detail.
    pub fn on(&self, version: &Version, nth: usize) -> Result<(Attempt, String), VerifyError> {
        if self.is_missing(version) {
            return Ok((Attempt::Absent, String::new()));
        }
        let (mut group, mut result) = (&self.tests[..], self.with(&self.tests, version, nth)?);
        let is_own = |test: &FailedTest| Some(test) == self.target.test.as_ref();
        // One test that this commit lacks, or cannot load, stops the others too. So the half that holds the target
        // is run, then half of that. Runs are kept, and the other targets in a half reuse them.
        while result.0 == Attempt::NotRun && group.len() > 1 {
            let (one, other) = group.split_at(group.len() / 2);
            let (own, other) = if one.iter().any(is_own) { (one, other) } else { (other, one) };
            let narrower = self.with(own, version, nth)?;
            // Both halves stopping in the same way means that no one test is to blame, and halving further is no use.
            let stops_all = own.len() > 1 && narrower == result && self.with(other, version, nth)? == result;
            if stops_all {
                let alone = self.target.test.as_ref().filter(|_| self.target.leads).map(std::slice::from_ref);
                return alone.map_or(Ok(result), |alone| self.with(alone, version, nth));
            }
            (group, result) = (own, narrower);
        }
        Ok(result)
    }

    pub fn with(
        &self,
        tests: &[FailedTest],
        version: &Version,
        nth: usize,
    ) -> Result<(Attempt, String), VerifyError> {
        let narrowed = self.trials.invocation.as_ref().and_then(|invocation| invocation.of_tests(tests));
        let selected = if narrowed.is_some() { tests.len() } else { 0 };
        let (observed, is_new) =
            self.trials.run(version, narrowed.as_deref().unwrap_or(self.trials.request.command), nth)?;
        let (result, detail) = self.judge(&observed, selected, version);
        if is_new {
            self.trials.request.say(&format!("  {}", render::attempts(&[result], &detail)));
        }
        Ok((result, detail))
    }

    /// `selected` is 0 for the whole command.
    fn judge(&self, observed: &Observed, selected: usize, version: &Version) -> (Attempt, String) {
        let not_run = |why: &str| (Attempt::NotRun, why.to_owned());
        if let Some(obstacle) = &observed.obstacle {
            return not_run(obstacle);
        }
        let is_shared =
            self.target.test.as_ref().is_some_and(|test| observed.shared_names.contains(&test.name));
        let by_line = is_shared && !self.is_edited(version);
        let signs: Vec<_> =
            observed.failures.iter().map(|failure| self.target.sign_in(failure, by_line)).collect();
        let is_tip = version.commit == self.tip && version.edits == self.held;
        if is_tip && !signs.contains(&Sign::Same) && matches!(signs.first(), Some(Sign::OtherNumbers(_))) {
            self.is_measured.set(true);
        }
        let is_same = signs.iter().any(|sign| {
            *sign == Sign::Same || (self.is_measured.get() && matches!(sign, Sign::OtherNumbers(_)))
        });
        let failure = observed.failures.first().filter(|_| !observed.exited_with_zero);
        match (signs.into_iter().next(), &observed.leak) {
            (_, Some(file)) if !is_tip => {
                return not_run(&format!("it used {file} from your checkout, not from the commit"));
            }
            _ if is_same && (failure.is_some() || self.target.test.is_some()) => {
                return (Attempt::SameFailure, String::new());
            }
            (Some(Sign::Otherwise(said) | Sign::OtherNumbers(said)), _) => {
                return (Attempt::OtherFailure, said);
            }
            _ => {}
        }
        let Some(test) = &self.target.test else {
            return failure.map_or((Attempt::Passed, String::new()), |failure| {
                (Attempt::OtherFailure, failure.summary.clone())
            });
        };
        // Other tests may fail beside it, but not the loading of a file, and the run must come to its end.
        let only_tests_failed = failure.is_none_or(|failure| {
            let is_test =
                |test: &FailedTest| test.name != test.file && !test.suite.starts_with("unittest.loader");
            let all_are_tests =
                failure.others.iter().chain([failure]).all(|failure| !failure.failed_tests.is_empty());
            (!observed.is_partial && all_are_tests && failure.failed_tests.iter().all(is_test))
                || failure.kind == hound_model::Kind::CoverageFailure
        });
        let ran = observed.tests.map_or(0, |tests| tests.total.saturating_sub(tests.skipped));
        let is_counted = ran >= selected.max(1) as u64;
        // A whole command that has no totals is judged by its exit code, as it was when it failed.
        let is_uncounted = selected == 0 && !self.trials.counts_tests && failure.is_none();
        if observed.passes.contains(&test.name) || (only_tests_failed && (is_counted || is_uncounted)) {
            return (Attempt::Passed, String::new());
        }
        match failure {
            // A case that the change added to a parameterised test.
            _ if selected == 1
                && ran == 0
                && self.is_edited(version)
                && !observed.is_partial
                && failure.is_none_or(|it| it.message.contains("not found")) =>
            {
                (Attempt::Absent, String::new())
            }
            Some(failure) if selected <= 1 => (Attempt::OtherFailure, failure.summary.clone()),
            Some(failure) => not_run(&failure.summary),
            None => not_run("the test did not run"),
        }
    }

    /// The test's file as the version has it, and as it is now.
    fn sources(&self, version: &Version) -> Option<(Option<Vec<u8>>, Vec<u8>)> {
        let file = self.target.file()?;
        let edited = version.edits.iter().find(|(path, _)| path == file).map(|(_, content)| content.clone());
        // A clone that lacks a file's content says nothing of what was in it.
        let is_unreadable = || {
            let blob = self
                .trials
                .commit(&version.commit)
                .map(|commit| self.trials.repository.file_at(&commit, file));
            !matches!(blob, Some(Ok(None)))
        };
        let then = edited.or_else(|| {
            Some(self.trials.content(&version.commit, file)).filter(|then| then.is_some() || !is_unreadable())
        })?;
        Some((then, self.trials.content(self.tip, file)?))
    }

    pub fn is_edited(&self, version: &Version) -> bool {
        self.sources(version).is_some_and(|(then, now)| then != Some(now))
    }

    fn is_missing(&self, version: &Version) -> bool {
        let has_name = |source: &[u8]| {
            self.target
                .name_in_source()
                .is_some_and(|name| memchr::memmem::find(source, name.as_bytes()).is_some())
        };
        self.sources(version)
            .is_some_and(|(then, now)| then.is_none_or(|then| has_name(&now) && !has_name(&then)))
    }
}
