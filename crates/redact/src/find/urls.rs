//! Credentials inside URLs and connection strings. The host stays: it is the evidence.

use super::extent::starts_field;
use super::shape::{
    byte_at, byte_before, contains, is_name_byte, is_random, is_scrambled, line_after, run_end, run_start,
    starts_with_ignoring_case,
};
use super::values::is_stand_in;
use super::{Span, kind};

const LONGEST_USER_INFO: usize = 4096;
const LONGEST_PASSWORD: usize = 128;
/// The end of a webhook's host, and the start of a path whose rest is the secret.
const WEBHOOKS: [(&str, &str); 11] = [
    ("hooks.slack.com", "/services/"),
    ("hooks.slack.com", "/workflows/"),
    ("hooks.slack.com", "/triggers/"),
    ("discord.com", "/api/webhooks/"),
    ("discordapp.com", "/api/webhooks/"),
    ("webhook.office.com", "/webhookb2/"),
    ("outlook.office.com", "/webhook/"),
    ("hooks.zapier.com", "/hooks/catch/"),
    ("api.netlify.com", "/build_hooks/"),
    ("api.vercel.com", "/v1/integrations/deploy/"),
    ("hc-ping.com", "/"),
];

fn is_url_byte(byte: u8) -> bool {
    byte > b' ' && !matches!(byte, b'"' | b'\'' | b'<' | b'>' | b'`' | b'\\')
}

/// Looks at the URL whose authority starts at `start`, and returns where its host starts.
pub fn find(text: &[u8], start: usize, spans: &mut Vec<Span>) -> usize {
    let end = run_end(text, start, LONGEST_USER_INFO, |byte| is_url_byte(byte) && byte != b'/');
    // JDBC's `db:1433;user=sa;password=…` has fields after its host, and no user before it.
    let host = run_end(text, start, 255, |byte| is_name_byte(byte) || byte == b':');
    let has_port = byte_before(text, run_start(text, host, 5, |byte| byte.is_ascii_digit())) == b':';
    if has_port && byte_at(text, host) == b';' && starts_field(&text[host + 1..], true) {
        return start;
    }
    let Some(at) = raw_password_end(text, start).or_else(|| user_info_end(text, start, end)) else {
        spans.extend(webhook(text, &text[start..end], end));
        return start;
    };
    let colon = memchr::memchr(b':', &text[start..at]).map_or(at, |colon| start + colon);
    let (user, password) = (&text[start..colon], &text[at.min(colon + 1)..at]);
    if is_random(user, 16) && !is_stand_in(user) {
        spans.push(Span::new(start..colon, kind::TOKEN));
    }
    if !is_stand_in(password) && password != b"x-oauth-basic" {
        spans.push(Span::new(colon + 1..at, kind::PASSWORD));
    }
    at + 1
}

/// The `@` after a password that was pasted without encoding, and so may hold anything, even `@` and `/`.
/// It is the first one before what is surely a host, or else the last one before what may be.
fn raw_password_end(text: &[u8], start: usize) -> Option<usize> {
    let colon = run_end(text, start, 128, |byte| is_name_byte(byte) || b"%+@$".contains(&byte));
    let port = run_end(text, (colon + 1).min(text.len()), 6, |byte| byte.is_ascii_digit());
    if byte_at(text, colon) != b':' || text[start..colon].contains(&b'@') && port > colon + 1 {
        return None;
    }
    let line = line_after(text, colon + 1, LONGEST_PASSWORD);
    let is_web = text[..start].ends_with(b"http://") || text[..start].ends_with(b"https://");
    let mut found = None;
    for at in memchr::memchr_iter(b'@', line) {
        let (password, after) = (&line[..at], &line[at + 1..]);
        let host = &after[..run_end(after, 0, 255, is_name_byte)];
        let port_end = run_end(after, after.len().min(host.len() + 1), 5, |byte| byte.is_ascii_digit());
        let has_port = matches!(after[host.len()..], [b':', b'0'..=b'9', ..])
            && !byte_at(after, port_end).is_ascii_alphanumeric();
        let is_host =
            !host.is_empty() && (has_port || b"/?\"' ,;)\\\n".contains(&byte_at(after, host.len())));
        // Otherwise this is a port, with a path or other words after it.
        let is_password = if port > colon + 1 && !byte_at(text, port).is_ascii_alphanumeric() {
            is_scrambled(password) && password.iter().any(|byte| b"!$^*{}|<>`~".contains(byte))
        } else if found.is_some() || password.contains(&b'/') {
            is_random(password, 8)
                || is_scrambled(password)
                || found.is_some() && password.iter().all(|&byte| is_url_byte(byte))
        } else {
            !password.contains(&b' ') || !is_web || is_scrambled(password)
        };
        if is_host && is_password && !contains(password, "://") && !after.starts_with(b"sha256:") {
            found = Some(colon + 1 + at);
            let is_sure = has_port || host == b"localhost" || host.len() >= 6 && host.contains(&b'.');
            if is_sure
                || host.len() >= 2 && password.iter().all(u8::is_ascii_alphanumeric) && password.len() >= 12
            {
                break;
            }
        }
    }
    found
}

