//! Fills the history with runs that the forge still has.
//!
//! A job that passed costs nothing beyond the list that names it. One that failed costs its log. Whatever the store
//! has is left alone, so a backfill that was stopped goes on where it was, and a second one adds nothing.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, bail};
use hound_context::ci::CiJob;
use hound_context::config::Config;
use hound_context::forge::{CiRun, Client, Forge, Job, JobState, MAX_ARTIFACT_MIB, RunQuery, Target};
use hound_history::store::{Access, RunFilter};
use hound_redact::Redacted;
use jiff::Timestamp;

use crate::history::{RunLabels, State};
use crate::pipeline::{self, Request};
use crate::remote::{Jobs, Selection, context_of};

/// The base branch's latest runs among which a job looks for those that its cached history lacks.
const RECOVERED_RUNS: usize = 10;

/// Adds jobs to the store of a request.
pub struct Importer<'a> {
    client: &'a Client,
    config: &'a Config,
    request: Request,
    /// The pages of the jobs that the store has, and the ids of their runs.
    known_jobs: HashSet<String>,
    known_runs: HashSet<String>,
    pub added: Added,
}

#[derive(Default)]
pub struct Added {
    pub passed: usize,
    pub failed: usize,
    /// Why some failed jobs are left out, such as a log that has expired.
    pub unread: Vec<Redacted>,
}

impl<'a> Importer<'a> {
    /// Of `request` it takes the store, the rules and the secrets.
    pub fn new(client: &'a Client, request: &Request, config: &'a Config) -> anyhow::Result<Self> {
        let mut state: State = request.state.clone().context("this needs a store")?;
        // The analysis that follows prunes it.
        state.retention.days = 0;
        let stored = state.open_guarded(Access::Write, config)?.runs(&RunFilter::default())?;
        let (known_jobs, known_runs) =
            stored.iter().map(|run| (run.origin.url.clone(), run.origin.run_id.clone())).unzip();
        let mut request = Request {
            state: Some(state),
            rules: request.rules.clone(),
            secrets: request.secrets.iter().cloned().chain(client.token().map(str::to_owned)).collect(),
            labels: RunLabels { environment: request.labels.environment.clone(), ..RunLabels::default() },
            jobs: request.jobs,
            ..Request::default()
        };
        request.checkout.is_off_limits = true;
        Ok(Self { client, config, request, known_jobs, known_runs, added: Added::default() })
    }

    /// Records those of the run's jobs that the store lacks. `all_jobs` tells whose each artifact is, and without any
    /// no artifact is read.
    pub fn record(&mut self, mut run: CiRun, all_jobs: &[Job]) -> anyhow::Result<()> {
        let pages: Vec<_> = run.jobs.iter().map(|job| context_of(&run, job).run_url).collect();
        let mut is_new = pages.iter().map(|page| page.is_empty() || !self.known_jobs.contains(page));
        run.jobs.retain(|job| {
            is_new.next() == Some(true) && matches!(job.state, JobState::Passed | JobState::Failed)
        });
        let is_partly_known = self.known_runs.contains(&run.context.run_id);
        let (failed, passed): (Vec<_>, Vec<_>) =
            run.jobs.iter().partition(|job| job.state == JobState::Failed);
        let (failed, passed) = (failed.len(), passed.len());
        if run.jobs.is_empty() {
            return Ok(());
        }
        let mut artifacts =
            if all_jobs.is_empty() { Vec::new() } else { self.client.report_artifacts(&run, all_jobs)? };
        let is_wanted =
            |id: Option<u64>| id.map_or(!is_partly_known, |id| run.jobs.iter().any(|job| job.id == id));
        artifacts.retain(|artifact| artifact.bytes <= MAX_ARTIFACT_MIB << 20 && is_wanted(artifact.job));
        self.request.selected =
            vec![Selection { client: self.client.clone(), run, jobs: Jobs::Failed, artifacts }];
        let recorded = pipeline::remember(&self.request, self.config)?;
        if let Some(error) = recorded.internal_errors.first() {
            bail!("{error}");
        }
        self.added.passed += passed;
        self.added.failed += failed.saturating_sub(recorded.bad_inputs.len());
        self.added.unread.extend(recorded.bad_inputs);
        Ok(())
    }
}

/// How far `hound insights backfill` goes back.
pub struct Reach<'a> {
    pub branch: &'a str,
    pub days: u32,
    pub runs: usize,
}

/// Newest first, so that what matters most is there if it is stopped. `progress` hears how many of how many runs are done.
pub fn backfill(
    importer: &mut Importer,
    reach: &Reach,
    progress: &dyn Fn(usize, usize),
) -> anyhow::Result<usize> {
    let since = Timestamp::now().checked_sub(Duration::from_secs(u64::from(reach.days) * 86_400)).ok();
    let query = RunQuery { branch: Some(reach.branch), since, is_history: true, ..RunQuery::default() };
    let runs = importer.client.runs(query, reach.runs)?;
    let total = runs.len();
    for (done, run) in runs.into_iter().enumerate() {
        progress(done, total);
        let jobs = importer.client.jobs_of_all_attempts(run.id)?;
        importer.record(CiRun { jobs: jobs.clone(), ..run }, &jobs)?;
    }
    progress(total, total);
    Ok(total)
}

/// Adds the base branch's recent runs of this GitHub job that the store lacks. Of two runs that overlap, each saves a
/// cache entry without the other, and only one entry is restored.
pub fn recover(request: &Request, config: &Config, job: &CiJob) -> anyhow::Result<Added> {
    let client = Client::of_own_run(Forge::GitHub, config)?;
    client.require_token()?;
    let mut importer = Importer::new(&client, request, config)?;
    let own = client.run(Target::Run { id: job.run.run_id.parse()?, attempt: None })?;
    // A job that names its files is on record under its key in the workflow, and with its leg.
    let own_name = match request.own_run {
        true => None,
        false => {
            Some(&own.jobs[Job::position_of_own(&own.jobs, job).context("this job is not listed")?].name)
        }
    };
    let branch = request.labels.base(config).find(job, request.checkout.repo_dir.as_deref());
    let workflow = Some(own.workflow_id.context("this run has no workflow")?);
    let query = RunQuery { branch: Some(&branch), workflow, is_history: true, ..RunQuery::default() };
    for mut run in client.runs(query, RECOVERED_RUNS)? {
        if run.id == own.id || importer.known_runs.contains(&run.context.run_id) {
            continue;
        }
        run.jobs = client.jobs_of_all_attempts(run.id)?;
        if let Some(name) = own_name {
            run.jobs.retain(|other| other.name == *name);
            run.jobs.iter_mut().for_each(|other| other.name.clone_from(&job.run.job_name));
            (run.context.workflow, run.context.leg) = (job.run.workflow.clone(), job.leg.clone());
        }
        importer.record(run, &[])?;
    }
    Ok(importer.added)
}
