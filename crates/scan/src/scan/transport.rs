//! Undoes what terminals and runners do to a line: marks of byte order, timestamps, colour and redraws.

use hound_util::simd::{self, Bytes};
use serde::Deserialize;
use serde::de::IgnoredAny;

const ESCAPE: u8 = 0x1b;
const BOM: &[u8] = b"\xEF\xBB\xBF";

/// A line as a person saw it.
#[derive(Debug, Default, Clone, Copy)]
pub struct Clean<'a> {
    pub text: &'a [u8],
    /// What a carriage return painted over. Travis and GitLab keep their marks there.
    pub overwritten: &'a [u8],
    pub colour: Colour,
    /// GitLab split one line of output, and this is its next part.
    pub continues: bool,
    /// The step that `gh run view --log` names before the line.
    pub step: &'a [u8],
    /// `text` is no mere part of the raw line.
    pub is_rewritten: bool,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Colour {
    #[default]
    Plain,
    Red,
    Green,
    Cyan,
}

#[derive(Default)]
pub struct Cleaner {
    visible: Vec<u8>,
    /// The `job<TAB>step<TAB>` of the last line that had one. Lines without a timestamp repeat it.
    label: Vec<u8>,
    unwrapped: String,
}

impl Cleaner {
    pub fn clean<'a>(&'a mut self, raw: &'a [u8]) -> Clean<'a> {
        self.clean_searched(raw, true)
    }

    /// `may_have_control` is false for a line in which no bytes [`are_special`].
    #[inline]
    pub(super) fn clean_searched<'a>(&'a mut self, raw: &'a [u8], may_have_control: bool) -> Clean<'a> {
        let mut line = Clean::default();
        let mut text = without_bom(raw);
        let mut stamped = github_stamp(text);
        if stamped.is_none()
            && let Some(length) = label_length(text, &self.label)
        {
            self.label.clear();
            self.label.extend_from_slice(&text[..length]);
            line.step = text[..length].split(|&byte| byte == b'\t').nth(1).unwrap_or_default();
            text = without_bom(&text[length..]);
            stamped = github_stamp(text);
        }
        if let Some(rest) = stamped {
            (text, line.continues) = gitlab_stream(rest);
        }
        if text.trim_ascii_end().ends_with(b"}")
            && let Some(start) = memchr::memchr(b'{', text)
            && let Some(output) = go_test_output(&text[start..])
        {
            self.unwrapped = String::from_utf8_lossy(&text[..start]).into_owned() + &output;
            (text, line.is_rewritten) = (self.unwrapped.as_bytes(), true);
        }
        text = text.trim_ascii_end();
        if (may_have_control || line.is_rewritten) && next_special(text).is_some() {
            line.is_rewritten = true;
            let start;
            (start, line.colour) = paint(text, &mut self.visible);
            (line.overwritten, text) = self.visible.split_at(start);
            text = text.trim_ascii_end();
        }
        line.text = jenkins_stamp(text).unwrap_or(text);
        line
    }
}

/// Control characters, and the `^` that may stand for one.
#[inline(always)]
pub fn are_special(bytes: Bytes) -> Bytes {
    simd::within(bytes, 0, 0x1f) & !simd::equal(bytes, b'\t') | simd::equal(bytes, b'^')
}

