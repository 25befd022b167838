//! Identifies a cause across runs, by hashing its text without the parts that change every time.

use std::sync::LazyLock;

use hound_redact::without_placeholders;
use sha2::{Digest, Sha256};

use super::generated_ids::without_ids;
use super::randomness::surplus_bits;
use crate::rules::pattern::Lazy;
use crate::scan::{Row, is_assertion};

/// Stored history is keyed by fingerprints, so any change to what they hash needs a new version.
const VERSION: &str = "hound-fingerprint-1";

const ABSOLUTE_PATH: &str =
    r#"(^|[\s"'`(\[<=,]|file://)((?:[A-Za-z]:)?[/\\](?:[^\s"'`:,()\[\]/\\]+[/\\]+)+)([^\s"'`:,()\[\]]*)"#;

/// A group, where one matches, is kept.
static VOLATILE: LazyLock<String> = LazyLock::new(|| {
    let parts = [
        r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
        r"\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[:.-]\d\d(?:[:.-]\d\d)?(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)?",
        r"\b\d\d?:\d\d:\d\d(?:[.,]\d+)?",
        // Addresses, hashes and epochs. Short hexadecimal numbers and Windows status codes stay.
        r"0x[0-9a-fA-F]{9,}|0x[0-7][0-9a-f]{5,7}\b|@[0-9a-f]{6,8}\b|\b[0-9a-f]{12,}\b|\b1\d{9}\b",
        r"\b(?:\d+(?:\.\d+)? ?(?:ns|µs|us|ms|(?:milli)?seconds?|secs?|minutes?|mins?|[smh]))+\b",
        r"(?:\b\d{1,3}(?:\.\d{1,3}){3}|\[[0-9a-f]*:[0-9a-f:]+\]|::1\b|localhost)(?::\d+)?",
        // Ports, and places in files.
        r"(\.[A-Za-z]\w*|\])(?::\d+)+|([A-Za-z]):\d{4,5}\b|', \d{2,5}\)",
        r"(\.\w+):?[(\[]\d+(?:, ?\d+)*[)\]]|^\d+(?::\d+|\))",
        r"\b((?i:lines?|column|col|port|pid|process|thread|goroutine|worker|attempt|node))[ =:#(-]+\d+(?:: +\d+ )?",
        r"==\d+==|\[\d{3,}\]|\bgw\d+|(') \(\d+\)",
        // The random ending of a pod's name.
        r"-[0-9a-f]{8,10}-[0-9a-z]{5}\b",
    ];
    parts.join("|")
});

/// The hexadecimal SHA-256 of `parts`, which are normalised already.
pub fn hash(parts: &[&str]) -> String {
    let mut hasher = Sha256::new_with_prefix(VERSION);
    for part in parts {
        hasher.update([0]);
        hasher.update(part);
    }
    hex::encode(hasher.finalize())
}

pub fn normalise(text: &str) -> String {
    normalise_ids(&normalise_keeping_ids(text), is_assertion(&Row::new(text.as_bytes())))
}

