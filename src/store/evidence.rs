//! Finds what other runs show of the failures of one. `triage::judge` draws the conclusion.

use std::collections::{HashMap, HashSet};

use super::db::{Value, marks, numbers};
use super::error::Result;
use super::history::StoredRun;
use super::{DAY, Store};
use crate::model::{FailureRole, History, Origin, RunOutcome, Seen, Sighting, Subject, TestId, TestStatus};

/// Older runs excuse nothing.
const EVIDENCE_DAYS: i64 = 30;
/// Runs that are searched: on the base branch, and likewise on repeated commits.
const SEARCHED_RUNS: usize = 1000;
/// Executions on the base branch that are read for a subject, and for one that has failed alike there.
const DEPTH: usize = 20;
const DEPTH_AFTER_FAILURE: usize = 50;
const SUBJECTS_AT_ONCE: usize = 1000;
const FEW_SUBJECTS: usize = 10;

/// The runs of one execution, newest first.
type Execution = Vec<StoredRun>;

impl Store {
    /// A history for each subject of the run `own`, whether or not that run is recorded. It is left out.
    pub fn histories(&self, own: &Origin, base_branch: &str, subjects: &[Subject]) -> Result<Vec<History>> {
        let recorded = self.run(&own.id)?.map(|run| run.origin);
        let own = Origin {
            recorded_at: recorded.as_ref().map_or(own.recorded_at, |it| it.recorded_at),
            execution_id: recorded.as_ref().map_or(&own.execution_id, |it| &it.execution_id).clone(),
            ..own.clone()
        };
        let mut histories = Vec::new();
        for subjects in subjects.chunks(SUBJECTS_AT_ONCE) {
            let ids = numbers(subjects.iter().flat_map(|it| &it.tests).map(|test| test.0));
            let sql = format!("SELECT id FROM hound_tests WHERE id IN ({ids})");
            let reported = self.db.query(&sql, &[], |row| row.int().map(TestId))?;
            let search = Search {
                store: self,
                own: &own,
                since: own.recorded_at - EVIDENCE_DAYS * DAY,
                subjects,
                reported: reported.into_iter().collect(),
            };
            let found =
                search.on_base(base_branch)?.into_iter().zip(search.repeats()?).zip(search.other_ways()?);
            histories.extend(found.map(|((on_base, repeats), other_way)| History {
                base_branch: base_branch.to_owned(),
                on_base,
                repeats,
                other_way: other_way.map(|run| run.origin),
            }));
        }
        Ok(histories)
    }
}

struct Search<'a> {
    store: &'a Store,
    own: &'a Origin,
    since: i64,
    subjects: &'a [Subject],
    /// The subjects' tests that some report has given a result for.
    reported: HashSet<TestId>,
}

/// What some runs hold about the subjects, by each run's number.
#[derive(Default)]
struct Facts<'a> {
    /// The number of places, and whether a retry passed.
    failures: HashMap<(i64, &'a str), (i64, bool)>,
    results: HashMap<(i64, TestId), TestStatus>,
}

impl<'a> Search<'a> {
    fn on_base(&self, branch: &str) -> Result<Vec<Vec<Sighting>>> {
        let executions = executions(self.base_runs(branch)?);
        let mut found = vec![Vec::<Sighting>::new(); self.subjects.len()];
        let wants_more = |sightings: &[Sighting]| {
            let failed = sightings.iter().any(|it| it.seen == Seen::FailedAlike);
            let related = sightings.iter().filter(|it| it.seen != Seen::Unrelated).count();
            related < if failed { DEPTH_AFTER_FAILURE } else { DEPTH }
        };
        let mut rest = &executions[..];
        let mut size = DEPTH;
        while !rest.is_empty() {
            let open: Vec<_> = (0..found.len()).filter(|&at| wants_more(&found[at])).collect();
            if open.is_empty() {
                break;
            }
            let batch;
            (batch, rest) = rest.split_at(size.min(rest.len()));
            size += size / 2;
            let runs = batch.concat();
            let mut facts = self.failures_in(&runs, &open)?;
            self.add_results(&mut facts, &runs, &open)?;
            for at in open {
                found[at].extend(batch.iter().map(|execution| self.sighting(execution, at, &facts)));
            }
        }
        found.iter_mut().for_each(|sightings| self.discount_other_jobs(sightings));
        Ok(found)
    }

    /// The same job's runs if it has any there, since a pull request's job may go by another name.
    fn base_runs(&self, branch: &str) -> Result<Vec<StoredRun>> {
        let own = self.own;
        let parameters = [branch.into(), (&own.environment).into(), self.since.into(), (&own.job).into()];
        for (job, parameters) in [("AND job = ?4", &parameters[..]), ("", &parameters[..3])] {
            let mut runs = self.newest(
                &format!("branch = ?1 AND environment = ?2 AND recorded_at >= ?3 {job}"),
                parameters,
            )?;
            // On the base branch itself, the base is what came before this commit.
            runs.retain(|StoredRun { origin, .. }| {
                let same_commit = !own.commit.is_empty() && origin.commit == own.commit;
                let same_run = !own.run_id.is_empty() && origin.run_id == own.run_id;
                !same_run && (own.branch != branch || (!same_commit && origin.recorded_at <= own.recorded_at))
            });
            if !runs.is_empty() {
                return Ok(runs);
            }
        }
        Ok(Vec::new())
    }

