//! The view for a terminal: the answer first, on one screen.

use anstyle::{AnsiColor, Style};
use hound_model::{Confidence, Failure, Report, Triage};

use super::decision::{self, Action};
use super::escape::{self, clip};
use super::excerpt::{self, statement};
use super::history;
use super::incident::{self, RunGroup};
use super::{Run, advice, change, count, opinion, proof, some_of};

const RED: Style = AnsiColor::Red.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const PLAIN: Style = Style::new();

/// Of more incidents than this, the first is shown in full and the rest get one line each.
const DETAILED_INCIDENTS: usize = 2;
const LISTED_INCIDENTS: usize = 8;
const EXCERPT_LINES: usize = 10;
const SHARED_SCREEN_EXCERPT_LINES: usize = 4;
const DIFF_LINES: usize = 7;
const LISTED_OTHERS: usize = 3;
const LISTED_OWNERS: usize = 2;
const LISTED_DRIFT: usize = 2;
const LISTED_JOBS: usize = 12;
const FOLDED_JOBS: usize = 4;
/// The width for output that goes to a file or a CI log, where nothing is wrapped.
const UNWRAPPED_WIDTH: usize = 240;
const LONGEST_TEXT: usize = 600;
const LABEL_WIDTH: usize = 10;

/// The view, with colour codes. `columns` is the terminal's width, if there is a terminal.
pub fn terminal(runs: &[Run], columns: Option<usize>) -> String {
    let mut view = View::new(columns);
    let incidents = incident::incidents(runs);
    let excerpt_lines = if incidents.len() > 1 { SHARED_SCREEN_EXCERPT_LINES } else { EXCERPT_LINES };
    let (detailed, brief) =
        incidents.split_at(if incidents.len() > DETAILED_INCIDENTS { 1 } else { incidents.len() });
    for incident in detailed {
        view.incident(incident, excerpt_lines);
    }
    view.briefly(brief);
    with_other_runs(view, runs)
}

/// Like [`terminal`], under a line that says what to do, and with every cause. `unread` counts the red jobs that have none.
pub fn terminal_with_decision(runs: &[Run], unread: usize, columns: Option<usize>) -> String {
    let (mut view, incidents) = (View::new(columns), incident::incidents(runs));
    if !incidents.is_empty() {
        view.push(format!("{BOLD}{}{BOLD:#}\n", decision::of_incidents(&incidents, unread)));
        view.push("");
    }
    let is_own = |incident: &&RunGroup| !Action::of(incident.report()).is_excused();
    let is_single = incidents.iter().filter(is_own).count() == 1;
    for (at, incident) in incidents.iter().enumerate() {
        match is_own(&incident) && at < LISTED_INCIDENTS {
            true => {
                view.incident(incident, if is_single { EXCERPT_LINES } else { SHARED_SCREEN_EXCERPT_LINES })
            }
            false => view.folded(incident),
        }
    }
    with_other_runs(view, runs)
}

fn with_other_runs(mut view: View, runs: &[Run]) -> String {
    if let Some(flaky) = incident::flaky(runs, escape::line) {
        view.push(format!("{YELLOW}~{YELLOW:#} flaky: {flaky}"));
    }
    if let Some(undecided) = incident::undecided(runs, escape::line) {
        view.push(format!("{YELLOW}? {undecided}{YELLOW:#}"));
    }
    if let Some(unsure) = incident::without_verdict(runs, escape::line) {
        view.push(format!("- {unsure}"));
    }
    if let Some(passed) = incident::passed(runs, escape::line) {
        view.push(format!("{GREEN}✓{GREEN:#} {passed}"));
    }
    view.out.trim_end().to_owned() + "\n"
}

/// Empty when the confidence is high.
fn caution(report: &Report) -> String {
    match report.root_cause.confidence {
        Confidence::High => String::new(),
        Confidence::Medium => "Medium confidence. This is probably the cause.".to_owned(),
        Confidence::Low => {
            let missing =
                report.analysis.missing_information.first().map(ToString::to_string).unwrap_or_default();
            format!("Low confidence. The evidence is thin, so this may not be the cause. {missing}")
        }
    }
}

struct View {
    out: String,
    columns: Option<usize>,
}

impl View {
    fn new(columns: Option<usize>) -> Self {
        Self { out: String::new(), columns: columns.map(|columns| columns.max(40)) }
    }

