//! `hound serve`

use std::net::{IpAddr, Ipv4Addr, TcpListener};
use std::ops::RangeInclusive;
use std::path::{self, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use hound_app::history::State;
use hound_app::pipeline::{self, Request};
use hound_app::runs::run_directories;
use hound_app::trust::TrustPolicy;
use hound_context::ci::{self, CiJob};
use hound_context::config::own_variable;
use hound_history::store::Access;
use hound_model::SourceClass;
use serde_json::json;

use super::analysis_args::AnalysisArgs;
use super::options::between;
use super::{Exit, Internal};
use crate::server::{self, Format, Level, Log, Settings};

/// A shorter token is too much like a word to be masked wherever it appears.
pub const MASKED_TOKEN_BYTES: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    host: IpAddr,

    /// Allow a --host beyond loopback, as in a container; the server itself has no TLS
    #[arg(long)]
    allow_remote: bool,

    /// The port to listen on; 0 takes a free one
    #[arg(long, default_value_t = 8123)]
    port: u16,

    /// What clients must send; other users of the machine can see a flag, so prefer $HOUND_SERVER_TOKEN
    #[arg(long)]
    token: Option<String>,

    /// Clients may name the files under this directory [default: they can only upload]
    #[arg(long, value_name = "DIR")]
    log_root: Option<PathBuf>,

    /// Keep a copy of each job's report here, and by default the store
    #[arg(long, value_name = "DIR", default_value = "hound-server-output")]
    output_dir: PathBuf,

    /// The Git checkout for requests that say `repo`
    #[arg(long, value_name = "DIR", conflicts_with = "repo_dir")]
    repo_root: Option<PathBuf>,

    /// Run this many jobs at once [default: $HOUND_SERVER_WORKERS, or 4]
    #[arg(long, value_name = "N")]
    workers: Option<String>,

    /// The most jobs that are queued or running [default: $HOUND_SERVER_MAX_QUEUE, or 64]
    #[arg(long, value_name = "N")]
    max_queue: Option<String>,

    /// The most requests in a minute [default: $HOUND_SERVER_RATE_LIMIT, or 60]
    #[arg(long, value_name = "N")]
    rate_limit: Option<String>,

    /// Keep a finished job and its report this long [default: $HOUND_SERVER_JOB_TTL, or 3600]
    #[arg(long, value_name = "SECONDS")]
    job_ttl: Option<String>,

    /// Take over a job whose server has been silent this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = between::<u64>(1, 3600))]
    job_lease: u64,

    /// Drop a client that neither sends nor reads for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 15, value_parser = between::<u64>(1, 3600))]
    io_timeout: u64,

    /// The largest artifact, as it is uploaded and as it is stored
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = between::<u32>(1, 512))]
    max_artifact_mib: u32,

    /// The least that is worth a line in the server's log
    #[arg(long, value_enum, ignore_case = true, default_value_t = Level::Info)]
    log_level: Level,

    /// The form of that log, which goes to standard error
    #[arg(long, value_enum, default_value_t = Format::Text)]
    log_format: Format,

    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub fn run(mut args: Args) -> anyhow::Result<Exit> {
    ensure!(
        args.host.is_loopback() || args.allow_remote,
        "--host {} is not loopback, and the token would travel in the clear; put a proxy with TLS in front, or add --allow-remote",
        args.host
    );
    let token = token(args.token)?;
    let log_root = args.log_root.map(|given| {
        let root = given.canonicalize().ok().filter(|root| root.is_dir());
        root.with_context(|| format!("{}: --log-root is not a directory", given.display()))
    });
    let log_root = log_root.transpose()?;
    if let Some(root) = args.repo_root {
        ensure!(root.is_dir(), "{}: --repo-root is not a directory", root.display());
        args.analysis.config.repo_dir = Some(root);
    }
    let (config, project) = args.analysis.config.load_quietly()?;
    let output_dir = path::absolute(&args.output_dir).context("--output-dir")?;
    let state = State::resolve(args.analysis.history.flag.state.as_deref(), &output_dir, &config)?;
    let mut request = args.analysis.request(Some(output_dir.clone()), output_dir, &config, &project)?;
    ensure!(!request.llm_preview, "a server keeps no previews; use --llm-preview with `hound analyze`");
    request.secrets.extend((token.len() >= MASKED_TOKEN_BYTES).then(|| token.clone()));
    request.shared_budget = Some(request.budget(&config)?);

    // Of the CI job that the server may run in, only distrust carries over to what clients send.
    let trust =
        TrustPolicy::resolve(request.source_class, request.allow_unredacted, &config, &CiJob::detect())?;
    if trust.source_class == SourceClass::ForkPr {
        request.source_class = Some(SourceClass::ForkPr);
    }
    ci::ignore_environment();
    let policy = config.redaction_policy()?.with_values(&request.secrets);
    let log = Log { level: args.log_level, format: args.log_format, policy };
    for warning in config.warnings().iter().chain(&trust.warning) {
        log.write(Level::Warning, "configuration", json!({ "warning": warning }));
    }

    let settings = Settings {
        workers: number(args.workers, "workers", 4, 1..=64)?,
        max_queue: number(args.max_queue, "max-queue", 64, 1..=100_000)?,
        rate_limit: number(args.rate_limit, "rate-limit", 60, 1..=1_000_000)?,
        job_ttl: Duration::from_secs(number(args.job_ttl, "job-ttl", 3600, 30..=86_400)?.into()),
        job_lease: Duration::from_secs(args.job_lease),
        io_timeout: Duration::from_secs(args.io_timeout),
        max_artifact_mib: args.max_artifact_mib,
        token,
        log_root,
        state,
        request,
        config,
    };
    rehearse(&settings)?;
    let listener = TcpListener::bind((args.host, args.port))
        .with_context(|| format!("cannot listen on port {} of {}", args.port, args.host))?;
    server::serve(settings, listener, log).context(Internal("the server failed".to_owned()))?;
    Ok(Exit::Success)
}

