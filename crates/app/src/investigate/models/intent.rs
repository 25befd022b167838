//! What the failing test and its code are meant to guarantee, derived twice and compared.

use hound_engine::is_test_file;
use hound_model::inquiry::{Card, CardKind, Disagreement, Framing, Intent, Role};
use hound_model::inquiry_journal::{Event, Overruled};
use serde::Deserialize;

use super::checker::{Cited, integer, said};
use super::prompt::{HOW_TO_CITE, Prompt};
use super::{Member, Session, Stop, Task};
use crate::investigate::card_set::TEAM_CONTEXT;
use crate::investigate::short_id;
use crate::llm::schema::{list, object, text};

const MAX_STATEMENTS: usize = 8;
const FROM_TEST: &str = "Read the tests as a specification. State what the failing test demands of the code, as \
    guarantees that a user could rely on. Do not look for the fault yet. Each statement cites the line that it rests on.";
const FROM_CODE: &str = "Read the code as its author meant it: names, comments, defaults and settings. State what it \
    promises its callers. Do not look for the fault yet. Each statement cites the line that it rests on.";
const COMPARE: &str = "Two readers stated what some code is meant to guarantee. List the statements that cannot both \
    be true, by their ids. The team's own statements outrank both readers: list under `overruled` each statement that \
    one of the team's contradicts. Leave the lists empty if all agree.";

#[derive(Deserialize)]
struct Derivation {
    statements: Vec<Statement>,
}

#[derive(Deserialize)]
struct Statement {
    statement: String,
    #[serde(flatten)]
    cited: Cited,
}

#[derive(Deserialize)]
struct Comparison {
    disagreements: Vec<Conflict>,
    overruled: Vec<Overruling>,
}

#[derive(Deserialize)]
struct Conflict {
    ids: Vec<String>,
    explanation: String,
}

#[derive(Deserialize)]
struct Overruling {
    id: String,
    by_id: String,
}

impl Session<'_, '_> {
    pub(super) fn derive_intent(&mut self) -> Result<(), Stop> {
        let panel = self.panel;
        if !panel.may_read_source {
            return Ok(());
        }
        // A second model makes the two readings more independent.
        for (framing, member) in [Framing::Test, Framing::Code].into_iter().zip(panel.members.iter().cycle())
        {
            if !self.events().any(|it| matches!(it, Event::Derived { framing: own, .. } if *own == framing)) {
                self.derive(framing, member)?;
            }
        }
        self.compare(&panel.members[0])
    }

    fn derive(&mut self, framing: Framing, member: &Member) -> Result<(), Stop> {
        let is_test = framing == Framing::Test;
        let mut prompt = Prompt::new(member, &[if is_test { FROM_TEST } else { FROM_CODE }, HOW_TO_CITE]);
        let cards = &self.case.card_set.graph.cards;
        let source =
            || cards.iter().filter(|card| card.kind == CardKind::Source && card.file != TEAM_CONTEXT);
        let mut own: Vec<&Card> = source().filter(|it| is_test_file(&it.file) == is_test).collect();
        if own.is_empty() {
            // Tests may lie in the files that they test.
            own.extend(source());
        }
        if own.is_empty() {
            return Ok(());
        }
        prompt.list("The failure", is_test.then(|| self.case.card_set.symptom.quote.clone()));
        prompt.cards(own);
        let statement =
            object([("statement", text()), ("file", text()), ("line", integer()), ("quote", text())]);
        let schema = object([("statements", list(statement))]);
        let task =
            Task { member, name: format!("intent from the {framing}"), role: Role::Intent, schema, prompt };
        let asked = self.ask(task, None, |_, checker, answer: Derivation| {
            let statements = answer.statements.iter().take(MAX_STATEMENTS).filter_map(|it| {
                let (citation, statement) = (checker.one(&it.cited)?, said(&it.statement));
                let id = short_id("intent", &[framing.as_str(), &statement]);
                Some(Intent { id, framing, statement, citation, overruled_by: None })
            });
            vec![Event::Derived { framing, statements: statements.collect() }]
        });
        asked.map(drop)
    }

    fn compare(&mut self, member: &Member) -> Result<(), Stop> {
        let all = self.case.intent();
        let name = format!("comparison of {} statements of intent", all.len());
        if all.iter().all(|it| it.framing == all[0].framing) || self.is_done(member, &name) {
            return Ok(());
        }
        let mut prompt = Prompt::new(member, &[COMPARE]);
        for (framing, title) in
            [(Framing::Team, "The team"), (Framing::Test, "From the test"), (Framing::Code, "From the code")]
        {
            prompt.list(
                title,
                all.iter()
                    .filter(|it| it.framing == framing)
                    .map(|it| format!("{}: {}", it.id, it.statement)),
            );
        }
        let schema = object([
            ("disagreements", list(object([("ids", list(text())), ("explanation", text())]))),
            ("overruled", list(object([("id", text()), ("by_id", text())]))),
        ]);
        let find = |id: &str| all.iter().find(|it| it.id == id);
        let task = Task { member, name, role: Role::Intent, schema, prompt };
        let asked = self.ask(task, None, |_, _, answer: Comparison| {
            let real = answer.disagreements.into_iter().filter(|disagreement| {
                disagreement.ids.len() > 1 && disagreement.ids.iter().all(|id| find(id).is_some())
            });
            let overruled = answer.overruled.iter().filter_map(|it| {
                let by = find(&it.by_id).filter(|by| by.framing == Framing::Team)?;
                Some(Overruled { intent_id: find(&it.id)?.id.clone(), citation: by.citation.clone() })
            });
            vec![Event::Compared {
                disagreements: real
                    .map(|real| Disagreement { about_refs: real.ids, text: said(&real.explanation) })
                    .collect(),
                overruled: overruled.collect(),
            }]
        });
        asked.map(drop)
    }

    /// What every later question is told of the team's word and of the user's.
    pub(super) fn add_guidance(&self, prompt: &mut Prompt, with_derived: bool) {
        let mut notes: Vec<_> = self.notes().collect();
        notes.reverse();
        prompt.list("Notes from the user, newest first", notes);
        let all = if self.panel.may_read_source { self.case.intent() } else { Vec::new() };
        let (team, derived): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.framing == Framing::Team);
        prompt.list(
            "What the team says, which outranks any other reading",
            team.into_iter().map(|it| it.statement),
        );
        let standing = derived.into_iter().filter(|it| with_derived && it.overruled_by.is_none());
        prompt.list(
            "What the code is meant to guarantee",
            standing.map(|standing| format!("{} ({})", standing.statement, standing.citation.place())),
        );
    }
}
