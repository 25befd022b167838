//! `hound why`: from a pull request, a branch or a run to the causes of its failed jobs. See `docs/ci.md#hound-why`.
//!
//! ```text
//! survey     lists every run on the commit, with its jobs       3 workflows, 60 jobs, 40 failed
//! evidence   records just enough of the base branch             main's last run, and its recent retries
//! pipeline   reads the failed jobs' logs and reports            3 causes, each with its verdict
//! ```

mod evidence;
mod survey;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use hound_context::config::Config;
use hound_context::forge::{ForgeError, JobState, MAX_ARTIFACT_MIB, Project};
use hound_context::head::Head;
use hound_model::RunStatus;
use hound_redact::{Redacted, Redactor};
use serde::{Deserialize, Serialize};

use crate::history::State;
use crate::pipeline::{self, Analyzed, Progress, Request};
use crate::remote::{Jobs, Selection, advised};
use crate::render::{count, some_of};
use survey::Survey;

/// Each costs a request, and the logs have the causes anyway.
const MAX_DOWNLOADS: usize = 10;
/// How long `--watch` waits for a first run, which starts some seconds after a push.
const START_WAIT: Duration = Duration::from_secs(120);
const LONGEST_PAUSE_SECONDS: u64 = 15;
const RATE_LIMIT_WAIT: Duration = Duration::from_secs(120);

pub struct Question<'a> {
    /// A number, a branch or a URL. Without it, the checked-out branch.
    pub subject: Option<&'a str>,
    /// For how long to follow the runs, until a job fails or all have ended.
    pub watch: Duration,
    pub cancelled: Option<&'a AtomicBool>,
    pub progress: &'a dyn Fn(&str),
    pub on_rate_limit: fn(Duration),
}

/// What the forge says of the commit, beside the causes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Overview {
    /// Such as `pull request 12 "Add discounts"`.
    pub subject: String,
    pub url: String,
    pub commit: String,
    pub status: Option<RunStatus>,
    pub jobs: usize,
    pub failed_jobs: usize,
    /// Jobs and checks that did not pass, and have no diagnosis.
    pub unread: Vec<Unexplained>,
    pub running: Vec<Unexplained>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Unexplained {
    pub name: String,
    pub url: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub why: String,
}

pub struct Answer {
    pub overview: Redacted<Overview>,
    pub analyzed: Analyzed,
}

/// `request` gives everything but the inputs.
pub fn ask(question: &Question, mut request: Request, config: &Config) -> anyhow::Result<Answer> {
    let directory = request.checkout.repo_dir.clone().unwrap_or_else(|| ".".into());
    let (mut project, subject) = Project::find(question.subject, &directory, config)?;
    project.client = project.client.with_patience(RATE_LIMIT_WAIT, question.on_rate_limit);
    request.secrets.extend(project.client.token().map(str::to_owned));
    let mut redactor = Redactor::new(&config.redaction_policy()?.with_values(&request.secrets));
    let mut say = |text: &str| (question.progress)(&redactor.scrub(text));
    let survey = watch(question, &mut say, || {
        Survey::take(&project.client, &subject).map_err(|error| explained(&project, error))
    })?;
    let mut overview = survey.overview(&project);
    overview.notes.extend(other_commit(&directory, question, &survey));

    let mut analyzed = Analyzed::default();
    if overview.failed_jobs > 0 || survey.has(JobState::Cancelled) {
        anyhow::ensure!(
            project.client.token().is_some() || !survey.logs_need_login(),
            "{} gives logs only to those who log in; {}",
            project.host,
            project.login_advice()
        );
        // Without a history, one is made for this answer alone.
        let scratch = tempfile::tempdir()?;
        let own_store = || State::resolve(scratch.path().join("history").to_str(), scratch.path(), config);
        request.state = Some(request.state.take().map_or_else(own_store, Ok)?);
        let base = request
            .labels
            .base_branch
            .clone()
            .or(survey.base_branch(&project.client, config))
            .unwrap_or_default();
        say(&format!(
            "reading {}, and what {base} shows of them",
            count(overview.failed_jobs.max(1), "failed job")
        ));
        let gaps = evidence::record(&project.client, &survey, &base, &request, config);
        overview
            .notes
            .extend(gaps.err().map(|error| format!("the verdicts lack some of {base}'s runs: {error:#}")));
        request.labels.base_branch = Some(base).filter(|base| !base.is_empty());
        request.selected = select(&project, &survey, &mut overview.notes);
        analyzed = pipeline::analyze(&request, config, &Progress::default())?;
        survey.account_for(&mut analyzed, &mut overview);
    }
    Ok(Answer { overview: redactor.seal(overview), analyzed })
}

