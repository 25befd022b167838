//! Changes one key of a file, and keeps its comments and layout.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use super::file::{self, ConfigError, Problem, Setting};
use super::keys::{self, Lookup, Shape};
use super::slot;

/// The text that the file should have once `name` is `value`. A missing file counts as a new one.
pub fn set(path: &Path, name: &str, value: &str) -> Result<String, ConfigError> {
    let text = match file::read(path) {
        Err(Problem::Unreadable(error)) if error.kind() == io::ErrorKind::NotFound => {
            Ok(format!("version: {}\n", keys::VERSION))
        }
        text => text,
    };
    text.and_then(|text| edited(&text, setting(name, value)?)).map_err(|problem| problem.at(path))
}

fn setting(name: &str, text: &str) -> Result<Setting, Problem> {
    let path = keys::split(match name {
        "provider" => "llm.provider",
        "model" => "llm.model",
        "redact" => "redact.enabled",
        name => name,
    });
    let key = match keys::lookup(&path) {
        Lookup::Key(key) => key,
        Lookup::Section => return Err(Problem::value(&path, "is a section; name a key inside it")),
        Lookup::Unknown => {
            return Err(Problem::value(&path, format!("cannot be set: {}", file::unknown_key(&path))));
        }
    };
    let mut value = match key.shape {
        Shape::Secret => {
            return Err(Problem::value(&path, "is a secret, which Hound does not write to a file"));
        }
        Shape::Text => json!(text),
        _ => serde_saphyr::from_str(text).unwrap_or_else(|_| json!(text)),
    };
    key.respell(&mut value);
    let setting = Setting { path, value, key };
    setting.check().map(|()| setting)
}

fn edited(text: &str, mut setting: Setting) -> Result<String, Problem> {
    let before = file::parse(text)?;
    let mut expected = file::with_redact_section(before.clone());
    *slot(&mut expected, &setting.path) = setting.value.clone();
    if setting.path[0] == "redact" && before["redact"].is_boolean() {
        let only_the_flag = setting.key.shape == Shape::Flag;
        setting.path.truncate(1);
        if !only_the_flag {
            setting.value = expected["redact"].clone();
        }
    }

    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    put(&mut lines, &setting.path, &setting.value);
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let result = lines.join(newline) + newline;
    // Editing by lines cannot follow flow style or anchors, so the parser has the last word.
    if file::parse(&result).is_ok_and(|after| file::with_redact_section(after) == expected) {
        Ok(result)
    } else if text.contains('#') {
        Err(Problem::Layout)
    } else {
        serde_saphyr::to_string(&expected).map_err(|_| Problem::Layout)
    }
}

/// Sets `path` in block-style YAML.
pub fn put(lines: &mut Vec<String>, path: &[String], value: &Value) {
    let (mut block, mut indent) = (0..lines.len(), 0);
    for (depth, name) in path.iter().enumerate() {
        let content: Vec<usize> = block.clone().filter(|&at| is_content(&lines[at])).collect();
        indent = content.first().map_or(indent, |&at| indent_of(&lines[at]));
        let mut siblings = content.iter().copied().filter(|&at| is_key_at(&lines[at], indent));
        let Some((at, key_end)) = siblings.by_ref().find_map(|at| Some((at, key_end(&lines[at], name)?)))
        else {
            let at = content.last().filter(|_| depth > 0).map_or(block.end, |last| last + 1);
            lines.splice(at..at, new_lines(&path[depth..], value, indent));
            return;
        };
        let next = siblings.next().unwrap_or(block.end);
        let end = content.iter().rfind(|&&line| line < next).map_or(next, |last| last + 1);
        let (key, rest) = lines[at].split_at(key_end);
        let comment = trailing_comment(rest);
        if depth + 1 == path.len() {
            let line = format!("{key} {}{comment}", scalar(value));
            lines.splice(at..end, [line]);
            return;
        }
        if rest.trim_start().starts_with("{}") {
            lines[at] = format!("{key}{comment}");
        }
        (block, indent) = (at + 1..end, indent + 2);
    }
}

