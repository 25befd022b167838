//! Test history for a terminal, with colour codes.

use anstyle::{AnsiColor, Style};
use hound_history::insights::{Assessment, Overview, Point, TestHistory, TestList, TestStats, duration_text};
use hound_model::TestStatus;
use hound_redact::Redacted;

use super::count;
use super::escape::{self, clip};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const LONGEST_MESSAGE: usize = 160;
const LISTED_FAILURES: usize = 50;
const SHORT_HASH: usize = 7;
const SHORT_FINGERPRINT: usize = 12;

pub fn stats(stats: &Redacted<TestStats>) -> String {
    let counts = [
        (stats.passed, "passed"),
        (stats.failed, "failed"),
        (stats.retried, "passed on a retry"),
        (stats.skipped, "skipped"),
    ];
    let counts: Vec<_> =
        counts.iter().filter(|count| count.0 > 0).map(|(number, what)| format!("{number} {what}")).collect();
    let flaky = if stats.flaky { format!(" · {YELLOW}flaky{YELLOW:#}") } else { String::new() };
    let usual = stats.median_ms.zip(stats.p95_ms).map(|(median, p95)| [median, p95].map(duration_text));
    let rows = [
        ("results", Some(counts.join(", "))),
        ("failure rate", Some(percent(stats.failure_rate))),
        ("flip rate", Some(format!("{} ({}){flaky}", percent(stats.flip_rate), count(stats.flips, "flip")))),
        ("duration", usual.map(|[median, p95]| format!("median {median}, p95 {p95}"))),
        (
            "slower",
            stats
                .duration_regression
                .map(|duration_regression| format!("{YELLOW}{duration_regression}{YELLOW:#}")),
        ),
        ("recent", Some(format!("{}  {DIM}oldest first{DIM:#}", outcomes(&stats.recent)))),
        ("time", sparkline(&stats.recent)),
    ];
    let rows =
        rows.into_iter().filter_map(|(label, value)| Some(format!("  {DIM}{label:14}{DIM:#}{}\n", value?)));
    format!("{BOLD}{}{BOLD:#}\n", escape::line(&stats.test)) + &rows.collect::<String>()
}

pub fn overview(overview: &Redacted<Overview>) -> String {
    let mut out = format!("{} in {}\n", count(overview.tests, "test"), count(overview.runs, "run"));
    let rankings = [
        ("Flakiest", &overview.flakiest),
        ("Failing, and not flaky", &overview.most_failing),
        ("Slowest", &overview.slowest),
    ];
    for (heading, tests) in rankings.into_iter().filter(|(_, tests)| !tests.is_empty()) {
        out += &format!("\n{BOLD}{heading}{BOLD:#}\n{}", ranking(tests));
    }
    let slower = overview
        .duration_regressions
        .iter()
        .filter_map(|regression| Some((&regression.test, regression.duration_regression?)));
    out + &section(
        "Slower than before",
        slower.map(|(test, slowdown)| escape::line(&format!("{test}: {slowdown}"))),
    )
}

pub fn tests(list: &Redacted<TestList>) -> String {
    ranking(&list.tests) + &rest(list.total, list.tests.len())
}

fn ranking(tests: &[TestStats]) -> String {
    let row = |it: &TestStats| {
        let labels = [(it.flaky, " flaky"), (it.duration_regression.is_some(), " slower")];
        let labels: String = labels
            .iter()
            .filter(|label| label.0)
            .map(|label| format!(" {YELLOW}{}{YELLOW:#}", label.1))
            .collect();
        [
            it.runs.to_string(),
            percent(it.failure_rate),
            percent(it.flip_rate),
            it.p95_ms.map_or("-".to_owned(), duration_text),
            outcomes(&it.recent),
            sparkline(&it.recent).unwrap_or_default(),
            escape::line(&it.test) + &labels,
        ]
    };
    table(["RUNS", "FAILS", "FLIPS", "P95", "RECENT", "TIME", "TEST"], tests.iter().map(row))
}

