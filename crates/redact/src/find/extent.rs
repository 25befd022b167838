//! How far a value reaches. Every matcher asks here.
//!
//! A password may hold any character, so no character ends one by itself. The syntax around it does:
//!
//! ```text
//! + export 'DB_PASSWORD=a b;c'\''d'      the quote that opened before the name
//! Server=db;Password=a b&c;Encrypt=true   the next field
//! DB_PASSWORD=a b "c"                     the end of the line, which the name began
//! DB_PASSWORD=a;b psql -h db              the space, since a command follows
//! ```

use std::ops::Range;

use super::quotes::{Quote, Step};
use super::shape::{
    byte_at, byte_before, is_name_byte, is_one_of, is_pronounceable, is_scrambled, is_space, is_word,
    line_after, line_before, pieces, reads_as_words, run_end, words,
};
use super::values::{is_message_word, is_stand_in};

/// How much of a value decides whether it is a secret.
pub const JUDGED: usize = 256;
const PROGRAMS: &str = "ansible ansible-playbook aws az bash bundle cargo curl docker dotnet env exec flyway gcloud \
    gh git go gradle helm java kubectl make mongosh mvn mysql mysqldump node npm npx pg_dump pg_restore php pip \
    pnpm poetry psql pytest python python3 rails rake redis-cli restic ruby sh sqlcmd sudo terraform tox twine uv yarn";

/// What a value stands in, unless it has quotes of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// A word of a command or a message.
    Word,
    /// A parameter of a URL.
    Query,
    /// A field of a connection string: `a=1;b=2`.
    Fields,
    /// An item of a list without quotes, as Java prints one: `[a, b]`.
    Item,
    /// The content of an XML element.
    Element,
    /// The rest of a line, as in YAML and the output of `env`.
    Line,
    /// The rest of a line that a shell has traced. Some shells quote nothing.
    Trace,
    /// The rest of a string that opened before the value's name.
    Within(Quote),
    Quoted(Quote),
    /// ODBC's `{a;b}`.
    Braced,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    text: &'a [u8],
    pub start: usize,
    pub syntax: Syntax,
}

impl<'a> Value<'a> {
    /// The value at `start`, without any quotes of its own.
    pub fn at(text: &'a [u8], start: usize, syntax: Syntax) -> Self {
        let is_prefixed = matches!(&text[start..], [b'b' | b'u' | b'r' | b'N' | b'$', b'"' | b'\'', ..]);
        match (syntax, Quote::at(text, start + usize::from(is_prefixed))) {
            (Syntax::Element, _) if text[start..].starts_with(b"<![CDATA[") => {
                Self::bare(text, start + "<![CDATA[".len(), syntax)
            }
            (Syntax::Fields, _) if is_braced(line_after(text, start, JUDGED)) => {
                Self::bare(text, start + 1, Syntax::Braced)
            }
            (Syntax::Within(outer), Some((quote, _))) if quote == outer => Self::bare(text, start, syntax),
            (Syntax::Element, _) | (_, None) => Self::bare(text, start, syntax),
            (_, Some((quote, end))) => Self::bare(text, end, Syntax::Quoted(quote)),
        }
    }

    /// The value at `start`, to which a quote there belongs.
    pub fn bare(text: &'a [u8], start: usize, syntax: Syntax) -> Self {
        Self { text, start, syntax }
    }

    /// Whether marks show both of its ends, so that nothing has to be guessed.
    pub fn is_delimited(&self) -> bool {
        matches!(self.syntax, Syntax::Quoted(_) | Syntax::Braced | Syntax::Element)
    }

