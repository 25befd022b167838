//! The Test Anything Protocol, versions 12 to 14. Where there are subtests, they are the cases.

use hound_model::{Location, Problem, TestCase, TestOutcome};

use super::Stop;
use super::collector::{Collector, problem};
use super::limits::DEPTH;
use super::lines::LineReader;
use super::text::{self, Bounded};

#[derive(Default)]
pub struct Tap {
    /// The last test point, which its diagnostics follow.
    point: Option<Point>,
    /// The indentation of the open YAML block.
    yaml: Option<usize>,
    /// The subtests that have been announced and not ended, with their indentation.
    parents: Vec<(usize, String)>,
    /// For each indentation with points that no parent has summed up yet: whether one failed.
    children: Vec<(usize, bool)>,
    /// A parent that failed ahead of its subtests, with its indentation and the failures before it.
    failed_parents: Vec<(usize, String, u64)>,
    planned: Option<u64>,
    seen: u64,
    bailed_out: bool,
    /// The closing totals have begun, with `# tests N`.
    in_totals: bool,
}

struct Point {
    case: TestCase,
    indent: usize,
    /// Whether a subtest failed, if the point has any.
    children_failed: Option<bool>,
    yaml: Bounded,
    comments: Bounded,
}

/// Whether the line says `ok`, and what follows.
pub fn test_point(line: &str) -> Option<(bool, &str)> {
    let negated = line.strip_prefix("not ");
    let rest = negated.unwrap_or(line).strip_prefix("ok")?;
    (rest.is_empty() || rest.starts_with(' ')).then_some((negated.is_none(), rest.trim_start()))
}

pub fn plan(line: &str) -> Option<u64> {
    line.strip_prefix("1..")?.split('#').next()?.trim().parse().ok()
}

fn case_of(ok: bool, rest: &str) -> TestCase {
    // In `Range#skip drops rows` and `Stream #skipWhile stops`, the hash is part of the name.
    let is_directive = |&(at, _): &(usize, &str)| {
        let after = rest[at + 1..].trim_start();
        let word = after.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        let stands_apart = rest[..at].chars().next_back().is_none_or(char::is_whitespace);
        let is_word = |known: &&str| word.eq_ignore_ascii_case(known);
        stands_apart
            && (["skip", "skipped", "skipping", "todo"].iter().any(is_word) || after.starts_with("time="))
    };
    let (title, directive) =
        rest.split_at(rest.match_indices('#').find(is_directive).map_or(rest.len(), |(at, _)| at));
    let directive = directive.trim_start_matches(['#', ' ']).to_ascii_lowercase();
    let (number, name) = title.split_once(' ').unwrap_or((title, ""));
    let name = if number.parse::<u64>().is_ok() { name } else { title }.trim_start_matches(['-', ' ']);
    let name = if name.is_empty() { format!("test {number}") } else { name.replace("\\#", "#") };
    let outcome = match ok {
        _ if directive.starts_with("skip") || directive.starts_with("todo") => TestOutcome::Skipped,
        true => TestOutcome::Passed,
        false => TestOutcome::Failed,
    };
    let time = directive.strip_prefix("time=").and_then(|time| text::decimal(time.split_once("ms")?.0));
    TestCase { name: text::bounded(&name), outcome, duration: text::millis(time), ..TestCase::default() }
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The text of the first of these keys. Producers write YAML too loosely for a real parser.
fn field(yaml: &str, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| {
        let value =
            |line: &str| Some(line.trim_start().strip_prefix(key)?.strip_prefix(':')?.trim().to_owned());
        let mut lines = yaml.lines();
        let (indent, inline) = lines.find_map(|line| Some((indent_of(line), value(line)?)))?;
        if !matches!(inline.as_str(), "" | "|" | "|-" | "|+" | ">" | ">-") {
            let unquoted =
                ['"', '\''].iter().find_map(|&quote| inline.strip_prefix(quote)?.strip_suffix(quote));
            return Some(unquoted.unwrap_or(&inline).to_owned());
        }
        let block: Vec<_> = lines.take_while(|line| line.is_empty() || indent_of(line) > indent).collect();
        let margin = block.iter().filter(|line| !line.is_empty()).map(|line| indent_of(line)).min()?;
        Some(block.iter().map(|line| line.get(margin..).unwrap_or_default()).collect::<Vec<_>>().join("\n"))
    })
}

