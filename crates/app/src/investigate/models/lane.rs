//! One model's search in one lane: a strategist that sees only the graph plans it, and a scout carries it out.

use std::collections::HashSet;

use hound_model::inquiry::{CardKind, EvidenceGraph, Hypothesis, Lane, Node, NodeKind, Phase, Plan, Role};
use hound_model::inquiry_journal::{Event, Pass};
use serde::Deserialize;

use super::checker::said;
use super::prompt::Prompt;
use super::{Member, Session, Stop, Task};
use crate::investigate::report::plans;
use crate::investigate::short_id;
use crate::llm::schema::{list, object, text};

const COVERAGE_PERCENT: usize = 90;
/// In one pass. The last is always for contradictions.
const MAX_PLANNINGS: usize = 3;
const MAX_PLANS: usize = 3;
const SET_ASIDE: &str = "Set aside for the user's note.";

const STRATEGIST: &str = "You are the strategist. You see a graph of the failure and no code. Plan up to three \
    inquiries for a scout who can read. Each has a question, the reason for asking it, an exit criterion that tells \
    the scout when to stop, and the ids of the nodes to start from. Repeat nothing from the ledger.";
const FOR_COVERAGE: &str =
    "Aim now at coverage: have the unread nodes read, the likeliest to hold the cause first.";
const FOR_CONTRADICTIONS: &str = "Aim now at contradictions: where an assumption, or what the code is meant to \
    guarantee, conflicts with an observation. Plan nothing if none is left to examine.";

#[derive(Deserialize)]
struct Planning {
    plans: Vec<Planned>,
}

#[derive(Deserialize)]
struct Planned {
    question: String,
    reason: String,
    exit_criterion: String,
    nodes: Vec<String>,
}

impl Session<'_, '_> {
    /// Ends early, to be resumed by a later run, at a question that gets no answer.
    pub(super) fn hunt(&mut self, member: &Member, pass: &Pass) -> Result<(), Stop> {
        self.set_aside_older_plans(pass)?;
        loop {
            let plannings: Vec<_> = self.plannings(pass).filter(|(own, ..)| *own == pass).collect();
            let is_own =
                |plan: &Plan| plannings.iter().any(|(.., plans)| plans.iter().any(|it| it.id == plan.id));
            let open = self.ledger(pass).into_iter().find(|it| it.outcome.is_none() && is_own(it));
            let is_answered = match (open, plannings.last()) {
                (Some(plan), _) => self.scout(member, pass, &plan)?,
                (None, Some((_, Phase::Contradictions, _))) => return Ok(()),
                (None, last) => {
                    let may_cover = plannings.len() + 1 < MAX_PLANNINGS
                        && last.is_none_or(|(.., plans)| !plans.is_empty());
                    let lacks_coverage = self.coverage(pass).percent() < COVERAGE_PERCENT;
                    self.plan(
                        member,
                        pass,
                        if may_cover && lacks_coverage { Phase::Coverage } else { Phase::Contradictions },
                    )?
                }
            };
            if !is_answered {
                return Ok(());
            }
        }
    }

    /// Of every pass of the lane.
    fn plannings(&self, lane: &Pass) -> impl Iterator<Item = (&Pass, Phase, &[Plan])> {
        self.events().filter_map(move |event| match event {
            Event::Planned { pass, phase, plans } if lane.is_in_lane(&pass.model, pass.lane) => {
                Some((pass, *phase, &plans[..]))
            }
            _ => None,
        })
    }

    fn ledger(&self, lane: &Pass) -> Vec<Plan> {
        plans(self.entries()).into_iter().filter(|it| lane.is_in_lane(&it.model, it.lane)).collect()
    }

    fn set_aside_older_plans(&mut self, pass: &Pass) -> Result<(), Stop> {
        let older =
            self.plannings(pass).filter(|(own, ..)| own.notes < pass.notes).flat_map(|(.., plans)| plans);
        let older: HashSet<_> = older.map(|older| older.id.clone()).collect();
        let open = self.ledger(pass).into_iter().filter(|it| it.outcome.is_none() && older.contains(&it.id));
        let events: Vec<_> =
            open.map(|open| Event::Ended { plan_id: open.id, outcome: SET_ASIDE.to_owned() }).collect();
        if events.is_empty() { Ok(()) } else { self.record(events) }
    }

    fn coverage(&self, lane: &Pass) -> Coverage {
        let read = self.events().filter_map(|event| match event {
            Event::Acted { pass, read_refs, .. } if lane.is_in_lane(&pass.model, pass.lane) => {
                Some(read_refs)
            }
            _ => None,
        });
        Coverage { graph: self.graph(Some(lane)), read: read.flatten().cloned().collect() }
    }

