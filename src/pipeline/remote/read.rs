//! Reads the logs as they arrive. None is written to disk, since none is redacted.

use std::panic::{self, AssertUnwindSafe};

use super::{Log, Origin, Remote, advised, names};
use crate::diagnose::Outline;
use crate::forge::{ForgeError, JobState};
use crate::ingest::Input;
use crate::model::{Completion, Confidence, Diagnosis, Failure, Kind, RootCause, Source};
use crate::pipeline::Request;
use crate::pipeline::baseline::{self, Green};
use crate::pipeline::gather::{Gathered, Progress, in_parallel};
use crate::pipeline::memory::Trace;
use crate::pipeline::read::{Engine, Part, Reading, read_against};
use crate::redact::Redactor;

impl Remote {
    /// Adds a reading for each log, and one for each run that has no red job.
    pub fn read(&self, request: &Request, engine: &Engine, progress: &Progress, gathered: &mut Gathered) {
        for origin in &self.origins {
            gathered.skipped.extend(origin.notes.iter().map(|note| format!("{}: {note}", origin.name)));
            if origin.logs.is_empty() {
                match origin.without_red_job(engine) {
                    Ok(part) => gathered.readings.push(part),
                    Err(why) => gathered.bad_inputs.push(format!("{}: {why}", origin.name)),
                }
            }
            let results = in_parallel(origin.logs.iter().collect(), request.jobs, |log: &Log| {
                let (mut trace, mut warnings) = (request.state.is_some().then(Trace::default), Vec::new());
                let read = || origin.read(log, engine, progress, trace.as_mut(), &mut warnings);
                (&log.name, panic::catch_unwind(AssertUnwindSafe(read)), trace, warnings)
            });
            for (name, result, trace, warnings) in results {
                gathered.skipped.extend(warnings);
                match result {
                    Ok(Ok(part)) => {
                        gathered.traces.extend(trace.map(|trace| (name.clone(), trace)));
                        gathered.readings.push(part);
                    }
                    Ok(Err(why)) => gathered.bad_inputs.push(format!("{name}: {why}")),
                    Err(_) => gathered.note_bug(name),
                }
            }
        }
    }
}

impl Origin {
    fn read(
        &self,
        log: &Log,
        engine: &Engine,
        progress: &Progress,
        trace: Option<&mut Trace>,
        warnings: &mut Vec<String>,
    ) -> Result<Part, String> {
        let green = self.green(log, engine, warnings).unwrap_or_else(|why| {
            warnings.push(format!("{}: its last passing log is not used: {why}", log.name));
            None
        });
        let stream = self.client.log(&log.job).map_err(|error| self.missing(log, &error))?;
        let input = Input::of_stream(log.name.clone(), stream).open(&progress.read);
        let mut input = input.map_err(|error| format!("its log {error}{}", self.reason(log)))?;
        input.format = None;
        let part = read_against(green.as_ref().or(engine.green.as_ref()), input, None, engine, trace);
        let mut part = part.map_err(|error| format!("its log {error}"))?;
        if let Part::Log(reading, _) = &mut part
            && reading.diagnosis.failure.kind == Kind::None
            && log.job.state != JobState::Passed
        {
            let state = match log.job.state {
                JobState::Failing => "has failed",
                JobState::Unfinished => "has not ended",
                _ => &format!("ended as `{}`", log.job.conclusion),
            };
            let forge = self.client.forge();
            reading.sources[0]
                .warnings
                .push(format!("shows no failure, but {forge} says that the job {state}{}", self.reason(log)));
            reading.diagnosis.completion = Completion::Unfinished;
        }
        Ok(part)
    }

    fn green(&self, log: &Log, engine: &Engine, warnings: &mut Vec<String>) -> Result<Option<Green>, String> {
        let Some(job) = &log.green else { return Ok(None) };
        let stream = self.client.log(job).map_err(|error| error.to_string())?;
        let name = if job.url.is_empty() { format!("job {}", job.id) } else { job.url.clone() };
        baseline::read_input(Input::of_stream(name, stream), engine, warnings)
    }

    fn missing(&self, log: &Log, error: &ForgeError) -> String {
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
        self.client.reason(&log.job).map(|reason| format!(": {reason}")).unwrap_or_default()
    }

    /// The forge's word stands in for the logs.
    fn without_red_job(&self, engine: &Engine) -> Result<Part, String> {
        if matches!(self.run.state, JobState::Failed | JobState::Cancelled) {
            let reason = self.run.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            return Err(format!(
                "ended as `{}`, but none of its jobs failed{reason}",
                self.run.context.conclusion
            ));
        }
        let running = self.jobs(&[JobState::Unfinished]);
        let incomplete = self.run.state == JobState::Unfinished && !self.is_own;
        let warning = match running.as_slice() {
            [] => "has not ended".to_owned(),
            jobs => format!("has not ended; it waits for {}", names(jobs)),
        };
        let hypothesis = format!("{} lists no failed job", self.client.forge());
        let diagnosis = Diagnosis {
            failure: Failure { kind: Kind::None, summary: hypothesis.clone(), ..Failure::default() },
            completion: if incomplete { Completion::Unfinished } else { Completion::Finished },
            root_cause: RootCause { hypothesis, confidence: Confidence::High, ..RootCause::default() },
            ..Diagnosis::default()
        };
        let warnings = incomplete.then_some(warning).into_iter().collect();
        let source =
            Source { path: self.name.clone(), format: "ci_run".to_owned(), warnings, ..Source::default() };
        let redactor = Redactor::new(&engine.policy);
        let reading = Reading::new(vec![source], diagnosis, redactor);
        Ok(Part::Log(Box::new(reading), Outline::default()))
    }
}
