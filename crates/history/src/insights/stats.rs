//! Rates and rankings from the results of many runs.

use std::collections::HashMap;
use std::rc::Rc;

use hound_model::{KnownTest, Origin, TestId, TestResult, TestStatus};
use hound_util::sort::Order as _;
use serde::{Deserialize, Serialize};

use super::durations::median_and_p95;
use super::{BASELINE_SAMPLES, Slowdown, milliseconds, title};

/// A test that flips this often is worth a look, flaky or not. One break and its repair are two flips.
const MANY_FLIPS: usize = 3;
const RECENT_POINTS: usize = 20;
/// A slowdown is reported for this many runs, after which it is the new normal.
const SLOW_RUNS: usize = 10;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TestStats {
    /// The suite and the name in one line.
    pub test: String,
    pub suite: String,
    pub name: String,
    pub file: String,
    /// Those in which it ran: `passed + retried + failed`.
    pub runs: usize,
    pub passed: usize,
    pub retried: usize,
    pub failed: usize,
    pub skipped: usize,
    pub failure_rate: Option<f64>,
    pub flips: usize,
    pub flip_rate: Option<f64>,
    pub flaky: bool,
    /// Of the passes, since a failure ends early or runs into a timeout.
    pub median_ms: Option<f64>,
    pub p95_ms: Option<f64>,
    pub duration_regression: Option<Slowdown>,
    /// Oldest first.
    pub recent: Vec<Point>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Point {
    pub status: TestStatus,
    pub duration_ms: Option<f64>,
}

/// What `insights tests` prints.
#[derive(Debug, Serialize, Deserialize)]
pub struct TestList {
    /// Before the limit.
    pub total: usize,
    pub tests: Vec<TestStats>,
}

/// What `insights stats` prints without a test.
#[derive(Debug, Serialize, Deserialize)]
pub struct Overview {
    pub runs: usize,
    pub tests: usize,
    pub flakiest: Vec<TestStats>,
    pub most_failing: Vec<TestStats>,
    pub slowest: Vec<TestStats>,
    pub duration_regressions: Vec<TestStats>,
}

/// What `insights history` prints.
#[derive(Debug, Serialize, Deserialize)]
pub struct TestHistory {
    pub test: String,
    pub suite: String,
    pub name: String,
    /// Before the limit.
    pub total: usize,
    /// Newest first.
    pub results: Vec<ResultRow>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ResultRow {
    pub recorded_at: String,
    /// As a verdict cites it.
    pub run: String,
    pub run_id: String,
    pub commit: String,
    pub branch: String,
    pub environment: String,
    pub job: String,
    pub status: TestStatus,
    pub duration_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Flakiest,
    Failing,
    Slowest,
    Name,
}

/// Each test's results. The shards and matrix legs of one execution count once, with the worst result.
#[derive(Default)]
pub struct Tallies {
    /// Oldest first, each with its lane: results flip only within one branch, job and environment.
    executions: Vec<(Rc<Origin>, usize)>,
    numbers: HashMap<String, u32>,
    samples: HashMap<TestId, Vec<Sample>>,
}

#[derive(Clone, Copy)]
struct Sample {
    execution: u32,
    status: TestStatus,
    micros: Option<u32>,
}

impl Sample {
    fn duration_ms(self) -> Option<f64> {
        self.micros.map(|micros| milliseconds(std::time::Duration::from_micros(micros.into())))
    }
}

impl Tallies {
    pub fn new<'a>(oldest_first: impl Iterator<Item = &'a Rc<Origin>>) -> Self {
        let (mut tallies, mut lanes) = (Self::default(), HashMap::new());
        for run in oldest_first {
            let next = (tallies.executions.len() as u32, lanes.len());
            if *tallies.numbers.entry(run.execution_id.clone()).or_insert(next.0) == next.0 {
                let lane = *lanes.entry((&run.branch, &run.job, &run.environment)).or_insert(next.1);
                tallies.executions.push((run.clone(), lane));
            }
        }
        tallies
    }

    pub fn runs(&self) -> usize {
        self.executions.len()
    }

    /// `run` is one of those that `new` was given.
    pub fn add(&mut self, run: &Origin, result: TestResult) {
        let micros = result.duration.map(|duration| duration.as_micros().try_into().unwrap_or(u32::MAX));
        let sample = Sample { execution: self.numbers[&run.execution_id], status: result.status, micros };
        self.samples.entry(result.test).or_default().push(sample);
    }

    /// `None` for a test without a result.
    pub fn take(&mut self, test: &KnownTest) -> Option<TestStats> {
        let mut samples = self.samples.remove(&test.id)?;
        samples.sort_unstable_by_key(|it| (it.execution, std::cmp::Reverse((it.status, it.micros))));
        samples.dedup_by_key(|it| it.execution);
        let count = |status| samples.iter().filter(|sample| sample.status == status).count();
        let [passed, retried, failed, skipped] =
            [TestStatus::Passed, TestStatus::Retried, TestStatus::Failed, TestStatus::Skipped].map(count);
        let runs = passed + retried + failed;
        let (flips, chances, flaky) = self.flips(&samples);
        let timed = samples.iter().filter(|sample| sample.status == TestStatus::Passed);
        let timed: Vec<_> = timed.filter_map(|it| Some((it.execution, it.duration_ms()?))).collect();
        let usual = median_and_p95(&timed.iter().map(|it| it.1).collect::<Vec<_>>());
        let point = |it: &Sample| Point { status: it.status, duration_ms: it.duration_ms() };
        Some(TestStats {
            test: title(&test.suite, &test.name),
            suite: test.suite.clone(),
            name: test.name.clone(),
            file: test.file.clone(),
            runs,
            passed,
            retried,
            failed,
            skipped,
            failure_rate: rate(failed, runs),
            flips,
            flip_rate: rate(flips, chances),
            flaky,
            median_ms: usual.map(|usual| usual.0),
            p95_ms: usual.map(|usual| usual.1),
            duration_regression: self.slowdown(&timed),
            recent: samples[samples.len().saturating_sub(RECENT_POINTS)..].iter().map(point).collect(),
        })
    }

    /// The flips, the chances to flip, and whether no change to the code explains them. A retry is a flip.
    fn flips(&self, samples: &[Sample]) -> (usize, usize, bool) {
        let mut lanes: HashMap<usize, (bool, &str)> = HashMap::new();
        let (mut flips, mut chances, mut flaky) = (0, 0, false);
        for sample in samples.iter().filter(|sample| sample.status != TestStatus::Skipped) {
            let (run, lane) = &self.executions[sample.execution as usize];
            let (failed, retried) =
                (sample.status == TestStatus::Failed, sample.status == TestStatus::Retried);
            let before = lanes.get(lane).copied();
            let flipped = before.is_some_and(|(had_failed, ..)| had_failed != failed);
            let on_one_commit = before.is_some_and(|(_, commit)| !commit.is_empty() && commit == run.commit);
            lanes.insert(*lane, (failed, &run.commit));
            flips += usize::from(flipped || retried);
            chances += usize::from(before.is_some() || retried);
            flaky |= retried || (flipped && on_one_commit);
        }
        (flips, chances, flaky)
    }

    /// Whether the latest passes are all slow beside those before them, in the same environment.
    fn slowdown(&self, timed: &[(u32, f64)]) -> Option<Slowdown> {
        let environment = |execution: u32| &self.executions[execution as usize].0.environment;
        let own = environment(timed.last()?.0);
        let alike = timed.iter().rev().filter(|it| environment(it.0) == own).map(|it| it.1);
        let newest_first: Vec<_> = alike.take(SLOW_RUNS + BASELINE_SAMPLES).collect();
        let fastest = newest_first.iter().copied().fold(f64::MAX, f64::min);
        let slow = newest_first.iter().take(SLOW_RUNS).take_while(|&&it| it > 2.0 * fastest).count();
        (1..=slow).rev().find_map(|count| {
            let (latest, earlier) = newest_first.split_at(count);
            let earlier = &earlier[..earlier.len().min(BASELINE_SAMPLES)];
            Slowdown::of(latest.iter().copied().fold(f64::MAX, f64::min), earlier)?;
            Slowdown::of(latest[0], earlier)
        })
    }
}

fn rate(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| (1e4 * part as f64 / whole as f64).round() / 1e4)
}

