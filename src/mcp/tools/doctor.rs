//! `hound_doctor`

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use hound_app::doctor::examine;
use hound_context::config::Config;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Effect, Tool, Workspace, default_output, here, redacted};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Doctor {
    /// Where the runs and the history are stored
    #[serde(default = "default_output")]
    output_dir: PathBuf,
    /// A configuration file to check in place of .hound.yml
    config_path: Option<PathBuf>,
}

impl Tool for Doctor {
    const NAME: &str = "hound_doctor";
    const DESCRIPTION: &str = "Check Hound's configuration, rules, output directory and store, and list the \
        folders that its tools may use.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, workspace: &Workspace, _: &AtomicBool) -> anyhow::Result<Value> {
        let output_dir = workspace.output(&self.output_dir)?;
        let config = match self.config_path {
            // An agent can write such a file, and with full trust it could name any store or server.
            Some(path) => Config::load_untrusted(&workspace.admit(&path)?).map_err(Into::into),
            None => workspace.config(),
        };
        let warnings: Vec<_> = config.iter().flat_map(Config::warnings).map(|it| redacted(&it)).collect();
        let state = |config: &Config| workspace.state(None, &output_dir, config);
        let mut report = examine(config, workspace.project(&here()), &output_dir, state);
        report.checks.iter_mut().for_each(|check| check.detail = redacted(&check.detail));
        let mut answer = json!(report);
        answer["roots"] = json!(workspace.root_names());
        answer["command_execution"] = workspace.may_run_commands.into();
        answer["warnings"] = json!(warnings);
        Ok(answer)
    }
}