    /// Without the log's lines.
    fn folded(&mut self, incident: &RunGroup) {
        let (report, failure) = (incident.report(), &incident.report().failure);
        let mark = if Action::of(report).is_excused() {
            format!("{YELLOW}~ {}{YELLOW:#}", failure.kind)
        } else {
            format!("{RED}✗ {}{RED:#}", failure.kind)
        };
        let start = format!(" · {} · ", count(incident.runs.len(), "job"));
        let text = self.fit(statement(failure), 2 + failure.kind.as_str().len() + start.chars().count());
        self.push(format!("{mark}{start}{BOLD}{text}{BOLD:#}"));
        self.row("jobs", &some_of(&incident.jobs(), FOLDED_JOBS), PLAIN);
        self.row("verdict", &format!("{}: {}", report.triage.verdict, report.triage.verdict_reason), PLAIN);
        self.row("", &history::quarantine(report).unwrap_or_default(), PLAIN);
        self.labelled("see", report.triage.verdict_links.first().map(|link| escape::line(&link.url)), PLAIN);
        self.labelled("rerun", failure.rerun.iter().map(|command| escape::line(command)), PLAIN);
        self.push("");
    }

    fn push(&mut self, line: impl AsRef<str>) {
        self.out.extend([line.as_ref().trim_end(), "\n"]);
    }

    /// `text` on one line, after `used` columns.
    fn fit(&self, text: &str, used: usize) -> String {
        clip(&escape::line(text), self.columns.unwrap_or(UNWRAPPED_WIDTH).saturating_sub(used).max(20))
            .into_owned()
    }

    /// `text` on as many lines as it needs, after `used` columns.
    fn wrap(&self, text: &str, used: usize) -> Vec<String> {
        let text = escape::line(&clip(text, LONGEST_TEXT));
        let Some(columns) = self.columns else { return vec![text] };
        let mut lines = vec![String::new()];
        for word in text.split_inclusive(' ') {
            let taken = lines.last().map_or(0, |line| line.chars().count());
            if taken > 0
                && used + taken + word.trim_end().chars().count() > columns
                && !word.trim().is_empty()
            {
                // Escaped again, since a runner obeys `::` at the start of a line.
                lines.push(escape::line(word));
            } else if let Some(line) = lines.last_mut() {
                line.push_str(word);
            }
        }
        lines
    }

    fn incident(&mut self, incident: &RunGroup, excerpt_lines: usize) {
        let report = incident.report();
        self.headline(incident);
        self.push("");
        if let Some(correction) = &report.triage.correction {
            self.row("corrected", &history::correction(correction), YELLOW);
            self.push("");
        }
        for line in self.wrap(statement(&report.failure), 2) {
            self.push(format!("  {BOLD}{}{BOLD:#}", line.trim_end()));
        }
        for line in change::lead(report).map(|lead| self.wrap(lead, 2)).unwrap_or_default() {
            self.push(format!("  {YELLOW}{}{YELLOW:#}", line.trim_end()));
        }
        self.push("");
        self.push(format!(
            "  {DIM}{}{DIM:#}",
            escape::line(excerpt::origin(&report.failure, &report.meta.log_file))
        ));
        self.excerpt(&report.failure, excerpt_lines);
        self.push("");
        self.details(incident);
        self.push("");
    }

    fn headline(&mut self, incident: &RunGroup) {
        let report = incident.report();
        let mut facts = String::new();
        let jobs = (incident.runs.len() > 1).then(|| count(incident.runs.len(), "job"));
        let owner = match (&report.context.owners[..], &report.triage.component) {
            ([], component) => (component != Triage::UNOWNED).then(|| format!("component {component}")),
            (owners, _) => Some(format!("owner {}", some_of(owners, LISTED_OWNERS))),
        };
        for fact in [jobs, Some(format!("severity {}", report.triage.severity)), owner].into_iter().flatten()
        {
            facts += &format!(" · {}", escape::line(&fact));
        }
        let kind = report.failure.kind.as_str();
        let used = format!("✗ {kind} in step \"\"{facts}").chars().count();
        let step = report
            .failure
            .step
            .as_ref()
            .map(|step| format!(" in step \"{}\"", self.fit(&clip(step, 80), used)));
        self.push(format!("{RED}✗ {kind}{RED:#}{}{facts}", step.unwrap_or_default()));
    }

