//! Removes the ids that a machine made up from a message, so that its fingerprint survives them.
//!
//! No alphabet marks an id: `Bk3xQ9zT` is one and `utf8mb4` is not. What counts is how random a token looks, and
//! where it stands. After `request id:` or before `.js`, a little randomness is enough. Anywhere else it takes
//! much, and in an assertion a short token is taken for a value that the test computed.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::randomness::{is_word, parts, surplus_bits};

/// What ids are made for, as in `request id`, `traceId` and `X-Correlation-ID`.
const LABELS: &str = "activity build container correlation deployment execution host invocation job message \
    operation ray req request run session span task trace transaction txn upload";
const BUNDLES: &str = "avif bundle chunk cjs css gif ico jpg js map mjs png svg ttf wasm webp woff woff2";
/// Kubernetes draws the end of a pod's name from these, to avoid words.
const POD_ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";
const NAMES_IN_POD_ALPHABET: [&str; 7] = ["https", "http2", "html5", "smtps", "grpcs", "pgsql", "mssql"];

/// `compares` says that the text holds an assertion's values.
pub fn without_ids(text: &str, compares: bool) -> String {
    let lowercase = text.to_ascii_lowercase();
    let names_pod = lowercase.contains("pod") || lowercase.contains("container");
    let in_token = |char: char| char.is_ascii_alphanumeric() || char == '_' || char == '-';
    let (mut kept, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(start) = text[at..].find(in_token).map(|offset| at + offset) {
        let rest = &text[start..];
        let (token, after) = rest.split_at(rest.find(|char| !in_token(char)).unwrap_or(rest.len()));
        // An advisory's id looks drawn at random, and names the cause.
        if token.starts_with("GHSA-") {
            at = start + token.len();
            continue;
        }
        let id = labelled(&lowercase[..start], rest)
            .or_else(|| standard_base64(&text[..start], rest))
            .or_else(|| bundle_hash(&text[..start], token, after))
            .or_else(|| pod_suffix(token, names_pod))
            .or_else(|| temporary_name(token))
            .or_else(|| base64_url(token));
        at = start + token.len().max(id.as_ref().map_or(0, |id| id.end));
        for id in id.map_or_else(|| random_pieces(token, compares), |id| vec![id]) {
            kept += &text[copied..start + id.start];
            copied = start + id.end;
        }
    }
    kept + &text[copied..]
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

fn has_both_cases(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_lowercase()) && text.bytes().any(|byte| byte.is_ascii_uppercase())
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The value at the start of `rest`, if `before`, in small letters, ends with the label of an id.
fn labelled(before: &str, rest: &str) -> Option<Range<usize>> {
    let label = before.trim_end_matches([' ', ':', '=', '"', '\'', '#', '>', '[', '(']);
    let subject = label.strip_suffix("id").map(|subject| subject.trim_end_matches([' ', '-', '_']));
    let is_known = subject
        .is_some_and(|subject| LABELS.split_whitespace().any(|known| subject.ends_with(known)))
        || ["cf-ray", "x-amz-id-2", "x-amz-cf-id", "traceparent"]
            .iter()
            .any(|header| label.ends_with(header));
    let is_vague = ["id", "request", "commit", "revision", "nonce"]
        .iter()
        .any(|word| label.strip_suffix(word).is_some_and(|lead| !lead.ends_with(char::is_alphanumeric)));
    if !is_known && !is_vague {
        return None;
    }
    let in_value = |char: char| {
        char.is_ascii_alphanumeric() || "_-".contains(char) || (is_known && "+/=:.|".contains(char))
    };
    let value = rest[..rest.find(|char| !in_value(char)).unwrap_or(rest.len())].trim_end_matches(['.', ':']);
    let is_id = if is_known {
        value.len() >= 5 && (has_digit(value) || surplus_bits(value) > 0.0)
    } else {
        // Under a plain `id`, `SKU-1001` and `42` are somebody's data.
        value.len() >= 7
            && !value.contains(['-', '_'])
            && parts(value).count() >= 3
            && surplus_bits(value) > 6.0
    };
    is_id.then_some(0..value.len())
}

/// Its `+` or its padding shows that the slashes in it part no folders.
fn standard_base64(before: &str, rest: &str) -> Option<Range<usize>> {
    let in_value = |char: char| char.is_ascii_alphanumeric() || "+/".contains(char);
    if before.ends_with(in_value) {
        return None;
    }
    let value = &rest[..rest.find(|char| !in_value(char)).unwrap_or(rest.len())];
    let padding = rest[value.len()..].bytes().take_while(|&byte| byte == b'=').count();
    let is_marked = value.contains('+') || (padding > 0 && (value.len() + padding).is_multiple_of(4));
    (is_marked && value.len() >= 20 && has_both_cases(value) && is_random(value, false))
        .then_some(0..value.len() + padding)
}

/// Bundlers put eight characters before the extension: `index-Bk3xQ9zT.js`, `main.3f2a9c1b.chunk.js`.
fn bundle_hash(before: &str, token: &str, after: &str) -> Option<Range<usize>> {
    let extension = after.strip_prefix('.')?.split(|char: char| !char.is_ascii_alphanumeric()).next()?;
    let (name, hash) = token.split_at(token.len().checked_sub(8)?);
    let is_set_off = name.ends_with('-') || (name.is_empty() && before.ends_with('.'));
    let is_hash = match hash {
        _ if !is_set_off => name.is_empty() && has_both_cases(hash) && surplus_bits(hash) > 2.0,
        _ if has_both_cases(hash) => surplus_bits(hash) > -5.0,
        // After a dash, eight digits are likelier a date.
        _ if is_hex(hash) => name.is_empty() || !hash.bytes().all(|byte| byte.is_ascii_digit()),
        _ if hash.bytes().any(|byte| byte.is_ascii_uppercase()) => surplus_bits(hash) > 0.0,
        _ => {
            !hash.contains(['-', '_'])
                && !parts(hash).any(|part| part.len() > 3 && is_word(part))
                && surplus_bits(hash) > 6.0
        }
    };
    (is_hash && BUNDLES.split(' ').any(|known| known == extension)).then_some(name.len()..token.len())
}

/// The `-x2k9p` of a job's pod, with the hash of its template before that if it has one.
fn pod_suffix(token: &str, names_pod: bool) -> Option<Range<usize>> {
    let is_drawn = |text: &str| text.chars().all(|char| POD_ALPHABET.contains(char));
    let (owner, suffix) =
        token.rsplit_once('-').filter(|(owner, suffix)| !owner.is_empty() && suffix.len() == 5)?;
    let template =
        owner.rsplit_once('-').filter(|(_, hash)| (8..=10).contains(&hash.len()) && is_drawn(hash));
    let is_number = suffix.bytes().all(|byte| byte.is_ascii_digit());
    let is_suffix = is_drawn(suffix) && !is_number && !NAMES_IN_POD_ALPHABET.contains(&suffix);
    (is_suffix && (names_pod || template.is_some()))
        .then(|| template.map_or(owner, |(name, _)| name).len()..token.len())
}

/// As Python's and Rust's `tempfile` make them: `tmpk3j2_a9x`, `.tmpAb3dEf`.
fn temporary_name(token: &str) -> Option<Range<usize>> {
    let drawn = token.strip_prefix("tmp")?;
    let is_drawn = match drawn.len() {
        6 => has_both_cases(drawn) && surplus_bits(drawn) > -3.0,
        8 => surplus_bits(drawn) > 0.0,
        _ => false,
    };
    is_drawn.then_some(3..token.len())
}

/// A long id that may have dashes and underscores of its own, as Nano ID makes them. The words around it stay.
fn base64_url(token: &str) -> Option<Range<usize>> {
    let is_name = |piece: &&str| {
        piece.len() >= 3
            && piece.bytes().all(|byte| byte.is_ascii_lowercase())
            && (piece.len() > 4 || is_word(piece) || *piece == "req")
    };
    let lead: usize = token.split(['-', '_']).take_while(is_name).map(|piece| piece.len() + 1).sum();
    let rest = token.get(lead..)?;
    let tail: usize = rest.rsplit(['-', '_']).take_while(is_name).map(|piece| piece.len() + 1).sum();
    let id = &rest[..rest.len().saturating_sub(tail)];
    let humps =
        id.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_lowercase() != pair[1].is_ascii_lowercase());
    let is_dense = id.len() >= 16
        && id.matches(['-', '_']).count() * 5 <= id.len()
        && has_both_cases(id)
        && humps.count() >= 4;
    (is_dense && is_random(id, false)).then_some(lead..lead + id.len())
}

fn random_pieces(token: &str, compares: bool) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for piece in token.split(['-', '_']).filter(|_| !is_symbol(token)) {
        // `mkdtemp` adds six characters to a prefix.
        let is_suffix = || {
            start > 0 && !compares && piece.len() == 6 && has_both_cases(piece) && is_chopped(piece, 3, 12.0)
        };
        if is_random(piece, compares) || is_suffix() {
            found.push(start..start + piece.len());
        }
        start += piece.len() + 1;
    }
    found
}

