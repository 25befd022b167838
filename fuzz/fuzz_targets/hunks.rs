//! The lines that differ between two texts, which an input sets apart by a form feed.

#![no_main]

// By its path, since its crate would bring TLS into the fuzzer's build.
#[path = "../../crates/context/src/git/diff.rs"]
mod diff;
mod harness;

use std::ops::Range;

use harness::Dice;

libfuzzer_sys::fuzz_target!(|input: &[u8]| harness::run(input, check));

fn check(input: &[u8], dice: &mut Dice) {
    let text = String::from_utf8_lossy(input);
    let (old, new) = text.split_once('\x0c').unwrap_or((&text, ""));
    let hunks = diff::hunks(old, new);
    let [old_lines, new_lines] = [old, new]
        .map(|text| text.split_inclusive('\n').map(|line| line.replace("\r\n", "\n")).collect::<Vec<_>>());

    let indexes = |lines: &Range<u32>| lines.start as usize - 1..lines.end as usize - 1;
    let mut undone = new_lines.clone();
    for hunk in hunks.iter().rev() {
        undone.splice(indexes(&hunk.new), old_lines[indexes(&hunk.old)].iter().cloned());
    }
    assert_eq!(undone, old_lines, "undoing every hunk gives the old text");

    if !new_lines.is_empty() {
        let at = dice.below(new_lines.len());
        match diff::trace_back(&hunks, at as u32 + 1) {
            Ok(line) => assert_eq!(old_lines[line as usize - 1], new_lines[at]),
            Err(hunk) => {
                assert!(hunk.counterpart(old, new, at as u32 + 1).is_none_or(|line| hunk.old.contains(&line)))
            }
        }
    }
}
