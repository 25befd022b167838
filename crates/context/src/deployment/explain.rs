//! Lets what the cluster and the traces show explain a log that only says that a wait ran out.

use hound_engine::fingerprint::hash;
use hound_engine::rules::pattern::Lazy;
use hound_engine::rules::{Printer, Rule, Strength};
use hound_model::{
    Analysis, Certainty, Confidence, Diagnosis, Evidence, Fact, FailedSpan, Failure, Hypothesis, Kind,
    Provenance, Stage, Support, Surge, Trouble,
};
use hound_util::text::start_of;
use serde_json::json;

const MAX_SUMMARY_CHARS: usize = 400;
const WAIT_WORDS: [&str; 3] = ["timed out waiting", "deadline exceeded", "not ready"];
const LOCAL_WORDS: [&str; 4] = ["localhost", "127.0.0.1", "[::1]", "webServer"];
/// How kubectl and Helm name what they wait for.
const AWAITED: [&str; 4] = [
    r#"(?<kind>deployment|daemon set) "(?<name>[^"]+)" (?:exceeded its progress deadline|rollout to finish)"#,
    r"timed out waiting for the condition on (?<kind>[\w.]+)/(?<name>\S+)",
    r"resource not ready, name: (?<name>[^,\s]+), kind: (?<kind>\w+)",
    r"resource (?<kind>\w+)/[^/\s]*/(?<name>\S+) not ready",
];

/// What the connectors found.
pub struct Sighted<'a> {
    /// The rule that recognised the failure in the log.
    pub rule: Option<&'a Rule>,
    /// The likeliest cause first.
    pub troubles: &'a [Trouble],
    pub failed_span: Option<&'a FailedSpan>,
    pub surge: Option<&'a Surge>,
    /// The time of the failure is only that of the log's file.
    pub time_is_assumed: bool,
}

/// The object that the failing command was waiting for, as `kind/name`.
pub fn awaited(failure: &Failure) -> Option<String> {
    static COMPILED: [Lazy; AWAITED.len()] = [const { Lazy::new() }; AWAITED.len()];
    let before = failure.excerpt.iter().rev().filter(|it| Some(it.line) < failure.line).map(|it| &it.text);
    let lines = std::iter::once(&failure.message).chain(before);
    let mut lines = lines.take_while(|line| !line.contains("successfully rolled out"));
    lines.find_map(|line| {
        let found =
            AWAITED.iter().zip(&COMPILED).find_map(|(it, regex)| regex.captures(it, line.as_bytes()))?;
        let text = |name| line.get(found.get_group_by_name(name)?.range());
        Some(format!("{}/{}", text("kind")?.replace(' ', ""), text("name")?))
    })
}

/// Adds the evidence, and changes the answer if it explains the failure. Gives the position of the trouble
/// that does. Only for a run that failed.
pub fn weigh(diagnosis: &mut Diagnosis, sighted: &Sighted) -> Option<usize> {
    let analysis = &mut diagnosis.analysis;
    let cite = |it: &Trouble| {
        let locator = format!("{} in namespace {}", it.workload, it.namespace);
        note(analysis, "pod_trouble", it.sentence(), "kubernetes", locator, Some(format!("{:.0}", it.since)))
    };
    let cited: Vec<_> = sighted.troubles.iter().map(cite).collect();
    if let Some(surge) = sighted.surge {
        note(
            analysis,
            "metric",
            surge.sentence(),
            "prometheus",
            "error_rate".into(),
            Some(format!("{:.0}", surge.since)),
        );
    }
    let span = sighted.failed_span.map(|failed_span| {
        (
            failed_span,
            note(
                analysis,
                "trace_span",
                failed_span.sentence(),
                "tempo",
                format!("span {}", failed_span.span.span_id),
                None,
            ),
        )
    });
    let Some(cause) =
        sighted.troubles.iter().position(|trouble| explains(trouble, &diagnosis.failure, sighted.rule))
    else {
        if let Some((span, id)) = span.filter(|(it, _)| it.is_named) {
            point_at_span(diagnosis, span, id);
        }
        return None;
    };
    let trouble = &sighted.troubles[cause];
    let is_alike = |it: &Trouble| it.kind == trouble.kind && it.workload == trouble.workload;
    let alike = sighted.troubles.iter().zip(cited).filter(|(it, _)| is_alike(it)).map(|(_, id)| id).collect();
    let doubts = [
        trouble.doubt,
        sighted.time_is_assumed.then_some("the time of the failure is taken from when the log was written"),
        (!sighted.rule.is_some_and(is_kubernetes_own) && awaited(&diagnosis.failure).is_none())
            .then_some("the log does not say that it was waiting for these pods"),
        (!sighted.troubles.iter().all(is_alike)).then_some("other pods of the rollout have another trouble"),
    ];
    adopt(diagnosis, trouble, alike, doubts.into_iter().flatten().collect());
    Some(cause)
}

