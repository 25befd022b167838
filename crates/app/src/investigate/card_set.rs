//! Gives the weightiest pieces their cards, and draws the graph that cites them.

use std::cmp::Reverse;
use std::collections::HashMap;

use hound_context::checkout::owners_file;
use hound_model::inquiry::{Card, CardKind, Citation, Edge, EvidenceGraph, Node, NodeKind};
use hound_model::{Failure, Report};
use hound_util::sort::Order;

use super::library::SourceTree;
use super::pieces::{Cut, Hop, Piece, Route, weight};
use super::relatives::MAX_SEARCHED_FILES;
use super::{changes, relatives};
use crate::render::count;

/// The text of all the cards that are chosen without a model.
const MAX_CARD_BYTES: usize = 16_000;
const MAX_LOG_BYTES: usize = 5000;
const MAX_CARDS: usize = 60;
/// Changes that nothing links to the failure.
const MAX_UNLINKED: usize = 4;
/// Cards that turn out too large before the search for one that fits is given up.
const MAX_MISFITS: usize = 20;
pub const TEAM_CONTEXT: &str = ".hound/context.md";
const MAX_TEAM_CONTEXT_LINES: u32 = 200;

/// All that is known without a model.
pub struct CardSet {
    pub graph: EvidenceGraph,
    /// The cause's line in the log.
    pub symptom: Citation,
    /// Weightiest first.
    pub trails: Vec<Trail>,
    /// The card of [`TEAM_CONTEXT`].
    pub team_context: Option<Card>,
    pub notes: Vec<String>,
    failure: String,
    chains: HashMap<String, Vec<Citation>>,
}

/// A piece that got a card, with the lines that lead from the symptom to it.
pub struct Trail {
    pub piece: Piece,
    pub chain: Vec<Citation>,
}

impl CardSet {
    /// `log` holds at least one card.
    pub fn new(report: &Report, log: Vec<Card>, library: Option<&SourceTree>) -> Self {
        let failure = &report.failure;
        let symptom = symptom(failure, &log[0]);
        let root = Hop::new("", NodeKind::Failure, &report.triage.dedup_key, "");
        let mut card_set = Self {
            graph: EvidenceGraph::default(),
            chains: HashMap::from([(root.id.clone(), vec![symptom.clone()])]),
            failure: root.id.clone(),
            trails: Vec::new(),
            team_context: None,
            notes: Vec::new(),
            symptom,
        };
        for card in log {
            if card_set.graph.cards.is_empty() || card_set.bytes() + card.text.len() <= MAX_LOG_BYTES {
                card_set
                    .graph
                    .add_node(node(&Hop { label: card_set.symptom.quote.clone(), ..root.clone() }, &card.id));
                card_set.graph.add_card(card);
            }
        }
        if let Some(library) = library {
            card_set.add_source(report, library);
        }
        card_set.add_facts_of_log(report);
        card_set
    }

    fn bytes(&self) -> usize {
        self.graph.cards.iter().map(|card| card.text.len()).sum()
    }

    fn add_facts_of_log(&mut self, report: &Report) {
        let failure = &report.failure;
        let lacks = |kind| !self.graph.nodes.iter().any(|node| node.kind == kind);
        let tests = failure.failed_tests.iter().take(usize::from(lacks(NodeKind::Test)));
        let frames =
            failure.stacktrace.iter().filter(|it| !it.library).take(usize::from(lacks(NodeKind::Frame)));
        let mut hops: Vec<_> =
            failure.step.iter().map(|step| Hop::new("happens in", NodeKind::Step, "", step)).collect();
        hops.extend(tests.map(|test| Hop::new("fails in", NodeKind::Test, &test.file, &test.name)));
        hops.extend(
            frames.map(|it| Hop::new("fails at", NodeKind::Frame, "", &format!("{}:{}", it.file, it.line))),
        );
        let drift = report.context.drift.iter().take(super::leads::MAX_DRIFT);
        hops.extend(drift.map(|drift| Hop::new("runs with", NodeKind::Dependency, "", &drift.name)));
        let (failure, card) = (self.failure.clone(), self.symptom.card_id.clone());
        hops.iter().for_each(|hop| self.link(&failure, hop, &card, &card));
    }

    fn add_source(&mut self, report: &Report, library: &SourceTree) {
        let mut route = Route::of(&report.failure, library);
        if route.stops.is_empty() {
            self.notes.push("the failure names no tracked file, so only the change was read".to_owned());
        }
        self.notes.extend(
            route
                .is_cut_short
                .then(|| "only the nearest definitions that the failing code uses were followed".to_owned()),
        );
        let changes = changes::changes(&report.failure, &route, library);
        let (relatives, is_cut_short) = relatives::relatives(&report.failure, &route, library);
        self.notes.extend(is_cut_short.then(|| {
            format!("only the nearest {MAX_SEARCHED_FILES} test files and settings files were searched")
        }));
        self.add_owners(report, library);
        let pieces: Vec<_> = route.pieces.drain(..).chain(changes).chain(relatives).collect();
        let cards = self.choose(&pieces, library);
        // In their own order, a piece comes after the one that leads to it.
        for (piece, card) in pieces.into_iter().zip(cards) {
            card.into_iter().zip([piece]).for_each(|(card, piece)| self.draw(piece, &card));
        }
        self.trails.order_by_key(|trail| Reverse(trail.piece.weight));
        self.add_team_context(library);
    }

