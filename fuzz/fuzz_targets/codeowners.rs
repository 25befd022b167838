//! The CODEOWNERS parser. The first line of an input is also the path that is looked up.

#![no_main]

// By its path, since its crate would bring Git and TLS into the fuzzer's build.
#[path = "../../crates/context/src/checkout/codeowners.rs"]
mod codeowners;
mod harness;

use codeowners::{CodeOwners, Dialect};
use harness::Dice;

/// Linux allows no longer path.
const MAX_PATH: usize = 4096;

libfuzzer_sys::fuzz_target!(|input: &[u8]| harness::run(input, check));

fn check(input: &[u8], _: &mut Dice) {
    let text = String::from_utf8_lossy(input);
    codeowners::has_gitlab_syntax(&text);
    let first_line = text.lines().next().unwrap_or_default();
    let with_last_word = CodeOwners::parse(&format!("{text}\n[\0last]\n* @last"), Dialect::GitLab);
    let files = [Dialect::GitHub, Dialect::GitLab].map(|dialect| CodeOwners::parse(&text, dialect));
    for path in [&first_line[..first_line.floor_char_boundary(MAX_PATH)], "docs/guide/a.md"] {
        let [on_github, owners] = files.each_ref().map(|file| file.of(path));
        for owners in [&on_github, &owners] {
            assert_eq!(owners.iter().collect::<std::collections::HashSet<_>>().len(), owners.len());
            assert!(owners.iter().all(|owner| owner.contains('@') && !owner.contains(char::is_whitespace)));
        }
        if !text.contains('\0') && !text.contains("@last") {
            let expected = [owners, vec!["@last".to_owned()]].concat();
            assert_eq!(with_last_word.of(path), expected, "a further section only adds its owner");
        }
    }
}
