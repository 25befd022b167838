//! Brings a report, and the history, into line with what was proven.

use hound_context::drift;
use hound_engine::Engine;
use hound_engine::rules::RuleSet;
use hound_history::store::{Access, StoreError};
use hound_history::triage::{self, FailureList, Transience};
use hound_model::Attempt::{NotRun, SameFailure};
use hound_model::{Judgement, Proof, Report, SourceClass, Verdict, Verification};
use hound_redact::Redactor;
use jiff::Timestamp;

use super::VerifyError;
use super::case::Case;
use crate::history::State;
use crate::history::proofs::{self, Proven};
use crate::render::{self, Run};
use crate::runs::stored_runs;

pub struct Conclusion {
    /// The main failure's, with the others in it.
    verification: Verification,
    proven: Vec<Proven>,
    /// Commits that are shown not to have brought the main failure in.
    cleared: Vec<String>,
    /// The commit that had the failure, with no edits to the files that Git tracks.
    commit: Option<String>,
}

impl Conclusion {
    /// The main failure's case comes first.
    pub(super) fn new(cases: &[Case], command: String) -> Result<Self, VerifyError> {
        let (main, trials) = (&cases[0], cases.iter().flat_map(|case| &case.trials));
        // A mistyped command must not replace an earlier proof.
        if let Some(first) = trials
            .clone()
            .find(|trial| !trial.results.is_empty())
            .filter(|_| trials.clone().all(|trial| trial.always(NotRun)))
        {
            return Err(VerifyError::Refused(
                Redactor::new(&main.probe.trials.request.engine.policy).scrub(&first.detail),
            ));
        }
        let verified_at = format!("{:.6}", Timestamp::now());
        let of_case = |case: &Case| Verification {
            command: command.clone(),
            verified_at: verified_at.clone(),
            ..case.verification()
        };
        let mut all: Vec<_> = cases.iter().map(of_case).collect();
        let prove = |(case, verification): (&Case, &Verification)| {
            let verdict = verification.verdict?;
            let judgement = Judgement {
                verdict,
                reason: case.reason(verification),
                retry_advised: verdict == Verdict::Flaky,
                ..Judgement::default()
            };
            Some(Proven {
                fingerprint: case.target.fingerprint.clone(),
                test: case.target.test.clone(),
                judgement,
                verification: verification.clone(),
            })
        };
        let proven = cases.iter().zip(&all).filter_map(prove).collect();
        let verification = Verification { others: all.split_off(1), ..all.remove(0) };

        let trial = |commit: &str| verification.trials.iter().find(|trial| trial.commit == commit);
        let is_cleared = |commit: &&String| {
            trial(commit).is_some_and(|trial| trial.is_clear())
                || main
                    .history
                    .parents_of(commit)
                    .iter()
                    .any(|parent| trial(parent).is_some_and(|trial| trial.always(SameFailure)))
        };
        // A pass clears nothing if the command may be the wrong one, or passes by chance. Nor does a failure with
        // the wrong packages.
        let is_reliable = !matches!(verification.outcome, Proof::NotReproduced | Proof::Flaky)
            && verification.changed_packages.is_empty();
        let cleared =
            main.history.parents.keys().filter(|_| is_reliable).filter(is_cleared).cloned().collect();
        let is_committed = !main.probe.tip.is_empty() || !main.probe.trials.workspace.has_edits;
        Ok(Self { verification, proven, cleared, commit: is_committed.then(|| main.history.head.clone()) })
    }

    /// So that the gate and later analyses of this commit have the same grounds.
    fn record(&self, report: &Report, state: &State) -> Result<(), StoreError> {
        let Some(commit) = self.commit.as_ref().filter(|_| !self.proven.is_empty()) else { return Ok(()) };
        proofs::keep(&state.open(Access::Write)?, commit, report, &self.proven, &state.policy)
    }

    /// Gives the run its proof, and stores that with the run and, if there is one, in the history. The run has it
    /// even if storing fails.
    pub fn conclude(self, run: &mut Run, engine: &Engine, state: Option<&State>) -> anyhow::Result<()> {
        let may_record = run.report.meta.trust.source_class != SourceClass::ForkPr;
        let recorded = state.filter(|_| may_record).map_or(Ok(()), |state| self.record(&run.report, state));
        let mut report = run.report.clone().into_inner();
        self.apply(&mut report, &engine.rules);
        run.report = render::with_ticket(&Redactor::new(&engine.policy).seal(report));
        stored_runs::rewrite(run)?;
        Ok(recorded?)
    }

    fn apply(self, report: &mut Report, rules: &RuleSet) {
        let Self { verification, proven, cleared, .. } = self;
        report.context.suspects.retain(|suspect| !cleared.contains(&suspect.commit));
        if verification.culprit.is_some() {
            drift::retract_innocence(report);
        }
        proofs::show(report, verification);
        if proven.is_empty() {
            return;
        }
        let list = FailureList::new(report, &Transience::default(), rules);
        let failures: Vec<_> = triage::failures(report).collect();
        let judgements = list.entries.iter().map(|entry| {
            let failure = failures[entry.failure.unwrap_or(0)];
            let (fingerprint, verdict, reason) = match &entry.test {
                Some(test) => (&test.fingerprint, test.verdict, &test.verdict_reason),
                None => (&failure.fingerprint, failure.verdict, &failure.verdict_reason),
            };
            let reason = if verdict.is_some() { reason } else { "it was not settled by running it" };
            let earlier = Judgement {
                verdict: verdict.unwrap_or(Verdict::Unknown),
                reason: reason.to_owned(),
                ..Judgement::default()
            };
            proven
                .iter()
                .find(|proven| proven.fingerprint == *fingerprint)
                .map_or(earlier, |proven| proven.judgement.clone())
        });
        let judgements: Vec<_> = judgements.collect();
        report.triage.flaky_suspect = !report.failure.flaky_tests.is_empty();
        list.conclude(report, &judgements, true);
    }
}