    /// For each piece, its card if there is room.
    fn choose(&mut self, pieces: &[Piece], library: &SourceTree) -> Vec<Option<Card>> {
        let mut order: Vec<_> = pieces.iter().enumerate().collect();
        order.order_by_key(|(_, piece)| Reverse(piece.weight));
        let (mut chosen, mut misfits, mut unlinked, mut left_out) = (vec![None; pieces.len()], 0, 0, 0);
        for (at, piece) in order {
            unlinked += usize::from(piece.weight == weight::UNLINKED_CHANGE);
            if misfits >= MAX_MISFITS || unlinked > MAX_UNLINKED || self.graph.cards.len() >= MAX_CARDS {
                left_out += 1;
                continue;
            }
            let card = match &piece.cut {
                Cut::Lines { path, lines } => library.card(path, lines.clone()),
                Cut::Change { commit, change, hunk } => library.diff_card(&commit.id, change, hunk),
            };
            let Some(card) = card else { continue };
            if self.graph.card(&card.id).is_some() || self.bytes() + card.text.len() <= MAX_CARD_BYTES {
                self.graph.add_card(card.clone());
                chosen[at] = Some(card);
            } else {
                (misfits, left_out) = (misfits + 1, left_out + 1);
            }
        }
        let note =
            || format!("no card was made of {} with a weaker link to the failure", count(left_out, "slice"));
        self.notes.extend((left_out > 0).then(note));
        chosen
    }

    fn draw(&mut self, piece: Piece, card: &Card) {
        let mut from = piece
            .from
            .clone()
            .filter(|id| self.chains.contains_key(id))
            .unwrap_or_else(|| self.failure.clone());
        let mut chain = self.chains[&from].clone();
        // A use shows in the card of its user.
        let of_user = chain.last().map_or(&card.id, |it| &it.card_id).clone();
        chain.push(cite(card, piece.line, &piece.note));
        for hop in &piece.hops {
            self.link(&from, hop, &card.id, if hop.relation == Hop::USES { &of_user } else { &card.id });
            self.chains.entry(hop.id.clone()).or_insert_with(|| chain.clone());
            from.clone_from(&hop.id);
        }
        if card.kind == CardKind::Source && piece.hops.iter().all(|hop| hop.kind != NodeKind::File) {
            self.link(&from, &Hop::file("defined in", &card.file), &card.id, &card.id);
        }
        self.trails.push(Trail { piece, chain });
    }

    fn link(&mut self, from: &str, hop: &Hop, of_node: &str, of_edge: &str) {
        self.graph.add_node(node(hop, of_node));
        self.graph.add_edge(Edge {
            from_id: from.to_owned(),
            to_id: hop.id.clone(),
            relation: hop.relation.to_owned(),
            aspect: String::new(),
            card_refs: vec![of_edge.to_owned()],
        });
    }

    fn add_owners(&mut self, report: &Report, library: &SourceTree) {
        let file = owners_file::find(&library.snapshot, &report.context.run.provider);
        let Some((path, text)) = file.and_then(|(path, _)| Some((path, library.snapshot.text(path)?))) else {
            return;
        };
        let failure = self.failure.clone();
        for owner in &report.context.owners {
            let naming = (1..)
                .zip(text.content.lines())
                .filter(|(_, line)| line.split_whitespace().any(|it| it == owner));
            let card = naming.last().and_then(|(line, _)| library.card(path, line..=line));
            let Some(card) = card.filter(|card| self.bytes() + card.text.len() <= MAX_CARD_BYTES / 2) else {
                continue;
            };
            self.link(&failure, &Hop::new("owned by", NodeKind::Owner, "", owner), &card.id, &card.id);
            self.graph.add_card(card);
        }
    }

    fn add_team_context(&mut self, library: &SourceTree) {
        let Some(card) = library.card(TEAM_CONTEXT, 1..=MAX_TEAM_CONTEXT_LINES) else {
            let is_untracked = !library.snapshot.tracks(TEAM_CONTEXT)
                && library.snapshot.repository.root().join(TEAM_CONTEXT).exists();
            self.notes.extend(
                is_untracked.then(|| format!("{TEAM_CONTEXT} is not in the commit, so it was not read")),
            );
            return;
        };
        let is_longer = library.card(TEAM_CONTEXT, MAX_TEAM_CONTEXT_LINES + 1..=u32::MAX).is_some();
        self.notes.extend(
            is_longer.then(|| format!("only {MAX_TEAM_CONTEXT_LINES} lines of {TEAM_CONTEXT} were read")),
        );
        self.graph.add_card(card.clone());
        self.team_context = Some(card);
    }
}

/// A report's message has no line numbers, so its words are looked for.
fn symptom(failure: &Failure, card: &Card) -> Citation {
    const NOTE: &str = "the symptom";
    let is_message = |(_, text): &(u32, &str)| !failure.message.is_empty() && text.contains(&failure.message);
    match card.numbered().find(is_message).filter(|_| failure.line.is_none()) {
        Some((line, text)) => quoting(card, line, text, NOTE),
        None => cite(card, failure.line.unwrap_or(0) as u32, NOTE),
    }
}

fn node(hop: &Hop, card: &str) -> Node {
    Node { id: hop.id.clone(), kind: hop.kind, label: hop.label.clone(), card_refs: vec![card.to_owned()] }
}

/// Of a diff, the line that was added there, or else the one that was removed.
fn cite(card: &Card, line: u32, note: &str) -> Citation {
    let likeness = |&(number, text): &(u32, &str)| {
        let mark = text.chars().next().filter(|_| card.kind == CardKind::Diff);
        (mark == Some(' '), !text.contains(char::is_alphanumeric), mark == Some('-'), number.abs_diff(line))
    };
    let (line, text) = card.numbered().min_by_key(likeness).unwrap_or_default();
    quoting(card, line, text, note)
}

pub fn quoting(card: &Card, line: u32, text: &str, note: &str) -> Citation {
    let (card_id, file) = (card.id.clone(), card.file.clone());
    Citation { card_id, kind: card.kind, file, line, quote: text.trim().to_owned(), note: note.to_owned() }
}
