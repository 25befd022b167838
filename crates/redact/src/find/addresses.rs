//! E-mail and IP addresses, told apart from `name@version`, four-part versions and `a::b`.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::shape::{
    byte_at, byte_before, ends_with_ignoring_case, is_one_of, is_word, line_before, pieces, run_end,
    run_start,
};
use super::{Span, kind};

const LONG_DOMAINS: &str = "com org net edu gov mil int info biz name pro dev app xyz tech cloud email online site \
    team group company agency digital studio systems software solutions network works space store club live life \
    world codes ninja social test example invalid local localdomain internal corp lan";
/// Two-letter endings that are a file's far more often than a country's.
const EXTENSIONS: &str = "js ts py rb rs go sh md so cc gz xz kt cs hs ml mk db pc ex el pm";
const NETWORK_WORDS: &str = "ip ips ipv host hostname addr address server client peer remote inet tcp udp dial connect \
    connecting connected connection trying ping proxy gateway nameserver dns endpoint ssh listening node upstream";
const VERSION_WORDS: &str = "version versions ver v release rev build installed installing upgrade upgrading \
    downgrade bump section oid driver firmware sdk package";

pub fn email(text: &[u8], at: usize) -> Option<Span> {
    let start = run_start(text, at, 64, |byte| byte.is_ascii_alphanumeric() || b"._%+-".contains(&byte));
    let is_escape = byte_before(text, start) == b'\\' && b"ntr".contains(&text[start]);
    let start = run_end(text, start + usize::from(is_escape), 64, |byte| b"._%+-".contains(&byte));
    let end = run_end(text, at + 1, 255, |byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    let end = run_start(text, end, 255, |byte| b".-".contains(&byte));
    let (user, domain) = (&text[start..at], &text[at + 1..end]);
    let ending = &domain[memchr::memrchr(b'.', domain)? + 1..];
    let (before, after) = (byte_before(text, start), byte_at(text, end));
    let is_bracketed = before == b'<' && after == b'>';
    let is_domain = is_word(ending)
        && (is_bracketed
            || is_one_of(ending, LONG_DOMAINS)
            || ending.len() == 2 && !is_one_of(ending, EXTENSIONS));
    let release = domain.strip_prefix(b"v").unwrap_or(domain);
    let digits = run_end(release, 0, 8, |byte| byte.is_ascii_digit());
    let is_version =
        digits > 0 && release[digits..].starts_with(b".") && byte_at(release, digits + 1).is_ascii_digit();
    let is_other =
        is_one_of(user, "git hg this") || is_version || b"(_".contains(&after) || is_ssh_algorithm(domain);

    (!user.is_empty() && is_domain && !is_other).then(|| Span::new(start..end, kind::EMAIL))
}

fn is_ssh_algorithm(domain: &[u8]) -> bool {
    is_one_of(domain, "openssh.com libssh.org")
}

/// The IPv4 address whose first dot is at `dot`.
#[inline]
pub fn ipv4(text: &[u8], dot: usize) -> Option<Span> {
    if !byte_before(text, dot).is_ascii_digit() {
        return None;
    }
    let digits_end = |from| run_end(text, from, 4, |byte| byte.is_ascii_digit());
    let end = (0..3).try_fold(dot, |at, _| (byte_at(text, at) == b'.').then(|| digits_end(at + 1)))?;
    let start = run_start(text, dot, 4, |byte| byte.is_ascii_digit());
    let address: Ipv4Addr = str::from_utf8(&text[start..end]).ok()?.parse().ok()?;
    let [first, ..] = address.octets();
    // Link-local addresses are the clouds' fixed services, and the top of the range is masks and multicast.
    let is_nobodys = first == 0 || first >= 224 || address.is_loopback() || address.is_link_local();
    let (before, after) = (line_before(text, start, 48), &text[end..]);
    (!is_nobodys && !is_part_of_name(before, after) && !is_version(address, before, after))
        .then(|| Span::new(start..end, kind::IP))
}

fn is_part_of_name(before: &[u8], after: &[u8]) -> bool {
    let joins_before = match before {
        [.., b'\\', b'n' | b't'] | [.., b'.', b'.'] => false,
        [name @ .., b'-'] => {
            name.iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).any(u8::is_ascii_alphabetic)
        }
        [.., last, b'=', b'='] if last.is_ascii_alphanumeric() => true,
        [.., last] => last.is_ascii_alphanumeric() || b"._".contains(last),
        [] => false,
    };
    joins_before
        || match after {
            [b'.' | b'_' | b'+' | b'~', next, ..] => next.is_ascii_alphanumeric(),
            [b'-', rest @ ..] => {
                let next = &rest[..run_end(rest, 0, 15, |byte| byte.is_ascii_digit() || byte == b'.')];
                byte_at(rest, 0).is_ascii_alphanumeric() && next.split(|&byte| byte == b'.').count() != 4
            }
            [next, ..] => next.is_ascii_alphabetic(),
            [] => false,
        }
}

