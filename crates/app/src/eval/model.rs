//! Scores a model beside the rules.

use hound_model::{Meta, Report};
use hound_redact::Redactor;
use serde::Serialize;

use super::labels::Labels;
use super::{Diagnosed, Scores};
use crate::consult::SecondOpinions;
use crate::llm::Spent;
use crate::render::Run;

#[derive(Debug, Serialize)]
pub struct ModelUsage {
    llm_calls: u64,
    #[serde(flatten)]
    tokens: hound_model::Usage,
    estimated_cost_usd: Option<f64>,
    #[serde(skip)]
    pub spent: Spent,
    /// Why answers are missing.
    #[serde(skip)]
    pub complaints: Vec<String>,
}

/// Asks about every labelled log that the rules call red.
pub fn score(cases: Vec<Diagnosed>, second_opinions: SecondOpinions, scores: &mut Scores) {
    let labelled = cases.into_iter().filter_map(|Diagnosed { name, diagnosis, labels }| {
        // With no dedup_key, each log is an incident of its own.
        let report = Report {
            // The folder's name may give the answer away.
            meta: Meta { log_file: "fail.log".to_owned(), ..Meta::default() },
            failure: diagnosis.failure,
            root_cause: diagnosis.root_cause,
            analysis: diagnosis.analysis,
            ..Report::default()
        };
        Some((
            Run {
                id: name,
                report: Redactor::new(second_opinions.strict_policy()).seal(report),
                directory: None,
            },
            labels?,
        ))
    });
    let (mut runs, labels): (Vec<_>, Vec<_>) = labelled.filter(|(run, _)| run.report.failed()).unzip();
    let opinions = second_opinions.consult(&mut runs);
    runs.iter().zip(&labels).for_each(|(run, labels)| add(scores, &run.id, &run.report, labels));
    let spent = opinions.spent;
    scores.model = Some(ModelUsage {
        llm_calls: spent.calls,
        tokens: spent.tokens(),
        estimated_cost_usd: spent.estimate(),
        spent,
        complaints: [opinions.warnings, opinions.errors].concat(),
    });
}

/// `model.*` and `rules.*` are over the same logs: those with an answer that passed the checks.
fn add(scores: &mut Scores, log: &str, report: &Report, labels: &Labels) {
    let (call, failure) = (&report.meta.llm, &report.failure);
    let Some(opinion) = &report.second_opinion else {
        if report.meta.model.is_some() {
            scores.count("model.answered", 0.0);
            scores.miss("model.answered", log, call.detail.clone().unwrap_or_default());
        }
        return;
    };
    scores.count("model.answered", 1.0);
    scores.count("model.agrees", f64::from(opinion.agrees));
    let blames_cause = |line: Option<u64>| line.is_some_and(|line| labels.is_cause(line));
    let figures = [
        ("headline", (labels.cause_count(1) > 0).then(|| [opinion.line, failure.line].map(blames_cause))),
        ("kind", labels.kind.map(|kind| [opinion.kind == kind, failure.kind == kind])),
    ];
    for (name, [model, rules]) in figures.into_iter().filter_map(|(name, both)| Some((name, both?))) {
        scores.count(&format!("model.{name}"), f64::from(model));
        scores.count(&format!("rules.{name}"), f64::from(rules));
        if !model {
            let answer =
                format!("{}, line {}: {}", opinion.kind, opinion.line.unwrap_or(0), opinion.statement);
            scores.miss(&format!("model.{name}"), log, answer);
        }
    }
}