    fn excerpt(&mut self, failure: &Failure, most: usize) {
        let excerpt::Window { lines, omitted, digits } = excerpt::window(failure, most);
        if lines.is_empty() && !failure.message.is_empty() && !statement(failure).contains(&failure.message) {
            for part in self.wrap(&failure.message, 4) {
                self.push(format!("  {RED}┃ {}{RED:#}", part.trim_end()));
            }
        }
        for line in &lines {
            let number = excerpt::number(line);
            if !excerpt::is_cause(failure, line) {
                self.push(format!("  {DIM}{number:>digits$} │{DIM:#} {}", self.fit(&line.text, digits + 5)));
                continue;
            }
            // The heavier bar marks the cause where there is no colour.
            for (index, part) in self.wrap(&line.text, digits + 5).iter().enumerate() {
                let number = if index == 0 { number.as_str() } else { "" };
                self.push(format!("  {RED}{number:>digits$} ┃ {}{RED:#}", part.trim_end()));
            }
        }
        if omitted > 0 {
            self.push(format!(
                "  {DIM}{:digits$} ┆ {} in the report{DIM:#}",
                "",
                count(omitted, "more line")
            ));
        }
    }

    fn details(&mut self, incident: &RunGroup) {
        let report = incident.report();
        let (failure, triage) = (&report.failure, &report.triage);
        self.row("caution", &caution(report), YELLOW);
        self.row("stream", failure.stream.as_deref().unwrap_or_default(), PLAIN);
        self.labelled(
            "led to",
            excerpt::consequences(failure).map(|chain| self.fit(&chain, 2 + LABEL_WIDTH)),
            PLAIN,
        );
        self.diff(failure);
        self.tests(failure);
        self.others(incident);
        if incident.runs.len() > 1 {
            self.row("jobs", &some_of(&incident.jobs(), LISTED_JOBS), PLAIN);
        }
        if history::shows_verdict(report) {
            self.row("verdict", &format!("{}: {}", triage.verdict, triage.verdict_reason), PLAIN);
        }
        self.row("held", &history::quarantine(report).unwrap_or_default(), YELLOW);
        self.row("seen", &history::recurrence(triage).unwrap_or_default(), PLAIN);
        self.change(report);
        super::deployment::rows(report).iter().for_each(|(label, text)| self.row(label, text, PLAIN));
        self.row("fix", &advice::fix(report), PLAIN);
        self.second_opinion(report);
        self.row("retry", if triage.retry_advised { "a plain rerun is likely to pass" } else { "" }, PLAIN);
        // These get copied, so they stay on one line.
        let report_file = incident.runs[0].file(Run::REPORT_MD);
        for (label, text) in [("rerun", &failure.rerun), ("report", &report_file)] {
            self.labelled(label, text.iter().map(|text| escape::line(text)), PLAIN);
        }
    }

    fn second_opinion(&mut self, report: &Report) {
        let Some((stance, opinion)) = opinion::stance(report) else { return };
        self.row("model", &format!("{stance}:"), if opinion.agrees { PLAIN } else { YELLOW });
        self.row("", &opinion.statement, PLAIN);
        if !opinion.fix.is_empty() {
            self.row("", &format!("It suggests: {}", opinion.fix), PLAIN);
        }
    }

    fn change(&mut self, report: &Report) {
        let is_tracked =
            report.failure.location.as_ref().is_some_and(|location| location.repo_path.is_some());
        let place = excerpt::place(&report.failure).filter(|_| is_tracked);
        self.labelled("source", place.map(|place| escape::line(&place)), PLAIN);
        let suspects = if report.triage.verdict.excuses() { &[][..] } else { &report.context.suspects };
        match suspects.first().zip(proof::lines(report)) {
            Some((culprit, (places, shown))) => {
                self.row(
                    "culprit",
                    &format!("{}, {places}", change::commit_name(&culprit.commit, &culprit.summary)),
                    PLAIN,
                );
                self.row("", &shown, PLAIN);
            }
            None => {
                for (label, suspect) in [change::standing(report), "or"].into_iter().zip(suspects) {
                    self.row(label, &change::suspect(suspect), PLAIN);
                }
            }
        }
        self.labelled("to prove", change::how_to_prove(report).map(|command| escape::line(&command)), PLAIN);
        self.row(
            "proof",
            &proof::proof(report).filter(|_| !proof::is_told(report)).unwrap_or_default(),
            PLAIN,
        );
        self.row("drift", &change::drift(report, LISTED_DRIFT).join("; "), PLAIN);
        for note in change::notes(report) {
            self.row("git", note, YELLOW);
        }
    }

