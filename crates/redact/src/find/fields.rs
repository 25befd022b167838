//! Secrets that follow their name: variables, fields, headers, query parameters and long flags.

use std::ops::Range;

use super::extent::{JUDGED, Syntax, Value, starts_field};
use super::names::{self, Meaning, STEMS};
use super::quotes::Quote;
use super::shape::{
    byte_at, byte_before, contains, is_name_byte, is_one_of, is_random, is_space, is_word, line_after,
    line_before, reads_as_words, run_end, run_start, starts_with_ignoring_case, words,
};
use super::values::{self, Bond};
use super::{Span, kind};

pub const LONGEST_NAME: usize = 80;
const SCHEMES: &str = "basic bearer token negotiate ntlm apikey api-key key bot ssws oauth jwt splunk dpop";

/// Looks at the name around `at`, and returns where the next name may start.
pub fn find(text: &[u8], at: usize, spans: &mut Vec<Span>) -> usize {
    let first = text[at].to_ascii_lowercase();
    if !STEMS.iter().any(|stem| stem.as_bytes()[0] == first && starts_with_ignoring_case(&text[at..], stem)) {
        return at;
    }
    let name = name_around(text, at);
    let end = name.end;
    let Some((start, bond)) = separator(text, &name) else { return end };
    let Some(meaning) = names::meaning(&text[name.clone()]).or_else(|| url_parameter(text, &name)) else {
        return end;
    };
    let field = Field { text, name, meaning: in_context(text, at, meaning), bond };
    if meaning == Meaning::Cookies
        && let Some(end) = cookies(text, start, spans)
    {
        return end;
    }
    field.secret(start).map_or(end, |value| {
        let range = value.whole();
        spans.push(Span::new(range.clone(), values::kind_of(&text[field.name], meaning)));
        range.end
    })
}

/// Without the end of an escape before it, as in `\npassword` and `%22password`.
fn name_around(text: &[u8], at: usize) -> Range<usize> {
    let start = run_start(text, at, LONGEST_NAME, is_name_byte);
    let escape = match (byte_before(text, start), &text[start..at]) {
        (b'\\', [b'n' | b't', ..]) => 1,
        (b'\\', [b'u', b'0', b'0', _, _, ..]) => 5,
        (b'%', [b'0'..=b'9', _, ..]) => 2,
        _ => 0,
    };
    let end = run_end(text, at, LONGEST_NAME, is_name_byte);
    start + escape..end
}

/// `session_id` and the like name a secret only in a URL.
fn url_parameter(text: &[u8], name: &Range<usize>) -> Option<Meaning> {
    let is_parameter = b"?&".contains(&byte_before(text, name.start));
    (is_parameter && is_one_of(&text[name.clone()], "session_id auth_code")).then_some(Meaning::Token)
}

/// A bare `key` is a secret in a URL's query, and after a word such as `API`.
fn in_context(text: &[u8], at: usize, meaning: Meaning) -> Meaning {
    if meaning != Meaning::Doubtful {
        return meaning;
    }
    let qualifier = &text[run_start(text, at, 9, |byte| byte.is_ascii_alphabetic() || byte == b' ')..at];
    let qualifier = qualifier.strip_suffix(b" ").and_then(|words| words.rsplit(|&byte| byte == b' ').next());
    let is_qualified = qualifier.is_some_and(|word| is_one_of(word, "api access secret license master"));
    if is_qualified || b"?&".contains(&byte_before(text, at)) { Meaning::Token } else { meaning }
}

