//! A line of a step's output, without the prefixes that tools put before other tools' output.

use super::transport::starts_like;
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
    /// How many lines of the step that are not blank come before it.
    pub position: u64,
    pub text: &'a [u8],
    /// `text` without its level tag and indentation.
    pub body: &'a [u8],
    pub indent: usize,
    pub level: Level,
    pub emphasis: Emphasis,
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
        WRAPPED_WIDTH.contains(&self.text.len()) && dangles
    }

    pub fn is_relayed(&self) -> bool {
        self.level == Level::Untagged && self.text.trim_ascii_start().len() != self.body.len()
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

/// `[0-1]` or `[chrome 124.0 linux #0-1]`, with which parallel runners name a worker.
fn worker_tag(text: &[u8]) -> Option<usize> {
    let end = text.iter().take(80).position(|&byte| byte == b']')?;
    let id = text[1..end].rsplit(|&byte| byte == b'#').next()?;
    (starts_like(id, b"0-0") && id.len() <= 5).then_some(end + 1)
}

fn split_level(text: &[u8]) -> (Level, &[u8]) {
    let tagged = match text {
        [b'[', ..] => LEVEL_TAGS
            .iter()
            .find_map(|(tag, level)| Some((*level, text.strip_prefix(tag.as_bytes())?)))
            .or_else(|| Some((Level::Untagged, &text[worker_tag(text)?..]))),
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

/// Removes what BuildKit, Compose, Ant, gulp and monorepo runners put before a line.
///
/// Some prefixes look like ordinary text, and count only if `repeats` finds them on a line nearby.
pub fn without_prefix(mut text: &[u8], repeats: impl Fn(&[u8]) -> bool) -> &[u8] {
    if let Some(length) = build_step(text).or_else(|| clock(text)).or_else(|| ant_task(text)) {
        text = &text[length..];
    } else if let Some(length) = task_name(text).filter(|&length| repeats(&text[..length])) {
        text = &text[length..];
    } else {
        return text;
    }
    text.strip_prefix(b" ").unwrap_or(text)
}

fn count(text: &[u8], wanted: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| wanted(byte)).count()
}

/// `#12 0.345` or `#12 ERROR:`. A bare `#12` could be a stack frame.
fn build_step(text: &[u8]) -> Option<usize> {
    let step = count(text.strip_prefix(b"#")?, |byte| byte.is_ascii_digit());
    let rest = text[1 + step..].strip_prefix(b" ").filter(|_| step > 0)?;
    let seconds = count(rest, |byte| byte.is_ascii_digit() || byte == b'.');
    if rest[..seconds].contains(&b'.') && matches!(rest.get(seconds), None | Some(b' ')) {
        Some(step + 2 + seconds)
    } else {
        rest.starts_with(b"ERROR").then_some(step + 1)
    }
}

/// gulp's `[12:00:00]`, fastlane's `[12:00:00]: ▸`, Bazel's `(12:00:00)`, and the Open Build Service's `[   22s]`.
fn clock(text: &[u8]) -> Option<usize> {
    let rest = match text {
        [b'[', b' ', _, _, _, b'0'..=b'9', b's', b']', ..] => return Some(8),
        [b'(', ..] => return starts_like(text, b"(00:00:00) ").then_some(10),
        [b'[', ..] if starts_like(text, b"[00:00:00]") => &text[10..],
        _ => return None,
    };
    let suffix = [": ▸", ":"].into_iter().find(|suffix| rest.starts_with(suffix.as_bytes()));
    Some(10 + suffix.map_or(0, str::len))
}

fn ant_task(text: &[u8]) -> Option<usize> {
    // Ant right-aligns a task's name in eleven columns.
    let name = text.get(..11).filter(|name| name[10] == b']')?.trim_ascii_start().strip_prefix(b"[")?;
    [&b"javac]"[..], b"junit]", b"java]", b"exec]", b"testng]", b"javadoc]"].contains(&name).then_some(11)
}

/// `web-1  |` (Compose), `@shop/web:test:` (Turborepo, Lerna), `packages/web test:` (pnpm),
/// `[0]` (concurrently) and `1:` (CTest).
fn task_name(text: &[u8]) -> Option<usize> {
    let name = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_/@.".contains(&byte);
    let script = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_:".contains(&byte);
    let end_of_script = |start: usize| {
        let end = start + count(&text[start..], script);
        let named = text.get(start).is_some_and(u8::is_ascii_lowercase);
        (named && text[end - 1] == b':' && matches!(text.get(end), None | Some(b' '))).then_some(end)
    };
    match *text {
        [b'[', b'0'..=b'9', b']', ..] => return Some(3),
        [b'1'..=b'9', b':', b' ', ..] => return Some(2),
        [b'1'..=b'9', b'0'..=b'9', b':', b' ', ..] => return Some(3),
        [b'a'..=b'z' | b'@' | b'.', ..] => {}
        _ => return None,
    }
    let first = count(text, name);
    let (word, rest) = text.split_at(first);
    match rest {
        [b':', b' ', ..] | [b':'] if word[0] == b'@' => Some(first + 1),
        [b':', ..] if !word.contains(&b'.') => end_of_script(first + 1),
        [b' ', ..] if rest.trim_ascii_start().starts_with(b"|") => {
            memchr::memchr(b'|', text).map(|bar| bar + 1)
        }
        [b' ', ..] if word.contains(&b'/') || word == b"." => end_of_script(first + 1),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stripped(text: &str, repeated: bool) -> &str {
        str::from_utf8(without_prefix(text.as_bytes(), |_| repeated)).unwrap()
    }

    #[test]
    fn removes_the_prefixes_of_tools_that_run_tools() {
        for prefix in [
            "#12 0.345",
            "[12:00:00]",
            "(12:00:00)",
            "[   22s]",
            "    [javac]",
            "web-1  |",
            "@shop/web:test:unit:",
            "apps/web test:",
        ] {
            assert_eq!(stripped(&format!("{prefix}   boom"), true), "  boom");
        }
    }

    #[test]
    fn leaves_text_that_only_resembles_one() {
        for text in
            ["#3 0x55 in main", "cart.c:41: boom", "cart.py:total: boom", "  12 | boom", "error: boom"]
        {
            assert_eq!(stripped(text, true), text);
        }
        assert_eq!(stripped("db:migrate: boom", false), "db:migrate: boom");
    }

    #[test]
    fn indentation_is_measured_after_the_level_tag() {
        let row = Row::new(b"[ERROR]   symbol: total");
        assert_eq!((row.level, row.indent, row.body), (Level::Error, 2, &b"symbol: total"[..]));
    }
}