/// Bats starts with a stack that ends `in test file a.bats, line 5)`. Gives that place, and what follows.
fn after_bats_stack(comments: &str) -> Option<(Option<Location>, &str)> {
    let (_, rest) = comments.trim_start().strip_prefix('(')?.split_once("in test file ")?;
    let (place, rest) = rest.split_once(")\n")?;
    let (file, line) = place.rsplit_once(", line ")?;
    Some((text::location(file.to_owned(), line.parse().ok(), None), rest))
}

fn problem_in(yaml: String, comments: &str) -> Problem {
    let (in_test_file, said) = after_bats_stack(comments).unwrap_or((None, comments));
    let place = field(&yaml, &["location"]).and_then(|place| {
        let mut parts = place.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok(), parts.next()?.parse().ok());
        text::location(text::uri_path(parts.next()?), line, column)
    });
    let line = field(&yaml, &["line", "lineNumber"]).and_then(|line| line.parse().ok());
    let mut problem = Problem {
        message: field(&yaml, &["message", "error"]).unwrap_or_else(|| text::first_line(said).to_owned()),
        type_name: field(&yaml, &["name"]).unwrap_or_default(),
        expected: field(&yaml, &["expected", "wanted", "expect"]),
        actual: field(&yaml, &["actual", "found", "got"]),
        location: place
            .or(in_test_file)
            .or_else(|| text::location(field(&yaml, &["file", "fileName"])?, line, None)),
        details: yaml,
    };
    text::append(&mut problem.details, comments);
    problem
}

impl Tap {
    fn flush(&mut self, out: &mut Collector) {
        let Some(Point { mut case, children_failed, yaml, comments, .. }) = self.point.take() else { return };
        let yaml = yaml.finish();
        let time = field(&yaml, &["duration_ms"]).and_then(|time| text::decimal(&time));
        case.duration = case.duration.or(text::millis(time));
        if case.outcome.is_failure() {
            let problem = problem_in(yaml, &comments.finish());
            if let Some(at) = &problem.location {
                (case.file, case.line) = (at.file.clone(), at.line);
            }
            case.problems.push(problem);
        }
        match children_failed {
            None => out.case(case),
            Some(false) if case.outcome.is_failure() => {
                out.failed_suite(TestCase { suite: case.name, name: String::new(), ..case });
            }
            Some(_) => {}
        }
    }

    fn add_point(&mut self, indent: usize, mut case: TestCase, out: &mut Collector) {
        self.flush(out);
        self.seen += u64::from(indent == 0);
        self.in_totals = false;
        self.parents.retain(|(at, _)| *at < indent);
        case.suite = self.parents.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(" > ");
        // Vitest puts a parent's point first, and its subtests in braces.
        if let Some(name) = case.name.strip_suffix('{') {
            let name = name.trim_end().to_owned();
            self.end_braces(indent, out);
            if case.outcome.is_failure() {
                self.failed_parents.push((indent, name.clone(), out.failures()));
            }
            self.parents.push((indent, name));
            return;
        }
        let deeper = self.children.iter().filter(|(at, _)| *at > indent);
        let children_failed = deeper.map(|(_, failed)| *failed).reduce(|a, b| a | b);
        self.children.retain(|(at, _)| *at <= indent);
        match self.children.last_mut() {
            Some((at, failed)) if *at == indent => *failed |= case.outcome.is_failure(),
            _ => self.children.push((indent, case.outcome.is_failure())),
        }
        self.point = Some(Point {
            case,
            indent,
            children_failed,
            yaml: Bounded::default(),
            comments: Bounded::default(),
        });
    }