    /// Another job's being green says nothing, unless that job has had this failure.
    fn discount_other_jobs(&self, sightings: &mut [Sighting]) {
        let failed = sightings.iter().filter(|it| it.seen == Seen::FailedAlike);
        let jobs: HashSet<_> = failed.map(|it| it.run.job.clone()).collect();
        for Sighting { run, seen } in sightings {
            if *seen < Seen::Passed && run.job != self.own.job && !jobs.contains(&run.job) {
                *seen = Seen::Unrelated;
            }
        }
    }

    fn repeats(&self) -> Result<Vec<Vec<Sighting>>> {
        let runs = self.repeated_runs()?;
        let all: Vec<_> = (0..self.subjects.len()).collect();
        let mut facts = self.failures_in(&runs, &all)?;
        let mut found = vec![Vec::new(); all.len()];
        for runs in grouped(runs, |origin| (origin.commit.clone(), origin.job.clone())) {
            let is_own = runs[0].origin.commit == self.own.commit && runs[0].origin.job == self.own.job;
            let failed_here = |at: &usize| {
                runs.iter()
                    .any(|run| facts.failures.contains_key(&(run.number, &*self.subjects[*at].fingerprint)))
            };
            let concerned: Vec<_> = all.iter().copied().filter(|at| is_own || failed_here(at)).collect();
            self.add_results(&mut facts, &runs, &concerned)?;
            for execution in executions(runs) {
                concerned.iter().for_each(|&at| found[at].push(self.sighting(&execution, at, &facts)));
            }
        }
        Ok(found)
    }

