//! The rules on SARIF findings.

use std::collections::HashMap;

use hound_model::{BaselineState, Finding, FindingLevel, Findings};
use serde_json::json;

use super::policy::{FindingRule, Scope};
use super::report::FindingCounts;
use super::{
    Artifact, Citation, Decision, GateInputs, Grounds, Policy, ReasonList, RepositoryFiles, counted, gaps_in,
};

/// Where CVSS and GitHub's code scanning start to say "critical".
const CRITICAL_SCORE: f32 = 9.0;

/// An active finding, and how it stands to the change. `None` where that cannot be told.
struct Weighed<'a> {
    finding: &'a Finding,
    artifact: &'a str,
    file: &'a str,
    is_new: Option<bool>,
    is_on_change: Option<bool>,
}

/// Lines move, so they are no part of what makes a finding the same one.
type Identity<'a> = [&'a str; 4];

pub fn apply(policy: &Policy, evidence: &GateInputs, found: &mut ReasonList) {
    let all = weigh(evidence);
    let those = |fits: fn(&Finding) -> bool| all.iter().filter(|it| fits(it.finding)).collect::<Vec<_>>();
    let critical = those(|it| it.security_severity.is_some_and(|score| score >= CRITICAL_SCORE));
    let (errors, warnings) =
        (those(|it| it.level == FindingLevel::Error), those(|it| it.level == FindingLevel::Warning));
    found.summary.sarif = (!evidence.findings.is_empty()).then(|| FindingCounts {
        critical: critical.len(),
        error: errors.len(),
        warning: warnings.len(),
        note: all.len() - errors.len() - warnings.len(),
    });
    apply_rule("critical_sarif", policy.critical_sarif, "critical", &critical, found);
    apply_rule("sarif_error", policy.sarif_error, "error-level", &errors, found);
    apply_rule("sarif_warning", policy.sarif_warning, "warning-level", &warnings, found);
    note_gaps(policy, evidence, found);
}

fn active(artifacts: &[Artifact<Findings>]) -> impl Iterator<Item = (&str, &Finding)> {
    let all = artifacts
        .iter()
        .flat_map(|artifact| artifact.content.kept.iter().map(|finding| (artifact.path.as_str(), finding)));
    all.filter(|(_, finding)| finding.is_active())
}

fn file_of<'a>(finding: &'a Finding, files: &'a RepositoryFiles) -> &'a str {
    let printed = finding.location.as_ref().map_or("", |at| &at.file);
    files.place(printed, &[]).map_or(printed, |it| it.path)
}

fn identity<'a>(finding: &'a Finding, file: &'a str) -> Identity<'a> {
    [&finding.tool, &finding.rule, &finding.message, file]
}

fn weigh(evidence: &GateInputs) -> Vec<Weighed<'_>> {
    let mut earlier: HashMap<Identity, usize> = HashMap::new();
    for (_, finding) in active(&evidence.baseline_findings) {
        *earlier.entry(identity(finding, file_of(finding, &evidence.baseline_files))).or_default() += 1;
    }
    let weighed = active(&evidence.findings).map(|(artifact, finding)| {
        let file = file_of(finding, &evidence.files);
        let is_new = finding.baseline.map(|state| state == BaselineState::New);
        Weighed { finding, artifact, file, is_new, is_on_change: is_on_change(finding, evidence) }
    });
    let mut weighed: Vec<_> = weighed.collect();
    // Of findings that look alike, those on untouched lines are the old ones.
    for on_change in [false, true].into_iter().filter(|_| !evidence.baseline_findings.is_empty()) {
        for it in weighed.iter_mut().filter(|it| (it.is_on_change == Some(true)) == on_change) {
            let old_path = evidence.change.files.get(it.file).map_or(it.file, |file| &file.old_path);
            let left = earlier.get_mut(&identity(it.finding, old_path)).filter(|left| **left > 0);
            it.is_new = Some(left.map(|left| *left -= 1).is_none());
        }
    }
    weighed
}

fn is_on_change(finding: &Finding, evidence: &GateInputs) -> Option<bool> {
    let location = finding.location.as_ref().filter(|_| evidence.change.unknown.is_none())?;
    let changed = evidence.change.files.get(evidence.files.place(&location.file, &[])?.path);
    Some(changed.is_some_and(|file| location.line.is_none_or(|line| file.lines.binary_search(&line).is_ok())))
}

