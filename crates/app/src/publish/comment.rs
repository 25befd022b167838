//! Keeps one comment up to date while other jobs do the same. Neither forge can write a comment only if it is
//! unchanged, so each job reads its write back after a pause, and mends what another has undone or doubled.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::bail;
use hound_context::ci::CiJob;
use hound_context::config::Config;
use hound_context::forge::{CiRun, Client, Comment, Effect, Forge, ForgeError, Thread};
use hound_model::SourceClass;
use hound_redact::Redactor;

use super::update::Speaker;
use crate::pipeline::Request;
use crate::render::ci::comment::{self, MARKER};
use crate::render::ci::{Board, Findings, Update};
use crate::trust::TrustPolicy;

const MAX_WRITES: u32 = 12;
const MAX_FAULTS: u32 = 2;
/// For rate limits, over all of the writes.
const MAX_WAIT: Duration = Duration::from_secs(90);
/// The pause is this many times as long as reading and writing took, which is how long a rival's may take.
const PAUSE_FACTOR: u32 = 2;
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const MAX_DOUBLINGS: u32 = 3;

pub enum Commented {
    /// The comment is right, or none is needed.
    Done,
    /// Why it was left alone, which is nobody's fault.
    Skipped(String),
}

/// `fetched` is the job's own run, if its logs were the input.
pub fn comment(
    request: &Request,
    config: &Config,
    job: &CiJob,
    findings: Findings,
    fetched: Option<&CiRun>,
) -> anyhow::Result<Commented> {
    let skipped = |why: &str| Ok(Commented::Skipped(why.to_owned()));
    let Some(forge) = Forge::of(job) else { return skipped("this is neither GitHub Actions nor GitLab CI") };
    let mut runs = findings.runs.iter().map(|run| run.report.meta.trust.source_class);
    let from_fork = TrustPolicy::resolve(request.source_class, false, config, job)?.source_class
        == SourceClass::ForkPr
        || runs.any(|class| class == SourceClass::ForkPr);
    let may_try =
        job.is_follow_up || (job.is_dependabots && request.source_class != Some(SourceClass::ForkPr));
    if from_fork && !may_try {
        return skipped(match forge {
            Forge::GitHub => {
                "a job that a fork started is read-only; a `workflow_run` workflow can comment for it"
            }
            Forge::GitLab => "a job that a fork started is read-only",
        });
    }
    let has_news = findings.runs.iter().any(|run| run.report.status().needs_attention())
        || !findings.problems.is_empty()
        || findings.block().is_some();
    if fetched.is_none() && !has_news && !findings.is_green() {
        return skipped("the inputs show neither a failure nor a pass; give --job-status or --outcome");
    }
    let variables = match forge {
        Forge::GitHub => ["GITHUB_REPOSITORY"].as_slice(),
        Forge::GitLab => &["CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID", "CI_PROJECT_PATH"],
    };
    let client = Client::of_job(forge, config, variables)?;
    if let Err(missing) = client.require_token() {
        return skipped(&missing.to_string());
    }
    let redactor = Redactor::new(&config.redaction_policy()?.with_values(&request.secrets));
    let speaker = Speaker { client: &client, job, request, findings, redactor };
    match publish(speaker, fetched) {
        Err(error) if matches!(error.downcast_ref().and_then(ForgeError::status), Some(403 | 404)) => {
            let needs = if forge == Forge::GitHub {
                "the permission `pull-requests: write`"
            } else {
                "the scope `api`"
            };
            skipped(&format!("the token is read-only, and needs {needs} ({error})"))
        }
        result => result,
    }
}

fn publish(mut speaker: Speaker, fetched: Option<&CiRun>) -> anyhow::Result<Commented> {
    let (client, job) = (speaker.client, speaker.job);
    let Some(thread) = client.thread(job)? else { return Ok(Commented::Done) };
    if thread.head.as_ref().is_some_and(|head| !job.proposed_sha.is_empty() && *head != job.proposed_sha) {
        return Ok(Commented::Skipped(
            "the request has a newer commit than the one that this run tested".to_owned(),
        ));
    }
    let update = match fetched {
        Some(run) => speaker.of_run(run),
        None => speaker.of_job(),
    };
    let update = speaker.redactor.seal(update);
    converge(&thread, &client.login()?, &update, &mut speaker.redactor).map(|()| Commented::Done)
}

fn converge(thread: &Thread, login: &str, update: &Update, redactor: &mut Redactor) -> anyhow::Result<()> {
    let (mut has_written, mut faults, mut patience) = (false, 0..MAX_FAULTS, MAX_WAIT);
    for writes in 0..=MAX_WRITES {
        let started = Instant::now();
        let comments = thread.comments(login, MARKER)?;
        let boards: Vec<_> = comments.iter().map(|it| comment::board(&it.body)).collect();
        let wanted = Board::merged(boards.iter().flatten().cloned(), update);
        let is_right = match boards.first() {
            None => wanted.entries.is_empty(),
            Some(None) => false,
            // Reading back, only the jobs count: a rival may have had to shorten the details.
            Some(Some(shown)) if has_written => shown.has_same_jobs(&wanted),
            Some(Some(shown)) => *shown == wanted || shown.entries.is_empty() && wanted.entries.is_empty(),
        };
        if is_right && comments.len() <= 1 {
            return Ok(());
        } else if writes == MAX_WRITES {
            break;
        }
        let written = write(thread, &comments, (!is_right).then_some(wanted), redactor);
        let took = started.elapsed();
        has_written = written.is_ok();
        match written {
            Ok(()) => {}
            Err(ForgeError::RateLimited { wait, .. }) if wait <= patience => {
                patience -= wait;
                thread::sleep(wait);
            }
            // The next reading tells whether it arrived, or that the comment was deleted.
            Err(error) if error.effect() != Effect::Refused || error.status() == Some(404) => {
                faults.next().ok_or(error)?;
            }
            Err(error) => return Err(error.into()),
        }
        pause(took, writes);
    }
    bail!("other jobs kept changing it")
}

/// The oldest comment stays, and the others go once it holds what they did.
fn write(
    thread: &Thread,
    comments: &[Comment],
    board: Option<Board>,
    redactor: &mut Redactor,
) -> Result<(), ForgeError> {
    if let Some(board) = board {
        thread.write(comments.first().map(|comment| comment.id), &comment::body(&redactor.seal(board)))?;
    }
    comments.iter().skip(1).try_for_each(|double| thread.delete(double.id))
}

/// Longer by chance, and more so after each collision, so that the jobs do not meet again.
fn pause(took: Duration, collisions: u32) {
    let chance = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    let spread = f64::from(1 << collisions.min(MAX_DOUBLINGS));
    thread::sleep((took * PAUSE_FACTOR).clamp(SHORTEST_PAUSE, LONGEST_PAUSE).mul_f64(1.0 + chance * spread));
}