impl Order {
    pub fn sort(self, tests: &mut [TestStats]) {
        // One more run in the divisor keeps a test that ran once below one that fails again and again.
        let share = |part: usize, test: &TestStats| part as f64 / (test.runs + 1) as f64;
        let score = |test: &TestStats| match self {
            Self::Flakiest => {
                (f64::from(u8::from(test.flaky)) + share(test.flips, test), share(test.failed, test))
            }
            Self::Failing => (share(test.failed, test), share(test.flips, test)),
            Self::Slowest => (test.p95_ms.unwrap_or(-1.0), test.median_ms.unwrap_or(-1.0)),
            Self::Name => (0.0, 0.0),
        };
        tests.order_by(|one, other| {
            let (own, its) = (score(one), score(other));
            its.0.total_cmp(&own.0).then(its.1.total_cmp(&own.1)).then_with(|| one.test.cmp(&other.test))
        });
    }
}

impl Overview {
    pub fn of(mut tests: Vec<TestStats>, runs: usize, most: usize) -> Self {
        let mut top = |order: Order, fits: fn(&TestStats) -> bool| {
            order.sort(&mut tests);
            tests.iter().filter(|test| fits(test)).take(most).cloned().collect()
        };
        Self {
            flakiest: top(Order::Flakiest, |test| test.flaky || test.flips >= MANY_FLIPS),
            most_failing: top(Order::Failing, |test| {
                test.failed > 0 && !test.flaky && test.flips < MANY_FLIPS
            }),
            slowest: top(Order::Slowest, |it| it.p95_ms.is_some()),
            duration_regressions: top(Order::Slowest, |it| it.duration_regression.is_some()),
            runs,
            tests: tests.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Each run is `execution branch commit status milliseconds`, oldest first.
    fn stats(runs: &[impl AsRef<str>]) -> TestStats {
        let test = KnownTest { id: TestId(1), suite: String::new(), name: "t".into(), file: String::new() };
        let rows: Vec<Vec<_>> = runs.iter().map(|run| run.as_ref().split(' ').collect()).collect();
        let origin = |row: &Vec<&str>| {
            let [execution_id, branch, commit] = [0, 1, 2].map(|at| row[at].to_owned());
            Rc::new(Origin { execution_id, branch, commit, ..Origin::default() })
        };
        let origins: Vec<_> = rows.iter().map(origin).collect();
        let mut tallies = Tallies::new(origins.iter());
        for (run, row) in origins.iter().zip(&rows).rev() {
            let status = serde_json::from_value(row[3].into()).unwrap();
            let duration = row.get(4).map(|ms| Duration::from_millis(ms.parse().unwrap()));
            tallies.add(run, TestResult { test: test.id, status, duration });
        }
        tallies.take(&test).unwrap()
    }

    #[test]
    fn only_flips_that_no_change_explains_are_flaky() {
        for (runs, flips, flaky) in [
            (&["1 main a passed", "2 main b failed", "3 main c skipped", "4 main d passed"][..], 2, false),
            (&["1 main a passed", "2 main b failed", "3 main c passed", "4 main d failed"], 3, false),
            (&["1 main a failed", "2 main a passed"], 1, true),
            (&["1 main a retried"], 1, true),
            (&["1 main a passed", "2 pr b failed", "3 main c passed", "4 pr d failed"], 0, false),
            (&["1 main a passed", "1 main a failed", "2 main b passed", "2 main b failed"], 0, false),
        ] {
            let stats = stats(runs);
            assert_eq!((stats.flips, stats.flaky), (flips, flaky), "{runs:?}");
        }
    }

    #[test]
    fn rates_leave_skips_out_and_durations_failures() {
        let stats = stats(&[
            "1 m a passed 10",
            "2 m b failed 9000",
            "3 m c skipped 0",
            "4 m d passed 30",
            "5 m e passed 20",
        ]);
        assert_eq!((stats.runs, stats.failure_rate, stats.flip_rate), (4, Some(0.25), Some(0.6667)));
        assert_eq!((stats.median_ms, stats.p95_ms), (Some(20.0), Some(30.0)));
    }

    #[test]
    fn a_slowdown_is_reported_while_it_lasts() {
        let after = |latest: &[u32]| {
            let runs = [50; 6]
                .iter()
                .chain(latest)
                .enumerate()
                .map(|(run, ms)| format!("{run} m {run} passed {ms}"));
            stats(&runs.collect::<Vec<_>>())
                .duration_regression
                .map(|duration_regression| (duration_regression.duration_ms, duration_regression.median_ms))
        };
        assert_eq!(after(&[400, 420, 390]), Some((390.0, 50.0)));
        assert_eq!((after(&[400, 55]), after(&[400; 12])), (None, None));
    }
}