/// JDBC's `jdbc:oracle:thin:user/password@host`, from the user on.
pub fn oracle_password(text: &[u8], user: usize) -> Option<Span> {
    let slash = run_end(text, user, 128, is_name_byte);
    let end = run_end(text, slash, LONGEST_PASSWORD, |byte| byte > b' ');
    let at = slash + memchr::memrchr(b'@', &text[slash..end])?;
    (text[slash] == b'/' && !is_stand_in(&text[slash + 1..at]))
        .then(|| Span::new(slash + 1..at, kind::PASSWORD))
}

fn user_info_end(text: &[u8], start: usize, end: usize) -> Option<usize> {
    let authority = &text[start..end];
    let at = memchr::memrchr(b'@', authority).map(|at| start + at).or_else(|| {
        // A password pasted without encoding may hold slashes. A port is all digits.
        let after_colon = &authority[memchr::memchr(b':', authority)? + 1..];
        let port = run_end(after_colon, 0, 6, |byte| byte.is_ascii_digit());
        let is_port = port > 0 && !byte_at(after_colon, port).is_ascii_alphanumeric();
        let at = run_end(text, end, 128, |byte| is_url_byte(byte) && byte != b'@' && byte != b':');
        let is_password =
            !is_port && authority[0] != b'[' && is_random(&text[end - after_colon.len()..at], 8);
        (is_password && byte_at(text, at) == b'@').then_some(at)
    })?;
    (!starts_with_ignoring_case(&text[at..], "@sha256:")).then_some(at)
}

fn webhook(text: &[u8], host: &[u8], path: usize) -> Option<Span> {
    let (_, open) = WEBHOOKS.iter().find(|(known, open)| {
        host.ends_with(known.as_bytes()) && text[path..].starts_with(open.as_bytes())
    })?;
    let start = path + open.len();
    let end = run_end(text, start, 1024, |byte| byte.is_ascii_alphanumeric() || b"/-_@".contains(&byte));
    is_random(&text[start..end], 12).then(|| Span::new(start..end, "webhook"))
}

/// The password before the `@` at `at`, in `user:password@host` with no scheme.
pub fn bare_password(text: &[u8], at: usize) -> Option<Span> {
    let is_go_dsn = text[at..].starts_with(b"@tcp(") || text[at..].starts_with(b"@unix(");
    let start = if is_go_dsn {
        let word = run_start(text, at, LONGEST_PASSWORD, |byte| byte > b' ');
        word + memchr::memchr(b':', &text[word..at])? + 1
    } else {
        run_start(text, at, LONGEST_PASSWORD, |byte| is_url_byte(byte) && !b":@/".contains(&byte))
    };
    // In `"dsn":"app:…` and `mysql://app:…`, the first colon is not the user's.
    let start = match text[start..at] {
        [b'"' | b'\\', ..] | [b'/', b'/', ..] if text[..start].ends_with(b"\":") || text[start] == b'/' => {
            start + memchr::memchr(b':', &text[start..at])? + 1
        }
        _ => start,
    };
    if byte_before(text, start) != b':' || !is_name_byte(byte_before(text, start - 1)) {
        return None;
    }
    let (password, host) = (&text[start..at], &text[at + 1..]);
    let is_generated = is_random(password, 12)
        && !password.split(|&byte| byte == b';').any(|part| starts_field(part, false))
        && password.iter().any(u8::is_ascii_uppercase)
        && !password.iter().any(|byte| b".,[(".contains(byte))
        && byte_at(host, 0).is_ascii_alphanumeric()
        && !host.starts_with(b"sha256:");
    ((is_go_dsn || is_generated) && !is_stand_in(password)).then(|| Span::new(start..at, kind::PASSWORD))
}

/// A Telegram token, `123456789:AA…`, around the colon at `colon`.
pub fn bot_token(text: &[u8], colon: usize) -> Option<Span> {
    if !text[colon..].starts_with(b":AA") {
        return None;
    }
    let start = run_start(text, colon, 12, |byte| byte.is_ascii_digit());
    let end = run_end(text, colon + 1, 64, |byte| is_name_byte(byte) && byte != b'.');
    let is_token = colon - start >= 8 && end - colon > 32 && !contains(&text[colon..end], "AAAA");
    is_token.then(|| Span::new(start..end, "telegram_token"))
}
