//! All that a scout can do. Each action is checked, and one that is refused says why.

use hound_model::Confidence;
use hound_model::inquiry::{
    CardKind, Citation, Detection, Edge, EvidenceGraph, Node, NodeKind, Remark, RemarkKind, add_missing,
};
use hound_model::inquiry_journal::{Action, Basis, Claim, Event, Pass};
use hound_redact::without_placeholders;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Session;
use super::checker::{Checker, Cited, citations, integer, said};
use super::lane::{gist, is_excluded};
use crate::investigate::short_id;
use crate::llm::schema::{list, object, one_of, text};
use crate::render::escape::clip;
use crate::render::some_of;

const MAX_ACTIONS: usize = 6;
const MAX_LINKS: usize = 12;
const READ_LINES: u32 = 60;
const NAME_CHARS: usize = 80;
const SUMMARY_CHARS: usize = 240;
/// Until it is challenged, a model's candidate comes after a change to code that ran.
const WEIGHT: u32 = 80;
const CLOSED: &str = "refused: the project's files are closed to you";

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Move {
    LoadNodes { nodes: Vec<String> },
    ReadFile { file: String, line: i64 },
    Search { text: String },
    Observe { text: String, nodes: Vec<String>, citations: Vec<Cited> },
    Assume { text: String, nodes: Vec<String> },
    Draw { aspect: String, links: Vec<Link> },
    Propose(Proposal),
    Finish { outcome: String },
}

#[derive(Deserialize)]
pub struct Link {
    from: String,
    relation: String,
    to: String,
    #[serde(flatten)]
    cited: Cited,
}

#[derive(Deserialize)]
pub struct Proposal {
    reasoning: String,
    statement: String,
    chain: Vec<Cited>,
    fix: String,
    would_confirm: String,
    would_refute: String,
}

pub fn schema() -> Value {
    let (is, nodes) = (|name| ("action", one_of([name])), || ("nodes", list(text())));
    let words = |name| (name, text());
    let link = object([
        words("from"),
        words("relation"),
        words("to"),
        words("file"),
        ("line", integer()),
        words("quote"),
    ]);
    let moves = [
        object([is("load_nodes"), nodes()]),
        object([is("read_file"), words("file"), ("line", integer())]),
        object([is("search"), words("text")]),
        object([is("observe"), words("text"), nodes(), ("citations", citations())]),
        object([is("assume"), words("text"), nodes()]),
        object([is("draw"), words("aspect"), ("links", list(link))]),
        object([
            is("propose"),
            words("reasoning"),
            words("statement"),
            ("chain", citations()),
            words("fix"),
            words("would_confirm"),
            words("would_refute"),
        ]),
        object([is("finish"), words("outcome")]),
    ];
    object([("actions", list(json!({"anyOf": moves})))])
}

fn action(summary: &str, result: impl Into<String>) -> Action {
    Action {
        summary: clip(summary, SUMMARY_CHARS).into_owned(),
        result: result.into(),
        card_refs: Vec::new(),
    }
}

pub fn load(graph: &EvidenceGraph, ids: &[String]) -> Action {
    let (mut card_refs, mut complaints) = (Vec::new(), Vec::new());
    for id in ids {
        match graph.load(id) {
            Some(node) => add_missing(&mut card_refs, node.cards.into_iter().map(|card| card.id)),
            None => complaints.push(clip(id, NAME_CHARS)),
        }
    }
    let result = if complaints.is_empty() {
        String::new()
    } else {
        format!("no such node: {}", some_of(&complaints, 5))
    };
    Action { card_refs, ..action(&format!("load_nodes {}", ids.join(" ")), result) }
}

pub struct Actor<'t, 's, 'a, 'c> {
    pub session: &'t Session<'s, 'a>,
    pub checker: &'t mut Checker<'c>,
    pub pass: &'t Pass,
    pub scout: &'t str,
    pub events: Vec<Event>,
    /// Set once the plan is finished.
    pub outcome: Option<String>,
}

impl Actor<'_, '_, '_, '_> {
    pub fn act(&mut self, moves: Vec<Move>) -> Vec<Action> {
        let excess = moves.len().saturating_sub(MAX_ACTIONS);
        let refusal = (excess > 0)
            .then(|| action(&format!("{excess} more actions"), format!("refused: a turn has {MAX_ACTIONS}")));
        moves.into_iter().take(MAX_ACTIONS).map(|it| self.perform(it)).chain(refusal).collect()
    }

    fn perform(&mut self, wanted: Move) -> Action {
        match wanted {
            Move::LoadNodes { nodes } => load(&self.checker.graph, &nodes),
            Move::ReadFile { file, line } => self.read(&file, line),
            Move::Search { text } => {
                let hits = self
                    .checker
                    .library
                    .map_or(CLOSED.to_owned(), |library| library.search(&text).join("\n"));
                action(&format!("search {text}"), hits)
            }
            Move::Observe { text, nodes, citations } => {
                self.remark(RemarkKind::Observation, &text, nodes, &citations)
            }
            Move::Assume { text, nodes } => self.remark(RemarkKind::Assumption, &text, nodes, &[]),
            Move::Draw { aspect, links } => self.draw(&aspect, &links),
            Move::Propose(proposal) => {
                action(&format!("propose {}", proposal.statement), self.propose(&proposal))
            }
            Move::Finish { outcome } => {
                action(&format!("finish {}", self.outcome.insert(said(&outcome))), "")
            }
        }
    }

