//! A tool names a failed test as it runs, with its details, and in its summary. These are one test.

use hound_model::{FailedTest, SHARED_DIGITS};
use hound_redact::Redactor;
use hound_util::text::start_of;

use super::candidate::Candidate;
use super::cause::{Cause, Distinct, captures, redacted};
use super::gist::{self, Edition};
use super::identity::{Identity, Namesakes};
use super::test_name::TestName;
use crate::rules::{Field, Printer, Role};
use crate::scan::Block;

type Read<'a> = (Candidate<'a>, Cause<'a>);

/// Folds each later mention of a test into the mention that says most, keeping the order.
pub fn merge_mentions<'a>(mut mentions: Vec<Read<'a>>, redactor: &mut Redactor) -> Vec<Read<'a>> {
    mentions.iter_mut().for_each(|mention| name_from_verdict(mention, redactor));
    let only_names = |cause: &Cause| cause.block.headline == cause.block.anchor;
    // A harness such as CTest or nextest names the test too, and has only a banner to quote under it.
    let wraps = |outer: &Cause, inner: &Cause| {
        let quotes_banner = outer.block.detail.is_none_or(|rule| rule.role == Role::Test);
        let adjoins = inner.block.span.start.abs_diff(outer.block.span.end) <= 10;
        quotes_banner && adjoins && outer.block.rule != inner.block.rule && !only_names(inner)
    };
    let says = |cause: &Cause| (!cause.detail.is_empty(), cause.lines.len().min(2), cause.detail.len());
    let mut index = 1;
    while index < mentions.len() {
        let (earlier, later) = mentions.split_at_mut(index);
        let later = &mut later[0];
        let same = |cause: &Cause| {
            let same_test =
                cause.test.as_ref().zip(later.1.test.as_ref()).is_some_and(|(one, other)| one.may_be(other));
            same_test
                && (only_names(cause)
                    || wraps(cause, &later.1)
                    || only_names(&later.1)
                    || cause.detail == later.1.detail)
        };
        let identity = |cause: &Cause| cause.test.as_ref().map(Identity::of).unwrap_or_default();
        let own = identity(&later.1);
        let agrees = |(_, cause): &Read| same(cause) && identity(cause).agrees(&own);
        // One kind of line spells a test in one way, so there any difference means another test.
        let resembles = |(_, cause): &Read| {
            cause.block.rule != later.1.block.rule && same(cause) && identity(cause).resembles(&own)
        };
        let first = earlier.iter().position(agrees).or_else(|| earlier.iter().position(resembles));
        match first.map(|at| &mut earlier[at]) {
            Some(first) => {
                if wraps(&first.1, &later.1) || (only_names(&first.1) && says(&later.1) > says(&first.1)) {
                    std::mem::swap(first, later);
                }
                learn(&mut first.1, &later.1);
                mentions.remove(index);
            }
            None => index += 1,
        }
    }
    let mut mentions = drop_parents(mentions);
    tell_namesakes_apart(&mut mentions);
    mentions
}

/// Go, Cargo, Maven and npm name the package only in the verdict below its tests.
fn name_from_verdict((candidate, cause): &mut Read, redactor: &mut Redactor) {
    let Some(test) = cause.test.as_mut().filter(|test| test.project.is_empty()) else { return };
    let names = |block: &Block, capture: &str| {
        block.role.reports_failure()
            && block.rule.is_some_and(|rule| rule.can_capture(Field::Pattern, capture))
    };
    let mut named = |block: &Block, name: &str| {
        captures(block.rule, &redacted(&block.lines, redactor), block.anchor).remove(name)
    };
    let below = &candidate.stream.blocks[candidate.index + 1..];
    if test.is_go()
        || (test.file.is_empty() && cause.block.rule.is_some_and(|rule| rule.printed_by == Some(Printer::Go)))
    {
        let verdict = below.iter().find(|block| names(block, "suite"));
        test.outer = verdict.and_then(|block| named(block, "suite")).unwrap_or_default();
        return;
    }
    let Some(first) = below.iter().position(|block| names(block, "project")) else { return };
    // Where several verdicts follow together, the test may be of any of them.
    let together = below[first..].iter().take_while(|block| block.role != Role::Test);
    let verdicts = together.filter(|block| block.rule == below[first].rule);
    let mut projects: Vec<_> = verdicts.filter_map(|block| named(block, "project")).collect();
    projects.sort();
    projects.dedup();
    test.project = projects.join(", ");
}

