//! An inquiry's graph, and the cards that it cites.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::VERSION;

/// A graph, with the cards that it cites.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct EvidenceGraph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub cards: Vec<Card>,
}

impl EvidenceGraph {
    pub fn node(&self, id: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.id == id)
    }

    pub fn card(&self, id: &str) -> Option<&Card> {
        self.cards.iter().find(|card| card.id == id)
    }

    /// A node with its edges, and exactly the cards of both, in file order.
    pub fn load(&self, id: &str) -> Option<LoadedNode> {
        let node = self.node(id)?.clone();
        let edges: Vec<_> =
            self.edges.iter().filter(|edge| edge.from_id == id || edge.to_id == id).cloned().collect();
        let is_cited = |card: &&Card| {
            node.card_refs.contains(&card.id) || edges.iter().any(|edge| edge.card_refs.contains(&card.id))
        };
        let mut cards: Vec<_> = self.cards.iter().filter(is_cited).cloned().collect();
        cards.sort_by(|a, b| (&a.file, a.lines, &a.id).cmp(&(&b.file, b.lines, &b.id)));
        Some(LoadedNode { version: VERSION, node, edges, cards })
    }

    pub fn add_card(&mut self, card: Card) {
        if self.card(&card.id).is_none() {
            self.cards.push(card);
        }
    }

    /// A node that is there already gains the cards.
    pub fn add_node(&mut self, node: Node) {
        match self.nodes.iter_mut().find(|it| it.id == node.id) {
            Some(known) => add_missing(&mut known.card_refs, node.card_refs),
            None => self.nodes.push(node),
        }
    }

    /// An edge that is there already gains the cards.
    pub fn add_edge(&mut self, edge: Edge) {
        let key = (&edge.from_id, &edge.to_id, &edge.relation, &edge.aspect);
        match self
            .edges
            .iter_mut()
            .find(|edge| (&edge.from_id, &edge.to_id, &edge.relation, &edge.aspect) == key)
        {
            Some(known) => add_missing(&mut known.card_refs, edge.card_refs),
            None => self.edges.push(edge),
        }
    }
}

pub fn add_missing<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LoadedNode {
    pub version: u32,
    pub node: Node,
    pub edges: Vec<Edge>,
    pub cards: Vec<Card>,
}

vocabulary! {
    CardKind {
        Log = "log",
        Source = "source",
        Diff = "diff",
    }
}

/// A slice of a log, of a tracked file, or of what a commit did to one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    pub id: String,
    pub kind: CardKind,
    pub file: String,
    /// Empty for a log.
    pub commit: String,
    /// The first and the last, counted from 1; for a diff, in the file after the commit. 0 in a report's message.
    pub lines: [u32; 2],
    /// Where those lines start and end in the file, before redaction. Null for a log that cannot be read again.
    pub bytes: Option<[u64; 2]>,
    /// Redacted. Each line of a diff starts with `+`, `-` or a space.
    pub text: String,
}

impl Card {
    /// A removed line has the number of the line that took its place.
    pub fn numbered(&self) -> impl Iterator<Item = (u32, &str)> {
        self.text.split('\n').scan(self.lines[0], |next, text| {
            let (number, is_removed) = (*next, self.kind == CardKind::Diff && text.starts_with('-'));
            *next += u32::from(number > 0 && !is_removed);
            Some((number, text))
        })
    }

    /// `src/cart.py:10-14`
    pub fn place(&self) -> String {
        match self.lines {
            [first, last] if first == 0 || last < first => self.file.clone(),
            [first, last] if first == last => format!("{}:{first}", self.file),
            [first, last] => format!("{}:{first}-{last}", self.file),
        }
    }
}

vocabulary! {
    NodeKind {
        Failure = "failure",
        Step = "step",
        Test = "test",
        Frame = "frame",
        Symbol = "symbol",
        File = "file",
        Commit = "commit",
        Dependency = "dependency",
        Owner = "owner",
        /// Part of an aspect graph, which a model drew.
        Concept = "concept",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub id: String,
    pub kind: NodeKind,
    pub label: String,
    pub card_refs: Vec<String>,
}

/// Points from the symptom towards a cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    pub from_id: String,
    pub to_id: String,
    pub relation: String,
    /// The name of a model's graph; empty in the one that the analysis gives.
    pub aspect: String,
    pub card_refs: Vec<String>,
}