/// Finds now what would fail every job: a request without inputs loads the rules and checks the settings.
fn rehearse(Settings { request, config, state, .. }: &Settings) -> anyhow::Result<()> {
    pipeline::analyze(&Request { state: None, ..request.clone() }, config, &Default::default())?;
    let output_dir = &request.output_dir;
    run_directories::prepare_root(output_dir)
        .and_then(|()| tempfile::tempfile_in(output_dir))
        .with_context(|| Internal(format!("cannot write to {}", output_dir.display())))?;
    Ok(state.open(Access::Write).map(drop)?)
}

fn address(text: &str) -> anyhow::Result<IpAddr> {
    match text.trim_matches(['[', ']']) {
        "localhost" => Ok(Ipv4Addr::LOCALHOST.into()),
        text => Ok(text.parse()?),
    }
}

pub fn token(flag: Option<String>) -> anyhow::Result<String> {
    let token =
        flag.filter(|token| !token.trim().is_empty()).or_else(|| Some(own_variable("SERVER_TOKEN")?.1));
    let token =
        token.context("there is no token: set HOUND_SERVER_TOKEN, or give --token")?.trim().to_owned();
    ensure!(token.bytes().all(|byte| byte.is_ascii_graphic()), "the token must be ASCII, without spaces");
    Ok(token)
}

fn number(flag: Option<String>, name: &str, default: u32, range: RangeInclusive<u32>) -> anyhow::Result<u32> {
    let given = flag.map(|value| (format!("--{name}"), value));
    let variable = format!("SERVER_{}", name.to_uppercase().replace('-', "_"));
    let Some((source, text)) = given.or_else(|| own_variable(&variable)) else {
        return Ok(default);
    };
    let number = text.trim().parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| anyhow!("{source} must be a whole number from {} to {}", range.start(), range.end()))
}
