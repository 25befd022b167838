//! Where each hypothesis stands, worked out from the journal and from feedback.

use std::cmp::Reverse;
use std::collections::HashMap;

use hound_history::store::{self, Feedback, FeedbackOutcome};
use hound_model::inquiry::{CardKind, Citation, Hypothesis, Opinion, Review, Role, Stance, Standing, Status};
use hound_model::inquiry_journal::{Basis, Claim, Entry, Event};
use hound_model::{Attempt, Confidence, Proof, Verification};
use hound_redact::without_placeholders;
use hound_util::sort::Order;

use super::library::SourceTree;

pub struct HypothesisRanker<'a> {
    pub entries: Vec<&'a Entry>,
    pub commit: &'a str,
    pub library: Option<&'a SourceTree>,
    /// Oldest first.
    pub feedback: &'a [Feedback],
}

/// A hypothesis's findings, each with whether it was made on this commit.
type Findings<'a> = Vec<(&'a Claim, bool)>;

impl HypothesisRanker<'_> {
    /// Likeliest first.
    pub fn hypotheses(&self) -> Vec<Hypothesis> {
        let merges = self.merges();
        let root = |id: &str| merges.get(id).copied().unwrap_or(id).to_owned();
        let mut groups: Vec<(String, Findings)> = Vec::new();
        for entry in &self.entries {
            let Event::Found(claim) = &entry.event else { continue };
            let (id, finding) = (root(&claim.hypothesis_id), (&**claim, entry.commit == self.commit));
            match groups.iter_mut().find(|(own, _)| *own == id) {
                Some((_, findings)) => findings.push(finding),
                None => groups.push((id, vec![finding])),
            }
        }
        let mut judged: Vec<_> =
            groups.iter().filter_map(|(id, findings)| self.judge(id, findings)).collect();
        // Being under examination says nothing for a hypothesis or against it.
        let tier =
            |it: &Hypothesis| if it.status == Status::Proposed { Status::Investigating } else { it.status };
        // Of two that are supported, a line says more than a commit.
        let names_line = |it: &Hypothesis| it.status == Status::Supported && it.is_of_model();
        judged.order_by_key(|(it, weight)| (it.outdated, tier(it), !names_line(it), Reverse(*weight)));
        judged.into_iter().map(|(hypothesis, _)| hypothesis).collect()
    }

    /// From each merged id to the one that stands for it.
    fn merges(&self) -> HashMap<&str, &str> {
        let mut merges: HashMap<&str, &str> = HashMap::new();
        for entry in &self.entries {
            let Event::Merged { hypothesis_id, into_id } = &entry.event else { continue };
            let [from, into] =
                [hypothesis_id, into_id].map(|id| merges.get(id.as_str()).copied().unwrap_or(id));
            if from != into {
                merges.values_mut().filter(|root| **root == from).for_each(|root| *root = into);
                merges.insert(from, into);
            }
        }
        merges
    }

    fn judge(&self, id: &str, findings: &Findings) -> Option<(Hypothesis, u32)> {
        let own = findings.iter().filter(|(claim, _)| claim.hypothesis_id == id);
        let (claim, _) =
            own.min_by_key(|(claim, is_current)| (!is_current, Reverse(claim.weight))).or(findings.first())?;
        let chain = &claim.detection.citations;
        let still_applies =
            claim.detection.lane.is_some() && chain.last().is_some_and(|it| self.still_holds(it));
        let reviews = self.reviews(id);
        let standing = Standing {
            reasoned: reasoned(&reviews),
            reproduced: self.reproduced(claim),
            accepted: self.accepted(claim, findings),
        };
        let status = status(&standing, &reviews);
        let hypothesis = Hypothesis {
            id: id.to_owned(),
            statement: claim.detection.statement.clone(),
            status,
            confidence: match status {
                Status::Confirmed => Confidence::High,
                Status::Supported => Confidence::Medium,
                Status::Proposed | Status::Investigating => claim.confidence,
                Status::Rejected | Status::Refuted => Confidence::Low,
            },
            outdated: !still_applies && !findings.iter().any(|(_, is_current)| *is_current),
            commit: claim.commit.clone(),
            chain: chain.clone(),
            fix: claim.fix.clone(),
            would_confirm: claim.would_confirm.clone(),
            would_refute: claim.would_refute.clone(),
            standing,
            detections: findings.iter().map(|(claim, _)| claim.detection.clone()).collect(),
            reviews,
        };
        Some((hypothesis, claim.weight))
    }

    /// A review of another commit counts if it decided something, by lines that are still there.
    fn reviews(&self, id: &str) -> Vec<Review> {
        let review = |entry: &&Entry| match &entry.event {
            Event::Reviewed { hypothesis_id, review } if hypothesis_id == id => {
                let lasts = review.opinion.stance != Stance::Undecided
                    && review.citations.iter().all(|citation| self.still_holds(citation));
                (entry.commit == self.commit || lasts).then(|| review.clone())
            }
            _ => None,
        };
        self.entries.iter().filter_map(review).collect()
    }

    fn still_holds(&self, citation: &Citation) -> bool {
        let (Some(library), false) = (self.library, citation.kind == CardKind::Log) else { return true };
        let quote = match citation.kind {
            CardKind::Diff if citation.quote.starts_with('-') => return true,
            CardKind::Diff => citation.quote.trim_start_matches('+'),
            _ => &citation.quote,
        };
        let quote = without_placeholders(quote.trim());
        let page = library.page(&citation.file);
        page.is_some_and(|page| page.lines.iter().any(|line| without_placeholders(line.trim()) == quote))
    }

    fn reproduced(&self, claim: &Claim) -> Option<Opinion> {
        self.entries.iter().rev().find_map(|entry| {
            let Event::Verified(verification) = &entry.event else { return None };
            let stance = tested_by(verification, claim, entry.commit == self.commit)?;
            Some(Opinion { stance, by: "hound verify".to_owned(), reason: verification.summary.clone() })
        })
    }

    /// The last word stands, and feedback whose review rejected it withdraws what was said before.
    fn accepted(&self, claim: &Claim, findings: &Findings) -> Option<Opinion> {
        let is_about = |it: &&Feedback| findings.iter().any(|(own, _)| own.hypothesis_id == it.hypothesis_id);
        let is_its_source = |it: &&Feedback| {
            let cause = &it.root_cause_correction;
            claim.basis == Basis::Correction
                && !cause.is_empty()
                && claim.detection.statement.ends_with(cause)
        };
        let (feedback, stance) = match self.feedback.iter().rfind(is_about) {
            Some(it) if it.actual_outcome == FeedbackOutcome::RootCauseConfirmed => (it, Stance::For),
            Some(it) => (it, Stance::Against),
            // It was said of an earlier occurrence, which need not have had this one's cause.
            None => (self.feedback.iter().rfind(is_its_source)?, Stance::Undecided),
        };
        let by = if feedback.reviewer.is_empty() { "a person" } else { &feedback.reviewer };
        let reason =
            if stance == Stance::Undecided { "said of an earlier occurrence" } else { &feedback.notes };
        (feedback.review_status != store::Review::Rejected).then(|| Opinion {
            stance,
            by: by.to_owned(),
            reason: reason.to_owned(),
        })
    }
}