fn is_version(address: Ipv4Addr, before: &[u8], after: &[u8]) -> bool {
    let port = after.strip_prefix(b":").map_or(0, |rest| run_end(rest, 0, 6, |byte| byte.is_ascii_digit()));
    if port >= 2 && !matches!(before, [.., b'a'..=b'z', b':'])
        || before.ends_with(b"//")
        || after.starts_with(b" port ")
    {
        return false;
    }
    let operator = before.trim_ascii_end();
    let is_constraint =
        ["==", ">=", "<=", "~=", "~>", "^", "(="].iter().any(|it| ends_with_ignoring_case(operator, it));
    let is_in_path = matches!(before, [.., b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9', b'/' | b'\\']);
    if address.is_private() && address.octets()[0] != 10 {
        return false;
    }
    let words: Vec<_> = pieces(before).filter(|word| is_word(word)).collect();
    let says = |count, list| words.iter().rev().take(count).any(|word| is_one_of(word, list));
    let is_package = before.ends_with(b" (") && says(5, VERSION_WORDS);
    if says(1, VERSION_WORDS) || is_package || is_constraint && !address.is_private() {
        return true;
    }
    let [a, b, c, d] = address.octets();
    // Versions count up from zero, so their parts are small. Addresses use the whole range.
    let has_small_parts = a < 10 && (b < 32 || c < 10) || a != 10 && a < 32 && b < 32 && c < 32;
    let is_round = a != 10 && (b == 0 && c == 0 || d == 0) && !after.starts_with(b"/");
    let is_network = says(2, NETWORK_WORDS) && !is_in_path;
    !is_network && (has_small_parts || is_round || is_in_path && !address.is_private() && b < 32)
}

/// The IPv6 address whose first colon is at `colon`. Every routable one starts with four digits.
#[inline]
pub fn ipv6(text: &[u8], colon: usize) -> Option<Span> {
    let start = colon.checked_sub(4)?;
    let before = byte_before(text, start);
    if !text[start..colon].iter().all(u8::is_ascii_hexdigit)
        || before.is_ascii_alphanumeric()
        || before == b'_'
    {
        return None;
    }
    let mut end = run_end(text, colon, 48, |byte| byte.is_ascii_hexdigit() || byte == b':');
    if byte_at(text, end).is_ascii_alphanumeric() || byte_at(text, end) == b'_' {
        return None;
    }
    let parse = |end| str::from_utf8(&text[start..end]).ok()?.parse::<Ipv6Addr>().ok();
    if parse(end).is_none() {
        // A port, or the colon before a message.
        end = start + memchr::memrchr(b':', &text[start..end])?;
    }
    let address = parse(end)?;
    let groups = text[start..end].split(|&byte| byte == b':').filter(|group| !group.is_empty()).count();
    let is_assigned =
        address.segments()[0] >> 13 == 1 || address.is_unique_local() || address.is_unicast_link_local();
    (groups == 8 || is_assigned && groups >= 2).then(|| Span::new(start..end, kind::IP))
}
