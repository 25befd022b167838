//! Reads a service's metrics from before the deployment until after it.

use std::collections::BTreeMap;

use hound_model::{MetricSample, Surge};
use hound_util::sort::Order;
use jiff::Timestamp;
use serde::Deserialize;

use super::calls::{Call, Session};
use super::target::{Name, Target, Workloads};
use super::{Window, stamp};
use crate::http::encode;

const MAX_QUERIES: usize = 12;
const MAX_STEPS: i64 = 49;
const MIN_STEP_SECONDS: i64 = 15;
const ERROR_RATE: &str = "error_rate";
/// A share of failed requests counts as a surge from here, if it has also grown by the factor.
const SURGE_SHARE: f64 = 0.05;
const SURGE_FACTOR: f64 = 3.0;

/// A series that has no `namespace` label fits any.
const SERVICE: &str = r#"service="$service",namespace=~"$namespace|""#;
const PODS: &str =
    r#"namespace="$namespace",pod=~"$workload(-[a-z0-9]{6,10})?-([a-z0-9]{5}|[0-9]+)",container!="""#;

#[derive(Deserialize)]
struct Reply {
    data: Data,
    #[serde(default)]
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
    #[serde(default)]
    values: Vec<(f64, String)>,
}

fn built_in() -> [(&'static str, String); 4] {
    let requests = |more: &str| format!("rate(http_requests_total{{{SERVICE}{more}}}[2m])");
    let (all, by_code, by_status) =
        (requests(""), requests(r#",code=~"5..""#), requests(r#",status=~"5..""#));
    let buckets = format!("rate(http_request_duration_seconds_bucket{{{SERVICE}}}[2m])");
    [
        (ERROR_RATE, format!("(sum({by_code} or {by_status}) or 0 * sum({all})) / sum({all})")),
        ("latency_p95_seconds", format!("histogram_quantile(0.95, sum by (le) ({buckets}))")),
        ("memory_bytes", format!("max(container_memory_working_set_bytes{{{PODS}}})")),
        ("restarts", format!("sum(kube_pod_container_status_restarts_total{{{PODS}}})")),
    ]
}

/// `None` if the query needs a name that is not known.
fn fill(query: &str, target: &Target) -> Option<String> {
    let workload =
        target.workloads.as_ref().map(|(Workloads::One(_, name) | Workloads::OfRelease(name))| name);
    let names = [
        ("$service", target.service.as_ref()),
        ("$namespace", target.namespace.as_ref()),
        ("$workload", workload),
    ];
    let query = if target.namespace.is_some() { query.to_owned() } else { query.replace("$namespace|", "") };
    names.into_iter().try_fold(query, |query, (placeholder, name): (_, Option<&Name>)| {
        if query.contains(placeholder) {
            Some(query.replace(placeholder, name?.as_str()))
        } else {
            Some(query)
        }
    })
}

pub fn collect(session: &mut Session, target: &Target, window: Window) {
    let settings = session.settings();
    let Some(server) = &settings.prometheus else { return };
    let mut queries = settings.queries.clone();
    let standard =
        built_in().into_iter().filter(|(name, _)| settings.queries.iter().all(|(own, _)| own != name));
    queries.extend(standard.map(|(name, query)| (name.to_owned(), query)));
    queries.retain(|(_, query)| !query.trim().is_empty());
    if queries.len() > MAX_QUERIES {
        session.miss(format!("Only {MAX_QUERIES} of {} Prometheus queries were made.", queries.len()));
    }
    let (start, end) = (window.start - settings.span, window.end + settings.span);
    let step = ((end.as_second() - start.as_second()) / MAX_STEPS + 1).max(MIN_STEP_SECONDS);
    let mut empty = Vec::new();
    for (metric, query) in queries.iter().take(MAX_QUERIES) {
        let Some(query) = fill(query, target) else {
            session.miss(format!(
                "Prometheus was not asked for {metric}, since a name in its query is unknown."
            ));
            continue;
        };
        let range = format!("start={}&end={}&step={step}", start.as_second(), end.as_second());
        let path = format!("api/v1/query_range?query={}&{range}", encode(&query));
        let namespace = target.namespace.as_ref();
        let call = Call { connector: "prometheus", operation: "query_range", resource: metric, namespace };
        let Some(reply) = session.get::<Reply>(call, server, &path) else { continue };
        let (points, uncertainty) = (points(&reply), uncertainty(session, &reply));
        empty.extend(points.is_empty().then_some(metric.as_str()));
        if metric == ERROR_RATE {
            session.found.surge = surge(&points, window);
        }
        session.found.devops.metric_samples.extend(points.into_iter().map(|(at, value)| MetricSample {
            metric: metric.clone(),
            value,
            timestamp: stamp(at),
            source: "prometheus".into(),
            window_start: stamp(start),
            window_end: stamp(end),
            uncertainty: uncertainty.clone(),
        }));
    }
    if !empty.is_empty() {
        session.miss(format!("Prometheus has no samples of {} around the failure.", empty.join(", ")));
    }
}

/// The highest value at each time. JSON has no number for NaN, which a ratio without traffic is.
fn points(reply: &Reply) -> Vec<(Timestamp, f64)> {
    let mut highest = BTreeMap::new();
    for (second, value) in reply.data.result.iter().flat_map(|series| &series.values) {
        let value = value.parse::<f64>().ok().filter(|it| it.is_finite());
        // Prometheus carries the last sample on into the future.
        let at = Timestamp::from_second(*second as i64).ok().filter(|at| *at <= Timestamp::now());
        if let Some((at, value)) = at.zip(value) {
            highest.entry(at).and_modify(|it: &mut f64| *it = it.max(value)).or_insert(value);
        }
    }
    highest.into_iter().take(MAX_STEPS as usize + 1).collect()
}

fn uncertainty(session: &mut Session, reply: &Reply) -> String {
    let series = reply.data.result.len();
    let several = (series > 1).then(|| format!("the highest of {series} series"));
    session.quote(&several.into_iter().chain(reply.warnings.iter().cloned()).collect::<Vec<_>>().join("; "))
}

/// Needs samples from before the deployment, and two high ones in a row that begin while it runs.
fn surge(points: &[(Timestamp, f64)], window: Window) -> Option<Surge> {
    let (earlier, later) = points.split_at(points.partition_point(|(at, _)| *at < window.start));
    let mut usual: Vec<_> = earlier.iter().map(|(_, share)| *share).collect();
    usual.order_by(f64::total_cmp);
    let before = usual.get(usual.len() / 2)?.max(earlier.last()?.1);
    let pairs = || later.windows(2).map(|pair| (pair[0].0, pair[0].1.min(pair[1].1)));
    let first = pairs().position(|(_, share)| share >= SURGE_SHARE.max(before * SURGE_FACTOR))?;
    let after = pairs().map(|(_, share)| share).fold(0.0, f64::max);
    // The rise lies somewhere between two samples.
    let began_in_time = first == 0 || window.is_over_after(later[first - 1].0);
    (began_in_time && after <= 1.0).then(|| Surge { before, after, since: later[first].0 })
}
