//! A line of one program's output, with its level tag and indentation set apart.

use crate::rules::Subject;

/// The length of a line that was wrapped for a terminal.
const WRAPPED_WIDTH: std::ops::Range<usize> = 55..125;

/// The level tag that a tool such as Maven or sbt put before a line.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Level {
    #[default]
    Untagged,
    Info,
    Warning,
    Error,
}

/// How a line stood out, apart from its words.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Emphasis {
    #[default]
    None,
    Red,
    /// The runner showed it as an error.
    Flagged,
    /// A passing run of the same job has it too, so it does not stand out at all.
    Familiar,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Row<'a> {
    pub number: u64,
    /// How many lines of its stream that are not blank come before it.
    pub position: u64,
    pub text: &'a [u8],
    /// `text` without its level tag and indentation.
    pub body: &'a [u8],
    pub indent: usize,
    pub level: Level,
    pub emphasis: Emphasis,
    /// The innermost name among the prefixes that it had.
    pub label: &'a [u8],
}

impl<'a> Row<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let (level, rest) = split_level(text);
        let body = rest.trim_ascii_start();
        let indent = rest[..rest.len() - body.len()].iter().map(|&byte| if byte == b'\t' { 8 } else { 1 });
        Self { text, body, indent: indent.sum(), level, ..Self::default() }
    }

    pub fn is_blank(&self) -> bool {
        self.body.is_empty()
    }

    /// A tool wrapped its message here, in the middle of a sentence.
    pub fn breaks_off(&self) -> bool {
        const DANGLING: &str = "a an and as be but by for from has in is of or that the to type was with";
        let last = self.body.rsplit(|&byte| byte == b' ').next().unwrap_or_default();
        let dangles = last.ends_with(b",")
            || last.ends_with(b"\";")
            || DANGLING.split(' ').any(|it| it.as_bytes() == last);
        let count = |bracket| self.body.iter().filter(|&&byte| byte == bracket).count();
        let is_in_brackets = count(b'(') > count(b')') && last.last().is_some_and(u8::is_ascii_alphabetic);
        WRAPPED_WIDTH.contains(&self.text.len()) && (dangles || is_in_brackets)
    }

    pub fn is_tagged(&self) -> bool {
        self.text.trim_ascii_start().len() != self.body.len()
    }

    pub fn is_relayed(&self) -> bool {
        self.level == Level::Untagged && self.is_tagged()
    }

    pub fn subject(&self) -> Subject<'a> {
        Subject { whole: self.text, body: self.body }
    }

    pub fn starts_with_any(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.body.starts_with(prefix.as_bytes()))
    }

    pub fn contains(&self, needle: &str) -> bool {
        memchr::memmem::find(self.body, needle.as_bytes()).is_some()
    }
}

const LEVEL_TAGS: [(&str, Level); 12] = [
    ("[INFO]", Level::Info),
    ("[info]", Level::Info),
    ("[DEBUG]", Level::Info),
    ("[debug]", Level::Info),
    ("[WARNING]", Level::Warning),
    ("[WARN]", Level::Warning),
    ("[warn]", Level::Warning),
    ("[warning]", Level::Warning),
    ("[ERROR]", Level::Error),
    ("[error]", Level::Error),
    ("[FATAL]", Level::Error),
    ("[Error]", Level::Error),
];

/// What npm, Symfony Flex and Git put before the output of a script or a server.
const RELAYS: [&str; 4] = ["npm ERR!", "npm error", "!! ", "remote:"];

fn split_level(text: &[u8]) -> (Level, &[u8]) {
    let tagged = match text {
        [b'[', ..] => {
            LEVEL_TAGS.iter().find_map(|(tag, level)| Some((*level, text.strip_prefix(tag.as_bytes())?)))
        }
        [b'n' | b'!' | b'r', ..] => {
            let relayed = RELAYS.iter().find_map(|relay| text.strip_prefix(relay.as_bytes()));
            relayed
                .filter(|rest| matches!(rest.first(), None | Some(b' ')))
                .map(|rest| (Level::Untagged, rest))
        }
        // pytest marks the lines of an exception this way.
        [b'E'] | [b'E', b' ', b' ', b' ', ..] => Some((Level::Error, &text[1..])),
        _ => None,
    };
    tagged.map_or((Level::Untagged, text), |(level, rest)| (level, rest.strip_prefix(b" ").unwrap_or(rest)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indentation_is_measured_after_the_level_tag() {
        let row = Row::new(b"[ERROR]   symbol: total");
        assert_eq!((row.level, row.indent, row.body), (Level::Error, 2, &b"symbol: total"[..]));
    }
}
