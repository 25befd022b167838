//! What the gate and the insights ask, beyond the verdicts' evidence.

use std::collections::HashSet;

use hound_model::{KnownTest, Origin, TestId, TestResult, TestStatus};

use super::db::numbers;
use super::error::Result;
use super::{Recorder, Store};

impl Store {
    pub fn tests_with_ids(&self, ids: impl IntoIterator<Item = TestId>) -> Result<Vec<KnownTest>> {
        let tests = self.select_tests(&format!("id IN ({})", numbers(ids.into_iter().map(|id| id.0))))?;
        Ok(tests.into_iter().map(|(test, _)| test).collect())
    }

    /// Those of `tests` that passed on the commit of `own`, in another environment.
    pub fn passed_elsewhere(&self, own: &Origin, tests: &[TestId]) -> Result<HashSet<TestId>> {
        let parameters = [(&own.commit).into(), (&own.environment).into()];
        let runs =
            self.select_runs("commit_sha = ?1 AND commit_sha <> '' AND environment <> ?2", &parameters)?;
        let mut passed = HashSet::new();
        self.each_result_of(&runs, tests, &mut |_, result| {
            passed.extend((result.status == TestStatus::Passed).then_some(result.test));
        })?;
        Ok(passed)
    }
}

impl Recorder {
    pub fn results(&self) -> &[TestResult] {
        &self.results
    }
}
