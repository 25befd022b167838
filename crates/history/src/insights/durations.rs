//! Percentiles of durations, and what counts as a slowdown.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Fewer runs show nothing about what is usual.
pub const MIN_SAMPLES: usize = 5;
/// The latest timed passes that a duration is compared with.
pub const BASELINE_SAMPLES: usize = 50;
/// A smaller difference is a runner's noise.
const NOTICEABLE_MS: f64 = 100.0;

/// A duration above both twice the median and the 95th percentile of earlier ones.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Slowdown {
    pub duration_ms: f64,
    pub median_ms: f64,
    pub p95_ms: f64,
    pub samples: usize,
}

impl Slowdown {
    pub fn of(duration_ms: f64, earlier: &[f64]) -> Option<Self> {
        let (median_ms, p95_ms) = median_and_p95(earlier).filter(|_| earlier.len() >= MIN_SAMPLES)?;
        let is_slow = duration_ms > p95_ms.max(2.0 * median_ms) && duration_ms - median_ms >= NOTICEABLE_MS;
        is_slow.then_some(Self { duration_ms, median_ms, p95_ms, samples: earlier.len() })
    }
}

impl fmt::Display for Slowdown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [took, median, p95] = [self.duration_ms, self.median_ms, self.p95_ms].map(duration_text);
        write!(
            formatter,
            "took {took}, against a median of {median} and a p95 of {p95} in {} runs",
            self.samples
        )
    }
}

/// False where no history could make it a slowdown, so that none need be read.
pub fn could_be_slow(duration: Duration) -> bool {
    milliseconds(duration) >= NOTICEABLE_MS
}

/// The percentile is by nearest rank, so it is a duration that was seen.
pub fn median_and_p95(values: &[f64]) -> Option<(f64, f64)> {
    let last = values.len().checked_sub(1)?;
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let median = sorted[last / 2].midpoint(sorted[last.div_ceil(2)]);
    Some(((median * 1e4).round() / 1e4, sorted[(values.len() * 95).div_ceil(100) - 1]))
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

pub fn duration_text(ms: f64) -> String {
    match ms {
        ..999.5 => format!("{ms:.0} ms"),
        ..100_000.0 => format!("{:.1} s", ms / 1000.0),
        _ => format!("{:.1} min", ms / 60_000.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let upto = |last: u32| median_and_p95(&(1..=last).rev().map(f64::from).collect::<Vec<_>>());
        assert_eq!(
            [upto(0), upto(1), upto(20), upto(21)],
            [None, Some((1.0, 1.0)), Some((10.5, 19.0)), Some((11.0, 20.0))]
        );
    }

    #[test]
    fn a_slowdown_passes_every_threshold() {
        let is_slow = |duration, earlier: &[f64]| Slowdown::of(duration, earlier).is_some();
        assert!(is_slow(201.0, &[100.0; 5]) && is_slow(110.0, &[10.0; 5]));
        assert!(!is_slow(200.0, &[100.0; 5]), "not above twice the median");
        assert!(!is_slow(109.0, &[10.0; 5]), "under 100 ms more");
        assert!(!is_slow(900.0, &[100.0; 4]), "too few runs");
        assert!(!is_slow(900.0, &[100.0, 100.0, 100.0, 100.0, 950.0]), "not above the p95");
    }
}
