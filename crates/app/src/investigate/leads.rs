//! The hypotheses that need no model: from the rules, the suspects, the graph, drift and history.

use hound_model::inquiry::Detection;
use hound_model::inquiry_journal::{Basis, Claim};
use hound_model::{Confidence, Kind, Report, Verdict};

use super::card_set::{CardSet, Trail};
use super::pieces::{Cut, Hop, weight};
use super::short_id;
use crate::render::commit_name;

pub const MAX_DRIFT: usize = 3;
const MAX_COMMITS: usize = 5;
/// What history or a person has shown comes before any reading of the code.
const FROM_HISTORY: u32 = 120;

pub struct Leads<'a> {
    pub report: &'a Report,
    pub card_set: &'a CardSet,
    pub run_id: &'a str,
}

impl Leads<'_> {
    pub fn all(&self) -> Vec<Claim> {
        let mut claims: Vec<_> = self.of_history().into_iter().chain(self.of_correction()).collect();
        claims.extend(self.of_commits());
        claims.extend(self.of_test_order());
        claims.extend(self.of_drift());
        claims.push(self.of_rules());
        claims
    }

    /// `name` is the same whenever the same thing is claimed.
    fn claim(
        &self,
        by: &str,
        name: &str,
        statement: String,
        [would_confirm, would_refute]: [String; 2],
    ) -> Claim {
        let citations = vec![self.card_set.symptom.clone()];
        Claim {
            hypothesis_id: short_id("hyp", &[&self.report.triage.dedup_key, name]),
            basis: Basis::Other,
            weight: weight::LINKED,
            confidence: Confidence::Low,
            commit: String::new(),
            fix: String::new(),
            would_confirm,
            would_refute,
            detection: Detection {
                by: by.to_owned(),
                lane: None,
                round: 0,
                statement,
                reasoning: String::new(),
                citations,
            },
        }
    }

    fn rerun(&self) -> String {
        self.report
            .failure
            .rerun
            .as_ref()
            .map_or("the failing command".to_owned(), |rerun| format!("`{rerun}`"))
    }

    fn verify(&self) -> String {
        format!(
            "`hound verify {} -- {}`",
            self.run_id,
            self.report.failure.rerun.as_deref().unwrap_or("COMMAND")
        )
    }

    /// Also for a culprit that nothing but `hound verify` points at.
    pub fn of_commit(&self, by: &str, commit: &str, summary: &str, reason: &str) -> Claim {
        let tests = [
            format!("{} finds that it fails there and passes just before.", self.verify()),
            "It fails in the same way before that change, or passes with it.".to_owned(),
        ];
        let statement = format!("The cause is {}: it {reason}.", commit_name(commit, summary));
        Claim {
            basis: Basis::Commit,
            commit: commit.to_owned(),
            ..self.claim(by, &format!("commit {commit}"), statement, tests)
        }
    }

    fn of_commits(&self) -> Vec<Claim> {
        let mut claims: Vec<Claim> = Vec::new();
        let changes = || {
            self.card_set.trails.iter().filter_map(|trail| match &trail.piece.cut {
                Cut::Change { commit, .. } => Some((commit, trail)),
                Cut::Lines { .. } => None,
            })
        };
        for (commit, trail) in changes().filter(|(_, trail)| trail.piece.weight >= weight::LINKED) {
            if claims.len() < MAX_COMMITS && claims.iter().all(|claim| claim.commit != commit.id) {
                claims.push(along(
                    trail,
                    self.of_commit("graph", &commit.id, &commit.summary, &trail.piece.note),
                ));
            }
        }
        for (rank, suspect) in (0..).zip(&self.report.context.suspects) {
            let reason = suspect.reasons.first().map_or("is part of the change", String::as_str);
            let mut claim = self.of_commit("suspects", &suspect.commit, &suspect.summary, reason);
            if let Some((_, trail)) = changes().find(|(commit, _)| commit.id == suspect.commit) {
                claim = along(trail, claim);
            }
            // A suspect that is less than sure yields to the graph, which has followed the code further.
            let (weight, confidence) = match suspect.confidence {
                Confidence::High => (weight::FAILING_CODE, Confidence::Medium),
                Confidence::Medium => (weight::SETTING, Confidence::Low),
                Confidence::Low => (weight::UNLINKED_CHANGE, Confidence::Low),
            };
            (claim.weight, claim.confidence) = (weight - rank, confidence);
            claim.detection.reasoning = suspect.reasons.join("; ");
            claims.push(claim);
        }
        claims
    }

    fn of_test_order(&self) -> Option<Claim> {
        let trail = self
            .card_set
            .trails
            .iter()
            .find(|trail| trail.piece.hops.iter().any(|hop| hop.relation == Hop::RUNS_AFTER))?;
        let statement = format!("Another test leaves state behind: {}.", trail.piece.note);
        let tests = [
            format!("{} passes alone, and fails after that test.", self.rerun()),
            "It fails in the same way when it runs alone.".to_owned(),
        ];
        Some(along(trail, self.claim("graph", "test order", statement, tests)))
    }

    fn of_drift(&self) -> impl Iterator<Item = Claim> {
        let is_named = self.report.context.baseline.as_ref().is_some_and(|baseline| baseline.lead.is_some());
        self.report.context.drift.iter().take(MAX_DRIFT).enumerate().map(move |(rank, drift)| {
            let state = if drift.before.is_empty() {
                format!("without {}", drift.name)
            } else {
                format!("with {} {}", drift.name, drift.before)
            };
            let tests =
                [format!("The same commit passes {state}."), format!("It fails in the same way {state}.")];
            let statement = format!("A version is the cause: since the green run, {drift}.");
            let (weight, confidence) = match is_named && rank == 0 {
                true => (weight::IMPORTED_PACKAGE, Confidence::Medium),
                false => (weight::LINKED, Confidence::Low),
            };
            Claim { weight, confidence, ..self.claim("drift", &format!("drift {drift}"), statement, tests) }
        })
    }

    fn of_history(&self) -> Option<Claim> {
        self.of_verdict("history", self.report.triage.verdict, &self.report.triage.verdict_reason)
    }

    pub fn of_verdict(&self, by: &str, verdict: Verdict, reason: &str) -> Option<Claim> {
        let (rerun, verify) = (self.rerun(), self.verify());
        let (basis, statement, tests) = match verdict {
            Verdict::Flaky => (
                Basis::Flaky,
                "The failure comes and goes on the same code",
                [
                    format!("{verify} sees one commit both pass and fail."),
                    "It fails every time on one commit, and never on its parent.".to_owned(),
                ],
            ),
            Verdict::BrokenOnBase => (
                Basis::BrokenOnBase,
                "The cause is older than this change",
                [
                    format!("{verify} finds the same failure on the base."),
                    format!("{rerun} passes on the base."),
                ],
            ),
            Verdict::Infrastructure => (
                Basis::Environment,
                "The machine or a service is at fault, not the code",
                [
                    "The same commit passes when the job is run again.".to_owned(),
                    format!("{verify} ties it to a commit."),
                ],
            ),
            Verdict::New | Verdict::Unknown => return None,
        };
        let claim = self.claim(
            by,
            verdict.as_str(),
            format!("{statement}: {}.", reason.trim_end_matches('.')),
            tests,
        );
        Some(Claim { basis, weight: FROM_HISTORY, confidence: Confidence::Medium, ..claim })
    }

    fn of_correction(&self) -> Option<Claim> {
        let cause = &self
            .report
            .triage
            .correction
            .as_ref()
            .filter(|correction| !correction.root_cause.is_empty())?
            .root_cause;
        let tests = ["What resolved it then resolves it now.", "That cause is gone, and it still fails."]
            .map(str::to_owned);
        let claim = self.claim(
            "feedback",
            &format!("correction {cause}"),
            format!("As a reviewer found before: {cause}"),
            tests,
        );
        Some(Claim {
            basis: Basis::Correction,
            weight: FROM_HISTORY,
            confidence: Confidence::Medium,
            ..claim
        })
    }

    fn of_rules(&self) -> Claim {
        let (report, rerun) = (self.report, self.rerun());
        let statement = format!("The fault is where the log points: {}", report.failure.summary);
        let tests = [
            format!("A change at that place alone makes {rerun} pass, and is right."),
            "That place is as it should be, and was handed something wrong.".to_owned(),
        ];
        // For these kinds, the rules are sure of the symptom only.
        let is_symptom = matches!(
            report.failure.kind,
            Kind::TestFailure | Kind::RuntimeError | Kind::Crash | Kind::Unknown
        );
        let (weight, confidence) = match is_symptom {
            true => (weight::LINKED - 1, Confidence::Low),
            false => (weight::USED, report.root_cause.confidence.max(Confidence::Medium)),
        };
        let mut claim = Claim {
            weight,
            confidence,
            fix: report.fix().to_owned(),
            ..self.claim("rules", "rules", statement, tests)
        };
        let failing = self.card_set.trails.iter().find(|trail| trail.piece.weight == weight::FAILING_CODE);
        claim.detection.citations.extend(failing.and_then(|failing| failing.chain.last()).cloned());
        claim
    }
}

fn along(trail: &Trail, mut claim: Claim) -> Claim {
    claim.detection.citations.clone_from(&trail.chain);
    claim.weight = trail.piece.weight;
    claim.confidence =
        if claim.weight >= weight::IMPORTED_PACKAGE { Confidence::Medium } else { Confidence::Low };
    claim
}
