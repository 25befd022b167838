//! Weighs what the CI service, or an exit code, says of a run against what its files show.
//!
//! A step can fail and leave a quiet log or a green report behind: the runner crashes as it exits, or a check after
//! the tests fails silently. So a stated failure always gives a red run. A stated success is weaker, because
//! `continue-on-error` and a pipe without `pipefail` both hide a failure from the service. It makes a pass of a log that
//! says nothing either way, and never overrules a failure or a cut that the log shows.

use hound_model::{Completion, Diagnosis, Kind, Note, RunStatus};

use super::Reading;
use crate::Engine;
use crate::diagnose::{self, StatedFailure};

/// How the work that wrote the inputs ended.
#[derive(Debug, Clone)]
pub enum Statement {
    Passed,
    /// It was cancelled or skipped, or has not ended. The text says who says so.
    Unfinished(String),
    Failed {
        failure: StatedFailure,
        /// How many steps or jobs failed.
        count: usize,
        /// The inputs come from other steps, which passed.
        is_elsewhere: bool,
    },
}

impl Statement {
    /// `conclusion` is a service's word, such as `success`, and `speaker` names the service.
    pub fn of_conclusion(speaker: &str, subject: &str, conclusion: &str) -> Option<Self> {
        let claim = |what: &str| format!("{speaker} says that {subject} {what}");
        match status_of(conclusion)? {
            RunStatus::Passed => Some(Self::Passed),
            RunStatus::Failed => Some(Self::failed(claim("failed"))),
            _ => Some(Self::Unfinished(claim(&format!("ended as `{conclusion}`")))),
        }
    }

    pub fn failed(claim: String) -> Self {
        let failure = StatedFailure { kind: Kind::Unknown, claim, step: None };
        Self::Failed { failure, count: 1, is_elsewhere: false }
    }

    /// For the one run that it is about.
    pub fn apply(&self, reading: &mut Reading) {
        let Reading { diagnosis, sources, redactor, .. } = reading;
        match self {
            // A report in which no test ran is no pass, however the step ended.
            Self::Passed
                if diagnosis.failure.kind == Kind::None
                    && sources.iter().all(|source| source.tests.is_none()) =>
            {
                diagnosis.completion = diagnosis.completion.and(Completion::Finished);
            }
            Self::Passed => {}
            Self::Unfinished(claim) => {
                diagnosis.completion = Completion::Unfinished;
                sources[0].warnings.push(format!("may be incomplete: {claim}"));
            }
            Self::Failed { failure, .. } if is_shown(failure, diagnosis) => {}
            Self::Failed { failure, .. } => {
                *diagnosis =
                    diagnose::with_stated(std::mem::take(diagnosis), failure, &sources[0].path, redactor);
            }
        }
    }
}

/// What a word of GitHub's, GitLab's or Jenkins's for the end of a step, a job or a run means.
pub fn status_of(conclusion: &str) -> Option<RunStatus> {
    match conclusion.to_ascii_lowercase().as_str() {
        "success" => Some(RunStatus::Passed),
        "failure" | "failed" | "timed_out" | "timedout" | "startup_failure" | "unstable" => {
            Some(RunStatus::Failed)
        }
        "cancelled" | "canceled" | "canceling" | "aborted" | "skipped" | "stale" | "action_required"
        | "manual" => Some(RunStatus::Unfinished),
        _ => None,
    }
}

/// Any failure accounts for one without a cause, but only a time-out accounts for a time-out.
fn is_shown(stated: &StatedFailure, diagnosis: &Diagnosis) -> bool {
    let shown = diagnosis.failure.kind;
    shown == stated.kind || stated.kind == Kind::Unknown && shown != Kind::None
}

/// Applies what `of_input` says of each run, and then `statement`, which is about all the runs together.
/// True if the statement tells of a failure that no run showed.
pub(crate) fn weigh(
    readings: &mut Vec<Reading>,
    of_input: &dyn Fn(&str) -> Option<Statement>,
    statement: Option<&Statement>,
    engine: &Engine,
) -> bool {
    let mut unvouched = Vec::new();
    for (at, reading) in readings.iter_mut().enumerate() {
        match of_input(&reading.sources[0].path) {
            Some(own) => own.apply(reading),
            None => unvouched.push(at),
        }
    }
    let Some(statement) = statement else { return false };
    let Statement::Failed { failure, count, is_elsewhere } = statement else {
        unvouched.into_iter().for_each(|at| statement.apply(&mut readings[at]));
        return false;
    };
    let showing = readings.iter().filter(|reading| is_shown(failure, &reading.diagnosis)).count();
    if showing > 0 {
        // An excuse for one step's failure must not cover another step's.
        for reading in
            readings.iter_mut().filter(|reading| *count > showing && is_shown(failure, &reading.diagnosis))
        {
            let analysis = &mut reading.diagnosis.analysis;
            analysis.partial = true;
            analysis.missing_information.push(Note::MoreStepsFailed { claim: failure.claim.clone() });
        }
        return false;
    }
    if readings.len() != 1 || unvouched.is_empty() || *is_elsewhere {
        // Any of them may be what failed, so none counts as a pass.
        for at in unvouched.into_iter().filter(|_| !is_elsewhere) {
            let completion = &mut readings[at].diagnosis.completion;
            if *completion == Completion::Finished {
                *completion = Completion::Unknown;
            }
        }
        readings.push(Reading::without_input("job", &engine.policy));
    }
    readings.last_mut().into_iter().for_each(|reading| statement.apply(reading));
    true
}
