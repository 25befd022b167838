//! What the recorded failures add up to over time. Unlike the rates of tests, this needs no test reports.

use std::collections::{BTreeMap, HashMap, HashSet};

use hound_model::{FailureRole, RunOutcome, TestId, fingerprint_in};
use hound_util::sort::Order;
use serde::{Deserialize, Serialize};

use super::error::Result;
use super::{DAY, RunFilter, Store, StoredRun, time_text};
use crate::insights::title;

/// 1970 began on a Thursday.
const FIRST_MONDAY: i64 = 4 * DAY;

/// One way in which one test has failed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TestFailures {
    /// Empty if the store has only the message.
    pub test: String,
    pub fingerprint: String,
    pub message: String,
    /// Attempts at a job that it turned red.
    pub red_runs: usize,
    /// Those in which a retry passed.
    pub retried_runs: usize,
    /// It has failed and passed on one commit.
    pub is_flaky: bool,
    pub last_failed_at: String,
    /// How often its jobs have passed since.
    pub passes_since: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Week {
    /// Its Monday.
    pub start: String,
    /// Different causes.
    pub incidents: usize,
    pub failed_runs: usize,
    pub runs: usize,
}

struct Occurrence {
    run: i64,
    fingerprint: String,
    role: FailureRole,
    incident: String,
    test: TestId,
    summary: String,
}

impl Store {
    fn occurrences_since(&self, since: i64) -> Result<Vec<Occurrence>> {
        let sql = "SELECT run, fingerprint, role, incident, test, summary FROM hound_occurrences WHERE recorded_at >= ?1";
        self.db.query(sql, &[since.into()], |row| {
            let (run, fingerprint, role) = (row.int()?, row.text()?, row.word()?);
            Some(Occurrence {
                run,
                fingerprint,
                role,
                incident: row.text()?,
                test: TestId(row.int()?),
                summary: row.text()?,
            })
        })
    }

    /// The costliest first.
    pub fn test_failures(&self, filter: &RunFilter) -> Result<Vec<TestFailures>> {
        let (runs, occurrences) = (self.runs(filter)?, self.occurrences_since(filter.since)?);
        let by_number: HashMap<_, _> = runs.iter().map(|run| (run.number, run)).collect();
        let mut passes: HashMap<&str, Vec<&StoredRun>> = HashMap::new();
        for run in runs.iter().filter(|run| run.outcome == RunOutcome::Passed) {
            passes.entry(&run.origin.job).or_default().push(run);
        }
        let passed_commits: HashSet<_> =
            passes.values().flatten().map(|run| (&run.origin.job, &run.origin.commit)).collect();
        let (incidents, of_tests): (Vec<_>, Vec<_>) =
            occurrences.iter().partition(|found| found.role == FailureRole::Incident);
        let headlines: HashMap<_, _> =
            incidents.iter().map(|found| ((found.run, &found.incident), &found.summary)).collect();
        let known = self.tests_with_ids(of_tests.iter().map(|found| found.test).collect::<HashSet<_>>())?;
        let titles: HashMap<_, _> =
            known.iter().map(|test| (test.id, title(&test.suite, &test.name))).collect();
        let mut ways: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for found in of_tests {
            if let Some(&run) = by_number.get(&found.run) {
                ways.entry(&found.fingerprint).or_default().push((found, &*run.origin));
            }
        }

        let mut all = Vec::new();
        for (key, seen) in ways {
            let Some(&(last, last_run)) = seen.iter().max_by_key(|(_, run)| run.recorded_at) else {
                continue;
            };
            let count = |role| {
                seen.iter()
                    .filter(|(found, _)| found.role == role)
                    .map(|(_, run)| &run.execution_id)
                    .collect::<HashSet<_>>()
                    .len()
            };
            let passes_of = |job: &str| passes.get(job).into_iter().flatten().map(|run| &*run.origin);
            let has_passed_too = seen
                .iter()
                .filter(|(_, run)| passed_commits.contains(&(&run.job, &run.commit)))
                .any(|(_, run)| {
                    passes_of(&run.job).any(|pass| {
                        pass.has_commit_of(run)
                            && pass.execution_id != run.execution_id
                            && !pass.leg_differs_from(run)
                    })
                });
            let later = passes_of(&last_run.job)
                .filter(|pass| pass.recorded_at > last_run.recorded_at && !pass.leg_differs_from(last_run));
            // A log names its test only in the headline of the incident: `test: message`.
            let in_headline = |(found, _): &(&Occurrence, _)| {
                let headline = headlines.get(&(found.run, &found.incident))?;
                Some(
                    headline
                        .split_once(&format!(": {}", found.summary.chars().take(20).collect::<String>()))?
                        .0
                        .to_owned(),
                )
            };
            all.push(TestFailures {
                test: titles
                    .get(&last.test)
                    .cloned()
                    .or_else(|| seen.iter().find_map(in_headline))
                    .unwrap_or_default(),
                fingerprint: fingerprint_in(key).to_owned(),
                message: last.summary.clone(),
                red_runs: count(FailureRole::Test),
                retried_runs: count(FailureRole::Retried),
                is_flaky: has_passed_too || count(FailureRole::Retried) > 0,
                last_failed_at: time_text(last_run.recorded_at),
                passes_since: later.map(|pass| &pass.execution_id).collect::<HashSet<_>>().len(),
            });
        }
        all.order_by_key(|way| std::cmp::Reverse((way.red_runs, way.retried_runs)));
        Ok(all)
    }

    /// Oldest first, and without gaps.
    pub fn weeks(&self, filter: &RunFilter) -> Result<Vec<Week>> {
        let (runs, occurrences) = (self.runs(filter)?, self.occurrences_since(filter.since)?);
        let week_of = |run: &StoredRun| (run.origin.recorded_at - FIRST_MONDAY).div_euclid(7 * DAY);
        let mut weeks: BTreeMap<i64, [HashSet<&String>; 3]> = BTreeMap::new();
        for run in &runs {
            let [all, failed, _] = weeks.entry(week_of(run)).or_default();
            all.insert(&run.origin.execution_id);
            failed.extend((run.outcome == RunOutcome::Failed).then_some(&run.origin.execution_id));
        }
        let by_number: HashMap<_, _> = runs.iter().map(|run| (run.number, week_of(run))).collect();
        for found in occurrences.iter().filter(|found| found.role == FailureRole::Incident) {
            by_number
                .get(&found.run)
                .inspect(|&&week| _ = weeks.entry(week).or_default()[2].insert(&found.incident));
        }
        let Some((&first, &last)) = weeks.keys().next().zip(weeks.keys().next_back()) else {
            return Ok(Vec::new());
        };
        let week = |number: i64| {
            let [runs, failed_runs, incidents] =
                weeks.get(&number).map_or([0; 3], |sets| sets.each_ref().map(HashSet::len));
            Week {
                start: time_text(FIRST_MONDAY + number * 7 * DAY).chars().take(10).collect(),
                incidents,
                failed_runs,
                runs,
            }
        };
        Ok((first..=last).map(week).collect())
    }
}
