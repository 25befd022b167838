//! As much of a failure as the comment shows, and carries for the next job that rewrites it.

use hound_history::gate::Reason;
use hound_model::{Confidence, Failure, Kind, Report, Severity};
use serde::{Deserialize, Serialize};

use crate::render::escape::clip;
use crate::render::excerpt::{self, statement};
use crate::render::{advice, change, some_of};

const EXCERPT_LINES: usize = 10;
const LINE_CHARS: usize = 200;
const TEXT_CHARS: usize = 300;
const BRIEF_CHARS: usize = 80;
const LISTED_TESTS: usize = 5;

/// Plain text throughout: it is escaped each time it is shown.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cause {
    /// The same in every job that has this cause.
    pub fingerprint: String,
    /// Lower is more urgent.
    pub rank: u8,
    pub kind: String,
    pub statement: String,
    /// The verdict does not blame the change.
    pub excused: bool,
    pub doubtful: bool,
    pub lines: Vec<String>,
    /// Labels with sentences.
    pub remarks: Vec<(String, String)>,
    /// Labels with text to show as code.
    pub quotes: Vec<(String, String)>,
}

/// After the severities.
const OTHER: u8 = 10;
const UNEXPLAINED: u8 = 20;
const CANCELLED: u8 = 30;

/// Empty for a run that passed.
pub fn causes(report: &Report) -> Vec<Cause> {
    if !report.failed() {
        let warned = report
            .sources
            .iter()
            .find_map(|source| Some(format!("{} {}", source.path, source.warnings.last()?)));
        let why = warned.unwrap_or_else(|| format!("{} is incomplete", report.meta.log_file));
        return Vec::from_iter(report.meta.incomplete.then(|| Cause::unexplained(&why)));
    }
    let triage = &report.triage;
    let verdict = crate::render::history::shows_verdict(report)
        .then(|| format!("`{}`: {}", triage.verdict, triage.verdict_reason));
    let mut main = Cause::of(&report.failure, &advice::fix(report));
    main.remarks.extend(labelled([
        ("Since it was green", change::lead(report).map(str::to_owned)),
        ("Verdict", verdict),
        ("Retry", triage.retry_advised.then(|| "a plain rerun is likely to pass".to_owned())),
        (if change::standing(report) == "candidate" { "Candidate" } else { "Suspect" }, report.context.suspects.first().map(change::suspect)),
    ]));
    main.quotes.extend(labelled([("Owners", Some(report.context.owners.join(" ")))]));
    (main.excused, main.doubtful) =
        (triage.verdict.excuses(), report.root_cause.confidence == Confidence::Low);
    if report.failure.kind != Kind::Cancelled {
        main.rank = triage.severity as u8;
    }
    [main]
        .into_iter()
        .chain(report.failure.others_unshown().map(|other| Cause::of(other, &other.fix)))
        .collect()
}

impl Cause {
    fn of(failure: &Failure, fix: &str) -> Self {
        let window = excerpt::window(failure, EXCERPT_LINES);
        let line = |it| {
            let (mark, digits) = (if excerpt::is_cause(failure, it) { '┃' } else { '│' }, window.digits);
            format!("{:>digits$} {mark} {}", excerpt::number(it), clip(&it.text, LINE_CHARS))
        };
        let tests: Vec<_> = failure.failed_tests.iter().map(excerpt::test_name).collect();
        let statement = clip(statement(failure), TEXT_CHARS).into_owned();
        Self {
            fingerprint: if failure.fingerprint.is_empty() { &statement } else { &failure.fingerprint }
                .clone(),
            rank: if failure.kind == Kind::Cancelled { CANCELLED } else { OTHER },
            kind: failure.kind.to_string(),
            lines: window.lines.iter().map(line).collect(),
            remarks: labelled([("Fix", Some(fix.to_owned()))]),
            quotes: labelled([
                ("Source", excerpt::place(failure)),
                ("Tests", (tests.len() > 1).then(|| some_of(&tests, LISTED_TESTS))),
                ("Rerun", failure.rerun.clone().filter(|command| command.chars().count() <= TEXT_CHARS)),
            ]),
            statement,
            ..Self::default()
        }
    }

    pub fn unexplained(why: &str) -> Self {
        Self::stated("unexplained", UNEXPLAINED, why)
    }

    pub fn of_gate(reason: &Reason) -> Self {
        Self::stated("gate", Severity::Low as u8, &format!("`{}` blocks: {}", reason.rule, reason.message))
    }

    fn stated(kind: &str, rank: u8, text: &str) -> Self {
        let statement = clip(text, TEXT_CHARS).into_owned();
        Self { fingerprint: statement.clone(), rank, kind: kind.to_owned(), statement, ..Self::default() }
    }

    /// Keeps only the heading.
    pub(super) fn abridge(&mut self) {
        self.statement = clip(&self.statement, BRIEF_CHARS).into_owned();
        (self.lines, self.remarks, self.quotes) = Default::default();
    }
}

fn labelled<const N: usize>(facts: [(&str, Option<String>); N]) -> Vec<(String, String)> {
    let given =
        facts.into_iter().filter_map(|(label, text)| Some((label, text.filter(|text| !text.is_empty())?)));
    given.map(|(label, text)| (label.to_owned(), clip(&text, TEXT_CHARS).into_owned())).collect()
}
