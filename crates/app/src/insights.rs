//! Puts test results into the store, and answers questions from it.

use std::collections::HashMap;

use anyhow::{bail, ensure};
use hound_context::config::Config;
use hound_history::insights::{
    Assessment, Found, Order, Overview, Query, ResultRow, Tallies, TestHistory, TestList, TestStats,
    milliseconds, title,
};
use hound_history::store::{self, RunFilter, Store, StoredRun, TestFailures, Week};
use hound_model::{KnownTest, Origin, TestResult, fingerprint_in};
use hound_redact::{Policy, Redacted, Redactor};
use serde::{Deserialize, Serialize};

use crate::history::assess::Assessor;
use crate::pipeline::{DraftRun, Progress, Request, results};
use crate::render::{count, some_of};

const NEEDS_REPORTS: &str = "results come from test reports such as JUnit XML, not from logs, \
    so give those to `hound analyze` or `hound insights import`, or run `hound insights backfill`";
const NAMED_AT_MOST: usize = 10;

/// An answer, and what the user should hear besides.
pub struct Answer<T> {
    pub value: T,
    pub warnings: Vec<Redacted>,
}

pub struct Imported {
    pub runs: usize,
    pub results: u64,
    /// An input was cut short, so only a part of it was recorded.
    pub incomplete: bool,
}

/// Records the runs in the inputs, as `analyze` does.
pub fn import(request: &Request, config: &Config, progress: &Progress) -> anyhow::Result<Answer<Imported>> {
    let results::Results { trust, recorder, runs, others, mut warnings } =
        results::read(request, config, None, progress)?;
    ensure!(!runs.is_empty(), "the inputs hold no test report and no log");
    warnings.extend(others.iter().map(|other| format!("skipped {}: it holds no tests", other.source.path)));
    let mut imported = Imported { runs: runs.len(), results: 0, incomplete: false };
    for DraftRun { mut report, failure_list, .. } in runs {
        for source in &report.sources {
            warnings.extend(source.warnings.iter().map(|warning| format!("{}: {warning}", source.path)));
            imported.results += source.tests.filter(|_| !source.is_log()).map_or(0, |tests| tests.total);
        }
        imported.incomplete |= report.meta.incomplete;
        recorder.consult(&mut report, failure_list);
    }
    recorder.finish().wait().map_or(Ok(()), Err)?;
    let mut redactor = Redactor::new(&trust.policy);
    Ok(Answer { value: imported, warnings: warnings.iter().map(|warning| redactor.text(warning)).collect() })
}

/// Classifies the results in the inputs by history, and records nothing.
pub fn assess(
    request: &Request,
    config: &Config,
    window_days: Option<u32>,
    progress: &Progress,
) -> anyhow::Result<Answer<Redacted<Assessment>>> {
    let results = results::read(request, config, None, progress)?;
    ensure!(!results.runs.is_empty(), "the inputs hold no test report and no log");
    let assessor =
        Assessor { config, own_commits: &[], is_changed: &|_| false, with_durations: true, window_days };
    let mut redactor = Redactor::new(&results.trust.policy);
    let value = redactor.seal(assessor.assess(results.runs, results.recorder));
    Ok(Answer { value, warnings: results.warnings.iter().map(|warning| redactor.text(warning)).collect() })
}

/// All that the page of the history shows.
#[derive(Serialize, Deserialize)]
pub struct Trends {
    pub overview: Overview,
    pub tests: TestList,
    pub flakes: Vec<TestFailures>,
    pub weeks: Vec<Week>,
}

/// Some of a store's runs, to be asked about.
pub struct Window<'a> {
    store: &'a Store,
    /// Newest first.
    runs: Vec<StoredRun>,
    /// The chosen runs that have no test results.
    left_out: usize,
    filter: &'a RunFilter,
    policy: &'a Policy,
}

impl<'a> Window<'a> {
    pub fn open(store: &'a Store, filter: &'a RunFilter, policy: &'a Policy) -> anyhow::Result<Self> {
        let mut runs = store.runs(filter)?;
        let chosen = runs.len();
        runs.retain(|run| run.tests > 0);
        Ok(Self { store, left_out: chosen - runs.len(), runs, filter, policy })
    }

    /// Why there is nothing to show, if there is nothing.
    pub fn emptiness(&self) -> Option<String> {
        let why = match self.left_out {
            0 => "the store has no runs in the chosen days, branch and environment".to_owned(),
            runs => format!("the store has {} without test results", count(runs, "run")),
        };
        self.runs.is_empty().then(|| format!("{why}; {NEEDS_REPORTS}"))
    }

    fn known_tests(&self) -> anyhow::Result<Vec<KnownTest>> {
        let mut tests = Vec::new();
        self.store.each_test(|test| tests.push(test))?;
        Ok(tests)
    }

