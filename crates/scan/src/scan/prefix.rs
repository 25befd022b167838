//! What could be a prefix at the start of a line, by its shape alone. [`super::nesting`] decides which ones are.

use hound_util::simd::{self, equal};

/// No host's or task runner's label is longer, or has more words.
const LONGEST_LABEL: usize = 90;
const MOST_WORDS: usize = 5;
const CALENDAR: &[u8] = b"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun ";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Style {
    /// A time of day, with or without a date, or a bracketed count of seconds.
    Stamp,
    /// `0.345`, as BuildKit counts from a step's start.
    Seconds,
    /// `[cart]`
    Bracket,
    /// `[cart]:`
    BracketAndColon,
    /// `web-1 |` or `shop-1.4.0>`, by the last byte of the mark.
    Bar(u8),
    /// `#14` or `3:`, by the mark.
    Number(u8),
    /// `@shop/cart:test:`, `packages/web test:` or `Step #2 - "check":`
    Compound,
    /// `web:`, which is also how most messages begin.
    Word,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Prefix<'a> {
    pub style: Style,
    /// Without its brackets and marks. Empty for a time.
    pub name: &'a [u8],
    pub is_indented: bool,
    /// The line without it, and without the one space that follows it.
    pub rest: &'a [u8],
}

pub fn of(line: &[u8]) -> Option<Prefix<'_>> {
    let text = line.trim_ascii_start();
    let time = stamp(text).map(|end| (Style::Stamp, end)).or_else(|| Some((Style::Seconds, seconds(text)?)));
    let (style, name, end) = match time {
        Some((style, end)) => (style, &text[..0], end),
        None => bracketed(text).or_else(|| numbered(text)).or_else(|| label(text))?,
    };
    Some(Prefix {
        style,
        name,
        is_indented: text.len() < line.len(),
        rest: text.get(end + 1..).unwrap_or_default(),
    })
}

fn ends_word(text: &[u8], at: usize) -> bool {
    matches!(text.get(at), None | Some(b' ' | b'\t'))
}

pub fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// Where `14:02:11.931`, `[2026-03-14 09:00:00]`, `Mar 14 9:00:00 AM:` or `[  22s]` ends.
fn stamp(text: &[u8]) -> Option<usize> {
    let closing = match text.first()? {
        b'[' => Some(b']'),
        b'(' => Some(b')'),
        b'0'..=b'9' | b'A'..=b'W' => None,
        _ => return None,
    };
    let start = usize::from(closing.is_some());
    let elapsed = || elapsed(&text[start..]).filter(|_| closing == Some(b']'));
    let mut end = start + time_of_day(&text[start..]).or_else(elapsed)?;
    if closing.is_some() {
        end += (text.get(end).copied() == closing).then_some(1)?;
    }
    end += usize::from(text.get(end) == Some(&b':'));
    ends_word(text, end).then_some(end)
}

fn is_clock(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'6', b'0'..=b'9', ..])
}

fn time_of_day(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    // The date, in any order.
    while !is_clock(&text[at..]) {
        at += match *text.get(at).filter(|_| at < 32)? {
            b'0'..=b'9' | b'-' | b'/' | b'.' | b',' | b'_' => 1,
            b' ' | b'T' if at > 0 => 1,
            _ => {
                let word: [u8; 3] = *text[at..].first_chunk()?;
                CALENDAR.as_chunks().0.iter().any(|&[a, b, c, _]| [a, b, c] == word).then_some(3)?
            }
        };
    }
    at += 7;
    if matches!(text[at..], [b'.' | b',' | b':', b'0'..=b'9', ..]) {
        at += 1 + digits(&text[at + 1..]);
    }
    let zone = match text[at..] {
        [b'Z', ..] => 1,
        [b'+' | b'-', b'0' | b'1', _, b':', _, b'0' | b'5', ..]
        | [b' ', b'+' | b'-', b'0' | b'1', _, _, b'0', ..] => 6,
        [b'+' | b'-', b'0' | b'1', _, _, b'0', ..] => 5,
        [b' ', b'A' | b'P', b'M', ..] => 3,
        [b' ', b'U', b'T', b'C', ..] | [b' ', b'G', b'M', b'T', ..] => 4,
        _ => 0,
    };
    Some(at + zone)
}

/// `  22s` or `   12.345678`
fn elapsed(text: &[u8]) -> Option<usize> {
    let length = text.iter().take_while(|byte| matches!(byte, b' ' | b'+' | b'.' | b'0'..=b'9')).count();
    let is_number = text[..length].last()?.is_ascii_digit();
    let has_unit = text.get(length) == Some(&b's');
    (is_number && (has_unit || text[..length].contains(&b'.'))).then_some(length + usize::from(has_unit))
}

fn seconds(text: &[u8]) -> Option<usize> {
    let whole = Some(digits(text)).filter(|&whole| whole > 0 && text.get(whole) == Some(&b'.'))?;
    let end = whole + 1 + Some(digits(&text[whole + 1..])).filter(|&fraction| fraction > 0)?;
    ends_word(text, end).then_some(end)
}

fn bracketed(text: &[u8]) -> Option<(Style, &[u8], usize)> {
    let inner = text.strip_prefix(b"[")?;
    let name = &inner[..memchr::memchr(b']', &inner[..inner.len().min(LONGEST_LABEL)])?];
    // `[ 50%]` and `[3/5]` count work done.
    let is_progress =
        name.iter().any(|byte| b"%/".contains(byte)) && !name.iter().any(u8::is_ascii_alphabetic);
    let has_clock = (0..name.len()).any(|at| is_clock(&name[at..]));
    let has_colon = inner.get(name.len() + 1) == Some(&b':');
    let (style, end) =
        if has_colon { (Style::BracketAndColon, name.len() + 3) } else { (Style::Bracket, name.len() + 2) };
    (!is_progress && !has_clock && ends_word(text, end)).then_some((style, name.trim_ascii(), end))
}