fn new_lines(path: &[String], value: &Value, indent: usize) -> Vec<String> {
    let line = |(depth, name): (usize, &String)| {
        let value = if depth + 1 == path.len() { format!(" {}", scalar(value)) } else { String::new() };
        format!("{}{}:{value}", " ".repeat(indent + 2 * depth), scalar(&json!(name)))
    };
    path.iter().enumerate().map(line).collect()
}

/// JSON is YAML; simple words do without the quotes.
fn scalar(value: &Value) -> String {
    let is_word = |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    let reads_back = |text: &&str| serde_saphyr::from_str::<Value>(text).is_ok_and(|read| read == *value);
    value.as_str().filter(is_word).filter(reads_back).map_or_else(|| value.to_string(), str::to_owned)
}

/// Where the line's `name:` ends, if that is its key.
fn key_end(line: &str, name: &str) -> Option<usize> {
    let key = line.trim_start();
    let rest =
        ["", "'", "\""].iter().find_map(|quote| key.strip_prefix(&format!("{quote}{name}{quote}:")))?;
    (rest.is_empty() || rest.starts_with(' ')).then_some(line.len() - rest.len())
}

/// The comment after a value, with the spaces before it.
fn trailing_comment(value: &str) -> &str {
    let unquoted = |&at: &usize| ['"', '\''].iter().all(|&quote| value[..at].matches(quote).count() % 2 == 0);
    value
        .match_indices(" #")
        .map(|(at, _)| at)
        .find(unquoted)
        .map_or("", |at| &value[value[..at].trim_end().len()..])
}

fn is_content(line: &str) -> bool {
    !matches!(line.trim_start().chars().next(), None | Some('#')) && line != "---"
}

/// A list may be indented no deeper than its key.
fn is_key_at(line: &str, indent: usize) -> bool {
    indent_of(line) == indent && !line.trim_start().starts_with("- ")
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(text: &str, name: &str, value: &str) -> Result<String, Problem> {
        edited(text, setting(name, value)?)
    }

    #[test]
    fn an_edit_touches_only_its_own_lines() {
        let cases = [
            ("# top\nllm:\n  model: auto  # why\n", "model", "gpt-5", "# top\nllm:\n  model: gpt-5  # why\n"),
            (
                "llm:\r\n    model: a\r\n#x\r\n",
                "provider",
                "groq",
                "llm:\r\n    model: a\r\n    provider: groq\r\n#x\r\n",
            ),
            ("components: {} # own\n", "components.a/*.py", "1", "components: # own\n  \"a/*.py\": \"1\"\n"),
            ("redact: true # on\n", "redact", "false", "redact: false # on\n"),
            (
                "redact:\n  patterns:\n  - a\n# end\n",
                "redact.patterns",
                "[b]",
                "redact:\n  patterns: [\"b\"]\n# end\n",
            ),
            ("# only\n", "trust.source_class", "fork_pr", "# only\ntrust:\n  source_class: fork_pr\n"),
        ];
        for (text, name, value, expected) in cases {
            assert_eq!(after(text, name, value).unwrap(), expected);
        }
    }

    #[test]
    fn adding_patterns_keeps_the_short_form_of_redact() {
        let document = file::parse(&after("redact: false\n", "redact.patterns", "[a]").unwrap()).unwrap();
        assert_eq!(document, json!({"redact": {"enabled": false, "patterns": ["a"]}}));
    }

    #[test]
    fn flow_style_is_rewritten_only_when_no_comment_is_lost() {
        let document = file::parse(&after("llm: {model: a}\n", "provider", "b").unwrap()).unwrap();
        assert_eq!(document, json!({"llm": {"model": "a", "provider": "b"}}));
        assert!(matches!(after("llm: {model: a} # mine\n", "provider", "b"), Err(Problem::Layout)));
    }
}
