//! Adds a checked answer to a report. It touches neither `failure` nor `triage`, so no fingerprint, verdict,
//! gate or exit code can depend on a model.

use hound_model::{
    Analysis, Certainty, Confidence, Engine, Evidence, Hypothesis, HypothesisSource, Provenance, Report,
    SecondOpinion, Support,
};

use super::Checked;
use super::check::{Citation, Kept};
use super::evidence::LOG;

pub fn merge(report: &mut Report, checked: &Checked) {
    for kept in &checked.kept {
        add_hypothesis(&mut report.analysis, kept, &checked.log_file);
    }
    let lead = &checked.kept[0];
    let line = lead.citations.iter().find(|citation| citation.kind == LOG).and_then(|citation| citation.line);
    report.second_opinion = Some(SecondOpinion {
        agrees: lead.agrees,
        statement: lead.statement.clone(),
        kind: lead.kind,
        confidence: lead.confidence,
        line: line.filter(|_| checked.log_file == report.meta.log_file),
        fix: lead.fix.clone(),
        dropped: checked.dropped.clone(),
    });
    // The model leads only where the rules have little to say, and its word does not raise the confidence.
    let leads = report.root_cause.confidence == Confidence::Low;
    report.meta.engine = if leads { Engine::Llm } else { Engine::Merged };
    if leads {
        report.root_cause.hypothesis.clone_from(&lead.statement);
        report.root_cause.evidence = lead.citations.iter().map(|citation| citation.quote.clone()).collect();
        if !lead.fix.is_empty() {
            report.root_cause.fix_suggestion.clone_from(&lead.fix);
        }
    }
}

fn add_hypothesis(analysis: &mut Analysis, kept: &Kept, log_file: &str) {
    let cited = kept.citations.iter().map(|it| add_evidence(analysis, it, log_file)).collect();
    let score = match kept.confidence {
        Confidence::High => 0.8,
        Confidence::Medium => 0.5,
        Confidence::Low => 0.2,
    };
    let reasons = vec!["the model's own estimate; only its quotations were checked".to_owned()];
    analysis.hypotheses.push(Hypothesis {
        id: format!("hyp-{:03}", analysis.hypotheses.len() + 1),
        statement: kept.statement.clone(),
        source: HypothesisSource::Llm,
        support_status: Support::Supported,
        supporting_evidence_refs: cited,
        confidence: Certainty { band: kept.confidence, score, reasons },
        recommended_checks: Some(kept.fix.clone()).filter(|it| !it.is_empty()).into_iter().collect(),
        ..Hypothesis::default()
    });
}

/// Returns its id.
fn add_evidence(analysis: &mut Analysis, citation: &Citation, log_file: &str) -> String {
    let provenance = Provenance {
        source_type: citation.kind.clone(),
        artifact: citation.file.as_deref().unwrap_or(log_file).to_owned(),
        locator: citation.line.map(|line| format!("line {line}")).unwrap_or_default(),
        collector: "llm".to_owned(),
        observed_at: None,
    };
    if let Some(known) =
        analysis.evidence.iter().find(|it| it.value == citation.quote && it.provenance == provenance)
    {
        return known.id.clone();
    }
    let id = format!("ev-{:03}", analysis.evidence.len() + 1);
    let value = citation.quote.clone().into();
    analysis.evidence.push(Evidence { id: id.clone(), kind: "quotation".to_owned(), value, provenance });
    id
}
