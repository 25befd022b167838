//! A Jira description: a document tree for Cloud, wiki markup for Data Center. Hound's text lies between two
//! sentences of its own; people may write around it.

use std::sync::LazyLock;

use hound_model::Report;
use hound_redact::Redacted;
use regex::Regex;
use serde_json::{Value, json};

use super::brief;

const START: &str = "Filed by Hound, which rewrites this text when the failure recurs.";
const END: &str = "End of the text that Hound rewrites.";

/// What would end a quotation, or mention someone from inside one.
static LIVE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(\{)(noformat|code)|(\[)(~)").expect("the pattern is valid"));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edition {
    Cloud,
    DataCenter,
}

pub fn description(report: &Redacted<Report>, edition: Edition) -> Value {
    let parts = brief::parts(report).into_iter();
    match edition {
        Edition::Cloud => {
            let nodes = parts.flat_map(|(heading, text)| {
                let mut heading = node("heading", heading);
                heading["attrs"] = json!({ "level": 3 });
                [heading, node("codeBlock", &text)]
            });
            document([node("paragraph", START)].into_iter().chain(nodes).chain([node("paragraph", END)]))
        }
        Edition::DataCenter => {
            let part = |(heading, text): brief::Part| {
                // Indented, so that no line can pass for one of Hound's two sentences.
                let text = LIVE.replace_all(&text, "$1$3 $2$4").replace('\n', "\n ");
                format!("h3. {heading}\n{{noformat}}\n {text}\n{{noformat}}\n\n")
            };
            format!("{START}\n\n{}{END}", parts.map(part).collect::<String>()).into()
        }
    }
}

/// A description of one sentence, which must hold no text from a log.
pub fn sentence(text: &str, edition: Edition) -> Value {
    if edition == Edition::Cloud { document([node("paragraph", text)]) } else { text.into() }
}

/// `description` with `section` in place of Hound's own. `None` if one of its two sentences is missing.
pub fn with_section(description: &Value, section: &Value) -> Option<Value> {
    if let Some(text) = description.as_str() {
        let (starts, ends) = (|line: &str| line.trim_end() == START, |line: &str| line.trim_end() == END);
        return brief::replace_lines(text, starts, ends, section.as_str()?).map(Value::from);
    }
    let mut nodes = description["content"].as_array()?.clone();
    let says = |node: &Value, text: &str| node["type"] == "paragraph" && node["content"][0]["text"] == text;
    let start = nodes.iter().position(|node| says(node, START))?;
    let end = start + nodes[start..].iter().position(|node| says(node, END))?;
    nodes.splice(start..=end, section["content"].as_array()?.iter().cloned());
    Some(document(nodes))
}

fn document(nodes: impl IntoIterator<Item = Value>) -> Value {
    json!({ "type": "doc", "version": 1, "content": Value::from_iter(nodes) })
}

fn node(kind: &str, text: &str) -> Value {
    json!({ "type": kind, "content": [{ "type": "text", "text": text }] })
}
