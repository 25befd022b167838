//! Finds what other runs show of the failures of one. `triage::judge` draws the conclusion.

use std::collections::{HashMap, HashSet};

use hound_model::{FailureRole, History, Origin, RunOutcome, Seen, Sighting, Subject, TestId, TestStatus};
use hound_util::sort::Order;

use super::db::{Value, marks, numbers};
use super::error::Result;
use super::history::StoredRun;
use super::variants::Variant;
use super::{DAY, Store};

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

/// The newest runs that a search for evidence looks at.
#[derive(Debug, Clone, Copy)]
pub struct Horizon {
    number: i64,
    recorded_at: i64,
}

impl Default for Horizon {
    fn default() -> Self {
        Self { number: i64::MAX, recorded_at: i64::MAX }
    }
}

impl Store {
    /// Keeps what is recorded from now on out of the evidence. The runs of one execution are no evidence for each
    /// other, and reading them only to leave them out would take the square of their number.
    pub fn freeze_evidence(&self) -> Result<()> {
        let latest =
            |column: &str| self.db.number(&format!("SELECT COALESCE(MAX({column}), 0) FROM hound_runs"), &[]);
        self.horizon.set(Horizon { number: latest("number")?, recorded_at: latest("recorded_at")? });
        Ok(())
    }

    pub fn thaw_evidence(&self) {
        self.horizon.take();
    }

    /// A history for each subject of the run `own`, whether or not that run is recorded. It is left out.
    pub fn histories(&self, own: &Origin, base_branch: &str, subjects: &[Subject]) -> Result<Vec<History>> {
        let recorded = self.run(&own.id)?.map(|run| run.origin);
        let own = Origin {
            recorded_at: recorded.as_ref().map_or(own.recorded_at, |recorded| recorded.recorded_at),
            execution_id: recorded
                .as_ref()
                .map_or(&own.execution_id, |recorded| &recorded.execution_id)
                .clone(),
            ..own.clone()
        };
        let since = own.recorded_at - EVIDENCE_DAYS * DAY;
        let (base, attempts) = (self.base_runs(&own, base_branch)?, self.attempts(&own, base_branch, since)?);
        let mut histories = Vec::new();
        for subjects in subjects.chunks(SUBJECTS_AT_ONCE) {
            let ids = numbers(subjects.iter().flat_map(|subject| &subject.tests).map(|test| test.0));
            let sql = format!("SELECT id FROM hound_tests WHERE id IN ({ids})");
            let reported = self.db.query(&sql, &[], |row| row.int().map(TestId))?;
            let search = Search {
                store: self,
                own: &own,
                since,
                subjects,
                variants: &self.variants(subjects, &attempts)?,
                reported: reported.into_iter().collect(),
            };
            let found =
                search.on_base(&base)?.into_iter().zip(search.repeats()?).zip(search.attempts(&attempts)?);
            let found = found.zip(search.other_ways()?);
            histories.extend(found.map(|(((on_base, repeats), attempts), other_way)| History {
                base_branch: base_branch.to_owned(),
                on_base,
                repeats,
                attempts,
                other_way: other_way.map(|run| run.origin).filter(|run| !own.leg_differs_from(run)),
            }));
        }
        Ok(histories)
    }

    /// The runs on the base branch that may be of the leg of `own`, newest first: its job's, or else every job's.
    pub fn base_runs(&self, own: &Origin, branch: &str) -> Result<Vec<StoredRun>> {
        let since = own.recorded_at - EVIDENCE_DAYS * DAY;
        let parameters = [branch.into(), (&own.environment).into(), since.into(), (&own.job).into()];
        for (job, parameters) in [("AND job = ?4", &parameters[..]), ("", &parameters[..3])] {
            let condition = format!("branch = ?1 AND environment = ?2 AND recorded_at >= ?3 {job}");
            let mut runs = self.newest(own, &condition, parameters)?;
            // On the base branch itself, the base is what came before this commit.
            runs.retain(|StoredRun { origin, .. }| {
                let same_run = !own.run_id.is_empty() && origin.run_id == own.run_id;
                let is_earlier = !own.has_commit_of(origin) && origin.recorded_at <= own.recorded_at;
                !same_run && (own.branch != branch || is_earlier)
            });
            if !runs.is_empty() {
                return Ok(runs);
            }
        }
        Ok(Vec::new())
    }

    /// See [`History::attempts`].
    fn attempts(&self, own: &Origin, base_branch: &str, since: i64) -> Result<Vec<StoredRun>> {
        let mut runs = Vec::new();
        let branch = if own.branch == base_branch { "" } else { &own.branch };
        let run_id = if own.commit.is_empty() { &own.run_id } else { "" };
        for (column, value) in [("commit_sha", &*own.commit), ("branch", branch), ("run_id", run_id)] {
            if !value.is_empty() {
                let condition = format!("{column} = ?1 AND environment = ?2 AND recorded_at >= ?3");
                runs.extend(self.newest(
                    own,
                    &condition,
                    &[value.into(), (&own.environment).into(), since.into()],
                )?);
            }
        }
        runs.retain(|run| own.may_share_leg(&run.origin));
        Ok(executions(newest_first(runs)).into_iter().take(DEPTH).flatten().collect())
    }

