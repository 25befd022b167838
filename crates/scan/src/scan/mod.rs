//! One pass over a log: its runner, the steps that failed, and the blocks of output that could say why.

mod baseline;
mod block;
mod chunks;
mod copy;
mod examples;
mod exit;
mod extent;
mod focus;
pub mod frames;
mod headings;
mod lines;
mod nesting;
mod page;
mod prefix;
mod progress;
mod quoted;
pub mod range;
mod row;
mod rspec_outline;
mod runner;
mod scanner;
mod search;
mod sign;
mod step;
mod stock_words;
mod stream;
mod stream_search;
mod transport;
mod versions;
mod windows;

use std::io::{self, Read};

use hound_redact::{Masks, SecretTracker};

pub use baseline::{Baseline, MAX_DISTINCT_LINES};
pub use block::Block;
pub use examples::check_examples;
pub use exit::CommandExit;
pub use focus::{is_about_source, is_assertion};
pub use row::{Emphasis, Row};
pub use runner::{Profile, Verdict};
pub use step::Step;
pub use stock_words::names_something;
pub use stream::Stream;
pub use transport::Cleaner;
pub use versions::Versions;

use crate::rules::RuleSet;
use scanner::Scanner;
use step::StepReader;

#[derive(Default)]
pub struct Scan<'r> {
    pub runner: Option<&'static Profile>,
    pub verdict: Option<Verdict>,
    /// The runner began a job or a step, and the log stops before it says how that ended.
    pub is_cut: bool,
    /// The steps that failed or may have, in order.
    pub steps: Vec<Step<'r>>,
    /// What it says that it installed and ran on. Only gathered for comparison with a baseline.
    pub versions: Versions,
    /// The values that it told its runner to mask, in any step. The lines kept here may hold them.
    pub masks: Masks,
    /// Limits that took effect.
    pub warnings: Vec<String>,
}

/// Reads a log to its end. It is taken for UTF-8, and may be anything.
///
/// `reader` is not generic, since the scanner would then be compiled in the caller's crate, which is optimised for size.
pub fn scan<'r>(
    reader: &mut dyn Read,
    rules: &'r RuleSet,
    baseline: Option<&Baseline>,
) -> io::Result<Scan<'r>> {
    std::thread::scope(|threads| {
        let mut scanner = Scanner::new(StepReader::new(rules, threads), baseline);
        let (mut cleaner, mut tracker) = (Cleaner::default(), SecretTracker::default());
        let shortened = lines::for_each_hinted_line(reader, |raw, hints| {
            let mut line = cleaner.clean_searched(raw, hints.control);
            line.text = tracker.read_searched(line.text, hints.mark || line.is_rewritten);
            scanner.read(line);
        })?;
        let mut scan = scanner.finish();
        scan.masks = tracker.take_masks();
        if shortened > 0 {
            let limit = lines::MAX_LINE / 1024;
            scan.warnings.push(format!(
                "only the start and the end were read of {shortened} line(s) over {limit} KiB"
            ));
        }
        Ok(scan)
    })
}

/// Reads `text` as what one failed test printed. None if it is blank.
pub fn scan_test_output<'r>(text: &str, rules: &'r RuleSet) -> Option<Block<'r>> {
    let page = page_of(text);
    let nesting = nesting::Nesting::infer(page.lines(), rules);
    let rows = nesting.lines.iter().enumerate().map(|(index, line)| page.row(index, line.text));
    block::test_output(&sign::MatchedRows::read(rows.collect(), rules))
}

fn page_of(text: &str) -> page::Page {
    let (mut cleaner, mut tracker, mut page) =
        (Cleaner::default(), SecretTracker::default(), page::Page::default());
    for (number, raw) in (1..).zip(text.split('\n')) {
        let text = cleaner.clean(raw.as_bytes()).text;
        page.push(number, tracker.read(text), Emphasis::None);
    }
    page
}
