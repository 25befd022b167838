//! Changes the entries of a quarantine file, and leaves its comments, its indentation and its line ends alone.

use std::path::Path;

use hound_history::gate::QuarantineEntry;
use serde_json::json;

pub fn is_blank(text: &str) -> bool {
    text.lines().all(is_remark)
}

fn is_remark(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

/// A file without entries, below the comments that it has.
pub fn started(comments: &str, path: &Path) -> String {
    match path.extension().is_some_and(|ending| ending == "json") {
        true => json!({"version": "1.0", "quarantine": []}).to_string(),
        false => {
            comments.lines().map(|line| format!("{line}\n")).collect::<String>()
                + "version: \"1.0\"\nquarantine:\n"
        }
    }
}

/// `wanted` has what becomes of each of `old`, and then the entries to add. The caller checks the result.
pub fn apply(text: &str, old: &[QuarantineEntry], wanted: &[Option<QuarantineEntry>]) -> Option<String> {
    if serde_json::from_str::<serde_json::Value>(text).is_ok() {
        let entries: Vec<_> = wanted.iter().flatten().collect();
        return Some(format!("{:#}\n", json!({"version": "1.0", "quarantine": entries})));
    }
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let key = lines
        .iter()
        .position(|line| line.trim_start().to_lowercase().starts_with("quarantine:"))
        .unwrap_or_else(|| {
            lines.push("quarantine:".to_owned());
            lines.len() - 1
        });
    lines[key] = lines[key].replacen(" []", "", 1);
    let is_inside = |line: &String| {
        is_remark(line)
            || indent(line) > indent(&lines[key])
            || (line.trim_start().starts_with('-') && !line.starts_with("---"))
    };
    let length = lines[key + 1..].iter().take_while(|line| is_inside(line)).count();
    // Comments after the last entry belong to what follows, unless they are indented.
    let is_own = |at: &usize| !lines[*at].trim().is_empty() && !lines[*at].starts_with('#');
    let end = (key + 1..=key + length).rev().find(is_own).unwrap_or(key) + 1;
    let depth = (key + 1..end)
        .find(|&at| !is_remark(&lines[at]))
        .map_or(indent(&lines[key]) + 2, |at| indent(&lines[at]));
    let starts: Vec<_> = (key + 1..end)
        .filter(|&at| indent(&lines[at]) == depth && lines[at][depth..].starts_with('-'))
        .collect();
    (starts.len() == old.len()).then_some(())?;

    lines.splice(end..end, wanted[old.len()..].iter().flatten().flat_map(|entry| written(entry, depth)));
    for (at, &start) in
        starts.iter().enumerate().rev().filter(|&(at, _)| wanted[at].as_ref() != Some(&old[at]))
    {
        let last = (start..starts.get(at + 1).copied().unwrap_or(end))
            .rev()
            .find(|&line| !is_remark(&lines[line]))?;
        // An entry that is renewed keeps the comments within it, above it.
        let remark = |line: &String| {
            Some(format!(
                "{:depth$}#{}",
                "",
                line.split_once(" #").filter(|(before, _)| before.matches(['"', '\'']).count() % 2 == 0)?.1
            ))
        };
        let kept: Vec<_> = wanted[at]
            .iter()
            .flat_map(|entry| lines[start..=last].iter().filter_map(remark).chain(written(entry, depth)))
            .collect();
        lines.splice(start..=last, kept);
    }
    if wanted.iter().all(Option::is_none) {
        lines[key] = lines[key].replacen(':', ": []", 1);
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(lines.join(line_end) + line_end)
}

/// A JSON string is a YAML string too, whatever it holds.
fn written(entry: &QuarantineEntry, depth: usize) -> Vec<String> {
    let fields = json!(entry);
    let fields = fields.as_object().into_iter().flatten().enumerate();
    fields
        .map(|(at, (name, value))| {
            format!("{:depth$}{} {name}: {value}", "", if at == 0 { '-' } else { ' ' })
        })
        .collect()
}
