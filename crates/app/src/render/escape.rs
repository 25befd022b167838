//! Keeps text from a log inert wherever it is shown.

use std::borrow::Cow;

/// GitHub, Azure Pipelines and TeamCity obey these anywhere in a line of a job's output.
const RUNNER_COMMANDS: [(&str, &str); 3] =
    [("##[", r"##\["), ("##vso[", r"##vso\["), ("##teamcity[", r"##teamcity\[")];

/// Control characters, and those that reorder or break a line.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line that neither a terminal nor a CI runner acts on.
pub fn line(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => out.push_str("    "),
            '\n' => out.push(' '),
            '\r' => {}
            c if is_active(c) => out.extend(c.escape_default()),
            c => out.push(c),
        }
    }
    if out.contains("##") {
        out = RUNNER_COMMANDS.iter().fold(out, |text, (live, dead)| text.replace(live, dead));
    }
    // GitHub trims a line before it looks for `::command::`.
    if out.trim_start().starts_with("::") {
        out.insert(out.len() - out.trim_start().len(), '\\');
    }
    out
}

/// Like [`line`], keeping the line breaks.
pub fn lines(text: &str) -> String {
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// A line that GitHub's runner obeys, with properties and a message that cannot end it or start another.
pub fn workflow_command(name: &str, properties: &[(&str, String)], message: &str) -> String {
    let property = |(key, value): &(&str, String)| {
        format!("{key}={}", line(value).replace('%', "%25").replace(':', "%3A").replace(',', "%2C"))
    };
    let properties = properties.iter().map(property).collect::<Vec<_>>().join(",");
    let head = format!("{name} {properties}");
    format!("::{}::{}\n", head.trim_end(), lines(message).replace('%', "%25").replace('\n', "%0A"))
}

/// The same JSON value, spelled so that printing it is harmless.
pub fn json(serialised: String) -> String {
    let is_raw = |c: char| c != '\n' && is_active(c);
    let text = if serialised.contains("##") { serialised.replace("##", r"#\u0023") } else { serialised };
    if !text.contains(is_raw) {
        return text;
    }
    text.chars().map(|c| if is_raw(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

/// At most `most` characters, with a mark where the rest was.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most.saturating_sub(1)) {
        Some((at, last)) if at + last.len_utf8() < text.len() => format!("{}…", &text[..at]).into(),
        _ => text.into(),
    }
}

/// A Markdown code span.
pub fn code(text: &str) -> String {
    let text = line(text.trim());
    let fence = "`".repeat(longest_backtick_run(&text) + 1);
    let pad = if text.is_empty() || text.starts_with('`') || text.ends_with('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A fenced Markdown block that no line of `text` can close.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat((longest_backtick_run(text) + 1).max(3));
    format!("{fence}{language}\n{}\n{fence}", lines(text))
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// A sentence for Markdown. Backslashes do not stop mentions, references or links, so every word that could
/// be more than a word becomes a code span. The sentence's own code spans stay.
pub fn prose(text: &str) -> String {
    let text = line(text);
    let (mut rest, mut words) = (text.trim(), Vec::new());
    while !rest.is_empty() {
        let span_end = rest
            .strip_prefix('`')
            .and_then(|inner| inner.find('`'))
            .filter(|&end| end > 0)
            .map(|end| end + 2);
        let from = span_end.unwrap_or(0);
        let end = rest[from..].find(' ').map_or(rest.len(), |at| from + at);
        let word = rest[..end].trim_end_matches(['.', ',', ';', ':']);
        let shown = if span_end == Some(word.len()) {
            code(&word[1..word.len() - 1])
        } else if is_plain(word, words.is_empty()) {
            word.to_owned()
        } else {
            code(word)
        };
        words.push(shown + &rest[word.len()..end]);
        rest = rest[end..].trim_start();
    }
    words.join(" ")
}

fn is_plain(word: &str, starts_line: bool) -> bool {
    let starts_markup = starts_line && !word.is_empty() && !word.starts_with(char::is_alphanumeric);
    let is_link = word.to_ascii_lowercase().contains("www.") || word.starts_with(['/', '%']);
    !starts_markup && !is_link && word.chars().all(|c| c.is_alphanumeric() || ".,;'\"()?-+=%/…".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminals_and_runners_get_nothing_to_obey() {
        assert_eq!(line("a\x1b]0;t\x07b\r\u{9b}\u{202e}"), r"a\u{1b}]0;t\u{7}b\u{9b}\u{202e}");
        assert_eq!(line("  ::add-mask::x"), r"  \::add-mask::x");
        assert_eq!(line("x #\r#[error]y ##vso[task.complete]"), r"x ##\[error]y ##vso\[task.complete]");
        assert_eq!(line("std::vec"), "std::vec");
    }

    #[test]
    fn escaped_json_has_the_same_value() {
        let value = serde_json::json!(["###[error] \\##[x] ####[y] \u{9b} \u{202e}"]);
        let text = json(value.to_string());
        assert!(!text.contains("##") && text.is_ascii(), "{text}");
        assert_eq!(serde_json::from_str::<serde_json::Value>(&text).unwrap(), value);
    }

    #[test]
    fn markdown_gets_no_markup_mention_or_link() {
        let cases = [
            ("Run `cargo fmt --all`, then push.", "Run `cargo fmt --all`, then push."),
            ("ping @team about #12: <img src=x>", "ping `@team` about `#12`: `<img` `src=x>`"),
            ("[x](http://a.test) www.a.test", "`[x](http://a.test)` `www.a.test`"),
            ("/close\n# now", "`/close` `#` now"),
            ("odd ` tick `a`@b", "odd `` ` tick `a`@b ``"),
            ("\\`@a`", "`` \\`@a` ``"),
        ];
        for (text, expected) in cases {
            assert_eq!(prose(text), expected);
        }
        assert_eq!(fenced("text", "````\n@a"), "`````text\n````\n@a\n`````");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!((clip("äöü", 3), clip("äöüß", 3)), ("äöü".into(), "äö…".into()));
    }
}
