//! An inquiry's events, in memory and in the store.

use std::hash::{BuildHasher, RandomState};

use hound_history::store::{Store, StoreError};
use hound_model::inquiry::{EvidenceGraph, Lane};
use hound_model::inquiry_journal::{Entry, Event};
use hound_redact::{Policy, Redactor};

pub struct Journal<'a> {
    /// Oldest first.
    pub entries: Vec<Entry>,
    pub commit: String,
    key: String,
    /// Where entries are added, with the redaction that a store always gets.
    store: Option<(&'a Store, Redactor)>,
    /// Tells this process's entries from another's.
    writer: u64,
    written: usize,
}

impl<'a> Journal<'a> {
    /// Without a store, entries last as long as the process.
    pub fn open(key: &str, commit: &str, store: Option<(&'a Store, &Policy)>) -> Result<Self, StoreError> {
        Ok(Self {
            entries: store.map(|(store, _)| store.journal(key)).transpose()?.unwrap_or_default(),
            commit: commit.to_owned(),
            key: key.to_owned(),
            store: store.map(|(store, policy)| (store, Redactor::new(policy))),
            writer: RandomState::new().hash_one(std::process::id()),
            written: 0,
        })
    }

    /// Adds all of the events or none.
    pub fn add(&mut self, events: Vec<Event>, from_source: bool) -> Result<(), StoreError> {
        let (writer, numbers) = (self.writer, self.written..);
        self.written += events.len();
        self.put(numbers.map(|number| format!("{writer:x}-{number}")).zip(events).collect(), from_source)
    }

    /// Like [`Self::add`], but each event replaces the earlier one of its name.
    pub fn put(&mut self, events: Vec<(String, Event)>, from_source: bool) -> Result<(), StoreError> {
        let entry = |(id, event)| Entry { id, commit: self.commit.clone(), from_source, event };
        let entries: Vec<_> = events.into_iter().map(entry).collect();
        if let Some((store, redactor)) = &mut self.store {
            store.add_to_journal(&self.key, &redactor.seal(entries))?;
            // This also brings in what other processes have added.
            self.entries = store.journal(&self.key)?;
            return Ok(());
        }
        for entry in entries {
            match self.entries.iter_mut().find(|it| it.id == entry.id) {
                Some(earlier) => *earlier = entry,
                None => self.entries.push(entry),
            }
        }
        Ok(())
    }

    /// Of every commit.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.entries.iter().map(|entry| &entry.event)
    }

    /// Of the commit that is being read.
    pub fn current(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.commit == self.commit)
    }
}

/// Adds the cards that were cut later, and the aspect graphs of the lanes that `is_shown` accepts.
pub fn extend<'e>(
    graph: &mut EvidenceGraph,
    entries: impl Iterator<Item = &'e Entry>,
    is_shown: impl Fn(&str, Lane) -> bool,
) {
    for entry in entries {
        match &entry.event {
            Event::Cut(card) => graph.add_card(card.clone()),
            Event::Drew { model, lane, nodes, edges } if is_shown(model, *lane) => {
                nodes.iter().for_each(|node| graph.add_node(node.clone()));
                let is_whole = |id| graph.node(id).is_some();
                let edges: Vec<_> = edges
                    .iter()
                    .filter(|edge| is_whole(&edge.from_id) && is_whole(&edge.to_id))
                    .cloned()
                    .collect();
                edges.into_iter().for_each(|edge| graph.add_edge(edge));
            }
            _ => {}
        }
    }
}
