//! A failure for services that take no Markdown: fixed headings over quoted text, of bounded size.

use hound_model::{Confidence, Report, Triage};

use super::escape::{clip, line};
use super::excerpt::{self, statement};
use super::{advice, change, history};

/// Eight parts of this size fit a Jira description.
const PART_CHARS: usize = 3000;
const LINE_CHARS: usize = 220;
const SENTENCE_CHARS: usize = 900;
const EXCERPT_LINES: usize = 12;
const LISTED: usize = 10;
const LABEL_CHARS: usize = 50;
const TITLE_CHARS: usize = 250;

/// On every ticket that Hound files.
pub const HOUND_LABEL: &str = "hound";

/// A heading of Hound's own, and text that must be shown as it is. The text is never empty.
pub type Part = (&'static str, String);

pub fn parts(report: &Report) -> Vec<Part> {
    let failure = &report.failure;
    let heading = match report.root_cause.confidence {
        Confidence::High => "Cause",
        Confidence::Medium => "Likely cause",
        Confidence::Low => "Possible cause; the evidence is thin",
    };
    let correction =
        report.triage.correction.iter().map(|it| format!("Corrected: {}", history::correction(it)));
    let cause = [format!("{}: {}", failure.kind, statement(failure))].into_iter().chain(correction);
    let tests =
        failure.failed_tests.iter().map(|test| format!("{}: {}", excerpt::test_name(test), test.assertion));
    let others = failure.others.iter().map(|other| format!("{}: {}", other.kind, statement(other)));
    let parts = [
        (heading, quote(cause, SENTENCE_CHARS)),
        ("Log", quote(log(report), LINE_CHARS)),
        ("Difference", quote(failure.comparison.iter().flat_map(excerpt::diff), LINE_CHARS)),
        ("Fix", quote([advice::fix(report).into_owned()], SENTENCE_CHARS)),
        ("Rerun", quote(failure.rerun.clone(), SENTENCE_CHARS)),
        ("Failed tests", quote(listed(tests), LINE_CHARS)),
        ("Other failures in this run", quote(listed(others), LINE_CHARS)),
        ("Details", quote(details(report), LINE_CHARS)),
    ];
    parts.into_iter().filter(|(_, text)| !text.trim().is_empty()).collect()
}

/// The ticket's title, with a zero-width space where a mention, a reference or a link would begin.
pub fn inert_title(report: &Report) -> String {
    let mut title = String::new();
    let mut characters = report.ticket.title.chars().peekable();
    while let Some(character) = characters.next() {
        title.push(character);
        let next = characters.peek().copied().unwrap_or(' ');
        if "@#!&".contains(character) && (next.is_alphanumeric() || next == '_')
            || (character, next) == (':', '/')
        {
            title.push('\u{200b}');
        }
    }
    clip(&title, TITLE_CHARS).into_owned()
}

/// `hound`, then the ticket's labels as every tracker takes them: short, with no space or comma.
pub fn labels(report: &Report) -> Vec<String> {
    let plain = |c: char| if c.is_ascii_alphanumeric() || ":._/".contains(c) { c } else { '-' };
    let own = report.ticket.labels.iter().map(|label| label.chars().take(LABEL_CHARS).map(plain).collect());
    [HOUND_LABEL.to_owned()].into_iter().chain(own).collect()
}

/// `text` with `section` in place of the first run of lines from one that `starts` to one that `ends`.
pub fn replace_lines(
    text: &str,
    starts: impl Fn(&str) -> bool,
    ends: impl Fn(&str) -> bool,
    section: &str,
) -> Option<String> {
    let mut lines: Vec<_> = text.lines().collect();
    let start = lines.iter().position(|line| starts(line))?;
    let end = start + lines[start..].iter().position(|line| ends(line))?;
    lines.splice(start..=end, [section]);
    Some(lines.join("\n"))
}

fn quote(lines: impl IntoIterator<Item = String>, line_chars: usize) -> String {
    let lines: Vec<_> = lines.into_iter().map(|text| clip(&line(&text), line_chars).into_owned()).collect();
    clip(&lines.join("\n"), PART_CHARS).into_owned()
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let more = items.len().checked_sub(LISTED).filter(|&more| more > 0);
    items.take(LISTED).chain(more.map(|more| format!("and {more} more")))
}

fn log(report: &Report) -> Vec<String> {
    let failure = &report.failure;
    let excerpt::Window { lines, omitted, digits } = excerpt::window(failure, EXCERPT_LINES);
    let numbered = lines.iter().map(|line| {
        let mark = if excerpt::is_cause(failure, line) { '>' } else { '|' };
        format!("{:>digits$} {mark} {}", excerpt::number(line), line.text)
    });
    let origin = [excerpt::origin(failure, &report.meta.log_file).to_owned()];
    origin.into_iter().chain(numbered).chain((omitted > 0).then(|| format!("and {omitted} more"))).collect()
}

fn details(report: &Report) -> Vec<String> {
    let (triage, run) = (&report.triage, &report.context.run);
    let verdict = format!("{}: {}", triage.verdict, triage.verdict_reason);
    let details = [
        ("step", report.failure.step.clone()),
        ("source", excerpt::place(&report.failure)),
        ("severity", Some(triage.severity.to_string())),
        ("verdict", history::shows_verdict(report).then_some(verdict)),
        ("seen", history::recurrence(triage)),
        (change::standing(report), report.context.suspects.first().map(change::suspect)),
        ("owners", Some(report.context.owners.join(", "))),
        ("component", Some(triage.component.clone()).filter(|it| it != Triage::UNOWNED)),
        ("branch", Some(run.branch.clone())),
        ("commit", Some(run.commit_sha.clone())),
        ("run", Some(run.run_url.clone())),
        ("incident", Some(triage.dedup_key.clone())),
    ];
    let row = |(name, text): (&str, Option<String>)| {
        Some(format!("{name:10}{}", text.filter(|text| !text.is_empty())?))
    };
    details.into_iter().filter_map(row).collect()
}