/// A mangled name of C++ or Rust.
fn is_symbol(token: &str) -> bool {
    token.starts_with('_')
        && ["ZN", "ZT", "ZS", "RN"].iter().any(|start| token.trim_start_matches('_').starts_with(start))
        || token.strip_prefix("_Z").is_some_and(|rest| rest.starts_with(|char: char| char.is_ascii_digit()))
}

/// Whether `text` is an id wherever it stands.
fn is_random(text: &str, compares: bool) -> bool {
    let looks_random = match text.len() {
        _ if text.starts_with("0x") || text.starts_with("0X") => false,
        16.. => is_chopped(text, 5, 14.0),
        12.. => is_chopped(text, 4, 14.0) && (has_both_cases(text) || parts(text).count() >= 5),
        _ if compares => false,
        7.. if is_hex(text) => {
            !text.bytes().any(|byte| byte.is_ascii_uppercase()) && is_chopped(text, 3, 0.0)
        }
        8.. if has_both_cases(text) => is_chopped(text, 3, 14.0),
        8.. => is_chopped(text, 5, 20.0),
        _ => false,
    };
    looks_random && !is_symbol(text) && !encodes_text(text)
}

/// It falls into this many parts, looks this random, and is not for the most part a name such as `SignPKCS1v15`.
fn is_chopped(text: &str, least_parts: usize, least_bits: f32) -> bool {
    let in_words = || parts(text).filter(|part| part.len() > 3 && is_word(part)).map(str::len).sum::<usize>();
    parts(text).count() >= least_parts && surplus_bits(text) >= least_bits && 3 * in_words() < text.len()
}

