//! Holds a change's evidence against a policy. No I/O. See `docs/gate.md`.

mod coverage;
mod document;
mod failures;
mod findings;
mod packages;
mod paths;
mod policy;
mod quarantine;
mod report;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hound_model::{Coverage, Findings};
use hound_util::sort::Order;
use jiff::civil::Date;
use serde_json::{Value, json};

pub use paths::RepositoryFiles;
pub use policy::{Decision, Policy};
pub use quarantine::{Entry as QuarantineEntry, Quarantine, SHORT_FINGERPRINT, Standing, beyond_quarantine};
pub use report::{Citation, DefectDraft, GateReport, Reason, Summary};

use crate::insights::Assessment;
use report::{Excused, SCHEMA_VERSION, Status};

/// Everything that the rules look at.
#[derive(Debug, Default)]
pub struct GateInputs {
    pub tests: Assessment,
    pub coverage: Vec<Artifact<Coverage>>,
    pub baseline_coverage: Vec<Artifact<Coverage>>,
    pub findings: Vec<Artifact<Findings>>,
    pub baseline_findings: Vec<Artifact<Findings>>,
    pub files: RepositoryFiles,
    pub baseline_files: RepositoryFiles,
    pub change: Change,
    pub quarantine: Quarantine,
}

/// What one file holds.
#[derive(Debug, Default)]
pub struct Artifact<T> {
    pub path: String,
    pub content: T,
    /// Why it is not the whole story.
    pub incomplete: Option<String>,
}

/// What the candidate changes since it left the baseline.
#[derive(Debug, Default)]
pub struct Change {
    /// By path. Deleted files are left out.
    pub files: BTreeMap<String, ChangedFile>,
    /// Why the changed lines cannot be told, if they cannot.
    pub unknown: Option<String>,
}

#[derive(Debug, Default)]
pub struct ChangedFile {
    pub old_path: String,
    /// Added or edited, ascending.
    pub lines: Vec<u32>,
    /// Those of `lines` that hold nothing.
    pub blank: Vec<u32>,
}

/// `summary` says what is being compared; the figures are added to it.
pub fn evaluate(policy: &Policy, evidence: &GateInputs, today: Date, summary: Summary) -> GateReport {
    let mut found = ReasonList { summary, ..ReasonList::default() };
    failures::apply(policy, evidence, today, &mut found);
    findings::apply(policy, evidence, &mut found);
    coverage::apply(policy, evidence, &mut found);

    let ReasonList { mut reasons, excused, notes, summary, lacks_evidence } = found;
    reasons.order_by_key(|reason| Reverse(reason.outcome));
    for (number, reason) in (1..).zip(&mut reasons) {
        reason.evidence_id = format!("gate-ev-{number:03}");
    }
    GateReport {
        gate_schema_version: SCHEMA_VERSION.to_owned(),
        analysis_status: if lacks_evidence { Status::InsufficientEvidence } else { Status::Succeeded },
        policy_outcome: reasons.first().map_or(Decision::Pass, |reason| reason.outcome),
        enforced: true,
        defect_draft: None,
        reasons,
        excused,
        notes,
        summary,
    }
}

/// What the rules have found so far.
#[derive(Default)]
struct ReasonList {
    reasons: Vec<Reason>,
    excused: Vec<Excused>,
    notes: Vec<String>,
    summary: Summary,
    lacks_evidence: bool,
}

/// What a reason rests on.
struct Grounds<'a> {
    message: String,
    citations: Vec<Citation>,
    evidence: Value,
    provenance: BTreeSet<&'a str>,
}

impl ReasonList {
    fn broken(&mut self, rule: &str, outcome: Decision, grounds: Grounds) {
        let Grounds { message, citations, evidence, provenance } = grounds;
        let provenance = provenance.into_iter().filter(|it| !it.is_empty()).map(str::to_owned).collect();
        let reason = Reason {
            evidence_id: String::new(),
            rule: rule.to_owned(),
            outcome,
            message,
            citations,
            evidence,
            provenance,
        };
        self.reasons.extend((outcome != Decision::Pass).then_some(reason));
    }

    /// Each gap names a file, a store or a flag, and says what is wrong with it.
    fn lacking(&mut self, rule: &str, outcome: Decision, message: &str, gaps: Vec<Citation>) {
        if gaps.is_empty() || outcome == Decision::Pass {
            return;
        }
        self.lacks_evidence = true;
        let listed: Vec<_> =
            gaps.iter().map(|gap| json!({ "artifact": gap.subject, "problem": gap.detail })).collect();
        let grounds = Grounds {
            message: message.to_owned(),
            citations: gaps.clone(),
            evidence: json!({ "gaps": listed }),
            provenance: gaps
                .iter()
                .map(|gap| gap.subject.as_str())
                .filter(|it| !it.starts_with("--"))
                .collect(),
        };
        self.broken(rule, outcome, grounds);
    }
}

/// What is wrong with the files of one flag: that there are none, or that some are not whole.
fn gaps_in<T>(flag: &str, artifacts: &[Artifact<T>]) -> Vec<Citation> {
    let partial = artifacts
        .iter()
        .filter_map(|artifact| Some(Citation::new(&artifact.path, artifact.incomplete.as_ref()?)));
    partial.chain(artifacts.is_empty().then(|| Citation::new(flag, "no file was given"))).collect()
}

/// `1 failure is`, `2 failures are`
fn counted(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}
