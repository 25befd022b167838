//! The commands by which a job tells its runner that a value is secret, such as `::add-mask::VALUE`.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::find::extent::{Syntax, Value};
use super::find::quotes::Quote;
use super::find::shape::{contains, is_random, is_word, line_after, line_before, words};
use super::find::values::is_stand_in;

/// Every command holds one of these.
pub const MARKS: [&str; 2] = ["add-mask", "vso[task.set"];
/// GitHub's two spellings, and the start of Azure's `setsecret` and `setvariable`.
const COMMANDS: [&str; 3] = ["::add-mask::", "##[add-mask]", "##vso[task.set"];

/// A value that a command names.
pub struct Mask {
    /// Where it stands in the text.
    pub range: Range<usize>,
    /// Without the escapes that it has there.
    pub value: Vec<u8>,
}

/// The values that the commands in `text` name, in order.
pub fn find(text: &[u8]) -> Vec<Mask> {
    static FINDERS: LazyLock<[Finder<'static>; 2]> = LazyLock::new(|| MARKS.map(Finder::new));
    let mut marks: Vec<_> = FINDERS.iter().flat_map(|finder| finder.find_iter(text)).collect();
    marks.sort_unstable();
    let mut masks: Vec<Mask> = Vec::new();
    for mark in marks {
        if masks.last().is_none_or(|last| last.range.end <= mark) {
            masks.extend((2..=3).find_map(|lead| named_at(text, mark.checked_sub(lead)?)));
        }
    }
    masks
}

/// Whether `raw` names a value that is to be masked from there on.
pub fn names_a_mask(raw: &[u8]) -> bool {
    !find(&super::plain::text_of(raw)).is_empty()
}

/// The command may be printed for the runner, traced by a shell, or quoted in a script or a message.
fn named_at(text: &[u8], at: usize) -> Option<Mask> {
    let start = at + command_length(line_after(text, at, 256))?;
    let quote = Quote::before(text, at).map(|(quote, _)| quote);
    let word_before = words(line_before(text, at, 64)).next_back().unwrap_or_default();
    let value = match quote {
        Some(quote) => Value::bare(text, start, Syntax::Quoted(quote)),
        None => Value::at(text, start, Syntax::Word),
    };
    let is_script = quote.is_some_and(|quote| !quote.is_single()) || word_before == b"echo";
    let is_prose = word_before.len() > 1 && is_word(word_before) && word_before != b"echo";
    let is_printed = quote.is_none() && !is_prose && !is_script;
    let head = if is_printed { line_after(text, start, 256) } else { value.judged() };
    let is_expanded = is_script && (contains(head, "${") || contains(head, "$(") || head.starts_with(b"{"));
    if is_stand_in(head) || is_expanded || is_prose && !is_random(head, 8) {
        return None;
    }
    if is_printed {
        let line = line_after(text, start, text.len()).trim_ascii_end();
        return Some(Mask { range: start..start + line.len(), value: unescaped(line, &RUNNER_ESCAPES) });
    }
    let range = value.whole();
    let value = match quote {
        Some(quote) if quote.is_single() => unescaped(&text[range.clone()], &[("'\\''", "'")]),
        _ => text[range.clone()].strip_suffix(b"\\n").unwrap_or(&text[range.clone()]).to_vec(),
    };
    Some(Mask { range, value })
}

const RUNNER_ESCAPES: [(&str, &str); 4] = [("%0D", "\r"), ("%0A", "\n"), ("%AZP25", "%"), ("%25", "%")];

fn unescaped(text: &[u8], escapes: &[(&str, &str)]) -> Vec<u8> {
    let text = String::from_utf8_lossy(text).into_owned();
    escapes.iter().fold(text, |text, (escape, meaning)| text.replace(escape, meaning)).into_bytes()
}

/// The length of the command that starts `line`, up to its value.
fn command_length(line: &[u8]) -> Option<usize> {
    let command = COMMANDS.into_iter().find(|command| line.starts_with(command.as_bytes()))?;
    if !command.starts_with("##vso") {
        return Some(command.len());
    }
    let end = memchr::memchr(b']', line)?;
    let properties = line[command.len()..end].to_ascii_lowercase();
    (properties.starts_with(b"secret") || contains(&properties, "issecret=true")).then_some(end + 1)
}

/// Whether a runner would obey `line`, and so keep it out of its log. It obeys no traced `echo`.
pub fn is_command(line: &[u8]) -> bool {
    command_length(line.trim_ascii_start()).is_some()
}

/// Whether more text could make `line` a command, or has.
pub fn may_become_command(line: &[u8]) -> bool {
    let start = line.trim_ascii_start();
    let agrees = |command: &str| command.bytes().zip(start).all(|(expected, &byte)| expected == byte);
    // A progress bar may start with `##` too.
    (start.len() > 2 || start.starts_with(b":")) && COMMANDS.into_iter().any(agrees)
}
