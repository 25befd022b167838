//! One turn of a scout: its plan and its history go in, and actions come out.

use hound_model::inquiry::{EvidenceGraph, Plan, Role};
use hound_model::inquiry_journal::{Action, Event, Pass};
use serde::Deserialize;

use super::actions::{self, Actor, Move};
use super::prompt::{HOW_TO_CITE, Prompt, item, shown};
use super::{Member, Session, Stop, Task};

const MAX_TURNS: usize = 4;
/// History is compressed once the prompt would take more of the context than this.
const COMPRESS_AT_PERCENT: usize = 75;
const KEPT_ACTIONS: usize = 5;

const SCOUT: &str = "You are the scout. Answer the plan's question with up to six actions a turn; you see their \
    results in your next turn.\n\
    load_nodes: read the cards of graph nodes. read_file: read a tracked file from a line on. search: find exact \
    text in tracked files and their paths. observe: record a fact, with citations. assume: record what you take for \
    granted. draw: add links of one aspect, such as configuration flow, fixtures or call paths, each between node ids \
    or new names. propose: name a root cause, not a symptom; its chain of citations leads from the log to the cause, \
    and ends at the line to change. finish: the exit criterion is met, or cannot be.";
const NO_SOURCE: &str = "The project's files are closed to you; only the log's cards can be read and cited.";

#[derive(Deserialize)]
struct Turn {
    actions: Vec<Move>,
}

impl Session<'_, '_> {
    /// False if the scout gave no answer.
    pub(super) fn scout(&mut self, strategist: &Member, pass: &Pass, plan: &Plan) -> Result<bool, Stop> {
        let member = self.panel.scout.as_ref().unwrap_or(strategist);
        let turns = self
            .events()
            .filter(|it| matches!(it, Event::Acted { plan_id, .. } if *plan_id == plan.id))
            .count();
        let (graph, mut history) = (self.graph(Some(pass)), self.history(pass));
        // Loading the plan's own nodes needs no request.
        let opening =
            (turns == 0 && !plan.node_refs.is_empty()).then(|| actions::load(&graph, &plan.node_refs));
        history.extend(opening.clone());

        let limit = if self.panel.may_read_source { "" } else { NO_SOURCE };
        let mut prompt = Prompt::new(member, &[SCOUT, HOW_TO_CITE, limit]);
        let left = MAX_TURNS.saturating_sub(turns + 1);
        let aims = [
            ("Question", &plan.question),
            ("Reason", &plan.reason),
            ("Exit criterion", &plan.exit_criterion),
        ];
        prompt.list(
            &format!("The plan, with {left} more turns after this"),
            aims.map(|(name, text)| format!("{name}: {text}")),
        );
        prompt.list(
            "The failure",
            [format!("{}: {}", self.case.card_set.symptom.place(), self.case.card_set.symptom.quote)],
        );
        prompt.list("Nodes", graph.nodes.iter().map(|node| format!("{} {}", node.id, node.label)));
        self.add_briefing(&mut prompt, pass);
        add_history(&mut prompt, &history, &graph);

        let (name, read_refs) =
            (format!("scouting {} in the {} lane", plan.id, pass.lane), prompt.read.clone());
        let task = Task { member, name, role: Role::Scout, schema: actions::schema(), prompt };
        self.ask(task, Some(pass), |session, checker, turn: Turn| {
            let mut actor =
                Actor { session, checker, pass, scout: &member.name, events: Vec::new(), outcome: None };
            let actions = opening.into_iter().chain(actor.act(turn.actions)).collect();
            let outcome =
                actor.outcome.or_else(|| (left == 0).then(|| format!("Not finished in {MAX_TURNS} turns.")));
            let acted = Event::Acted { pass: pass.clone(), plan_id: plan.id.clone(), actions, read_refs };
            let ended = outcome.map(|outcome| Event::Ended { plan_id: plan.id.clone(), outcome });
            actor.events.into_iter().chain([acted]).chain(ended).collect()
        })
    }

    /// Oldest first.
    fn history(&self, lane: &Pass) -> Vec<Action> {
        let own = self.events().filter_map(|event| match event {
            Event::Acted { pass, actions, .. } if lane.is_in_lane(&pass.model, pass.lane) => Some(actions),
            _ => None,
        });
        own.flatten().cloned().collect()
    }
}

/// Compressed, all but the last actions keep only their summary.
fn add_history(prompt: &mut Prompt, history: &[Action], graph: &EvidenceGraph) {
    let (whole, _) = lay_out(history, graph, usize::MAX);
    let is_crowded = prompt.text.len() + whole.len() > prompt.capacity * COMPRESS_AT_PERCENT / 100;
    let (older, recent) =
        history.split_at(if is_crowded { history.len().saturating_sub(KEPT_ACTIONS) } else { 0 });
    prompt.list(
        "Your earlier actions, compressed, newest first",
        older.iter().rev().map(|it| it.summary.clone()),
    );
    prompt.heading("Your actions and their results");
    let (text, read) = lay_out(recent, graph, prompt.room());
    prompt.text += &text;
    prompt.read.extend(read);
}

/// The text, and the cards in it. The room goes to the newest action first, and a card is shown once.
fn lay_out(actions: &[Action], graph: &EvidenceGraph, room: usize) -> (String, Vec<String>) {
    const NO_ROOM: &str = "- (some of the result does not fit; ask for less at once)\n";
    let mut parts: Vec<_> = actions.iter().map(|action| item(&action.summary)).collect();
    let mut room = room.saturating_sub(parts.iter().map(|part| part.len() + NO_ROOM.len()).sum());
    let mut read = Vec::new();
    for (action, part) in actions.iter().zip(&mut parts).rev() {
        let cards = action.card_refs.iter().filter(|id| !read.contains(*id)).filter_map(|id| graph.card(id));
        let results = action.result.lines().map(|line| (None, format!("  {}", item(line))));
        let results: Vec<_> = results.chain(cards.map(|card| (Some(card.id.clone()), shown(card)))).collect();
        let mut is_whole = true;
        for (id, text) in results {
            is_whole &= text.len() <= room;
            if let Some(left) = room.checked_sub(text.len()) {
                room = left;
                *part += &text;
                read.extend(id);
            }
        }
        *part += if is_whole { "" } else { NO_ROOM };
    }
    (parts.concat(), read)
}
