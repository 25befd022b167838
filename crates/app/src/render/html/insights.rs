//! The page for `hound insights`.

use hound_history::insights::{TestStats, duration_text};
use maud::{Markup, html};

use super::{charts, page, text};
use crate::insights::Trends;
use crate::render::count;
use crate::render::insights::percent;

pub fn insights(trends: &Trends) -> String {
    let Trends { overview, tests, flakes, weeks } = trends;
    let flakiest = overview.flakiest.iter().map(|test| {
        (test.test.as_str(), test.flip_rate.unwrap_or(0.0), format!("flips in {}", percent(test.flip_rate)))
    });
    let slowest = overview
        .slowest
        .iter()
        .filter_map(|test| Some((test.test.as_str(), test.p95_ms?, duration_text(test.p95_ms?))));
    let costliest = flakes.iter().map(|flake| {
        let name = if flake.test.is_empty() { &flake.message } else { &flake.test };
        (name.as_str(), flake.red_runs as f64, count(flake.red_runs, "red run"))
    });
    let body = html! {
        @if !weeks.is_empty() { section { h2 { "Incidents by week" } (charts::weeks(weeks)) } }
        (ranking("Flakes, by the runs that they cost", "bad", costliest.collect()))
        (ranking("Flakiest", "warn", flakiest.collect()))
        (ranking("Slowest, at the 95th percentile", "calm", slowest.collect()))
        @if tests.total > 0 {
            section {
                h2 { "Results over time" }
                p.dim { "Oldest first. A short grey bar is a pass, a tall red one a failure, and a middling amber one a pass on a retry." }
                ul.results { @for test in &tests.tests { (results(test)) } }
                @if tests.total > tests.tests.len() { p.dim { "and " (tests.total - tests.tests.len()) " more; `hound insights tests --limit` shows them" } }
            }
        } @else {
            p { "The history has no test reports yet. Run " code { "hound insights backfill" } ", or analyze a job together with its JUnit report." }
        }
    };
    let runs = weeks.iter().map(|week| week.runs).sum();
    page("Test history", &format!("{} in {}", count(overview.tests, "test"), count(runs, "run")), &body)
}

fn ranking(heading: &str, class: &str, rows: Vec<(&str, f64, String)>) -> Markup {
    let most = rows.iter().map(|row| row.1).fold(f64::MIN_POSITIVE, f64::max);
    html! { @if !rows.is_empty() {
        section { h2 { (heading) } ul.ranking { @for (name, value, label) in &rows {
            li.item { code { (text(name)) } (charts::bar(value / most, class)) span.dim { (label) } }
        } } }
    } }
}

fn results(test: &TestStats) -> Markup {
    html! { li.item {
        code { (text(&test.test)) @if test.flaky { " " span.badge.warn { "flaky" } } }
        (charts::results(&test.recent))
        span.dim { (test.failed) " of " (test.runs) " failed" @if let Some(median) = test.median_ms { " · " (duration_text(median)) } }
    } }
}
