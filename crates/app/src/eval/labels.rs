//! A case's `labels.json`: the right answer for its `fail.log`.

use std::collections::BTreeSet;

use hound_model::Kind;
use serde::Deserialize;

pub const LABELS_VERSION: u32 = 1;

/// Labels may carry further fields, for people and for other tools.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Labels {
    pub version: Option<u32>,
    cause_lines: Vec<[u64; 2]>,
    context_lines: Vec<[u64; 2]>,
    pub kind: Option<Kind>,
    pub failed_tests: Option<Vec<String>>,
}

impl Labels {
    pub fn is_cause(&self, line: u64) -> bool {
        self.cause_lines.iter().any(|&[first, last]| (first..=last).contains(&line))
    }

    pub fn is_context(&self, line: u64) -> bool {
        self.context_lines.iter().any(|&[first, last]| (first..=last).contains(&line))
    }

    /// How many lines are marked as the cause, up to `limit`.
    pub fn cause_count(&self, limit: usize) -> usize {
        let lines = self.cause_lines.iter().flat_map(|&[first, last]| (first..=last).take(limit));
        lines.collect::<BTreeSet<_>>().len().min(limit)
    }
}
