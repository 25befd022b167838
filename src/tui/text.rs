//! Styles, and text that is safe to put on the screen.

use std::borrow::Cow;

use hound_app::render::escape;
use jiff::Timestamp;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
pub const REVERSED: Style = Style::new().reversed();
pub const RED: Style = Style::new().red();
pub const GREEN: Style = Style::new().green();
pub const YELLOW: Style = Style::new().yellow();
pub const CYAN: Style = Style::new().cyan();

/// One line that a terminal does not act on. No CI runner reads the screen, so its marks stay as they are.
pub fn inert(text: &str) -> String {
    escape::line(text).replace(r"##\[", "##[")
}

pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(inert(text.as_ref()), style)
}

pub fn line(text: impl AsRef<str>, style: Style) -> Line<'static> {
    span(text, style).into()
}

/// Exactly `width` columns, with a mark where the end was.
pub fn column(text: &str, width: usize) -> String {
    let text = inert(&escape::clip(text, 4 * width + 1));
    let kept = match text.width() > width {
        true => Cow::Owned(format!("{}…", start_of(&text, width.saturating_sub(1)))),
        false => Cow::Borrowed(text.as_str()),
    };
    format!("{kept}{}", " ".repeat(width.saturating_sub(kept.width())))
}

/// Like [`column`], for a path or a test's name, whose end says most.
pub fn column_by_end(text: &str, width: usize) -> String {
    let text = inert(text);
    if text.width() <= width {
        return column(&text, width);
    }
    let backwards: String = text.chars().rev().collect();
    let end: String = start_of(&backwards, width.saturating_sub(1)).chars().rev().collect();
    column(&format!("…{end}"), width)
}

fn start_of(text: &str, width: usize) -> &str {
    let mut used = 0;
    let overflows = |(_, char): &(usize, char)| {
        used += char.width().unwrap_or(0);
        used > width
    };
    text.char_indices().find(overflows).map_or(text, |(at, _)| &text[..at])
}

/// What `render` has made for a terminal. It escapes all else, so each code is one of its own styles.
pub fn from_ansi(rendered: &str) -> Vec<Line<'static>> {
    let styled = |text: &str| {
        let (mut parts, mut style) = (text.split("\x1b["), PLAIN);
        let first = parts.next().map(|text| span(text, style));
        let rest = parts.map(|part| {
            let (code, text) = part.split_once('m').unwrap_or(("", part));
            style = match code {
                "1" => style.patch(BOLD),
                "2" => style.patch(DIM),
                "31" => style.patch(RED),
                "32" => style.patch(GREEN),
                "33" => style.patch(YELLOW),
                _ => PLAIN,
            };
            span(text, style)
        });
        first.into_iter().chain(rest).collect()
    };
    rendered.lines().map(styled).collect()
}

/// Headings, code and emphasis as styles, in place of their marks.
pub fn from_markdown(markdown: &str) -> Vec<Line<'static>> {
    let mut fence = 0;
    let styled = |text: &str| {
        let ticks = text.len() - text.trim_start_matches('`').len();
        let is_fence = ticks >= fence.max(3) && !text[ticks..].contains('`');
        if is_fence && (fence == 0 || text.len() == ticks) {
            fence = if fence == 0 { ticks } else { 0 };
            return None;
        }
        Some(match text.strip_prefix('#') {
            _ if fence > 0 => line(format!("  {text}"), if text.contains(" ┃ ") { RED } else { PLAIN }),
            Some(heading) => inline(heading.trim_start_matches(['#', ' ']), BOLD.underlined()),
            None => inline(text, PLAIN),
        })
    };
    markdown.lines().filter_map(styled).collect()
}