#[inline]
fn next_special(text: &[u8]) -> Option<usize> {
    simd::position(text, are_special)
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// Whether `text` starts like `shape`, in which `0` stands for any digit.
fn starts_like(text: &[u8], shape: &[u8]) -> bool {
    let fits = |(&byte, &want): (&u8, &u8)| if want == b'0' { byte.is_ascii_digit() } else { byte == want };
    text.len() >= shape.len() && text.iter().zip(shape).all(fits)
}

/// The rest after `2026-01-02T03:04:05.1234567Z `, which GitLab and Azure also write.
#[inline(always)]
fn github_stamp(text: &[u8]) -> Option<&[u8]> {
    let head: &[u8; 20] = text.first_chunk()?;
    let punctuated = [head[4], head[7], head[10], head[13], head[16]] == *b"--T::";
    if !punctuated || !head[0].is_ascii_digit() {
        return None;
    }
    // Nearly always seven digits, or GitLab's six.
    let usual = [8, 7].into_iter().find(|length| head[19] == b'.' && text.get(19 + length) == Some(&b'Z'));
    let fraction = usual.unwrap_or_else(|| {
        text[19..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count()
    });
    match &text[19 + fraction..] {
        [b'Z', b' ', rest @ ..] => Some(rest),
        [b'Z'] | [b'Z', b'\r'] => Some(b""),
        _ => None,
    }
}

/// GitLab follows its timestamp with `01O ` or, to continue the last line, `01O+`.
fn gitlab_stream(text: &[u8]) -> (&[u8], bool) {
    match text {
        [b'0', stream, b'O' | b'E', rest @ ..] if stream.is_ascii_hexdigit() => match rest {
            [] | [b'\r'] => (b"", false),
            [join @ (b' ' | b'+'), rest @ ..] => (rest, *join == b'+'),
            _ => (text, false),
        },
        _ => (text, false),
    }
}

/// What the test printed, if this is an event of `go test -json`.
fn go_test_output(text: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Event {
        #[serde(rename = "Action")]
        _action: IgnoredAny,
        #[serde(rename = "Package", alias = "ImportPath")]
        _package: IgnoredAny,
        #[serde(default)]
        output: String,
    }
    let opens_like_one =
        [&b"{\"Time\""[..], b"{\"Action\"", b"{\"ImportPath\""].iter().any(|it| text.starts_with(it));
    opens_like_one.then(|| serde_json::from_slice::<Event>(text).ok())?.map(|event| event.output)
}

/// The Timestamper plug-in writes `[2026-01-02T03:04:05.123Z] `, or `03:04:05 ` in a copied console.
fn jenkins_stamp(text: &[u8]) -> Option<&[u8]> {
    let length = match text.first()? {
        b'[' if starts_like(text, b"[0000-00-00T00:00:00.000Z]") => 26,
        b'[' if starts_like(text, b"[0000-00-00T00:00:00Z]") => 22,
        b'0'..=b'2' if starts_like(text, b"00:00:00") => 8,
        _ => return None,
    };
    match &text[length..] {
        [] => Some(b""),
        [b' ', b' ', rest @ ..] if length == 8 => Some(rest),
        [b' ', rest @ ..] => Some(rest),
        _ => None,
    }
}

fn label_length(text: &[u8], known: &[u8]) -> Option<usize> {
    if !known.is_empty() && text.starts_with(known) {
        return Some(known.len());
    }
    let length = memchr::memchr_iter(b'\t', &text[..text.len().min(512)]).nth(1)? + 1;
    let rest = without_bom(&text[length..]);
    let unnamed = text[..length].ends_with(b"\tUNKNOWN STEP\t");
    (unnamed || github_stamp(rest).is_some() || rest.starts_with(b"##[")).then_some(length)
}

/// Writes the text without escapes to `out`. Returns where its last redraw starts, and that part's colour.
fn paint(mut text: &[u8], out: &mut Vec<u8>) -> (usize, Colour) {
    out.clear();
    let (mut pen, mut start) = (Colour::Plain, 0);
    let mut first_colour = None;
    let mut redraw = false;
    while let Some((&byte, rest)) = text.split_first() {
        text = rest;
        match byte {
            // Jenkins keeps its console notes as concealed text.
            ESCAPE if text.starts_with(b"[8m") => text = &text[memchr::memchr(ESCAPE, text).unwrap_or(3)..],
            ESCAPE => text = skip_escape(text, &mut pen),
            // The GitHub CLI prints an escape character as `^[`.
            b'^' if text.starts_with(b"[[") => text = skip_escape(&text[1..], &mut pen),
            b'\r' => redraw = true,
            0x08 if out.len() > start => drop(out.pop()),
            0..=0x08 | 0x0b..=0x1f => {}
            b' ' | b'\t' if redraw && only_blank_until_return(text) => {
                text = &text[text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()..];
            }
            _ => {
                if std::mem::take(&mut redraw) {
                    out.push(b'\r');
                    (start, first_colour) = (out.len(), None);
                }
                if !byte.is_ascii_whitespace() {
                    first_colour.get_or_insert(pen);
                }
                out.push(byte);
                if first_colour.is_some() {
                    let (plain, rest) = text.split_at(next_special(text).unwrap_or(text.len()));
                    out.extend_from_slice(plain);
                    text = rest;
                }
            }
        }
    }
    let last = &out[start..];
    if redraw && (last.starts_with(b"section_") || last.starts_with(b"travis_")) {
        start = out.len();
    }
    (start, first_colour.unwrap_or_default())
}

/// Progress bars wipe themselves with spaces, which is no reason to forget the text before them.
fn only_blank_until_return(text: &[u8]) -> bool {
    text.iter().find(|byte| !matches!(byte, b' ' | b'\t')).is_none_or(|&byte| byte == b'\r')
}

/// `text` starts just after the escape character.
fn skip_escape<'a>(text: &'a [u8], pen: &mut Colour) -> &'a [u8] {
    match text {
        [b'[', rest @ ..] => {
            let length = rest.iter().take_while(|byte| (b' '..=b'?').contains(byte)).count();
            if rest.get(length) == Some(&b'm') {
                select_colour(&rest[..length], pen);
            }
            rest.get(length + 1..).unwrap_or_default()
        }
        // Titles, links and Buildkite's timestamps run to a bell or to the next escape.
        [b']' | b'_' | b'P', rest @ ..] => &rest[memchr::memchr2(0x07, ESCAPE, rest).unwrap_or(0)..],
        [b'(' | b')', _, rest @ ..] | [b'0'..=b'~', rest @ ..] => rest,
        _ => text,
    }
}

