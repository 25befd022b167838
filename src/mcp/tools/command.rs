//! `hound_log_command`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, ensure};
use hound_app::capture::{Attachment, Cap, Captured, Destination, Ending, Limits, Runner, Wrapper};
use hound_app::logs::log_range;
use hound_app::pipeline;
use hound_app::render::Run;
use hound_app::runs::folders::CAPTURES;
use hound_app::runs::run_directories;
use hound_app::trust::TrustPolicy;
use hound_app::verify;
use hound_context::ci::CiJob;
use hound_context::config::rule_files;
use hound_engine::Engine;
use hound_redact::Policy;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::analyze::{Analysis, DIGEST_BYTES};
use super::{Effect, Tool, Workspace, default_output, here, number, redacted, yes};
use crate::mcp::workspace::EXECUTION;

const GRACE: Duration = Duration::from_secs(5);
const TAIL_LINES: u64 = 20;
const TAIL_BYTES: usize = 4000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LogCommand {
    /// The program and its arguments, run without a shell and with empty standard input
    command: Vec<String>,
    /// Where it runs
    #[serde(default = "here")]
    cwd: PathBuf,
    /// Diagnose a failure, from the log and the test reports that the command wrote
    #[serde(default = "yes")]
    analyze_on_failure: bool,
    /// After a failure, run the failed tests on other commits, to prove which commit and lines are at fault
    #[serde(default)]
    prove: bool,
    /// Where the log, the runs and the history are stored
    #[serde(default = "default_output")]
    output_dir: PathBuf,
    /// Seconds until the command is stopped
    #[serde(default = "number::<120>")]
    #[schemars(range(min = 1, max = 3600))]
    timeout: u32,
}

impl Tool for LogCommand {
    const NAME: &str = "hound_log_command";
    const DESCRIPTION: &str = "Run a test, build or lint command, store its log without secrets, and give its \
        exit code with a diagnosis in place of the output. Works only if the user has enabled it.";
    const EFFECT: Effect = Effect::Runs;

    fn call(self, workspace: &Workspace, cancelled: &AtomicBool) -> anyhow::Result<Value> {
        ensure!(
            workspace.may_run_commands,
            "running commands is off; the user can set {EXECUTION}=1 for this server. \
             Or save the command's output to a file yourself, and call hound_analyze"
        );
        ensure!(!self.command.is_empty(), "command is empty");
        let mut analysis = Analysis::prepare(workspace, &self.cwd, &self.output_dir)?;
        let policy = TrustPolicy::resolve(None, false, &analysis.config, &CiJob::detect())?.policy;
        let directory = workspace.directory(&self.cwd)?;
        let captured = self.run(&directory, &mut analysis, &policy, workspace, cancelled)?;
        let ending = captured.finished.ending;
        let lost =
            || format!("the command exited with {}; {}", ending.code(), captured.warnings().join("; "));
        let log = captured.stored.log.clone().with_context(lost)?;

        let has_failed = ending.code() != 0;
        let mut answer = json!({
            "status": if has_failed { "failed" } else { "passed" },
            "exit_code": ending.code(),
            "timed_out": ending == Ending::TimedOut,
            "log_file": log.display().to_string(),
        });
        let mut warnings = analysis.warnings.clone();
        // Whatever goes wrong from here on, the agent must hear how its command ended.
        let inputs = |analysis: &mut Analysis| {
            let inputs = captured.inputs().unwrap_or_default();
            analysis.warnings.extend(inputs.warning);
            analysis.request.paths = workspace.inputs(&inputs.paths)?;
            anyhow::Ok(())
        };
        let prove = |runs: &mut [Run], analysis: &Analysis| {
            let request = verify::Request {
                command: &self.command,
                directory: &directory,
                baseline_ref: None,
                is_witnessed: true,
                install: analysis.config.text("verify.install"),
                repeat: verify::USUAL_REPEAT.into(),
                timeout: Some(Duration::from_secs(self.timeout.into())),
                budget: Some(verify::USUAL_BUDGET),
                cancelled: Some(cancelled),
                engine: &Engine {
                    policy: policy.clone().with_values(&captured.secrets),
                    rules: rule_files::load(&analysis.request.rules)?,
                },
                progress: &|_| {},
            };
            ensure!(
                !analysis.request.checkout.is_off_limits,
                "the repository reaches beyond the server's roots"
            );
            verify::prove(runs, &log, &request, analysis.request.state.as_ref())
        };
        if (self.analyze_on_failure || self.prove) && has_failed {
            match inputs(&mut analysis).and_then(|()| {
                analysis.run_and(
                    DIGEST_BYTES,
                    |runs, analysis| if self.prove { prove(runs, analysis) } else { Ok(()) },
                )
            }) {
                Ok(mut found) => {
                    ["digest", "runs", "errors", "warnings"]
                        .into_iter()
                        .for_each(|it| answer[it] = found[it].take());
                    return Ok(answer);
                }
                Err(error) => warnings.push(redacted(&format!("cannot analyze the log: {error:#}"))),
            }
        } else if self.analyze_on_failure {
            // Runs that passed are what makes a later failure new or flaky.
            match inputs(&mut analysis).and_then(|()| pipeline::remember(&analysis.request, &analysis.config))
            {
                Ok(outcome) => warnings.extend(outcome.internal_errors.iter().map(ToString::to_string)),
                Err(error) => warnings.push(redacted(&format!("cannot record the run: {error:#}"))),
            }
        }
        match tail(&log, &policy) {
            Ok(text) => answer["text"] = text.into(),
            Err(error) => warnings.push(error.to_string()),
        }
        answer["warnings"] = json!(warnings);
        Ok(answer)
    }
}

