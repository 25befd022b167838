//! `hound client`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{anyhow, ensure};
use hound_app::history::RunLabels;
use hound_app::render::{self, escape};
use hound_context::ci::CiJob;
use hound_context::http::{Url, encode};
use hound_context::sidecar::{self, Sidecar, SidecarError};
use hound_history::store::time_text;
use hound_model::SourceClass;
use hound_redact::Redactor;
use serde_json::Value;

use super::analysis_args::source_class;
use super::options::ConfigArgs;
use super::state_args::RunArgs;
use super::{Exit, Internal, console, serve};
use crate::server::client::{Client, ClientError};
use crate::server::{Submission, redacted_copy};

#[derive(clap::Subcommand)]
#[command(
    after_help = "Exit codes: 0 success, whatever the report says, 2 bad usage or input, 3 failed job or server error."
)]
pub enum Command {
    /// Queue a redacted copy of a local file or folder, or a file that the server has
    Submit(Box<Submit>),
    /// Show a job as it is now
    Inspect(OneJob),
    /// Wait for a job to end, and show its answer
    Poll {
        #[command(flatten)]
        job: OneJob,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Cancel a job that has not started
    Cancel(OneJob),
    /// Print a finished job's report
    Report {
        #[command(flatten)]
        job: OneJob,
        /// What to print
        #[arg(long, default_value = "text", value_parser = ["text", "json", "markdown", "digest"])]
        format: String,
        /// Only this run of an archive, from 0, the most urgent
        #[arg(long, value_name = "N")]
        run: Option<u32>,
    },
    /// List the jobs, newest first
    List {
        #[command(flatten)]
        server: ServerArgs,
        /// Only the jobs in this state
        #[arg(long, value_parser = ["queued", "running", "completed", "failed", "canceled"])]
        status: Option<String>,
        /// Show at most this many
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: u32,
    },
}

#[derive(clap::Args)]
pub struct ServerArgs {
    /// The server: https://, or http:// on loopback
    #[arg(long)]
    url: String,
    /// The server's token [default: $HOUND_SERVER_TOKEN]
    #[arg(long)]
    token: Option<String>,
    /// The most that one request may take
    #[arg(long, value_name = "SECONDS", default_value = "15", value_parser = seconds)]
    timeout: Duration,
    /// Print the server's answer as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct OneJob {
    /// The job's id
    #[arg(value_parser = job_id)]
    id: String,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub struct Waiting {
    /// The pause between two questions
    #[arg(long, value_name = "SECONDS", default_value = "0.2", value_parser = seconds)]
    poll_seconds: Duration,
    /// Give up after this long [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wait_timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub struct Submit {
    /// A log, report, .gz or .zip file or folder to upload, or - for standard input
    #[arg(required_unless_present = "log", conflicts_with = "log")]
    file: Option<PathBuf>,
    /// In place of FILE, a path under the server's log root
    #[arg(long, value_name = "PATH")]
    log: Option<String>,
    /// Call no model for this job
    #[arg(long)]
    offline: bool,
    /// The artifact belongs to the server's --repo-root
    #[arg(long)]
    use_repo: bool,
    /// Where the artifact comes from; a server heeds only fork_pr
    #[arg(long, value_name = "CLASS", value_parser = source_class())]
    source_class: Option<SourceClass>,
    /// Submitting again with the same key gives the same job
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Wait for the job to end, and show its answer
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    run: RunArgs,
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    let seconds: f64 = text.parse()?;
    ensure!(seconds > 0.0 && seconds <= 1e6, "must be above 0, and at most 1000000");
    Ok(Duration::from_secs_f64(seconds))
}

fn job_id(text: &str) -> anyhow::Result<String> {
    ensure!(crate::server::is_id(text), "a job's id is 32 hexadecimal digits");
    Ok(text.to_owned())
}

impl ServerArgs {
    fn client(&self) -> anyhow::Result<Client> {
        let url = Url::parse(&self.url).map_err(|error| anyhow!("--url {error}"))?;
        Ok(Client { url, token: serve::token(self.token.clone())?, timeout: self.timeout })
    }

