//! `hound_why`

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::bail;
use hound_app::render;
use hound_app::why::{self, Answer, Question};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::analyze::{Analysis, DIGEST_BYTES};
use super::{Effect, Tool, Workspace, default_output, here, number};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Why {
    /// A pull or merge request's number, a branch, or the URL of a request, a run or a job; the checked-out branch if left out
    subject: Option<String>,
    /// Follow the runs for up to this long, until a job fails or all have ended
    #[serde(default)]
    #[schemars(range(max = 3600))]
    watch_seconds: u32,
    /// The checkout whose Git remote names the project
    #[serde(default = "here")]
    repo_dir: PathBuf,
    /// Where the runs and the history are stored
    #[serde(default = "default_output")]
    output_dir: PathBuf,
    /// The size of the digest
    #[serde(default = "number::<DIGEST_BYTES>")]
    #[schemars(range(min = 256, max = 40_000))]
    max_bytes: u32,
}

impl Tool for Why {
    const NAME: &str = "hound_why";
    const DESCRIPTION: &str = "Find why a pull request, a branch or a run on GitHub or GitLab is red. Fetches every \
        failed job's log with the user's login, and gives each cause once with its jobs, its verdict and a command to \
        rerun. `decision` says what to do; `status` is failed, passed or unfinished.";
    const EFFECT: Effect = Effect::Fetches;

    fn call(self, workspace: &Workspace, cancelled: &AtomicBool) -> anyhow::Result<Value> {
        let Analysis { request, config, warnings } =
            Analysis::prepare(workspace, &self.repo_dir, &self.output_dir)?;
        if request.checkout.is_off_limits {
            bail!("the repository begins above the allowed roots, so its remote is not read");
        }
        let watch = Duration::from_secs(self.watch_seconds.into());
        let question = Question {
            subject: self.subject.as_deref(),
            watch,
            cancelled: Some(cancelled),
            progress: &|_| {},
            on_rate_limit: drop,
        };
        let Answer { overview, analyzed } = why::ask(&question, request, &config)?;
        let mut answer = render::why::document(&overview, &analyzed.runs);
        answer["digest"] = (!analyzed.runs.is_empty())
            .then(|| render::digest(&analyzed.runs, self.max_bytes as usize))
            .into();
        answer["errors"] = json!(analyzed.internal_errors);
        answer["warnings"] = warnings
            .iter()
            .chain(analyzed.warnings.iter().map(|warning| &**warning))
            .map(String::as_str)
            .collect();
        Ok(answer)
    }
}
