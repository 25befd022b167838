//! Reads the logs as they arrive. None gets a name on disk, since none is redacted.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::panic::{self, AssertUnwindSafe};

use hound_context::forge::{Forge, ForgeError, Job, JobState};
use hound_engine::{Baseline, Engine, Outline, Part, Reading, StatedFailure, Statement};
use hound_ingest::{Input, InputError, Opened};
use hound_model::{Completion, Confidence, ExcerptLine, Kind, RootCause};

use super::{Log, Origin, Remote, advised, names};
use crate::history::Trace;
use crate::logs::surroundings;
use crate::pipeline::gather::in_parallel;
use crate::pipeline::read::read;
use crate::pipeline::{Gathered, Progress, Request, read_baseline};

/// Why a job's log gives no reading.
enum Unread {
    Refused(ForgeError),
    Unusable(InputError),
}

/// What reading a log gives besides its part.
struct Aside {
    warnings: Vec<String>,
    /// `None` unless they are wanted.
    surroundings: Option<Vec<ExcerptLine>>,
}

impl Remote {
    /// Adds a reading for each log, and one for each run that has no red job.
    pub fn read(
        &self,
        request: &Request,
        engine: &Engine,
        baseline: Option<&Baseline>,
        progress: &Progress,
        gathered: &mut Gathered,
    ) {
        for (at, origin) in self.origins.iter().enumerate() {
            gathered
                .problems
                .warnings
                .extend(origin.notes.iter().map(|note| format!("{}: {note}", origin.name)));
            if origin.logs.is_empty() && !origin.is_selected {
                match origin.without_red_job(engine) {
                    Ok(part) => gathered.parts.push(part),
                    Err(why) => gathered.problems.bad_inputs.push(format!("{}: {why}", origin.name)),
                }
            }
            let results = in_parallel(origin.logs.iter().collect(), request.jobs, |log: &Log| {
                let mut trace = request
                    .state
                    .is_some()
                    .then(|| Trace { ended_at: origin.time_of(&log.job), ..Trace::default() });
                let mut aside =
                    Aside { warnings: Vec::new(), surroundings: request.keeps_surroundings.then(Vec::new) };
                let read = || origin.read(log, engine, baseline, progress, trace.as_mut(), &mut aside);
                (&log.name, panic::catch_unwind(AssertUnwindSafe(read)), trace, aside)
            });
            for (name, result, trace, aside) in results {
                gathered.problems.warnings.extend(aside.warnings);
                gathered
                    .problems
                    .surroundings
                    .lines
                    .extend(aside.surroundings.map(|lines| (name.clone(), lines)));
                match result {
                    Ok(Ok(part)) => {
                        gathered.traces.extend(trace.map(|trace| (name.clone(), trace)));
                        gathered.parts.push(part);
                    }
                    Ok(Err(why)) => gathered.problems.bad_inputs.push(format!("{name}: {why}")),
                    Err(_) => gathered.note_bug(name),
                }
            }
            self.read_reports(at, request, engine, progress, gathered);
        }
    }
}

/// With a file, the stream is copied there first and then read from it.
fn copied(
    mut stream: impl Read + Send + 'static,
    file: Option<&mut File>,
) -> io::Result<Box<dyn Read + Send>> {
    let Some(file) = file else { return Ok(Box::new(stream)) };
    io::copy(&mut stream, file)?;
    file.rewind()?;
    Ok(Box::new(file.try_clone()?))
}

impl Origin {
    fn read(
        &self,
        log: &Log,
        engine: &Engine,
        baseline: Option<&Baseline>,
        progress: &Progress,
        trace: Option<&mut Trace>,
        Aside { warnings, surroundings }: &mut Aside,
    ) -> Result<Part, String> {
        let green = self.green(log, engine, warnings).unwrap_or_else(|why| {
            warnings.push(format!("{}: its last passing log is not used: {why}", log.name));
            None
        });
        let job = &log.job;
        let is_stale = job.state == JobState::Failing
            && self.client.forge() == Forge::GitLab
            && !self.client.await_own_log(job);
        let mut copy = surroundings.is_some().then(tempfile::tempfile).and_then(Result::ok);
        let part = self.client.log(job).map_err(Unread::Refused).and_then(|stream| {
            let stream = copied(stream, copy.as_mut()).map_err(|error| Unread::Unusable(error.into()))?;
            let input = Input::of_stream(log.name.clone(), stream).open(&progress.read);
            let input = Opened { format: None, ..input.map_err(Unread::Unusable)? };
            let known =
                hound_engine::Log { name: &log.name, exit: None, baseline: green.as_ref().or(baseline) };
            read(input, known, engine, trace).map_err(Unread::Unusable)
        });
        let mut part = match part {
            Ok(part) => part,
            Err(unread) => {
                let why = self.missing(log, &unread);
                // The job failed all the same, but a log that the token may not see is the user's to mend.
                let has_none = matches!(unread, Unread::Unusable(InputError::Empty))
                    || matches!(&unread, Unread::Refused(error) if error.status() == Some(404));
                let was_stopped = job.reason.as_ref().is_some_and(|reason| reason.kind != Kind::Unknown);
                if !(was_stopped
                    || has_none
                        && !self.is_selected
                        && job.state == JobState::Failed
                        && self.client.require_token().is_ok())
                {
                    return Err(why);
                }
                let mut reading = Reading::without_input(&log.name, &engine.policy);
                reading.sources[0].warnings.push(why);
                Part::Log(Box::new(reading), Outline::default())
            }
        };
        if let Part::Log(reading, _) = &mut part {
            if job.state == JobState::Passed {
                // It would count as a pass unread, so a log that was cut off takes nothing away.
                reading.diagnosis.completion = Completion::Finished;
            }
            self.statement(job, reading.diagnosis.failure.kind).apply(reading);
            if is_stale {
                reading.sources[0]
                    .warnings
                    .push("GitLab has not received its end yet; run Hound in a later job".to_owned());
                reading.diagnosis.completion = Completion::Unfinished;
            }
            if let Some((lines, mut copy)) = surroundings.as_mut().zip(copy) {
                *lines = copy
                    .rewind()
                    .map(|()| surroundings::read(copy, &reading.diagnosis.failure, &engine.policy))
                    .unwrap_or_default();
            }
        }
        Ok(part)
    }

