//! The rules on failures and on test durations.

use hound_model::{Severity, Verdict};
use jiff::civil::Date;
use serde_json::json;

use super::quarantine::{SHORT_FINGERPRINT, Standing, beyond_quarantine};
use super::{Citation, Decision, Excused, GateInputs, Grounds, Policy, ReasonList, counted};
use crate::insights::{Assessment, Judged, TestClass};

/// A failure, and why an entry of the quarantine does not hold it.
type Case<'a> = (&'a Judged, Option<String>);

pub fn apply(policy: &Policy, evidence: &GateInputs, today: Date, found: &mut ReasonList) {
    let tests = &evidence.tests;
    found.summary.tests_analyzed = tests.tests_analyzed;
    found.summary.classification_counts = tests.classification_counts.clone();
    let (unexcused, flaky) = sort_out(evidence, today, found);
    let those =
        |fits: fn(&Judged) -> bool| unexcused.iter().filter(|it| fits(it.0)).cloned().collect::<Vec<_>>();
    let rules = [
        ("new_failure", policy.new_failure, those(|_| true), "that history does not excuse"),
        (
            "likely_regression",
            policy.likely_regression,
            those(|it| it.passed_on_base),
            "where the base branch passes",
        ),
        (
            "critical_severity",
            policy.critical_severity,
            those(|it| it.severity == Severity::Critical),
            "of critical severity",
        ),
        (
            "high_severity",
            policy.high_severity,
            those(|it| it.severity == Severity::High),
            "of high severity",
        ),
        ("flaky", policy.flaky, flaky, "known to come and go"),
    ];
    for (rule, outcome, cases, what) in rules.into_iter().filter(|rule| !rule.2.is_empty()) {
        let message = format!("{} {what}", counted(cases.len(), "failure", "failures"));
        found.broken(rule, outcome, grounds(message, &cases, tests));
    }
    if policy.new_failure == Decision::Pass && !unexcused.is_empty() {
        let failures = counted(unexcused.len(), "failure is", "failures are");
        found.notes.push(format!("{failures} not excused, but the policy does not set new_failure"));
    }
    slowdowns(policy, tests, found);
    test_gaps(policy, tests, found);
    history_gaps(policy, tests, &unexcused, found);
    for entry in evidence.quarantine.entries.iter().filter(|entry| entry.expires < today) {
        let (test, owner, expires) = (&entry.test, &entry.owner, entry.expires);
        found.notes.push(format!("the quarantine of {test}, owned by {owner}, expired on {expires}"));
    }
}

/// Notes the excused failures, and gives the unexcused and the flaky ones.
fn sort_out<'a>(
    evidence: &'a GateInputs,
    today: Date,
    found: &mut ReasonList,
) -> (Vec<Case<'a>>, Vec<Case<'a>>) {
    let (mut unexcused, mut flaky) = (Vec::new(), Vec::new());
    for failure in &evidence.tests.failures {
        let mut excuse = |by: &str, excuse: String| {
            if failure.class != TestClass::RetryRecovered {
                found.excused.push(Excused { excused_by: by.to_owned(), excuse, failure: failure.clone() });
            }
        };
        let refusal = match evidence.quarantine.standing(failure, today) {
            Standing::Unlisted => None,
            Standing::Refused(why) => Some(why),
            Standing::Held(entry) => {
                let held =
                    format!("by {} until {} in {}", entry.owner, entry.expires, evidence.quarantine.source);
                let reason = entry.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                excuse("quarantine", held + &reason);
                continue;
            }
        };
        // A fault of the machine is nobody's change, but it leaves the change untested.
        match failure.verdict {
            Verdict::Flaky | Verdict::BrokenOnBase => {
                excuse(failure.verdict.as_str(), failure.verdict_reason.clone())
            }
            _ => unexcused.push((failure, refusal.clone())),
        }
        flaky.extend((failure.verdict == Verdict::Flaky).then_some((failure, refusal)));
    }
    (unexcused, flaky)
}