    /// The runs of our commit, of commits that ran twice and had one of the failures, and with a retry of one.
    fn repeated_runs(&self) -> Result<Vec<StoredRun>> {
        let own = self.own;
        let mut parameters = vec![(&own.environment).into(), self.since.into()];
        parameters.extend(self.subjects.iter().map(|it| Value::from(&it.fingerprint)));
        let fingerprints = marks(2, self.subjects.len());
        let recent = "environment = ?1 AND recorded_at >= ?2";
        // The `|| ''` keeps the planner on the index by commit; the one by job finds far more rows.
        let mut runs = self.newest(
            &format!(
                "{recent} AND (commit_sha, job) IN (
                    SELECT r.commit_sha, r.job FROM hound_runs r
                    WHERE r.number IN (SELECT run FROM hound_failures WHERE fingerprint IN ({fingerprints}))
                    AND r.commit_sha <> '' AND EXISTS (
                        SELECT 1 FROM hound_runs again WHERE again.commit_sha = r.commit_sha
                        AND again.job || '' = r.job AND again.execution_id <> r.execution_id))"
            ),
            &parameters,
        )?;
        let retried = format!(
            "number IN (SELECT MAX(run) FROM hound_occurrences
                WHERE fingerprint IN ({fingerprints}) AND role = 'retried' AND {recent} GROUP BY fingerprint)"
        );
        runs.extend(self.newest(&retried, &parameters)?);
        if !own.commit.is_empty() {
            parameters.splice(2.., [(&own.commit).into()]);
            runs.extend(self.newest(&format!("{recent} AND commit_sha = ?3"), &parameters)?);
        }
        runs.sort_by_key(|run| std::cmp::Reverse((run.origin.recorded_at, run.number)));
        runs.dedup_by_key(|run| run.number);
        Ok(runs)
    }

    /// The last run in which each subject's test failed in a way that our run does not show.
    fn other_ways(&self) -> Result<Vec<Option<StoredRun>>> {
        let mut parameters = vec![(&self.own.environment).into(), self.since.into(), (&self.own.id).into()];
        parameters.extend(self.subjects.iter().map(|it| Value::from(&it.fingerprint)));
        let sql = format!(
            "SELECT test, incident, MAX(run) FROM hound_occurrences
             WHERE test IN ({}) AND fingerprint NOT IN ({}) AND role <> 'incident'
             AND environment = ?1 AND recorded_at >= ?2 AND id <> ?3
             GROUP BY test, incident",
            numbers(self.subjects.iter().flat_map(|it| &it.tests).map(|test| test.0)),
            marks(3, self.subjects.len()),
        );
        let mut ways: HashMap<TestId, Vec<(String, i64)>> = HashMap::new();
        self.store.db.query(&sql, &parameters, |row| {
            ways.entry(TestId(row.int()?)).or_default().push((row.text()?, row.int()?));
            Some(())
        })?;
        let latest = |subject: &Subject| {
            let ways = subject.tests.iter().filter_map(|test| ways.get(test)).flatten();
            ways.filter(|(incident, _)| *incident != subject.fingerprint).map(|&(_, run)| run).max()
        };
        let latest: Vec<_> = self.subjects.iter().map(latest).collect();
        let runs = self
            .store
            .select_runs(&format!("number IN ({})", numbers(latest.iter().flatten().copied())), &[])?;
        Ok(latest.iter().map(|&number| runs.iter().find(|run| Some(run.number) == number).cloned()).collect())
    }

    /// Newest first, without our own execution, and without a commit that the limit cuts in two.
    fn newest(&self, condition: &str, parameters: &[Value]) -> Result<Vec<StoredRun>> {
        let condition = format!("{condition} ORDER BY recorded_at DESC, number DESC LIMIT {SEARCHED_RUNS}");
        let mut runs = self.store.select_runs(&condition, parameters)?;
        let cut =
            runs.get(SEARCHED_RUNS - 1).map(|run| run.origin.commit.clone()).filter(|it| !it.is_empty());
        runs.retain(|StoredRun { origin, .. }| {
            origin.id != self.own.id
                && origin.execution_id != self.own.execution_id
                && Some(&origin.commit) != cut.as_ref()
        });
        Ok(runs)
    }

    /// `chosen` are positions among the subjects.
    fn failures_in(&self, runs: &[StoredRun], chosen: &[usize]) -> Result<Facts<'a>> {
        let mut facts = Facts::default();
        if runs.is_empty() {
            return Ok(facts);
        }
        let fingerprints: HashSet<&'a str> =
            chosen.iter().map(|&at| &*self.subjects[at].fingerprint).collect();
        // With many subjects, reading each run's failures beats looking every subject up in every run.
        let column = if fingerprints.len() > FEW_SUBJECTS { "fingerprint || ''" } else { "fingerprint" };
        let sql = format!(
            "SELECT run, fingerprint, places, role FROM hound_occurrences WHERE {column} IN ({}) AND run IN ({})",
            marks(0, fingerprints.len()),
            numbers(runs.iter().map(|run| run.number)),
        );
        let parameters: Vec<Value> = fingerprints.iter().map(|&it| it.into()).collect();
        self.store.db.query(&sql, &parameters, |row| {
            let key = (row.int()?, *fingerprints.get(&*row.text()?)?);
            let (places, retried) = (row.int()?, row.word::<FailureRole>()? == FailureRole::Retried);
            let known = facts.failures.entry(key).or_insert((places, retried));
            *known = (known.0.max(places), known.1 && retried);
            Some(())
        })?;
        Ok(facts)
    }

    fn add_results(&self, facts: &mut Facts, runs: &[StoredRun], chosen: &[usize]) -> Result<()> {
        let tests = chosen.iter().flat_map(|&at| &self.subjects[at].tests);
        let tests: Vec<_> = tests.copied().filter(|test| self.reported.contains(test)).collect();
        self.store.each_status_of(runs, &tests, |run, test, status| {
            facts.results.insert((run.number, test), status);
        })
    }

    fn sighting(&self, execution: &Execution, at: usize, facts: &Facts) -> Sighting {
        let each = execution.iter().map(|run| (self.seen(run, &self.subjects[at], facts), run));
        let (seen, run) = each.max_by_key(|(seen, _)| *seen).expect("an execution has a run");
        Sighting { run: run.origin.clone(), seen }
    }

    fn seen(&self, run: &StoredRun, subject: &Subject, facts: &Facts) -> Seen {
        match facts.failures.get(&(run.number, &*subject.fingerprint)) {
            Some((_, true)) => return Seen::Recovered,
            Some(&(places, _)) if places >= i64::from(subject.count) => return Seen::FailedAlike,
            Some(_) => return Seen::FailedOtherwise,
            None => {}
        }
        let same_job = run.origin.job == self.own.job;
        match subject.tests.iter().filter_map(|&test| facts.results.get(&(run.number, test))).max() {
            Some(TestStatus::Failed) => Seen::FailedOtherwise,
            Some(TestStatus::Passed | TestStatus::Retried) => Seen::Passed,
            Some(TestStatus::Skipped) => Seen::Absent,
            // Where jobs have no names, a report without the test is taken for another suite's.
            None if run.tests > 0 && !subject.tests.is_empty() => {
                if run.origin.job.is_empty() && run.origin.input_file != self.own.input_file {
                    Seen::Unrelated
                } else {
                    Seen::Absent
                }
            }
            None if run.outcome != RunOutcome::Passed => Seen::Absent,
            None if same_job && run.origin.input_file == self.own.input_file => Seen::Passed,
            None => Seen::Green,
        }
    }
}

fn executions(runs: Vec<StoredRun>) -> Vec<Execution> {
    grouped(runs, |origin| origin.execution_id.clone())
}

/// In the order of each group's first run.
fn grouped<K: Eq + std::hash::Hash>(runs: Vec<StoredRun>, key: impl Fn(&Origin) -> K) -> Vec<Vec<StoredRun>> {
    let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
    for run in runs {
        let at = *places.entry(key(&run.origin)).or_insert(groups.len());
        match groups.get_mut(at) {
            Some(group) => group.push(run),
            None => groups.push(vec![run]),
        }
    }
    groups
}