    /// `words` is a name as a runner prints it, or a suite and a name. The error suggests others.
    pub fn find(&self, words: &[String]) -> anyhow::Result<KnownTest> {
        let tests = self.known_tests()?;
        ensure!(!tests.is_empty(), "the store has no test results yet; {NEEDS_REPORTS}");
        if let Some(exact) = tests
            .iter()
            .find(|test| matches!(words, [suite, name] if *suite == test.suite && *name == test.name))
        {
            return Ok(exact.clone());
        }
        let text = words.join(" ");
        let titles = |tests: Vec<&KnownTest>| {
            tests.iter().map(|test| format!("\n  {}", title(&test.suite, &test.name))).collect::<Vec<_>>()
        };
        let complaint = match Query::new(&text).find(&tests) {
            Found::One(test) => return Ok(test.clone()),
            Found::Several(all) => format!(
                "{text} names {} tests:{}",
                all.len(),
                some_of(&titles(all), NAMED_AT_MOST).replace(", \n", "\n")
            ),
            Found::Nothing(close) if close.is_empty() => {
                format!("no test is named {text}; `hound insights tests` lists them")
            }
            Found::Nothing(close) => {
                format!("no test is named {text}; did you mean:{}", titles(close).concat())
            }
        };
        bail!("{}", Redactor::new(self.policy).text(&complaint))
    }

    fn tallies(&self) -> Tallies {
        Tallies::new(self.runs.iter().rev().map(|run| &run.origin))
    }

    pub fn stats(&self, test: &KnownTest) -> anyhow::Result<Redacted<TestStats>> {
        let mut tallies = self.tallies();
        self.store
            .each_result_of(&self.runs, &[test.id], &mut |run, result| tallies.add(&run.origin, result))?;
        let stats = tallies.take(test).ok_or_else(|| outside_window(test))?;
        Ok(Redactor::new(self.policy).seal(stats))
    }

    fn all_stats(&self, suite_prefix: &str) -> anyhow::Result<(Vec<TestStats>, usize)> {
        let mut tallies = self.tallies();
        self.store.each_result(&self.runs, |run, result| tallies.add(&run.origin, result))?;
        let tests = self.known_tests()?;
        let chosen = tests.iter().filter(|test| test.suite.starts_with(suite_prefix));
        Ok((chosen.filter_map(|test| tallies.take(test)).collect(), tallies.runs()))
    }

    pub fn overview(&self, most: usize) -> anyhow::Result<Redacted<Overview>> {
        let (tests, runs) = self.all_stats("")?;
        Ok(Redactor::new(self.policy).seal(Overview::of(tests, runs, most)))
    }

    /// `ranked` is the length of each ranking.
    pub fn trends(&self, tests: TestList, ranked: usize) -> anyhow::Result<Redacted<Trends>> {
        let flakes =
            self.store.test_failures(self.filter)?.into_iter().filter(|way| way.is_flaky && way.red_runs > 0);
        let (overview, weeks) = (self.overview(ranked)?.into_inner(), self.store.weeks(self.filter)?);
        Ok(Redactor::new(self.policy).seal(Trends {
            overview,
            tests,
            flakes: flakes.take(ranked).collect(),
            weeks,
        }))
    }

    pub fn tests(&self, suite_prefix: &str, order: Order, most: usize) -> anyhow::Result<Redacted<TestList>> {
        let (mut tests, _) = self.all_stats(suite_prefix)?;
        let total = tests.len();
        order.sort(&mut tests);
        tests.truncate(most);
        Ok(Redactor::new(self.policy).seal(TestList { total, tests }))
    }

    pub fn history(&self, test: &KnownTest, most: usize) -> anyhow::Result<Redacted<TestHistory>> {
        let found = self.store.test_history(test.id, &self.runs)?;
        ensure!(!found.is_empty(), outside_window(test));
        let total = found.len();
        let results = found.into_iter().take(most).map(|it| {
            let (fingerprint, message) = it
                .failure
                .map(|failure| (fingerprint_in(&failure.fingerprint).to_owned(), failure.summary))
                .unzip();
            ResultRow { fingerprint, message, ..row(&it.run, it.result) }
        });
        let (suite, name) = (test.suite.clone(), test.name.clone());
        let history =
            TestHistory { test: title(&suite, &name), suite, name, total, results: results.collect() };
        Ok(Redactor::new(self.policy).seal(history))
    }

    /// Every result, oldest run first. Only one run's results are held at a time.
    pub fn each_row(
        &self,
        mut each: impl FnMut(&Redacted<KnownTest>, &Redacted<ResultRow>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut redactor = Redactor::new(self.policy);
        let tests: HashMap<_, _> =
            self.known_tests()?.into_iter().map(|test| (test.id, redactor.seal(test))).collect();
        for run in self.runs.iter().rev() {
            let (origin, mut results) = (redactor.seal(Origin::clone(&run.origin)), Vec::new());
            self.store.each_result(std::slice::from_ref(run), |_, result| results.push(result))?;
            for (test, result) in
                results.into_iter().filter_map(|result| Some((tests.get(&result.test)?, result)))
            {
                each(test, &origin.map(|origin| row(origin, result)))?;
            }
        }
        Ok(())
    }
}

fn outside_window(test: &KnownTest) -> anyhow::Error {
    anyhow::anyhow!(
        "{} has no result in the chosen days, branch and environment",
        title(&test.suite, &test.name)
    )
}

fn row(run: &Origin, result: TestResult) -> ResultRow {
    ResultRow {
        recorded_at: store::time_text(run.recorded_at),
        run: run.label(),
        run_id: run.run_id.clone(),
        commit: run.commit.clone(),
        branch: run.branch.clone(),
        environment: run.environment.clone(),
        job: run.job.clone(),
        status: result.status,
        duration_ms: result.duration.map(milliseconds),
        fingerprint: None,
        message: None,
    }
}
