//! As much of a failure as the comment shows, and carries for the next job that rewrites it.

use hound_history::gate::Reason;
use hound_model::{Confidence, Failure, Kind, Report, RunLink, Severity, Verdict};
use serde::{Deserialize, Serialize};

use crate::render::decision::Action;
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
    /// `None` in a comment of the first release.
    pub action: Option<Action>,
    /// The runs behind the verdict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<RunLink>,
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
        ("Quarantine", crate::render::history::quarantine(report)),
        ("Retry", triage.retry_advised.then(|| "a plain rerun is likely to pass".to_owned())),
        (change::title(report), change::first_suspect(report)),
    ]));
    main.quotes.extend(labelled([("Owners", Some(report.context.owners.join(" ")))]));
    let action = Action::of(report);
    (main.excused, main.doubtful) = (action.is_excused(), report.root_cause.confidence == Confidence::Low);
    (main.action, main.links) = (Some(action), triage.verdict_links.clone());
    if report.failure.kind != Kind::Cancelled {
        main.rank = triage.severity as u8;
    }
    let other =
        |other: &Failure| {
            // The run's verdict is the sternest of its failures'.
            let own = other.verdict.filter(|verdict| verdict.excuses() && !action.is_excused());
            let action = own.map_or(action, |verdict| {
                if verdict == Verdict::BrokenOnBase { Action::Leave } else { Action::Rerun }
            });
            let mut cause =
                Cause { action: Some(action), excused: action.is_excused(), ..Cause::of(other, &other.fix) };
            cause.remarks.extend(labelled([(
                "Verdict",
                other.verdict.map(|verdict| format!("`{verdict}`: {}", other.verdict_reason)),
            )]));
            cause
        };
    [main].into_iter().chain(report.failure.others_unshown().map(other)).collect()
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

    pub fn action(&self) -> Action {
        self.action.unwrap_or(if self.excused { Action::Leave } else { Action::Examine })
    }

    pub fn is_unexplained(&self) -> bool {
        self.rank == UNEXPLAINED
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
        (self.lines, self.remarks, self.quotes, self.links) = Default::default();
    }
}

fn labelled<const N: usize>(facts: [(&str, Option<String>); N]) -> Vec<(String, String)> {
    let given =
        facts.into_iter().filter_map(|(label, text)| Some((label, text.filter(|text| !text.is_empty())?)));
    given.map(|(label, text)| (label.to_owned(), clip(&text, TEXT_CHARS).into_owned())).collect()
}
