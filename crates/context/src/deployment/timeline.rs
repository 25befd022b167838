//! Puts what the log, the context file and the connectors say in one order.

use hound_model::{
    Deployment, Event, EventRole, Failure, Kind, ReleaseChange, Stage, Timeline, TimelineEntry,
};
use hound_util::sort::Order;
use jiff::Timestamp;

use super::{Found, stamp, window};

const PRIMARY: &str = "primary";
const DOWNSTREAM: &str = "downstream";
const RECOVERY: &str = "recovery";
const CONTEXT: &str = "context";

/// Entries follow this order, and their times within each phase.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Start,
    Rollout,
    Log,
    End,
    After,
}

struct Placed {
    phase: Phase,
    at: Option<Timestamp>,
    entry: TimelineEntry,
}

/// Each field of the context file beside its `previous_` twin.
pub fn release_changes(deployment: &Deployment) -> Vec<ReleaseChange> {
    let fields = serde_json::json!(deployment);
    let twins = fields.as_object().into_iter().flatten().filter_map(|(name, previous)| {
        let field = name.strip_prefix("previous_")?;
        ReleaseChange::between(field, previous.as_str()?, fields[field].as_str()?)
    });
    twins.collect()
}

/// What the context file says, or else what the error rate of a failed deployment shows.
pub fn customer_impact(deployment: &Deployment, failure: &Failure, found: &Found) -> &'static str {
    let stated = ["none", "degraded", "outage"]
        .into_iter()
        .find(|it| deployment.customer_impact.eq_ignore_ascii_case(it));
    let measured =
        found.surge.filter(|_| failure.stage == Stage::Deploy).map(|surge| surge.customer_impact());
    stated.or(measured).unwrap_or("unknown")
}

/// `cause` is the position of the trouble that explains the failure. `changes` are all the release's.
pub fn timeline(
    failure: &Failure,
    deployment: &Deployment,
    found: &Found,
    cause: Option<usize>,
    changes: &[ReleaseChange],
) -> Timeline {
    let mut placed = of_connectors(found, cause);
    let grouping = if placed.is_empty() { "pipeline" } else { "mixed" };
    if let Some(end) = window::parse(&deployment.finished_at) {
        placed.iter_mut().filter(|it| it.at > Some(end)).for_each(|it| it.phase = Phase::After);
    }
    placed.extend(of_log(failure, cause.is_some()));
    placed.extend(of_sidecar(deployment));
    placed.order_by_key(|it| (it.phase, it.at.is_none(), it.at));
    let timed = placed.iter().filter(|it| it.at.is_some()).count();
    let ordering_basis = match timed {
        0 => "log_order",
        _ if timed == placed.len() => "timestamp",
        _ => "mixed",
    };
    let entries: Vec<_> =
        (0..).zip(placed).map(|(position, it)| TimelineEntry { position, ..it.entry }).collect();
    let ids = |role: &str| {
        entries
            .iter()
            .filter(|entry| entry.role == role)
            .map(|entry| entry.event_id.clone())
            .collect::<Vec<_>>()
    };
    let has_cycles = found.devops.critical_path.cycle_detected;
    Timeline {
        grouping: grouping.into(),
        ordering_basis: ordering_basis.into(),
        has_cycles,
        cycle_warning: if has_cycles { "some spans are their own ancestors, and are on no path" } else { "" }
            .into(),
        primary_event_id: ids(PRIMARY).pop().unwrap_or_default(),
        downstream_event_ids: ids(DOWNSTREAM),
        recovery_event_ids: ids(RECOVERY),
        customer_impact: customer_impact(deployment, failure, found).into(),
        release_changed: changes
            .iter()
            .any(ReleaseChange::is_known)
            .then(|| changes.iter().any(ReleaseChange::is_changed)),
        release_changed_fields: changes
            .iter()
            .filter(|change| change.is_changed())
            .map(|change| change.field.clone())
            .collect(),
        entries,
    }
}