/// The second step of [`normalise`]. `compares` says that the text holds an assertion's values.
pub fn normalise_ids(text: &str, compares: bool) -> String {
    without_ids(text, compares).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What the first release hashed. Its stored fingerprints differ where a message has an id that never changes.
pub fn normalise_keeping_ids(text: &str) -> String {
    static COMPILED: [Lazy; 2] = [const { Lazy::new() }; 2];
    // GNU tools choose their quotes by the locale, which differs between a runner and a laptop.
    let mut text = without_placeholders(text.trim()).replace(['‘', '’'], "'").into_bytes();
    if text.iter().any(|byte| b"/\\".contains(byte)) {
        text = replace(&COMPILED[0], ABSOLUTE_PATH, &text, file_name);
    }
    if text.iter().any(u8::is_ascii_digit) || memchr::memmem::find(&text, b"localhost").is_some() {
        text = replace(&COMPILED[1], &VOLATILE, &text, |groups| groups.concat());
    }
    String::from_utf8_lossy(&text).replace('\\', "/").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Puts what `with` makes of its groups in place of each match.
fn replace(compiled: &Lazy, pattern: &str, text: &[u8], with: impl Fn(&[&[u8]]) -> Vec<u8>) -> Vec<u8> {
    let regex = compiled.regex(pattern, text).expect("the tests compile it");
    let (mut replaced, mut copied) = (Vec::new(), 0);
    for captures in regex.captures_iter(text) {
        let Some(whole) = captures.get_match() else { continue };
        let groups: Vec<&[u8]> =
            captures.iter().skip(1).map(|span| span.map_or(&b""[..], |span| &text[span])).collect();
        replaced.extend([&text[copied..whole.start()], &with(&groups)].concat());
        copied = whole.end();
    }
    [&replaced, &text[copied..]].concat()
}

/// The folders of an absolute path belong to the machine. So does a made-up name in a temporary one.
fn file_name(path: &[&[u8]]) -> Vec<u8> {
    let (lead, name) = (path[0], path[2]);
    let folders = String::from_utf8_lossy(path[1]).to_lowercase().replace('\\', "/");
    let temporary = ["/tmp/", "/temp/", "/_temp/", "/var/folders/"].iter().any(|part| folders.contains(part));
    let drawn = String::from_utf8_lossy(name);
    let drawn =
        drawn.rsplit(['-', '_', '.']).next().filter(|end| end.len() >= 6 && end.contains(char::is_uppercase));
    let made_up = drawn.is_some_and(|end| surplus_bits(end) > 0.0)
        || folders == "/tmp/"
        || name.starts_with(b"tmp")
        || name.iter().any(u8::is_ascii_digit);
    let lead = if lead == b"file://" { b"" } else { lead };
    [lead, if temporary && made_up { b"" } else { name }].concat()
}

pub fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::normalise;

    #[test]
    fn what_changes_between_runs_is_ignored() {
        for (one, other) in [
            ("2026-01-02T03:04:05.1Z gave up after 1.5s", "2026-03-09T11:00:59.94Z gave up after 2m3.25s"),
            ("dial tcp 127.0.0.1:41234: refused", "dial tcp [::1]:5432: refused"),
            ("cannot reach db:5432, port=80", "cannot reach db:15432, port=8080"),
            ("worker (pid 4312) died at 0x00007ffd1234abcd", "worker (pid 77) died at 0x000055aa00001111"),
            ("job 0b9d7c1e-52aa-4f0c-9d53-7c1e52aa4f0c", "job 11111111-2222-4333-8444-555555555555"),
            ("open /tmp/tmpk3j2_a.json", "open /var/folders/x1/T/tmp99zq.json"),
            ("/home/runner/work/shop/shop/src/cart.c:41:9: error", r"D:\a\shop\src\cart.c:57:3: error"),
            ("src/Cart.cs(3,5): error CS0103 on line 7", "src/Cart.cs(30,1): error CS0103 on line 19"),
            ("Cart.java:[3,24] cannot find symbol", "Cart.java:[9,2] cannot find symbol"),
            ("deploy.sh: line 3:  4312 Killed", "deploy.sh: line 9: 77 Killed"),
            ("error: ‘discount’ undeclared", "error: 'discount' undeclared"),
            ("cannot import /assets/cart-D4x_k9Qe.js", "cannot import /assets/cart-BqZt-0mW.js"),
            ("open /tmp/shop/build-QzXkVb", "open /tmp/shop/build-a8Jq2x"),
            ("pod api-7d9f8c6b54-x2k9p crashed", "pod api-5b6c7d8e9f-q8w7z crashed"),
        ] {
            assert_eq!(normalise(one), normalise(other));
        }
    }

    #[test]
    fn another_error_stays_another() {
        for (one, other) in [
            ("returned error: 404", "returned error: 503"),
            ("assert 90 == 100", "assert 80 == 100"),
            ("error TS2322", "error TS2345"),
            ("exit 0xC0000005", "exit 0xC0000409"),
            ("cannot import cart-D4x_k9Qe.js", "cannot import tax-D4x_k9Qe.js"),
            ("status:500", "status:401"),
            ("Cannot find module './a/util'", "Cannot find module './b/util'"),
            ("open /etc/shop/a.toml", "open /etc/shop/b.toml"),
        ] {
            assert_ne!(normalise(one), normalise(other));
        }
    }
}
