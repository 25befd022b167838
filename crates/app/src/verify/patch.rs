//! `hound verify --patch`: whether a patch mends the failure, and breaks nothing beside it.

use std::cell::Cell;

use hound_context::git::hunks;
use hound_engine::{TestIndex, is_test_file};
use hound_history::insights::full_title;
use hound_model::{Attempt, Report};
use serde::Serialize;

use super::attempt::Probe;
use super::case::Case;
use super::target::Target;
use super::trials::{Observed, Trials};
use super::workspace::Version;
use super::{Request, UNCOMMITTED, VerifyError, with_trials};
use crate::render::{attempts, count, some_of};

/// With these, a runner counts a test as having gone well without its passing.
const EXCUSES: [&str; 9] =
    ["xfail", "expectedFailure", "should_panic", ".failing", ".fails(", ".todo", "pending", "skip", "Skip"];

#[derive(Debug, Default, Serialize)]
pub struct PatchCheck {
    pub is_fixed: bool,
    /// Why not.
    pub problems: Vec<String>,
    /// The files of tests that the patch changes.
    pub edited_tests: Vec<String>,
    /// The failed tests, and failures outside the tests, that now pass.
    pub fixed: Vec<String>,
}

pub fn check_patch(report: &Report, request: &Request, patch: &[u8]) -> Result<PatchCheck, VerifyError> {
    with_trials(report, request, |history, trials, targets| {
        let (before, after) = apply(trials, &history.head, patch)?;
        let changes = trials
            .commit(&before)
            .zip(trials.commit(&after))
            .and_then(|(old, new)| trials.repository.changes(&old, &new).ok());
        let holds_target = |path: &String| targets.iter().any(|target| target.file() == Some(path));
        let edited = changes
            .into_iter()
            .flatten()
            .map(|change| change.old_path)
            .filter(|path| is_test_file(path) || holds_target(path));
        let mut check = PatchCheck { edited_tests: edited.collect(), ..PatchCheck::default() };
        for target in targets {
            let probe = Probe {
                tip: &before,
                is_measured: Cell::new(false),
                ..Case::new(target, targets, history, trials).probe
            };
            match objection(&probe, target, &after)? {
                Some(objection) => check.problems.push(format!("{} {objection}", target.name())),
                None => check.fixed.push(target.name()),
            }
        }
        if check.problems.is_empty() {
            check.problems.extend(harm(trials, &before, &after)?);
        }
        Ok(PatchCheck { is_fixed: check.problems.is_empty(), ..check })
    })
}

/// The commits without the patch and with it. Whoever wrote it may have left it in the checkout.
fn apply(trials: &Trials, head: &str, patch: &[u8]) -> Result<(String, String), VerifyError> {
    let workspace = trials.workspace;
    let now = workspace.id(if workspace.has_uncommitted() { UNCOMMITTED } else { head }).to_owned();
    // Git refuses a last line without its end, which a pasted patch often lacks.
    let patch = [patch.strip_suffix(b"\n").unwrap_or(patch), b"\n"].concat();
    let mut objections = Vec::new();
    // With `a/` and `b/` before its paths, or without.
    for strip in ["-p1", "-p0"] {
        match workspace.patched(&now, &patch, &[strip])? {
            Ok(after) => return Ok((now, after)),
            Err(why) => objections.push(why),
        }
        if let Ok(before) = workspace.patched(&now, &patch, &[strip, "--reverse"])? {
            return Ok((before, now));
        }
    }
    Err(VerifyError::Refused(format!(
        "the patch does not apply: {}",
        objections[0].trim_start_matches("error: ")
    )))
}

fn objection(probe: &Probe, target: &Target, after: &str) -> Result<Option<String>, VerifyError> {
    let text =
        |commit| Some(String::from_utf8_lossy(&probe.trials.content(commit, target.file()?)?).into_owned());
    if let Some((old, new)) = text(probe.tip).zip(text(after)) {
        let lines: Vec<_> = new.lines().collect();
        let mut added = hunks(&old, &new)
            .into_iter()
            .flat_map(|hunk| hunk.new)
            .filter_map(|line| lines.get(line as usize - 1));
        let is_mark = |line: &&&str| {
            EXCUSES.iter().any(|mark| line.contains(mark) && !old.contains(line.trim()))
                && !line.contains("skip_")
        };
        if let Some(mark) = added.find(is_mark) {
            return Ok(Some(format!("may be skipped or expected to fail, which is no fix: {}", mark.trim())));
        }
    }
    for nth in 0..probe.trials.request.repeat {
        match probe.on(&Version::of(after), nth)? {
            (Attempt::Passed, _) => {}
            (Attempt::Absent, _) => return Ok(Some("is gone, which is no fix".to_owned())),
            (result, detail) => return Ok(Some(attempts(&[result], &detail))),
        }
    }
    Ok(None)
}

/// What the whole command does worse with the patch than without it.
fn harm(trials: &Trials, before: &str, after: &str) -> Result<Option<String>, VerifyError> {
    let run =
        |commit| trials.run(&Version::of(commit), trials.request.command, 0).map(|(observed, _)| observed);
    let (new, old) = (run(after)?, run(before)?);
    if let Some(failure) = new.failures.first().filter(|_| !new.exited_with_zero) {
        let known: TestIndex<_> = old.failures.iter().flat_map(|failure| &failure.failed_tests).collect();
        let broken: Vec<_> =
            failure.failed_tests.iter().filter(|test| !known.contains(test)).map(full_title).collect();
        return Ok(Some(match broken[..] {
            [] => format!("the whole command still fails: {}", failure.summary),
            _ => format!("it breaks {}", some_of(&broken, 5)),
        }));
    }
    let ran = |observed: &Observed| observed.tests.map(|tests| tests.total.saturating_sub(tests.skipped));
    let lost = ran(&old).zip(ran(&new)).and_then(|(old, new)| old.checked_sub(new)).filter(|&lost| lost > 0);
    Ok(new
        .obstacle
        .clone()
        .or(lost.map(|lost| format!("{} that ran before did not run", count(lost as usize, "test")))))
}