    fn read(&mut self, file: &str, line: i64) -> Action {
        let first = u32::try_from(line).unwrap_or(1).max(1);
        let summary = format!("read_file {file} from line {first}");
        match self.checker.cut(file.trim_start_matches("./"), first..=first.saturating_add(READ_LINES - 1)) {
            Some(card) => Action { card_refs: vec![card.id], ..action(&summary, "") },
            None if self.checker.library.is_none() => action(&summary, CLOSED),
            None => action(&summary, "refused: the commit has no text file with such a path and line"),
        }
    }

    fn remark(
        &mut self,
        kind: RemarkKind,
        text: &str,
        mut node_refs: Vec<String>,
        cited: &[Cited],
    ) -> Action {
        let (summary, citations) = (format!("{kind}: {text}"), self.checker.all(cited));
        if kind == RemarkKind::Observation && citations.is_empty() {
            return action(&summary, "refused: no citation is true");
        }
        node_refs.retain(|id| self.checker.graph.node(id).is_some());
        let (model, lane) = (self.pass.model.clone(), self.pass.lane);
        self.events.push(Event::Remarked(Remark {
            kind,
            model,
            lane,
            node_refs,
            text: said(text),
            citations,
        }));
        action(&summary, "")
    }

    fn draw(&mut self, aspect: &str, links: &[Link]) -> Action {
        let short = |text: &str| clip(text.trim(), NAME_CHARS).into_owned();
        let aspect = if aspect.trim().is_empty() { "aspect".to_owned() } else { short(aspect) };
        let (mut nodes, mut edges) = (Vec::new(), Vec::new());
        for link in links.iter().take(MAX_LINKS) {
            let Some(citation) = self.checker.one(&link.cited) else { continue };
            let card_refs = vec![citation.card_id];
            let [from_id, to_id] = [&link.from, &link.to].map(|name| match self.checker.graph.node(name) {
                Some(node) => node.id.clone(),
                None => {
                    let id = short_id(NodeKind::Concept.as_str(), &[&aspect, &gist(name)]);
                    nodes.push(Node {
                        id: id.clone(),
                        kind: NodeKind::Concept,
                        label: short(name),
                        card_refs: card_refs.clone(),
                    });
                    id
                }
            });
            edges.push(Edge {
                from_id,
                to_id,
                relation: short(&link.relation),
                aspect: aspect.clone(),
                card_refs,
            });
        }
        let result = format!("{} of {} links were added", edges.len(), links.len());
        self.events.push(Event::Drew { model: self.pass.model.clone(), lane: self.pass.lane, nodes, edges });
        action(&format!("draw {aspect}"), result)
    }

    /// The answer says nothing of whether another lane has found the same.
    fn propose(&mut self, proposal: &Proposal) -> &'static str {
        let Some((last, before)) =
            proposal.chain.split_last().filter(|_| !proposal.statement.trim().is_empty())
        else {
            return "refused: it needs a statement and a chain";
        };
        let mut chain = self.checker.all(before);
        let Some(cause) = self.checker.one(last) else {
            return "refused: the chain's last citation is not true";
        };
        let hypothesis_id = self.identity(&cause, &proposal.statement);
        let is_it = |it: &Detection| {
            it.citations.last().is_some_and(|own| self.identity(own, &it.statement) == hypothesis_id)
        };
        if self.session.hypotheses().iter().any(|it| {
            is_excluded(it, self.pass)
                && it.detections.iter().any(|detection| detection.lane.is_some() && is_it(detection))
        }) {
            return "refused: that place is dealt with";
        }
        let commit = self.author_of(&cause);
        chain.push(cause);
        if chain[0].kind != CardKind::Log {
            chain.insert(0, self.session.case.card_set.symptom.clone());
        }
        let by = if self.scout == self.pass.model {
            self.scout.to_owned()
        } else {
            format!("{} for {}", self.scout, self.pass.model)
        };
        self.events.push(Event::Found(Box::new(Claim {
            hypothesis_id,
            basis: Basis::Other,
            weight: WEIGHT,
            confidence: Confidence::Low,
            commit,
            fix: said(&proposal.fix),
            would_confirm: said(&proposal.would_confirm),
            would_refute: said(&proposal.would_refute),
            detection: Detection {
                by,
                lane: Some(self.pass.lane),
                round: self.pass.round,
                statement: said(&proposal.statement),
                reasoning: said(&proposal.reasoning),
                citations: chain,
            },
        })));
        "recorded"
    }

    /// Candidates that would change one line are one hypothesis, wherever later commits move that line.
    fn identity(&self, cause: &Citation, statement: &str) -> String {
        let (key, quote) = (&self.session.case.report.triage.dedup_key, without_placeholders(&cause.quote));
        if cause.kind == CardKind::Log {
            return short_id("hyp", &[key, &gist(statement)]);
        }
        let page = self.checker.library.and_then(|library| library.page(&cause.file)).unwrap_or_default();
        let above = page.lines.iter().take(cause.line.saturating_sub(1) as usize);
        let twins = above.filter(|line| without_placeholders(line.trim()) == quote).count();
        short_id("hyp", &[key, &cause.file, &quote, &twins.to_string()])
    }

    /// The commit of the change that wrote or removed the line; empty if no card shows one.
    fn author_of(&self, cause: &Citation) -> String {
        let is_it = |line: &str| {
            line.trim() == cause.quote || line.strip_prefix('+').is_some_and(|it| it.trim() == cause.quote)
        };
        let diffs = self
            .checker
            .graph
            .cards
            .iter()
            .filter(|card| card.kind == CardKind::Diff && card.file == cause.file);
        let mut writers =
            diffs.filter(|card| card.text.lines().filter(|line| !line.starts_with(' ')).any(is_it));
        writers.next().map(|card| card.commit.clone()).unwrap_or_default()
    }
}