fn numbered(text: &[u8]) -> Option<(Style, &[u8], usize)> {
    let (mark, end) = match text {
        [b'#', rest @ ..] => (b'#', 1 + digits(rest)),
        _ if text.get(digits(text)) == Some(&b':') => (b':', digits(text) + 1),
        _ => return None,
    };
    let name = text[..end].strip_suffix(b":").unwrap_or(&text[..end]);
    (end > 1 && ends_word(text, end)).then_some((Style::Number(mark), name, end))
}

/// A few words up to the first mark that a space follows.
fn label(text: &[u8]) -> Option<(Style, &[u8], usize)> {
    const WIDE_MARKS: [&str; 5] = ["│", "┃", "›", "▸", "»"];
    let (head, mut at) = (&text[..text.len().min(LONGEST_LABEL)], 0);
    let end = loop {
        at += simd::position(&head[at..], |bytes| {
            equal(bytes, b':')
                | equal(bytes, b'|')
                | equal(bytes, b'>')
                | equal(bytes, 0xC2)
                | equal(bytes, 0xE2)
        })?;
        let wide =
            || WIDE_MARKS.iter().find(|mark| text[at..].starts_with(mark.as_bytes())).map(|mark| mark.len());
        let length = if text[at].is_ascii() { Some(1) } else { wide() };
        match length.map(|length| at + length).filter(|&end| ends_word(text, end)) {
            Some(end) => break end,
            None => at += 1,
        }
    };
    let starts_word = |pair: &&[u8; 2]| (pair[0] == b' ') & pair[1].is_ascii_alphanumeric();
    if text[..at].array_windows().filter(starts_word).count() >= MOST_WORDS {
        return None;
    }
    let name = text[..at].trim_ascii_end();
    Some((style_of(name, text[end - 1])?, name, end))
}

fn style_of(name: &[u8], mark: u8) -> Option<Style> {
    if !name.is_empty() && !name.iter().any(u8::is_ascii_alphabetic) {
        // The gutter of a snippet.
        return None;
    }
    if mark != b':' || name.is_empty() {
        return (mark != b'>' || !name.is_empty()).then_some(Style::Bar(mark));
    }
    let mut words = name.split(|&byte| byte == b' ');
    let first = words.next().unwrap_or_default();
    let is_scoped = name[0] == b'@' || name.contains(&b'#');
    let package = first.split(|&byte| byte == b':').next().unwrap_or_default();
    let is_task = package.len() < first.len() && first.len() == name.len() && !package.contains(&b'.');
    let is_folders_script =
        (first == b"." || (first.contains(&b'/') && first[0] != b'/')) && words.count() == 1;
    let is_place = name.rsplit(|&byte| byte == b':').next().is_some_and(|last| digits(last) == last.len());
    Some(if (is_scoped || is_task || is_folders_script) && !is_place { Style::Compound } else { Style::Word })
}

/// The length of the part of `line` that starts like `model`, with any number standing for any other.
pub fn shared_start(model: &[u8], line: &[u8]) -> (usize, usize) {
    let (mut in_model, mut in_line) = (0, 0);
    while let (Some(&one), Some(&other)) = (model.get(in_model), line.get(in_line)) {
        if one.is_ascii_digit() && other.is_ascii_digit() {
            (in_model, in_line) = (in_model + digits(&model[in_model..]), in_line + digits(&line[in_line..]));
        } else if one == other {
            (in_model, in_line) = (in_model + 1, in_line + 1);
        } else {
            break;
        }
    }
    (in_model, in_line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_ends_before_the_text_whatever_that_starts_with() {
        for time in [
            "14:02:11.931",
            "7:59:03 AM:",
            "2026-03-14T09:00:00.12+00:00",
            "[2026/03/14 09:00:00]",
            "Sat Mar 14 09:00:00 UTC",
            "(12:00:00)",
            "[   22s]",
            "0.345",
        ] {
            for rest in ["3 tests failed", "  12 | total", "Error: boom"] {
                let line = format!("{time} {rest}");
                let prefix = of(line.as_bytes()).unwrap();
                assert_eq!((prefix.name, prefix.rest), (&b""[..], rest.as_bytes()), "{line}");
            }
        }
    }

    #[test]
    fn a_label_gives_its_name() {
        for (line, style, name) in [
            ("[cart]: boom", Style::BracketAndColon, "cart"),
            ("web-1   | boom", Style::Bar(b'|'), "web-1"),
            ("shop-1.4.0> boom", Style::Bar(b'>'), "shop-1.4.0"),
            ("#14 boom", Style::Number(b'#'), "#14"),
            ("@shop/web:test:unit: boom", Style::Compound, "@shop/web:test:unit"),
            ("apps/web test: boom", Style::Compound, "apps/web test"),
            ("cart.c:41: boom", Style::Word, "cart.c:41"),
        ] {
            let prefix = of(line.as_bytes()).unwrap();
            assert_eq!(
                (prefix.style, prefix.name, prefix.rest),
                (style, name.as_bytes(), &b"boom"[..]),
                "{line}"
            );
        }
        for line in ["  12 | boom", "[ 50%] Building", "> shop@1.0.0 test", "it is what it is, you see: boom"]
        {
            assert_eq!(of(line.as_bytes()), None, "{line}");
        }
    }
}