/// A finding that cannot be shown to be out of the rule's scope is in it.
fn apply_rule(name: &str, rule: FindingRule, level: &str, findings: &[&Weighed], found: &mut ReasonList) {
    let (in_scope, adjective, place, doubt): (fn(&Weighed) -> Option<bool>, _, _, _) = match rule.scope {
        Scope::All => (|_| Some(true), "", "", ""),
        Scope::New => (
            |it| it.is_new,
            "new ",
            "",
            "taken for new: it has no baselineState, and there is no --baseline-sarif",
        ),
        Scope::ChangedLines => (
            |it| it.is_on_change,
            "",
            " on changed lines",
            "counted, since it cannot be placed in the change",
        ),
    };
    let counting: Vec<_> = findings.iter().filter(|finding| in_scope(finding) != Some(false)).collect();
    if counting.is_empty() || rule.outcome == Decision::Pass {
        return;
    }
    found.lacks_evidence |= counting.iter().any(|it| in_scope(it).is_none());
    let cite = |it: &Weighed| {
        let Finding { tool, rule, message, .. } = it.finding;
        let place = it.line().map_or(it.file.to_owned(), |line| format!("{}:{line}", it.file));
        let detail = format!("{tool} {rule}: {}", message.trim().lines().next().unwrap_or_default());
        let remarks = in_scope(it).is_none().then(|| doubt.to_owned()).into_iter().collect();
        Citation { subject: place, detail, remarks }
    };
    let (one, many) =
        (format!("{adjective}{level} finding{place}"), format!("{adjective}{level} findings{place}"));
    let listed: Vec<_> = counting.iter().map(|it| it.as_json()).collect();
    let grounds = Grounds {
        message: counted(counting.len(), &one, &many),
        citations: counting.iter().map(|it| cite(it)).collect(),
        evidence: json!({ "count": counting.len(), "findings": listed }),
        provenance: counting.iter().map(|it| it.artifact).collect(),
    };
    found.broken(name, rule.outcome, grounds);
}

impl Weighed<'_> {
    fn line(&self) -> Option<u32> {
        self.finding.location.as_ref()?.line
    }

    fn as_json(&self) -> serde_json::Value {
        json!({
            "tool": self.finding.tool,
            "rule": self.finding.rule,
            "message": self.finding.message,
            "file": self.file,
            "line": self.line(),
            "security_severity": self.finding.security_severity.map(|score| (f64::from(score) * 10.0).round() / 10.0),
            "new": self.is_new,
            "artifact": self.artifact,
        })
    }
}

fn note_gaps(policy: &Policy, evidence: &GateInputs, found: &mut ReasonList) {
    let sternest = |fits: fn(Scope) -> bool| {
        policy
            .finding_rules()
            .iter()
            .filter(|it| fits(it.scope))
            .map(|it| it.outcome)
            .max()
            .unwrap_or_default()
    };
    let mut gaps = gaps_in("--sarif", &evidence.findings);
    for Artifact { path, content, .. } in &evidence.findings {
        gaps.extend(
            content
                .tool_errors
                .iter()
                .map(|error| Citation::new(path, format!("the scanner failed: {error}"))),
        );
        let unread = content.total.saturating_sub(content.kept.len() as u64);
        gaps.extend(
            (unread > 0).then(|| Citation::new(path, format!("{unread} findings are past the limit"))),
        );
    }
    let least = if evidence.findings.is_empty() { Decision::Pass } else { Decision::Warn };
    found.lacking("sarif_evidence", sternest(|_| true).max(least), "a scan is missing or not whole", gaps);

    let unknown = evidence.change.unknown.iter().map(|why| Citation::new("--baseline-ref", why)).collect();
    let outcome = sternest(|scope| scope == Scope::ChangedLines);
    found.lacking("sarif_evidence", outcome, "the changed lines cannot be told", unknown);
    // A partial baseline only makes more findings look new.
    let partial = evidence
        .baseline_findings
        .iter()
        .filter_map(|finding| Some(Citation::new(&finding.path, finding.incomplete.as_ref()?)));
    found.lacking("sarif_evidence", Decision::Warn, "a baseline scan is not whole", partial.collect());
}