    pub fn judged(&self) -> &'a [u8] {
        &self.text[self.range(JUDGED)]
    }

    pub fn whole(&self) -> Range<usize> {
        self.range(usize::MAX)
    }

    /// The value, or its first `limit` bytes.
    fn range(&self, limit: usize) -> Range<usize> {
        let text = &self.text[..self.text.len().min(self.start.saturating_add(limit))];
        let (mut end, mut has_spaces) = (self.start, false);
        while end < text.len() && (text[end] >= b' ' || text[end] == b'\t') {
            let step = match self.syntax {
                Syntax::Quoted(quote) | Syntax::Within(quote) => quote.step(text, end),
                _ => Step::Inside(1),
            };
            let length = match step {
                Step::Inside(length) => length,
                Step::Last(length) => return self.start..end + length,
            };
            if !text[end].is_ascii_alphanumeric() && self.ends_at(end) {
                break;
            }
            if is_space(text[end]) && !has_spaces {
                if !self.goes_on_after(end) {
                    break;
                }
                has_spaces = self.syntax != Syntax::Word;
            }
            end += length;
        }
        self.start..if self.is_delimited() { end } else { self.without_punctuation(end) }
    }

    fn ends_at(&self, at: usize) -> bool {
        let (text, rest) = (self.text, &self.text[at..]);
        match (self.syntax, rest) {
            (Syntax::Quoted(_), _) => false,
            (Syntax::Braced, _) => rest[0] == b'}' && closes_braces(text, at),
            (Syntax::Element, _) => is_closing_tag(rest) || rest.starts_with(b"]]>"),
            (Syntax::Item, [b',', b' ', ..]) => true,
            (Syntax::Query, [b'&', next @ ..]) if is_short_parameter(next) => true,
            (_, [b'&' | b';' | b',' | b' ', next @ ..]) => starts_field(next, rest[0] == b';'),
            (Syntax::Line | Syntax::Trace, _) => false,
            (Syntax::Within(quote), [b'\\', ..]) => is_escaped_line_end(text, at, !quote.is_single()),
            (Syntax::Within(_), _) => false,
            (_, [b'\\', ..]) if is_escaped_line_end(text, at, self.follows(b'"')) => true,
            (_, [b'<', ..]) => is_closing_tag(rest),
            _ => Quote::at(text, at).is_some_and(|(_, end)| {
                let is_closing = matches!(text[end - 1], b';' | b'0'..=b'9') || self.follows(text[end - 1]);
                is_closing && !byte_at(text, end).is_ascii_alphanumeric()
            }),
        }
    }

    /// Whether a string with this quote may have opened earlier in the line.
    fn follows(&self, quote: u8) -> bool {
        const REACH: usize = 1024;
        let before = line_before(self.text, self.start, REACH);
        before.len() == REACH || memchr::memchr(quote, before).is_some()
    }

    /// Whether the value's first space is a part of it, and no command or remark follows.
    fn goes_on_after(&self, space: usize) -> bool {
        match self.syntax {
            Syntax::Quoted(_) | Syntax::Braced | Syntax::Element | Syntax::Item => return true,
            Syntax::Word => return byte_before(self.text, space) == b'\\',
            Syntax::Query => return false,
            Syntax::Fields | Syntax::Line | Syntax::Trace | Syntax::Within(_) => {}
        }
        let (first, rest) = (&self.text[self.start..space], line_after(self.text, space, JUDGED));
        // The flags of an outer command say nothing of what stands inside its argument.
        let rest = match self.syntax {
            Syntax::Within(quote) => {
                let inside = Self::bare(self.text, space, Syntax::Quoted(quote)).judged();
                &rest[..inside.len().min(rest.len())]
            }
            _ => rest,
        };
        let Some(second) = words(rest).next() else { return false };
        let is_plain = is_word(first) && reads_as_words(first);
        let has_odd_symbol = rest.iter().any(|byte| b"$%^*~".contains(byte));
        let is_prose = reads_as_words(rest) && !is_scrambled(rest) && !has_odd_symbol;
        let is_remark = !is_plain && is_message_word(second)
            || first.len() >= 20
            || is_stand_in(first) && !is_scrambled(line_after(self.text, self.start, JUDGED))
            || matches!(second, b"#" | b"|" | b">" | b"-");
        !(is_remark && is_prose || is_command(second, rest, self.syntax == Syntax::Trace && !is_plain))
    }

    /// Leaves out what ends the sentence or the list, but not a bracket that the value itself opened.
    fn without_punctuation(&self, mut end: usize) -> usize {
        end = self.start + self.text[self.start..end].trim_ascii_end().len();
        for _ in 0..4 {
            let value = &self.text[self.start..end];
            let count = |bracket| memchr::memchr_iter(bracket, value).count();
            end -= match value.last() {
                Some(b'.') if !value.ends_with(b"..") => 1,
                Some(b',' | b';' | b':') => 1,
                Some(b')') => usize::from(count(b')') > count(b'(')),
                Some(b']') => usize::from(count(b']') > count(b'[')),
                Some(b'}') => usize::from(count(b'}') > count(b'{')),
                _ => 0,
            };
        }
        end
    }
}

