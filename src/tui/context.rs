//! The circumstances of a run. It goes by the report's JSON, so that a new field shows by itself.

use hound_app::render::Run;
use ratatui::text::Line;
use serde_json::{Value, json};

use super::text::{self, BOLD, DIM, PLAIN};

const NAME_WIDTH: usize = 20;

pub fn lines(run: &Run) -> Vec<Line<'static>> {
    let mut report = json!(*run.report);
    let mut sections = report["context"].take().as_object().cloned().unwrap_or_default();
    for name in ["timeline", "devops", "verification", "test_impact", "triage", "sources", "meta"] {
        sections.insert(name.to_owned(), report[name].take());
    }
    sections.insert(
        "stored_in".to_owned(),
        json!(run.directory.as_ref().map(|directory| directory.display().to_string())),
    );
    let mut lines = Vec::new();
    for (name, value) in sections.iter().filter(|(_, value)| !is_empty(value)) {
        lines.push(text::line(name.replace('_', " "), BOLD));
        add(&mut lines, value, 2);
        lines.push(Line::default());
    }
    lines.pop();
    lines
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.iter().all(is_empty),
        Value::Object(fields) => fields.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// `None` for what needs lines of its own.
fn in_one_line(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => (!text.contains('\n')).then(|| text.clone()),
        Value::Bool(flag) => Some(if *flag { "yes" } else { "no" }.to_owned()),
        Value::Null | Value::Number(_) => Some(value.to_string()),
        Value::Array(items) if items.len() == 1 => in_one_line(&items[0]),
        Value::Array(_) | Value::Object(_) => None,
    }
}

fn add(lines: &mut Vec<Line<'static>>, value: &Value, indent: usize) {
    match value {
        Value::Object(fields) => {
            for (name, field) in fields.iter().filter(|(_, field)| !is_empty(field)) {
                let width = NAME_WIDTH.saturating_sub(indent);
                let label = text::span(format!("{:indent$}{:width$} ", "", name.replace('_', " ")), DIM);
                let short = in_one_line(field);
                lines.push([label].into_iter().chain(short.iter().map(|it| text::span(it, PLAIN))).collect());
                if short.is_none() {
                    add(lines, field, indent + 2);
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                lines.extend((index > 0 && item.is_object()).then(Line::default));
                add(lines, item, indent);
            }
        }
        _ => {
            let all = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            lines.extend(all.lines().map(|line| text::line(format!("{:indent$}{line}", ""), PLAIN)));
        }
    }
}
