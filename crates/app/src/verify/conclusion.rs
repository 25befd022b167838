//! Words what the search found, and brings a report into line with it.

use hound_context::drift;
use hound_model::Attempt::{Passed, SameFailure};
use hound_model::{Confidence, Proof, Report, Suspect, Trial, Verdict, Verification};

use super::history::History;
use super::search::Finding;
use crate::render::{attempts, commit_name, some_of};

const LISTED_COMMITS: usize = 3;

pub struct Conclusion {
    verification: Verification,
    /// What it shows about the change, if anything.
    verdict: Option<Verdict>,
    /// Commits that are shown not to have brought the failure in.
    cleared: Vec<String>,
}

impl Conclusion {
    pub(super) fn new(finding: &Finding, history: &History, mut verification: Verification) -> Self {
        let trials = Trials(&verification.trials);
        let (outcome, summary) = trials.word(finding, history);
        let verdict = match *finding {
            // With no branch to go by, the culprit may well be on the base branch.
            Finding::Culprit(commit) => {
                (!history.is_base_guessed || commit.is_empty()).then_some(Verdict::New)
            }
            Finding::Mixed(commit) => {
                let results = &trials.of(commit).results;
                (results.contains(&Passed) && results.contains(&SameFailure)).then_some(Verdict::Flaky)
            }
            _ => (outcome == Proof::BrokenOnBase).then_some(Verdict::BrokenOnBase),
        };
        let is = |commit: &str, result| trials.0.iter().any(|it| it.commit == commit && it.always(result));
        let is_cleared = |commit: &&String| {
            is(commit, Passed) || history.parents_of(commit).iter().any(|parent| is(parent, SameFailure))
        };
        // A pass clears nothing if the command may be the wrong one, or passes by chance.
        let is_reliable = !matches!(outcome, Proof::NotReproduced | Proof::Flaky);
        let cleared = history.parents.keys().filter(|_| is_reliable).filter(is_cleared).cloned().collect();
        if let Finding::Culprit(commit) = *finding {
            verification.culprit = Some(commit.to_owned());
        }
        Self { verification: Verification { outcome, summary, ..verification }, verdict, cleared }
    }

    pub fn apply(self, report: &mut Report) {
        let Self { verification, verdict, cleared } = self;
        let suspects = &mut report.context.suspects;
        if let Some(culprit) = &verification.culprit {
            let found = || Suspect {
                commit: culprit.clone(),
                summary: Trials(&verification.trials).of(culprit).summary.clone(),
                reasons: vec!["brought the failure in".to_owned()],
                confidence: Confidence::High,
                location: None,
            };
            *suspects = vec![
                suspects.iter().find(|suspect| suspect.commit == *culprit).cloned().unwrap_or_else(found),
            ];
            drift::retract_innocence(report);
        } else {
            suspects.retain(|suspect| {
                verification.outcome != Proof::BrokenOnBase && !cleared.contains(&suspect.commit)
            });
        }
        if let Some(verdict) = verdict {
            pronounce(report, verdict, &verification.summary);
        }
        report.verification = Some(verification);
    }
}

/// Only the main failure was tried, so its excuse does not cover the others.
fn pronounce(report: &mut Report, verdict: Verdict, reason: &str) {
    let (main, triage) = (&mut report.failure, &mut report.triage);
    (main.verdict, main.verdict_reason) = (Some(verdict), reason.to_owned());
    let others = || main.others.iter().map(|other| other.verdict.unwrap_or(Verdict::Unknown));
    let unexcused = [Verdict::New, Verdict::Unknown].into_iter().find(|open| others().any(|it| it == *open));
    (triage.verdict, triage.verdict_reason) = match unexcused.filter(|_| verdict.excuses()) {
        Some(open) => (open, format!("another failure is not excused; the main one is {verdict}: {reason}")),
        None => (verdict, reason.to_owned()),
    };
    triage.flaky_suspect = verdict == Verdict::Flaky;
    triage.retry_advised = triage.flaky_suspect && others().all(|it| it == Verdict::Flaky);
}

struct Trials<'a>(&'a [Trial]);

impl Trials<'_> {
    fn of(&self, commit: &str) -> &Trial {
        self.0.iter().find(|it| it.commit == commit).expect("a finding names only commits that were run")
    }

    /// `a1b2c3d "Apply the discount" passed 3 times`
    fn story(&self, commit: &str) -> String {
        let trial = self.of(commit);
        format!("{} {}", commit_name(commit, &trial.summary), attempts(&trial.results, &trial.detail))
    }

    fn word(&self, finding: &Finding, history: &History) -> (Proof, String) {
        match *finding {
            Finding::Culprit(commit) => {
                let parents = history.parents_of(commit);
                let parent = if parents.len() > 1 { "each parent" } else { "its parent" };
                let passed = attempts(&self.of(&parents[0]).results, "");
                (Proof::Confirmed, format!("{}, and {parent} {passed}", self.story(commit)))
            }
            Finding::Mixed(commit) => (Proof::Flaky, self.story(commit)),
            Finding::NotReproduced => (Proof::NotReproduced, self.story(&history.head)),
            Finding::FailsBefore(commit) if commit == history.base && !history.is_base_guessed => {
                (Proof::BrokenOnBase, format!("the base {}", self.story(commit)))
            }
            Finding::FailsBefore(commit) => {
                let advice = "the search ends there, so name an older base with --baseline-ref";
                (Proof::Inconclusive, format!("{}; {advice}", self.story(commit)))
            }
            Finding::Obscured(commit, ref before) => {
                let stories: Vec<_> = before.iter().map(|it| self.story(it)).collect();
                let before = some_of(&stories, LISTED_COMMITS);
                (Proof::Inconclusive, format!("{}, but before it {before}", self.story(commit)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use hound_model::Failure;

    use super::*;

    #[test]
    fn the_main_failure_s_excuse_does_not_cover_another() {
        for (other, expected) in [
            (Some(Verdict::New), (Verdict::New, false)),
            (None, (Verdict::Unknown, false)),
            (Some(Verdict::BrokenOnBase), (Verdict::Flaky, false)),
            (Some(Verdict::Flaky), (Verdict::Flaky, true)),
        ] {
            let mut report = Report::default();
            report.failure.others.push(Failure { verdict: other, ..Failure::default() });
            pronounce(&mut report, Verdict::Flaky, "it passed once");
            assert_eq!((report.triage.verdict, report.triage.retry_advised), expected);
        }
    }
}