    fn diff(&mut self, failure: &Failure) {
        let mut lines = failure.comparison.as_ref().map(excerpt::diff).unwrap_or_default();
        if lines.len() > DIFF_LINES {
            let omitted = lines.split_off(DIFF_LINES - 1).len();
            lines.push(format!("┆ {} in the report", count(omitted, "more line")));
        }
        for (index, line) in lines.iter().enumerate() {
            let (label, style) = match line.chars().next() {
                _ if index == 0 => ("diff", DIM),
                Some('-') => ("", GREEN),
                Some('+') => ("", RED),
                _ => ("", PLAIN),
            };
            self.labelled(label, [self.fit(line, 2 + LABEL_WIDTH)], style);
        }
    }

    fn tests(&mut self, failure: &Failure) {
        let names: Vec<_> = failure.failed_tests.iter().map(excerpt::test_name).collect();
        // Where each has its own cause, the next row names them.
        let others = failure.others.iter().filter(|other| !other.failed_tests.is_empty()).count();
        if names.len() > 1 && (failure.count > 1 || names.len() > others + 1) {
            let shared = (failure.count > 1).then(|| format!("{} of this cause: ", failure.count));
            self.row("tests", &(shared.unwrap_or_default() + &some_of(&names, 3)), PLAIN);
        }
    }

    fn others(&mut self, incident: &RunGroup) {
        let others = incident.others();
        let describe = |&(other, log): &(&Failure, &str)| {
            let place = match other.line {
                Some(line) if log == incident.report().meta.log_file => format!(" (line {line})"),
                Some(line) => format!(" ({}:{line})", escape::line(log)),
                None => String::new(),
            };
            self.fit(statement(other), 2 + LABEL_WIDTH + place.chars().count()) + &place
        };
        let mut lines: Vec<_> = others.iter().take(LISTED_OTHERS).map(describe).collect();
        if others.len() > LISTED_OTHERS {
            lines.push(format!("and {} in the report", count(others.len() - LISTED_OTHERS, "more failure")));
        }
        self.labelled("also", lines, PLAIN);
    }

    fn row(&mut self, label: &str, text: &str, style: Style) {
        if !text.is_empty() {
            self.labelled(label, self.wrap(text, 2 + LABEL_WIDTH), style);
        }
    }

    fn labelled(&mut self, mut label: &str, lines: impl IntoIterator<Item = String>, style: Style) {
        for line in lines {
            let label = std::mem::take(&mut label);
            self.push(format!("  {DIM}{label:LABEL_WIDTH$}{DIM:#}{style}{}{style:#}", line.trim_end()));
        }
    }

    fn briefly(&mut self, incidents: &[RunGroup]) {
        for incident in incidents.iter().take(LISTED_INCIDENTS) {
            let failure = &incident.report().failure;
            let line = failure.line.filter(|_| incident.runs.len() == 1).map(|line| format!(":{line}"));
            let doubt = Some(incident.report().root_cause.confidence).filter(|it| *it != Confidence::High);
            let doubt = doubt.map(|doubt| format!(" ({doubt} confidence)")).unwrap_or_default();
            let jobs = escape::line(&some_of(&incident.jobs(), 1));
            let place = format!(" in {jobs}{}{doubt}: ", line.unwrap_or_default());
            let text = self.fit(statement(failure), 2 + failure.kind.as_str().len() + place.chars().count());
            self.push(format!("{RED}✗ {}{RED:#}{place}{text}", failure.kind));
            if let Some((_, opinion)) = opinion::stance(incident.report()).filter(|(_, it)| !it.agrees) {
                let text = self.fit(&format!("the model differs: {}", opinion.statement), 2);
                self.push(format!("  {YELLOW}{text}{YELLOW:#}"));
            }
        }
        if incidents.len() > LISTED_INCIDENTS {
            let more = count(incidents.len() - LISTED_INCIDENTS, "more cause");
            self.push(format!("{RED}✗{RED:#} and {more}; `hound runs` lists them all"));
        }
    }
}