pub fn history(history: &Redacted<TestHistory>) -> String {
    let rows = history.results.iter().map(|it| {
        let fingerprint: String =
            it.fingerprint.iter().flat_map(|it| it.chars().take(SHORT_FINGERPRINT)).collect();
        let commit = it.commit.get(..SHORT_HASH).filter(|_| it.commit.len() >= 40).unwrap_or(&it.commit);
        let duration = it.duration_ms.map_or("-".to_owned(), duration_text);
        let when = it.recorded_at.get(..16).unwrap_or(&it.recorded_at).replace('T', " ");
        let failure =
            format!("{fingerprint} {}", clip(it.message.as_deref().unwrap_or_default(), LONGEST_MESSAGE));
        let run = it.run.trim_start_matches("run ");
        [&when, run, &it.branch, commit, &it.environment, it.status.as_str(), &duration, failure.trim()]
            .map(escape::line)
    });
    let heading = ["WHEN (UTC)", "RUN", "BRANCH", "COMMIT", "ENVIRONMENT", "RESULT", "TIME", "FAILURE"];
    let rest = rest(history.total, history.results.len());
    format!("{BOLD}{}{BOLD:#}\n{}{rest}", escape::line(&history.test), table(heading, rows))
}

pub fn assessment(run: &Redacted<Assessment>) -> String {
    let counts =
        run.classification_counts.iter().map(|(class, number)| format!(" · {number} {}", class.as_str()));
    let tests = count(run.tests_analyzed as usize, "test");
    let mut out =
        format!("{tests} against {}{}\n", escape::line(&run.base_branch), counts.collect::<String>());
    for it in run.failures.iter().take(LISTED_FAILURES) {
        let style = if it.verdict.excuses() { YELLOW } else { RED };
        let what = escape::line(&format!("{}: {}", it.test, clip(&it.message, LONGEST_MESSAGE)));
        out += &format!("\n{style}{}{style:#}  {what}\n", it.class.as_str());
        out += &format!("  {DIM}{}: {}{DIM:#}\n", it.verdict, escape::line(&it.verdict_reason));
    }
    if run.failures.len() > LISTED_FAILURES {
        out += &format!("\nand {} more, which --json lists\n", run.failures.len() - LISTED_FAILURES);
    }
    let slower = run
        .duration_regressions
        .iter()
        .map(|regression| escape::line(&format!("{}: {}", regression.test, regression.slowdown)));
    let gaps = run.gaps.iter().map(|gap| escape::line(&format!("{}: {}", gap.artifact, gap.problem)));
    out + &section("Slower than before", slower) + &section("Not the whole story", gaps)
}

fn section(heading: &str, lines: impl Iterator<Item = String>) -> String {
    let body: String = lines.map(|line| format!("  {line}\n")).collect();
    if body.is_empty() { body } else { format!("\n{BOLD}{heading}{BOLD:#}\n{body}") }
}

fn rest(total: usize, shown: usize) -> String {
    if total > shown {
        format!("and {} more; raise --limit to see them\n", total - shown)
    } else {
        String::new()
    }
}

pub(super) fn percent(share: Option<f64>) -> String {
    match share.map(|share| 100.0 * share) {
        None => "-".to_owned(),
        // Rounding must not turn "rarely" into "never", nor "nearly always" into "always".
        Some(it) if (it > 0.0 && it < 1.0) || (it > 99.0 && it < 100.0) => format!("{it:.2}%"),
        Some(it) => format!("{it:.0}%"),
    }
}

fn outcomes(points: &[Point]) -> String {
    let mark = |point: &Point| match point.status {
        TestStatus::Passed => "·".to_owned(),
        TestStatus::Failed => format!("{RED}✗{RED:#}"),
        TestStatus::Retried => format!("{YELLOW}r{YELLOW:#}"),
        TestStatus::Skipped => "s".to_owned(),
    };
    points.iter().map(mark).collect()
}

/// From zero, and at least to 100 ms, so that noise stays flat.
fn sparkline(points: &[Point]) -> Option<String> {
    let top = points.iter().filter_map(|point| point.duration_ms).reduce(f64::max)?.max(100.0);
    let bar = |ms: f64| BARS[(ms / top * (BARS.len() - 1) as f64).round() as usize];
    Some(points.iter().map(|point| point.duration_ms.map_or(' ', bar)).collect())
}

/// The cells are escaped already. A column with nothing in it is left out.
fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> =
        std::iter::once(heading.map(|heading| format!("{DIM}{heading}{DIM:#}"))).chain(rows).collect();
    let width =
        |cell: &str| anstream::adapter::strip_str(cell).map(|part| part.chars().count()).sum::<usize>();
    let used = (0..N).filter(|&at| rows[1..].iter().any(|row| !row[at].is_empty()));
    let columns: Vec<_> =
        used.map(|at| (at, rows.iter().map(|row| width(&row[at])).max().unwrap_or(0))).collect();
    let line = |row: &[String; N]| {
        let cells = columns
            .iter()
            .map(|&(at, most)| format!("{}{}", row[at], " ".repeat(most + 2 - width(&row[at]))));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