/// Running a commit proves that commit, and no explanation of it.
fn tested_by(verification: &Verification, claim: &Claim, is_current: bool) -> Option<Stance> {
    let passed = |commit: &str| {
        verification
            .trials
            .iter()
            .any(|trial| trial.commit == commit && !trial.results.is_empty() && trial.always(Attempt::Passed))
    };
    match (claim.basis, verification.outcome) {
        (Basis::Commit, _) if verification.culprit.as_ref() == Some(&claim.commit) => {
            (is_current || !claim.commit.is_empty()).then_some(Stance::For)
        }
        _ if !is_current => None,
        (Basis::Flaky, Proof::Flaky) | (Basis::BrokenOnBase, Proof::BrokenOnBase) => Some(Stance::For),
        (Basis::Commit | Basis::Flaky | Basis::BrokenOnBase | Basis::Environment, Proof::Confirmed) => {
            Some(Stance::Against)
        }
        (Basis::Commit, Proof::BrokenOnBase) => Some(Stance::Against),
        (Basis::Commit, Proof::Inconclusive) if passed(&claim.commit) => Some(Stance::Against),
        (Basis::Commit | Basis::Flaky | Basis::BrokenOnBase, _) => Some(Stance::Undecided),
        _ => None,
    }
}

fn refutation(reviews: &[Review]) -> Option<&Review> {
    reviews.iter().find(|review| review.role == Role::Challenger && review.opinion.stance == Stance::Against)
}

/// One refutation outweighs any approvals, and approvals alone decide nothing.
fn reasoned(reviews: &[Review]) -> Option<Opinion> {
    let ruling =
        refutation(reviews).or_else(|| reviews.iter().rfind(|review| review.role == Role::Finalizer));
    let pending = |last: &Review| Opinion {
        stance: Stance::Undecided,
        by: last.opinion.by.clone(),
        reason: "challenged, and not ruled on yet".to_owned(),
    };
    ruling.map(|ruling| ruling.opinion.clone()).or_else(|| reviews.last().map(pending))
}

/// A person's word beats a reproduction, which beats reasoning. Models confirm nothing.
fn status(standing: &Standing, reviews: &[Review]) -> Status {
    use Stance::*;
    let stance = |opinion: &Option<Opinion>| opinion.as_ref().map(|opinion| opinion.stance);
    match (stance(&standing.accepted), stance(&standing.reproduced), stance(&standing.reasoned)) {
        (Some(Against), ..) => Status::Rejected,
        (Some(For), ..) | (_, Some(For), _) => Status::Confirmed,
        (_, Some(Against), _) => Status::Refuted,
        (.., Some(Against)) if refutation(reviews).is_some() => Status::Refuted,
        (.., Some(Against)) => Status::Rejected,
        (.., Some(For)) => Status::Supported,
        (_, None, None) => Status::Proposed,
        _ => Status::Investigating,
    }
}