/// Where the value after `name` starts, and how the two are joined.
fn separator(text: &[u8], name: &Range<usize>) -> Option<(usize, Bond)> {
    let skip_spaces = |from| run_end(text, from, 64, is_space);
    let closed = Quote::at(text, name.end).map_or(name.end, |(_, end)| end);
    let closed = run_end(text, closed, 2, |byte| byte == b']');
    let (sign, is_quoted) = (skip_spaces(closed), closed > name.end);
    let is_flag = text[name.start] == b'-';
    if let Some(start) = after_value_label(text, closed) {
        return Some((start, Bond::Firm));
    }
    match &text[sign..] {
        [b':', b':', ..] | [b'=', b'=' | b'~', b' ', ..] => None,
        [b'=', b'=' | b'~', ..] if sign > closed || !is_setting(text, name) => None,
        [b'=', b'>', ..] if sign == closed && !is_quoted && is_setting(text, name) => {
            Some((sign + 1, Bond::Firm))
        }
        [b'=', b'>', ..] | [b':', b'=', ..] => Some((skip_spaces(sign + 2), Bond::Loose)),
        [b'=', ..] if sign == closed => Some((sign + 1, Bond::Firm)),
        [b'-', b'>', b' ', ..] => Some((skip_spaces(sign + 2), Bond::Prose)),
        [b':', b'!'..=u8::MAX, ..] if is_switch(text, name) => Some((sign + 1, Bond::Firm)),
        // With no space or quote, this is as likely `image:tag` or `module:function`.
        [b':', next, ..] if next.is_ascii_alphanumeric() && !is_quoted && !is_flag => {
            Some((sign + 1, Bond::Prose))
        }
        [b'=' | b':', ..] => Some((skip_spaces(sign + 1), Bond::Loose)),
        [b'%', b'3', b'D' | b'd' | b'A' | b'a', ..] if sign == closed => Some((sign + 3, Bond::Loose)),
        [b'>', ..] if opens_element(text, name) => {
            contains(line_after(text, sign, 4096), "</").then_some((sign + 1, Bond::Firm))
        }
        [b',', ..] if sign == closed && (is_quoted || is_flag && is_in_list(text, name)) => {
            Some((skip_spaces(sign + 1), if is_flag { Bond::Firm } else { Bond::Prose }))
        }
        // pytest has cut out the middle of a dictionary.
        [b'.', b'.', b'.', ..] if is_quoted => Some((sign + 3, Bond::Loose)),
        [b'-', b'-', ..] | [b'-', _, b' ', ..] | [b'\n' | b'\r', ..] | [] => None,
        _ if sign == closed => None,
        // The next flag, as in `keytool -storepasswd -new`.
        [b'-', rest @ ..]
            if is_flag && words(rest).next().is_some_and(|word| word.iter().all(u8::is_ascii_lowercase)) =>
        {
            None
        }
        _ if is_quoted => (is_flag && Quote::at(text, sign).is_some()).then_some((sign, Bond::Firm)),
        [b'i', b's', b' ' | b':', ..] => Some((skip_spaces(sign + 3), Bond::Prose)),
        _ if is_flag || is_statement(text, name, sign) => Some((sign, Bond::Firm)),
        _ => Some((sign, Bond::Prose)),
    }
}

/// After the label in `key="password" value="…"` and `{"name": "PASSWORD", "value": "…"}`.
fn after_value_label(text: &[u8], name_end: usize) -> Option<usize> {
    let label = run_end(text, name_end, 20, |byte| b", \"'\\-".contains(&byte));
    let end = run_end(text, label, 16, is_name_byte);
    if !is_one_of(&text[label..end], "value parametervalue") || !b"\"', ".contains(&byte_at(text, name_end)) {
        return None;
    }
    let sign = Quote::at(text, end).map_or(end, |(_, end)| end);
    let is_joined =
        b":=".contains(&byte_at(text, sign)) || text[..label].ends_with(b"--") && sign < text.len();
    is_joined.then(|| run_end(text, sign + 1, 64, is_space))
}

/// Whether the name is spelled as no variable in a program is: `DB_PASSWORD`, `--password`.
fn is_setting(text: &[u8], name: &Range<usize>) -> bool {
    text[name.start] == b'-' || names::is_variable(&text[name.clone()])
}

/// Windows's `/Password:x`.
fn is_switch(text: &[u8], name: &Range<usize>) -> bool {
    matches!(&text[..name.start], [.., b' ' | b'"' | b'\'', b'/']) && is_word(&text[name.clone()])
}

fn opens_element(text: &[u8], name: &Range<usize>) -> bool {
    byte_before(text, run_start(text, name.start, 16, |byte| byte.is_ascii_alphanumeric() || byte == b':'))
        == b'<'
}

fn is_in_list(text: &[u8], name: &Range<usize>) -> bool {
    text[..name.start].ends_with(b", ") && line_before(text, name.start, JUDGED).contains(&b'[')
        || text[..name.start].ends_with(b"[")
}

/// Where a space alone joins the two: `.netrc`, `config set NAME`, a Dockerfile's `ENV`, SQL's `PASSWORD '…'`.
fn is_statement(text: &[u8], name: &Range<usize>, value: usize) -> bool {
    let mut before = line_before(text, name.start, 128).rsplit(|&byte| byte == b' ').skip(1);
    let (last, second_last) = (before.next().unwrap_or_default(), before.next().unwrap_or_default());
    let name = &text[name.clone()];
    let is_sql =
        (name == b"PASSWORD" || is_one_of(last, "with encrypted")) && Quote::at(text, value).is_some();
    is_sql
        || name == b"password" && second_last == b"login"
        || last == b"set" && is_one_of(second_last, "config configure")
        || matches!(last, b"ENV" | b"setx" | b"setenv")
        || is_one_of(name, "requirepass masterauth")
}