fn grounds<'a>(message: String, cases: &[Case<'a>], tests: &'a Assessment) -> Grounds<'a> {
    let cite = |(failure, refusal): &Case| {
        let short = failure.fingerprint.get(..SHORT_FINGERPRINT).unwrap_or(&failure.fingerprint);
        let verdict = format!("{}: {}", failure.verdict, failure.verdict_reason);
        let origin = format!("in {}, fingerprint {short}", failure.place());
        let remarks = [verdict].into_iter().chain(refusal.clone()).chain([origin]).collect();
        Citation { subject: failure.test.clone(), detail: failure.message.clone(), remarks }
    };
    let failures: Vec<_> = cases.iter().map(|case| case.0).collect();
    let store =
        tests.history_store.as_deref().filter(|_| failures.iter().any(|failure| !failure.runs.is_empty()));
    Grounds {
        message,
        citations: cases.iter().map(cite).collect(),
        provenance: failures.iter().map(|failure| failure.artifact.as_str()).chain(store).collect(),
        evidence: json!({ "count": failures.len(), "failures": failures }),
    }
}

fn slowdowns(policy: &Policy, tests: &Assessment, found: &mut ReasonList) {
    let slow = &tests.duration_regressions;
    if slow.is_empty() {
        return;
    }
    let grounds = Grounds {
        message: format!(
            "{} much longer than on the base branch",
            counted(slow.len(), "test took", "tests took")
        ),
        citations: slow.iter().map(|it| Citation::new(&it.test, it.slowdown.to_string())).collect(),
        evidence: json!({ "count": slow.len(), "tests": slow }),
        provenance: slow
            .iter()
            .map(|it| it.artifact.as_str())
            .chain(tests.history_store.as_deref())
            .collect(),
    };
    found.broken("duration_regression", policy.duration_regression, grounds);
}

fn test_gaps(policy: &Policy, tests: &Assessment, found: &mut ReasonList) {
    let mut gaps: Vec<_> = tests.gaps.iter().map(|gap| Citation::new(&gap.artifact, &gap.problem)).collect();
    if tests.artifacts.is_empty() && policy.on_tests() != Decision::Pass {
        gaps.push(Citation::new("", "no test report or log was given"));
    }
    // Whoever is to blame for a failure that ended the job, the change is untested.
    let excused = || found.excused.iter().map(|excused| &excused.failure);
    let ended =
        |failure: &Judged| Citation::new(&failure.artifact, format!("it broke off at: {}", failure.message));
    gaps.extend(excused().filter(|failure| failure.unfinished).map(ended));
    let hiding = excused().filter(|failure| !failure.unfinished).filter_map(|failure| {
        Some(Citation::new(
            &failure.artifact,
            format!("{}: {}", beyond_quarantine(failure)?, failure.message),
        ))
    });
    let short = tests.missing_tests.iter().filter(|_| !found.excused.is_empty());
    let doubts = hiding.chain(short.map(|gap| Citation::new(&gap.artifact, &gap.problem))).collect();

    // With no rule on tests, a damaged report still gets a word.
    let outcome = policy.on_tests().max(Decision::Warn);
    found.lacking("test_evidence", outcome, "the results do not show that the tests ran to their end", gaps);
    found.lacking(
        "test_evidence",
        Decision::Warn,
        "behind an excused failure, tests may not have run",
        doubts,
    );
}

fn history_gaps(policy: &Policy, tests: &Assessment, unexcused: &[Case], found: &mut ReasonList) {
    let store = tests.history_store.as_deref().unwrap_or_default();
    let base = if tests.base_branch.is_empty() { "the base branch" } else { &tests.base_branch };
    let (mut outcome, mut gaps) = (Decision::Pass, Vec::new());
    let mut lacks = |rule: Decision, problem: String| {
        if rule != Decision::Pass {
            outcome = outcome.max(rule);
            gaps.push(Citation::new(store, problem));
        }
    };
    let unjudged = unexcused.iter().filter(|it| it.0.class == TestClass::InsufficientHistory).count();
    if unjudged > 0 {
        let failures = counted(unjudged, "failure", "failures");
        lacks(
            policy.likely_regression.max(policy.flaky),
            format!("no run on {base} to compare {failures} with"),
        );
    }
    if let Some(gap) = &tests.duration_gap {
        lacks(policy.duration_regression, gap.clone());
    }
    if let Some(error) = &tests.history_error {
        lacks(policy.on_tests().min(Decision::Warn), error.clone());
    }
    found.lacking("history_evidence", outcome, "history is missing, or too thin for a rule", gaps);
}
