//! `hound_get_insights` and `hound_list_incidents`

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::bail;
use hound_app::history::State;
use hound_app::insights::Window;
use hound_history::insights::Order;
use hound_history::store::{self, Access, DAY, IncidentFilter, Location, RunFilter, Store};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Effect, Tool, Workspace, default_output, drop_field, number};

const RANKED: usize = 5;

#[derive(Default, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[default]
    Stats,
    History,
    Tests,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetInsights {
    /// stats: one test's rates, or without test_name the worst tests. history: one test's results. tests: a list, flakiest first
    #[serde(default)]
    action: Action,
    /// The name as the test runner prints it; for tests, the start of a suite's name
    test_name: Option<String>,
    /// Only the runs of the last so many days
    #[serde(default = "number::<30>")]
    #[schemars(range(min = 1))]
    window_days: u32,
    /// The most results or tests to list
    #[serde(default = "number::<25>")]
    #[schemars(range(min = 1, max = 1000))]
    limit: u32,
    /// The SQLite store, if it is not the usual one
    history_store: Option<PathBuf>,
    /// Where the history is stored
    #[serde(default = "default_output")]
    output_dir: PathBuf,
}

impl Tool for GetInsights {
    const NAME: &str = "hound_get_insights";
    const DESCRIPTION: &str = "Say from recorded runs whether a test is flaky, failing or slow.";
    const EFFECT: Effect = Effect::Reads;
    const FLAGS: &[(&str, &str)] =
        &[("`hound insights tests`", "the action tests"), ("`hound insights import`", "hound_analyze")];

    fn call(self, workspace: &Workspace, _: &AtomicBool) -> anyhow::Result<Value> {
        let (store, state) = open(workspace, self.history_store.as_deref(), &self.output_dir)?;
        let since = store::now().saturating_sub(DAY.saturating_mul(self.window_days.into()));
        let filter = RunFilter { since, ..RunFilter::default() };
        let window = Window::open(&store, &filter, &state.policy)?;
        let limit = self.limit as usize;
        let mut answer = match (self.action, self.test_name.filter(|name| !name.is_empty())) {
            (Action::Stats, None) => json!(window.overview(RANKED)?),
            (Action::Stats, Some(name)) => json!(window.stats(&window.find(&[name])?)?),
            (Action::History, Some(name)) => json!(window.history(&window.find(&[name])?, limit)?),
            (Action::History, None) => bail!("the action history needs test_name"),
            (Action::Tests, prefix) => {
                json!(window.tests(&prefix.unwrap_or_default(), Order::Flakiest, limit)?)
            }
        };
        // In a list of tests, their recent results would be most of the answer.
        let fields = answer.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
        fields.filter_map(Value::as_array_mut).flatten().for_each(|test| drop_field(test, "recent"));
        answer["warnings"] = json!(absence(&state));
        Ok(answer)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListIncidents {
    /// The SQLite store, if it is not the usual one
    state_path: Option<PathBuf>,
    /// The most incidents to list
    #[serde(default = "number::<50>")]
    #[schemars(range(min = 1, max = 1000))]
    limit: u32,
    /// Where the history is stored
    #[serde(default = "default_output")]
    output_dir: PathBuf,
}

impl Tool for ListIncidents {
    const NAME: &str = "hound_list_incidents";
    const DESCRIPTION: &str = "List the distinct failures that Hound remembers, the last seen first, with \
        how often each has happened.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, workspace: &Workspace, _: &AtomicBool) -> anyhow::Result<Value> {
        let (store, state) = open(workspace, self.state_path.as_deref(), &self.output_dir)?;
        let mut incidents =
            store.incidents(&IncidentFilter { limit: self.limit + 1, ..IncidentFilter::default() })?;
        let has_more = incidents.len() > self.limit as usize;
        incidents.truncate(self.limit as usize);
        Ok(json!({ "incidents": incidents, "has_more": has_more, "warnings": absence(&state) }))
    }
}

fn open(workspace: &Workspace, named: Option<&Path>, output_dir: &Path) -> anyhow::Result<(Store, State)> {
    let state = workspace.state(named, output_dir, &workspace.config()?)?;
    Ok((state.open(Access::Read)?, state))
}

/// A mistyped path must not pass for a clean record.
fn absence(state: &State) -> Vec<String> {
    let is_absent = matches!(&state.location, Location::File(path) if !path.exists());
    is_absent.then(|| format!("there is no store at {} yet", state.location)).into_iter().collect()
}