    fn print(&self, answer: &Value, text: impl FnOnce() -> String) -> anyhow::Result<Exit> {
        let text = if self.json { render::json(answer) } else { escape::lines(text().trim_end()) + "\n" };
        console::print(&text).map(|()| Exit::Success)
    }
}

pub fn run(command: Command) -> anyhow::Result<Exit> {
    dispatch(command).map_err(|error| match error.downcast_ref::<ClientError>() {
        Some(error) if !error.is_bad_input() => Internal(error.to_string()).into(),
        _ => error,
    })
}

fn dispatch(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Submit(args) => submit(*args),
        Command::Inspect(OneJob { id, server }) => {
            let job = server.client()?.json("GET", &format!("jobs/{id}"))?;
            server.print(&job, || table(std::slice::from_ref(&job)))?;
            Ok(judge(&job, &["failed"]))
        }
        Command::Poll { job, waiting } => wait(&job.server, &job.id, &waiting),
        Command::Cancel(OneJob { id, server }) => server
            .print(&server.client()?.json("DELETE", &format!("jobs/{id}"))?, || format!("canceled {id}")),
        Command::Report { job: OneJob { id, server }, format, run } => {
            let format = if server.json { "json" } else { &format };
            let report = server.client()?.report(&id, format, run)?;
            console::say(report.trim_end()).map(|()| Exit::Success)
        }
        Command::List { server, status, limit } => {
            let status = status.map(|status| format!("&status={}", encode(&status))).unwrap_or_default();
            let page = server.client()?.json("GET", &format!("jobs?limit={limit}{status}"))?;
            if page["next"].is_string() {
                console::warn("there are more jobs than --limit");
            }
            server.print(&page, || table(page["jobs"].as_array().map_or(&[], Vec::as_slice)))
        }
    }
}

fn submit(args: Submit) -> anyhow::Result<Exit> {
    let client = args.server.client()?;
    let key = args.idempotency_key.as_deref();
    ensure!(
        key.is_none_or(|key| key.bytes().all(|byte| matches!(byte, b' '..=b'~'))),
        "--idempotency-key must be ASCII"
    );
    let RunLabels { run_id, attempt, job_name, commit, branch, environment, base_branch } = args.run.into();
    let mut submission = Submission {
        log: args.log,
        offline: args.offline.then_some(true),
        repo: args.use_repo.then(|| ".".to_owned()),
        source_class: args.source_class,
        ..Submission {
            run_id,
            attempt,
            job_name,
            commit,
            branch,
            environment,
            base_branch,
            ..Submission::default()
        }
    };
    let job = CiJob::detect();
    if job.from_fork {
        submission.source_class = Some(SourceClass::ForkPr);
    }
    let mut content = None;
    if let Some(path) = &args.file {
        let policy = args.config.load()?.0.redaction_policy()?;
        let token = Some(&client.token).filter(|token| token.len() >= serve::MASKED_TOKEN_BYTES);
        let mut redactor = Redactor::new(&policy.with_values(token));
        let sidecar = if path.is_dir() { None } else { sidecar_of(path)? };
        describe(path, sidecar, &job, &mut submission, &mut redactor);
        submission = redactor.seal(submission).into_inner();
        content = Some(redacted_copy(path, redactor, submission.exit_code.is_some())?);
    }
    let accepted = client.submit(&submission, content, key)?;
    let id = accepted["job_id"].as_str().and_then(|id| job_id(id).ok()).ok_or(ClientError::NotHound)?;
    if args.wait { wait(&args.server, &id, &args.waiting) } else { args.server.print(&accepted, || id) }
}

fn sidecar_of(log: &Path) -> anyhow::Result<Option<Sidecar>> {
    let Some(path) = sidecar::beside(log) else { return Ok(None) };
    let name = path.display();
    match Sidecar::load_if_one(&path) {
        Err(error @ SidecarError::HidesExitCode(_)) => Err(anyhow!("{name}: {error}")),
        loaded => Ok(loaded.unwrap_or_else(|error| {
            console::warn(format_args!("{name} is not used, since it {error}"));
            None
        })),
    }
}

/// Fills what the flags leave open from the file's sidecar and this CI job, which the server cannot see.
fn describe(
    path: &Path,
    sidecar: Option<Sidecar>,
    job: &CiJob,
    submission: &mut Submission,
    redactor: &mut Redactor,
) {
    let name = upload_name(path);
    submission.exit_code = sidecar.as_ref().and_then(|sidecar| sidecar.exit_code).filter(|&code| code != 0);
    let sidecar = sidecar.unwrap_or_default();
    let exit = sidecar.exit_for(path, path.metadata().ok().map(|file| file.len()));
    // Without an exit code, the command tells the server that it has not ended.
    if let Some(command) = sidecar.command.as_ref().filter(|_| exit.is_some() || sidecar.is_unfinished()) {
        // Before it is clipped, since half a secret cannot be recognised.
        let command = redactor.scrub(command);
        submission.command = Some(escape::clip(&command, 200).into_owned());
        submission.exit_code = exit.map(|exit| exit.code.into());
    }
    let is_local = job.run.provider.is_empty() && sidecar.command.is_some();
    let context = sidecar.into_context(job);
    let run = context.run;
    // One job may upload several files, and a pass in one says nothing of another.
    let parts = [&*run.workflow, &run.job_name, &run.leg, &name].into_iter().filter(|part| !part.is_empty());
    let is_named = !run.job_name.is_empty() || !run.leg.is_empty();
    let job_name = is_named.then(|| parts.collect::<Vec<_>>().join(" / "));
    submission.attempt = submission.attempt.or(run.attempt.filter(|_| submission.run_id.is_none()));
    for (field, found) in [
        (&mut submission.run_id, Some(run.run_id)),
        (&mut submission.job_name, job_name),
        // `hound log` notes what is checked out, whatever has been changed since that commit.
        (&mut submission.commit, Some(run.commit_sha).filter(|_| !is_local)),
        (&mut submission.branch, Some(run.branch).filter(|_| !is_local)),
        (&mut submission.environment, Some(context.deployment.environment)),
        (&mut submission.base_branch, job.target_branch.clone().or_else(|| job.default_branch.clone())),
        (&mut submission.name, Some(name)),
    ] {
        *field = field.take().or(found.filter(|text| !text.is_empty()));
    }
}

/// A folder's ends in `/`.
fn upload_name(path: &Path) -> String {
    let last = |path: &Path| path.file_name().map(|name| name.to_string_lossy().into_owned());
    if path != "-" && path.is_dir() {
        last(&path.canonicalize().unwrap_or_default()).unwrap_or_else(|| "upload".to_owned()) + "/"
    } else {
        last(path).filter(|_| path != "-").unwrap_or_else(|| "stdin".to_owned())
    }
}

fn wait(server: &ServerArgs, id: &str, waiting: &Waiting) -> anyhow::Result<Exit> {
    let client = server.client()?;
    let job = client.wait(id, waiting.poll_seconds, waiting.wait_timeout)?;
    let has_report = !server.json && job["runs"].as_u64().is_some_and(|runs| runs > 0);
    let answer = has_report.then(|| client.report(id, "text", None)).transpose()?.unwrap_or_default();
    server
        .print(&job, || format!("{answer}\n{}", table(std::slice::from_ref(&job))).trim_start().to_owned())?;
    Ok(judge(&job, &["failed", "canceled"]))
}

fn judge(job: &Value, failures: &[&str]) -> Exit {
    let warnings = job["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str);
    warnings.filter(|warning| job["error"] != *warning).for_each(console::warn);
    let Some(status) = failures.iter().find(|status| job["status"] == **status) else { return Exit::Success };
    console::error(job["error"].as_str().map_or_else(|| format!("the job was {status}"), str::to_owned));
    Exit::Internal
}

fn table(jobs: &[Value]) -> String {
    let rows = jobs.iter().map(|job| {
        let text = |field: &str| job[field].as_str().unwrap_or("-").to_owned();
        let created = time_text((job["created"].as_f64().unwrap_or_default() * 1e6) as i64);
        [text("id"), created, text("status"), text("outcome"), text("name")]
    });
    render::table(["JOB", "CREATED", "STATUS", "OUTCOME", "NAME"], rows)
}