#[cfg(test)]
mod tests {
    use hound_model::FailedTest;

    use super::*;
    use crate::render::samples::{failed, green, hostile, run};

    fn plain(runs: &[Run], columns: Option<usize>) -> String {
        anstream::adapter::strip_str(&terminal(runs, columns)).to_string()
    }

    #[test]
    fn one_cause_in_several_jobs_is_shown_once() {
        let runs = ["ci/py311.log", "ci/py312.log"].map(|log| run(failed(log, "assert 90 == 100", 3)));
        let expected = "\
✗ test_failure in step \"pytest -q\" · 2 jobs · severity medium · component billing

  test_total: assert 90 == 100

  ci/py311.log
  1276 │ context 0
  1277 ┃ assert 90 == 100
  1278 │ context 2

  jobs      py311.log, py312.log
  fix       Compare the two values.
  rerun     pytest -k test_total

✓ no failure in ci/lint.log
";
        assert_eq!(plain(&[&runs[..], &[run(green("ci/lint.log"))]].concat(), Some(80)), expected);
    }

    #[test]
    fn a_long_failure_fits_a_small_screen_and_keeps_its_cause() {
        let mut report = failed("job.log", "assert 90 == 100", 30);
        report.failure.excerpt[14].text = "wide ".repeat(100);
        report.root_cause.confidence = Confidence::Low;
        let view = plain(&[run(report)], Some(80));
        assert!(view.lines().count() < 24 && view.lines().all(|line| line.chars().count() <= 80), "{view}");
        for part in ["┃ assert 90 == 100", "20 more lines in the report", "The evidence is thin"] {
            assert!(view.contains(part), "{view}");
        }
    }

    #[test]
    fn many_causes_leave_the_first_on_the_screen_and_tell_their_logs_apart() {
        let job = |job| run(failed(&format!("ci/job{job}/out.log"), &format!("assert {job} == 0"), 30));
        let view = plain(&(0..20).map(job).collect::<Vec<_>>(), Some(80));
        assert!(view.lines().count() < 24, "{view}");
        for part in
            ["┃ assert 0 == 0", "in job1/out.log:1291: test_total: assert 1 == 0", "and 11 more causes"]
        {
            assert!(view.contains(part), "{view}");
        }
    }

    #[test]
    fn any_doubt_shows_in_full_and_in_brief() {
        for confidence in [Confidence::Medium, Confidence::Low] {
            let job = |job| {
                let mut report = failed(&format!("{job}.log"), &format!("assert {job} == 0"), 3);
                report.root_cause.confidence = confidence;
                run(report)
            };
            let view = plain(&[job(1), job(2), job(3)], None).to_lowercase();
            assert_eq!(view.matches(&format!("{confidence} confidence")).count(), 3, "{view}");
        }
    }

    #[test]
    fn tests_are_not_listed_twice() {
        let test = |name: &str| FailedTest { name: name.into(), ..FailedTest::default() };
        let mut report = failed("job.log", "assert 90 == 100", 3);
        report.failure.failed_tests = vec![test("test_total"), test("test_tax")];
        assert!(plain(&[run(report.clone())], None).contains("tests     test_total, test_tax"));
        let (summary, failed_tests) = ("test_tax: no rate".to_owned(), vec![test("test_tax")]);
        report.failure.others = vec![Failure { summary, failed_tests, ..Failure::default() }];
        assert_eq!(plain(&[run(report)], None).matches("test_tax").count(), 1);
    }

    #[test]
    fn a_damaged_log_is_not_called_green() {
        let mut report = green("job.log.gz");
        report.meta.incomplete = true;
        assert!(plain(&[run(report)], None).starts_with("? cannot tell whether job.log.gz passed"));
    }

    #[test]
    fn nothing_from_the_log_is_obeyed_at_any_width() {
        for columns in (40..90).map(Some).chain([None]) {
            assert!(!terminal(&[run(hostile())], columns).contains("\x1b]"));
            let view = plain(&[run(hostile())], columns);
            assert!(
                !view.contains("##[") && view.lines().all(|line| !line.trim_start().starts_with("::")),
                "{view}"
            );
        }
    }
}
