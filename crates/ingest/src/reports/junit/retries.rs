//! Tells a test's retry from another test of the same name, where each attempt is a `testcase` of its own.
//!
//! Gradle's retry plugin and `gotestsum --rerun-fails` write a flake like this, with no mark on it:
//!
//! ```xml
//! <testcase classname="shop.CartTest" name="total()"><failure/></testcase>
//! <testcase classname="shop.CartTest" name="total()"/>
//! ```
//!
//! Jest writes the same for two tests that happen to share a title, one of which is broken. To take that for
//! a flake would call a red run green. So attempts are merged only in the suites of tools whose names are
//! unique, and only if they stand as a retry leaves them.

use std::collections::HashMap;

use hound_model::{TestCase, TestOutcome};

use crate::reports::collector::{Collector, add_problem, weight};
use crate::reports::limits::WAITING_BYTES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    /// Lists a package's failures first, and then its passes in the order in which they ended.
    Gotestsum,
    /// Lists a class's tests in the order in which they ran.
    Gradle,
}

/// The cases of one suite that wait for its end, because one of their name has failed.
pub struct Retries {
    writer: Writer,
    waiting: Vec<Vec<TestCase>>,
    places: HashMap<String, usize>,
    /// How often each of the other tests has passed.
    passes: HashMap<String, u32>,
    bytes: usize,
    has_waiting_pass: bool,
    /// A test passed for the first time after one of those that wait did, which then was no rerun.
    is_out_of_order: bool,
}

/// `adds tax()` or `total(TestInfo)[2]`, which only one method can be. A display name may be anyone's.
pub fn is_signature(name: &str) -> bool {
    let without_index = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '[' || c == ']');
    let call = without_index.strip_suffix(')').and_then(|call| call.split_once('('));
    call.is_some_and(|(method, types)| types.is_empty() || is_identifier(method))
}

pub fn is_identifier(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$')
}

impl Retries {
    pub fn new(writer: Writer) -> Self {
        let (waiting, places, passes) = Default::default();
        Self { writer, waiting, places, passes, bytes: 0, has_waiting_pass: false, is_out_of_order: false }
    }

    /// Takes the case if it has to wait, and otherwise passes it on.
    pub fn add(&mut self, case: &mut TestCase, out: &mut Collector) {
        if self.bytes >= WAITING_BYTES {
            return out.case_in_place(case);
        }
        let place = match self.places.get(&case.name) {
            Some(&place) => place,
            None if case.outcome.is_failure() && !self.passes.contains_key(&case.name) => {
                self.places.insert(case.name.clone(), self.waiting.len());
                self.waiting.push(Vec::new());
                self.waiting.len() - 1
            }
            None => {
                if case.outcome == TestOutcome::Passed
                    && (self.writer == Writer::Gradle || !self.waiting.is_empty())
                {
                    self.bytes += case.name.len() + size_of::<String>();
                    let passes = self.passes.entry(case.name.clone()).or_default();
                    *passes += 1;
                    // A rerun of a Go subtest may run its siblings again.
                    self.is_out_of_order |= self.has_waiting_pass && *passes == 1;
                }
                return out.case_in_place(case);
            }
        };
        self.has_waiting_pass |= case.outcome == TestOutcome::Passed;
        self.bytes += weight(case);
        self.waiting[place].push(std::mem::take(case));
    }

    /// `go test -count=2` also lists a failure and a pass of one test, and fails. But it runs every test
    /// twice, while a rerun comes last and leaves the others alone.
    fn shows_go_rerun(&self) -> bool {
        let repeats_others = self.passes.iter().any(|(name, &passes)| passes > 1 && !name.contains('/'));
        !self.is_out_of_order && !repeats_others && self.passes.values().any(|&passes| passes == 1)
    }

    pub fn finish(self, out: &mut Collector) {
        let is_whole = self.bytes < WAITING_BYTES;
        let may_be_retried = is_whole && (self.writer == Writer::Gradle || self.shows_go_rerun());
        for mut attempts in self.waiting {
            let failed = attempts.iter().take_while(|case| case.outcome.is_failure()).count();
            let (first, later) = (&attempts[0], &attempts[failed..]);
            let is_pass_of_it = |case: &TestCase| {
                case.outcome == TestOutcome::Passed
                    && (case.suite == first.suite)
                    && case.line.is_none_or(|line| first.line == Some(line))
            };
            // The parent of several Go subtests runs again with each of them.
            let passed_last = later.len() == 1 || (later.len() > 1 && self.writer == Writer::Gotestsum);
            if may_be_retried && passed_last && later.iter().all(is_pass_of_it) {
                let mut last = attempts.swap_remove(failed);
                for attempt in attempts.drain(..failed) {
                    add_problem(&mut last.retries, attempt.problems.into_iter().next().unwrap_or_default());
                }
                out.case(last);
            } else {
                attempts.into_iter().for_each(|case| out.case(case));
            }
        }
    }
}
