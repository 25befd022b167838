//! Counts, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::Mutex;
use std::time::Duration;

use hound_util::sync::lock;

use super::Settings;

/// In seconds.
const BUCKETS: [f64; 9] = [0.01, 0.05, 0.25, 1.0, 5.0, 15.0, 60.0, 300.0, f64::INFINITY];
const RESULTS: [&str; 4] = ["completed", "failed", "retried", "superseded"];

#[derive(Default)]
pub struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    /// By their labels.
    requests: BTreeMap<String, u64>,
    attempts: BTreeMap<&'static str, u64>,
    at_most: [u64; BUCKETS.len()],
    seconds: f64,
}

impl Metrics {
    pub fn count_request(&self, method: &str, route: &str, status: u16) {
        let labels = format!(r#"{{method="{method}",route="{route}",status="{status}"}}"#);
        *lock(&self.0).requests.entry(labels).or_default() += 1;
    }

    /// `result` is one of [`RESULTS`].
    pub fn count_attempt(&self, result: &'static str, took: Duration) {
        let (mut counts, seconds) = (lock(&self.0), took.as_secs_f64());
        *counts.attempts.entry(result).or_default() += 1;
        counts.seconds += seconds;
        counts
            .at_most
            .iter_mut()
            .zip(BUCKETS)
            .for_each(|(count, bound)| *count += u64::from(seconds <= bound));
    }

    /// `jobs` is by status, and `None` while the store fails.
    pub fn text(&self, settings: &Settings, jobs: Option<&BTreeMap<&str, i64>>) -> String {
        let (counts, mut page) = (lock(&self.0), Page::default());
        let version = concat!("{version=\"", env!("CARGO_PKG_VERSION"), "\"}");
        page.family("build_info", "gauge", "Hound's version.", [(version, 1)]);
        page.family("store_up", "gauge", "Whether the store answers.", [("", u8::from(jobs.is_some()))]);
        page.family("workers", "gauge", "Jobs that this server can run at once.", [("", settings.workers)]);
        page.family(
            "queue_capacity",
            "gauge",
            "The most jobs queued and running.",
            [("", settings.max_queue)],
        );
        let jobs =
            jobs.into_iter().flatten().map(|(status, count)| (format!("{{status=\"{status}\"}}"), count));
        page.family("jobs", "gauge", "Jobs in the store, of all servers.", jobs);
        page.family("http_requests_total", "counter", "Requests answered.", &counts.requests);
        let attempts =
            RESULTS.map(|it| (format!("{{result=\"{it}\"}}"), counts.attempts.get(it).unwrap_or(&0)));
        page.family("job_attempts_total", "counter", "Attempts at jobs by this server.", attempts);
        let buckets = BUCKETS.iter().zip(counts.at_most).map(|(bound, count)| {
            (format!("_bucket{{le=\"{}\"}}", bound.to_string().replace("inf", "+Inf")), count as f64)
        });
        let totals = [("_sum", counts.seconds), ("_count", counts.at_most[BUCKETS.len() - 1] as f64)];
        let samples = buckets.chain(totals.map(|(suffix, value)| (suffix.to_owned(), value)));
        page.family("job_duration_seconds", "histogram", "How long an attempt took.", samples);
        page.0
    }
}

#[derive(Default)]
struct Page(String);

impl Page {
    /// Each sample is what follows the name, and a value.
    fn family(
        &mut self,
        name: &str,
        kind: &str,
        help: &str,
        samples: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) {
        let _ = writeln!(self.0, "# HELP hound_{name} {help}\n# TYPE hound_{name} {kind}");
        samples.into_iter().for_each(|(labels, value)| _ = writeln!(self.0, "hound_{name}{labels} {value}"));
    }
}