struct Field<'a> {
    text: &'a [u8],
    name: Range<usize>,
    meaning: Meaning,
    bond: Bond,
}

impl<'a> Field<'a> {
    fn secret(&self, start: usize) -> Option<Value<'a>> {
        let (text, syntax) = (self.text, self.syntax(start));
        let mut value = match syntax {
            Syntax::Within(_) if self.is_assignment(start) && is_setting(text, &self.name) => {
                Value::bare(text, start, syntax)
            }
            _ => Value::at(text, start, syntax),
        };
        let scheme = value.start..run_end(text, value.start, 12, is_name_byte);
        if byte_at(text, scheme.end) == b' ' && is_one_of(&text[scheme.clone()], SCHEMES) {
            let token = Value::at(text, run_end(text, scheme.end, 8, is_space), Syntax::Word);
            let bond = if self.meaning == Meaning::Authorization { Bond::Firm } else { Bond::Loose };
            if self.holds_secret(&token, bond) {
                return Some(token);
            } else if self.meaning != Meaning::Password {
                return None;
            }
        }
        // OpenSSL and Android's tools take a password as `pass:VALUE`.
        if text[value.start..].starts_with(b"pass:") {
            value.start += "pass:".len();
            return (!values::is_stand_in(value.judged())).then_some(value);
        }
        let bond = self.firmness(&value);
        if !value.is_delimited() && value.judged().contains(&b' ') {
            if values::is_unquoted_phrase(self.meaning, bond, value.judged(), self.may_be_passphrase()) {
                return Some(value);
            }
            value.syntax = Syntax::Word;
            return self.holds_secret(&value, bond.min(self.bond)).then_some(value);
        }
        self.holds_secret(&value, bond).then_some(value)
    }

    fn holds_secret(&self, value: &Value, bond: Bond) -> bool {
        let judged = value.judged();
        let unquoted = match judged {
            [first @ (b'"' | b'\''), inner @ .., last] if first == last => inner,
            _ => judged,
        };
        values::is_secret(self.meaning, bond, unquoted) && !self.is_reference(value, judged)
    }

    fn is_assignment(&self, start: usize) -> bool {
        start == self.name.end + 1 && self.text[self.name.end] == b'='
    }

    /// What the value at `start` stands in, by what precedes its name.
    fn syntax(&self, start: usize) -> Syntax {
        let (text, name) = (self.text, &self.name);
        let is_closed = Quote::at(text, name.end).is_some();
        // The name may be the end of an argument, as in `-p:Password=` and `--set=db.password=`.
        let argument = run_start(text, name.start, 32, |byte| is_name_byte(byte) || b"/:=".contains(&byte));
        let before = line_before(text, name.start, JUDGED);
        let is_joined = text[name.end..start].iter().any(|byte| b":=".contains(byte));
        match before.trim_ascii_end().last() {
            _ if byte_before(text, start) == b'>' && opens_element(text, name) => Syntax::Element,
            _ if !is_closed && byte_at(text, name.end) == b',' => Syntax::Item,
            _ if self.bond == Bond::Prose || !is_joined => Syntax::Word,
            Some(b'?' | b'&') if !before.ends_with(b" ") => Syntax::Query,
            _ if self.is_assignment(start) && self.is_among_fields(before, start) => Syntax::Fields,
            _ => match Quote::before(text, argument).or_else(|| Quote::before(text, name.start)) {
                Some((quote, _)) if !is_closed => Syntax::Within(quote),
                Some(_) => Syntax::Word,
                None if text[name.start] == b'-' => Syntax::Word,
                None => line_syntax(before),
            },
        }
    }

    fn is_among_fields(&self, before: &[u8], start: usize) -> bool {
        let after = line_after(self.text, start, JUDGED);
        before.trim_ascii_end().ends_with(b";") && before.contains(&b'=')
            || memchr::memchr_iter(b';', after).any(|at| starts_field(&after[at + 1..], true))
                && !names::is_variable(&self.text[self.name.clone()])
                && self.text[self.name.start] != b'-'
    }

    fn firmness(&self, value: &Value) -> Bond {
        let (text, name) = (self.text, &self.text[self.name.clone()]);
        let is_data = matches!(value.syntax, Syntax::Fields | Syntax::Query | Syntax::Within(_));
        match self.bond {
            Bond::Prose => Bond::Prose,
            _ if value.is_delimited() => Bond::Literal,
            Bond::Firm if is_data || is_setting(text, &self.name) => Bond::Literal,
            // A property, such as `spring.datasource.password`.
            Bond::Firm if name.contains(&b'.') && !name.starts_with(b"self.") => Bond::Literal,
            Bond::Loose if self.is_yaml(value) => Bond::Firm,
            bond => bond,
        }
    }

    fn is_yaml(&self, value: &Value) -> bool {
        let before = line_before(self.text, self.name.start, 64).trim_ascii_end();
        let follows_word =
            before.last().is_some_and(|byte| byte.is_ascii_lowercase() || b":|".contains(byte));
        byte_at(self.text, self.name.end) == b':'
            && !follows_word
            && line_after(self.text, value.start + value.judged().len(), 8).trim_ascii().is_empty()
            && self.meaning == Meaning::Password
    }

    /// Whether plain words may be the value. After `Password:` they answer a prompt, and after `secret:`
    /// they describe one.
    fn may_be_passphrase(&self) -> bool {
        !matches!(&self.text[self.name.clone()], b"Password" | b"Secret" | b"secret")
    }

    /// Whether the value is the name of something: a variable in code, a Kubernetes secret, a parser's token.
    fn is_reference(&self, value: &Value, judged: &[u8]) -> bool {
        let name = &self.text[self.name.clone()];
        if !judged.iter().all(|&byte| is_name_byte(byte) || byte == b'/') || !reads_as_words(judged) {
            return false;
        }
        let has_digit = judged.iter().any(u8::is_ascii_digit);
        let after = byte_at(self.text, value.start + judged.len());
        let is_data = value.is_delimited() || matches!(value.syntax, Syntax::Fields | Syntax::Item);
        let in_code = !is_data && !names::is_variable(name) && !has_digit;
        let is_own_field = self.bond == Bond::Firm && (name != b"PWD" || value.syntax == Syntax::Fields);
        in_code && (b",)".contains(&after) || names::names_a_secret(judged))
            || is_one_of(name, "secret pass pwd") && !is_own_field
            || self.bond == Bond::Prose && names::is_variable(judged)
    }
}

