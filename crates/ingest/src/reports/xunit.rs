//! xUnit.net's own XML, versions 1 to 3.

use hound_model::{Problem, TestCase, TestOutcome};

use super::collector::{Collector, add_problem};
use super::text::{self, append};
use super::xml::{End, Tag, XmlReader};

#[derive(Default)]
pub struct Xunit {
    /// A `test`, or an `error` from a fixture's clean-up.
    open: Option<TestCase>,
}

/// From version 2 on, names and messages are escaped like C# strings. Version 1 wrote them as they were, so
/// text that cannot be the result of that escaping stays as it is.
fn unescape(text: String) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        plain.push(match (c, (c == '\\').then(|| chars.next()).flatten()) {
            ('\\', Some(same @ ('\\' | '"'))) => same,
            ('\\', Some('n')) => '\n',
            ('\\', Some('r')) => '\r',
            ('\\', Some('t')) => '\t',
            ('\\' | '\n', _) => return text,
            _ => c,
        });
    }
    text::bounded(&plain)
}

fn case_of(tag: &Tag) -> TestCase {
    let (suite, name) = (tag.text("type"), unescape(tag.text("name")));
    TestCase {
        name: name.strip_prefix(&suite).and_then(|rest| rest.strip_prefix('.')).unwrap_or(&name).to_owned(),
        suite,
        file: tag.text("source-file"),
        line: text::position(tag.number("source-line")),
        outcome: match tag.text("result").to_ascii_lowercase().as_str() {
            "pass" => TestOutcome::Passed,
            "fail" => TestOutcome::Failed,
            "skip" | "notrun" => TestOutcome::Skipped,
            _ => TestOutcome::Inconclusive,
        },
        duration: text::seconds(tag.number("time")),
        ..TestCase::default()
    }
}

impl XmlReader for Xunit {
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool {
        match (tag.name, &mut self.open) {
            ("assembly", _) => {
                out.declare(tag.count("total"), tag.sum(&["failed", "errors"]));
                // The runner adds the totals when the assembly has finished.
                if tag.count("total").is_none() && !tag.text("test-framework").is_empty() {
                    out.stopped_early("an assembly started and never ended");
                }
            }
            ("test", _) => self.open = Some(case_of(tag)),
            ("error", None) => {
                self.open = Some(TestCase { suite: tag.any_text(&["name", "type"]), ..TestCase::default() });
            }
            ("failure", open) => {
                let problem = Problem { type_name: tag.text("exception-type"), ..Problem::default() };
                add_problem(&mut open.get_or_insert_default().problems, problem);
            }
            ("message" | "stack-trace" | "output", Some(_)) => return true,
            _ => {}
        }
        false
    }

    fn close(&mut self, end: End, out: &mut Collector) {
        let Some(case) = &mut self.open else { return };
        match (end.name, end.parent, case.problems.last_mut()) {
            ("message", "failure", Some(problem)) => problem.message = unescape(end.text),
            ("stack-trace", "failure", Some(problem)) => problem.details = end.text,
            ("output", ..) => append(&mut case.output, &end.text),
            ("test", ..) => self.open.take().into_iter().for_each(|case| out.case(case)),
            ("error", "errors", _) | ("failure", "class", _) => {
                self.open.take().into_iter().for_each(|case| out.failed_suite(case));
            }
            _ => {}
        }
    }
}
