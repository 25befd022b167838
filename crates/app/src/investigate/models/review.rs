//! After the hunt: candidates are merged, every model tries to refute each, and a finalizer rules on the rest.

use hound_model::inquiry::{
    Card, CardKind, Citation, Hypothesis, Opinion, Review, Role, Stance, add_missing,
};
use hound_model::inquiry_journal::Event;
use hound_util::sort::Order;
use serde::Deserialize;

use super::checker::{Checker, Cited, citations, said};
use super::prompt::{HOW_TO_CITE, Prompt, shown};
use super::{Member, Session, Stop, Task};
use crate::llm::schema::{list, object, one_of, text};

/// In one round. The less likely ones stay open.
const MAX_CHALLENGED: usize = 12;
const MAX_FULL_FILES: usize = 6;

const MERGER: &str = "Group the candidate causes that one and the same fix would resolve, by their ids. Leave out \
    those that need a fix of their own.";
const CHALLENGER: &str = "Try to refute the claim about the cause. Answer `refuted` only if lines that you cite show \
    that it cannot be the cause in any of its wordings, `upheld` if you tried and lines that you cite bear it out, \
    and else `undecided`.";
const FINALIZER: &str = "Rule on the claim about the cause, from the full source. Answer `upheld` if the lines that \
    you cite lead from it to the failure, `refuted` if they show that it is not the cause, and else `undecided`.";

#[derive(Deserialize)]
struct Merging {
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    ids: Vec<String>,
}

#[derive(Deserialize)]
struct Vote {
    reason: String,
    citations: Vec<Cited>,
    verdict: String,
}

impl Session<'_, '_> {
    /// Those that the models can see enough of to judge.
    fn survivors(&self) -> Vec<Hypothesis> {
        let is_visible = |it: &Hypothesis| {
            self.panel.may_read_source
                || (it.is_of_model() && it.chain.iter().all(|it| it.kind == CardKind::Log))
        };
        self.hypotheses().into_iter().filter(|it| it.is_open() && is_visible(it)).collect()
    }

    pub(super) fn merge(&mut self) -> Result<(), Stop> {
        let member = &self.panel.members[0];
        let candidates: Vec<_> = self.survivors().into_iter().filter(Hypothesis::is_of_model).collect();
        let name = format!(
            "merging {} findings",
            self.events()
                .filter(|it| matches!(it, Event::Found(claim) if claim.detection.lane.is_some()))
                .count()
        );
        if candidates.len() < 2
            || candidates.iter().all(|candidate| !candidate.reviews.is_empty())
            || self.is_done(member, &name)
        {
            return Ok(());
        }
        let mut prompt = Prompt::new(member, &[MERGER]);
        let line = |it: &Hypothesis| {
            format!(
                "{} at {}: {} Fix: {}",
                it.id,
                it.chain.last().map(|it| it.place()).unwrap_or_default(),
                it.statement,
                it.fix
            )
        };
        prompt.list("Candidates", candidates.iter().map(line));
        let schema = object([("groups", list(object([("ids", list(text()))])))]);
        let asked = self.ask(
            Task { member, name, role: Role::Merger, schema, prompt },
            None,
            |_, _, answer: Merging| {
                answer.groups.iter().flat_map(|group| merges(group, &candidates)).collect()
            },
        );
        asked.map(drop)
    }

    pub(super) fn challenge(&mut self) -> Result<(), Stop> {
        let (panel, survivors) = (self.panel, self.survivors());
        let note = format!("only the likeliest {MAX_CHALLENGED} hypotheses were challenged in a round");
        add_missing(&mut self.case.card_set.notes, (survivors.len() > MAX_CHALLENGED).then_some(note));
        for hypothesis in survivors.iter().take(MAX_CHALLENGED) {
            for member in &panel.members {
                let name = format!("challenge of {}", hypothesis.id);
                if self.is_done(member, &name) {
                    continue;
                }
                let (mut prompt, graph) = (self.claim(member, CHALLENGER, hypothesis), self.graph(None));
                let cited = hypothesis.chain.iter().rev().filter_map(|it| graph.card(&it.card_id));
                let usual = self.case.card_set.graph.cards.iter().filter_map(|card| graph.card(&card.id));
                prompt.cards(cited.chain(usual));
                self.review(member, name, Role::Challenger, hypothesis, prompt)?;
            }
        }
        Ok(())
    }