impl LogCommand {
    fn run(
        &self,
        directory: &Path,
        analysis: &mut Analysis,
        policy: &Policy,
        workspace: &Workspace,
        cancelled: &AtomicBool,
    ) -> anyhow::Result<Captured> {
        ensure!(!cancelled.load(Ordering::Relaxed), "the call was cancelled");
        let output_dir = &analysis.request.output_dir;
        let wrapper = Wrapper {
            words: self.command.iter().map(OsString::from).collect(),
            directory: Some(directory),
            name: None,
            // Tools may read only in the roots, where the command must not meet its own log.
            destination: Destination::FolderAfterwards(workspace.admit(&output_dir.join(CAPTURES))?),
            cap: Cap::of_mib(Cap::USUAL_MIB, analysis.request.rules.clone()),
            limits: Limits { timeout: Some(Duration::from_secs(self.timeout.into())), grace: Some(GRACE) },
            policy,
            attachment: Attachment::Background { cancelled, watcher: None },
        };
        let runner = Runner::new().context("cannot listen for signals")?;
        let ended = wrapper.run(&runner)?;
        // If this fails, so does storing the log, which says why.
        let _ = run_directories::prepare_root(output_dir);
        let (captured, interruption) = (ended.store(), runner.interruption());
        drop(runner);
        // The signal was meant for the server, and has only waited for the command.
        if let Some(&signal) = interruption.get() {
            process::exit(Ending::Interrupted(signal).code());
        }
        ensure!(!captured.finished.is_cancelled(), "the call was cancelled");
        analysis.warnings.extend(captured.warnings().iter().map(|warning| redacted(warning)));
        analysis.warnings.extend(
            captured
                .stored
                .is_shortened
                .then(|| "the log is so long that it lacks part of its middle".to_owned()),
        );
        analysis.request.secrets.extend_from_slice(&captured.secrets);
        Ok(captured)
    }
}

/// As many of the last lines as fit.
fn tail(log: &Path, policy: &Policy) -> anyhow::Result<String> {
    let total = log_range::read(log, 0..=0, 0, policy)?.total_lines;
    let text = log_range::read(log, total.saturating_sub(TAIL_LINES - 1)..=total, usize::MAX, policy)?.text;
    let mut kept = text.as_str();
    while let Some((_, rest)) =
        kept.split_once('\n').filter(|(_, rest)| kept.len() > TAIL_BYTES && !rest.is_empty())
    {
        kept = rest;
    }
    Ok(kept.to_owned())
}