    fn end_braces(&mut self, indent: usize, out: &mut Collector) {
        self.flush(out);
        self.children.retain(|(at, _)| *at <= indent);
        while let Some((_, name, before)) = self.failed_parents.pop_if(|(at, ..)| *at >= indent) {
            if out.failures() == before {
                out.suite_failure(&name, problem("failed, though none of its subtests did".to_owned()));
            }
        }
    }

    /// tape, Mocha, node:test and Perl sum the run up in comments.
    fn closing_words(&mut self, comment: &str, out: &mut Collector) {
        let count =
            comment.split_once(' ').and_then(|(word, count)| Some((word, count.trim().parse::<u64>().ok()?)));
        match count {
            Some(("tests", _)) => self.in_totals = true,
            Some(("fail", 1..)) if self.in_totals => out.ended_badly("the closing totals count failed tests"),
            Some(("cancelled", 1..)) if self.in_totals => out.stopped_early("some tests were cancelled"),
            _ if ["Looks like you failed ", "Looks like your test exited with "]
                .iter()
                .any(|start| comment.starts_with(start)) =>
            {
                out.ended_badly(&text::bounded(comment.trim_end_matches('.')));
            }
            _ => {}
        }
    }

    fn comment(&mut self, indent: usize, comment: &str, out: &mut Collector) {
        if indent == 0 {
            self.closing_words(comment.trim(), out);
        }
        if let Some(name) = comment.trim_start().strip_prefix("Subtest:") {
            self.flush(out);
            self.parents.retain(|(at, _)| *at < indent);
            self.parents.push((indent, text::bounded(name)));
        } else if let Some(point) = &mut self.point {
            point.comments.push_line(comment);
        } else {
            out.stray.push_line(comment);
        }
    }
}

impl LineReader for Tap {
    fn line(&mut self, line: &str, out: &mut Collector) -> Result<(), Stop> {
        let indent = indent_of(line);
        let body = &line[indent..];
        if let Some((margin, point)) = self.yaml.zip(self.point.as_mut()) {
            let is_end = body == "..." && indent <= margin;
            if !is_end && (body.is_empty() || indent > point.indent) {
                point.yaml.push_line(&line[margin.min(indent)..]);
                return Ok(());
            }
            self.yaml = None;
            if is_end {
                return Ok(());
            }
        }
        if let Some((ok, rest)) = test_point(body) {
            let mut case = case_of(ok, rest);
            if rest.ends_with(" {") && case.duration.is_some() {
                case.name.push('{');
            }
            self.add_point(indent, case, out);
        } else if let Some(count) = plan(body) {
            self.flush(out);
            if indent == 0 {
                self.planned = Some(self.planned.unwrap_or(0).saturating_add(count));
            }
        } else if let Some(comment) = body.strip_prefix('#') {
            self.comment(indent, comment, out);
        } else if body == "---" && self.point.is_some() {
            self.yaml = Some(indent);
        } else if body.starts_with("Bail out!") {
            self.flush(out);
            self.bailed_out = true;
            out.stopped_early("it bailed out");
            out.suite_failure("", problem(text::bounded(body)));
        } else if body == "}" {
            self.end_braces(indent, out);
        } else if let Some(point) = self.point.as_mut().filter(|point| point.case.outcome.is_failure()) {
            point.comments.push_line(line);
        } else if !body.is_empty() && !body.starts_with("TAP version") {
            out.stray.push_line(line);
        }
        if self.parents.len().max(self.children.len()) > DEPTH {
            return Err(Stop::Limit(format!("subtests nest more than {DEPTH} deep")));
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Collector) -> Result<(), Stop> {
        self.end_braces(0, out);
        let seen = self.seen;
        match self.planned {
            _ if self.bailed_out => Ok(()),
            None => Err(Stop::CutOff("before its plan (1..N)".to_owned())),
            Some(planned) if seen < planned => {
                Err(Stop::CutOff(format!("after {seen} of {planned} planned tests")))
            }
            Some(planned) if seen > planned => {
                Err(Stop::Corrupt(format!("{planned} tests were planned, but {seen} ran")))
            }
            Some(_) => Ok(()),
        }
    }
}