    /// What the forge says of a job whose log shows `shown`.
    fn statement(&self, job: &Job, shown: Kind) -> Statement {
        let forge = self.client.forge();
        if job.state == JobState::Passed {
            return Statement::Passed;
        }
        // Asking takes a request, and a log that shows its own failure needs none.
        let is_explained = !matches!(shown, Kind::None | Kind::Cancelled) && job.state != JobState::Cancelled;
        let reason = if is_explained { job.reason.clone() } else { self.client.reason(job).ok().flatten() };
        let cause = reason.as_ref().and_then(|reason| reason.stated(forge, job));
        let step = job.failed_steps.first().filter(|name| !name.is_empty()).cloned();
        let subject = step.as_ref().map_or("the job".to_owned(), |name| format!("the step \"{name}\""));
        let claim = |what: &str| {
            let reason = reason.as_ref().map(|reason| format!(" ({})", reason.text)).unwrap_or_default();
            format!("{forge} says that {subject} {what}{reason}")
        };
        let failure = match (cause, job.state) {
            (Some(cause), _) => cause,
            (None, JobState::Failed | JobState::Failing | JobState::Tolerated) => {
                StatedFailure { kind: Kind::Unknown, claim: claim("failed"), step }
            }
            (None, JobState::Unfinished) => return Statement::Unfinished(claim("has not ended")),
            (None, _) => return Statement::Unfinished(claim(&format!("ended as `{}`", job.conclusion))),
        };
        Statement::Failed { failure, count: 1, is_elsewhere: false }
    }

    fn green(
        &self,
        log: &Log,
        engine: &Engine,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Baseline>, String> {
        let Some(job) = &log.green else { return Ok(None) };
        let stream = self.client.log(job).map_err(|error| error.to_string())?;
        let name = if job.url.is_empty() { format!("job {}", job.id) } else { job.url.clone() };
        read_baseline(Input::of_stream(name, stream), engine, warnings)
    }

    fn missing(&self, log: &Log, unread: &Unread) -> String {
        let error = match unread {
            Unread::Refused(error) => error,
            Unread::Unusable(error) => return format!("its log {error}{}", self.reason(log)),
        };
        match (error.status(), log.job.state) {
            (Some(404), JobState::Failing | JobState::Unfinished) => format!(
                "the job is still running, and {} has no log for it yet; fetch it from a later job, or save the \
                 output to a file and name that",
                self.client.forge()
            ),
            (Some(410), _) => "its log has expired".to_owned(),
            (Some(404), _) if self.client.require_token().is_ok() => {
                format!("the job ended as `{}` and has no log{}", log.job.conclusion, self.reason(log))
            }
            _ => format!("cannot fetch its log: {}", advised(&self.client, error)),
        }
    }

    fn reason(&self, log: &Log) -> String {
        let reason = self.client.reason(&log.job).ok().flatten();
        reason.map(|reason| format!(": {}", reason.text)).unwrap_or_default()
    }

    /// The forge's word stands in for the logs.
    fn without_red_job(&self, engine: &Engine) -> Result<Part, String> {
        let reason = self.run.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        if matches!(self.run.state, JobState::Failed | JobState::Cancelled) {
            return Err(format!(
                "ended as `{}`, but none of its jobs failed{reason}",
                self.run.context.conclusion
            ));
        }
        let (mut reading, running) =
            (Reading::without_input(&self.name, &engine.policy), self.jobs(&[JobState::Unfinished]));
        let has_passed_job = !self.jobs(&[JobState::Passed]).is_empty();
        let is_all_skipped = !has_passed_job && !self.jobs(&[JobState::Skipped]).is_empty();
        reading.diagnosis.completion = match self.run.state {
            JobState::Passed if !is_all_skipped => Completion::Finished,
            JobState::Unfinished if !self.is_own => {
                reading.sources[0].warnings.push(match running.as_slice() {
                    [] => format!("has not ended{reason}"),
                    jobs => format!("has not ended; it waits for {}", names(jobs)),
                });
                Completion::Unfinished
            }
            // Hound's own run cannot have ended, so its other jobs decide.
            JobState::Unfinished if has_passed_job && running.is_empty() => Completion::Finished,
            _ => Completion::Unknown,
        };
        let hypothesis = format!("{} lists no failed job", self.client.forge());
        reading.diagnosis.failure.summary.clone_from(&hypothesis);
        reading.diagnosis.root_cause =
            RootCause { hypothesis, confidence: Confidence::High, ..RootCause::default() };
        Ok(Part::Log(Box::new(reading), Outline::default()))
    }
}