fn watch(
    question: &Question,
    say: &mut dyn FnMut(&str),
    take: impl Fn() -> anyhow::Result<Survey>,
) -> anyhow::Result<Survey> {
    let (start, mut pause, mut said) = (Instant::now(), 1, String::new());
    loop {
        let survey = take()?;
        let is_open = if survey.is_empty() {
            start.elapsed() < START_WAIT
        } else {
            survey.may_go_on() && !survey.has(JobState::Failed)
        };
        if !is_open || start.elapsed() >= question.watch {
            return Ok(survey);
        }
        if survey.progress() != said {
            said = survey.progress();
            say(&said);
        }
        for _ in 0..pause {
            anyhow::ensure!(
                !question.cancelled.is_some_and(|cancelled| cancelled.load(Ordering::Relaxed)),
                "cancelled"
            );
            std::thread::sleep(Duration::from_secs(1));
        }
        pause = (pause * 2).min(LONGEST_PAUSE_SECONDS);
    }
}

/// Both forges say 404 for what the asker may not see.
pub fn explained(project: &Project, error: ForgeError) -> anyhow::Error {
    let Project { client, name, host } = project;
    match (error.status(), client.token(), &error) {
        (Some(401), ..) | (Some(403 | 404), None, _) | (_, None, ForgeError::RateLimited { .. }) => {
            anyhow!("cannot read {name} on {host}: {error}; {}", project.login_advice())
        }
        (Some(404), ..) => anyhow!(
            "{name} on {host} has no such pull request, merge request or run, or your login may not see it"
        ),
        _ => anyhow!("cannot read {name} on {host}: {}", advised(client, &error)),
    }
}

fn other_commit(directory: &Path, question: &Question, survey: &Survey) -> Option<String> {
    let head = Head::of_clean_checkout(directory).filter(|head| {
        question.subject.is_none() && !survey.commit.is_empty() && head.commit != survey.commit
    })?;
    Some(format!("your checkout is at {:.7}, and these runs tested {:.7}", head.commit, survey.commit))
}

/// The red runs, with the reports of their failed jobs.
fn select(project: &Project, survey: &Survey, notes: &mut Vec<String>) -> Vec<Selection> {
    let (mut selected, mut room, mut skipped) = (Vec::new(), 0..MAX_DOWNLOADS, Vec::new());
    for (run, all_jobs) in &survey.runs {
        let is_failed = |id: u64| run.jobs.iter().any(|job| job.id == id && job.state == JobState::Failed);
        let has_failed = run.jobs.iter().any(|job| is_failed(job.id));
        let listed = if has_failed { project.client.report_artifacts(run, all_jobs) } else { Ok(Vec::new()) };
        let mut artifacts = listed.unwrap_or_else(|error| {
            notes.push(format!("the artifacts of run {} are not read: {error}", run.id));
            Vec::new()
        });
        // One whose job is not known may be of an earlier attempt.
        artifacts.retain(|artifact| artifact.job.map_or(all_jobs.len() == run.jobs.len(), is_failed));
        let is_too_much = |bytes: u64, room: &mut std::ops::Range<usize>| {
            bytes > MAX_ARTIFACT_MIB << 20 || (bytes > 0 && room.next().is_none())
        };
        skipped.extend(
            artifacts
                .extract_if(.., |artifact| is_too_much(artifact.bytes, &mut room))
                .map(|artifact| artifact.name),
        );
        selected.push(Selection {
            client: project.client.clone(),
            run: run.clone(),
            jobs: Jobs::Red,
            artifacts,
        });
    }
    let limit = format!("Hound reads up to {MAX_DOWNLOADS} artifacts of up to {MAX_ARTIFACT_MIB} MiB");
    notes.extend(
        (!skipped.is_empty())
            .then(|| format!("{limit}, so only the logs speak for {}", some_of(&skipped, 3))),
    );
    selected
}
