//! 10,000 pull requests against the gate. `docs/accuracy.md` gives the figures and explains the assumptions.
//!
//! Only the world is made up: which tests fail, and which code a change is seen to touch. What the jobs write goes
//! through the same readers, store, verdicts and gate as a user's files. Each project starts with no history.

mod ci;
mod output;

use std::rc::Rc;
use std::thread;

use fastrand::Rng;
use hound_engine::Engine;
use hound_engine::rules::RuleSet;
use hound_model::RunContext;
use hound_redact::Policy;

use ci::{Ci, Job, PullRequest};

const PROJECTS: u64 = 100;
const PULL_REQUESTS: usize = 100;
const PULL_REQUESTS_PER_BASE_RUN: usize = 4;
const TESTS: usize = 12;
const LEGS: [&str; 2] = ["Linux X64", "Windows X64"];
/// Each flaky test, with its chance to fail in each leg. The second one's message holds a measurement.
const FLAKES: [(usize, [f64; 2]); 3] = [(2, [0.02, 0.02]), (MEASURING_TEST, [0.03, 0.03]), (9, [0.0, 0.06])];
const MEASURING_TEST: usize = 6;

// Shares of the projects.
const STOP_AT_FIRST_FAILURE: f64 = 0.1;
const HIDE_THEIR_LEGS: f64 = 0.1;
// Shares of the runs on the base branch.
const BASE_BREAKS: f64 = 0.04;
const BASE_IS_MENDED: f64 = 0.5;
const RED_BASE_IS_RERUN: f64 = 0.5;
// A share of all jobs.
const CUT_OFF: f64 = 0.01;
// Shares of the pull requests.
const BREAKS: f64 = 0.1;
const ON_PREVIOUS_BASE: f64 = 0.1;
// Shares of the breaks.
const IN_A_FLAKES_WAY: f64 = 0.15;
const IN_ONE_LEG: f64 = 0.25;
const RELANDS: f64 = 0.2;
const COPIES_OTHER_LEG: f64 = 0.3;
/// The change reaches the test that it breaks in a way that no name or import shows.
const TOUCH_IS_MISSED: f64 = 0.02;
/// An innocent change is seen to touch a given test's code.
const INNOCENT_TOUCH: f64 = 0.4;

#[derive(Clone, Copy, PartialEq)]
struct Break {
    test: usize,
    /// What the test gets in place of the right value; `None` is the way in which it flakes.
    value: Option<u32>,
    /// `None` is every leg.
    leg: Option<usize>,
}

/// A commit of the base branch.
#[derive(Clone, Copy, Default)]
struct Base {
    /// The number of its run, which names it.
    run: u32,
    broken: Option<Break>,
}

#[derive(Debug, Default)]
struct Tally {
    breaks: u32,
    breaks_through: u32,
    /// Innocent changes whose first attempt met a flake or a broken base.
    innocents: u32,
    innocents_through: u32,
}

struct Project<'a> {
    ci: Ci<'a>,
    random: Rng,
    stops_early: bool,
    hides_legs: bool,
    runs: u32,
    base: Base,
    previous_base: Base,
    reverted: Option<Break>,
}

