//! Decides which commit to run next, and when enough is known. No I/O.

use hound_model::Attempt::{self, Absent, Passed, SameFailure};
use hound_model::Trial;

use super::history::History;
use super::{UNCOMMITTED, VerifyError};

/// Runs the command once on a commit, and gives the result with its detail.
pub trait TrialRunner {
    fn run(&self, trial: &Trial) -> Result<(Attempt, String), VerifyError>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finding<'a> {
    Culprit(&'a str),
    Mixed(&'a str),
    NotReproduced,
    /// This commit, which is no part of the change, fails in the same way.
    FailsBefore(&'a str),
    /// The oldest commit that is known to fail in this way, and the commits before it that prove nothing.
    Obscured(&'a str, Vec<&'a str>),
}

pub struct Search<'a, 'r> {
    history: &'a History,
    trial_runner: &'r dyn TrialRunner,
    repeat: usize,
    pub trials: Vec<Trial>,
}

impl<'a, 'r> Search<'a, 'r> {
    pub fn new(history: &'a History, trial_runner: &'r dyn TrialRunner, repeat: usize) -> Self {
        Self { history, trial_runner, repeat, trials: Vec::new() }
    }

    /// Finds where the failure that `failing` has came in. A right `suspect` saves the bisection.
    pub fn culprit(
        &mut self,
        mut failing: &'a str,
        suspect: Option<&'a str>,
    ) -> Result<Finding<'a>, VerifyError> {
        let history = self.history;
        if let Some(suspect) = suspect.filter(|&suspect| suspect != UNCOMMITTED || failing == UNCOMMITTED)
            && let [parent] = history.parents_of(suspect)
            && self.once(suspect)? == SameFailure
            && matches!(self.once(parent)?, Passed | Absent)
        {
            return self.settle(suspect);
        }
        'descent: loop {
            let (oldest, skipped) = self.bisect(&history.line(failing))?;
            for merged in history.parents_of(oldest).iter().skip(1) {
                if self.once(merged)? == SameFailure {
                    failing = merged;
                    continue 'descent;
                }
            }
            if skipped.is_empty() {
                return self.settle(oldest);
            }
            return Ok(self.repeated([oldest, skipped[0]])?.unwrap_or(Finding::Obscured(oldest, skipped)));
        }
    }

    /// `line` is newest first, and starts with a commit that has the failure. Gives the oldest one that has
    /// it, and those that lie between that and a pass.
    fn bisect(&mut self, line: &[&'a str]) -> Result<(&'a str, Vec<&'a str>), VerifyError> {
        let (mut failing, mut passing, mut skipped) = (0, line.len(), Vec::new());
        loop {
            let open: Vec<_> = (failing + 1..passing).filter(|at| !skipped.contains(at)).collect();
            let known = open.iter().find(|&&at| self.trials.iter().any(|trial| trial.commit == line[at]));
            let Some(&next) = known.or(open.get(open.len() / 2)) else {
                return Ok((line[failing], line[failing + 1..passing].to_vec()));
            };
            match self.once(line[next])? {
                SameFailure => failing = next,
                Passed | Absent => passing = next,
                _ => skipped.push(next),
            }
        }
    }

    /// Repeats a commit that has the failure, and its parents.
    fn settle(&mut self, commit: &'a str) -> Result<Finding<'a>, VerifyError> {
        let parents = self.history.parents_of(commit).iter().map(String::as_str);
        if let Some(mixed) = self.repeated([commit].into_iter().chain(parents.clone()))? {
            return Ok(mixed);
        }
        let passes =
            |parent: &str| self.trials.iter().any(|trial| trial.commit == parent && trial.is_clear());
        let unclear: Vec<_> = parents.clone().filter(|parent| !passes(parent)).collect();
        Ok(match (parents.len(), unclear.len()) {
            (0, _) => Finding::FailsBefore(commit),
            (_, 0) => Finding::Culprit(commit),
            _ => Finding::Obscured(commit, unclear),
        })
    }

    /// Runs each commit as often as was asked for, until one gives mixed results.
    pub fn repeated(
        &mut self,
        commits: impl IntoIterator<Item = &'a str>,
    ) -> Result<Option<Finding<'a>>, VerifyError> {
        for commit in commits {
            if self.trial(commit, self.repeat)?.is_mixed() {
                return Ok(Some(Finding::Mixed(commit)));
            }
        }
        Ok(None)
    }

    pub fn once(&mut self, commit: &str) -> Result<Attempt, VerifyError> {
        Ok(self.trial(commit, 1)?.results[0])
    }

    fn trial(&mut self, commit: &str, runs: usize) -> Result<&Trial, VerifyError> {
        let at = self.trials.iter().position(|trial| trial.commit == commit).unwrap_or_else(|| {
            let summary = self.history.summaries.get(commit).cloned().unwrap_or_default();
            self.trials.push(Trial { commit: commit.to_owned(), summary, ..Trial::default() });
            self.trials.len() - 1
        });
        let trial = &mut self.trials[at];
        while trial.results.len() < runs
            && !trial.is_mixed()
            && !matches!(trial.results[..], [Attempt::NotRun | Absent])
        {
            let (result, detail) = self.trial_runner.run(trial)?;
            trial.results.push(result);
            if trial.detail.is_empty() {
                trial.detail = detail;
            }
        }
        Ok(trial)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Commits are indices into it: `.` passes, `x` has the failure, `?` has another.
    struct Script(String);

    impl TrialRunner for Script {
        fn run(&self, trial: &Trial) -> Result<(Attempt, String), VerifyError> {
            let result = match self.0.as_bytes()[trial.commit.parse::<usize>().unwrap()] {
                b'.' => Passed,
                b'x' => SameFailure,
                _ => Attempt::OtherFailure,
            };
            Ok((result, String::new()))
        }
    }

    fn line(length: usize) -> History {
        let parents = (1..length).map(|at| (at.to_string(), vec![(at - 1).to_string()])).collect();
        History { head: (length - 1).to_string(), base: "0".into(), parents, ..History::default() }
    }

    #[test]
    fn in_every_short_history_a_culprit_has_the_failure_and_a_passing_parent() {
        let history = line(6);
        for number in 0..3_usize.pow(6) {
            let script = Script((0..6).map(|at| ['.', 'x', '?'][number / 3_usize.pow(at) % 3]).collect());
            let text = &script.0;
            let broke_once = text.starts_with('.') && text.ends_with('x') && text.contains(".x");
            let broke_once = broke_once && text.rfind('.') < text.find('x');
            for suspect in [None, Some("1"), Some("3"), Some("5")].into_iter().filter(|_| text.ends_with('x'))
            {
                match Search::new(&history, &script, 2).culprit("5", suspect).unwrap() {
                    Finding::Culprit(at) => assert_eq!(&text[at.parse::<usize>().unwrap() - 1..][..2], ".x"),
                    other => assert!(!broke_once, "{text}: {other:?}"),
                }
            }
        }
    }

    #[test]
    fn a_thousand_commits_take_a_dozen_checks() {
        let (history, script) = (line(1000), Script(".".repeat(617) + &"x".repeat(383)));
        let mut search = Search::new(&history, &script, 2);
        assert_eq!(search.culprit("999", None).unwrap(), Finding::Culprit("617"));
        assert!(search.trials.len() <= 12, "{}", search.trials.len());
    }

    #[test]
    fn a_merge_is_blamed_only_when_both_sides_pass() {
        let mut history = line(5);
        history.parents.insert("3".into(), vec!["0".into()]);
        history.parents.insert("4".into(), vec!["3".into(), "2".into()]);
        for (script, expected) in [
            (".xx.x", Finding::Culprit("1")),
            ("....x", Finding::Culprit("4")),
            ("..?.x", Finding::Obscured("4", vec!["2"])),
        ] {
            assert_eq!(
                Search::new(&history, &Script(script.into()), 2).culprit("4", None).unwrap(),
                expected
            );
        }
    }
}
