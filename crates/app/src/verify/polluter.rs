//! Finds the test after which the target fails, though it passes by itself.

use hound_engine::TestIndex;
use hound_model::{Attempt, FailedTest};

use super::VerifyError;
use super::attempt::Probe;
use super::hunks::smallest;
use super::workspace::Version;

/// None if the runner cannot list its tests, or if it takes more than one.
pub fn find(probe: &Probe) -> Result<Option<FailedTest>, VerifyError> {
    let (trials, version) = (probe.trials, Version::of(probe.tip));
    let Some(((invocation, target), listing)) = trials
        .invocation
        .as_ref()
        .zip(probe.target.test.as_ref())
        .and_then(|pair| Some((pair, pair.0.listing()?)))
    else {
        return Ok(None);
    };
    trials.request.say("it passes by itself, so looking for the test after which it fails");
    let mut tests = invocation.listed_in(&trials.output(&version, &listing)?);
    let tree = format!("{}/", trials.workspace.tree.join(trials.folder()).display()).replace("//", "/");
    for test in &mut tests {
        test.file = test.file.strip_prefix(&tree).unwrap_or(&test.file).to_owned();
    }
    let own: TestIndex<_> = [target].into_iter().collect();
    let Some(at) = tests.iter().position(|test| own.contains(test)) else { return Ok(None) };
    let others = [&tests[..at], &tests[at + 1..]].concat();
    // Importing a later file can be enough, and some runners run tests side by side.
    let starts = [
        tests[..at].iter().filter(|test| test.file == tests[at].file).cloned().collect(),
        tests[..at].to_vec(),
        others,
    ];
    let fails_after = |earlier: &[FailedTest]| {
        let selection = [earlier, std::slice::from_ref(target)].concat();
        Ok(!earlier.is_empty()
            && invocation.of_tests(&selection).is_some()
            && probe.with(&selection, &version, 0)?.0 == Attempt::SameFailure)
    };
    Ok(smallest(starts, fails_after)?.filter(|found| found.len() == 1).and_then(|mut found| found.pop()))
}
