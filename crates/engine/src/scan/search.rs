//! Deals a step's output out to its streams a page at a time, and has each searched.

use std::ops::Range;

use hound_model::ExcerptLine;

use super::copy;
use super::extent::{MAX_BLOCK_ROWS, MAX_LOOK_BACK};
use super::nesting::{self, Nesting};
use super::page::Page;
use super::row::{Emphasis, Row};
use super::sign::{MatchedRows, is_stack_of};
use super::stream::Stream;
use super::stream_search::{MAX_BLOCKS, StreamSearch};
use crate::rules::RuleSet;

/// The lines of any further stream count as its parent's.
const MAX_STREAMS: usize = 200;

pub struct Search<'r> {
    /// A parent comes before its children.
    streams: Vec<StreamSearch<'r>>,
    /// The end of all of them together.
    tail: Vec<ExcerptLine>,
    /// The last page that was dealt had a prefix that only inference finds.
    has_unusual_prefix: bool,
}

impl Default for Search<'_> {
    fn default() -> Self {
        Self { streams: vec![StreamSearch::default()], tail: Vec::new(), has_unusual_prefix: false }
    }
}

/// Of a full page of `rows` rows: from where the next page repeats it, and where its search stops.
///
/// A block that starts near the end may go on, so the next page searches that part.
pub fn overlap(rows: usize) -> Range<usize> {
    let stop = rows - MAX_BLOCK_ROWS.min(rows / 4);
    stop - MAX_LOOK_BACK.min(rows / 4)..stop
}

impl<'r> Search<'r> {
    pub fn full_page(&mut self, page: &Page, rules: &'r RuleSet) {
        let overlap = overlap(page.len());
        if self.streams[0].stream.skimmed && !self.has_unusual_prefix && self.has_nothing_to_skim(page, rules)
        {
            let lines = page.lines().take(overlap.start).filter(|line| !line.is_empty()).count();
            self.streams.iter_mut().for_each(|search| search.stream.progress.skip());
            return self.streams[0].pass_over(lines as u64, page.number(overlap.end));
        }
        let dealt = self.deal(page, overlap.start, rules);
        for (search, rows) in self.streams.iter_mut().zip(dealt).filter(|(_, rows)| !rows.is_empty()) {
            search.read(&MatchedRows::read(rows, rules), page.number(overlap.end), || page.alarms(rules));
        }
        self.prune();
    }

    /// Inferring a page's streams costs more than all else, and most pages of a noisy step are not worth it: no
    /// line of theirs is a landmark, whichever of its prefixes come off.
    fn has_nothing_to_skim(&self, page: &Page, rules: &RuleSet) -> bool {
        let mut scratch = Vec::new();
        let is_landmark = |&number: &u64| {
            let index = page.index_of(number);
            let below = || (index + 1..page.len()).map(|next| page.line(next)).find(|line| !line.is_empty());
            let below = |depth| Some(Row::new(nesting::readings(below()?).take(depth + 1).last()?));
            nesting::readings(page.line(index)).enumerate().any(|(depth, text)| {
                let row = page.row(index, text);
                row.emphasis == Emphasis::Flagged
                    || rules
                        .landmark(row.subject(), || below(depth).map(|row| row.subject()), &mut scratch)
                        .is_some()
                    || self.streams[0].wants_traces()
                        && below(depth).is_some_and(|below| is_stack_of(&row, &below))
            })
        };
        let end: Vec<_> = (page.len().saturating_sub(64)..page.len()).map(|index| page.line(index)).collect();
        !page.alarms(rules).iter().any(is_landmark) && !nesting::share_a_prefix(&end)
    }

    /// Gives the step's streams, and the end of its output.
    pub fn last_page(mut self, page: &Page, rules: &'r RuleSet) -> (Vec<Stream<'r>>, Vec<ExcerptLine>) {
        let dealt = self.deal(page, page.len(), rules);
        for (search, rows) in self.streams.iter_mut().zip(dealt) {
            search.finish(&MatchedRows::read(rows, rules));
        }
        self.prune();
        let length = self.streams[0].stream.length;
        let streams = self
            .streams
            .into_iter()
            .map(|search| Stream { outlived_by: length - search.end, ..search.stream });
        (streams.collect(), self.tail)
    }

    /// The rows of each stream. Those from `repeated` on are on the next page too, and are counted there.
    fn deal<'a>(&mut self, page: &'a Page, repeated: usize, rules: &RuleSet) -> Vec<Vec<Row<'a>>> {
        let nesting = Nesting::infer(page.lines(), rules);
        let sources = self.streams_of(&nesting);
        self.has_unusual_prefix = nesting.has_unusual_prefix;
        let mut dealt = vec![Vec::new(); self.streams.len()];
        let mut positions: Vec<_> = self.streams.iter().map(|search| search.stream.length).collect();
        let mut recent = Vec::new();
        for (index, line) in nesting.lines.iter().enumerate() {
            let (stream, label) = sources[line.source];
            let row = Row { position: positions[stream], label, ..page.row(index, line.text) };
            dealt[stream].push(row);
            if row.is_blank() {
                continue;
            }
            recent.extend((repeated == page.len()).then_some(row));
            let mut within = Some(stream);
            let end = positions[0] + 1;
            while let Some(at) = within {
                positions[at] += 1;
                let search = &mut self.streams[at];
                if index < repeated {
                    (search.stream.length, search.end) = (positions[at], end);
                }
                within = search.parent;
            }
        }
        self.tail = copy::tail(&recent);
        dealt
    }

    /// For each source, its stream and its innermost name. A source without siblings is read as part of its parent,
    /// since nothing can have come between its lines.
    fn streams_of<'a>(&mut self, nesting: &Nesting<'a>) -> Vec<(usize, &'a [u8])> {
        let mut found = vec![(0, &b""[..])];
        for source in &nesting.sources[1..] {
            let (parent, outer_label) = found[source.parent];
            let name = String::from_utf8_lossy(source.name);
            let is_it = |search: &StreamSearch| {
                search.parent == Some(parent) && search.stream.path.last().is_some_and(|last| *last == name)
            };
            let stream = self.streams.iter().position(is_it).unwrap_or_else(|| {
                let has_siblings = nesting.sources[source.parent].children > 1;
                if !has_siblings || self.streams.len() == MAX_STREAMS {
                    return parent;
                }
                let path =
                    self.streams[parent].stream.path.iter().cloned().chain([name.to_string()]).collect();
                self.streams.push(StreamSearch::within(parent, path));
                self.streams.len() - 1
            });
            found.push((stream, if name.contains(char::is_alphabetic) { source.name } else { outer_label }));
        }
        found
    }

    /// The streams share one allowance of blocks.
    fn prune(&mut self) {
        const FEW: usize = 20;
        let counts = self.streams.iter().map(|search| search.stream.blocks.len());
        let sharers = counts.clone().filter(|&count| count > FEW).count();
        if counts.sum::<usize>() > MAX_BLOCKS {
            self.streams.iter_mut().for_each(|search| search.prune(sharers.max(1)));
        }
    }
}
