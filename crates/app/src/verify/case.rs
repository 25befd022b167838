//! The proof for one target, step by step. It can be read at any point, since time may run out.

use std::cell::Cell;

use hound_model::Attempt::{self, Passed, SameFailure};
use hound_model::{FailedTest, Trial};

use super::attempt::Probe;
use super::history::History;
use super::search::{Finding, Search};
use super::target::Target;
use super::trials::Trials;
use super::workspace::Version;
use super::{UNCOMMITTED, VerifyError, hunks, polluter};

/// More failed tests than this are run by the whole command.
const MOST_SELECTED: usize = 60;

pub struct Case<'a> {
    pub target: &'a Target,
    pub history: &'a History,
    pub probe: Probe<'a>,
    pub trials: Vec<Trial>,
    /// Where the search ended. None while it goes on.
    pub finding: Option<Finding<'a>>,
    /// It fails every time here, and the base does not have the failure.
    pub is_new: bool,
    /// It passes by itself, and fails in the whole run.
    pub needs_company: bool,
    pub polluter: Option<FailedTest>,
    /// The change wrote or edited the test, and the base's code does not pass that.
    pub fails_on_old_code: bool,
    pub hunks: hunks::Undone,
}

impl<'a> Case<'a> {
    pub fn new(target: &'a Target, all: &[Target], history: &'a History, trials: &'a Trials<'a>) -> Self {
        let tests: Vec<_> = all.iter().filter_map(|target| target.test.clone()).collect();
        let can_select = |invocation: &crate::rerun::Invocation| {
            tests.len() <= MOST_SELECTED && invocation.of_tests(&tests).is_some()
        };
        let is_narrowed = target.test.is_some() && trials.invocation.as_ref().is_some_and(can_select);
        let tests = if is_narrowed { tests } else { Vec::new() };
        let probe = Probe {
            trials,
            target,
            tests,
            held: Vec::new(),
            tip: &history.head,
            is_measured: Cell::new(false),
        };
        let (finding, polluter) = (None, None);
        Self {
            target,
            history,
            probe,
            finding,
            polluter,
            trials: Vec::new(),
            is_new: false,
            needs_company: false,
            fails_on_old_code: false,
            hunks: hunks::Undone::default(),
        }
    }

    /// Runs a part of the search, and keeps its trials however that ends.
    fn search<T>(
        &mut self,
        part: impl FnOnce(&mut Search<'a, '_>) -> Result<T, VerifyError>,
    ) -> Result<T, VerifyError> {
        let mut search = Search::new(self.history, &self.probe, self.probe.trials.request.repeat);
        search.trials = std::mem::take(&mut self.trials);
        let result = part(&mut search);
        self.trials = search.trials;
        result
    }

    /// The commits that may have the failure. In a run from elsewhere the head comes first, since what is
    /// uncommitted may be the beginning of a fix.
    fn tips(&self) -> Vec<&'a str> {
        let uncommitted = self.probe.trials.workspace.has_uncommitted().then_some(UNCOMMITTED);
        match self.probe.trials.request.is_witnessed {
            true => vec![uncommitted.unwrap_or(&self.history.head)],
            false => [self.history.head.as_str()].into_iter().chain(uncommitted).collect(),
        }
    }

    pub fn settle_verdict(&mut self) -> Result<(), VerifyError> {
        let selection = self.probe.tests.clone();
        self.finding = self.reproduce()?;
        if self.finding == Some(Finding::NotReproduced) && self.probe.trials.add_leftovers() {
            (self.probe.tests, self.trials, self.finding) = (selection, Vec::new(), None);
            self.finding = self.reproduce()?;
        }
        if self.finding == Some(Finding::NotReproduced)
            && self.probe.trials.request.is_witnessed
            && self.trials[0].always(Passed)
        {
            // The run that started all this is a trial too.
            self.trials[0].results.insert(0, SameFailure);
            self.finding = Some(Finding::Mixed(self.probe.tip));
        }
        if self.finding.is_some() {
            return Ok(());
        }
        if self.needs_company {
            self.polluter = polluter::find(&self.probe)?;
            self.probe.tests = self
                .polluter
                .iter()
                .chain(self.target.test.iter().filter(|_| self.polluter.is_some()))
                .cloned()
                .collect();
        }
        self.try_base()
    }

    /// None if it fails every time on one of the tips, which is then the probe's.
    fn reproduce(&mut self) -> Result<Option<Finding<'a>>, VerifyError> {
        let found = self.try_tips()?;
        if found != Some(Finding::NotReproduced) || self.probe.tests.is_empty() {
            return Ok(found);
        }
        let passes_alone = self.trials.iter().all(|trial| trial.always(Passed));
        (self.probe.tests, self.trials) = (Vec::new(), Vec::new());
        let found = self.try_tips()?;
        self.needs_company = passes_alone && found.is_none();
        Ok(found)
    }

    fn try_tips(&mut self) -> Result<Option<Finding<'a>>, VerifyError> {
        for tip in self.tips() {
            self.probe.tip = tip;
            if self.search(|search| search.once(tip))? == SameFailure {
                return self.search(|search| search.repeated([tip]));
            }
        }
        for tip in self.tips() {
            self.probe.tip = tip;
            if let Some(mixed) = self.search(|search| search.repeated([tip]))? {
                return Ok(Some(mixed));
            }
        }
        Ok(Some(Finding::NotReproduced))
    }

    fn try_base(&mut self) -> Result<(), VerifyError> {
        let base = self.history.base.as_str();
        let result = self.search(|search| search.once(base))?;
        if result != SameFailure && self.probe.is_edited(&Version::of(base)) {
            self.try_new_test_on(base)?;
        }
        self.finding = self.search(|search| search.repeated([base]))?;
        match self
            .trials
            .iter()
            .find(|trial| trial.commit == base)
            .map(|trial| trial.results[0])
            .filter(|_| self.finding.is_none())
        {
            Some(SameFailure) => self.finding = Some(Finding::FailsBefore(base)),
            Some(Passed | Attempt::Absent) => self.is_new = !self.history.is_base_guessed,
            _ => {}
        }
        Ok(())
    }

    /// If the base's code passes the test as it is now, the test is held still, and the search is for what broke it.
    fn try_new_test_on(&mut self, base: &str) -> Result<(), VerifyError> {
        let Some(file) = self.target.file() else { return Ok(()) };
        let held = vec![(file.to_owned(), self.probe.trials.content(self.probe.tip, file))];
        let (result, _) = self.probe.on(&Version { commit: base.to_owned(), edits: held.clone() }, 0)?;
        if result == Passed {
            self.probe.held = held;
            self.trials.retain(|trial| trial.commit != base);
        }
        self.fails_on_old_code = matches!(result, SameFailure | Attempt::OtherFailure);
        Ok(())
    }

    pub fn settle_commit(&mut self, suspect: Option<&'a str>) -> Result<(), VerifyError> {
        if self.finding.is_none() {
            let tip = self.probe.tip;
            self.finding = Some(self.search(|search| search.culprit(tip, suspect))?);
        }
        Ok(())
    }

    pub fn settle_hunks(&mut self) -> Result<(), VerifyError> {
        let Some(Finding::Culprit(commit)) = self.finding else { return Ok(()) };
        hunks::minimise(&self.probe, commit, &self.history.parents_of(commit)[0], &mut self.hunks)
    }
}
