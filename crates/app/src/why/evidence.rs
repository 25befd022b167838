//! Records just enough of the base branch to judge the jobs that have failed.
//!
//! A verdict needs two things of a job's past: how it last ended on the base branch, and whether it has failed and
//! passed on one commit. So only the logs that can show either are fetched, for the failed jobs' namesakes alone.

use std::collections::HashSet;

use hound_context::config::Config;
use hound_context::forge::{CiRun, Client, Forge, Job, JobState, RunQuery};

use super::survey::Survey;
use crate::backfill::Importer;
use crate::pipeline::Request;

/// The base branch's latest runs of a workflow that are looked at, and those of them whose jobs are listed.
const SEARCHED_RUNS: usize = 30;
const LISTED_RUNS: usize = 5;

pub fn record(
    client: &Client,
    survey: &Survey,
    base: &str,
    request: &Request,
    config: &Config,
) -> anyhow::Result<()> {
    let mut importer = Importer::new(client, request, config)?;
    for (own, own_jobs) in &survey.runs {
        let is_red = |job: &&Job| matches!(job.state, JobState::Failed | JobState::Cancelled);
        let wanted: HashSet<_> = own.jobs.iter().filter(is_red).map(|job| job.name.as_str()).collect();
        if wanted.is_empty() {
            continue;
        }
        let query = RunQuery {
            branch: Some(base),
            workflow: own.workflow_id,
            is_history: true,
            ..RunQuery::default()
        };
        let mut runs = client.runs(query, SEARCHED_RUNS)?;
        runs.retain(|run| run.id != own.id && (own.context.branch != base || run.id < own.id));
        let (mut unsettled, mut flaked, mut lists) = (wanted.clone(), HashSet::new(), 0..LISTED_RUNS);
        for mut run in runs {
            // GitLab does not say which pipelines had a retry.
            let may_have_retry = client.forge() == Forge::GitLab || run.context.attempt > Some(1);
            let is_start = !own.context.base_sha.is_empty()
                && run.context.commit_sha == own.context.base_sha
                && run.state == JobState::Failed;
            let has_verdict = matches!(run.state, JobState::Passed | JobState::Failed);
            if !has_verdict
                || !(may_have_retry || is_start || !unsettled.is_empty())
                || lists.next().is_none()
            {
                continue;
            }
            let jobs = client.jobs_of_all_attempts(run.id)?;
            let has_passed =
                |name: &str| jobs.iter().any(|job| job.name == name && job.state == JobState::Passed);
            for job in jobs.iter().rev().filter(|job| wanted.contains(job.name.as_str())) {
                let name = job.name.as_str();
                let is_telling = match job.state {
                    JobState::Passed => unsettled.remove(name) | true,
                    JobState::Failed if has_passed(name) => flaked.insert(job.name.clone()),
                    JobState::Failed => unsettled.remove(name) || is_start,
                    _ => false,
                };
                run.jobs.extend(is_telling.then(|| job.clone()));
            }
            importer.record(run, &[])?;
        }
        if !own.from_fork {
            importer.record(earlier_attempts(own, own_jobs, &wanted, &flaked), &[])?;
        }
    }
    Ok(())
}

/// A pass on this commit shows a flake. A failure matters only for a known flake, whose excuse it takes away.
fn earlier_attempts(
    own: &CiRun,
    all_jobs: &[Job],
    wanted: &HashSet<&str>,
    flaked: &HashSet<String>,
) -> CiRun {
    let earlier = || {
        all_jobs.iter().filter(|job| {
            wanted.contains(job.name.as_str()) && own.jobs.iter().all(|latest| latest.id != job.id)
        })
    };
    let has_passed = |name: &str| earlier().any(|job| job.name == name && job.state == JobState::Passed);
    CiRun {
        jobs: earlier().filter(|job| flaked.contains(&job.name) || has_passed(&job.name)).cloned().collect(),
        ..own.clone()
    }
}