fn place(phase: Phase, at: Option<Timestamp>, [id, source, role]: [&str; 3], message: String) -> Placed {
    let entry = TimelineEntry {
        event_id: id.into(),
        timestamp: at.map(stamp).unwrap_or_default(),
        timestamp_ns: at.and_then(|at| at.as_nanosecond().try_into().ok()),
        stage: Stage::Deploy.to_string(),
        kind: Kind::Unknown.to_string(),
        role: role.into(),
        message,
        source: source.into(),
        ordering_basis: if at.is_some() { "timestamp" } else { "log_order" }.into(),
        uncertainty: if at.is_some() { "" } else { "it has no time of its own" }.into(),
        ..TimelineEntry::default()
    };
    Placed { phase, at, entry }
}

fn of_log(failure: &Failure, is_consequence: bool) -> Vec<Placed> {
    let of_event = |event: &Event| {
        let role = if event.role == EventRole::Primary && !is_consequence { PRIMARY } else { DOWNSTREAM };
        let mut it = place(Phase::Log, None, [&event.event_id, "failure_event", role], event.message.clone());
        (it.entry.stage, it.entry.kind, it.entry.sequence) =
            (event.stage.to_string(), event.kind.to_string(), event.sequence);
        it
    };
    failure.events.iter().map(of_event).collect()
}

fn of_sidecar(deployment: &Deployment) -> Vec<Placed> {
    let Deployment { started_at, finished_at, outcome, recovery, .. } = deployment;
    let mut placed = Vec::new();
    if let Some(at) = window::parse(started_at) {
        placed.push(place(
            Phase::Start,
            Some(at),
            ["deploy-start", "deployment", CONTEXT],
            "the deployment began".into(),
        ));
    }
    let finished = window::parse(finished_at);
    if finished.is_some() || !outcome.is_empty() {
        let message = if outcome.is_empty() {
            "the deployment ended".into()
        } else {
            format!("the deployment ended: {outcome}")
        };
        placed.push(place(Phase::End, finished, ["deploy-end", "deployment", CONTEXT], message));
    }
    if !["", "none", "unknown"].iter().any(|it| recovery.eq_ignore_ascii_case(it)) {
        placed.push(place(
            Phase::After,
            None,
            ["deploy-recovery", "deployment", RECOVERY],
            format!("recovery: {recovery}"),
        ));
    }
    placed
}

fn of_connectors(found: &Found, cause: Option<usize>) -> Vec<Placed> {
    let mut placed = Vec::new();
    for (at, revision) in found.revisions.iter().enumerate() {
        let (id, role) =
            (format!("helm-{:03}", at + 1), if revision.is_recovery { RECOVERY } else { CONTEXT });
        placed.push(place(Phase::Rollout, Some(revision.at), [&id, "helm", role], revision.sentence.clone()));
    }
    for (at, trouble) in found.troubles.iter().enumerate() {
        let (id, role) = (format!("pod-{:03}", at + 1), if cause == Some(at) { PRIMARY } else { CONTEXT });
        let mut it =
            place(Phase::Rollout, Some(trouble.since), [&id, "kubernetes", role], trouble.sentence());
        (it.entry.kind, it.entry.service) = (trouble.kind.to_string(), trouble.workload.clone());
        it.entry.uncertainty = trouble.doubt.unwrap_or_default().into();
        placed.push(it);
    }
    if let Some(surge) = &found.surge {
        placed.push(place(
            Phase::Rollout,
            Some(surge.since),
            ["metric-001", "prometheus", CONTEXT],
            surge.sentence(),
        ));
    }
    if let Some(failed) = &found.failed_span {
        let span = failed.span.clone();
        let at = Timestamp::from_nanosecond(span.end_ns.into()).ok().filter(|_| span.end_ns > 0);
        let mut it = place(Phase::Rollout, at, ["span-001", "tempo", CONTEXT], failed.sentence());
        (it.entry.service, it.entry.trace_id, it.entry.span_id) = (span.service, span.trace_id, span.span_id);
        it.entry.parent_span_id = Some(span.parent_span_id).filter(|id| !id.is_empty());
        placed.push(it);
    }
    placed
}
