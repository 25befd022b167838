//! The deep inquiry into one failure. See `docs/evidence.md#investigating-a-hard-failure`.
//!
//! A [`CardSet`] of cards is cut from the log and from a [`SourceTree`] of tracked files. All that is found or
//! decided becomes an event in a [`Journal`], and the report is worked out from those events.

mod card_set;
mod changes;
mod journal;
mod leads;
mod library;
mod log_cards;
mod models;
mod pieces;
mod relatives;
mod report;
pub mod run;
mod standing;

use hound_history::store::{Feedback, StoreError};
use hound_model::inquiry::Hypothesis;
use hound_model::inquiry_journal::{Claim, Entry, Event};
use hound_model::{Proof, Report, Verdict, Verification};
use sha2::{Digest, Sha256};

pub use card_set::CardSet;
pub use journal::{Journal, extend};
pub use library::SourceTree;
pub use log_cards::log_cards;
pub use models::{Member, Panel, Session, Stop};

use leads::Leads;
use standing::HypothesisRanker;

/// One failure under investigation.
pub struct Case<'a> {
    pub run_id: &'a str,
    pub report: &'a Report,
    pub library: Option<&'a SourceTree>,
    pub card_set: CardSet,
    pub journal: Journal<'a>,
    pub feedback: Vec<Feedback>,
}

impl Case<'_> {
    /// Records what needs no model, and the user's notes. `verifications` are of runs of this commit.
    pub fn open(&mut self, verifications: Vec<Verification>, notes: &[String]) -> Result<(), StoreError> {
        let leads = Leads { report: self.report, card_set: &self.card_set, run_id: self.run_id };
        let claims = leads
            .all()
            .into_iter()
            .chain(verifications.iter().filter_map(|verification| proven(&leads, verification)));
        let found =
            |it: Claim| (short_id("found", &[&it.hypothesis_id, &it.detection.by]), Event::Found(it.into()));
        let mut events: Vec<_> = claims.map(found).collect();
        events.push((short_id("run", &[self.run_id]), Event::Began { run_id: self.run_id.to_owned() }));
        events.extend(notes.iter().map(|note| (short_id("note", &[note]), Event::Noted(note.clone()))));
        let verified =
            |it: Verification| (short_id("verified", &[&it.verified_at, &it.summary]), Event::Verified(it));
        events.extend(verifications.into_iter().map(verified));
        self.journal.put(events, false)
    }

    /// Likeliest first, by the entries that `counts` accepts.
    fn hypotheses(&self, counts: impl Fn(&Entry) -> bool) -> Vec<Hypothesis> {
        let entries = self.journal.entries.iter().filter(|entry| counts(entry)).collect();
        HypothesisRanker {
            entries,
            commit: &self.journal.commit,
            library: self.library,
            feedback: &self.feedback,
        }
        .hypotheses()
    }
}

/// What `hound verify` showed may be something that nothing had suggested.
fn proven(leads: &Leads, verification: &Verification) -> Option<Claim> {
    let of_verdict = |verdict| leads.of_verdict("verify", verdict, &verification.summary);
    match verification.outcome {
        Proof::Confirmed | Proof::OrderDependent => {
            let trial = verification
                .trials
                .iter()
                .find(|trial| Some(&trial.commit) == verification.culprit.as_ref())?;
            let claim = leads.of_commit("verify", &trial.commit, &trial.summary, "is the first that fails");
            // Another finding says more about how it fails.
            Some(Claim { weight: 0, ..claim })
        }
        Proof::Flaky => of_verdict(Verdict::Flaky),
        Proof::BrokenOnBase => of_verdict(Verdict::BrokenOnBase),
        Proof::NotReproduced | Proof::Inconclusive => None,
    }
}

/// `card-1f0c9a27`: the same for the same parts, in every run.
fn short_id(prefix: &str, parts: &[&str]) -> String {
    let hash = Sha256::digest(parts.join("\0"));
    format!("{prefix}-{:08x}", u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]))
}