fn tell_namesakes_apart(mentions: &mut [Read]) {
    let (mut tests, mut incidents) = (Namesakes::default(), Namesakes::default());
    for (_, cause) in mentions {
        let Some(identity) = cause.test.as_ref().map(Identity::of) else { continue };
        let shared = (cause.fingerprint(), cause.incident());
        let fingerprint = tests.own_fingerprint(&shared.0, &identity);
        let incident = if cause.is_shared() {
            shared.1.clone()
        } else {
            incidents.own_fingerprint(&shared.1, &identity)
        };
        if (&fingerprint, &incident) != (&shared.0, &shared.1) {
            cause.distinct = Some(Distinct { fingerprint, incident });
        }
    }
}

fn learn(cause: &mut Cause, other: &Cause) {
    let (Some(test), Some(more)) = (&mut cause.test, &other.test) else { return };
    if test.suite.is_empty() && test.name == more.name {
        test.suite.clone_from(&more.suite);
    }
    for (own, more) in
        [(&mut test.project, &more.project), (&mut test.group, &more.group), (&mut test.outer, &more.outer)]
    {
        if own.is_empty() {
            own.clone_from(more);
        }
    }
    // A summary gives the path as the test runner wants it; a stack may not.
    if !more.file.is_empty() && (test.file.is_empty() || other.frames.is_empty()) {
        test.file.clone_from(&more.file);
        cause.values.insert("file".into(), more.file.clone());
    }
    for (name, value) in &other.values {
        cause.values.entry(name.clone()).or_insert_with(|| value.clone());
    }
}

/// A test that says nothing and whose subtest failed has only failed through it.
fn drop_parents(mut mentions: Vec<Read>) -> Vec<Read> {
    let tests: Vec<_> = mentions.iter().filter_map(|(_, cause)| cause.test.clone()).collect();
    let is_parent = |test: &TestName| {
        let mut same_package =
            tests.iter().filter(|other| other.outer == test.outer && other.group == test.group);
        same_package
            .any(|other| other.name.strip_prefix(&test.name).is_some_and(|rest| rest.starts_with('/')))
    };
    // node:test lists a `describe` block among the tests.
    let is_suite = |cause: &Cause| {
        let has_subtests = |suite: &TestName| tests.iter().any(|test| test.outer.contains(&suite.name));
        cause.lines.iter().any(|line| line.text.trim() == "failureType: 'subtestsFailed'")
            && cause.test.as_ref().is_some_and(has_subtests)
    };
    mentions.retain(|(_, cause)| !is_suite(cause));
    // Under `go test -v`, the line above a parent's verdict is its subtest's.
    let of_subtests: Vec<_> = mentions
        .iter()
        .filter(|(_, cause)| !cause.test.as_ref().is_some_and(is_parent))
        .map(|(_, cause)| cause.block.headline)
        .collect();
    let says_nothing = |cause: &Cause| cause.detail.is_empty() || of_subtests.contains(&cause.block.headline);
    mentions.retain(|(_, cause)| !(says_nothing(cause) && cause.test.as_ref().is_some_and(is_parent)));
    mentions
}

pub fn describe(cause: &Cause) -> Option<FailedTest> {
    let (former, test) =
        cause.test.as_ref().map(|test| (gist::of_test(cause, test, Edition::Former), test.complete()))?;
    let same_file =
        |file: &str| !test.file.is_empty() && (file.ends_with(&test.file) || test.file.ends_with(file));
    let in_stack = cause.frames.iter().find(|frame| same_file(&frame.file)).map(|frame| frame.line);
    let line = in_stack.or_else(|| cause.location.as_ref().filter(|place| same_file(&place.file))?.line);
    let (assertion, fingerprint) = (start_of(&cause.messages(), 500), cause.fingerprint());
    Some(FailedTest {
        name: test.name,
        suite: test.suite,
        project: test.project,
        group: test.group,
        file: test.file,
        line,
        assertion,
        former_fingerprint: (former[..SHARED_DIGITS] != fingerprint[..SHARED_DIGITS]).then_some(former),
        fingerprint,
        ..FailedTest::default()
    })
}