fn inline(mut text: &str, base: Style) -> Line<'static> {
    let (mut spans, mut is_bold) = (Vec::new(), false);
    while !text.is_empty() {
        let (prose, rest) = text.split_at(text.find('`').unwrap_or(text.len()));
        for (index, part) in prose.split("**").enumerate() {
            is_bold ^= index > 0;
            spans.push(span(part, if is_bold { base.patch(BOLD) } else { base }));
        }
        let inner = rest.trim_start_matches('`');
        let (code, after) = inner.split_once(&rest[..rest.len() - inner.len()]).unwrap_or((inner, ""));
        spans.push(span(code.trim(), base.patch(CYAN)));
        text = after;
    }
    spans.into()
}

/// Breaks after a space where it can. Further rows keep the margin of the first.
pub fn wrap(line: &Line<'static>, width: usize) -> Vec<Line<'static>> {
    if line.width() <= width {
        return vec![line.clone()];
    }
    let cells: Vec<_> = line.iter().flat_map(|it| it.content.chars().map(|char| (char, it.style))).collect();
    let hanging = margin(line).min(width / 2);
    let (mut rows, mut rest) = (Vec::new(), cells.as_slice());
    while !rest.is_empty() {
        let indent = if rows.is_empty() { 0 } else { hanging };
        let mut used = indent;
        let fits = |cell: &&(char, Style)| {
            used += cell.0.width().unwrap_or(0);
            used <= width
        };
        let most = rest.iter().take_while(fits).count().max(1);
        let after_space = rest[..most].iter().rposition(|cell| cell.0 == ' ').map(|at| at + 1);
        let row;
        (row, rest) =
            rest.split_at(after_space.filter(|&at| most < rest.len() && at > most / 2).unwrap_or(most));
        let runs = row.chunk_by(|a, b| a.1 == b.1);
        let spans = runs.map(|run| Span::styled(run.iter().map(|cell| cell.0).collect::<String>(), run[0].1));
        rows.push(std::iter::once(Span::raw(" ".repeat(indent))).chain(spans).collect());
    }
    rows
}

/// The columns before the text: a dim label, a line's number with its bar, or the indentation.
fn margin(line: &Line) -> usize {
    if let [label, _, ..] = line.spans.as_slice()
        && label.style == DIM
    {
        return label.width();
    }
    let text = line.to_string();
    let after_number = text.trim_start_matches(|char: char| char == ' ' || char.is_ascii_digit());
    let rest = after_number.strip_prefix(['│', '┃']).unwrap_or(&text).trim_start_matches([' ', '-']);
    text.width().saturating_sub(rest.width())
}

/// `now`, `5m`, `3h`, `12d`
pub fn age(then: Timestamp) -> String {
    match (Timestamp::now().as_second() - then.as_second()) / 60 {
        ..=0 => "now".to_owned(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..1440 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_loses_nothing_and_fits_wide_characters() {
        let text = "- 日本語のテスト failed because a_very_long_identifier_without_any_space was missing";
        for width in 8..40 {
            let rows = wrap(&line(text, PLAIN), width);
            assert!(rows.iter().all(|row| row.width() <= width), "{rows:?}");
            assert_eq!(
                rows.iter().map(ToString::to_string).collect::<String>().replace(' ', ""),
                text.replace(' ', "")
            );
            assert_eq!([column(text, width).width(), column_by_end(text, width).width()], [width; 2]);
        }
    }

    #[test]
    fn a_wrapped_line_of_a_log_leaves_its_number_alone() {
        let rows: Vec<_> =
            wrap(&line(" 7 │ one two three", PLAIN), 14).iter().map(ToString::to_string).collect();
        assert_eq!(rows, [" 7 │ one two ", "     three"]);
    }

    #[test]
    fn markdown_keeps_what_is_inside_code() {
        let lines = from_markdown("## `a**b`\n**Fix:** `` `x` ``\n````text\n```\n# kept\n````\nend");
        let lines: Vec<_> = lines.iter().map(ToString::to_string).collect();
        assert_eq!(lines, ["a**b", "Fix: `x`", "  ```", "  # kept", "end"]);
    }
}