/// Returns the evidence's id.
fn note(
    analysis: &mut Analysis,
    kind: &str,
    text: String,
    source: &str,
    locator: String,
    at: Option<String>,
) -> String {
    let id = format!("ev-{:03}", analysis.evidence.len() + 1);
    let provenance = Provenance {
        source_type: "connector".into(),
        artifact: source.into(),
        locator,
        collector: source.into(),
        observed_at: at,
    };
    analysis.evidence.push(Evidence { id: id.clone(), kind: kind.into(), value: text.into(), provenance });
    id
}

fn is_kubernetes_own(rule: &Rule) -> bool {
    rule.printed_by == Some(Printer::Kubernetes)
}

/// A log that has a cause of its own keeps it, whatever else is wrong in the cluster.
fn explains(trouble: &Trouble, failure: &Failure, rule: Option<&Rule>) -> bool {
    let says = |words: &[&str]| words.iter().any(|word| failure.message.contains(word));
    let is_about_pod =
        || !trouble.pod.is_empty() && failure.excerpt.iter().any(|it| it.text.contains(&trouble.pod));
    // Helm's hooks are Jobs of their own.
    let is_elsewhere = !failure.failed_tests.is_empty()
        || says(&LOCAL_WORDS)
        || says(&["hooks failed", "failed pre-", "failed post-"]);
    match failure.kind {
        _ if is_elsewhere => false,
        Kind::ReadinessTimeout | Kind::HealthCheckFailed => true,
        // A mere notice of a rollback gives no cause of its own.
        Kind::Rollback
            if rule.is_some_and(|rule| is_kubernetes_own(rule) && rule.strength == Strength::Possible) =>
        {
            true
        }
        Kind::Rollback | Kind::DeploymentFailed => says(&WAIT_WORDS),
        Kind::Timeout | Kind::Unknown => awaited(failure).is_some(),
        Kind::CrashLoop => {
            matches!(trouble.kind, Kind::OomKilled | Kind::LivenessProbeFailed | Kind::CrashLoop)
                && is_about_pod()
        }
        Kind::ReadinessProbeFailed | Kind::OomKilled | Kind::ImagePullError => {
            let is_same = trouble.kind == failure.kind || failure.kind == Kind::ReadinessProbeFailed;
            is_same && is_about_pod()
        }
        _ => false,
    }
}