/// A name begins its line if only a timestamp, a runner's prefix or a word such as `export` stands `before` it.
fn line_syntax(before: &[u8]) -> Syntax {
    if before.last().is_some_and(u8::is_ascii_graphic) {
        return Syntax::Word;
    }
    let mut earlier = words(before).rev().filter(|word| !matches!(*word, b"export" | b"set" | b"ENV"));
    let Some(last) = earlier.next() else { return Syntax::Line };
    let is_stamp =
        last.iter().any(u8::is_ascii_digit) && last.iter().all(|byte| b"0123456789:.-+TZ".contains(byte));
    let is_prefix = is_stamp || matches!(last, b"E" | b"-" | b"#") || b"|]>".contains(&last[last.len() - 1]);
    if last.iter().all(|byte| b"+$".contains(byte)) {
        Syntax::Trace
    } else if is_prefix || !last.is_ascii() || before.ends_with(b"  ") || before.ends_with(b"\t") {
        Syntax::Line
    } else {
        Syntax::Word
    }
}

/// Masks the opaque values in `a=1; b=2`, and returns where the list ends if there is one.
fn cookies(text: &[u8], start: usize, spans: &mut Vec<Span>) -> Option<usize> {
    let (mut next, mut end) = (Value::at(text, start, Syntax::Word).start, None);
    loop {
        let name = next..run_end(text, next, LONGEST_NAME, is_name_byte);
        if name.is_empty() || byte_at(text, name.end) != b'=' || byte_at(text, name.end + 1) <= b'!' {
            return end;
        }
        let range = Value::at(text, name.end + 1, Syntax::Word).whole();
        let value = &text[range.clone()];
        let is_attribute = is_one_of(&text[name], "path domain expires max-age samesite");
        let is_opaque = is_random(value, 8) || value.len() >= 8 && !is_word(value);
        if is_opaque && !is_attribute && !values::is_stand_in(value) {
            spans.push(Span::new(range.clone(), kind::COOKIE));
        }
        end = Some(range.end);
        next = run_end(text, range.end, 4, |byte| b"\"; ".contains(&byte));
        if !text[range.end..next].contains(&b';') {
            return end;
        }
    }
}
