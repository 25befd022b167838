//! Works the report out from the card set and the journal.

use hound_context::checkout::outline::is_comment;
use hound_model::inquiry::{
    Disagreement, EvidenceGraph, Framing, Hypothesis, Inquiry, Intent, ModelAccount, Plan, Progress, Stance,
    VERSION, add_missing,
};
use hound_model::inquiry_journal::{Call, Entry, Event};

use super::card_set::quoting;
use super::{Case, extend, short_id};

impl Case<'_> {
    /// `models` are those of this run, which are listed even if they were never asked.
    pub fn report(&self, progress: Progress, stopped: &str, models: &[String]) -> Inquiry {
        let mut graph = self.card_set.graph.clone();
        extend(&mut graph, self.journal.current(), |_, _| true);
        let current = || self.journal.current().map(|it| &it.event);
        let hypotheses = self.hypotheses(|_| true);
        let of_intent = current().rev().find_map(|event| match event {
            Event::Compared { disagreements, .. } => Some(disagreements.clone()),
            _ => None,
        });
        let remarks = current()
            .filter_map(|event| if let Event::Remarked(it) = event { Some(it.clone()) } else { None });
        Inquiry {
            version: VERSION,
            dedup_key: self.report.triage.dedup_key.clone(),
            run_id: self.run_id.to_owned(),
            commit: self.journal.commit.clone(),
            symptom: self.report.failure.summary.clone(),
            progress,
            stopped: stopped.to_owned(),
            intent: self.intent(),
            disagreements: of_intent
                .into_iter()
                .flatten()
                .chain(hypotheses.iter().filter_map(disagreement))
                .collect(),
            hypotheses,
            plans: plans(self.journal.current()),
            remarks: remarks.collect(),
            models: self.accounts(models, &graph),
            cost: calls(self.journal.events()).map(|it| it.cost).sum(),
            notes: self.card_set.notes.clone(),
            graph,
        }
    }

    /// The team's own lines come first.
    pub(super) fn intent(&self) -> Vec<Intent> {
        let mut all = Vec::new();
        for card in self.card_set.team_context.iter() {
            let lines = card
                .numbered()
                .filter(|(_, text)| !text.starts_with('#') && (!is_comment(text) || text.starts_with("* ")));
            all.extend(lines.map(|(line, text)| Intent {
                id: short_id("intent", &[&card.id, &line.to_string()]),
                framing: Framing::Team,
                statement: text.trim().trim_start_matches(['-', '*', ' ']).to_owned(),
                citation: quoting(card, line, text, ""),
                overruled_by: None,
            }));
        }
        for entry in self.journal.current() {
            match &entry.event {
                Event::Derived { statements, .. } => {
                    let fresh: Vec<_> = statements
                        .iter()
                        .filter(|statement| all.iter().all(|own| own.id != statement.id))
                        .cloned()
                        .collect();
                    all.extend(fresh);
                }
                Event::Compared { overruled, .. } => {
                    for intent in all.iter_mut().filter(|it| it.framing != Framing::Team) {
                        let ruling = overruled.iter().find(|it| it.intent_id == intent.id);
                        intent.overruled_by = ruling.map(|ruling| ruling.citation.clone());
                    }
                }
                _ => {}
            }
        }
        all
    }

    fn accounts(&self, models: &[String], graph: &EvidenceGraph) -> Vec<ModelAccount> {
        let calls: Vec<_> = calls(self.journal.current().map(|it| &it.event)).collect();
        let mut names = Vec::new();
        add_missing(&mut names, models.iter().chain(calls.iter().map(|call| &call.model)));
        let account = |model: &String| {
            let own: Vec<_> = calls.iter().filter(|call| call.model == *model).collect();
            let cards = graph.cards.iter().map(|card| card.id.clone());
            let (read_refs, unread_refs) =
                cards.partition(|id| own.iter().any(|call| call.read_refs.contains(id)));
            // A task that was done on a later try has not failed.
            let last_tries = own
                .iter()
                .enumerate()
                .filter(|(at, call)| own[at + 1..].iter().all(|it| it.task != call.task));
            ModelAccount {
                model: model.clone(),
                cost: own.iter().map(|it| it.cost).sum(),
                read_refs,
                unread_refs,
                failed: last_tries
                    .filter_map(|(_, it)| Some(format!("{}: {}", it.task, it.error.as_ref()?)))
                    .collect(),
                dropped_citations: own.iter().map(|it| it.dropped_citations).sum(),
            }
        };
        names.into_iter().map(account).collect()
    }
}

fn calls<'e>(events: impl Iterator<Item = &'e Event>) -> impl Iterator<Item = &'e Call> {
    events.filter_map(|event| if let Event::Called(call) = event { Some(call) } else { None })
}

/// The ledger: every plan, with its outcome once it has one.
pub(super) fn plans<'e>(entries: impl Iterator<Item = &'e Entry>) -> Vec<Plan> {
    let mut all: Vec<Plan> = Vec::new();
    for entry in entries {
        match &entry.event {
            Event::Planned { plans, .. } => {
                let fresh: Vec<_> =
                    plans.iter().filter(|plan| all.iter().all(|own| own.id != plan.id)).cloned().collect();
                all.extend(fresh);
            }
            Event::Ended { plan_id, outcome } => {
                all.iter_mut()
                    .filter(|it| it.id == *plan_id)
                    .for_each(|it| it.outcome = Some(outcome.clone()));
            }
            _ => {}
        }
    }
    all
}

fn disagreement(hypothesis: &Hypothesis) -> Option<Disagreement> {
    let standing = &hypothesis.standing;
    let opinions = hypothesis
        .reviews
        .iter()
        .map(|review| &review.opinion)
        .chain(&standing.reproduced)
        .chain(&standing.accepted);
    let side = |stance| {
        let mut names = Vec::new();
        add_missing(&mut names, opinions.clone().filter(|it| it.stance == stance).map(|it| it.by.as_str()));
        (!names.is_empty()).then(|| names.join(", "))
    };
    let text = format!("for it: {}; against it: {}", side(Stance::For)?, side(Stance::Against)?);
    Some(Disagreement { about_refs: vec![hypothesis.id.clone()], text })
}
