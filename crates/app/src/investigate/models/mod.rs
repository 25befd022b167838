//! The part of an inquiry that models lead. They are asked one at a time, and each answer is stored before the
//! next question, so that an inquiry can stop anywhere and go on from there.

mod actions;
mod checker;
mod intent;
mod lane;
mod prompt;
mod review;
mod scout;

use hound_history::store::StoreError;
use hound_model::inquiry::{CardKind, Cost, EvidenceGraph, Hypothesis, Lane, NodeKind, Role};
use hound_model::inquiry_journal::{Call, Entry, Event, Pass};
use hound_redact::Redactor;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Case, extend};
use crate::llm::{Client, Question, Reason, Spent};
use checker::Checker;
use prompt::Prompt;

/// The models, and what they may do.
pub struct Panel {
    /// The first also merges candidates and rules on them.
    pub members: Vec<Member>,
    /// Acts for every member, in place of the member itself.
    pub scout: Option<Member>,
    pub rounds: u32,
    pub may_read_source: bool,
}

pub struct Member {
    pub name: String,
    pub client: Client,
}

#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("the budget is used up ({0})")]
    Budget(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Session<'s, 'a> {
    pub case: &'s mut Case<'a>,
    pub panel: &'s Panel,
    pub redactor: Redactor,
    /// Called before each question, with the model and its task.
    pub before_asking: &'s dyn Fn(&Case, &str, &str),
    /// Questions that got no usable answer.
    pub failures: usize,
}

/// One question, in a context of its own.
struct Task<'p> {
    member: &'p Member,
    /// Unique to the work, so that work that is done is not repeated.
    name: String,
    role: Role,
    schema: Value,
    prompt: Prompt,
}

impl<'s> Session<'s, '_> {
    pub fn run(&mut self) -> Result<(), Stop> {
        let (panel, notes) = (self.panel, self.notes().count());
        self.derive_intent()?;
        for round in 1..=panel.rounds {
            for (member, lane) in
                panel.members.iter().flat_map(|member| [(member, Lane::Blind), (member, Lane::Informed)])
            {
                self.hunt(member, &Pass { model: member.name.clone(), lane, round, notes })?;
            }
            self.merge()?;
            self.challenge()?;
            let is_find = |event: &Event| matches!(event, Event::Found(it) if it.detection.round == round);
            if !self.events().any(is_find) {
                break;
            }
        }
        self.finalize()
    }

    /// Work that was done without the source is done again with it, and the other way round.
    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.case.journal.current().filter(|it| it.from_source == self.panel.may_read_source)
    }

    fn events(&self) -> impl Iterator<Item = &Event> {
        self.entries().map(|it| &it.event)
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        self.case
            .journal
            .events()
            .filter_map(|event| if let Event::Noted(note) = event { Some(note.clone()) } else { None })
    }

    /// As far as these models may see them, and with the status that all that is known gives them.
    fn hypotheses(&self) -> Vec<Hypothesis> {
        let mut shown = self.case.hypotheses(|entry| self.panel.may_read_source || !entry.from_source);
        let all = self.case.hypotheses(|_| true);
        shown.retain_mut(|it| {
            all.iter().find(|own| own.id == it.id).map(|own| it.status = own.status).is_some()
        });
        shown.retain(|it| !it.outdated);
        shown
    }

    /// The graph with one lane's aspect graphs, and only the cards that models may read.
    fn graph(&self, lane: Option<&Pass>) -> EvidenceGraph {
        let mut graph = self.case.card_set.graph.clone();
        extend(&mut graph, self.entries(), |model, own| {
            lane.is_some_and(|lane| lane.model == model && lane.lane == own)
        });
        if !self.panel.may_read_source {
            graph.cards.retain(|card| card.kind == CardKind::Log);
            // An owner's name is a line of CODEOWNERS.
            graph.nodes.retain(|node| node.kind != NodeKind::Owner);
            graph.edges.retain(|edge| graph.nodes.iter().any(|node| node.id == edge.to_id));
        }
        graph
    }

    fn is_done(&self, member: &Member, task: &str) -> bool {
        self.events().any(|event| matches!(event, Event::Called(it) if it.model == member.name && it.task == task && it.error.is_none()))
    }

    fn record(&mut self, events: Vec<Event>) -> Result<(), Stop> {
        Ok(self.case.journal.add(events, self.panel.may_read_source)?)
    }

    fn checker(&self, lane: Option<&Pass>) -> Checker<'_> {
        Checker::new(self.graph(lane), self.case.library.filter(|_| self.panel.may_read_source))
    }

    /// Stores the call together with the events that `digest` makes of its answer. False if there was no answer.
    fn ask<T: DeserializeOwned>(
        &mut self,
        task: Task,
        lane: Option<&Pass>,
        digest: impl FnOnce(&Self, &mut Checker, T) -> Vec<Event>,
    ) -> Result<bool, Stop> {
        let Task { member, name, role, schema, prompt } = task;
        (self.before_asking)(self.case, &member.name, &name);
        let user = &self.redactor.text(&prompt.text);
        let question = Question { name: role.as_str(), system: &prompt.system, user, schema: &schema };
        let (spent, answer, stop) = match member.client.ask(&question) {
            Ok(answer) => {
                let parsed = serde::Deserialize::deserialize(&self.redactor.seal(answer.json).into_inner());
                (
                    answer.spent,
                    parsed.map_err(|_| "invalid_response: a value is out of range".to_owned()),
                    None,
                )
            }
            Err(failure) => {
                let is_final = matches!(failure.reason, Reason::BudgetExhausted | Reason::StateUnavailable);
                (
                    failure.spent,
                    Err(failure.to_string()),
                    is_final.then(|| Stop::Budget(failure.detail.to_string())),
                )
            }
        };
        let mut checker = self.checker(lane);
        let (found, error) = match answer {
            Ok(answer) => (digest(self, &mut checker, answer), None),
            Err(error) => (Vec::new(), Some(error)),
        };
        let (is_answered, (cards, dropped_citations)) = (error.is_none(), checker.finish());
        let read_refs = if is_answered { prompt.read } else { Vec::new() };
        let call = Call {
            model: member.name.clone(),
            task: name,
            cost: cost(spent),
            read_refs,
            dropped_citations,
            error,
        };
        self.record(cards.into_iter().map(Event::Cut).chain(found).chain([Event::Called(call)]).collect())?;
        self.failures += usize::from(!is_answered);
        stop.map_or(Ok(is_answered), Err)
    }
}

fn cost(spent: Spent) -> Cost {
    Cost {
        calls: spent.calls,
        prompt_tokens: spent.prompt_tokens,
        completion_tokens: spent.completion_tokens,
        usd: spent.known_cost.dollars(),
        unpriced_calls: spent.unknown_cost_calls,
    }
}