impl Project<'_> {
    fn chance(&mut self, share: f64) -> bool {
        self.random.f64() < share
    }

    fn new_break(&mut self) -> Break {
        let leg = self.chance(IN_ONE_LEG).then(|| self.random.usize(..LEGS.len()));
        match self.chance(IN_A_FLAKES_WAY) {
            true => Break { test: FLAKES[self.random.usize(..FLAKES.len())].0, value: None, leg },
            false => Break { test: self.random.usize(..TESTS), value: Some(self.random.u32(..100)), leg },
        }
    }

    /// The message of each test that fails in one leg of one attempt.
    fn failures(&mut self, breaks: &[Break], leg: usize) -> Vec<Option<String>> {
        let of_test = |test| {
            let broken =
                breaks.iter().find(|broken| broken.test == test && broken.leg.is_none_or(|own| own == leg));
            let flakes = FLAKES.iter().any(|&(flaky, chances)| flaky == test && self.chance(chances[leg]));
            Some(match broken.map(|broken| broken.value).or(flakes.then_some(None))? {
                Some(value) => format!("assert {value} == 200"),
                None if test == MEASURING_TEST => format!("assert {} &lt; 100", self.random.u32(101..400)),
                None => "assert 503 == 200".to_owned(),
            })
        };
        (0..TESTS).map(of_test).collect()
    }

    /// Gives the job, and whether a test failed in it.
    fn job(&mut self, branch: &str, breaks: &[Break], attempt: u64, leg: usize) -> (Job, bool) {
        let failures = self.failures(breaks, leg);
        let run = RunContext {
            run_id: self.runs.to_string(),
            commit_sha: format!("c{}", self.runs),
            job_name: "test".to_owned(),
            leg: if self.hides_legs { String::new() } else { LEGS[leg].to_owned() },
            branch: branch.to_owned(),
            attempt: Some(attempt),
            ..RunContext::default()
        };
        let (file, content) = match self.chance(CUT_OFF) {
            true => ("test.log", output::cut_log(&failures, &mut self.random)),
            false => ("junit.xml", output::report(&failures, self.stops_early, leg)),
        };
        (Job { run, file, content }, failures.iter().any(Option::is_some))
    }

    fn advance_base(&mut self) {
        (self.previous_base, self.runs) = (self.base, self.runs + 1);
        self.base.run = self.runs;
        if self.base.broken.is_none() {
            self.base.broken = self.chance(BASE_BREAKS).then(|| self.new_break());
        } else if self.chance(BASE_IS_MENDED) {
            self.reverted = self.base.broken.take();
        }
        let (breaks, is_rerun) = (Vec::from_iter(self.base.broken), self.chance(RED_BASE_IS_RERUN));
        let mut legs = vec![0, 1];
        for attempt in 1..=1 + u64::from(is_rerun) {
            legs.retain(|&leg| {
                let (job, failed) = self.job("main", &breaks, attempt, leg);
                self.ci.record(&job);
                failed
            });
        }
    }

    /// A break that the base branch has already is none of the change's.
    fn break_of_change(&mut self, base: Option<Break>) -> Break {
        let in_other_leg = base.and_then(|base| Some(Break { leg: Some(1 - base.leg?), ..base }));
        let copied = in_other_leg.filter(|_| self.chance(COPIES_OTHER_LEG));
        let relanded = self.reverted.filter(|&reverted| Some(reverted) != base && self.chance(RELANDS));
        copied.or(relanded).unwrap_or_else(|| self.new_break())
    }

    /// Whoever is blocked reruns the blocked legs once, guilty or not.
    fn pull_request(&mut self, tally: &mut Tally) {
        self.runs += 1;
        let Base { run, broken: base } =
            if self.chance(ON_PREVIOUS_BASE) { self.previous_base } else { self.base };
        let own = self.chance(BREAKS).then(|| self.break_of_change(base));
        let is_touched = |test: &usize| match own.is_some_and(|own| own.test == *test) {
            true => !self.chance(TOUCH_IS_MISSED),
            false => self.chance(INNOCENT_TOUCH),
        };
        let touched = (0..TESTS).filter(is_touched).map(output::name).collect();
        let change = Rc::new(PullRequest { base_commit: format!("c{run}"), touched });
        let (breaks, branch) = (Vec::from_iter(own.into_iter().chain(base)), format!("topic-{}", self.runs));
        let (mut blocked, mut met_failure) = (vec![0, 1], false);
        for attempt in 1..=2 {
            let jobs: Vec<_> =
                blocked.iter().map(|&leg| (leg, self.job(&branch, &breaks, attempt, leg))).collect();
            met_failure |= attempt == 1 && jobs.iter().any(|(_, (_, failed))| *failed);
            if !met_failure {
                assert!(own.is_none(), "a break fails a test");
                return;
            }
            blocked.clear();
            for (leg, (job, failed)) in &jobs {
                self.ci.record(job);
                // A whole report without a failure passes, which other tests show.
                let is_green = !failed && job.file == "junit.xml";
                blocked.extend((!is_green && !self.ci.passes_gate(job, &change)).then_some(*leg));
            }
        }
        let (all, through) = match own {
            Some(_) => (&mut tally.breaks, &mut tally.breaks_through),
            None => (&mut tally.innocents, &mut tally.innocents_through),
        };
        *all += 1;
        *through += u32::from(blocked.is_empty());
    }
}

fn simulate(seed: u64, engine: &Engine, tally: &mut Tally) {
    let mut random = Rng::with_seed(seed);
    let (stops_early, hides_legs) = (random.f64() < STOP_AT_FIRST_FAILURE, random.f64() < HIDE_THEIR_LEGS);
    let (runs, base, previous_base, reverted) = Default::default();
    let ci = Ci::new(engine);
    let mut project = Project { ci, random, stops_early, hides_legs, runs, base, previous_base, reverted };
    for number in 0..PULL_REQUESTS {
        if number % PULL_REQUESTS_PER_BASE_RUN == 0 {
            project.advance_base();
        }
        project.pull_request(tally);
    }
}

#[test]
#[ignore = "takes a minute unless it is optimised"]
fn ten_thousand_pull_requests() {
    check(PROJECTS);
}

#[test]
fn the_first_thousand_pull_requests() {
    check(PROJECTS / 10);
}

fn check(projects: u64) {
    let engine = &Engine { policy: Policy::standard(), rules: RuleSet::built_in() };
    let workers = thread::available_parallelism().map_or(1, usize::from);
    let work = |worker: usize| {
        let mut tally = Tally::default();
        (worker as u64..projects).step_by(workers).for_each(|seed| simulate(seed, engine, &mut tally));
        tally
    };
    let tallies: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|worker| scope.spawn(move || work(worker))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let sum = |count: fn(&Tally) -> u32| tallies.iter().map(count).sum::<u32>();
    let (breaks, breaks_through) = (sum(|tally| tally.breaks), sum(|tally| tally.breaks_through));
    let (innocents, innocents_through) = (sum(|tally| tally.innocents), sum(|tally| tally.innocents_through));
    println!(
        "through: {breaks_through} of {breaks} breaks, {innocents_through} of {innocents} innocent changes"
    );
    assert!(u64::from(breaks.min(innocents)) > 8 * projects);
    assert!(breaks_through * 200 <= breaks);
    assert!(innocents_through * 10 >= innocents * 9);
}