/// Base64 of readable text is somebody's data.
fn encodes_text(text: &str) -> bool {
    let decoded = STANDARD_NO_PAD.decode(&text[..text.len() / 4 * 4]);
    text.len() >= 12 && decoded.is_ok_and(|bytes| bytes.iter().all(|byte| (b' '..=b'~').contains(byte)))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::{POD_ALPHABET, without_ids};

    const BASE62: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

    #[test]
    fn nearly_every_id_leaves_the_same_text() {
        let (base64_url, base64) = (format!("{BASE62}-_"), format!("{BASE62}+/"));
        let (hex, base36) = ("0123456789abcdef", "abcdefghijklmnopqrstuvwxyz0123456789");
        let crockford = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
        let mut random = fastrand::Rng::with_seed(7);
        let mut short = Vec::new();
        for (message, alphabet, length, percent) in [
            ("cannot load /assets/index-{}.js", &*base64_url, 8, 99),
            ("cannot load main.{}.chunk.js", hex, 8, 100),
            ("cannot load chunk-{}.js", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 8, 97),
            ("denied (request id: {})", BASE62, 8, 99),
            ("denied, RequestId={}.", "0123456789", 6, 100),
            ("denied, x-amz-id-2: a{}", &base64, 40, 100),
            ("charge req_{} was declined", BASE62, 14, 95),
            ("order {} is gone", crockford, 26, 99),
            ("order {} is gone", &base64_url, 21, 97),
            ("order {} is gone", BASE62, 27, 99),
            ("order c{} is gone", base36, 24, 96),
            ("etag a{}== is stale", &base64, 21, 97),
            ("pod migrate-{} failed", POD_ALPHABET, 5, 99),
            ("cannot remove build/tmp{}", base36, 8, 97),
            ("cannot remove build/tmp.{}", BASE62, 10, 85),
        ] {
            let mut left: HashMap<String, usize> = HashMap::new();
            for _ in 0..1000 {
                let id: String = (0..length)
                    .map(|_| random.choice(alphabet.as_bytes()).map(|&byte| char::from(byte)).unwrap())
                    .collect();
                *left.entry(without_ids(&message.replace("{}", &id), false)).or_default() += 1;
            }
            let same = left.into_values().max().unwrap();
            short.extend((same < percent * 10).then(|| format!("{message} {length}: {same} of 1000")));
        }
        assert!(short.is_empty(), "{short:#?}");
    }

    #[test]
    fn names_and_codes_stay() {
        for text in [
            "cannot load user-Settings.js, icon-ArrowTop.svg, vendor-react-18.js, app-polyfill.js or up-20240101.js",
            "error TS2322, CS0103, E0308, ORA-00942, SQLSTATE[42S02], 0x800f081f, c0000005, MSB3644",
            "GHSA-8q59-q68h-6hv4 CVE-2024-12345 RUSTSEC-2023-0071",
            "X509Certificate2 SignPKCS1v15 X25519MLKEM768 TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 OAuth2Client",
            "utf8mb4_0900_ai_ci x86_64-pc-windows-msvc numpy-1.26.4-cp311-cp311-manylinux_2_17_x86_64.whl",
            "undefined symbol: _ZN3c104cuda9SetDeviceEi",
            "pod web-https and pod db-mssql; tmp_folders and tmpfilename",
            "request id is missing; user id 42; product id SKU-1001",
            "decoded dGhlIGNhcnQgaXMgZW1wdHk= wrongly, in café",
        ] {
            assert_eq!(without_ids(text, false), text);
        }
        assert_eq!(without_ids("assert 'a3f9c2d1' == 'Bk3xQ9zT'", true), "assert 'a3f9c2d1' == 'Bk3xQ9zT'");
    }

    #[test]
    fn the_words_around_an_id_stay() {
        assert_eq!(without_ids("ui-Bk3xQ9zT.js, db-Cw7m-_aL.css", false), "ui-.js, db-.css");
        assert_eq!(without_ids("bucket-V1StGXR8_Z5jdHi6B-myT-backup", false), "bucket--backup");
    }
}
