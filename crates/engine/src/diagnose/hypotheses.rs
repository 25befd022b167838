//! Writes down the evidence, and the hypotheses that cite it.

use hound_model::{
    Analysis, Certainty, Confidence, Evidence, Fact, Failure, Hypothesis, Provenance, RootCause, Support,
};
use serde_json::{Value, json};

/// Builds an [`Analysis`], handing out ids as it goes.
pub struct AnalysisBuilder<'a> {
    pub analysis: Analysis,
    source_type: &'a str,
    artifact: &'a str,
}

impl<'a> AnalysisBuilder<'a> {
    pub fn new(source_type: &'a str, artifact: &'a str) -> Self {
        Self { analysis: Analysis::default(), source_type, artifact }
    }

    /// Returns the evidence's id.
    pub fn evidence(&mut self, kind: &str, value: Value, line: Option<u64>) -> String {
        let id = format!("ev-{:03}", self.analysis.evidence.len() + 1);
        let provenance = Provenance {
            source_type: self.source_type.into(),
            artifact: self.artifact.into(),
            locator: line.map(|line| format!("line {line}")).unwrap_or_default(),
            collector: "rules".into(),
            observed_at: None,
        };
        self.analysis.evidence.push(Evidence { id: id.clone(), kind: kind.into(), value, provenance });
        id
    }

    pub fn fact(&mut self, kind: &str, value: Value, evidence: &str) {
        let id = format!("fact-{:03}", self.analysis.observed_facts.len() + 1);
        self.analysis.observed_facts.push(Fact {
            id,
            kind: kind.into(),
            value,
            evidence_refs: vec![evidence.into()],
        });
    }

    /// Records what a failure shows. Returns the ids of its evidence, the message's first.
    pub fn failure(&mut self, failure: &Failure) -> Vec<String> {
        let message = self.evidence("failure_message", json!(failure.message), failure.line);
        self.fact("failure_kind", json!(failure.kind), &message);
        if let Some(step) = &failure.step {
            self.fact("failing_step", json!(step), &message);
        }
        let mut ids = vec![message];
        if let Some(frame) = failure.stacktrace.iter().find(|frame| !frame.library) {
            let id = self.evidence("stack_frame", json!(frame), None);
            self.fact("project_location", json!(format!("{}:{}", frame.file, frame.line)), &id);
            ids.push(id);
        }
        if let Some(test) = failure.failed_tests.first() {
            let id = self.evidence("failed_test", json!(test), failure.line);
            self.fact("failed_tests", json!(failure.failed_tests.len()), &id);
            ids.push(id);
        }
        ids
    }

    pub fn hypothesis(
        &mut self,
        failure: &Failure,
        confidence: Certainty,
        supporting: Vec<String>,
        contradicting: Vec<String>,
    ) {
        let first = self.analysis.hypotheses.is_empty();
        let rerun = failure.rerun.iter().map(|command| format!("Repeat it with: {command}"));
        let checks: Vec<String> =
            rerun.chain(Some(failure.fix.clone()).filter(|fix| !fix.is_empty())).collect();
        if first {
            self.analysis.recommended_checks.splice(0..0, checks.clone());
        }
        let thin = confidence.band == Confidence::Low;
        self.analysis.hypotheses.push(Hypothesis {
            id: format!("hyp-{:03}", self.analysis.hypotheses.len() + 1),
            statement: failure.summary.clone(),
            support_status: if thin { Support::InsufficientEvidence } else { Support::Supported },
            supporting_evidence_refs: supporting,
            contradicting_evidence_refs: contradicting,
            confidence,
            missing_information: if first {
                self.analysis.missing_information.iter().map(ToString::to_string).collect()
            } else {
                Vec::new()
            },
            recommended_checks: checks,
            ..Hypothesis::default()
        });
    }

    pub fn root_cause(&self, failure: &Failure) -> RootCause {
        let leading = self.analysis.hypotheses.first();
        let cited = |evidence: &&Evidence| {
            leading.is_some_and(|leading| leading.supporting_evidence_refs.contains(&evidence.id))
        };
        let quoted =
            self.analysis.evidence.iter().filter(cited).filter_map(|evidence| evidence.value.as_str());
        RootCause {
            hypothesis: failure.summary.clone(),
            confidence: leading.map_or(Confidence::Low, |hypothesis| hypothesis.confidence.band),
            evidence: quoted.filter(|text| !text.is_empty()).map(str::to_owned).collect(),
            fix_suggestion: failure.fix.clone(),
        }
    }
}
