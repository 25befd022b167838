//! Compares diagnoses with labels.

use std::collections::{BTreeMap, BTreeSet};

use hound_model::{Diagnosis, FailedTest, Failure, Kind};
use serde::Serialize;

use super::labels::Labels;
use super::model::ModelUsage;

const EXCERPT_LINES: usize = 30;

#[derive(Debug, Default, Clone, Copy, Serialize)]
pub struct Figure {
    pub percent: f64,
    pub cases: usize,
}

#[derive(Debug, Serialize)]
pub struct Miss {
    pub figure: String,
    pub log: String,
    pub answer: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Scores {
    pub figures: BTreeMap<String, Figure>,
    pub misses: Vec<Miss>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelUsage>,
}

impl Scores {
    /// `value` is from 0 to 1.
    pub(super) fn count(&mut self, name: &str, value: f64) {
        let figure = self.figures.entry(name.to_owned()).or_default();
        figure.cases += 1;
        figure.percent += (100.0 * value - figure.percent) / figure.cases as f64;
    }

    pub(super) fn miss(&mut self, figure: &str, log: &str, answer: String) {
        self.misses.push(Miss { figure: figure.to_owned(), log: log.to_owned(), answer });
    }

    /// `labels` is None for the log of a run that passed.
    pub fn add(&mut self, log: &str, diagnosis: &Diagnosis, labels: Option<&Labels>) {
        let failure = &diagnosis.failure;
        let red = failure.kind != Kind::None;
        let mut record = |name: &str, value: f64| {
            self.count(name, value);
            if value < 1.0 && name != "f1" && !name.contains('.') {
                let answer =
                    format!("{}, line {}: {}", failure.kind, failure.line.unwrap_or(0), failure.message);
                self.miss(name, log, answer);
            }
        };
        let Some(labels) = labels else { return record("green", f64::from(!red)) };
        record("red", f64::from(red));
        if labels.cause_count(1) > 0 {
            let right = f64::from(failure.line.is_some_and(|line| labels.is_cause(line)));
            record("headline", right);
            record(&format!("headline.{}", diagnosis.root_cause.confidence), right);
            record("excerpt", f64::from(failure.excerpt.iter().any(|line| labels.is_cause(line.line))));
            let further = failure.others.iter().flat_map(|other| &other.excerpt);
            let mut kept = failure.excerpt.iter().chain(&failure.runners_up).chain(further);
            record("evidence", f64::from(kept.any(|line| labels.is_cause(line.line))));
            record("f1", f1(failure, labels));
        }
        if let Some(kind) = labels.kind {
            record("kind", f64::from(failure.kind == kind));
        }
        if let Some(tests) = labels.failed_tests.as_ref().filter(|tests| !tests.is_empty()) {
            let named =
                tests.iter().filter(|label| failure.failed_tests.iter().any(|test| is_named(label, test)));
            record("tests", named.count() as f64 / tests.len() as f64);
        }
    }
}

/// Marked context neither helps nor harms.
fn f1(failure: &Failure, labels: &Labels) -> f64 {
    let shown = || failure.excerpt.iter().map(|line| line.line);
    let right = shown().filter(|&line| labels.is_cause(line)).count();
    let judged = shown().filter(|&line| labels.is_cause(line) || !labels.is_context(line)).count();
    2.0 * right as f64 / (judged + labels.cause_count(EXCERPT_LINES)) as f64
}

/// Tools spell one test in many ways, so it is enough that most words of the label appear.
fn is_named(label: &str, test: &FailedTest) -> bool {
    fn words(text: &str) -> BTreeSet<&str> {
        text.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
    }
    let (wanted, spelt) = (words(label), [&*test.file, &test.suite, &test.name].join(" "));
    5 * wanted.intersection(&words(&spelt)).count() >= 4 * wanted.len()
}