fn select_colour(parameters: &[u8], pen: &mut Colour) {
    let mut codes = parameters.split(|&byte| byte == b';');
    while let Some(code) = codes.next() {
        *pen = match code {
            b"31" | b"91" | b"41" | b"101" => Colour::Red,
            b"32" | b"92" => Colour::Green,
            b"36" => Colour::Cyan,
            b"38" | b"48" => match (codes.next(), codes.next()) {
                (Some(b"5"), Some(b"1" | b"9" | b"160" | b"196")) => Colour::Red,
                (Some(b"2"), _) => codes.nth(1).map_or(*pen, |_| Colour::Plain),
                _ => Colour::Plain,
            },
            b"" | b"0" | b"00" | [b'3' | b'9', _] | b"49" => Colour::Plain,
            _ => *pen,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(raw: &str) -> String {
        String::from_utf8(Cleaner::default().clean(raw.as_bytes()).text.to_vec()).unwrap()
    }

    #[test]
    fn removes_timestamps_and_labels() {
        for raw in [
            "\u{feff}2026-01-02T03:04:05.1234567Z   boom\r",
            "build\tRun tests\t2026-01-02T03:04:05.1234567Z   boom",
            "2026-01-02T03:04:05.123456Z 01E   boom",
            "[2026-01-02T03:04:05.123Z]   boom",
            "\x1b[8mha:////4AbC=\x1b[0m  boom",
            "\x1b_bk;t=1767323045123\x07  boom",
        ] {
            assert_eq!(text(raw), "  boom", "{raw:?}");
        }
    }

    #[test]
    fn unwraps_the_events_of_go_test() {
        assert_eq!(
            text(r#"{"Time":"t","Action":"output","Package":"shop","Output":"FAIL\tshop\n"}"#),
            "FAIL\tshop"
        );
        assert_eq!(text(r#"{"Time":"t","Action":"fail","Package":"shop"}"#), "");
        assert_eq!(text(r#"{"Time":"t","Action":"deny"}"#), r#"{"Time":"t","Action":"deny"}"#);
    }

    #[test]
    fn tabs_in_a_tools_output_are_no_label() {
        assert_eq!(text("ok  \texample.com/shop\t0.1s"), "ok  \texample.com/shop\t0.1s");
    }

    #[test]
    fn keeps_the_last_redraw() {
        assert_eq!(text("10%\r50%\r\x1b[Kerror: no\r    \r"), "error: no");
        assert_eq!(text("spin|\x08/\x08!\0"), "spin!");
    }

    #[test]
    fn reads_colour_also_in_caret_form() {
        let mut cleaner = Cleaner::default();
        let line = cleaner.clean(b"  ^[[1;31merror^[[0m: x^2");
        assert_eq!((line.text, line.colour), (&b"  error: x^2"[..], Colour::Red));
    }

    #[test]
    fn a_runners_hidden_mark_is_not_text() {
        let mut cleaner = Cleaner::default();
        let line = cleaner.clean(b"section_end:1:step_script\r\x1b[0K\r");
        assert_eq!((line.text, line.overwritten), (&b""[..], &b"section_end:1:step_script"[..]));
    }
}
