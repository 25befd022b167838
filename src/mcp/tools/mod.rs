//! The tools. Each is the struct of its arguments, whose comments the agent reads.

mod analyze;
mod command;
mod doctor;
mod feedback;
mod gate;
mod history;
mod inquiry;
mod log;
mod report;
mod why;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use hound_app::render::escape;
use hound_app::runs::folders::DEFAULT_OUTPUT_DIR;
use hound_redact::{Policy, Redactor};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::fit::fit;
use super::{Workspace, schema};

const ERROR_CHARS: usize = 4000;

pub fn all() -> Vec<Entry> {
    vec![
        Entry::of::<analyze::Analyze>(),
        Entry::of::<why::Why>(),
        Entry::of::<log::ReadLog>(),
        Entry::of::<report::ReadReport>(),
        Entry::of::<inquiry::LoadNode>(),
        Entry::of::<command::LogCommand>(),
        Entry::of::<gate::CheckGate>(),
        Entry::of::<history::GetInsights>(),
        Entry::of::<history::ListIncidents>(),
        Entry::of::<feedback::RecordFeedback>(),
        Entry::of::<doctor::Doctor>(),
    ]
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Adds to the output directory or the store.
    Records,
    /// Likewise, from the forge.
    Fetches,
    Runs,
}

trait Tool: JsonSchema + DeserializeOwned {
    const NAME: &str;
    const DESCRIPTION: &str;
    const EFFECT: Effect;
    /// The flags that errors may name, and the arguments that take their place.
    const FLAGS: &[(&str, &str)] = &[];

    /// Gives a JSON object.
    fn call(self, workspace: &Workspace, cancelled: &AtomicBool) -> anyhow::Result<Value>;
}

pub struct Call {
    pub arguments: JsonObject,
    pub workspace: Arc<Workspace>,
    pub cancelled: Arc<AtomicBool>,
}

pub struct Entry {
    pub tool: rmcp::model::Tool,
    pub effect: Effect,
    /// Blocks. The error is for the agent to read.
    pub run: fn(Call) -> Result<Value, String>,
}

impl Entry {
    fn of<T: Tool>() -> Self {
        let runs = T::EFFECT == Effect::Runs;
        let hints = ToolAnnotations::new()
            .read_only(T::EFFECT == Effect::Reads)
            .destructive(runs)
            .open_world(runs || T::EFFECT == Effect::Fetches);
        let tool = rmcp::model::Tool::new(T::NAME, T::DESCRIPTION, schema::of::<T>()).annotate(hints);
        Self { tool, effect: T::EFFECT, run: run::<T> }
    }
}

fn run<T: Tool>(Call { arguments, workspace, cancelled }: Call) -> Result<Value, String> {
    let answer = schema::read::<T>(arguments).and_then(|tool| tool.call(&workspace, &cancelled));
    answer.map(fit).map_err(|error| {
        let message =
            T::FLAGS.iter().fold(format!("{error:#}"), |text, (flag, name)| text.replace(flag, name));
        escape::clip(&redacted(&message), ERROR_CHARS).into_owned()
    })
}

/// For a message, which may quote a file.
fn redacted(message: &str) -> String {
    Redactor::new(&Policy::of_environment()).scrub(message)
}

fn default_output() -> PathBuf {
    DEFAULT_OUTPUT_DIR.into()
}

fn here() -> PathBuf {
    ".".into()
}

fn yes() -> bool {
    true
}

fn number<const N: u32>() -> u32 {
    N
}

fn drop_field(object: &mut Value, name: &str) {
    object.as_object_mut().and_then(|fields| fields.shift_remove(name));
}
