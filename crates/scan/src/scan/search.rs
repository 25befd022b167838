//! Deals a step's output out to its streams a page at a time, and has each searched.

use std::ops::Range;

use hound_model::ExcerptLine;

use super::extent::{MAX_BLOCK_ROWS, MAX_LOOK_BACK};
use super::nesting::Nesting;
use super::page::Page;
use super::row::Row;
use super::sign::MatchedRows;
use super::stream::Stream;
use super::stream_search::{MAX_BLOCKS, StreamSearch};
use super::{copy, windows};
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
    /// The step is so long that reading all of it would take noticeable time.
    is_huge: bool,
}

impl Default for Search<'_> {
    fn default() -> Self {
        Self {
            streams: vec![StreamSearch::default()],
            tail: Vec::new(),
            has_unusual_prefix: false,
            is_huge: false,
        }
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
    /// It skims a stream that turns out to be noisy, and skips the middle of a flood.
    pub fn of_huge_step() -> Self {
        Self { is_huge: true, ..Self::default() }
    }

    pub fn full_page(&mut self, page: &Page, rules: &'r RuleSet) {
        let root = &self.streams[0];
        // The step has more sure failures than are kept, so only its end can add anything.
        if self.is_huge && root.stream.omitted > 0 {
            return self.pass_over(page, 0..page.len());
        }
        let may_skip = root.stream.skimmed && !self.has_unusual_prefix;
        let Some(windows) = may_skip.then(|| windows::of(page, root.wants_traces(), rules)).flatten() else {
            self.has_unusual_prefix = self.read(page, 0..page.len(), rules);
            return self.prune();
        };
        let mut done = 0;
        for window in windows {
            self.pass_over(page, done..window.start);
            done = window.end;
            self.read(page, window, rules);
        }
        self.pass_over(page, done..page.len());
        self.prune();
    }

    /// Searches these lines of a full page. True if they have a prefix that only inference finds.
    fn read(&mut self, page: &Page, lines: Range<usize>, rules: &'r RuleSet) -> bool {
        let overlap = overlap(page.len());
        let (stop, nesting) =
            (page.number(lines.end.min(overlap.end)), Nesting::infer(page.lines_in(lines.clone()), rules));
        let dealt = self.deal(page, lines.start, &nesting, overlap.start);
        let alarms = || page.alarms(lines.clone(), rules).iter().map(|&index| page.number(index)).collect();
        for (search, rows) in self.streams.iter_mut().zip(dealt).filter(|(_, rows)| !rows.is_empty()) {
            search.read(&MatchedRows::read(rows, rules), stop, alarms);
            search.stream.skimmed |= self.is_huge && search.is_noisy();
        }
        nesting.has_unusual_prefix
    }

    fn pass_over(&mut self, page: &Page, lines: Range<usize>) {
        let overlap = overlap(page.len());
        if !lines.is_empty() {
            let counted = page
                .lines_in(lines.start..lines.end.min(overlap.start))
                .filter(|line| !line.is_empty())
                .count();
            self.streams.iter_mut().for_each(|search| search.stream.progress.skip());
            self.streams[0].pass_over(counted as u64, page.number(lines.end.min(overlap.end)));
        }
    }

    /// Gives the step's streams, and the end of its output.
    pub fn last_page(mut self, page: &Page, rules: &'r RuleSet) -> (Vec<Stream<'r>>, Vec<ExcerptLine>) {
        let dealt = self.deal(page, 0, &Nesting::infer(page.lines(), rules), page.len());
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

    /// The rows of each stream, where `nesting` has the page's lines from `first` on. Those from `repeated` on are on
    /// the next page too, and are counted there.
    fn deal<'a>(
        &mut self,
        page: &'a Page,
        first: usize,
        nesting: &Nesting<'a>,
        repeated: usize,
    ) -> Vec<Vec<Row<'a>>> {
        let sources = self.streams_of(nesting);
        let mut dealt = vec![Vec::new(); self.streams.len()];
        let mut positions: Vec<_> = self.streams.iter().map(|search| search.stream.length).collect();
        let mut recent = Vec::new();
        for (index, line) in (first..).zip(&nesting.lines) {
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