/// The log's own line stays the message, and what it said becomes the second hypothesis.
fn adopt(diagnosis: &mut Diagnosis, trouble: &Trouble, cited: Vec<String>, doubts: Vec<&str>) {
    let Diagnosis { failure, analysis, root_cause, .. } = diagnosis;
    let others = if cited.len() > 1 { format!("; {} pods are alike", cited.len()) } else { String::new() };
    let outcome = match failure.kind {
        Kind::Rollback => "was rolled back",
        _ if trouble.workload.starts_with("job/") => "did not complete",
        _ => "did not become ready",
    };
    let summary = match trouble.pod.as_str() {
        "" => trouble.sentence(),
        _ => format!("{} {outcome}: {}{others}", trouble.workload, trouble.sentence()),
    };
    (failure.kind, failure.stage) = (trouble.kind, Stage::Deploy);
    (failure.summary, failure.fix) = (start_of(&summary, MAX_SUMMARY_CHARS), fix(trouble));
    failure.fingerprint =
        hash(&[trouble.kind.as_str(), &trouble.namespace, &trouble.workload, &trouble.container]);

    let (band, score) = if doubts.is_empty() { (Confidence::High, 0.9) } else { (Confidence::Medium, 0.65) };
    let reasons =
        ["a pod of this rollout was in this trouble while the job waited"].into_iter().chain(doubts);
    let of_log = analysis
        .hypotheses
        .first()
        .map(|hypothesis| hypothesis.supporting_evidence_refs.clone())
        .unwrap_or_default();
    for fact in analysis.observed_facts.iter_mut().filter(|fact| fact.kind == "failure_kind").take(1) {
        *fact = Fact { value: json!(trouble.kind), evidence_refs: cited.clone(), ..fact.clone() };
    }
    analysis.recommended_checks.retain(|check| *check != root_cause.fix_suggestion);
    analysis.recommended_checks.insert(0, failure.fix.clone());
    analysis.hypotheses.insert(
        0,
        Hypothesis {
            statement: failure.summary.clone(),
            support_status: Support::Supported,
            supporting_evidence_refs: [cited, of_log].concat(),
            confidence: Certainty { band, score, reasons: reasons.map(str::to_owned).collect() },
            recommended_checks: vec![failure.fix.clone()],
            ..Hypothesis::default()
        },
    );
    (1..).zip(&mut analysis.hypotheses).for_each(|(number, it)| it.id = format!("hyp-{number:03}"));
    root_cause.evidence.insert(0, trouble.sentence());
    (root_cause.hypothesis, root_cause.confidence) = (failure.summary.clone(), band);
    root_cause.fix_suggestion.clone_from(&failure.fix);
    diagnosis.dedup_key = format!("incident-v2:{}", diagnosis.failure.fingerprint);
    (diagnosis.retry_advised, diagnosis.infrastructure) = (false, None);
}

fn fix(trouble: &Trouble) -> String {
    let Trouble { namespace, workload, pod, container, .. } = trouble;
    let previous = if trouble.kind == Kind::ReadinessProbeFailed || trouble.kind == Kind::DeploymentFailed {
        ""
    } else {
        " --previous"
    };
    let log = if trouble.is_gone || container.is_empty() {
        "the container's log".to_owned()
    } else {
        format!("`kubectl -n {namespace} logs {pod} -c {container}{previous}`")
    };
    let advice = match trouble.kind {
        Kind::OomKilled => {
            format!("Raise resources.limits.memory of {container} in {workload}, or make it use less.")
        }
        Kind::ImagePullError => {
            "Check the image's name, that the tag was pushed, and that the nodes can reach the registry."
                .into()
        }
        Kind::RegistryAuthFailure => {
            format!("Check the image's name, and give {workload} a valid imagePullSecret for its registry.")
        }
        Kind::ConfigMissing => {
            format!("Create it, with all its keys, in the namespace {namespace} before deploying.")
        }
        Kind::LivenessProbeFailed => {
            format!("Check the probe's path and port, give a slow start more time, and read {log}.")
        }
        Kind::ReadinessProbeFailed => {
            format!("Check the probe's path and port, and read {log} for what it waits on.")
        }
        Kind::SchedulingFailed => format!(
            "Lower the requests of {workload}, mend its selectors, tolerations or volume claims, or add nodes."
        ),
        Kind::QuotaExceeded => format!(
            "Free resources in {namespace}, mend the requests of {workload}, or raise the ResourceQuota."
        ),
        _ => format!("Read {log} for why it exits."),
    };
    trouble.change.iter().cloned().chain([advice]).collect::<Vec<_>>().join(" ")
}

/// The kind stays, since a span says where a request failed and not why.
fn point_at_span(diagnosis: &mut Diagnosis, failed: &FailedSpan, cited: String) {
    let Diagnosis { failure, analysis, root_cause, .. } = diagnosis;
    failure.summary = format!("{}; its {}", failure.summary, failed.sentence());
    let check = format!("Read the log of {} for trace {}.", failed.span.service, failed.span.trace_id);
    if matches!(failure.kind, Kind::HealthCheckFailed | Kind::Unknown) {
        analysis.recommended_checks.retain(|check| *check != failure.fix);
        (failure.fix, root_cause.fix_suggestion) = (check.clone(), check.clone());
    }
    analysis.recommended_checks.insert(0, check);
    root_cause.hypothesis.clone_from(&failure.summary);
    root_cause.evidence.push(failed.sentence());
    if let Some(leading) = analysis.hypotheses.first_mut() {
        leading.statement.clone_from(&failure.summary);
        leading.supporting_evidence_refs.push(cited);
    }
}