    fn plan(&mut self, member: &Member, pass: &Pass, phase: Phase) -> Result<bool, Stop> {
        let aim = if phase == Phase::Coverage { FOR_COVERAGE } else { FOR_CONTRADICTIONS };
        let (mut prompt, coverage) = (Prompt::new(member, &[STRATEGIST, aim]), self.coverage(pass));
        let mut ledger = self.ledger(pass);
        ledger.retain(|it| it.outcome.as_deref() != Some(SET_ASIDE));
        let node = |it: &Node| {
            format!("{} {}{}", it.id, it.label, if coverage.is_unread(it) { " (unread)" } else { "" })
        };
        prompt.list(&format!("Nodes, {}% read", coverage.percent()), coverage.graph.nodes.iter().map(node));
        prompt.edges(&coverage.graph);
        self.add_briefing(&mut prompt, pass);
        let remarks = self.events().filter_map(|event| match event {
            Event::Remarked(it) if pass.is_in_lane(&it.model, it.lane) => {
                Some(format!("{}: {} {}", it.kind, it.text, it.node_refs.join(" ")))
            }
            _ => None,
        });
        prompt.list("Observations and assumptions", remarks);
        let entry =
            |it: &Plan| format!("{} Outcome: {}", it.question, it.outcome.as_deref().unwrap_or("open"));
        prompt.list("Ledger, newest first", ledger.iter().rev().map(entry));

        let plan = object([
            ("question", text()),
            ("reason", text()),
            ("exit_criterion", text()),
            ("nodes", list(text())),
        ]);
        let name = format!("planning in the {} lane, round {}", pass.lane, pass.round);
        let task =
            Task { member, name, role: Role::Strategist, schema: object([("plans", list(plan))]), prompt };
        self.ask(task, Some(pass), |session, checker, answer: Planning| {
            let known = ledger.len();
            for planned in answer.plans {
                let plan = planned.checked(pass, phase, &checker.graph, session.panel.may_read_source);
                let is_whole =
                    [&plan.question, &plan.reason, &plan.exit_criterion].iter().all(|it| !it.is_empty());
                if is_whole && ledger.len() < known + MAX_PLANS && !ledger.iter().any(|it| repeats(&plan, it))
                {
                    ledger.push(plan);
                }
            }
            vec![Event::Planned { pass: pass.clone(), phase, plans: ledger.split_off(known) }]
        })
    }

    /// What a lane's strategist and scout both know. Of other lanes' work, that is only where it pointed.
    pub(super) fn add_briefing(&self, prompt: &mut Prompt, pass: &Pass) {
        self.add_guidance(prompt, true);
        let hypotheses = self.hypotheses();
        if pass.lane == Lane::Informed {
            let report = self.case.report;
            let diagnosis =
                format!("{}: {} Advice: {}", report.failure.kind, report.failure.summary, report.fix());
            let of_rules = hypotheses
                .iter()
                .filter(|hypothesis| !hypothesis.is_of_model())
                .map(|hypothesis| format!("({}) {}", hypothesis.status, hypothesis.statement));
            prompt.list(
                "What Hound's rules concluded, which may be wrong",
                [diagnosis].into_iter().chain(of_rules),
            );
        }
        let excluded = hypotheses
            .iter()
            .filter(|hypothesis| is_excluded(hypothesis, pass))
            .filter_map(|hypothesis| hypothesis.chain.last());
        let places =
            excluded.filter(|excluded| excluded.kind != CardKind::Log).map(|excluded| excluded.place());
        prompt.list("Places that are dealt with; look for other causes", places);
    }
}

/// Found in an earlier round, or refuted at any time.
pub(super) fn is_excluded(hypothesis: &Hypothesis, pass: &Pass) -> bool {
    hypothesis.is_of_model()
        && (!hypothesis.stands()
            || hypothesis.detections.iter().any(|detection| detection.round < pass.round))
}

/// Text without its case, spacing and punctuation.
pub(super) fn gist(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn repeats(plan: &Plan, earlier: &Plan) -> bool {
    let reads_the_same =
        plan.phase == Phase::Coverage && !plan.node_refs.is_empty() && plan.node_refs == earlier.node_refs;
    reads_the_same || gist(&plan.question) == gist(&earlier.question)
}

impl Planned {
    fn checked(mut self, pass: &Pass, phase: Phase, graph: &EvidenceGraph, with_source: bool) -> Plan {
        self.nodes.retain(|id| graph.node(id).is_some());
        self.nodes.sort();
        self.nodes.dedup();
        let scope = format!("{} {} {with_source}", pass.lane, pass.notes);
        Plan {
            id: short_id("plan", &[&pass.model, &scope, &gist(&self.question)]),
            model: pass.model.clone(),
            lane: pass.lane,
            phase,
            question: said(&self.question),
            reason: said(&self.reason),
            exit_criterion: said(&self.exit_criterion),
            node_refs: self.nodes,
            outcome: None,
        }
    }
}

struct Coverage {
    graph: EvidenceGraph,
    /// The cards that the lane's scout was shown.
    read: HashSet<String>,
}

impl Coverage {
    /// It has something to read that could bear on the cause.
    fn is_relevant(&self, node: &Node) -> bool {
        !matches!(node.kind, NodeKind::Owner | NodeKind::Concept)
            && node.card_refs.iter().any(|id| self.graph.card(id).is_some())
    }

    fn is_unread(&self, node: &Node) -> bool {
        self.is_relevant(node)
            && node.card_refs.iter().any(|id| self.graph.card(id).is_some() && !self.read.contains(id))
    }

    fn percent(&self) -> usize {
        let count = |holds: fn(&Self, &Node) -> bool| {
            self.graph.nodes.iter().filter(|node| holds(self, node)).count()
        };
        let relevant = count(Self::is_relevant);
        ((relevant - count(Self::is_unread)) * 100).checked_div(relevant).unwrap_or(100)
    }
}
