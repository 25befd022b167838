//! `hound_load_node`

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use hound_app::investigate::run::{node_of, stored_graph};
use hound_history::store::Access;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Effect, Tool, Workspace, default_output, report};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoadNode {
    /// A run of the failure that was investigated: its id, its directory or its report.json
    run_id: PathBuf,
    /// A node's id or label; without one, the graph's nodes and edges are listed
    node: Option<String>,
    /// Where the runs are stored
    #[serde(default = "default_output")]
    output_dir: PathBuf,
}

impl Tool for LoadNode {
    const NAME: &str = "hound_load_node";
    const DESCRIPTION: &str = "Read the graph that `hound investigate` stored for a failure. A node, such as a \
        test, a function or a commit, gives the slices of log, source and diff that it and its edges cite.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, workspace: &Workspace, _: &AtomicBool) -> anyhow::Result<Value> {
        let run = report::find(workspace, &self.output_dir, &self.run_id)?;
        let state = workspace.state(None, &self.output_dir, &workspace.config()?)?;
        let graph = stored_graph(&state.open(Access::Read)?, &state.policy, &run.report.triage.dedup_key)?;
        let mut answer = match &self.node {
            Some(name) => json!(node_of(&graph, name)?),
            None => json!({ "nodes": graph.nodes, "edges": graph.edges }),
        };
        answer["warnings"] = json!([]);
        Ok(answer)
    }
}
