//! What a proof is about: one failed test, or one failure outside the tests.

use hound_engine::TestIndex;
use hound_engine::rules::RuleSet;
use hound_history::triage::{self, FailureList, Transience};
use hound_model::{FailedTest, Failure, Report, SHARED_DIGITS};

#[derive(Debug, Clone)]
pub struct Target {
    pub test: Option<FailedTest>,
    /// Of the test, or else of the failure.
    pub fingerprint: String,
    /// The failure's summary.
    summary: String,
    /// Outside the tests, the number of places that show it.
    count: u32,
    /// It says too little to be told from another failure.
    pub is_generic: bool,
    /// It is the first of its cause's tests, or has none.
    pub leads: bool,
}

/// What a failed run says of a target.
#[derive(Debug, PartialEq, Eq)]
pub enum Sign {
    Same,
    /// Its test failed with this message, which differs only in its numbers.
    OtherNumbers(String),
    Otherwise(String),
    None,
}

impl Target {
    /// The main failure's comes first.
    pub fn all(report: &Report, rules: &RuleSet) -> Vec<Self> {
        let failures: Vec<_> = triage::failures(report).collect();
        let mut targets: Vec<Self> = Vec::new();
        for (at, entry) in
            FailureList::new(report, &Transience::default(), rules).entries.into_iter().enumerate()
        {
            let failure = failures[entry.failure.unwrap_or(0)];
            let fingerprint =
                entry.test.as_ref().map_or(&failure.fingerprint, |test| &test.fingerprint).clone();
            if targets.iter().all(|known| known.fingerprint != fingerprint) {
                let (summary, count, is_generic) =
                    (failure.summary.clone(), entry.subject.count, entry.subject.generic);
                targets.push(Self {
                    test: entry.test,
                    fingerprint,
                    summary,
                    count,
                    is_generic,
                    leads: at < failures.len(),
                });
            }
        }
        targets
    }

    pub fn name(&self) -> String {
        self.test.as_ref().map_or_else(|| self.summary.clone(), hound_history::insights::full_title)
    }

    /// The test's file from the top of the repository.
    pub fn file(&self) -> Option<&str> {
        self.test.as_ref()?.repo_path.as_deref()
    }

    /// The part of the test's name that stands in its source.
    pub fn name_in_source(&self) -> Option<&str> {
        let name = &self.test.as_ref()?.name;
        let bare = name.split(['[', '(', '/']).next()?.trim();
        Some(if bare.contains(' ') { name } else { bare.rsplit([':', '.']).next()? })
    }

    /// Which of several failures comes first depends on the command, so any may be the one.
    /// With `by_line`, a namesake on another line is another test.
    pub fn sign_in(&self, found: &Failure, by_line: bool) -> Sign {
        let Some(test) = &self.test else {
            let is_it = |failure: &Failure| {
                failure.fingerprint == self.fingerprint && failure.count >= u64::from(self.count.min(2))
            };
            return if std::iter::once(found).chain(&found.others).any(is_it) {
                Sign::Same
            } else {
                Sign::None
            };
        };
        let index: TestIndex<_> = found.failed_tests.iter().collect();
        let alike: Vec<_> = index
            .find(test)
            .filter(|other| !by_line || other.line.zip(test.line).is_none_or(|(one, own)| one == own))
            .collect();
        // Namesakes in one run differ in the last digits, by the order in which they failed.
        let is_same = |other: &&&FailedTest| {
            other.fingerprint.get(..SHARED_DIGITS) == self.fingerprint.get(..SHARED_DIGITS)
        };
        let words = |text: &str| text.replace(|char: char| char.is_ascii_digit(), "");
        match alike.first() {
            _ if alike.iter().any(is_same) => Sign::Same,
            Some(other) if words(&other.assertion) == words(&test.assertion) => {
                Sign::OtherNumbers(other.assertion.clone())
            }
            Some(other) => Sign::Otherwise(other.assertion.clone()),
            None => Sign::None,
        }
    }
}