/// Whether `rest`, which starts with the word `program`, is a command or the rest of one.
fn is_command(program: &[u8], rest: &[u8], is_expected: bool) -> bool {
    let is_lower_case = |word: &[u8]| {
        word.iter().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_./".contains(byte))
    };
    let is_flag = |word: &[u8]| match word {
        [b'-', b'-', first, ..] => first.is_ascii_lowercase(),
        [b'-', letter] => letter.is_ascii_alphabetic(),
        _ => false,
    };
    let name = &program[..run_end(program, 0, usize::MAX, |byte| !b"\"'\\".contains(&byte))];
    let is_name = name.len() >= 2 && is_lower_case(name) && reads_as_words(name);
    matches!(program, b"&&" | b"||" | b"2>&1")
        || rest.trim_ascii() == b"\\"
        || program.starts_with(b"--") && is_flag(program)
        || is_one_of(name, PROGRAMS)
        || is_name && (name.starts_with(b"./") || name[0] == b'/' || words(rest).any(is_flag))
        || is_name && is_expected && !is_scrambled(rest)
}

/// Whether `text` starts like `host=`, or with `has_spaces` like `User Id=`.
pub fn starts_field(text: &[u8], has_spaces: bool) -> bool {
    let start = usize::from(text.starts_with(b" "));
    let end = run_end(text, start, 48, |byte| is_name_byte(byte) || has_spaces && byte == b' ');
    let name = &text[start..end];
    let is_real_word = |piece: &[u8]| piece.len() >= 4 && is_pronounceable(piece);
    byte_at(text, end) == b'='
        && !(name.contains(&b' ') && name.iter().any(u8::is_ascii_digit))
        && (is_one_of(name, "id db uid pwd ssl tls url app env key sig dsn ttl msg err ts")
            || pieces(name).any(is_real_word) && reads_as_words(name)
            || name.contains(&b'_') && pieces(name).all(|piece| piece.len() >= 2) && name.len() >= 6)
}

fn is_short_parameter(text: &[u8]) -> bool {
    let end = run_end(text, 0, 32, |byte| byte.is_ascii_lowercase() || b"-_".contains(&byte));
    end > 0 && byte_at(text, end) == b'=' || text.starts_with(b"amp;")
}

fn is_closing_tag(text: &[u8]) -> bool {
    text.starts_with(b"</")
        && byte_at(text, run_end(text, 2, 80, |byte| is_name_byte(byte) || byte == b':')) == b'>'
}

/// At `\n`. Outside JSON, where a backslash may be just that, a field or a quote has to follow.
fn is_escaped_line_end(text: &[u8], at: usize, is_json: bool) -> bool {
    let letter = run_end(text, at, 16, |byte| byte == b'\\');
    b"nr".contains(&byte_at(text, letter))
        && byte_before(text, at) != b'\\'
        && (is_json && letter - at == 1
            || starts_field(&text[letter + 1..], false)
            || Quote::at(text, letter + 1).is_some_and(|(_, end)| b",)]}\n".contains(&byte_at(text, end))))
}

fn is_braced(line: &[u8]) -> bool {
    line.starts_with(b"{") && memchr::memchr_iter(b'}', line).any(|at| closes_braces(line, at))
}

/// A brace inside is doubled, so the last of an odd number closes.
fn closes_braces(text: &[u8], at: usize) -> bool {
    b";\"'\\ \r\n".contains(&byte_at(text, at + 1))
        && text[..at].iter().rev().take(JUDGED).take_while(|&&byte| byte == b'}').count() % 2 == 0
}
