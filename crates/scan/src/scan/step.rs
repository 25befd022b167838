//! One step of a job: gathers its output, and has it searched if the step matters.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::thread::{Scope, ScopedJoinHandle};

use hound_model::ExcerptLine;

use super::block::Block;
use super::copy;
use super::page::Page;
use super::row::{Emphasis, Row};
use super::search::{self, Search};
use super::stream::Stream;
use crate::rules::{RuleSet, Strength};

const FEW_LINES: usize = 3;
const SCRIPT_LINES: usize = 12;
/// How much output waits for its step's outcome, and how many pages wait for the second thread after that.
const WAITING_BYTES: usize = 10 << 20;
const QUEUED_PAGES: usize = 4;

/// A step that failed, or that may have.
#[derive(Debug, Default)]
pub struct Step<'r> {
    /// Unredacted; empty in a log without steps.
    pub name: String,
    /// The runner said so.
    pub failed: bool,
    /// The runner said that it did not. It is kept for what it says of another step.
    pub passed: bool,
    pub exit_code: Option<i32>,
    /// It runs after the job's work, or only reports on it.
    pub cleanup: bool,
    /// Which of the file's jobs it belongs to.
    pub job: usize,
    /// How many ordinary steps passed before it.
    pub passed_before: usize,
    /// Its own comes first, and a parent before its children.
    pub streams: Vec<Stream<'r>>,
    /// The end of its echoed script.
    pub script: Vec<ExcerptLine>,
    /// The end of its output.
    pub tail: Vec<ExcerptLine>,
}

impl<'r> Step<'r> {
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block<'r>> {
        self.streams.iter().flat_map(|stream| &stream.blocks)
    }

    pub fn is_skimmed(&self) -> bool {
        self.streams.iter().any(|stream| stream.skimmed)
    }

    /// It failed with hardly a word, as one does that only checks how an earlier step went.
    pub fn is_terse(&self) -> bool {
        let explains = |block: &Block| block.is_candidate() && block.strength >= Strength::Likely;
        let is_short = self.streams.iter().all(|stream| stream.length <= FEW_LINES as u64);
        self.failed && !self.cleanup && is_short && !self.blocks().any(explains)
    }

    /// Its command prints a log that was written elsewhere.
    pub fn prints_a_log(&self) -> bool {
        let has = |words: &[&str]| self.name.split_whitespace().any(|word| words.contains(&word));
        has(&["cat", "tail", "journalctl"])
            || (has(&["docker", "docker-compose", "kubectl"]) && has(&["logs"]))
    }
}

/// Full pages wait, since the step may yet pass. Too many to hold are searched on a second thread.
pub struct StepReader<'scope, 'r> {
    pub step: Step<'r>,
    pub page: Page,
    waiting: Vec<Page>,
    /// Emptied pages, for their memory.
    spare: Vec<Page>,
    /// The last step that passed and printed something, with the end of its output.
    previous: Option<(Step<'r>, Page)>,
    rules: &'r RuleSet,
    threads: &'scope Scope<'scope, 'r>,
    searching: Option<Searcher<'scope, 'r>>,
}

/// The second thread. It takes full pages, gives one back for its memory when there is room, and ends with the search so far.
struct Searcher<'scope, 'r> {
    full: SyncSender<Page>,
    searched: Receiver<Page>,
    thread: ScopedJoinHandle<'scope, Search<'r>>,
}

impl<'scope, 'r> StepReader<'scope, 'r> {
    pub fn new(rules: &'r RuleSet, threads: &'scope Scope<'scope, 'r>) -> Self {
        let (step, page, waiting, spare) = Default::default();
        Self { step, page, waiting, spare, previous: None, rules, threads, searching: None }
    }

    pub fn push(&mut self, number: u64, text: &[u8], emphasis: Emphasis) {
        if self.page.is_full() {
            self.turn_page();
        }
        self.page.push(number, text, emphasis);
    }

    pub fn push_script(&mut self, number: u64, text: &[u8]) {
        if self.step.script.len() == SCRIPT_LINES {
            self.step.script.remove(0);
        }
        self.step.script.push(copy::line(&Row { number, text, ..Row::default() }));
    }

    pub fn forget_echo(&mut self, lines: usize) {
        if self.is_on_first_page() {
            self.page.forget(lines);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.page.is_blank() && self.is_on_first_page()
    }

    fn is_on_first_page(&self) -> bool {
        self.waiting.is_empty() && self.searching.is_none()
    }

    /// Starts the next step, and holds on to this one in case the next only passes its failure on.
    pub fn pass(&mut self) {
        if self.page.len() > FEW_LINES && !self.step.cleanup {
            let page = self.previous.take().map(|(_, page)| page).unwrap_or_default();
            self.previous = Some((std::mem::take(&mut self.step), std::mem::replace(&mut self.page, page)));
        }
        self.reset();
    }

    /// The step that passed before the one just finished, searched if that one `needs` it.
    pub fn take_previous(&mut self, needs: bool) -> Option<Step<'r>> {
        let (step, page) = self.previous.take().filter(|_| needs)?;
        Some(searched(Step { passed: true, ..step }, Search::default(), &page, self.rules))
    }

    /// Starts the next step, keeping the page's memory.
    fn reset(&mut self) {
        self.search_so_far();
        self.spare.append(&mut self.waiting);
        self.page.forget(usize::MAX);
        self.step = Step::default();
    }

    pub fn finish(&mut self) -> Step<'r> {
        let mut search = self.search_so_far();
        self.waiting.iter().for_each(|page| search.full_page(page, self.rules));
        let step = searched(std::mem::take(&mut self.step), search, &self.page, self.rules);
        self.reset();
        step
    }

    fn turn_page(&mut self) {
        let returned = || self.searching.as_ref()?.searched.try_recv().ok();
        let mut next = self.spare.pop().or_else(returned).unwrap_or_default();
        next.restart_from(&self.page, search::overlap(self.page.len()).start);
        let page = std::mem::replace(&mut self.page, next);
        let Some(Searcher { full, .. }) = &self.searching else {
            self.waiting.push(page);
            if self.waiting.iter().map(Page::size).sum::<usize>() >= WAITING_BYTES {
                self.start_searching();
            }
            return;
        };
        // Rather than wait for the second thread, take some of its next work. If it has panicked, the join says so.
        if let Err(TrySendError::Full(page)) = full.try_send(page) {
            page.hits(self.rules);
            let _ = full.send(page);
        }
    }

    fn start_searching(&mut self) {
        let ((full, queue), (give_back, searched)) =
            (mpsc::sync_channel(QUEUED_PAGES), mpsc::sync_channel(QUEUED_PAGES));
        let (waiting, rules) = (std::mem::take(&mut self.waiting), self.rules);
        let thread = self.threads.spawn(move || {
            let mut search = Search::of_huge_step();
            for page in waiting.into_iter().chain(queue) {
                search.full_page(&page, rules);
                let _ = give_back.try_send(page);
            }
            search
        });
        self.searching = Some(Searcher { full, searched, thread });
    }

    fn search_so_far(&mut self) -> Search<'r> {
        let Some(Searcher { full, searched, thread }) = self.searching.take() else {
            return Search::default();
        };
        drop(full);
        self.spare.extend(searched);
        thread.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}

fn searched<'r>(step: Step<'r>, search: Search<'r>, last_page: &Page, rules: &'r RuleSet) -> Step<'r> {
    let (streams, tail) = search.last_page(last_page, rules);
    Step { streams, tail, ..step }
}