    /// Newest first, without the execution of `own`, other legs, and a commit that the limit cuts in two.
    fn newest(&self, own: &Origin, condition: &str, parameters: &[Value]) -> Result<Vec<StoredRun>> {
        let Horizon { number, recorded_at } = self.horizon.get();
        let condition = format!(
            "{condition} AND number <= {number} AND recorded_at <= {recorded_at} ORDER BY recorded_at DESC, number DESC LIMIT {SEARCHED_RUNS}"
        );
        let mut runs = self.select_runs(&condition, parameters)?;
        let cut = runs
            .get(SEARCHED_RUNS - 1)
            .map(|run| run.origin.commit.clone())
            .filter(|commit| !commit.is_empty());
        runs.retain(|StoredRun { origin, .. }| {
            origin.id != own.id
                && origin.execution_id != own.execution_id
                && !own.leg_differs_from(origin)
                && Some(&origin.commit) != cut.as_ref()
        });
        Ok(runs)
    }
}

struct Search<'a> {
    store: &'a Store,
    own: &'a Origin,
    since: i64,
    subjects: &'a [Subject],
    /// For each subject.
    variants: &'a [Vec<Variant>],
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
    /// Those under which a subject may have failed, its own first.
    fn fingerprints(&self, at: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        let variants = self.variants[at].iter().map(|(fingerprint, _)| fingerprint.as_str());
        std::iter::once(self.subjects[at].fingerprint.as_str()).chain(variants)
    }

    fn on_base(&self, runs: &[StoredRun]) -> Result<Vec<Vec<Sighting>>> {
        let executions = executions(runs.to_vec());
        let mut found = vec![Vec::<Sighting>::new(); self.subjects.len()];
        let wants_more = |sightings: &[Sighting]| {
            let failed = sightings.iter().any(|sighting| sighting.seen == Seen::FailedAlike);
            let related = sightings.iter().filter(|sighting| sighting.seen != Seen::Unrelated).count();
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

    /// Another job's being green says nothing, unless that job has had this failure.
    fn discount_other_jobs(&self, sightings: &mut [Sighting]) {
        let failed = sightings.iter().filter(|sighting| sighting.seen == Seen::FailedAlike);
        let jobs: HashSet<_> = failed.map(|failed| failed.run.job.clone()).collect();
        for Sighting { run, seen, .. } in sightings {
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
                let is_among = |way| runs.iter().any(|run| facts.failures.contains_key(&(run.number, way)));
                self.fingerprints(*at).any(is_among)
            };
            let concerned: Vec<_> = all.iter().copied().filter(|at| is_own || failed_here(at)).collect();
            self.add_results(&mut facts, &runs, &concerned)?;
            for execution in executions(runs) {
                concerned.iter().for_each(|&at| found[at].push(self.sighting(&execution, at, &facts)));
            }
        }
        Ok(found)
    }

    fn attempts(&self, runs: &[StoredRun]) -> Result<Vec<Vec<Sighting>>> {
        let all: Vec<_> = (0..self.subjects.len()).collect();
        let mut facts = self.failures_in(runs, &all)?;
        self.add_results(&mut facts, runs, &all)?;
        let executions = executions(runs.to_vec());
        let of_subject =
            |at| executions.iter().map(|execution| self.sighting(execution, at, &facts)).collect();
        Ok(all.into_iter().map(of_subject).collect())
    }

    /// The runs of our commit, of commits that ran twice and had one of the failures, and with a retry of one.
    fn repeated_runs(&self) -> Result<Vec<StoredRun>> {
        let own = self.own;
        let mut parameters = vec![(&own.environment).into(), self.since.into()];
        parameters.extend((0..self.subjects.len()).flat_map(|at| self.fingerprints(at)).map(Value::from));
        let fingerprints = marks(2, parameters.len() - 2);
        let last = self.store.horizon.get().number;
        let recent = "environment = ?1 AND recorded_at >= ?2";
        // The `|| ''` keeps the planner on the index by commit; the one by job finds far more rows.
        let mut runs = self.store.newest(
            own,
            &format!(
                "{recent} AND (commit_sha, job) IN (
                    SELECT r.commit_sha, r.job FROM hound_runs r
                    WHERE r.number IN (SELECT run FROM hound_failures WHERE fingerprint IN ({fingerprints})
                        AND role IN ('incident', 'test', 'retried') AND run <= {last})
                    AND r.commit_sha <> '' AND EXISTS (
                        SELECT 1 FROM hound_runs again WHERE again.commit_sha = r.commit_sha
                        AND again.job || '' = r.job AND again.execution_id <> r.execution_id))"
            ),
            &parameters,
        )?;
        let retried = format!(
            "{recent} AND number IN (
                SELECT run FROM hound_failures WHERE fingerprint IN ({fingerprints}) AND role = 'retried' AND run <= {last})"
        );
        runs.extend(self.store.newest(own, &retried, &parameters)?);
        if !own.commit.is_empty() {
            parameters.splice(2.., [(&own.commit).into()]);
            runs.extend(self.store.newest(own, &format!("{recent} AND commit_sha = ?3"), &parameters)?);
        }
        runs.retain(|run| own.may_share_leg(&run.origin));
        Ok(newest_first(runs))
    }

    /// The last run in which each subject's test failed in a way that our run does not show.
    fn other_ways(&self) -> Result<Vec<Option<StoredRun>>> {
        let mut parameters = vec![(&self.own.environment).into(), self.since.into(), (&self.own.id).into()];
        parameters.extend(self.subjects.iter().map(|subject| Value::from(&subject.fingerprint)));
        let sql = format!(
            "SELECT test, incident, MAX(run) FROM hound_occurrences
             WHERE test IN ({}) AND fingerprint NOT IN ({}) AND role <> 'incident'
             AND environment = ?1 AND recorded_at >= ?2 AND id <> ?3
             GROUP BY test, incident",
            numbers(self.subjects.iter().flat_map(|subject| &subject.tests).map(|test| test.0)),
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

    /// `chosen` are positions among the subjects.
    fn failures_in(&self, runs: &[StoredRun], chosen: &[usize]) -> Result<Facts<'a>> {
        let mut facts = Facts::default();
        if runs.is_empty() {
            return Ok(facts);
        }
        let fingerprints: HashSet<&'a str> = chosen.iter().flat_map(|&at| self.fingerprints(at)).collect();
        // With many subjects, reading each run's failures beats looking every subject up in every run.
        let column = if fingerprints.len() > FEW_SUBJECTS { "fingerprint || ''" } else { "fingerprint" };
        let sql = format!(
            "SELECT run, fingerprint, places, role FROM hound_occurrences WHERE {column} IN ({}) AND run IN ({})",
            marks(0, fingerprints.len()),
            numbers(runs.iter().map(|run| run.number)),
        );
        let parameters: Vec<Value> = fingerprints.iter().map(|&fingerprint| fingerprint.into()).collect();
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
        let each: Vec<_> = execution.iter().map(|run| (self.seen(run, at, facts), run)).collect();
        let worst = each.iter().max_by_key(|((seen, variant), _)| (*seen, variant.is_none()));
        let &((seen, variant), run) = worst.expect("an execution has a run");
        // One attempt that holds a pass and a failure is a matrix whose legs cannot be told apart.
        let passed = each.iter().any(|((seen, _), _)| matches!(seen, Seen::Passed | Seen::Recovered));
        let seen = if seen == Seen::FailedAlike && passed { Seen::FailedInSomeLeg } else { seen };
        Sighting { run: run.origin.clone(), seen, variant: variant.cloned() }
    }

    /// With the numbers of the variant that failed, if one did.
    fn seen(&self, run: &StoredRun, at: usize, facts: &Facts) -> (Seen, Option<&'a Vec<String>>) {
        let subject = &self.subjects[at];
        let variants = self.variants[at].iter().map(|(fingerprint, numbers)| (fingerprint, Some(numbers)));
        let failed = |(fingerprint, numbers): (&String, _)| {
            let &(places, retried) = facts.failures.get(&(run.number, &**fingerprint))?;
            let as_often = places >= i64::from(subject.count);
            let seen = if as_often { Seen::FailedAlike } else { Seen::FailedOtherwise };
            Some((if retried { Seen::Recovered } else { seen }, numbers))
        };
        let found = [(&subject.fingerprint, None)].into_iter().chain(variants).find_map(failed);
        found.unwrap_or_else(|| (self.seen_otherwise(run, subject, facts), None))
    }

    /// For a run that does not have the subject's failure.
    fn seen_otherwise(&self, run: &StoredRun, subject: &Subject, facts: &Facts) -> Seen {
        let (origin, is_test) = (&run.origin, !subject.tests.is_empty());
        let same_input = origin.input_file == self.own.input_file;
        // Version 1 took a log that was cut off for a pass.
        let is_proven = origin.leg.is_some() || run.tests > 0;
        match subject.tests.iter().filter_map(|&test| facts.results.get(&(run.number, test))).max() {
            Some(TestStatus::Failed) => Seen::FailedOtherwise,
            Some(TestStatus::Passed | TestStatus::Retried) => Seen::Passed,
            Some(TestStatus::Skipped) => Seen::Unlisted,
            // Where jobs have no names, a report without the test is taken for another suite's.
            None if is_test && run.tests > 0 && origin.job.is_empty() && !same_input => Seen::Unrelated,
            None if run.outcome == RunOutcome::Incomplete => Seen::Absent,
            None if is_test && (run.tests > 0 || run.outcome == RunOutcome::Failed) => Seen::Unlisted,
            None if run.outcome == RunOutcome::Failed => Seen::Absent,
            None if is_proven && same_input && origin.job == self.own.job => Seen::Passed,
            None => Seen::Green,
        }
    }
}

fn newest_first(mut runs: Vec<StoredRun>) -> Vec<StoredRun> {
    runs.order_by_key(|run| std::cmp::Reverse((run.origin.recorded_at, run.number)));
    runs.dedup_by_key(|run| run.number);
    runs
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
