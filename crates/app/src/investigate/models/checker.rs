//! Holds what a model cites against the files and the log, and cuts the cards that it asks for.

use std::ops::RangeInclusive;

use hound_model::inquiry::{Card, CardKind, Citation, EvidenceGraph};
use hound_redact::without_placeholders;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::investigate::card_set::quoting;
use crate::investigate::library::SourceTree;
use crate::llm::schema::{list, object, text};
use crate::render::escape::{self, clip};

/// Models miscount lines, so a quote is looked for this far from its number.
const SLACK_LINES: u32 = 2;
/// A shorter quote must be its whole line.
const SHORTEST_QUOTE: usize = 6;
const MAX_CITATIONS: usize = 12;
const MAX_TEXT_CHARS: usize = 1000;

/// A citation as a model gives it.
#[derive(Deserialize)]
pub struct Cited {
    pub file: String,
    pub line: i64,
    pub quote: String,
    #[serde(default)]
    pub note: String,
}

pub fn integer() -> Value {
    json!({"type": "integer"})
}

pub fn citations() -> Value {
    list(object([("file", text()), ("line", integer()), ("quote", text()), ("note", text())]))
}

/// A model's own words, within bounds.
pub fn said(text: &str) -> String {
    clip(text.trim(), MAX_TEXT_CHARS).into_owned()
}

pub struct Checker<'a> {
    pub graph: EvidenceGraph,
    /// `None` unless the model may read the source.
    pub library: Option<&'a SourceTree>,
    known_cards: usize,
    dropped: u32,
}

impl<'a> Checker<'a> {
    pub fn new(graph: EvidenceGraph, library: Option<&'a SourceTree>) -> Self {
        Self { known_cards: graph.cards.len(), graph, library, dropped: 0 }
    }

    /// The cards that were cut, and how many citations were false.
    pub fn finish(mut self) -> (Vec<Card>, u32) {
        (self.graph.cards.split_off(self.known_cards), self.dropped)
    }

    pub fn cut(&mut self, path: &str, lines: RangeInclusive<u32>) -> Option<Card> {
        self.library?.card(path, lines).inspect(|card| self.graph.add_card(card.clone()))
    }

    /// The true ones; of too many, the last.
    pub fn all(&mut self, cited: &[Cited]) -> Vec<Citation> {
        cited[cited.len().saturating_sub(MAX_CITATIONS)..].iter().filter_map(|it| self.one(it)).collect()
    }

    pub fn one(&mut self, cited: &Cited) -> Option<Citation> {
        let found = self.in_file(cited).or_else(|| self.in_card(cited));
        self.dropped += u32::from(found.is_none());
        found
    }

    fn in_file(&mut self, cited: &Cited) -> Option<Citation> {
        let (library, path) = (self.library?, cited.file.trim_start_matches("./"));
        let page = library.page(path)?;
        let (line, text) = cited.find((1..).zip(page.lines.iter().map(String::as_str)))?;
        let covers = |card: &&Card| {
            card.kind == CardKind::Source
                && card.file == path
                && (card.lines[0]..=card.lines[1]).contains(&line)
        };
        let known = self.graph.cards.iter().filter(covers).min_by_key(|card| card.text.len()).cloned();
        let card = known.or_else(|| self.cut(path, library.lines_around(path, line)))?;
        Some(quoting(&card, line, text, &said(&cited.note)))
    }

    /// A line of the log, or one that a commit wrote or removed.
    fn in_card(&self, cited: &Cited) -> Option<Citation> {
        let mut cards =
            self.graph.cards.iter().filter(|card| card.file == cited.file && card.kind != CardKind::Source);
        cards.find_map(|card| {
            cited.find(card.numbered()).map(|(line, text)| quoting(card, line, text, &said(&cited.note)))
        })
    }
}

impl Cited {
    fn find<'t>(&self, lines: impl Iterator<Item = (u32, &'t str)>) -> Option<(u32, &'t str)> {
        let plain = |text: &str| {
            without_placeholders(&escape::line(text)).split_whitespace().collect::<Vec<_>>().join(" ")
        };
        let (quote, claimed) = (plain(&self.quote), u32::try_from(self.line).ok()?);
        let near = lines.filter(|(number, _)| *number == 0 || number.abs_diff(claimed) <= SLACK_LINES);
        let holds = |text: &str| text == quote || (quote.len() >= SHORTEST_QUOTE && text.contains(&quote));
        near.filter(|(_, text)| !quote.is_empty() && holds(&plain(text)))
            .min_by_key(|(number, _)| number.abs_diff(claimed))
    }
}
