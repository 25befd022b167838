//! Says what a case has shown, and no more.

use hound_history::insights::full_title;
use hound_model::Attempt::{Absent, Passed, SameFailure};
use hound_model::{Proof, Trial, Verdict, Verification};

use super::case::Case;
use super::search::Finding;
use crate::render::{attempts, commit_name, some_of};

const LISTED: usize = 3;
const OUT_OF_TIME: &str = "the time ran out; raise --prove-budget";

impl Case<'_> {
    pub fn verification(&self) -> Verification {
        let changed_packages = match self.finding {
            Some(Finding::FailsBefore(_) | Finding::Obscured(..)) => {
                self.probe.trials.wrong_packages(&self.history.base)
            }
            _ => Vec::new(),
        };
        let (outcome, verdict, summary) = self.outcome(&changed_packages);
        let polluter = self.polluter.as_ref().map(full_title);
        let company = match &polluter {
            Some(test) => format!("it passes by itself, and fails after {test}; "),
            None => "it passes by itself, and fails among the other tests; ".to_owned(),
        };
        Verification {
            outcome: if self.needs_company { Proof::OrderDependent } else { outcome },
            summary: if self.needs_company { company + &summary } else { summary },
            culprit: match self.finding {
                Some(Finding::Culprit(commit)) => Some(commit.to_owned()),
                _ => None,
            },
            verdict,
            polluter,
            changed_packages,
            hunks: self.hunks.places.clone(),
            diff: self.hunks.diff.clone(),
            trials: self.trials.iter().filter(|trial| !trial.results.is_empty()).cloned().collect(),
            target: self.target.name(),
            ..Verification::default()
        }
    }

    fn outcome(&self, changed_packages: &[String]) -> (Proof, Option<Verdict>, String) {
        let history = self.history;
        let new = self.is_new.then_some(Verdict::New);
        let packages = (!changed_packages.is_empty()).then(|| {
            let packages = some_of(changed_packages, LISTED);
            format!(", but with this change's {packages}; give --install or verify.install a command that installs the base's")
        });
        match self.finding.clone() {
            None if self.is_new => (
                Proof::Inconclusive,
                new,
                format!(
                    "the base {}, but before the commit was found {OUT_OF_TIME}",
                    self.story(&history.base)
                ),
            ),
            None => (Proof::Inconclusive, None, OUT_OF_TIME.to_owned()),
            Some(Finding::Culprit(commit)) => {
                let parents = history.parents_of(commit);
                let parent = if parents.len() > 1 { "each parent" } else { "its parent" };
                let story = format!(
                    "{}, and {parent} {}",
                    self.story(commit),
                    attempts(&self.trial(&parents[0]).results, "")
                );
                // With no branch to go by, the culprit may well be on the base branch.
                (
                    Proof::Confirmed,
                    (!history.is_base_guessed || commit.is_empty()).then_some(Verdict::New),
                    story,
                )
            }
            Some(Finding::Mixed(commit)) if commit == self.probe.tip => {
                let results = &self.trial(commit).results;
                (
                    Proof::Flaky,
                    (results.contains(&Passed) && results.contains(&SameFailure)).then_some(Verdict::Flaky),
                    self.story(commit),
                )
            }
            // A test that comes and goes elsewhere may still have been broken for good here.
            Some(Finding::Mixed(commit)) => (
                Proof::Inconclusive,
                new,
                format!("{}, but {}", self.story(self.probe.tip), self.story(commit)),
            ),
            Some(Finding::NotReproduced) => (Proof::NotReproduced, None, self.story(&self.trials[0].commit)),
            Some(Finding::FailsBefore(commit)) if commit == history.base && !history.is_base_guessed => {
                let leftover = self.probe.trials.leftover().map(|file| format!(", but only with ignored files such as {file}, which may be built from this change; build them in the command"));
                let generic = self
                    .target
                    .is_generic
                    .then(|| ", but the failure says too little to be known for the same".to_owned());
                let story = format!("the base {}", self.story(commit));
                match packages.or(leftover).or(generic) {
                    Some(doubt) => (Proof::Inconclusive, None, story + &doubt),
                    None => (Proof::BrokenOnBase, Some(Verdict::BrokenOnBase), story),
                }
            }
            Some(Finding::FailsBefore(commit)) => {
                let advice = packages.unwrap_or(
                    "; the search ends there, so name an older base with --baseline-ref".to_owned(),
                );
                (Proof::Inconclusive, new, self.story(commit) + &advice)
            }
            Some(Finding::Obscured(commit, before)) => {
                let stories: Vec<_> = before.iter().map(|commit| self.story(commit)).collect();
                let packages = packages.filter(|_| !self.is_new).unwrap_or_default();
                (
                    Proof::Inconclusive,
                    new,
                    format!("{}, but before it {}{packages}", self.story(commit), some_of(&stories, LISTED)),
                )
            }
        }
    }

    /// The grounds for the verdict, as the report's `verdict_reason`.
    pub fn reason(&self, verification: &Verification) -> String {
        let here = self
            .trials
            .iter()
            .find(|trial| trial.commit == self.probe.tip)
            .map_or(&[][..], |trial| &trial.results);
        let failed = here.iter().filter(|&&result| result == SameFailure).count();
        let here = format!("fails {failed} of {} times here", here.len());
        let base = self.trials.iter().find(|trial| trial.commit == self.history.base).filter(|_| self.is_new);
        let subject =
            verification.polluter.as_ref().map_or("It".to_owned(), |test| format!("After {test}, it"));
        match (verification.verdict, base) {
            (Some(Verdict::Flaky), _) => format!("proven. It {here}, on the same code."),
            (Some(Verdict::BrokenOnBase), _) => {
                format!("proven. {subject} fails in the same way on the merge base.")
            }
            (_, Some(base)) if base.always(Absent) && self.fails_on_old_code => {
                format!("proven. This change adds the test, which {here}, and on the merge base's code too.")
            }
            (_, Some(base)) if base.always(Absent) => {
                format!("proven. This change adds the test, which {here}.")
            }
            (_, Some(_)) if self.fails_on_old_code => {
                format!(
                    "proven. {subject} passes on the merge base, and {here}. As this change has edited it, it fails there too."
                )
            }
            (_, Some(_)) => format!("proven. {subject} passes on the merge base, and {here}."),
            (_, None) => format!("proven. {}.", verification.summary),
        }
    }

    fn trial(&self, commit: &str) -> &Trial {
        self.trials
            .iter()
            .find(|trial| trial.commit == commit)
            .expect("a finding names only commits that were run")
    }

    /// `a1b2c3d "Apply the discount" passed 3 times`
    fn story(&self, commit: &str) -> String {
        let trial = self.trial(commit);
        format!("{} {}", commit_name(commit, &trial.summary), attempts(&trial.results, &trial.detail))
    }
}