    /// A hypothesis that nobody could challenge is not ruled on.
    pub(super) fn finalize(&mut self) -> Result<(), Stop> {
        let member = &self.panel.members[0];
        if !self.panel.may_read_source {
            return Ok(());
        }
        for hypothesis in self.survivors().iter().filter(|it| !it.reviews.is_empty()) {
            let name = format!("ruling on {}", hypothesis.id);
            if self.is_done(member, &name) {
                continue;
            }
            let (mut prompt, mut checker) = (self.claim(member, FINALIZER, hypothesis), self.checker(None));
            let usual = &self.case.card_set.graph.cards;
            let files = full_files(hypothesis, &mut checker, prompt.room() * 3 / 4);
            let cited: Vec<_> =
                hypothesis.chain.iter().filter_map(|it| checker.graph.card(&it.card_id)).collect();
            let is_new = |card: &&Card| {
                let holds = |file: &Card| {
                    file.file == card.file && file.lines[0] <= card.lines[0] && card.lines[1] <= file.lines[1]
                };
                card.kind != CardKind::Source || !files.iter().any(holds)
            };
            prompt.cards(files.iter().chain(cited.into_iter().chain(usual).filter(is_new)));
            let (cut, _) = checker.finish();
            self.record(cut.into_iter().map(Event::Cut).collect())?;
            self.review(member, name, Role::Finalizer, hypothesis, prompt)?;
        }
        Ok(())
    }

    /// What is claimed and where; nothing of who found it, why, or what others made of it.
    fn claim(&self, member: &Member, instruction: &str, hypothesis: &Hypothesis) -> Prompt {
        let (mut prompt, mut wordings) = (Prompt::new(member, &[instruction, HOW_TO_CITE]), Vec::new());
        let symptom = &self.case.card_set.symptom;
        prompt.list("The failure", [format!("{}: {}", symptom.place(), symptom.quote)]);
        let wording = |statement: &str, chain: &[Citation]| {
            chain.last().map_or(statement.to_owned(), |cause| format!("{statement} ({})", cause.place()))
        };
        add_missing(
            &mut wordings,
            hypothesis.detections.iter().map(|detection| wording(&detection.statement, &detection.citations)),
        );
        prompt.list("The claim", wordings);
        self.add_guidance(&mut prompt, false);
        prompt
    }

    fn review(
        &mut self,
        member: &Member,
        name: String,
        role: Role,
        hypothesis: &Hypothesis,
        prompt: Prompt,
    ) -> Result<(), Stop> {
        let verdict = one_of(["refuted", "upheld", "undecided"]);
        let schema = object([("reason", text()), ("citations", citations()), ("verdict", verdict)]);
        let asked = self.ask(Task { member, name, role, schema, prompt }, None, |_, checker, vote: Vote| {
            let citations = checker.all(&vote.citations);
            let (stance, reason) = match vote.verdict.as_str() {
                "undecided" => (Stance::Undecided, said(&vote.reason)),
                verdict if citations.is_empty() => {
                    (Stance::Undecided, format!("said {verdict}, and cited no true line"))
                }
                "refuted" => (Stance::Against, said(&vote.reason)),
                _ => (Stance::For, said(&vote.reason)),
            };
            let review =
                Review { role, opinion: Opinion { stance, by: member.name.clone(), reason }, citations };
            vec![Event::Reviewed { hypothesis_id: hypothesis.id.clone(), review }]
        });
        asked.map(drop)
    }
}

/// One that has been challenged keeps its own record, so it is merged into no other.
fn merges(group: &Group, candidates: &[Hypothesis]) -> Vec<Event> {
    let mut members: Vec<_> =
        candidates.iter().filter(|candidate| group.ids.contains(&candidate.id)).collect();
    members.order_by_key(|member| member.reviews.is_empty());
    let Some((first, others)) = members.split_first() else { return Vec::new() };
    let merged = |it: &&Hypothesis| Event::Merged { hypothesis_id: it.id.clone(), into_id: first.id.clone() };
    others.iter().filter(|other| other.reviews.is_empty()).map(merged).collect()
}

/// The files of the chain, the cause's first: each whole, or else as much around its line as there is room for.
fn full_files(hypothesis: &Hypothesis, checker: &mut Checker, mut room: usize) -> Vec<Card> {
    let mut files: Vec<Card> = Vec::new();
    for citation in hypothesis.chain.iter().rev().filter(|it| it.kind != CardKind::Log) {
        let Some(library) = checker.library else { break };
        if files.len() == MAX_FULL_FILES || files.iter().any(|file| file.file == citation.file) {
            continue;
        }
        let length = library.page(&citation.file).map_or(0, |page| page.lines.len() as u32);
        let reaches = std::iter::successors(Some(length), |reach| Some(reach / 2).filter(|&half| half > 0));
        let mut cards = reaches.filter_map(|reach| {
            library.card(&citation.file, citation.line.saturating_sub(reach)..=citation.line + reach)
        });
        if let Some(card) = cards.find(|card| shown(card).len() <= room) {
            room -= shown(&card).len();
            checker.graph.add_card(card.clone());
            files.push(card);
        }
    }
    files
}
