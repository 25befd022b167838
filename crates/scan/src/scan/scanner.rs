//! Deals a log's lines out to its steps, as the runner's marks say.

use super::row::Emphasis;
use super::runner::{Closing, Effect, Mark, Runner, Verdict};
use super::step::StepReader;
use super::transport::{Clean, Colour};
use super::{Baseline, Scan};

/// Of more steps that failed or may have, the first half and the last half are kept.
const MAX_STEPS: usize = 16;

pub struct Scanner<'scope, 'r, 'b> {
    scan: Scan<'r>,
    current: StepReader<'scope, 'r>,
    baseline: Option<&'b Baseline>,
    runner: Runner,
    effects: Vec<Effect>,
    number: u64,
    passed_steps: usize,
    dropped_steps: usize,
    job: Job,
    jobs: usize,
}

/// How much of a job the runner has opened since its last verdict. One file may hold several jobs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Job {
    Closed,
    /// Steps, without the lines that open a job: these may be a job's failed steps alone.
    Steps,
    Whole,
}

impl<'scope, 'r, 'b> Scanner<'scope, 'r, 'b> {
    pub fn new(current: StepReader<'scope, 'r>, baseline: Option<&'b Baseline>) -> Self {
        let (scan, runner, effects) = Default::default();
        let job = Job::Closed;
        Self {
            scan,
            current,
            baseline,
            runner,
            effects,
            number: 0,
            passed_steps: 0,
            dropped_steps: 0,
            job,
            jobs: 0,
        }
    }

    pub fn read(&mut self, line: Clean) {
        self.number += 1;
        if self.baseline.is_some() {
            self.scan.versions.read(line.text);
        }
        let mark = self.runner.read(&line, &mut self.effects);
        let ends_step = !self.effects.is_empty() && self.apply();
        self.store(&line, mark);
        if ends_step {
            self.begin(String::new(), true);
            self.current.step.cleanup = true;
        }
    }

    #[inline(always)]
    fn store(&mut self, line: &Clean, mark: Mark) {
        let (text, emphasis) = match mark {
            Mark::Hidden => return,
            Mark::Script => return self.current.push_script(self.number, line.text),
            Mark::Output if line.continues && self.current.page.extend_last(line.text) => return,
            Mark::Output if line.colour == Colour::Red => (line.text, Emphasis::Red),
            Mark::Output => (line.text, Emphasis::None),
            Mark::Plain(text) => (text, Emphasis::None),
            Mark::Error(text) => (text, Emphasis::Flagged),
        };
        let familiar = self.baseline.is_some_and(|baseline| baseline.has(line.text));
        self.current.push(self.number, text, if familiar { Emphasis::Familiar } else { emphasis });
    }

    /// True if the step ends after this line.
    fn apply(&mut self) -> bool {
        let mut ends_step = false;
        for effect in std::mem::take(&mut self.effects) {
            let step = &mut self.current.step;
            if let Effect::Begin(name) | Effect::BeginUnjudged(name) = &effect
                && !name.is_empty()
                && self.job == Job::Closed
            {
                self.job = Job::Steps;
            }
            if matches!(effect, Effect::Verdict(_)) {
                self.job = Job::Closed;
            }
            match effect {
                Effect::Job => {
                    self.scan.is_cut |= self.job == Job::Whole;
                    (self.job, self.jobs) = (Job::Whole, self.jobs + 1);
                }
                Effect::Begin(name) => self.begin(name, true),
                Effect::BeginUnjudged(name) => self.begin(name, false),
                Effect::Rename(name) => step.name = name,
                Effect::Cleanup => step.cleanup = true,
                Effect::Echoed(lines) => self.current.forget_echo(lines),
                Effect::Fail => step.failed = true,
                Effect::Exit(code) => (step.failed, step.exit_code, ends_step) = (true, code, true),
                Effect::Unmarked => (self.runner, self.job) = (Runner::default(), Job::Closed),
                // In a file of several jobs, one that failed makes it red.
                Effect::Verdict(_) if self.scan.verdict == Some(Verdict::Failed) => {}
                Effect::Verdict(verdict) => self.scan.verdict = Some(verdict),
            }
        }
        ends_step
    }

    /// `judged` says that the runner would have marked the step before as failed, had it been.
    fn begin(&mut self, name: String, judged: bool) {
        let step = &self.current.step;
        let is_open = step.failed || (!judged && !step.cleanup && !self.current.is_empty());
        let follows_up = self.scan.steps.iter().any(|step| step.failed) && step.prints_a_log();
        if is_open || (follows_up && !self.current.is_empty()) {
            self.current.step.passed = !is_open;
            self.keep_current();
        } else {
            self.passed_steps += usize::from(!step.cleanup && !step.name.is_empty());
            self.current.pass();
        }
        let step = &mut self.current.step;
        (step.name, step.job, step.passed_before) = (name, self.jobs, self.passed_steps);
    }

    fn keep_current(&mut self) {
        let steps = &mut self.scan.steps;
        let step = self.current.finish();
        steps.extend(self.current.take_previous(step.is_terse()));
        steps.push(step);
        while steps.len() > MAX_STEPS {
            let unjudged = steps[..MAX_STEPS].iter().position(|step| !step.failed);
            self.dropped_steps += usize::from(unjudged.is_none());
            steps.remove(unjudged.unwrap_or(MAX_STEPS / 2));
        }
    }

    /// The log ends where its runner would have gone on.
    fn stops_short(&self) -> bool {
        let step = &self.current.step;
        let is_between_steps = step.name.is_empty();
        // A log of the failed steps alone, as `gh run view --log-failed` prints, ends on the runner's error.
        let ends_on_failure = step.failed || (is_between_steps && step.cleanup);
        match (self.runner.profile().map(|runner| runner.closing), self.job) {
            (_, Job::Closed) | (None | Some(Closing::None), _) => false,
            (Some(Closing::Job), Job::Whole) => true,
            (Some(Closing::Job), Job::Steps) => !ends_on_failure,
            (Some(Closing::Step), _) => !is_between_steps,
        }
    }

    pub fn finish(mut self) -> Scan<'r> {
        self.scan.is_cut |= self.stops_short();
        if self.scan.is_cut && self.scan.verdict != Some(Verdict::Failed) {
            // It was that of an earlier job in the file.
            self.scan.verdict = None;
        }
        let judged = matches!(self.scan.verdict, Some(Verdict::Passed | Verdict::Finished))
            && (self.current.step.cleanup || self.current.step.name.is_empty());
        self.begin(String::new(), judged);
        if self.dropped_steps > 0 {
            self.scan.warnings.push(format!("{} more failed step(s) were not examined", self.dropped_steps));
        }
        Scan { runner: self.runner.profile(), ..self.scan }
    }
}
