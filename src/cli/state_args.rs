//! The flags that find the store, and that say which run is being recorded.

use std::path::Path;

use hound_app::history::{RunLabels, State};
use hound_app::runs::folders;
use hound_context::config::Config;
use hound_history::store::{Access, Store};

use super::options::{ConfigArgs, StoreArgs};

#[derive(clap::Args)]
pub struct StateFlag {
    /// The store: a SQLite file or a postgres:// URL [default: $HOUND_STATE, or .hound/hound.sqlite3 in the output directory]
    #[arg(long, alias = "history-db", value_name = "PATH|URL")]
    pub state: Option<String>,
}

/// Finds the store for a command that is about it.
#[derive(clap::Args)]
pub struct StateArgs {
    #[command(flatten)]
    pub flag: StateFlag,

    #[command(flatten)]
    pub runs: StoreArgs,

    #[command(flatten)]
    pub config: ConfigArgs,
}

impl StateArgs {
    pub fn resolve(&self, config: &Config) -> anyhow::Result<State> {
        State::resolve(self.flag.state.as_deref(), self.runs.store_home(), config)
    }

    /// Loads the configuration and opens the store.
    pub fn open(&self, access: Access) -> anyhow::Result<(Store, State)> {
        let (config, _) = self.config.load()?;
        let state = self.resolve(&config)?;
        Ok((state.open_guarded(access, &config)?, state))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "The run, in place of what the context file, CI and Git say")]
pub struct RunArgs {
    /// The CI run's id; identical files with different ids are different runs
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,

    /// Which attempt at that run this is
    #[arg(long, value_name = "N")]
    attempt: Option<u64>,

    /// The job's name
    #[arg(long, value_name = "NAME")]
    job_name: Option<String>,

    /// The commit that was tested
    #[arg(long, value_name = "SHA")]
    commit: Option<String>,

    /// The branch that was tested
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,

    /// Only runs in the same environment are compared; it also selects severity overrides
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,

    /// The branch to compare with [default: the pull request's target, or the default branch]
    #[arg(long, value_name = "NAME")]
    base_branch: Option<String>,
}

impl From<RunArgs> for RunLabels {
    fn from(args: RunArgs) -> Self {
        // A script passes an unset variable as empty text.
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        Self {
            run_id: given(args.run_id),
            attempt: args.attempt,
            job_name: given(args.job_name),
            commit: given(args.commit),
            branch: given(args.branch),
            environment: given(args.environment),
            base_branch: given(args.base_branch),
        }
    }
}

/// The flags of a command that diagnoses runs.
#[derive(clap::Args)]
pub struct HistoryArgs {
    /// Read and write no history
    #[arg(long)]
    no_dedup: bool,

    #[command(flatten)]
    pub flag: StateFlag,

    #[command(flatten)]
    run: RunArgs,
}

impl HistoryArgs {
    /// `output_dir` is the flag's. Without it, every command has the same store, wherever its runs go.
    pub fn resolve(
        self,
        output_dir: Option<&Path>,
        config: &Config,
    ) -> anyhow::Result<(Option<State>, RunLabels)> {
        let output_dir = folders::with_store(output_dir);
        let state = (!self.no_dedup).then(|| State::resolve(self.flag.state.as_deref(), output_dir, config));
        Ok((state.transpose()?, self.run.into()))
    }
}
