//! Says which jobs one `hound ci` speaks for, and what it found in each.

use std::collections::BTreeMap;

use hound_context::ci::{CiJob, var};
use hound_context::forge::{CiRun, Client, Forge, Job, JobState};
use hound_model::Report;
use hound_redact::Redactor;

use crate::history::digest;
use crate::pipeline::Request;
use crate::render::ci::{Cause, Entry, Findings, Reporter, RunJobs, Update, causes};

pub struct Speaker<'a> {
    pub client: &'a Client,
    pub job: &'a CiJob,
    pub request: &'a Request,
    pub findings: Findings<'a>,
    /// Applied even where the user has turned redaction off, since a comment is for all to read.
    pub redactor: Redactor,
}

impl Speaker<'_> {
    /// For every job of the run.
    pub fn of_run(&mut self, run: &CiRun) -> Update {
        let (own, findings) = (self.reporter(), self.findings);
        let entry = |name: &str, url: &str, causes: Vec<Cause>| {
            let reporter = Reporter { name: name.to_owned(), job_id: String::new(), ..own.clone() };
            (!causes.is_empty()).then(|| Entry { reporter, url: url.to_owned(), causes })
        };
        let (mut red, mut problems) = (Vec::new(), Vec::from_iter(findings.problems));
        let is_running = |job: &Job| matches!(job.state, JobState::Unfinished | JobState::Failing);
        let has_ended = match run.state {
            JobState::Passed | JobState::Failed => true,
            // Hound's own run, or one that is held up: its jobs that have yet to start may not be listed.
            JobState::Unfinished => run.jobs.iter().any(|job| job.state == JobState::Own),
            _ => false,
        };
        let has_verdict = run.jobs.iter().any(|job| matches!(job.state, JobState::Passed | JobState::Failed));
        let is_whole = has_ended && has_verdict && !run.jobs.iter().any(is_running);
        let mut jobs = RunJobs { is_whole, ..RunJobs::default() };
        for job in &run.jobs {
            let reports = findings.runs.iter().map(|run| &*run.report);
            let mut causes = self.causes(reports.filter(|it| it.context.run.job_id == job.id.to_string()));
            let prefix = format!("{}: ", job.name);
            let own_problems = problems.extract_if(.., |problem| problem.starts_with(&prefix));
            causes.extend(own_problems.map(|problem| Cause::unexplained(&problem[prefix.len()..])));
            if job.state == JobState::Passed || !causes.is_empty() {
                jobs.settled.push(job.name.clone());
            } else if job.state != JobState::Own {
                jobs.unsettled.push(job.name.clone());
            }
            red.extend(entry(&job.name, &job.url, causes));
        }
        let mut rest: Vec<_> = problems.iter().map(|problem| Cause::unexplained(problem)).collect();
        rest.extend(findings.block().map(Cause::of_gate));
        red.extend(entry("", &run.context.run_url, rest));
        Update { reporter: own, red, jobs: Some(jobs) }
    }

    /// For the job that named the files.
    pub fn of_job(&mut self) -> Update {
        let paths = self.request.paths.iter().map(|path| path.to_string_lossy().into_owned());
        let runner =
            ["RUNNER_NAME", "RUNNER_TRACKING_ID"].map(var).into_iter().filter(|_| !self.job.is_follow_up);
        let (name, url) = self.name_and_page();
        let instance_id = digest(&runner.chain(paths).collect::<Vec<_>>())[..12].to_owned();
        let reporter = Reporter { name, instance_id, leg: self.job.leg.clone(), ..self.reporter() };
        let (findings, mut by_input) = (self.findings, BTreeMap::<&str, Vec<Cause>>::new());
        for report in findings.runs.iter().map(|run| &*run.report) {
            let input = if findings.runs.len() > 1 { report.meta.log_file.as_str() } else { "" };
            by_input.entry(input).or_default().extend(self.causes([report].into_iter()));
        }
        let problems = findings.problems.iter().map(|problem| Cause::unexplained(problem));
        by_input
            .entry("")
            .or_default()
            .extend(findings.block().map(Cause::of_gate).into_iter().chain(problems));
        let red =
            by_input.into_iter().filter(|(_, causes)| !causes.is_empty()).map(|(input, causes)| Entry {
                reporter: Reporter { input: input.to_owned(), ..reporter.clone() },
                url: url.clone(),
                causes,
            });
        Update { red: red.collect(), reporter, jobs: None }
    }

    fn causes<'a>(&mut self, reports: impl Iterator<Item = &'a Report>) -> Vec<Cause> {
        let of_report = |report: &Report| match report.meta.redacted {
            true => causes(report),
            false => causes(&self.redactor.seal(report.clone())),
        };
        reports.flat_map(of_report).collect()
    }

    fn reporter(&self) -> Reporter {
        let run = &self.job.run;
        let on_github = self.client.forge() == Forge::GitHub;
        // GitLab gives each retry a new job. A pipeline's name may change with every commit.
        let attempt = run.attempt.or_else(|| run.job_id.parse().ok()).unwrap_or(1);
        Reporter {
            workflow: if on_github { run.workflow.clone() } else { String::new() },
            event: self.job.event.clone(),
            job_id: run.job_name.clone(),
            order: (run.run_id.parse().unwrap_or(0), attempt),
            commit: self.job.proposed_sha.clone(),
            ..Reporter::default()
        }
    }

    /// GitHub tells a matrix's jobs their name only through the API.
    fn name_and_page(&self) -> (String, String) {
        let (run, given) = (&self.job.run, self.request.labels.job_name.clone());
        if self.client.forge() == Forge::GitLab || self.job.is_follow_up {
            return (given.unwrap_or_else(|| run.job_name.clone()), run.run_url.clone());
        }
        let mut jobs = run.run_id.parse().ok().and_then(|id| self.client.jobs(id).ok()).unwrap_or_default();
        let listed = Job::position_of_own(&jobs, self.job).map(|at| jobs.swap_remove(at));
        let (name, url) = listed.map(|job| (job.name, job.url)).unzip();
        (given.or(name).unwrap_or_default(), url.unwrap_or_else(|| run.run_url.clone()))
    }
}
