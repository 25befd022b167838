//! What a block says, put on one line.

use hound_model::ExcerptLine;

use crate::scan::{Row, frames};

/// How assertion libraries begin the lines that hold the two values.
const VALUE_LABELS: [&str; 15] = [
    "expected",
    "received",
    "actual",
    "got:",
    "left:",
    "right:",
    "want:",
    "but was",
    "but got:",
    "with expansion:",
    "but:",
    "which is:",
    "symbol:",
    "found",
    "required:",
];

/// Borders, comment signs and links of a chain, which say nothing once a line stands alone.
const LINE_MARKS: [&str; 8] = ["│", "| ", "# ", "> ", "=> ", "---> ", "Caused by: ", "[cause]: "];

#[derive(Default)]
pub struct Wording {
    /// The headline, with what it announces if it ends in a colon.
    pub headline: String,
    /// The rest of a sentence that was wrapped, and then in brackets: an assertion's values, or what a compiler wrote under the faulty code.
    pub particulars: String,
}

pub fn of(lines: &[ExcerptLine], number: u64) -> Wording {
    let mut rest = lines.iter().skip_while(|line| line.line != number).map(body);
    let mut headline = rest.next().unwrap_or_default();
    let mut below: Vec<String> =
        rest.take(12).take_while(|line| !frames::looks_like_frame(line.as_bytes())).collect();
    if headline.ends_with(':') && !below.is_empty() {
        headline = format!("{headline} {}", below.remove(0));
    }
    let wrapped = lines.iter().skip_while(|line| line.line != number).take(3.min(below.len()));
    let wrapped = wrapped.take_while(|line| Row::new(line.text.as_bytes()).breaks_off()).count();
    let sentence: String = below.drain(..wrapped).map(|line| format!(" {line}")).collect();
    // TAP writes a long value as a YAML block: `expected: |-`, and the value on the lines up to the next key.
    while let Some(at) = below.iter().position(|line| has_label(line) && line.ends_with(": |-")) {
        let is_key =
            |line: &String| has_label(line) || line.starts_with("at: ") || line.starts_with("stack: ");
        let length = below[at + 1..].iter().take_while(|line| !is_key(line)).count();
        let value: Vec<_> = below.drain(at + 1..at + 1 + length).collect();
        below[at] = format!("{}{} ", below[at].trim_end_matches("|-"), value.join(" ")).trim_end().to_owned();
    }
    // A label may have its value on the next line.
    for at in (1..below.len()).rev() {
        if below[at - 1].ends_with(':') && has_label(&below[at - 1]) && !has_label(&below[at]) {
            let value = below.remove(at);
            below[at - 1] += &format!(" {value}");
        }
    }
    let values: Vec<&str> =
        below.iter().take(6).map(String::as_str).filter(|line| is_value(line)).take(2).collect();
    let said = if values.is_empty() {
        below.iter().find_map(|line| caret_label(line)).map(str::to_owned)
    } else {
        Some(values.join(", "))
    };
    Wording { headline, particulars: sentence + &said.map(|said| format!(" ({said})")).unwrap_or_default() }
}

fn is_value(line: &str) -> bool {
    has_label(line) && line.contains(':') && !line.ends_with(':')
}

fn has_label(line: &str) -> bool {
    let line = line.to_lowercase();
    VALUE_LABELS.iter().any(|label| line.starts_with(label))
}

/// The words in `| ^^^ expected u64, found u32`.
fn caret_label(line: &str) -> Option<&str> {
    let label = line.strip_prefix('^')?.trim_start_matches('^').strip_prefix(' ')?;
    Some(label).filter(|label| {
        label.starts_with(char::is_alphabetic) && !label.starts_with("help:") && label.contains('`')
    })
}

fn body(line: &ExcerptLine) -> String {
    let body = String::from_utf8_lossy(Row::new(line.text.as_bytes()).body);
    let unmarked = LINE_MARKS
        .iter()
        .fold(body.as_ref(), |text, mark| text.strip_prefix(mark).unwrap_or(text).trim_start());
    unmarked.split_whitespace().collect::<Vec<_>>().join(" ")
}
